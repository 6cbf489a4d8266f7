/*
 * Counting calls. Each stack is walked from its leaf, and adds its amount to every call on the way.
 * Stacks are sorted into runs that share a class and an application, so that within a run a call's
 * amount is kept in an array, and reaches the tables only once, at the run's end.
 */
#include "pp/query/callgraph.h"

struct stack_key {
	uint32_t class, app, origin; // Stacks that agree in these give the same rows for one call.
	uint32_t stack;
};

struct stack {
	struct op_amount amount;
	uint32_t task; // Any of those that it was seen in.
};

struct call_key {
	uint32_t caller, callee;
};

struct call {
	struct op_amount amount; // In the current run of stacks.
	size_t last_stack; // The number of the last stack that counted it.
};

struct walk {
	struct op_query *query;
	struct OP_MAP(struct stack_key, struct stack) stacks;
	struct OP_MAP(struct call_key, struct call) calls;
	struct op_u32s touched; // The calls that have an amount.
	uint32_t *frame_calls; // By frame: the call that made it plus 1, or 0 until it is known.
	size_t stacks_walked;
};

static void walk_free(struct walk *walk)
{
	op_map_free(&walk->stacks);
	op_map_free(&walk->calls);
	op_vec_free(&walk->touched);
	free(walk->frame_calls);
}

static void collect_stacks(struct walk *walk, const struct op_classes *classes,
			   const struct op_counts *counts)
{
	const struct op_profile *profile = &walk->query->profile;
	op_each(count, counts) {
		if (!op_frame_has_caller(op_profile_frame(profile, count->stack)))
			continue;
		uint32_t class = op_classes_of(walk->query, classes, count);
		if (class == OP_NONE)
			continue;
		const struct op_task *task = op_profile_task(profile, count->task);
		struct stack *stack = op_map_slot(&walk->stacks,
						  { class, task->app, task->origin, count->stack });
		op_amount_add(&stack->amount, op_amount_of(count));
		stack->task = count->task;
	}
}

static int compare_runs(const void *left, const void *right, OP_UNUSED void *context)
{
	return memcmp(left, right, offsetof(struct stack_key, stack));
}

static uint32_t call_of(struct walk *walk, uint32_t frame, uint32_t caller)
{
	if (!walk->frame_calls[frame]) {
		struct call_key key = { op_query_function_at(walk->query, caller),
					op_query_function_at(walk->query, frame) };
		walk->frame_calls[frame] = 1 + op_map_intern(&walk->calls, key);
	}
	return walk->frame_calls[frame] - 1;
}

static void walk_stack(struct walk *walk, uint32_t frame, struct op_amount amount)
{
	const struct op_profile *profile = &walk->query->profile;
	size_t number = ++walk->stacks_walked;
	while (op_frame_has_caller(op_profile_frame(profile, frame))) {
		uint32_t caller = op_profile_frame(profile, frame)->caller;
		uint32_t index = call_of(walk, frame, caller);
		struct call *call = &walk->calls.at[index].value;
		if (!call->amount.samples)
			op_vec_push(&walk->touched, index);
		if (call->last_stack != number)
			op_amount_add(&call->amount, amount);
		call->last_stack = number;
		frame = caller;
	}
}

static struct op_subject end_of_call(struct op_query *query, uint32_t task, uint32_t function)
{
	uint32_t image = op_query_function(query, function)->image;
	return (struct op_subject){ .app = op_query_app(query, task, image), .item = function };
}

static struct op_subject seen_from(struct op_subject near, struct op_subject far)
{
	near.detail = (uint64_t)far.app << 32 | far.item;
	return near;
}

// OProfile shows no call from code that it has no symbol for.
static bool may_call(const struct op_query *query, uint32_t index)
{
	const struct op_function *function = op_query_function(query, index);
	return function->symbol ||
	       !(op_profile_image(&query->profile, function->image)->flags & OP_IMAGE_LEGACY);
}

static void end_run(struct walk *walk, uint32_t class, uint32_t task, struct op_callgraph *graph)
{
	op_each(index, &walk->touched) {
		struct call_key key = walk->calls.at[*index].key;
		struct op_amount *amount = &walk->calls.at[*index].value.amount;
		struct op_subject caller = end_of_call(walk->query, task, key.caller);
		struct op_subject callee = end_of_call(walk->query, task, key.callee);
		if (may_call(walk->query, key.caller)) {
			op_table_add(&graph->callers, seen_from(callee, caller), class, *amount);
			op_table_add(&graph->callees, seen_from(caller, callee), class, *amount);
		}
		*amount = (struct op_amount){ 0 };
	}
	walk->touched.len = 0;
}

void op_callgraph_build(struct op_query *query, const struct op_classes *classes,
			struct op_callgraph *graph)
{
	op_scoped(walk_free) struct walk walk = {
		.query = query,
		.frame_calls = op_calloc(query->profile.frames.len, sizeof(uint32_t)),
	};
	collect_stacks(&walk, classes, &query->counts);
	collect_stacks(&walk, classes, &query->profile.arcs);
	op_map_drop_index(&walk.stacks);
	op_vec_sort(&walk.stacks, compare_runs, NULL);
	op_each(entry, &walk.stacks) {
		walk_stack(&walk, entry->key.stack, entry->value.amount);
		if (entry == op_vec_last(&walk.stacks) || compare_runs(entry, entry + 1, NULL))
			end_run(&walk, entry->key.class, entry->value.task, graph);
	}
	op_table_finish(&graph->callers);
	op_table_finish(&graph->callees);
}

void op_callgraph_free(struct op_callgraph *graph)
{
	op_table_free(&graph->callers);
	op_table_free(&graph->callees);
}
