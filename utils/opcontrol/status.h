// opcontrol --status.
#pragma once

#include "utils/opcontrol/daemon.h"

/** @sysfs is normally "/sys". A daemon that does not answer is part of the status. */
void status_print(const struct settings *settings, struct daemon *daemon, const char *sysfs);
