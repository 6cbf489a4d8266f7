// --assembly: the instructions of each sampled function, perhaps among their source lines.
#include <inttypes.h>

#include "libop/base/text.h"
#include "pp/format/heading.h"
#include "pp/opannotate/listing.h"
#include "pp/opannotate/objdump.h"
#include "pp/opannotate/pieces.h"

/** With more functions than this, an image is one listing in address order. */
#define MAX_SEPARATE_LISTINGS 50
/** Source lines shown before the first that a function takes from a file. */
#define CONTEXT_LINES 5

struct lines_shown {
	uint32_t last, furthest;
};

struct printer {
	const struct op_listing *listing;
	struct op_source_texts *texts;
	FILE *out;
	struct op_symtab *table;
	const struct op_objfile *object;
	// objdump knows only the exported symbols, and takes code for the wrong ones.
	bool stripped;
	struct op_disassembly code;
	struct OP_MAP(uint32_t, struct lines_shown) shown; // By source file, in this function.
};

static void printer_free(struct printer *printer)
{
	op_disassembly_free(&printer->code);
	op_map_free(&printer->shown);
}

// Symbol names reach us through objdump as they are in the file.
static void put_text(const struct printer *printer, const char *text)
{
	op_autofree char *safe = op_text_printable(text, "\t");
	fputs(safe, printer->out);
}

OP_PRINTF(2, 3) static void put_plain(const struct printer *printer, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	op_autofree char *text = op_vformat(format, args);
	va_end(args);
	op_put_margin(printer->listing, (struct op_rows){ 0 }, printer->out);
	put_text(printer, text);
	fputc('\n', printer->out);
}

static void put_blank(const struct printer *printer)
{
	put_plain(printer, "%s", "");
}

// In the manner of objdump -S, but from our own line tables and search path.
static void put_source(struct printer *printer, uint64_t address)
{
	struct op_location at = op_symtab_locate(printer->table, address);
	if (!at.file || !at.line)
		return;
	uint32_t index = op_source_texts_find(printer->texts, at.file);
	const struct op_source_text *text = op_source_texts_read(printer->texts, index);
	struct lines_shown *shown = op_map_slot(&printer->shown, index);
	if (at.line == shown->last || at.line > text->lines.len)
		return;
	uint32_t first = at.line - OP_MIN(at.line - 1, CONTEXT_LINES);
	first = OP_MIN(OP_MAX(first, shown->furthest + 1), at.line);
	for (uint32_t line = first; line <= at.line; line++) {
		op_put_margin(printer->listing, (struct op_rows){ 0 }, printer->out);
		fprintf(printer->out, "%s\n", text->lines.at[line - 1]);
	}
	*shown = (struct lines_shown){ at.line, OP_MAX(shown->furthest, at.line) };
}

/** The address that ends @text: "ADDRESS <NAME>", or "0xADDRESS" if objdump has no symbols. */
static const char *find_target(const char *text)
{
	const char *name = op_text_ends_with(text, ">") ? strstr(text, " <") : NULL;
	const char *end = name ?: text + strlen(text), *digits = end;
	while (digits > text && strchr("0123456789abcdef", digits[-1]))
		digits--;
	if (name)
		return digits;
	bool is_word = digits - text > 3 &&
		       (op_text_after(digits - 3, " 0x") || op_text_after(digits - 3, "\t0x"));
	return is_word ? digits - 2 : NULL;
}

/** @text with our name for its target, or without objdump's guess; NULL to leave it alone. */
static char *rename_target(const struct printer *printer, const char *text)
{
	const char *digits = printer->stripped ? find_target(text) : NULL;
	if (!digits)
		return NULL;
	char *name;
	uint64_t target = strtoull(digits, &name, 16);
	const struct op_symbol *symbol = op_symtab_find(printer->table, target);
	if (!symbol)
		return strstr(name, "+0x") ? op_strndup(text, (size_t)(name - text)) : NULL;
	op_autofree char *offset = op_format("+0x%" PRIx64, target - symbol->address);
	return op_format("%.*s%" PRIx64 " <%s%s>", (int)(digits - text), text, target, symbol->name,
			 target == symbol->address ? "" : offset);
}

static void put_instruction(struct printer *printer, const struct op_instruction *instruction,
			    struct op_rows samples)
{
	if (printer->listing->options->source)
		put_source(printer, instruction->address);
	for (uint32_t i = instruction->first_line; i < instruction->end_line; i++) {
		const char *line = printer->code.lines.at[i];
		if (line != instruction->text) {
			put_plain(printer, "%s", line);
			continue;
		}
		op_autofree char *renamed = rename_target(printer, line);
		op_put_margin(printer->listing, samples, printer->out);
		put_text(printer, renamed ?: line);
		fputc('\n', printer->out);
	}
}

static void put_label(const struct printer *printer, const struct op_piece *piece,
		      const struct op_section *section, const char *from_objdump)
{
	const struct op_listing *listing = printer->listing;
	uint64_t address = piece->start - (printer->object->is_module ? section->address : 0);
	op_autofree char *own =
		op_format("%0*" PRIx64 " <%s>:", op_objfile_is_64bit(printer->object) ? 16 : 8,
			  address, piece->symbol ? piece->symbol->name : "no symbol");
	put_text(printer, piece->symbol && from_objdump && !printer->stripped ? from_objdump : own);
	fputs(" /* ", printer->out);
	op_put_name(op_query_function_label(listing->query, piece->function), printer->out);
	fputs(" total: ", printer->out);
	op_autofree struct op_amount *sum = op_listing_sum(listing, piece->samples);
	op_put_counts(listing, sum, printer->out);
	fputs(" */\n", printer->out);
}

// A sample that is not at the start of an instruction goes to the one that holds it.
static void put_piece(struct printer *printer, const struct op_piece *piece,
		      const struct op_section *section)
{
	const struct op_instruction *all = printer->code.instructions.at;
	size_t end = op_vec_upper_bound(&printer->code.instructions, address, piece->end - 1);
	size_t first = end;
	while (first > 0 && all[first - 1].address >= piece->start)
		first--;
	bool labelled = first < end && all[first].address == piece->start;
	put_label(printer, piece, section, labelled ? all[first].label : NULL);
	op_map_clear(&printer->shown);
	for (size_t i = first, used = 0; i < end; i++) {
		size_t upto = i + 1 == end ? piece->samples.len
					   : op_vec_upper_bound(&piece->samples, subject.detail,
								all[i + 1].address - 1);
		upto = OP_MAX(upto, used);
		put_instruction(printer, &all[i],
				(struct op_rows){ piece->samples.at + used, upto - used });
		used = upto;
	}
}

static void put_pieces(struct printer *printer, struct op_pieces pieces, const char *title)
{
	bool separate = pieces.len <= MAX_SEPARATE_LISTINGS;
	if (!separate)
		op_pieces_sort_by_address(&pieces);
	const struct op_section *previous = NULL;
	op_each(piece, &pieces) {
		const struct op_section *section =
			op_objfile_code_at(printer->object, piece->start);
		if (separate || !previous) {
			put_blank(printer);
			put_plain(printer, "%s:     file format %s", title, printer->code.format);
			put_blank(printer);
		}
		if (separate || section != previous) {
			put_blank(printer);
			put_plain(printer, "Disassembly of section %s:", section->name);
		}
		put_blank(printer);
		put_piece(printer, piece, section);
		previous = section;
	}
}

static struct op_error *list_image(const struct op_listing *listing, struct op_source_texts *texts,
				   struct op_pieces pieces, FILE *out)
{
	struct op_symtab *table = pieces.at[0].table;
	const struct op_objfile *object = op_symtab_object(table);
	op_scoped(printer_free) struct printer printer = {
		listing, texts, out, table, object, .stripped = !op_objfile_has_full_table(object),
	};
	op_autovec struct op_spans ranges = { 0 };
	op_each(piece, &pieces)
		op_spans_add(&ranges, piece->start, piece->end, 0);
	op_spans_index(&ranges);

	// A copy in the image store goes by the name that the user knows.
	uint32_t image = pieces.at[0].image;
	bool legacy = op_profile_image(&listing->query->profile, image)->flags & OP_IMAGE_LEGACY;
	const char *title =
		legacy ? object->path : op_query_image_title(listing->query, image, true);
	struct op_error *err =
		op_disassemble(object, &ranges, &listing->options->objdump_params, &printer.code);
	if (err)
		return op_error_hint(
			op_error_wrap(err, "disassembling %s", title),
			"Install binutils, or set OBJDUMP to one that knows this machine.");
	op_put_opening_comment(listing, out);
	put_pieces(&printer, pieces, title);
	return NULL;
}

struct op_error *op_list_assembly(const struct op_listing *listing, FILE *out)
{
	op_autovec struct op_pieces pieces = { 0 };
	op_pieces_choose(listing, &pieces);
	if (!pieces.len)
		op_warn("nothing to list: no function reaches the threshold and has its code in a "
			"file (the kernel's needs --vmlinux)");
	op_scoped(op_source_texts_free) struct op_source_texts texts = { op_annotate_search(
		listing->options) };
	struct op_error *err = NULL; // One image's failure does not cost the others.
	for (size_t first = 0, end = 0; first < pieces.len; first = end) {
		while (end < pieces.len && pieces.at[end].table == pieces.at[first].table)
			end++;
		struct op_pieces of_image = { pieces.at + first, end - first };
		err = op_error_first(err, list_image(listing, &texts, of_image, out));
	}
	return err;
}
