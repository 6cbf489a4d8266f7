/*
 * Opening the very file that a process mapped, wherever its root is and whether or not the process
 * is still there. Other users choose these files, so this runs on a worker's thread.
 */
#pragma once

#include <stdatomic.h>
#include <sys/stat.h>

#include "libop/image/binary.h"
#include "libop/record/change.h"
#include "libop/unwind/cfi.h"

/** One state of one file. Any thread may hold a reference, and read what does not change. */
struct op_opened {
	atomic_uint refs;
	atomic_bool kept; // It has been offered to the image store.
	int fd; // -1 if descriptors are short.
	struct stat st;
	struct op_identity identity;
	uint16_t machine;

	/* These are the opener's. */
	struct op_cfi *cfi;
	bool cfi_read;
	unsigned idle_sweeps;
};

struct op_opened *op_opened_ref(struct op_opened *file);
/** Takes NULL. */
void op_opened_unref(struct op_opened *file);
/** Its unwind rules, which live as long as it does; NULL if it has none or has been overwritten. */
struct op_cfi *op_opened_cfi(struct op_opened *file);

struct op_opener;

OP_ALLOCATES struct op_opener *op_opener_new(void);
/** A reference to the file behind @map; NULL if it cannot be had, or is no longer what was mapped.
 */
struct op_opened *op_opener_open(struct op_opener *opener, const struct op_mmap *map);
/** Let go of the files and roots that have not been wanted for a few calls. */
void op_opener_sweep(struct op_opener *opener);
void op_opener_free(struct op_opener *opener);
