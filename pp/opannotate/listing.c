// Adding up a listing's samples, and writing its margin and comments.
#include "pp/opannotate/listing.h"

#include <inttypes.h>

#include "pp/format/heading.h"

#define COUNT_WIDTH 6
#define CLASS_WIDTH (COUNT_WIDTH + sizeof(" 12.3456") - 1)

struct op_error *op_listing_count(struct op_listing *listing)
{
	struct op_query *query = listing->query;
	op_classes_find(query, &listing->classes);
	OP_TRY(op_classes_axis(query, &listing->classes, &listing->axis));
	op_query_filter_symbols(query);
	if (!query->counts.len)
		return op_query_no_match();
	op_table_add_counts(&listing->functions, query, &listing->classes, OP_BY_FUNCTION);
	op_table_finish(&listing->functions);
	op_table_add_counts(&listing->addresses, query, &listing->classes, OP_BY_ADDRESS);
	op_table_finish(&listing->addresses);
	listing->totals = op_listing_sum(listing, listing->functions.rows);
	return NULL;
}

void op_listing_free(struct op_listing *listing)
{
	op_classes_free(&listing->classes);
	op_table_free(&listing->functions);
	op_table_free(&listing->addresses);
	free(listing->totals);
}

struct op_amount *op_listing_sum(const struct op_listing *listing, struct op_rows rows)
{
	struct op_amount *amounts = op_calloc(listing->classes.list.len, sizeof(*amounts));
	op_each(row, &rows)
		op_row_add_to(row, amounts);
	return amounts;
}

double op_listing_share(const struct op_listing *listing, const struct op_amount *amounts)
{
	double best = 0;
	for (size_t i = 0; i < listing->classes.list.len; i++)
		best = OP_MAX(best, op_amount_percent(amounts[i], listing->totals[i]));
	return best;
}

static void put_word(const char *word, FILE *out)
{
	op_put_name(word, out);
	fputc(' ', out);
}

static void put_interpretation(const struct op_annotate_options *options, FILE *out)
{
	fputs(" * Interpretation of command line:\n", out);
	if (options->assembly) {
		fputs(" * Output annotated assembly listing with samples\n", out);
	} else {
		fputs(" * Output annotated source file with samples\n", out);
		if (options->query.threshold > 0)
			fprintf(out,
				" * Output files where samples count reach %g%% of the samples\n",
				options->query.threshold);
		else
			fputs(" * Output all files\n", out);
	}
	if (options->objdump_params.len) {
		fputs(" * Passing the following additional arguments to objdump ; \"", out);
		op_each(param, &options->objdump_params)
			put_word(*param, out);
		fputs("\"\n", out);
	}
}

void op_put_opening_comment(const struct op_listing *listing, FILE *out)
{
	const char **argv = listing->options->argv;
	fputs("/* \n * Command line: ", out);
	for (size_t i = 0; argv[i]; i++)
		put_word(argv[i], out);
	fputs("\n * \n", out);
	put_interpretation(listing->options, out);
	fputs(" * \n", out);
	op_autostrings struct op_strings heading = { 0 };
	op_heading_lines(listing->query, &listing->classes, listing->axis, &heading);
	op_each(line, &heading)
		fprintf(out, " * %s\n", *line);
	fputs(" */\n", out);
}

void op_put_counts(const struct op_listing *listing, const struct op_amount *amounts, FILE *out)
{
	for (size_t i = 0; i < listing->classes.list.len; i++) {
		// OProfile lets a wide count run into the percentage before it.
		const char *gap = i > 0 && amounts[i].samples > 99999 ? " " : "";
		double percent = op_amount_percent(amounts[i], listing->totals[i]);
		fprintf(out, "%s%*" PRIu64 " %s", gap, COUNT_WIDTH, amounts[i].samples,
			op_percent_text(percent, false).text);
	}
}

static void put_sum(const struct op_listing *listing, struct op_rows rows, FILE *out)
{
	op_autofree struct op_amount *amounts = op_listing_sum(listing, rows);
	op_put_counts(listing, amounts, out);
}

void op_put_margin(const struct op_listing *listing, struct op_rows rows, FILE *out)
{
	size_t classes = listing->classes.list.len;
	if (rows.len)
		put_sum(listing, rows, out);
	fprintf(out, "%*s :", (int)((rows.len ? 0 : classes * CLASS_WIDTH) + 2 * (classes - 1)),
		"");
}

void op_put_function_comment(const struct op_listing *listing, struct op_rows rows, FILE *out)
{
	if (!rows.len)
		return;
	fputs(" /* ", out);
	op_each(row, &rows) {
		put_word(op_query_function_label(listing->query, row->subject.item), out);
		if (rows.len > 1) {
			put_sum(listing, (struct op_rows){ row, 1 }, out);
			fputs(", ", out);
		}
	}
	fputs("total: ", out);
	put_sum(listing, rows, out);
	fputs(" */", out);
}
