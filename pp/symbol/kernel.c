// Finding the symbols of kernels, their modules, guests and the hypervisor.
#include <sys/stat.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/symbol/internal.h"

static struct op_error *load_list(const char *path, struct op_kallsyms **ret)
{
	op_auto(op_kallsyms) list = NULL;
	OP_TRY(op_kallsyms_load(path, &list));
	if (op_kallsyms_hidden(list))
		return op_error_hint(
			op_error_new("%s: every address in it is 0", path),
			"Copy /proc/kallsyms as root, with kernel.kptr_restrict below 2.");
	*ret = op_steal(&list);
	return NULL;
}

/** Read @path, an ELF file or a list in the form of kallsyms, unless that has been done. */
static struct op_error *load_map(struct op_symbolizer *owner, const char *path)
{
	if (!path || op_map_find(&owner->maps, path))
		return NULL;
	struct op_address_map map = { 0 };
	op_auto(op_objfile) elf = NULL;
	// Only a regular file is probed: a pipe can be opened but once.
	struct stat status;
	if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
		op_error_free(op_objfile_open(path, &elf));
	if (elf)
		map.elf_path = op_strdup(path);
	else
		OP_TRY(load_list(path, &map.list));
	*op_map_slot(&owner->maps, op_pool_intern(&owner->pool, path)) = map;
	return NULL;
}

static void use_map(struct op_symtab *table, const char *path)
{
	op_auto(op_error) err = load_map(table->owner, path);
	const struct op_address_map *map = op_map_find(&table->owner->maps, path);
	if (err)
		op_symbolizer_warn(table->owner, "%s", op_error_message(err));
	else if (map->list)
		table->list = map->list;
	else
		op_symtab_open(table, map->elf_path);
}

static struct op_error *add_guest(struct op_symbolizer *owner, const char *value)
{
	uint64_t pid = OP_NONE;
	size_t digits = strspn(value, "0123456789");
	if (digits && value[digits] == ':') {
		op_autofree char *number = op_strndup(value, digits);
		if (!op_parse_u64(number, 10, &pid) || pid >= OP_NONE)
			return op_error_new("%s is not a process id", number);
		value += digits + 1;
	}
	*op_map_slot(&owner->guest_paths, (uint32_t)pid) = value;
	return load_map(owner, value);
}

static struct op_error *wrong_kernel(const struct op_objfile *vmlinux, const struct op_image *image)
{
	if (!image->build_id || op_objfile_is_build(vmlinux, image->build_id))
		return NULL;
	return op_error_new("%s is not the kernel that was profiled: its build-id is %s, not %s",
			    vmlinux->path, vmlinux->build_id ?: "missing", image->build_id);
}

// Profiles of several machines may be merged, so it need only be one of their kernels.
static struct op_error *check_vmlinux(const struct op_profile *profile, const char *path)
{
	op_auto(op_objfile) vmlinux = NULL;
	OP_TRY(op_objfile_open(path, &vmlinux));
	op_auto(op_error) mismatch = NULL;
	op_each(image, &profile->images) {
		if (image->key.kind != OP_IMAGE_KERNEL)
			continue;
		struct op_error *err = wrong_kernel(vmlinux, &image->key);
		if (!err)
			return NULL;
		mismatch = op_error_first(mismatch, err);
	}
	return op_steal(&mismatch);
}

struct op_error *op_check_kernel_sources(struct op_symbolizer *owner)
{
	const struct op_symbol_sources *given = &owner->sources;
	OP_TRY(op_error_wrap(load_map(owner, given->kallsyms), "--kallsyms"));
	if (given->kallsyms && !op_map_find(&owner->maps, given->kallsyms)->list)
		return op_error_new("--kallsyms: %s is an ELF file; use --vmlinux",
				    given->kallsyms);
	OP_TRY(op_error_wrap(load_map(owner, given->xen), "--xen"));
	if (given->vmlinux)
		OP_TRY(op_error_wrap(check_vmlinux(owner->profile, given->vmlinux), "--vmlinux"));
	for (size_t i = 0; given->guest_kallsyms && i < given->guest_kallsyms->len; i++)
		OP_TRY(op_error_wrap(add_guest(owner, given->guest_kallsyms->at[i]),
				     "--guest-kallsyms"));
	if (given->guestmount && !op_path_is_dir(given->guestmount))
		return op_error_new("--guestmount: %s is not a folder", given->guestmount);
	return NULL;
}

static bool is_running(const struct op_image *kernel)
{
	op_autofree char *running = op_notes_build_id("/sys/kernel/notes");
	return running && op_streq(running, kernel->build_id);
}

/** The list of @kernel: the running one's, or the copy in perf's cache. */
static struct op_kallsyms *search_list(const struct op_image *kernel)
{
	struct op_kallsyms *list = NULL;
	struct op_wanted wanted = op_image_wanted(kernel, NULL);
	op_autofree char *cached = op_find_kallsyms(&wanted);
	if (cached)
		op_error_free(load_list(cached, &list));
	if (!list && is_running(kernel))
		op_error_free(load_list("/proc/kallsyms", &list));
	return list;
}

static const struct op_kallsyms *found_list(struct op_symbolizer *owner,
					    const struct op_image *kernel)
{
	if (!kernel->build_id)
		return NULL;
	if (!op_map_find(&owner->kernels, kernel->build_id))
		*op_map_slot(&owner->kernels, kernel->build_id) = search_list(kernel);
	return *op_map_find(&owner->kernels, kernel->build_id);
}

/** The same, where modules are not wanted. The running kernel's is then at hand, and sorted. */
static const struct op_kallsyms *own_list(struct op_symbolizer *owner,
					  const struct op_image *kernel)
{
	if (!is_running(kernel))
		return found_list(owner, kernel);
	if (!owner->running)
		op_error_free(op_kallsyms_load_running(&owner->running));
	return owner->running && !op_kallsyms_hidden(owner->running) ? owner->running
								     : found_list(owner, kernel);
}

static bool use_list(struct op_symtab *table, const struct op_kallsyms *list, const char *anchor)
{
	uint64_t base = table->image.start;
	if (!list || (anchor && !op_kallsyms_address(list, anchor, &base)))
		return false;
	table->list = list;
	table->list_bias = base - table->bias;
	return true;
}

bool op_use_given_kallsyms(struct op_symtab *table, const char *anchor)
{
	const char *path = table->owner->sources.kallsyms;
	if (path && !use_list(table, op_map_find(&table->owner->maps, path)->list, anchor))
		op_symbolizer_warn(table->owner,
				   "%s lacks the symbol %s, so it names nothing in %s", path,
				   anchor, table->image.name);
	return table->list;
}

// "_text" and "_stext" are aliases, so the chosen functions will not do.
static bool find_anchor(struct op_objfile *object, const char *name, uint64_t *ret)
{
	GElf_Shdr header;
	Elf_Data *table =
		elf_getdata(op_elf_section_of_type(object->elf, SHT_SYMTAB, &header), NULL);
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
		if (op_streq(elf_strptr(object->elf, header.sh_link, symbol.st_name), name)) {
			*ret = symbol.st_value;
			return true;
		}
	}
	return false;
}

static struct op_error *use_vmlinux(struct op_symtab *table, const char *path)
{
	const struct op_image *image = &table->image;
	op_auto(op_objfile) vmlinux = NULL;
	OP_TRY(op_objfile_open(path, &vmlinux));
	OP_TRY(wrong_kernel(vmlinux, image));
	if (image->anchor && !find_anchor(vmlinux, image->anchor, &table->bias))
		return op_error_new("%s lacks the symbol %s; is it stripped?", path, image->anchor);
	table->file = op_steal(&vmlinux);
	return NULL;
}

static bool names_vmlinux(const char *alias)
{
	return alias && alias[0] == '/' && !op_streq(alias, "/no-vmlinux") &&
	       !op_streq(alias, "/proc/kallsyms");
}

/** The vmlinux that the recorder was given, or with @search any of that build. May be NULL. */
static char *search_vmlinux(struct op_symtab *table, bool search)
{
	const char *alias = names_vmlinux(table->image.alias) ? table->image.alias : NULL;
	struct op_wanted wanted = op_image_wanted(&table->image, alias);
	if (!alias && !(search && wanted.build_id))
		return NULL;
	char *path = op_finder_binary(table->owner->finder, &wanted);
	if (!path && alias)
		op_symbolizer_warn(table->owner,
				   "%s is missing, or is not the kernel that was profiled; "
				   "give the right one with --vmlinux",
				   alias);
	return path;
}

void op_set_up_kernel(struct op_symtab *table, bool has_labels)
{
	const struct op_image *image = &table->image;
	const struct op_symbol_sources *given = &table->owner->sources;
	table->bias = image->start;
	bool named = has_labels || given->kallsyms;
	// A list of unknown boot cannot be lined up with the samples without an anchor.
	const struct op_kallsyms *list =
		named || given->vmlinux || !image->anchor ? NULL : own_list(table->owner, image);

	op_autofree char *found = given->vmlinux ? NULL : search_vmlinux(table, !named && !list);
	const char *vmlinux = given->vmlinux ?: found;
	op_auto(op_error) err = vmlinux ? use_vmlinux(table, vmlinux) : NULL;
	if (err)
		op_symbolizer_warn(table->owner, "%s", op_error_message(err));
	if (!op_use_given_kallsyms(table, image->anchor))
		use_list(table, list, image->anchor);
	if (image->anchor && image->start && !named && !vmlinux && !table->list)
		op_symbolizer_warn(
			table->owner,
			"kernel functions have no names: %s; give --kallsyms or --vmlinux",
			image->build_id
				? "the symbols of the kernel that was profiled are not to be had here"
				: "the recording does not say which kernel was profiled");
}

/** The list of the very boot that was recorded: only that one has modules where they were. */
static const struct op_kallsyms *list_of_boot(struct op_symbolizer *owner)
{
	op_each(entry, &owner->profile->images) {
		const struct op_image *kernel = &entry->key;
		if (kernel->kind != OP_IMAGE_KERNEL || !kernel->anchor || !kernel->start)
			continue;
		const struct op_kallsyms *list = found_list(owner, kernel);
		uint64_t address;
		if (list && op_kallsyms_address(list, kernel->anchor, &address) &&
		    address == kernel->start)
			return list;
	}
	return NULL;
}

// Where a module's sections lie is worked out from its file. The recorded names can check that.
static bool agrees_with_labels(struct op_symtab *table)
{
	op_each(label, &table->labels.symbols) {
		const struct op_symbol *symbol =
			op_functions_find(op_symtab_functions(table), label->address);
		if (symbol && symbol->address != label->address)
			return false;
	}
	return true;
}

static void find_module_file(struct op_symtab *table)
{
	const struct op_image *image = &table->image;
	struct op_wanted wanted = op_image_wanted(&table->image, image->alias);
	bool unverified = !wanted.build_id && !wanted.digest;
	bool imported = image->start || (image->flags & OP_IMAGE_UNVERIFIED);
	if (unverified && (!imported || (image->flags & OP_IMAGE_AMBIGUOUS)))
		return;
	op_autofree char *path = op_finder_binary(table->owner->finder, &wanted);
	if (path)
		op_error_free(op_objfile_open(path, &table->file));
	if (table->file && !agrees_with_labels(table))
		op_symtab_close(table);
	if (table->file && unverified && !table->list)
		op_symbolizer_warn(table->owner,
				   "%s: names are unverified: the recording has no build-id to "
				   "check %s against",
				   image->name, path);
}

void op_set_up_module(struct op_symtab *table, bool has_labels)
{
	table->find_file = find_module_file;
	if (table->image.start && !op_use_given_kallsyms(table, NULL) && !has_labels)
		use_list(table, list_of_boot(table->owner), NULL);
}

void op_set_up_guest(struct op_symtab *table)
{
	struct op_symbolizer *owner = table->owner;
	const char **own = op_map_find(&owner->guest_paths, table->image.pid);
	const char **any = op_map_find(&owner->guest_paths, OP_NONE);
	const char *mount = owner->sources.guestmount;
	op_autofree char *mounted =
		mount ? op_format("%s/%u/proc/kallsyms", mount, table->image.pid) : NULL;
	if (own)
		use_map(table, *own);
	else if (mounted && (!any || op_path_exists(mounted)))
		use_map(table, mounted);
	else if (any)
		use_map(table, *any);
}

void op_set_up_xen(struct op_symtab *table)
{
	const char *alias = table->image.alias;
	if (table->owner->sources.xen)
		use_map(table, table->owner->sources.xen);
	else if (alias && alias[0] == '/' && op_path_exists(alias))
		use_map(table, alias);
}
