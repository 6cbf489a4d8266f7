// ophelp: list a processor's events, and say what a specification means.
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "libop/base/options.h"
#include "libop/base/text.h"
#include "libop/event/builtin.h"
#include "libop/event/plan.h"
#include "libop/event/spelling.h"
#include "libop/legacy/cpu.h"
#include "libop/legacy/file.h"
#include "utils/ophelp/listing.h"
#include "utils/ophelp/metrics.h"

struct options {
	const char *cpu_type, *cpu_id;
	int get_cpu_type, get_default, check, unit_mask, extra_mask, encode;
	int ignore_count, callgraph, xml, metrics;
};

typedef void show_plan(const struct op_plan *plan);

static void show_spec(const struct op_plan *plan)
{
	puts(plan->events.at->spec);
}

static void show_allocation(const struct op_plan *plan)
{
	op_each(event, &plan->events) {
		if (event->registers)
			printf("%u ", event->allocated);
		else
			op_each(counter, &plan->counters)
				if (counter->event == event - plan->events.at ||
				    (event->ibs && counter->ibs == event->ibs)) {
					printf("%s ", counter->pmu);
					break;
				}
	}
	putchar('\n');
}

static void show_unit_mask(const struct op_plan *plan)
{
	const struct op_planned_event *event = plan->events.at;
	if (event->mask_name)
		puts(event->mask_name);
	else
		printf("%u\n", event->unit_mask);
}

// OProfile's own packing: Intel's register, with bit 19 for pebs and bit 22 as a marker.
static void show_extra_mask(const struct op_plan *plan)
{
	const struct op_planned_event *event = plan->events.at;
	const struct op_modifiers *m = &event->modifiers;
	uint32_t bits = (uint32_t)m->cmask << 24 | (uint32_t)m->inv << 23 | (uint32_t)m->any << 21 |
			(uint32_t)(m->precise > 0) << 19 | (uint32_t)m->edge << 18;
	uint32_t packed = bits ? bits | event->unit_mask << 8 | 1u << 22 : event->unit_mask;
	printf("%u\n", event->mask_name ? packed : 0);
}

static void show_encoding(const struct op_plan *plan)
{
	op_each(counter, &plan->counters) {
		const struct perf_event_attr *attr = &counter->attr;
		printf("type=%u config=0x%" PRIx64 " config1=0x%" PRIx64 " config2=0x%" PRIx64
		       " period=%" PRIu64
		       " exclude_kernel=%d exclude_user=%d precise_ip=%d pmu=%s\n",
		       attr->type, (uint64_t)attr->config, (uint64_t)attr->config1,
		       (uint64_t)attr->config2, (uint64_t)attr->sample_period,
		       (int)attr->exclude_kernel, (int)attr->exclude_user, (int)attr->precise_ip,
		       counter->pmu);
	}
}

static struct op_error *plan_and_show(const struct op_plan_request *request, show_plan *show)
{
	op_scoped(op_plan_free) struct op_plan plan = { 0 };
	OP_TRY(op_plan_make(request, &plan));
	if (plan.notice)
		op_warn("%s", plan.notice);
	show(&plan);
	return NULL;
}

static struct op_error *explain_specs(const struct op_catalog *catalog, const struct options *opts,
				      const struct op_strings *specs)
{
	struct op_plan_request request = { specs, opts->callgraph, .counting = opts->ignore_count,
					   .warnings = &op_program_warnings, .catalog = catalog };
	if (!specs->len)
		return op_error_legacy("No events given.");
	if (opts->encode) {
		op_each(spec, specs) {
			request.specs = &(struct op_strings){ spec, 1 };
			OP_TRY(plan_and_show(&request, show_encoding));
		}
		return NULL;
	}
	if (opts->check) {
		request.allocate_counters = true;
		return plan_and_show(&request, show_allocation);
	}
	if (specs->len > 1)
		return op_error_legacy("More than one event specified.");
	request.names_only = true;
	return plan_and_show(&request, opts->unit_mask ? show_unit_mask : show_extra_mask);
}

static struct op_error *show_code(const struct op_catalog *catalog, const struct op_strings *names)
{
	if (names->len > 1)
		return op_error_legacy("Too many arguments.");
	op_scoped(op_pool_free) struct op_pool pool = { 0 };
	struct op_event_spec spec = { names->at[0], names->at[0] };
	OP_TRY(op_catalog_respell(catalog, &pool, &spec));
	const struct op_event_table *table = op_catalog_table_of(catalog, spec.name);
	const struct op_builtin *builtin = op_builtin_find(spec.name);
	if (!table && !builtin)
		return op_catalog_hint(catalog, spec.name,
				       op_error_legacy("No such event \"%s\"", spec.name));
	op_autovec struct op_choices choices = { 0 };
	if (table)
		OP_TRY(op_event_spec_choose(&spec, table, &choices));
	printf("%" PRIu64 "\n", table ? choices.at->event->code : builtin->config);
	return NULL;
}

static struct op_error *list(const struct op_catalog *catalog, bool xml)
{
	op_scoped(listing_free) struct listing listing = { 0 };
	listing_make(catalog, &listing);
	if (!xml) {
		listing_print_text(&listing);
		return NULL;
	}
#ifdef OP_REPORTS
	listing_print_xml(&listing);
	return NULL;
#else
	return op_error_new("--xml needs libxml2, and this build has --disable-reports");
#endif
}

static const char *type_called(const char *word)
{
	uint64_t number;
	if (!word || !op_parse_u64(word, 10, &number) || number > UINT32_MAX)
		return word;
	const struct op_legacy_cpu *cpu =
		op_legacy_cpu_by_number(OP_LEGACY_VERSION, (uint32_t)number);
	return cpu ? cpu->type : word;
}

static struct op_error *run(const struct options *opts, const struct op_strings *operands)
{
	const struct op_machine *host = op_machine_host();
	op_scoped(op_catalog_free) struct op_catalog catalog = { &op_program_warnings };
	if (opts->cpu_id && opts->cpu_type)
		return op_error_new("give --cpu-id or --cpu-type, not both");
	OP_TRY(opts->cpu_id ? op_catalog_open_id(opts->cpu_id, &catalog)
			    : op_catalog_open(host, type_called(opts->cpu_type), &catalog));
	// With no kernel to ask, as under an emulator, go by the processor alone.
	if (catalog.machine && host->probe() == ENOSYS)
		catalog.machine = NULL;

	if (opts->get_cpu_type) {
		op_autofree char *name = op_text_printable(catalog.type.name, "");
		puts(name);
		return NULL;
	}
	if (opts->get_default) {
		struct op_plan_request request = { .callgraph = opts->callgraph,
						   .names_only = true,
						   .catalog = &catalog };
		return plan_and_show(&request, show_spec);
	}
	if (opts->metrics)
		return metrics_print(&catalog, operands);
	if (opts->encode || opts->check || opts->unit_mask || opts->extra_mask)
		return explain_specs(&catalog, opts, operands);
	return operands->len ? show_code(&catalog, operands) : list(&catalog, opts->xml);
}

int main(int argc, const char **argv)
{
	struct options opts = { 0 };
	const struct poptOption table[] = {
		{ "cpu-type", 'c', POPT_ARG_STRING, &opts.cpu_type, 0,
		  "act for this CPU type, not for this machine", "TYPE" },
		{ "cpu-id", 0, POPT_ARG_STRING, &opts.cpu_id, 0,
		  "act for this processor, such as GenuineIntel-6-AD-1", "ID" },
		{ "get-cpu-type", 'r', POPT_ARG_NONE, &opts.get_cpu_type, 0,
		  "show the CPU type's name", NULL },
		{ "get-default-event", 'd', POPT_ARG_NONE, &opts.get_default, 0,
		  "show the default event", NULL },
		{ "check-events", 'e', POPT_ARG_NONE, &opts.check, 0,
		  "check the events, and show the counter that each gets", NULL },
		{ "unit-mask", 'u', POPT_ARG_NONE, &opts.unit_mask, 0, "show an event's unit mask",
		  NULL },
		{ "extra-mask", 'E', POPT_ARG_NONE, &opts.extra_mask, 0,
		  "show a named mask with its modifiers", NULL },
		{ "encode", 0, POPT_ARG_NONE, &opts.encode, 0,
		  "show what the kernel would be asked for", NULL },
		{ "ignore-count", 'i', POPT_ARG_NONE, &opts.ignore_count, 0,
		  "the events have no COUNT, as for ocount", NULL },
		{ "callgraph", 0, POPT_ARG_INT, &opts.callgraph, 0,
		  "unless 0, apply the least counts for call graphs", "DEPTH" },
		{ "metrics", 0, POPT_ARG_NONE, &opts.metrics, 0,
		  "list the metrics and their groups, or those that are named", NULL },
		{ "xml", 'X', POPT_ARG_NONE, &opts.xml, 0, "list the events in XML", NULL },
		POPT_TABLEEND
	};
	op_scoped(op_command_line_free) struct op_command_line line = {
		.table = table,
		.operand_help = "[NAME | NAME:COUNT[:MASK[:KERNEL[:USER]]]...]",
	};
	struct op_error *err = op_options_parse(argc, argv, &line);
	if (!err && !line.finished)
		err = run(&opts, &line.operands);
	return op_error_finish(err);
}
