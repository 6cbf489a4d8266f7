// The source files that debug information names: finding them, and reading them.
#pragma once

#include "libop/base/map.h"
#include "pp/opannotate/listing.h"

struct op_source_text {
	const char *recorded; // The first name by which it was asked for.
	char *path; // Where it is; if it is nowhere, a copy of @recorded.
	bool found, read;
	char *content;
	struct OP_VEC(const char *) lines;
};

/** Set @options, and zero the rest. */
struct op_source_texts {
	const struct op_annotate_options *options;
	struct OP_MAP(const char *, struct op_source_text) files; // By path.
	struct OP_MAP(const char *, uint32_t) by_recorded;
};

/** The index in @texts->files of the file that @recorded, which is borrowed, stands for. */
uint32_t op_source_texts_find(struct op_source_texts *texts, const char *recorded);
/** That file with its lines. One that cannot be read has none, and gets one warning. */
const struct op_source_text *op_source_texts_read(struct op_source_texts *texts, uint32_t index);
void op_source_texts_free(struct op_source_texts *texts);
