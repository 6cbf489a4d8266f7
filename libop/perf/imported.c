// Answers the recorder's questions from a perf recording's header and this machine's files.
#include "libop/perf/imported.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <time.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/image/root.h"

#define KERNEL_NAME "[kernel.kallsyms]"

static struct op_imported *imported_of(struct op_host *host)
{
	return (struct op_imported *)host;
}

// From the recording's table, which has one build-id for a path however many files were there.
static void look_up_build(const struct op_imported *imported, struct op_object *object,
			  const char *path)
{
	const struct op_perf_build *build = op_map_find(&imported->info->builds, path);
	if (object->image.build_id || !build)
		return;
	op_object_set(&object->image.build_id, build->id);
	object->image.flags |= build->padded ? OP_IMAGE_PADDED_ID : 0;
}

static struct op_object *kernel_object(const struct op_mmap *map, const char *anchor, uint64_t base)
{
	return op_object_new((struct op_image){
		.kind = OP_IMAGE_KERNEL,
		.mode = OP_MODE_KERNEL,
		.name = "[kernel]",
		.alias = "/proc/kallsyms",
		.build_id = map ? map->build_id : NULL,
		.anchor = base ? anchor : NULL,
		.start = base,
	});
}

// The offset is the address of the symbol that ends the name. Old recorders gave a loose start and
// length.
static void set_kernel(struct op_imported *imported, const struct op_mmap *map, const char *anchor)
{
	uint64_t base = map->offset && *anchor ? map->offset : map->start;
	uint64_t start = OP_MIN(map->start, base), end = map->start + map->size;
	if (!base || end <= base)
		end = UINT64_MAX;
	op_object_unref(imported->kernel.object);
	imported->kernel =
		(struct op_mapping){ start, end, start - base, kernel_object(map, anchor, base) };
}

// "/lib/modules/6.1/snd-hda.ko.xz" and "[snd_hda]" are both "[snd_hda]".
static struct op_object *module_object(const struct op_imported *imported,
				       const struct op_mmap *map)
{
	const char *base = op_path_base(map->path) + (*map->path == '[');
	const char *suffix = strstr(base, ".ko");
	op_autofree char *name = op_format(
		"[%.*s]", (int)(suffix ? (size_t)(suffix - base) : strcspn(base, "]")), base);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	struct op_object *object = op_object_new((struct op_image){
		.kind = OP_IMAGE_MODULE,
		.mode = OP_MODE_KERNEL,
		.name = name,
		.build_id = map->build_id,
		.start = map->start,
	});
	look_up_build(imported, object, map->path);
	return object;
}

// A file system may give a new file the inode of a removed one, with a new generation. The records
// that perf makes up, for processes that were already running, have none. Returns 0 for the first.
static uint64_t later_generation(struct op_imported *imported, const struct op_mmap *map)
{
	uint64_t *first = op_map_slot(&imported->generations, { map->device, map->inode });
	*first = *first ?: map->generation;
	return map->generation == *first ? 0 : map->generation;
}

static struct op_object *user_object(struct op_imported *imported, const struct op_mmap *map)
{
	bool vdso = op_mapped_kind(map->path) == OP_MAPPED_VDSO;
	bool compat = vdso && op_perf_info_is_64bit(imported->info) && map->start <= UINT32_MAX;
	op_autofree char *path = compat ? op_strdup("[vdso32]") : op_mapped_path(map->path);
	struct op_pool *pool = &imported->info->pool;
	const struct op_file_key key = { op_pool_intern(pool, map->build_id),
					 op_pool_intern(pool, path), map->device, map->inode,
					 later_generation(imported, map) };
	struct op_object **known = op_map_find(&imported->objects, key);
	if (known)
		return op_object_ref(*known);

	struct op_object *object = op_object_new((struct op_image){
		.kind = vdso ? OP_IMAGE_VDSO : OP_IMAGE_FILE,
		.name = path,
		.alias = vdso ? path : NULL,
		.build_id = map->build_id,
	});
	// The first file at a path has serial 0, as it would in another recording.
	if (map->inode && !vdso)
		object->image.serial = (*op_map_slot(&imported->files_at, key.path))++;
	object->guessed = !*map->build_id;
	return op_object_ref(*op_map_slot(&imported->objects, key) = object);
}

static struct op_object *get_object(struct op_host *host, const struct op_mmap *map,
				    struct op_object *app OP_UNUSED)
{
	struct op_imported *imported = imported_of(host);
	if (map->pid != OP_NONE)
		return user_object(imported, map);
	const char *anchor = op_text_after(map->path, KERNEL_NAME);
	if (anchor)
		set_kernel(imported, map, anchor);
	// Under kptr_restrict every module seems to be at 0.
	return anchor || !map->start ? NULL : module_object(imported, map);
}

static bool is_ambiguous(const struct op_imported *imported, const struct op_object *object)
{
	const uint32_t *files =
		object->guessed ? op_map_find(&imported->files_at, object->image.name) : NULL;
	return files && *files > 1;
}

static void read_rules(struct op_imported *imported, struct op_object *object)
{
	const struct op_image *image = &object->image;
	const struct op_wanted wanted = {
		.path = image->kind == OP_IMAGE_FILE ? image->name : NULL,
		.build_id = image->build_id,
		.padded_id = image->flags & OP_IMAGE_PADDED_ID,
	};
	if (!wanted.path && !wanted.build_id)
		return;
	imported->finder = imported->finder ? imported->finder : op_finder_new(&imported->search);
	op_autofree char *path = op_finder_binary(imported->finder, &wanted);
	op_autoclose int fd = path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	if (fd < 0)
		return;
	struct op_cfi *cfi = op_cfi_open(fd, SIZE_MAX);
	op_autofree char *debug_path =
		op_cfi_lacks_tables(cfi) ? op_finder_debug_file(imported->finder, &wanted, path)
					 : NULL;
	op_autoclose int debug_fd =
		debug_path ? open(debug_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	if (debug_fd >= 0) {
		op_cfi_free(cfi);
		cfi = op_cfi_open_split(fd, debug_fd, SIZE_MAX);
	}
	op_object_own_rules(object, cfi);
}

static enum op_object_state prepare(struct op_host *host, struct op_object *object)
{
	struct op_imported *imported = imported_of(host);
	struct op_image *image = &object->image;
	if (is_ambiguous(imported, object)) {
		image->flags = OP_IMAGE_AMBIGUOUS;
		return OP_OBJECT_READY;
	}
	look_up_build(imported, object, image->kind == OP_IMAGE_KERNEL ? KERNEL_NAME : image->name);
	if (image->kind == OP_IMAGE_FILE && !image->build_id)
		image->flags |= OP_IMAGE_UNVERIFIED;
	if (imported->unwinding && image->mode == OP_MODE_USER)
		read_rules(imported, object);
	return OP_OBJECT_READY;
}

static bool kernel_code(struct op_host *host, uint64_t address, uint64_t time OP_UNUSED,
			struct op_kernel_code *ret)
{
	struct op_mapping *kernel = &imported_of(host)->kernel;
	// A recording of user mode has no map for it. Any base but 0 keeps the addresses.
	if (!kernel->object)
		*kernel = (struct op_mapping){ 1, UINT64_MAX, 0, kernel_object(NULL, NULL, 1) };
	ret->mapping = *kernel;
	return address >= kernel->start && address < kernel->end;
}

struct jit_files {
	struct op_imported *imported;
	struct op_jit *names;
	uint32_t pid;
	bool from_dump;
};

static void jit_release(void *context)
{
	struct jit_files *files = context;
	if (files->names && op_jit_was_ambiguous(files->names))
		op_warnings_add(
			files->imported->warnings,
			"/tmp/perf-%u.map gives some sampled addresses several names, and has no times to tell which held when; the last is shown, and may be wrong. A jitdump with perf record -k mono has times",
			files->pid);
	op_jit_free(files->names);
	free(files);
}

static void read_jit_file(struct op_imported *imported, struct jit_files *files, const char *path,
			  enum op_jit_format format)
{
	// Another machine's process has nothing to do with the one that has its pid here.
	struct utsname here;
	if (!imported->search.root &&
	    (uname(&here) != 0 || !op_streq(here.nodename, imported->info->host)))
		return;
	op_autoclose int root = open(imported->search.root ? imported->search.root : "/",
				     O_PATH | O_DIRECTORY | O_CLOEXEC);
	op_autoclose int fd = -1;
	op_auto(op_error) err = op_open_in_root(root, path, UINT64_MAX, &fd);
	if (err)
		return;
	if (files->names)
		op_jit_free(files->names);
	files->names = op_jit_new(format, &imported->jit_budget);
	op_warnings_add_error(imported->warnings, op_jit_update_to_end(files->names, fd, path));
}

static void *jit_follow(struct op_host *host, void *context, const struct op_mmap *map,
			uint64_t since OP_UNUSED)
{
	struct op_imported *imported = imported_of(host);
	const struct perf_event_attr *attr = &imported->info->events.at[0]->feed.attr;
	struct jit_files *files = context ? context : op_new(struct jit_files);
	files->imported = imported;
	files->pid = map->pid;
	op_autofree char *perf_map = op_format("/tmp/perf-%u.map", map->pid);
	if (!context)
		read_jit_file(imported, files, perf_map, OP_JIT_PERF_MAP);
	// A jitdump's times compare with the samples' only after `perf record -k mono`.
	if (op_mapped_kind(map->path) == OP_MAPPED_JITDUMP && !files->from_dump &&
	    attr->use_clockid && attr->clockid == CLOCK_MONOTONIC) {
		read_jit_file(imported, files, map->path, OP_JIT_DUMP);
		files->from_dump = true;
	}
	return files;
}

static bool jit_names(struct op_host *host OP_UNUSED, void *files, uint64_t time OP_UNUSED,
		      struct op_jit **ret)
{
	*ret = ((struct jit_files *)files)->names;
	return true;
}

void op_imported_init(struct op_imported *imported, struct op_perf_info *info,
		      const struct op_search_path *search, const struct op_warnings *warnings)
{
	*imported = (struct op_imported){
		.host = {
			.object = get_object,
			.prepare = prepare,
			.kernel_code = kernel_code,
			.jit_follow = jit_follow,
			.jit_names = jit_names,
			.jit_release = jit_release,
		},
		.info = info,
		.jit_budget.limit = OP_JIT_BUDGET,
		.warnings = warnings,
		.search = search ? *search : (struct op_search_path){ 0 },
	};
}

void op_imported_review(struct op_imported *imported, struct op_recorder *recorder)
{
	op_each(entry, &imported->objects) {
		struct op_object *object = entry->value;
		if (!op_object_is_settled(object) || !is_ambiguous(imported, object))
			continue;
		object->image.flags = OP_IMAGE_AMBIGUOUS;
		op_object_set(&object->image.build_id, NULL);
		op_recorder_correct_image(recorder, object);
	}
}

void op_imported_free(struct op_imported *imported)
{
	op_each(entry, &imported->objects)
		op_object_unref(entry->value);
	op_map_free(&imported->objects);
	op_map_free(&imported->files_at);
	op_map_free(&imported->generations);
	op_object_unref(imported->kernel.object);
	if (imported->finder)
		op_finder_free(imported->finder);
}
