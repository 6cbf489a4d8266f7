// The readers of language runtimes, with the input for a process's memory.
#include <elf.h>

#include "libop/runtime/hotspot/vm.h"
#include "testsuite/fuzz/targets.h"
#include "testsuite/unit/made-up-process.h"

#define MEMORY_SIZE 4096

// The recorder follows these numbers and strings without looking.
static void check_frames(const struct op_runtime_frames *frames)
{
	op_each(host, &frames->hosts)
		fuzz_require(host->first + host->count <= frames->language.len);
	op_each(frame, &frames->language)
		fuzz_require(!frame->name || *frame->name);
}

static void load(struct process *process, const uint8_t *data, size_t size)
{
	process->period = MEMORY_SIZE;
	process_write(process, process_allocate(process, MEMORY_SIZE), data,
		      OP_MIN(size, MEMORY_SIZE));
}

void fuzz_python(const uint8_t *data, size_t size)
{
	static const uint64_t code_sizes[] = { 176, 176, 184, 192, 200, 208, 208 };
	op_scoped(process_free) struct process process = { 0 };
	load(&process, data, size);
	uint32_t version = (size ? data[size - 1] : 0) % OP_ARRAY_LEN(code_sizes);
	process_add_python(&process, 0x030900f0 + (version << 16), code_sizes[version]);
	op_auto(op_runtime) runtime = NULL;
	op_error_free(op_python.attach(&process.exports, &runtime));
	if (!runtime)
		return;
	op_autovec struct op_buffer captured = { 0 };
	process_capture_python(&process, runtime->capture, PROCESS_BASE, &captured);
	op_buffer_add(&captured, data, OP_MIN(size, 256));
	const struct op_runtime_sample sample = { op_cursor_over(captured.at, captured.len,
								 OP_HOST_BIG_ENDIAN) };
	op_scoped(op_runtime_frames_free) struct op_runtime_frames frames = { 0 };
	op_runtime_begin_batch(runtime, &process.memory);
	op_python.walk(runtime, &sample, &frames);
	check_frames(&frames);
}

static void attach_to_anything(struct process *process)
{
	struct op_exports exports;
	op_auto(op_runtime) runtime = NULL;
	process->memory.reads_left = 1000;
	if (op_exports_open(&process->memory, PROCESS_BASE, 0, &exports))
		op_runtime_by_exports(&exports);
	op_error_free(op_hotspot.attach(&process->exports, &runtime));
}

// Members are two bytes wide, so that small changes to the input lead from one structure to
// another.
static struct op_vm *made_up_vm(uint32_t version)
{
	struct op_vm *vm = op_new(struct op_vm);
	vm->runtime.type = &op_hotspot;
	vm->layout = (struct op_vm_layout){ .sizes = { 2, 4, 128, 128 }, .version = version };
	for (size_t i = 0; i < OP_VM_MEMBERS; i++) {
		bool has = i < OP_VM_OPTIONAL || (i < OP_VM_BLOB_CODE_OFFSET) == (version < 23);
		vm->layout.members[i].offset = 2 + 2 * i;
		vm->layout.members[i].width = has ? 2 : 0;
	}
	vm->layout.members[OP_VM_PC_DESC_OFFSET].offset = 0;
	vm->layout.members[OP_VM_PC_DESC_SCOPE].offset = 2;
	vm->heaps[0] = (struct op_vm_heap){ 2048, MEMORY_SIZE, 224, 8 };
	vm->call_stub_return = 2048 + 200;
	return vm;
}

void fuzz_hotspot(const uint8_t *data, size_t size)
{
	op_scoped(process_free) struct process process = { 0 };
	load(&process, data, size);
	static const struct process_symbol symbols[] = {
		{ "gHotSpotVMStructs", PROCESS_BASE },
		{ "gHotSpotVMTypes", PROCESS_BASE + 8 },
		{ "gHotSpotVMStructEntryArrayStride", PROCESS_BASE + 16 },
		{ "gHotSpotVMTypeEntryArrayStride", PROCESS_BASE + 16 },
		{ "gHotSpotVMStructEntryFieldNameOffset", PROCESS_BASE + 24 },
		{ "gHotSpotVMTypeEntrySizeOffset", PROCESS_BASE + 24 },
		{ 0 },
	};
	process_export(&process, symbols);
	attach_to_anything(&process);

	struct op_cursor choices = op_cursor_over(data, size, false);
	op_cursor_bytes(&choices, 192);
	op_auto(op_runtime) runtime = &made_up_vm(17 + op_cursor_u8(&choices) % 9)->runtime;
	struct op_generated_frame leaf = { .stack = { { { data, 0, size } },
						      op_abi_find(EM_X86_64, false) } };
	op_scoped(op_runtime_frames_free) struct op_runtime_frames frames = { 0 };
	for (size_t round = 0; round < 2; round++) {
		static const uint8_t used[] = { OP_VM_RIP, OP_VM_RSP, OP_VM_RBP,
						OP_VM_RAX, OP_VM_RBX, OP_VM_R13 };
		for (size_t i = 0; i < OP_ARRAY_LEN(used); i++)
			op_register_set(&leaf.regs, used[i], op_cursor_u16(&choices));
		leaf.regs.interrupted = !round;
		process.memory.reads_left = 2000;
		op_runtime_begin_batch(runtime, &process.memory);
		op_hotspot.walk(runtime,
				&(struct op_runtime_sample){ .generated = &leaf, .time = 1 },
				&frames);
	}
	check_frames(&frames);
}
