// What differs between the makers of processors, and between their event lists.
#pragma once

#include "libop/base/alloc.h"

struct vendor {
	const char *arch; // The folder of its CPU types.
	const char *base; // The table that they usually include; or NULL.
	const char *default_event;
	bool x86; // config has x86's fields; otherwise it is the event's number.
	bool masks_combine;
	bool lower_case; // Of events' names; masks' names always are.
};

extern const struct vendor vendor_intel, vendor_amd, vendor_arm, vendor_power, vendor_s390,
	vendor_riscv;

/** The vendor of a pattern in a mapfile.csv, or NULL. */
const struct vendor *vendor_of_key(const char *key);
/** @key as the CPU map takes it: without counted repeats or backslashes. The caller frees it. */
OP_ALLOCATES char *vendor_key_to_pattern(const char *key);
