// The objects behind live mappings of files.
#pragma once

#include "daemon/host/files.h"
#include "libop/record/config.h"
#include "libop/record/host.h"

struct op_objects;

/** Both are borrowed. */
OP_ALLOCATES struct op_objects *op_objects_new(const struct op_sampler_config *config,
					       struct op_workers *workers);

/* As struct op_host describes them. */
struct op_object *op_objects_get(struct op_objects *objects, const struct op_mmap *map);
enum op_object_state op_objects_prepare(struct op_objects *objects, struct op_object *object);
void op_objects_keep(struct op_objects *objects, struct op_object *object);

/**
 * Whether the file of @object, which is one of these, has been opened and identified. If it is
 * ready, *@ret lasts as long as @object.
 */
enum op_object_state op_object_file(struct op_object *object, struct op_mapped_file **ret);

/** Call it every second or so: it lets go of the files that nothing maps any more. */
void op_objects_sweep(struct op_objects *objects);
/** Once nothing else refers to the objects: wait for their copies, and let go of all. */
void op_objects_close(struct op_objects *objects);
/** No job may be left. */
void op_objects_free(struct op_objects *objects);
