// Where the other installed files are.
#pragma once

#include "libop/base/alloc.h"

enum op_install_dir {
	OP_INSTALL_BIN,
	OP_INSTALL_DATA, // PREFIX/share/oprofile: the event tables.
	OP_INSTALL_CONFIG, // SYSCONFDIR/reprofile: local overrides.
};

/**
 * The folder as configured, unless the running program lies in a tree of the same shape somewhere
 * else (the build tree, a DESTDIR, a moved prefix): then that tree's. The caller frees it.
 */
OP_ALLOCATES char *op_install_dir(enum op_install_dir which);
