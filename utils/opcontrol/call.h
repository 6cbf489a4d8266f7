// One call's command line. popt cannot read it: it has -e=V, and a flag swallows a word after it.
#pragma once

#include "utils/opcontrol/settings.h"

enum action {
	ACTION_NONE,
	ACTION_INIT,
	ACTION_START_DAEMON,
	ACTION_START,
	ACTION_DUMP,
	ACTION_STOP,
	ACTION_SHUTDOWN,
	ACTION_RESET,
	ACTION_SAVE,
	ACTION_DEINIT,
	ACTION_LIST_EVENTS,
	ACTION_STATUS,
	ACTION_HELP,
	ACTION_VERSION,
};

/** Zeroed means empty. The constant strings are borrowed from the arguments. */
struct call {
	enum action action;
	const char *save_name, *verbose, *active_domains;
	struct settings changes;
	bool wall;
	bool setup; // The changes are to be saved. Otherwise there is at most a session folder.
};

/** The caller frees @call either way. */
OP_CHECKED struct op_error *call_parse(int argc, const char **argv, struct call *call);
void call_free(struct call *call);
void call_print_help(void);

static inline bool call_starts(const struct call *call)
{
	return call->action == ACTION_START || call->action == ACTION_START_DAEMON;
}
