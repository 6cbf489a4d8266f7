// The keys of --group-by: what counts can be told apart by.
#pragma once

#include "pp/query/query.h"
#include "pp/query/value.h"

enum op_key {
	OP_KEY_IMAGE,
	OP_KEY_BUILD_ID,
	OP_KEY_SYMBOL,
	OP_KEY_FUNCTION, // The innermost inlined function, or what stands for unnamed code.
	OP_KEY_LINE,
	OP_KEY_ADDRESS,
	OP_KEY_APP,
	OP_KEY_COMM,
	OP_KEY_TGID,
	OP_KEY_PID, // Another name for that.
	OP_KEY_TID,
	OP_KEY_CPU,
	OP_KEY_MODE,
	OP_KEY_STATE,
	OP_KEY_CGROUP,
	OP_KEY_CONTAINER,
	OP_KEY_GUEST,
	OP_KEY_HOST,
	OP_KEY_TIME, // Seconds from the start of the profile.
	OP_KEY_TIMESTAMP, // The same moment in ISO 8601.
	OP_KEY_PROCESS, // The main thread's name, for optop. --group-by does not take it.
	OP_KEY_COUNT,
};

/** No key twice, in the order that they were asked for. */
struct op_keys {
	enum op_key at[OP_KEY_COUNT];
	size_t len;
};

const char *op_key_name(enum op_key key);
/** Whether each frame of a stack has a value of its own for @key. */
bool op_key_varies_in_stack(enum op_key key);
/** What must be told apart for their values to be right: enum op_needs. */
unsigned op_keys_needs(const struct op_keys *keys);
/** Append the keys in a comma list. */
OP_CHECKED struct op_error *op_keys_parse(const char *list, struct op_keys *keys);
void op_keys_add(struct op_keys *keys, enum op_key key);
/** Where @key is among @keys; their number, if it is not. */
size_t op_keys_find(const struct op_keys *keys, enum op_key key);
bool op_keys_have(const struct op_keys *keys, enum op_key key);
/** Those of @keys that vary in a stack, or those that do not. */
struct op_keys op_keys_filter(const struct op_keys *keys, bool varying);

/** The value at @count's leaf. Its text lives as long as @query. */
struct op_value op_key_value(struct op_query *query, enum op_key key, const struct op_count *count);
/** The value for the call at @depth of that leaf, as op_query_calls() lists them. */
struct op_value op_key_value_of_call(struct op_query *query, enum op_key key,
				     const struct op_count *count, size_t depth);
