// The names, lines and inlined calls that a self-contained profile carries in place of its files.
#pragma once

#include "pp/symbol/spans.h"
#include "pp/symbol/symbolizer.h"

struct op_labels OP_VEC(struct op_label);

/** Append the labels that say all that @table knows of @offset in @image. They borrow from @pool.
 */
void op_symtab_describe(struct op_symtab *table, uint32_t image, uint64_t offset,
			struct op_pool *pool, struct op_labels *labels);

/** What is carried for one address. */
struct op_carried_place {
	struct op_location location;
	struct op_inlined_calls inlined;
};

/** One image's carried labels. Zeroed means that it has none. */
struct op_carried {
	struct OP_MAP(uint64_t, uint64_t) addresses; // By offset.
	struct OP_MAP(uint64_t, struct op_carried_place) places; // By address.
	struct OP_MAP(uint64_t, struct op_symbol) functions; // By start. Some have no name.
	struct op_spans spans; // Items are indexes in @functions.
};

/** Fill the zeroed @carried from those of @profile's @labels that are not OP_LABEL_RECORDED. */
void op_carried_read(struct op_carried *carried, const struct op_profile *profile,
		     const struct op_u32s *labels);
/** The function that holds @address, with or without a name; or NULL. */
const struct op_symbol *op_carried_function(const struct op_carried *carried, uint64_t address);
void op_carried_free(struct op_carried *carried);
