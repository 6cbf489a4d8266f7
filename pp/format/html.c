/*
 * --format=html: one page that needs no network. It is the files in page/ and three pieces of data,
 * which page/profile.js reads:
 *
 *	#counts   the overview's blocks, as packed numbers; written while the counts are read
 *	#tree     the nodes and sites that those refer to, as packed columns
 *	#profile  names and all the rest, as JSON
 */
#include <inttypes.h>

#include "libop/base/buffer.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/format/format.h"
#include "pp/format/json.h"
#include "pp/format/page.h"
#include "pp/query/noise.h"
#include "pp/query/overview.h"
#include "pp/symbol/texts.h"

#define MAX_BUCKETS 600
#define MAX_PROCESSES 500
#define MAX_LINE_LENGTH 200 // Of source text; generated code may be all one line.

struct page {
	FILE *out;
	const struct op_report *report;
	struct op_overview overview;
	struct op_buffer header, body; // Of the block being written.
};

static void page_free(struct page *page)
{
	op_overview_free(&page->overview);
	op_vec_free(&page->header);
	op_vec_free(&page->body);
}

/* Packed numbers */

// Five bits to a character, the lowest first; 32 marks that more follow. From '?' on, there is no
// '<'.
static void pack(struct op_buffer *out, uint64_t value)
{
	op_vec_reserve(out, 13);
	for (; value >= 32; value >>= 5)
		out->at[out->len++] = (uint8_t)('?' + 32 + (value & 31));
	out->at[out->len++] = (uint8_t)('?' + value);
}

// OP_NONE becomes 0.
static void pack_optional(struct op_buffer *out, uint32_t index)
{
	pack(out, (uint32_t)(index + 1));
}

// The weight that each of @block's samples has; 0 if they differ.
static uint64_t common_weight(const struct op_overview_block *block)
{
	uint64_t each = block->cells.at->amount.weight / block->cells.at->amount.samples;
	op_each(cell, &block->cells)
		if (cell->amount.weight != each * cell->amount.samples)
			return 0;
	return each;
}

// Most cells are one sample at a place near the last, and take one or two characters.
static void put_block(void *context, const struct op_overview_block *block)
{
	struct page *page = context;
	struct op_buffer *header = &page->header, *body = &page->body;
	uint64_t each = common_weight(block), place = 0;
	struct op_amount sum = { 0 };
	header->len = body->len = 0;
	op_each(cell, &block->cells) {
		pack(body, (cell->place - place) << 1 | (cell->amount.samples > 1));
		if (cell->amount.samples > 1)
			pack(body, cell->amount.samples);
		if (!each)
			pack(body, cell->amount.weight);
		place = cell->place;
		op_amount_add(&sum, cell->amount);
	}
	pack(header, block->key.pair);
	pack(header, block->key.side - page->overview.comparison.first);
	pack(header, block->key.process);
	pack_optional(header, block->key.state);
	pack_optional(header, block->key.period);
	pack(header, sum.samples);
	pack(header, sum.weight);
	pack(header, each);
	pack(header, body->len);
	fwrite(header->at, 1, header->len, page->out);
	fwrite(body->at, 1, body->len, page->out);
}

// Four columns, each after its length: nodes' parents and names, sites' nodes and lines.
static void put_tree(const struct page *page)
{
	const struct op_overview *overview = &page->overview;
	__auto_type nodes = &overview->stacks.nodes;
	op_autovec struct op_buffer out = { 0 };
	pack(&out, nodes->len);
	for (uint32_t i = 0; i < nodes->len; i++)
		pack(&out, i - nodes->at[i].parent); // The root's is OP_NONE, which is -1.
	pack(&out, nodes->len);
	op_each(node, nodes)
		pack(&out, node->name);
	pack(&out, overview->sites.len);
	op_each(site, &overview->sites)
		pack(&out, site->key.node);
	pack(&out, overview->sites.len);
	op_each(site, &overview->sites)
		pack_optional(&out, site->key.line);
	fwrite(out.at, 1, out.len, page->out);
}

/* JSON */

static struct json_object *add_array(struct json_object *object, const char *name)
{
	return op_json_add(object, name, json_object_new_array());
}

static struct json_object *push_object(struct json_object *array)
{
	struct json_object *object = json_object_new_object();
	json_object_array_add(array, object);
	return object;
}

static void add_runs(const struct op_overview *overview, struct json_object *profile)
{
	const struct op_comparison *comparison = &overview->comparison;
	struct json_object *runs = add_array(profile, "runs");
	for (enum op_side side = comparison->first; side < OP_SIDES; side++) {
		const struct op_query *query = comparison->query[side];
		struct json_object *run = push_object(runs);
		op_autofree char *name = op_text_join(&query->spec->words, " ");
		op_json_add(run, "name", op_json_text(*name ? name : "session:current"));
		op_json_add_number(run, "start", query->span.first / OP_SECOND);
		op_json_add_number(run, "buckets", overview->periods[side]);
		op_json_add_number(run, "repetitions", op_query_runs(query));
	}
}

static void add_gaps(const struct op_tally *tally, struct json_object *gaps)
{
	op_json_add_number(gaps, "lost", tally->lost);
	op_json_add_number(gaps, "damaged", tally->damaged);
	op_json_add_number(gaps, "expired", tally->expired);
	op_json_add_number(gaps, "throttled_ns", tally->throttled_ns);
	op_json_add_number(gaps, "unsampled_ns", tally->unsampled_ns);
}

static void add_events(const struct op_overview *overview, struct json_object *profile)
{
	const struct op_comparison *comparison = &overview->comparison;
	struct json_object *events = add_array(profile, "events");
	for (uint32_t i = 0; i < comparison->pairs.len; i++) {
		const struct op_event_pair *pair = &comparison->pairs.at[i];
		const struct op_event *event = op_comparison_event(comparison, i);
		struct json_object *object = push_object(events);
		op_json_add(object, "name", op_json_text(pair->title));
		op_json_add(object, "timed",
			    json_object_new_boolean(op_event_unit(event) != OP_UNIT_EVENTS));
		op_json_add(object, "weighted",
			    json_object_new_boolean(op_event_is_weighted(event)));
		op_json_add(object, "stacks", json_object_new_boolean(overview->has_callers.at[i]));
		struct json_object *gaps = add_array(object, "gaps");
		for (enum op_side side = comparison->first; side < OP_SIDES; side++)
			add_gaps(op_profile_tally(&comparison->query[side]->profile,
						  pair->event[side]),
				 push_object(gaps));
	}
}

static void add_choices(const struct op_overview *overview, struct json_object *profile)
{
	struct json_object *processes = add_array(profile, "processes");
	op_each(process, &overview->processes)
		json_object_array_add(processes, op_json_text(process->key));
	bool any_wall = false;
	for (uint32_t i = 0; i < overview->comparison.pairs.len; i++)
		any_wall |= op_event_unit(op_comparison_event(&overview->comparison, i)) ==
			    OP_UNIT_WALL_NS;
	struct json_object *states = add_array(profile, "states");
	for (enum op_state state = 0; any_wall && state < OP_STATE_COUNT; state++)
		json_object_array_add(states, op_json_text(op_state_name(state)));
}

// Which family of colours a frame gets.
static const char *kind_name(enum op_image_kind kind)
{
	static const char *const names[OP_IMAGE_KIND_COUNT] = {
		[OP_IMAGE_FILE] = "user",     [OP_IMAGE_VDSO] = "user",
		[OP_IMAGE_ANON] = "jit",      [OP_IMAGE_LANGUAGE] = "language",
		[OP_IMAGE_KERNEL] = "kernel", [OP_IMAGE_MODULE] = "kernel",
		[OP_IMAGE_GUEST] = "kernel",  [OP_IMAGE_XEN] = "kernel",
	};
	return names[kind] ?: "other";
}

static void add_functions(const struct op_stack_tree *tree, struct json_object *profile)
{
	struct json_object *functions = op_json_add(profile, "functions", json_object_new_object());
	struct json_object *names = add_array(functions, "name");
	struct json_object *kinds = add_array(functions, "kind");
	struct json_object *image_of = add_array(functions, "image");
	op_automap struct OP_MAP(const char *, bool) images = { 0 };
	int64_t truncated = -1;
	op_each(name, &tree->names) {
		json_object_array_add(names, op_json_text(name->key.text));
		json_object_array_add(kinds, op_json_text(kind_name(name->value)));
		json_object_array_add(image_of, json_object_new_uint64(op_map_intern(
							&images, name->key.image ?: "")));
		if (!name->key.image && op_streq(name->key.text, OP_TRUNCATED_NAME))
			truncated = name - tree->names.at;
	}
	op_json_add(profile, "truncated", json_object_new_int64(truncated));
	struct json_object *paths = add_array(profile, "images");
	op_each(image, &images)
		json_object_array_add(paths, op_json_text(image->key));
}

static void add_lines(const struct page *page, struct json_object *profile)
{
	const struct op_overview *overview = &page->overview;
	struct json_object *lines = op_json_add(profile, "lines", json_object_new_object());
	struct json_object *places = add_array(lines, "place"), *texts = add_array(lines, "text");
	op_scoped(op_source_texts_free) struct op_source_texts sources = {
		{ page->report->query->options->root }
	};
	op_each(line, &overview->lines) {
		const char *file = overview->files.at[line->key.file].key;
		op_autofree char *place =
			op_format("%s:%" PRIu64, op_path_base(file), line->key.number);
		const char *whole = op_source_texts_line(&sources, file, line->key.number) ?: "";
		op_autofree char *text = op_strndup(whole + strspn(whole, " \t"), MAX_LINE_LENGTH);
		json_object_array_add(places, op_json_text(place));
		json_object_array_add(texts, op_json_text(text));
	}
	size_t missing = 0;
	op_each(file, &sources.files)
		missing += !file->value.found;
	if (missing && missing == sources.files.len)
		op_warn("--source: no source file is at its recorded path, so lines have no text");
}

static void put_profile(const struct page *page)
{
	const struct op_overview *overview = &page->overview;
	struct json_object *profile = json_object_new_object();
	add_runs(overview, profile);
	op_json_add(profile, "sigmas", json_object_new_int(OP_NOISE_SIGMAS));
	op_json_add(profile, "step", json_object_new_double((double)overview->period / OP_SECOND));
	add_events(overview, profile);
	add_choices(overview, profile);
	add_functions(&overview->stacks, profile);
	if (page->report->source)
		add_lines(page, profile);

	// Without '<', the HTML parser sees no tag and no comment in a name.
	for (const char *at =
		     json_object_to_json_string_ext(profile, JSON_C_TO_STRING_NOSLASHESCAPE);
	     *at; at++)
		if (*at == '<')
			fputs("\\u003c", page->out);
		else
			putc_unlocked(*at, page->out);
	json_object_put(profile);
}

struct op_error *op_write_html(const struct op_report *report, FILE *out)
{
	op_scoped(page_free) struct page page = { out, report };
	struct op_overview_request request = { op_report_stacks(report), MAX_BUCKETS, MAX_PROCESSES,
					       report->source };
	op_keys_add(&request.view.stack_keys, OP_KEY_FUNCTION);
	OP_TRY(op_overview_plan(&page.overview, &request));

	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n%s<style>\n%s</style>\n</head>\n",
		page_head, page_style);
	fprintf(out, "<body>\n%s<script id=\"counts\" type=\"text/plain\">", page_body);
	op_overview_read(&page.overview, put_block, &page);
	fputs("</script>\n<script id=\"tree\" type=\"text/plain\">", out);
	put_tree(&page);
	fputs("</script>\n<script id=\"profile\" type=\"application/json\">", out);
	put_profile(&page);
	fprintf(out, "</script>\n<script>\n\"use strict\";\n%s</script>\n</body>\n</html>\n",
		page_script);
	return NULL;
}
