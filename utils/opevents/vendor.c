// The vendors, and the patterns by which a mapfile.csv names their processors.
#include "utils/opevents/vendor.h"

#include "libop/base/buffer.h"
#include "libop/base/text.h"
#include "libop/event/cpuid.h"

#define MAX_REPEAT 16 // The digits of a 64-bit register.

const struct vendor vendor_intel = {
	.arch = "i386",
	.base = "i386/arch_perfmon",
	.default_event = "CPU_CLK_UNHALTED",
	.x86 = true,
	.lower_case = true,
};

const struct vendor vendor_amd = {
	.arch = "x86-64",
	.base = "x86-64/common-ibs",
	.default_event = "CPU_CLK_UNHALTED",
	.x86 = true,
	.masks_combine = true,
};

const struct vendor vendor_arm = {
	.arch = "arm",
	.base = "arm/armv8-pmuv3-common",
	.default_event = "CPU_CYCLES",
};

// These default to the kernel's own event, which s390 gives to the PMU that can sample.
const struct vendor vendor_power = { .arch = "ppc64", .default_event = "cycles" };
const struct vendor vendor_s390 = { .arch = "s390", .default_event = "cycles" };
const struct vendor vendor_riscv = { .arch = "riscv", .default_event = "cycles" };

// Linux 6.1 writes a POWER processor's version without "0x".
static bool is_bare_pvr(const char *key)
{
	return op_text_after(key, "00");
}

// The forms of the ids are in libop/event/cpuid.h.
const struct vendor *vendor_of_key(const char *key)
{
	enum op_vendor x86 = op_vendor_of(key);
	if (x86)
		return x86 == OP_VENDOR_INTEL ? &vendor_intel : &vendor_amd;
	key += *key == '^';
	if (op_text_after(key, "IBM"))
		return &vendor_s390;
	uint64_t midr;
	if (op_cpu_parse_midr(key, &midr))
		return &vendor_arm;
	if (op_text_after(key, "0x") && strstr(key, "-0x"))
		return &vendor_riscv;
	return op_text_after(key, "0x00") || is_bare_pvr(key) ? &vendor_power : NULL;
}

// The length of the character, or of the bracket expression, that @text starts with.
static size_t atom_length(const char *text)
{
	if (*text != '[')
		return 1;
	size_t length = 1;
	for (int depth = 1; depth && text[length]; length++)
		depth += (text[length] == '[') - (text[length] == ']');
	return length;
}

char *vendor_key_to_pattern(const char *key)
{
	struct op_buffer out = { 0 };
	if (is_bare_pvr(key))
		op_buffer_printf(&out, "0x");
	while (*key) {
		bool escaped = *key == '\\' && key[1];
		size_t length = escaped ? 2 : atom_length(key);
		op_autofree char *atom =
			escaped ? op_format("[%c]", key[1]) : op_strndup(key, length);
		key += length;

		char *end = NULL;
		unsigned long count = *key == '{' && *atom != ')' ? strtoul(key + 1, &end, 10) : 1;
		if (end && *end == '}' && count <= MAX_REPEAT)
			key = end + 1;
		else
			count = 1;
		while (count--)
			op_buffer_printf(&out, "%s", atom);
	}
	return op_buffer_steal_text(&out);
}
