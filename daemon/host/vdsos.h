// The objects behind vDSO mappings: the kernel has one for each kind of process that it can run.
#pragma once

#include "libop/record/config.h"
#include "libop/record/host.h"

enum op_vdso_kind {
	OP_VDSO_NATIVE,
	OP_VDSO_COMPAT,
	OP_VDSO_X32,
	OP_VDSO_KINDS
};

/** Set @config, which is borrowed, and zero the rest. */
struct op_vdsos {
	const struct op_sampler_config *config;
	struct op_object *by_kind[OP_VDSO_KINDS];
};

/* As struct op_host describes them. */
struct op_object *op_vdsos_get(struct op_vdsos *vdsos, const struct op_mmap *map,
			       struct op_object *app);
enum op_object_state op_vdsos_prepare(struct op_vdsos *vdsos, struct op_object *object);
void op_vdsos_free(struct op_vdsos *vdsos);
