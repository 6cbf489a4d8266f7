// The records that are not samples: what they change in tasks, maps and tallies.
#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/record/jitted.h"
#include "libop/record/recorder.h"

// A throttle ends at the next tick. If its record is later, the task was off the CPU meanwhile.
#define LONGEST_TICK (10 * OP_MILLISECOND)

typedef void change_handler(struct op_recorder *recorder, const struct op_record *record,
			    struct op_cursor *c);

// Tasks outside the recorder's pid namespace all have pid 0, and dying ones -1.
static bool is_visible(uint32_t pid)
{
	return pid && pid != OP_NONE;
}

static struct op_thread *take_thread(struct op_recorder *recorder, struct op_cursor *c)
{
	uint32_t pid = op_cursor_u32(c), tid = op_cursor_u32(c);
	return op_tasks_thread(&recorder->tasks, pid, tid);
}

void op_recorder_map(struct op_recorder *recorder, const struct op_mmap *map)
{
	struct op_thread *thread = op_tasks_thread(&recorder->tasks, map->pid, map->tid);
	struct op_process *process = thread->process;
	struct op_mapping mapping = { map->start, map->start + map->size, map->offset, NULL };
	enum op_mapped kind = op_mapped_kind(map->path);
	// A runtime that keeps no page both writable and executable maps one memfd twice.
	if (map->shared && op_text_after(map->path, "/memfd:"))
		kind = OP_MAPPED_ANON;
	if (kind == OP_MAPPED_ANON || kind == OP_MAPPED_JITDUMP) {
		mapping.object = op_object_ref(op_jitted_map(recorder, process, map));
		mapping.offset = mapping.object ? map->start - mapping.object->image.start : 0;
	} else {
		mapping.object = recorder->system->object(recorder->system, map, process->app);
		mapping.offset = kind == OP_MAPPED_VDSO ? 0 : map->offset;
	}
	op_maps_add(&process->maps, mapping);
	// exec maps the program before its interpreter.
	if (kind == OP_MAPPED_FILE && !process->app)
		op_recorder_set_app(recorder, thread, mapping.object);
	op_object_unref(mapping.object);
}

// perf describes modules as mappings, and the kernel too, which the system keeps to itself.
static void map_kernel(struct op_recorder *recorder, const struct op_mmap *map)
{
	struct op_object *object = recorder->system->object(recorder->system, map, NULL);
	if (!object)
		return;
	struct op_mapping mapping = { map->start, map->start + map->size,
				      map->start - object->image.start, object };
	op_maps_add(&recorder->kernel, mapping);
	op_object_unref(object);
}

static void take_mmap(struct op_recorder *recorder, const struct op_record *record,
		      struct op_cursor *c)
{
	struct op_mmap map;
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	c->overrun = !op_mmap_decode(record, &map);
	if (c->overrun || !map.executable)
		return;
	if (mode == PERF_RECORD_MISC_KERNEL) {
		map.pid = OP_NONE;
		map_kernel(recorder, &map);
	} else if (mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER &&
		   is_visible(map.pid)) {
		op_recorder_map(recorder, &map);
	}
}

static void take_comm(struct op_recorder *recorder, const struct op_record *record,
		      struct op_cursor *c)
{
	struct op_thread *thread = take_thread(recorder, c);
	bool exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	if (!is_visible(thread->process->pid) && record->time)
		return;
	op_thread_rename(thread, op_cursor_string(c));
	if (!exec)
		return;
	op_jitted_catch_up(recorder, thread->process->jitted);
	op_process_clear(thread->process);
	thread->process->held = false;
	thread->process->mapped = record->time >= recorder->blind_until; // Or its maps may be lost.
	thread->exited = 0; // Another thread's exec ends the first one and takes its id.
}

static void take_fork(struct op_recorder *recorder, const struct op_record *record,
		      struct op_cursor *c)
{
	uint32_t pid = op_cursor_u32(c), parent_pid = op_cursor_u32(c);
	uint32_t tid = op_cursor_u32(c), parent_tid = op_cursor_u32(c);
	if (!is_visible(pid))
		return;
	const struct op_thread *parent = op_tasks_thread(&recorder->tasks, parent_pid, parent_tid);
	struct op_process **previous =
		pid == parent_pid ? NULL : op_map_find(&recorder->tasks.processes, pid);
	if (previous)
		op_jitted_catch_up(recorder, (*previous)->jitted);
	struct op_thread *child = op_tasks_fork(&recorder->tasks, parent, pid, tid, record->time);
	// perf makes up such a record for a task that was already running; its own maps follow.
	if (pid != parent_pid && ((record->misc & PERF_RECORD_MISC_FORK_EXEC) || !record->time))
		op_object_unref(op_steal(&child->process->app));
	if (pid != parent_pid && (record->misc & PERF_RECORD_MISC_FORK_EXEC))
		op_process_clear(child->process);
}

static void take_exit(struct op_recorder *recorder, const struct op_record *record,
		      struct op_cursor *c)
{
	uint32_t pid = op_cursor_u32(c);
	op_cursor_u32(c);
	// It is kept for a while: a task is still sampled as the kernel takes it apart.
	op_tasks_thread(&recorder->tasks, pid, op_cursor_u32(c))->exited = OP_MAX(record->time, 1);
}

static void take_namespaces(struct op_recorder *recorder, const struct op_record *record OP_UNUSED,
			    struct op_cursor *c)
{
	struct op_process *process = take_thread(recorder, c)->process;
	if (op_cursor_u64(c) <= MNT_NS_INDEX)
		return;
	op_cursor_bytes(c, 16 * MNT_NS_INDEX + 8); // Pairs of device and inode.
	uint64_t inode = op_cursor_u64(c);
	process->version += inode != process->mount_namespace;
	process->mount_namespace = inode;
	// In an import, the first task is perf's child, or init.
	if (!recorder->config.mount_namespace)
		recorder->config.mount_namespace = inode;
}

static void take_cgroup(struct op_recorder *recorder, const struct op_record *record OP_UNUSED,
			struct op_cursor *c)
{
	uint64_t id = op_cursor_u64(c);
	op_recorder_name_cgroup(recorder, id, op_cursor_string(c));
}

static void take_ksymbol(struct op_recorder *recorder, const struct op_record *record OP_UNUSED,
			 struct op_cursor *c)
{
	uint64_t start = op_cursor_u64(c), size = op_cursor_u32(c);
	bool bpf = op_cursor_u16(c) == PERF_RECORD_KSYMBOL_TYPE_BPF;
	bool gone = op_cursor_u16(c) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	struct op_object *object = op_object_new((struct op_image){
		.kind = OP_IMAGE_MODULE,
		.mode = OP_MODE_KERNEL,
		.name = bpf ? "[bpf]" : "[generated]",
		.digest = op_cursor_string(c),
	});
	object->used = true;
	object->function_size = size;
	op_maps_add(&recorder->kernel,
		    (struct op_mapping){ start, start + size, 0, gone ? NULL : object });
	op_object_unref(object);
}

static void take_lost(struct op_recorder *recorder, const struct op_record *record,
		      struct op_cursor *c)
{
	if (record->type == PERF_RECORD_LOST)
		op_cursor_u64(c);
	uint64_t lost = op_cursor_u64(c);
	// On a shared ring the loss is reported by whichever event writes next, even perf's dummy.
	uint32_t event = record->feed->event == OP_NONE ? 0 : record->feed->event;
	op_recorder_add_tally(recorder, event, (struct op_tally){ .lost = lost });
}

static void take_throttle(struct op_recorder *recorder, const struct op_record *record,
			  struct op_cursor *c)
{
	uint64_t time = op_cursor_u64(c);
	op_cursor_u64(c);
	uint64_t stream = op_cursor_u64(c);
	if (record->feed->event == OP_NONE)
		return;
	uint64_t *since = op_map_slot(&recorder->throttled_since, stream);
	struct op_tally more = { 0 };
	if (record->type == PERF_RECORD_THROTTLE) {
		more.throttles = 1;
		*since = time;
	} else {
		more.throttled_ns =
			*since && time > *since ? OP_MIN(time - *since, LONGEST_TICK) : 0;
		op_map_remove(&recorder->throttled_since, stream);
	}
	op_recorder_add_tally(recorder, record->feed->event, more);
}

void op_recorder_take(void *context, const struct op_record *record)
{
	static change_handler *const handlers[] = {
		[PERF_RECORD_MMAP] = take_mmap,		[PERF_RECORD_MMAP2] = take_mmap,
		[PERF_RECORD_COMM] = take_comm,		[PERF_RECORD_FORK] = take_fork,
		[PERF_RECORD_EXIT] = take_exit,		[PERF_RECORD_NAMESPACES] = take_namespaces,
		[PERF_RECORD_CGROUP] = take_cgroup,	[PERF_RECORD_KSYMBOL] = take_ksymbol,
		[PERF_RECORD_LOST] = take_lost,		[PERF_RECORD_LOST_SAMPLES] = take_lost,
		[PERF_RECORD_THROTTLE] = take_throttle, [PERF_RECORD_UNTHROTTLE] = take_throttle,
	};
	struct op_recorder *recorder = context;
	if (record->type == PERF_RECORD_SAMPLE) {
		op_recorder_sample(recorder, record);
	} else if (record->type < OP_ARRAY_LEN(handlers) && handlers[record->type]) {
		struct op_cursor body = op_record_body(record);
		handlers[record->type](recorder, record, &body);
		recorder->stats.malformed += body.overrun;
	}
}
