// Turns addresses in generated code into frames, and puts their names in the profile.
#include "libop/record/jitted.h"

#include "libop/base/text.h"
#include "libop/record/state.h"

#define MAX_UNNAMED 100000

struct spot {
	uint64_t address;
	uint32_t image, generation;
};

struct op_jitted {
	struct op_host *host;
	void *files;
	struct op_maps regions;
	// Named code goes to one image for each time that an address is used anew, whatever its
	// region.
	struct OP_VEC(struct op_object *) generations;

	uint32_t epoch; // Of the profile that these two refer to.
	struct OP_MAP(struct spot, bool) labelled;
	struct OP_MAP(struct spot, uint64_t) unnamed; // With the time of the first sample there.
};

static struct op_jitted *jitted_of(struct op_recorder *recorder, struct op_process *process)
{
	if (!process->jitted) {
		process->jitted = op_new(struct op_jitted);
		process->jitted->host = recorder->host;
	}
	return process->jitted;
}

static struct op_object *anon_object(const struct op_recorder *recorder,
				     const struct op_process *process, const char *label,
				     uint64_t start, uint64_t end)
{
	struct op_object *object = op_object_new((struct op_image){
		.kind = OP_IMAGE_ANON,
		.name = "[anon]",
		.alias = *label == '[' ? label : "anon",
		.host = recorder->config.origin.host,
		.pid = process->pid,
		.start = start,
		.end = end,
		.serial = (uint32_t)(process->started / 1000) + process->version,
	});
	object->used = true;
	return object;
}

struct op_object *op_jitted_map(struct op_recorder *recorder, struct op_process *process,
				const struct op_mmap *map)
{
	struct op_jitted *jitted = jitted_of(recorder, process);
	if (jitted->host->jit_follow)
		jitted->files = jitted->host->jit_follow(jitted->host, jitted->files, map);
	if (op_mapped_kind(map->path) == OP_MAPPED_JITDUMP || !map->size)
		return NULL;

	// Runtimes flip the protection of their pages all the time, and each flip is a record.
	uint64_t end = map->start + map->size;
	const struct op_mapping *known = op_maps_find(&jitted->regions, map->start);
	if (known && end <= known->object->image.end)
		return known->object;
	struct op_object *region = anon_object(recorder, process, map->path, map->start, end);
	op_maps_add(&jitted->regions, (struct op_mapping){ map->start, end, 0, region });
	op_object_unref(region);
	return region;
}

static struct op_object *generation_object(struct op_recorder *recorder, struct op_process *process,
					   uint32_t generation)
{
	struct op_jitted *jitted = process->jitted;
	if (generation >= jitted->generations.len)
		(void)op_vec_extend(&jitted->generations, generation + 1 - jitted->generations.len);
	struct op_object **object = &jitted->generations.at[generation];
	if (!*object) {
		*object = anon_object(recorder, process, "", 0, INT64_MAX);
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

static struct op_jit *names_of(struct op_recorder *recorder, struct op_jitted *jitted,
			       uint64_t time)
{
	if (jitted->epoch != recorder->epoch) {
		op_map_free(&jitted->labelled);
		op_map_free(&jitted->unnamed);
		jitted->epoch = recorder->epoch;
	}
	return jitted->files ? jitted->host->jit_names(jitted->host, jitted->files, time) : NULL;
}

struct op_frame op_jitted_frame(struct op_recorder *recorder, struct op_process *process,
				struct op_object *region, uint64_t offset, uint64_t time)
{
	struct op_jitted *jitted = jitted_of(recorder, process);
	struct op_jit *names = names_of(recorder, jitted, time);
	uint64_t address = region->image.start + offset;
	struct op_jit_function function;
	if (names && op_jit_find(names, address, time, &function)) {
		uint32_t image = op_recorder_image(
			recorder, generation_object(recorder, process, function.generation));
		bool *done =
			op_map_slot(&jitted->labelled, { function.file ? address : function.start,
							 image, function.generation });
		if (!*done)
			label(recorder->profile, image, &function);
		*done = true;
		return (struct op_frame){ address, image, OP_NONE };
	}

	uint32_t image = op_recorder_image(recorder, region);
	if (jitted->files && jitted->unnamed.len < MAX_UNNAMED) {
		uint64_t *first = op_map_slot(&jitted->unnamed, { address, image, 0 });
		*first = *first ? *first : time;
	}
	return (struct op_frame){ offset, image, OP_NONE };
}

void op_jitted_catch_up(struct op_recorder *recorder, struct op_jitted *jitted)
{
	struct op_jit *names =
		jitted && jitted->unnamed.len ? names_of(recorder, jitted, UINT64_MAX) : NULL;
	for (size_t i = names ? jitted->unnamed.len : 0; i--;) {
		struct spot spot = jitted->unnamed.at[i].key;
		struct op_jit_function function;
		if (!op_jit_find(names, spot.address, jitted->unnamed.at[i].value, &function))
			continue;
		label(recorder->profile, spot.image, &function);
		op_map_remove(&jitted->unnamed, spot);
	}
}

void op_jitted_free(struct op_jitted *jitted)
{
	if (!jitted)
		return;
	if (jitted->files)
		jitted->host->jit_release(jitted->files);
	op_maps_free(&jitted->regions);
	op_each(object, &jitted->generations)
		op_object_unref(*object);
	op_vec_free(&jitted->generations);
	op_map_free(&jitted->labelled);
	op_map_free(&jitted->unnamed);
	free(jitted);
}
