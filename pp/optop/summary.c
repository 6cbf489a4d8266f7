// Putting a selection into words.
#include "pp/optop/summary.h"

#include <inttypes.h>

#include "libop/base/buffer.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"

static void add_time(struct op_buffer *out, const char *format, uint64_t ns)
{
	char text[64];
	time_t seconds = (time_t)(ns / OP_SECOND);
	strftime(text, sizeof(text), format, localtime_r(&seconds, &(struct tm){ 0 }));
	op_buffer_printf(out, "%s", text);
}

static void add_when(struct op_buffer *out, const struct op_top_selection *selection)
{
	const struct op_top_feed *feed = selection->feed;
	if (!feed->live && feed->duration) {
		if (feed->span.start >= OP_EARLIEST_DATE) // perf's clock starts at boot.
			add_time(out, " %F %T,", feed->span.start);
		op_buffer_printf(out, " %.6g s", (double)feed->duration / OP_SECOND);
	} else if (feed->live) {
		add_time(out, " %T", feed->span.end);
		if (feed->recent)
			op_buffer_printf(out, ", last %d s", OP_WINDOW_SECONDS);
		else
			add_time(out, ", all since %T", feed->span.start);
		if (selection->settings->paused || feed->ended)
			op_buffer_printf(out, feed->ended ? ", ENDED" : ", PAUSED");
	}
}

static void add_narrowings(struct op_buffer *out, const struct op_topic *topic)
{
	for (size_t i = 0; i < topic->narrowings; i++) {
		op_autofree char *value = op_value_text(topic->only[i].value);
		op_buffer_printf(out, "%s%s %s", i ? ", " : " - only ",
				 op_key_name(topic->only[i].key), value ?: "[none]");
	}
}

static void add_states(struct op_buffer *out, const struct op_top_selection *selection)
{
	struct op_amount whole = { 0 };
	for (enum op_state state = 0; state < OP_STATE_COUNT; state++)
		op_amount_add(&whole, selection->states[state]);
	for (enum op_state state = 0; state < OP_STATE_COUNT; state++) {
		bool chosen = selection->settings->one_state && selection->settings->state == state;
		if (selection->states[state].weight || chosen)
			op_buffer_printf(out, chosen ? ", [%.0f%% %s]" : ", %.0f%% %s",
					 op_amount_percent(selection->states[state], whole),
					 op_state_name(state));
	}
}

static void add_event(struct op_buffer *out, const struct op_top_selection *selection)
{
	static const char *const rates[] = { [OP_UNIT_EVENTS] = ", %.1f a second",
					     [OP_UNIT_CPU_NS] = ", %.2f CPUs",
					     [OP_UNIT_WALL_NS] = ", %.2f threads" };
	const struct op_event *event = selection->event;
	size_t events = selection->feed->query->events.len;
	op_buffer_printf(out, "%s", event->name);
	if (events > 1) // Two may have one name.
		op_buffer_printf(out, ":%" PRIu64 " (%zu of %zu)", event->count,
				 selection->settings->event + 1, events);
	op_buffer_printf(out, ": %" PRIu64 " samples", selection->whole.samples);
	if (selection->feed->duration)
		op_buffer_printf(out, rates[op_event_unit(event)],
				 op_top_rate(selection, selection->whole.weight));
	uint32_t index = selection->feed->query->events.at[selection->settings->event];
	uint64_t lost = op_top_feed_lost(selection->feed, index);
	if (lost)
		op_buffer_printf(out, ", %" PRIu64 " lost", lost);
	if (selection->truncated)
		op_buffer_printf(out, ", %" PRIu64 " truncated", selection->truncated);
	if (op_event_unit(event) == OP_UNIT_WALL_NS)
		add_states(out, selection);
}

void op_top_summarise(const struct op_top_selection *selection, struct op_screen *screen)
{
	op_autovec struct op_buffer first = { 0 }, second = { 0 };
	op_buffer_printf(&first, "optop");
	add_when(&first, selection);
	op_buffer_printf(&first, " - %s", selection->feed->options->subject);
	add_narrowings(&first, selection->topic);
	if (selection->event)
		add_event(&second, selection);
	else
		op_buffer_printf(&second,
				 selection->feed->ended ? "No samples" : "Waiting for samples");
	screen->summary[0] = op_pool_intern(&screen->pool, op_buffer_text(&first));
	screen->summary[1] = op_pool_intern(&screen->pool, op_buffer_text(&second));
}
