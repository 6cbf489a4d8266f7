// --format=html: the files in page/ and the profile as JSON, in one page that needs no network.
#include <inttypes.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "pp/format/format.h"
#include "pp/format/json.h"
#include "pp/format/page.h"
#include "pp/query/noise.h"
#include "pp/query/overview.h"

#define MAX_BUCKETS 600
#define MAX_PROCESSES 500 // Less busy ones are offered together, under their names.

/** One side of one of the overview's cells. */
struct count {
	const struct op_entry *entry;
	enum op_side side;
};

struct page {
	FILE *out;
	struct op_overview overview;
	struct OP_VEC(struct count) counts;
	struct OP_MAP(const char *, bool) processes, images;
};

static void page_free(struct page *page)
{
	op_vec_free(&page->counts);
	op_map_free(&page->processes);
	op_map_free(&page->images);
	op_overview_free(&page->overview);
}

static struct op_amount amount_of(const struct count *count)
{
	return count->entry->cell->of[op_measure_of(count->side, false)];
}

static uint32_t process_of(struct page *page, const struct count *count)
{
	return op_map_intern(
		&page->processes,
		op_view_value(&page->overview.view, count->entry->row, OP_KEY_PROCESS).text);
}

static uint32_t bucket_of(const struct page *page, const struct count *count)
{
	struct op_value period =
		op_view_value(&page->overview.view, count->entry->row, OP_KEY_PERIOD);
	return period.type == OP_VALUE_NULL ? OP_NONE : (uint32_t)period.number;
}

static void list_counts(struct page *page)
{
	const struct op_view *view = &page->overview.view;
	for (enum op_side side = view->comparison.first; side < OP_SIDES; side++)
		op_each(entry, &view->entries)
			if (amount_of(&(struct count){ entry, side }).samples)
				op_vec_push(&page->counts, { entry, side });
	op_each(count, &page->counts)
		process_of(page, count);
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
	const struct op_comparison *comparison = &page->overview.view.comparison;
	const struct op_event *event = op_comparison_event(comparison, pair - comparison->pairs.at);
	fputs("{\"name\":", page->out);
	put_string(pair->title, page->out);
	fprintf(page->out, ",\"clock\":%d,\"sides\":[", op_event_unit(event) != OP_UNIT_EVENTS);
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
	const struct op_stack_tree *tree = &page->overview.view.stacks;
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

static void put_counts(struct page *page)
{
	FILE *out = page->out;
	fputs("\"counts\":{", out);
	PUT_COLUMN(out, "node", count, &page->counts,
		   put_index((uint32_t)count->entry->row->subject.detail, out), ",");
	PUT_COLUMN(out, "event", count, &page->counts, put_index(count->entry->cell->column, out),
		   ",");
	PUT_COLUMN(out, "process", count, &page->counts, put_index(process_of(page, count), out),
		   ",");
	PUT_COLUMN(out, "bucket", count, &page->counts, put_index(bucket_of(page, count), out),
		   ",");
	PUT_COLUMN(out, "side", count, &page->counts, put_index(count->side, out), ",");
	PUT_COLUMN(out, "samples", count, &page->counts,
		   fprintf(out, "%" PRIu64, amount_of(count).samples), ",");
	PUT_COLUMN(out, "cost", count, &page->counts,
		   fprintf(out, "%" PRIu64, amount_of(count).weight), "}");
}

static void put_profile(struct page *page)
{
	FILE *out = page->out;
	fprintf(out, "{\"comparison\":%d,\"sigmas\":%d,",
		page->overview.view.comparison.first == OP_BEFORE, OP_NOISE_SIGMAS);
	fprintf(out, "\"time\":{\"buckets\":%" PRIu64 ",\"step\":%" PRIu64 ".%09" PRIu64 "},",
		page->overview.periods, page->overview.period / OP_SECOND,
		page->overview.period % OP_SECOND);
	PUT_COLUMN(out, "events", pair, &page->overview.view.comparison.pairs,
		   put_event(page, pair), ",");
	PUT_COLUMN(out, "processes", process, &page->processes, put_string(process->key, out), ",");
	put_tree(page);
	put_counts(page);
	fputc('}', out);
}

struct op_error *op_write_html(const struct op_report *report, FILE *out)
{
	op_scoped(page_free) struct page page = { out };
	OP_TRY(op_overview_build(&page.overview, op_report_stacks(report), MAX_BUCKETS,
				 MAX_PROCESSES));
	list_counts(&page);

	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n%s<style>\n%s</style>\n</head>\n",
		page_head, page_style);
	fprintf(out, "<body>\n%s<script id=\"profile\" type=\"application/json\">", page_body);
	put_profile(&page);
	fprintf(out, "</script>\n<script>\n\"use strict\";\n%s</script>\n</body>\n</html>\n",
		page_script);
	return NULL;
}
