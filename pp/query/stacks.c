#include "pp/query/stacks.h"

#include "libop/base/file.h"

void op_stacks_expand(struct op_query *query, uint32_t frame, bool with_lines,
		      struct op_activations *calls)
{
	uint32_t function = op_query_function_at(query, frame);
	const struct op_symbol *symbol = op_query_function(query, function)->symbol;
	calls->len = 0;
	op_vec_push(calls, (struct op_activation){ op_query_function_name(query, function),
						   symbol ? symbol->name : NULL });

	op_autovec struct op_inlined_calls inlined = { 0 };
	op_symtab_inlined(op_query_symtab(query, frame), op_query_address(query, frame), &inlined);
	op_each(call, &inlined) {
		op_vec_last(calls)->location = call->call_site;
		const char *name = call->name ? op_query_demangle(query, call->name) : NULL;
		op_vec_push(calls, (struct op_activation){ name, call->name });
	}
	if (with_lines)
		op_vec_last(calls)->location = op_query_location(query, frame);
}

char *op_stacks_placeholder(const char *image_name)
{
	if (!image_name)
		return op_strdup("[unknown]");
	return *image_name == '[' ? op_strdup(image_name)
				  : op_format("[%s]", op_path_base(image_name));
}

bool op_key_varies_in_stack(enum op_key key)
{
	return key == OP_KEY_SYMBOL || key == OP_KEY_IMAGE || key == OP_KEY_BUILD_ID ||
	       key == OP_KEY_LINE || key == OP_KEY_ADDRESS;
}

struct site {
	uint64_t offset, image;
};

struct span {
	size_t first, count;
};

struct placement {
	uint32_t root, frame;
};

/** Adds one side's stacks to the tree. */
struct builder {
	struct op_stack_tree *tree;
	struct op_comparison *comparison;
	enum op_side side;
	struct op_query *query;
	struct op_keys above, within;

	struct OP_MAP(struct site, struct span) sites; // Each address is named once,
	struct op_u32s site_names;
	struct OP_MAP(struct placement, uint32_t) placed; // and each frame placed once for a root.
	struct op_u32s roots; // By group.

	struct op_u32s pending;
	struct op_activations calls;
};

static uint32_t add_name(struct op_stack_tree *tree, const char *text, const char *image,
			 enum op_image_kind kind)
{
	struct op_stack_name name = { op_pool_intern(&tree->pool, text),
				      op_pool_intern(&tree->pool, image) };
	uint32_t index = op_map_intern(&tree->names, name);
	tree->names.at[index].value = kind;
	return index;
}

static uint32_t add_node(struct op_stack_tree *tree, uint32_t parent, uint32_t name)
{
	return op_map_intern(&tree->nodes, (struct op_stack_node){ parent, name });
}

static uint32_t add_marker(struct op_stack_tree *tree, uint32_t parent, const char *text)
{
	return add_node(tree, parent, add_name(tree, text, NULL, OP_IMAGE_UNKNOWN));
}

static char *key_text(struct builder *b, enum op_key key, const struct op_count *count)
{
	struct op_value value = op_key_value(b->query, key, count);
	if (key == OP_KEY_IMAGE || key == OP_KEY_APP)
		value.text = op_comparison_image(b->comparison, b->side, value.text);
	return op_value_text(value);
}

static uint32_t name_call(struct builder *b, const struct op_count *at,
			  const struct op_activation *call)
{
	const struct op_profile *profile = &b->query->profile;
	const struct op_image *image =
		op_profile_image(profile, op_profile_frame(profile, at->stack)->image);
	const char *path = op_comparison_image(b->comparison, b->side, image->name);
	op_autofree char *placeholder = call->name ? NULL : op_stacks_placeholder(path);

	op_autovec struct op_buffer text = { 0 };
	op_buffer_printf(&text, "%s",
			 placeholder ?: op_comparison_function(b->comparison, call->name));
	for (size_t i = 0; i < b->within.len; i++) {
		op_autofree char *value = NULL;
		if (b->within.at[i] != OP_KEY_LINE)
			value = key_text(b, b->within.at[i], at);
		else if (call->location.file)
			value = op_value_text((struct op_value){ OP_VALUE_LINE, call->location.file,
								 call->location.line });
		if (value)
			op_buffer_printf(&text, " (%s)", value);
	}
	return add_name(b->tree, op_buffer_text(&text), path, image->kind);
}

/** Put the calls at the leaf of @at below @parent, and return the innermost. */
static uint32_t add_calls(struct builder *b, uint32_t parent, const struct op_count *at)
{
	const struct op_frame *frame = op_profile_frame(&b->query->profile, at->stack);
	struct span *names = op_map_slot(&b->sites, (struct site){ frame->offset, frame->image });
	if (names->count == 0) {
		op_stacks_expand(b->query, at->stack, op_keys_have(&b->within, OP_KEY_LINE),
				 &b->calls);
		*names = (struct span){ b->site_names.len, b->calls.len };
		op_each(call, &b->calls)
			op_vec_push(&b->site_names, name_call(b, at, call));
	}
	for (size_t i = 0; i < names->count; i++)
		parent = add_node(b->tree, parent, b->site_names.at[names->first + i]);
	return parent;
}

static uint32_t add_stack(struct builder *b, uint32_t root, struct op_count count)
{
	uint32_t frame = count.stack;
	const uint32_t *known = NULL;
	while (frame < OP_TRUNCATED &&
	       !(known = op_map_find(&b->placed, (struct placement){ root, frame }))) {
		op_vec_push(&b->pending, frame);
		frame = op_profile_frame(&b->query->profile, frame)->caller;
	}
	uint32_t node = known ? *known : root;
	if (frame == OP_TRUNCATED)
		node = add_marker(b->tree, root, OP_TRUNCATED_NAME);
	while (b->pending.len) {
		count.stack = b->pending.at[--b->pending.len];
		node = add_calls(b, node, &count);
		*op_map_slot(&b->placed, (struct placement){ root, count.stack }) = node;
	}
	return node;
}

static uint32_t add_root(struct builder *b, const struct op_count *count)
{
	uint32_t node = OP_STACK_ROOT;
	for (size_t i = 0; i < b->above.len; i++) {
		op_autofree char *text = key_text(b, b->above.at[i], count);
		node = add_marker(b->tree, node, text && *text ? text : "[unknown]");
	}
	return node;
}

static void add_side(struct op_stack_tree *tree, struct op_comparison *comparison,
		     enum op_side side, const struct op_keys *keys)
{
	struct builder b = { tree, comparison, side, comparison->query[side] };
	for (size_t i = 0; i < keys->len; i++)
		if (keys->at[i] != OP_KEY_SYMBOL)
			op_keys_add(op_key_varies_in_stack(keys->at[i]) ? &b.within : &b.above,
				    keys->at[i]);

	op_auto(op_grouper) grouper = op_grouper_new(b.query, &b.above);
	op_each(count, &b.query->profile.counts) {
		uint32_t group = op_grouper_group(grouper, count);
		if (group == b.roots.len)
			op_vec_push(&b.roots, add_root(&b, count));
		op_vec_push(&tree->leaves[side], add_stack(&b, b.roots.at[group], *count));
	}
	op_map_free(&b.sites);
	op_vec_free(&b.site_names);
	op_map_free(&b.placed);
	op_vec_free(&b.roots);
	op_vec_free(&b.pending);
	op_vec_free(&b.calls);
}

void op_stack_tree_build(struct op_stack_tree *tree, struct op_comparison *comparison,
			 const struct op_keys *keys)
{
	add_marker(tree, OP_NONE, "all");
	for (enum op_side side = comparison->first; side < OP_SIDES; side++)
		add_side(tree, comparison, side, keys);
}

unsigned op_stack_tree_needs(const struct op_keys *keys)
{
	return OP_NEEDS_CALLERS | OP_NEEDS_INLINED | op_keys_needs(keys);
}

void op_stack_tree_free(struct op_stack_tree *tree)
{
	op_map_free(&tree->names);
	op_map_free(&tree->nodes);
	for (enum op_side side = OP_BEFORE; side < OP_SIDES; side++)
		op_vec_free(&tree->leaves[side]);
	op_pool_free(&tree->pool);
}
