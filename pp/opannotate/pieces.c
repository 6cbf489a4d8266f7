// Choosing the ranges of addresses to disassemble.
#include "pp/opannotate/pieces.h"

#include "pp/symbol/objfile.h"

/** Unnamed samples this many bytes apart, or fewer, are listed with the code between them. */
#define MAX_STRIDE 128

static void add_piece(const struct op_listing *listing, struct op_piece piece,
		      struct op_pieces *pieces)
{
	op_autofree struct op_amount *sum = op_listing_sum(listing, piece.samples);
	if (op_listing_share(listing, sum) < listing->options->query.threshold)
		return;
	const struct op_objfile *object = op_symtab_object(piece.table);
	piece.weight = sum[0].weight;
	if (object && op_objfile_code(object, piece.start, piece.end - piece.start))
		op_vec_push(pieces, piece);
}

// Only a sampled address is known to start an instruction, so each run begins at one.
static void add_unnamed(const struct op_listing *listing, struct op_piece whole,
			struct op_pieces *pieces)
{
	struct op_row *rows = whole.samples.at;
	for (size_t first = 0, last; first < whole.samples.len; first = last + 1) {
		last = first;
		while (last + 1 < whole.samples.len &&
		       rows[last + 1].subject.detail - rows[last].subject.detail <= MAX_STRIDE)
			last++;
		struct op_piece run = whole;
		run.samples = (struct op_rows){ rows + first, last + 1 - first };
		run.start = rows[first].subject.detail;
		run.end = rows[last].subject.detail + 1;
		add_piece(listing, run, pieces);
	}
}

static int compare_addresses(const void *left, const void *right, void *context OP_UNUSED)
{
	const struct op_piece *a = left, *b = right;
	return OP_COMPARE(a->start, b->start);
}

static int compare_pieces(const void *left, const void *right, void *query)
{
	const struct op_piece *a = left, *b = right;
	return strcmp(op_query_image_label(query, a->image), op_query_image_label(query, b->image))
		       ?: OP_COMPARE(a->image, b->image)
		       ?: OP_COMPARE(b->weight, a->weight)
		       ?: strcmp(op_query_function_label(query, a->function),
				 op_query_function_label(query, b->function))
		       ?: compare_addresses(a, b, NULL);
}

void op_pieces_choose(const struct op_listing *listing, struct op_pieces *pieces)
{
	op_each(row, &listing->functions.rows) {
		struct op_subject subject = row->subject;
		const struct op_function *function =
			op_query_function(listing->query, subject.item);
		struct op_piece piece = {
			.table = function->table,
			.symbol = function->symbol,
			.function = subject.item,
			.image = function->image,
			.samples = op_table_find(&listing->addresses, subject.app, subject.item),
		};
		if (piece.symbol) {
			piece.start = piece.symbol->address;
			piece.end = piece.start + piece.symbol->size;
			add_piece(listing, piece, pieces);
		} else {
			add_unnamed(listing, piece, pieces);
		}
	}
	op_vec_sort(pieces, compare_pieces, listing->query);
}

void op_pieces_sort_by_address(struct op_pieces *pieces)
{
	op_vec_sort(pieces, compare_addresses, NULL);
}
