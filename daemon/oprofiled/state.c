// Opens and closes the daemon's session, and carries out what it is asked to do.
#include "daemon/oprofiled/state.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "daemon/log.h"
#include "libop/base/file.h"

#define LOG_NAME "oprofiled.log"
#define DUMP_MARK "complete_dump"

/** Scripts delete this file and wait for it to come back. */
static struct op_error *mark_dump(const struct op_session *session)
{
	op_autoclose int fd = -1;
	unlinkat(session->fd, DUMP_MARK, 0);
	OP_TRY(op_session_open_file(session->fd, session->dir, DUMP_MARK,
				    O_WRONLY | O_CREAT | O_EXCL, &fd));
	return op_fd_write(fd, DUMP_MARK, "1\n", 2);
}

static struct op_error *attach(struct recorder *recorder)
{
	if (!recorder->detached)
		return NULL;
	struct op_writer *writer = NULL;
	struct op_error *err = op_session_open_writer(
		recorder->session, recorder->arguments->max_size, &op_program_warnings, &writer);
	free(recorder->detached);
	recorder->detached = err ? op_strdup(op_error_message(err)) : NULL;
	if (!err)
		op_sampler_attach(recorder->sampler, writer);
	return err;
}

/** After a failure the sampler keeps its writer, and the counts that are waiting for room. */
static struct op_error *detach(struct recorder *recorder)
{
	if (recorder->detached)
		return NULL;
	OP_TRY(op_sampler_dump(recorder->sampler));
	OP_TRY(op_sampler_detach(recorder->sampler));
	recorder->detached = op_strdup("the session is closed");
	return NULL;
}

static void abandon(struct recorder *recorder)
{
	op_sampler_discard(recorder->sampler);
	if (!recorder->detached)
		recorder->detached = op_strdup("the session is closed");
}

struct op_error *recorder_open(struct recorder *recorder,
			       const struct oprofiled_arguments *arguments)
{
	recorder->arguments = arguments;
	recorder->detached = op_strdup("the session is not yet open");
	OP_TRY(op_session_open(arguments->session_dir, true, &recorder->session));
	OP_TRY(op_lock_take(recorder->session, &recorder->lock));
	OP_TRY(op_log_open(recorder->session, LOG_NAME));
	OP_TRY(op_sampler_open(&arguments->config, &recorder->sampler));
	OP_TRY(attach(recorder));
	OP_TRY(mark_dump(recorder->session));

	op_log_dated("oprofiled started");
	op_log_plain("kernel pointer size: %zu", sizeof(void *));
	op_each(event, &arguments->plan.events)
		op_log("event %s", event->spec);
	if (arguments->plan.notice)
		op_log("%s", arguments->plan.notice);
	return NULL;
}

static void log_statistics(struct recorder *recorder)
{
	struct op_sampler_stats stats = op_sampler_stats(recorder->sampler);
	recorder->samples_logged = stats.samples;
	op_log_statistics(&stats);
}

void recorder_log_progress(struct recorder *recorder)
{
	if (op_sampler_stats(recorder->sampler).samples != recorder->samples_logged)
		log_statistics(recorder);
}

struct op_error *recorder_finish(struct recorder *recorder)
{
	op_sampler_stop(recorder->sampler);
	recorder->sampling = false;
	struct op_error *err = attach(recorder) ?: detach(recorder);
	log_statistics(recorder);
	op_log_dated("oprofiled stopped");
	return err;
}

void recorder_close(struct recorder *recorder)
{
	if (recorder->sampler)
		op_sampler_free(recorder->sampler);
	op_log_close();
	if (recorder->lock)
		op_lock_free(recorder->lock);
	if (recorder->session)
		op_session_free(recorder->session);
	free(recorder->detached);
}

struct op_error *recorder_start(struct recorder *recorder)
{
	if (recorder->sampling)
		return NULL;
	OP_TRY(attach(recorder));
	OP_TRY(op_sampler_start(recorder->sampler));
	recorder->sampling = true;
	op_log("sampling started");
	return NULL;
}

struct op_error *recorder_stop(struct recorder *recorder)
{
	if (recorder->sampling) {
		op_sampler_stop(recorder->sampler);
		op_log("sampling stopped");
	}
	recorder->sampling = false;
	return recorder_dump(recorder);
}

struct op_error *recorder_dump(struct recorder *recorder)
{
	OP_TRY(attach(recorder));
	OP_TRY(op_sampler_dump(recorder->sampler));
	if (recorder->arguments->verbose)
		recorder_log_progress(recorder);
	return mark_dump(recorder->session);
}

struct op_error *recorder_reset(struct recorder *recorder)
{
	// This is how room is made on a full disk, so it cannot depend on a write.
	abandon(recorder);
	struct op_error *err = op_session_reset(recorder->session);
	if (!err)
		op_log("samples/current was reset");
	return op_error_first(err, attach(recorder));
}

struct op_error *recorder_save(struct recorder *recorder, const char *name)
{
	OP_TRY(op_session_check_name(recorder->session, name));
	OP_TRY(attach(recorder));
	OP_TRY(detach(recorder));
	struct op_error *err = op_session_save(recorder->session, name);
	if (!err)
		op_log("samples/current was saved as %s", name);
	return op_error_first(err, attach(recorder));
}

struct op_error *recorder_reopen(struct recorder *recorder)
{
	op_warn_error(op_log_open(recorder->session, LOG_NAME));
	op_log_plain("Received SIGHUP.");
	op_auto(op_error) err = detach(recorder);
	if (op_error_code(err) == ENOENT) // The folder was deleted, which is a script's reset.
		abandon(recorder);
	else if (err)
		return op_steal(&err);
	return attach(recorder);
}

const char *recorder_write_failure(const struct recorder *recorder)
{
	return recorder->detached ? recorder->detached
				  : op_sampler_stats(recorder->sampler).write_failure;
}
