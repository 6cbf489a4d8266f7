// usage: ratio [SECONDS]   Spends that much CPU time (default 1), split 5:3:2 between three
// functions.
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

// -DFIRST=name and so on make a build that a profile can tell from this one.
#ifndef FIRST
#define FIRST hot_five
#define SECOND hot_three
#define THIRD hot_two
#endif

// A chain of multiplications runs at one speed wherever it lies in memory.
#define HOT_FUNCTION(name, share)                                                              \
	static __attribute__((noinline, aligned(64))) uint64_t name(uint64_t x, uint64_t unit) \
	{                                                                                      \
		for (uint64_t i = 0; i < (share)*unit; i++)                                    \
			x = x * x + unit;                                                      \
		return x;                                                                      \
	}

HOT_FUNCTION(FIRST, 5)
HOT_FUNCTION(SECOND, 3)
HOT_FUNCTION(THIRD, 2)

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
	volatile uint64_t state = 1;
	for (uint64_t round = 0; (double)clock() < seconds * CLOCKS_PER_SEC; round++) {
		// Rounds vary in length, so that they cannot keep step with the sampling timer.
		uint64_t unit = 200000 + round * 7919 % 100000;
		state = THIRD(SECOND(FIRST(state, unit), unit), unit);
	}
	return 0;
}
