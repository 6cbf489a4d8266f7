// A stack of visits, and the table of keys, from which the help is made too.
#include "pp/optop/browser.h"

#include "libop/base/text.h"
#include "pp/optop/messages.h"
#include "pp/optop/summary.h"

#define ESCAPE '\033'

static const struct {
	char key;
	struct op_keys keys;
	const char *help;
} lists[] = {
	{ 'f', { { OP_KEY_FUNCTION, OP_KEY_IMAGE }, 2 }, "list by function" },
	{ 'p', { { OP_KEY_PROCESS, OP_KEY_PID }, 2 }, "by process" },
	{ 't', { { OP_KEY_COMM, OP_KEY_TID }, 2 }, "by thread" },
	{ 'c', { { OP_KEY_CONTAINER }, 1 }, "by container" },
	{ 'g', { { OP_KEY_CGROUP }, 1 }, "by cgroup" },
	{ 'i', { { OP_KEY_IMAGE }, 1 }, "by image: program, library or kernel" },
	{ 'H', { { OP_KEY_HOST }, 1 }, "by host" },
};

/* Going places */

static const struct op_screen_row *current_row(const struct op_browser *browser)
{
	size_t cursor = op_browser_visit(browser)->cursor;
	return cursor < browser->found.len ? &browser->screen.rows.at[browser->found.at[cursor]]
					   : NULL;
}

static void mark_row(struct op_browser *browser)
{
	const struct op_screen_row *row = current_row(browser);
	struct op_visit *visit = op_browser_visit(browser);
	visit->name = row ? op_pool_intern(&browser->pool, row->name) : NULL;
	visit->detail = row ? op_pool_intern(&browser->pool, row->detail) : NULL;
}

// The new topic starts as a copy of the current one, and so keeps its narrowings.
static struct op_topic *go_to(struct op_browser *browser, enum op_screen_kind kind)
{
	mark_row(browser);
	struct op_topic topic = op_browser_visit(browser)->topic;
	topic.kind = kind;
	op_vec_push(&browser->visits, { topic });
	browser->stale = true;
	return &op_browser_visit(browser)->topic;
}

static void go_to_function(struct op_browser *browser, enum op_screen_kind kind,
			   const struct op_screen_row *row)
{
	struct op_topic *topic = go_to(browser, kind);
	topic->function = op_pool_intern(&browser->pool, row->function);
	topic->image = op_pool_intern(&browser->pool, row->image);
}

static void go_into_row(struct op_browser *browser, const struct op_screen_row *row)
{
	struct op_topic *topic = go_to(browser, OP_SCREEN_LIST);
	for (size_t i = 0; i < topic->keys.len; i++) {
		size_t slot = 0;
		while (slot < topic->narrowings && topic->only[slot].key != topic->keys.at[i])
			slot++;
		topic->narrowings = OP_MAX(topic->narrowings, slot + 1);
		topic->only[slot] = (struct op_narrowing){ topic->keys.at[i], row->values[i] };
		topic->only[slot].value.text = op_pool_intern(&browser->pool, row->values[i].text);
	}
	topic->keys = lists->keys;
}

static void open_row(struct op_browser *browser)
{
	const struct op_screen_row *row = current_row(browser);
	if (row && row->opens && row->function)
		go_to_function(browser, row->is_subject ? OP_SCREEN_LINES : OP_SCREEN_CALLS, row);
	else if (row && row->opens)
		go_into_row(browser, row);
}

static void open_lines(struct op_browser *browser)
{
	const struct op_screen_row *row = current_row(browser);
	if (row && row->function)
		go_to_function(browser, OP_SCREEN_LINES, row);
}

static void go_back(struct op_browser *browser)
{
	struct op_visit *visit = op_browser_visit(browser);
	if (visit->search.len) {
		visit->search.len = 0;
		return;
	}
	if (browser->visits.len > 1) {
		op_vec_free(&visit->search);
		browser->visits.len--;
	} else { // It was the function that the command line named, or is a list already.
		visit->topic.kind = OP_SCREEN_LIST;
	}
	browser->stale = true;
}

static void toggle_screen(struct op_browser *browser, enum op_screen_kind kind)
{
	if (op_browser_visit(browser)->topic.kind == kind)
		go_back(browser);
	else
		go_to(browser, kind);
}

static void show_help(struct op_browser *browser)
{
	toggle_screen(browser, OP_SCREEN_HELP);
}

static void show_messages(struct op_browser *browser)
{
	toggle_screen(browser, OP_SCREEN_MESSAGES);
}

// One list takes another's place, so that going back does not pass through all that were tried.
static void show_list(struct op_browser *browser, struct op_keys keys)
{
	struct op_visit *visit = op_browser_visit(browser);
	if (visit->topic.kind == OP_SCREEN_LIST) {
		op_vec_free(&visit->search);
		*visit = (struct op_visit){ visit->topic };
		visit->topic.keys = keys;
	} else {
		go_to(browser, OP_SCREEN_LIST)->keys = keys;
	}
	browser->stale = true;
}

/* Settings */

static void change_order(struct op_browser *browser)
{
	struct op_visit *visit = op_browser_visit(browser);
	visit->cursor = 0;
	visit->name = NULL;
	browser->settings.by_total ^= true;
	browser->stale = true;
}

static void next_event(struct op_browser *browser)
{
	browser->settings.event++;
	browser->settings.event %= OP_MAX(browser->feed->query->events.len, 1);
	browser->event_chosen = browser->stale = true;
}

static void next_state(struct op_browser *browser)
{
	struct op_top_settings *settings = &browser->settings;
	settings->state = settings->one_state ? (settings->state + 1) % OP_STATE_COUNT : 0;
	settings->one_state = !settings->one_state || settings->state;
	browser->stale = true;
}

static void toggle_all(struct op_browser *browser)
{
	browser->settings.all ^= true;
	op_top_feed_show(browser->feed, !browser->settings.all);
	browser->stale = true;
}

static void toggle_pause(struct op_browser *browser)
{
	browser->settings.paused ^= true;
	browser->stale = true;
	op_browser_update(browser);
}

static void start_search(struct op_browser *browser)
{
	op_browser_visit(browser)->search.len = 0;
	browser->typing = true;
}

static void quit(struct op_browser *browser)
{
	browser->done = true;
}

/* Keys */

static const struct {
	int keys[4];
	const char *label;
	void (*act)(struct op_browser *browser);
	const char *help;
} actions[] = {
	{ { '\n', OP_TOP_RIGHT },
	  "Enter, Right",
	  open_row,
	  "a function's callers and callees; any other row's functions" },
	{ { 'l' }, "l", open_lines, "a function's hot source lines" },
	{ { ESCAPE, OP_TOP_LEFT, OP_TOP_BACKSPACE },
	  "Esc, Left",
	  go_back,
	  "clear the search, or go back" },
	{ { '/' }, "/", start_search, "show only the rows with some text" },
	{ { 's' }, "s", change_order, "sort by self cost, or by total cost" },
	{ { 'e', '\t' }, "e, Tab", next_event, "the next event" },
	{ { 'w' }, "w", next_state, "of wall time: one state after another, then all again" },
	{ { 'a' }, "a", toggle_all, "all samples so far, or the last seconds" },
	{ { ' ' }, "Space", toggle_pause, "pause, or go on; recording does not stop" },
	{ { 'm' }, "m", show_messages, "warnings, and the command's output" },
	{ { '?', 'h' }, "?", show_help, "this help" },
	{ { 'q' }, "q", quit, "quit" },
};

static void add_help(struct op_screen *screen)
{
	screen->titles = (struct op_screen_row){ .name = "key", .detail = "action" };
	op_screen_add(screen, "Up, Down", "move; also k, j, PgUp, PgDn, Home and End");
	for (size_t i = 0; i < OP_ARRAY_LEN(actions); i++)
		op_screen_add(screen, actions[i].label, actions[i].help);
	for (size_t i = 0; i < OP_ARRAY_LEN(lists); i++)
		op_screen_add(screen, (char[]){ lists[i].key, 0 }, lists[i].help);
}

static void add_messages(struct op_screen *screen)
{
	screen->titles.name = "messages";
	op_each(line, op_messages())
		op_screen_add(screen, *line, NULL);
}

// How many rows down @key moves the cursor; 0 if it is not such a key.
static ptrdiff_t distance(const struct op_browser *browser, int key)
{
	ptrdiff_t page = (ptrdiff_t)browser->height, all = (ptrdiff_t)browser->found.len;
	const ptrdiff_t distances[] = { -1, 1, -page, page, -all, all };
	if (!browser->typing && (key == 'k' || key == 'j'))
		return key == 'j' ? 1 : -1;
	return key >= OP_TOP_UP && key <= OP_TOP_END ? distances[key - OP_TOP_UP] : 0;
}

static void move_cursor(struct op_browser *browser, ptrdiff_t rows)
{
	struct op_visit *visit = op_browser_visit(browser);
	ptrdiff_t last = (ptrdiff_t)browser->found.len - 1;
	visit->cursor = (size_t)OP_MAX(OP_MIN((ptrdiff_t)visit->cursor + rows, last), 0);
	const struct op_screen_row *row = current_row(browser);
	if (row && row->is_heading && visit->cursor)
		visit->cursor += rows > 0 && (ptrdiff_t)visit->cursor < last ? 1 : (size_t)-1;
	mark_row(browser);
	if (!visit->cursor) // At the top it stays, whatever is costliest.
		visit->name = NULL;
}

static void type(struct op_browser *browser, int key)
{
	struct op_visit *visit = op_browser_visit(browser);
	struct op_buffer *search = &visit->search;
	if (key == '\n' || key == ESCAPE) {
		search->len = key == ESCAPE ? 0 : search->len;
		browser->typing = false;
		return;
	}
	if (key >= ' ' && key < OP_TOP_UP)
		op_vec_push(search, (uint8_t)key);
	while (key == OP_TOP_BACKSPACE && search->len && (search->at[--search->len] & 0xc0) == 0x80)
		continue; // The rest of a UTF-8 character.
	visit->cursor = 0;
	visit->name = NULL;
}

void op_browser_press(struct op_browser *browser, int key)
{
	if (distance(browser, key)) {
		move_cursor(browser, distance(browser, key));
		return;
	}
	if (browser->typing) {
		type(browser, key);
		return;
	}
	for (size_t i = 0; i < OP_ARRAY_LEN(lists); i++)
		if (key == lists[i].key)
			show_list(browser, lists[i].keys);
	for (size_t i = 0; i < OP_ARRAY_LEN(actions); i++)
		for (const int *bound = actions[i].keys; *bound; bound++)
			if (key == *bound)
				actions[i].act(browser);
}

/* Building the screen */

void op_browser_init(struct op_browser *browser, struct op_top_feed *feed)
{
	const struct op_top_options *options = feed->options;
	struct op_topic topic = { options->function ? OP_SCREEN_CALLS : OP_SCREEN_LIST,
				  options->keys.len ? options->keys : lists->keys,
				  options->function };
	for (size_t i = 0; i < OP_ARRAY_LEN(lists); i++) // A lone "pid" gets its process's name.
		if (options->keys.len == 1 && op_keys_have(&lists[i].keys, options->keys.at[0]) &&
		    options->keys.at[0] != OP_KEY_IMAGE && options->keys.at[0] != OP_KEY_COMM)
			topic.keys = lists[i].keys;
	browser->feed = feed;
	browser->settings.by_total = options->total;
	browser->stale = true;
	op_vec_push(&browser->visits, { topic });
}

void op_browser_update(struct op_browser *browser)
{
	if (browser->settings.paused)
		return;
	op_top_feed_show(browser->feed, !browser->settings.all);
	browser->stale = true;
}

// Time is what most people came for, wherever it stands among the events.
static size_t first_event(const struct op_query *query)
{
	for (size_t i = 0; i < query->events.len; i++)
		if (op_event_unit(op_profile_event(&query->profile, query->events.at[i])) !=
		    OP_UNIT_EVENTS)
			return i;
	return 0;
}

static struct op_error *build_screen(struct op_browser *browser)
{
	const struct op_topic *topic = &op_browser_visit(browser)->topic;
	if (!browser->event_chosen)
		browser->settings.event = first_event(browser->feed->query);
	struct op_top_selection selection = op_top_select(browser->feed, topic, &browser->settings);
	op_screen_free(&browser->screen);
	op_top_summarise(&selection, &browser->screen);
	browser->stale = false;
	if (topic->kind == OP_SCREEN_HELP)
		add_help(&browser->screen);
	else if (topic->kind == OP_SCREEN_MESSAGES)
		add_messages(&browser->screen);
	else
		OP_TRY(op_top_rows(&selection, &browser->screen));
	return NULL;
}

// A name that is the very text comes first, so that Enter opens it.
static void search_rows(struct op_browser *browser, struct op_visit *visit)
{
	const char *text = op_buffer_text(&visit->search);
	browser->found.len = 0;
	op_each(row, &browser->screen.rows) {
		uint32_t index = (uint32_t)(row - browser->screen.rows.at);
		if (op_streq(row->name, text) && visit->topic.kind == OP_SCREEN_LIST)
			*op_vec_splice(&browser->found, 0, 0, 1) = index;
		else if (row->is_heading || strcasestr(row->name, text) ||
			 strcasestr(row->detail ?: "", text))
			op_vec_push(&browser->found, index);
	}
}

// Of the marked rows, the nearest: a recursive function is among its own callers and callees.
static void place_cursor(const struct op_browser *browser, struct op_visit *visit)
{
	size_t was = visit->cursor, nearest = SIZE_MAX;
	for (size_t i = 0; visit->name && i < browser->found.len; i++) {
		const struct op_screen_row *row = &browser->screen.rows.at[browser->found.at[i]];
		size_t apart = i > was ? i - was : was - i;
		if (op_streq(row->name, visit->name) && op_streq(row->detail, visit->detail) &&
		    apart < nearest) {
			nearest = apart;
			visit->cursor = i;
		}
	}
	size_t rows = browser->found.len, height = OP_MAX(browser->height, 1);
	visit->cursor = OP_MIN(visit->cursor, OP_MAX(rows, 1) - 1);
	visit->top = OP_MIN(OP_MIN(visit->top, visit->cursor), rows - OP_MIN(rows, height));
	if (visit->cursor >= visit->top + height)
		visit->top = visit->cursor + 1 - height;
}

struct op_error *op_browser_build(struct op_browser *browser)
{
	if (browser->stale)
		OP_TRY(build_screen(browser));
	search_rows(browser, op_browser_visit(browser));
	place_cursor(browser, op_browser_visit(browser));
	return NULL;
}

void op_browser_free(struct op_browser *browser)
{
	op_each(visit, &browser->visits)
		op_vec_free(&visit->search);
	op_vec_free(&browser->visits);
	op_vec_free(&browser->found);
	op_screen_free(&browser->screen);
	op_pool_free(&browser->pool);
}
