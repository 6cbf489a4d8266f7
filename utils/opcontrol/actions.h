// What opcontrol does.
#pragma once

#include "utils/opcontrol/call.h"

/** Save @call's changes, which are moved out of it, and carry out its action. */
OP_CHECKED struct op_error *perform_call(struct call *call);
