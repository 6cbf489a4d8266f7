// Writing and ordering values.
#include "pp/query/value.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "pp/query/moment.h"

struct op_value op_value_of_real(double real)
{
	return isfinite(real) ? (struct op_value){ .type = OP_VALUE_REAL, .real = real }
			      : op_value_of_text(NULL);
}

char *op_value_text(struct op_value value)
{
	switch (value.type) {
	case OP_VALUE_TEXT:
		return op_strdup(value.text);
	case OP_VALUE_NUMBER:
		return op_format("%" PRIu64, value.number);
	case OP_VALUE_SECONDS:
		return op_seconds_text(value.number);
	case OP_VALUE_DATE:
		return op_date_text(value.number);
	case OP_VALUE_ADDRESS:
		return op_format("0x%" PRIx64, value.number);
	case OP_VALUE_LINE:
		return op_format("%s:%" PRIu64, value.text, value.number);
	case OP_VALUE_REAL:
		return op_format("%.6g", value.real);
	case OP_VALUE_BOOLEAN:
		return op_strdup(value.number ? "true" : "false");
	case OP_VALUE_STACK:
	case OP_VALUE_NULL:
		break;
	}
	return NULL;
}

int op_value_compare(struct op_value a, struct op_value b)
{
	if (a.type != b.type)
		return OP_COMPARE(b.type, a.type);
	return (a.text == b.text ? 0 : strcmp(a.text, b.text)) ?: OP_COMPARE(a.number, b.number);
}
