// Parses /proc/modules, and remembers where unloaded modules lay.
#include "daemon/host/modules.h"

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"

#define MAX_MODULE_LIST ((size_t)16 << 20)
#define REMEMBER_GONE (60 * OP_SECOND) // Far longer than a sample waits to be counted.

// NAME SIZE USERS DEPENDANTS STATE ADDRESS
static bool parse_line(char *line, struct op_loaded_module *ret)
{
	const char *words[6];
	for (size_t i = 0; i < OP_ARRAY_LEN(words); i++)
		if (!(words[i] = op_text_word(&line)))
			return false;
	*ret = (struct op_loaded_module){ 0 };
	snprintf(ret->name, sizeof(ret->name), "%s", words[0]);
	return op_parse_u64(words[1], 10, &ret->size) && op_parse_u64(words[5], 16, &ret->base);
}

bool op_modules_update(struct op_modules *modules, const char *path, uint64_t now)
{
	op_autofree char *text = NULL;
	op_error_free(op_file_read_text(path, MAX_MODULE_LIST, &text));
	op_autovec struct op_module_list before = modules->loaded;
	modules->loaded = (struct op_module_list){ 0 };
	struct op_lines lines = op_lines_of(text ? text : (char[]){ "" });
	struct op_loaded_module module;
	for (char *line; (line = op_lines_next(&lines));)
		if (parse_line(line, &module))
			op_vec_push(&modules->loaded, module);

	while (modules->gone.len && now - modules->gone.at[0].missed_at > REMEMBER_GONE)
		(void)op_vec_splice(&modules->gone, 0, 1, 0);
	bool changed = before.len != modules->loaded.len;
	op_each(old, &before) {
		const struct op_loaded_module *same = op_modules_find(modules, old->name);
		if (same && same->base == old->base)
			continue;
		old->missed_at = now;
		op_vec_push(&modules->gone, *old);
		changed = true;
	}
	return changed;
}

const struct op_loaded_module *op_modules_find(const struct op_modules *modules, const char *name)
{
	op_each(module, &modules->loaded)
		if (op_streq(module->name, name))
			return module;
	return NULL;
}

bool op_modules_vacated(const struct op_modules *modules, uint64_t address, uint64_t time)
{
	op_each(module, &modules->gone)
		if (time < module->missed_at && address - module->base < module->size)
			return true;
	return false;
}

void op_modules_free(struct op_modules *modules)
{
	op_vec_free(&modules->loaded);
	op_vec_free(&modules->gone);
}
