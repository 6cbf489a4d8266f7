// Loading and attaching the BPF programs, through libbpf.
#include "daemon/source/bpf/programs.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libop/base/text.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define SAMPLE "op_sample"
#define SWEEP "op_sweep"
#define RESUMED_PROBE "op_resumed_probe"

// The object that kernel/programs.bpf.c was compiled to.
__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"op_bpf_object: .incbin \"daemon/source/bpf/kernel/programs.bpf.o\"\n"
	"op_bpf_object_end:\n"
	".popsection");
extern const char op_bpf_object[] __attribute__((visibility("hidden")));
extern const char op_bpf_object_end[] __attribute__((visibility("hidden")));

struct op_bpf_programs {
	struct bpf_object *object;
	struct bpf_link *sweep;
	struct OP_VEC(struct bpf_link *) hooks;
};

static int print_for_debugging(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_WARN ? vfprintf(stderr, format, args) : 0;
}

static bool has_capability(unsigned number)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(number)].effective & CAP_TO_MASK(number);
}

// libbpf would find these out too, but only after it has spent 50 ms on the kernel's types.
static struct op_error *check_machine(void)
{
	if (!has_capability(CAP_SYS_ADMIN) &&
	    !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		return op_error_new("BPF needs root, or CAP_BPF and CAP_PERFMON");
	if (access(KERNEL_BTF, R_OK) != 0)
		return op_error_errno(
			errno, "BPF needs a kernel built with CONFIG_DEBUG_INFO_BTF: " KERNEL_BTF);
	return NULL;
}

static struct bpf_map *map(const struct op_bpf_programs *programs, const char *name)
{
	return bpf_object__find_map_by_name(programs->object, name);
}

static struct bpf_program *program(const struct op_bpf_programs *programs, const char *name)
{
	return bpf_object__find_program_by_name(programs->object, name);
}

static bool has_resume_tracepoint(void)
{
	struct btf *types = btf__parse_raw(KERNEL_BTF);
	bool found = types &&
		     btf__find_by_name_kind(types, "btf_trace_sched_exit_tp", BTF_KIND_TYPEDEF) > 0;
	btf__free(types);
	return found;
}

static void choose_programs(struct op_bpf_programs *programs,
			    const struct op_bpf_settings *settings)
{
	struct bpf_program *each;
	bpf_object__for_each_program(each, programs->object) bpf_program__set_autoload(
		each, settings->wall_period || op_streq(bpf_program__name(each), SAMPLE));
	if (!settings->wall_period)
		return;
	const char *unwanted = has_resume_tracepoint() ? RESUMED_PROBE : "op_resumed";
	bpf_program__set_autoload(program(programs, unwanted), false);
	bpf_program__set_autoload(program(programs, "op_task_moved"),
				  settings->scope == OP_BPF_SCOPE_CGROUP);
}

static void size_maps(struct op_bpf_programs *programs, const struct op_bpf_request *request)
{
	const struct op_bpf_settings *settings = &request->settings;
	bpf_map__set_initial_value(map(programs, ".rodata.settings"), settings, sizeof(*settings));
	bpf_map__set_value_size(map(programs, "buffers"), settings->capture_limit + OP_BPF_STEP);
	bpf_map__set_max_entries(map(programs, "buffers"),
				 settings->cpus * op_bpf_buffers_per_cpu(settings) +
					 !!settings->wall_period);
	bpf_map__set_max_entries(map(programs, "captures"), request->ring_size);
	bpf_map__set_max_entries(map(programs, "swept"), request->sweep_ring_size);
	bpf_map__set_max_entries(map(programs, "processes"), OP_MAX(request->processes->len, 1));

	static const char *const for_waits[] = { "threads", "processes", "sweep_request", "swept" };
	for (size_t i = 0; i < OP_ARRAY_LEN(for_waits); i++)
		bpf_map__set_autocreate(map(programs, for_waits[i]), settings->wall_period);
}

static struct op_error *prepare_sweep(struct op_bpf_programs *programs,
				      const struct op_u32s *processes)
{
	op_each(pid, processes)
		if (bpf_map_update_elem(bpf_map__fd(map(programs, "processes")), pid, "", BPF_ANY))
			return op_error_errno(errno, "telling BPF about process %u", *pid);
	programs->sweep = bpf_program__attach_iter(program(programs, SWEEP), NULL);
	return programs->sweep ? NULL : op_error_errno(errno, "attaching BPF's task iterator");
}

struct op_error *op_bpf_programs_load(const struct op_bpf_request *request,
				      struct op_bpf_programs **ret)
{
	OP_TRY(check_machine());
	libbpf_set_print(getenv("OPROFILE_BPF_DEBUG") ? print_for_debugging : NULL);
	op_auto(op_bpf_programs) programs = op_new(struct op_bpf_programs);
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "op");
	programs->object = bpf_object__open_mem(
		op_bpf_object, (uintptr_t)op_bpf_object_end - (uintptr_t)op_bpf_object, &options);
	if (!programs->object)
		return op_error_errno(errno, "reading the BPF programs");
	choose_programs(programs, &request->settings);
	size_maps(programs, request);
	if (bpf_object__load(programs->object))
		return op_error_hint(
			op_error_errno(errno, "the kernel refused the BPF programs"),
			"They need Linux 6.1 or later. With OPROFILE_BPF_DEBUG=1, libbpf gives the details.");
	if (request->settings.wall_period)
		OP_TRY(prepare_sweep(programs, request->processes));
	*ret = op_steal(&programs);
	return NULL;
}

int op_bpf_programs_ring(const struct op_bpf_programs *programs, bool of_sweep)
{
	return bpf_map__fd(map(programs, of_sweep ? "swept" : "captures"));
}

bool op_bpf_programs_attach(const struct op_bpf_programs *programs, int fd)
{
	return ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(program(programs, SAMPLE))) == 0;
}

bool op_bpf_programs_set_python(const struct op_bpf_programs *programs, uint64_t address_space,
				const struct op_python_layout *layout)
{
	int fd = bpf_map__fd(map(programs, "pythons"));
	return layout ? bpf_map_update_elem(fd, &address_space, layout, BPF_ANY) == 0
		      : bpf_map_delete_elem(fd, &address_space) == 0;
}

// The first function that a task runs when it gets a CPU. The compiler may have renamed it.
static struct bpf_link *attach_probe(struct bpf_program *probe)
{
	static const char *const names[] = { "finish_task_switch.isra.0", "finish_task_switch" };
	struct bpf_link *link = NULL;
	for (size_t i = 0; i < OP_ARRAY_LEN(names) && !link; i++)
		link = bpf_program__attach_kprobe(probe, false, names[i]);
	return link;
}

struct op_error *op_bpf_programs_hook(struct op_bpf_programs *programs)
{
	struct bpf_program *each;
	bpf_object__for_each_program(each, programs->object)
	{
		const char *name = bpf_program__name(each);
		if (!bpf_program__autoload(each) || op_streq(name, SAMPLE) || op_streq(name, SWEEP))
			continue;
		struct bpf_link *link = op_streq(name, RESUMED_PROBE) ? attach_probe(each)
								      : bpf_program__attach(each);
		if (!link)
			return op_error_errno(errno, "attaching BPF to %s",
					      bpf_program__section_name(each));
		op_vec_push(&programs->hooks, link);
	}
	return NULL;
}

void op_bpf_programs_unhook(struct op_bpf_programs *programs)
{
	op_each(link, &programs->hooks)
		bpf_link__destroy(*link);
	op_vec_free(&programs->hooks);
}

struct op_error *op_bpf_programs_sweep(const struct op_bpf_programs *programs,
				       const struct op_bpf_sweep *sweep, int *ret)
{
	uint32_t key = 0;
	if (bpf_map_update_elem(bpf_map__fd(map(programs, "sweep_request")), &key, sweep,
				BPF_ANY) ||
	    (*ret = bpf_iter_create(bpf_link__fd(programs->sweep))) < 0)
		return op_error_errno(errno, "starting a pass over the threads");
	return NULL;
}

void op_bpf_programs_free(struct op_bpf_programs *programs)
{
	op_bpf_programs_unhook(programs);
	bpf_link__destroy(programs->sweep);
	bpf_object__close(programs->object);
	free(programs);
}
