// For the symbolizer's tests: files made by the toolchain, and a profile that refers to them.
#pragma once

#include "pp/symbol/symbolizer.h"
#include "testsuite/unit/harness.h"

/** Run a shell command in the test's folder, where $NAMES is workloads/names.c. Gives its output.
 */
OP_PRINTF(1, 2) const char *symbol_shell(const char *format, ...);
/** Skip the test unless the shell command succeeds. */
void symbol_need(const char *command);
/** A file in the test's folder. */
const char *symbol_path(const char *name);
/** What nm says of the symbol @name in @file. */
uint64_t symbol_address(const char *file, const char *name);
/** What objdump says of the place that it calls @name. */
uint64_t symbol_offset(const char *file, const char *name);
const char *symbol_build_id(const char *file);

/** Zeroed means empty. */
struct symbol_fixture {
	struct op_profile profile;
	struct op_symbol_sources sources;
	struct op_symbolizer *symbolizer;
};

void symbol_fixture_free(struct symbol_fixture *fixture);
#define SYMBOL_FIXTURE(name) op_scoped(symbol_fixture_free) struct symbol_fixture name = { 0 }

/** Add @file as a program that ran, known by its build-id. */
uint32_t symbol_add_file(struct symbol_fixture *fixture, const char *file);
/** The first call makes the symbolizer, so the profile and the sources must be complete. */
struct op_symtab *symbol_table(struct symbol_fixture *fixture, uint32_t image);
/** The function at @offset, or NULL. */
const char *symbol_name(struct symbol_fixture *fixture, uint32_t image, uint64_t offset);
/** "BASE_NAME:LINE", or NULL. */
const char *symbol_place(struct op_location location);
/** The same for the line of names.c that ends in "// LINE @mark". */
const char *symbol_marked_place(const char *mark);
