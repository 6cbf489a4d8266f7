/*
 * A mapped file's way from a mapping to an object that is ready: it is found as soon as it is
 * mapped, while its process is still there, and identified if the mapping gave no build-id. Its
 * unwind rules are read, and it is copied to the image store, only once it is sampled.
 */
#include "daemon/host/objects.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "daemon/host/copies.h"
#include "daemon/host/roots.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/unwind/cfi.h"

#define FRESH_SECONDS 3600
#define MAX_FRESH_SIZE (32 << 20)
#define RETRY_INTERVAL OP_SECOND
#define IDLE_SWEEPS 2
#define IDLE_SWEEPS_WITH_RULES 20 // A compiler comes back soon, and its rules took long to read.
#define MAX_IDLE_RULES ((size_t)64 << 20)

struct known_object {
	struct op_object *object;
	unsigned idle_sweeps;
};

struct op_objects {
	const struct op_sampler_config *config;
	struct op_workers *workers;
	struct op_files *files;
	struct op_copies *copies;
	struct op_roots roots;
	struct OP_MAP(char *, struct known_object) known; // By key_of().
};

/** An object's source, and the job that finds its file. */
struct request {
	struct op_job job;
	struct op_objects *objects;
	struct op_object *object; // The job holds a reference.
	struct op_mmap map;

	/* The job's. */
	struct OP_VEC(int) folders; // Containers' roots to search.
	struct op_found found;
	struct op_root root;

	struct op_mount mount;
	struct op_mapped_file *file; // Once it has been found.
	struct op_mapped_file *likely; // An earlier mapping's, until it is checked.
	bool sampled, is_member;
};

struct op_objects *op_objects_new(const struct op_sampler_config *config,
				  struct op_workers *workers)
{
	struct op_objects *objects = op_new(struct op_objects);
	*objects = (struct op_objects){ config, workers, op_files_new(config->root, workers),
					op_copies_new(workers) };
	return objects;
}

// A new link sets the ctime too, and perf links each file that it samples into its cache.
static bool is_fresh(const struct op_mapped_file *file)
{
	const struct stat *st = &file->found.st;
	return (st->st_nlink > 1 ? st->st_mtime : st->st_ctime) + FRESH_SECONDS > time(NULL);
}

// What was built a moment ago may be built again before its first sample is counted.
static bool is_worth_copying_early(const struct request *request)
{
	const struct op_sampler_config *config = request->objects->config;
	bool chosen = config->images ? op_strings_contain(config->images, request->map.path)
				     : config->target != OP_TARGET_SYSTEM;
	return chosen && request->file->found.st.st_size <= MAX_FRESH_SIZE &&
	       is_fresh(request->file);
}

static void take_result(struct request *request)
{
	struct op_objects *objects = request->objects;
	if (request->found.error == EMFILE)
		op_files_lack_descriptors(objects->files);
	if (!request->found.error) {
		request->file = op_files_add(objects->files, &request->map, request->mount,
					     &request->found);
		if (request->sampled || is_worth_copying_early(request))
			op_copies_add(objects->copies, request->file);
	}
	op_object_unref(request->object);
}

static void search_roots(struct op_job *job)
{
	struct request *request = (struct request *)job;
	op_each(folder, &request->folders)
		if (request->found.error)
			request->found = op_find_mapped_in(*folder, &request->map);
}

static void finish_search(struct op_job *job)
{
	struct request *request = (struct request *)job;
	op_each(folder, &request->folders)
		op_workers_close(request->objects->workers, folder, job->mount);
	op_vec_free(&request->folders);
	take_result(request);
}

static void find_file(struct op_job *job)
{
	struct request *request = (struct request *)job;
	const char *root = request->objects->config->root;
	request->root = op_root_open(root, request->map.pid, request->map.tid);
	request->found = op_find_mapped(root, &request->map);
}

static void finish_finding(struct op_job *job)
{
	struct request *request = (struct request *)job;
	struct op_objects *objects = request->objects;
	request->mount = request->root.mount = job->mount;
	op_roots_add(&objects->roots, objects->workers, &request->root);
	if (request->found.error != ENOENT || !objects->roots.len) {
		take_result(request);
		return;
	}
	op_each(root, &objects->roots)
		op_vec_push(&request->folders, fcntl(root->pin, F_DUPFD_CLOEXEC, 0));
	*job = (struct op_job){ search_roots, finish_search, OP_WORK_SEARCH, request->map.path,
				OP_ANY_MOUNT };
	op_workers_post(objects->workers, job);
}

static void start_finding(struct request *request)
{
	const struct op_mmap *map = &request->map;
	request->job = (struct op_job){ find_file, finish_finding,  OP_WORK_OPEN,
					map->path, .tid = map->tid, .time = map->time };
	request->found = (struct op_found){ EAGAIN, -1 }; // If the job is skipped.
	request->root.pin = -1;
	op_object_ref(request->object);
	op_workers_post(request->objects->workers, &request->job);
}

static void request_free(void *source)
{
	struct request *request = source;
	if (request->file)
		request->file->refs--;
	if (request->likely)
		request->likely->refs--;
	free((char *)request->map.path);
	free(request);
}

static struct request *request_new(struct op_objects *objects, const struct op_mmap *map)
{
	struct request *request = op_new(struct request);
	*request = (struct request){ .objects = objects, .map = *map };
	request->map.path = op_mapped_path(map->path);
	request->object = op_object_new((struct op_image){
		.kind = OP_IMAGE_FILE, .name = request->map.path, .build_id = map->build_id });
	request->object->source = request;
	request->object->release_source = request_free;
	return request;
}

static struct op_object *new_object(struct op_objects *objects, const struct op_mmap *map)
{
	struct request *request = request_new(objects, map);
	start_finding(request);
	return request->object;
}

// If the last process was gone before its file could be read, a new one may live longer. And a file
// that is being worked on may have been built again, with other names and the same build-id.
static bool needs_new_mapping(const struct op_object *object)
{
	const struct request *request = object->source;
	const struct op_mapped_file *file = request->file;
	return !request->job.busy &&
	       (!file || file->found.pin < 0 || object->state == OP_OBJECT_FAILED ||
		(*file->found.binary.identity.names_digest && is_fresh(file)));
}

/*
 * Without a build-id, only a look at the file tells whether it has changed. That look can wait for
 * a sample if we hold the inode already, and nobody is working on it. Where stat() shows another
 * device than the mapping does, as on btrfs, two files may share an inode number.
 */
static struct op_mapped_file *likely_file(const struct op_object *known, const struct op_mmap *map)
{
	struct op_mapped_file *file = ((const struct request *)known->source)->file;
	bool is_held = file && file->found.pin >= 0 && file->found.st.st_dev == map->device;
	return is_held && map->time && !file->found.member.size && !is_fresh(file) &&
			       op_file_seems_unchanged(file)
		       ? file
		       : NULL;
}

static char *key_of(const struct op_mmap *map)
{
	return *map->build_id ? op_format("%s %s", map->build_id, map->path)
			      : op_format("%" PRIx64 ":%" PRIx64 "+%" PRIx64 " %s", map->device,
					  map->inode, map->offset, map->path);
}

struct op_object *op_objects_get(struct op_objects *objects, const struct op_mmap *map)
{
	op_autofree char *key = key_of(map);
	struct known_object *known = op_map_slot(&objects->known, key);
	known->idle_sweeps = 0;
	struct op_mapped_file *likely =
		known->object && !*map->build_id ? likely_file(known->object, map) : NULL;
	if (!known->object) {
		key = NULL; // The map has it now.
	} else if (*map->build_id && !needs_new_mapping(known->object)) {
		return op_object_ref(known->object);
	} else if (likely) {
		struct request *request = request_new(objects, map);
		request->likely = likely;
		likely->refs++;
		return request->object;
	}
	op_object_unref(known->object);
	known->object = new_object(objects, map);
	return op_object_ref(known->object);
}

// Take the likely file if it is still the same, and else look for the right one.
static enum op_object_state check_likely(struct request *request)
{
	enum op_object_state state = op_file_check(request->likely, request->map.time);
	if (state == OP_OBJECT_READY) {
		request->file = op_steal(&request->likely);
	} else if (state == OP_OBJECT_FAILED) {
		op_steal(&request->likely)->refs--;
		start_finding(request);
	}
	return state;
}

enum op_object_state op_object_file(struct op_object *object, struct op_mapped_file **ret)
{
	struct request *request = object->source;
	enum op_object_state state = request->likely ? check_likely(request) : OP_OBJECT_READY;
	if (request->likely)
		return state;
	if (!request->job.busy && !request->file && request->found.error != ENOENT &&
	    op_clock_now(CLOCK_MONOTONIC) - request->job.posted_at > RETRY_INTERVAL)
		start_finding(request);
	if (op_workers_await(request->objects->workers, &request->job))
		return OP_OBJECT_PENDING;
	*ret = request->file;
	if (request->file)
		return op_file_identify(request->file);
	return !request->job.busy && request->found.error == ENOENT ? OP_OBJECT_FAILED
								    : OP_OBJECT_OVERDUE;
}

// The offsets of an ELF file in an archive count from its own start, so it is an object of its own.
static void redirect_to_member(struct op_object *object, struct op_mapped_file *file)
{
	struct request *archive = object->source;
	struct request *member = request_new(archive->objects, &archive->map);
	member->file = file;
	member->is_member = true;
	file->refs++;
	object->actual = member->object;
	object->actual_shift = -file->found.member.start;
}

enum op_object_state op_objects_prepare(struct op_objects *objects, struct op_object *object)
{
	const struct request *request = object->source;
	struct op_mapped_file *file = NULL;
	enum op_object_state state = op_object_file(object, &file);
	if (state == OP_OBJECT_FAILED && object->otherwise)
		object->actual = op_steal(&object->otherwise);
	if (state != OP_OBJECT_READY) {
		object->image.serial = object->image.build_id ? 0 : (uint32_t)request->map.inode;
		return state;
	}
	if (file->found.member.size && !request->is_member) {
		redirect_to_member(object, file);
		return OP_OBJECT_READY;
	}
	object->image.serial = 0;
	op_object_set_identity(object, &file->found.binary.identity);
	if (op_copies_stacks(objects->config))
		state = op_file_read_rules(file);
	if (op_copies_stacks(objects->config) && state == OP_OBJECT_READY)
		object->cfi = file->cfi;
	return state;
}

void op_objects_keep(struct op_objects *objects, struct op_object *object)
{
	const struct op_sampler_config *config = objects->config;
	struct request *request = object->source;
	if (config->images && !(config->separate & OP_SEPARATE_LIB) &&
	    !op_strings_contain(config->images, object->image.name))
		return;
	request->sampled = true;
	if (request->file)
		op_copies_add(objects->copies, request->file);
}

static void forget(struct op_objects *objects, size_t index)
{
	op_autofree char *key = objects->known.at[index].key;
	op_object_unref(objects->known.at[index].value.object);
	op_map_remove(&objects->known, key);
}

void op_objects_sweep(struct op_objects *objects)
{
	size_t idle_rules = 0;
	for (size_t i = objects->known.len; i--;) {
		struct known_object *known = &objects->known.at[i].value;
		if (known->object->refs > 1)
			continue;
		const struct op_cfi *cfi = known->object->cfi;
		idle_rules += cfi ? op_cfi_memory(cfi) : 0;
		if (++known->idle_sweeps >=
		    (cfi && idle_rules < MAX_IDLE_RULES ? IDLE_SWEEPS_WITH_RULES : IDLE_SWEEPS))
			forget(objects, i);
	}
	op_copies_sweep(objects->copies);
	op_files_sweep(objects->files, false);
	op_roots_sweep(&objects->roots, objects->workers, false);
}

void op_objects_close(struct op_objects *objects)
{
	op_workers_finish(objects->workers);
	op_copies_retry(objects->copies);
	op_workers_finish(objects->workers);
	while (objects->known.len)
		forget(objects, objects->known.len - 1);
	op_copies_release(objects->copies);
	op_files_sweep(objects->files, true);
	op_roots_sweep(&objects->roots, objects->workers, true);
}

void op_objects_free(struct op_objects *objects)
{
	op_map_free(&objects->known);
	op_copies_free(objects->copies);
	op_files_free(objects->files);
	free(objects);
}
