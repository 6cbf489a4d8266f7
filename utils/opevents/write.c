/*
 * An event's rows become the entries of a mask set. Where they differ in what an event line fixes,
 * or are too many for one set, the event gets several lines, in which a mask is looked for in turn.
 */
#include "utils/opevents/write.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/event/builtin.h"
#include "libop/event/table.h"

#define HEADING_START "# Written by opevents import from "
#define HEADING HEADING_START "%s.\n"

// Where the source names no default, the first of these that an event has.
static const char *const general_masks[] = {
	"any_p", "thread_p", "core_p", "all_branches", "any", "all",
};

// Failing those, these are the likeliest to be meant. They are a guess.
static const char *const likely_masks[] = { "slots", "retire_slots" };

#define FIRST_GUESSED_RANK (2 + OP_ARRAY_LEN(general_masks))

struct rows OP_VEC(struct table_row);

struct writer {
	const struct table *table;
	struct op_buffer events, masks;
	struct op_pool names;
	unsigned sets;
};

static size_t default_rank(const struct table_row *row)
{
	if (row->is_default || !row->mask)
		return !row->is_default;
	for (size_t i = 0; i < OP_ARRAY_LEN(general_masks); i++)
		if (op_streq(row->mask, general_masks[i]))
			return 2 + i;
	for (size_t i = 0; i < OP_ARRAY_LEN(likely_masks); i++)
		if (op_streq(row->mask, likely_masks[i]))
			return FIRST_GUESSED_RANK + i;
	// With a threshold, it would count cycles instead of the event.
	return FIRST_GUESSED_RANK + OP_ARRAY_LEN(likely_masks) + (row->code.cmask != 0);
}

// Whether the first row is the default for no good reason.
static bool default_is_guessed(const struct rows *rows)
{
	bool differ = false;
	op_each(row, rows)
		differ |= !event_code_equal(&row->code, &rows->at[0].code);
	return differ && default_rank(&rows->at[0]) >= FIRST_GUESSED_RANK;
}

// The mask for all that AMD's rows count, if a row has it or each is one bit of it; or 0.
static uint32_t mask_of_all(const struct rows *rows)
{
	uint32_t all = 0;
	bool single_bits = true, listed = false;
	op_each(row, rows) {
		const struct event_code plain = { rows->at[0].code.select, row->code.umask };
		if (!event_code_equal(&row->code, &plain))
			return 0;
		all |= plain.umask;
		single_bits &= __builtin_popcount(plain.umask) == 1;
	}
	op_each(row, rows)
		listed |= row->code.umask == all;
	return single_bits || listed ? all : 0;
}

static void move_default_first(struct rows *rows)
{
	size_t best = 0;
	for (size_t i = 1; i < rows->len; i++)
		if (default_rank(&rows->at[i]) < default_rank(&rows->at[best]))
			best = i;
	struct table_row row = rows->at[best];
	op_vec_splice(rows, best, 1, 0);
	*op_vec_splice(rows, 0, 0, 1) = row;
}

// Move from @from to @to, in order, up to @limit rows that are like the first.
static void take_alike(struct rows *from, struct rows *to, size_t limit,
		       bool (*alike)(const struct table_row *, const struct table_row *))
{
	struct table_row first = from->at[0];
	size_t kept = 0;
	op_each(row, from) {
		if (to->len < limit && alike(row, &first))
			op_vec_push(to, *row);
		else
			from->at[kept++] = *row;
	}
	from->len = kept;
}

static bool same_event(const struct table_row *a, const struct table_row *b)
{
	return a->name == b->name && a->pmu == b->pmu;
}

static bool same_line(const struct table_row *a, const struct table_row *b)
{
	return a->code.select == b->code.select;
}

// The items of an entry's extra:, as a list.
static char *modifiers_of(const struct table_row *row)
{
	const struct event_code *code = &row->code;
	struct op_buffer out = { 0 };
	if (code->cmask)
		op_buffer_printf(&out, "cmask=%" PRIx32 ",", code->cmask);
	op_buffer_printf(&out, "%s%s%s%s", code->inv ? "inv," : "", code->edge ? "edge," : "",
			 code->any ? "any," : "", row->precision == PRECISE_ALWAYS ? "pebs," : "");
	if (code->config1)
		op_buffer_printf(&out, "config1=0x%" PRIx64 ",", code->config1);
	if (code->fields)
		op_buffer_printf(&out, "%s,", code->fields);
	out.len -= out.len > 0;
	return op_buffer_steal_text(&out);
}

static bool has_mask(const struct rows *rows, const char *mask)
{
	op_each(row, rows)
		if (op_streq(row->mask, mask))
			return true;
	return false;
}

// Name the row that has no mask, and offer MASK_pebs where precise sampling is a choice.
static void complete_entries(struct writer *w, struct rows *rows)
{
	for (size_t i = 0, count = rows->len; i < count; i++) {
		if (!rows->at[i].mask)
			rows->at[i].mask = has_mask(rows, "plain") ? "plain_event" : "plain";
		struct table_row twin = rows->at[i];
		op_autofree char *mask = op_format("%s_pebs", twin.mask);
		if (twin.precision != PRECISE_POSSIBLE || has_mask(rows, mask))
			continue;
		twin.description = op_pool_format(&w->names, "As %s, sampled precisely", twin.mask);
		twin.mask = op_pool_intern(&w->names, mask);
		twin.precision = PRECISE_ALWAYS;
		op_vec_push(rows, twin);
	}
}

static void write_event_line(struct writer *w, const struct rows *line, const char *set)
{
	const struct table_row *first = &line->at[0];
	uint64_t minimum = OP_USUAL_MINIMUM;
	op_each(row, line)
		if (row->usual_count)
			minimum = OP_MIN(minimum, row->usual_count);
	op_buffer_printf(&w->events, "event:0x%02" PRIx64, first->code.select);
	if (first->pmu)
		op_buffer_printf(&w->events, " pmu:%s", first->pmu);
	op_buffer_printf(&w->events, " um:%s minimum:%" PRIu64 " name:%s : %s\n", set, minimum,
			 first->name, first->summary ? first->summary : first->description);
}

// Aliases and _pebs entries repeat their numbers, which must not make those ambiguous.
static bool repeats_a_number(const struct rows *line)
{
	op_each(row, line)
		for (const struct table_row *earlier = line->at; earlier < row; earlier++)
			if (earlier->code.umask == row->code.umask)
				return true;
	return false;
}

static char *default_of(const struct writer *w, const struct rows *line, bool guessed)
{
	uint32_t all = guessed && w->table->vendor->masks_combine ? mask_of_all(line) : 0;
	op_each(row, line)
		if (all && row->code.umask == all)
			return op_strdup(row->mask);
	return all ? op_format("0x%02" PRIx32, all) : op_strdup(line->at[0].mask);
}

static void write_line_with_set(struct writer *w, const struct rows *line, bool guessed)
{
	op_autofree char *usual = default_of(w, line, guessed);
	op_autofree char *set = op_format("%s_set%u", line->at[0].name, ++w->sets);
	write_event_line(w, line, set);
	bool combine = w->table->vendor->masks_combine || line->at[0].masks_combine;
	op_buffer_printf(&w->masks, "\nname:%s type:%s default:%s%s%s\n", set,
			 combine ? "bitmask" : "exclusive", usual,
			 guessed ? " guessed:default" : "",
			 repeats_a_number(line) ? " numbers:shared" : "");
	op_each(row, line) {
		op_autofree char *modifiers = modifiers_of(row);
		op_buffer_printf(&w->masks, "\t0x%02" PRIx32 " extra:%s %s %s\n", row->code.umask,
				 modifiers, row->mask, row->description);
	}
}

static bool needs_no_masks(const struct rows *event)
{
	const struct table_row *row = &event->at[0];
	return event->len == 1 && !row->mask && row->precision == PRECISE_NEVER &&
	       event_code_equal(&row->code, &(struct event_code){ .select = row->code.select });
}

static void write_event(struct writer *w, struct rows *event)
{
	if (needs_no_masks(event)) {
		write_event_line(w, event, "zero");
		return;
	}
	move_default_first(event);
	bool guessed = default_is_guessed(event);
	complete_entries(w, event);
	while (event->len) {
		op_autovec struct rows line = { 0 };
		take_alike(event, &line, OP_MASKS_PER_SET, same_line);
		write_line_with_set(w, &line, guessed);
	}
}

struct op_error *write_listed(const char *dir, const char *name, struct op_buffer *text,
			      struct op_strings *written)
{
	op_autofree char *path = op_path_join(dir, name);
	op_autofree char *parent = op_path_dir(path);
	OP_TRY(op_dir_create(parent, 0777));
	OP_TRY(op_file_replace(path, text->at, text->len, 0644));
	op_vec_push(written, op_strdup(name));
	return NULL;
}

static void writer_free(struct writer *w)
{
	op_vec_free(&w->events);
	op_vec_free(&w->masks);
	op_pool_free(&w->names);
}

bool file_is_imported(const char *path, const char *origin)
{
	op_autofree char *heading = op_file_line(path);
	const char *rest = heading ? op_text_after(heading, HEADING_START) : NULL;
	return rest && op_text_after(rest, origin);
}

static void write_tag(struct op_buffer *out, const char *tag, const char *value)
{
	if (value)
		op_buffer_printf(out, " %s:%s", tag, value);
}

static struct op_error *write_metrics(const struct table *table, const char *dir,
				      struct op_strings *written)
{
	op_autofree char *name = op_path_join(table->type, "metrics");
	if (!table->metrics.len) { // An earlier import's would name events that are gone.
		op_autofree char *path = op_path_join(dir, name);
		bool failed = file_is_imported(path, "") && unlink(path) < 0;
		return failed ? op_error_errno(errno, "%s", path) : NULL;
	}
	op_autovec struct op_buffer out = { 0 };
	op_buffer_printf(&out, HEADING, table->origin);
	op_each(metric, &table->metrics) {
		op_buffer_printf(&out, "\nname:%s", metric->name);
		write_tag(&out, "groups", metric->groups);
		write_tag(&out, "pmu", metric->pmu);
		write_tag(&out, "grouping", metric->grouping);
		op_buffer_printf(&out, " : %s\n\tformula: %s\n", metric->description,
				 metric->formula);
		if (metric->unit)
			op_buffer_printf(&out, "\tunit: %s\n", metric->unit);
	}
	return write_listed(dir, name, &out, written);
}

struct op_error *table_write(const struct table *table, const char *dir, struct op_strings *written)
{
	op_scoped(writer_free) struct writer w = { .table = table };
	op_buffer_printf(&w.events, HEADING "\n", table->origin);
	op_buffer_printf(&w.masks, HEADING "\n", table->origin);
	if (table->base) {
		op_buffer_printf(&w.events, "include:%s\n\n", table->base);
		op_buffer_printf(&w.masks, "include:%s\n", table->base);
	} else {
		op_buffer_printf(&w.masks, "name:zero type:mandatory default:0x00\n"
					   "\t0x00 This event takes no mask\n");
	}

	op_autovec struct rows rest = { 0 };
	op_each(row, &table->rows)
		op_vec_push(&rest, *row);
	while (rest.len) {
		op_autovec struct rows event = { 0 };
		take_alike(&rest, &event, SIZE_MAX, same_event);
		write_event(&w, &event);
	}

	op_autofree char *masks = op_path_join(table->type, "unit_masks");
	op_autofree char *events = op_path_join(table->type, "events");
	OP_TRY(write_listed(dir, masks, &w.masks, written));
	OP_TRY(write_listed(dir, events, &w.events, written));
	return write_metrics(table, dir, written);
}
