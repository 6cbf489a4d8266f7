// What the symbolizer's parts share. symbolizer.c sets a table up; symtab.c answers from it.
#pragma once

#include "libop/image/kallsyms.h"
#include "pp/symbol/carried.h"
#include "pp/symbol/dwarf/dwarf.h"
#include "pp/symbol/functions.h"
#include "pp/symbol/go.h"

/** A file that the user named, whose symbols have the addresses that were sampled. */
struct op_address_map {
	struct op_kallsyms *list; // One of these two is set.
	char *elf_path;
};

struct op_symbolizer {
	const struct op_profile *profile;
	struct op_symbol_sources sources;
	struct op_finder *finder;
	struct OP_MAP(uint32_t, struct op_symtab *) tables; // By image.
	struct OP_MAP(uint32_t, struct op_u32s) labels; // By image: indices of the profile's.
	uint32_t labels_seen; // How many of the profile's are in there.
	struct OP_MAP(const char *, bool) warned;
	struct op_strings *held; // Where warnings go for now, if they are not to be printed.
	struct op_pool pool;

	struct OP_MAP(const char *, struct op_address_map) maps; // By path.
	struct OP_MAP(uint32_t, const char *) guest_paths; // By pid; OP_NONE stands for any.
	struct OP_MAP(const char *, struct op_kallsyms *) kernels; // Found by build-id, or NULL.
	struct op_kallsyms *running; // The running kernel's own symbols, once they are wanted.
};

/** Names come from the first that has one: @carried, labels, @list, @file and its debug file. */
struct op_symtab {
	struct op_symbolizer *owner;
	struct op_image image;
	struct op_pool names;

	bool by_segment; // Offsets are in @file; otherwise they are addresses less @bias.
	uint64_t bias;

	struct op_carried carried;
	struct op_strings held; // Warnings about the file, which wait until it is needed.

	struct op_functions labels;
	struct op_spans line_labels; // Items are indices of the profile's labels.
	struct op_span_guide line_guide;

	const struct op_kallsyms *list;
	uint64_t list_bias; // Its addresses less ours.
	struct OP_MAP(uint64_t, struct op_symbol *) listed; // Those found so far, by address.

	/** Sets @file when it is first needed: a module with labels needs none for names. */
	void (*find_file)(struct op_symtab *table);
	struct op_objfile *file, *debug;
	struct op_objfile *unpacked; // The symbols that @file carries packed, if they were needed.
	struct op_functions functions, plt;
	struct op_go_symbols *go;
	bool go_read;
	struct OP_MAP(uint64_t, struct op_symbol_names) folded; // By address, once asked for.
	struct op_dwarf *dwarf;
	struct op_cfi *cfi;
	bool debug_sought, functions_read, plt_read, dwarf_opened, cfi_read;
	bool warned_of_folding;
};

/** op_warn(), unless the same has been said before. */
OP_PRINTF(2, 3) void op_symbolizer_warn(struct op_symbolizer *symbolizer, const char *format, ...);
/** Make @path the table's file; false, and a warning, if it cannot be read. */
bool op_symtab_open(struct op_symtab *table, const char *path);
/** Forget the file, which has turned out not to be the image. */
void op_symtab_close(struct op_symtab *table);
/** The file's symbols, read now if need be. */
const struct op_functions *op_symtab_functions(struct op_symtab *table);
/** The DWARF of the file or its debug file, opened now if need be; or NULL. */
struct op_dwarf *op_symtab_dwarf(struct op_symtab *table);
/** Call it once the table's addresses are settled. */
void op_symtab_add_labels(struct op_symtab *table, const struct op_u32s *labels);
void op_symtab_free(struct op_symtab *table);

/** What the finder needs to know about @image, which may lie at @path. */
struct op_wanted op_image_wanted(const struct op_image *image, const char *path);

/* Each sets up a new table for one sort of image. */
void op_set_up_file(struct op_symtab *table);
void op_set_up_vdso(struct op_symtab *table, struct op_bytes content);
void op_set_up_kernel(struct op_symtab *table, bool has_labels);
void op_set_up_module(struct op_symtab *table, bool has_labels);
void op_set_up_guest(struct op_symtab *table);
void op_set_up_xen(struct op_symtab *table);
void op_set_up_legacy(struct op_symtab *table);

/** Check the kernel, guest and hypervisor files that the user named. */
OP_CHECKED struct op_error *op_check_kernel_sources(struct op_symbolizer *symbolizer);
/** Name @table from --kallsyms, if it was given. Offsets count from @anchor, or else the start. */
bool op_use_given_kallsyms(struct op_symtab *table, const char *anchor);
