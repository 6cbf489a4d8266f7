// A pool of memory in large chunks, and its table of strings.
#include "libop/base/pool.h"

#define BLOCK_SIZE ((size_t)32 * 1024)

const void *op_pool_copy(struct op_pool *pool, const void *data, size_t size)
{
	if (size >= pool->left) {
		pool->left = OP_MAX(size + 1, BLOCK_SIZE);
		pool->next = op_malloc(pool->left);
		op_vec_push(&pool->blocks, pool->next);
	}
	char *copy = pool->next;
	if (size)
		memcpy(copy, data, size);
	copy[size] = '\0';
	pool->next += size + 1;
	pool->left -= size + 1;
	return copy;
}

const char *op_pool_intern(struct op_pool *pool, const char *text)
{
	if (!text)
		return NULL;
	__auto_type entry = op_map_entry(&pool->strings, text);
	if (!entry->value) {
		entry->key = op_pool_copy(pool, text, strlen(text));
		entry->value = true;
	}
	return entry->key;
}

const char *op_pool_format(struct op_pool *pool, const char *format, ...)
{
	op_autofree char *text = OP_FORMAT_ARGS(format);
	return op_pool_intern(pool, text);
}

void op_pool_free(struct op_pool *pool)
{
	op_each(block, &pool->blocks)
		free(*block);
	op_vec_free(&pool->blocks);
	op_map_free(&pool->strings);
	*pool = (struct op_pool){ 0 };
}
