// The self-test's workloads. Their answers must not depend on the compiler or its options.
#include "utils/self-test/workloads.h"

#include <link.h>
#include <time.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"

#if defined(__x86_64__) || defined(__i386__)
#define COUNT_DOWN "1: dec %0; jnz 1b"
#elif defined(__aarch64__) || defined(__arm__)
#define COUNT_DOWN "1: subs %0, %0, #1; bne 1b"
#elif defined(__powerpc__)
#define COUNT_DOWN "1: addic. %0, %0, -1; bne 1b"
#elif defined(__riscv)
#define COUNT_DOWN "1: addi %0, %0, -1; bnez %0, 1b"
#elif defined(__s390x__)
#define COUNT_DOWN "1: aghi %0, -1; jne 1b"
#endif

#define CHASED_LINES 65536
#define LARGEST_LINE 256

bool workload_has_loop(void)
{
#ifdef COUNT_DOWN
	return true;
#else
	return false;
#endif
}

static void loop(void)
{
#ifdef COUNT_DOWN
	unsigned long rounds = LOOP_ROUNDS;
	__asm__ volatile(COUNT_DOWN : "+r"(rounds) : : "cc");
#endif
}

// Knuth's multiplier. Only the upper bits are random.
static uint32_t next_random(uint64_t *state)
{
	*state = *state * UINT64_C(6364136223846793005) + 1;
	return (uint32_t)(*state >> 32);
}

static void guesses(void)
{
	uint64_t state = 1;
	for (int i = 0; i < RANDOM_BRANCHES; i++)
		if (next_random(&state) >> 31)
			__asm__ volatile("nop"); // It cannot become a conditional move.
}

static void chase(void)
{
	static volatile struct {
		uint32_t next;
		char rest[LARGEST_LINE - sizeof(uint32_t)];
	} lines[CHASED_LINES];
	// Each line joins the cycle after a random earlier one.
	uint64_t state = 1;
	for (uint32_t i = 1; i < CHASED_LINES; i++) {
		uint32_t earlier = next_random(&state) % i;
		lines[i].next = lines[earlier].next;
		lines[earlier].next = i;
	}
	for (uint32_t i = 0, at = 0; i < CHASED_LOADS; i++)
		at = lines[at].next;
}

// The linker gives the bounds of a section, so a function is found without symbols.
#define IN_OWN_SECTION(name)                                 \
	extern const char __start_##name[], __stop_##name[]; \
	static __attribute__((noinline, aligned(64), section(#name)))
#define BOUNDS(name)                          \
	{                                     \
		__start_##name, __stop_##name \
	}

// A chain of multiplications runs at one speed wherever it lies in memory.
#define HOT_FUNCTION(name, share)                                            \
	IN_OWN_SECTION(name) uint64_t name##_body(uint64_t x, uint64_t unit) \
	{                                                                    \
		for (uint64_t i = 0; i < (share)*unit; i++)                  \
			x = x * x + unit;                                    \
		return x;                                                    \
	}

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names.
HOT_FUNCTION(split_five, 5)
HOT_FUNCTION(split_three, 3)
HOT_FUNCTION(split_two, 2)

IN_OWN_SECTION(split_caller) void split(void)
{
	volatile uint64_t x = 1;
	uint64_t state = 1;
	while (op_clock_now(CLOCK_PROCESS_CPUTIME_ID) < OP_SECOND) {
		// Rounds vary in length, so that they cannot keep step with the samples.
		uint64_t unit = 200000 + next_random(&state) % 100000;
		x = split_two_body(split_three_body(split_five_body(x, unit), unit), unit);
	}
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

struct op_error *workload_run(const char *name)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} all[] = {
		{ "loop", loop }, { "guesses", guesses }, { "chase", chase }, { "split", split }
	};
	for (size_t i = 0; i < OP_ARRAY_LEN(all); i++) {
		if (op_streq(name, all[i].name)) {
			all[i].run();
			return NULL;
		}
	}
	return op_error_new("--workload=%s: expected loop, guesses, chase or split", name);
}

// The first object is the program.
static int offset_to_address(struct dl_phdr_info *program, size_t size OP_UNUSED, void *value)
{
	uint64_t offset = *(uint64_t *)value;
	*(uint64_t *)value = 0;
	for (size_t i = 0; i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
			*(uint64_t *)value =
				program->dlpi_addr + segment->p_vaddr + offset - segment->p_offset;
	}
	return 1;
}

enum split_function workload_function_at(uint64_t offset)
{
	static const struct {
		const char *start, *end;
	} bounds[] = {
		[SPLIT_FIVE] = BOUNDS(split_five),
		[SPLIT_THREE] = BOUNDS(split_three),
		[SPLIT_TWO] = BOUNDS(split_two),
		[SPLIT_CALLER] = BOUNDS(split_caller),
	};
	uint64_t address = offset;
	dl_iterate_phdr(offset_to_address, &address);
	for (enum split_function i = 0; i < SPLIT_OTHER; i++)
		if (address >= (uintptr_t)bounds[i].start && address < (uintptr_t)bounds[i].end)
			return i;
	return SPLIT_OTHER;
}
