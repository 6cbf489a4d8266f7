// What each key of --group-by is called, and where its value comes from.
#include "pp/query/key.h"

#include <inttypes.h>

#include "libop/base/buffer.h"
#include "libop/base/text.h"
#include "pp/query/calls.h"
#include "pp/query/names.h"

typedef struct op_value value_fn(struct op_query *query, const struct op_count *count);

static struct op_value number_value(enum op_value_type type, uint64_t number, bool known)
{
	return known ? op_value_of(type, number) : op_value_of_text(NULL);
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
	struct op_value value = op_value_of_text(image->name ? image->name : "[unknown]");
	value.number = image->kind == OP_IMAGE_FILE ? op_query_image(query, index) : 0;
	return value;
}

static struct op_value image_value(struct op_query *query, const struct op_count *count)
{
	return name_of_image(query, leaf_index(query, count));
}

static struct op_value build_id_value(struct op_query *query, const struct op_count *count)
{
	return op_value_of_text(leaf(query, count)->build_id);
}

static struct op_value symbol_value(struct op_query *query, const struct op_count *count)
{
	return op_value_of_text(
		op_query_function_name(query, op_query_function_at(query, count->stack)));
}

static struct op_value function_value(struct op_query *query, const struct op_count *count)
{
	struct op_calls calls = op_query_calls(query, count->stack);
	return op_value_of_text(op_query_call_name(query, count->stack, op_vec_last(&calls)));
}

static struct op_value name_of_line(struct op_query *query, struct op_location location)
{
	const char *file = op_pool_intern(&query->profile.pool, location.file);
	return file ? (struct op_value){ OP_VALUE_LINE, file, { location.line } }
		    : op_value_of_text(NULL);
}

static struct op_value line_value(struct op_query *query, const struct op_count *count)
{
	return name_of_line(query, op_query_location(query, count->stack));
}

static struct op_value address_value(struct op_query *query, const struct op_count *count)
{
	return number_value(OP_VALUE_ADDRESS, op_query_address(query, count->stack),
			    leaf(query, count)->kind != OP_IMAGE_UNKNOWN);
}

static struct op_value app_value(struct op_query *query, const struct op_count *count)
{
	if (task(query, count)->app == OP_NONE && leaf(query, count)->mode == OP_MODE_USER)
		return op_value_of_text(NULL);
	return name_of_image(query, op_query_program(query, count->task, leaf_index(query, count)));
}

static struct op_value comm_value(struct op_query *query, const struct op_count *count)
{
	return op_value_of_text(task(query, count)->comm);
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
	return op_value_of_text(op_mode_name(leaf(query, count)->mode));
}

static struct op_value state_value(OP_UNUSED struct op_query *query, const struct op_count *count)
{
	return op_value_of_text(op_state_name(count->attributes.state));
}

static struct op_value cgroup_value(struct op_query *query, const struct op_count *count)
{
	return op_value_of_text(task(query, count)->cgroup);
}

static struct op_value container_value(struct op_query *query, const struct op_count *count)
{
	return op_value_of_text(task(query, count)->container);
}

static struct op_value guest_value(struct op_query *query, const struct op_count *count)
{
	const struct op_image *image = leaf(query, count);
	return number_value(OP_VALUE_NUMBER, image->pid,
			    image->kind == OP_IMAGE_GUEST && image->pid != OP_NONE);
}

static struct op_value host_value(struct op_query *query, const struct op_count *count)
{
	return op_value_of_text(op_query_origin(query, task(query, count)->origin)->host);
}

static struct op_value timestamp_value(struct op_query *query, const struct op_count *count)
{
	if (count->slice == OP_NONE)
		return op_value_of_text(NULL);
	return number_value(OP_VALUE_DATE, op_profile_slice(&query->profile, count->slice)->start,
			    true);
}

static struct op_value time_value(struct op_query *query, const struct op_count *count)
{
	return number_value(OP_VALUE_SECONDS, timestamp_value(query, count).number - query->start,
			    count->slice != OP_NONE);
}

static struct op_value process_value(struct op_query *query, const struct op_count *count)
{
	return op_value_of_text(task(query, count)->process ?: task(query, count)->comm);
}

static const struct {
	const char *name;
	value_fn *value;
	unsigned needs; // enum op_needs.
	bool varies_in_stack;
} key_table[OP_KEY_COUNT] = {
	[OP_KEY_IMAGE] = { "image", image_value, OP_NEEDS_IMAGE, true },
	[OP_KEY_BUILD_ID] = { "build-id", build_id_value, OP_NEEDS_IMAGE, true },
	[OP_KEY_SYMBOL] = { "symbol", symbol_value, OP_NEEDS_FUNCTION, true },
	[OP_KEY_FUNCTION] = { "function", function_value, OP_NEEDS_UNNAMED, true },
	[OP_KEY_LINE] = { "line", line_value, OP_NEEDS_ADDRESS, true },
	[OP_KEY_ADDRESS] = { "address", address_value, OP_NEEDS_ADDRESS, true },
	[OP_KEY_APP] = { "app", app_value, OP_NEEDS_PROGRAM | OP_NEEDS_IMAGE },
	[OP_KEY_COMM] = { "comm", comm_value, OP_NEEDS_PROGRAM },
	[OP_KEY_TGID] = { "tgid", tgid_value, OP_NEEDS_TGID },
	[OP_KEY_PID] = { "pid", tgid_value, OP_NEEDS_TGID },
	[OP_KEY_TID] = { "tid", tid_value, OP_NEEDS_TID },
	[OP_KEY_CPU] = { "cpu", cpu_value, OP_NEEDS_CPU },
	[OP_KEY_MODE] = { "mode", mode_value, OP_NEEDS_IMAGE },
	[OP_KEY_STATE] = { "state", state_value, OP_NEEDS_STATE },
	[OP_KEY_CGROUP] = { "cgroup", cgroup_value, OP_NEEDS_PROGRAM },
	[OP_KEY_CONTAINER] = { "container", container_value, OP_NEEDS_PROGRAM },
	[OP_KEY_GUEST] = { "guest", guest_value, OP_NEEDS_IMAGE },
	[OP_KEY_HOST] = { "host", host_value, OP_NEEDS_PROGRAM },
	[OP_KEY_TIME] = { "time", time_value, OP_NEEDS_TIME },
	[OP_KEY_TIMESTAMP] = { "timestamp", timestamp_value, OP_NEEDS_TIME },
	[OP_KEY_PROCESS] = { "process", process_value, OP_NEEDS_PROGRAM },
};

const char *op_key_name(enum op_key key)
{
	return key_table[key].name;
}

bool op_key_varies_in_stack(enum op_key key)
{
	return key_table[key].varies_in_stack;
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

struct op_value op_key_value_of_call(struct op_query *query, enum op_key key,
				     const struct op_count *count, size_t depth)
{
	if (key == OP_KEY_FUNCTION)
		return op_value_of_text(op_query_call_name(
			query, count->stack, &op_query_calls(query, count->stack).at[depth]));
	if (key == OP_KEY_LINE)
		return name_of_line(query, op_query_call_location(query, count->stack, depth));
	return op_key_value(query, key, count);
}

size_t op_keys_find(const struct op_keys *keys, enum op_key key)
{
	size_t i = 0;
	while (i < keys->len && keys->at[i] != key)
		i++;
	return i;
}

bool op_keys_have(const struct op_keys *keys, enum op_key key)
{
	return op_keys_find(keys, key) < keys->len;
}

void op_keys_add(struct op_keys *keys, enum op_key key)
{
	if (!op_keys_have(keys, key))
		keys->at[keys->len++] = key;
}

struct op_keys op_keys_filter(const struct op_keys *keys, bool varying)
{
	struct op_keys kept = { 0 };
	for (size_t i = 0; i < keys->len; i++)
		if (op_key_varies_in_stack(keys->at[i]) == varying)
			op_keys_add(&kept, keys->at[i]);
	return kept;
}

static struct op_error *add_named_key(struct op_keys *keys, const char *name)
{
	op_autostrings struct op_strings known = { 0 };
	for (enum op_key key = 0; key < OP_KEY_PROCESS; key++) {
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
