// --format=stream: the selection in the stored form, for input: to read anywhere.
#include "libop/profile/copy.h"
#include "libop/profile/writer.h"
#include "pp/format/format.h"

struct op_error *op_write_stream(const struct op_report *report, FILE *out)
{
	const struct op_query *query = report->query;
	const struct op_profile *whole = &query->profile;
	op_scoped(op_profile_free) struct op_profile selection = { 0 };
	op_profile_copy(&selection, whole,
			(struct op_choice){ &whole->counts, &whole->arcs, &query->events });
	return op_profile_write_stream(&selection, fileno(out), "the stream");
}
