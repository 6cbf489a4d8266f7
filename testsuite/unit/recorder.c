// The recorder, given samples and changes directly, on a made-up host.
#include "libop/record/recorder.h"

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/record/host.h"
#include "testsuite/unit/harness.h"

enum {
	PID = 10,
	CODE = 0x1000,
	CODE_SIZE = 0x1000,
};

struct fixture {
	struct op_host host;
	struct op_profile profile;
	struct op_recorder *recorder;
	unsigned lookups; // Of processes.
};

static struct op_object *make_object(struct op_host *host OP_UNUSED, const struct op_mmap *map,
				     struct op_object *app OP_UNUSED)
{
	return op_object_new((struct op_image){ .kind = OP_IMAGE_FILE, .name = map->path });
}

static enum op_object_state prepare(struct op_host *host OP_UNUSED,
				    struct op_object *object OP_UNUSED)
{
	return OP_OBJECT_READY;
}

static void find_process(struct op_host *host, uint32_t pid OP_UNUSED,
			 struct op_running_process *ret OP_UNUSED)
{
	((struct fixture *)host)->lookups++;
}

static void set_up(struct fixture *f, uint32_t event_flags)
{
	*f = (struct fixture){ { make_object, prepare, .find_process = find_process } };
	f->recorder =
		op_recorder_new(&(struct op_recorder_config){ .depth = 10, .slice_ns = OP_SECOND },
				&f->host, &f->profile);
	op_recorder_add_event(f->recorder,
			      (struct op_event){ .count = 10, .name = "A", .flags = event_flags });
}

static void tear_down(struct fixture *f)
{
	op_recorder_free(f->recorder);
	op_profile_free(&f->profile);
}

#define FIXTURE(f, event_flags)                \
	op_scoped(tear_down) struct fixture f; \
	set_up(&(f), event_flags)

static void map(struct fixture *f, uint32_t pid, uint64_t start, const char *path)
{
	op_recorder_map(f->recorder, &(struct op_mmap){ start, CODE_SIZE, .path = path, .pid = pid,
							.tid = pid });
}

static struct op_sample sample_at(uint32_t pid, uint64_t ip, uint64_t time)
{
	return (struct op_sample){ .pid = pid, .tid = pid, .ip = ip, .time = time };
}

static void take(struct fixture *f, struct op_sample sample)
{
	op_recorder_sample(f->recorder, &sample);
}

static const struct op_image *image_of(const struct fixture *f, uint32_t frame)
{
	return op_profile_image(&f->profile, op_profile_frame(&f->profile, frame)->image);
}

TEST(an_exec_among_lost_changes_does_not_vouch_for_the_mappings)
{
	FIXTURE(f, 0);
	op_recorder_changes_lost(f.recorder, 200);
	op_recorder_exec(f.recorder, (struct op_task_id){ PID, PID }, "a", 100);
	take(&f, sample_at(PID, CODE, 250));
	EXPECT_EQ(f.lookups, 1);
	op_recorder_exec(f.recorder, (struct op_task_id){ PID + 1, PID + 1 }, "b", 300);
	take(&f, sample_at(PID + 1, CODE, 350));
	EXPECT_EQ(f.lookups, 1);
}

TEST(lost_and_throttled_time_is_covered_for_its_own_event_alone)
{
	FIXTURE(f, 0);
	op_recorder_add_event(f.recorder, (struct op_event){ .count = 10, .name = "B" });
	op_recorder_add_tally(f.recorder, 1, (struct op_tally){ .lost = 7, .throttled_ns = 3 });
	EXPECT_EQ(op_recorder_covered(f.recorder, 0), 0);
	EXPECT_EQ(op_recorder_covered(f.recorder, 1), 73);
}

TEST(a_wait_is_spread_over_the_slices_that_it_spans)
{
	FIXTURE(f, OP_EVENT_WALL);
	struct op_sample wait = sample_at(PID, CODE, 3250 * OP_MILLISECOND);
	wait.weight = 2750 * OP_MILLISECOND;
	wait.weight_kind = OP_WEIGHT_EXACT;
	wait.attributes.state = OP_STATE_SLEEPING;
	take(&f, wait);
	op_recorder_flush(f.recorder, 0);
	static const uint64_t milliseconds[] = { 500, 1000, 1000, 250 };
	EXPECT_EQ(f.profile.counts.len, 4);
	for (size_t i = 0; i < 4; i++) {
		const struct op_count *count = &f.profile.counts.at[i];
		EXPECT_EQ(op_profile_slice(&f.profile, count->slice)->start, i * OP_SECOND);
		EXPECT_EQ(count->weight, milliseconds[i] * OP_MILLISECOND);
		EXPECT_EQ(count->attributes.state, OP_STATE_SLEEPING);
	}
}

TEST(a_kept_stack_is_repeated_even_in_the_next_profile)
{
	FIXTURE(f, OP_EVENT_WALL);
	map(&f, PID, CODE, "/app");
	map(&f, PID, CODE + CODE_SIZE, "/lib");
	const uint64_t chain[] = { CODE + CODE_SIZE, CODE + 9 };
	struct op_sample first = sample_at(PID, chain[0], 1);
	first.weight_kind = OP_WEIGHT_EXACT;
	struct op_sample again = first;
	first.user_chain = op_cursor_over(chain, sizeof(chain), OP_HOST_BIG_ENDIAN);
	first.stack_use = OP_STACK_KEEP;
	take(&f, sample_at(PID, CODE + 1, 1));
	take(&f, first);
	op_recorder_flush(f.recorder, 0);
	op_recorder_restart(f.recorder);
	again.stack_use = OP_STACK_REPEAT;
	take(&f, again);
	op_recorder_flush(f.recorder, 0);

	EXPECT_EQ(f.profile.counts.len, 1);
	uint32_t leaf = f.profile.counts.at[0].stack;
	uint32_t caller = op_profile_frame(&f.profile, leaf)->caller;
	EXPECT_STR(image_of(&f, leaf)->name, "/lib");
	EXPECT_STR(image_of(&f, caller)->name, "/app");
	EXPECT_EQ(op_profile_frame(&f.profile, caller)->offset, 8);
}
