#include "pp/symbol/demangle.h"
#include "testsuite/unit/harness.h"

TEST(java_methods_are_demangled_and_any_part_of_one_is_left_alone)
{
	const char *name = "La/B$C;f([[ILjava/lang/String;Z)J";
	op_autofree char *plain = op_demangle(name, OP_DEMANGLE_NORMAL);
	EXPECT_STR(plain, "long a.B$C.f(int[][], java.lang.String, boolean)");
	for (size_t length = 0; length < strlen(name); length++) {
		op_autofree char *part = op_strndup(name, length);
		op_autofree char *same = op_demangle(part, OP_DEMANGLE_NORMAL);
		EXPECT_STR(same, part);
	}
}
