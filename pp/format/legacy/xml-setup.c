// The head of the XML report: the machine, the options, the events and the classes.
#include "libop/base/text.h"
#include "pp/format/heading.h"
#include "pp/format/legacy/xml.h"

static int compare_xml_classes(const void *left, const void *right, void *query)
{
	const struct op_xml_class *a = left, *b = right;
	return op_events_compare(query, a->event, b->event) ?: OP_COMPARE(a->cpu, b->cpu);
}

static void find_xml_classes(struct op_xml_report *doc)
{
	const struct op_classes *classes = &doc->listing.classes;
	op_automap struct OP_MAP(struct op_xml_class, uint32_t) places = { 0 };
	op_each(column, &classes->list)
		*op_map_slot(&places, { column->event, column->cpu }) = 0;
	op_each(entry, &places)
		op_vec_push(&doc->xml_classes, entry->key);
	op_vec_sort(&doc->xml_classes, compare_xml_classes, doc->listing.query);
	for (uint32_t i = 0; i < doc->xml_classes.len; i++)
		*op_map_slot(&places, doc->xml_classes.at[i]) = i;
	op_each(column, &classes->list)
		op_vec_push(&doc->xml_class_of,
			    *op_map_slot(&places, { column->event, column->cpu }));
}

// What the classes differ in, and so what each must state.
struct variety {
	uint32_t cpus; // The highest plus 1.
	bool events, masks;
};

static struct variety find_variety(const struct op_xml_report *doc)
{
	struct variety variety = { 0 };
	op_each(entry, &doc->xml_classes) {
		variety.cpus = OP_MAX(variety.cpus, entry->cpu == OP_NONE ? 0 : entry->cpu + 1);
		variety.events |= entry->event != doc->xml_classes.at->event;
		variety.masks |= doc->listing.classes.masks.at[entry->event] != 0;
	}
	return variety;
}

static void open_profile(struct op_xml_report *doc, struct variety variety)
{
	const struct op_query *query = doc->listing.query;
	const struct op_event *event =
		op_profile_event(&query->profile, doc->xml_classes.at->event);
	const struct op_origin *origin = op_query_origin(query, event->origin);
	const char *type = origin->cpu_type ?: "unknown", *slash = strchrnul(type, '/');
	op_autofree char *architecture = op_strndup(type, (size_t)(slash - type));
	op_xml_open(&doc->xml, "profile");
	op_xml_attribute(&doc->xml, "schemaversion", "3.1");
	op_xml_name_attribute(&doc->xml, "cputype", architecture);
	op_xml_name_attribute(&doc->xml, "processor", *slash ? slash + 1 : type);
	if (variety.cpus > 1)
		op_xml_number(&doc->xml, "separatedcpus", variety.cpus);
	op_xml_printf(&doc->xml, "mhz", "%g", OP_MIN(origin->cpu_khz / 1000.0, 999999.0));
	op_xml_printf(&doc->xml, "title", "%s ", doc->report->command);
}

static void put_list(struct op_xml *xml, const char *name, const struct op_strings *items)
{
	op_autofree char *list = op_text_join(items, ",");
	op_xml_attribute(xml, name, items->len ? list : NULL);
}

static void put_options(struct op_xml *xml, const struct op_report *report)
{
	const struct op_query_options *options = report->query->options;
	op_xml_open(xml, "options");
	put_list(xml, "session", &report->query->spec->words);
	op_xml_attribute(xml, "debuginfo", report->debug_info ? "true" : NULL);
	op_xml_attribute(xml, "details", report->details ? "true" : NULL);
	put_list(xml, "imagepath", &options->image_path);
	put_list(xml, "merge", &options->merge_words);
	op_xml_attribute(xml, "excludedependent", options->exclude_dependent ? "true" : NULL);
	put_list(xml, "excludesymbols", &options->exclude_symbols);
	put_list(xml, "includesymbols", &options->include_symbols);
	op_xml_close(xml);
}

static bool starts_event(const struct op_xml_report *doc, const struct op_xml_class *entry)
{
	return entry == doc->xml_classes.at || entry->event != entry[-1].event;
}

static void put_events(struct op_xml_report *doc, struct variety variety)
{
	struct op_xml *xml = &doc->xml;
	uint64_t id = 0;
	op_xml_open(xml, "setup");
	op_each(entry, &doc->xml_classes) {
		const struct op_event *event =
			op_profile_event(&doc->listing.query->profile, entry->event);
		if (!starts_event(doc, entry))
			continue;
		if (op_event_is_timer_interrupt(event) && !variety.events) {
			op_xml_open(xml, "timersetup");
			op_xml_number(xml, "rtcinterrupts", event->count);
		} else {
			op_xml_open(xml, "eventsetup");
			op_xml_number(xml, "id", id++);
			op_xml_name_attribute(xml, "eventname", event->name);
			op_xml_number(xml, "unitmask", doc->listing.classes.masks.at[entry->event]);
			op_xml_number(xml, "setupcount", event->count);
		}
		op_xml_close(xml);
	}
	op_xml_close(xml);
}

static void put_classes(struct op_xml_report *doc, struct variety variety)
{
	struct op_xml *xml = &doc->xml;
	uint64_t events = 0;
	op_xml_open(xml, "classes");
	op_each(entry, &doc->xml_classes) {
		events += starts_event(doc, entry);
		op_xml_open(xml, "class");
		op_xml_printf(xml, "name", "c%td", entry - doc->xml_classes.at);
		if (variety.cpus > 1 && entry->cpu != OP_NONE)
			op_xml_number(xml, "cpu", entry->cpu);
		if (variety.events)
			op_xml_number(xml, "event", events - 1);
		if (variety.masks)
			op_xml_number(xml, "mask", doc->listing.classes.masks.at[entry->event]);
		op_xml_close(xml);
	}
	op_xml_close(xml);
}

void op_xml_put_setup(struct op_xml_report *doc)
{
	find_xml_classes(doc);
	struct variety variety = find_variety(doc);
	doc->names_classes = variety.cpus > 1 || variety.events || variety.masks;
	open_profile(doc, variety);
	put_options(&doc->xml, doc->report);
	put_events(doc, variety);
	if (doc->names_classes)
		put_classes(doc, variety);
}
