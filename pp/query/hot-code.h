// The sampled addresses in programs and libraries, as a compiler's feedback needs them.
#pragma once

#include "pp/query/query.h"

/** What the query's counts must tell apart: enum op_needs. */
#define OP_HOT_CODE_NEEDS (OP_NEEDS_ADDRESS | OP_NEEDS_PROGRAM | OP_NEEDS_STATE)

struct op_hot_address {
	const struct op_symbol *symbol;
	struct op_symtab *table;
	uint64_t address, samples;
	uint32_t image; // As op_query_image() gives it.
	bool in_program; // The image is the program that ran, and not a library.
};

struct op_hot_code {
	const struct op_event *event;
	struct OP_VEC(struct op_hot_address) addresses; // By image, and then by address.
};

/**
 * Fill the zeroed @code with the running samples in files' named functions. It is an error if there
 * are none, or if they are of several events. The caller frees the addresses either way.
 */
OP_CHECKED struct op_error *op_query_hot_code(struct op_query *query, struct op_hot_code *code);

static inline void op_hot_code_free(struct op_hot_code *code)
{
	op_vec_free(&code->addresses);
}
