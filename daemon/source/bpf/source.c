// The BPF source: what its programs are asked for, and the way of their captures to the recorder.
#include "daemon/source/bpf/source.h"

#include <elf.h>
#include <errno.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include "daemon/source/bpf/programs.h"
#include "daemon/source/bpf/ring.h"
#include "daemon/source/bpf/sweep.h"
#include "daemon/source/decode.h"
#include "daemon/source/rings.h"
#include "libop/base/clock.h"
#include "libop/event/open.h"
#include "libop/image/binary.h"
#include "libop/perf/convert.h"

#define MIB ((size_t)1 << 20)
#define DEFAULT_STACK_LIMIT MIB
#define ALL_BUFFERS (128 * MIB) // With very many CPUs, the default limit shrinks to fit in this.
#define RING_PER_CPU (4 * MIB)
#define RING_PER_CPU_WITHOUT_COPIES MIB
#define LARGEST_RING (256 * MIB)
#define SWEEP_RING (2 * MIB) // Or more, for large stacks. A sweep pauses when it is full.
#define LONGEST_SILENCE (60 * OP_SECOND) // Of a wait that is still going on.
#define PYTHON_SWEEP_INTERVAL (50 * OP_MILLISECOND)
#define PYTHON_SWEEP_INTERVAL_PER_THREAD (OP_MILLISECOND / 20) // Each takes about 1 µs to visit.
#define SHORTEST_PYTHON_WAIT (10 * OP_MILLISECOND)
#define CACHE_LINE 64
#define MOST_PREFETCHED 16384
#define MOST_EVENTS_PER_FEED 2048
#define FALLBACK_RING (2 * MIB) // An event's own ring, which now gets next to nothing.

struct bpf_source {
	struct op_sample_source source;
	struct op_source_context *context;
	struct op_bpf_programs *programs;
	struct op_bpf_ring ring;
	struct op_rings_hooks hooks;
	struct op_wall wall;
	struct op_bpf_sweeper *sweeper; // Only with WALL.
	bool samples_everyone;
	bool following; // Threads, on and off the CPUs.
	bool has_followed;
	uint64_t collected_until, next_python_sweep;
	struct capture_handler {
		struct op_handler handler;
		struct bpf_source *owner;
	} captures;
	struct python_capturer {
		struct op_capturer capturer;
		struct bpf_source *owner;
		struct OP_MAP(uint64_t, uint32_t) processes; // By address space.
	} pythons;
};

static bool add_python(struct op_capturer *capturer, uint64_t address_space,
		       const struct op_python_layout *layout)
{
	struct python_capturer *pythons = (struct python_capturer *)capturer;
	if (!op_bpf_programs_set_python(pythons->owner->programs, address_space, layout))
		return false;
	++*op_map_slot(&pythons->processes, address_space);
	return true;
}

static void remove_python(struct op_capturer *capturer, uint64_t address_space)
{
	struct python_capturer *pythons = (struct python_capturer *)capturer;
	if (--*op_map_slot(&pythons->processes, address_space))
		return;
	op_map_remove(&pythons->processes, address_space);
	op_bpf_programs_set_python(pythons->owner->programs, address_space, NULL);
}

static void take_capture(struct op_handler *handler, const struct op_queued *entry)
{
	struct bpf_source *bpf = ((struct capture_handler *)handler)->owner;
	// The next capture lies just behind, and was written on another CPU or long ago.
	for (size_t ahead = 0; ahead < OP_MIN(entry->size, MOST_PREFETCHED); ahead += CACHE_LINE)
		__builtin_prefetch(entry->data + entry->size + ahead);
	const struct op_capture *capture = (const void *)entry->data;
	if (capture->kind != OP_CAPTURE_SAMPLE) {
		op_wall_count_capture(&bpf->wall, capture);
		return;
	}
	const struct op_sample sample = op_capture_decode(capture, capture->size);
	op_recorder_sample(bpf->context->recorder, &sample);
}

static void enable(struct op_sample_source *source, bool sampling)
{
	struct bpf_source *bpf = (struct bpf_source *)source;
	if (!bpf->sweeper || sampling == bpf->following)
		return;
	bpf->following = sampling;
	if (!sampling) {
		op_bpf_programs_unhook(bpf->programs);
		return;
	}
	if (bpf->has_followed) {
		op_bpf_sweep(bpf->sweeper, (struct op_bpf_sweep){ .mode = OP_BPF_SWEEP_FORGET });
		op_auto(op_error) err = op_bpf_programs_hook(bpf->programs);
		if (err)
			op_warn("%s; WALL will be wrong", op_error_message(err));
	}
	bpf->has_followed = true;
	op_bpf_sweep(bpf->sweeper, (struct op_bpf_sweep){ .mode = OP_BPF_SWEEP_ADOPT });
}

static void flush(struct op_sample_source *source, uint64_t now, enum op_flush_kind kind)
{
	struct bpf_source *bpf = (struct bpf_source *)source;
	if (bpf->following)
		op_bpf_sweep(bpf->sweeper,
			     (struct op_bpf_sweep){ now, op_wall_shortest_ongoing(kind),
						    .mode = OP_BPF_SWEEP_REPORT });
	if (kind == OP_FLUSH_THOROUGH)
		op_wall_forget(&bpf->wall, now - OP_MIN(now, LONGEST_SILENCE));
}

static enum op_activity collect(struct op_sample_source *source, uint64_t limit)
{
	struct bpf_source *bpf = (struct bpf_source *)source;
	bpf->collected_until = limit;
	if (bpf->sweeper)
		op_bpf_sweeper_collect(bpf->sweeper);
	for (const struct op_capture *capture; (capture = op_bpf_ring_next(&bpf->ring, limit));)
		op_queue_add(&bpf->context->queue, OP_QUEUE_SAMPLE,
			     (struct op_queued){ capture->time, &bpf->captures.handler,
						 (const uint8_t *)capture, capture->size });
	return OP_ACTIVITY_NONE;
}

// A script may exit as soon as its wait ends, and then its functions' names can no longer be read.
static void sweep_pythons(struct bpf_source *bpf)
{
	op_bpf_sweep(bpf->sweeper,
		     (struct op_bpf_sweep){ bpf->collected_until, SHORTEST_PYTHON_WAIT,
					    .mode = OP_BPF_SWEEP_PYTHON });
	// A sweep visits all of the machine's threads. The kernel's count of them has 16 bits.
	struct sysinfo machine = { 0 };
	sysinfo(&machine);
	uint64_t threads = OP_MAX(machine.procs, op_recorder_stats(bpf->context->recorder).threads);
	bpf->next_python_sweep =
		bpf->collected_until +
		OP_MAX(PYTHON_SWEEP_INTERVAL, threads * PYTHON_SWEEP_INTERVAL_PER_THREAD);
}

static void release(struct op_sample_source *source)
{
	struct bpf_source *bpf = (struct bpf_source *)source;
	op_bpf_ring_release(&bpf->ring);
	if (bpf->following && bpf->pythons.processes.len &&
	    bpf->collected_until >= bpf->next_python_sweep)
		sweep_pythons(bpf);
}

static void free_source(struct op_sample_source *source)
{
	struct bpf_source *bpf = (struct bpf_source *)source;
	if (bpf->sweeper)
		op_bpf_sweeper_free(bpf->sweeper);
	op_wall_free(&bpf->wall);
	bpf->context->capturer = NULL;
	op_map_free(&bpf->pythons.processes);
	op_bpf_ring_unmap(&bpf->ring);
	if (bpf->programs)
		op_bpf_programs_free(bpf->programs);
	free(bpf);
}

// A capture has no room for raw data, a group's values or branches, and a tracepoint takes programs
// of another type.
static bool can_take(const struct op_ring_feed *feed)
{
	const struct perf_event_attr *attr = &feed->feed.attr;
	// Only the rings tell a counter's own address from that of its interrupt, which may even be
	// in a mode that is not counted.
	bool has_two_addresses =
		attr->type != PERF_TYPE_SOFTWARE && (attr->precise_ip || attr->exclude_kernel);
	return feed->feed.event != OP_NONE && attr->sample_period && !has_two_addresses &&
	       attr->type != PERF_TYPE_TRACEPOINT &&
	       !(attr->sample_type & (PERF_SAMPLE_RAW | PERF_SAMPLE_READ |
				      PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_PERIOD));
}

static size_t counters_taken(const struct op_sampler_config *config)
{
	size_t taken = 0;
	for (size_t i = 0; i < config->plan->counters.len; i++) {
		struct op_ring_feed feed = op_feed_for_samples(config, i);
		taken += can_take(&feed);
		op_vec_free(&feed.feed.derived);
	}
	return taken;
}

bool op_bpf_source_helps(const struct op_sampler_config *config)
{
	return op_plan_wall(config->plan) || (counters_taken(config) && op_copies_stacks(config));
}

// An event for each of very many threads on each CPU would take too many descriptors. The threads
// that WALL follows are known to the program, so one event on each CPU will do.
static bool should_sample_everyone(const struct op_source_context *context, size_t cpus)
{
	const struct op_plan *plan = context->config->plan;
	return op_plan_wall(plan) && !context->scope.on_exec &&
	       context->scope.threads.len * cpus > MOST_EVENTS_PER_FEED &&
	       counters_taken(context->config) == plan->counters.len;
}

// Other processes' mappings must not reach the recorder, which would open and keep their files.
static void track_only_target(struct op_handler *feed, const struct op_queued *entry)
{
	const struct bpf_source *bpf = ((struct op_ring_feed *)feed)->owner;
	const struct op_record record = op_record_of(entry);
	if (record.type == PERF_RECORD_KSYMBOL || record.type == PERF_RECORD_CGROUP ||
	    op_recorder_knows(bpf->context->recorder, op_tracking_record_pid(&record)))
		op_convert(&record);
}

static void adjust_feeds(void *owner, struct op_ring_feeds *feeds)
{
	const struct bpf_source *bpf = owner;
	const struct op_sampler_config *config = bpf->context->config;
	op_each(feed, feeds) {
		feed->for_everyone = bpf->samples_everyone;
		if (feed->for_everyone && feed->tracking)
			feed->feed.handler.handle = track_only_target;
		if (!can_take(feed))
			continue;
		feed->feed.attr.sig_data = feed->feed.event;
		if (!op_copies_stacks(config))
			continue;
		feed->ring_size = config->ring_samples ? 0 : FALLBACK_RING;
		// The kernel would follow frame pointers before every run of the program, at a page
		// fault's cost where there are none. arm64's 32-bit tasks have nothing else.
		feed->feed.attr.exclude_callchain_user |= op_native_machine() == EM_X86_64;
	}
}

static struct op_error *attach(struct op_ring_feed *feed, uint32_t cpu OP_UNUSED, int fd)
{
	const struct bpf_source *bpf = feed->owner;
	if (can_take(feed) && !op_bpf_programs_attach(bpf->programs, fd) && bpf->samples_everyone)
		return op_error_errno(errno, "attaching BPF to %s", feed->name);
	return NULL;
}

static void limit_stacks(const struct op_sampler_config *config, struct op_bpf_settings *settings)
{
	struct perf_event_attr like_the_rings = { 0 };
	if (config->depth)
		op_attr_add_stacks(&like_the_rings, config);
	settings->chain_limit = like_the_rings.sample_max_stack;
	settings->user_chains = config->depth && config->unwind != OP_UNWIND_DWARF;
	settings->capture_limit = OP_BPF_OVERHEAD;
	if (!op_copies_stacks(config))
		return;
	size_t share = ALL_BUFFERS / settings->cpus / op_bpf_buffers_per_cpu(settings) & ~(size_t)7;
	size_t by_default = OP_MAX(OP_MIN(share, DEFAULT_STACK_LIMIT), OP_MAX_RING_STACK_SIZE);
	settings->stack_limit = config->stack_size ? config->stack_size : by_default;
	settings->unknown_stack_limit =
		config->stack_size ? config->stack_size : OP_MAX_RING_STACK_SIZE;
	// The second is for a signal stack.
	settings->capture_limit += settings->stack_limit + OP_MAX_RING_STACK_SIZE;
}

static size_t ring_size(const struct op_bpf_settings *settings, size_t wanted)
{
	size_t size = MIB;
	while (size < OP_MIN(wanted, LARGEST_RING) || size < (size_t)4 * settings->capture_limit)
		size *= 2;
	return size;
}

// Among the threads of processes are their main ones.
static enum op_bpf_scope choose_scope(const struct op_scope *scope)
{
	if (scope->cgroup >= 0)
		return OP_BPF_SCOPE_CGROUP;
	return scope->threads.len ? OP_BPF_SCOPE_PROCESSES : OP_BPF_SCOPE_SYSTEM;
}

static struct op_error *load(struct bpf_source *bpf)
{
	op_autovec struct op_u32s cpus = { 0 };
	OP_TRY(op_cpus_online(&cpus));
	struct stat pid_namespace;
	if (!cpus.len || stat("/proc/self/ns/pid", &pid_namespace) != 0)
		return op_error_new("BPF needs /proc and /sys");
	struct op_bpf_request request = {
		.settings = { .wall_period = bpf->wall.period,
			      .pid_namespace = (uint32_t)pid_namespace.st_ino,
			      .cpus = *op_vec_last(&cpus) + 1 },
		.processes = &bpf->context->scope.threads,
	};
	struct op_bpf_settings *settings = &request.settings;
	settings->samples_everyone = bpf->samples_everyone =
		should_sample_everyone(bpf->context, cpus.len);
	settings->scope = choose_scope(&bpf->context->scope);
	limit_stacks(bpf->context->config, settings);
	request.ring_size = ring_size(
		settings,
		cpus.len * (settings->stack_limit ? RING_PER_CPU : RING_PER_CPU_WITHOUT_COPIES));
	request.sweep_ring_size = ring_size(settings, SWEEP_RING);
	OP_TRY(op_bpf_programs_load(&request, &bpf->programs));
	if (bpf->wall.period) {
		// Now, while a refusal can still make way for the rings.
		OP_TRY(op_bpf_programs_hook(bpf->programs));
		OP_TRY(op_bpf_sweeper_new(bpf->programs, request.sweep_ring_size, &bpf->wall,
					  &bpf->sweeper));
	}
	int ring = op_bpf_programs_ring(bpf->programs, false);
	OP_TRY(op_bpf_ring_map(&bpf->ring, ring, request.ring_size));
	return op_source_watch(bpf->context, ring, OP_WAKE_FOR_SAMPLES);
}

struct op_error *op_bpf_source_open(struct op_source_context *context, struct op_sources *sources)
{
	static const struct op_source_ops ops = {
		.enable = enable,
		.collect = collect,
		.release = release,
		.flush = flush,
		.free = free_source,
	};
	struct bpf_source *bpf = op_new(struct bpf_source);
	*bpf = (struct bpf_source){
		.source.ops = &ops,
		.context = context,
		.hooks = { adjust_feeds, attach, bpf },
		.captures = { { take_capture }, bpf },
		.pythons = { { add_python, remove_python }, bpf },
	};
	op_wall_init(&bpf->wall, context);
	context->capturer = &bpf->pythons.capturer;
	op_vec_push(sources, &bpf->source);
	OP_TRY(load(bpf));
	struct op_sample_source *rings;
	OP_TRY(op_rings_open(context, &bpf->hooks, &rings));
	op_vec_push(sources, rings);
	return NULL;
}
