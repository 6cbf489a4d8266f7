// --focus and --ignore: selecting samples by the functions anywhere in their stacks.
#pragma once

#include "pp/query/query.h"

OP_ALLOCATES struct op_focus *op_focus_new(struct op_query *query);
/** Whether the options keep the stack whose leaf is @frame. */
bool op_focus_keeps(struct op_focus *focus, uint32_t frame);

struct op_name_use {
	const char *name;
	uint64_t frames; // How many frames have it.
};

struct op_name_uses OP_VEC(struct op_name_use);

/** Append the names in the stacks that were asked about so far. */
void op_focus_list_names(const struct op_focus *focus, struct op_name_uses *uses);
/** Judge all stacks afresh, because names have changed. */
void op_focus_forget(struct op_focus *focus);
void op_focus_free(struct op_focus *focus);
