// Writing one image's samples and calls as gmon.out.
#include "pp/opgprof/gmon.h"

#include <inttypes.h>

#include "pp/symbol/objfile.h"

#define GMON_VERSION 1
#define GMON_SPARE_BYTES 12
#define GMON_UNIT_BYTES 15
#define MAX_BINS (UINT64_C(1) << 29) // A gigabyte of code, and as much output.

enum gmon_tag {
	GMON_HISTOGRAM,
	GMON_ARC,
};

struct hit {
	uint64_t address, samples;
	uint32_t function;
};

struct hits OP_VEC(struct hit);

struct arc {
	uint64_t caller, callee;
};

struct gmon {
	struct op_query *query;
	uint32_t image; // The chosen ones.
	const struct op_event *event;
	bool with_dependent;
	const struct op_objfile *object;
	struct op_buffer *out;
};

static uint32_t image_of(const struct gmon *gmon, uint32_t frame)
{
	return op_query_image(gmon->query, op_profile_frame(&gmon->query->profile, frame)->image);
}

static bool is_in_scope(const struct gmon *gmon, const struct op_count *count)
{
	uint32_t image = image_of(gmon, count->stack);
	return gmon->with_dependent || op_query_app(gmon->query, count->task, image) == image;
}

// Unit masks are merged.
static bool is_of_event(const struct gmon *gmon, const struct op_count *count)
{
	const struct op_event *event = op_profile_event(&gmon->query->profile, count->event);
	return event->name == gmon->event->name && event->count == gmon->event->count;
}

static bool choose(struct gmon *gmon, bool with_dependent)
{
	gmon->with_dependent = with_dependent;
	gmon->event = NULL;
	op_each(count, &gmon->query->counts) {
		if (!is_in_scope(gmon, count))
			continue;
		if (!gmon->event) {
			gmon->event = op_profile_event(&gmon->query->profile, count->event);
			gmon->image = image_of(gmon, count->stack);
			gmon->object = op_symtab_object(op_query_symtab(gmon->query, count->stack));
		}
		if (!is_of_event(gmon, count) || image_of(gmon, count->stack) != gmon->image)
			return false;
	}
	return gmon->event;
}

static void put(const struct gmon *gmon, uint64_t value, size_t width)
{
	op_buffer_uint(gmon->out, value, width, op_objfile_is_big_endian(gmon->object));
}

static void put_address(const struct gmon *gmon, uint64_t address)
{
	put(gmon, address, op_objfile_is_64bit(gmon->object) ? 8 : 4);
}

static void collect_hits(const struct gmon *gmon, struct hits *hits)
{
	op_each(count, &gmon->query->counts)
		if (is_in_scope(gmon, count))
			op_vec_push(hits, (struct hit){ op_query_address(gmon->query, count->stack),
							count->samples,
							op_query_function_at(gmon->query,
									     count->stack) });
}

static void apply_threshold(struct hits *hits, double threshold)
{
	op_automap struct OP_MAP(uint32_t, uint64_t) sums = { 0 };
	uint64_t total = 0;
	op_each(hit, hits) {
		*op_map_slot(&sums, hit->function) += hit->samples;
		total += hit->samples;
	}
	op_each(hit, hits)
		if (100 * (double)*op_map_slot(&sums, hit->function) < threshold * (double)total)
			hit->samples = 0;
}

static void put_bins(const struct gmon *gmon, const struct hits *hits, uint64_t low, uint64_t width,
		     uint64_t count)
{
	op_autofree uint16_t *bins = op_calloc(count, sizeof(*bins));
	uint64_t left_out = 0;
	op_each(hit, hits) {
		uint16_t *bin = &bins[(hit->address - low) / width];
		uint64_t added = OP_MIN(hit->samples, (uint64_t)(UINT16_MAX - *bin));
		*bin += (uint16_t)added;
		left_out += hit->samples - added;
	}
	for (uint64_t i = 0; i < count; i++)
		put(gmon, bins[i], sizeof(*bins));
	if (left_out)
		op_warn("%" PRIu64 " samples are left out: gprof's counts stop at %u an address",
			left_out, UINT16_MAX);
}

static struct op_error *put_histogram(const struct gmon *gmon)
{
	op_autovec struct hits hits = { 0 };
	collect_hits(gmon, &hits);
	uint64_t low = UINT64_MAX, high = 0, width = 8;
	op_each(hit, &hits) {
		low = OP_MIN(low, hit->address);
		high = OP_MAX(high, hit->address);
		width = hit->address % 4 ? 2 : width;
	}
	low -= low % width;
	if ((high - low) / width >= MAX_BINS)
		return op_error_new("the samples in %s span too many addresses for gprof",
				    op_query_image_label(gmon->query, gmon->image));
	uint64_t count = (high - low) / width + 1;

	put(gmon, GMON_HISTOGRAM, 1);
	put_address(gmon, low);
	put_address(gmon, low + count * width);
	put(gmon, count, 4);
	put(gmon, 1, 4); // Samples in a unit,
	op_buffer_add(gmon->out, (char[GMON_UNIT_BYTES]){ "samples" }, GMON_UNIT_BYTES);
	put(gmon, '1', 1); // and the unit's short name.
	apply_threshold(&hits, gmon->query->options->threshold);
	put_bins(gmon, &hits, low, width, count);
	return NULL;
}

/** By frame: the samples whose stack goes through it. The caller frees them. */
static uint64_t *count_passes(const struct gmon *gmon)
{
	const struct op_profile *profile = &gmon->query->profile;
	uint64_t *passes = op_calloc(profile->frames.len, sizeof(*passes));
	const struct op_counts *lists[] = { &gmon->query->counts, &profile->arcs };
	for (size_t i = 0; i < OP_ARRAY_LEN(lists); i++)
		op_each(count, lists[i])
			if (is_of_event(gmon, count))
				passes[count->stack] += count->samples;
	for (size_t i = profile->frames.len; i-- > 0;)
		if (op_frame_has_caller(op_profile_frame(profile, i)))
			passes[op_profile_frame(profile, i)->caller] += passes[i];
	return passes;
}

// gprof expects a return address, but that of a function's last call lies in the next function.
static uint64_t return_address(struct op_query *query, uint32_t frame)
{
	struct op_symtab *table = op_query_symtab(query, frame);
	uint64_t call = op_query_address(query, frame);
	return call + (op_symtab_find(table, call) == op_symtab_find(table, call + 1));
}

static int compare_arcs(const void *left, const void *right, void *context OP_UNUSED)
{
	const struct arc *a = left, *b = right;
	return OP_COMPARE(a->caller, b->caller) ?: OP_COMPARE(a->callee, b->callee);
}

static void put_arcs(const struct gmon *gmon)
{
	struct op_query *query = gmon->query;
	op_autofree uint64_t *passes = count_passes(gmon);
	op_automap struct OP_MAP(struct arc, uint64_t) arcs = { 0 };
	for (uint32_t i = 0; i < query->profile.frames.len; i++) {
		const struct op_frame *frame = op_profile_frame(&query->profile, i);
		if (passes[i] && op_frame_has_caller(frame) && image_of(gmon, i) == gmon->image &&
		    image_of(gmon, frame->caller) == gmon->image)
			*op_map_slot(&arcs, (struct arc){ return_address(query, frame->caller),
							  op_query_address(query, i) }) +=
				passes[i];
	}
	op_vec_sort(&arcs, compare_arcs, NULL); // It is not searched again.
	op_each(arc, &arcs) {
		put(gmon, GMON_ARC, 1);
		put_address(gmon, arc->key.caller);
		put_address(gmon, arc->key.callee);
		put(gmon, OP_MIN(arc->value, UINT32_MAX), 4);
	}
}

struct op_error *op_gmon_build(struct op_query *query, struct op_buffer *out)
{
	struct gmon gmon = { .query = query, .out = out };
	if (!choose(&gmon, false) && !choose(&gmon, true))
		return op_error_legacy("error: specify exactly one binary to process and give an "
				       "event: or count: specification if necessary");
	if (!gmon.object)
		return op_error_new("%s: its file is needed, and was not found",
				    op_query_image_label(query, gmon.image));
	op_buffer_add(out, "gmon", strlen("gmon"));
	put(&gmon, GMON_VERSION, 4);
	op_vec_extend(out, GMON_SPARE_BYTES);
	OP_TRY(put_histogram(&gmon));
	put_arcs(&gmon);
	return NULL;
}
