// Choosing the layers of tables for a processor or a CPU type.
#include "libop/event/layers.h"

#include "libop/base/text.h"

/*
 * Push the lowest layer, if @type has an ordinary table, and return how many roots may add to it.
 * A table that overrides the installed ones also hides the installed additions.
 */
static size_t push_ordinary(const struct op_cpu_map *map, const char *type,
			    struct op_table_layers *layers)
{
	size_t first, found;
	if (!op_cpu_map_locate(map, type, &first, &found))
		return map->roots->len;
	op_vec_push(layers, { type, first });
	return found + 1 + op_event_root_is_vendor(map->roots, found + 1);
}

// Push each root's first addition that fits @keys or, without keys, is called @type.
static const struct op_cpu_type *push_additions(const struct op_cpu_map *map, size_t root_count,
						const struct op_strings *keys, const char *type,
						struct op_table_layers *layers)
{
	const struct op_cpu_type *top = NULL;
	for (size_t root = root_count; root-- > 0;) {
		op_each(line, &map->lines) {
			if (!line->adds || line->root != root ||
			    !(keys ? op_cpu_type_fits(map, line, keys)
				   : op_streq(line->type, type)) ||
			    op_event_table_root(map->roots, root, line->type) != root)
				continue;
			op_vec_push(layers, { line->type, root });
			top = line;
			break;
		}
	}
	return top;
}

const struct op_cpu_type *op_layers_of_processor(const struct op_cpu_map *map,
						 const struct op_cpu_type *ordinary,
						 const struct op_strings *keys,
						 struct op_table_layers *layers)
{
	size_t root_count = ordinary ? push_ordinary(map, ordinary->type, layers) : 0;
	bool specific = ordinary && !ordinary->last_resort;
	const struct op_cpu_type *top =
		push_additions(map, specific ? root_count : map->roots->len, keys, NULL, layers);
	return specific || !top ? ordinary : top;
}

// An addition that is chosen by its own name still adds to the table of its processors.
static void push_ordinary_below(const struct op_cpu_map *map, const char *type,
				struct op_table_layers *layers)
{
	op_autofree char *id = op_cpu_map_example(map, type);
	op_autostrings struct op_strings keys = { 0 };
	struct op_cpu cpu;
	if (!id || !op_cpu_from_id(id, &cpu, &keys))
		return;
	const struct op_cpu_type *ordinary = op_cpu_map_match(map, &keys);
	if (ordinary)
		push_ordinary(map, ordinary->type, layers);
}

void op_layers_of_type(const struct op_cpu_map *map, const char *type,
		       struct op_table_layers *layers)
{
	size_t root_count = push_ordinary(map, type, layers);
	if (!layers->len)
		push_ordinary_below(map, type, layers);
	push_additions(map, root_count, NULL, type, layers);
}
