// The value of a key or a measure, in a form that any format can print.
#pragma once

#include "libop/base/alloc.h"

/** Within one view, equal values of a key have equal members. */
struct op_value {
	enum op_value_type {
		OP_VALUE_NULL,
		OP_VALUE_TEXT, // @number keeps apart builds, or functions, that have one name.
		OP_VALUE_NUMBER,
		OP_VALUE_SECONDS, // @number is nanoseconds,
		OP_VALUE_DATE, // and here too.
		OP_VALUE_ADDRESS,
		OP_VALUE_LINE, // Line @number of the file @text.
		OP_VALUE_REAL,
		OP_VALUE_BOOLEAN,
		OP_VALUE_STACK, // @number is a node of the view's tree. It has no text of its own.
	} type;
	const char *text;
	union {
		uint64_t number;
		double real;
	};
};

static inline struct op_value op_value_of_text(const char *text)
{
	return (struct op_value){ .type = text ? OP_VALUE_TEXT : OP_VALUE_NULL, .text = text };
}

static inline struct op_value op_value_of(enum op_value_type type, uint64_t number)
{
	return (struct op_value){ .type = type, .number = number };
}

/** Null unless @real is finite. */
struct op_value op_value_of_real(double real);

/** @value as it is written, not escaped; NULL if it is null. The caller frees it. */
char *op_value_text(struct op_value value);
/** The order of two values of one key: numbers by size and text by bytes, with null last. */
int op_value_compare(struct op_value a, struct op_value b);
