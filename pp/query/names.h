/*
 * Names for a query's images, functions and frames.
 *
 * A name is looked up when it is first asked for and then remembered, so asking once per count is
 * cheap. Every string that is returned lives as long as the query.
 */
#pragma once

#include "pp/query/query.h"

OP_ALLOCATES struct op_names *op_names_new(void);
/** Make room for @profile's new rows, and forget the functions of the @relabelled images. */
void op_names_update(struct op_names *names, const struct op_profile *profile,
		     const struct op_u32s *relabelled);
void op_names_free(struct op_names *names);

/** A symbol of an image; or the image's placeholder, which has all that no symbol covers. */
struct op_function {
	const struct op_symbol *symbol; // NULL in a placeholder.
	struct op_symtab *table;
	uint32_t image; // As op_query_image() gives it.
	const char *name; // Behind op_query_function_name().
};

static inline uint64_t op_function_address(const struct op_function *function)
{
	return function->symbol ? function->symbol->address : 0;
}

/* Images. */

/** The one index that stands for all the profile's images that a reader could not tell apart. */
uint32_t op_query_image(const struct op_query *query, uint32_t image);
/** The program that @task was running when it was in @image; the kernel, for its own threads. */
uint32_t op_query_program(const struct op_query *query, uint32_t task, uint32_t image);
/** The application by --separate alone, which is what a specification is matched against. */
uint32_t op_query_recorded_app(const struct op_query *query, uint32_t task, uint32_t image);
/** What @image is listed under: that program or itself, as --separate and --merge have it. */
uint32_t op_query_app(const struct op_query *query, uint32_t task, uint32_t image);
/** As legacy text and XML have it: the recorded path, "/no-vmlinux", "anon (tgid:...)". */
const char *op_query_image_label(struct op_query *query, uint32_t image);
/** The label's base name; or, if @full, the label with the archive's path where it is in one. */
const char *op_query_image_title(struct op_query *query, uint32_t image, bool full);

/* Functions. They are numbered from 0 as they are met. */

uint32_t op_query_function_at(struct op_query *query, uint32_t frame);
/** Borrowed until the next op_query_function_at(). */
const struct op_function *op_query_function(const struct op_query *query, uint32_t function);
/** Demangled as -D says; NULL for a placeholder. Equal names have equal addresses. */
const char *op_query_function_name(struct op_query *query, uint32_t function);
/** The same, but a placeholder has its image's label. */
const char *op_query_function_label(struct op_query *query, uint32_t function);
struct op_location op_query_function_location(struct op_query *query, uint32_t function);
/** Whether @name is the function's, as the file has it or as a report shows it. */
bool op_query_function_is(struct op_query *query, uint32_t function, const char *name);
/** Whether -i and -e let it through. */
bool op_query_function_wanted(struct op_query *query, uint32_t function);
/** Any symbol's name, such as an inlined call's, in the form of op_query_function_name(). */
const char *op_query_demangle(struct op_query *query, const char *name);

/* Frames. */

struct op_symtab *op_query_symtab(struct op_query *query, uint32_t frame);
/** The address that the image's symbols use. */
uint64_t op_query_address(struct op_query *query, uint32_t frame);
struct op_location op_query_location(struct op_query *query, uint32_t frame);
