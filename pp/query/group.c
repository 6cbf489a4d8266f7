#include "pp/query/group.h"

// A list of values is numbered a value at a time: each link is the list so far and one more.
struct link {
	uint64_t text, number;
	uint32_t type, previous;
};

struct op_grouper {
	struct op_query *query;
	struct op_keys frame_keys, other_keys;
	struct OP_MAP(struct link, bool) links;
	uint32_t *frame_lists; // By frame: its list of @frame_keys' values, or 0 until it is known.
	struct OP_MAP(uint64_t, bool) groups; // By list and event.
};

struct op_grouper *op_grouper_new(struct op_query *query, const struct op_keys *keys)
{
	struct op_grouper *grouper = op_new(struct op_grouper);
	grouper->query = query;
	grouper->frame_lists = op_calloc(query->profile.frames.len, sizeof(uint32_t));
	for (size_t i = 0; i < keys->len; i++)
		op_keys_add(op_key_is_of_frame(keys->at[i]) ? &grouper->frame_keys
							    : &grouper->other_keys,
			    keys->at[i]);
	return grouper;
}

static uint32_t extend(struct op_grouper *grouper, uint32_t list, const struct op_keys *keys,
		       const struct op_count *count)
{
	for (size_t i = 0; i < keys->len; i++) {
		struct op_value value = op_key_value(grouper->query, keys->at[i], count);
		struct link link = { (uintptr_t)value.text, value.number, value.type, list };
		list = 1 + op_map_intern(&grouper->links, link);
	}
	return list;
}

uint32_t op_grouper_group(struct op_grouper *grouper, const struct op_count *count)
{
	uint32_t *of_frame = &grouper->frame_lists[count->stack];
	if (!*of_frame)
		*of_frame = extend(grouper, 0, &grouper->frame_keys, count);
	uint64_t list = extend(grouper, *of_frame, &grouper->other_keys, count);
	return op_map_intern(&grouper->groups, list << 32 | count->event);
}

void op_grouper_free(struct op_grouper *grouper)
{
	op_map_free(&grouper->links);
	op_map_free(&grouper->groups);
	free(grouper->frame_lists);
	free(grouper);
}

void op_groups_collect(struct op_query *query, const struct op_keys *keys, struct op_groups *groups)
{
	op_auto(op_grouper) grouper = op_grouper_new(query, keys);
	op_each(count, &query->profile.counts) {
		uint32_t group = op_grouper_group(grouper, count);
		if (group == groups->len)
			op_vec_push(groups, { .example = *count });
		op_amount_add(&groups->at[group].amount, op_amount_of(count));
	}
}
