// Packing columns into a block, unpacking them, and finding blocks in damaged input.
#include "libop/codec/block.h"

#include <zlib.h>

static const uint8_t marker[4] = { 0x89, 'R', 'P', 'F' };

// A payload unpacks to at most this many times its size, so a small file cannot ask for much.
#define MAX_EXPANSION 64
// A shorter column would not win back zstd's own header.
#define MIN_COMPRESSED 40
#define ZSTD_LEVEL 1

static uint32_t checksum(const uint8_t *data, size_t size)
{
	return (uint32_t)crc32_z(0, data, size);
}

static void pack_column(struct op_packer *packer, const struct op_buffer *column)
{
	op_buffer_varint(&packer->out, column->len);
	if (!column->len)
		return;
	const uint8_t *stored = column->at;
	size_t size = column->len;
	if (size >= MIN_COMPRESSED && (packer->zstd || (packer->zstd = ZSTD_createCCtx()))) {
		op_vec_reserve(&packer->scratch, ZSTD_compressBound(size));
		size_t packed = ZSTD_compressCCtx(packer->zstd, packer->scratch.at,
						  packer->scratch.cap, stored, size, ZSTD_LEVEL);
		if (!ZSTD_isError(packed) && packed < size) {
			stored = packer->scratch.at;
			size = packed;
		}
	}
	op_buffer_varint(&packer->out, size);
	op_buffer_add(&packer->out, stored, size);
}

// Fill in the gap that was left at @start, now that the payload follows it.
static void put_header(struct op_packer *packer, enum op_block_type type, size_t start)
{
	struct op_buffer *out = &packer->out;
	size_t end = out->len, size = end - start - OP_BLOCK_HEADER_SIZE;
	op_autovec struct op_buffer header = { 0 };
	op_buffer_add(&header, marker, sizeof(marker));
	op_buffer_uint(&header, OP_FORMAT_MAJOR, 1, false);
	op_buffer_uint(&header, OP_FORMAT_MINOR, 1, false);
	op_buffer_uint(&header, type, 2, false);
	op_buffer_uint(&header, packer->segment, 8, false);
	op_buffer_uint(&header, packer->sequence++, 4, false);
	op_buffer_uint(&header, size, 4, false);
	op_buffer_uint(&header, checksum(out->at + end - size, size), 4, false);
	op_buffer_uint(&header, checksum(header.at, header.len), 4, false);
	memcpy(out->at + start, header.at, header.len);
}

struct op_cursor op_packer_emit(struct op_packer *packer, enum op_block_type type)
{
	struct op_buffer *out = &packer->out;
	size_t start = out->len, payload = start + OP_BLOCK_HEADER_SIZE, raw = 0;
	(void)op_vec_extend(out, OP_BLOCK_HEADER_SIZE);

	size_t columns = OP_BLOCK_COLUMNS;
	while (columns && !packer->column[columns - 1].len)
		columns--;
	for (size_t i = 0; i < columns; i++) {
		pack_column(packer, &packer->column[i]);
		raw += packer->column[i].len;
		packer->column[i].len = 0;
	}
	while ((out->len - payload) * MAX_EXPANSION < raw)
		op_vec_push(out, 0); // An empty column.

	put_header(packer, type, start);
	return op_cursor_over(out->at + payload, out->len - payload, false);
}

void op_packer_free(struct op_packer *packer)
{
	for (size_t i = 0; i < OP_BLOCK_COLUMNS; i++)
		op_vec_free(&packer->column[i]);
	op_vec_free(&packer->out);
	op_vec_free(&packer->scratch);
	ZSTD_freeCCtx(op_steal(&packer->zstd));
}

// Replace @column by its @size uncompressed bytes, for which there is room in @raw.
static bool inflate_column(struct op_unpacker *unpacker, struct op_cursor *column, size_t size)
{
	if (!unpacker->zstd && !(unpacker->zstd = ZSTD_createDCtx()))
		return false;
	uint8_t *to = unpacker->raw.at + unpacker->raw.len;
	if (ZSTD_decompressDCtx(unpacker->zstd, to, size, column->data, column->size) != size)
		return false;
	unpacker->raw.len += size;
	*column = op_cursor_over(to, size, false);
	return true;
}

bool op_unpack_first(struct op_unpacker *unpacker, struct op_cursor payload, size_t columns)
{
	uint64_t limit = OP_MIN((uint64_t)payload.size * MAX_EXPANSION, OP_BLOCK_MAX_SIZE);
	uint64_t size[OP_BLOCK_COLUMNS], total = 0;
	for (size_t i = 0; i < OP_BLOCK_COLUMNS; i++) {
		size[i] = i < columns && op_cursor_left(&payload) ? op_cursor_varint(&payload) : 0;
		unpacker->column[i] =
			op_cursor_part(&payload, size[i] ? op_cursor_varint(&payload) : 0);
		if (payload.overrun || size[i] > limit - total)
			return false;
		total += size[i];
	}
	unpacker->raw.len = 0;
	op_vec_reserve(&unpacker->raw, total);
	for (size_t i = 0; i < OP_BLOCK_COLUMNS; i++)
		if (unpacker->column[i].size != size[i] &&
		    !inflate_column(unpacker, &unpacker->column[i], size[i]))
			return false;
	return true;
}

bool op_unpacker_overrun(const struct op_unpacker *unpacker)
{
	bool overrun = false;
	for (size_t i = 0; i < OP_BLOCK_COLUMNS; i++)
		overrun |= unpacker->column[i].overrun;
	return overrun;
}

void op_unpacker_free(struct op_unpacker *unpacker)
{
	op_vec_free(&unpacker->raw);
	ZSTD_freeDCtx(op_steal(&unpacker->zstd));
}

struct header {
	struct op_block block;
	uint32_t size, checksum;
};

static bool parse_header(struct op_cursor c, struct header *header)
{
	const uint8_t *start = op_cursor_bytes(&c, sizeof(marker));
	if (!start || memcmp(start, marker, sizeof(marker)) != 0)
		return false;
	header->block.major = op_cursor_u8(&c);
	(void)op_cursor_u8(&c); // A minor version adds only what can be skipped.
	header->block.type = op_cursor_u16(&c);
	header->block.segment = op_cursor_u64(&c);
	header->block.sequence = op_cursor_u32(&c);
	header->size = op_cursor_u32(&c);
	header->checksum = op_cursor_u32(&c);
	uint32_t own_checksum = op_cursor_u32(&c);
	return !c.overrun && own_checksum == checksum(start, OP_BLOCK_HEADER_SIZE - 4) &&
	       header->size <= OP_BLOCK_MAX_SIZE;
}

// @c is at the header.
static bool check_payload(struct op_cursor c, const struct header *header, struct op_block *block)
{
	(void)op_cursor_bytes(&c, OP_BLOCK_HEADER_SIZE);
	struct op_cursor payload = op_cursor_part(&c, header->size);
	if (c.overrun || checksum(payload.data, payload.size) != header->checksum)
		return false;
	*block = header->block;
	block->payload = payload;
	return true;
}

// How far it is from a bad block at the start of @window to where another might start.
static size_t distance_to_marker(struct op_cursor window)
{
	const uint8_t *next = memchr(window.data + 1, marker[0], window.size - 1);
	return next ? (size_t)(next - window.data) : window.size;
}

bool op_scanner_next(struct op_scanner *scanner, struct op_block *block)
{
	struct op_source *source = scanner->source;
	scanner->offset = source->offset;
	for (;;) {
		scanner->skipped = source->offset - scanner->offset;
		struct op_cursor window = op_source_peek(source, OP_BLOCK_HEADER_SIZE);
		if (window.size < (scanner->growing ? OP_BLOCK_HEADER_SIZE : 1))
			return false;
		struct header header;
		size_t step = 0;
		if (parse_header(window, &header)) {
			size_t size = OP_BLOCK_HEADER_SIZE + header.size;
			window = op_source_peek(source, size);
			if (scanner->growing && window.size < size)
				return false;
			if (check_payload(window, &header, block))
				return op_source_skip(source, size);
			/*
			 * A block that was cut may have another stream inside its stated length, so
			 * look there, unless nested headers are making that quadratic.
			 */
			scanner->wasted += OP_MIN(size, window.size);
			if (scanner->wasted > 8 * source->offset + 4 * OP_BLOCK_MAX_SIZE)
				step = OP_MIN(size, window.size);
		}
		op_source_skip(source, step ? step : distance_to_marker(window));
	}
}

bool op_block_find_last(struct op_cursor bytes, struct op_block *block)
{
	struct header header;
	for (bytes.pos = bytes.size; bytes.pos--;)
		if (parse_header(bytes, &header) && check_payload(bytes, &header, block))
			return true;
	return false;
}

bool op_block_recognise(struct op_source *source)
{
	const size_t reach = 2048;
	struct op_cursor start = op_source_peek(source, sizeof(marker));
	if (!start.size)
		return false;
	if (memcmp(start.data, marker, OP_MIN(start.size, sizeof(marker))) == 0)
		return true;
	struct header header;
	start = op_source_peek(source, reach);
	for (; start.pos < OP_MIN(start.size, reach); start.pos++)
		if (parse_header(start, &header))
			return true;
	return false;
}
