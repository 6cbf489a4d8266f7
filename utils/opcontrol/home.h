/*
 * $HOME/.oprofile. Its daemonrc describes the daemon that runs; while one does, changes wait in
 * daemonrc_new.
 */
#pragma once

#include "utils/opcontrol/settings.h"

#define DAEMONRC "daemonrc"
#define DAEMONRC_NEW "daemonrc_new"

struct home;

/**
 * With @exclusive the folder is made if need be, and other such calls wait until home_free().
 * Without, a missing folder reads as empty.
 */
OP_CHECKED struct op_error *home_open(bool exclusive, struct home **ret);
void home_free(struct home *home);
OP_DEFINE_AUTO(home);

bool home_has(const struct home *home, const char *name);
/** Replace @settings by those in the file @name; if there is none, by the defaults. */
OP_CHECKED struct op_error *home_load(const struct home *home, const char *name,
				      struct settings *settings);
OP_CHECKED struct op_error *home_store(const struct home *home, const char *name,
				       const struct settings *settings);
/** Rename daemonrc_new over daemonrc. */
OP_CHECKED struct op_error *home_promote(const struct home *home);
