// Three functions do a fixed amount of work. -DSLOWDOWN=2 doubles that of the second.
#include <stdint.h>

#ifndef SLOWDOWN
#define SLOWDOWN 1
#endif
#ifndef ROUNDS
#define ROUNDS 800
#endif

#define WORK(name, times)                                                                      \
	static __attribute__((noinline, aligned(64))) uint64_t name(uint64_t x, uint64_t unit) \
	{                                                                                      \
		for (uint64_t i = 0; i < (uint64_t)((times)*unit); i++)                        \
			x = x * x + __LINE__;                                                  \
		return x;                                                                      \
	}

WORK(parse, 1)
WORK(compute, SLOWDOWN)
WORK(render, 1)

int main(void)
{
	volatile uint64_t state = 1;
	for (uint64_t round = 0; round < ROUNDS; round++) {
		uint64_t unit = 200000 + round * 7919 % 100000;
		state = render(compute(parse(state, unit), unit), unit);
	}
	return 0;
}
