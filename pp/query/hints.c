// Finding the code that most lacks names. A missing file is left out: it has a warning already.
#include "pp/query/hints.h"

#include <fnmatch.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/query/names.h"

#define LEAST_PERCENT 10

// The first whose pattern fits a program's base name applies to its generated code.
static const struct {
	const char *program, *remedy;
} runtimes[] = {
	{ "node*", "run node with --perf-basic-prof" },
	{ "deno", "run deno with --v8-flags=--perf-basic-prof" },
	{ "python*", "run python with -X perf" },
	{ "java", "run java with -agentpath: and the path of libjvmti_oprofile.so" },
	{ "dotnet", "set DOTNET_PerfMapEnabled=1" },
	{ "*",
	  "have the runtime write a perf map, as Node's --perf-basic-prof and Python's -X perf do" },
};

// An image; or for generated code, which lies in many, the program that generated it.
struct unnamed {
	uint32_t event, image, generated;
};

static const char *runtime_remedy(const char *program)
{
	size_t i = 0;
	while (fnmatch(runtimes[i].program, program, 0) != 0)
		i++;
	return runtimes[i].remedy;
}

static bool could_be_named(struct op_query *query, const struct op_count *count,
			   bool generated_only)
{
	const struct op_function *function =
		op_query_function(query, op_query_function_at(query, count->stack));
	const struct op_image *image = op_profile_image(&query->profile, function->image);
	if (function->symbol || (image->flags & OP_IMAGE_LEGACY))
		return false;
	if (image->kind == OP_IMAGE_ANON || generated_only)
		return image->kind == OP_IMAGE_ANON;
	return image->kind == OP_IMAGE_KERNEL ||
	       (image->kind == OP_IMAGE_FILE && op_symtab_path(function->table));
}

static void hint(const struct op_query *query, struct unnamed code, double percent)
{
	const struct op_image *image = op_profile_image(&query->profile, code.image);
	const char *name = op_path_base(image->name ?: "[unknown]");
	if (code.generated && op_streq(name, "java") &&
	    op_has_language_frames(&query->profile, "[java]"))
		op_warn("%.0f%% is in code that java generated; --frames=language charges it to its methods",
			percent);
	else if (code.generated)
		op_warn("%.0f%% is in code that %s generated, which has no names; %s", percent,
			name, runtime_remedy(name));
	else if (image->kind == OP_IMAGE_KERNEL)
		op_warn("%.0f%% is in kernel code without names; record as root, or give --vmlinux or --kallsyms",
			percent);
	else
		op_warn("%.0f%% is in code of %s without names; install its debug package (-dbgsym or -debuginfo), or set DEBUGINFOD_URLS",
			percent, name);
}

void op_query_hint_at_names(struct op_query *query, bool generated_only)
{
	op_automap struct OP_MAP(struct unnamed, struct op_amount) amounts = { 0 };
	op_each(count, &query->counts) {
		if (!could_be_named(query, count, generated_only))
			continue;
		uint32_t image = op_profile_frame(&query->profile, count->stack)->image;
		bool generated = op_profile_image(&query->profile, image)->kind == OP_IMAGE_ANON;
		image = generated ? op_query_program(query, count->task, image)
				  : op_query_image(query, image);
		op_amount_add(op_map_slot(&amounts, { count->event, image, generated }),
			      op_amount_of(count));
	}
	op_autovec struct op_event_totals totals = { 0 };
	op_query_totals(query, &totals);
	struct unnamed largest = { 0 };
	double most = 0;
	op_each(entry, &amounts) {
		double percent =
			op_amount_percent(entry->value, totals.at[entry->key.event].amount);
		if (percent > most) {
			most = percent;
			largest = entry->key;
		}
	}
	if (most >= LEAST_PERCENT)
		hint(query, largest, most);
	else if (!generated_only && !query->options->frames_word &&
		 query->options->frames == OP_FRAMES_NATIVE &&
		 op_has_language_frames(&query->profile, NULL))
		op_warn("this profile has Python or Java frames too; --frames=language lists their functions");
}
