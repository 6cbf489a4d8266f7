// Copies of samples. Their bytes share one buffer, which may move, so pointers are set last.
#include "libop/record/backlog.h"

#define CURSORS_OF(sample)                                                             \
	{                                                                              \
		&(sample)->kernel_chain, &(sample)->user_chain, &(sample)->registers,  \
			&(sample)->stack, &(sample)->second_stack, &(sample)->captured \
	}

static size_t aligned(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

static void add_bytes(struct op_buffer *bytes, const void *data, size_t size)
{
	if (!size)
		return;
	op_vec_reserve(bytes, aligned(size));
	memcpy(bytes->at + bytes->len, data, size);
	bytes->len += aligned(size);
}

size_t op_backlog_add(struct op_backlog *backlog, const struct op_sample *sample)
{
	size_t before = backlog->bytes.len;
	op_vec_push(&backlog->samples, *sample);
	add_bytes(&backlog->bytes, sample->values, sample->value_count * sizeof(*sample->values));
	const struct op_cursor *cursors[] = CURSORS_OF(sample);
	for (size_t i = 0; i < OP_ARRAY_LEN(cursors); i++)
		add_bytes(&backlog->bytes, cursors[i]->data, cursors[i]->size);
	return sizeof(*sample) + backlog->bytes.len - before;
}

static const void *next_bytes(const struct op_buffer *bytes, size_t *pos, size_t size)
{
	const void *data = size ? bytes->at + *pos : NULL;
	*pos += aligned(size);
	return data;
}

void op_backlog_link(struct op_backlog *backlog)
{
	size_t pos = 0;
	op_each(sample, &backlog->samples) {
		sample->values = next_bytes(&backlog->bytes, &pos,
					    sample->value_count * sizeof(*sample->values));
		struct op_cursor *cursors[] = CURSORS_OF(sample);
		for (size_t i = 0; i < OP_ARRAY_LEN(cursors); i++)
			cursors[i]->data = next_bytes(&backlog->bytes, &pos, cursors[i]->size);
	}
}

void op_backlog_free(struct op_backlog *backlog)
{
	op_vec_free(&backlog->samples);
	op_vec_free(&backlog->bytes);
}
