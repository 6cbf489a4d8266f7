// The lines that open OProfile's reports, and its way of writing percentages and names.
#include "pp/format/heading.h"

#include <inttypes.h>
#include <math.h>

#include "libop/base/text.h"

bool op_event_is_timer_interrupt(const struct op_event *event)
{
	return !event->count && op_streq(event->name, "TIMER");
}

char *op_heading_cpu(const struct op_query *query, uint32_t event)
{
	const struct op_origin *origin =
		op_query_origin(query, op_profile_event(&query->profile, event)->origin);
	const char *name = origin->cpu_name ?: origin->cpu_type ?: "unknown";
	if (!origin->cpu_khz)
		return op_format("CPU: %s", name);
	return op_format("CPU: %s, speed %g MHz (estimated)", name, origin->cpu_khz / 1000.0);
}

// Readers of the line count on its shape, so whatever else must be said goes in the brackets.
static char *describe(const struct op_event *event)
{
	const char *text = event->description && *event->description ? event->description
			   : event->flags & OP_EVENT_CLOCK	     ? "Nanoseconds of CPU time"
								     : "No description";
	if (event->asked_name)
		return op_format("%s; the timer stood in for %s:%" PRIu64, text, event->asked_name,
				 event->asked_count);
	if (event->flags & OP_EVENT_FREQUENCY)
		return op_format("%s; the count is samples a second", text);
	return op_strdup(text);
}

char *op_heading_event(const struct op_query *query, uint32_t index, uint32_t unit_mask)
{
	const struct op_event *event = op_profile_event(&query->profile, index);
	if (op_event_is_timer_interrupt(event))
		return op_strdup("Profiling through timer interrupt");
	const char *mask_text = unit_mask == event->unit_mask ? event->mask_description : NULL;
	if (!mask_text || !*mask_text)
		mask_text = unit_mask ? "multiple flags" : "No unit mask";
	op_autofree char *text = describe(event);
	return op_format("Counted %s events (%s) with a unit mask of 0x%02x (%s) count %" PRIu64,
			 event->name, text, unit_mask, mask_text, event->count);
}

static char *class_line(const struct op_query *query, const struct op_classes *classes,
			const struct op_class *class, enum op_axis axis)
{
	static const char *const openings[] = {
		[OP_AXIS_TGID] = "Processes with a thread group ID of",
		[OP_AXIS_TID] = "Processes with a thread ID of",
		[OP_AXIS_CPU] = "Samples on CPU",
	};
	if (axis == OP_AXIS_EVENT)
		return op_heading_event(query, class->event, classes->masks.at[class->event]);
	op_autofree char *title = op_class_title(query, class, axis);
	return op_format("%s %s", openings[axis], strchr(title, ':') + 1);
}

static void add_line(struct op_strings *lines, char *owned)
{
	op_vec_push(lines, op_text_printable(owned, ""));
	free(owned);
}

void op_heading_lines(const struct op_query *query, const struct op_classes *classes,
		      enum op_axis axis, struct op_strings *lines)
{
	if (!classes->list.len)
		return;
	add_line(lines, op_heading_cpu(query, classes->list.at->event));
	if (axis != OP_AXIS_EVENT)
		add_line(lines, class_line(query, classes, classes->list.at, OP_AXIS_EVENT));
	op_each(class, &classes->list)
		add_line(lines, class_line(query, classes, class, axis));
}

// @value, rounded; or 0 if it is so near a tie that printf must decide.
static unsigned round_clearly(double value)
{
	unsigned rounded = (unsigned)(value + 0.5);
	return fabs(value - rounded) < 0.499 ? rounded : 0;
}

/* These two give what "%7.4f" and "%7.1e" do, in a tenth of the time; or nothing, and false. */

static bool put_fixed(char *text, double percent)
{
	unsigned digits = round_clearly(percent * 10000);
	if (!digits || digits >= 1000000)
		return false;
	for (int i = 6; i >= 0; i--) {
		text[i] = (char)(i == 2 ? '.' : !i && !digits ? ' ' : '0' + digits % 10);
		digits /= i == 2 ? 1 : 10;
	}
	return true;
}

static bool put_with_exponent(char *text, double percent)
{
	unsigned exponent = 3;
	double scaled = percent * 10000;
	for (; scaled < 10 && exponent < 9; exponent++)
		scaled *= 10;
	unsigned digits = round_clearly(scaled);
	if (scaled < 10 || !digits || digits >= 100)
		return false;
	memcpy(text,
	       (char[]){ (char)('0' + digits / 10), '.', (char)('0' + digits % 10), 'e', '-', '0',
			 (char)('0' + exponent) },
	       7);
	return true;
}

struct op_percent op_percent_text(double percent, bool sign)
{
	struct op_percent out = { "      0" };
	bool fixed = fabs(percent) > 0.001, usual = !sign && percent > 0 && percent <= 100;
	if (usual && percent == 100)
		return (struct op_percent){ "100.000" };
	if (percent == 0 || (usual && (fixed ? put_fixed : put_with_exponent)(out.text, percent)))
		return out;
	if (fixed)
		snprintf(out.text, sizeof(out.text), sign ? "%+7.4f" : "%7.4f", percent);
	else
		snprintf(out.text, sizeof(out.text), sign ? "%+7.1e" : "%7.1e", percent);
	if (op_text_after(out.text, "100."))
		out.text[strlen(out.text) - 1] = '\0';
	return out;
}

void op_put_name(const char *name, FILE *out)
{
	op_autofree char *safe = op_text_printable(name, "");
	fputs(safe, out);
}
