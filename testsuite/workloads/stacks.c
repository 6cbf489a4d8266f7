// usage: stacks SHAPE   Spends a third of a second of CPU time under a stack of a known shape.
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// The empty statement after each call keeps it from becoming a jump.
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
#define FUNCTION __attribute__((noinline)) void

FUNCTION spin(void), recurse(int), handler(int), interrupted(void), ask_time(void), host(void);
FUNCTION huge_frame(int), in_thread(void), in_signal(void), deep(void), beyond_copy(void);
FUNCTION enter_kernel(void);

static volatile uint64_t state = 3;
static volatile sig_atomic_t handled;

static inline __attribute__((always_inline)) int time_is_left(void)
{
	return clock() < CLOCKS_PER_SEC / 3;
}

static inline __attribute__((always_inline)) void inlined_inner(void)
{
	for (int i = 0; i < 1000000; i++)
		state = state * state + 1;
}

static inline __attribute__((always_inline)) void inlined_outer(void)
{
	while (time_is_left())
		inlined_inner();
}

FUNCTION host(void)
{
	inlined_outer();
}

FUNCTION spin(void)
{
	while (time_is_left())
		for (int i = 0; i < 1000000; i++)
			state = state * state + 2;
}

FUNCTION recurse(int levels) // NOLINT(misc-no-recursion)
{
	if (levels > 1)
		recurse(levels - 1);
	else
		spin();
	KEEP_FRAME();
}

FUNCTION deep(void)
{
	recurse(100);
	KEEP_FRAME();
}

FUNCTION huge_frame(int levels) // NOLINT(misc-no-recursion)
{
	char room[50000];
	memset(room, levels, sizeof(room));
	if (levels > 1)
		huge_frame(levels - 1);
	else
		spin();
	__asm__ volatile("" ::"r"(room) : "memory");
}

FUNCTION beyond_copy(void)
{
	huge_frame(4);
	KEEP_FRAME();
}

FUNCTION handler(int number)
{
	spin(); // NOLINT(bugprone-signal-handler): it interrupts nothing but the loop below.
	handled = number;
}

FUNCTION interrupted(void)
{
	while (!handled)
		;
}

FUNCTION in_signal(void)
{
	timer_t timer;
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	// CPU time, so that the signal cannot come while the loop has yet to be scheduled.
	timer_create(CLOCK_PROCESS_CPUTIME_ID, NULL, &timer);
	timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 30000000 }, NULL);
	interrupted();
	KEEP_FRAME();
}

FUNCTION with_signal_stack(void)
{
	static char room[1 << 16];
	sigaltstack(&(stack_t){ .ss_sp = room, .ss_size = sizeof(room) }, NULL);
	in_signal();
	KEEP_FRAME();
}

FUNCTION ask_time(void)
{
	struct timespec now;
	while (time_is_left())
		for (int i = 0; i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

FUNCTION enter_kernel(void)
{
	while (time_is_left())
		for (int i = 0; i < 1000; i++)
			state = (uint64_t)getppid();
}

static void *thread_main(void *argument)
{
	spin();
	return argument;
}

FUNCTION in_thread(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, thread_main, NULL);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		{ "recursion", deep },	    { "signal", in_signal },
		{ "vdso", ask_time },	    { "inline", host },
		{ "thread", in_thread },    { "huge", beyond_copy },
		{ "kernel", enter_kernel }, { "altstack", with_signal_stack },
	};
	for (size_t i = 0; argc == 2 && i < sizeof(shapes) / sizeof(shapes[0]); i++) {
		if (strcmp(argv[1], shapes[i].name) == 0) {
			shapes[i].run();
			return 0;
		}
	}
	return 2;
}
