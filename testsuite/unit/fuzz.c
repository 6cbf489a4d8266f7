// The fuzz targets, on their seeds and on damaged copies. Each target checks its own results.
#include <unistd.h>

#include "libop/base/file.h"
#include "testsuite/fuzz/targets.h"
#include "testsuite/unit/harness.h"

static void replay(const struct fuzz_target *target, const char *path)
{
	op_autovec struct op_buffer seed = { 0 };
	EXPECT_OK(op_file_read(path, 1 << 20, &seed));
	target->run(seed.at, seed.len);
	for (int round = 0; round < 50; round++) {
		size_t size = round % 4 ? seed.len : 1 + test_random_below(seed.len);
		op_autofree uint8_t *copy = op_memdup(seed.at, size);
		copy[test_random_below(size)] = (uint8_t)test_random();
		target->run(copy, size);
		test_warnings();
	}
}

TEST(every_reader_survives_its_seeds_and_damaged_copies)
{
	op_autofree char *seeds = op_path_resolve(test_source("testsuite/fuzz/seeds"));
	EXPECT_EQ(chdir(test_tmpdir()), 0);
	for (const struct fuzz_target *target = fuzz_targets; target->name; target++) {
		op_autostrings struct op_strings names = { 0 };
		EXPECT_OK(op_dir_list(test_format("%s/%s", seeds, target->name), &names));
		EXPECT(names.len > 0);
		op_each(name, &names)
			replay(target, test_format("%s/%s/%s", seeds, target->name, *name));
	}
}
