// libFuzzer's entry. $FUZZ_TARGET chooses the reader.
#include <stdio.h>

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "testsuite/fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void ignore(const char *message OP_UNUSED)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct fuzz_target *target = fuzz_targets;
	while (target->name && !op_streq(target->name, getenv("FUZZ_TARGET")))
		target++;
	if (!target->name) {
		fputs("FUZZ_TARGET names no target\n", stderr);
		abort();
	}
	op_warn_redirect(ignore);
	target->run(data, size);
	return 0;
}
