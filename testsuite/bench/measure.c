// usage: measure FILE COMMAND...
// Runs it, and writes to FILE: wall seconds, its own CPU seconds, those with its children's, peak
// KiB.
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double seconds_on(clockid_t clock)
{
	struct timespec now = { 0 };
	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double seconds_in(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	double start = seconds_on(CLOCK_MONOTONIC);
	pid_t child = fork();
	if (child == 0) {
		execvp(argv[2], argv + 2);
		perror(argv[2]);
		_exit(127);
	}
	// Until it is reaped, a process's own clock can still be read.
	siginfo_t info;
	clockid_t own_clock;
	if (waitid(P_PID, child, &info, WEXITED | WNOWAIT) != 0 ||
	    clock_getcpuclockid(child, &own_clock) != 0)
		return 1;
	double wall = seconds_on(CLOCK_MONOTONIC) - start, own = seconds_on(own_clock);
	int status;
	struct rusage usage;
	FILE *out = wait4(child, &status, 0, &usage) == child ? fopen(argv[1], "w") : NULL;
	if (!out)
		return 1;
	fprintf(out, "%f %f %f %ld\n", wall, own,
		seconds_in(usage.ru_utime) + seconds_in(usage.ru_stime), usage.ru_maxrss);
	return fclose(out) != 0 || status != 0;
}
