// Building an imported table, and making the names and texts of a list fit for event files.
#include "utils/opevents/table.h"

#include <ctype.h>
#include <inttypes.h>

#include "libop/base/buffer.h"
#include "libop/base/text.h"

struct event_code event_code_of_config(const struct vendor *vendor, uint64_t config,
				       uint64_t config1)
{
	if (!vendor->x86) // libpfm4 puts Arm's mode bits above the event's number.
		return (struct event_code){ .select = vendor == &vendor_arm ? config & 0xffff
									    : config };
	return (struct event_code){
		.select = (config & 0xff) | (config >> 32 & 0xf) << 8,
		.umask = config >> 8 & 0xff,
		.cmask = config >> 24 & 0xff,
		.edge = config >> 18 & 1,
		.any = config >> 21 & 1,
		.inv = config >> 23 & 1,
		.config1 = config1,
	};
}

bool event_code_equal(const struct event_code *a, const struct event_code *b)
{
	return a->select == b->select && a->umask == b->umask && a->cmask == b->cmask &&
	       a->edge == b->edge && a->inv == b->inv && a->any == b->any &&
	       a->config1 == b->config1 && op_streq(a->fields, b->fields);
}

struct table *tables_find(const struct tables *tables, const char *type)
{
	op_each(table, tables)
		if (op_streq((*table)->type, type))
			return *table;
	return NULL;
}

struct table *tables_get(struct tables *tables, const struct vendor *vendor, const char *type)
{
	struct table *table = tables_find(tables, type);
	if (table)
		return table;
	table = op_new(struct table);
	table->vendor = vendor;
	table->type = op_pool_intern(&table->pool, type);
	table->base = vendor->base;
	op_vec_push(tables, table);
	return table;
}

void tables_free(struct tables *tables)
{
	op_each(table, tables) {
		op_vec_free(&(*table)->keys);
		op_vec_free(&(*table)->rows);
		op_map_free(&(*table)->index);
		op_vec_free(&(*table)->metrics);
		op_pool_free(&(*table)->pool);
		free(*table);
	}
	op_vec_free(tables);
}

// Keep the bytes that @keep accepts, with one @gap wherever others stood between them.
static char *squeeze(const char *text, int (*keep)(int), char gap)
{
	struct op_buffer out = { 0 };
	bool pending = false;
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (keep(*c) && pending && out.len)
			op_vec_push(&out, gap);
		pending = !keep(*c);
		if (!pending)
			op_vec_push(&out, *c);
	}
	return op_buffer_steal_text(&out);
}

static int is_visible(int c)
{
	return c > ' ' && c != 0x7f;
}

static int is_name_character(int c)
{
	return isalnum(c) || c == '_';
}

static int is_type_character(int c)
{
	return is_name_character(c) || c == '-';
}

char *table_type_name(const struct vendor *vendor, const char *name)
{
	op_autofree char *safe = squeeze(name, is_type_character, '_');
	for (char *c = safe; *c; c++)
		*c = (char)tolower(*c);
	return op_format("%s/%s", vendor->arch, *safe ? safe : "imported");
}

void table_add_key(struct table *table, const char *key)
{
	op_autofree char *pattern = vendor_key_to_pattern(key);
	op_each(known, &table->keys)
		if (op_streq(*known, pattern))
			return;
	op_vec_push(&table->keys, table_text(table, pattern));
}

void table_add_field(struct op_buffer *fields, const char *name, uint64_t value)
{
	if (value)
		op_buffer_printf(fields, "%sfield:%s=0x%" PRIx64, fields->len ? "," : "", name,
				 value);
}

const char *table_text(struct table *table, const char *text)
{
	op_autofree char *line = squeeze(text ? text : "", is_visible, ' ');
	return op_pool_intern(&table->pool, line);
}

const char *table_name(struct table *table, const char *text, bool lower_case)
{
	op_autofree char *name = squeeze(text, is_name_character, '_');
	for (char *c = name; lower_case && *c; c++)
		*c = (char)tolower(*c);
	return op_pool_intern(&table->pool, name);
}

const char *table_mask_name(struct table *table, const char *text)
{
	const char *name = table_name(table, text, true);
	bool is_number = !name[strspn(name, "0123456789")] || op_text_after(name, "0x");
	return op_pool_format(&table->pool, "%s%s", is_number ? "u" : "", name);
}

struct table_row *table_find(const struct table *table, const struct table_row *like)
{
	const size_t *index = op_map_find(&table->index, { like->name, like->mask, like->pmu });
	return index ? &table->rows.at[*index] : NULL;
}

void table_add_row(struct table *table, struct table_row row)
{
	if (!table_find(table, &row))
		*op_map_slot(&table->index, { row.name, row.mask, row.pmu }) = table->rows.len;
	op_vec_push(&table->rows, row);
}
