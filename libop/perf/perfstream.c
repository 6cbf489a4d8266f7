// Splits perf's bytes into records, and unpacks the compressed ones.
#include "libop/perf/perfstream.h"

#include <inttypes.h>
#include <zstd.h>

#include "libop/perf/perfdata.h"

#define UNPACK_STEP ((size_t)128 * 1024)
#define MAX_PAYLOAD ((size_t)16 << 20)
#define MAX_RECORD_TYPE 0xffff

enum {
	RECORD_TRACING_DATA = 66,
	RECORD_AUXTRACE = 71,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83
};

static bool stop(struct op_perf_stream *stream, const char *what)
{
	op_warnings_add(stream->warnings,
			"%s: %s at byte %" PRIu64 "; what came before it was read",
			stream->source->name, what, stream->source->offset);
	stream->end = 0;
	return false;
}

static bool is_plausible(const struct op_record *record)
{
	return record->size >= OP_RECORD_HEADER_SIZE && record->type &&
	       record->type <= MAX_RECORD_TYPE;
}

// All compressed records of a file are one zstd stream, and a record inside may straddle two of
// them.
static bool unpack_more(struct op_perf_stream *stream)
{
	struct op_buffer *room = &stream->unpacked;
	(void)op_vec_splice(room, 0, stream->unpacked_used, 0);
	stream->unpacked_used = 0;
	op_vec_reserve(room, UNPACK_STEP);
	ZSTD_inBuffer in = { stream->packed.data, stream->packed.size, stream->packed.pos };
	ZSTD_outBuffer out = { room->at + room->len, UNPACK_STEP, 0 };
	if (ZSTD_isError(ZSTD_decompressStream(stream->decoder, &out, &in)))
		return stop(stream, "damaged compressed data");
	stream->packed.pos = in.pos;
	room->len += out.pos;
	stream->unpacking = in.pos < in.size || out.pos == out.size;
	return true;
}

static bool next_unpacked(struct op_perf_stream *stream, struct op_record *record)
{
	do {
		size_t left = stream->unpacked.len - stream->unpacked_used;
		if (left < OP_RECORD_HEADER_SIZE)
			continue;
		*record = op_record_at(stream->unpacked.at + stream->unpacked_used, NULL,
				       stream->big_endian);
		if (!is_plausible(record))
			return stop(stream, "damaged compressed data");
		if (record->size <= left) {
			stream->unpacked_used += record->size;
			return true;
		}
	} while (stream->unpacking && unpack_more(stream));
	return false;
}

static bool next_plain(struct op_perf_stream *stream, struct op_record *record)
{
	struct op_source *source = stream->source;
	if (!op_source_skip(source, stream->pending))
		return stop(stream, "cut short");
	stream->pending = 0;
	if (source->offset >= stream->end)
		return false;
	struct op_cursor c = op_source_peek(source, OP_RECORD_HEADER_SIZE);
	if (c.size < OP_RECORD_HEADER_SIZE)
		return (c.size || stream->end != UINT64_MAX) && stop(stream, "cut short");
	*record = op_record_at(c.data, NULL, stream->big_endian);
	if (!is_plausible(record))
		return !op_perfdata_recognise(source) &&
		       stop(stream, "something that is no record");
	if (c.size < record->size)
		c = op_source_peek(source, record->size);
	if (c.size < record->size)
		return stop(stream, "cut short");
	record->data = c.data;
	stream->pending = record->size;
	return true;
}

static bool take_payload(struct op_perf_stream *stream, struct op_record *record, uint32_t size)
{
	stream->pending += size;
	struct op_cursor c = op_source_peek(stream->source, OP_MIN(stream->pending, MAX_PAYLOAD));
	c.big_endian = stream->big_endian;
	record->data = op_cursor_bytes(&c, record->size);
	stream->payload = op_cursor_part(&c, size);
	return true;
}

bool op_perf_stream_next(struct op_perf_stream *stream, struct op_record *record)
{
	stream->payload.size = 0;
	while (stream->end) {
		if (stream->decoder && next_unpacked(stream, record))
			return true;
		if (!stream->end || !next_plain(stream, record))
			break;
		if (record->type < RECORD_TRACING_DATA)
			return true;
		struct op_cursor body =
			op_cursor_over(record->data, record->size, stream->big_endian);
		op_cursor_bytes(&body, OP_RECORD_HEADER_SIZE);
		if (record->type == RECORD_TRACING_DATA)
			return take_payload(stream, record, op_cursor_u32(&body));
		if (record->type ==
		    RECORD_AUXTRACE) { // A trace follows, outside the record's size.
			uint64_t size = op_cursor_u64(&body);
			stream->pending += OP_MIN(size, (uint64_t)INT64_MAX);
		} else if (record->type == RECORD_COMPRESSED ||
			   record->type == RECORD_COMPRESSED2) {
			uint64_t size = record->type == RECORD_COMPRESSED2 ? op_cursor_u64(&body)
									   : op_cursor_left(&body);
			stream->packed = op_cursor_part(&body, size);
			stream->decoder = stream->decoder ? stream->decoder : ZSTD_createDCtx();
			stream->unpacking = true;
		} else {
			return true;
		}
	}
	if (stream->end && stream->unpacked.len > stream->unpacked_used)
		stop(stream, "compressed data is cut short");
	stream->end = 0;
	return false;
}

void op_perf_stream_free(struct op_perf_stream *stream)
{
	ZSTD_freeDCtx(stream->decoder);
	op_vec_free(&stream->unpacked);
}
