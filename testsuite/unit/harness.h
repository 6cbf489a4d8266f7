// Unit tests. Each TEST runs in a process and a folder of its own, and ends at its first failure.
#pragma once

#include "libop/base/error.h"
#include "libop/base/text.h"

#define TEST(name)                                                     \
	static void name(void);                                        \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		test_register(__FILE__, #name, name);                  \
	}                                                              \
	static void name(void)

#define FAIL(...) test_fail(__FILE__, __LINE__, __VA_ARGS__)
#define EXPECT(condition) ((condition) ? (void)0 : FAIL("expected %s", #condition))
/** Integers of any type. */
#define EXPECT_EQ(got, want) \
	test_expect_eq(__FILE__, __LINE__, #got, (uint64_t)(got), (uint64_t)(want))
/** Strings; either may be NULL. */
#define EXPECT_STR(got, want) test_expect_str(__FILE__, __LINE__, #got, got, want)
#define EXPECT_CONTAINS(text, part) test_expect_contains(__FILE__, __LINE__, text, part)
#define EXPECT_OK(call) test_expect_error(__FILE__, __LINE__, call, NULL)
/** @call fails, with @part in its message. */
#define EXPECT_ERROR(call, part) test_expect_error(__FILE__, __LINE__, call, part)

/** End the test as skipped, saying why. */
__attribute__((noreturn)) OP_PRINTF(1, 2) void test_skip(const char *format, ...);

/* The strings that these return live until the test ends. */
/** An empty folder, also the test's HOME, removed afterwards. */
const char *test_tmpdir(void);
OP_PRINTF(1, 2) const char *test_format(const char *format, ...);
/** Write @dir/@name, with the folders above it, and return its path. */
const char *test_write_file(const char *dir, const char *name, const char *text);
const char *test_write_bytes(const char *dir, const char *name, const void *data, size_t size);
/** The path of @name in the source tree. */
const char *test_source(const char *name);
/** The path of @name under $CORPUS_DIR. Skips the test where it is absent. */
const char *test_corpus(const char *name);
/** All that op_warn() has said since the last call, a line each. */
const char *test_warnings(void);

/** The next number of a sequence that depends on the test's name and $TEST_SEED alone. */
uint64_t test_random(void);
uint64_t test_random_below(uint64_t limit);

void test_register(const char *file, const char *name, void (*run)(void));
__attribute__((noreturn))
OP_PRINTF(3, 4) void test_fail(const char *file, int line, const char *format, ...);
void test_expect_eq(const char *file, int line, const char *what, uint64_t got, uint64_t want);
void test_expect_str(const char *file, int line, const char *what, const char *got,
		     const char *want);
void test_expect_contains(const char *file, int line, const char *text, const char *part);
void test_expect_error(const char *file, int line, struct op_error *err, const char *part);
