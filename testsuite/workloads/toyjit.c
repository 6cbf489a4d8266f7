// usage: toyjit [memfd | fork | ./FILE]
// Runs jit_one for 0.1 s and jit_two for 0.3 s from anonymous memory, and removes
// the file that names them before it exits. It writes a perf map; built with -DAGENT it calls
// libopagent instead, and the two functions take turns at one address. The memory may also be a
// memfd or a file; or each function may run in a child, forked after it was announced.
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// The code that is "generated": a leaf, so that it runs at any address.
__attribute__((section("pattern"), used)) static unsigned long spin(unsigned long x)
{
	for (int i = 0; i < 100000; i++)
		x = x * x + 1;
	return x;
}
extern const char __start_pattern[], __stop_pattern[];

static char path[64];
static int forks;

#ifdef AGENT
#include <opagent.h>

enum {
	STRIDE = 0
};

static void announce(const char *name, const char *code, unsigned size, unsigned line)
{
	static op_agent_t agent;
	agent = agent ? agent : op_open_agent();
	snprintf(path, sizeof(path), "/tmp/.oprofile/jitdump/%d.dump", (int)getpid());
	struct debug_line_info lines = { (uintptr_t)code, line, "toy.src" };
	if (op_unload_native_code(agent, (uintptr_t)code) != 0 ||
	    op_write_native_code(agent, name, (uintptr_t)code, line == 1 ? code : NULL, size) !=
		    0 ||
	    op_write_debug_line_info(agent, code, 1, &lines) != 0)
		err(1, "libopagent");
}
#else
enum {
	STRIDE = 1024
};

static void announce(const char *name, const char *code, unsigned size, unsigned line)
{
	(void)line;
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", (int)getpid());
	// A test may have put a FIFO there.
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_NOFOLLOW, 0644);
	dprintf(fd, "%lx %x %s\n", (unsigned long)code, size, name);
	close(fd);
}
#endif

static void compile_and_run(const char *name, char *code, unsigned line, double seconds)
{
	unsigned size = (unsigned)(__stop_pattern - __start_pattern);
	memcpy(code, __start_pattern, size);
	__builtin___clear_cache(code, code + size);
	announce(name, code, size, line);
	if (forks && fork() != 0) {
		wait(NULL);
		return;
	}
	for (clock_t end = clock() + (clock_t)(seconds * CLOCKS_PER_SEC); clock() < end;)
		((unsigned long (*)(unsigned long))code)(line);
	if (forks)
		_exit(0);
}

int main(int argc, char **argv)
{
	forks = argc > 1 && strcmp(argv[1], "fork") == 0;
	int fd = -1;
	if (argc > 1 && !forks) {
		fd = *argv[1] == '.' ? open(argv[1], O_RDWR | O_CREAT, 0600)
				     : memfd_create(argv[1], 0);
		if (ftruncate(fd, 4096) != 0)
			err(1, "%s", argv[1]);
	}
	char *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			    fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		err(1, "mmap");
	compile_and_run("jit_one", memory, 1, 0.1);
	compile_and_run("jit_two", memory + STRIDE, 2, 0.3);
	return unlink(path) != 0;
}
