/*
 * Python frames, from CPython. The sample has each frame's code object and position (capture.h).
 * Here the name, the file and the line table are read, once for each code object, and only if the
 * object still has the fingerprint that the sample saw.
 */
#include "libop/runtime/python/layout.h"
#include "libop/runtime/python/lines.h"
#include "libop/runtime/python/walk.h"
#include "libop/runtime/runtime.h"
#include "libop/runtime/snapshot.h"

#define MAX_CHARACTERS 1024 // Longer names and paths are cut.
#define MAX_LINE_TABLE (4 << 20)

struct code_key {
	uint64_t address, fingerprint;
};

struct code {
	const char *name, *file; // No name if the object was gone when we looked.
	uint32_t first_line;
	uint32_t batch; // When we looked.
	struct op_python_lines lines;
};

struct python {
	struct op_runtime runtime;
	struct op_python_layout layout;
	struct op_export interpreter; // The function that runs bytecode.
	struct OP_MAP(struct code_key, struct code) codes;
	struct op_buffer scratch;
	size_t longest_copy; // Of the current code object's strings and line table.
};

OP_PYTHON_INLINE int op_python_read(void *process, void *to, __u32 size, __u64 address)
{
	bool whole = op_memory_read(process, address, to, size);
	if (!whole)
		memset(to, 0, size);
	return whole;
}

// A byte of a file's name that was not UTF-8 is kept by Python as a surrogate, and restored here.
static void add_utf8(struct op_buffer *out, uint32_t character)
{
	if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
		op_vec_push(out, (uint8_t)character);
		return;
	}
	unsigned more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
	op_vec_push(out, (uint8_t)(0xff80 >> more | (character >> 6 * more & 0x3f >> more)));
	while (more--)
		op_vec_push(out, (uint8_t)(0x80 | (character >> 6 * more & 0x3f)));
}

static bool copy(struct python *python, const struct op_python_walk *walk, uint64_t address,
		 uint64_t size)
{
	python->longest_copy = OP_MAX(python->longest_copy, size);
	return op_memory_copy(walk->process, address, size, &python->scratch);
}

static char *read_string(struct python *python, const struct op_python_walk *walk, uint64_t string)
{
	uint64_t header[8];
	struct op_python_text text = op_python_find_text(walk, (uint8_t *)header, string);
	if (text.width != 1 && text.width != 2 && text.width != 4)
		return NULL;
	copy(python, walk, text.address, OP_MIN(text.size, (uint64_t)MAX_CHARACTERS * text.width));
	struct op_cursor characters =
		op_cursor_over(python->scratch.at, python->scratch.len, OP_HOST_BIG_ENDIAN);
	struct op_buffer out = { 0 };
	while (op_cursor_left(&characters))
		add_utf8(&out, (uint32_t)op_cursor_uint(&characters, text.width));
	return op_buffer_steal_text(&out);
}

static void read_lines(struct python *python, const struct op_python_walk *walk, uint64_t bytes,
		       struct code *code)
{
	uint64_t size = op_python_word(walk, bytes, OP_PYTHON_OBJECT_SIZE);
	if (size <= MAX_LINE_TABLE &&
	    copy(python, walk, bytes + walk->layout->at[OP_PYTHON_BYTES_DATA], size))
		op_python_lines_decode(op_cursor_over(python->scratch.at, size, false),
				       walk->layout->minor, code->first_line, &code->lines);
}

static bool has_type(const struct op_python_walk *walk, uint64_t object, const char *name)
{
	char text[8];
	uint64_t type = op_python_word(walk, object, OP_PYTHON_OBJECT_TYPE);
	uint64_t tp_name = op_python_word(walk, type + sizeof(uint64_t), OP_PYTHON_OBJECT_SIZE);
	return strcmp(op_memory_string(walk->process, tp_name, text, sizeof(text)), name) == 0;
}

static struct code read_code(struct python *python, struct code_key key)
{
	op_scoped(op_snapshot_free) struct op_snapshot snapshot;
	op_snapshot_init(&snapshot, python->runtime.memory);
	python->longest_copy = 0;

	struct op_python_walk walk = { &python->layout, &snapshot.memory };
	uint64_t words[OP_PYTHON_SCRATCH / sizeof(uint64_t)] = { 0 };
	uint8_t *object = (uint8_t *)words;
	struct code code = { .batch = python->runtime.batch };
	if (op_python_fingerprint(&walk, object, key.address) != key.fingerprint ||
	    !has_type(&walk, key.address, "code"))
		return code;
	op_autofree char *name = read_string(
		python, &walk, OP_PYTHON_GET(__u64, &walk, object, OP_PYTHON_CODE_NAME));
	op_autofree char *file = read_string(
		python, &walk, OP_PYTHON_GET(__u64, &walk, object, OP_PYTHON_CODE_FILE));
	code.first_line = OP_PYTHON_GET(__u32, &walk, object, OP_PYTHON_CODE_FIRST_LINE);
	read_lines(python, &walk, OP_PYTHON_GET(__u64, &walk, object, OP_PYTHON_CODE_LINES), &code);

	// The fingerprint vouches for what was read, even if that has been freed. But it covers
	// only the end of a long text, whose start is right if the object has not changed since.
	walk = (struct op_python_walk){ &python->layout, python->runtime.memory };
	bool same = name && *name &&
		    (python->longest_copy < OP_PYTHON_TAIL ||
		     op_python_fingerprint(&walk, object, key.address) == key.fingerprint);
	if (!same) {
		op_vec_free(&code.lines);
	} else {
		code.name = op_runtime_intern(&python->runtime, name);
		code.file = op_runtime_intern(&python->runtime, file);
	}
	return code;
}

static const struct code *code_of(struct python *python, struct op_python_frame frame)
{
	size_t known = python->codes.len;
	struct code_key key = { frame.code, frame.fingerprint };
	struct code *code = op_map_slot(&python->codes, key);
	python->runtime.size += (python->codes.len - known) * 2 * op_vec_elem_size(&python->codes);
	if (code->lines.len || code->batch == python->runtime.batch || !frame.fingerprint)
		return code;
	struct code fresh = read_code(python, key);
	python->runtime.size += fresh.lines.cap * sizeof(*fresh.lines.at);
	if (fresh.name)
		*code = fresh;
	code->batch = fresh.batch;
	return code;
}

static void add_frame(struct python *python, struct op_python_frame frame,
		      struct op_runtime_frames *out)
{
	const struct code *code = code_of(python, frame);
	// From 3.13, a frame that checks __init__'s result has no source, and tracebacks omit it.
	if (code->name && code->name == code->file && !code->first_line)
		return;
	uint32_t line = frame.position < 0
				? code->first_line
				: op_python_line_at(&code->lines, (uint32_t)frame.position);
	op_vec_push(&out->language, { code->name, code->file, line });
}

// The frames since @first are run by the interpreter's C frame that holds @address.
static size_t end_run(const struct python *python, size_t first, uint64_t address,
		      struct op_runtime_frames *out)
{
	if (out->language.len > first)
		op_vec_push(&out->hosts,
			    { .kind = OP_HOST_INTERPRETER,
			      .first = (uint32_t)first,
			      .count = (uint32_t)(out->language.len - first),
			      .sp = address,
			      .code = { python->interpreter.address, python->interpreter.size } });
	return out->language.len;
}

static enum op_runtime_answer walk_sample(struct op_runtime *runtime,
					  const struct op_runtime_sample *sample,
					  struct op_runtime_frames *out)
{
	struct python *python = (struct python *)runtime;
	struct op_cursor captured = sample->captured;
	size_t first = out->language.len;
	struct op_python_frame frame = { 0 };
	while (frame.position != OP_PYTHON_CUT && op_cursor_left(&captured) >= sizeof(frame)) {
		frame.code = op_cursor_u64(&captured);
		frame.fingerprint = op_cursor_u32(&captured);
		frame.position = (int32_t)op_cursor_u32(&captured);
		if (frame.position == OP_PYTHON_ENTRY)
			first = end_run(python, first, frame.code, out);
		else if (frame.position != OP_PYTHON_CUT)
			add_frame(python, frame, out);
	}
	end_run(python, first, 0, out);
	return frame.position == OP_PYTHON_CUT ? OP_RUNTIME_CUT : OP_RUNTIME_WHOLE;
}

static void release(struct op_runtime *runtime)
{
	struct python *python = (struct python *)runtime;
	op_each(entry, &python->codes)
		op_vec_free(&entry->value.lines);
	op_map_free(&python->codes);
	op_vec_free(&python->scratch);
}

static struct op_error *attach(const struct op_exports *exports, struct op_runtime **ret)
{
	struct op_python_layout layout;
	OP_TRY(op_python_layout_read(exports, &layout));
	if (!layout.minor)
		return NULL;
	struct python *python = op_new(struct python);
	python->runtime = (struct op_runtime){ &op_python, exports->memory, .size = sizeof(*python),
					       .capture = &python->layout };
	python->layout = layout;
	python->interpreter = op_exports_find(exports, "_PyEval_EvalFrameDefault");
	*ret = &python->runtime;
	return NULL;
}

const struct op_runtime_type op_python = {
	.language = "Python",
	.image = "[python]",
	.file = "libpython",
	.symbol = "PyEval_EvalCode",
	.without_capture = "they need the BPF sampler (root, or CAP_BPF and CAP_PERFMON; "
			   "not for tracepoints), "
			   "or python -X perf (3.12 and later)",
	.attach = attach,
	.walk = walk_sample,
	.release = release,
};
