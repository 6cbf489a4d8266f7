// What the source and assembly listings share: the counts, the margin and the comments.
#pragma once

#include <stdio.h>

#include "pp/query/classes.h"
#include "pp/query/open.h"
#include "pp/symbol/texts.h"

struct op_annotate_options {
	struct op_query_options query;
	int source, assembly;
	const char *output_dir;
	struct op_strings search_dirs, base_dirs, include_files, exclude_files, objdump_params;
	const char **argv;
};

static inline struct op_source_search op_annotate_search(const struct op_annotate_options *options)
{
	return (struct op_source_search){ options->query.root, options->search_dirs,
					  options->base_dirs, options->objdump_params };
}

/** Set the first two, zero the rest, and call op_listing_count(). */
struct op_listing {
	const struct op_annotate_options *options;
	struct op_query *query;
	struct op_classes classes;
	enum op_axis axis;
	struct op_table functions, addresses;
	struct op_amount *totals;
};

OP_CHECKED struct op_error *op_listing_count(struct op_listing *listing);
void op_listing_free(struct op_listing *listing);

/* "Amounts" are arrays, one for each class. */
/** The sum of @rows, which the caller frees. */
OP_ALLOCATES struct op_amount *op_listing_sum(const struct op_listing *listing,
					      struct op_rows rows);
/** The percentage in the class where it is highest. */
double op_listing_share(const struct op_listing *listing, const struct op_amount *amounts);

void op_put_opening_comment(const struct op_listing *listing, FILE *out);
void op_put_counts(const struct op_listing *listing, const struct op_amount *amounts, FILE *out);
/** What goes before a line whose samples are @rows. */
void op_put_margin(const struct op_listing *listing, struct op_rows rows, FILE *out);
/** What goes after the line where functions start; each of @rows is one of them. */
void op_put_function_comment(const struct op_listing *listing, struct op_rows rows, FILE *out);

OP_CHECKED struct op_error *op_list_source(const struct op_listing *listing, FILE *out);
OP_CHECKED struct op_error *op_list_assembly(const struct op_listing *listing, FILE *out);
