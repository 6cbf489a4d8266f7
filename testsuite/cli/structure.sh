#!/bin/bash
# tools/check-structure, on a tree made to break each of its rules.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

test_each_kind_of_breach_is_named_and_nothing_else() {
	need_command python3
	mkdir -p doc libop/base libop/model libop/stray daemon utils/opagent
	cat >doc/architecture.md <<-'END'
		| `libop/base/` | plumbing | |
		| `libop/model/` | tables | `base` |
		| `daemon/` | recorders | `libop/*` |
		| `utils/opagent/` | agents | `base` |
	END
	printf '// Good.\n#include "libop/base/a.h"\nstruct op_one { int x; };\n' >libop/model/good.h
	printf '// Good.\n#include "libop/model/good.h"\nop_warn("x");\n' >daemon/good.c
	run 0 "$OP_SRCDIR/tools/check-structure" .

	printf '// Bad.\n#include "libop/model/good.h"\n' >libop/base/upward.c
	printf '// Bad.\nstruct op_one OP_VEC(int);\n' >daemon/twice.c
	printf '// Bad.\nop_warn("x");\n' >libop/model/prints.c
	printf 'int x;\n' >daemon/bare.c
	printf '// Bad.\n' >libop/stray/file.c
	printf '// SPDX-License-Identifier: LGPL-2.1-or-later\n// Good.\n#include "libop/base/gpl.h"\n' >utils/opagent/a.c
	printf '// Bad.\n' >libop/base/gpl.h
	run 1 "$OP_SRCDIR/tools/check-structure" .
	expect_in stdout "libop/base/upward.c: includes libop/model/good.h"
	expect_in stdout "daemon/twice.c: the tag op_one is also defined in libop/model/good.h"
	expect_in stdout "libop/model/prints.c: uses op_warn"
	expect_in stdout "daemon/bare.c: does not open"
	expect_in stdout "libop/stray/file.c: its folder is not in the table"
	expect_in stdout "libop/base/gpl.h: is part of libopagent"
	expect_eq "$(wc -l <stdout)" 6 "the number of breaches"
}

run_tests
