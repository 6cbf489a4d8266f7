// When to encode, hold back and seal, given how much is still waiting to be written.
#include "libop/session/writer.h"

#include "libop/base/clock.h"
#include "libop/codec/encoder.h"
#include "libop/model/merge.h"
#include "libop/session/compact.h"
#include "libop/session/spool.h"

/* When to seal, beside the segment's size. */
#define MAX_AGE (3600 * OP_SECOND)
#define MAX_FOOTPRINT ((uint64_t)16 << 20)
// A short run that stays below this is read in a few hundredths of a second, and needs no totals.
#define TOTALS_FROM_SIZE ((uint64_t)2 << 20)

/*
 * While nothing can be written, counts are encoded as usual up to MAX_BACKLOG bytes. Then they are
 * held in the profile and merged, and encoded when there are still MAX_HELD of them. Past twice
 * MAX_BACKLOG, they are tallied as lost instead.
 */
#define MAX_BACKLOG ((size_t)6 << 20)
#define MAX_HELD ((size_t)1 << 17)

struct op_writer {
	struct op_spool spool;
	struct op_encoder encoder;
	struct op_compactor *compactor; // NULL for a stream.
	uint64_t seal_size;
	uint64_t file_changes; // The spool's, when the compactor was last woken.
	bool wrote; // Any segment at all.
};

struct op_error *op_writer_open_dir(const char *dir, uint64_t max_size,
				    const struct op_warnings *warnings, struct op_writer **ret)
{
	op_auto(op_writer) writer = op_new(struct op_writer);
	OP_TRY(op_spool_open_dir(&writer->spool, dir));
	max_size = max_size ?: OP_DEFAULT_MAX_SIZE;
	writer->seal_size = op_seal_size(max_size);
	writer->compactor = op_compactor_new(&writer->spool.folder, max_size, warnings);
	*ret = op_steal(&writer);
	return NULL;
}

struct op_error *op_writer_open_stream(int fd, const char *name, struct op_writer **ret)
{
	op_auto(op_writer) writer = op_new(struct op_writer);
	OP_TRY(op_spool_open_stream(&writer->spool, fd, name));
	writer->seal_size = op_seal_size(UINT64_MAX);
	*ret = op_steal(&writer);
	return NULL;
}

static struct op_error *drain(struct op_writer *writer, bool wait)
{
	struct op_error *err = op_spool_drain(&writer->spool, wait);
	if (writer->file_changes != writer->spool.file_changes)
		op_compactor_wake(writer->compactor);
	writer->file_changes = writer->spool.file_changes;
	return err;
}

// Give all the counts one slice, and add up those that are then alike.
static void merge_held(struct op_profile *profile)
{
	struct op_slice span = { 0 };
	op_each(count, &profile->counts)
		if (count->slice != OP_NONE)
			op_slice_cover(&span, *op_profile_slice(profile, count->slice));
	uint32_t slice = span.end ? op_profile_add_slice(profile, span) : OP_NONE;
	op_each(count, &profile->counts)
		count->slice = slice;
	op_counts_merge(&profile->counts, 0);
}

static void lose_counts(struct op_profile *profile)
{
	op_each(count, &profile->counts)
		op_profile_tally(profile, count->event)->lost += count->samples;
	profile->counts.len = 0;
}

static void encode(struct op_writer *writer, struct op_profile *profile)
{
	enum op_unused_rows unused = OP_STORE_ALL;
	if (writer->spool.backlog > 2 * MAX_BACKLOG) {
		// No room even for rows: only the number of lost samples is stored.
		lose_counts(profile);
		profile->arcs.len = 0;
		unused = OP_SKIP_ALL_BUT_EVENTS;
	} else if (writer->spool.backlog > MAX_BACKLOG) {
		merge_held(profile);
		unused = OP_SKIP_SLICES;
	}
	struct op_encoder *encoder = &writer->encoder;
	op_encoder_flush(encoder, profile, unused);
	// Sum a little at each flush: doing it all at the seal would leave the rings undrained.
	if (encoder->size >= TOTALS_FROM_SIZE)
		op_encoder_advance_totals(encoder, 2 * encoder->packer.out.len);
	op_spool_add(&writer->spool, &encoder->packer.out, false);
}

static void encode_or_hold(struct op_writer *writer, struct op_profile *profile)
{
	if (writer->spool.backlog > MAX_BACKLOG) {
		if (profile->counts.len < MAX_HELD + MAX_HELD / 2)
			return;
		merge_held(profile);
		if (profile->counts.len < MAX_HELD)
			return;
	}
	if (writer->spool.backlog > 2 * MAX_BACKLOG)
		lose_counts(profile);
	else
		encode(writer, profile);
}

static struct op_error *flush(struct op_writer *writer, struct op_profile *profile, bool wait)
{
	op_error_free(drain(writer, wait)); // If it fails, so will the next.
	encode_or_hold(writer, profile);
	return drain(writer, wait);
}

struct op_error *op_writer_flush(struct op_writer *writer, struct op_profile *profile)
{
	return flush(writer, profile, false);
}

struct op_error *op_writer_sync(struct op_writer *writer, struct op_profile *profile)
{
	OP_TRY(flush(writer, profile, true));
	return op_spool_sync(&writer->spool);
}

static bool tables_are_full(const struct op_profile *profile)
{
	return op_profile_footprint(profile) >= MAX_FOOTPRINT;
}

bool op_writer_wants_seal(const struct op_writer *writer, const struct op_profile *profile)
{
	const struct op_slice *span = &writer->encoder.summary.span;
	bool due = writer->encoder.size >= writer->seal_size || span->end - span->start >= MAX_AGE;
	return tables_are_full(profile) || (due && !writer->spool.backlog);
}

static void end_segment(struct op_writer *writer, struct op_profile *profile, bool long_run)
{
	struct op_encoder *encoder = &writer->encoder;
	encode(writer, profile);
	// A stream needs one segment to be valid, even an empty one.
	if (encoder->size || (!writer->wrote && op_spool_is_stream(&writer->spool)))
		op_encoder_end(encoder, profile, 0, long_run || encoder->size >= TOTALS_FROM_SIZE);
	op_spool_add(&writer->spool, &encoder->packer.out, true);
	op_encoder_free(encoder);
	writer->wrote = true;
}

struct op_error *op_writer_seal(struct op_writer *writer, struct op_profile *profile)
{
	bool asked = op_writer_wants_seal(writer, profile);
	op_error_free(drain(writer, !asked));
	end_segment(writer, profile, asked);
	struct op_error *err = drain(writer, !asked);
	// Only success lets the caller free its tables. The next flush will report the failure.
	if (err && tables_are_full(profile))
		op_error_free(op_steal(&err));
	return err;
}

void op_writer_free(struct op_writer *writer)
{
	if (!writer)
		return;
	op_error_free(drain(writer, true));
	op_compactor_free(writer->compactor);
	op_encoder_free(&writer->encoder);
	op_spool_free(&writer->spool);
	free(writer);
}
