// What would have gone to standard error while the screen is ours: the last lines of it.
#pragma once

#include "libop/base/vec.h"

/** From now on, keep warnings here instead of printing them. */
void op_messages_capture(void);
/** Add what can be read of the non-blocking @fd now. False once it has ended. */
bool op_messages_read(int fd);
/** Oldest first. They are untrusted text. */
const struct op_strings *op_messages(void);
/** The latest warning, ours or operf's; NULL if there is none. */
const char *op_messages_warning(void);
/** Stop capturing, and print the warnings; with @all, the other lines too. */
void op_messages_release(bool all);
