// The table of runtimes, and what they share.
#include "libop/runtime/runtime.h"

#include "libop/base/text.h"

static const struct op_runtime_type *const types[] = { &op_hotspot, &op_python };

const struct op_runtime_type *op_runtime_by_path(const char *path)
{
	const char *slash = strrchr(path, '/');
	for (size_t i = 0; slash && i < OP_ARRAY_LEN(types); i++)
		if (op_text_after(slash + 1, types[i]->file))
			return types[i];
	return NULL;
}

const struct op_runtime_type *op_runtime_by_exports(const struct op_exports *exports)
{
	for (size_t i = 0; i < OP_ARRAY_LEN(types); i++)
		if (op_exports_find(exports, types[i]->symbol).address)
			return types[i];
	return NULL;
}

void op_runtime_begin_batch(struct op_runtime *runtime, struct op_memory *memory)
{
	runtime->memory = memory;
	runtime->batch++;
}

const char *op_runtime_intern(struct op_runtime *runtime, const char *text)
{
	const size_t overhead = 48; // Its entry and buckets in the pool's table.
	size_t known = runtime->pool.strings.len;
	const char *copy = op_pool_intern(&runtime->pool, text);
	if (runtime->pool.strings.len > known)
		runtime->size += strlen(text) + overhead;
	return copy;
}

void op_runtime_free(struct op_runtime *runtime)
{
	if (!runtime)
		return;
	runtime->type->release(runtime);
	op_pool_free(&runtime->pool);
	free(runtime);
}

void op_runtime_frames_free(struct op_runtime_frames *frames)
{
	op_vec_free(&frames->hosts);
	op_vec_free(&frames->language);
}
