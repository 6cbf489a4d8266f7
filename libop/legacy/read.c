// Reading a tree of OProfile's sample files into a profile.
#include <errno.h>
#include <math.h>
#include <sys/stat.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/legacy/cpu.h"
#include "libop/legacy/file.h"
#include "libop/legacy/name.h"
#include "libop/legacy/session.h"
#include "libop/legacy/stats.h"

static const char *const roots[] = { "{kern}", "{root}" };

struct sample_file {
	struct op_legacy_name name;
	struct op_legacy_file content;
};

/** A header describes only the file's own image, so apps and callees borrow from other files. */
struct image_facts {
	uint64_t mtime;
	bool kernel;
};

struct reader {
	const struct op_warnings *warnings;
	const char *dir;
	struct op_profile *profile;
	struct op_pool pool;
	struct op_strings paths;
	struct OP_VEC(struct sample_file) files; // One for each of @paths.
	struct OP_MAP(const char *, struct image_facts) facts;
};

static void reader_free(struct reader *reader)
{
	op_each(file, &reader->files)
		op_legacy_file_free(&file->content);
	op_vec_free(&reader->files);
	op_strings_free(&reader->paths);
	op_map_free(&reader->facts);
	op_pool_free(&reader->pool);
}

bool op_legacy_exists(const char *dir)
{
	for (size_t i = 0; i < OP_ARRAY_LEN(roots); i++) {
		op_autofree char *path = op_path_join(dir, roots[i]);
		if (op_path_is_dir(path))
			return true;
	}
	return false;
}

static bool is_sample_file(const char *path, const char *relative, const struct stat *status,
			   const struct op_warnings *warnings)
{
	op_scoped(op_pool_free) struct op_pool pool = { 0 };
	struct op_legacy_name name;
	if (op_text_ends_with(path, ".jo"))
		return false;
	if (!S_ISREG(status->st_mode) || !op_legacy_name_parse(relative, &pool, &name))
		op_warnings_add(warnings, "%s is not a sample file; skipping it", path);
	else if (!status->st_size) // Its writer was killed, or the disk was full.
		op_warnings_add(warnings, "%s is empty; skipping it", path);
	else
		return true;
	return false;
}

static struct op_error *list_below(const char *dir, const char *relative, struct op_strings *files,
				   const struct op_warnings *warnings)
{
	op_autofree char *path = op_path_join(dir, relative);
	struct stat status;
	if (lstat(path, &status) < 0)
		return errno == ENOENT ? NULL : op_error_errno(errno, "%s", path);
	if (!S_ISDIR(status.st_mode)) { // A link may lead to a file, but not round in a circle.
		if (stat(path, &status) < 0)
			return op_error_errno(errno, "%s", path);
		if (is_sample_file(path, relative, &status, warnings))
			op_vec_push(files, op_strdup(relative));
		return NULL;
	}
	op_autostrings struct op_strings names = { 0 };
	OP_TRY(op_dir_list(path, &names));
	op_each(name, &names) {
		op_autofree char *below = op_path_join(relative, *name);
		OP_TRY(list_below(dir, below, files, warnings));
	}
	return NULL;
}

struct op_error *op_legacy_list(const char *dir, struct op_strings *files,
				const struct op_warnings *warnings)
{
	for (size_t i = 0; i < OP_ARRAY_LEN(roots); i++)
		OP_TRY(list_below(dir, roots[i], files, warnings));
	op_strings_sort(files);
	return NULL;
}

static void note_facts(struct reader *reader, const struct sample_file *file)
{
	const uint64_t *header = file->content.header;
	if (file->name.callee.root && header[OP_LEGACY_CALLEE_IS_KERNEL])
		op_map_slot(&reader->facts, file->name.callee.path)->kernel = true;

	struct image_facts *facts = op_map_slot(&reader->facts, file->name.image.path);
	facts->kernel |= header[OP_LEGACY_IS_KERNEL] != 0;
	// If the files disagree, the image was rebuilt. Keep the oldest time, so that reports warn.
	uint64_t mtime = header[OP_LEGACY_MTIME];
	if (!file->name.callee.root && mtime && (!facts->mtime || mtime < facts->mtime))
		facts->mtime = mtime;
}

static struct op_error *load(struct reader *reader, const char *relative)
{
	op_autofree char *path = op_path_join(reader->dir, relative);
	struct sample_file *file = op_vec_extend(&reader->files, 1);
	if (!op_legacy_name_parse(relative, &reader->pool, &file->name))
		return op_error_new("%s: not the name of a sample file", path);
	OP_TRY(op_error_hint(
		op_legacy_file_load(path, &file->content),
		"Restore that file, or move it away to read the rest of the session."));
	note_facts(reader, file);
	return NULL;
}

static uint32_t add_region(struct reader *reader, const struct op_legacy_name *name,
			   const struct op_legacy_image *region, uint64_t *bias)
{
	op_autofree char *relative = op_legacy_jit_object(name, region);
	op_autofree char *object = op_path_join(reader->dir, relative);
	struct op_image image = { .flags = OP_IMAGE_LEGACY };
	if (op_path_exists(object)) {
		op_autofree char *resolved = op_path_resolve(object);
		*bias = region->start;
		image.kind = OP_IMAGE_FILE;
		image.name = resolved;
		image.flags |= OP_IMAGE_JIT_OBJECT;
		return op_profile_add_image(reader->profile, image);
	}
	bool named = op_text_after(region->path, "[vdso") || op_streq(region->path, "[unknown]");
	image.kind = OP_IMAGE_ANON;
	image.name = named ? region->path : "[anon]";
	image.alias = region->path;
	image.pid = region->tgid;
	image.start = region->start;
	image.end = region->end;
	return op_profile_add_image(reader->profile, image);
}

/** The "[NAME]" of the module that a kernel image is; NULL if it is the kernel itself. */
static char *module_name(const struct op_legacy_image *image)
{
	const char *base = op_path_base(image->path), *suffix = strstr(base, ".ko");
	bool bare = base == image->path + 1;
	if (strstr(base, "vmlinu") || (!bare && !suffix))
		return NULL;
	return op_format("[%.*s]", (int)(suffix ? (size_t)(suffix - base) : strlen(base)), base);
}

/** The row for one of the images in @name. *@bias is what turns a key into its offset. */
static uint32_t add_image(struct reader *reader, const struct op_legacy_name *name,
			  const struct op_legacy_image *from, uint64_t *bias)
{
	*bias = 0;
	if (from->root == OP_LEGACY_ANON)
		return add_region(reader, name, from, bias);

	struct image_facts facts = *op_map_slot(&reader->facts, from->path);
	struct op_image image = { .kind = OP_IMAGE_FILE,
				  .name = from->path,
				  .mtime = facts.mtime,
				  .flags = OP_IMAGE_LEGACY };
	if (!facts.kernel && from->root != OP_LEGACY_KERN)
		return op_profile_add_image(reader->profile, image);

	op_autofree char *module = module_name(from);
	image.kind = module ? OP_IMAGE_MODULE : OP_IMAGE_KERNEL;
	image.name = module ? module : "[kernel]";
	image.alias = from->path;
	image.mode = OP_MODE_KERNEL;
	return op_profile_add_image(reader->profile, image);
}

static uint32_t add_origin(struct op_profile *profile, const struct op_legacy_file *file)
{
	const struct op_legacy_cpu *cpu = op_legacy_cpu_by_number(
		file->layout.version, (uint32_t)file->header[OP_LEGACY_CPU_TYPE]);
	double khz = round(op_legacy_file_mhz(file) * 1000);
	struct op_origin origin = {
		.cpu_type = cpu ? cpu->type : NULL,
		.cpu_name = cpu ? cpu->name : "invalid cpu type",
		.cpu_khz = khz > 0 && khz < UINT32_MAX ? (uint32_t)khz : 0,
		.separate = OP_SEPARATE_ALL,
	};
	return op_profile_add_origin(profile, origin);
}

static uint32_t add_event(struct op_profile *profile, const struct sample_file *file,
			  uint32_t origin)
{
	bool clock = op_streq(file->name.event, "TIMER") && file->name.count;
	struct op_event event = {
		.name = file->name.event,
		.count = file->name.count,
		.unit_mask = file->name.unit_mask,
		.code = (uint32_t)file->content.header[OP_LEGACY_EVENT_CODE],
		.flags = OP_EVENT_KERNEL | OP_EVENT_USER | (clock ? OP_EVENT_CLOCK : 0),
		.origin = origin,
	};
	return op_profile_add_event(profile, event);
}

static void set_samples(const struct op_profile *profile, struct op_count *count, uint64_t samples)
{
	count->samples = samples;
	count->weight = samples * op_event_period(op_profile_event(profile, count->event));
}

static void add_samples(struct reader *reader, const struct sample_file *file,
			struct op_count count)
{
	struct op_profile *profile = reader->profile;
	uint64_t bias;
	uint32_t image = add_image(reader, &file->name, &file->name.image, &bias);
	op_each(node, &file->content.nodes) {
		set_samples(profile, &count, node->count);
		count.stack = op_profile_add_frame(
			profile, (struct op_frame){ bias + node->key, image, OP_NONE });
		if (count.samples)
			op_vec_push(&profile->counts, count);
	}
}

static void add_arcs(struct reader *reader, const struct sample_file *file, struct op_count count)
{
	struct op_profile *profile = reader->profile;
	uint64_t from_bias, to_bias;
	uint32_t from = add_image(reader, &file->name, &file->name.image, &from_bias);
	uint32_t to = add_image(reader, &file->name, &file->name.callee, &to_bias);
	bool returns = op_profile_image(profile, from)->mode == op_profile_image(profile, to)->mode;
	op_each(node, &file->content.nodes) {
		uint64_t site = node->key >> 32, target = node->key & UINT32_MAX;
		site -= returns && site;
		uint32_t caller = op_profile_add_frame(
			profile, (struct op_frame){ from_bias + site, from, OP_NONE });
		set_samples(profile, &count, node->count);
		count.stack = op_profile_add_frame(
			profile, (struct op_frame){ to_bias + target, to, caller });
		if (count.samples)
			op_vec_push(&profile->arcs, count);
	}
}

/** What all of @file's counts have in common. */
static struct op_count add_key(struct reader *reader, const struct sample_file *file)
{
	const struct op_legacy_name *name = &file->name;
	uint32_t origin = add_origin(reader->profile, &file->content);
	uint32_t event = add_event(reader->profile, file, origin);
	uint64_t bias;
	struct op_task task = { .tgid = name->tgid,
				.tid = name->tid,
				.app = add_image(reader, name, &name->app, &bias),
				.origin = origin };
	return (struct op_count){ .task = op_profile_add_task(reader->profile, task),
				  .slice = OP_NONE,
				  .event = (uint16_t)OP_MIN(event, OP_MAX_EVENTS),
				  .cpu = name->cpu == OP_NONE ? OP_NO_CPU : (uint16_t)name->cpu };
}

static struct op_error *load_all(struct reader *reader)
{
	OP_TRY(op_legacy_list(reader->dir, &reader->paths, reader->warnings));
	op_each(relative, &reader->paths)
		OP_TRY(load(reader, *relative));
	return NULL;
}

struct op_error *op_legacy_read(const char *dir, struct op_profile *profile,
				const struct op_warnings *warnings)
{
	op_scoped(reader_free) struct reader reader = { .dir = dir,
							.profile = profile,
							.warnings = warnings };
	OP_TRY(load_all(&reader));
	uint32_t first_event = OP_NONE;
	op_each(file, &reader.files) {
		struct op_count key = add_key(&reader, file);
		if (key.event == OP_MAX_EVENTS)
			return op_error_new("%s: more than %d events", dir, OP_MAX_EVENTS);
		first_event = OP_MIN(first_event, key.event);
		if (file->name.callee.root)
			add_arcs(&reader, file, key);
		else
			add_samples(&reader, file, key);
		op_legacy_file_free(&file->content);
	}
	if (first_event != OP_NONE)
		op_legacy_stats_read(dir, first_event, profile, warnings);
	return NULL;
}

struct placements OP_MAP(struct op_legacy_placement, bool);

static void note_placements(const struct op_profile *profile, const struct op_counts *counts,
			    struct placements *placements)
{
	op_each(count, counts) {
		const struct op_frame *leaf = op_profile_frame(profile, count->stack);
		struct op_legacy_placement at = { count->event, count->task, count->cpu,
						  leaf->image, OP_NONE };
		if (op_frame_has_caller(leaf)) {
			at.image = op_profile_frame(profile, leaf->caller)->image;
			at.callee = leaf->image;
		}
		*op_map_slot(placements, at) = true;
	}
}

// Adding a row that a profile already has only looks it up.
static struct op_legacy_placement placement_of(struct reader *reader,
					       const struct sample_file *file)
{
	const struct op_legacy_name *name = &file->name;
	struct op_count key = add_key(reader, file);
	uint64_t bias;
	uint32_t image = add_image(reader, name, &name->image, &bias);
	uint32_t callee =
		name->callee.root ? add_image(reader, name, &name->callee, &bias) : OP_NONE;
	return (struct op_legacy_placement){ key.event, key.task, key.cpu, image, callee };
}

static void list_jit_object(const char *dir, const struct op_legacy_name *name,
			    struct op_strings *files)
{
	if (name->image.root != OP_LEGACY_ANON)
		return;
	op_autofree char *relative = op_legacy_jit_object(name, &name->image);
	op_autofree char *path = op_path_join(dir, relative);
	if (op_path_exists(path) && !op_strings_contain(files, relative))
		op_vec_push(files, op_steal(&relative));
}

struct op_error *op_legacy_list_selected(const char *dir, struct op_profile *profile,
					 const struct op_counts *counts, struct op_strings *files)
{
	op_automap struct placements selected = { 0 };
	note_placements(profile, counts, &selected);
	note_placements(profile, &profile->arcs, &selected);

	op_scoped(reader_free) struct reader reader = { .dir = dir, .profile = profile };
	OP_TRY(load_all(&reader));
	for (size_t i = 0; i < reader.files.len; i++) {
		if (op_map_find(&selected, placement_of(&reader, &reader.files.at[i]))) {
			op_vec_push(files, op_steal(&reader.paths.at[i]));
			list_jit_object(dir, &reader.files.at[i].name, files);
		}
	}
	op_strings_sort(files);
	return NULL;
}
