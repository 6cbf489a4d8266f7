// The pieces of OProfile's text that more than one report prints.
#pragma once

#include <stdio.h>

#include "pp/query/classes.h"

/** Append the "CPU:" line, the event line and a line per class. Each is safe for a terminal. */
void op_heading_lines(const struct op_query *query, const struct op_classes *classes,
		      enum op_axis axis, struct op_strings *lines);
/** Two of those lines, not yet made safe. The caller frees them. */
OP_ALLOCATES char *op_heading_cpu(const struct op_query *query, uint32_t event);
OP_ALLOCATES char *op_heading_event(const struct op_query *query, uint32_t event,
				    uint32_t unit_mask);
/** Whether @event is the timer interrupt of OProfile's kernel driver, which had no period. */
bool op_event_is_timer_interrupt(const struct op_event *event);

struct op_percent {
	char text[32];
};

/** Seven characters, as OProfile writes a percentage; with a sign, if @sign, and perhaps longer. */
struct op_percent op_percent_text(double percent, bool sign);

/** Write @name with control characters and stray bytes as \xNN. */
void op_put_name(const char *name, FILE *out);
