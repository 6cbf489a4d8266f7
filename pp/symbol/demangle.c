/*
 * Demangling through libiberty, within a limit. A mangled name can refer back to its own parts,
 * so each few bytes can double the result: 250 bytes are enough for gigabytes.
 */
#include "pp/symbol/demangle.h"

#include <ctype.h>
#include <setjmp.h>
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "libop/base/buffer.h"
#include "libop/base/text.h"
#include "pp/symbol/java.h"
#include "pp/symbol/shorten.h"

#define OPTIONS (DMGL_PARAMS | DMGL_ANSI)
/** The most that a D name may come to by d_size_bound(), which overestimates. */
#define MAX_D_BOUND (UINT64_C(16) << 20)

typedef int demangler(const char *mangled, int options, demangle_callbackref add, void *output);

struct output {
	struct op_buffer text;
	jmp_buf full;
};

// The demanglers cannot be told to stop. They work on the stack, so it is safe to jump out.
static void add_text(const char *text, size_t size, void *context)
{
	struct output *output = context;
	op_buffer_add(&output->text, text, size);
	if (output->text.len > OP_MAX_DEMANGLED_SIZE)
		longjmp(output->full, 1);
}

static bool run_demangler(demangler *demangle, const char *mangled, struct output *output)
{
	output->text.len = 0;
	if (setjmp(output->full))
		return true;
	return demangle(mangled, OPTIONS, add_text, output);
}

/*
 * An upper bound on how many bytes the D demangler visits. "Q" and a distance in base 26 repeat a
 * type that starts that far back, which costs at most what all the text since then did.
 */
static uint64_t d_size_bound(const char *name)
{
	op_autovec struct op_u64s before = { 0 }; // The cost of the text before each byte.
	uint64_t cost = 0;
	for (size_t i = 0; name[i] && cost <= MAX_D_BOUND; i++, cost++) {
		op_vec_push(&before, cost);
		if (name[i] != 'Q')
			continue;
		const char *digit = name + i + 1;
		size_t distance = 0;
		while (isupper((unsigned char)*digit) && distance <= i)
			distance = distance * 26 + (size_t)(*digit++ - 'A');
		distance =
			islower((unsigned char)*digit) ? distance * 26 + (size_t)(*digit - 'a') : 0;
		if (distance <= i && !isdigit((unsigned char)name[i - distance])) // No identifier.
			cost += cost - before.at[i - distance];
	}
	return cost;
}

// libiberty gives D names only whole, so those that might be too long stay mangled.
static bool demangle_d(const char *mangled, struct op_buffer *out)
{
	op_autofree char *text =
		d_size_bound(mangled) <= MAX_D_BOUND ? dlang_demangle(mangled, OPTIONS) : NULL;
	if (text)
		op_buffer_add(out, text, strlen(text));
	return text;
}

static char *demangle_within_limit(const char *mangled)
{
	struct output output = { 0 };
	// Rust goes first, since its older names are also valid C++ ones.
	bool done = mangled[1] == 'D'
			    ? demangle_d(mangled, &output.text)
			    : run_demangler(rust_demangle_callback, mangled, &output) ||
				      run_demangler(cplus_demangle_v3_callback, mangled, &output);
	if (!done) {
		op_vec_free(&output.text);
		return NULL;
	}
	if (output.text.len > OP_MAX_DEMANGLED_SIZE) {
		output.text.len = OP_MAX_DEMANGLED_SIZE;
		while (output.text.len && (output.text.at[output.text.len] & 0xc0) == 0x80)
			output.text.len--; // Not inside a UTF-8 character.
		op_buffer_printf(&output.text, "...");
	}
	return op_buffer_steal_text(&output.text);
}

char *op_demangle(const char *name, enum op_demangle mode)
{
	if (mode != OP_DEMANGLE_NONE && name[0] == 'L')
		return op_java_demangle(name) ?: op_strdup(name);
	if (mode == OP_DEMANGLE_NONE || name[0] != '_')
		return op_strdup(name);
	const char *suffix = strchrnul(name, '@'); // As in "NAME@plt".
	op_autofree char *mangled = op_strndup(name, (size_t)(suffix - name));
	op_autofree char *plain = demangle_within_limit(mangled);
	if (!plain)
		return op_strdup(name);
	op_autofree char *shortened = mode == OP_DEMANGLE_SMART ? op_shorten_cxx_name(plain) : NULL;
	if (*suffix)
		return op_format("%s%s", shortened ?: plain, suffix);
	return shortened ? op_steal(&shortened) : op_steal(&plain);
}
