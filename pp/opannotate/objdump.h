// The instructions in some ranges of a file, from one run of objdump.
#pragma once

#include "libop/base/buffer.h"
#include "pp/symbol/objfile.h"
#include "pp/symbol/spans.h"

struct op_instruction {
	uint64_t address; // As the image's symbols have it.
	const char *text; // objdump's whole line.
	const char *label; // Its "ADDRESS <NAME>:" line, if one came just before.
	uint32_t first_line, end_line; // With what other options print around it.
};

/** Zeroed means empty. Strings point into @output. */
struct op_disassembly {
	struct op_buffer output;
	const char *format; // Such as "elf64-x86-64".
	struct OP_VEC(const char *) lines;
	struct OP_VEC(struct op_instruction) instructions; // By address.
};

/** @ranges have been indexed. The program is $OBJDUMP, or else objdump. */
OP_CHECKED struct op_error *op_disassemble(const struct op_objfile *object,
					   const struct op_spans *ranges,
					   const struct op_strings *params,
					   struct op_disassembly *result);
void op_disassembly_free(struct op_disassembly *disassembly);
