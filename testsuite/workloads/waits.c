/*
 * Spends time in every way that a thread can, and times each itself.
 *
 *   waits [SECONDS]     about so long in each function; prints "FUNCTION NANOSECONDS", and for each
 *                       thread "thread:TID NANOSECONDS", then the part that it timed itself
 *   waits idle THREADS  starts so many threads that never wake, prints "ready", and waits for stdin
 *   waits pingpong N    N round trips between two threads on one CPU; prints their CPU seconds
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline)) static
#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

static long long step = 300000000;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_held;
static int there[2], back[2];

static long long now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void pause_for(long long nanoseconds)
{
	nanosleep(&(struct timespec){ nanoseconds / 1000000000, nanoseconds % 1000000000 }, NULL);
}

static void spin_for(long long nanoseconds)
{
	for (long long end = now() + nanoseconds; now() < end;)
		for (volatile int i = 0; i < 2000; i++)
			continue;
}

static void stay_on_this_cpu(void)
{
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(sched_getcpu(), &set);
	CHECK(sched_setaffinity(0, sizeof(set), &set) == 0);
}

struct helper {
	const char *name;
	void (*function)(void);
	pthread_t thread;
	pid_t tid;
	long long start, began, end;
};

static void *run_helper(void *context)
{
	struct helper *helper = context;
	helper->began = now();
	pthread_setname_np(pthread_self(), helper->name);
	helper->tid = gettid();
	helper->function();
	helper->end = now();
	return NULL;
}

static void start(struct helper *helper)
{
	helper->start = now();
	CHECK(pthread_create(&helper->thread, NULL, run_helper, helper) == 0);
}

static void finish(struct helper *helper)
{
	pthread_join(helper->thread, NULL);
	printf("thread:%d %lld %lld\n", helper->tid, helper->end - helper->start,
	       helper->end - helper->began);
}

FUNCTION void hold_mutex(void)
{
	pthread_mutex_lock(&mutex);
	is_held = 1;
	pause_for(step);
	pthread_mutex_unlock(&mutex);
}

FUNCTION void write_slowly(void)
{
	for (int i = 0; i < 50; i++) {
		pause_for(step / 50);
		CHECK(write(there[1], "", 1) == 1);
	}
}

FUNCTION void take_the_cpu(void)
{
	spin_for(step);
}

FUNCTION void computes(void)
{
	spin_for(step);
}

FUNCTION void sleeps_once(void)
{
	pause_for(step);
}

FUNCTION void sleeps_briefly(void)
{
	for (long long end = now() + step; now() < end;)
		pause_for(100000);
}

FUNCTION void waits_for_mutex(void)
{
	while (!is_held)
		pause_for(100000);
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
}

FUNCTION void waits_for_pipe(void)
{
	for (int i = 0; i < 50; i++)
		CHECK(read(there[0], &(char){ 0 }, 1) == 1);
}

FUNCTION void waits_for_fsync(void)
{
	static char block[4096];
	int fd = open("waits.data", O_WRONLY | O_CREAT, 0600);
	CHECK(fd >= 0 && unlink("waits.data") == 0);
	for (long long end = now() + step; now() < end;)
		CHECK(pwrite(fd, block, sizeof(block), 0) > 0 && fsync(fd) == 0);
	close(fd);
}

FUNCTION void waits_for_child(void)
{
	pid_t child = fork();
	if (!child) {
		prctl(PR_SET_NAME, "child");
		pause_for(step);
		_exit(0);
	}
	CHECK(waitpid(child, NULL, 0) == child);
}

FUNCTION void competes(void)
{
	spin_for(step);
}

static void time_function(const char *name, void (*function)(void), struct helper helper)
{
	if (helper.function)
		start(&helper);
	long long before = now();
	function();
	printf("%s %lld\n", name, now() - before);
	if (helper.function)
		finish(&helper);
}

#define TIME(function, ...) time_function(#function, function, (struct helper){ __VA_ARGS__ })

FUNCTION void *never_wakes(void *unused)
{
	for (;;)
		pause();
	return unused;
}

FUNCTION void waits_for_stdin(void)
{
	while (getchar() != EOF)
		continue;
}

static void idle(int threads)
{
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 128 << 10);
	for (int i = 0; i < threads; i++)
		CHECK(pthread_create(&(pthread_t){ 0 }, &small, never_wakes, NULL) == 0);
	puts("ready");
	fflush(stdout);
	waits_for_stdin();
}

FUNCTION void pong(void)
{
	for (char byte; read(there[0], &byte, 1) == 1;)
		CHECK(write(back[1], &byte, 1) == 1);
}

FUNCTION void ping(int rounds)
{
	stay_on_this_cpu();
	struct helper helper = { "pong", pong };
	start(&helper);
	for (char byte = 0; rounds--;)
		CHECK(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
	close(there[1]);
	pthread_join(helper.thread, NULL);
	printf("%f\n", (double)clock() / CLOCKS_PER_SEC);
}

int main(int argc, char **argv)
{
	long long started = now();
	CHECK(pipe(there) == 0 && pipe(back) == 0);
	if (argc == 3) {
		(strcmp(argv[1], "idle") == 0 ? idle : ping)((int)strtol(argv[2], NULL, 10));
		return 0;
	}
	step = argc > 1 ? (long long)(strtod(argv[1], NULL) * 1e9) : step;
	TIME(computes, 0);
	TIME(sleeps_once, 0);
	TIME(sleeps_briefly, 0);
	TIME(waits_for_mutex, "holder", hold_mutex);
	TIME(waits_for_pipe, "writer", write_slowly);
	TIME(waits_for_fsync, 0);
	TIME(waits_for_child, 0);
	stay_on_this_cpu();
	TIME(competes, "rival", take_the_cpu);
	printf("thread:%d %lld\n", getpid(), now() - started);
	return 0;
}
