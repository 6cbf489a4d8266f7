// One binary's call frame information: for each instruction, the rule that leads to its caller.
#pragma once

#include "libop/base/cursor.h"
#include "libop/base/map.h"
#include "libop/unwind/rule.h"

/** For a process that is left running. */
#define OP_CFI_BUDGET ((size_t)128 << 20)

/** It never changes, so any thread may use it. */
struct op_cfi;

/**
 * A file's unwind tables, and the code that they do not cover. Both are copied: no descriptor or
 * mapping is kept, as the file may be hostile, be overwritten or shrink. NULL if it has neither, or
 * if there is no room in @budget, which is for all that this process holds. One file may take half.
 */
struct op_cfi *op_cfi_open(int fd, size_t budget);
/** The same, with the .debug_frame that "strip" has moved to the file at @debug_fd. */
struct op_cfi *op_cfi_open_split(int fd, int debug_fd, size_t budget);
/** Whether code lacks a table, other than padding and the compiler's own. @cfi may be NULL. */
bool op_cfi_lacks_tables(const struct op_cfi *cfi);
/** The same for a small image in memory, such as a vDSO, whatever the process holds already. */
struct op_cfi *op_cfi_parse(const void *data, size_t size);
/** Where the entry that covers @address starts; both are as in the symbols. @cfi may be NULL. */
bool op_cfi_function(const struct op_cfi *cfi, uint64_t address, uint64_t *start);

enum op_cfi_relation {
	OP_CFI_SAME_FUNCTION,
	OP_CFI_UNRELATED,
	OP_CFI_PERHAPS_SAME, // No table covers either.
};

/** Of the code at two file offsets. @cfi may be NULL. */
enum op_cfi_relation op_cfi_relate(const struct op_cfi *cfi, uint64_t a, uint64_t b);
/** How many bytes @cfi holds. */
size_t op_cfi_memory(const struct op_cfi *cfi);
/** Does nothing for NULL. */
void op_cfi_free(struct op_cfi *cfi);
OP_DEFINE_AUTO(op_cfi);

/* The rest is for the unwinder. */

/** The rules last used, of all code together: about 20 MiB at most. Zeroed means empty. */
struct op_cfi_cache OP_MAP(uint64_t, struct op_cfi_rule);

/*
 * These give the rule for a frame whose next instruction is at that place, which is a return
 * address if @is_return. It is never NULL, and is borrowed until @cache is next used.
 */

/** At file offset @offset. @cfi may be NULL. */
const struct op_cfi_rule *op_cfi_rule(struct op_cfi_cache *cache, const struct op_cfi *cfi,
				      uint64_t offset, bool is_return);
struct op_code_reader;
/** At @pc in generated code. @version tells apart all that is ever at one address. */
const struct op_cfi_rule *op_cfi_generated_rule(struct op_cfi_cache *cache,
						const struct op_abi *abi,
						const struct op_code_reader *reader,
						uint64_t version, uint64_t pc, bool is_return);

/** A second rule for the code at @offset, which the caller works out. NULL if there is none yet. */
const struct op_cfi_rule *op_cfi_find_variant(struct op_cfi_cache *cache, const struct op_cfi *cfi,
					      uint64_t offset);
const struct op_cfi_rule *op_cfi_remember_variant(struct op_cfi_cache *cache,
						  const struct op_cfi *cfi, uint64_t offset,
						  struct op_cfi_rule rule);
/** How far file offset @offset is from the start of its function; 0 if no table says. */
uint64_t op_cfi_offset_in_function(const struct op_cfi *cfi, uint64_t offset);

/** The code of an OP_CFI_EXPRESSION. */
struct op_cursor op_cfi_expression(const struct op_cfi *cfi, const struct op_cfi_place *place);
