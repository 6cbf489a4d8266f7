// Names kernel addresses from /proc/kallsyms, and reads it again as modules come and go.
#include "daemon/host/kernel.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "daemon/host/clock.h"
#include "daemon/host/modules.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/image/binary.h"
#include "libop/image/kallsyms.h"

#define RELOAD_INTERVAL (10 * OP_SECOND) // Reading all symbols costs the kernel some 50 ms.
#define CHECK_INTERVAL (10 * OP_MILLISECOND)

struct op_kernel {
	const char *root, *alias;
	struct op_object *core;
	struct op_kallsyms *core_symbols; // NULL if they are hidden.
	uint64_t base;
	uint64_t scheduler_start, scheduler_end; // Looked up when first asked for; then not 0.

	struct op_kallsyms *all_symbols; // With the modules'; read when one is first hit.
	uint64_t all_read_at, checked_at;
	struct op_modules modules;
	int uevent_fd; // A module comes and goes with one, and they are cheap to count.
	char uevents[24]; // How many there had been when the modules were last listed.
	bool changed; // Since op_kernel_changed() last said so.
	struct OP_MAP(const char *, struct op_object *) hit; // By names that @all_symbols owns.
	struct op_object *program; // The last BPF program found.
};

struct op_kernel *op_kernel_new(const char *root, const char *alias)
{
	struct op_kernel *kernel = op_new(struct op_kernel);
	kernel->alias = alias;
	kernel->root = root;
	op_autofree char *uevents = op_format("%s/sys/kernel/uevent_seqnum", root);
	kernel->uevent_fd = open(uevents, O_RDONLY | O_CLOEXEC);
	return kernel;
}

static void drop(struct op_kallsyms **symbols)
{
	if (*symbols)
		op_kallsyms_free(op_steal(symbols));
}

static struct op_object *kernel_object(struct op_image image)
{
	image.mode = OP_MODE_KERNEL;
	struct op_object *object = op_object_new(image);
	object->state = OP_OBJECT_READY;
	return object;
}

static void load_core(struct op_kernel *kernel)
{
	static const char *const anchors[] = { "_text", "_stext" };
	const char *anchor = NULL;
	op_autofree char *symbols = op_format("%s/proc/kallsyms", kernel->root);
	op_autofree char *notes = op_format("%s/sys/kernel/notes", kernel->root);
	op_error_free(*kernel->root ? op_kallsyms_load(symbols, &kernel->core_symbols)
				    : op_kallsyms_load_running(&kernel->core_symbols));
	for (size_t i = 0; kernel->core_symbols && !anchor && i < OP_ARRAY_LEN(anchors); i++)
		if (!op_kallsyms_hidden(kernel->core_symbols) &&
		    op_kallsyms_address(kernel->core_symbols, anchors[i], &kernel->base))
			anchor = anchors[i];
	if (!anchor) {
		drop(&kernel->core_symbols);
		op_warn("kernel addresses are hidden, so kernel functions have no names; set kernel.kptr_restrict to 0, and either run as root, run with CAP_SYSLOG, or set kernel.perf_event_paranoid to 1");
	}
	struct utsname system = { 0 };
	uname(&system);
	op_autofree char *build_id = op_notes_build_id(notes);
	op_autofree char *version = op_format("%s %s", system.release, system.version);
	kernel->core = kernel_object((struct op_image){
		.kind = OP_IMAGE_KERNEL,
		.name = "[kernel]",
		.alias = kernel->alias,
		.anchor = anchor,
		.build_id = build_id,
		.digest = build_id ? NULL : version,
	});
}

static void forget_modules(struct op_kernel *kernel)
{
	op_each(entry, &kernel->hit)
		op_object_unref(entry->value);
	op_map_free(&kernel->hit);
	drop(&kernel->all_symbols);
	kernel->all_read_at = 0;
}

static bool check_modules(struct op_kernel *kernel)
{
	op_autofree char *list = op_format("%s/proc/modules", kernel->root);
	if (!op_modules_update(&kernel->modules, list, op_kernel_time()))
		return false;
	forget_modules(kernel);
	return kernel->changed = true;
}

bool op_kernel_changed(struct op_kernel *kernel, bool thorough)
{
	char uevents[sizeof(kernel->uevents)] = "";
	bool counted = pread(kernel->uevent_fd, uevents, sizeof(uevents) - 1, 0) > 0;
	if (thorough || (counted && strcmp(uevents, kernel->uevents) != 0))
		check_modules(kernel);
	memcpy(kernel->uevents, uevents, sizeof(uevents));
	bool changed = kernel->changed;
	kernel->changed = false;
	return changed;
}

static bool find_in_all(struct op_kernel *kernel, uint64_t address, struct op_ksymbol *symbol)
{
	if (kernel->all_symbols && op_kallsyms_find(kernel->all_symbols, address, symbol))
		return true;
	uint64_t now = op_kernel_time();
	bool due = now - kernel->checked_at >= CHECK_INTERVAL; // Some code never gets a name.
	kernel->checked_at = due ? now : kernel->checked_at;
	if (kernel->all_read_at && now - kernel->all_read_at < RELOAD_INTERVAL &&
	    !(due && check_modules(kernel)))
		return false;
	check_modules(kernel);
	forget_modules(kernel);
	kernel->all_read_at = now;
	op_autofree char *symbols = op_format("%s/proc/kallsyms", kernel->root);
	op_error_free(op_kallsyms_load(symbols, &kernel->all_symbols));
	check_modules(kernel); // One may have been replaced while we read.
	return kernel->all_symbols && op_kallsyms_find(kernel->all_symbols, address, symbol);
}

static struct op_mapping place_in_module(struct op_kernel *kernel, const struct op_ksymbol *symbol)
{
	struct op_mapping mapping = { symbol->start, symbol->start + symbol->size, 0, NULL };
	op_autofree char *name = op_format("[%s]", symbol->module);
	const struct op_loaded_module *module = op_modules_find(&kernel->modules, symbol->module);
	if (!module) { // BPF, or other code that the kernel generates: each function stands alone.
		op_object_unref(kernel->program);
		mapping.object = kernel->program = kernel_object((struct op_image){
			.kind = OP_IMAGE_MODULE, .name = name, .digest = symbol->name });
		return mapping;
	}
	struct op_object **object = op_map_slot(&kernel->hit, symbol->module);
	if (!*object) {
		op_autofree char *notes = op_format("%s/sys/module/%s/notes/.note.gnu.build-id",
						    kernel->root, symbol->module);
		op_autofree char *build_id = op_notes_build_id(notes);
		uint32_t serial = build_id ? 0 : (uint32_t)(kernel->all_read_at / OP_SECOND);
		*object = kernel_object((struct op_image){ .kind = OP_IMAGE_MODULE,
							   .name = name,
							   .build_id = build_id,
							   .serial = serial });
	}
	mapping.offset = symbol->start - module->base;
	mapping.object = *object;
	return mapping;
}

bool op_kernel_find(struct op_kernel *kernel, uint64_t address, uint64_t time,
		    struct op_kernel_code *ret)
{
	if (!kernel->core)
		load_core(kernel);
	if (!kernel->core_symbols) {
		ret->mapping = (struct op_mapping){ 0, UINT64_MAX, 0, kernel->core };
		return true;
	}
	struct op_ksymbol symbol;
	if (!op_kallsyms_find(kernel->core_symbols, address, &symbol) &&
	    !find_in_all(kernel, address, &symbol))
		return false;
	if (op_modules_vacated(&kernel->modules, address, time))
		return false; // What lies there now is not what ran.
	ret->name = symbol.name;
	if (symbol.module)
		ret->mapping = place_in_module(kernel, &symbol);
	else
		ret->mapping = (struct op_mapping){ symbol.start, symbol.start + symbol.size,
						    symbol.start - kernel->base, kernel->core };
	return true;
}

bool op_kernel_is_scheduler(struct op_kernel *kernel, uint64_t address)
{
	if (!kernel->scheduler_start) {
		if (!kernel->core)
			load_core(kernel);
		const struct op_kallsyms *symbols = kernel->core_symbols;
		kernel->scheduler_start = UINT64_MAX;
		if (symbols &&
		    op_kallsyms_address(symbols, "__sched_text_end", &kernel->scheduler_end))
			op_kallsyms_address(symbols, "__sched_text_start",
					    &kernel->scheduler_start);
	}
	return address >= kernel->scheduler_start && address < kernel->scheduler_end;
}

bool op_kernel_hidden(const struct op_kernel *kernel)
{
	return kernel->core && !kernel->core_symbols;
}

void op_kernel_free(struct op_kernel *kernel)
{
	forget_modules(kernel);
	op_modules_free(&kernel->modules);
	drop(&kernel->core_symbols);
	op_object_unref(kernel->core);
	op_object_unref(kernel->program);
	op_close(&kernel->uevent_fd);
	free(kernel);
}
