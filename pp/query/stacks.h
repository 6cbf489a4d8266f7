// Stacks as people read them: a tree of functions instead of addresses, with inlined calls put
// back.
#pragma once

#include "pp/query/tuples.h"

struct op_stack_name {
	const char *text;
	const char *image; // NULL if this is not code.
	uintptr_t module; // By op_comparison_module(), if the tree keeps modules apart.
};

struct op_stack_node {
	uint32_t parent; // A lower index.
	uint32_t name;
};

#define OP_STACK_ROOT 0

/**
 * One tree for both sides of a comparison. Its keys shape it: `function` tells an image's unnamed
 * functions apart; an image, build-id, line or address is added to each frame's name; and any other
 * key makes a frame of its own above the stack.
 */
struct op_stack_tree {
	struct OP_MAP(struct op_stack_name, enum op_image_kind) names;
	struct OP_VEC(struct op_stack_node) nodes;
	struct op_pool pool;
	struct op_stack_builder *builder; // Until the tree is finished.
};

/**
 * Start the zeroed @tree. @comparison is borrowed until op_stack_tree_finish(). With @by_module,
 * two nodes may have the same path of names.
 */
void op_stack_tree_init(struct op_stack_tree *tree, struct op_comparison *comparison,
			const struct op_keys *keys, bool by_module);
/** Add @count's stack, and return the node of its innermost call. */
uint32_t op_stack_tree_add(struct op_stack_tree *tree, enum op_side side,
			   const struct op_count *count);
/** Add the stack of @node from its innermost call outwards, below the same keys' frames. */
uint32_t op_stack_tree_reverse(struct op_stack_tree *tree, uint32_t node);
/** Release what only adding needs. */
void op_stack_tree_finish(struct op_stack_tree *tree);
void op_stack_tree_free(struct op_stack_tree *tree);

/** Replace @names by those of the nodes from below the root down to @node. */
void op_stack_tree_path(const struct op_stack_tree *tree, uint32_t node, struct op_u32s *names);

static inline const struct op_stack_name *op_stack_tree_name(const struct op_stack_tree *tree,
							     uint32_t node)
{
	return &tree->names.at[tree->nodes.at[node].name].key;
}
