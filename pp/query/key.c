// What each key of --group-by is called, and where its value comes from.
#include <inttypes.h>

#include "libop/base/text.h"
#include "pp/query/group.h"

typedef struct op_value value_fn(struct op_query *query, const struct op_count *count);

static struct op_value text_value(const char *text)
{
	return (struct op_value){ text ? OP_VALUE_TEXT : OP_VALUE_NULL, text, 0 };
}

static struct op_value number_value(enum op_value_type type, uint64_t number, bool known)
{
	return known ? (struct op_value){ type, NULL, number } : text_value(NULL);
}

static uint32_t leaf_index(const struct op_query *query, const struct op_count *count)
{
	return op_profile_frame(&query->profile, count->stack)->image;
}

static const struct op_image *leaf(const struct op_query *query, const struct op_count *count)
{
	return op_profile_image(&query->profile, leaf_index(query, count));
}

static const struct op_task *task(const struct op_query *query, const struct op_count *count)
{
	return op_profile_task(&query->profile, count->task);
}

// Two builds at one path are two images. All the regions of anonymous memory are one.
static struct op_value name_of_image(const struct op_query *query, uint32_t index)
{
	const struct op_image *image = op_profile_image(&query->profile, index);
	struct op_value value = text_value(image->name ? image->name : "[unknown]");
	value.number = image->kind == OP_IMAGE_FILE ? op_query_image(query, index) : 0;
	return value;
}

static struct op_value image_value(struct op_query *query, const struct op_count *count)
{
	return name_of_image(query, leaf_index(query, count));
}

static struct op_value build_id_value(struct op_query *query, const struct op_count *count)
{
	return text_value(leaf(query, count)->build_id);
}

static struct op_value symbol_value(struct op_query *query, const struct op_count *count)
{
	return text_value(op_query_function_name(query, op_query_function_at(query, count->stack)));
}

static struct op_value line_value(struct op_query *query, const struct op_count *count)
{
	struct op_location location = op_query_location(query, count->stack);
	const char *file = op_pool_intern(&query->profile.pool, location.file);
	return file ? (struct op_value){ OP_VALUE_LINE, file, location.line } : text_value(NULL);
}

static struct op_value address_value(struct op_query *query, const struct op_count *count)
{
	return number_value(OP_VALUE_ADDRESS, op_query_address(query, count->stack),
			    leaf(query, count)->kind != OP_IMAGE_UNKNOWN);
}

static struct op_value app_value(struct op_query *query, const struct op_count *count)
{
	if (task(query, count)->app == OP_NONE && leaf(query, count)->mode == OP_MODE_USER)
		return text_value(NULL);
	return name_of_image(query, op_query_program(query, count->task, leaf_index(query, count)));
}

static struct op_value comm_value(struct op_query *query, const struct op_count *count)
{
	return text_value(task(query, count)->comm);
}

static struct op_value tgid_value(struct op_query *query, const struct op_count *count)
{
	uint32_t tgid = task(query, count)->tgid;
	return number_value(OP_VALUE_NUMBER, tgid, tgid != OP_NONE);
}

static struct op_value tid_value(struct op_query *query, const struct op_count *count)
{
	uint32_t tid = task(query, count)->tid;
	return number_value(OP_VALUE_NUMBER, tid, tid != OP_NONE);
}

static struct op_value cpu_value(OP_UNUSED struct op_query *query, const struct op_count *count)
{
	return number_value(OP_VALUE_NUMBER, count->cpu, count->cpu != OP_NO_CPU);
}

static struct op_value mode_value(struct op_query *query, const struct op_count *count)
{
	return text_value(op_mode_name(leaf(query, count)->mode));
}

static struct op_value cgroup_value(struct op_query *query, const struct op_count *count)
{
	return text_value(task(query, count)->cgroup);
}

static struct op_value container_value(struct op_query *query, const struct op_count *count)
{
	return text_value(task(query, count)->container);
}

static struct op_value guest_value(struct op_query *query, const struct op_count *count)
{
	const struct op_image *image = leaf(query, count);
	return number_value(OP_VALUE_NUMBER, image->pid,
			    image->kind == OP_IMAGE_GUEST && image->pid != OP_NONE);
}

static struct op_value host_value(struct op_query *query, const struct op_count *count)
{
	return text_value(op_query_origin(query, task(query, count)->origin)->host);
}

static struct op_value timestamp_value(struct op_query *query, const struct op_count *count)
{
	if (count->slice == OP_NONE)
		return text_value(NULL);
	return number_value(OP_VALUE_DATE, op_profile_slice(&query->profile, count->slice)->start,
			    true);
}

static struct op_value time_value(struct op_query *query, const struct op_count *count)
{
	return number_value(OP_VALUE_SECONDS, timestamp_value(query, count).number - query->start,
			    count->slice != OP_NONE);
}

static const struct {
	const char *name;
	value_fn *value;
	unsigned needs; // enum op_needs.
} key_table[OP_KEY_COUNT] = {
	[OP_KEY_IMAGE] = { "image", image_value, OP_NEEDS_IMAGE },
	[OP_KEY_BUILD_ID] = { "build-id", build_id_value, OP_NEEDS_IMAGE },
	[OP_KEY_SYMBOL] = { "symbol", symbol_value, OP_NEEDS_FUNCTION },
	[OP_KEY_LINE] = { "line", line_value, OP_NEEDS_ADDRESS },
	[OP_KEY_ADDRESS] = { "address", address_value, OP_NEEDS_ADDRESS },
	[OP_KEY_APP] = { "app", app_value, OP_NEEDS_PROGRAM | OP_NEEDS_IMAGE },
	[OP_KEY_COMM] = { "comm", comm_value, OP_NEEDS_PROGRAM },
	[OP_KEY_TGID] = { "tgid", tgid_value, OP_NEEDS_TGID },
	[OP_KEY_TID] = { "tid", tid_value, OP_NEEDS_TID },
	[OP_KEY_CPU] = { "cpu", cpu_value, OP_NEEDS_CPU },
	[OP_KEY_MODE] = { "mode", mode_value, OP_NEEDS_IMAGE },
	[OP_KEY_CGROUP] = { "cgroup", cgroup_value, OP_NEEDS_PROGRAM },
	[OP_KEY_CONTAINER] = { "container", container_value, OP_NEEDS_PROGRAM },
	[OP_KEY_GUEST] = { "guest", guest_value, OP_NEEDS_IMAGE },
	[OP_KEY_HOST] = { "host", host_value, OP_NEEDS_PROGRAM },
	[OP_KEY_TIME] = { "time", time_value, OP_NEEDS_TIME },
	[OP_KEY_TIMESTAMP] = { "timestamp", timestamp_value, OP_NEEDS_TIME },
};

const char *op_key_name(enum op_key key)
{
	return key_table[key].name;
}

bool op_key_is_of_frame(enum op_key key)
{
	return !(key_table[key].needs & ~(OP_NEEDS_IMAGE | OP_NEEDS_FUNCTION | OP_NEEDS_ADDRESS));
}

unsigned op_keys_needs(const struct op_keys *keys)
{
	unsigned needs = 0;
	for (size_t i = 0; i < keys->len; i++)
		needs |= key_table[keys->at[i]].needs;
	return needs;
}

struct op_value op_key_value(struct op_query *query, enum op_key key, const struct op_count *count)
{
	return key_table[key].value(query, count);
}

bool op_keys_have(const struct op_keys *keys, enum op_key key)
{
	for (size_t i = 0; i < keys->len; i++)
		if (keys->at[i] == key)
			return true;
	return false;
}

void op_keys_add(struct op_keys *keys, enum op_key key)
{
	if (!op_keys_have(keys, key))
		keys->at[keys->len++] = key;
}

static struct op_error *add_named_key(struct op_keys *keys, const char *name)
{
	op_autostrings struct op_strings known = { 0 };
	for (enum op_key key = 0; key < OP_KEY_COUNT; key++) {
		if (op_streq(name, op_key_name(key))) {
			op_keys_add(keys, key);
			return NULL;
		}
		op_vec_push(&known, op_strdup(op_key_name(key)));
	}
	op_autofree char *list = op_text_join(&known, ", ");
	return op_error_hint(op_error_new("--group-by: unknown key '%s'", name), "The keys are %s.",
			     list);
}

struct op_error *op_keys_parse(const char *list, struct op_keys *keys)
{
	op_autostrings struct op_strings names = { 0 };
	op_text_split(list, ',', &names);
	op_each(name, &names)
		OP_TRY(add_named_key(keys, op_text_trim(*name)));
	return NULL;
}

char *op_value_text(struct op_value value)
{
	switch (value.type) {
	case OP_VALUE_TEXT:
		return op_strdup(value.text);
	case OP_VALUE_NUMBER:
		return op_format("%" PRIu64, value.number);
	case OP_VALUE_SECONDS:
		return op_seconds_text(value.number);
	case OP_VALUE_DATE:
		return op_date_text(value.number);
	case OP_VALUE_ADDRESS:
		return op_format("0x%" PRIx64, value.number);
	case OP_VALUE_LINE:
		return op_format("%s:%" PRIu64, value.text, value.number);
	case OP_VALUE_NULL:
		break;
	}
	return NULL;
}

int op_value_compare(struct op_value a, struct op_value b)
{
	if (a.type != b.type)
		return OP_COMPARE(b.type, a.type);
	return (a.text == b.text ? 0 : strcmp(a.text, b.text)) ?: OP_COMPARE(a.number, b.number);
}
