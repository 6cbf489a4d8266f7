// Growing a vector, and vectors of strings.
#include "libop/base/vec.h"

void *op_vec_grow(void *at, size_t *cap, size_t want, size_t size)
{
	size_t doubled = OP_MAX(*cap * 2, 8);
	*cap = OP_MAX(want, doubled);
	return op_realloc(at, *cap, size);
}

void op_vec_free(void *vec)
{
	struct OP_VEC(char) any;
	memcpy(&any, vec, sizeof(any));
	free(any.at);
	memset(vec, 0, sizeof(any));
}

void op_strings_free(struct op_strings *strings)
{
	op_each(text, strings)
		free(*text);
	op_vec_free(strings);
}

bool op_strings_contain(const struct op_strings *strings, const char *text)
{
	op_each(item, strings)
		if (strcmp(*item, text) == 0)
			return true;
	return false;
}

static int compare_strings(const void *a, const void *b, void *context OP_UNUSED)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void op_strings_sort(struct op_strings *strings)
{
	op_vec_sort(strings, compare_strings, NULL);
}

bool op_u32s_contain(const struct op_u32s *numbers, uint32_t number)
{
	op_each(each, numbers)
		if (*each == number)
			return true;
	return false;
}
