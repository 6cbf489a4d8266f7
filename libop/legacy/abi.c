// Writing and checking the text of an abi file.
#include "libop/legacy/abi.h"

#include "libop/base/file.h"
#include "libop/base/map.h"
#include "libop/base/text.h"

#define MAX_ABI_SIZE (64 << 10)

static const char *const field_names[OP_LEGACY_FIELD_COUNT] = {
	[OP_LEGACY_CPU_TYPE] = "cpu_type",     [OP_LEGACY_EVENT_CODE] = "ctr_event",
	[OP_LEGACY_UNIT_MASK] = "ctr_um",      [OP_LEGACY_COUNT] = "ctr_count",
	[OP_LEGACY_IS_KERNEL] = "is_kernel",   [OP_LEGACY_MHZ] = "cpu_speed",
	[OP_LEGACY_MTIME] = "mtime",	       [OP_LEGACY_CALLEE_IS_KERNEL] = "cg_to_is_kernel",
	[OP_LEGACY_ANON_START] = "anon_start", [OP_LEGACY_CALLEE_ANON_START] = "cg_to_anon_start",
};

/* The entries that were the same on every machine. */
static const char common_sizes[] = "sizeof_u8 1\n"
				   "sizeof_u32 4\n"
				   "sizeof_int 4\n"
				   "sizeof_unsigned_int 4\n"
				   "sizeof_odb_key_t 8\n"
				   "sizeof_odb_index_t 4\n"
				   "sizeof_odb_value_t 4\n"
				   "sizeof_odb_node_nr_t 4\n"
				   "sizeof_odb_descr_t 32\n"
				   "sizeof_odb_node_t 16\n";
static const char common_offsets[] = "offsetof_node_key 0\n"
				     "offsetof_node_value 8\n"
				     "offsetof_node_next 12\n"
				     "offsetof_descr_size 0\n"
				     "offsetof_descr_current_size 4\n"
				     "offsetof_header_magic 0\n"
				     "offsetof_header_version 4\n";

char *op_legacy_abi_text(const struct op_legacy_layout *layout)
{
	struct op_buffer out = { 0 };
	op_buffer_printf(&out, "sizeof_double 8\nsizeof_%s %d\n%s",
			 layout->version == 0x11 ? "time_t" : "u64", layout->mtime_size,
			 common_sizes);
	op_buffer_printf(&out, "sizeof_struct_opd_header %d\n%s", layout->header_size,
			 common_offsets);
	for (size_t i = 0; i < OP_LEGACY_FIELD_COUNT; i++)
		op_buffer_printf(&out, "offsetof_header_%s %d\n", field_names[i],
				 layout->offsets[i]);
	op_buffer_printf(&out, "little_endian %d\n", !layout->big_endian);
	return op_buffer_steal_text(&out);
}

struct op_error *op_legacy_abi_write(const char *session_dir)
{
	struct op_legacy_layout layout = op_legacy_native_layout(OP_LEGACY_VERSION);
	op_autofree char *text = op_legacy_abi_text(&layout);
	op_autofree char *path = op_path_join(session_dir, "abi");
	return op_file_replace(path, text, strlen(text), 0666);
}

struct entries OP_MAP(const char *, uint64_t);

static struct op_error *parse(char *text, const char *path, struct entries *entries)
{
	struct op_lines lines = op_lines_of(text);
	for (char *line; (line = op_lines_next(&lines));) {
		const char *name = op_text_word(&line);
		if (name && !op_parse_u64(op_text_trim(line), 10, op_map_slot(entries, name)))
			return op_error_new("%s:%u: expected a name and a number", path,
					    lines.number);
	}
	if (!op_map_find(entries, "little_endian"))
		return op_error_new("%s: not an abi file: it has no little_endian line", path);
	return NULL;
}

struct op_error *op_legacy_abi_matches(const char *path, const struct op_legacy_layout *layout,
				       bool *ret)
{
	op_autofree char *text = NULL;
	op_autofree char *wanted_text = op_legacy_abi_text(layout);
	op_automap struct entries found = { 0 };
	op_automap struct entries wanted = { 0 };
	OP_TRY(op_file_read_text(path, MAX_ABI_SIZE, &text));
	OP_TRY(parse(text, path, &found));
	OP_TRY(parse(wanted_text, "abi", &wanted));
	*ret = true;
	op_each(entry, &wanted) {
		const uint64_t *value = op_map_find(&found, entry->key);
		*ret &= !value || *value == entry->value;
	}
	return NULL;
}
