/*
 * CPython's offsets on 64-bit Linux, from its headers. They do not change within a minor version.
 * From 3.13, _PyRuntime begins with a table of them, _Py_DebugOffsets, which also covers builds
 * without the GIL. For those versions the numbers here say where in that table each offset is.
 */
#include "libop/runtime/python/layout.h"

#define OLDEST 9
#define FIRST_SELF_DESCRIBING 13
#define NEWEST 15
#define COOKIE "xdebugpy"
#define FREE_THREADED_AT 16 // In _Py_DebugOffsets.
#define FINAL_RELEASE 0xc // Or a candidate: the ABI is frozen by then.
#define MAX_OFFSET 240 // In a frame or a code object, for walk.h's scratch space.

// clang-format off
static const uint16_t table[OP_PYTHON_MEMBERS][NEWEST - OLDEST + 1] = {
	/*                                   3.9  3.10  3.11  3.12 | 3.13  3.14  3.15 */
	[OP_PYTHON_INTERPRETERS]        = {   32,   32,   40,   40,    40,   40,   40 },
	[OP_PYTHON_INTERPRETER_NEXT]    = {    0,    0,    0,    0,    64,   64,   64 },
	[OP_PYTHON_INTERPRETER_THREADS] = {    8,    8,   16,   72,    72,   72,   72 },
	[OP_PYTHON_THREAD_NEXT]         = {    8,    8,    8,    8,   168,  192,  192 },
	[OP_PYTHON_THREAD_ID]           = {  176,  176,  152,  136,   192,  216,  240 },
	[OP_PYTHON_THREAD_FRAME]        = {   24,   24,    0,    0,   184,  208,  208 },
	[OP_PYTHON_THREAD_CFRAME]       = {    0,   48,   56,   56,     0,    0,    0 },
	[OP_PYTHON_CFRAME_PREVIOUS]     = {    0,    8,   16,    8,     0,    0,    0 },
	[OP_PYTHON_CFRAME_FRAME]        = {    0,    0,    8,    0,     0,    0,    0 },
	[OP_PYTHON_FRAME_PREVIOUS]      = {   24,   24,   48,    8,   232,  256,  320 },
	[OP_PYTHON_FRAME_CODE]          = {   32,   32,   32,    0,   240,  264,  328 },
	[OP_PYTHON_FRAME_INSTRUCTION]   = {  104,   96,   56,   56,   248,  272,  336 },
	[OP_PYTHON_FRAME_ENTRY]         = {    0,    0,   68,   70,   264,  288,  352 },
	[OP_PYTHON_FRAME_COPY]          = {    0,    0,    0,    0,     0,  304,  368 },
	[OP_PYTHON_CODE_FILE]           = {  104,  104,  112,  112,   280,  320,  384 },
	[OP_PYTHON_CODE_NAME]           = {  112,  112,  128,  128,   296,  336,  400 },
	[OP_PYTHON_CODE_LINES]          = {  120,  120,  136,  136,   304,  344,  408 },
	[OP_PYTHON_CODE_FIRST_LINE]     = {   40,   40,   72,   68,   312,  352,  416 },
	[OP_PYTHON_CODE_BYTECODE]       = {    0,    0,  184,  192,   344,  384,  448 },
	[OP_PYTHON_CODE_COPIES]         = {    0,    0,    0,    0,     0,  392,  456 },
	[OP_PYTHON_OBJECT_TYPE]         = {    8,    8,    8,    8,   360,  408,  472 },
	[OP_PYTHON_OBJECT_SIZE]         = {   16,   16,   16,   16,   520,  600,  696 },
	[OP_PYTHON_STRING_STATE]        = {   32,   32,   32,   32,   544,  624,  720 },
	[OP_PYTHON_STRING_ASCII]        = {   48,   48,   48,   40,   560,  640,  736 },
	[OP_PYTHON_BYTES_DATA]          = {   32,   32,   32,   32,   528,  608,  704 },
};
// clang-format on

#define OLD_CODE_SIZE 176 // sizeof(PyCodeObject) in 3.9 and 3.10.

/** Before Py_Version, a version is known by what it added to the API. */
static const struct {
	const char *symbol;
	uint32_t minor;
} additions[] = { { "PyAIter_Check", 10 }, { "PyCMethod_New", 9 } };

// As PY_VERSION_HEX has it.
static uint32_t read_version(const struct op_exports *exports)
{
	uint64_t address = op_exports_find(exports, "Py_Version").address;
	if (address)
		return (uint32_t)op_memory_word(exports->memory, address);
	for (size_t i = 0; i < OP_ARRAY_LEN(additions); i++)
		if (op_exports_find(exports, additions[i].symbol).address)
			return 3 << 24 | additions[i].minor << 16 | FINAL_RELEASE << 4;
	return 3 << 24;
}

static bool read_offsets(struct op_memory *memory, struct op_python_layout *layout, uint32_t minor)
{
	uint8_t described[1024];
	op_memory_read(memory, layout->runtime, described, sizeof(described));
	for (size_t i = 0; i < OP_PYTHON_MEMBERS; i++) {
		layout->at[i] = table[i][minor - OLDEST];
		if (minor >= FIRST_SELF_DESCRIBING && layout->at[i])
			layout->at[i] = (uint32_t)op_member(described, sizeof(described),
							    layout->at[i], sizeof(uint64_t));
	}
	// Without the GIL, `interned` has had a byte to itself since 3.14.
	bool free_threaded = minor > FIRST_SELF_DESCRIBING && described[FREE_THREADED_AT];
	layout->state_shift = free_threaded ? 8 : 2;
	return minor < FIRST_SELF_DESCRIBING || memcmp(described, COOKIE, strlen(COOKIE)) == 0;
}

// The bytes up to the end of the last of these members, or 0 if they are too many.
static uint32_t extent(const struct op_python_layout *layout, enum op_python_member first,
		       enum op_python_member last)
{
	uint32_t highest = 0;
	for (enum op_python_member member = first; member <= last; member++)
		highest = OP_MAX(highest, layout->at[member]);
	return highest > MAX_OFFSET ? 0 : (highest + 8) & ~7U;
}

// A type has its name and then its objects' size after the header. A patched or tracing build,
// whose objects are laid out differently, has other values there.
static bool describes_code_objects(const struct op_exports *exports,
				   const struct op_python_layout *layout)
{
	uint64_t type = op_exports_find(exports, "PyCode_Type").address;
	uint64_t size =
		op_memory_word(exports->memory, type + layout->at[OP_PYTHON_OBJECT_SIZE] + 16);
	return size == (layout->at[OP_PYTHON_CODE_BYTECODE] ?: OLD_CODE_SIZE);
}

struct op_error *op_python_layout_read(const struct op_exports *exports,
				       struct op_python_layout *ret)
{
	*ret = (struct op_python_layout){ op_exports_find(exports, "_PyRuntime").address };
	uint32_t version = read_version(exports), minor = version >> 16 & 0xff;
	bool is_known = version >> 24 == 3 && minor >= OLDEST && minor <= NEWEST &&
			(version >> 4 & 0xf) >= FINAL_RELEASE;
	bool is_described = is_known && read_offsets(exports->memory, ret, minor);
	ret->frame_size = extent(ret, OP_PYTHON_FRAME_PREVIOUS, OP_PYTHON_FRAME_COPY);
	ret->code_size = extent(ret, OP_PYTHON_CODE_FILE, OP_PYTHON_CODE_FIRST_LINE);
	if (is_described && ret->frame_size && ret->code_size &&
	    describes_code_objects(exports, ret)) {
		ret->minor = minor;
		return NULL;
	}
	// The loader may not have mapped the data yet, and a process may exit while it is read.
	uint64_t word, data = op_exports_find(exports, "PyCode_Type").address;
	if (!version || !op_memory_read(exports->memory, data, &word, sizeof(word)))
		return NULL;
	if (is_known)
		return op_error_new("this build of Python 3.%u has an unknown layout", minor);
	if (!minor)
		return op_error_new("it is older than Python 3.%d", OLDEST);
	return op_error_new("it is Python %u.%u%s, and only releases from 3.%d to 3.%d are known",
			    version >> 24, minor,
			    (version >> 4 & 0xf) < FINAL_RELEASE ? " before its release" : "",
			    OLDEST, NEWEST);
}
