// --format=html: the files in page/ and the profile as JSON, in one page that needs no network.
#include <inttypes.h>

#include "libop/base/buffer.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "pp/format/format.h"
#include "pp/format/json.h"
#include "pp/format/page.h"
#include "pp/query/stacks.h"

#define MAX_BUCKETS 600
#define MAX_PROCESSES 500 // Less busy ones are offered together, under their names.

/** What the page can select by. Each member is an index, or OP_NONE. */
struct cell {
	uint32_t node, event, process, bucket, side;
};

struct page {
	FILE *out;
	struct op_comparison comparison;
	struct op_stack_tree tree;
	struct OP_MAP(struct cell, struct op_change) cells;
	struct OP_MAP(const char *, bool) processes, images;
	struct op_pids tgids; // The processes that are offered one by one.
	uint64_t step, buckets; // The timeline. Each side begins at its left end.
};

static void page_free(struct page *page)
{
	op_map_free(&page->cells);
	op_map_free(&page->processes);
	op_map_free(&page->images);
	op_map_free(&page->tgids);
	op_stack_tree_free(&page->tree);
	op_comparison_free(&page->comparison);
}

/** A bucket is a whole number of the longest slice, so that none is empty by accident. */
static void plan_timeline(struct page *page, const struct op_report *report)
{
	const struct op_extent *after = &report->query->extent;
	const struct op_extent *before = report->baseline ? &report->baseline->extent : after;
	uint64_t longest = OP_MAX(before->longest, after->longest);
	uint64_t duration = OP_MAX(before->last - before->first, after->last - after->first);
	page->step = longest ? longest * (duration / longest / MAX_BUCKETS + 1) : 1;
	page->buckets = longest ? duration / page->step + 1 : 0;
}

struct process {
	uint32_t tgid;
	uint64_t samples;
};

static int busiest_first(const void *left, const void *right, OP_UNUSED void *context)
{
	const struct process *a = left, *b = right;
	return OP_COMPARE(b->samples, a->samples) ?: OP_COMPARE(a->tgid, b->tgid);
}

static void choose_processes(struct page *page, const struct op_profile *profile)
{
	op_automap struct OP_MAP(uint32_t, uint64_t) samples = { 0 };
	op_each(count, &profile->counts)
		*op_map_slot(&samples, op_profile_task(profile, count->task)->tgid) +=
			count->samples;
	op_map_remove(&samples, OP_NONE);
	op_autovec struct OP_VEC(struct process) all = { 0 };
	op_each(entry, &samples)
		op_vec_push(&all, { entry->key, entry->value });
	op_vec_sort(&all, busiest_first, NULL);
	for (size_t i = 0; i < OP_MIN(all.len, MAX_PROCESSES); i++)
		*op_map_slot(&page->tgids, all.at[i].tgid) = true;
}

/** Add the counts up by no more than the page can select. */
static void fold_counts(struct page *page, const struct op_report *report)
{
	const struct op_keys *keys = op_report_stack_keys(report);
	unsigned needs = op_stack_tree_needs(keys);
	plan_timeline(page, report);
	if (!report->baseline) // Otherwise one choice must cover both sides.
		choose_processes(page, &report->query->profile);
	struct op_grain grain = {
		.needs = needs | OP_NEEDS_PROGRAM | OP_NEEDS_TGID | OP_NEEDS_TIME,
		.period = needs & OP_NEEDS_TIME ? 0 : page->step,
		.tgids = needs & OP_NEEDS_TGID ? NULL : &page->tgids,
	};
	if (report->baseline)
		op_query_fold(report->baseline, grain);
	op_query_fold(report->query, grain);
}

static uint32_t add_process(struct page *page, const struct op_profile *profile, uint32_t index)
{
	const struct op_task *task = op_profile_task(profile, index);
	op_autovec struct op_buffer name = { 0 };
	op_buffer_printf(&name, "%s", task->process ?: task->comm ?: "[unknown]");
	if (page->comparison.first == OP_AFTER) {
		if (op_map_find(&page->tgids, task->tgid))
			op_buffer_printf(&name, " (%" PRIu32 ")", task->tgid);
		if (profile->origins.len > 1 && task->origin != OP_NONE &&
		    op_profile_origin(profile, task->origin)->host)
			op_buffer_printf(&name, " on %s",
					 op_profile_origin(profile, task->origin)->host);
	}
	return op_map_intern(&page->processes,
			     op_pool_intern(&page->tree.pool, op_buffer_text(&name)));
}

static void add_cells(struct page *page, enum op_side side)
{
	const struct op_profile *profile = &page->comparison.query[side]->profile;
	op_automap struct OP_MAP(uint32_t, uint32_t) processes = { 0 }; // By task; plus one.
	for (size_t i = 0; i < profile->counts.len; i++) {
		const struct op_count *count = &profile->counts.at[i];
		uint32_t pair = op_comparison_pair(&page->comparison, side, count->event);
		if (pair == OP_NONE)
			continue;
		uint32_t *process = op_map_slot(&processes, count->task);
		if (!*process)
			*process = add_process(page, profile, count->task) + 1;
		struct cell cell = { page->tree.leaves[side].at[i], pair, *process - 1, OP_NONE,
				     side };
		if (count->slice != OP_NONE)
			cell.bucket = (op_profile_slice(profile, count->slice)->start -
				       page->comparison.query[side]->extent.first) /
				      page->step;
		op_comparison_add(&page->comparison, side, count, op_map_slot(&page->cells, cell));
	}
}

/** A JSON string in which the HTML parser sees no tag and no comment. */
static void put_string(const char *text, FILE *out)
{
	struct json_object *string = op_json_text(text);
	for (const char *at =
		     json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE);
	     *at; at++)
		if (*at == '<')
			fputs("\\u003c", out);
		else
			putc_unlocked(*at, out);
	json_object_put(string);
}

/** OP_NONE is -1. */
static void put_index(uint32_t index, FILE *out)
{
	fprintf(out, "%" PRId32, (int32_t)index);
}

/** "@name":[...], with what the statement @put writes for each @row of @rows; then @after. */
#define PUT_COLUMN(out, name, row, rows, put, after) \
	do {                                         \
		fputs("\n\"" name "\":[", out);      \
		op_each(row, rows) {                 \
			if ((row) != (rows)->at)     \
				fputc(',', out);     \
			put;                         \
		}                                    \
		fputs("]" after, out);               \
	} while (0)

static void put_caveats(const struct op_query *query, uint32_t event, FILE *out)
{
	op_autovec struct op_event_totals totals = { 0 };
	op_query_totals(query, &totals);
	const struct op_tally *tally = op_profile_tally(&query->profile, event);
	fprintf(out,
		"{\"samples\":%" PRIu64 ",\"truncated\":%" PRIu64 ",\"lost\":%" PRIu64
		",\"damaged\":%" PRIu64 ",\"expired\":%" PRIu64 ",\"throttled_ns\":%" PRIu64
		",\"unsampled_ns\":%" PRIu64 "}",
		totals.at[event].amount.samples, totals.at[event].truncated, tally->lost,
		tally->damaged, tally->expired, tally->throttled_ns, tally->unsampled_ns);
}

static void put_event(const struct page *page, const struct op_event_pair *pair)
{
	const struct op_comparison *comparison = &page->comparison;
	const struct op_event *event = op_comparison_event(comparison, pair - comparison->pairs.at);
	fputs("{\"name\":", page->out);
	put_string(event->name, page->out);
	fprintf(page->out, ",\"clock\":%d,\"sides\":[", (event->flags & OP_EVENT_CLOCK) != 0);
	for (enum op_side side = comparison->first; side < OP_SIDES; side++) {
		put_caveats(comparison->query[side], pair->event[side], page->out);
		fputs(side == OP_BEFORE ? "," : "]}", page->out);
	}
}

/** Which family of colours a frame gets. */
static const char *kind_name(enum op_image_kind kind)
{
	static const char *const names[OP_IMAGE_KIND_COUNT] = {
		[OP_IMAGE_FILE] = "user",     [OP_IMAGE_VDSO] = "user",
		[OP_IMAGE_ANON] = "jit",      [OP_IMAGE_KERNEL] = "kernel",
		[OP_IMAGE_MODULE] = "kernel", [OP_IMAGE_GUEST] = "kernel",
		[OP_IMAGE_XEN] = "kernel",
	};
	return names[kind] ?: "other";
}

static void put_tree(struct page *page)
{
	FILE *out = page->out;
	const struct op_stack_tree *tree = &page->tree;
	fputs("\"functions\":{", out);
	PUT_COLUMN(out, "name", name, &tree->names, put_string(name->key.text, out), ",");
	PUT_COLUMN(out, "kind", name, &tree->names, fprintf(out, "\"%s\"", kind_name(name->value)),
		   ",");
	PUT_COLUMN(out, "image", name, &tree->names,
		   put_index(op_map_intern(&page->images, name->key.image ?: ""), out), "},");
	PUT_COLUMN(out, "images", image, &page->images, put_string(image->key, out), ",");
	fputs("\"nodes\":{", out);
	PUT_COLUMN(out, "parent", node, &tree->nodes, put_index(node->key.parent, out), ",");
	PUT_COLUMN(out, "fn", node, &tree->nodes, put_index(node->key.name, out), "},");
}

static void put_counts(const struct page *page)
{
	FILE *out = page->out;
	fputs("\"counts\":{", out);
	PUT_COLUMN(out, "node", cell, &page->cells, put_index(cell->key.node, out), ",");
	PUT_COLUMN(out, "event", cell, &page->cells, put_index(cell->key.event, out), ",");
	PUT_COLUMN(out, "process", cell, &page->cells, put_index(cell->key.process, out), ",");
	PUT_COLUMN(out, "bucket", cell, &page->cells, put_index(cell->key.bucket, out), ",");
	PUT_COLUMN(out, "side", cell, &page->cells, put_index(cell->key.side, out), ",");
	PUT_COLUMN(out, "samples", cell, &page->cells,
		   fprintf(out, "%" PRIu64, cell->value.samples[cell->key.side]), ",");
	PUT_COLUMN(out, "cost", cell, &page->cells,
		   fprintf(out, "%.0f", cell->value.cost[cell->key.side]), "}");
}

static void put_profile(struct page *page)
{
	FILE *out = page->out;
	fprintf(out, "{\"comparison\":%d,\"sigmas\":%d,", page->comparison.first == OP_BEFORE,
		OP_NOISE_SIGMAS);
	fprintf(out, "\"time\":{\"buckets\":%" PRIu64 ",\"step\":%" PRIu64 ".%09" PRIu64 "},",
		page->buckets, page->step / OP_SECOND, page->step % OP_SECOND);
	PUT_COLUMN(out, "events", pair, &page->comparison.pairs, put_event(page, pair), ",");
	PUT_COLUMN(out, "processes", process, &page->processes, put_string(process->key, out), ",");
	put_tree(page);
	put_counts(page);
	fputc('}', out);
}

struct op_error *op_write_html(const struct op_report *report, FILE *out)
{
	op_scoped(page_free) struct page page = { out };
	fold_counts(&page, report);
	OP_TRY(op_comparison_init(&page.comparison, report->baseline, report->query));
	op_stack_tree_build(&page.tree, &page.comparison, op_report_stack_keys(report));
	for (enum op_side side = page.comparison.first; side < OP_SIDES; side++)
		add_cells(&page, side);

	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n%s<style>\n%s</style>\n</head>\n",
		page_head, page_style);
	fprintf(out, "<body>\n%s<script id=\"profile\" type=\"application/json\">", page_body);
	put_profile(&page);
	fprintf(out, "</script>\n<script>\n\"use strict\";\n%s</script>\n</body>\n</html>\n",
		page_script);
	return NULL;
}
