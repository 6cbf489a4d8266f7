#include "libop/image/store.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libop/base/access.h"
#include "libop/base/file.h"
#include "libop/image/find.h"
#include "testsuite/unit/harness.h"
#include "testsuite/unit/made-up-elf.h"

// Check that each copy is named by its content, and append their paths.
static void list_copies(struct op_strings *paths)
{
	op_autostrings struct op_strings names = { 0 };
	EXPECT_OK(op_dir_list(test_format("%s/objects", made_up_store()), &names));
	op_each(name, &names) {
		op_vec_push(paths, op_format("%s/objects/%s", made_up_store(), *name));
		op_autoclose int fd = open(*op_vec_last(paths), O_RDONLY);
		char digest[OP_DIGEST_TEXT_SIZE];
		EXPECT_OK(op_file_digest(fd, *name, digest));
		EXPECT_STR(digest, *name);
	}
}

static size_t count_copies(void)
{
	op_autostrings struct op_strings paths = { 0 };
	list_copies(&paths);
	return paths.len;
}

static const char *only_copy(struct stat *st)
{
	op_autostrings struct op_strings paths = { 0 };
	list_copies(&paths);
	EXPECT_EQ(paths.len, 1);
	EXPECT(stat(paths.at[0], st) == 0);
	return test_format("%s", paths.at[0]);
}

static bool has_build(const char *build_id)
{
	op_auto(op_finder) finder =
		op_finder_new(&(struct op_search_path){ .warnings = &op_program_warnings });
	op_autofree char *path =
		op_finder_binary(finder, &(struct op_wanted){ .build_id = build_id });
	return path;
}

static const char *write_build(const char *id)
{
	return made_up_elf_write(id, (struct made_up_elf){ id, "code", .padding = 100000 });
}

TEST(a_file_is_kept_once_and_private_until_it_is_seen_in_public)
{
	struct stat first, again;
	const char *path = write_build("a");
	EXPECT_OK(made_up_elf_keep(path, false));
	only_copy(&first);
	EXPECT_EQ(first.st_mode & 0777, 0600);
	EXPECT_OK(made_up_elf_keep(
		made_up_elf_write("twin", (struct made_up_elf){ "a", "code", .padding = 100000 }),
		true));
	EXPECT_OK(made_up_elf_keep(path, false));
	only_copy(&again);
	EXPECT_EQ(again.st_ino, first.st_ino);
	EXPECT_EQ(again.st_mode & 0777, 0644);
}

TEST(a_file_that_is_already_kept_is_not_read)
{
	const char *path = write_build("a");
	EXPECT_OK(made_up_elf_keep(path, true));
	op_auto(op_store) store = NULL;
	EXPECT_OK(op_store_open(&store));
	op_autoclose int unreadable = open(path, O_PATH);
	EXPECT_OK(op_store_keep(store, unreadable, path, &(struct op_identity){ "61" }, true));
}

TEST(a_file_that_has_been_overwritten_is_not_kept)
{
	made_up_store();
	op_auto(op_store) store = NULL;
	EXPECT_OK(op_store_open(&store));
	op_autoclose int fd = open(write_build("b"), O_RDONLY);
	EXPECT_ERROR(op_store_keep(store, fd, "app", &(struct op_identity){ "61" }, true),
		     "app changed");
	EXPECT_ERROR(op_store_keep(store, fd, "app", &(struct op_identity){ .digest = "61" }, true),
		     "app changed");
	EXPECT_EQ(count_copies(), 0);
}

TEST(a_copy_that_a_crash_cut_short_is_made_again)
{
	struct stat st;
	const char *path = write_build("a");
	EXPECT_OK(made_up_elf_keep(path, true));
	EXPECT(truncate(only_copy(&st), 0) == 0);
	EXPECT(!has_build("61"));
	EXPECT_OK(made_up_elf_keep(path, true));
	EXPECT(has_build("61"));
}

TEST(the_least_recently_used_copy_makes_room)
{
	setenv("OPROFILE_CACHE_SIZE", "350K", 1);
	const char *paths[] = { write_build("a"), write_build("b"), write_build("c"),
				write_build("d") };
	static const int order[] = { 0, 1, 2, 0, 3 };
	for (size_t i = 0; i < OP_ARRAY_LEN(order); i++) {
		EXPECT_OK(made_up_elf_keep(paths[order[i]], true));
		usleep(15000); // File times are as coarse as the kernel's tick.
	}
	EXPECT(has_build("61") && !has_build("62") && has_build("63") && has_build("64"));
	EXPECT(!op_path_exists(test_format("%s/index/62", made_up_store())));

	setenv("OPROFILE_CACHE_SIZE", "10K", 1);
	EXPECT_ERROR(made_up_elf_keep(paths[1], true), "does not fit");
	setenv("OPROFILE_CACHE_SIZE", "lots", 1);
	EXPECT_ERROR(made_up_elf_keep(paths[1], true), "OPROFILE_CACHE_SIZE: expected a size");
}

TEST(a_leased_copy_is_not_evicted_until_its_lease_ends)
{
	setenv("OPROFILE_CACHE_SIZE", "150K", 1);
	const char *first = write_build("a"), *second = write_build("b");
	EXPECT_OK(made_up_elf_keep(first, true));
	op_auto(op_store) store = NULL;
	EXPECT_OK(op_store_open(&store));
	op_autoclose int fd = open(first, O_RDONLY);
	op_autofree char *entry = op_store_entry(store, fd, &(struct op_identity){ "61" });
	EXPECT(op_store_lease(store, entry, true));
	EXPECT_ERROR(made_up_elf_keep(second, true), "OPROFILE_CACHE_SIZE");
	EXPECT(has_build("61") && !has_build("62"));

	EXPECT(op_store_lease(store, entry, false));
	EXPECT_OK(made_up_elf_keep(second, true));
	EXPECT(!has_build("61") && has_build("62"));
	EXPECT(!op_store_lease(store, entry, true));
}

TEST(recorders_that_race_and_are_killed_leave_a_sound_store)
{
	setenv("OPROFILE_CACHE_SIZE", "550K", 1);
	const char *paths[12];
	for (size_t i = 0; i < OP_ARRAY_LEN(paths); i++)
		paths[i] = write_build(test_format("build%zu", i));
	EXPECT_OK(made_up_elf_keep(paths[0], true));
	for (int round = 0; round < 10; round++) {
		pid_t children[3];
		for (size_t i = 0; i < OP_ARRAY_LEN(children); i++) {
			EXPECT((children[i] = fork()) >= 0);
			for (size_t next = i; !children[i]; next++)
				EXPECT_OK(
					made_up_elf_keep(paths[next % OP_ARRAY_LEN(paths)], true));
		}
		usleep((useconds_t)test_random_below(20000));
		for (size_t i = 0; i < OP_ARRAY_LEN(children); i++) {
			int status;
			kill(children[i], SIGKILL);
			EXPECT(waitpid(children[i], &status, 0) > 0 && WIFSIGNALED(status));
		}
		EXPECT(count_copies() <= 5);
	}
	EXPECT_OK(made_up_elf_keep(write_build("a"), true));
	EXPECT(has_build("61"));
}

TEST(root_refuses_a_store_that_others_could_write)
{
	if (geteuid() != 0)
		test_skip("needs root");
	const char *path = write_build("a"), *objects = test_format("%s/objects", made_up_store());
	EXPECT_OK(made_up_elf_keep(path, true));
	EXPECT(chmod(objects, 0777) == 0);
	EXPECT_ERROR(made_up_elf_keep(path, true), "objects: refused");
	EXPECT(chmod(objects, 0755) == 0 && chown(made_up_store(), 65534, 65534) == 0);
	EXPECT_ERROR(made_up_elf_keep(path, true), "another user could have written");
	EXPECT(!has_build("61"));
	EXPECT_CONTAINS(test_warnings(), "another user could have written");
}

TEST(a_private_folder_makes_a_file_private)
{
	const char *path = made_up_elf_write("folder/app", (struct made_up_elf){ "a", "code" });
	const char *folder = test_format("%s/folder", test_tmpdir());
	op_autoclose int fd = open(path, O_RDONLY);
	EXPECT(chmod(test_tmpdir(), 0755) == 0 && chmod(folder, 0711) == 0 &&
	       chmod(path, 0644) == 0);
	if (getenv("TMPDIR") && !op_is_world_readable(fd, path))
		test_skip("TMPDIR is private");
	EXPECT(op_is_world_readable(fd, path));
	EXPECT(!op_is_world_readable(fd, write_build("another")));
	EXPECT(chmod(path, 0711) == 0 && !op_is_world_readable(fd, path));
	EXPECT(chmod(path, 0644) == 0 && chmod(folder, 0750) == 0 &&
	       !op_is_world_readable(fd, path));
}
