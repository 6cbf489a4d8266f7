// A recorder's log, samples/PROGRAM.log. There is one for the process; any thread may write to it.
#pragma once

#include "daemon/sampler.h"
#include "libop/session/session.h"

/**
 * Append to samples/@name, and copy op_warn()'s messages there. Call it again to reopen the file.
 * @session and @name are borrowed until op_log_close(). A log past 4 MB becomes NAME.old.
 */
OP_CHECKED struct op_error *op_log_open(const struct op_session *session, const char *name);
/** For a daemon: make the log its stderr too, so that even a crash's last words are kept. */
void op_log_take_stderr(void);
void op_log_close(void);

/* These do nothing while no log is open. Control characters are escaped. */
/** A line that starts with the time. */
OP_PRINTF(1, 2) void op_log(const char *format, ...);
/** A line as it is, for those that scripts look for. */
OP_PRINTF(1, 2) void op_log_plain(const char *format, ...);
/** "@what DATE", as in "oprofiled started Thu Jan  1 00:00:00 2009". */
void op_log_dated(const char *what);
/** OProfile's block of statistics. */
void op_log_statistics(const struct op_sampler_stats *stats);
