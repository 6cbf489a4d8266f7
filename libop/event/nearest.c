// Suggestions for a misspelt name, by edit distance.
#include "libop/event/nearest.h"

#include <ctype.h>

#include "libop/base/buffer.h"

#define MAX_LENGTH 127
#define MAX_SUGGESTIONS 4
#define UNLIKE SIZE_MAX

struct candidate {
	size_t distance;
	const char *name;
};

static int fold(char c)
{
	return c == '-' || c == '.' ? '_' : tolower((unsigned char)c);
}

bool op_names_alike(const char *a, const char *b)
{
	for (; fold(*a) == fold(*b); a++, b++)
		if (!*a)
			return true;
	return false;
}

// Levenshtein's, keeping one row of the matrix at a time.
static size_t edit_distance(const char *a, const char *b, size_t b_length)
{
	size_t row[MAX_LENGTH + 1];
	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;
		for (size_t j = 1; j <= b_length; j++) {
			size_t replace = diagonal + (fold(*a) != fold(b[j - 1]));
			diagonal = row[j];
			row[j] = OP_MIN(replace, OP_MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[b_length];
}

static size_t distance_of(const char *typed, const char *name)
{
	size_t length = strlen(typed);
	if (length > MAX_LENGTH)
		return UNLIKE;
	size_t distance = edit_distance(name, typed, length);
	// A part of a name finds it too, as does perf's EVENT.MASK.
	bool part = length >= 3 && strlen(name) >= 3 &&
		    (strcasestr(name, typed) || strcasestr(typed, name) == typed);
	return part || distance <= (length + 4) / 4 ? distance : UNLIKE;
}

static int by_distance(const void *left, const void *right, OP_UNUSED void *context)
{
	const struct candidate *a = left, *b = right;
	return a->distance != b->distance ? OP_COMPARE(a->distance, b->distance)
					  : strcmp(a->name, b->name);
}

struct op_error *op_hint_nearest(struct op_error *err, const char *typed,
				 const struct op_strings *names)
{
	op_autovec struct OP_VEC(struct candidate) near = { 0 };
	op_each(name, names) {
		size_t distance = distance_of(typed, *name);
		if (distance != UNLIKE)
			op_vec_push(&near, { distance, *name });
	}
	op_vec_sort(&near, by_distance, NULL);

	size_t count = 0;
	op_each(candidate, &near)
		if (count < MAX_SUGGESTIONS &&
		    (!count || strcmp(near.at[count - 1].name, candidate->name) != 0))
			near.at[count++] = *candidate;
	op_autovec struct op_buffer list = { 0 };
	for (size_t i = 0; i < count; i++) {
		const char *separator = i + 1 < count ? ", " : " or ";
		op_buffer_printf(&list, "%s%s", i ? separator : "", near.at[i].name);
	}
	return count ? op_error_hint(err, "Did you mean %s?", op_buffer_text(&list)) : err;
}
