#include "testsuite/unit/made-up-process.h"

#include <elf.h>

#include "libop/runtime/python/walk.h"

#define MAX_CAPTURED_FRAMES 64

uint64_t process_allocate(struct process *process, size_t size)
{
	(void)op_vec_extend(&process->bytes, -process->bytes.len % 16);
	uint64_t address = PROCESS_BASE + process->bytes.len;
	(void)op_vec_extend(&process->bytes, size);
	return address;
}

void process_write(struct process *process, uint64_t address, const void *data, size_t size)
{
	memcpy(process->bytes.at + (address - PROCESS_BASE), data, size);
}

void process_write_word(struct process *process, uint64_t address, uint64_t word)
{
	process_write(process, address, &word, sizeof(word));
}

static uint64_t add(struct process *process, const void *data, size_t size)
{
	uint64_t address = process_allocate(process, size);
	process_write(process, address, data, size);
	return address;
}

static size_t read_memory(void *context, uint64_t address, void *out, size_t size)
{
	const struct process *process = context;
	uint64_t into = address - PROCESS_BASE;
	if (into >= process->bytes.len)
		into = process->period ? into % process->period : process->bytes.len;
	size = OP_MIN(size, process->bytes.len - into);
	memcpy(out, process->bytes.at + into, size);
	return size;
}

static uint64_t tick(void)
{
	return 1;
}

// The hash table has one bucket, whose chain leads through all symbols.
void process_export(struct process *process, const struct process_symbol *symbols)
{
	Elf64_Sym table[16] = { 0 };
	uint32_t hash[3 + OP_ARRAY_LEN(table)] = { 1, OP_ARRAY_LEN(table), 1 };
	for (uint32_t i = 1; symbols->name; i++, symbols++) {
		uint64_t name = add(process, symbols->name, strlen(symbols->name) + 1);
		table[i] = (Elf64_Sym){ .st_name = (uint32_t)(name - PROCESS_BASE),
					.st_shndx = 1,
					.st_value = symbols->address };
		hash[3 + i] = symbols[1].name ? i + 1 : 0;
	}
	process->memory = (struct op_memory){ read_memory, process, tick, .reads_left = 10000 };
	process->exports =
		(struct op_exports){ &process->memory, EM_X86_64, .strings = PROCESS_BASE };
	process->exports.hash = add(process, hash, sizeof(hash));
	process->exports.symbols = add(process, table, sizeof(table));
}

void process_free(struct process *process)
{
	op_vec_free(&process->bytes);
}

uint64_t process_add_python(struct process *process, uint32_t version, uint64_t code_size)
{
	const uint64_t type[] = { 1, 0, 0, add(process, "code", sizeof("code")), code_size };
	uint64_t code_type = add(process, type, sizeof(type));
	const struct process_symbol symbols[] = {
		{ "PyCode_Type", code_type },
		{ "Py_Version", add(process, &(uint64_t){ version }, sizeof(uint64_t)) },
		{ "_PyRuntime", PROCESS_BASE },
		{ "PyEval_EvalCode", PROCESS_BASE },
		{ 0 },
	};
	process_export(process, symbols);
	return code_type;
}

OP_PYTHON_INLINE int op_python_read(void *process, void *to, __u32 size, __u64 address)
{
	return op_memory_read(process, address, to, size);
}

void process_capture_python(struct process *process, const struct op_python_layout *layout,
			    uint64_t frame, struct op_buffer *out)
{
	struct op_python_walk walk = { layout, &process->memory, .frame = frame };
	uint64_t scratch[OP_PYTHON_SCRATCH / sizeof(uint64_t)] = { 0 };
	for (size_t i = 0; walk.frame && i < MAX_CAPTURED_FRAMES; i++) {
		struct op_python_frame frames[2];
		op_buffer_add(out, frames,
			      op_python_step(&walk, (uint8_t *)scratch, frames) * sizeof(*frames));
	}
}
