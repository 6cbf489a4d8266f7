// The arithmetic of a metric, in the syntax of the vendors' lists: see reprofile-events(5).
#pragma once

#include "libop/base/error.h"
#include "libop/base/pool.h"

#define OP_FORMULA_MAX_LENGTH 16384

enum op_formula_kind {
	OP_FORMULA_NUMBER,

	/* What a parsed formula leaves open. Each has a name. */
	OP_FORMULA_NAME, // An event or another metric.
	OP_FORMULA_CONSTANT, // A fact about the machine, such as #smt_on.
	OP_FORMULA_HAS_EVENT,
	OP_FORMULA_SOURCE_COUNT, // How many PMUs add up to the event's count.
	OP_FORMULA_CPU_IS,

	/* What a bound metric has in their place. */
	OP_FORMULA_INPUT, // operands[0] is an index in the metric's inputs.
	OP_FORMULA_SECONDS,

	OP_FORMULA_NEGATE,
	OP_FORMULA_OR,
	OP_FORMULA_XOR,
	OP_FORMULA_AND,
	OP_FORMULA_LESS,
	OP_FORMULA_GREATER,
	OP_FORMULA_ADD,
	OP_FORMULA_SUBTRACT,
	OP_FORMULA_MULTIPLY,
	OP_FORMULA_DIVIDE,
	OP_FORMULA_REMAINDER,
	OP_FORMULA_MIN,
	OP_FORMULA_MAX,
	OP_FORMULA_RATIO, // A division that gives 0 for a divisor of 0.
	OP_FORMULA_IF, // operands[0] if operands[1] else operands[2].
};

struct op_formula_node {
	enum op_formula_kind kind;
	uint32_t operands[3]; // Indices of earlier nodes.
	double number;
	const char *name; // Without escapes, and with PMU@TERMS@k spelt PMU/TERMS/:k.
};

/** Each node comes after its operands, and the last is the whole. */
struct op_formula OP_VEC(struct op_formula_node);

/** Parse @text into an empty @formula, which the caller frees either way. @pool gets its names. */
OP_CHECKED struct op_error *op_formula_parse(const char *text, struct op_pool *pool,
					     struct op_formula *formula);

/** How many operands a node of @kind has. */
unsigned op_formula_arity(enum op_formula_kind kind);
/** The operator @kind on @values. A division by 0 gives NaN, and so does any use of NaN. */
double op_formula_apply(enum op_formula_kind kind, const double values[3]);
