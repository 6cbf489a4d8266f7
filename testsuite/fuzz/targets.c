#include "testsuite/fuzz/targets.h"

#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/event/bind.h"
#include "libop/event/table.h"
#include "libop/image/jit.h"
#include "libop/legacy/file.h"
#include "libop/perf/perfdata.h"
#include "libop/session/control.h"
#include "libop/unwind/unwind.h"
#include "pp/query/spec.h"

#define CODE_START 0x10000
#define MAX_STACK 512

static int file_of(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);
	fuzz_require(pwrite(fd, data, size, 0) == (ssize_t)size);
	return fd;
}

// Reports follow these indices without looking.
static void check_profile(const struct op_profile *profile)
{
	op_each(count, &profile->counts)
		fuzz_require(count->stack < profile->frames.len &&
			     count->task < profile->tasks.len &&
			     count->event < profile->events.len &&
			     (count->slice == OP_NONE || count->slice < profile->slices.len));
	op_each(frame, &profile->frames)
		fuzz_require(frame->key.image < profile->images.len &&
			     (!op_frame_has_caller(&frame->key) ||
			      frame->key.caller < (size_t)(frame - profile->frames.at)));
}

static void take_counts(void *profile, const struct op_counts *counts)
{
	op_each(count, counts)
		op_vec_push(&((struct op_profile *)profile)->counts, *count);
}

static void segment(const uint8_t *data, size_t size)
{
	op_autoclose int fd = file_of(data, size);
	op_scoped(op_source_free) struct op_source source = op_source_of(fd, "input");
	op_scoped(op_profile_free) struct op_profile profile = { 0 };
	op_scoped(op_packed_segments_free) struct op_packed_segments packed = { 0 };
	const struct op_reading reading = { &profile, size % 3, size & 1,
					    size & 2 ? &packed : NULL };
	op_error_free(op_stream_read(&source, &reading));
	op_packed_segments_scan(&packed, &profile, NULL, take_counts, &profile);
	check_profile(&profile);
}

static void perfdata(const uint8_t *data, size_t size)
{
	op_autoclose int fd = file_of(data, size);
	op_scoped(op_source_free) struct op_source source = op_source_of(fd, "/nonexistent/input");
	op_scoped(op_profile_free) struct op_profile profile = { 0 };
	const struct op_import import = { &(struct op_search_path){ .root = "/nonexistent" },
					  OP_READ_SLICES };
	if (op_perfdata_recognise(&source))
		op_error_free(op_perfdata_read(&source, &import, &profile));
	check_profile(&profile);
}

static void legacy(const uint8_t *data, size_t size)
{
	op_scoped(op_legacy_file_free) struct op_legacy_file file = { 0 };
	op_error_free(op_legacy_file_decode(op_cursor_over(data, size, false), &file));
	fuzz_require(file.nodes.len <= size / sizeof(*file.nodes.at));
}

// A form feed parts the unit masks from the events. The files go in the current folder.
static void events(const uint8_t *data, size_t size)
{
	const uint8_t *parting = size ? memchr(data, '\f', size) : NULL;
	size_t masks = parting ? (size_t)(parting - data) : size, rest = masks + !!parting;
	op_error_free(op_dir_create("fuzz/cpu", 0700));
	op_error_free(op_file_replace("fuzz/cpu/unit_masks", data, masks, 0600));
	op_error_free(op_file_replace("fuzz/cpu/events", data + rest, size - rest, 0600));
	const struct op_strings roots = { (char *[]){ "." }, 1, 1 };
	op_scoped(op_event_table_free) struct op_event_table table = { 0 };
	op_auto(op_error) err = op_event_table_load(&roots, "fuzz/cpu", &table);
	op_each(event, &table.events)
		fuzz_require(err || (event->name && event->masks && event->description));
}

static struct op_error *any_event(OP_UNUSED void *context, OP_UNUSED struct op_metric_input *input)
{
	return NULL;
}

static struct op_error *any_constant(OP_UNUSED void *context, const char *name, double *ret)
{
	*ret = (double)(strlen(name) % 2);
	return NULL;
}

// The input is a metrics file, and also a --metrics list.
static void metrics(const uint8_t *data, size_t size)
{
	op_autofree char *text = op_strndup((const char *)data, size);
	op_scoped(op_metrics_free) struct op_metrics known = { 0 };
	op_scoped(op_bound_metrics_free) struct op_bound_metrics bound = { 0 };
	const struct op_metric_scope scope = { any_event, any_constant };
	op_error_free(op_metrics_parse(text, "input", &known));
	op_each(metric, &known.all)
		op_error_free(op_metric_bind(metric, &known, &scope, &bound));
	op_error_free(op_metrics_bind(&(struct op_strings){ &text, 1 }, &known, &scope, &bound));
	op_each(metric, &bound.all)
		op_metric_value(metric, &(double){ 3 }, 1);
	// What is stored in a profile must read back.
	op_auto(op_error) err = op_metrics_parse(op_buffer_text(&bound.definitions), "", &known);
	fuzz_require(!err);
}

static void spec(const uint8_t *data, size_t size)
{
	op_autofree char *text = op_strndup((const char *)data, size);
	op_autostrings struct op_strings words = { 0 };
	op_text_split(text, ' ', &words);
	op_scoped(op_spec_free) struct op_spec first = { 0 };
	op_scoped(op_spec_free) struct op_spec second = { 0 };
	op_error_free(op_spec_is_pair(&words) ? op_spec_parse_pair(&words, &first, &second)
					      : op_spec_parse(&words, &first));
}

static void jit(const uint8_t *data, size_t size)
{
	op_autoclose int fd = file_of(data, size);
	for (enum op_jit_format format = OP_JIT_PERF_MAP; format <= OP_JIT_DUMP; format++) {
		struct op_jit_budget budget = { 96 << 10 }; // Indexing a huge function is slow.
		op_auto(op_jit) names = op_jit_new(format, &budget);
		op_error_free(op_jit_update(names, fd, "input"));
		struct op_jit_function found;
		for (struct op_cursor c = op_cursor_over(data, size, false); op_cursor_left(&c);) {
			uint64_t address = op_cursor_u64(&c);
			fuzz_require(!op_jit_find(names, address, address, &found) ||
				     (found.name && address - found.start < found.size));
		}
	}
}

static void control(const uint8_t *data, size_t size)
{
	struct op_control_message message;
	op_auto(op_error) err = op_control_decode(data, size, &message);
	fuzz_require(err || (message.code < OP_CONTROL_CODE_COUNT && strlen(message.text) < size));
}

static bool find_code(void *cfi, uint64_t address, struct op_code *ret)
{
	*ret = (struct op_code){ .cfi = cfi, .start = CODE_START, .end = 2 * CODE_START };
	return address >= ret->start && address < ret->end;
}

// The input is an ELF file. Its last bytes double as the stack, and it is walked from all over its
// code.
static void unwind(const uint8_t *data, size_t size)
{
	static const uint16_t machines[] = { EM_X86_64, EM_AARCH64, EM_386 };
	op_auto(op_cfi) cfi = op_cfi_parse(data, size);
	op_automap struct op_cfi_cache rules = { 0 };
	const struct op_unwinder unwinder = { OP_UNWIND_AUTO, 100, find_code, cfi, &rules };
	op_autovec struct op_unwound_frames frames = { 0 };
	size_t stack = OP_MIN(size, MAX_STACK);
	for (size_t offset = 0; offset < OP_MIN(size, 2048); offset += 13) {
		uint16_t machine = machines[offset % OP_ARRAY_LEN(machines)];
		uint64_t registers[64];
		for (size_t i = 0; i < OP_ARRAY_LEN(registers); i++)
			registers[i] = CODE_START + offset;
		const struct op_unwind_sample sample = {
			.machine = machine,
			.is_32bit = machine == EM_386,
			.register_mask = op_unwind_register_mask(machine),
			.registers =
				op_cursor_over(registers, sizeof(registers), OP_HOST_BIG_ENDIAN),
			.stack = op_cursor_over(data + size - stack, stack, false),
		};
		frames.len = 0;
		op_unwind(&unwinder, &sample, &frames);
		fuzz_require(frames.len <= unwinder.depth);
	}
}

const struct fuzz_target fuzz_targets[] = {
	{ "segment", segment },
	{ "perfdata", perfdata },
	{ "legacy", legacy },
	{ "events", events },
	{ "metrics", metrics },
	{ "spec", spec },
	{ "jit", jit },
	{ "control", control },
	{ "unwind", unwind },
	{ "python", fuzz_python },
	{ "hotspot", fuzz_hotspot },
	{ NULL, NULL },
};
