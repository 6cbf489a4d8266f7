#include "daemon/source/channels.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/source/feeds.h"
#include "libop/event/open.h"

#define KIB ((size_t)1024)
#define DEFAULT_RING_SAMPLES 10000
#define MAX_DEFAULT_RING (16 * KIB * KIB)
#define MAX_ALL_RINGS (1024 * KIB * KIB)
#define TRACKING_RING (512 * KIB)
#define MIN_RING (16 * KIB)
#define MIN_STACKS_IN_RING 16

static bool is_per_task(const struct op_channels *channels)
{
	return channels->scope->threads.len > 0;
}

static bool runs_on(const struct op_channels *channels, size_t feed, uint32_t cpu)
{
	const struct op_plan *plan = channels->config->plan;
	if (feed == plan->counters.len || !plan->counters.at[feed].cpus.len)
		return true;
	op_each(listed, &plan->counters.at[feed].cpus)
		if (*listed == cpu)
			return true;
	return false;
}

// The kernel makes a CPU's topology folder anew each time the CPU comes online.
static uint64_t incarnation_of(uint32_t cpu)
{
	op_autofree char *path = op_format("/sys/devices/system/cpu/cpu%u/topology", cpu);
	struct stat st;
	return stat(path, &st) == 0 ? st.st_ino : 0;
}

static struct op_error *open_event(struct op_channels *channels, struct op_feed *feed, pid_t thread,
				   uint32_t cpu, int *ret)
{
	int cgroup = channels->scope->cgroup;
	bool settled = false; // Once one is open, the layout of the feed's records is fixed.
	op_each(channel, &channels->open)
		settled |= channel->ring.feed == feed && channel->fds.len;
	struct perf_event_attr attr = feed->attr;
	while ((*ret = op_event_open(&attr, cgroup >= 0 ? cgroup : thread, (int)cpu, -1,
				     cgroup >= 0 ? PERF_FLAG_PID_CGROUP : 0)) < 0) {
		int failure = errno;
		if (!settled && op_attr_relax(&attr, failure))
			continue;
		const struct op_plan *plan = channels->config->plan;
		const char *name = plan->events.at[feed->event == OP_NONE ? 0 : feed->event].name;
		return op_event_open_error(failure, name, &attr, thread);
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
	// Edge-triggered: an event whose thread has exited is for ever ready, though its ring is
	// still in use.
	struct epoll_event watch = { .events = EPOLLIN | EPOLLET };
	int poll_fd = channel->tracking ? channels->tracking_poll : channels->sample_poll;
	return epoll_ctl(poll_fd, EPOLL_CTL_ADD, fd, &watch)
		       ? op_error_errno(errno, "watching a ring")
		       : NULL;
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
}

static struct op_error *connect_threads(struct op_channels *channels, struct op_channel *channel,
					struct op_feed *feed)
{
	const struct op_u32s *threads = &channels->scope->threads;
	for (size_t i = 0; i < OP_MAX(threads->len, 1); i++) {
		int fd;
		struct op_error *err =
			open_event(channels, feed, threads->len ? (pid_t)threads->at[i] : -1,
				   channel->ring.cpu, &fd);
		if (op_error_code(err) == ESRCH && (channel->fds.len || i + 1 < threads->len)) {
			op_error_free(err); // That thread has just exited.
			continue;
		}
		OP_TRY(err);
		op_vec_push(&channel->fds, fd);
		OP_TRY(connect_ring(channels, channel, fd));
	}
	return NULL;
}

static struct op_error *open_channel(struct op_channels *channels, struct op_feed *feed,
				     uint32_t cpu)
{
	bool tracking = feed->event == OP_NONE;
	size_t size = tracking ? channels->tracking_size : channels->ring_size;
	// A new mapping wakes us at once, since its file must be opened while the process is there.
	feed->attr.wakeup_watermark = tracking ? 1 : size / 4;
	feed->attr.sample_stack_user =
		OP_MIN(feed->attr.sample_stack_user, size / MIN_STACKS_IN_RING);
	op_vec_push(&channels->open, {
					     .ring = { .size = size, .feed = feed, .cpu = cpu },
					     .incarnation = incarnation_of(cpu),
					     .tracking = tracking,
				     });
	struct op_error *err = connect_threads(channels, op_vec_last(&channels->open), feed);
	if (err)
		close_channel(&channels->open.at[--channels->open.len]);
	return err;
}

static struct op_error *open_cpu(struct op_channels *channels, uint32_t cpu)
{
	for (size_t i = 0; i < channels->feeds.len; i++)
		if (runs_on(channels, i, cpu))
			OP_TRY(open_channel(channels, &channels->feeds.at[i], cpu));
	return NULL;
}

static void close_all(struct op_channels *channels)
{
	op_each(channel, &channels->open)
		close_channel(channel);
	op_vec_free(&channels->open);
}

static size_t choose_ring_size(const struct op_channels *channels, size_t cpus)
{
	uint64_t sample_size = op_feed_sample_size(&channels->feeds.at[0]),
		 samples = channels->config->ring_samples;
	uint64_t wanted = samples ? OP_MIN(samples, UINT32_MAX) * sample_size
				  : OP_MIN(DEFAULT_RING_SAMPLES * sample_size, MAX_DEFAULT_RING);
	size_t size = OP_MAX(MIN_RING, (size_t)getpagesize());
	while (size < wanted && 2 * size <= MAX_ALL_RINGS / (cpus * (channels->feeds.len - 1)))
		size *= 2;
	return size;
}

static void make_feeds(struct op_channels *channels)
{
	for (size_t i = 0; i < channels->config->plan->counters.len; i++)
		op_vec_push(&channels->feeds, op_feed_for_samples(channels->config, i));
	op_vec_push(&channels->feeds, op_feed_for_tracking());
	op_each(feed, &channels->feeds) {
		feed->attr.inherit = is_per_task(channels);
		feed->attr.enable_on_exec = channels->scope->on_exec;
	}
}

struct op_error *op_channels_open(struct op_channels *channels,
				  const struct op_sampler_config *config,
				  const struct op_scope *scope)
{
	channels->config = config;
	channels->scope = scope;
	channels->sample_poll = epoll_create1(EPOLL_CLOEXEC);
	channels->tracking_poll = epoll_create1(EPOLL_CLOEXEC);
	if (channels->sample_poll < 0 || channels->tracking_poll < 0)
		return op_error_hint(op_error_errno(errno, "watching the rings"),
				     "Raise the limit on open files (ulimit -n).");
	op_autovec struct op_u32s cpus = { 0 };
	OP_TRY(op_cpus_online(&cpus));
	make_feeds(channels);

	// Locked memory is shared with the user's other profilers, so only trying tells how much is
	// left.
	for (channels->ring_size = choose_ring_size(channels, OP_MAX(cpus.len, 1));;
	     channels->ring_size /= 2) {
		size_t least = OP_MAX(MIN_RING, (size_t)getpagesize());
		channels->tracking_size = OP_MAX(OP_MIN(TRACKING_RING, channels->ring_size), least);
		struct op_error *err = NULL;
		for (size_t i = 0; i < cpus.len && !err; i++)
			err = open_cpu(channels, cpus.at[i]);
		if (op_error_code(err) != ENOMEM || channels->ring_size <= least)
			return err;
		op_error_free(err);
		close_all(channels);
	}
}

void op_channels_enable(struct op_channels *channels, bool sampling)
{
	channels->enabled = sampling;
	op_each(channel, &channels->open) {
		if (!sampling && !channel->tracking)
			control(channel, PERF_EVENT_IOC_DISABLE);
		else if (!channels->scope->on_exec)
			control(channel, PERF_EVENT_IOC_ENABLE);
	}
}

struct op_error *op_channels_follow_cpus(struct op_channels *channels)
{
	// A task's events sleep through it; and new ones could not follow the children so far.
	if (is_per_task(channels))
		return NULL;
	op_automap struct OP_MAP(uint32_t, uint64_t) present = { 0 };
	for (size_t i = channels->open.len; i--;) {
		struct op_channel *channel = &channels->open.at[i];
		const uint64_t *known = op_map_find(&present, channel->ring.cpu);
		uint64_t incarnation = known ? *known : incarnation_of(channel->ring.cpu);
		if (incarnation == channel->incarnation) {
			*op_map_slot(&present, channel->ring.cpu) = incarnation;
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
		channels->arrivals++;
	}
	return err;
}

struct op_tally op_channels_read(const struct op_channels *channels, struct op_channel *channel)
{
	struct op_tally total = { 0 };
	op_each(fd, &channel->fds) {
		uint64_t values[4] = { 0 }; // Count, enabled, running, lost.
		if (read(*fd, values, sizeof(values)) > 0)
			op_tally_add(&total, &(struct op_tally){ .enabled_ns = values[1],
								 .running_ns = values[2],
								 .lost = values[3] });
	}
	// A task's event is enabled on every CPU at once, and runs on one.
	uint64_t rivals = 0;
	op_each(other, &channels->open)
		rivals += other->ring.feed->event == channel->ring.feed->event;
	total.enabled_ns /= is_per_task(channels) ? OP_MAX(rivals, 1) : 1;
	// Software events need no counter, so never take turns.
	if (channel->ring.feed->attr.type == PERF_TYPE_SOFTWARE)
		total.enabled_ns = total.running_ns = 0;

	struct op_tally old = channel->reported;
	channel->reported = total;
	return (struct op_tally){
		.lost = total.lost - OP_MIN(old.lost, total.lost),
		.enabled_ns = total.enabled_ns - OP_MIN(old.enabled_ns, total.enabled_ns),
		.running_ns = total.running_ns - OP_MIN(old.running_ns, total.running_ns),
	};
}

void op_channels_rearm(int poll_fd)
{
	struct epoll_event ready[64];
	while (epoll_wait(poll_fd, ready, OP_ARRAY_LEN(ready), 0) == OP_ARRAY_LEN(ready))
		continue;
}

void op_channels_close(struct op_channels *channels)
{
	if (!channels->config)
		return;
	close_all(channels);
	op_each(feed, &channels->feeds)
		op_vec_free(&feed->derived);
	op_vec_free(&channels->feeds);
	op_close(&channels->sample_poll);
	op_close(&channels->tracking_poll);
	*channels = (struct op_channels){ 0 };
}
