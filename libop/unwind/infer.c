/*
 * Inferring a rule by running the rest of the function, symbolically.
 *
 * A function that returns undoes whatever it has done to the stack, by any path. So follow one from
 * the current instruction to a return, stepping over calls, and keep each register as "what some
 * register holds now, or the word at such an address, plus a constant". At the return, those say
 * where the return address and the caller's registers are. This needs neither the function's
 * start nor a frame pointer, and holds in prologues and epilogues too.
 */
#include "libop/unwind/infer.h"

#include <elf.h>

#include "libop/unwind/instruction.h"

#define MAX_STEPS 4096 // Over all paths. The largest unrolled ciphers have half as many.
#define MAX_PENDING 16 // Branches that are yet to be followed.
#define MAX_STORES 24
#define MAX_SYMBOLS 1024
#define SEEN_BITS 32768 // Addresses that are this far apart are taken for the same.
#define WINDOW_SIZE 256
#define FUNCTION_ALIGNMENT 16

/** The first symbols are the registers' present values. The others are words that were loaded. */
#define UNKNOWN MAX_SYMBOLS

struct value {
	int32_t offset;
	uint32_t symbol;
};

struct path {
	uint64_t pc;
	struct value registers[OP_MAX_REGISTERS];
	struct {
		struct value address, value;
	} stores[MAX_STORES];
	uint32_t store_count;
	bool after_call; // Nothing but no-ops has run since a call.
	bool has_called; // It has passed a call, which may have been one that never returns,
	bool moved_down; // and has moved the stack pointer down since,
	bool was_aligned; // or has come through padding to where a function may start.
	struct value sp_at_call;
};

struct inference {
	const struct op_abi *abi;
	const struct op_code_reader *reader;
	uint64_t window_address;
	size_t window_size;
	uint32_t steps, pending_count, symbol_count;
	bool incomplete; // Some path was given up, and might have returned.
	bool may_jump_away;
	struct op_cfi_rule fallback; // From a doubtful path: used unless a plain return is found.

	uint8_t window[WINDOW_SIZE];
	uint8_t seen[SEEN_BITS / 8];
	struct path pending[MAX_PENDING];
	struct value loaded_from[MAX_SYMBOLS]; // By symbol.
};

/** Point at the code at @pc, and say how much of it there is. */
static size_t fetch(struct inference *in, uint64_t pc, const uint8_t **ret)
{
	uint64_t into = pc - in->window_address;
	if (into >= in->window_size ||
	    (in->window_size == WINDOW_SIZE && WINDOW_SIZE - into < OP_MAX_INSTRUCTION_SIZE)) {
		in->window_address = pc;
		in->window_size =
			in->reader->read(in->reader->context, pc, in->window, WINDOW_SIZE);
		into = 0;
	}
	*ret = in->window + into;
	return in->window_size - into;
}

static bool is_same(struct value a, struct value b)
{
	return a.symbol == b.symbol && a.offset == b.offset && a.symbol != UNKNOWN;
}

static struct value plus(struct value value, int32_t offset)
{
	return (struct value){ (int32_t)((uint32_t)value.offset + (uint32_t)offset), value.symbol };
}

static struct value value_of(const struct path *path, uint8_t reg)
{
	return reg == OP_NO_REGISTER ? (struct value){ 0, UNKNOWN } : path->registers[reg];
}

static struct value new_symbol(struct inference *in, struct value address)
{
	if (in->symbol_count == MAX_SYMBOLS)
		return (struct value){ 0, UNKNOWN };
	in->loaded_from[in->symbol_count] = address;
	return (struct value){ 0, in->symbol_count++ };
}

static struct value load(struct inference *in, const struct path *path, struct value address)
{
	for (uint32_t i = 0; i < path->store_count; i++)
		if (is_same(path->stores[i].address, address))
			return path->stores[i].value;
	return address.symbol == UNKNOWN ? address : new_symbol(in, address);
}

static void store(struct path *path, struct value address, struct value value)
{
	uint32_t i = 0;
	while (i < path->store_count && !is_same(path->stores[i].address, address))
		i++;
	if (i == MAX_STORES) // The earliest are kept: they are a prologue's.
		return;
	path->stores[i].address = address;
	path->stores[i].value = value;
	path->store_count = OP_MAX(path->store_count, i + 1);
}

static void apply(struct inference *in, struct path *path, const struct op_effect *effect)
{
	const struct op_abi *abi = in->abi;
	struct value value = plus(value_of(path, effect->base), effect->offset);
	if (effect->kind == OP_EFFECT_STORE) {
		if (effect->base == abi->sp || effect->base == abi->fp)
			store(path, value, value_of(path, effect->reg));
		return;
	}
	if (effect->reg == OP_NO_REGISTER)
		return;
	if (effect->kind == OP_EFFECT_LOAD)
		value = load(in, path, value);
	// A realigned stack pointer still tells its slots apart.
	if (effect->reg == abi->sp && value.symbol == UNKNOWN)
		value = new_symbol(in, value);
	path->registers[effect->reg] = value;
	path->moved_down |= path->has_called && effect->reg == abi->sp &&
			    value.symbol == path->sp_at_call.symbol &&
			    value.offset < path->sp_at_call.offset;
}

/** Whether @value is just a word in memory, and if so its address. */
static bool is_loaded(const struct inference *in, struct value value, struct value *ret)
{
	if (value.symbol < OP_MAX_REGISTERS || value.symbol == UNKNOWN || value.offset)
		return false;
	*ret = in->loaded_from[value.symbol];
	return ret->symbol != UNKNOWN;
}

static struct op_cfi_place place_of(const struct inference *in, struct value value,
				    struct value cfa)
{
	bool in_memory = is_loaded(in, value, &value);
	if (in_memory && value.symbol == cfa.symbol)
		return op_cfi_sum(OP_CFI_CFA, (uint64_t)((int64_t)value.offset - cfa.offset), true);
	if (value.symbol < OP_MAX_REGISTERS)
		return op_cfi_sum((uint8_t)value.symbol, (uint64_t)value.offset, in_memory);
	return (struct op_cfi_place){ .how = OP_CFI_LOST };
}

static bool set_cfa(const struct inference *in, struct value cfa, struct op_cfi_rule *rule)
{
	struct value address = cfa;
	bool in_memory = is_loaded(in, (struct value){ 0, cfa.symbol }, &address);
	if (address.symbol >= OP_MAX_REGISTERS || (in_memory && cfa.offset != (int16_t)cfa.offset))
		return false;
	rule->cfa = op_cfi_sum((uint8_t)address.symbol, (uint64_t)address.offset, in_memory);
	rule->cfa_addend = (int16_t)(in_memory ? cfa.offset : 0);
	return true;
}

/** A call that never returns ran on into the next function, which made and removed its frame. */
static bool left_function(const struct op_abi *abi, const struct path *path)
{
	return (path->moved_down || path->was_aligned) &&
	       is_same(path->registers[abi->sp], path->sp_at_call);
}

/** The rule, given that the function returns at the end of @path. */
static bool make_rule(struct inference *in, const struct path *path, struct op_cfi_rule *ret)
{
	const struct op_abi *abi = in->abi;
	struct value sp = path->registers[abi->sp], cfa = sp, return_address;
	if (left_function(abi, path))
		return false;
	if (abi->link != OP_NO_REGISTER) {
		return_address = path->registers[abi->link];
	} else {
		// Code that removes its arguments first moves the return address: go by its old
		// slot.
		return_address = load(in, path, sp);
		if (!is_loaded(in, return_address, &cfa))
			return false;
		cfa = plus(cfa, abi->word);
	}
	if (cfa.symbol == abi->sp && cfa.offset < op_cfi_entry_rule(abi).cfa.offset)
		return false;
	struct op_cfi_rule rule = { .kind = OP_CFI_CALLED,
				    .inferred = true,
				    .return_address = place_of(in, return_address, cfa) };
	if (!set_cfa(in, cfa, &rule) || rule.return_address.how == OP_CFI_LOST)
		return false;
	struct op_cfi_place places[OP_MAX_REGISTERS];
	for (uint8_t reg = 0; reg < OP_MAX_REGISTERS; reg++) {
		if (!(abi->preserved >> reg & 1))
			places[reg] = (struct op_cfi_place){ .how = OP_CFI_LOST };
		else if (is_same(path->registers[reg], (struct value){ 0, reg }))
			places[reg] = (struct op_cfi_place){ .how = OP_CFI_SAME };
		else
			places[reg] = place_of(in, path->registers[reg], cfa);
	}
	op_cfi_set_registers(&rule, abi, places);
	*ret = rule;
	return true;
}

/** A path that may have left the function gives the rule only if no other does. */
static bool note_return(struct inference *in, const struct path *path, struct op_cfi_rule *ret)
{
	if (!path->moved_down && !path->was_aligned)
		return make_rule(in, path, ret);
	if (in->fallback.kind == OP_CFI_NONE)
		in->incomplete |= make_rule(in, path, &in->fallback);
	return false;
}

/** It is a switch statement or a tail call. After an epilogue, it can only be the latter. */
static void note_computed_jump(struct inference *in, const struct path *path)
{
	struct value sp = path->registers[in->abi->sp];
	if (path->moved_down && left_function(in->abi, path))
		return;
	in->incomplete = true;
	if (is_same(sp, (struct value){ 0, in->abi->sp }))
		in->may_jump_away = true;
	else if (in->fallback.kind == OP_CFI_NONE && (sp.symbol != in->abi->sp || sp.offset > 0))
		make_rule(in, path, &in->fallback);
}

static bool is_first_visit(struct inference *in, uint64_t pc)
{
	uint8_t *byte = &in->seen[pc % SEEN_BITS / 8], bit = (uint8_t)(1U << pc % 8);
	bool is_first = !(*byte & bit);
	*byte |= bit;
	return is_first;
}

static void add_branch(struct inference *in, const struct path *path, uint64_t target)
{
	if (in->pending_count == MAX_PENDING) { // Keep the first, which tend to lead to the exit.
		in->pending_count--;
		in->incomplete = true;
	}
	in->pending[in->pending_count] = *path;
	in->pending[in->pending_count++].pc = target;
}

static void note_call(const struct op_abi *abi, struct path *path)
{
	if (!path->moved_down && !path->was_aligned)
		path->sp_at_call = path->registers[abi->sp];
	path->after_call = path->has_called = true;
}

/** Follow @path to its end, and note its branches for later. True if that gave a rule. */
static bool follow(struct inference *in, struct path *path, struct op_cfi_rule *ret)
{
	for (bool jumped = false; in->steps < MAX_STEPS && is_first_visit(in, path->pc);
	     in->steps++) {
		const uint8_t *code;
		size_t size = fetch(in, path->pc, &code);
		if (!size && jumped && in->reader->is_file) // A tail call.
			return note_return(in, path, ret);
		in->incomplete |= !size && !path->after_call;
		struct op_decoded next = op_decode(in->abi, code, size);
		for (size_t i = 0; i < next.effect_count; i++)
			apply(in, path, &next.effects[i]);
		uint64_t target = path->pc + (uint64_t)next.target;
		jumped = next.flow == OP_FLOW_JUMP;
		path->pc = jumped ? target : path->pc + next.size;
		path->after_call &= next.flow == OP_FLOW_NOP;
		// After a call, padding up to an aligned address may be the end of the function.
		path->was_aligned |= path->after_call && path->pc % FUNCTION_ALIGNMENT == 0;

		switch (next.flow) {
		case OP_FLOW_CALL:
			note_call(in->abi, path);
			break;
		case OP_FLOW_BRANCH:
			add_branch(in, path, target);
			break;
		case OP_FLOW_COMPUTED_JUMP:
			note_computed_jump(in, path);
			return false;
		case OP_FLOW_RETURN:
			return note_return(in, path, ret);
		case OP_FLOW_STOP:
			return false;
		default:
			break;
		}
	}
	return false;
}

static struct op_cfi_rule search(struct inference *in, uint64_t pc, bool is_return)
{
	struct path path = { .pc = pc };
	for (uint32_t reg = 0; reg < OP_MAX_REGISTERS; reg++)
		path.registers[reg].symbol = reg;
	if (is_return)
		note_call(in->abi, &path);
	if (is_return && in->abi->link != OP_NO_REGISTER)
		path.registers[in->abi->link].symbol = UNKNOWN;
	struct op_cfi_rule rule;
	while (!follow(in, &path, &rule)) {
		if (in->pending_count && in->steps < MAX_STEPS) {
			path = in->pending[--in->pending_count];
			continue;
		}
		rule = in->fallback;
		rule.inferred = true;
		rule.may_jump_away = in->may_jump_away;
		rule.never_returns = !in->incomplete && in->steps < MAX_STEPS;
		break;
	}
	return rule;
}

/** Code that a function "returns" to although it was not called from there in the usual way. */
static const struct known_code {
	uint16_t machine;
	uint8_t kind; // enum op_cfi_kind.
	uint8_t size, code[9];
} known_codes[] = {
	// The system call that returns from a signal handler. Only x86-64's frame has a rule.
	{ EM_X86_64, OP_CFI_SIGNAL, 9, { 0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05 } },
	{ EM_X86_64, OP_CFI_SIGNAL, 7, { 0xb8, 15, 0, 0, 0, 0x0f, 0x05 } },
	{ EM_386, OP_CFI_NONE, 7, { 0xb8, 173, 0, 0, 0, 0xcd, 0x80 } },
	{ EM_386, OP_CFI_NONE, 8, { 0x58, 0xb8, 119, 0, 0, 0, 0xcd, 0x80 } },
	{ EM_AARCH64, OP_CFI_NONE, 8, { 0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4 } },
	// That which ends a thread, as in musl's clone().
	{ EM_X86_64, OP_CFI_OUTERMOST, 8, { 0x89, 0xc7, 0x31, 0xc0, 0xb0, 60, 0x0f, 0x05 } },
	{ EM_AARCH64, OP_CFI_OUTERMOST, 8, { 0xa8, 0x0b, 0x80, 0xd2, 0x01, 0, 0, 0xd4 } },
};

static const struct known_code *recognise(const struct op_abi *abi, const uint8_t *code,
					  size_t size)
{
	for (size_t i = 0; i < OP_ARRAY_LEN(known_codes); i++) {
		const struct known_code *known = &known_codes[i];
		if (known->machine == abi->machine && size >= known->size &&
		    memcmp(code, known->code, known->size) == 0)
			return known;
	}
	return NULL;
}

/** Whether some instruction that ends at @pc is a call. x86's calls have 2 to 7 bytes. */
static bool follows_call(struct inference *in, uint64_t pc)
{
	uint8_t before[7];
	for (size_t size = 2; size <= sizeof(before); size++) {
		if (in->reader->read(in->reader->context, pc - size, before, size) != size)
			break;
		struct op_decoded call = op_decode(in->abi, before, size);
		if (call.flow == OP_FLOW_CALL && call.size == size)
			return true;
	}
	return false;
}

struct op_cfi_rule op_infer_rule(const struct op_abi *abi, const struct op_code_reader *reader,
				 uint64_t pc, bool is_return)
{
	struct inference in; // Its large arrays are written before they are read.
	memset(&in, 0, offsetof(struct inference, pending));
	in.abi = abi;
	in.reader = reader;
	in.symbol_count = OP_MAX_REGISTERS;

	const uint8_t *code;
	size_t size = fetch(&in, pc, &code);
	const struct known_code *known = is_return ? recognise(abi, code, size) : NULL;
	if (known)
		return known->kind == OP_CFI_SIGNAL ? op_cfi_x86_64_signal_rule(abi)
						    : (struct op_cfi_rule){ .kind = known->kind };
	bool after_call = is_return && follows_call(&in, pc);
	if (!size && !after_call)
		return (struct op_cfi_rule){ .kind = OP_CFI_NONE };
	struct op_cfi_rule rule = search(&in, pc, is_return);
	rule.follows_call = after_call;
	if (is_return && !after_call && rule.never_returns && reader->is_file)
		rule.kind = OP_CFI_PLANTED;
	return rule;
}

bool op_runs_straight_to(const struct op_abi *abi, const struct op_code_reader *reader,
			 uint64_t start, uint64_t address)
{
	for (uint64_t pc = start;;) {
		uint8_t code[OP_MAX_INSTRUCTION_SIZE];
		size_t size = reader->read(reader->context, pc, code, sizeof(code));
		struct op_decoded next = op_decode(abi, code, size);
		if (!size || address - pc < OP_MAX(next.size, 1))
			return true;
		if (next.flow == OP_FLOW_STOP || next.flow == OP_FLOW_JUMP ||
		    next.flow == OP_FLOW_COMPUTED_JUMP || next.flow == OP_FLOW_RETURN)
			return false;
		pc += next.size;
	}
}
