// Checking settings before they are saved or used.
#pragma once

#include "utils/opcontrol/settings.h"

/** Check @settings as a whole, and spell out all five fields of each event. */
OP_CHECKED struct op_error *setup_check(struct settings *settings);
/** Check the files that a daemon is about to need, and print the start-up lines about them. */
OP_CHECKED struct op_error *setup_announce(const struct settings *settings);
