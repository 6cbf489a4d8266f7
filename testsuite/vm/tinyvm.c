// usage: tinyvm KERNEL_ADDRESS   Runs an x86-64 KVM guest, and prints its kallsyms.
// The guest spends half of its time in user mode, and the rest 3:1 in two kernel functions.
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/kvm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>

#define SECONDS 2
#define PAGE 4096UL
#define MEMORY (512 * PAGE) // One large page, which every virtual address leads to.
#define PAGE_TABLES (256 * PAGE)
#define USER_ADDRESS 0x400000
#define CPUID_LEAVES 256

#define CALL(fd, request, argument) checked(ioctl(fd, request, argument), #request)

// Every page of code holds this.   1: dec %rcx; jnz 1b; out %al, $0x80
static const uint8_t countdown[] = { 0x48, 0xff, 0xc9, 0x75, 0xfb, 0xe6, 0x80 };

static int checked(int result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static void add_memory(int vm)
{
	uint8_t *memory =
		mmap(NULL, MEMORY, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		err(1, "the guest's memory");
	for (size_t at = 0; at < PAGE_TABLES; at += PAGE)
		memcpy(memory + at, countdown, sizeof(countdown));

	enum {
		OPEN_TO_ALL = 0x07,
		LARGE = 0x80
	};
	uint64_t(*tables)[512] = (void *)(memory + PAGE_TABLES);
	for (size_t i = 0; i < 512; i++) {
		tables[0][i] = (PAGE_TABLES + PAGE) | OPEN_TO_ALL;
		tables[1][i] = (PAGE_TABLES + 2 * PAGE) | OPEN_TO_ALL;
		tables[2][i] = LARGE | OPEN_TO_ALL;
	}
	struct kvm_userspace_memory_region region = { .memory_size = MEMORY,
						      .userspace_addr = (uintptr_t)memory };
	CALL(vm, KVM_SET_USER_MEMORY_REGION, &region);
}

// KVM allows long mode only to a CPU whose CPUID offers it.
static int add_cpu(int kvm, int vm)
{
	int cpu = CALL(vm, KVM_CREATE_VCPU, 0);
	struct kvm_cpuid2 *cpuid =
		calloc(1, sizeof(*cpuid) + CPUID_LEAVES * sizeof(*cpuid->entries));
	cpuid->nent = CPUID_LEAVES;
	CALL(kvm, KVM_GET_SUPPORTED_CPUID, cpuid);
	CALL(cpu, KVM_SET_CPUID2, cpuid);
	free(cpuid);
	return cpu;
}

static void count_down(int cpu, uint8_t ring, uint64_t address, uint64_t count)
{
	struct kvm_sregs special;
	CALL(cpu, KVM_GET_SREGS, &special);
	special.cr0 = 0x80000011; // Paging, in protected mode.
	special.cr3 = PAGE_TABLES;
	special.cr4 = 0x20; // 64-bit page table entries.
	special.efer = 0x500; // Long mode, enabled and active.
	special.ss = special.cs = (struct kvm_segment){
		.selector = 8 | ring, .dpl = ring, .type = 3, .present = 1, .s = 1
	};
	special.cs.type = 11;
	special.cs.l = 1;
	CALL(cpu, KVM_SET_SREGS, &special);
	// The flags let ring 3 write to the port, which is how the guest comes back.
	struct kvm_regs registers = { .rip = address, .rcx = count, .rflags = 0x3002 };
	CALL(cpu, KVM_SET_REGS, &registers);
	CALL(cpu, KVM_RUN, 0);
	CALL(cpu, KVM_GET_REGS, &registers);
	if (registers.rcx)
		errx(1, "the guest stopped early, at %llx", registers.rip);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: tinyvm KERNEL_ADDRESS");
	uint64_t kernel = strtoull(argv[1], NULL, 16);
	static const char *const symbols[] = { "_text", "guest_three", "guest_one", "_etext" };
	for (size_t i = 0; i < sizeof(symbols) / sizeof(*symbols); i++)
		printf("%016" PRIx64 " T %s\n", kernel + i * PAGE, symbols[i]);

	int kvm = checked(open("/dev/kvm", O_RDWR), "/dev/kvm");
	int vm = CALL(kvm, KVM_CREATE_VM, 0);
	add_memory(vm);
	int cpu = add_cpu(kvm, vm);
	for (uint64_t round = 0; clock() < SECONDS * CLOCKS_PER_SEC; round++) {
		uint64_t unit = 200000 + round * 7919 % 100000; // Out of step with the timer.
		count_down(cpu, 0, kernel + PAGE, 3 * unit);
		count_down(cpu, 0, kernel + 2 * PAGE, unit);
		count_down(cpu, 3, USER_ADDRESS, 4 * unit);
	}
	return 0;
}
