// The running system as the recorder sees it, under a made-up root; and its worker threads.
#include <fcntl.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <sys/time.h>
#include <unistd.h>

#include "daemon/host/clock.h"
#include "daemon/host/live.h"
#include "daemon/host/memory.h"
#include "daemon/host/objects.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/image/store.h"
#include "testsuite/unit/harness.h"
#include "testsuite/unit/made-up-elf.h"

static sem_t unstick;
static atomic_uint jobs_run;
static unsigned jobs_done;

static void hang(struct op_job *job OP_UNUSED)
{
	sem_wait(&unstick);
}

static void count_run(struct op_job *job OP_UNUSED)
{
	jobs_run++;
}

static void count_done(struct op_job *job OP_UNUSED)
{
	jobs_done++;
}

static struct op_job job_on(uint64_t device, void (*run)(struct op_job *))
{
	return (struct op_job){ run, count_done, OP_WORK_OPEN, "/mnt/file", { device, true } };
}

TEST(a_stalled_file_system_holds_up_only_its_own_jobs_and_collects_no_more_than_1000)
{
	static struct op_job stuck, behind[5000], elsewhere;
	struct op_workers *workers;
	sem_init(&unstick, 0, 0);
	EXPECT_OK(op_workers_new("", OP_MILLISECOND, &workers));
	stuck = job_on(1, hang);
	op_workers_post(workers, &stuck);
	op_workers_finish(workers);
	EXPECT(stuck.busy && stuck.overdue);

	elsewhere = job_on(2, count_run);
	op_workers_post(workers, &elsewhere);
	op_workers_wait_for(workers, &elsewhere, 60 * OP_SECOND);
	EXPECT_EQ(jobs_run, 1);
	for (size_t i = 0; i < OP_ARRAY_LEN(behind); i++) {
		behind[i] = job_on(1, count_run);
		op_workers_post(workers, &behind[i]);
	}
	sem_post(&unstick);
	op_workers_wait_for(workers, &behind[999], 60 * OP_SECOND);
	EXPECT_EQ(jobs_run, 1001);
	EXPECT_EQ(jobs_done, 5002);
	EXPECT(op_workers_free(workers));
}

static struct op_live *live_under(const char *root)
{
	static const struct op_cgroups cgroups;
	struct op_live *live;
	EXPECT_OK(op_live_new(&(struct op_sampler_config){ .root = root }, &cgroups, &live));
	return live;
}

TEST(a_running_process_is_read_from_proc_with_its_program_first)
{
	const char *root = test_tmpdir();
	test_write_file(root, "proc/7/task/7/comm", "server\n");
	test_write_file(root, "proc/7/task/9/comm", "a) b\n");
	test_write_file(root, "proc/9/comm", "a) b\n");
	const char *maps = "1000-2000 r-xp 00001000 08:01 11 /lib/libc.so\n"
			   "2000-3000 rw-p 00002000 08:01 11 /lib/libc.so\n"
			   "5000-6000 r-xp 00000000 08:01 12 /bin/server\n";
	test_write_file(root, "proc/7/maps", maps);
	test_write_file(root, "proc/7/task/7/maps", maps);
	EXPECT_EQ(symlink("/bin/server", test_format("%s/proc/7/exe", root)), 0);
	EXPECT_EQ(symlink(test_format("%d", (int)getpid()), test_format("%s/proc/self", root)), 0);
	struct op_live *live = live_under(root);
	op_scoped(op_running_process_free) struct op_running_process found = { 0 }, missing = { 0 };
	live->host.find_process(&live->host, 7, &found);
	live->host.find_process(&live->host, 8, &missing);
	op_live_free(live);
	EXPECT_EQ(missing.threads.len, 0);
	EXPECT_EQ(found.threads.len, 2);
	EXPECT_STR(found.threads.at[found.threads.at[0].tid == 7].comm, "a) b");
	EXPECT_EQ(found.maps.len, 2);
	EXPECT_STR(found.maps.at[0].path, "/bin/server");
	EXPECT_EQ(found.maps.at[1].offset, 0x1000);
}

static enum op_object_state settle(struct op_live *live, struct op_object *object)
{
	while (!op_object_is_settled(object)) {
		op_workers_finish(live->workers);
		object->state = live->host.prepare(&live->host, object);
	}
	return object->state;
}

TEST(a_mapped_file_is_found_through_its_process_and_another_at_its_path_is_refused)
{
	const char *root = test_tmpdir();
	op_autovec struct op_buffer program = { 0 };
	EXPECT_OK(op_file_read("/bin/sh", 16 << 20, &program));
	test_write_file(root, "proc/7/root/bin/app", "");
	const char *path = test_format("%s/proc/7/root/bin/app", root);
	FILE *file = fopen(path, "w");
	EXPECT_EQ(fwrite(program.at, 1, program.len, file), program.len);
	fclose(file);
	struct stat st;
	EXPECT_EQ(stat(path, &st), 0);

	struct op_live *live = live_under(root);
	struct op_mmap map = { .path = "/bin/app",
			       .pid = 7,
			       .tid = 7,
			       .size = 4096,
			       .device = st.st_dev,
			       .inode = st.st_ino,
			       .executable = true };
	struct op_object *right = live->host.object(&live->host, &map, NULL);
	map.inode++;
	struct op_object *wrong = live->host.object(&live->host, &map, NULL);
	EXPECT_EQ(settle(live, right), OP_OBJECT_READY);
	EXPECT(right->image.build_id || right->image.digest);
	EXPECT_EQ(settle(live, wrong), OP_OBJECT_FAILED);
	EXPECT(!wrong->image.build_id && !wrong->image.digest);
	op_object_unref(right);
	op_object_unref(wrong);
	op_live_free(live);
}

static struct op_mmap mapping_of(const char *path)
{
	struct stat st;
	EXPECT_EQ(stat(path, &st), 0);
	return (struct op_mmap){ .path = path,
				 .pid = (uint32_t)getpid(),
				 .tid = (uint32_t)getpid(),
				 .size = 4096,
				 .device = st.st_dev,
				 .inode = st.st_ino,
				 .time = op_kernel_time(),
				 .executable = true };
}

static enum op_object_state check(struct op_mapped_file *file, uint64_t time)
{
	enum op_object_state state;
	while ((state = op_file_check(file, time)) < OP_OBJECT_READY)
		op_workers_finish(op_file_workers(file));
	return state;
}

TEST(one_check_of_a_file_serves_earlier_mappings_and_sees_an_overwrite_that_keeps_the_date)
{
	const char *dir = test_tmpdir(), *path = test_format("%s/app", dir);
	test_write_file(dir, "app", "old");
	struct op_workers *workers;
	EXPECT_OK(op_workers_new("", 60 * OP_SECOND, &workers));
	struct op_files *files = op_files_new("", workers);
	struct op_mmap map = mapping_of(path);
	map.time = 0;
	struct op_found found = op_find_mapped("", &map);
	EXPECT_EQ(found.error, 0);
	struct op_mapped_file *file =
		op_files_add(files, &map, (struct op_mount){ .known = true }, &found);

	uint64_t first = op_kernel_time(), second = op_kernel_time();
	EXPECT_EQ(check(file, first), OP_OBJECT_READY);
	EXPECT_EQ(check(file, second), OP_OBJECT_READY);
	EXPECT_EQ(op_workers_posted(workers), 1);

	const struct timespec dates[] = { found.st.st_atim, found.st.st_mtim };
	for (struct stat st = found.st;
	     op_timespec_ns(st.st_ctim) == op_timespec_ns(found.st.st_ctim); stat(path, &st)) {
		op_autoclose int fd = open(path, O_WRONLY);
		EXPECT_EQ(write(fd, "new", 3), 3);
		EXPECT_EQ(futimens(fd, dates), 0);
	}
	EXPECT_EQ(check(file, op_kernel_time()), OP_OBJECT_FAILED);
	EXPECT(!op_file_seems_unchanged(file));

	file->refs--;
	op_files_sweep(files, true);
	op_workers_finish(workers);
	op_files_free(files);
	EXPECT(op_workers_free(workers));
}

TEST(an_old_file_without_a_build_id_is_not_looked_for_again_until_it_is_sampled)
{
	const char *path = made_up_elf_write("app", (struct made_up_elf){ NULL, "code" });
	EXPECT_EQ(utimes(path, (struct timeval[2]){ { 1 }, { 1 } }), 0);
	EXPECT_EQ(link(path, test_format("%s.link", path)), 0);
	struct op_live *live = live_under("");
	struct op_mmap map = mapping_of(path);
	struct op_object *first = live->host.object(&live->host, &map, NULL);
	EXPECT_EQ(settle(live, first), OP_OBJECT_READY);

	uint64_t jobs = op_workers_posted(live->workers);
	map = mapping_of(path);
	struct op_object *second = live->host.object(&live->host, &map, NULL);
	EXPECT_EQ(op_workers_posted(live->workers), jobs);
	EXPECT_EQ(settle(live, second), OP_OBJECT_READY);
	EXPECT_EQ(op_workers_posted(live->workers), jobs + 1);
	EXPECT_STR(second->image.digest, first->image.digest);
	op_object_unref(first);
	op_object_unref(second);
	op_live_free(live);
}

static void sweep_times(struct op_live *live, unsigned times)
{
	while (times--) {
		op_objects_sweep(live->objects);
		op_workers_finish(live->workers);
	}
}

static bool store_has_a_copy(const char *store)
{
	op_autostrings struct op_strings names = { 0 };
	op_error_free(op_dir_list(test_format("%s/objects", store), &names));
	return names.len;
}

TEST(a_copy_that_failed_is_tried_again_and_so_is_one_that_was_removed)
{
	const char *store = made_up_store();
	const char *path = made_up_elf_write("app", (struct made_up_elf){ "a", "code" });
	test_write_file(test_tmpdir(), "no-folder", "");
	setenv("OPROFILE_CACHE_DIR", test_format("%s/no-folder/store", test_tmpdir()), 1);
	struct op_live *live = live_under("");
	struct op_mmap map = mapping_of(path);
	struct op_object *object = live->host.object(&live->host, &map, NULL);
	EXPECT_EQ(settle(live, object), OP_OBJECT_READY);
	live->host.keep(&live->host, object);
	sweep_times(live, 2);
	EXPECT_CONTAINS(test_warnings(), "only the programs that are still in place");
	EXPECT(!store_has_a_copy(store));

	setenv("OPROFILE_CACHE_DIR", store, 1);
	sweep_times(live, 8);
	EXPECT(store_has_a_copy(store));
	EXPECT_EQ(rename(store, test_format("%s.gone", store)), 0);
	sweep_times(live, OP_STORE_LEASE_SECONDS);
	EXPECT(store_has_a_copy(store));
	EXPECT_STR(test_warnings(), "");
	op_object_unref(object);
	op_live_free(live);
}

static void hang_on_memory(struct op_memory_job *job OP_UNUSED, struct op_memory *memory OP_UNUSED)
{
	sem_wait(&unstick);
}

static void read_own_word(struct op_memory_job *job OP_UNUSED, struct op_memory *memory)
{
	static const uint64_t word = 42;
	memory->reads_left = 1;
	jobs_run = (unsigned)op_memory_word(memory, (uintptr_t)&word);
}

static void count_memory_done(struct op_memory_job *job OP_UNUSED)
{
	jobs_done++;
}

TEST(a_read_of_memory_that_stalls_is_noticed_and_later_ones_follow_it)
{
	struct op_workers *workers;
	sem_init(&unstick, 0, 0);
	EXPECT_OK(op_workers_new("", OP_MILLISECOND, &workers));
	void *memory = op_process_memory_new("", workers, (uint32_t)getpid());
	struct op_memory_job stuck = { hang_on_memory, count_memory_done };
	struct op_memory_job behind = { read_own_word, count_memory_done };
	op_process_memory_post(memory, &stuck);
	op_process_memory_post(memory, &behind);
	op_workers_finish(workers);
	EXPECT(op_process_memory_has_stalled(memory));
	EXPECT_EQ(jobs_done, 0);

	sem_post(&unstick);
	while (jobs_done < 2)
		op_workers_reap(workers);
	EXPECT(!op_process_memory_has_stalled(memory));
	EXPECT_EQ(jobs_run, 42);
	op_process_memory_free(memory);
	EXPECT(op_workers_free(workers));
}

TEST(a_mount_point_reads_back_whatever_bytes_its_path_has)
{
	for (int round = 0; round < 1000; round++) {
		op_autovec struct op_buffer path = { 0 }, line = { 0 };
		unsigned major = (unsigned)test_random_below(4096), minor = (unsigned)round;
		op_buffer_printf(&line, "36 35 %u:%u / ", major, minor);
		for (uint64_t left = 1 + test_random_below(20); left--;) {
			char c = (char)(1 + test_random_below(255));
			op_buffer_printf(&path, "%c", c);
			op_buffer_printf(&line, strchr(" \t\n\\", c) ? "\\%03o" : "%c", c);
		}
		op_buffer_printf(&line, " rw shared:1 - %s none rw",
				 round % 2 ? "fuse.sshfs" : "ext4");
		op_autofree char *whole = op_strdup(op_buffer_text(&line));
		op_autofree char *cut =
			op_strndup(whole, test_random_below(strstr(whole, " - ") - whole));
		struct op_mount_point point;
		EXPECT(!op_mount_point_parse(cut, &point));
		EXPECT(op_mount_point_parse(whole, &point));
		EXPECT_STR(point.path, op_buffer_text(&path));
		EXPECT_EQ(point.mount.device, makedev(major, minor));
		EXPECT_EQ(point.mount.is_fuse, round % 2);
	}
}
