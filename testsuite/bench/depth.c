/*
 * usage: depth SECONDS   Spins in a thread, 30 frames deep, and prints the median length of the
 * interruptions that it notices, in nanoseconds. Sampled at 10 kHz, that is the cost of a sample.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SHORTEST 500
#define LONGEST 100000

static unsigned lengths[LONGEST];
static long long duration;

static long long now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

__attribute__((noinline)) static int descend(int levels)
{
	volatile char locals[100];
	locals[levels] = 0;
	if (levels)
		return descend(levels - 1) + locals[levels];
	for (long long last = now(), end = last + duration, next; last < end; last = next) {
		next = now();
		if (next - last >= SHORTEST && next - last < LONGEST)
			lengths[next - last]++;
	}
	return 0;
}

static void *run(void *unused)
{
	descend(25);
	return unused;
}

int main(int argc, char **argv)
{
	duration = (long long)((argc > 1 ? strtod(argv[1], NULL) : 1) * 1e9);
	pthread_t thread;
	if (pthread_create(&thread, NULL, run, NULL) != 0 || pthread_join(thread, NULL) != 0)
		return 1;
	long long half = 0;
	int median = 0;
	for (int i = 0; i < LONGEST; i++)
		half += lengths[i];
	for (half /= 2; half > 0; median++)
		half -= lengths[median];
	printf("%d\n", median);
	return 0;
}
