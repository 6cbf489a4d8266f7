// Reading each input, and writing its counts to a session's folder.
#include "pp/opimport/session.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/access.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/session/batch.h"
#include "libop/session/folder.h"
#include "libop/session/lock.h"
#include "pp/query/input.h"

#define ERASE_LINE "\033[K"
#define DRAFT ".import"
#define PROGRESS_INTERVAL (250 * OP_MILLISECOND)

static void show_progress(const char *name, uint64_t done, uint64_t total)
{
	static uint64_t next;
	uint64_t now = op_clock_now(CLOCK_MONOTONIC);
	if (now < next)
		return;
	next = now + PROGRESS_INTERVAL;
	op_autofree char *safe = op_text_printable(op_path_base(name), "");
	fprintf(stderr, ERASE_LINE "%.30s: %.0f MB", safe, (double)done / 1e6);
	if (total)
		fprintf(stderr, " (%.0f%%)", 100 * (double)done / (double)total);
	fputc('\r', stderr); // A warning will write over it.
}

static struct op_error *store_packed(struct op_packed_segments *packed, struct op_profile *profile,
				     struct op_writer *writer)
{
	struct op_batch_writer batches = { writer, profile };
	if (profile->slices.len) // Times count from the first slice, even if it has no samples.
		op_profile_add_slice(&batches.part, *op_profile_slice(profile, 0));
	op_batch_writer_add(&batches, &profile->counts);
	op_packed_segments_scan(packed, profile, NULL, op_batch_writer_add, &batches);
	return op_batch_writer_finish(&batches);
}

static struct op_error *store_input(const struct op_session_import *job, const char *input,
				    struct op_writer *writer, bool *sampled)
{
	op_scoped(op_profile_free) struct op_profile profile = { 0 };
	op_scoped(op_packed_segments_free) struct op_packed_segments packed = { 0 };
	const struct op_reading reading = { &profile, OP_READ_SLICES, .packed = &packed,
					    .warnings = &op_program_warnings };
	const struct op_import import = { &job->search, OP_READ_SLICES, writer,
					  isatty(STDERR_FILENO) ? show_progress : NULL,
					  reading.warnings };
	struct op_error *err = op_input_read(input, &import, &reading);
	if (import.progress)
		fputs(ERASE_LINE, stderr);
	OP_TRY(err);
	if (job->verbose)
		fprintf(stderr, "%zu stack frames in %zu images\n", profile.frames.len,
			profile.images.len);
	*sampled |= profile.frames.len > 0;
	if (packed.len)
		return store_packed(&packed, &profile, writer);
	OP_TRY(op_writer_seal(writer, &profile));
	op_profile_free(&profile);
	return op_writer_sync(writer, &profile);
}

static struct op_error *store_inputs(const struct op_session_import *job,
				     const struct op_strings *inputs, struct op_writer *writer)
{
	bool sampled = false;
	op_each(input, inputs)
		OP_TRY(store_input(job, *input, writer, &sampled));
	if (!sampled)
		op_warn("there are no samples in the input");
	return NULL;
}

static struct op_error *fill_file(const struct op_session_import *job,
				  const struct op_strings *inputs, const struct op_segment *file)
{
	op_auto(op_writer) writer = NULL;
	OP_TRY(op_writer_open_stream(file->fd, file->path, &writer));
	return store_inputs(job, inputs, writer);
}

// As one file, which a rename adds whole or not at all, so that a second try cannot count twice.
static struct op_error *append(const struct op_session_import *job, const struct op_strings *inputs,
			       const struct op_session *session)
{
	op_scoped(op_folder_close) struct op_folder folder = OP_NO_FOLDER;
	op_scoped(op_segment_close) struct op_segment draft = OP_NO_SEGMENT;
	OP_TRY(op_folder_create(session->current, &folder));
	OP_TRY(op_segment_begin_draft(&folder, &draft));
	struct op_error *err = fill_file(job, inputs, &draft) ?: op_segment_append(&folder, &draft);
	if (err)
		op_segment_unlink(&folder, &draft);
	return err;
}

static struct op_error *fill_folder(const struct op_session_import *job,
				    const struct op_strings *inputs, const char *dir)
{
	op_auto(op_writer) writer = NULL;
	OP_TRY(op_writer_open_dir(dir, UINT64_MAX, &op_program_warnings, &writer));
	return store_inputs(job, inputs, writer);
}

// As with operf, the last session becomes "previous"; but only once the new one is whole.
static struct op_error *replace(const struct op_session_import *job,
				const struct op_strings *inputs, struct op_session *session)
{
	op_autofree char *draft = op_path_join(session->samples, DRAFT);
	OP_TRY(op_session_discard(session, DRAFT));
	struct op_error *err = fill_folder(job, inputs, draft);
	if (err)
		return op_error_first(err, op_session_discard(session, DRAFT));
	if (op_samples_exist(session->current))
		OP_TRY(op_session_replace(session, "current", "previous"));
	return op_session_replace(session, DRAFT, "current");
}

struct op_error *op_import_session(const struct op_session_import *job,
				   const struct op_strings *inputs)
{
	op_auto(op_session) session = NULL;
	op_auto(op_lock) lock = NULL;
	OP_TRY(op_session_open(job->session_dir, true, &session));
	OP_TRY(op_lock_take(session, &lock));
	OP_TRY(op_lock_announce(lock));
	op_each(input, inputs) // What was private stays private.
		if (!op_streq(*input, "-") && !op_path_is_world_readable(*input))
			umask(077);
	return job->append ? append(job, inputs, session) : replace(job, inputs, session);
}
