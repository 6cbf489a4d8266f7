/*
 * The stored form's envelope: checksummed blocks, each a few separately compressed columns.
 * doc/format.md gives the bytes. ("Frame" is kept for the frames of a stack.)
 */
#pragma once

#include <zstd.h>

#include "libop/base/source.h"

#define OP_FORMAT_MAJOR 1
#define OP_FORMAT_MINOR 1

#define OP_BLOCK_HEADER_SIZE 32
/** The most bytes in a payload, and in its columns once unpacked. */
#define OP_BLOCK_MAX_SIZE ((size_t)32 << 20)
/** The most counts, or frames, in a block. */
#define OP_BLOCK_MAX_ENTRIES ((size_t)1 << 20)
/** More than any block has so far. A reader skips those past this. */
#define OP_BLOCK_COLUMNS 9

/** The numbers are stored. */
enum op_block_type {
	OP_BLOCK_ROWS = 1,
	OP_BLOCK_STACKS,
	OP_BLOCK_COUNTS,
	OP_BLOCK_ARCS,
	OP_BLOCK_TASK_TOTALS,
	OP_BLOCK_PROGRAM_TOTALS,
	OP_BLOCK_END,
};

struct op_block {
	uint64_t segment;
	uint32_t sequence;
	uint16_t type;
	uint8_t major;
	struct op_cursor payload;
};

/** Makes one segment's blocks. Zeroed, with @segment set, it is ready. */
struct op_packer {
	uint64_t segment;
	uint32_t sequence;
	struct op_buffer column[OP_BLOCK_COLUMNS]; // The next block's content.
	struct op_buffer out; // Finished blocks, for the owner to take away.
	struct op_buffer scratch;
	ZSTD_CCtx *zstd;
};

/** Append the columns to @out as a block, and empty them. The payload lasts until @out changes. */
struct op_cursor op_packer_emit(struct op_packer *packer, enum op_block_type type);
void op_packer_free(struct op_packer *packer);

/** Zeroed, it is ready. */
struct op_unpacker {
	struct op_cursor column[OP_BLOCK_COLUMNS]; // Empty where the block has none.
	struct op_buffer raw;
	ZSTD_DCtx *zstd;
};

/** Point so many @columns at @payload's content, until the next call. False if it is malformed. */
OP_CHECKED bool op_unpack_first(struct op_unpacker *unpacker, struct op_cursor payload,
				size_t columns);

static inline OP_CHECKED bool op_unpack(struct op_unpacker *unpacker, struct op_cursor payload)
{
	return op_unpack_first(unpacker, payload, OP_BLOCK_COLUMNS);
}

/** Whether any column was read past its end. */
bool op_unpacker_overrun(const struct op_unpacker *unpacker);
void op_unpacker_free(struct op_unpacker *unpacker);

/** Finds the intact blocks in a source. */
struct op_scanner {
	struct op_source *source;
	bool growing; // More may come, so part of a block at the end is left for the next call.
	uint64_t offset; // Where the last search began,
	uint64_t skipped; // and how many bytes it passed over.
	uint64_t wasted; // Bytes checksummed in vain.
};

/** The next intact block, borrowed until the next call; false at the end. */
bool op_scanner_next(struct op_scanner *scanner, struct op_block *block);
/** The last intact block that lies wholly within @bytes. */
bool op_block_find_last(struct op_cursor bytes, struct op_block *block);
/** Whether @source starts with a block, with part of one, or with a damaged one and another. */
bool op_block_recognise(struct op_source *source);
