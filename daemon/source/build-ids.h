// Whether map records may be asked to carry build-ids.
#pragma once

#include <stdbool.h>

/**
 * False on a kernel that would then mark other recorders' map records as having a build-id too,
 * which makes perf's files unreadable. That was mended in Linux 6.1.195 and 6.12.122.
 */
bool op_build_ids_are_harmless(void);
