// One binary's call frame information: for each instruction, where its caller's registers are.
#pragma once

#include "libop/base/cursor.h"
#include "libop/base/map.h"
#include "libop/unwind/abi.h"

/** For a process that is left running. */
#define OP_CFI_BUDGET ((size_t)128 << 20)

/** It never changes, so any thread may use it. */
struct op_cfi;

/**
 * The tables of the ELF file open at @fd. They are copied: no descriptor or mapping is kept, as the
 * file may be hostile, be overwritten or shrink. NULL if it has none, if they are larger than half
 * of @budget, or if all that this process holds would then be larger than @budget.
 */
struct op_cfi *op_cfi_open(int fd, size_t budget);
/** The same for a small image in memory, such as a vDSO, whatever the process holds already. */
struct op_cfi *op_cfi_parse(const void *data, size_t size);
/** Where the entry that covers @address starts; both are as in the symbols. @cfi may be NULL. */
bool op_cfi_function(const struct op_cfi *cfi, uint64_t address, uint64_t *start);
/** How many bytes @cfi holds. */
size_t op_cfi_memory(const struct op_cfi *cfi);
/** Does nothing for NULL. */
void op_cfi_free(struct op_cfi *cfi);
OP_DEFINE_AUTO(op_cfi);

/* The rest is for the unwinder. */

/** As a register's number: the canonical frame address, which is the caller's stack pointer. */
#define OP_CFI_CFA 254

/** A register's number in a table, as the unwinder has it. */
static inline uint8_t op_cfi_register(uint64_t number)
{
	return number < OP_MAX_REGISTERS ? (uint8_t)number : OP_NO_REGISTER;
}

enum op_cfi_how {
	OP_CFI_LOST, // The tables say something that we cannot follow.
	OP_CFI_UNDEFINED, // They say that there is no such value.
	OP_CFI_SAME, // The register still has the caller's value.
	OP_CFI_SUM, // @reg plus @offset.
	OP_CFI_EXPRESSION, // The result of the @length bytes at @offset in the tables.
};

/** How to compute one of the caller's values. */
struct op_cfi_place {
	int32_t offset;
	uint8_t how; // enum op_cfi_how.
	uint8_t reg, length;
	bool in_memory; // What is computed is the value's address.
};

enum op_cfi_kind {
	OP_CFI_NONE, // The tables say nothing about this address.
	OP_CFI_CALLED,
	OP_CFI_SIGNAL, // A signal trampoline: its "caller" was interrupted, and made no call.
	OP_CFI_OUTERMOST, // Where a process or a thread starts.
};

struct op_cfi_rule {
	struct op_cfi_place cfa, return_address, fp, base; // See struct op_abi.
	struct op_cfi_place sp; // Only across a signal frame may it differ from the CFA.
	uint8_t kind; // enum op_cfi_kind.
	bool chained; // The frame pointer points at the caller's, and at the return address.
};

/** The rules last used, of all files together: about 18 MiB at most. Zeroed means empty. */
struct op_cfi_cache OP_MAP(uint64_t, struct op_cfi_rule);

/** The rule at file offset @offset, borrowed until @cache is next used. Never NULL; @cfi may be. */
const struct op_cfi_rule *op_cfi_rule(struct op_cfi_cache *cache, const struct op_cfi *cfi,
				      uint64_t offset);
/** The code of an OP_CFI_EXPRESSION. */
struct op_cursor op_cfi_expression(const struct op_cfi *cfi, const struct op_cfi_place *place);

/** The rule at any function's first instruction. */
struct op_cfi_rule op_cfi_entry_rule(const struct op_abi *abi);
