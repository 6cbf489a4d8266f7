// The events that ophelp lists, and the two forms in which it does.
#pragma once

#include "libop/event/catalog.h"

/** It borrows from the catalog that it was made from. */
struct listing {
	const char *title, *notes;
	uint32_t all_counters;
	/** Those that the kernel names have no masks. Each has its counters spelt out. */
	struct OP_VEC(struct op_event_def) events;
	struct op_pool pool;
};

void listing_make(const struct op_catalog *catalog, struct listing *listing);
void listing_free(struct listing *listing);

/** What @event uses in place of a counter of the core, such as "ibs_op"; or NULL. */
const char *listing_ext(const struct op_event_def *event);
bool listing_shows_masks(const struct op_event_def *event);

void listing_print_text(const struct listing *listing);
/** Indented and wrapped, as an event's description is. */
void listing_print_paragraph(const char *text);
void listing_print_xml(const struct listing *listing);
