// A line of an events file: "TAG:VALUE ... : DESCRIPTION".
#include "libop/base/text.h"
#include "libop/event/parse.h"

enum {
	EVENT,
	NAME,
	UM,
	MINIMUM,
	COUNTERS,
	EXT,
	FILTER,
	PMU,
	CONFIG1,
	PRECISE,
	FIELDS,
	TAG_COUNT
};

static const char *const tags[TAG_COUNT + 1] = {
	"event",  "name", "um",	     "minimum", "counters", "ext",
	"filter", "pmu",  "config1", "precise", "fields",
};

// Cut off the description, which follows the first colon that starts a word.
static const char *cut_description(char *line)
{
	for (char *colon = line; (colon = strchr(colon, ':')); colon++) {
		if (colon == line || colon[-1] == ' ' || colon[-1] == '\t') {
			*colon = '\0';
			return op_text_trim(colon + 1);
		}
	}
	return "";
}

static bool read_counters(struct op_table_parser *p, const char *list, struct op_event_def *event)
{
	if (!list || op_streq(list, "cpuid"))
		return true;
	op_autovec struct op_u32s ids = { 0 };
	if (!op_parse_ranges(list, OP_MAX_COUNTERS - 1, &ids))
		return op_parser_fault(p, "counters must be 'cpuid' or numbers below %d, not '%s'",
				       OP_MAX_COUNTERS, list);
	op_each(id, &ids)
		event->counters |= UINT32_C(1) << *id;
	return true;
}

static bool read_ext(struct op_table_parser *p, const char *ext, struct op_event_def *event)
{
	for (enum op_ibs_unit unit = OP_IBS_FETCH; unit <= OP_IBS_OP; unit++)
		if (op_streq(ext, op_ibs_unit_name(unit)))
			event->ibs = unit;
	return !ext || event->ibs ||
	       op_parser_fault(p, "ext must be ibs_fetch or ibs_op, not '%s'", ext);
}

static bool read_numbers(struct op_table_parser *p, char **values, struct op_event_def *event)
{
	static const struct {
		int base;
		uint64_t max;
	} kinds[TAG_COUNT] = {
		[EVENT] = { 16, UINT64_MAX }, [MINIMUM] = { 10, UINT32_MAX },
		[FILTER] = { 10, 31 },	      [CONFIG1] = { 16, UINT64_MAX },
		[PRECISE] = { 10, 3 },
	};
	uint64_t numbers[TAG_COUNT] = { 0 };
	bool ok = true;
	for (size_t i = 0; i < TAG_COUNT; i++)
		if (kinds[i].base && values[i])
			ok &= op_parser_number(p, tags[i], values[i], kinds[i].base, kinds[i].max,
					       &numbers[i]);
	event->code = numbers[EVENT];
	event->minimum = numbers[MINIMUM];
	event->filter = ok && values[FILTER] ? UINT32_C(1) << numbers[FILTER] : 0;
	event->modifiers.config1 = numbers[CONFIG1];
	event->modifiers.precise = (uint8_t)numbers[PRECISE];
	return ok;
}

static bool check_tags(struct op_table_parser *p, char **values)
{
	bool ok = true;
	for (size_t i = EVENT; i <= UM; i++)
		if (!values[i])
			ok = op_parser_fault(p, "missing tag '%s'", tags[i]);
	if (!values[MINIMUM])
		op_parser_blemish(p, "missing tag 'minimum'");
	if (values[NAME] && strpbrk(values[NAME], "/.:,"))
		op_parser_blemish(p, "name '%s' holds one of / . : ,", values[NAME]);
	if (values[PMU] && strchr(values[PMU], '/'))
		ok = op_parser_fault(p, "pmu '%s' holds a slash", values[PMU]);
	if (values[EXT] && values[COUNTERS])
		op_parser_blemish(p, "an event with 'ext' takes no 'counters'");
	return ok;
}

void op_parse_event_line(struct op_table_parser *p, char *line)
{
	struct op_event_def event = { .description = op_parser_keep(p, cut_description(line)),
				      .layer = p->layer };
	char *values[TAG_COUNT] = { 0 };
	bool ok = true;
	for (char *item; (item = op_text_word(&line));)
		ok &= op_parser_tag(p, item, tags, values);
	if (values[UM] && *values[UM])
		event.masks = op_parser_use_sets(p, values[UM]);
	if (!ok)
		return; // A misspelt tag is also a missing one: say it once.

	ok &= check_tags(p, values);
	ok &= read_numbers(p, values, &event);
	ok &= read_counters(p, values[COUNTERS], &event);
	ok &= read_ext(p, values[EXT], &event);
	while (ok && values[FIELDS])
		ok = op_parser_field(p, strsep(&values[FIELDS], ","), &event.modifiers.fields);
	if (!ok || !event.masks)
		return;
	event.name = op_parser_keep(p, values[NAME]);
	event.pmu = op_pool_intern(&p->table->pool, values[PMU]);
	op_vec_push(&p->table->events, event);
}
