/*
 * Rules for Go's code, from the frame sizes in its function table.
 *
 * A thread of Go's has a stack of its own beside the goroutine's, for the runtime and for C. The
 * BPF sampler copies a waiting goroutine's too. Otherwise a sample has only the one in use; frame
 * records lead from one to the other, so the kernel's chain has the rest.
 */
#include <elf.h>

#include "libop/base/text.h"
#include "libop/unwind/tables.h"

enum role {
	ORDINARY,
	FIRST, // It starts afresh on the thread's stack; the goroutine may be running elsewhere.
	SWITCHES, // It calls a function on the thread's stack, and comes back.
	CALLED_FROM_C, // It is back on the goroutine's stack, below the frames that called C.
	STANDS_IN, // On the goroutine's stack, it takes the place of the function that switched.
	INJECTED, // A signal handler makes it look called from the interrupted instruction.
	HANDLES_SIGNALS, // The table takes it for a stack's first frame, but we can go on.
	RETURNS_FROM_SIGNAL,
};

static const struct {
	const char *name;
	enum role role;
} runtime_functions[] = {
	{ "asmcgocall", SWITCHES },
	{ "asyncPreempt", INJECTED },
	{ "cgocallback", CALLED_FROM_C },
	{ "gogo", FIRST },
	{ "mcall", FIRST },
	{ "morestack", FIRST },
	{ "sigpanic", INJECTED },
	{ "sigpanic0", INJECTED },
	{ "sigreturn", RETURNS_FROM_SIGNAL },
	{ "sigreturn__sigaction", RETURNS_FROM_SIGNAL },
	{ "sigtramp", HANDLES_SIGNALS },
	{ "systemstack", SWITCHES },
	{ "systemstack_switch", STANDS_IN },
};

static enum role role_of(const struct op_go_function *function)
{
	// The body of runtime.gogo is a static function, and has no package.
	const char *name = op_text_after(function->name, "runtime.") ?: function->name;
	for (size_t i = 0; i < OP_ARRAY_LEN(runtime_functions); i++)
		if (op_streq(name, runtime_functions[i].name))
			return runtime_functions[i].role;
	return function->flags & OP_GO_TOP_FRAME ? FIRST : ORDINARY;
}

/** The return address is above the frame, and on x86-64 the caller's frame pointer just below. */
static void describe_x86_frame(const struct op_abi *abi, const struct op_go_function *function,
			       int32_t size, struct op_cfi_rule *rule)
{
	rule->cfa = op_cfi_sum(abi->sp, (uint64_t)size + abi->word, false);
	if (abi->machine == EM_386)
		return;
	rule->fp = op_cfi_sum(OP_CFI_CFA, (uint64_t)-16, true);
	rule->chained = true;
	// Until Go 1.21 the frame is made before the register is saved in it. Only assembly code
	// puts the register to other uses.
	rule->fp_only_if_chained = !(function->flags & OP_GO_ASSEMBLY);
}

/** The return address is the frame's lowest word, and the caller's frame pointer just below. */
static void describe_arm64_frame(const struct op_abi *abi, int32_t size, struct op_cfi_rule *rule)
{
	rule->cfa = op_cfi_sum(abi->sp, (uint64_t)size, false);
	rule->return_address = op_cfi_sum(abi->sp, 0, true);
	rule->fp = op_cfi_sum(abi->sp, (uint64_t)-8, true);
	rule->chained = true;
}

/** On arm64 the signal handler takes 16 bytes to save the link register in. */
static void describe_injection(const struct op_abi *abi, struct op_cfi_rule *rule)
{
	rule->kind = OP_CFI_INJECTED;
	if (abi->link == OP_NO_REGISTER)
		return;
	rule->cfa = op_cfi_sum(abi->sp, (uint64_t)rule->cfa.offset + 16, false);
	rule->others = (struct op_cfi_others){ 1U << abi->link, .offset = -16, .base = OP_CFI_CFA };
}

/** The stack pointer may be anywhere. The frame pointer still leads to the caller. */
static void describe_moved_frame(const struct op_abi *abi, struct op_cfi_rule *rule)
{
	if (abi->machine == EM_X86_64)
		rule->cfa = op_cfi_sum(abi->fp, 16, false);
	else
		rule->cfa.how = OP_CFI_LOST;
}

bool op_go_rule(const struct op_go_table *table, const struct op_abi *abi, uint64_t pc,
		bool is_return, struct op_cfi_rule *ret)
{
	struct op_go_function function;
	enum role role = op_go_function_at(table, pc, &function) ? role_of(&function) : ORDINARY;
	if (role == RETURNS_FROM_SIGNAL && abi->machine == EM_X86_64) {
		*ret = op_cfi_x86_64_signal_rule(abi);
		return true;
	}
	if (role == STANDS_IN && is_return && pc == function.start) { // As until Go 1.21.
		*ret = op_cfi_entry_rule(abi);
		ret->starts_function = true;
		return true;
	}
	if (!op_go_function_at(table, pc - is_return, &function))
		return false;
	int32_t size = op_go_frame_size(table, &function, pc - is_return);
	if (size < 0)
		return false;
	*ret = op_cfi_entry_rule(abi);
	if (size && abi->machine == EM_AARCH64)
		describe_arm64_frame(abi, size, ret);
	else if (size)
		describe_x86_frame(abi, &function, size, ret);

	role = role_of(&function);
	if (role == FIRST) {
		ret->kind = OP_CFI_OUTERMOST;
	} else if (role == INJECTED) {
		describe_injection(abi, ret);
	} else if (role == CALLED_FROM_C) {
		ret->skips_frames = true;
	} else if (size && function.flags & OP_GO_WRITES_SP) {
		describe_moved_frame(abi, ret);
	} else if (role == SWITCHES && !op_go_has_frame(table, &function)) {
		// Until Go 1.21 these make no frame record, so the chain lacks their caller.
		ret->cfa.how = OP_CFI_LOST;
		ret->skips_frames = abi->machine == EM_X86_64;
	}
	return true;
}
