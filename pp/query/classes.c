// The columns of OProfile's reports, and the rows under them.
#include "pp/query/classes.h"

#include <errno.h>

#include "libop/base/buffer.h"

static bool differ_only_in_mask(const struct op_event *a, const struct op_event *b)
{
	return a->name == b->name && a->count == b->count && a->flags == b->flags;
}

static void merge_events(const struct op_query *query, struct op_classes *classes)
{
	const struct op_profile *profile = &query->profile;
	uint32_t *into = op_vec_extend(&classes->events, profile->events.len);
	uint32_t *masks = op_vec_extend(&classes->masks, profile->events.len);
	op_each(index, &query->events) {
		const struct op_event *event = op_profile_event(profile, *index);
		const uint32_t *first =
			query->options->merge & OP_MERGE_UNIT_MASK ? query->events.at : index;
		while (!differ_only_in_mask(op_profile_event(profile, *first), event))
			first++;
		into[*index] = *first;
		masks[*first] |= event->unit_mask;
	}
}

static struct op_class class_of(const struct op_query *query, const struct op_classes *classes,
				const struct op_count *count)
{
	const struct op_task *task = op_profile_task(&query->profile, count->task);
	unsigned separate = op_query_origin(query, task->origin)->separate;
	unsigned merge = query->options->merge;
	bool threads = separate & OP_SEPARATE_THREAD;
	bool cpus = (separate & OP_SEPARATE_CPU) && count->cpu != OP_NO_CPU;
	return (struct op_class){
		.event = classes->events.at[count->event],
		.tgid = threads && !(merge & OP_MERGE_TGID) ? task->tgid : OP_NONE,
		.tid = threads && !(merge & OP_MERGE_TID) ? task->tid : OP_NONE,
		.cpu = cpus && !(merge & OP_MERGE_CPU) ? count->cpu : OP_NONE,
	};
}

int op_events_compare(const struct op_query *query, uint32_t left, uint32_t right)
{
	const struct op_event *a = op_profile_event(&query->profile, left);
	const struct op_event *b = op_profile_event(&query->profile, right);
	if (left == right || a->unit_mask != b->unit_mask)
		return OP_COMPARE(a->unit_mask, b->unit_mask);
	// OProfile compared the counts as they stand in its file names.
	op_autofree char *a_text = op_format("%s\1%llu", a->name, (unsigned long long)a->count);
	op_autofree char *b_text = op_format("%s\1%llu", b->name, (unsigned long long)b->count);
	return strcmp(a_text, b_text) ?: OP_COMPARE(left, right);
}

static int compare_classes(const void *left, const void *right, void *query)
{
	const struct op_class *a = left, *b = right;
	int order = OP_COMPARE(a->cpu, b->cpu) ?: OP_COMPARE(a->tgid, b->tgid);
	order = order ?: OP_COMPARE(a->tid, b->tid);
	return order ?: op_events_compare(query, a->event, b->event);
}

void op_classes_find(const struct op_query *query, struct op_classes *classes)
{
	merge_events(query, classes);
	const struct op_count *previous = NULL; // Counts come in runs of one class.
	op_each(count, &query->counts) {
		if (!previous || count->task != previous->task || count->event != previous->event ||
		    count->cpu != previous->cpu)
			*op_map_slot(&classes->index, class_of(query, classes, count)) = 0;
		previous = count;
	}
	op_each(entry, &classes->index)
		op_vec_push(&classes->list, entry->key);
	op_vec_sort(&classes->list, compare_classes, query);
	for (uint32_t i = 0; i < classes->list.len; i++)
		*op_map_slot(&classes->index, classes->list.at[i]) = i;
}

uint32_t op_classes_of(const struct op_query *query, const struct op_classes *classes,
		       const struct op_count *count)
{
	const uint32_t *index = op_map_find(&classes->index, class_of(query, classes, count));
	return index ? *index : OP_NONE;
}

static const struct {
	const char *name, *remedy;
} axes[] = {
	[OP_AXIS_EVENT] = { "event", "event:, count: or unit-mask:" },
	[OP_AXIS_TGID] = { "tgid", "tgid: or --merge tgid" },
	[OP_AXIS_TID] = { "tid", "tid: or --merge tid" },
	[OP_AXIS_CPU] = { "cpu", "cpu: or --merge cpu" },
};

static unsigned varying_axes(const struct op_classes *classes)
{
	const struct op_class *first = classes->list.at;
	unsigned varying = 0;
	bool single_threaded = true;
	op_each(class, &classes->list) {
		varying |= (unsigned)(class->event != first->event) << OP_AXIS_EVENT |
			   (unsigned)(class->tgid != first->tgid) << OP_AXIS_TGID |
			   (unsigned)(class->tid != first->tid) << OP_AXIS_TID |
			   (unsigned)(class->cpu != first->cpu) << OP_AXIS_CPU;
		single_threaded &= class->tgid == class->tid;
	}
	return single_threaded ? varying & ~(1U << OP_AXIS_TGID) : varying;
}

char *op_class_title(const struct op_query *query, const struct op_class *class, enum op_axis axis)
{
	if (axis == OP_AXIS_EVENT) {
		const struct op_event *event = op_profile_event(&query->profile, class->event);
		return op_format("%s:%llu", event->name, (unsigned long long)event->count);
	}
	uint32_t id = axis == OP_AXIS_TGID  ? class->tgid
		      : axis == OP_AXIS_TID ? class->tid
					    : class->cpu;
	return id == OP_NONE ? op_format("%s:all", axes[axis].name)
			     : op_format("%s:%u", axes[axis].name, id);
}

static struct op_error *conflict(const struct op_query *query, const struct op_classes *classes,
				 enum op_axis shown, enum op_axis other)
{
	const size_t most_listed = 20;
	op_autostrings struct op_strings titles = { 0 };
	op_autovec struct op_buffer list = { 0 };
	op_each(class, &classes->list) {
		op_autofree char *title = op_class_title(query, class, shown);
		if (titles.len == most_listed || op_strings_contain(&titles, title))
			continue;
		op_buffer_printf(&list, "%s,", title);
		op_vec_push(&titles, op_steal(&title));
	}
	return op_error_legacy("%s error: Already displaying results for parameter %s with values:"
			       "\n%s\nwhich conflicts with parameter %s.\nSuggestion: specify %s",
			       program_invocation_short_name, axes[shown].name,
			       op_buffer_text(&list), axes[other].name, axes[shown].remedy);
}

struct op_error *op_classes_axis(const struct op_query *query, const struct op_classes *classes,
				 enum op_axis *ret)
{
	unsigned varying = varying_axes(classes), others = varying & (varying - 1);
	enum op_axis axis = varying ? (enum op_axis)__builtin_ctz(varying) : OP_AXIS_EVENT;
	if (others)
		return conflict(query, classes, axis, (enum op_axis)__builtin_ctz(others));
	*ret = axis;
	return NULL;
}

void op_classes_free(struct op_classes *classes)
{
	op_vec_free(&classes->list);
	op_vec_free(&classes->masks);
	op_vec_free(&classes->events);
	op_map_free(&classes->index);
}

void op_table_add_counts(struct op_table *table, struct op_query *query,
			 const struct op_classes *classes, enum op_row_level level)
{
	op_each(count, &query->counts) {
		uint32_t image = op_profile_frame(&query->profile, count->stack)->image;
		struct op_subject subject = {
			.app = op_query_app(query, count->task, image),
			.item = level == OP_BY_IMAGE ? op_query_image(query, image)
						     : op_query_function_at(query, count->stack),
			.detail =
				level == OP_BY_ADDRESS ? op_query_address(query, count->stack) : 0,
		};
		uint32_t class = classes->list.len == 1 ? 0 : op_classes_of(query, classes, count);
		op_table_add(table, subject, class, op_amount_of(count));
	}
}
