#include "libop/image/binary.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/image/candidate.h"
#include "libop/image/root.h"
#include "libop/image/vdso.h"
#include "testsuite/unit/harness.h"
#include "testsuite/unit/made-up-elf.h"

static struct op_error *read_path(const char *path, struct op_binary *binary)
{
	op_autoclose int fd = open(path, O_RDONLY);
	return op_binary_read(fd, path, binary);
}

TEST(binaries_of_every_class_and_byte_order_are_read)
{
	for (int form = 0; form < 4; form++) {
		struct made_up_elf elf = { "\x01\xab\xff", "code", .is_32bit = form & 1,
					   .big_endian = form & 2 };
		struct op_binary binary = { 0 };
		EXPECT_OK(read_path(made_up_elf_write("app", elf), &binary));
		EXPECT_STR(binary.identity.build_id, "01abff");
		EXPECT_STR(binary.identity.digest, "");
		EXPECT_EQ(binary.machine, EM_S390);
	}
}

TEST(a_module_has_its_build_id_in_a_section)
{
	struct op_binary binary = { 0 };
	EXPECT_OK(read_path(
		made_up_elf_write("m.ko", (struct made_up_elf){ "ab", "x", .no_segments = true }),
		&binary));
	EXPECT_STR(binary.identity.build_id, "6162");
}

TEST(without_a_build_id_the_content_is_the_identity)
{
	struct made_up_elf elf = { .text = "one", .padding = 300000 };
	op_autovec struct op_buffer bytes = { 0 };
	made_up_elf_build(&elf, &bytes);
	struct op_binary file = { 0 };
	struct op_binary memory = { 0 };
	struct op_binary changed = { 0 };
	EXPECT_OK(read_path(made_up_elf_write("app", elf), &file));
	EXPECT_OK(op_binary_parse(bytes.at, bytes.len, "app", &memory));
	EXPECT_STR(file.identity.digest, memory.identity.digest);
	*op_vec_last(&bytes) = 1;
	EXPECT_OK(op_binary_parse(bytes.at, bytes.len, "app", &changed));
	EXPECT(!op_streq(file.identity.digest, changed.identity.digest));
}

// Digests are stored in sessions, so the function may never change.
TEST(the_digest_is_xxh3_128)
{
	op_autoclose int fd = open(test_write_file(test_tmpdir(), "empty", ""), O_RDONLY);
	char digest[OP_DIGEST_TEXT_SIZE];
	EXPECT_OK(op_file_digest(fd, "empty", digest));
	EXPECT_STR(digest, "99aa06d3014798d86001c324468d497f");
}

TEST(the_kernels_notes_give_its_build_id)
{
	op_autovec struct op_buffer notes = { 0 };
	static const char *const owners[] = { "Xen", "GNU" };
	for (size_t i = 0; i < OP_ARRAY_LEN(owners); i++) {
		op_buffer_add(&notes, (uint32_t[]){ 4, 3, NT_GNU_BUILD_ID }, 12);
		op_buffer_string(&notes, owners[i]);
		op_buffer_string(&notes, i ? "abc" : "xyz");
	}
	op_autofree char *id =
		op_notes_build_id(test_write_bytes(test_tmpdir(), "notes", notes.at, notes.len));
	EXPECT_STR(id, "616263");
	EXPECT(!op_notes_build_id(test_write_bytes(test_tmpdir(), "notes", notes.at, 20)));
}

TEST(a_cut_or_garbled_binary_is_an_error_or_has_an_identity)
{
	struct op_binary script = { 0 };
	EXPECT_ERROR(op_binary_parse("#!/bin/sh\n", 10, "run", &script), "run: not an ELF file");
	for (int round = 0; round < 1500; round++) {
		op_autovec struct op_buffer bytes = { 0 };
		made_up_elf_build(&(struct made_up_elf){ "id", "code", .is_32bit = round & 1,
							 .debug_link = "x" },
				  &bytes);
		for (int i = 0; i < 8; i++)
			bytes.at[test_random_below(bytes.len)] = (uint8_t)test_random();
		size_t size = round % 3 ? bytes.len : test_random_below(bytes.len);
		op_autoclose int fd = open(test_tmpdir(), O_TMPFILE | O_RDWR, 0600);
		EXPECT_OK(op_fd_write(fd, "app", bytes.at, size));
		struct op_binary binary = { 0 };
		op_auto(op_error) err = op_binary_read(fd, "app", &binary);
		EXPECT(err || !*binary.identity.build_id != !*binary.identity.digest);
		op_scoped(op_candidate_free) struct op_candidate candidate = { 0 };
		EXPECT(!op_candidate_read(fd, &candidate) || !err);
	}
}

TEST(links_stay_inside_a_root_and_only_regular_files_open)
{
	const char *outside = test_write_file(test_tmpdir(), "secret", "host");
	const char *root_path = test_format("%s/root", test_tmpdir());
	test_write_file(root_path, "bin/app", "guest");
	op_autoclose int root = open(root_path, O_PATH);
	EXPECT(symlinkat(outside, root, "absolute") == 0 &&
	       symlinkat("../secret", root, "up") == 0);
	EXPECT(symlinkat("/bin/app", root, "inside") == 0 && mkfifoat(root, "fifo", 0600) == 0);

	op_autoclose int fd = -1;
	EXPECT_ERROR(op_open_in_root(root, "/absolute", 100, &fd), "/absolute: ");
	EXPECT_ERROR(op_open_in_root(root, "/up", 100, &fd), "/up: ");
	EXPECT_ERROR(op_open_in_root(root, "/../secret", 100, &fd), "secret: ");
	EXPECT_ERROR(op_open_in_root(root, "/fifo", 100, &fd), "not a regular file");
	EXPECT_ERROR(op_open_in_root_nofollow(root, "/inside", 100, &fd), "not a regular file");
	EXPECT_ERROR(op_open_in_root(root, "/bin/app", 4, &fd), "over the limit of 4 bytes");
	EXPECT_OK(op_open_in_root(root, "/bin/app", 5, &fd));
	char text[6] = "";
	EXPECT_EQ(read(fd, text, 5), 5);
	EXPECT_STR(text, "guest");
}

static void expect_whole_vdso(const struct op_buffer *image, uint16_t machine, bool is_64bit)
{
	struct op_binary binary = { 0 };
	EXPECT_OK(op_binary_parse(image->at, image->len, "vdso", &binary));
	EXPECT_EQ(binary.machine, machine);
	EXPECT_EQ(image->at[EI_CLASS], is_64bit ? ELFCLASS64 : ELFCLASS32);
	op_autoclose int fd =
		open(test_write_bytes(test_tmpdir(), "vdso", image->at, image->len), O_RDONLY);
	op_scoped(op_candidate_free) struct op_candidate candidate = { 0 };
	EXPECT(op_candidate_read(fd, &candidate) && candidate.has_code);
}

TEST(our_own_vdso_is_captured_whole)
{
	if (!getauxval(AT_SYSINFO_EHDR))
		test_skip("this process has no vDSO");
	struct op_binary self = { 0 };
	EXPECT_OK(read_path("/proc/self/exe", &self));
	op_autovec struct op_buffer image = { 0 };
	EXPECT_OK(op_vdso_capture(self.machine, sizeof(long) == 8, &image));
	expect_whole_vdso(&image, self.machine, sizeof(long) == 8);
	EXPECT_ERROR(op_vdso_capture(EM_VAX, false, &image), "cannot capture the 32-bit vDSO");
}

static void expect_compat_vdso(uint16_t machine)
{
	op_autovec struct op_buffer image = { 0 };
	op_auto(op_error) err = op_vdso_capture(machine, false, &image);
	if (err && op_error_code(err))
		test_skip("this kernel does not run such programs: %s", op_error_message(err));
	EXPECT_OK(op_steal(&err));
	expect_whole_vdso(&image, machine, false);
}

TEST(the_i386_vdso_is_captured_whole)
{
	expect_compat_vdso(EM_386);
}

TEST(the_x32_vdso_is_captured_whole)
{
	expect_compat_vdso(EM_X86_64);
}
