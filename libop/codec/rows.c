// The fields of each kind of row, in the order in which they are stored.
#include "libop/codec/rows.h"

enum field_type {
	END,
	U16,
	U32,
	U64,
	ID, // Plus one, so that OP_NONE is 0.
	TEXT,
	BYTES,
};

struct field {
	enum field_type type;
	size_t offset;
};

/* The order is the format: add fields at the end, where 0 or null must mean "as before". */
// clang-format off
#define ORIGIN(type, member) { type, offsetof(struct op_origin, member) }
#define EVENT(type, member) { type, offsetof(struct op_event, member) }
#define IMAGE(type, member) { type, offsetof(struct op_image_row, member) }
#define TASK(type, member) { type, offsetof(struct op_task, member) }
#define LABEL(type, member) { type, offsetof(struct op_label, member) }
#define TALLY(type, member) { type, offsetof(struct op_stored_tally, member) }
#define SUMMARY(type, member) { type, offsetof(struct op_segment_summary, member) }
#define ATTRIBUTE(type, member) { type, offsetof(struct op_attributes, member) }

static const struct field layouts[][16] = {
	[OP_ROW_ORIGIN] = {
		ORIGIN(TEXT, host), ORIGIN(TEXT, cpu_type), ORIGIN(TEXT, cpu_name),
		ORIGIN(TEXT, kernel_release), ORIGIN(U32, cpu_khz), ORIGIN(U32, separate),
		ORIGIN(TEXT, sampler), ORIGIN(TEXT, metrics),
	},
	[OP_ROW_EVENT] = {
		EVENT(ID, origin), EVENT(TEXT, name), EVENT(U64, count), EVENT(U32, flags),
		EVENT(U32, code), EVENT(U32, unit_mask), EVENT(TEXT, description),
		EVENT(TEXT, mask_description), EVENT(TEXT, asked_name), EVENT(U64, asked_count),
	},
	[OP_ROW_IMAGE] = {
		IMAGE(U16, image.kind), IMAGE(U16, image.mode), IMAGE(U32, image.flags),
		IMAGE(TEXT, image.name), IMAGE(TEXT, image.build_id), IMAGE(TEXT, image.digest),
		IMAGE(TEXT, image.alias), IMAGE(TEXT, image.anchor), IMAGE(TEXT, image.host),
		IMAGE(U32, image.pid), IMAGE(U32, image.serial), IMAGE(U64, image.start),
		IMAGE(U64, image.end), IMAGE(U64, image.mtime), IMAGE(BYTES, content),
	},
	[OP_ROW_TASK] = {
		TASK(ID, tgid), TASK(ID, tid), TASK(U64, started), TASK(ID, origin), TASK(ID, app),
		TASK(TEXT, comm), TASK(TEXT, process), TASK(TEXT, cgroup), TASK(TEXT, container),
	},
	[OP_ROW_LABEL] = {
		LABEL(ID, image), LABEL(U64, offset), LABEL(U64, size), LABEL(TEXT, name),
		LABEL(TEXT, file), LABEL(U32, line), LABEL(U32, kind), LABEL(U64, address),
		LABEL(U32, depth),
	},
	[OP_ROW_TALLY] = {
		TALLY(U32, event), TALLY(U64, samples), TALLY(U64, tally.lost),
		TALLY(U64, tally.damaged), TALLY(U64, tally.expired), TALLY(U64, tally.throttles),
		TALLY(U64, tally.throttled_ns), TALLY(U64, tally.unsampled_ns),
		TALLY(U64, tally.enabled_ns), TALLY(U64, tally.running_ns), TALLY(U64, tally.unplaced),
	},
	[OP_ROW_SUMMARY] = {
		SUMMARY(U32, level), SUMMARY(U64, span.start), SUMMARY(U64, span.end),
		SUMMARY(U64, footprint), SUMMARY(U32, has_stacks),
	},
	[OP_ROW_ATTRIBUTES] = {
		ATTRIBUTE(U32, state),
	},
};
// clang-format on

// Every field starts with a number. For text and bytes it is how many bytes follow, at *@tail.
static uint64_t load(enum field_type type, const void *member, const void **tail)
{
	switch (type) {
	case U16:
		return *(const uint16_t *)member;
	case U32:
		return *(const uint32_t *)member;
	case ID:
		return (uint32_t)(*(const uint32_t *)member + 1);
	case TEXT:
		*tail = *(const char *const *)member;
		return *tail ? strnlen(*tail, OP_MAX_STORED_TEXT) + 1 : 0;
	case BYTES: {
		const struct op_bytes *bytes = member;
		*tail = bytes->data;
		return bytes->size <= OP_MAX_STORED_CONTENT ? bytes->size : 0;
	}
	default:
		return *(const uint64_t *)member;
	}
}

void op_row_put(struct op_buffer *out, enum op_row_kind kind, const void *row)
{
	op_autovec struct op_buffer fields = { 0 };
	size_t needed = 0; // Zeros at the end are left out.
	for (const struct field *field = layouts[kind]; field->type != END; field++) {
		const void *tail = NULL;
		uint64_t number = load(field->type, (const char *)row + field->offset, &tail);
		op_buffer_varint(&fields, number);
		if (!number)
			continue;
		if (tail)
			op_buffer_add(&fields, tail, number);
		if (field->type == TEXT)
			*op_vec_last(&fields) = '\0';
		needed = fields.len;
	}
	op_buffer_varint(out, needed);
	op_buffer_add(out, fields.at, needed);
}

static bool get_field(struct op_cursor *in, enum field_type type, void *member)
{
	uint64_t number = op_cursor_left(in) ? op_cursor_varint(in) : 0;
	switch (type) {
	case U16:
		return (*(uint16_t *)member = (uint16_t)number) == number;
	case U32:
		return (*(uint32_t *)member = (uint32_t)number) == number;
	case ID:
		*(uint32_t *)member = (uint32_t)(number - 1);
		return number <= UINT32_MAX;
	case TEXT: {
		const char *text = number ? (const char *)op_cursor_bytes(in, number) : NULL;
		*(const char **)member = text;
		return !text || !text[number - 1];
	}
	case BYTES:
		*(struct op_bytes *)member =
			(struct op_bytes){ op_cursor_bytes(in, number), number };
		return true;
	default:
		*(uint64_t *)member = number;
		return true;
	}
}

bool op_row_get(struct op_cursor *in, enum op_row_kind kind, void *row)
{
	struct op_cursor fields = op_cursor_part(in, op_cursor_varint(in));
	for (const struct field *field = layouts[kind]; field->type != END; field++)
		in->overrun |= !get_field(&fields, field->type, (char *)row + field->offset);
	in->overrun |= fields.overrun;
	return !in->overrun;
}
