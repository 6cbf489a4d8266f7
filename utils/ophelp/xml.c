/*
 * The listing as doc/ophelp.xsd describes it. libxml2 writes the values; the tags are printed here
 * because scripts match OProfile's layout, with two spaces after an element's name.
 */
#include <inttypes.h>
#include <libxml/tree.h>
#include <stdio.h>

#include "libop/base/text.h"
#include "utils/ophelp/listing.h"

static void attribute(const char *name, const char *value)
{
	if (!value)
		return;
	op_autofree char *printable = op_text_printable(value, "\t\n");
	xmlBuffer *escaped = xmlBufferCreate();
	xmlAttrSerializeTxtContent(escaped, NULL, NULL, (const xmlChar *)printable);
	printf(" %s=\"%s\"", name, (const char *)xmlBufferContent(escaped));
	xmlBufferFree(escaped);
}

static void number(const char *name, uint64_t value)
{
	printf(" %s=\"%" PRIu64 "\"", name, value);
}

static void print_masks(const struct op_mask_set *set)
{
	fputs("<unit_masks ", stdout);
	number("default", set->default_name ? 0 : set->default_value);
	attribute("category", op_mask_type_name(set->type));
	puts(">");
	op_each(mask, &set->entries) {
		fputs("<unit_mask ", stdout);
		attribute("name", mask->name);
		number("mask", mask->value);
		attribute("desc", mask->description);
		puts("/>");
	}
	puts("</unit_masks>");
}

static void print_event(const struct op_event_def *event)
{
	// The schema has no place for a PMU.
	op_autofree char *description =
		event->pmu && !listing_ext(event)
			? op_format("%s (pmu: %s)", event->description, event->pmu)
			: op_strdup(event->description);
	fputs("<event ", stdout);
	attribute("event_name", event->name);
	attribute("desc", description);
	number("counter_mask", event->counters);
	attribute("ext", listing_ext(event));
	number("min_count", event->minimum);
	if (!listing_shows_masks(event)) {
		puts("/>");
		return;
	}
	puts(">");
	print_masks(event->masks);
	puts("</event>");
}

void listing_print_xml(const struct listing *listing)
{
	fputs("<help_events  schemaversion=\"2.0\">\n<header ", stdout);
	attribute("title", listing->title);
	attribute("doc", listing->notes);
	puts("/>");
	op_each(event, &listing->events)
		print_event(event);
	puts("</help_events>");
}
