// A process's memory, made up: one buffer at a fixed address, and the symbols that it exports.
#pragma once

#include "libop/runtime/python/capture.h"
#include "libop/runtime/runtime.h"

#define PROCESS_BASE 0x10000

struct process {
	struct op_buffer bytes;
	size_t period; // If set, all addresses can be read: outside the buffer, so much of it
		       // repeats.
	struct op_memory memory;
	struct op_exports exports;
};

struct process_symbol {
	const char *name;
	uint64_t address;
};

/** Zeroed @size bytes; returns their address. */
uint64_t process_allocate(struct process *process, size_t size);
void process_write(struct process *process, uint64_t address, const void *data, size_t size);
void process_write_word(struct process *process, uint64_t address, uint64_t word);
/** Set up its memory and exports. @symbols ends with a NULL name. */
void process_export(struct process *process, const struct process_symbol *symbols);
void process_free(struct process *process);

/** Make it a Python of @version, as PY_VERSION_HEX has it, with code objects of @code_size. */
uint64_t process_add_python(struct process *process, uint32_t version, uint64_t code_size);
/** What the BPF program would take of the frames from @frame on. */
void process_capture_python(struct process *process, const struct op_python_layout *layout,
			    uint64_t frame, struct op_buffer *out);
