// Splitting a run of blocks into segments, and reporting the gaps between them.
#include "libop/codec/scan.h"

#include <errno.h>
#include <inttypes.h>

#include "libop/codec/decoder.h"

#define MAX_WARNINGS 10

struct op_scan {
	struct op_scanner scanner;
	struct op_decoder decoder;
	bool inside; // A segment has begun and not ended.
	uint64_t segment, next_sequence;
	uint64_t warnings, skipped;
};

static OP_PRINTF(2, 3) void report_damage(struct op_scan *scan, const char *format, ...)
{
	scan->decoder.packed.damaged = true;
	if (scan->warnings++ >= MAX_WARNINGS)
		return;
	va_list args;
	va_start(args, format);
	op_autofree char *text = op_vformat(format, args);
	va_end(args);
	op_warnings_add(scan->decoder.reading->warnings, "%s: %s", scan->scanner.source->name,
			text);
}

static void finish_segment(struct op_scan *scan)
{
	if (!op_decoder_finish(&scan->decoder))
		report_damage(scan, "skipped malformed counts before offset %" PRIu64,
			      scan->scanner.source->offset);
	scan->inside = false;
}

// Notice what is missing before @block, and whether it is of another segment.
static void follow_sequence(struct op_scan *scan, const struct op_block *block)
{
	const struct op_scanner *at = &scan->scanner;
	// A sequence that goes back is the same stream again.
	bool same = scan->inside && block->segment == scan->segment &&
		    block->sequence >= scan->next_sequence;
	scan->skipped += at->skipped;
	if (at->skipped)
		report_damage(scan,
			      "damaged or cut at offset %" PRIu64 ": skipped %" PRIu64 " bytes",
			      at->offset, at->skipped);
	else if (scan->inside && !same)
		report_damage(scan, "cut short at offset %" PRIu64 ", where another stream begins",
			      at->offset);
	else if (block->sequence != (same ? scan->next_sequence : 0))
		report_damage(scan, "damaged at offset %" PRIu64 ": blocks are missing",
			      at->offset);
	if (!same)
		finish_segment(scan);
	scan->decoder.packed.damaged |= !same && block->sequence;
	scan->inside = true;
	scan->segment = block->segment;
	scan->next_sequence = (uint64_t)block->sequence + 1;
}

static struct op_error *add_block(struct op_scan *scan, const struct op_block *block)
{
	const struct op_scanner *scanner = &scan->scanner;
	if (block->major != OP_FORMAT_MAJOR)
		return op_error_hint(
			op_error_new("%s: the profile is in format version %u, and this "
				     "program reads version %u",
				     scanner->source->name, block->major, OP_FORMAT_MAJOR),
			"Read it with a newer Reprofile.");
	follow_sequence(scan, block);
	if (!op_decoder_add(&scan->decoder, block))
		report_damage(scan, "malformed at offset %" PRIu64 ": skipped %zu bytes",
			      scanner->offset + scanner->skipped,
			      OP_BLOCK_HEADER_SIZE + block->payload.size);
	if (block->type == OP_BLOCK_END)
		finish_segment(scan);
	return NULL;
}

static struct op_error *read_blocks(struct op_scan *scan)
{
	for (struct op_block block; op_scanner_next(&scan->scanner, &block);)
		OP_TRY(add_block(scan, &block));
	return op_source_error(scan->scanner.source);
}

static void check_ending(struct op_scan *scan, enum op_ending ending)
{
	const struct op_scanner *at = &scan->scanner;
	if (at->skipped && ending != OP_ENDS_ANYWHERE)
		report_damage(scan,
			      "cut short or damaged at offset %" PRIu64
			      ": skipped the last %" PRIu64 " bytes",
			      at->offset, at->skipped);
	else if (ending == OP_ENDS_SEALED && (scan->inside || !at->offset))
		report_damage(scan, "cut short at offset %" PRIu64, at->offset);
}

struct op_error *op_scan(struct op_source *source, enum op_ending ending,
			 const struct op_reading *reading)
{
	struct op_scan scan = { .scanner.source = source, .decoder = { reading, source->name } };
	struct op_error *err = read_blocks(&scan);
	if (!err) {
		check_ending(&scan, ending);
		finish_segment(&scan);
	}
	if (scan.warnings > MAX_WARNINGS)
		op_warnings_add(reading->warnings,
				"%s: damaged in %" PRIu64 " more places; skipped %" PRIu64
				" bytes in all",
				source->name, scan.warnings - MAX_WARNINGS,
				scan.skipped + scan.scanner.skipped);
	op_decoder_free(&scan.decoder);
	return err;
}

struct op_error *op_scan_fd(int fd, const char *name, enum op_ending ending,
			    const struct op_reading *reading)
{
	op_scoped(op_source_free) struct op_source source = op_source_of(fd, name);
	return op_scan(&source, ending, reading);
}

struct op_scan *op_scan_start(struct op_source *source, const struct op_reading *reading)
{
	struct op_scan *scan = op_new(struct op_scan);
	scan->scanner = (struct op_scanner){ .source = source, .growing = true };
	scan->decoder = (struct op_decoder){ reading, source->name };
	return scan;
}

struct op_error *op_scan_step(struct op_scan *scan, enum op_scan_step *ret)
{
	struct op_source *source = scan->scanner.source;
	struct op_block block;
	source->failure = 0;
	if (op_scanner_next(&scan->scanner, &block)) {
		*ret = block.type == OP_BLOCK_END ? OP_SCAN_SEGMENT_END : OP_SCAN_BLOCK;
		return add_block(scan, &block);
	}
	*ret = source->failure == EAGAIN ? OP_SCAN_WAITING : OP_SCAN_END;
	return *ret == OP_SCAN_END ? op_source_error(source) : NULL;
}

uint64_t op_scan_lost(const struct op_scan *scan)
{
	uint64_t lost = 0;
	op_each(event, &scan->decoder.packed.events)
		lost += event->value.stored.tally.lost;
	return lost;
}

void op_scan_free(struct op_scan *scan)
{
	finish_segment(scan);
	op_decoder_free(&scan->decoder);
	free(scan);
}
