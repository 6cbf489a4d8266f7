// op-check-perfevents --self-test: run the checks, and print what they found.
#pragma once

#include "libop/base/error.h"

/** It is an error if a check failed. The page names neither the machine nor its user. */
OP_CHECKED struct op_error *self_test_print_page(void);
