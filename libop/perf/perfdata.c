// Tells perf's three forms of recording apart, and reads each one's records into a replay.
#include "libop/perf/perfdata.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/perf/perffile.h"
#include "libop/perf/perfstream.h"
#include "libop/perf/replay.h"

#define PIPE_HEADER_SIZE 16
#define MAX_HEADER_SIZE 4096
#define PROGRESS_RECORDS 65536

/** One file of the directory form. */
struct part {
	char *path;
	struct op_source source;
	struct op_perf_stream stream;
	uint64_t time; // How far it has been read.
};

struct parts OP_VEC(struct part *);

bool op_perfdata_recognise(struct op_source *source)
{
	static const char magics[][8] = { "PERFILE2", "2ELIFREP", "PERFFILE", "ELIFFREP" };
	struct op_cursor c = op_source_peek(source, sizeof(magics[0]));
	const uint8_t *start = op_cursor_bytes(&c, sizeof(magics[0]));
	for (size_t i = 0; start && i < OP_ARRAY_LEN(magics); i++)
		if (memcmp(start, magics[i], sizeof(magics[i])) == 0)
			return true;
	return false;
}

static void read_records(struct op_replay *replay, const struct op_import *import,
			 struct op_perf_stream *stream)
{
	struct op_record record;
	for (uint64_t count = 1; !replay->failure && op_perf_stream_next(stream, &record);
	     count++) {
		if (stream->payload.size)
			op_perf_info_add_feature(&replay->info, OP_PERF_FEATURE_TRACING,
						 stream->payload);
		op_replay_add(replay, &record);
		if (import->progress && count % PROGRESS_RECORDS == 0)
			import->progress(replay->name, stream->source->offset,
					 stream->end == UINT64_MAX ? 0 : stream->end);
	}
}

static void parts_free(struct parts *parts)
{
	op_each(part, parts) {
		op_perf_stream_free(&(*part)->stream);
		op_source_free(&(*part)->source);
		op_close(&(*part)->source.fd);
		free((*part)->path);
		free(*part);
	}
	op_vec_free(parts);
}

static struct op_error *open_parts(const struct op_replay *replay, struct parts *parts)
{
	op_autofree char *dir = op_path_dir(replay->name);
	op_autostrings struct op_strings names = { 0 };
	OP_TRY(op_dir_list(dir, &names));
	op_each(name, &names) {
		const char *number = op_text_after(*name, "data.");
		if (!number || !op_parse_u64(number, 10, &(uint64_t){ 0 }))
			continue;
		struct part *part = op_new(struct part);
		part->path = op_path_join(dir, *name);
		part->source = op_source_of(-1, part->path);
		part->stream =
			(struct op_perf_stream){ &part->source, UINT64_MAX, replay->info.big_endian,
						 replay->import->warnings };
		op_vec_push(parts, part);
		OP_TRY(op_file_open(part->path, O_RDONLY, &part->source.fd));
	}
	return NULL;
}

// Each thread of `perf record --threads` wrote a file. Read them abreast, always the one that lags.
static struct op_error *read_directory(struct op_replay *replay)
{
	op_scoped(parts_free) struct parts parts = { 0 };
	OP_TRY(open_parts(replay, &parts));
	replay->ignore_rounds = true;
	while (!replay->failure) {
		struct part *last = NULL;
		op_each(part, &parts)
			if ((*part)->stream.end && (!last || (*part)->time < last->time))
				last = *part;
		if (!last)
			break;
		struct op_record record;
		for (int i = 0; i < 64 && op_perf_stream_next(&last->stream, &record); i++) {
			op_replay_add(replay, &record);
			last->time = OP_MAX(last->time, record.time);
		}
	}
	op_each(part, &parts)
		OP_TRY(op_source_error(&(*part)->source));
	return NULL;
}

static struct op_error *read_file(struct op_replay *replay, const struct op_import *import, int fd)
{
	struct op_extent records;
	OP_TRY(op_perf_file_read(fd, replay->name, &replay->info, &records, import->warnings));
	if (lseek(fd, (off_t)records.offset, SEEK_SET) < 0)
		return op_error_errno(errno, "%s: its records are said to start at byte %" PRIu64,
				      replay->name, records.offset);
	op_scoped(op_source_free) struct op_source source = op_source_of(fd, replay->name);
	source.offset = records.offset;
	uint64_t end = records.size > UINT64_MAX - records.offset ? UINT64_MAX
								  : records.offset + records.size;
	op_scoped(op_perf_stream_free) struct op_perf_stream stream = { &source, end,
									replay->info.big_endian,
									import->warnings };
	read_records(replay, import, &stream);
	OP_TRY(op_source_error(&source));
	return replay->info.is_directory ? read_directory(replay) : NULL;
}

// A file's names and build-ids come after its records, so one that arrives through a pipe is set
// down first.
static struct op_error *spool(struct op_source *source, int *ret)
{
	const char *dir = getenv("TMPDIR");
	op_autofree char *path = op_path_join(dir && *dir ? dir : "/tmp", "reprofile-input.XXXXXX");
	*ret = mkostemp(path, O_CLOEXEC);
	if (*ret < 0)
		return op_error_errno(errno, "%s: making a copy of it, as %s", source->name, path);
	unlink(path);
	for (struct op_cursor c; (c = op_source_peek(source, 1)).size;
	     op_source_skip(source, c.size))
		OP_TRY(op_fd_write(*ret, path, c.data, c.size));
	return op_source_error(source);
}

static struct op_error *read_any(struct op_replay *replay, const struct op_import *import,
				 struct op_source *source, bool *piped)
{
	struct op_cursor header = op_source_peek(source, PIPE_HEADER_SIZE);
	op_cursor_u64(&header);
	uint64_t size = op_cursor_u64(&header);
	OP_TRY(op_cursor_error(&header, "perf's header"));
	// The oldest magic is the same in both orders.
	replay->info.big_endian = size > MAX_HEADER_SIZE;
	*piped = (replay->info.big_endian ? __builtin_bswap64(size) : size) == PIPE_HEADER_SIZE;
	if (*piped) {
		op_scoped(op_perf_stream_free) struct op_perf_stream stream = {
			source, UINT64_MAX, replay->info.big_endian, import->warnings,
			.pending = PIPE_HEADER_SIZE
		};
		read_records(replay, import, &stream);
		return op_source_error(source);
	}
	struct stat st;
	if (fstat(source->fd, &st) == 0 && S_ISREG(st.st_mode) && !source->offset)
		return read_file(replay, import, source->fd);
	op_autoclose int copy = -1;
	OP_TRY(spool(source, &copy));
	return read_file(replay, import, copy);
}

struct op_error *op_perfdata_read(struct op_source *source, const struct op_import *import,
				  struct op_profile *profile)
{
	bool piped = false;
	do { // Pipe-mode recordings can be joined with cat.
		op_scoped(op_replay_free) struct op_replay replay;
		op_replay_init(&replay, source->name, import, profile);
		OP_TRY(read_any(&replay, import, source, &piped));
		OP_TRY(op_replay_finish(&replay));
	} while (piped && op_perfdata_recognise(source));
	return NULL;
}
