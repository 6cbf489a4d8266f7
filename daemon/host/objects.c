// Gives each mapping its object, and has its file opened, read and stored.
#include "daemon/host/objects.h"

#include <elf.h>

#include "daemon/host/opener.h"
#include "libop/base/access.h"
#include "libop/base/clock.h"
#include "libop/image/store.h"
#include "libop/image/vdso.h"

#define COPY_PATIENCE (30 * OP_SECOND)
#define FRESH_SECONDS 3600
#define MAX_FRESH_SIZE (32 << 20)
#define IDLE_SWEEPS 2
#define IDLE_SWEEPS_WITH_RULES 20 // A compiler comes back soon, and its unwind rules were dear.
#define MAX_IDLE_RULES ((size_t)64 << 20)

enum {
	VDSO_NATIVE,
	VDSO_COMPAT,
	VDSO_X32,
	VDSO_KINDS
};

struct known_object {
	struct op_object *object;
	unsigned idle_sweeps;
};

struct op_objects {
	const struct op_sampler_config *config;
	struct op_worker *opening, *storing;
	struct op_opener *opener; // Used on @opening,
	struct op_store *store; // and this on @storing.
	bool store_failed;
	struct OP_MAP(char *, struct known_object) by_build; // By build-id and path.
	struct op_object *vdsos[VDSO_KINDS];
};

/** An object's source: first the job that opens its file, later the one that reads its rules. */
struct request {
	struct op_job job;
	struct op_objects *objects;
	struct op_mmap map;
	struct op_opened *file;
	bool keep_if_fresh;
};

static struct request *request_new(struct op_objects *objects, void (*run)(struct op_job *),
				   const char *path);

static void store_file(struct op_job *job)
{
	struct request *request = (struct request *)job;
	struct op_objects *objects = request->objects;
	const struct op_opened *file = request->file;
	struct op_error *err =
		objects->store || objects->store_failed ? NULL : op_store_open(&objects->store);
	if (objects->store)
		err = op_store_keep(objects->store, file->fd, request->map.path, &file->identity,
				    op_is_world_readable(file->fd, request->map.path));
	if (err && !objects->store_failed)
		op_warn("%s\nReports will name only the programs that are still in place.",
			op_error_message(err));
	objects->store_failed |= err != NULL;
	op_error_free(err);
}

static void store_once(const struct request *opened)
{
	if (!opened->file || opened->file->fd < 0 || atomic_exchange(&opened->file->kept, true))
		return;
	struct request *request = request_new(opened->objects, store_file, opened->map.path);
	request->file = op_opened_ref(opened->file);
	op_worker_post(opened->objects->storing, &request->job);
	op_job_unref(request);
}

static bool is_fresh(const struct op_opened *file)
{
	return file->st.st_ctime + FRESH_SECONDS > time(NULL);
}

static void open_file(struct op_job *job)
{
	struct request *request = (struct request *)job;
	request->file = op_opener_open(request->objects->opener, &request->map);
	// What was built a moment ago may be built again before its first sample is counted.
	if (request->file && request->keep_if_fresh &&
	    request->file->st.st_size <= MAX_FRESH_SIZE && is_fresh(request->file))
		store_once(request);
}

static void read_rules(struct op_job *job)
{
	op_opened_cfi(((struct request *)job)->file);
}

static void sweep_files(struct op_job *job)
{
	op_opener_sweep(((struct request *)job)->objects->opener);
}

static void request_destroy(struct op_job *job)
{
	struct request *request = (struct request *)job;
	op_opened_unref(request->file);
	free((char *)request->map.path);
}

static struct request *request_new(struct op_objects *objects, void (*run)(struct op_job *),
				   const char *path)
{
	struct request *request = op_new(struct request);
	op_job_init(&request->job, run, request_destroy);
	request->objects = objects;
	request->map.path = op_mapped_path(path);
	return request;
}

struct op_objects *op_objects_new(const struct op_sampler_config *config, struct op_worker *opening)
{
	struct op_objects *objects = op_new(struct op_objects);
	objects->config = config;
	objects->opening = opening;
	objects->storing = op_worker_new(COPY_PATIENCE);
	objects->opener = op_opener_new();
	return objects;
}

static struct op_object *file_object(struct op_objects *objects, const struct op_mmap *map)
{
	const struct op_sampler_config *config = objects->config;
	struct request *request = request_new(objects, open_file, map->path);
	const char *path = request->map.path;
	request->map = *map;
	request->map.path = path;
	request->keep_if_fresh = config->images ? op_strings_contain(config->images, path)
						: config->target != OP_TARGET_SYSTEM;

	struct op_object *object = op_object_new((struct op_image){
		.kind = OP_IMAGE_FILE, .name = path, .build_id = map->build_id });
	object->source = request;
	object->release_source = op_job_unref;
	op_worker_post(objects->opening, &request->job);
	return object;
}

// NULL while it is being opened, and if it could not be.
static struct op_opened *file_of(const struct op_object *object)
{
	const struct request *request = object->image.kind == OP_IMAGE_FILE ? object->source : NULL;
	return request && !request->job.busy ? request->file : NULL;
}

// A 32-bit process lies wholly below 4 GB, and a 64-bit one has its vDSO far above.
static struct op_object *vdso_object(struct op_objects *objects, const struct op_mmap *map,
				     struct op_object *app)
{
	static const char *const names[] = { "[vdso]", "[vdso32]", "[vdsox32]" };
	unsigned kind = sizeof(long) == 8 && map->start <= UINT32_MAX ? VDSO_COMPAT : VDSO_NATIVE;
	if (kind == VDSO_COMPAT && app && op_worker_wait(objects->opening, app->source) &&
	    file_of(app) && file_of(app)->machine == EM_X86_64)
		kind = VDSO_X32;
	if (!objects->vdsos[kind])
		objects->vdsos[kind] = op_object_new((struct op_image){
			.kind = OP_IMAGE_VDSO, .name = names[kind], .alias = names[kind] });
	return op_object_ref(objects->vdsos[kind]);
}

static bool must_reopen(const struct request *request)
{
	if (request->job.busy)
		return false;
	// If the last process was gone before its file was open, this one may live longer. And a
	// file that is being worked on may have been built again, with other names and the same id.
	return !request->file || (*request->file->identity.names_digest && is_fresh(request->file));
}

struct op_object *op_objects_get(struct op_objects *objects, const struct op_mmap *map,
				 struct op_object *app)
{
	if (op_mapped_kind(map->path) == OP_MAPPED_VDSO)
		return vdso_object(objects, map, app);
	if (!*map->build_id) // Only a look at the file tells whether it has changed.
		return file_object(objects, map);

	op_autofree char *key = op_format("%s %s", map->build_id, map->path);
	struct known_object *known = op_map_slot(&objects->by_build, key);
	if (!known->object)
		key = NULL; // The map has it now.
	const struct request *request = known->object ? known->object->source : NULL;
	if (!request || must_reopen(request)) {
		op_object_unref(known->object);
		known->object = file_object(objects, map);
	}
	known->idle_sweeps = 0;
	return op_object_ref(known->object);
}

static void set_identity(struct op_object *object, const struct op_identity *identity)
{
	op_object_set(&object->image.build_id, identity->build_id);
	op_object_set(&object->image.digest,
		      *identity->build_id ? identity->names_digest : identity->digest);
}

static void prepare_vdso(struct op_objects *objects, struct op_object *object)
{
	uint16_t machine = op_native_machine();
	if (object == objects->vdsos[VDSO_COMPAT])
		machine = machine == EM_X86_64 ? EM_386 : machine == EM_AARCH64 ? EM_ARM : machine;
	bool is_64bit = sizeof(long) == 8 && object == objects->vdsos[VDSO_NATIVE];
	struct op_binary binary = { 0 };
	struct op_error *err = op_vdso_capture(machine, is_64bit, &object->content);
	if (!err)
		err = op_binary_parse(object->content.at, object->content.len, object->image.name,
				      &binary);
	set_identity(object, &binary.identity);
	if (!err && op_copies_stacks(objects->config))
		op_object_own_rules(object, op_cfi_parse(object->content.at, object->content.len));
	op_warn_error(op_error_wrap(err, "%s will have no names", object->image.name));
}

void op_objects_prepare(struct op_objects *objects, struct op_object *object)
{
	if (object->image.kind == OP_IMAGE_VDSO) {
		prepare_vdso(objects, object);
		return;
	}
	struct request *request = object->source;
	if (!op_worker_wait(objects->opening, &request->job) || !request->file) {
		object->image.serial = object->image.build_id ? 0 : (uint32_t)request->map.inode;
		return;
	}
	set_identity(object, &request->file->identity);
	if (!op_copies_stacks(objects->config))
		return;
	request->job.run = read_rules;
	op_worker_post(objects->opening, &request->job);
	if (op_worker_wait(objects->opening, &request->job))
		object->cfi = request->file->cfi;
}

void op_objects_keep(struct op_objects *objects, struct op_object *object)
{
	const struct op_sampler_config *config = objects->config;
	bool filtered = config->images && !(config->separate & OP_SEPARATE_LIB) &&
			!op_strings_contain(config->images, object->image.name);
	if (file_of(object) && !filtered)
		store_once(object->source);
}

static void forget(struct op_objects *objects, size_t index)
{
	op_autofree char *key = objects->by_build.at[index].key;
	op_object_unref(objects->by_build.at[index].value.object);
	op_map_remove(&objects->by_build, key);
}

void op_objects_sweep(struct op_objects *objects)
{
	size_t idle_rules = 0;
	for (size_t i = objects->by_build.len; i--;) {
		struct known_object *known = &objects->by_build.at[i].value;
		if (known->object->refs > 1)
			continue;
		const struct op_cfi *cfi = known->object->cfi;
		idle_rules += cfi ? op_cfi_memory(cfi) : 0;
		if (++known->idle_sweeps >=
		    (cfi && idle_rules < MAX_IDLE_RULES ? IDLE_SWEEPS_WITH_RULES : IDLE_SWEEPS))
			forget(objects, i);
	}
	struct request *request = request_new(objects, sweep_files, "");
	op_worker_post(objects->opening, &request->job);
	op_job_unref(request);
}

void op_objects_free(struct op_objects *objects)
{
	if (!op_worker_free(objects->storing))
		return;
	while (objects->by_build.len)
		forget(objects, objects->by_build.len - 1);
	op_map_free(&objects->by_build);
	for (size_t i = 0; i < VDSO_KINDS; i++)
		op_object_unref(objects->vdsos[i]);
	op_opener_free(objects->opener);
	if (objects->store)
		op_store_free(objects->store);
	free(objects);
}
