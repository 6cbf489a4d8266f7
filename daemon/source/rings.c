// The rings as a source: queues their records in place, and accounts for what they had no room for.
#include "daemon/source/rings.h"

#include <errno.h>

#include "daemon/host/clock.h"
#include "libop/perf/convert.h"

#define LARGEST_MAP_RECORD 4352 // With a path of PATH_MAX.
// Drain more often once a pass finds this fraction of a tracking ring in use, so that a late
// wake-up cannot overflow it.
#define CROWDED_FRACTION 16

struct rings {
	struct op_sample_source source;
	struct op_source_context *context;
	struct op_channels channels;
	struct op_converter converter;
	struct overflow_handler {
		struct op_handler handler;
		struct rings *rings;
	} overflow;
	bool cpu_failure; // A CPU that came online could not be opened, and we have said so.
	bool lacks_cgroup; // Likewise.
};

static void lose_changes(const struct rings *rings)
{
	op_recorder_changes_lost(rings->context->recorder, op_kernel_time());
}

static void handle_overflow(struct op_handler *handler, const struct op_queued *entry OP_UNUSED)
{
	lose_changes(((struct overflow_handler *)handler)->rings);
}

static void enable(struct op_sample_source *source, bool sampling)
{
	op_channels_enable(&((struct rings *)source)->channels, sampling);
}

static enum op_activity collect(struct op_sample_source *source, uint64_t limit)
{
	struct rings *rings = (struct rings *)source;
	struct op_queue *queue = &rings->context->queue;
	rings->converter.recorder = rings->context->recorder;
	uint64_t complete_until = UINT64_MAX;
	bool changed = false, crowded = false;
	op_each(channel, &rings->channels.open) {
		struct op_ring *ring = &channel->ring;
		size_t changes = channel->feed->tracking ? op_ring_backlog(ring) : 0;
		bool full = changes > ring->size - LARGEST_MAP_RECORD;
		op_ring_drain(ring, full ? UINT64_MAX : limit, queue);
		if (full)
			complete_until = OP_MIN(complete_until, ring->last_time);
		changed |= changes > 0;
		crowded |= changes > ring->size / CROWDED_FRACTION;
	}
	// Changes after a full ring's last record may be missing. Samples before it are sound.
	if (complete_until != UINT64_MAX)
		op_queue_add(queue, OP_QUEUE_CHANGE,
			     (struct op_queued){ complete_until, &rings->overflow.handler });
	return crowded ? OP_ACTIVITY_URGENT : changed ? OP_ACTIVITY_ROUTINE : OP_ACTIVITY_NONE;
}

// A tracking ring may also have filled while its records were being handled.
static void release(struct op_sample_source *source)
{
	struct rings *rings = (struct rings *)source;
	bool overflowed = false;
	op_each(channel, &rings->channels.open)
		overflowed |= op_ring_release(&channel->ring) < LARGEST_MAP_RECORD &&
			      channel->feed->tracking;
	if (!overflowed)
		return;
	lose_changes(rings);
	op_warn("map records came faster than they were read; the samples of that moment are [unknown]");
}

// Reading an event interrupts its CPU, so it is done only now and then, or after a loss.
static void read_tallies(struct rings *rings, bool all)
{
	op_each(channel, &rings->channels.open) {
		uint32_t event = channel->feed->feed.event;
		if (event != OP_NONE && (all || channel->ring.overflowed))
			op_recorder_add_tally(rings->context->recorder, event,
					      op_channels_read(&rings->channels, channel));
		channel->ring.overflowed = false;
	}
}

// A service that restarts gets a new cgroup at the same path. True if the scope has moved to it.
static bool follow_cgroup(struct rings *rings)
{
	struct op_source_context *context = rings->context;
	const char *path = context->config->cgroup;
	if (context->config->target != OP_TARGET_CGROUP)
		return false;
	op_autoclose int present = -1;
	op_auto(op_error) err = op_cgroup_open(context->live->cgroups, path, &present);
	if (err && !rings->lacks_cgroup)
		op_warn("cgroup %s is gone; sampling goes on if it is made again", path);
	rings->lacks_cgroup = err;
	if (err || op_cgroup_id_at(present) == op_cgroup_id_at(context->scope.cgroup))
		return false;
	op_warn("cgroup %s was made again; up to two seconds of it have been missed", path);
	op_close(&context->scope.cgroup);
	context->scope.cgroup = op_steal_fd(&present);
	return true;
}

static void follow_cpus(struct rings *rings, bool afresh)
{
	bool added = false;
	op_auto(op_error) err = op_channels_follow_cpus(&rings->channels, afresh, &added);
	bool cgroup_has_gone = op_error_code(err) == ENOENT && rings->context->scope.cgroup >= 0;
	bool failed = err && !cgroup_has_gone;
	if (failed && !rings->cpu_failure)
		op_warn("%s", op_error_message(err));
	rings->cpu_failure = failed;
	if (added) // Programs may have started there unseen.
		lose_changes(rings);
}

static void flush(struct op_sample_source *source, uint64_t now OP_UNUSED, enum op_flush_kind kind)
{
	struct rings *rings = (struct rings *)source;
	read_tallies(rings, kind != OP_FLUSH_ROUTINE);
	if (kind != OP_FLUSH_COMPLETE)
		follow_cpus(rings, follow_cgroup(rings));
}

static void free_rings(struct op_sample_source *source)
{
	struct rings *rings = (struct rings *)source;
	op_channels_close(&rings->channels);
	op_converter_free(&rings->converter);
	free(rings);
}

static void make_feeds(struct rings *rings, const struct op_rings_hooks *hooks)
{
	const struct op_sampler_config *config = rings->context->config;
	struct op_ring_feeds *feeds = &rings->channels.feeds;
	for (size_t i = 0; i < config->plan->counters.len; i++)
		op_vec_push(feeds, op_feed_for_samples(config, i));
	op_vec_push(feeds, op_feed_for_tracking(config));
	if (hooks->adjust)
		hooks->adjust(hooks->owner, feeds);
	op_each(feed, feeds) {
		feed->feed.converter = &rings->converter;
		feed->owner = feed->owner ? feed->owner : hooks->owner;
	}
}

struct op_error *op_rings_open(struct op_source_context *context,
			       const struct op_rings_hooks *hooks, struct op_sample_source **ret)
{
	static const struct op_source_ops ops = { enable, collect, release, flush, free_rings };
	static const struct op_rings_hooks no_hooks;
	hooks = hooks ? hooks : &no_hooks;
	const struct op_plan *plan = context->config->plan;
	struct rings *rings = op_new(struct rings);
	*rings = (struct rings){
		.source.ops = &ops,
		.context = context,
		.channels = { .context = context, .opened = hooks->opened },
		.converter = { .cpu_family = plan->cpu_family, .cpu_model = plan->cpu_model },
		.overflow = { { handle_overflow }, rings },
	};
	make_feeds(rings, hooks);
	struct op_error *err = op_channels_open(&rings->channels);
	if (err) {
		free_rings(&rings->source);
		return err;
	}
	context->kernel_refused |= rings->channels.kernel_refused;
	op_each(feed, &rings->channels.feeds)
		context->reports_namespaces |= feed->feed.attr.namespaces;
	*ret = &rings->source;
	return NULL;
}
