/*
 * The path of an OProfile sample file, which says what its counts are of:
 *
 *	APP/{dep}/IMAGE[/{cg}/CALLEE]/EVENT.COUNT.MASK.TGID.TID.CPU
 */
#pragma once

#include "libop/model/profile.h"

enum op_legacy_root {
	OP_LEGACY_ABSENT, // The callee of a file that is no call graph.
	OP_LEGACY_ROOT, // {root}/PATH
	OP_LEGACY_KERN, // {kern}/NAME, which reports treat as the path /NAME.
	OP_LEGACY_ANON, // {anon:LABEL}/TGID.0xSTART.0xEND
};

struct op_legacy_image {
	enum op_legacy_root root;
	const char *path; // Starts with a slash; for ANON it is the label.
	uint32_t tgid; // These three are for ANON.
	uint64_t start, end;
};

struct op_legacy_name {
	struct op_legacy_image app, image, callee;
	const char *event;
	uint64_t count;
	uint32_t unit_mask;
	uint32_t tgid, tid, cpu; // OP_NONE stands for "all".
};

/** What settles a count's file, as rows of a profile. Several of these may give one name. */
struct op_legacy_placement {
	uint32_t event, task, cpu, image, callee;
};

/** Parse a @path relative to the session. The strings in *@ret live in @pool. */
OP_CHECKED bool op_legacy_name_parse(const char *path, struct op_pool *pool,
				     struct op_legacy_name *ret);
/** The reverse. The result stays inside the session and parses, whatever text @name holds. */
OP_ALLOCATES char *op_legacy_name_format(const struct op_legacy_name *name);

/** Where the ELF file with the JIT code of @name's process would be, relative to the session. */
OP_ALLOCATES char *op_legacy_jit_object(const struct op_legacy_name *name,
					const struct op_legacy_image *anon);
