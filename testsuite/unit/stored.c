#include "testsuite/unit/stored.h"

#include <sys/mman.h>
#include <unistd.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15 + 1;
	return hash ^ hash >> 29;
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
	return mix(hash, text ? op_hash_string(text) : UINT64_MAX);
}

static uint64_t mix_image(uint64_t hash, const struct op_profile *profile, uint32_t index)
{
	if (index == OP_NONE)
		return mix(hash, 0);
	const struct op_image *image = op_profile_image(profile, index);
	return mix_text(mix_text(hash, image->name), image->build_id);
}

static uint64_t key_of(const struct op_profile *profile, const struct op_count *count, unsigned by)
{
	const struct op_task *task = op_profile_task(profile, count->task);
	uint64_t hash = mix_text(0, op_profile_event(profile, count->event)->name);
	hash = mix(hash, count->attributes.state);
	hash = mix_image(mix_text(hash, task->comm), profile, task->app);
	if (by & BY_TASK)
		hash = mix(mix(mix(mix(hash, task->tgid), task->tid), task->started), count->cpu);
	if (by & BY_TIME && count->slice != OP_NONE) {
		const struct op_slice *slice = op_profile_slice(profile, count->slice);
		hash = mix(mix(hash, slice->start), slice->end);
	}
	for (uint32_t at = count->stack;; at = op_profile_frame(profile, at)->caller) {
		if (at >= OP_TRUNCATED)
			return mix(hash, at);
		const struct op_frame *frame = op_profile_frame(profile, at);
		hash = mix_image(mix(hash, frame->offset), profile, frame->image);
	}
}

void census_add(struct census *census, const struct op_profile *profile, unsigned by)
{
	op_each(count, &profile->counts)
		*op_map_slot(census, key_of(profile, count, by)) += count->samples;
}

uint64_t census_total(const struct census *census)
{
	uint64_t total = 0;
	op_each(entry, census)
		total += entry->value;
	return total;
}

uint64_t census_shortfall(const struct census *truth, const struct op_profile *profile, unsigned by)
{
	op_automap struct census got = { 0 };
	census_add(&got, profile, by);
	op_each(entry, &got) {
		const uint64_t *samples = op_map_find(truth, entry->key);
		EXPECT(samples && entry->value <= *samples);
	}
	return census_total(truth) - census_total(&got);
}

static uint32_t make_image(struct op_profile *profile, uint64_t number)
{
	static const struct op_image images[] = {
		{ .name = "/usr/bin/one", .build_id = "0123abcd", .kind = OP_IMAGE_FILE },
		{ .name = "/usr/bin/one", .build_id = "4567ef01", .kind = OP_IMAGE_FILE },
		{ .name = "/lib/libc.so.6", .digest = "d1", .kind = OP_IMAGE_FILE },
		{ .name = "[kernel]", .kind = OP_IMAGE_KERNEL, .mode = OP_MODE_KERNEL },
	};
	return op_profile_add_image(profile, images[number % OP_ARRAY_LEN(images)]);
}

// Low numbers are hot.
static uint64_t skewed(uint64_t limit)
{
	return test_random_below(1 + test_random_below(1 + test_random_below(limit)));
}

static uint32_t make_stack(struct op_profile *profile, const struct workload *load)
{
	uint32_t stack = load->depth && !test_random_below(4) ? OP_TRUNCATED : OP_NONE;
	for (uint64_t left = 1 + test_random_below(load->depth + 1); left--;) {
		uint64_t address = skewed(left ? 6 : load->addresses);
		uint64_t offset = load->huge && address % 7 == 1 ? mix(0, address) : address * 5;
		stack = op_profile_add_frame(
			profile, (struct op_frame){ offset, make_image(profile, address), stack });
	}
	return stack;
}

static uint32_t make_task(struct op_profile *profile, uint32_t pid, uint32_t origin)
{
	return op_profile_add_task(
		profile, (struct op_task){ .started = pid * UINT64_C(1000003),
					   .comm = pid % 2 ? "odd" : "even",
					   .tgid = pid,
					   .tid = pid + 1,
					   .app = pid % 2 ? make_image(profile, 0) : OP_NONE,
					   .origin = origin });
}

uint64_t make_counts(struct op_profile *profile, struct workload load)
{
	uint64_t start = (1700006400 + load.second) * OP_SECOND, total = 0;
	uint32_t slice =
		op_profile_add_slice(profile, (struct op_slice){ start, start + OP_SECOND });
	uint32_t origin = op_profile_add_origin(profile, (struct op_origin){ .host = "here" });
	uint32_t events[] = {
		op_profile_add_event(profile,
				     (struct op_event){ .name = "TIMER", .count = 250000 }),
		op_profile_add_event(
			profile, (struct op_event){ .name = "PAGE_FAULTS",
						    .count = 1,
						    .flags = load.huge ? OP_EVENT_WEIGHTED : 0 }),
	};
	for (unsigned i = 0; i < load.counts; i++) {
		struct op_count count = { .samples = 1 + skewed(8), .slice = slice };
		count.stack = make_stack(profile, &load);
		count.task =
			make_task(profile, load.first_pid + (uint32_t)skewed(load.pids), origin);
		count.event = (uint16_t)events[!test_random_below(8)];
		count.cpu = (uint16_t)(test_random_below(3) - 1);
		if (load.huge && !test_random_below(5)) {
			count.samples += test_random() >> (20 + test_random_below(44));
			count.attributes.state = (uint32_t)test_random_below(OP_STATE_COUNT);
		}
		const struct op_event *event = op_profile_event(profile, count.event);
		count.weight = op_event_is_weighted(event)
				       ? 1 + (test_random() >> (1 + test_random_below(63)))
				       : count.samples * op_event_period(event);
		op_vec_push(&profile->counts, count);
		total += count.samples;
	}
	return total;
}

uint64_t total_samples(const struct op_profile *profile)
{
	uint64_t total = 0;
	op_each(count, &profile->counts)
		total += count->samples;
	return total;
}

struct op_tally total_tally(const struct op_profile *profile)
{
	struct op_tally sum = { 0 };
	op_each(event, &profile->events)
		op_tally_add(&sum, &event->value.tally);
	return sum;
}

int memory_file(void)
{
	int fd = memfd_create("stream", MFD_CLOEXEC);
	EXPECT(fd >= 0);
	return fd;
}

struct op_buffer file_bytes(int fd)
{
	struct op_buffer bytes = { 0 };
	EXPECT_EQ(lseek(fd, 0, SEEK_SET), 0);
	EXPECT_OK(op_fd_read(fd, "stream", SIZE_MAX / 2, &bytes));
	return bytes;
}

struct op_buffer make_stream(unsigned seconds, struct census *truth)
{
	op_autoclose int fd = memory_file();
	op_auto(op_writer) writer = NULL;
	auto_profile profile = { 0 };
	EXPECT_OK(op_writer_open_stream(fd, "stream", &writer));
	for (unsigned second = 0; second < seconds; second++) {
		make_counts(&profile, (struct workload){ second, 25, 40, 3, second, 2, true });
		census_add(truth, &profile, BY_ALL);
		EXPECT_OK(op_writer_flush(writer, &profile));
	}
	EXPECT_OK(op_writer_seal(writer, &profile));
	return file_bytes(fd);
}

struct op_error *read_bytes(const void *data, size_t size, enum op_detail detail,
			    struct op_profile *profile)
{
	op_autoclose int fd = memory_file();
	EXPECT_OK(op_fd_write(fd, "stream", data, size));
	EXPECT_EQ(lseek(fd, 0, SEEK_SET), 0);
	op_scoped(op_source_free) struct op_source source = op_source_of(fd, "the.stream");
	return op_stream_read(
		&source, &(struct op_reading){ profile, detail, .warnings = &op_program_warnings });
}
