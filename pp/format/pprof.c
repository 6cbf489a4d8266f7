/*
 * --format=pprof: a gzipped perftools.profiles.Profile.
 *
 * Each event has two values, its samples and its cost. Addresses are file offsets, in mappings that
 * start at 0. A baseline is written as pprof's -diff_base would: negated, and with a label.
 */
#include <zlib.h>

#include "libop/base/text.h"
#include "pp/format/format.h"
#include "pp/format/protobuf.h"
#include "pp/query/stacks.h"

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

struct sample {
	uint32_t group, stack;
};

struct sample_sum {
	struct op_change change;
	const struct op_count *example;
};

/** An id is an index in one of these maps, plus one. */
struct pprof {
	struct op_buffer out;
	struct op_comparison comparison;
	struct op_keys labels;
	struct op_pool pool;
	struct OP_MAP(const char *, bool) strings;
	struct OP_MAP(struct mapping, uint64_t) mappings; // To the highest address.
	struct OP_MAP(struct function, bool) functions;
	struct OP_MAP(struct location, bool) locations;
};

static void pprof_free(struct pprof *p)
{
	op_vec_free(&p->out);
	op_comparison_free(&p->comparison);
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

static void add_line(struct pprof *p, struct op_buffer *location, const struct op_activation *call,
		     const char *unnamed)
{
	struct function function = {
		string(p, op_comparison_function(&p->comparison, call->name) ?: unnamed),
		string(p, call->mangled),
		string(p, call->location.file),
	};
	uint64_t id = op_map_intern(&p->functions, function) + 1;
	op_protobuf_record(location, LOCATION_LINE, id, call->location.line);
}

static void describe_frame(struct pprof *p, enum op_side side, uint32_t index,
			   struct op_buffer *location)
{
	struct op_query *query = p->comparison.query[side];
	const struct op_frame *frame = op_profile_frame(&query->profile, index);
	const struct op_image *image = op_profile_image(&query->profile, frame->image);
	op_protobuf_number(location, LOCATION_MAPPING_ID, add_mapping(p, image, frame->offset));
	op_protobuf_number(location, LOCATION_ADDRESS, frame->offset);

	op_autofree char *unnamed =
		op_stacks_placeholder(op_comparison_image(&p->comparison, side, image->name));
	op_autovec struct op_activations calls = { 0 };
	op_stacks_expand(query, index, true, &calls);
	while (calls.len)
		add_line(p, location, &calls.at[--calls.len], unnamed);
}

/** @frame may be OP_TRUNCATED. */
static uint64_t add_location(struct pprof *p, enum op_side side, uint32_t frame)
{
	struct location key = { .image = OP_TRUNCATED };
	if (frame != OP_TRUNCATED) {
		const struct op_frame *at =
			op_profile_frame(&p->comparison.query[side]->profile, frame);
		key = (struct location){ at->offset, at->image, side };
	}
	size_t known = p->locations.len;
	uint64_t id = op_map_intern(&p->locations, key) + 1;
	if (id <= known)
		return id;

	op_autovec struct op_buffer location = { 0 };
	op_protobuf_number(&location, LOCATION_ID, id);
	if (frame == OP_TRUNCATED)
		add_line(p, &location, &(struct op_activation){ 0 }, OP_TRUNCATED_NAME);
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

static void add_sample(struct pprof *p, enum op_side side, const struct sample_sum *sum)
{
	struct op_query *query = p->comparison.query[side];
	op_autovec struct op_buffer sample = { 0 }, list = { 0 };
	for (uint32_t frame = sum->example->stack; frame != OP_NONE;) {
		op_buffer_varint(&list, add_location(p, side, frame));
		frame = frame == OP_TRUNCATED ? OP_NONE
					      : op_profile_frame(&query->profile, frame)->caller;
	}
	op_protobuf_move(&sample, SAMPLE_LOCATION_ID, &list);

	uint64_t cost = (uint64_t)OP_MIN(sum->change.cost[side], (double)INT64_MAX);
	op_each(pair, &p->comparison.pairs) {
		uint64_t sign = pair->event[side] != sum->example->event ? 0
				: side == OP_AFTER			 ? 1
									 : -1;
		op_buffer_varint(&list, sign * sum->change.samples[side]);
		op_buffer_varint(&list, sign * cost);
	}
	op_protobuf_move(&sample, SAMPLE_VALUE, &list);

	for (size_t i = 0; i < p->labels.len; i++) {
		op_autofree char *text =
			op_value_text(op_key_value(query, p->labels.at[i], sum->example));
		add_label(p, &sample, op_key_name(p->labels.at[i]), text);
	}
	if (side == OP_BEFORE)
		add_label(p, &sample, "pprof::base", "true");
	op_protobuf_move(&p->out, SAMPLE, &sample);
}

static void add_samples(struct pprof *p, enum op_side side)
{
	struct op_query *query = p->comparison.query[side];
	op_auto(op_grouper) grouper = op_grouper_new(query, &p->labels);
	op_automap struct OP_MAP(struct sample, struct sample_sum) sums = { 0 };
	op_each(count, &query->profile.counts) {
		if (op_comparison_pair(&p->comparison, side, count->event) == OP_NONE)
			continue;
		struct sample_sum *sum = op_map_slot(
			&sums, (struct sample){ op_grouper_group(grouper, count), count->stack });
		sum->example = count;
		op_comparison_add(&p->comparison, side, count, &sum->change);
	}
	op_each(sum, &sums)
		add_sample(p, side, &sum->value);
}

static void add_type(struct pprof *p, unsigned field, const char *type, const char *unit)
{
	uint64_t type_index = string(p, type), unit_index = string(p, unit);
	op_protobuf_record(&p->out, field, type_index, unit_index);
}

static void add_types(struct pprof *p)
{
	add_type(p, SAMPLE_TYPE, "samples", "count");
	op_protobuf_number(&p->out, DEFAULT_SAMPLE_TYPE, string(p, "samples"));
	for (uint32_t i = 0; i < p->comparison.pairs.len; i++) {
		const struct op_event *event = op_comparison_event(&p->comparison, i);
		bool is_clock = event->flags & OP_EVENT_CLOCK;
		const char *type = is_clock && i == 0 ? "cpu" : event->name;
		const char *unit = is_clock ? "nanoseconds" : "count";
		if (i > 0) {
			op_autofree char *samples = op_format("%s_samples", event->name);
			add_type(p, SAMPLE_TYPE, samples, "count");
		} else if (!(event->flags & OP_EVENT_FREQUENCY)) {
			add_type(p, PERIOD_TYPE, type, unit);
			op_protobuf_number(&p->out, PERIOD, event->count);
		}
		add_type(p, SAMPLE_TYPE, type, unit);

		uint64_t lost = op_profile_tally(&p->comparison.query[OP_AFTER]->profile,
						 p->comparison.pairs.at[i].event[OP_AFTER])
					->lost;
		op_autofree char *comment =
			op_format("%s: %ju samples lost", event->name, (uintmax_t)lost);
		if (lost)
			op_protobuf_number(&p->out, COMMENT, string(p, comment));
	}
}

static void add_time(struct pprof *p, const struct op_extent *extent)
{
	if (extent->first < extent->end) {
		op_protobuf_number(&p->out, TIME_NANOS, extent->first);
		op_protobuf_number(&p->out, DURATION_NANOS, extent->end - extent->first);
	}
}

/** pprof takes the first mapping for the main program. */
static void add_main_mapping(struct pprof *p, const struct op_profile *profile)
{
	op_automap struct OP_MAP(uint32_t, uint64_t) apps = { 0 };
	uint32_t busiest = OP_NONE;
	uint64_t most = 0;
	op_each(count, &profile->counts) {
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

static struct op_keys labels_of(const struct op_report *report)
{
	static const struct op_keys usual = {
		{ OP_KEY_COMM, OP_KEY_TGID, OP_KEY_TID, OP_KEY_CGROUP, OP_KEY_CONTAINER,
		  OP_KEY_HOST },
		6,
	};
	const struct op_keys *keys = report->grouped ? &report->keys : &usual;
	struct op_keys labels = { 0 };
	for (size_t i = 0; i < keys->len; i++)
		if (!op_key_varies_in_stack(keys->at[i]))
			op_keys_add(&labels, keys->at[i]);
	return labels;
}

unsigned op_pprof_needs(const struct op_report *report)
{
	struct op_keys labels = labels_of(report);
	return OP_NEEDS_ADDRESS | OP_NEEDS_CALLERS | OP_NEEDS_PROGRAM | op_keys_needs(&labels);
}

struct op_error *op_write_pprof(const struct op_report *report, FILE *out)
{
	op_scoped(pprof_free) struct pprof p = { .labels = labels_of(report) };
	OP_TRY(op_comparison_init(&p.comparison, report->baseline, report->query));
	string(&p, ""); // It must come first.
	add_types(&p);
	add_time(&p, &report->query->extent);
	add_main_mapping(&p, &report->query->profile);
	for (enum op_side side = p.comparison.first; side < OP_SIDES; side++)
		add_samples(&p, side);
	add_tables(&p);
	return write_gzip(&p.out, out);
}
