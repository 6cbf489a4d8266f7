// Adding up the counts' leaves by file and address.
#include "pp/query/hot-code.h"

#include "pp/query/names.h"

static int by_address(const void *left, const void *right, OP_UNUSED void *context)
{
	const struct op_hot_address *a = left, *b = right;
	return OP_COMPARE(a->image, b->image) ?: OP_COMPARE(a->address, b->address);
}

static void merge_neighbours(struct op_hot_code *code)
{
	size_t kept = 0;
	op_each(hot, &code->addresses) {
		struct op_hot_address *last = kept ? &code->addresses.at[kept - 1] : NULL;
		if (last && !by_address(last, hot, NULL)) {
			last->samples += hot->samples;
			last->in_program |= hot->in_program;
		} else {
			code->addresses.at[kept++] = *hot;
		}
	}
	code->addresses.len = kept;
}

struct op_error *op_query_hot_code(struct op_query *query, struct op_hot_code *code)
{
	const struct op_profile *profile = &query->profile;
	op_each(count, &query->counts) {
		uint32_t image = op_profile_frame(profile, count->stack)->image;
		if (op_profile_image(profile, image)->kind != OP_IMAGE_FILE ||
		    count->attributes.state != OP_STATE_RUNNING)
			continue;
		const struct op_function *function =
			op_query_function(query, op_query_function_at(query, count->stack));
		if (!function->symbol)
			continue;
		const struct op_event *event = op_profile_event(profile, count->event);
		if (code->event && code->event != event)
			return op_error_hint(
				op_error_new(
					"this format holds one event, and %s and %s are selected",
					code->event->name, event->name),
				"Choose one with event:NAME or count:COUNT.");
		code->event = event;
		uint32_t app = op_profile_task(profile, count->task)->app;
		op_vec_push(&code->addresses,
			    { function->symbol, function->table,
			      op_query_address(query, count->stack), count->samples,
			      function->image,
			      app != OP_NONE && op_query_image(query, app) == function->image });
	}
	if (!code->event)
		return op_error_hint(
			op_error_new(
				"no selected sample is in a named function of a program or a library"),
			"Profile a build that has not been stripped.");
	op_vec_sort(&code->addresses, by_address, NULL);
	merge_neighbours(code);
	return NULL;
}
