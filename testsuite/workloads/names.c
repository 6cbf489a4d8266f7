// Functions of every sort that a symbolizer must tell apart. It is linked, and never run.
#include <stdio.h>

#define NOINLINE __attribute__((noinline, used))

static volatile unsigned sink;

static inline __attribute__((always_inline)) void innermost(void)
{
	__asm__ volatile(".globl mark_inlined\nmark_inlined: nop"); // LINE innermost
}

static inline __attribute__((always_inline)) void middle(void)
{
	innermost(); // LINE middle
}

NOINLINE void small_exported(void)
{
	sink = 1;
}

static NOINLINE void hot_static(unsigned rounds)
{ // LINE hot_static
	for (unsigned i = 0; i < rounds; i++)
		sink += i;
}

NOINLINE void inlines(void)
{
	sink = 2;
	middle(); // LINE inlines
	sink = 3;
}

NOINLINE void preferred(void)
{
	sink = 4;
}

void __preferred(void) __attribute__((alias("preferred")));
void a_weak_alias(void) __attribute__((weak, alias("preferred")));

int main(int argc, char **argv)
{
	hot_static((unsigned)argc);
	return puts(argv[0]);
}
