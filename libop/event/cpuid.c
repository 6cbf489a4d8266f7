// From a processor's id to the keys that the CPU map is searched for.
#include "libop/event/cpuid.h"

#include <ctype.h>
#include <inttypes.h>

#include "libop/base/text.h"

// A MIDR's top byte is its implementer, and the lowest of those is Arm's 'A'.
#define FIRST_MIDR 0x41000000

enum op_vendor op_vendor_of(const char *text)
{
	if (strcasestr(text, "GenuineIntel"))
		return OP_VENDOR_INTEL;
	bool amd = strcasestr(text, "AuthenticAMD") || strcasestr(text, "HygonGenuine");
	return amd ? OP_VENDOR_AMD : OP_VENDOR_OTHER;
}

static bool parse_hex(const char *text, uint64_t *value)
{
	return strncasecmp(text, "0x", 2) == 0 && op_parse_u64(text, 16, value);
}

bool op_cpu_parse_midr(const char *text, uint64_t *midr)
{
	return parse_hex(text, midr) && *midr >= FIRST_MIDR;
}

char *op_cpu_midr_key(uint64_t midr)
{
	return op_format("0x%08" PRIx64, midr & 0xff0ffff0);
}

static bool from_x86_id(const struct op_strings *parts, struct op_cpu *cpu, struct op_strings *keys)
{
	uint64_t family, model, stepping = 0;
	if (parts->len < 3 || parts->len > 4 || !op_parse_u64(parts->at[1], 10, &family) ||
	    !op_parse_u64(parts->at[2], 16, &model) ||
	    (parts->len == 4 && !op_parse_u64(parts->at[3], 16, &stepping)) ||
	    family > 0xf + 0xff || model > 0xff || stepping > 0xf)
		return false;
	const char *vendor = parts->at[0];
	*cpu = (struct op_cpu){ op_vendor_of(vendor), (uint32_t)family, (uint32_t)model,
				(uint32_t)stepping };

	// Intel's maps give a model two digits and Linux's do not; either may add the stepping.
	for (int digits = 1; digits <= (model < 0x10 ? 2 : 1); digits++) {
		char *key = op_format("%s-%u-%0*X", vendor, cpu->family, digits, cpu->model);
		op_vec_push(keys, op_format("%s-%X", key, cpu->stepping));
		op_vec_push(keys, key);
	}
	return true;
}

static bool from_riscv_id(const struct op_strings *parts, struct op_strings *keys)
{
	uint64_t vendor, design, version;
	if (parts->len != 3 || !parse_hex(parts->at[0], &vendor) ||
	    !parse_hex(parts->at[1], &design) || !parse_hex(parts->at[2], &version))
		return false;
	op_vec_push(keys,
		    op_format("0x%" PRIx64 "-0x%" PRIx64 "-0x%" PRIx64, vendor, design, version));
	return true;
}

bool op_cpu_from_id(const char *id, struct op_cpu *cpu, struct op_strings *keys)
{
	*cpu = (struct op_cpu){ 0 };
	uint64_t number;
	if (op_cpu_parse_midr(id, &number)) {
		op_vec_push(keys, op_format("0x%016" PRIx64, number));
		op_vec_push(keys, op_cpu_midr_key(number));
		op_vec_push(keys, op_strdup("aarch64"));
		return true;
	}
	if (parse_hex(id, &number)) {
		op_vec_push(keys, op_format("0x%08" PRIx64, number));
		return true;
	}
	if (strncasecmp(id, "IBM,", strlen("IBM,")) == 0) {
		op_vec_push(keys, op_strdup(id));
		return true;
	}
	op_autostrings struct op_strings parts = { 0 };
	op_text_split(id, '-', &parts);
	return isdigit((unsigned char)*id) ? from_riscv_id(&parts, keys)
					   : from_x86_id(&parts, cpu, keys);
}
