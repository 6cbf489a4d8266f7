/*
 * One binary's call frame information: for each instruction, where its caller's registers are.
 * libdw reads .eh_frame and .debug_frame; an address is looked up there once, and its rule cached.
 */
#pragma once

#include "libop/base/alloc.h"

/** One thread at a time may use it. */
struct op_cfi;

/**
 * The rules of the ELF file open at @fd, or NULL if it has none. The tables are copied, not yet
 * decoded: no descriptor or mapping is kept, as the file may be hostile, be overwritten or shrink.
 */
struct op_cfi *op_cfi_open(int fd);
/** The same for an image in memory, such as a vDSO. @data is copied. */
struct op_cfi *op_cfi_parse(const void *data, size_t size);
/** About how many bytes @cfi holds. It grows with the addresses looked up, to a limit. */
size_t op_cfi_memory(const struct op_cfi *cfi);
/** Does nothing for NULL. */
void op_cfi_free(struct op_cfi *cfi);
OP_DEFINE_AUTO(op_cfi);

/* The rest is for the unwinder. */

/** As a register's number: the canonical frame address, which is the caller's stack pointer. */
#define OP_CFI_CFA 254

enum op_cfi_how {
	OP_CFI_LOST,
	OP_CFI_SAME, // The register still has the caller's value.
	OP_CFI_SUM, // @reg plus @offset.
	OP_CFI_EXPRESSION, // The result of @length operations, from number @offset on.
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

/** A step of a DWARF expression. All that read a register are DW_OP_bregx. */
struct op_cfi_operation {
	uint64_t operand;
	uint8_t code, reg;
};

/* Both are borrowed until the next op_cfi_rule() on @cfi. */
/** The rule at file offset @offset. Never NULL; @cfi may be. */
const struct op_cfi_rule *op_cfi_rule(struct op_cfi *cfi, uint64_t offset);
const struct op_cfi_operation *op_cfi_expression(const struct op_cfi *cfi,
						 const struct op_cfi_place *place);

struct op_abi;
/** The rule at any function's first instruction. */
struct op_cfi_rule op_cfi_entry_rule(const struct op_abi *abi);
