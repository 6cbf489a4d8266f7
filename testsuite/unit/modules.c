#include "daemon/host/modules.h"

#include "libop/base/file.h"
#include "testsuite/unit/harness.h"

#define STAYS "stays 4096 1 - Live 0xffffffffc0100000\n"

static bool look(struct op_modules *modules, const char *list, uint64_t now)
{
	test_write_file(test_tmpdir(), "modules", list);
	op_autofree char *path = op_path_join(test_tmpdir(), "modules");
	return op_modules_update(modules, path, now);
}

TEST(a_module_does_not_inherit_the_samples_of_the_one_it_replaced)
{
	op_scoped(op_modules_free) struct op_modules modules = { 0 };
	EXPECT(look(&modules, STAYS "first 8192 0 - Live 0xffffffffc0200000 (OE)\n", 100));
	EXPECT(!look(&modules, STAYS "first 8192 2 user, Live 0xffffffffc0200000 (OE)\n", 200));
	EXPECT(!op_modules_vacated(&modules, 0xffffffffc0200010, 150));

	EXPECT(look(&modules, STAYS "second 8192 0 - Live 0xffffffffc0200000\n", 300));
	EXPECT(!op_modules_find(&modules, "first"));
	EXPECT(op_modules_find(&modules, "second")->base == 0xffffffffc0200000);
	EXPECT(op_modules_vacated(&modules, 0xffffffffc0201fff, 250));
	EXPECT(!op_modules_vacated(&modules, 0xffffffffc0201fff, 300));
	EXPECT(!op_modules_vacated(&modules, 0xffffffffc0202000, 250));
	EXPECT(!op_modules_vacated(&modules, 0xffffffffc0100010, 250));
}
