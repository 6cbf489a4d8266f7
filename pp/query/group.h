// --group-by: counts added up by any keys. Events are never added together.
#pragma once

#include "pp/query/query.h"

enum op_key {
	OP_KEY_IMAGE,
	OP_KEY_BUILD_ID,
	OP_KEY_SYMBOL,
	OP_KEY_LINE,
	OP_KEY_ADDRESS,
	OP_KEY_APP,
	OP_KEY_COMM,
	OP_KEY_TGID,
	OP_KEY_TID,
	OP_KEY_CPU,
	OP_KEY_MODE,
	OP_KEY_CGROUP,
	OP_KEY_CONTAINER,
	OP_KEY_GUEST,
	OP_KEY_HOST,
	OP_KEY_TIME, // Seconds from the start of the profile.
	OP_KEY_TIMESTAMP, // The same moment in ISO 8601.
	OP_KEY_COUNT,
};

/** No key twice, in the order that they were asked for. */
struct op_keys {
	enum op_key at[OP_KEY_COUNT];
	size_t len;
};

const char *op_key_name(enum op_key key);
/** Whether the key depends on the sampled address alone, rather than on task, CPU or time. */
bool op_key_is_of_frame(enum op_key key);
/** What must be told apart for their values to be right: enum op_needs. */
unsigned op_keys_needs(const struct op_keys *keys);
/** Append the keys in a comma list. */
OP_CHECKED struct op_error *op_keys_parse(const char *list, struct op_keys *keys);
void op_keys_add(struct op_keys *keys, enum op_key key);
bool op_keys_have(const struct op_keys *keys, enum op_key key);

/** Within one query, equal values have equal members. */
struct op_value {
	enum op_value_type {
		OP_VALUE_NULL,
		OP_VALUE_TEXT, // @number keeps apart builds that have one name.
		OP_VALUE_NUMBER,
		OP_VALUE_SECONDS, // @number is nanoseconds,
		OP_VALUE_DATE, // and here too.
		OP_VALUE_ADDRESS,
		OP_VALUE_LINE, // Line @number of the file @text.
	} type;
	const char *text;
	uint64_t number;
};

struct op_value op_key_value(struct op_query *query, enum op_key key, const struct op_count *count);
/** @value as it is written, not escaped; NULL if unknown. The caller frees it. */
char *op_value_text(struct op_value value);
/** Numbers by size and text by bytes, with the unknown last. */
int op_value_compare(struct op_value a, struct op_value b);

struct op_group {
	struct op_amount amount;
	struct op_count example; // Gives the event and, through op_key_value(), the keys' values.
};

struct op_groups OP_VEC(struct op_group);

/** Numbers the distinct combinations of event and @keys from 0, as it meets them. */
struct op_grouper;
OP_ALLOCATES struct op_grouper *op_grouper_new(struct op_query *query, const struct op_keys *keys);
uint32_t op_grouper_group(struct op_grouper *grouper, const struct op_count *count);
void op_grouper_free(struct op_grouper *grouper);
OP_DEFINE_AUTO(op_grouper);

/** Fill the empty @groups from the selected counts, in no particular order. */
void op_groups_collect(struct op_query *query, const struct op_keys *keys,
		       struct op_groups *groups);
