// A frame's verdict is its caller's and that of its own names, so each frame is judged once.
#include "pp/query/focus.h"

#include "pp/query/calls.h"

enum verdict {
	JUDGED = 1,
	FOCUSED = 2,
	IGNORED = 4,
};

// As a key, hashed by its address.
struct interned {
	const char *text;
};

struct judged_name {
	uint8_t verdict;
	uint64_t frames;
};

struct op_focus {
	struct op_query *query;
	struct OP_VEC(uint8_t) frames; // enum verdict, for the whole stack down to each.
	struct OP_MAP(struct interned, struct judged_name) names;
	struct op_u32s pending; // Frames on the way from a leaf to one that is judged already.
};

struct op_focus *op_focus_new(struct op_query *query)
{
	struct op_focus *focus = op_new(struct op_focus);
	focus->query = query;
	return focus;
}

void op_focus_forget(struct op_focus *focus)
{
	focus->frames.len = 0;
}

void op_focus_free(struct op_focus *focus)
{
	op_vec_free(&focus->frames);
	op_map_free(&focus->names);
	op_vec_free(&focus->pending);
	free(focus);
}

static uint8_t judge_name(struct op_focus *focus, const char *name)
{
	const struct op_query_options *options = focus->query->options;
	struct judged_name *judged = op_map_slot(&focus->names, { name });
	if (!judged->frames++)
		judged->verdict = JUDGED |
				  (op_patterns_match(&options->focus, name) ? FOCUSED : 0) |
				  (op_patterns_match(&options->ignore, name) ? IGNORED : 0);
	return judged->verdict;
}

static uint8_t judge_calls(struct op_focus *focus, uint32_t frame)
{
	struct op_calls calls = op_query_calls(focus->query, frame);
	uint8_t verdict = 0;
	op_each(call, &calls)
		verdict |= judge_name(focus, op_query_call_name(focus->query, frame, call));
	return verdict;
}

static uint8_t judge_stack(struct op_focus *focus, uint32_t frame)
{
	const struct op_profile *profile = &focus->query->profile;
	op_vec_extend(&focus->frames, profile->frames.len - focus->frames.len);
	for (; frame < OP_TRUNCATED && !focus->frames.at[frame];
	     frame = op_profile_frame(profile, frame)->caller)
		op_vec_push(&focus->pending, frame);
	uint8_t verdict = frame == OP_NONE	  ? 0
			  : frame == OP_TRUNCATED ? judge_name(focus, OP_TRUNCATED_NAME)
						  : focus->frames.at[frame];
	while (focus->pending.len) {
		frame = focus->pending.at[--focus->pending.len];
		verdict |= judge_calls(focus, frame);
		focus->frames.at[frame] = verdict;
	}
	return verdict;
}

bool op_focus_keeps(struct op_focus *focus, uint32_t frame)
{
	uint8_t verdict = frame < focus->frames.len ? focus->frames.at[frame] : 0;
	verdict = verdict ?: judge_stack(focus, frame);
	return !(verdict & IGNORED) && ((verdict & FOCUSED) || !focus->query->options->focus.len);
}

void op_focus_list_names(const struct op_focus *focus, struct op_name_uses *uses)
{
	op_each(name, &focus->names)
		op_vec_push(uses, { name->key.text, name->value.frames });
}
