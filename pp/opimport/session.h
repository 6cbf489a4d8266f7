// Storing recordings as a session.
#pragma once

#include "libop/base/error.h"
#include "libop/image/find.h"

struct op_session_import {
	const char *session_dir;
	struct op_search_path search;
	bool append, verbose;
};

/** All of @inputs, or none of them. */
OP_CHECKED struct op_error *op_import_session(const struct op_session_import *job,
					      const struct op_strings *inputs);
