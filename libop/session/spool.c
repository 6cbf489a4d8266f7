// Writing queued bytes to a segment's file or a pipe, without blocking unless asked to.
#include "libop/session/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

// A flush writes only what the pipe has room for, so this is also the most bytes a second.
#define PIPE_SIZE (1 << 20)

struct op_error *op_spool_open_dir(struct op_spool *spool, const char *dir)
{
	*spool = (struct op_spool){ OP_NO_FOLDER, OP_NO_SEGMENT };
	return op_folder_create(dir, &spool->folder);
}

struct op_error *op_spool_open_stream(struct op_spool *spool, int fd, const char *name)
{
	*spool = (struct op_spool){ OP_NO_FOLDER, { .fd = fd, .path = op_strdup(name) } };
	struct stat st;
	if (fstat(fd, &st) != 0)
		return op_error_errno(errno, "%s", name);
	if (isatty(fd))
		return op_error_hint(op_error_new("%s is a terminal, and a stream is binary", name),
				     "Send it to a file or a pipe.");
	spool->may_block = S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode);
	if (S_ISFIFO(st.st_mode))
		fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
	return NULL;
}

void op_spool_add(struct op_spool *spool, struct op_buffer *bytes, bool ends_segment)
{
	if (!bytes->len)
		return;
	if (!spool->queue.len || op_vec_last(&spool->queue)->ends_segment)
		(void)op_vec_extend(&spool->queue, 1);
	op_buffer_add(&op_vec_last(&spool->queue)->bytes, bytes->at, bytes->len);
	op_vec_last(&spool->queue)->ends_segment = ends_segment;
	spool->backlog += bytes->len;
	bytes->len = 0;
}

// write(), with a closed pipe or a file size limit as an error and not also a signal.
static ssize_t write_quietly(int fd, const void *data, size_t size)
{
	sigset_t signals, old;
	sigemptyset(&signals);
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &signals, &old);
	ssize_t put = write(fd, data, size);
	int failure = errno;
	if (put != (ssize_t)size)
		sigtimedwait(&signals, NULL, &(struct timespec){ 0 });
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	errno = failure;
	return put;
}

/*
 * O_NONBLOCK would reach every process that shares the pipe. Instead, ask whether it has room, and
 * write no more than that promises.
 */
static struct op_error *write_first(struct op_spool *spool, bool wait)
{
	const struct op_buffer *bytes = &spool->queue.at[0].bytes;
	while (spool->written < bytes->len) {
		size_t size = bytes->len - spool->written;
		if (spool->may_block) {
			struct pollfd room = { spool->file.fd, POLLOUT };
			if (TEMP_FAILURE_RETRY(poll(&room, 1, wait ? -1 : 0)) == 0)
				return NULL;
			size = OP_MIN(size, PIPE_BUF);
		}
		ssize_t put = write_quietly(spool->file.fd, bytes->at + spool->written, size);
		if (put < 0 && errno != EINTR && errno != EAGAIN)
			return op_error_errno(errno, "writing %s", spool->file.path);
		spool->written += (size_t)OP_MAX(put, 0);
		spool->backlog -= (size_t)OP_MAX(put, 0);
	}
	return NULL;
}

static struct op_error *begin_file(struct op_spool *spool)
{
	OP_TRY(op_segment_begin(&spool->folder, &spool->file));
	spool->first_unsynced = spool->first_unsynced ?: spool->file.first;
	spool->file_changes++;
	return NULL;
}

static struct op_error *seal_file(struct op_spool *spool)
{
	OP_TRY(op_segment_publish(&spool->folder, &spool->file));
	op_segment_close(&spool->file);
	spool->file_changes++;
	return NULL;
}

struct op_error *op_spool_drain(struct op_spool *spool, bool wait)
{
	while (spool->queue.len) {
		struct op_spooled *first = &spool->queue.at[0];
		if (spool->file.fd < 0)
			OP_TRY(begin_file(spool));
		OP_TRY(write_first(spool, wait));
		if (spool->written < first->bytes.len)
			break;
		if (first->ends_segment && !op_spool_is_stream(spool))
			OP_TRY(seal_file(spool));
		op_vec_free(&first->bytes);
		(void)op_vec_splice(&spool->queue, 0, 1, 0);
		spool->written = 0;
	}
	return NULL;
}

static struct op_error *sync_file(const struct op_segment *file)
{
	if (file->fd >= 0 && fsync(file->fd) != 0 && errno != EINVAL && errno != EROFS)
		return op_error_errno(errno, "writing %s", file->path);
	return NULL;
}

// Sealing does not wait for the disk, so segments sealed since the last sync are due as well.
static struct op_error *sync_sealed(struct op_spool *spool)
{
	op_scoped(op_segments_free) struct op_segments segments = { 0 };
	OP_TRY(op_folder_list(&spool->folder, &segments));
	op_each(segment, &segments) {
		if (segment->open || segment->last < spool->first_unsynced)
			continue;
		// If it has gone, it is in a replacement, which was synced before it was named.
		op_error_free(op_segment_open(&spool->folder, segment));
		OP_TRY(sync_file(segment));
		op_close(&segment->fd);
	}
	return op_folder_sync(&spool->folder);
}

struct op_error *op_spool_sync(struct op_spool *spool)
{
	OP_TRY(sync_file(&spool->file));
	if (spool->first_unsynced)
		OP_TRY(sync_sealed(spool));
	if (spool->first_unsynced)
		spool->first_unsynced = spool->file.fd >= 0 ? spool->file.first : 0;
	return NULL;
}

void op_spool_free(struct op_spool *spool)
{
	op_each(item, &spool->queue)
		op_vec_free(&item->bytes);
	op_vec_free(&spool->queue);
	if (op_spool_is_stream(spool))
		spool->file.fd = -1;
	op_segment_close(&spool->file);
	op_folder_close(&spool->folder);
}
