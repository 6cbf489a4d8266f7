// Opens each feed on each CPU, sizes the rings, and follows CPUs as they come and go.
#include "daemon/source/channels.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/event/open.h"
#include "libop/perf/convert.h"

#define KIB ((size_t)1024)
#define DEFAULT_RING_SAMPLES 10000
#define MAX_DEFAULT_RING (16 * KIB * KIB)
#define MAX_ALL_RINGS (1024 * KIB * KIB)
#define MIN_RING (16 * KIB)
#define MIN_STACKS_IN_RING 16

static bool is_per_task(const struct op_channels *channels)
{
	return channels->context->scope.threads.len > 0;
}

static bool follows_threads(const struct op_channels *channels, const struct op_ring_feed *feed)
{
	return is_per_task(channels) && !feed->for_everyone;
}

static bool runs_on(const struct op_ring_feed *feed, uint32_t cpu)
{
	return !feed->cpus || !feed->cpus->len || op_u32s_contain(feed->cpus, cpu);
}

// The kernel makes a CPU's topology folder anew each time the CPU comes online.
static uint64_t generation_of(uint32_t cpu)
{
	op_autofree char *path = op_format("/sys/devices/system/cpu/cpu%u/topology", cpu);
	struct stat st;
	return stat(path, &st) == 0 ? st.st_ino : 0;
}

static struct op_error *open_event(struct op_channels *channels, struct op_ring_feed *ring_feed,
				   pid_t thread, uint32_t cpu, int group, int *ret)
{
	struct op_feed *feed = &ring_feed->feed;
	int cgroup = ring_feed->for_everyone ? -1 : channels->context->scope.cgroup;
	bool settled = false; // Once one is open, the layout of the feed's records is fixed.
	op_each(channel, &channels->open)
		settled |= channel->ring.feed == feed && channel->fds.len;
	struct perf_event_attr attr = feed->attr;
	while ((*ret = op_event_open(&attr, cgroup >= 0 ? cgroup : thread, (int)cpu, group,
				     cgroup >= 0 ? PERF_FLAG_PID_CGROUP : 0)) < 0) {
		int failure = errno;
		// A filter has only the samples' cgroups to go by.
		bool needs_cgroups = ring_feed->filter && !is_per_task(channels);
		if (!settled && op_attr_relax(&attr, failure) &&
		    (!needs_cgroups || (attr.sample_type & PERF_SAMPLE_CGROUP)))
			continue;
		return op_event_open_error(failure, ring_feed->name, &attr, thread);
	}
	channels->kernel_refused |= attr.exclude_kernel && !feed->attr.exclude_kernel;
	feed->attr = attr;
	return NULL;
}

static struct op_error *connect_ring(struct op_channels *channels, struct op_channel *channel,
				     int fd)
{
	if (channel->ring.control)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, channel->fds.at[0])
			       ? op_error_errno(errno, "sharing a ring")
			       : NULL;
	int failure = op_ring_map(&channel->ring, fd);
	if (failure)
		return op_error_hint(
			op_error_errno(failure == EPERM ? ENOMEM : failure,
				       "locking a ring of %zu KiB", channel->ring.size / KIB),
			"Raise the limit on locked memory (ulimit -l) or kernel.perf_event_mlock_kb.");
	return op_source_watch(channels->context, fd,
			       channel->feed->tracking ? OP_WAKE_FOR_CHANGES : OP_WAKE_FOR_SAMPLES);
}

static void control(const struct op_channel *channel, unsigned long request)
{
	op_each(fd, &channel->fds)
		ioctl(*fd, request, 0);
}

static void close_channel(struct op_channel *channel)
{
	op_ring_unmap(&channel->ring);
	op_each(fd, &channel->fds)
		op_close(fd);
	op_vec_free(&channel->fds);
	op_vec_free(&channel->threads);
}

static const struct op_channel *leader_of(const struct op_channels *channels,
					  const struct op_channel *member)
{
	for (size_t i = channels->open.len; member->feed->is_member && i--;) {
		const struct op_channel *other = &channels->open.at[i];
		if (other->feed == &channels->feeds.at[member->feed->leader] &&
		    other->ring.cpu == member->ring.cpu)
			return other;
	}
	return NULL;
}

// A sample that reads a group gives each member's count under that member's id.
static struct op_error *register_id(const struct op_ring_feed *feed, int fd)
{
	uint64_t id;
	if (feed->feed.attr.sample_period || feed->feed.event == OP_NONE || feed->helper)
		return NULL;
	if (ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
		return op_error_errno(errno, "asking for the id of %s", feed->name);
	*op_map_slot(&feed->feed.converter->events, id) = feed->feed.event;
	return NULL;
}

static struct op_error *connect_threads(struct op_channels *channels, struct op_channel *channel)
{
	uint32_t everyone = (uint32_t)-1;
	const struct op_channel *leader = leader_of(channels, channel);
	const struct op_u32s threads = leader ? leader->threads
				       : follows_threads(channels, channel->feed)
					       ? channels->context->scope.threads
					       : (struct op_u32s){ &everyone, 1 };
	for (size_t i = 0; i < threads.len; i++) {
		int fd;
		struct op_error *err =
			open_event(channels, channel->feed, (pid_t)threads.at[i], channel->ring.cpu,
				   leader ? leader->fds.at[i] : -1, &fd);
		if (op_error_code(err) == ESRCH && (channel->fds.len || i + 1 < threads.len)) {
			op_error_free(err); // That thread has just exited.
			continue;
		}
		OP_TRY(err);
		op_vec_push(&channel->fds, fd);
		op_vec_push(&channel->threads, threads.at[i]);
		OP_TRY(connect_ring(channels, channel, fd));
		OP_TRY(register_id(channel->feed, fd));
		if (channels->opened)
			OP_TRY(channels->opened(channel->feed, channel->ring.cpu, fd));
	}
	return NULL;
}

static void convert_filtered(struct op_handler *feed, const struct op_queued *entry)
{
	const struct op_record record = op_record_of(entry);
	op_target_filter_convert(((struct op_ring_feed *)feed)->filter, &record);
}

// Before Linux 6.2, IBS is neither for a task nor for a cgroup. False if that is not the trouble.
static bool widen_to_cpu(struct op_channels *channels, struct op_ring_feed *feed, int errnum)
{
	if (errnum != EINVAL || feed->feed.ibs == OP_IBS_NONE || feed->filter ||
	    (!is_per_task(channels) && channels->context->scope.cgroup < 0))
		return false;
	channels->filter.context = channels->context;
	feed->filter = &channels->filter;
	feed->for_everyone = true;
	feed->feed.handler = (struct op_handler){ convert_filtered };
	feed->feed.attr.inherit = feed->feed.attr.enable_on_exec = false;
	return true;
}

static size_t smallest_ring(void)
{
	return OP_MAX(MIN_RING, (size_t)getpagesize());
}

static size_t wanted_ring_size(const struct op_channels *channels, const struct op_ring_feed *feed)
{
	uint64_t sample_size = op_feed_sample_size(&feed->feed);
	uint64_t samples = channels->context->config->ring_samples;
	uint64_t wanted = feed->ring_size ? feed->ring_size
			  : samples	  ? OP_MIN(samples, UINT32_MAX) * sample_size
				    : OP_MIN(DEFAULT_RING_SAMPLES * sample_size, MAX_DEFAULT_RING);
	size_t most = MAX_ALL_RINGS / (channels->cpus * OP_MAX(channels->feeds.len - 1, 1));
	size_t size = smallest_ring();
	while (size < wanted && 2 * size <= most)
		size *= 2;
	return size;
}

// No ring is larger than this. Halving it shrinks the largest rings first.
static size_t ring_size_limit(const struct op_channels *channels)
{
	size_t largest = 0;
	op_each(feed, &channels->feeds)
		largest = OP_MAX(largest, feed->tracking ? 0 : feed->ring_size);
	return OP_MAX(largest >> channels->halvings, smallest_ring());
}

static struct op_error *open_channel(struct op_channels *channels, struct op_ring_feed *feed,
				     uint32_t cpu)
{
	struct perf_event_attr *attr = &feed->feed.attr;
	size_t size = OP_MIN(feed->ring_size, ring_size_limit(channels));
	// A new mapping wakes us at once, since its file must be opened while the process is there.
	attr->wakeup_watermark = feed->tracking ? 1 : size / 4;
	attr->sample_stack_user = OP_MIN(attr->sample_stack_user, size / MIN_STACKS_IN_RING);
	op_vec_push(&channels->open,
		    {
			    .ring = { .size = size, .feed = &feed->feed, .cpu = cpu },
			    .feed = feed,
			    .cpu_generation = generation_of(cpu),
		    });
	struct op_error *err = connect_threads(channels, op_vec_last(&channels->open));
	if (err)
		close_channel(&channels->open.at[--channels->open.len]);
	if (!widen_to_cpu(channels, feed, op_error_code(err)))
		return err;
	op_error_free(err);
	return open_channel(channels, feed, cpu);
}

static struct op_error *open_cpu(struct op_channels *channels, uint32_t cpu)
{
	for (int members = 0; members <= 1; members++)
		op_each(feed, &channels->feeds)
			if (feed->is_member == members && runs_on(feed, cpu))
				OP_TRY(open_channel(channels, feed, cpu));
	return NULL;
}

static void close_all(struct op_channels *channels)
{
	op_each(channel, &channels->open)
		close_channel(channel);
	op_vec_free(&channels->open);
}

static void warn_of_shrinking(const struct op_channels *channels, uint32_t wanted_stack)
{
	uint32_t stack = 0;
	op_each(feed, &channels->feeds)
		stack = OP_MAX(stack, feed->feed.attr.sample_stack_user);
	size_t size = ring_size_limit(channels);
	op_autofree char *copies =
		stack < wanted_stack ? op_format(", and only %" PRIu32 " bytes of each stack are "
						 "copied, not %" PRIu32,
						 stack, wanted_stack)
				     : op_strdup("");
	if (channels->halvings)
		op_warn("to fit the limit on locked memory (ulimit -l), the rings have %zu KiB, not "
			"%zu%s",
			size / KIB, (size << channels->halvings) / KIB, copies);
	else if (*copies)
		op_warn("the rings have %zu KiB%s", size / KIB, copies);
}

struct op_error *op_channels_open(struct op_channels *channels)
{
	op_autovec struct op_u32s cpus = { 0 };
	OP_TRY(op_cpus_online(&cpus));
	channels->cpus = OP_MAX(cpus.len, 1);
	uint32_t wanted_stack = 0;
	op_each(feed, &channels->feeds) {
		wanted_stack = OP_MAX(wanted_stack, feed->feed.attr.sample_stack_user);
		feed->feed.attr.inherit = follows_threads(channels, feed);
		feed->feed.attr.enable_on_exec =
			channels->context->scope.on_exec && !feed->for_everyone;
		feed->ring_size = wanted_ring_size(channels, feed);
	}
	// Locked memory is shared with the user's other profilers: only trying tells what is left.
	for (;; channels->halvings++) {
		struct op_error *err = NULL;
		for (size_t i = 0; i < cpus.len && !err; i++)
			err = open_cpu(channels, cpus.at[i]);
		if (!err)
			warn_of_shrinking(channels, wanted_stack);
		if (op_error_code(err) != ENOMEM || ring_size_limit(channels) == smallest_ring())
			return err;
		op_error_free(err);
		close_all(channels);
	}
}

void op_channels_enable(struct op_channels *channels, bool sampling)
{
	channels->enabled = sampling;
	op_each(channel, &channels->open) {
		if (!sampling && !channel->feed->tracking)
			control(channel, PERF_EVENT_IOC_DISABLE);
		else if (!channel->feed->feed.attr.enable_on_exec)
			control(channel, PERF_EVENT_IOC_ENABLE);
	}
}

struct op_error *op_channels_follow_cpus(struct op_channels *channels, bool afresh, bool *added)
{
	// A task's events survive a CPU going offline. New ones would miss its existing children.
	if (is_per_task(channels))
		return NULL;
	op_automap struct OP_MAP(uint32_t, uint64_t) present = { 0 };
	for (size_t i = channels->open.len; i--;) {
		struct op_channel *channel = &channels->open.at[i];
		const uint64_t *known = op_map_find(&present, channel->ring.cpu);
		uint64_t generation = known ? *known : generation_of(channel->ring.cpu);
		if (generation == channel->cpu_generation && !afresh) {
			*op_map_slot(&present, channel->ring.cpu) = generation;
			continue;
		}
		close_channel(channel);
		(void)op_vec_splice(&channels->open, i, 1, 0);
	}

	op_autovec struct op_u32s cpus = { 0 };
	OP_TRY(op_cpus_online(&cpus));
	size_t before = channels->open.len;
	struct op_error *err = NULL;
	op_each(cpu, &cpus)
		if (!op_map_find(&present, *cpu))
			err = op_error_first(err, op_error_wrap(open_cpu(channels, *cpu),
								"CPU %u came online", *cpu));
	if (channels->open.len > before) {
		op_channels_enable(channels, channels->enabled);
		*added = true;
	}
	return err;
}

struct op_tally op_channels_read(const struct op_channels *channels, struct op_channel *channel)
{
	struct op_tally total = { 0 };
	if (channel->feed->helper)
		return total;
	op_each(fd, &channel->fds) {
		uint64_t values[4] = { 0 }; // Count, enabled, running, lost.
		if (read(*fd, values, sizeof(values)) > 0)
			op_tally_add(&total, &(struct op_tally){ .enabled_ns = values[1],
								 .running_ns = values[2],
								 .lost = values[3] });
	}
	// A task's event is enabled on every CPU at once, and runs on one.
	uint64_t siblings = 0;
	op_each(other, &channels->open)
		siblings += other->ring.feed->event == channel->ring.feed->event &&
			    !other->feed->helper;
	total.enabled_ns /= follows_threads(channels, channel->feed) ? OP_MAX(siblings, 1) : 1;
	// Software events need no counter, so never take turns.
	uint32_t type = channel->ring.feed->attr.type;
	if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT)
		total.enabled_ns = total.running_ns = 0;

	struct op_tally old = channel->reported;
	channel->reported = total;
	return (struct op_tally){
		.lost = total.lost - OP_MIN(old.lost, total.lost),
		.enabled_ns = total.enabled_ns - OP_MIN(old.enabled_ns, total.enabled_ns),
		.running_ns = total.running_ns - OP_MIN(old.running_ns, total.running_ns),
	};
}

void op_channels_close(struct op_channels *channels)
{
	close_all(channels);
	op_each(feed, &channels->feeds)
		op_vec_free(&feed->feed.derived);
	op_vec_free(&channels->feeds);
	op_target_filter_free(&channels->filter);
}
