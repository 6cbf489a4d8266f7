// Writing a profile as a tree of OProfile's sample files.
#include <inttypes.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/legacy/cpu.h"
#include "libop/legacy/file.h"
#include "libop/legacy/name.h"
#include "libop/legacy/session.h"
#include "libop/legacy/stats.h"

#define MAX_NODES_PER_KEY 65536

struct output {
	struct op_legacy_file file;
	struct OP_MAP(uint64_t, uint64_t) counts;
};

struct writer {
	const struct op_profile *profile;
	const struct op_legacy_binary *binaries;
	struct op_pool pool;
	struct OP_MAP(struct op_legacy_placement, uint32_t) placed; // The index in @outputs.
	struct OP_MAP(const char *, struct output) outputs;
};

static void writer_free(struct writer *writer)
{
	op_each(output, &writer->outputs) {
		op_legacy_file_free(&output->value.file);
		op_map_free(&output->value.counts);
	}
	op_map_free(&writer->outputs);
	op_map_free(&writer->placed);
	op_pool_free(&writer->pool);
}

static struct op_legacy_image name_image(struct writer *writer, uint32_t index, uint32_t tgid)
{
	const struct op_image *image = op_profile_image(writer->profile, index);
	const char *name = image->name ? image->name : "[unknown]";
	const char *path = writer->binaries[index].path;
	if (path || image->kind == OP_IMAGE_FILE)
		return (struct op_legacy_image){ .root = OP_LEGACY_ROOT,
						 .path = path ? path : name };
	// Not /proc/kallsyms: the reader's own would be taken, and its names would be wrong.
	if (image->kind == OP_IMAGE_KERNEL)
		return (struct op_legacy_image){ .root = OP_LEGACY_KERN, .path = "/no-vmlinux" };
	if (image->mode != OP_MODE_USER) {
		name += *name == '[';
		op_autofree char *bare = op_format("/%.*s", (int)strcspn(name, "]/"), name);
		return (struct op_legacy_image){ .root = OP_LEGACY_KERN,
						 .path = op_pool_intern(&writer->pool, bare) };
	}
	const char *label = image->alias ? image->alias : op_streq(name, "[anon]") ? "anon" : name;
	bool past_end = image->end && !(image->flags & OP_IMAGE_LEGACY);
	uint32_t owner = image->pid ? image->pid : tgid == OP_NONE ? 0 : tgid;
	return (struct op_legacy_image){ OP_LEGACY_ANON, label, owner, image->start,
					 image->end - past_end };
}

static bool in_kernel(const struct writer *writer, uint32_t image)
{
	return image != OP_NONE && op_profile_image(writer->profile, image)->mode != OP_MODE_USER;
}

static struct op_legacy_name name_file(struct writer *writer, struct op_legacy_placement at)
{
	const struct op_event *event = op_profile_event(writer->profile, at.event);
	const struct op_task *task = op_profile_task(writer->profile, at.task);
	uint32_t separate = op_profile_origin(writer->profile, task->origin)->separate;
	bool threads = separate & OP_SEPARATE_THREAD;
	struct op_legacy_name name = {
		.image = name_image(writer, at.image, task->tgid),
		.event = event->name,
		.count = event->count,
		.unit_mask = event->unit_mask,
		.tgid = threads ? task->tgid : OP_NONE,
		.tid = threads ? task->tid : OP_NONE,
		.cpu = separate & OP_SEPARATE_CPU && at.cpu != OP_NO_CPU ? at.cpu : OP_NONE,
	};
	if (at.callee != OP_NONE)
		name.callee = name_image(writer, at.callee, task->tgid);

	// The first part of a name cannot be a region, so those always go to an application.
	uint32_t charging = in_kernel(writer, at.image) ? OP_SEPARATE_KERNEL
							: OP_SEPARATE_KERNEL | OP_SEPARATE_LIB;
	name.app = name.image;
	if (task->app != OP_NONE && (separate & charging || name.app.root == OP_LEGACY_ANON))
		name.app = name_image(writer, task->app, task->tgid);
	if (name.app.root == OP_LEGACY_ANON)
		name.app = (struct op_legacy_image){ .root = OP_LEGACY_ROOT, .path = "/[unknown]" };
	return name;
}

/** OProfile looks an event up under its CPU type, and only "timer" lets any event pass. */
static int cpu_number(const struct op_event *event, const struct op_origin *origin)
{
	const struct op_legacy_cpu *cpu = op_legacy_cpu_by_type(origin->cpu_type);
	if (!cpu || cpu->number < 0 || event->flags & (OP_EVENT_CLOCK | OP_EVENT_FREQUENCY))
		cpu = op_legacy_cpu_by_type("timer");
	return cpu->number;
}

static void fill_header(const struct writer *writer, struct op_legacy_placement at,
			const struct op_legacy_name *name, struct op_legacy_file *file)
{
	const struct op_event *event = op_profile_event(writer->profile, at.event);
	const struct op_origin *origin = op_profile_origin(writer->profile, event->origin);
	file->layout = op_legacy_native_layout(OP_LEGACY_VERSION);
	file->header[OP_LEGACY_CPU_TYPE] = (uint64_t)cpu_number(event, origin);
	file->header[OP_LEGACY_EVENT_CODE] = event->code;
	file->header[OP_LEGACY_UNIT_MASK] = event->unit_mask;
	file->header[OP_LEGACY_COUNT] = event->count;
	file->header[OP_LEGACY_IS_KERNEL] = in_kernel(writer, at.image);
	file->header[OP_LEGACY_MTIME] = writer->binaries[at.image].mtime;
	file->header[OP_LEGACY_CALLEE_IS_KERNEL] = in_kernel(writer, at.callee);
	file->header[OP_LEGACY_ANON_START] = name->image.start;
	file->header[OP_LEGACY_CALLEE_ANON_START] = name->callee.start;
	op_legacy_file_set_mhz(file, origin->cpu_khz / 1000.0);
}

static void add(struct writer *writer, const struct op_count *count, uint32_t image,
		uint32_t callee, uint64_t key)
{
	struct op_legacy_placement at = { count->event, count->task, count->cpu, image, callee };
	size_t known = writer->placed.len;
	uint32_t *index = op_map_slot(&writer->placed, at);
	if (writer->placed.len > known) {
		struct op_legacy_name name = name_file(writer, at);
		op_autofree char *path = op_legacy_name_format(&name);
		*index = op_map_intern(&writer->outputs, op_pool_intern(&writer->pool, path));
		fill_header(writer, at, &name, &writer->outputs.at[*index].value.file);
	}
	*op_map_slot(&writer->outputs.at[*index].value.counts, key) += count->samples;
}

static void add_arcs(struct writer *writer, const struct op_count *count)
{
	const struct op_frame *callee = op_profile_frame(writer->profile, count->stack);
	while (op_frame_has_caller(callee)) {
		const struct op_frame *caller = op_profile_frame(writer->profile, callee->caller);
		bool returns = in_kernel(writer, caller->image) == in_kernel(writer, callee->image);
		add(writer, count, caller->image, callee->image,
		    (caller->offset + returns) << 32 | (callee->offset & UINT32_MAX));
		callee = caller;
	}
}

static struct op_error *fill_nodes(struct output *output, const char *path,
				   const struct op_warnings *warnings)
{
	if (output->file.header[OP_LEGACY_COUNT] > UINT32_MAX)
		return op_error_new("%s: the event's count is too large for OProfile's 32 bits",
				    path);
	op_each(count, &output->counts) {
		if (count->value / UINT32_MAX >= MAX_NODES_PER_KEY)
			return op_error_new("%s: the count of %" PRIu64 " at 0x%" PRIx64
					    " is too large for OProfile's sample files",
					    path, count->value, count->key);
		if (count->value > UINT32_MAX)
			op_warnings_add(warnings,
					"%s: the count of %" PRIu64 " at 0x%" PRIx64
					" is too large for "
					"OProfile's 32 bits, so it is spread over several entries",
					path, count->value, count->key);
		for (uint64_t left = count->value, part; left; left -= part) {
			part = OP_MIN(left, UINT32_MAX);
			op_vec_push(&output->file.nodes, { count->key, (uint32_t)part });
		}
	}
	return NULL;
}

struct op_error *op_legacy_write(const struct op_profile *profile, const struct op_counts *counts,
				 const struct op_legacy_binary *binaries, const char *dir,
				 const struct op_warnings *warnings)
{
	op_scoped(writer_free) struct writer writer = { .profile = profile, .binaries = binaries };
	op_each(count, counts) {
		const struct op_frame *leaf = op_profile_frame(profile, count->stack);
		add(&writer, count, leaf->image, OP_NONE, leaf->offset);
		add_arcs(&writer, count);
	}
	op_each(arc, &profile->arcs)
		add_arcs(&writer, arc);

	// A refusal comes before the first file, so that it leaves no half of a session.
	op_each(output, &writer.outputs)
		OP_TRY(fill_nodes(&output->value, output->key, warnings));
	op_each(output, &writer.outputs) {
		op_autofree char *path = op_path_join(dir, output->key);
		OP_TRY(op_legacy_file_store(&output->value.file, path));
	}
	return op_legacy_stats_write(dir, profile);
}
