// usage: unit [WORD]   Runs the tests whose file or name holds WORD, and prints TAP.
#include "testsuite/unit/harness.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/map.h"

enum {
	EXIT_SKIPPED = 77,
	TIME_LIMIT = 300,
	REASON_SIZE = 4096
};

struct test {
	const char *file, *name;
	void (*run)(void);
};

static struct OP_VEC(struct test) tests;
static struct op_strings kept;
static struct op_buffer warnings;
static const char *tmpdir;
static char *skip_reason; // Shared with the child.
static uint64_t random_state;

void test_register(const char *file, const char *name, void (*run)(void))
{
	op_vec_push(&tests, { op_path_base(file), name, run });
}

void test_fail(const char *file, int line, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *text = op_vformat(format, args);
	va_end(args);
	op_buffer_printf(&warnings, "%s:%d: %s", op_path_base(file), line, text);
	struct op_lines lines = op_lines_of(op_buffer_text(&warnings));
	for (const char *said; (said = op_lines_next(&lines));)
		dprintf(STDOUT_FILENO, "# %s\n", said);
	_exit(EXIT_FAILURE);
}

void test_skip(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vsnprintf(skip_reason, REASON_SIZE, format, args);
	va_end(args);
	_exit(EXIT_SKIPPED);
}

void test_expect_eq(const char *file, int line, const char *what, uint64_t got, uint64_t want)
{
	if (got != want)
		test_fail(file, line,
			  "%s is %" PRId64 " (%#" PRIx64 "), not %" PRId64 " (%#" PRIx64 ")", what,
			  (int64_t)got, got, (int64_t)want, want);
}

void test_expect_str(const char *file, int line, const char *what, const char *got,
		     const char *want)
{
	if (!op_streq(got, want))
		test_fail(file, line, "%s is '%s', not '%s'", what, got ? got : "(null)",
			  want ? want : "(null)");
}

void test_expect_contains(const char *file, int line, const char *text, const char *part)
{
	if (!text || !strstr(text, part))
		test_fail(file, line, "expected '%s' in '%s'", part, text ? text : "(null)");
}

void test_expect_error(const char *file, int line, struct op_error *err, const char *part)
{
	if (part)
		test_expect_contains(file, line, err ? op_error_message(err) : NULL, part);
	else if (err)
		test_fail(file, line, "unexpected error: %s", op_error_message(err));
	op_error_free(err);
}

const char *test_format(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	op_vec_push(&kept, op_vformat(format, args));
	va_end(args);
	return *op_vec_last(&kept);
}

const char *test_tmpdir(void)
{
	return tmpdir;
}

const char *test_write_bytes(const char *dir, const char *name, const void *data, size_t size)
{
	const char *path = test_format("%s/%s", dir, name);
	op_autofree char *parent = op_path_dir(path);
	EXPECT_OK(op_dir_create(parent, 0755));
	EXPECT_OK(op_file_replace(path, data, size, 0644));
	return path;
}

const char *test_write_file(const char *dir, const char *name, const char *text)
{
	return test_write_bytes(dir, name, text, strlen(text));
}

static const char *setting(const char *name, const char *otherwise)
{
	const char *value = getenv(name);
	return value && *value ? value : otherwise;
}

const char *test_source(const char *name)
{
	return test_format("%s/%s", setting("OP_SRCDIR", "."), name);
}

const char *test_corpus(const char *name)
{
	const char *path =
		test_format("%s/%s", setting("CORPUS_DIR", test_source("../shared/corpus")), name);
	if (!op_path_exists(path))
		test_skip("no %s in the corpus (set CORPUS_DIR)", name);
	return path;
}

static void keep_warning(const char *message)
{
	op_buffer_printf(&warnings, "%s\n", message);
}

const char *test_warnings(void)
{
	op_vec_push(&kept, op_buffer_steal_text(&warnings));
	return *op_vec_last(&kept);
}

uint64_t test_random(void) // SplitMix64.
{
	uint64_t z = random_state += 0x9e3779b97f4a7c15;
	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}

uint64_t test_random_below(uint64_t limit)
{
	return test_random() % limit;
}

static void run_child(const struct test *test)
{
	alarm(TIME_LIMIT);
	setenv("HOME", tmpdir, 1);
	setenv("OPROFILE_CACHE_DIR", test_format("%s/.cache/reprofile", tmpdir), 1);
	unsetenv("DEBUGINFOD_URLS");
	random_state = op_hash_string(test_format("%s%s", test->name, setting("TEST_SEED", "")));
	op_warn_redirect(keep_warning);
	test->run();
	exit(EXIT_SUCCESS);
}

static bool run_test(const struct test *test, unsigned number)
{
	char *dir = op_format("%s/reprofile-unit.XXXXXX", setting("TMPDIR", "/tmp"));
	op_vec_push(&kept, dir);
	tmpdir = mkdtemp(dir);
	EXPECT(tmpdir);
	fflush(stdout);
	pid_t child = fork();
	if (child == 0)
		run_child(test);
	int status = 0;
	EXPECT(waitpid(child, &status, 0) == child);
	EXPECT_OK(op_tree_remove(tmpdir));

	bool skipped = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED;
	if (WIFSIGNALED(status))
		printf("# %s\n", strsignal(WTERMSIG(status)));
	printf("%sok %u - %s: %s%s%s\n", status && !skipped ? "not " : "", number, test->file,
	       test->name, skipped ? " # SKIP " : "", skipped ? skip_reason : "");
	return !status || skipped;
}

int main(int argc, char **argv)
{
	const char *word = argc > 1 ? argv[1] : "";
	skip_reason =
		mmap(NULL, REASON_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	EXPECT(skip_reason != MAP_FAILED);
	unsigned count = 0;
	bool passed = true;
	op_each(test, &tests)
		if (strstr(test->file, word) || strstr(test->name, word))
			passed &= run_test(test, ++count);
	printf("1..%u\n", count);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
