// Turns each address of a sample into an image and an offset, unwinding the user stack if need be.
#include "libop/record/stack.h"

#include <elf.h>

#include "libop/record/mixed.h"

#define XEN_START UINT64_C(0xffff800000000000)
#define XEN_END UINT64_C(0xffff880000000000)

static bool is_xen(const struct op_recorder *recorder, uint64_t address)
{
	return recorder->config.machine == EM_X86_64 && address >= XEN_START && address < XEN_END;
}

enum op_mode op_sample_mode(const struct op_recorder *recorder, const struct op_sample *sample)
{
	return sample->mode == OP_MODE_KERNEL && is_xen(recorder, sample->ip) ? OP_MODE_HYPERVISOR
									      : sample->mode;
}

static void push(const struct op_stack_walk *walk, struct op_object *object, uint64_t offset)
{
	struct op_recorder *recorder = walk->recorder;
	op_vec_push(&recorder->stack, { offset, op_recorder_image(recorder, object), OP_NONE });
}

static void push_user(const struct op_stack_walk *walk, const struct op_mapping *mapping,
		      uint64_t offset)
{
	struct op_recorder *recorder = walk->recorder;
	if (!op_object_may_be_generated(mapping->object)) {
		push(walk, mapping->object, offset);
		return;
	}
	uint64_t address = op_mapping_address(mapping, offset);
	op_vec_push(&recorder->stack, op_jitted_frame(recorder, walk->process, mapping, address,
						      walk->sample->time, NULL));
}

void op_stack_push_unknown(const struct op_stack_walk *walk, enum op_mode mode)
{
	walk->recorder->stats.unmapped += !walk->recorder->stack.len;
	push(walk, op_recorder_placeholder(walk->recorder, OP_IMAGE_UNKNOWN, mode, 0), 0);
}

// Ask the host once for each kernel function that is hit, and put its name in the profile.
static const struct op_mapping *discover_kernel_code(struct op_recorder *recorder, uint64_t address,
						     uint64_t time)
{
	struct op_kernel_code code = { 0 };
	if (!recorder->host->kernel_code ||
	    !recorder->host->kernel_code(recorder->host, address, time, &code))
		return NULL;
	if (code.name)
		op_profile_add_label(
			recorder->profile,
			(struct op_label){
				.image = op_recorder_image(recorder, code.mapping.object),
				.offset = code.mapping.offset,
				.size = code.mapping.end - code.mapping.start,
				.name = code.name,
			});
	op_maps_add(&recorder->kernel_functions, code.mapping);
	return op_maps_find(&recorder->kernel_functions, address);
}

static void push_kernel(const struct op_stack_walk *walk, uint64_t address)
{
	struct op_recorder *recorder = walk->recorder;
	const struct op_mapping *mapping = op_maps_find(&recorder->kernel, address);
	mapping = mapping ? mapping : op_maps_find(&recorder->kernel_functions, address);
	mapping = mapping ? mapping : discover_kernel_code(recorder, address, walk->sample->time);
	if (!mapping) {
		op_stack_push_unknown(walk, OP_MODE_KERNEL);
		return;
	}
	// With nothing to count from, an offset would be a kernel address, which we never store.
	const struct op_image *image = &mapping->object->image;
	bool baseless = image->kind == OP_IMAGE_KERNEL && !image->anchor && !image->start;
	push(walk, mapping->object, baseless ? 0 : op_mapping_offset(mapping, address));
}

const struct op_mapping *op_stack_mapping(const struct op_stack_walk *walk, uint64_t address)
{
	if (walk->sample->time < walk->recorder->changes_lost_until)
		return NULL;
	return op_recorder_mapping(walk->recorder, walk->process, address);
}

static void push_address(const struct op_stack_walk *walk, enum op_mode mode, uint64_t address)
{
	struct op_recorder *recorder = walk->recorder;
	const struct op_mapping *mapping =
		mode == OP_MODE_USER ? op_stack_mapping(walk, address) : NULL;
	if (mapping)
		push_user(walk, mapping, op_mapping_offset(mapping, address));
	else if (mode == OP_MODE_GUEST_KERNEL || mode == OP_MODE_GUEST_USER)
		push(walk,
		     op_recorder_placeholder(recorder, OP_IMAGE_GUEST, mode, walk->process->pid),
		     address);
	else if (mode != OP_MODE_USER && is_xen(recorder, address))
		push(walk, op_recorder_placeholder(recorder, OP_IMAGE_XEN, OP_MODE_HYPERVISOR, 0),
		     address);
	else if (mode == OP_MODE_KERNEL)
		push_kernel(walk, address);
	else
		op_stack_push_unknown(walk, mode);
}

static void push_kernel_chain(const struct op_stack_walk *walk)
{
	struct op_cursor chain = walk->sample->kernel_chain;
	op_cursor_u64(&chain); // The interrupted address, for which the sample's own stands.
	while (op_cursor_left(&chain))
		push_address(walk, OP_MODE_KERNEL, op_cursor_u64(&chain) - 1);
}

// The unwinder knows a mapping by its index among the process's.
static bool find_code(void *context, uint64_t address, struct op_code *ret)
{
	const struct op_stack_walk *walk = context;
	const struct op_mapping *mapping = op_stack_mapping(walk, address);
	if (!mapping)
		return false;
	*ret = (struct op_code){
		.cfi = mapping->object->cfi,
		.start = mapping->start,
		.end = mapping->end,
		.offset = mapping->offset,
		.image = (uint32_t)(mapping - walk->process->maps.at),
		.generated = mapping->object->image.kind == OP_IMAGE_ANON,
	};
	return true;
}

static size_t read_code(void *context, uint64_t address, uint8_t *out, size_t size)
{
	const struct op_stack_walk *walk = context;
	struct op_host *host = walk->recorder->host;
	return host->read_code(host, walk->sample, address, out, size);
}

static struct op_last_stack *last_stack_of(const struct op_stack_walk *walk)
{
	struct op_recorder *recorder = walk->recorder;
	if (!recorder->last_stacks)
		recorder->last_stacks = op_calloc(OP_LAST_STACKS, sizeof(*recorder->last_stacks));
	return &recorder->last_stacks[walk->sample->tid % OP_LAST_STACKS];
}

static struct op_trail *trail_of(const struct op_stack_walk *walk)
{
	struct op_last_stack *last = last_stack_of(walk);
	const struct op_process *process = walk->process;
	uint64_t mappings = (uint64_t)process->version << 32 | process->map_changes;
	if (last->process != process->serial || last->mappings != mappings ||
	    last->is_32bit != walk->sample->is_32bit)
		last->trail.len = 0;
	last->process = process->serial;
	last->mappings = mappings;
	last->is_32bit = walk->sample->is_32bit;
	return &last->trail;
}

bool op_stack_unwind(struct op_stack_walk *walk, const struct op_registers *start,
		     struct op_generated_frame *generated)
{
	struct op_recorder *recorder = walk->recorder;
	const struct op_sample *sample = walk->sample;
	const struct op_unwinder unwinder = {
		.method = recorder->config.unwind,
		.depth = recorder->config.depth,
		.find = find_code,
		.context = walk,
		.rules = &recorder->rules,
		.trail = trail_of(walk),
		.read_code = recorder->host->read_code ? read_code : NULL,
		// A JIT reuses addresses without a word, so what is inferred lasts about 4 seconds.
		.code_version = sample->time >> 32 << 32 | sample->pid,
		.first_generated = generated,
	};
	const struct op_unwind_sample input = {
		.machine = recorder->config.machine,
		.is_32bit = sample->is_32bit,
		.register_mask = sample->register_mask,
		.registers = sample->registers,
		.stack = sample->stack,
		.stack_address = sample->stack_address,
		.second_stack = sample->second_stack,
		.second_stack_address = sample->second_stack_address,
		.chain = sample->user_chain,
		.chain_cut = sample->chain_cut,
		.sampled_ip = !start && sample->mode == OP_MODE_USER ? sample->ip : 0,
	};
	recorder->unwound.len = 0;
	return op_unwind_from(&unwinder, &input, start, &recorder->unwound);
}

void op_stack_push_unwound(const struct op_stack_walk *walk, size_t first, size_t end)
{
	struct op_recorder *recorder = walk->recorder;
	const struct op_unwound *frames = recorder->unwound.at;
	for (size_t i = first; i < end;) {
		const struct op_unwound *frame = &frames[i++];
		if (frame->image == OP_UNWOUND_UNKNOWN) {
			op_stack_push_unknown(walk, OP_MODE_USER);
			continue;
		}
		const struct op_mapping *mapping = &walk->process->maps.at[frame->image];
		push_user(walk, mapping, frame->offset);
		if (op_object_may_be_generated(mapping->object))
			continue;
		// Its callers are mostly in the same file.
		for (uint32_t image = op_vec_last(&recorder->stack)->image;
		     i < end && frames[i].image == frame->image; i++)
			op_vec_push(&recorder->stack, { frames[i].offset, image, OP_NONE });
	}
}

bool op_stack_push_native(struct op_stack_walk *walk, bool skip_first)
{
	bool whole = op_stack_unwind(walk, NULL, NULL);
	op_stack_push_unwound(walk, skip_first, walk->recorder->unwound.len);
	return whole;
}

// Returns whether the stack is whole.
static bool push_callers(struct op_stack_walk *walk, enum op_mode mode)
{
	if (mode == OP_MODE_GUEST_KERNEL || mode == OP_MODE_GUEST_USER)
		return true; // Their chains are the host's, or empty.
	bool in_user = mode == OP_MODE_USER;
	if (!in_user)
		push_kernel_chain(walk);
	return walk->answer ? op_mixed_push_frames(walk, in_user)
			    : op_stack_push_native(walk, in_user);
}

// The outer frames that the thread's last stack had too need not be looked up. Returns the leaf.
static struct op_frame add_callers(const struct op_stack_walk *walk, bool whole)
{
	struct op_recorder *recorder = walk->recorder;
	__typeof__(last_stack_of(walk)->callers) *known = &last_stack_of(walk)->callers;
	struct op_frame *frame = op_vec_last(&recorder->stack), *leaf = recorder->stack.at;
	frame->caller = whole ? OP_NONE : OP_TRUNCATED;
	size_t shared = 0;
	for (; frame > leaf && shared < known->len; frame--) {
		const struct op_frame *same = &known->at[shared].frame;
		if (frame->offset != same->offset || frame->image != same->image ||
		    (!shared && frame->caller != same->caller))
			break;
		frame[-1].caller = known->at[shared++].index;
	}
	for (known->len = shared; frame > leaf; frame--) {
		frame[-1].caller = op_profile_add_frame(recorder->profile, *frame);
		if (known->len < OP_TRAIL_FRAMES)
			op_vec_push(known, { *frame, frame[-1].caller });
	}
	return *leaf;
}

struct op_frame op_sample_stack(struct op_recorder *recorder, const struct op_sample *sample,
				struct op_process *process, enum op_mode mode)
{
	struct op_stack_walk walk = { recorder, process, sample };
	recorder->stack.len = 0;
	if (process->reader)
		op_mixed_prepare(&walk);
	if (recorder->waiting)
		return (struct op_frame){ 0 };
	if (!process->reader || !op_mixed_push_leaf(&walk))
		push_address(&walk, mode, sample->ip);
	if (!sample->kernel_chain.size && !sample->user_chain.size && !sample->registers.size &&
	    !sample->chain_cut) // By its members, as they were stored: one wide load would stall.
		return (struct op_frame){ recorder->stack.at->offset, recorder->stack.at->image,
					  OP_NONE };
	bool whole = push_callers(&walk, mode);
	if (recorder->waiting)
		return recorder->stack.at[0];
	if (recorder->stack.len > recorder->config.depth) {
		recorder->stack.len = recorder->config.depth;
		whole = false;
	}
	recorder->stats.truncated += !whole;

	return add_callers(&walk, whole);
}

void op_last_stacks_free(struct op_recorder *recorder)
{
	for (size_t i = 0; recorder->last_stacks && i < OP_LAST_STACKS; i++) {
		op_vec_free(&recorder->last_stacks[i].trail);
		op_vec_free(&recorder->last_stacks[i].callers);
	}
	free(op_steal(&recorder->last_stacks));
}
