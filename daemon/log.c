// Writes the log under a lock, and starts a new file when it has grown too large.
#include "daemon/log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

#define MAX_LOG_SIZE (4 << 20)
#define RESERVED_SIZE (32 << 10)

static struct {
	pthread_mutex_t mutex;
	const struct op_session *session;
	const char *name;
	int fd;
	bool is_stderr;
} state = { .mutex = PTHREAD_MUTEX_INITIALIZER, .fd = -1 };

static struct op_error *reopen(void)
{
	int fd = -1;
	OP_TRY(op_session_open_file(state.session->samples_fd, state.session->samples, state.name,
				    O_WRONLY | O_CREAT | O_APPEND, &fd));
	op_close(&state.fd);
	state.fd = fd;
	if (state.is_stderr)
		dup2(fd, STDERR_FILENO);
	return NULL;
}

static void append(const char *line)
{
	if (lseek(state.fd, 0, SEEK_END) > MAX_LOG_SIZE) {
		op_autofree char *old = op_format("%s.old", state.name);
		renameat(state.session->samples_fd, state.name, state.session->samples_fd, old);
		op_error_free(reopen());
	}
	// A log has nowhere to report its own failure.
	op_error_free(op_fd_write(state.fd, state.name, line, strlen(line)));
	// Hold some room past the end, so that it can still say that the disk is full.
	off_t end = lseek(state.fd, 0, SEEK_END);
	fallocate(state.fd, FALLOC_FL_KEEP_SIZE, end, RESERVED_SIZE);
}

OP_PRINTF(2, 0) static void write_line(const char *prefix, const char *format, va_list args)
{
	op_autofree char *text = op_vformat(format, args);
	op_autofree char *safe = op_text_printable(text, "\n\t");
	op_autofree char *line = op_format("%s%s\n", prefix, safe);
	pthread_mutex_lock(&state.mutex);
	if (state.fd >= 0)
		append(line);
	pthread_mutex_unlock(&state.mutex);
}

static struct tm local_time(void)
{
	time_t now = time(NULL);
	struct tm parts = { 0 };
	localtime_r(&now, &parts);
	return parts;
}

void op_log(const char *format, ...)
{
	char stamp[64];
	struct tm now = local_time();
	strftime(stamp, sizeof(stamp), "%FT%T%z ", &now);
	va_list args;
	va_start(args, format);
	write_line(stamp, format, args);
	va_end(args);
}

void op_log_plain(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	write_line("", format, args);
	va_end(args);
}

void op_log_dated(const char *what)
{
	char date[64];
	struct tm now = local_time();
	strftime(date, sizeof(date), "%a %b %e %T %Y", &now);
	op_log_plain("%s %s", what, date);
}

void op_log_statistics(const struct op_sampler_stats *stats)
{
	op_log_dated("\nAs of");
	op_log_plain("-- OProfile Statistics --\n"
		     "Nr. sample dumps: %" PRIu64 "\n"
		     "Nr. non-backtrace samples: %" PRIu64 "\n"
		     "Nr. kernel samples: %" PRIu64 "\n"
		     "Nr. samples lost due to buffer overflow: %" PRIu64 "\n"
		     "Nr. samples with no mapping: %" PRIu64 "\n"
		     "Nr. backtraces cut short: %" PRIu64,
		     stats->flushes, stats->samples, stats->kernel_samples, stats->lost,
		     stats->unmapped, stats->truncated);
}

static void log_warning(const char *message)
{
	op_log("warning: %s", message);
	if (!state.is_stderr) {
		op_autofree char *safe = op_text_printable(message, "\n\t");
		fprintf(stderr, "%s: warning: %s\n", program_invocation_short_name, safe);
	}
}

struct op_error *op_log_open(const struct op_session *session, const char *name)
{
	pthread_mutex_lock(&state.mutex);
	bool first = state.fd < 0;
	state.session = session;
	state.name = name;
	struct op_error *err = reopen();
	pthread_mutex_unlock(&state.mutex);
	if (first && !err)
		op_warn_redirect(log_warning);
	return err;
}

void op_log_take_stderr(void)
{
	pthread_mutex_lock(&state.mutex);
	state.is_stderr = dup2(state.fd, STDERR_FILENO) >= 0;
	pthread_mutex_unlock(&state.mutex);
}

void op_log_close(void)
{
	op_warn_redirect(NULL);
	pthread_mutex_lock(&state.mutex);
	op_close(&state.fd);
	pthread_mutex_unlock(&state.mutex);
}
