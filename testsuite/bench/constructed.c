/*
 * usage: constructed THREADS WAITS FUNCTIONS >FILE   A made-up profile of a Python server that
 * waits.
 *
 * WAITS is the number of distinct stacks, each 5 to 30 calls deep. Each function has a few callees,
 * so stacks share their outer frames. Every thread, and every stack, has at least ten counts.
 */
#include <unistd.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/session/writer.h"

#define CALLEES 4
#define SECONDS 10

static uint64_t random_below(uint64_t limit)
{
	return (uint64_t)lrand48() % limit;
}

// A function's offset is its number.
static uint32_t add_functions(struct op_profile *profile, uint64_t count)
{
	uint32_t image = op_profile_add_image(
		profile, (struct op_image){ .kind = OP_IMAGE_LANGUAGE, .name = "[python]" });
	for (unsigned i = 0; i < count; i++) {
		op_autofree char *name = op_format("Handler%u.step_%u", i / 10, i % 10);
		op_autofree char *file = op_format("/srv/shop/module%u.py", i / 40);
		op_profile_add_label(profile,
				     (struct op_label){ i, 1, name, file, image, 1 + i % 40 * 20 });
	}
	return image;
}

static uint32_t add_stack(struct op_profile *profile, uint32_t image, uint64_t functions)
{
	struct op_frame frame = { 0, image, OP_NONE };
	for (uint64_t depth = 5 + random_below(26); depth; depth--) {
		frame.caller = op_profile_add_frame(profile, frame);
		frame.offset = (frame.offset * CALLEES + 1 + random_below(CALLEES)) % functions;
	}
	return frame.caller;
}

static void fill(struct op_profile *profile, uint64_t threads, uint64_t waits, uint64_t functions)
{
	uint32_t origin = op_profile_add_origin(profile, (struct op_origin){ .cpu_type = "timer" });
	struct op_event wall = { .count = OP_SECOND / 1000,
				 .name = "WALL",
				 .flags = OP_EVENT_USER | OP_EVENT_WALL,
				 .origin = origin };
	struct op_count count = { .samples = 1,
				  .event = (uint16_t)op_profile_add_event(profile, wall),
				  .cpu = OP_NO_CPU,
				  .attributes.state = OP_STATE_SLEEPING };
	uint32_t image = add_functions(profile, functions);
	for (uint32_t i = 0; i < threads; i++)
		op_profile_add_task(profile, (struct op_task){ 0, "worker", .tgid = 100, 100 + i,
							       image, origin });
	op_autovec struct op_u32s stacks = { 0 };
	while (stacks.len < waits)
		op_vec_push(&stacks, add_stack(profile, image, functions));
	for (uint64_t second = 0; second < SECONDS; second++) {
		uint64_t start = (1700000000 + second) * OP_SECOND;
		count.slice = op_profile_add_slice(profile,
						   (struct op_slice){ start, start + OP_SECOND });
		for (uint64_t i = 0; i < OP_MAX(threads, waits); i++) {
			count.task = (uint32_t)(i % threads);
			count.stack = stacks.at[(i + second) % waits];
			count.weight = 1 + random_below(OP_SECOND);
			op_vec_push(&profile->counts, count);
		}
	}
}

static struct op_error *run(int argc, char **argv)
{
	uint64_t size[3];
	for (int i = 0; i < 3; i++)
		if (argc != 4 || !op_parse_u64(argv[1 + i], 10, &size[i]) || !size[i])
			return op_error_new("usage: constructed THREADS WAITS FUNCTIONS >FILE");
	op_scoped(op_profile_free) struct op_profile profile = { 0 };
	fill(&profile, size[0], size[1], size[2]);
	op_auto(op_writer) writer = NULL;
	OP_TRY(op_writer_open_stream(STDOUT_FILENO, "standard output", &writer));
	return op_writer_seal(writer, &profile);
}

int main(int argc, char **argv)
{
	return op_error_finish(run(argc, argv));
}
