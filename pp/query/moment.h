// Times as people type and read them: seconds, or ISO 8601.
#pragma once

#include "libop/base/error.h"

/** One end of time:FROM..TO. */
struct op_moment {
	enum {
		OP_MOMENT_OPEN,
		OP_MOMENT_FROM_START,
		OP_MOMENT_BEFORE_END,
		OP_MOMENT_OF_DAY, // Since midnight, by the local clock.
		OP_MOMENT_SINCE_1970
	} kind;
	uint64_t ns;
};

/**
 * Nothing; seconds, perhaps with a fraction or a minus; a time of day; or a date, in local time
 * unless it has a zone.
 */
OP_CHECKED struct op_error *op_moment_parse(const char *text, struct op_moment *ret);

/* The caller frees these. A fraction is written only as far as it goes. */
OP_ALLOCATES char *op_seconds_text(uint64_t ns);
/** In UTC: "2024-05-01T12:00:00Z". */
OP_ALLOCATES char *op_date_text(uint64_t ns);
/** To the second, in local time: "2024-05-01 14:00:00 CEST". */
OP_ALLOCATES char *op_local_time_text(uint64_t ns);
