/*
 * The model. Every source of samples ends here, and every report starts here.
 *
 * A profile is a set of tables that only grow, and a list of counts that refer to their rows by
 * index. Adding a row that is already there gives the old index, so profiles merge by adding one's
 * rows to the other. Strings are interned in the profile: equal text has equal addresses, and NULL
 * means unknown. The structs serve as hash keys, so they have no padding on any ABI.
 */
#pragma once

#include "libop/base/pool.h"

/** An index, pid or CPU that is not known. */
#define OP_NONE UINT32_MAX

/** How reports group by default: opcontrol's --separate. Counts have task and CPU regardless. */
enum op_separate {
	OP_SEPARATE_LIB = 1,
	OP_SEPARATE_KERNEL = 2,
	OP_SEPARATE_THREAD = 4,
	OP_SEPARATE_CPU = 8,
	OP_SEPARATE_ALL = 15,
};

/** The machine that was profiled, and how. */
struct op_origin {
	const char *host;
	const char *cpu_type; // An event table's name, such as "i386/core_i7", or "timer".
	const char *cpu_name; // As the "CPU:" line shows it.
	const char *kernel_release;
	const char *sampler; // How samples were taken: "rings" or "bpf". NULL for an import.
	uint32_t cpu_khz;
	uint32_t separate; // enum op_separate.
	const char *metrics; // A metrics file: those recorded for, and the constants they use.
};

enum op_event_flags {
	OP_EVENT_KERNEL = 1, // It was asked to count in the kernel,
	OP_EVENT_USER = 2, // and in user mode.
	OP_EVENT_FREQUENCY = 4, // @count is samples a second, so periods vary.
	OP_EVENT_CLOCK = 8, // The period is nanoseconds of CPU time.
	OP_EVENT_WEIGHTED = 16, // Periods vary, though @count is not a frequency.
	OP_EVENT_WALL = 32, // The period is nanoseconds of a thread's time, on a CPU or not.
};

/** Events that agree in name, count, mask and flags are one; the first one's other members stay. */
struct op_event {
	uint64_t count; // Events per sample.
	uint64_t asked_count;
	const char *name;
	const char *asked_name; // What the user asked for, if the timer stood in for it.
	const char *description;
	const char *mask_description;
	uint32_t code;
	uint32_t unit_mask;
	uint32_t flags; // enum op_event_flags.
	uint32_t origin; // Where it was first seen.
};

/** What an event's weights measure. */
enum op_unit {
	OP_UNIT_EVENTS,
	OP_UNIT_CPU_NS,
	OP_UNIT_WALL_NS,
};

static inline enum op_unit op_event_unit(const struct op_event *event)
{
	if (event->flags & OP_EVENT_WALL)
		return OP_UNIT_WALL_NS;
	return event->flags & OP_EVENT_CLOCK ? OP_UNIT_CPU_NS : OP_UNIT_EVENTS;
}

/** Whether @event's samples differ in weight. */
static inline bool op_event_is_weighted(const struct op_event *event)
{
	return event->flags & (OP_EVENT_FREQUENCY | OP_EVENT_WEIGHTED | OP_EVENT_WALL);
}

/** The weight of one of @event's samples: of each, unless it is weighted. */
static inline uint64_t op_event_period(const struct op_event *event)
{
	return event->flags & OP_EVENT_FREQUENCY || !event->count ? 1 : event->count;
}

/** What an event's counts leave out. Every member adds up across segments. */
struct op_tally {
	uint64_t lost; // Samples that the kernel or the recorder had no room for.
	uint64_t damaged; // Samples that were stored, but whose place is in a damaged frame.
	uint64_t expired; // Samples dropped to keep the session within its size.
	uint64_t throttles;
	uint64_t throttled_ns;
	uint64_t unsampled_ns; // CPU time of the profiled command that no timer covered.
	uint64_t enabled_ns, running_ns; // Running is less where counters were multiplexed.
	uint64_t unplaced; // Of @lost: those that OProfile dropped for want of a mapping or a
			   // program.
};

enum op_mode {
	OP_MODE_USER,
	OP_MODE_KERNEL,
	OP_MODE_GUEST_USER,
	OP_MODE_GUEST_KERNEL,
	OP_MODE_HYPERVISOR,
	OP_MODE_COUNT,
};

/** What an image is, which settles what its offsets mean. The numbers are stored. */
enum op_image_kind {
	OP_IMAGE_UNKNOWN, // No mapping covered the address. The offset is 0.
	OP_IMAGE_FILE, // Offset in the file.
	OP_IMAGE_ANON, // Address less @start. JIT names are in the profile.
	OP_IMAGE_VDSO, // Offset in the ELF image, which is in the profile if it was captured.
	OP_IMAGE_KERNEL, // Address less that of the symbol @anchor; without one, less @start.
	OP_IMAGE_MODULE, // Address less the load address, modulo 2^64. BPF programs are modules.
	OP_IMAGE_GUEST, // The guest's own address. @pid is the virtual machine's process.
	OP_IMAGE_XEN, // The address.
	OP_IMAGE_LANGUAGE, // A runtime's functions. An offset only leads to a label.
	OP_IMAGE_KIND_COUNT,
};

enum op_image_flags {
	/** From OProfile's sample files: their keys, and their rules for symbols and mtimes. */
	OP_IMAGE_LEGACY = 1,
	/** Imported without a build-id: the file at its path names it, with a warning. */
	OP_IMAGE_UNVERIFIED = 2,
	/** Imported without a build-id, and its path stood for several files: it stays unnamed. */
	OP_IMAGE_AMBIGUOUS = 4,
	/** @build_id may have been padded with zeros to 20 bytes. */
	OP_IMAGE_PADDED_ID = 8,
	/** OProfile's TGID.jo: @name is where the file is now, and offsets are addresses. */
	OP_IMAGE_JIT_OBJECT = 16,
};

/**
 * One build of one piece of code. A file is known by @build_id, else by @digest. With neither,
 * and no flag that says otherwise, it could not be identified and no file may name it.
 */
struct op_image {
	uint64_t start, end; // ANON: the region. KERNEL, MODULE: load address, if it was imported.
	uint64_t mtime; // Seconds; LEGACY only.
	// The path as the process saw it, or "[kernel]", "[ext4]", "[vdso32]", ...
	const char *name;
	/**
	 * In legacy text and XML, where it differs. KERNEL: "/no-vmlinux", "/proc/kallsyms" or the
	 * vmlinux's path. ANON, VDSO: the label, such as "anon" or "[heap]".
	 */
	const char *alias;
	const char *build_id; // Lower-case hex.
	// Of the content, or with @build_id of the symbols' names, as libop/image computes it; or
	// any text that tells builds apart.
	const char *digest;
	const char *anchor;
	const char *host; // ANON, GUEST: where @pid is, since other machines have the same pids.
	uint32_t pid; // ANON, GUEST: whose it is. Otherwise 0.
	// Keeps apart images that are otherwise alike: code that reused an address.
	uint32_t serial;
	uint32_t flags; // enum op_image_flags.
	uint16_t kind; // enum op_image_kind.
	uint16_t mode; // enum op_mode: that of every sample whose leaf is here.
};

/** A thread between one exec, rename or move and the next. */
struct op_task {
	uint64_t started; // Tells apart processes that had one pid; 0 if not known.
	const char *comm;
	const char *cgroup;
	const char *container;
	const char *process; // The main thread's comm.
	uint32_t tgid, tid; // OP_NONE where tasks were merged or never separated.
	uint32_t app; // The image of the program that it runs; OP_NONE for a kernel thread.
	uint32_t origin;
};

/** In place of a frame's caller: the stack went on, but the rest could not be walked. */
#define OP_TRUNCATED (OP_NONE - 1)

/**
 * A node in the tree of stacks; a stack is known by its leaf. A caller's offset lies inside its
 * call instruction (the return address less one), so that all frames are looked up alike.
 */
struct op_frame {
	uint64_t offset;
	uint32_t image;
	uint32_t caller; // A lower index than its own, or OP_NONE or OP_TRUNCATED.
};

static inline bool op_frame_has_caller(const struct op_frame *frame)
{
	return frame->caller < OP_TRUNCATED;
}

/** A stretch of time: nanoseconds since 1970, or an imported recording's own clock. */
struct op_slice {
	uint64_t start, end;
};

/** What a thread was doing. The numbers are stored. */
enum op_state {
	OP_STATE_RUNNING,
	OP_STATE_RUNNABLE, // Waiting for a CPU.
	OP_STATE_SLEEPING,
	OP_STATE_DISK, // In an uninterruptible sleep.
	OP_STATE_STOPPED,
	OP_STATE_COUNT,
};

/** What a sample says beyond where and when it was. Zeroed, it says nothing special. */
struct op_attributes {
	uint32_t state; // enum op_state.
};

static inline bool op_attributes_equal(struct op_attributes a, struct op_attributes b)
{
	return a.state == b.state;
}

/** Several counts may have one key; whoever reads them adds them up. */
struct op_count {
	uint64_t samples;
	uint64_t weight; // The sum of their periods, in the event's unit. Every share goes by it.
	uint32_t stack;
	uint32_t task;
	uint32_t slice; // Or OP_NONE.
	uint16_t event;
	uint16_t cpu; // Or OP_NO_CPU.
	struct op_attributes attributes;
};

#define OP_NO_CPU UINT16_MAX
#define OP_MAX_EVENTS UINT16_MAX

struct op_counts OP_VEC(struct op_count);

/** Stored counts come in runs whose keys differ only in the stack. */
static inline bool op_count_same_run(const struct op_count *a, const struct op_count *b)
{
	return a->task == b->task && a->slice == b->slice && a->event == b->event &&
	       a->cpu == b->cpu && op_attributes_equal(a->attributes, b->attributes);
}

/** The numbers are stored. All but the first say what a file would, where it may not be at hand. */
enum op_label_kind {
	OP_LABEL_RECORDED, // Only the running system knew it. Where two overlap, the later holds.
	OP_LABEL_FUNCTION, // A function, which may have no name.
	OP_LABEL_PLACE, // One offset's address and line.
	OP_LABEL_INLINED, // A function that is inlined there, and the line that calls it.
	OP_LABEL_KIND_COUNT,
};

/** A name or a line that the profile itself holds. */
struct op_label {
	uint64_t offset, size;
	const char *name; // The function; NULL if this gives only a source line.
	const char *file;
	uint32_t image;
	uint32_t line;
	uint32_t kind; // enum op_label_kind.
	uint32_t depth; // INLINED: how many inlined calls lie outside this one.
	uint64_t address; // Unless RECORDED: what the image's symbols call @offset.
};

struct op_bytes {
	const uint8_t *data;
	size_t size;
};

struct op_event_key {
	uint64_t count;
	uint64_t name; // The interned string's address.
	uint32_t unit_mask, flags;
};

struct op_event_row {
	struct op_event event;
	struct op_tally tally;
};

/** Zeroed means empty. Add rows through the functions below; read them through the accessors. */
struct op_profile {
	struct op_pool pool;
	struct OP_MAP(struct op_origin, bool) origins;
	struct OP_MAP(struct op_event_key, struct op_event_row) events;
	struct OP_MAP(struct op_image, struct op_bytes) images; // The value is a vDSO's content.
	struct OP_MAP(struct op_task, bool) tasks;
	struct OP_MAP(struct op_frame, bool) frames;
	struct OP_MAP(struct op_slice, bool) slices;
	struct OP_MAP(struct op_label, bool) labels;
	struct op_counts counts;
	/**
	 * OProfile kept calls and not stacks. Each of these is a two-frame stack that counts a
	 * call; its samples are already among @counts, and are never added to a total.
	 */
	struct op_counts arcs;
};

/* Each copies its row and the strings in it, and returns the row's index. */
uint32_t op_profile_add_origin(struct op_profile *profile, struct op_origin origin);
uint32_t op_profile_add_event(struct op_profile *profile, struct op_event event);
uint32_t op_profile_add_image(struct op_profile *profile, struct op_image image);
uint32_t op_profile_add_task(struct op_profile *profile, struct op_task task);
uint32_t op_profile_add_slice(struct op_profile *profile, struct op_slice slice);
void op_profile_add_label(struct op_profile *profile, struct op_label label);

/** Behind op_profile_add_frame(). */
void op_profile_index_frames(struct op_profile *profile);

static inline uint32_t op_profile_add_frame(struct op_profile *profile, struct op_frame frame)
{
	if (__builtin_expect(!profile->frames.index.buckets, 0))
		op_profile_index_frames(profile);
	return op_map_intern(&profile->frames, frame);
}

/** The same for a frame that is known to be new. Until one is looked up, none is hashed. */
static inline uint32_t op_profile_add_new_frame(struct op_profile *profile, struct op_frame frame)
{
	if (profile->frames.index.buckets)
		return op_profile_add_frame(profile, frame);
	op_vec_push(&profile->frames, { frame });
	return (uint32_t)profile->frames.len - 1;
}

/** Give event @index these @flags too. What has been written of it stays as it was. */
void op_profile_add_event_flags(struct op_profile *profile, uint32_t index, uint32_t flags);
/** Say that @frame will be added soon, OP_MAP_LOOK_AHEAD frames from now. */
static inline void op_profile_prefetch_frame(const struct op_profile *profile,
					     struct op_frame frame)
{
	op_map_prefetch(&profile->frames, op_map_hash_of(&profile->frames, frame));
}

/** Make slice @index end at @end. What has been written of it stays as it was. */
void op_profile_end_slice(struct op_profile *profile, uint32_t index, uint64_t end);
/** Correct row @index, which keeps its frames. What has been written of it stays as it was. */
void op_profile_replace_image(struct op_profile *profile, uint32_t index, struct op_image image);

/** Keep a copy of @image's content. Call it before the image is first written. */
void op_profile_set_content(struct op_profile *profile, uint32_t image, struct op_bytes content);

/* Borrowed until the next row is added to that table. */
#define op_profile_origin(profile, index) (&(profile)->origins.at[index].key)
#define op_profile_event(profile, index) (&(profile)->events.at[index].value.event)
#define op_profile_tally(profile, index) (&(profile)->events.at[index].value.tally)
#define op_profile_image(profile, index) (&(profile)->images.at[index].key)
#define op_profile_content(profile, index) ((profile)->images.at[index].value)
#define op_profile_task(profile, index) (&(profile)->tasks.at[index].key)
#define op_profile_frame(profile, index) (&(profile)->frames.at[index].key)
#define op_profile_slice(profile, index) (&(profile)->slices.at[index].key)

/** By frame: whether its stack was cut short. The caller frees them. */
OP_ALLOCATES bool *op_profile_find_truncated(const struct op_profile *profile);

void op_tally_add(struct op_tally *sum, const struct op_tally *more);

/** "user", "guest-kernel", ... */
const char *op_mode_name(enum op_mode mode);
/** "running", "runnable", ... */
const char *op_state_name(enum op_state state);

/** Release everything and leave @profile empty. */
void op_profile_free(struct op_profile *profile);
