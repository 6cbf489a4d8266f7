/*
 * A PMU for machines that have none, as a library to preload. It refuses what Linux's drivers
 * refuse (each rule names its source), and runs the rest on cpu-clock: every event happens at a
 * fixed rate for each nanosecond of CPU time. A ring is a copy of the real one, translated record
 * by record.
 *
 * MOCK_PMU holds words that describe the machine:
 *   no-interrupt   it counts, but cannot sample
 *   exclude-guest  it cannot count in guests, like Apple's cores
 *   watchdog       the NMI watchdog holds one of the four general counters
 *   linux-6.1      IBS is CPU-wide, groups are not read in inherited events, no extended types
 *   skid           every fourth sample of a user-only event lands in the kernel
 * MOCK_PMU_IP is the address, in hex, of every operation that IBS tags.
 * MOCK_PMU_LOG is a file that gets a line for each event that is opened.
 */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): it replaces the C library's.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

#define GENERAL_COUNTERS 4
#define MAX_FDS 4096
#define MAX_STACK_COPY 60000 // It leaves a record room for the fields that we add.
#define KERNEL_ADDRESS UINT64_C(0xffffffff81000100)

// The tests' sysfs has these types.
enum {
	IBS_OP = 11,
	SECOND_CORE = 9
};

enum {
	LOAD_LATENCY = 0x01cd,
	LOAD_LATENCY_AUX = 0x8203,
	SLOTS = 0x0400,
	FIRST_SHARE = 0x8000,
};

static const struct {
	uint32_t type;
	uint64_t config;
	double rate;
} rates[] = {
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 3.5 },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 7 },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, 0.1 },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, 0.025 },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 1 },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, 0.05 },
	{ PERF_TYPE_RAW, 0x3c, 3.5 }, // Cycles on Intel, AMD and Arm.
	{ PERF_TYPE_RAW, 0x76, 3.5 },
	{ PERF_TYPE_RAW, 0x11, 3.5 },
	{ PERF_TYPE_RAW, 0xc0, 7 },
	{ PERF_TYPE_RAW, LOAD_LATENCY, 0.1 },
	{ PERF_TYPE_RAW, LOAD_LATENCY_AUX, 0.1 },
	{ PERF_TYPE_RAW, SLOTS, 20 },
	{ PERF_TYPE_RAW, FIRST_SHARE, 8 }, // Retiring, bad speculation, front end, back end.
	{ PERF_TYPE_RAW, FIRST_SHARE + 0x100, 2 },
	{ PERF_TYPE_RAW, FIRST_SHARE + 0x200, 4 },
	{ PERF_TYPE_RAW, FIRST_SHARE + 0x300, 6 },
	{ IBS_OP, 0, 3.5 },
	{ IBS_OP, 1 << 19, 3.5 },
};

// By descriptor.
static struct event {
	struct perf_event_attr attr; // As it was asked for.
	double rate; // 0 if the descriptor is none of ours.
	pid_t pid;
	int cpu, leader;
	uint64_t samples;
	struct perf_event_mmap_page *ring, *copy;
	size_t size; // Of the data of each.
} events[MAX_FDS];

static pthread_mutex_t translating = PTHREAD_MUTEX_INITIALIZER;
static int fd_limit; // Above all of ours.

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares e.
#define each_event(e) for (struct event *e = events; e < events + fd_limit; e++)

static struct event *event_at(int fd)
{
	return fd >= 0 && fd < fd_limit && events[fd].rate ? &events[fd] : NULL;
}

static bool machine_has(const char *word)
{
	return strstr(getenv("MOCK_PMU") ?: "", word);
}

static double rate_of(const struct perf_event_attr *attr)
{
	uint32_t type = attr->type == SECOND_CORE ? PERF_TYPE_RAW : attr->type;
	for (size_t i = 0; i < sizeof(rates) / sizeof(rates[0]); i++)
		if (rates[i].type == type && rates[i].config == (uint32_t)attr->config)
			return rates[i].rate;
	return 0;
}

static bool is_raw(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_RAW && attr->config == config;
}

static bool is_share(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_RAW && (attr->config & ~0x700ULL) == FIRST_SHARE;
}

static bool needs_counter(const struct perf_event_attr *attr)
{
	return attr->type != IBS_OP && !is_share(attr) && !is_raw(attr, SLOTS);
}

static int counters_of_group(int leader)
{
	int count = 0;
	each_event(e) count += e->rate && e->leader == leader && needs_counter(&e->attr);
	return count;
}

// The share of the time for which @event has a counter, when all take turns.
static double share_of(const struct event *event)
{
	int free = GENERAL_COUNTERS - machine_has("watchdog"), wanted = 0;
	if (counters_of_group(event->leader) > free)
		return 0;
	each_event(e) wanted +=
		e->rate && e->pid == event->pid && e->cpu == event->cpu && needs_counter(&e->attr);
	return wanted > free ? (double)free / wanted : 1;
}

static int refuse_ibs(const struct perf_event_attr *attr, bool cpu_wide)
{
	if (attr->exclude_kernel || attr->exclude_user || attr->exclude_hv || attr->exclude_idle ||
	    attr->exclude_guest) // PERF_PMU_CAP_NO_EXCLUDE
		return EINVAL;
	if (!cpu_wide && machine_has("linux-6.1")) // perf_invalid_context
		return EINVAL;
	return attr->sample_period && attr->sample_period % 16 == 0 ? 0 : EINVAL; // perf_ibs_init()
}

static int refuse(const struct perf_event_attr *attr, bool cpu_wide, int group)
{
	const struct event *leader = event_at(group);
	if (attr->inherit && (attr->sample_type & PERF_SAMPLE_READ) && machine_has("linux-6.1"))
		return EINVAL; // perf_event_alloc()
	if (!rate_of(attr) || (attr->config >> 32 && machine_has("linux-6.1")))
		return ENOENT; // perf_init_event()
	if (attr->type == IBS_OP)
		return refuse_ibs(attr, cpu_wide);
	if (attr->sample_period && machine_has("no-interrupt")) // PERF_PMU_CAP_NO_INTERRUPT
		return EOPNOTSUPP;
	if (!attr->exclude_guest && machine_has("exclude-guest")) // m1_pmu_set_event_filter()
		return EOPNOTSUPP;
	if (attr->precise_ip && !attr->sample_period) // x86_pmu_hw_config()
		return EINVAL;
	if (is_share(attr) && (attr->sample_period || !leader || !is_raw(&leader->attr, SLOTS) ||
			       leader->attr.sample_period)) // intel_pmu_hw_config()
		return EINVAL;
	// The kernel takes some of these, and they then count nothing that is of use.
	if (is_raw(attr, LOAD_LATENCY) &&
	    (!attr->precise_ip || !leader || !is_raw(&leader->attr, LOAD_LATENCY_AUX)))
		return ENODATA;
	if (leader && counters_of_group(group) + needs_counter(attr) > GENERAL_COUNTERS)
		return EINVAL; // validate_group()
	return 0;
}

// The nanoseconds of CPU time between @event's samples.
static uint64_t timer_period(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	double running = attr->freq ? 1e9 / (double)attr->sample_freq
				    : (double)attr->sample_period / event->rate;
	return (uint64_t)(running / (share_of(event) ?: 1e-6));
}

static void log_event(const struct event *e)
{
	FILE *log = getenv("MOCK_PMU_LOG") ? fopen(getenv("MOCK_PMU_LOG"), "ae") : NULL;
	if (!log)
		return;
	fprintf(log, "type=%u config=%#llx period=%llu precise=%u cpu=%d leader=%#llx\n",
		e->attr.type, e->attr.config, e->attr.sample_period, e->attr.precise_ip, e->cpu,
		events[e->leader].attr.config);
	fclose(log);
}

static long open_event(const struct perf_event_attr *attr, pid_t pid, int cpu, int group,
		       long flags)
{
	int errnum = refuse(attr, pid == -1, group);
	if (errnum) {
		errno = errnum;
		return -1;
	}
	struct perf_event_attr timer = *attr;
	timer.type = PERF_TYPE_SOFTWARE;
	timer.config = PERF_COUNT_SW_CPU_CLOCK;
	timer.config1 = timer.config2 = timer.precise_ip = timer.freq = 0;
	timer.exclude_idle = true;
	timer.sample_type &= ~(PERF_SAMPLE_READ | PERF_SAMPLE_RAW);
	if (timer.sample_stack_user > MAX_STACK_COPY)
		timer.sample_stack_user = MAX_STACK_COPY;
	int fd = (int)NEXT(syscall)(SYS_perf_event_open, &timer, pid, cpu, group, flags);
	if (fd < 0 || fd >= MAX_FDS)
		return fd < 0 ? fd : (abort(), -1);
	fd_limit = fd < fd_limit ? fd_limit : fd + 1;
	events[fd] = (struct event){ *attr, rate_of(attr), pid, cpu, group < 0 ? fd : group };
	log_event(&events[fd]);
	each_event(e) if (e->rate && e->attr.sample_period)
		ioctl((int)(e - events), PERF_EVENT_IOC_PERIOD, &(uint64_t){ timer_period(e) });
	return fd;
}

long syscall(long number, ...)
{
	va_list list;
	va_start(list, number);
	void *first = va_arg(list, void *);
	long rest[5];
	for (int i = 0; i < 5; i++)
		rest[i] = va_arg(list, long);
	va_end(list);
	const struct perf_event_attr *attr = first;
	if (number == SYS_perf_event_open && attr->type != PERF_TYPE_SOFTWARE &&
	    attr->type != PERF_TYPE_TRACEPOINT)
		return open_event(attr, (pid_t)rest[0], (int)rest[1], (int)rest[2], rest[3]);
	return NEXT(syscall)(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
}

ssize_t read(int fd, void *buffer, size_t size)
{
	ssize_t got = NEXT(read)(fd, buffer, size);
	const struct event *event = event_at(fd);
	uint64_t *word = buffer, format = event ? event->attr.read_format : 0;
	if (!event || got <= 0 || (format & PERF_FORMAT_GROUP))
		return got;
	word[0] = (uint64_t)((double)word[0] * event->rate * share_of(event));
	word += 1 + !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		*word = (uint64_t)((double)*word * share_of(event));
	return got;
}

int close(int fd)
{
	if (event_at(fd))
		events[fd].rate = 0;
	return NEXT(close)(fd);
}

/* Rings. */

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
	void *real = NEXT(mmap64)(address, size, protection, flags, fd, offset);
	struct event *event = event_at(fd);
	if (!event || real == MAP_FAILED)
		return real;
	struct perf_event_mmap_page *copy =
		NEXT(mmap64)(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(copy, real, sizeof(*copy));
	event->size = size - (size_t)getpagesize();
	event->copy = copy;
	event->ring = real;
	return copy;
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	return mmap64(address, size, protection, flags, fd, offset);
}

int munmap(void *address, size_t size)
{
	pthread_mutex_lock(&translating);
	each_event(e)
	{
		if (e->ring && e->copy == address) {
			NEXT(munmap)(e->ring, size);
			e->ring = NULL;
		}
	}
	pthread_mutex_unlock(&translating);
	return NEXT(munmap)(address, size);
}

struct record {
	union {
		struct perf_event_header header;
		uint64_t words[(UINT16_MAX + 1) / 8];
	};
};

static uint64_t *insert(struct record *record, size_t at, size_t count)
{
	memmove(&record->words[at + count], &record->words[at], record->header.size - 8 * at);
	record->header.size += 8 * count;
	return memset(&record->words[at], 0, 8 * count);
}

// Each member has run for as long as the samples so far stand for.
static size_t add_group_values(const struct event *event, struct record *record, size_t at)
{
	double running = (double)(event->samples * event->attr.sample_period) / event->rate;
	uint64_t *members = insert(record, at++, 1);
	each_event(e)
	{
		if (!e->rate || e->leader != event->leader)
			continue;
		uint64_t *value_and_id = insert(record, at, 2);
		value_and_id[0] = (uint64_t)(running * e->rate);
		ioctl((int)(e - events), PERF_EVENT_IOC_ID, &value_and_id[1]);
		++*members;
		at += 2;
	}
	return at;
}

// The size and the capabilities; then control, address, data, data2, data3 and two more addresses.
static size_t add_ibs_registers(const struct event *event, struct record *record, size_t at)
{
	uint64_t *raw = insert(record, at, 8);
	memcpy(raw, (uint32_t[]){ 60, 0 }, 8);
	raw[1] = 1 << 18; // Valid.
	raw[2] = record->words[1];
	raw[5] = event->samples % 4 == 0; // Every fourth operation is a load.
	return at + 8;
}

// Like perf_ibs_handle_irq(), this changes the address in the registers, but not the call chain.
static void move_to_tagged_operation(const struct event *event, struct record *record, size_t at)
{
	const char *address = getenv("MOCK_PMU_IP");
	if (!address || record->header.misc != PERF_RECORD_MISC_USER)
		return;
	uint64_t interrupted = record->words[1];
	record->words[1] = strtoull(address, NULL, 16);
	record->header.misc |= PERF_RECORD_MISC_EXACT_IP;
	for (int i = __builtin_popcountll(event->attr.sample_regs_user); i > 0; i--)
		if (record->words[at + i] == interrupted)
			record->words[at + i] = record->words[1];
}

// Our samples begin with the address, the task and the time.
static void translate_sample(struct event *event, struct record *record)
{
	uint64_t type = event->attr.sample_type;
	size_t at = 4;
	event->samples++;
	if (type & PERF_SAMPLE_PERIOD)
		record->words[at++] =
			(uint64_t)((double)timer_period(event) * share_of(event) * event->rate);
	if (type & PERF_SAMPLE_READ)
		at = add_group_values(event, record, at);
	if (type & PERF_SAMPLE_CALLCHAIN)
		at += 1 + record->words[at];
	if (type & PERF_SAMPLE_RAW)
		move_to_tagged_operation(event, record, add_ibs_registers(event, record, at));
	if (event->attr.exclude_kernel && event->samples % 4 == 0 && machine_has("skid")) {
		record->header.misc = PERF_RECORD_MISC_KERNEL;
		record->words[1] = KERNEL_ADDRESS;
	}
}

static uint64_t *word_at(struct perf_event_mmap_page *ring, size_t size, uint64_t position)
{
	return (uint64_t *)((char *)ring + getpagesize() + position % size);
}

static void translate_ring(struct event *event)
{
	static struct record record;
	struct perf_event_mmap_page *from = event->ring, *to = event->copy;
	uint64_t head = __atomic_load_n(&from->data_head, __ATOMIC_ACQUIRE);
	while (from->data_tail < head) {
		record.words[0] = *word_at(from, event->size, from->data_tail);
		size_t size = record.header.size;
		if (to->data_head - to->data_tail + size + 256 > event->size)
			return;
		for (size_t i = 1; i < size / 8; i++)
			record.words[i] = *word_at(from, event->size, from->data_tail + 8 * i);
		__atomic_store_n(&from->data_tail, from->data_tail + size, __ATOMIC_RELEASE);
		if (record.header.type == PERF_RECORD_SAMPLE)
			translate_sample(event, &record);
		for (size_t i = 0; i < record.header.size / 8; i++)
			*word_at(to, event->size, to->data_head + 8 * i) = record.words[i];
		__atomic_store_n(&to->data_head, to->data_head + record.header.size,
				 __ATOMIC_RELEASE);
	}
}

// A recorder reads the clock, and then expects all earlier samples to be in the rings.
int clock_gettime(clockid_t clock, struct timespec *now)
{
	int result = NEXT(clock_gettime)(clock, now);
	if (clock != CLOCK_MONOTONIC || gettid() != getpid())
		return result;
	pthread_mutex_lock(&translating);
	each_event(e) if (e->ring) translate_ring(e);
	pthread_mutex_unlock(&translating);
	return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
