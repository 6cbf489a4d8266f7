#include <sys/mman.h>

#include "daemon/host/proc.h"
#include "libop/model/merge.h"
#include "libop/perf/deferred.h"
#include "libop/record/container.h"
#include "libop/record/tasks.h"
#include "testsuite/unit/harness.h"
#include "testsuite/unit/recording.h"

#define USER PERF_RECORD_MISC_USER
#define KERNEL PERF_RECORD_MISC_KERNEL
#define XEN_TEXT UINT64_C(0xffff82d040201000)

enum {
	RECORD_FINISHED_ROUND = 68,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	UPDATE_NAME = 2,
	FEATURE_CPU_ID = 9,
	FEATURE_PMUS = 16
};

// A line for each count, "COMM/TID MODE LEAF+OFFSET<CALLER+OFFSET... SAMPLES", in byte order.
static const char *counts_of(const struct recording *r, const char *event)
{
	op_scoped(op_profile_free) struct op_profile profile = { 0 };
	op_autostrings struct op_strings lines = { 0 };
	EXPECT_OK(recording_read(r->bytes.at, r->bytes.len, &profile));
	op_counts_merge(&profile.counts, 0);
	op_each(count, &profile.counts) {
		if (event && !op_streq(op_profile_event(&profile, count->event)->name, event))
			continue;
		const struct op_task *task = op_profile_task(&profile, count->task);
		const struct op_frame *frame = op_profile_frame(&profile, count->stack);
		struct op_buffer line = { 0 };
		op_buffer_printf(&line, "%s/%u %s", task->comm ? task->comm : "", task->tid,
				 op_mode_name(op_profile_image(&profile, frame->image)->mode));
		for (const char *joint = " ";;
		     frame = op_profile_frame(&profile, frame->caller), joint = "<") {
			op_buffer_printf(&line, "%s%s+%llx", joint,
					 op_profile_image(&profile, frame->image)->name,
					 (unsigned long long)frame->offset);
			if (!op_frame_has_caller(frame))
				break;
		}
		op_buffer_printf(&line, "%s %llu", frame->caller == OP_TRUNCATED ? "..." : "",
				 (unsigned long long)count->samples);
		op_vec_push(&lines, op_buffer_steal_text(&line));
	}
	op_strings_sort(&lines);
	op_autofree char *text = op_text_join(&lines, "\n");
	return test_format("%s", text);
}

static void start_program(struct recording *r, bool big_endian, uint64_t more_fields)
{
	recording_start(r, big_endian, PERF_TYPE_SOFTWARE, more_fields);
	recording_exec(r, 10, "a");
	recording_map(r, 10, 0x1000, 0x3000, "/a");
}

TEST(guest_and_hypervisor_addresses_are_not_the_hosts)
{
	for (int big_endian = 0; big_endian < 2; big_endian++) {
		op_scoped(recording_free) struct recording r;
		start_program(&r, big_endian, 0);
		recording_sample(&r, USER, 10, 10, 0x1010);
		recording_sample(&r, PERF_RECORD_MISC_GUEST_USER, 10, 10, 0x1010);
		recording_sample(&r, PERF_RECORD_MISC_GUEST_KERNEL, 10, 10, 0x1010);
		recording_sample(&r, PERF_RECORD_MISC_HYPERVISOR, 10, 10, 0x1010);
		recording_sample(&r, KERNEL, 10, 10, XEN_TEXT);
		EXPECT_STR(counts_of(&r, NULL), "a/10 guest-kernel [guest-kernel]+1010 1\n"
						"a/10 guest-user [guest-user]+1010 1\n"
						"a/10 hypervisor [unknown]+0 1\n"
						"a/10 hypervisor [xen]+ffff82d040201000 1\n"
						"a/10 user /a+10 1");
	}
}

static void add_feature_string(struct recording *r, const char *text)
{
	recording_u32(r, strlen(text) / 8 * 8 + 8);
	recording_text(r, text);
	recording_end(r);
}

static void add_ibs_op(struct recording *r, uint64_t data3)
{
	const uint64_t registers[] = { 1 << 18, 0x1010, 7 << 16, 0, data3, 0, 0 };
	recording_begin_sample(r, USER, 10, 10, 0x1010);
	recording_u32(r, 4 + sizeof(registers));
	recording_u32(r, 0xff);
	for (size_t i = 0; i < OP_ARRAY_LEN(registers); i++)
		recording_u64(r, registers[i]);
	recording_end(r);
}

TEST(raw_ibs_samples_become_derived_events)
{
	const uint64_t load = 1, store = 2, missed = 1 << 7;
	for (int big_endian = 0; big_endian < 2; big_endian++) {
		op_scoped(recording_free) struct recording r;
		recording_start(&r, big_endian, 11, PERF_SAMPLE_RAW);
		recording_begin(&r, RECORD_FEATURE, 0);
		recording_u64(&r, FEATURE_CPU_ID);
		add_feature_string(&r, "AuthenticAMD,16,2,3");
		recording_begin(&r, RECORD_FEATURE, 0);
		recording_u64(&r, FEATURE_PMUS);
		recording_u32(&r, 1);
		recording_u32(&r, 11);
		add_feature_string(&r, "ibs_op");
		recording_map(&r, 10, 0x1000, 0x1000, "/a");
		add_ibs_op(&r, load | missed | UINT64_C(300) << 32);
		add_ibs_op(&r, load);
		add_ibs_op(&r, store);
		EXPECT_STR(counts_of(&r, "IBS_OP_ALL"), "/10 user /a+10 3");
		EXPECT_STR(counts_of(&r, "IBS_OP_LOAD"), "/10 user /a+10 2");
		EXPECT_STR(counts_of(&r, "IBS_OP_DC_LOAD_LAT"), "/10 user /a+10 300");
		EXPECT_STR(counts_of(&r, "IBS_OP_TAG_TO_RETIRE"), "/10 user /a+10 21");
	}
}

TEST(a_samples_own_period_counts_although_the_attr_has_a_fixed_one)
{
	for (uint64_t period = 1000; period <= 9000; period += 8000) {
		op_scoped(recording_free) struct recording r;
		start_program(&r, false, 0);
		recording_sample(&r, USER, 10, 10, 0x1010);
		recording_begin_sample(&r, USER, 10, 10, 0x1010);
		r.bytes.len -= sizeof(period);
		recording_u64(&r, period);
		recording_end(&r);
		op_scoped(op_profile_free) struct op_profile profile = { 0 };
		EXPECT_OK(recording_read(r.bytes.at, r.bytes.len, &profile));
		op_counts_merge(&profile.counts, 0);
		EXPECT_EQ(profile.counts.at[0].weight, 1000 + period);
		EXPECT_EQ(op_event_is_weighted(op_profile_event(&profile, 0)), period != 1000);
	}
}

TEST(a_sample_written_before_its_mapping_still_finds_it)
{
	op_scoped(recording_free) struct recording r;
	start_program(&r, false, 0);
	r.time = 3000; // One CPU's ring,
	recording_sample(&r, USER, 10, 10, 0x2010);
	recording_begin(&r, RECORD_FINISHED_ROUND, 0);
	recording_end(&r);
	r.time = 2000; // and a round later, another's.
	recording_sample(&r, USER, 10, 10, 0x2010);
	recording_map(&r, 10, 0x2000, 0x1000, "/b");
	recording_sample(&r, USER, 10, 10, 0x3010);
	EXPECT_STR(counts_of(&r, NULL),
		   "a/10 user /a+1010 1\na/10 user /a+2010 1\na/10 user /b+10 1");
}

TEST(fork_copies_maps_exec_empties_them_and_a_reused_pid_has_none_of_them)
{
	op_scoped(recording_free) struct recording r;
	start_program(&r, false, 0);
	recording_task(&r, PERF_RECORD_FORK, 10, 20, 20);
	recording_map(&r, 10, 0x1000, 0x1000, "/later");
	recording_sample(&r, USER, 20, 20, 0x1001);
	recording_exec(&r, 20, "b");
	recording_map(&r, 20, 0x8000, 0x1000, "/b");
	recording_sample(&r, USER, 20, 20, 0x1002);
	recording_task(&r, PERF_RECORD_EXIT, 10, 20, 20);
	recording_task(&r, PERF_RECORD_FORK, 10, 20, 20);
	recording_sample(&r, USER, 20, 20, 0x8003);
	EXPECT_STR(counts_of(&r, NULL),
		   "a/20 user /a+1 1\na/20 user [unknown]+0 1\nb/20 user [unknown]+0 1");
}

TEST(the_time_between_exec_and_the_first_mapping_is_the_new_programs)
{
	op_scoped(recording_free) struct recording r;
	start_program(&r, false, 0);
	recording_exec(&r, 10, "b");
	recording_sample(&r, KERNEL, 10, 10, UINT64_C(0xffffffff81000000));
	recording_map(&r, 10, 0x1000, 0x1000, "/b");
	op_scoped(op_profile_free) struct op_profile profile = { 0 };
	EXPECT_OK(recording_read(r.bytes.at, r.bytes.len, &profile));
	uint32_t app = op_profile_task(&profile, profile.counts.at[0].task)->app;
	EXPECT(app != OP_NONE);
	EXPECT_STR(op_profile_image(&profile, app)->name, "/b");
}

TEST(the_mark_of_a_deleted_file_is_cut_only_where_a_name_is_left)
{
	op_scoped(recording_free) struct recording r;
	start_program(&r, false, 0);
	recording_map(&r, 10, 0x1000, 0x1000, " (deleted)");
	recording_map(&r, 10, 0x2000, 0x1000, "/b (deleted)");
	recording_sample(&r, USER, 10, 10, 0x1001);
	recording_sample(&r, USER, 10, 10, 0x2002);
	EXPECT_STR(counts_of(&r, NULL), "a/10 user  (deleted)+1 1\na/10 user /b+2 1");
}

TEST(a_chain_holds_call_sites_and_ends_where_it_leaves_the_code)
{
	op_scoped(recording_free) struct recording r;
	start_program(&r, true, PERF_SAMPLE_CALLCHAIN);
	const uint64_t chain[] = { PERF_CONTEXT_USER, 0x1010, 0x1105, 0xdead0000, 0x1205 };
	for (size_t length = 3; length <= OP_ARRAY_LEN(chain); length += 2) {
		recording_begin_sample(&r, USER, 10, 10, 0x1010);
		recording_u64(&r, length);
		for (size_t i = 0; i < length; i++)
			recording_u64(&r, chain[i]);
		recording_end(&r);
	}
	EXPECT_STR(counts_of(&r, NULL), "a/10 user /a+10</a+104 1\na/10 user /a+10</a+104... 1");
}

#define KERNEL_TEXT UINT64_C(0xffffffff81000000)
#define ADD_WORDS(r, ...) \
	add_words(r, (const uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }) / 8)

// They end the record.
static void add_words(struct recording *r, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		recording_u64(r, words[i]);
	recording_end(r);
}

static void add_deferred_sample(struct recording *r, uint64_t ip, uint64_t cookie)
{
	recording_begin_sample(r, KERNEL, 10, 10, ip);
	ADD_WORDS(r, 4, PERF_CONTEXT_KERNEL, ip, OP_CONTEXT_USER_DEFERRED, cookie);
}

TEST(a_deferred_chain_completes_its_samples_and_the_others_are_marked)
{
	for (int big_endian = 0; big_endian < 2; big_endian++) {
		op_scoped(recording_free) struct recording r;
		start_program(&r, big_endian, PERF_SAMPLE_CALLCHAIN);
		add_deferred_sample(&r, KERNEL_TEXT + 2, 5); // Its chain was lost.
		add_deferred_sample(&r, KERNEL_TEXT + 3, 6);
		for (int round = 0; round < 3; round++) {
			add_deferred_sample(&r, KERNEL_TEXT + 3, 6);
			recording_begin(&r, RECORD_FINISHED_ROUND, 0);
			recording_end(&r);
		}
		recording_begin(&r, OP_RECORD_CALLCHAIN_DEFERRED, USER);
		ADD_WORDS(&r, 6, 2, 0x1010, 0x1105);
		add_deferred_sample(&r, KERNEL_TEXT + 4, 7); // Its chain is another program's.
		recording_exec(&r, 10, "b");
		recording_begin(&r, OP_RECORD_CALLCHAIN_DEFERRED, USER);
		ADD_WORDS(&r, 7, 1, 0x1010);
		add_deferred_sample(&r, KERNEL_TEXT + 5, 8); // The recording ends first.
		EXPECT_STR(counts_of(&r, NULL),
			   "a/10 kernel [kernel]+ffffffff81000001... 1\n"
			   "a/10 kernel [kernel]+ffffffff81000002</a+10</a+104 4\n"
			   "a/10 kernel [kernel]+ffffffff81000003... 1\n"
			   "b/10 kernel [kernel]+ffffffff81000004... 1");
	}
}

TEST(branch_records_that_hold_calls_are_a_stack)
{
	op_scoped(recording_free) struct recording r;
	recording_start_with(&r, (struct perf_event_attr){ .sample_type = PERF_SAMPLE_BRANCH_STACK,
							   .branch_sample_type =
								   PERF_SAMPLE_BRANCH_CALL_STACK });
	recording_map(&r, 10, 0x1000, 0x3000, "/a");
	recording_begin_sample(&r, USER, 10, 10, 0x1010);
	ADD_WORDS(&r, 2, 0x1120, 0x1000, 0, 0x1230, 0x1100, 0);
	recording_begin_sample(&r, KERNEL, 10, 10, KERNEL_TEXT + 1);
	ADD_WORDS(&r, 1, 0x1120, 0x1000, 0);
	EXPECT_STR(counts_of(&r, NULL), "/10 kernel [kernel]+ffffffff81000000</a+0</a+120... 1\n"
					"/10 user /a+10</a+120</a+230... 1");
}

TEST(each_thread_of_an_inherited_group_has_its_own_counts)
{
	op_scoped(recording_free) struct recording r;
	recording_start_with(
		&r, (struct perf_event_attr){ .sample_type = PERF_SAMPLE_READ,
					      .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID,
					      .freq = true,
					      .inherit = true });
	for (uint64_t round = 1; round <= 3; round++) {
		recording_begin_sample(&r, USER, 10, 10, 0x1010);
		ADD_WORDS(&r, 1, 5000 * round, RECORDING_EVENT_ID);
		recording_begin_sample(&r, USER, 10, 11, 0x1010);
		ADD_WORDS(&r, 1, 7 * round, RECORDING_EVENT_ID);
	}
	op_scoped(op_profile_free) struct op_profile profile = { 0 };
	EXPECT_OK(recording_read(r.bytes.at, r.bytes.len, &profile));
	op_counts_merge(&profile.counts, 0);
	EXPECT_EQ(profile.counts.len, 2);
	op_each(count, &profile.counts)
		EXPECT_EQ(count->weight,
			  op_profile_task(&profile, count->task)->tid == 10 ? 15000 : 21);
}

TEST(a_build_id_flag_that_leaked_from_another_recorder_is_ignored)
{
	op_scoped(recording_free) struct recording r;
	recording_start(&r, false, PERF_TYPE_SOFTWARE, 0);
	recording_begin(&r, PERF_RECORD_MMAP2, USER | PERF_RECORD_MISC_MMAP_BUILD_ID);
	const uint64_t task = 10 | UINT64_C(10) << 32, device = 8 | UINT64_C(1) << 32, inode = 77;
	const uint64_t fields[] = { task, 0x1000, 0x1000, 0, device, inode, 0, PROT_EXEC };
	for (size_t i = 0; i < OP_ARRAY_LEN(fields); i++)
		recording_u64(&r, fields[i]);
	recording_text(&r, "/a");
	recording_end(&r);
	recording_sample(&r, USER, 10, 10, 0x1010);
	op_scoped(op_profile_free) struct op_profile profile = { 0 };
	EXPECT_OK(recording_read(r.bytes.at, r.bytes.len, &profile));
	const struct op_image *image = op_profile_image(
		&profile, op_profile_frame(&profile, profile.counts.at->stack)->image);
	EXPECT_STR(image->name, "/a");
	EXPECT(!image->build_id);
}

static void map_generation(struct recording *r, uint64_t start, uint64_t generation)
{
	recording_begin(r, PERF_RECORD_MMAP2, USER);
	const uint64_t task = 10 | UINT64_C(10) << 32;
	const uint64_t fields[] = { task, start, 0x1000, 0, 8, 77, generation, PROT_EXEC };
	for (size_t i = 0; i < OP_ARRAY_LEN(fields); i++)
		recording_u64(r, fields[i]);
	recording_text(r, "/a");
	recording_end(r);
	recording_sample(r, USER, 10, 10, start);
}

TEST(a_reused_inode_is_another_file_but_a_missing_generation_is_not)
{
	for (uint64_t first = 0; first <= 4; first += 4) {
		op_scoped(recording_free) struct recording r;
		recording_start(&r, OP_HOST_BIG_ENDIAN, PERF_TYPE_SOFTWARE, 0);
		map_generation(&r, 0x1000, first);
		map_generation(&r, 0x3000, 5);
		op_scoped(op_profile_free) struct op_profile profile = { 0 };
		EXPECT_OK(recording_read(r.bytes.at, r.bytes.len, &profile));
		EXPECT_EQ(profile.images.len, first ? 2 : 1);
		EXPECT_EQ(op_profile_image(&profile, 0)->flags == OP_IMAGE_AMBIGUOUS, first != 0);
	}
}

TEST(a_cut_recording_gives_what_came_before_and_says_where)
{
	op_scoped(recording_free) struct recording r;
	start_program(&r, false, 0);
	recording_begin(&r, 200, 0);
	recording_end(&r);
	recording_sample(&r, USER, 10, 10, 0x1010);
	recording_sample(&r, USER, 10, 10, 0x1020);
	r.bytes.len -= 3;
	EXPECT_STR(counts_of(&r, NULL), "a/10 user /a+10 1");
	const char *said = test_warnings();
	EXPECT_CONTAINS(said, test_format("made-up: cut short at byte %zu", r.open));
	EXPECT_CONTAINS(said, "skipped 1 records of unknown types");
}

TEST(no_damage_makes_a_recording_yield_more_samples_than_could_fit)
{
	for (int round = 0; round < 1500; round++) {
		op_scoped(recording_free) struct recording r;
		start_program(&r, round & 1, round & 2 ? test_random() & (PERF_SAMPLE_MAX - 1) : 0);
		recording_task(&r, PERF_RECORD_FORK, 10, 20, 20);
		recording_map(&r, 20, 0x2000, 0x1000, "//anon");
		for (int i = 0; i < 10; i++) {
			recording_begin_sample(&r, test_random_below(8), 20, 20,
					       test_random_below(0x5000));
			for (int word = 0; word < 20; word++)
				recording_u64(&r, test_random_below(3) * 4);
			recording_end(&r);
		}
		for (uint64_t flips = test_random_below(6); flips--;)
			r.bytes.at[8 + test_random_below(r.bytes.len - 8)] = (uint8_t)test_random();
		op_scoped(op_profile_free) struct op_profile profile = { 0 };
		op_error_free(
			recording_read(r.bytes.at, r.bytes.len - test_random_below(200), &profile));
		uint64_t total = 0;
		op_each(count, &profile.counts)
			total += count->samples;
		EXPECT(total <= r.bytes.len / OP_RECORD_HEADER_SIZE);
		test_warnings();
	}
}

struct seen {
	uint64_t last_change, latest_sample, count;
};

static struct seen seen;

static void see(const struct op_queued *entry)
{
	EXPECT(entry->time >= seen.last_change);
	EXPECT_EQ(entry->data[0], (uint8_t)entry->time);
	seen.count++;
}

static void see_sample(struct op_handler *handler OP_UNUSED, const struct op_queued *entry)
{
	see(entry);
	seen.latest_sample = OP_MAX(seen.latest_sample, entry->time);
}

static void see_change(struct op_handler *handler OP_UNUSED, const struct op_queued *entry)
{
	see(entry);
	EXPECT(entry->time > seen.latest_sample);
	seen.last_change = entry->time;
}

TEST(every_sample_is_released_between_the_changes_around_it)
{
	op_scoped(op_queue_free) struct op_queue queue = { 0 };
	struct op_handler handlers[] = {
		[OP_QUEUE_SAMPLE] = { see_sample },
		[OP_QUEUE_CHANGE] = { see_change },
	};
	uint8_t ring[100]; // Now and then an entry is borrowed from it.
	for (uint64_t round = 1; round <= 50; round++) {
		for (int i = 0; i < 100; i++) {
			uint64_t time = 100 * round + 1 + test_random_below(300);
			enum op_queue_as as =
				test_random_below(5) ? OP_QUEUE_SAMPLE : OP_QUEUE_CHANGE;
			ring[i] = (uint8_t)time;
			const struct op_queued entry = { time, &handlers[as], &ring[i], 1 };
			(round % 7 || i % 2 ? op_queue_add_copy : op_queue_add)(&queue, as, entry);
		}
		op_queue_release(&queue, round < 50 ? 100 * round + 100 : UINT64_MAX);
	}
	EXPECT_EQ(seen.count, 5000);
}

TEST(maps_agree_with_a_table_of_pages)
{
	op_scoped(op_maps_free) struct op_maps maps = { 0 };
	uint64_t offsets[64] = { 0 }; // 0 where nothing is mapped.
	for (uint64_t round = 1; round < 2000; round++) {
		uint64_t start = test_random_below(64), end = start + test_random_below(65 - start);
		struct op_object *object =
			test_random_below(4) ? op_object_new((struct op_image){ 0 }) : NULL;
		op_maps_add(&maps, (struct op_mapping){ start, end, 100 * round, object });
		for (uint64_t page = 0; page < 64; page++) {
			if (page >= start && page < end)
				offsets[page] = object ? 100 * round + page - start : 0;
			const struct op_mapping *found = op_maps_find(&maps, page);
			EXPECT_EQ(found ? op_mapping_offset(found, page) : 0, offsets[page]);
		}
		op_object_unref(object);
	}
}

static void add_throttle(struct recording *r, uint32_t type, uint64_t time)
{
	recording_begin(r, type, 0);
	recording_u64(r, time);
	recording_u64(r, 1);
	recording_u64(r, 1);
	recording_end(r);
}

TEST(a_sleep_while_throttled_is_not_throttled_time)
{
	op_scoped(recording_free) struct recording r;
	start_program(&r, false, 0);
	recording_sample(&r, USER, 10, 10, 0x1010);
	add_throttle(&r, PERF_RECORD_THROTTLE, 1000000);
	add_throttle(&r, PERF_RECORD_UNTHROTTLE, 4000000);
	add_throttle(&r, PERF_RECORD_THROTTLE, 5000000);
	add_throttle(&r, PERF_RECORD_UNTHROTTLE, 9000000000);
	op_scoped(op_profile_free) struct op_profile profile = { 0 };
	EXPECT_OK(recording_read(r.bytes.at, r.bytes.len, &profile));
	EXPECT_EQ(op_profile_tally(&profile, 0)->throttles, 2);
	EXPECT_EQ(op_profile_tally(&profile, 0)->throttled_ns, 13000000);
}

TEST(container_ids_are_found_in_cgroup_paths)
{
#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	static const char *const cases[][2] = {
		{ "/docker/" ID, ID },
		{ "/system.slice/docker-" ID ".scope", ID },
		{ "/kubepods.slice/kubepods-pod1.slice/cri-containerd-" ID ".scope", ID },
		{ "/machine.slice/libpod-" ID ".scope/container", ID },
		{ "/machine.slice/libpod-conmon-" ID ".scope", NULL },
		{ "/machine.slice/systemd-nspawn@web.service/payload", "web" },
		{ "/machine.slice/machine-my\\x2dbox.scope", "my-box" },
		{ "/user.slice/user-1000.slice/session-2.scope", NULL },
	};
	for (size_t i = 0; i < OP_ARRAY_LEN(cases); i++) {
		op_autofree char *id = op_container_of_cgroup(cases[i][0]);
		EXPECT_STR(id, cases[i][1]);
	}
}

TEST(a_line_of_proc_maps_is_read_whatever_its_path)
{
	const char *const line = "7f00-8f00 r-xp 00002000 fe:01 1234      /a b\\012c (deleted)";
	struct op_mmap map;
	op_autofree char *whole = op_strdup(line);
	EXPECT(op_proc_parse_mapping(whole, &map) && map.executable);
	EXPECT(map.start == 0x7f00 && map.size == 0x1000 && map.offset == 0x2000 &&
	       map.inode == 1234);
	EXPECT_STR(map.path, "/a b\nc (deleted)");
	for (int round = 0; round < 2000; round++) {
		op_autofree char *text = op_strndup(line, 1 + test_random_below(strlen(line)));
		text[test_random_below(strlen(text))] = (char)test_random();
		EXPECT(!op_proc_parse_mapping(text, &map) || strlen(map.path) < strlen(line));
	}
}

TEST(a_sample_from_a_dying_thread_does_not_keep_its_process_for_ever)
{
	op_scoped(op_tasks_free) struct op_tasks tasks = { 0 };
	op_tasks_thread(&tasks, 10, 10)->exited = 100;
	op_tasks_thread(&tasks, 10, OP_NONE);
	op_tasks_sweep(&tasks, 200);
	EXPECT_EQ(tasks.processes.len, 0);
}

// A recording whose one event is perf's offcpu-time.
static void start_off_cpu(struct recording *r, bool big_endian, uint64_t more_fields)
{
	recording_start(r, big_endian, PERF_TYPE_SOFTWARE, more_fields);
	r->bytes.at[big_endian ? 39 : 32] = PERF_COUNT_SW_BPF_OUTPUT;
	r->open = 16; // The attr's record gets an id, by which the next names it.
	recording_u64(r, 1);
	recording_end(r);
	recording_begin(r, RECORD_EVENT_UPDATE, 0);
	recording_u64(r, UPDATE_NAME);
	recording_u64(r, 1);
	recording_text(r, "offcpu-time");
	recording_end(r);
	recording_exec(r, 10, "a");
	recording_map(r, 10, 0x1000, 0x3000, "/a");
}

static void add_user_chain(struct recording *r)
{
	static const uint64_t chain[] = { 3, PERF_CONTEXT_USER, 0x1010, 0x1021 };
	for (size_t i = 0; i < OP_ARRAY_LEN(chain); i++)
		recording_u64(r, chain[i]);
}

static void expect_one_wait(const struct recording *r, uint64_t weight, size_t slices)
{
	op_scoped(op_profile_free) struct op_profile profile = { 0 };
	EXPECT_OK(recording_read(r->bytes.at, r->bytes.len, &profile));
	EXPECT_EQ(op_event_unit(op_profile_event(&profile, 0)), OP_UNIT_WALL_NS);
	EXPECT_EQ(profile.slices.len, slices);
	EXPECT_EQ(profile.counts.at[0].weight, weight);
	EXPECT_EQ(profile.counts.at[0].attributes.state, OP_STATE_SLEEPING);
	EXPECT_STR(counts_of(r, NULL), "a/11 user /a+10</a+20 1");
}

TEST(perfs_sums_of_off_cpu_time_are_waits_in_no_slice)
{
	for (int big_endian = 0; big_endian < 2; big_endian++) {
		op_scoped(recording_free) struct recording r;
		start_off_cpu(&r, big_endian, PERF_SAMPLE_CALLCHAIN);
		r.time = OP_OFF_CPU_SUMS_TIME;
		recording_begin_sample(&r, USER, big_endian ? 11 : 10, big_endian ? 10 : 11,
				       0x1010);
		add_user_chain(&r);
		recording_end(&r);
		expect_one_wait(&r, 1000, 0);
	}
}

TEST(a_newer_perfs_off_cpu_sample_is_in_its_raw_data)
{
	op_scoped(recording_free) struct recording r;
	start_off_cpu(&r, false, PERF_SAMPLE_RAW);
	recording_begin_sample(&r, KERNEL, 99, 99, 0);
	recording_u32(&r, 7 * 8 + 4);
	recording_u32(&r, 10);
	recording_u32(&r, 11);
	recording_u64(&r, 700);
	add_user_chain(&r);
	recording_u64(&r, 0);
	recording_u32(&r, 0);
	recording_end(&r);
	expect_one_wait(&r, 700, 1);
}
