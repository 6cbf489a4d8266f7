// Splitting a run of blocks into segments, and reporting the gaps between them.
#include "libop/codec/scan.h"

#include <inttypes.h>

#include "libop/codec/decoder.h"

#define MAX_WARNINGS 10

struct scan {
	struct op_scanner scanner;
	struct op_decoder decoder;
	bool inside; // A segment has begun and not ended.
	uint64_t segment, next_sequence;
	uint64_t warnings, skipped;
};

static OP_PRINTF(2, 3) void report_damage(struct scan *scan, const char *format, ...)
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

static void finish_segment(struct scan *scan)
{
	if (!op_decoder_finish(&scan->decoder))
		report_damage(scan, "skipped malformed counts before offset %" PRIu64,
			      scan->scanner.source->offset);
	scan->inside = false;
}

// Notice what is missing before @block, and whether it is of another segment.
static void follow_sequence(struct scan *scan, const struct op_block *block)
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

static struct op_error *read_blocks(struct scan *scan)
{
	struct op_scanner *scanner = &scan->scanner;
	for (struct op_block block; op_scanner_next(scanner, &block);) {
		if (block.major != OP_FORMAT_MAJOR)
			return op_error_hint(
				op_error_new("%s: the profile is in format version %u, and this "
					     "program reads version %u",
					     scanner->source->name, block.major, OP_FORMAT_MAJOR),
				"Read it with a newer Reprofile.");
		follow_sequence(scan, &block);
		if (!op_decoder_add(&scan->decoder, &block))
			report_damage(scan, "malformed at offset %" PRIu64 ": skipped %zu bytes",
				      scanner->offset + scanner->skipped,
				      OP_BLOCK_HEADER_SIZE + block.payload.size);
		if (block.type == OP_BLOCK_END)
			finish_segment(scan);
	}
	return op_source_error(scanner->source);
}

static void check_ending(struct scan *scan, enum op_ending ending)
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
	struct scan scan = { .scanner.source = source, .decoder = { reading, source->name } };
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
