// Each distinct address of the selection is described once.
#include "pp/query/carry.h"

#include "pp/query/names.h"
#include "pp/query/select.h"
#include "pp/symbol/carried.h"

struct walk {
	struct op_query *query;
	bool *visited; // By frame.
	struct OP_MAP(struct op_frame, bool) places; // Frames without their callers.
	struct op_pool pool;
	struct op_labels labels;
};

// Generated code and a runtime's functions have all their names in the profile already.
static bool is_named_by_a_file(const struct op_image *image)
{
	return (image->flags & OP_IMAGE_JIT_OBJECT) ||
	       (image->kind != OP_IMAGE_ANON && image->kind != OP_IMAGE_LANGUAGE &&
		image->kind != OP_IMAGE_UNKNOWN);
}

static void describe_stacks(void *context, const struct op_counts *counts)
{
	struct walk *walk = context;
	const struct op_profile *profile = &walk->query->profile;
	op_each(count, counts) {
		for (uint32_t at = count->stack; at < OP_TRUNCATED && !walk->visited[at];
		     at = op_profile_frame(profile, at)->caller) {
			const struct op_frame *frame = op_profile_frame(profile, at);
			bool *known = op_map_slot(&walk->places, { frame->offset, frame->image });
			if (!*known && is_named_by_a_file(op_profile_image(profile, frame->image)))
				op_symtab_describe(op_query_symtab(walk->query, at), frame->image,
						   frame->offset, &walk->pool, &walk->labels);
			*known = walk->visited[at] = true;
		}
	}
}

void op_query_carry_names(struct op_query *query)
{
	op_autofree bool *visited = op_calloc(query->profile.frames.len, sizeof(bool));
	struct walk walk = { query, visited };
	op_query_scan(query, describe_stacks, &walk);
	describe_stacks(&walk, &query->profile.arcs);
	op_each(label, &walk.labels)
		op_profile_add_label(&query->profile, *label);
	op_map_free(&walk.places);
	op_vec_free(&walk.labels);
	op_pool_free(&walk.pool);
}
