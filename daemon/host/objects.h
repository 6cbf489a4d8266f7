// The objects behind live mappings: files, opened and stored on threads of their own, and vDSOs.
#pragma once

#include "daemon/host/worker.h"
#include "libop/record/config.h"
#include "libop/record/host.h"

struct op_objects;

/** Files are opened on @opening, which must be finished before op_objects_free(). */
OP_ALLOCATES struct op_objects *op_objects_new(const struct op_sampler_config *config,
					       struct op_worker *opening);

/* As struct op_host describes them. */
struct op_object *op_objects_get(struct op_objects *objects, const struct op_mmap *map,
				 struct op_object *app);
void op_objects_prepare(struct op_objects *objects, struct op_object *object);
void op_objects_keep(struct op_objects *objects, struct op_object *object);

/** Call it every second or so: it lets go of the files that nothing maps any more. */
void op_objects_sweep(struct op_objects *objects);
/** Waits for the image store's copies. */
void op_objects_free(struct op_objects *objects);
