// Stacks as people read them: functions instead of addresses, with inlined calls put back.
#pragma once

#include "pp/query/compare.h"
#include "pp/query/group.h"

#define OP_TRUNCATED_NAME "[truncated]"

/** A function that is running at some address, and the line that it has reached. */
struct op_activation {
	const char *name; // NULL if not known.
	const char *mangled;
	struct op_location location;
};

struct op_activations OP_VEC(struct op_activation);

/** Fill @calls with @frame's function and those inlined there, outermost first. Never empty. */
void op_stacks_expand(struct op_query *query, uint32_t frame, bool with_lines,
		      struct op_activations *calls);
/** What stands for a function without a name: "[libc.so.6]", "[kernel]". The caller frees it. */
OP_ALLOCATES char *op_stacks_placeholder(const char *image_name);

struct op_stack_name {
	const char *text;
	const char *image; // NULL if this is not code.
};

struct op_stack_node {
	uint32_t parent; // A lower index.
	uint32_t name;
};

#define OP_STACK_ROOT 0

/** One tree for both sides of a comparison. */
struct op_stack_tree {
	struct OP_MAP(struct op_stack_name, enum op_image_kind) names;
	struct OP_MAP(struct op_stack_node, bool) nodes;
	struct op_u32s leaves[OP_SIDES]; // The node of each of that query's counts.
	struct op_pool pool;
};

/**
 * Fill the zeroed @tree. Of the @keys, an image, build-id, line or address is added to each frame's
 * name, and any other makes a frame of its own above the stack.
 */
void op_stack_tree_build(struct op_stack_tree *tree, struct op_comparison *comparison,
			 const struct op_keys *keys);
void op_stack_tree_free(struct op_stack_tree *tree);
/** What the counts must tell apart for such a tree: enum op_needs. */
unsigned op_stack_tree_needs(const struct op_keys *keys);

/** Whether @key tells the frames of one stack apart, rather than one stack from another. */
bool op_key_varies_in_stack(enum op_key key);
