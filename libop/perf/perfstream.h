// A run of perf's records, one at a time, with compression and trailing payloads out of the way.
#pragma once

#include "libop/base/source.h"
#include "libop/perf/decode.h"

struct ZSTD_DCtx_s;

/** Zeroed, but for the first four members, is the start. */
struct op_perf_stream {
	struct op_source *source; // Borrowed.
	uint64_t end; // The source's offset after the last record; UINT64_MAX for its end.
	bool big_endian;
	const struct op_warnings *warnings;

	struct op_cursor payload; // The tracepoint formats that follow a pipe's record about them.
	uint64_t pending; // Bytes of the last record, not yet stepped over.
	struct ZSTD_DCtx_s *decoder;
	struct op_cursor packed; // What is left of the compressed record in hand.
	struct op_buffer unpacked;
	size_t unpacked_used;
	bool unpacking;
};

/** The next record, without a feed, valid until the next call. Damage ends the run, with a warning.
 */
bool op_perf_stream_next(struct op_perf_stream *stream, struct op_record *record);
void op_perf_stream_free(struct op_perf_stream *stream);
