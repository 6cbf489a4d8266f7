// The host that a perf recording was made on, as far as the recording and our own files tell.
#pragma once

#include "libop/image/find.h"
#include "libop/perf/perfinfo.h"
#include "libop/record/host.h"
#include "libop/record/recorder.h"

struct op_inode {
	uint64_t device, number;
};

/** All that a mapping says of its file. The texts are interned. */
struct op_file_key {
	const char *build_id, *path;
	uint64_t device, inode, generation;
};

struct op_imported {
	struct op_host host;
	struct op_perf_info *info;
	const struct op_warnings *warnings;
	struct op_search_path search;
	struct op_finder *finder;
	bool unwinding; // Samples carry stacks, so binaries are needed now.

	struct OP_MAP(struct op_file_key, struct op_object *) objects;
	struct OP_MAP(const char *, uint32_t) files_at; // How many inodes each path has stood for.
	struct OP_MAP(struct op_inode, uint64_t) generations; // The first that each was seen with.
	struct op_mapping kernel;
	struct op_jit_budget jit_budget;
};

/** All are borrowed. @search and @warnings may be NULL. */
void op_imported_init(struct op_imported *imported, struct op_perf_info *info,
		      const struct op_search_path *search, const struct op_warnings *warnings);
/** Mark as ambiguous the images in the profile whose path has since stood for another file. */
void op_imported_review(struct op_imported *imported, struct op_recorder *recorder);
void op_imported_free(struct op_imported *imported);
