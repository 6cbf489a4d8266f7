// Numbering combinations of values. Texts are interned, so a value is hashed by its members.
#include "pp/query/tuples.h"

#include "pp/query/calls.h"

struct op_value op_common_value(struct op_comparison *comparison, enum op_side side,
				enum op_key key, const struct op_count *count, size_t depth)
{
	struct op_query *query = comparison->query[side];
	struct op_value value = depth == OP_INNERMOST
					? op_key_value(query, key, count)
					: op_key_value_of_call(query, key, count, depth);
	uint64_t module = key == OP_KEY_FUNCTION || key == OP_KEY_SYMBOL
				  ? op_comparison_module(comparison, side, count->stack)
				  : 0;
	value.number |= module;
	if (!op_comparison_has_baseline(comparison))
		return value;
	if (key == OP_KEY_IMAGE || key == OP_KEY_APP)
		value.text = op_comparison_image(comparison, side, value.text);
	if (key == OP_KEY_SYMBOL)
		value.text = op_comparison_function(comparison, value.text);
	if (key == OP_KEY_FUNCTION) {
		struct op_calls calls = op_query_calls(query, count->stack);
		value.text = op_comparison_call(comparison, side, count->stack,
						&calls.at[OP_MIN(depth, calls.len - 1)], true);
	}
	if (value.type == OP_VALUE_TEXT)
		value.number = module;
	value.text = op_pool_intern(&comparison->pool, value.text);
	return value;
}

uint32_t op_tuples_find(struct op_tuples *tuples, enum op_side side, const struct op_count *count,
			size_t depth)
{
	if (!tuples->keys.len) {
		tuples->len = 1;
		return 0;
	}
	size_t known = tuples->values.len;
	uint32_t link = OP_NONE;
	for (size_t i = 0; i < tuples->keys.len; i++) {
		struct op_value value =
			op_common_value(tuples->comparison, side, tuples->keys.at[i], count, depth);
		op_vec_push(&tuples->values, value);
		link = op_map_intern(&tuples->links,
				     { (uintptr_t)value.text, value.number, value.type, link });
	}
	uint32_t *tuple = &tuples->links.at[link].value;
	if (*tuple)
		tuples->values.len = known;
	else
		*tuple = ++tuples->len;
	return *tuple - 1;
}

void op_tuples_free(struct op_tuples *tuples)
{
	op_vec_free(&tuples->values);
	op_map_free(&tuples->links);
}
