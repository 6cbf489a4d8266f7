// Turns addresses in generated code into frames, and puts their names in the profile.
#include "libop/record/jitted.h"

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/record/state.h"

#define MAX_UNNAMED 100000
#define MAX_READ_CODE 200000 // Past so many, all that follow get new generations.
#define MAX_ANCESTORS 8
#define SEARCH_INTERVAL (100 * OP_MILLISECOND) // For a process that has shown no names so far.

struct spot {
	uint64_t address;
	uint32_t image, generation;
};

struct code_key {
	uint64_t start, serial;
};

struct extent {
	uint64_t start, end;
};

struct extents OP_VEC(struct extent); // Sorted and disjoint.

/** Numbers the code that a runtime's reader has named, so that none of one generation overlap. */
struct read_code {
	struct OP_MAP(struct code_key, uint32_t) generation;
	struct OP_VEC(struct extents) taken; // For each generation,
	uint32_t first; // from this one.
};

struct op_jitted {
	struct op_host *host;
	uint32_t refs;
	uint32_t pid, serial;
	void *files;
	uint64_t since, next_search;
	uint64_t ended; // Nothing after this time is of interest; UINT64_MAX until then.

	struct op_jitted *parent; // Which it was forked from,
	uint64_t forked; // at this time.
	unsigned ancestors;

	struct op_maps regions;
	// Named code goes to one image for each time that an address is used anew, whatever its
	// region. The files' names have the even generations, and the reader's the odd ones.
	struct OP_MAP(uint32_t, struct op_object *) generations;
	struct read_code read;

	uint32_t epoch; // Of the profile that these two refer to.
	struct OP_MAP(struct spot, bool) labelled;
	struct OP_MAP(struct spot, uint64_t) unnamed; // With the time of the first sample there.
};

struct op_jitted *op_jitted_ref(struct op_jitted *jitted)
{
	if (jitted)
		jitted->refs++;
	return jitted;
}

void op_jitted_unref(struct op_jitted *jitted)
{
	if (jitted)
		jitted->refs--;
}

static struct op_jitted *jitted_of(struct op_recorder *recorder, struct op_process *process)
{
	if (!process->jitted) {
		process->jitted = op_new(struct op_jitted);
		*process->jitted = (struct op_jitted){
			.host = recorder->host,
			.refs = 1,
			.pid = process->pid,
			.serial = (uint32_t)(process->started / 1000) + process->version,
			.since = process->jit_replaced,
			.ended = UINT64_MAX,
		};
		op_vec_push(&recorder->jitted, process->jitted);
	}
	return process->jitted;
}

static void follow(struct op_jitted *jitted, const struct op_mmap *map)
{
	if (jitted->host->jit_follow)
		jitted->files =
			jitted->host->jit_follow(jitted->host, jitted->files, map, jitted->since);
	jitted->next_search = 0;
}

static struct op_object *anon_object(const struct op_recorder *recorder,
				     const struct op_jitted *jitted, const char *label,
				     uint64_t start, uint64_t end)
{
	struct op_object *object = op_object_new((struct op_image){
		.kind = OP_IMAGE_ANON,
		.name = "[anon]",
		.alias = *label == '[' ? label : "anon",
		.host = recorder->config.origin.host,
		.pid = jitted->pid,
		.start = start,
		.end = end,
		.serial = jitted->serial,
	});
	object->state = OP_OBJECT_READY;
	return object;
}

struct op_object *op_jitted_map(struct op_recorder *recorder, struct op_process *process,
				const struct op_mmap *map, bool fresh)
{
	struct op_jitted *jitted = jitted_of(recorder, process);
	bool is_dump = op_mapped_kind(map->path) == OP_MAPPED_JITDUMP;
	if (is_dump || !jitted->files)
		follow(jitted, map);
	if (is_dump || !map->size)
		return NULL;

	// Runtimes flip the protection of their pages all the time, and each flip is a record.
	uint64_t end = map->start + map->size;
	const struct op_mapping *known = fresh ? NULL : op_maps_find(&jitted->regions, map->start);
	if (known && end <= known->object->image.end)
		return op_object_ref(known->object);
	struct op_object *region = anon_object(recorder, jitted, map->path, map->start, end);
	op_maps_add(&jitted->regions,
		    (struct op_mapping){ map->start, end, 0, fresh ? NULL : region });
	return region;
}

/** What a look-up needs, and what it finds. */
struct search {
	uint64_t address, time;
	uint64_t read_until; // How up to date the files must be.
	bool pending; // One of them is still being read.
	struct op_jit_function function;
};

static struct op_jit *names_of(struct op_jitted *jitted, uint64_t time, bool *pending)
{
	struct op_jit *names = NULL;
	if (jitted->files)
		*pending |= !jitted->host->jit_names(jitted->host, jitted->files,
						     OP_MIN(time, jitted->ended), &names);
	return names;
}

void op_jitted_fork(struct op_recorder *recorder, struct op_process *child,
		    const struct op_process *parent, uint64_t time)
{
	if (!parent->jitted || parent->jitted->ancestors >= MAX_ANCESTORS)
		return;
	struct op_jitted *jitted = jitted_of(recorder, child);
	jitted->parent = op_jitted_ref(parent->jitted);
	jitted->forked = time ? time : UINT64_MAX;
	jitted->ancestors = parent->jitted->ancestors + 1;
	op_maps_copy(&jitted->regions, &parent->jitted->regions);
	// A perf map has no times: only reading it now tells what came before the fork.
	if (time >= parent->jitted->next_search)
		names_of(parent->jitted, time, &(bool){ false });
}

// The process, among @jitted and its ancestors, that has named the code at the address; or NULL.
// No ancestor is asked about code in a region that a descendant made, whose @maker is that one's
// pid.
static struct op_jitted *find(struct op_jitted *jitted, uint32_t maker, struct search *search)
{
	for (uint64_t time = search->time, until = search->read_until; jitted;) {
		struct op_jit *names = names_of(jitted, until, &search->pending);
		if (search->pending)
			return NULL;
		if (names && op_jit_find(names, search->address, time, &search->function)) {
			search->function.generation *= 2;
			return jitted;
		}
		time = OP_MIN(time, jitted->forked);
		until = OP_MIN(until, jitted->forked);
		jitted = jitted->pid == maker ? NULL : jitted->parent;
	}
	return NULL;
}

static struct op_object *generation_object(struct op_recorder *recorder, struct op_jitted *jitted,
					   uint32_t generation)
{
	struct op_object **object = op_map_slot(&jitted->generations, generation);
	if (!*object) {
		*object = anon_object(recorder, jitted, "", 0, INT64_MAX);
		(*object)->image.serial += generation << 16;
	}
	return *object;
}

static void label(struct op_profile *profile, uint32_t image,
		  const struct op_jit_function *function)
{
	uint64_t base = op_profile_image(profile, image)->start;
	uint64_t start = OP_MAX(function->start, base); // A function may straddle two regions.
	op_profile_add_label(profile,
			     (struct op_label){ .image = image,
						.offset = start - base,
						.size = function->size - (start - function->start),
						.name = function->name });
	if (function->file && function->line_start >= base)
		op_profile_add_label(profile,
				     (struct op_label){ .image = image,
							.offset = function->line_start - base,
							.size = function->line_size,
							.file = function->file,
							.line = function->line });
}

static void follow_epoch(const struct op_recorder *recorder, struct op_jitted *jitted)
{
	if (jitted->epoch == recorder->epoch)
		return;
	op_map_free(&jitted->labelled);
	op_map_free(&jitted->unnamed);
	jitted->epoch = recorder->epoch;
}

static struct op_frame named_frame(struct op_recorder *recorder, struct op_jitted *owner,
				   const struct search *found)
{
	const struct op_jit_function *function = &found->function;
	uint32_t image = op_recorder_image(
		recorder, generation_object(recorder, owner, function->generation));
	follow_epoch(recorder, owner);
	bool *done =
		op_map_slot(&owner->labelled, { function->file ? found->address : function->start,
						image, function->generation });
	if (!*done)
		label(recorder->profile, image, function);
	*done = true;
	return (struct op_frame){ found->address, image, OP_NONE };
}

static void read_code_clear(struct read_code *read)
{
	op_each(extents, &read->taken)
		op_vec_free(extents);
	read->first += (uint32_t)read->taken.len;
	op_vec_free(&read->taken);
	op_map_free(&read->generation);
}

static bool take_extent(struct extents *taken, struct extent extent)
{
	size_t index = op_vec_upper_bound(taken, end, extent.start);
	if (index < taken->len && taken->at[index].start < extent.end)
		return false;
	*op_vec_splice(taken, index, 0, 1) = extent;
	return true;
}

static uint32_t generation_of(struct read_code *read, const struct op_runtime_code *code)
{
	const uint32_t *known = op_map_find(&read->generation, { code->start, code->serial });
	if (known)
		return *known;
	if (read->generation.len == MAX_READ_CODE)
		read_code_clear(read);
	const struct extent extent = { code->start, code->start + code->size };
	uint32_t index = 0;
	while (index < read->taken.len && !take_extent(&read->taken.at[index], extent))
		index++;
	if (index == read->taken.len)
		take_extent(op_vec_extend(&read->taken, 1), extent);
	return *op_map_slot(&read->generation, { code->start, code->serial }) = read->first + index;
}

// Most anonymous code has no names at all, and looking for its files costs the host a job.
static uint64_t time_to_read_until(struct op_jitted *jitted, uint64_t time)
{
	bool pending = false;
	if (names_of(jitted, 0, &pending) || pending)
		return time;
	if (time < jitted->next_search)
		return 0;
	jitted->next_search = time + SEARCH_INTERVAL;
	return time;
}

struct op_frame op_jitted_frame(struct op_recorder *recorder, struct op_process *process,
				const struct op_mapping *mapping, uint64_t address, uint64_t time,
				const struct op_runtime_code *code)
{
	struct op_jitted *jitted = jitted_of(recorder, process);
	struct op_object *object = mapping->object;
	if (!jitted->files)
		follow(jitted, &(struct op_mmap){ .path = "",
						  .pid = process->pid,
						  .tid = process->pid,
						  .time = time });
	struct search search = { address, time, time_to_read_until(jitted, time) };
	struct op_jitted *owner = find(jitted, object->image.pid, &search);
	if (owner)
		return named_frame(recorder, owner, &search);
	if (search.pending && op_recorder_wait(recorder))
		return (struct op_frame){ 0, OP_NONE, OP_NONE };
	if (code && code->name) {
		search.function =
			(struct op_jit_function){ code->start, code->size, code->name,
						  2 * generation_of(&jitted->read, code) + 1 };
		return named_frame(recorder, jitted, &search);
	}

	uint32_t image = op_recorder_image(recorder, object);
	follow_epoch(recorder, jitted);
	if (object->image.kind == OP_IMAGE_ANON && image != OP_NONE && jitted->files &&
	    jitted->unnamed.len < MAX_UNNAMED) {
		uint64_t *first = op_map_slot(&jitted->unnamed, { address, image, 0 });
		*first = *first ? *first : time;
	}
	return (struct op_frame){ op_mapping_offset(mapping, address), image, OP_NONE };
}

static bool name_the_unnamed(struct op_recorder *recorder, struct op_jitted *jitted, uint64_t time)
{
	follow_epoch(recorder, jitted);
	for (size_t i = jitted->unnamed.len; i--;) {
		struct spot spot = jitted->unnamed.at[i].key;
		struct search search = { spot.address, jitted->unnamed.at[i].value, time };
		if (find(jitted, op_profile_image(recorder->profile, spot.image)->pid, &search)) {
			label(recorder->profile, spot.image, &search.function);
			op_map_remove(&jitted->unnamed, spot);
		}
		if (search.pending)
			return false;
	}
	return true;
}

// What has been read already is used first, in case the next reading is not over in time.
static bool catch_up(struct op_recorder *recorder, struct op_jitted *jitted, uint64_t time)
{
	return name_the_unnamed(recorder, jitted, 0) && name_the_unnamed(recorder, jitted, time);
}

void op_jitted_end(struct op_recorder *recorder, struct op_jitted *jitted, uint64_t time)
{
	if (!jitted)
		return;
	jitted->ended = time;
	catch_up(recorder, jitted, time);
}

static void jitted_free(struct op_jitted *jitted)
{
	if (jitted->files)
		jitted->host->jit_release(jitted->files);
	op_jitted_unref(jitted->parent);
	op_maps_free(&jitted->regions);
	op_each(entry, &jitted->generations)
		op_object_unref(entry->value);
	op_map_free(&jitted->generations);
	read_code_clear(&jitted->read);
	op_map_free(&jitted->labelled);
	op_map_free(&jitted->unnamed);
	free(jitted);
}

bool op_jitted_catch_up(struct op_recorder *recorder, uint64_t time)
{
	struct op_jitted_list *list = &recorder->jitted;
	bool complete = true;
	size_t kept = 0;
	op_each(entry, list) {
		struct op_jitted *jitted = *entry;
		if (!jitted->refs)
			jitted->ended = OP_MIN(jitted->ended, time);
		bool done = catch_up(recorder, jitted, time);
		complete &= done;
		if (done && !jitted->refs)
			jitted_free(jitted);
		else
			list->at[kept++] = jitted;
	}
	list->len = kept;
	return complete;
}

void op_jitted_list_free(struct op_jitted_list *list)
{
	while (list->len) // Children come after their parents.
		jitted_free(list->at[--list->len]);
	op_vec_free(list);
}
