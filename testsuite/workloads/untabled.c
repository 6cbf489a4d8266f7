// usage: untabled SHAPE   Spends its time in or below x86-64 code that has no unwind table.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
#define FUNCTION __attribute__((noinline)) void
#define ASSEMBLY(name, body)                                                              \
	".text\n.p2align 4\n.type " #name ", @function\n" #name ":\n" body ".size " #name \
	", . - " #name "\n"
#define COUNT_DOWN "1: dec %rdi\n jnz 1b\n"

void frameless(long), saves_registers(long), stale_address(long), relay(long, void (*)(long));
void frame_in_r11(long), calls_with_frame_in_r12(long);
FUNCTION count_down(long), caller(void (*)(long)), with_frame_pointer(void (*)(long), size_t);
FUNCTION through_assembly(long), through_generated(long), coroutine(void), in_coroutine(long);

// clang-format off
__asm__(ASSEMBLY(frameless, COUNT_DOWN "ret\n")
	ASSEMBLY(saves_registers, "push %rbp\n push %rbx\n sub $40, %rsp\n xor %ebp, %ebp\n"
		 COUNT_DOWN "add $40, %rsp\n pop %rbx\n pop %rbp\n ret\n")
	// The top of its stack looks like a return address.
	ASSEMBLY(stale_address, "call 2f\n 2: " COUNT_DOWN "pop %rax\n ret\n")
	ASSEMBLY(relay, "sub $24, %rsp\n call *%rsi\n add $24, %rsp\n ret\n")
	// These have tables, which keep the frame's address where OpenSSL's do.
	ASSEMBLY(frame_in_r11, ".cfi_startproc\n mov %rsp, %r11\n .cfi_def_cfa_register r11\n"
		 "and $-256, %rsp\n" COUNT_DOWN "mov %r11, %rsp\n .cfi_def_cfa_register rsp\n"
		 "ret\n .cfi_endproc\n")
	ASSEMBLY(calls_with_frame_in_r12, ".cfi_startproc\n push %r12\n .cfi_def_cfa_offset 16\n"
		 ".cfi_offset r12, -16\n mov %rsp, %r12\n .cfi_def_cfa_register r12\n"
		 "and $-256, %rsp\n call frame_in_r11\n mov %r12, %rsp\n"
		 ".cfi_def_cfa_register rsp\n pop %r12\n .cfi_def_cfa_offset 8\n ret\n"
		 ".cfi_endproc\n"));
// clang-format on

FUNCTION count_down(long count)
{
	while (--count)
		KEEP_FRAME();
}

FUNCTION through_assembly(long count)
{
	relay(count, count_down);
	KEEP_FRAME();
}

// CPython 3.12's trampoline for -X perf: sub $8, %rsp; call *%rcx; add $8, %rsp; ret.
FUNCTION through_generated(long count)
{
	static const uint8_t code[] = {
		0x48, 0x83, 0xec, 8, 0xff, 0xd1, 0x48, 0x83, 0xc4, 8, 0xc3
	};
	static void (*trampoline)(long, long, long, void (*)(long));
	if (!trampoline) {
		void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (page == MAP_FAILED)
			exit(1);
		trampoline = memcpy(page, code, sizeof(code));
	}
	trampoline(count, 0, 0, count_down);
	KEEP_FRAME();
}

FUNCTION coroutine(void)
{
	count_down(10000000);
	KEEP_FRAME();
}

FUNCTION in_coroutine(long count __attribute__((unused)))
{
	static char stack[1 << 16];
	ucontext_t here, there;
	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	there.uc_link = &here;
	makecontext(&there, coroutine, 0);
	swapcontext(&here, &there);
}

FUNCTION caller(void (*work)(long))
{
	while (clock() < CLOCKS_PER_SEC / 8)
		work(10000000);
}

// The frame pointer that the functions below inherit leads straight to main.
FUNCTION with_frame_pointer(void (*work)(long), size_t size)
{
	char room[size];
	caller(work);
	__asm__ volatile("" ::"r"(room) : "memory");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*work)(long);
	} shapes[] = {
		{ "frameless", frameless },	    { "saves_registers", saves_registers },
		{ "stale_address", stale_address }, { "assembly", through_assembly },
		{ "generated", through_generated }, { "registers", calls_with_frame_in_r12 },
		{ "coroutine", in_coroutine },
	};
	for (size_t i = 0; argc == 2 && i < sizeof(shapes) / sizeof(shapes[0]); i++) {
		if (strcmp(argv[1], shapes[i].name) == 0) {
			with_frame_pointer(shapes[i].work, (size_t)argc);
			return 0;
		}
	}
	return 2;
}
