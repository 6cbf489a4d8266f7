// Building the tree of named stacks. Each address is named once, and each frame placed once.
#include "pp/query/stacks.h"

#include "libop/base/buffer.h"

// The names of one address's calls, as a range of the builder's @site_names.
struct name_range {
	uint32_t first, len; // Empty until they are known.
};

// A frame of the profile has a node under each root that its stacks are found below.
struct placement {
	uint32_t root, frame;
};

// Most frames have only this one.
struct first_node {
	uint32_t root, node;
};

struct side_cache {
	struct OP_VEC(struct name_range) sites; // By op_calls.site.
	struct OP_VEC(struct first_node) firsts; // By frame.
	struct OP_MAP(struct placement, uint32_t) others;
};

struct op_stack_builder {
	struct op_comparison *comparison;
	struct op_tuples above; // The keys that make frames above the stack,
	struct op_u32s roots; // and by tuple, the lowest of those frames.
	struct op_keys suffixes; // The keys that are added to each name.
	bool split_unnamed, by_module;

	struct OP_MAP(struct op_stack_node,
		      uint32_t) later_children; // Those not next to their parents.
	struct side_cache sides[OP_SIDES];
	struct op_u32s site_names;
	struct op_u32s pending; // Frames on the way from a leaf to one that is placed already.
	struct OP_MAP(uint32_t, uint32_t) reversed; // From a node to that of its stack reversed.
};

static uint32_t add_name(struct op_stack_tree *tree, struct op_stack_name name,
			 enum op_image_kind kind)
{
	name.text = op_pool_intern(&tree->pool, name.text);
	name.image = op_pool_intern(&tree->pool, name.image);
	uint32_t index = op_map_intern(&tree->names, name);
	tree->names.at[index].value = kind;
	return index;
}

// Most nodes are made right after their parents, and are found there without hashing.
static uint32_t add_node(struct op_stack_tree *tree, uint32_t parent, uint32_t name)
{
	const struct op_stack_node node = { parent, name };
	uint32_t index = parent + 1;
	if (index < tree->nodes.len && memcmp(&tree->nodes.at[index], &node, sizeof(node)) != 0) {
		uint32_t *found = op_map_slot(&tree->builder->later_children, node);
		index = *found = *found ?: (uint32_t)tree->nodes.len;
	}
	if (index == tree->nodes.len)
		op_vec_push(&tree->nodes, node);
	return index;
}

// A node that is not code.
static uint32_t add_marker(struct op_stack_tree *tree, uint32_t parent, const char *text)
{
	return add_node(tree, parent,
			add_name(tree, (struct op_stack_name){ text }, OP_IMAGE_UNKNOWN));
}

static uint32_t name_call(struct op_stack_tree *tree, enum op_side side, const struct op_count *at,
			  size_t depth)
{
	struct op_stack_builder *b = tree->builder;
	struct op_query *query = b->comparison->query[side];
	const struct op_image *image = op_profile_image(
		&query->profile, op_profile_frame(&query->profile, at->stack)->image);
	op_autovec struct op_buffer text = { 0 };
	op_buffer_printf(&text, "%s",
			 op_comparison_call(b->comparison, side, at->stack,
					    &op_query_calls(query, at->stack).at[depth],
					    b->split_unnamed));
	for (size_t i = 0; i < b->suffixes.len; i++) {
		op_autofree char *value = op_value_text(
			op_common_value(b->comparison, side, b->suffixes.at[i], at, depth));
		if (value)
			op_buffer_printf(&text, " (%s)", value);
	}
	const struct op_stack_name name = {
		op_buffer_text(&text),
		op_comparison_image(b->comparison, side, image->name),
		b->by_module ? op_comparison_module(b->comparison, side, at->stack) : 0,
	};
	return add_name(tree, name, image->kind);
}

// Put the calls at the leaf of @at below @parent, and return the innermost.
static uint32_t add_calls(struct op_stack_tree *tree, enum op_side side, uint32_t parent,
			  const struct op_count *at)
{
	struct op_stack_builder *b = tree->builder;
	struct side_cache *cache = &b->sides[side];
	struct op_calls calls = op_query_calls(b->comparison->query[side], at->stack);
	if (calls.site >= cache->sites.len)
		op_vec_extend(&cache->sites, calls.site + 1 - cache->sites.len);
	struct name_range *names = &cache->sites.at[calls.site];
	if (!names->len) {
		*names = (struct name_range){ (uint32_t)b->site_names.len, (uint32_t)calls.len };
		for (size_t depth = 0; depth < calls.len; depth++)
			op_vec_push(&b->site_names, name_call(tree, side, at, depth));
	}
	for (size_t i = 0; i < names->len; i++)
		parent = add_node(tree, parent, b->site_names.at[names->first + i]);
	return parent;
}

static uint32_t find_root(struct op_stack_tree *tree, enum op_side side,
			  const struct op_count *count)
{
	struct op_stack_builder *b = tree->builder;
	uint32_t tuple = op_tuples_find(&b->above, side, count, OP_INNERMOST);
	if (tuple < b->roots.len)
		return b->roots.at[tuple];
	uint32_t node = OP_STACK_ROOT;
	for (size_t i = 0; i < b->above.keys.len; i++) {
		op_autofree char *text = op_value_text(op_tuple_value(&b->above, tuple, i));
		node = add_marker(tree, node, text && *text ? text : "[unknown]");
	}
	op_vec_push(&b->roots, node);
	return node;
}

// Where @frame's node below @root is noted; OP_STACK_ROOT is there until it has one.
static uint32_t *node_of(struct side_cache *cache, uint32_t root, uint32_t frame)
{
	struct first_node *first = &cache->firsts.at[frame];
	if (first->node != OP_STACK_ROOT && first->root != root)
		return op_map_slot(&cache->others, { root, frame });
	first->root = root;
	return &first->node;
}

uint32_t op_stack_tree_add(struct op_stack_tree *tree, enum op_side side,
			   const struct op_count *count)
{
	struct op_stack_builder *b = tree->builder;
	const struct op_profile *profile = &b->comparison->query[side]->profile;
	struct side_cache *cache = &b->sides[side];
	uint32_t root = find_root(tree, side, count), frame = count->stack;
	op_vec_extend(&cache->firsts, profile->frames.len - cache->firsts.len);
	while (frame < OP_TRUNCATED && *node_of(cache, root, frame) == OP_STACK_ROOT) {
		op_vec_push(&b->pending, frame);
		frame = op_profile_frame(profile, frame)->caller;
	}
	uint32_t node = frame < OP_TRUNCATED ? *node_of(cache, root, frame) : root;
	if (frame == OP_TRUNCATED)
		node = add_marker(tree, root, OP_TRUNCATED_NAME);
	for (struct op_count at = *count; b->pending.len;) {
		at.stack = b->pending.at[--b->pending.len];
		node = add_calls(tree, side, node, &at);
		*node_of(cache, root, at.stack) = node;
	}
	return node;
}

uint32_t op_stack_tree_reverse(struct op_stack_tree *tree, uint32_t node)
{
	struct op_stack_builder *b = tree->builder;
	uint32_t *reversed = op_map_slot(&b->reversed, node);
	if (*reversed != OP_STACK_ROOT)
		return *reversed;
	op_autovec struct op_u32s path = { 0 };
	op_stack_tree_path(tree, node, &path);
	size_t above = b->above.keys.len;
	for (size_t i = 0; i < path.len; i++)
		*reversed = add_node(tree, *reversed,
				     path.at[i < above ? i : path.len - 1 - (i - above)]);
	return *reversed;
}

void op_stack_tree_init(struct op_stack_tree *tree, struct op_comparison *comparison,
			const struct op_keys *keys, bool by_module)
{
	struct op_stack_builder *b = tree->builder = op_new(struct op_stack_builder);
	b->comparison = comparison;
	b->by_module = by_module;
	b->above = (struct op_tuples){ comparison, op_keys_filter(keys, false) };
	b->split_unnamed = op_keys_have(keys, OP_KEY_FUNCTION);
	for (const enum op_key *key = keys->at; key < keys->at + keys->len; key++)
		if (op_key_varies_in_stack(*key) && *key != OP_KEY_SYMBOL &&
		    *key != OP_KEY_FUNCTION)
			op_keys_add(&b->suffixes, *key);
	add_marker(tree, OP_NONE, "all");
}

void op_stack_tree_finish(struct op_stack_tree *tree)
{
	op_autofree struct op_stack_builder *b = op_steal(&tree->builder);
	if (!b)
		return;
	op_tuples_free(&b->above);
	op_vec_free(&b->roots);
	for (enum op_side side = OP_BEFORE; side < OP_SIDES; side++) {
		op_vec_free(&b->sides[side].sites);
		op_vec_free(&b->sides[side].firsts);
		op_map_free(&b->sides[side].others);
	}
	op_vec_free(&b->site_names);
	op_vec_free(&b->pending);
	op_map_free(&b->reversed);
	op_map_free(&b->later_children);
}

void op_stack_tree_free(struct op_stack_tree *tree)
{
	op_stack_tree_finish(tree);
	op_map_free(&tree->names);
	op_vec_free(&tree->nodes);
	op_pool_free(&tree->pool);
}

void op_stack_tree_path(const struct op_stack_tree *tree, uint32_t node, struct op_u32s *names)
{
	size_t depth = 0;
	for (uint32_t at = node; at != OP_STACK_ROOT; at = tree->nodes.at[at].parent)
		depth++;
	names->len = 0;
	uint32_t *path = op_vec_extend(names, depth);
	for (; depth; node = tree->nodes.at[node].parent)
		path[--depth] = tree->nodes.at[node].name;
}
