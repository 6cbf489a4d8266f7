// Selecting the counts of a topic, and listing them: by keys, as calls, or by source line.
#include "pp/optop/rows.h"

#include <inttypes.h>
#include <stdio.h>

#include "libop/base/buffer.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/query/fold.h"
#include "pp/query/neighbours.h"
#include "pp/query/view.h"
#include "pp/symbol/texts.h"

/* Selecting */

static struct op_view_request request_for(const struct op_top_feed *feed,
					  const struct op_topic *topic)
{
	struct op_view_request request = { .query = feed->query };
	if (topic->kind == OP_SCREEN_CALLS) {
		request.stacks = OP_STACKS_NAMED;
		request.stack_keys = (struct op_keys){ { OP_KEY_FUNCTION }, 1 };
	} else if (topic->kind == OP_SCREEN_LINES) {
		request.keys =
			(struct op_keys){ { OP_KEY_FUNCTION, OP_KEY_IMAGE, OP_KEY_LINE }, 3 };
	} else {
		request.keys = topic->keys;
	}
	request.totals = op_keys_filter(&request.keys, true).len > 0;
	return request;
}

static bool is_within(struct op_query *query, const struct op_topic *topic,
		      const struct op_count *count)
{
	for (size_t i = 0; i < topic->narrowings; i++)
		if (op_value_compare(op_key_value(query, topic->only[i].key, count),
				     topic->only[i].value))
			return false;
	return true;
}

struct op_top_selection op_top_select(const struct op_top_feed *feed, const struct op_topic *topic,
				      const struct op_top_settings *settings)
{
	struct op_top_selection selection = { feed, topic, settings };
	struct op_query *query = feed->query;
	if (settings->event >= query->events.len)
		return selection;
	uint32_t event = query->events.at[settings->event];
	selection.event = op_profile_event(&query->profile, event);
	bool one_state = settings->one_state && op_event_unit(selection.event) == OP_UNIT_WALL_NS;

	struct op_view_request request = request_for(feed, topic);
	struct op_keys narrowed = { { OP_KEY_STATE }, 1 };
	for (size_t i = 0; i < topic->narrowings; i++)
		op_keys_add(&narrowed, topic->only[i].key);
	op_query_fold(query, op_view_needs(&request) | op_keys_needs(&narrowed));

	size_t kept = 0;
	op_each(count, &query->counts) {
		if (count->event != event || !is_within(query, topic, count))
			continue;
		op_amount_add(&selection.states[count->attributes.state], op_amount_of(count));
		if (one_state && count->attributes.state != settings->state)
			continue;
		selection.has_stacks |=
			op_profile_frame(&query->profile, count->stack)->caller != OP_NONE;
		query->counts.at[kept++] = *count;
	}
	query->counts.len = query->run_ends.at[0] = kept;
	op_autovec struct op_event_totals totals = { 0 };
	op_query_totals(query, &totals);
	selection.whole = totals.at[event].amount;
	selection.truncated = totals.at[event].truncated;
	return selection;
}

/* Figures */

double op_top_rate(const struct op_top_selection *selection, uint64_t weight)
{
	double rate = (double)weight / (double)selection->feed->duration;
	return op_event_unit(selection->event) == OP_UNIT_EVENTS ? rate * OP_SECOND : rate;
}

static OP_PRINTF(2, 3) void add_figure(struct op_screen_row *row, const char *format, ...)
{
	op_autofree char *text = OP_FORMAT_ARGS(format);
	size_t free = 0;
	while (*row->figures[free])
		free++;
	snprintf(row->figures[free], sizeof(row->figures[free]), "%s", text);
}

static void add_share(const struct op_top_selection *selection, struct op_screen_row *row,
		      struct op_amount amount)
{
	add_figure(row, "%.2f%%", op_amount_percent(amount, selection->whole));
}

static void add_rate(const struct op_top_selection *selection, struct op_screen_row *row,
		     struct op_amount amount)
{
	if (!selection->feed->duration)
		return;
	double rate = op_top_rate(selection, amount.weight);
	const char *prefix = " kMGT";
	for (; rate >= 1000 && prefix[1]; prefix++)
		rate /= 1000;
	bool whole = op_event_unit(selection->event) == OP_UNIT_EVENTS;
	add_figure(row, "%.*f%.*s", whole ? 1 : 2, rate, *prefix != ' ', prefix);
}

static void add_rate_title(const struct op_top_selection *selection, struct op_screen *screen)
{
	static const char *const titles[] = {
		[OP_UNIT_EVENTS] = "Per s", [OP_UNIT_CPU_NS] = "CPUs", [OP_UNIT_WALL_NS] = "Threads"
	};
	if (selection->feed->duration)
		add_figure(&screen->titles, "%s", titles[op_event_unit(selection->event)]);
}

/* Lists */

static int costliest_first(const void *left, const void *right, void *by_total)
{
	const struct op_cell *a = ((const struct op_entry *)left)->cell;
	const struct op_cell *b = ((const struct op_entry *)right)->cell;
	int self = OP_COMPARE(b->amount.weight, a->amount.weight);
	int total = OP_COMPARE(b->total.weight, a->total.weight);
	return (*(bool *)by_total ? total ?: self : self ?: total) ?: OP_COMPARE(a->serial, b->serial);
}

static void add_value(struct op_buffer *out, enum op_key key, struct op_value value, bool first)
{
	op_autofree char *text = op_value_text(value);
	const char *shown = text ?: key == OP_KEY_CONTAINER ? "[none]" : "[unknown]";
	op_buffer_printf(out, "%s%s", out->len ? "  " : "",
			 key == OP_KEY_IMAGE && !first ? op_path_base(shown) : shown);
}

static struct op_screen_row *add_entry(const struct op_view *view, const struct op_entry *entry,
				       struct op_screen *screen)
{
	const struct op_keys *keys = &view->request.keys;
	op_autovec struct op_buffer name = { 0 }, detail = { 0 };
	for (size_t i = 0; i < keys->len; i++)
		add_value(i ? &detail : &name, keys->at[i],
			  op_view_value(view, entry->row, keys->at[i]), !i);
	struct op_screen_row *row =
		op_screen_add(screen, op_buffer_text(&name), op_buffer_text(&detail));
	for (size_t i = 0; i < keys->len; i++) {
		row->values[i] = op_view_value(view, entry->row, keys->at[i]);
		row->values[i].text = op_pool_intern(&screen->pool, row->values[i].text);
		if (keys->at[i] == OP_KEY_FUNCTION)
			row->function = row->values[i].text;
		if (keys->at[i] == OP_KEY_IMAGE)
			row->image = row->values[i].text;
	}
	row->opens = true;
	return row;
}

static void add_list(const struct op_top_selection *selection, struct op_view *view,
		     struct op_screen *screen)
{
	const struct op_keys *keys = &view->request.keys;
	bool totals = view->request.totals && selection->has_stacks;
	bool by_total = totals && selection->settings->by_total;
	add_figure(&screen->titles, "%s", !totals ? "Share" : by_total ? "Self" : "*Self");
	if (totals)
		add_figure(&screen->titles, "%s", by_total ? "*Total" : "Total");
	add_rate_title(selection, screen);
	op_autovec struct op_buffer others = { 0 };
	for (size_t i = 1; i < keys->len; i++)
		op_buffer_printf(&others, "%s%s", i > 1 ? ", " : "", op_key_name(keys->at[i]));
	screen->titles.name = op_key_name(keys->at[0]);
	screen->titles.detail = op_pool_intern(&screen->pool, op_buffer_text(&others));

	op_vec_sort(&view->entries, costliest_first, &by_total);
	op_each(entry, &view->entries) {
		struct op_amount sorted = by_total ? entry->cell->total : entry->cell->amount;
		if (op_amount_percent(sorted, selection->whole) <
		    view->request.query->options->threshold)
			break;
		struct op_screen_row *row = add_entry(view, entry, screen);
		add_share(selection, row, entry->cell->amount);
		if (totals)
			add_share(selection, row, entry->cell->total);
		add_rate(selection, row, sorted);
	}
}

/* One function */

static bool is_subject(const struct op_topic *topic, const char *function, const char *image)
{
	return op_streq(function, topic->function) &&
	       (!topic->image || op_streq(image ?: "[unknown]", topic->image));
}

static struct op_screen_row *add_function(struct op_screen *screen, struct op_stack_name name)
{
	struct op_screen_row *row =
		op_screen_add(screen, name.text, name.image ? op_path_base(name.image) : NULL);
	row->function = row->name;
	row->image = op_pool_intern(&screen->pool, name.image);
	row->opens = true;
	return row;
}

static void add_neighbours(const struct op_top_selection *selection, const struct op_view *view,
			   const struct op_neighbour_list *list, struct op_amount total,
			   struct op_screen *screen)
{
	op_each(neighbour, list) {
		struct op_screen_row *row =
			add_function(screen, view->stacks.names.at[neighbour->name].key);
		add_share(selection, row, neighbour->amount);
		add_figure(row, "%.1f%%", op_amount_percent(neighbour->amount, total));
		add_rate(selection, row, neighbour->amount);
	}
}

static void add_calls(const struct op_top_selection *selection, const struct op_view *view,
		      struct op_screen *screen)
{
	const struct op_topic *topic = selection->topic;
	op_autovec struct op_u32s names = { 0 };
	op_each(name, &view->stacks.names)
		if (name != view->stacks.names.at &&
		    is_subject(topic, name->key.text, name->key.image))
			op_vec_push(&names, (uint32_t)(name - view->stacks.names.at));
	op_scoped(op_neighbours_free) struct op_neighbours found = { 0 };
	op_view_neighbours(view, &names, &found);

	add_figure(&screen->titles, "Total");
	add_figure(&screen->titles, "Of it");
	add_rate_title(selection, screen);
	screen->titles.name = "function";
	screen->titles.detail = "image";
	const char *image = names.len == 1 ? view->stacks.names.at[names.at[0]].key.image : NULL;
	struct op_screen_row *row = add_function(
		screen, (struct op_stack_name){ topic->function, topic->image ?: image });
	row->is_subject = true;
	add_share(selection, row, found.total);
	add_figure(row, "%.1f%%", op_amount_percent(found.total, found.total));
	add_rate(selection, row, found.total);
	if (!found.total.samples) {
		op_screen_add_heading(screen, "No sample has this function in its stack.");
		return;
	}
	if (!selection->has_stacks) {
		op_screen_add_heading(screen,
				      "This profile has no call stacks; operf -g takes them.");
		return;
	}
	op_screen_add_heading(screen, found.callers.len ? "Called by" : "Nothing calls it.");
	add_neighbours(selection, view, &found.callers, found.total, screen);
	op_screen_add_heading(screen, "Calls");
	row = op_screen_add(screen, "[its own code]", NULL);
	row->opens = row->is_subject = true;
	row->function = screen->rows.at->function;
	row->image = screen->rows.at->image;
	add_share(selection, row, found.self);
	add_figure(row, "%.1f%%", op_amount_percent(found.self, found.total));
	add_rate(selection, row, found.self);
	add_neighbours(selection, view, &found.callees, found.total, screen);
}

static void add_line(struct op_source_texts *sources, struct op_value line,
		     struct op_screen *screen)
{
	if (line.type != OP_VALUE_LINE) {
		op_screen_add(screen, "[no line]", "its debug information would give one");
		return;
	}
	op_autofree char *place = op_format("%s:%" PRIu64, op_path_base(line.text), line.number);
	op_autofree char *text =
		op_strdup(op_source_texts_line(sources, line.text, line.number) ?: "");
	for (char *tab = text; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	op_screen_add(screen, place, op_text_trim(text));
}

static void add_lines(const struct op_top_selection *selection, struct op_view *view,
		      struct op_screen *screen)
{
	const struct op_topic *topic = selection->topic;
	op_scoped(op_source_texts_free) struct op_source_texts sources = {
		{ view->request.query->options->root }
	};
	add_figure(&screen->titles, "Self");
	add_figure(&screen->titles, "*Total");
	screen->titles.name = "line";
	screen->titles.detail = op_pool_format(&screen->pool, "in %s", topic->function);
	op_vec_sort(&view->entries, costliest_first, &(bool){ true });
	op_each(entry, &view->entries) {
		if (!is_subject(topic, op_view_value(view, entry->row, OP_KEY_FUNCTION).text,
				op_view_value(view, entry->row, OP_KEY_IMAGE).text))
			continue;
		add_line(&sources, op_view_value(view, entry->row, OP_KEY_LINE), screen);
		add_share(selection, op_vec_last(&screen->rows), entry->cell->amount);
		add_share(selection, op_vec_last(&screen->rows), entry->cell->total);
	}
}

struct op_error *op_top_rows(const struct op_top_selection *selection, struct op_screen *screen)
{
	if (!selection->event)
		return NULL;
	op_scoped(op_view_free) struct op_view view = { 0 };
	OP_TRY(op_view_build(&view, request_for(selection->feed, selection->topic)));
	if (selection->topic->kind == OP_SCREEN_CALLS)
		add_calls(selection, &view, screen);
	else if (selection->topic->kind == OP_SCREEN_LINES)
		add_lines(selection, &view, screen);
	else
		add_list(selection, &view, screen);
	return NULL;
}
