// --format=stream: the selection in the stored form, for input: to read anywhere.
#include "pp/format/format.h"
#include "pp/query/carry.h"

struct op_error *op_write_stream(const struct op_report *report, FILE *out)
{
	if (report->self_contained)
		op_query_carry_names(report->query);
	op_auto(op_writer) writer = NULL;
	OP_TRY(op_writer_open_stream(fileno(out), "the stream", &writer));
	return op_query_store(report->query, writer);
}
