// For compilers' feedback: a static function, an inlined call, and a branch that is seldom taken.
// Compiled again with -DOTHER_UNIT, it gives a second static function of the same name.
#include <stdint.h>

static volatile uint64_t rare;

static inline __attribute__((always_inline)) uint64_t step(uint64_t x)
{
	return (x * x + 7) * x + 1;
}

static __attribute__((noinline)) uint64_t spin(uint64_t x, uint64_t rounds)
{
	for (uint64_t i = 0; i < rounds; i++) {
		x = step(x);
		if (i % 1048576 == 99)
			rare = x;
	}
	return x;
}

#ifdef OTHER_UNIT
uint64_t other(uint64_t x);

uint64_t other(uint64_t x)
{
	return spin(x, 20000000 + rare % 2) + 1;
}
#else
__attribute__((weak)) uint64_t other(uint64_t x);

int main(int argc, __attribute__((unused)) char **argv)
{
	rare = spin((uint64_t)argc, 40000000 + rare);
	return other && other(rare) == 0;
}
#endif
