// The source files that debug information names: finding them, and reading them.
#pragma once

#include "libop/base/map.h"

/** Where else to look than at the recorded path. All are borrowed; zeroed, it is nowhere. */
struct op_source_search {
	const char *root;
	struct op_strings search_dirs, base_dirs, objdump_params; // As opannotate takes them.
};

struct op_source_text {
	const char *recorded; // The first name by which it was asked for.
	char *path; // Where it is; if it is nowhere, a copy of @recorded.
	bool found, read;
	char *content;
	struct OP_VEC(const char *) lines;
};

/** Set @search, and zero the rest. */
struct op_source_texts {
	struct op_source_search search;
	uint64_t recorded_until; // If set, a file that is newer gets a warning. Nanoseconds since
				 // 1970.
	struct OP_MAP(const char *, struct op_source_text) files; // By path.
	struct OP_MAP(const char *, uint32_t) by_recorded;
};

/** The index in @texts->files of the file that @recorded, which is borrowed, stands for. */
uint32_t op_source_texts_find(struct op_source_texts *texts, const char *recorded);
/** That file with its lines. One that cannot be read has none, and gets one warning. */
const struct op_source_text *op_source_texts_read(struct op_source_texts *texts, uint32_t index);
/** Line @number, from 1, of @recorded; NULL, without a warning, if there is no such file or line.
 */
const char *op_source_texts_line(struct op_source_texts *texts, const char *recorded,
				 uint64_t number);
void op_source_texts_free(struct op_source_texts *texts);
