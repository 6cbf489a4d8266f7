// Bounded reads of another process's memory.
#include "libop/runtime/memory.h"

bool op_memory_read(struct op_memory *memory, uint64_t address, void *out, size_t size)
{
	size_t done = 0;
	if (memory->reads_left && address && size) {
		memory->reads_left--;
		done = memory->read(memory->context, address, out, size);
	}
	memset((uint8_t *)out + done, 0, size - done);
	return done == size;
}

uint64_t op_memory_uint(struct op_memory *memory, uint64_t address, size_t width)
{
	uint8_t bytes[sizeof(uint64_t)];
	return op_memory_read(memory, address, bytes, width) ? op_member(bytes, width, 0, width)
							     : 0;
}

char *op_memory_string(struct op_memory *memory, uint64_t address, char *out, size_t size)
{
	op_memory_read(memory, address, out, size - 1);
	out[size - 1] = '\0';
	return out;
}

bool op_memory_copy(struct op_memory *memory, uint64_t address, size_t size, struct op_buffer *out)
{
	out->len = 0;
	op_vec_reserve(out, size);
	bool whole = op_memory_read(memory, address, out->at, size);
	out->len = whole ? size : 0;
	return whole;
}
