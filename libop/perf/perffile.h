// The header and the sections of a perf.data file, which unlike a pipe must be read out of order.
#pragma once

#include "libop/perf/perfinfo.h"

struct op_extent {
	uint64_t offset, size;
};

/**
 * Read all but the records from the file open at @fd, and say where those are. If the recorder
 * never finished, they run to the end of the file and their size is UINT64_MAX.
 */
OP_CHECKED struct op_error *op_perf_file_read(int fd, const char *name, struct op_perf_info *info,
					      struct op_extent *records,
					      const struct op_warnings *warnings);
