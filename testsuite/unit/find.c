#include "libop/image/find.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "libop/base/file.h"
#include "libop/image/store.h"
#include "testsuite/unit/harness.h"
#include "testsuite/unit/made-up-elf.h"

#define ELF(...) ((struct made_up_elf){ __VA_ARGS__ })
#define WANTED(...) (&(struct op_wanted){ __VA_ARGS__ })

static struct op_search_path search = { .warnings = &op_program_warnings };

static const char *here(const char *name)
{
	return test_format("%s/%s", test_tmpdir(), name);
}

static const char *find_binary(const struct op_wanted *wanted)
{
	made_up_store();
	op_auto(op_finder) finder = op_finder_new(&search);
	op_autofree char *path = op_finder_binary(finder, wanted);
	return path ? test_format("%s", path) : NULL;
}

static const char *find_debug_file(const struct op_wanted *wanted)
{
	made_up_store();
	op_auto(op_finder) finder = op_finder_new(&search);
	op_autofree char *binary = op_finder_binary(finder, wanted);
	op_autofree char *path = op_finder_debug_file(finder, wanted, binary);
	return path ? test_format("%s", path) : NULL;
}

static bool holds(const char *path, struct made_up_elf elf)
{
	op_autovec struct op_buffer want = { 0 };
	op_autovec struct op_buffer got = { 0 };
	made_up_elf_build(&elf, &want);
	EXPECT(path);
	EXPECT_OK(op_file_read(path, 1 << 20, &got));
	return got.len == want.len && memcmp(got.at, want.at, got.len) == 0;
}

static const char *digest_of(const char *path)
{
	op_autoclose int fd = open(path, O_RDONLY);
	char digest[OP_DIGEST_TEXT_SIZE];
	EXPECT_OK(op_file_digest(fd, path, digest));
	return test_format("%s", digest);
}

TEST(a_rebuilt_file_is_found_in_the_store_or_not_at_all)
{
	for (int with_id = 0; with_id < 2; with_id++) {
		struct made_up_elf old = { with_id ? "ab" : NULL, "old" };
		const char *path = made_up_elf_write("app", old);
		struct op_wanted *wanted =
			WANTED(path, with_id ? "6162" : NULL, with_id ? NULL : digest_of(path));
		EXPECT_STR(find_binary(wanted), path);
		EXPECT_OK(made_up_elf_keep(path, true));
		made_up_elf_write("app", ELF(with_id ? "cd" : NULL, "new"));
		EXPECT(holds(find_binary(wanted), old));
		EXPECT_OK(op_tree_remove(made_up_store()));
		EXPECT_STR(find_binary(wanted), NULL);
		EXPECT_STR(find_binary(WANTED(path)), path);
	}
}

TEST(an_unstripped_copy_is_the_debug_file_of_a_stripped_one)
{
	struct made_up_elf full = { "ab", "code", .symbols = true, .dwarf = true };
	const char *path = made_up_elf_write("app", full);
	EXPECT_OK(made_up_elf_keep(path, true));
	EXPECT_STR(find_debug_file(WANTED(path, "6162")), NULL);
	EXPECT_OK(made_up_elf_keep(made_up_elf_write("app", ELF("ab", "code")), true));
	EXPECT(holds(find_debug_file(WANTED(path, "6162")), full));
}

TEST(another_users_file_with_the_same_build_id_names_nothing)
{
	if (geteuid() != 0)
		test_skip("needs root");
	const char *forged = made_up_elf_write("forged", ELF("ab", "evil", .symbols = true));
	EXPECT(chown(forged, 65534, 65534) == 0);
	EXPECT_OK(made_up_elf_keep(forged, true));
	EXPECT_OK(made_up_elf_keep(made_up_elf_write("good", ELF("ab", "good")), true));
	EXPECT(holds(find_binary(WANTED("/gone", "6162")), ELF("ab", "good")));
	EXPECT_STR(find_debug_file(WANTED("/gone", "6162")), NULL);
}

TEST(a_root_has_its_own_links_and_debug_folder)
{
	search.root = here("root");
	const char *real = made_up_elf_write("root/opt/app-1", ELF("ab", "code"));
	EXPECT(symlink("/opt/app-1", here("root/opt/app")) == 0);
	EXPECT_STR(find_binary(WANTED("/opt/app", "6162")), real);
	EXPECT_STR(find_binary(WANTED("/bin/sh")), NULL);
	EXPECT_STR(find_debug_file(WANTED("/opt/app", "6162")), NULL);
	const char *debug = made_up_elf_write("root/usr/lib/debug/.build-id/61/62.debug",
					      ELF("ab", .dwarf = true));
	EXPECT_STR(find_debug_file(WANTED("/opt/app", "6162")), debug);
	EXPECT_STR(find_binary(WANTED("/elsewhere", "6162")), NULL);
}

TEST(a_debug_link_must_have_the_right_checksum_and_travels_in_an_archive)
{
	struct made_up_elf debug = { .symbols = true, .dwarf = true };
	op_autovec struct op_buffer bytes = { 0 };
	made_up_elf_build(&debug, &bytes);
	struct made_up_elf app = { .text = "code",
				   .debug_link = "app.debug",
				   .debug_link_crc = crc32(0, bytes.at, bytes.len) };
	const char *path = made_up_elf_write("bin/app", app);
	struct op_wanted *wanted = WANTED(path, .digest = digest_of(path));
	made_up_elf_write("bin/app.debug", ELF(.symbols = true, .dwarf = true, .padding = 1));
	EXPECT_STR(find_debug_file(wanted), NULL);
	const char *debug_path = made_up_elf_write("bin/.debug/app.debug", debug);
	EXPECT_STR(find_debug_file(wanted), debug_path);

	EXPECT_OK(op_store_archive(here("archive"), path, debug_path));
	EXPECT_OK(op_tree_remove(here("bin")));
	EXPECT(rename(here("archive"), here("moved")) == 0);
	search.archive = here("moved");
	EXPECT(holds(find_binary(wanted), app));
	EXPECT(holds(find_debug_file(wanted), debug));
}

TEST(perfs_cache_serves_padded_ids_vdsos_and_kallsyms)
{
	made_up_elf_write(".debug/[vdso]/6162/vdso", ELF("ab", "vdso"));
	made_up_elf_write(".debug/.build-id/61/63", ELF("ac", "old layout"));
	EXPECT(symlink("../../[vdso]/6162", here(".debug/.build-id/61/62")) == 0);
	EXPECT(holds(find_binary(WANTED("[vdso]", "61620000", .padded_id = true)),
		     ELF("ab", "vdso")));
	EXPECT_STR(find_binary(WANTED("[vdso]", "61620000")), NULL);
	EXPECT(holds(find_binary(WANTED("/app", "6163")), ELF("ac", "old layout")));

	const char *table = test_write_file(test_tmpdir(), ".debug/.build-id/61/64/kallsyms", "");
	op_autofree char *found = op_find_kallsyms(WANTED("[kernel]", "6164"));
	EXPECT_STR(found, table);
	EXPECT(!op_find_kallsyms(WANTED("[kernel]", "61/64")));
}

TEST(the_image_path_matches_by_identity_and_else_by_a_unique_name)
{
	struct op_strings folders = { .at = (char *[]){ (char *)here("images") }, .len = 1 };
	search.image_path = &folders;
	made_up_elf_write("images/app", ELF("zz", "other"));
	const char *renamed = made_up_elf_write("images/a/b/renamed", ELF("ab", "code"));
	const char *plain = made_up_elf_write("images/plain", ELF(.text = "code"));
	const char *module = made_up_elf_write("images/snd-hda.ko", ELF(.text = "module"));
	EXPECT_STR(find_binary(WANTED("/gone/app", "6162")), renamed);
	EXPECT_STR(find_binary(WANTED("/gone/app", .digest = digest_of(plain))), plain);
	EXPECT_STR(find_binary(WANTED("/snd_hda")), module);
	made_up_elf_write("images/a/snd_hda.ko", ELF(.text = "another"));
	EXPECT_STR(find_binary(WANTED("/snd_hda")), NULL);
	EXPECT_CONTAINS(test_warnings(), "narrow --image-path");
	search.image_path = NULL;
}

TEST(installed_kernels_and_compressed_modules_are_found_by_build_id)
{
	search.root = here("root");
	made_up_elf_write("root/boot/vmlinux-1", ELF("k1", "old"));
	const char *kernel =
		made_up_elf_write("root/usr/lib/debug/boot/vmlinux-2", ELF("k2", "new"));
	EXPECT_STR(find_binary(WANTED("[kernel]", "6b32")), kernel);

	struct made_up_elf module = { "m2", "new", .no_segments = true };
	op_autovec struct op_buffer bytes = { 0 };
	made_up_elf_build(&module, &bytes);
	made_up_elf_write("root/lib/modules/1/dm-crypt.ko", ELF("m1", "old"));
	gzFile packed =
		gzopen(test_write_file(search.root, "lib/modules/2/md/dm-crypt.ko.gz", ""), "w");
	EXPECT(gzwrite(packed, bytes.at, bytes.len) > 0 && gzclose(packed) == Z_OK);
	op_auto(op_finder) finder = op_finder_new(&search);
	op_autofree char *found = op_finder_binary(finder, WANTED("[dm_crypt]", "6d32"));
	EXPECT(holds(found, module));
}
