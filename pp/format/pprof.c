/*
 * --format=pprof: a gzipped perftools.profiles.Profile.
 *
 * Each event has two values, its samples and its weight. Addresses are file offsets, in mappings
 * that start at 0. A baseline is written as pprof's -diff_base would: negated, and with a label.
 */
#include <zlib.h>

#include "libop/base/text.h"
#include "pp/format/format.h"
#include "pp/format/protobuf.h"
#include "pp/query/names.h"

/* Field numbers, from profile.proto. */
enum {
	SAMPLE_TYPE = 1,
	SAMPLE,
	MAPPING,
	LOCATION,
	FUNCTION,
	STRING_TABLE,
	TIME_NANOS = 9,
	DURATION_NANOS,
	PERIOD_TYPE,
	PERIOD,
	COMMENT,
	DEFAULT_SAMPLE_TYPE,
};
enum {
	SAMPLE_LOCATION_ID = 1,
	SAMPLE_VALUE,
	SAMPLE_LABEL
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING_ID,
	LOCATION_ADDRESS,
	LOCATION_LINE
};

struct mapping {
	uint64_t file, build_id; // Strings.
};

struct function {
	uint64_t name, mangled, file;
};

struct location {
	uint64_t offset;
	uint32_t image, side;
};

/** An id is an index in one of these maps, plus one. */
struct pprof {
	struct op_buffer out;
	struct op_view view; // Its keys are the labels.
	bool split_unnamed, asked_for_state;
	struct op_pool pool;
	struct OP_MAP(const char *, bool) strings;
	struct OP_MAP(struct mapping, uint64_t) mappings; // To the highest address.
	struct OP_MAP(struct function, bool) functions;
	struct OP_MAP(struct location, bool) locations;
};

static void pprof_free(struct pprof *p)
{
	op_vec_free(&p->out);
	op_view_free(&p->view);
	op_pool_free(&p->pool);
	op_map_free(&p->strings);
	op_map_free(&p->mappings);
	op_map_free(&p->functions);
	op_map_free(&p->locations);
}

static uint64_t string(struct pprof *p, const char *text)
{
	return op_map_intern(&p->strings, op_pool_intern(&p->pool, text ?: ""));
}

static uint64_t add_mapping(struct pprof *p, const struct op_image *image, uint64_t offset)
{
	struct mapping mapping = { string(p, image->name), string(p, image->build_id) };
	uint32_t index = op_map_intern(&p->mappings, mapping);
	p->mappings.at[index].value = OP_MAX(p->mappings.at[index].value, offset);
	return index + 1;
}

static void add_line(struct pprof *p, struct op_buffer *location, const char *name,
		     const char *mangled, struct op_location source)
{
	// pprof takes a name that equals its system name for raw, and cuts "<module>" to nothing.
	if (op_streq(name, mangled) && strpbrk(name, "<>[]"))
		mangled = NULL;
	struct function function = { string(p, name), string(p, mangled), string(p, source.file) };
	uint64_t id = op_map_intern(&p->functions, function) + 1;
	op_protobuf_record(location, LOCATION_LINE, id, source.line);
}

static void describe_frame(struct pprof *p, enum op_side side, uint32_t index,
			   struct op_buffer *location)
{
	struct op_query *query = p->view.comparison.query[side];
	const struct op_frame *frame = op_profile_frame(&query->profile, index);
	const struct op_image *image = op_profile_image(&query->profile, frame->image);
	op_protobuf_number(location, LOCATION_MAPPING_ID, add_mapping(p, image, frame->offset));
	op_protobuf_number(location, LOCATION_ADDRESS, frame->offset);

	for (size_t depth = op_query_calls(query, index).len; depth--;) {
		struct op_call call = op_query_calls(query, index).at[depth];
		add_line(p, location,
			 op_comparison_call(&p->view.comparison, side, index, &call,
					    p->split_unnamed),
			 call.mangled, op_query_call_location(query, index, depth));
	}
}

/** @frame may be OP_TRUNCATED. */
static uint64_t add_location(struct pprof *p, enum op_side side, uint32_t frame)
{
	struct location key = { .image = OP_TRUNCATED };
	if (frame != OP_TRUNCATED) {
		const struct op_frame *at =
			op_profile_frame(&p->view.comparison.query[side]->profile, frame);
		key = (struct location){ at->offset, at->image, side };
	}
	size_t known = p->locations.len;
	uint64_t id = op_map_intern(&p->locations, key) + 1;
	if (id <= known)
		return id;

	op_autovec struct op_buffer location = { 0 };
	op_protobuf_number(&location, LOCATION_ID, id);
	if (frame == OP_TRUNCATED)
		add_line(p, &location, OP_TRUNCATED_NAME, NULL, (struct op_location){ 0 });
	else
		describe_frame(p, side, frame, &location);
	op_protobuf_move(&p->out, LOCATION, &location);
	return id;
}

static void add_label(struct pprof *p, struct op_buffer *labels, const char *key, const char *text)
{
	if (!text || !*text)
		return;
	uint64_t key_index = string(p, key), text_index = string(p, text);
	op_protobuf_record(labels, SAMPLE_LABEL, key_index, text_index);
}

static void add_sample(struct pprof *p, const struct op_entry *entry)
{
	enum op_side side = op_row_side(entry->row);
	struct op_query *query = p->view.comparison.query[side];
	op_autovec struct op_buffer sample = { 0 }, list = { 0 };
	for (uint32_t frame = op_row_frame(entry->row); frame != OP_NONE;) {
		op_buffer_varint(&list, add_location(p, side, frame));
		frame = frame == OP_TRUNCATED ? OP_NONE
					      : op_profile_frame(&query->profile, frame)->caller;
	}
	op_protobuf_move(&sample, SAMPLE_LOCATION_ID, &list);

	struct op_amount amount = op_cell_amount(&p->view.table, entry->cell, side);
	for (uint32_t column = 0; column < p->view.comparison.pairs.len; column++) {
		uint64_t sign = column != entry->cell->column ? 0 : side == OP_AFTER ? 1 : -1;
		op_buffer_varint(&list, sign * amount.samples);
		op_buffer_varint(&list, sign * OP_MIN(amount.weight, INT64_MAX));
	}
	op_protobuf_move(&sample, SAMPLE_VALUE, &list);

	const struct op_keys *labels = &p->view.request.keys;
	bool has_states =
		op_event_unit(op_view_event(&p->view, entry->cell->column)) == OP_UNIT_WALL_NS;
	for (const enum op_key *key = labels->at; key < labels->at + labels->len; key++) {
		op_autofree char *text = op_value_text(op_view_value(&p->view, entry->row, *key));
		if (*key != OP_KEY_STATE || has_states || p->asked_for_state)
			add_label(p, &sample, op_key_name(*key), text);
	}
	if (side == OP_BEFORE)
		add_label(p, &sample, "pprof::base", "true");
	op_protobuf_move(&p->out, SAMPLE, &sample);
}

static void add_type(struct pprof *p, unsigned field, const char *type, const char *unit)
{
	uint64_t type_index = string(p, type), unit_index = string(p, unit);
	op_protobuf_record(&p->out, field, type_index, unit_index);
}

// pprof's tools know the first event's time by the names "cpu" and "wall".
static const char *weight_type(const struct pprof *p, uint32_t column)
{
	enum op_unit unit = op_event_unit(op_view_event(&p->view, column));
	bool first_of_unit = true;
	for (uint32_t i = 0; i < column; i++)
		first_of_unit &= op_event_unit(op_view_event(&p->view, i)) != unit;
	if (unit == OP_UNIT_CPU_NS && column == 0)
		return "cpu";
	return unit == OP_UNIT_WALL_NS && first_of_unit ? "wall"
							: p->view.comparison.pairs.at[column].title;
}

static bool samples_weigh_alike(const struct op_comparison *comparison)
{
	const struct op_event_pair *pair = comparison->pairs.at;
	const struct op_event *event = op_comparison_event(comparison, 0);
	const struct op_event *first = op_profile_event(
		&comparison->query[comparison->first]->profile, pair->event[comparison->first]);
	return !op_event_is_weighted(event) && !op_event_is_weighted(first) &&
	       !pair->mixes_periods && op_event_period(event) == op_event_period(first);
}

static void add_types(struct pprof *p)
{
	add_type(p, SAMPLE_TYPE, "samples", "count");
	bool by_weight = p->view.comparison.pairs.len && !samples_weigh_alike(&p->view.comparison);
	op_protobuf_number(&p->out, DEFAULT_SAMPLE_TYPE,
			   string(p, by_weight ? weight_type(p, 0) : "samples"));
	for (uint32_t i = 0; i < p->view.comparison.pairs.len; i++) {
		const struct op_event *event = op_view_event(&p->view, i);
		const char *title = p->view.comparison.pairs.at[i].title, *type = weight_type(p, i);
		const char *unit = op_event_unit(event) == OP_UNIT_EVENTS ? "count" : "nanoseconds";
		if (i > 0) {
			op_autofree char *samples = op_format("%s_samples", title);
			add_type(p, SAMPLE_TYPE, samples, "count");
		} else if (!(event->flags & OP_EVENT_FREQUENCY)) {
			add_type(p, PERIOD_TYPE, type, unit);
			op_protobuf_number(&p->out, PERIOD, event->count);
		}
		add_type(p, SAMPLE_TYPE, type, unit);

		uint64_t lost = op_profile_tally(&p->view.comparison.query[OP_AFTER]->profile,
						 p->view.comparison.pairs.at[i].event[OP_AFTER])
					->lost;
		op_autofree char *comment =
			op_format("%s: %ju samples lost", title, (uintmax_t)lost);
		if (lost)
			op_protobuf_number(&p->out, COMMENT, string(p, comment));
	}
}

static void add_time(struct pprof *p, const struct op_time_span *span)
{
	if (span->first < span->end) {
		op_protobuf_number(&p->out, TIME_NANOS, span->first);
		op_protobuf_number(&p->out, DURATION_NANOS, span->end - span->first);
	}
}

/** pprof takes the first mapping for the main program. */
static void add_main_mapping(struct pprof *p, const struct op_query *query)
{
	const struct op_profile *profile = &query->profile;
	op_automap struct OP_MAP(uint32_t, uint64_t) apps = { 0 };
	uint32_t busiest = OP_NONE;
	uint64_t most = 0;
	op_each(count, &query->counts) {
		uint32_t app = op_profile_task(profile, count->task)->app;
		uint64_t samples = *op_map_slot(&apps, app) += count->samples;
		if (app != OP_NONE && samples > most) {
			busiest = app;
			most = samples;
		}
	}
	if (busiest != OP_NONE)
		add_mapping(p, op_profile_image(profile, busiest), 0);
}

static void add_tables(struct pprof *p)
{
	uint64_t id = 0;
	op_each(mapping, &p->mappings) {
		id++;
		uint64_t limit = OP_MAX(mapping->value, mapping->value + 1);
		// The four flags say that no reader need look for names, files, lines or inlined
		// calls.
		op_protobuf_record(&p->out, MAPPING, id, 0, limit, 0, mapping->key.file,
				   mapping->key.build_id, true, true, true, true);
	}
	id = 0;
	op_each(function, &p->functions) {
		id++;
		op_protobuf_record(&p->out, FUNCTION, id, function->key.name, function->key.mangled,
				   function->key.file);
	}
	op_each(text, &p->strings) {
		op_autofree char *utf8 = op_text_printable(text->key, "");
		op_protobuf_bytes(&p->out, STRING_TABLE, utf8, strlen(utf8));
	}
}

static struct op_error *write_gzip(const struct op_buffer *data, FILE *out)
{
	enum {
		GZIP_HEADER = 16,
		MEMORY_LEVEL = 8
	};
	if (data->len > INT32_MAX)
		return op_error_hint(op_error_new("a pprof profile cannot be larger than 2 GiB"),
				     "Select less, or keep fewer labels with --group-by.");
	z_stream stream = { .next_in = data->at, .avail_in = data->len };
	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + GZIP_HEADER,
			 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		return op_error_new("zlib cannot start compressing");
	for (int status = Z_OK; status == Z_OK;) {
		uint8_t block[1 << 16];
		stream.next_out = block;
		stream.avail_out = sizeof(block);
		status = deflate(&stream, Z_FINISH);
		fwrite(block, 1, sizeof(block) - stream.avail_out, out);
	}
	deflateEnd(&stream);
	return NULL;
}

static struct op_view_request request_of(const struct op_report *report)
{
	static const struct op_keys usual = {
		{ OP_KEY_COMM, OP_KEY_TGID, OP_KEY_TID, OP_KEY_CGROUP, OP_KEY_CONTAINER,
		  OP_KEY_HOST },
		6,
	};
	struct op_keys labels = op_keys_filter(&report->keys, false);
	// Without --group-by, or with only `function`, which is about names.
	if (!report->grouped || (report->keys.len == 1 && report->keys.at[0] == OP_KEY_FUNCTION))
		labels = usual;
	op_keys_add(&labels, OP_KEY_STATE);
	return (struct op_view_request){ report->baseline, report->query, labels,
					 .stacks = OP_STACKS_RAW };
}

unsigned op_pprof_needs(const struct op_report *report)
{
	struct op_view_request request = request_of(report);
	return op_view_needs(&request) | OP_NEEDS_PROGRAM;
}

struct op_error *op_write_pprof(const struct op_report *report, FILE *out)
{
	op_scoped(pprof_free) struct pprof p = {
		.split_unnamed = op_keys_have(&report->keys, OP_KEY_FUNCTION),
		.asked_for_state = op_keys_have(&report->keys, OP_KEY_STATE),
	};
	OP_TRY(op_view_build(&p.view, request_of(report)));
	string(&p, ""); // It must come first.
	add_types(&p);
	add_time(&p, &report->query->span);
	add_main_mapping(&p, report->query);
	op_each(entry, &p.view.entries)
		add_sample(&p, entry);
	add_tables(&p);
	return write_gzip(&p.out, out);
}
