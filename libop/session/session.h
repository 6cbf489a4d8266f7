/*
 * A session folder, as its recorders change it. The folder itself may be reached through a link;
 * nothing in it is, since it may belong to another user than the one who records.
 *
 *	lock  control  complete_dump  samples/PROGRAM.log  samples/current/  samples/NAME/
 */
#pragma once

#include "libop/session/writer.h"

#define OP_DAEMON_SESSION_DIR "/var/lib/oprofile"

struct op_session {
	char *dir, *samples, *current; // Paths, starting as the caller spelled the folder.
	int fd, samples_fd;
};

/** Open @dir and its samples/. They are made if @create; otherwise their absence is ENOENT. */
OP_CHECKED struct op_error *op_session_open(const char *dir, bool create, struct op_session **ret);
void op_session_free(struct op_session *session);
OP_DEFINE_AUTO(op_session);

/** open() for the regular file @name in @dir_fd, whose path is @dir. Links are refused. */
OP_CHECKED struct op_error *op_session_open_file(int dir_fd, const char *dir, const char *name,
						 int flags, int *ret);

/** A writer that appends to samples/current. */
OP_CHECKED struct op_error *op_session_open_writer(const struct op_session *session,
						   uint64_t max_size,
						   const struct op_warnings *warnings,
						   struct op_writer **ret);

/* Each of these takes effect in one rename, so a crash finds it done or not begun. */

/** Whether there is a samples/@name. */
bool op_session_has(const struct op_session *session, const char *name);
/** Whether op_session_save() would take @name. */
OP_CHECKED struct op_error *op_session_check_name(const struct op_session *session,
						  const char *name);
/** Rename samples/current to samples/@name, which must not exist. */
OP_CHECKED struct op_error *op_session_save(const struct op_session *session, const char *name);
/** Remove samples/@name, if it is there. */
OP_CHECKED struct op_error *op_session_discard(const struct op_session *session, const char *name);
/** Rename samples/@from to samples/@to, discarding what had that name. */
OP_CHECKED struct op_error *op_session_replace(const struct op_session *session, const char *from,
					       const char *to);
/** Remove the profile from samples/current, ours or OProfile's. Other files stay. */
OP_CHECKED struct op_error *op_session_reset(const struct op_session *session);
