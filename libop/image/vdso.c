// Copies our own vDSO, and runs a small program to get that of another ELF class.
#include "libop/image/vdso.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/image/binary.h"

#ifndef MFD_EXEC
#define MFD_EXEC 0x10
#endif

#define LOAD_ADDRESS 0x100000
#define MAX_VDSO_SIZE ((size_t)1 << 20)

/*
 * Each of these programs finds AT_SYSINFO_EHDR (33) in its auxiliary vector, which starts 16 bytes
 * up the stack given one argument and no environment, and writes the vDSO to its standard output
 * as far as the end of the section headers.
 */
// clang-format off
static const uint8_t i386_code[] = {
	0x8d, 0x74, 0x24, 0x10,		//	lea	16(%esp), %esi
	0xad, 0x89, 0xc2,		// 1:	lodsl; mov %eax, %edx
	0xad, 0x89, 0xc1,		//	lodsl; mov %eax, %ecx
	0x85, 0xd2, 0x74, 0x17,		//	test	%edx, %edx; jz 2f
	0x83, 0xfa, 0x21, 0x75, 0xf1,	//	cmp	$33, %edx; jne 1b
	0x0f, 0xb7, 0x51, 0x30,		//	movzwl	e_shnum(%ecx), %edx
	0x6b, 0xd2, 0x28,		//	imul	$40, %edx
	0x03, 0x51, 0x20,		//	add	e_shoff(%ecx), %edx
	0x6a, 0x01, 0x5b,		//	push	$1; pop %ebx
	0x6a, 0x04, 0x58, 0xcd, 0x80,	//	push	$write; pop %eax; int $0x80
	0x31, 0xdb,			// 2:	xor	%ebx, %ebx
	0x6a, 0x01, 0x58, 0xcd, 0x80,	//	push	$exit; pop %eax; int $0x80
};

static const uint8_t x32_code[] = {
	0x8d, 0x74, 0x24, 0x10,		//	lea	16(%rsp), %esi
	0xad, 0x89, 0xc2, 0xad,		// 1:	lodsl; mov %eax, %edx; lodsl
	0x85, 0xd2, 0x74, 0x1b,		//	test	%edx, %edx; jz 2f
	0x83, 0xfa, 0x21, 0x75, 0xf3,	//	cmp	$33, %edx; jne 1b
	0x89, 0xc6,			//	mov	%eax, %esi
	0x0f, 0xb7, 0x56, 0x30,		//	movzwl	e_shnum(%rsi), %edx
	0x6b, 0xd2, 0x28,		//	imul	$40, %edx
	0x03, 0x56, 0x20,		//	add	e_shoff(%rsi), %edx
	0x6a, 0x01, 0x5f,		//	push	$1; pop %rdi
	0xb8, 0x01, 0x00, 0x00, 0x40,	//	mov	$write, %eax
	0x0f, 0x05,			//	syscall
	0x31, 0xff,			// 2:	xor	%edi, %edi
	0xb8, 0x3c, 0x00, 0x00, 0x40,	//	mov	$exit, %eax
	0x0f, 0x05,			//	syscall
};

static const uint32_t arm_code[] = {
	0xe28d3010,			//	add	r3, sp, #16
	0xe8b30003,			// 1:	ldm	r3!, {r0, r1}
	0xe3500000, 0x0a000008,		//	cmp	r0, #0; beq 2f
	0xe3500021, 0x1afffffa,		//	cmp	r0, #33; bne 1b
	0xe1d123b0,			//	ldrh	r2, [r1, #e_shnum]
	0xe0822102,			//	add	r2, r2, r2, lsl #2
	0xe5913020,			//	ldr	r3, [r1, #e_shoff]
	0xe0832182,			//	add	r2, r3, r2, lsl #3
	0xe3a00001,			//	mov	r0, #1
	0xe3a07004, 0xef000000,		//	mov	r7, #write; svc 0
	0xe3a00000,			// 2:	mov	r0, #0
	0xe3a07001, 0xef000000,		//	mov	r7, #exit; svc 0
};
// clang-format on

static const struct compat_abi {
	const char *name;
	uint16_t machine;
	uint32_t flags;
	const void *code;
	uint32_t code_size;
} compat_abis[] = {
	{ "i386", EM_386, 0, i386_code, sizeof(i386_code) },
	{ "x32", EM_X86_64, 0, x32_code, sizeof(x32_code) },
	{ "arm", EM_ARM, EF_ARM_EABI_VER5, arm_code, sizeof(arm_code) },
};

// In our own byte order: these ABIs are little-endian, and so is any kernel that runs them.
static struct op_error *write_program(const struct compat_abi *abi, int fd)
{
	struct {
		Elf32_Ehdr file;
		Elf32_Phdr text;
	} headers = {
		.file = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB,
				       EV_CURRENT },
			  .e_type = ET_EXEC,
			  .e_machine = abi->machine,
			  .e_version = EV_CURRENT,
			  .e_entry = LOAD_ADDRESS + sizeof(headers),
			  .e_phoff = sizeof(Elf32_Ehdr),
			  .e_flags = abi->flags,
			  .e_ehsize = sizeof(Elf32_Ehdr),
			  .e_phentsize = sizeof(Elf32_Phdr),
			  .e_phnum = 1 },
		.text = { .p_type = PT_LOAD,
			  .p_vaddr = LOAD_ADDRESS,
			  .p_filesz = sizeof(headers) + abi->code_size,
			  .p_memsz = sizeof(headers) + abi->code_size,
			  .p_flags = PF_R | PF_X,
			  .p_align = 0x10000 },
	};
	OP_TRY(op_fd_write(fd, "a memfd", &headers, sizeof(headers)));
	return op_fd_write(fd, "a memfd", abi->code, abi->code_size);
}

static struct op_error *run_program(int program, struct op_buffer *out)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return op_error_errno(errno, "pipe");
	op_autoclose int output = ends[0];
	op_autofree char *path = op_fd_path(program, "");
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	pid_t child;
	int failure = posix_spawn(&child, path, &actions, NULL, (char *[]){ path, NULL },
				  (char *[]){ NULL });
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (failure)
		return op_error_errno(failure, "running a 32-bit program");
	struct op_error *err = op_fd_read(output, "its output", MAX_VDSO_SIZE, out);
	op_close(&output);
	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	return err;
}

static struct op_error *capture_compat(const struct compat_abi *abi, struct op_buffer *out)
{
	op_autoclose int program = memfd_create("vdso-reader", MFD_CLOEXEC | MFD_EXEC);
	if (program < 0 && errno == EINVAL) // Before Linux 6.3, every memfd is executable.
		program = memfd_create("vdso-reader", MFD_CLOEXEC);
	if (program < 0)
		return op_error_errno(errno, "memfd_create");
	OP_TRY(write_program(abi, program));
	op_autovec struct op_buffer image = { 0 };
	OP_TRY(run_program(program, &image));
	struct op_binary binary = { 0 };
	OP_TRY(op_binary_parse(image.at, image.len, "what the kernel gave", &binary));
	op_buffer_add(out, image.at, image.len);
	return NULL;
}

struct op_error *op_vdso_capture(uint16_t machine, bool is_64bit, struct op_buffer *out)
{
	const ElfW(Ehdr) *own = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (own && own->e_machine == machine &&
	    (own->e_ident[EI_CLASS] == ELFCLASS64) == is_64bit) {
		op_buffer_add(out, own, own->e_shoff + (size_t)own->e_shnum * own->e_shentsize);
		return NULL;
	}
	for (size_t i = 0; !is_64bit && i < OP_ARRAY_LEN(compat_abis); i++)
		if (compat_abis[i].machine == machine)
			return op_error_wrap(capture_compat(&compat_abis[i], out),
					     "capturing the %s vDSO", compat_abis[i].name);
	return op_error_new("cannot capture the %d-bit vDSO of ELF machine %u", is_64bit ? 64 : 32,
			    machine);
}
