/*
 * --format=bolt: one file's samples for llvm-bolt -data, in its form without branch records.
 *
 *	no_lbr EVENT
 *	1 FUNCTION OFFSET SAMPLES
 */
#include <inttypes.h>

#include "libop/base/text.h"
#include "pp/format/format.h"
#include "pp/query/hot-code.h"
#include "pp/query/names.h"
#include "pp/symbol/objfile.h"

#define NOTABLE_PERCENT 10

struct file {
	uint64_t samples;
	bool is_program;
};

// The busiest program; or where only libraries are selected, the busiest of those.
static uint32_t choose_image(struct op_query *query, const struct op_hot_code *code)
{
	op_automap struct OP_MAP(uint32_t, struct file) files = { 0 };
	uint64_t all = 0;
	op_each(hot, &code->addresses) {
		struct file *file = op_map_slot(&files, hot->image);
		file->samples += hot->samples;
		file->is_program |= hot->in_program;
		all += hot->samples;
	}
	__auto_type best = files.at;
	op_each(file, &files)
		if ((OP_COMPARE(file->value.is_program, best->value.is_program)
			     ?: OP_COMPARE(file->value.samples, best->value.samples)) > 0)
			best = file;
	double others = 100 - 100 * (double)best->value.samples / (double)all;
	if (others >= NOTABLE_PERCENT)
		op_warn("this is the profile of %s alone; for the %.0f%% in other files, choose each with lib-image:",
			op_query_image_label(query, best->key), others);
	return best->key;
}

// By the name of each sampled function: the addresses of the file's local symbols of that name.
struct locals OP_MAP(const char *, struct op_u64s);

static void locals_free(struct locals *locals)
{
	op_each(name, locals)
		op_vec_free(&name->value);
	op_map_free(locals);
}

static void find_locals(const struct op_objfile *file, struct locals *locals)
{
	GElf_Shdr header;
	GElf_Sym entry;
	Elf_Data *table = elf_getdata(op_elf_section_of_type(file->elf, SHT_SYMTAB, &header), NULL);
	for (int i = 1; table && gelf_getsym(table, i, &entry); i++) {
		const char *name = elf_strptr(file->elf, header.sh_link, entry.st_name);
		struct op_u64s *addresses = name ? op_map_find(locals, name) : NULL;
		if (addresses && GELF_ST_BIND(entry.st_info) == STB_LOCAL &&
		    GELF_ST_TYPE(entry.st_info) != STT_FILE)
			op_vec_push(addresses, entry.st_value);
	}
}

// BOLT numbers the local symbols of one name from 1, by address. A global one gets 0 here.
static size_t local_number(const struct op_u64s *namesakes, uint64_t address)
{
	size_t below = 0;
	bool is_local = false;
	op_each(other, namesakes) {
		below += *other < address;
		is_local |= *other == address;
	}
	return is_local ? below + 1 : 0;
}

static void put_escaped(const char *name, FILE *out)
{
	op_autofree char *printable = op_text_printable(name, "");
	for (const char *at = printable; *at; at++) {
		if (*at == ' ' || *at == '\\')
			putc('\\', out);
		putc(*at, out);
	}
}

// BOLT divides a block's samples by its instructions only for events with these two names.
static const char *event_name(const struct op_event *event)
{
	if (op_event_unit(event) != OP_UNIT_EVENTS || strcasestr(event->name, "CPU_CLK_UNHALTED") ||
	    strcasecmp(event->name, "CPU_CYCLES") == 0)
		return "cycles";
	return op_text_after(event->name, "INST_RETIRED") ? "instructions" : event->name;
}

static void put_address(const struct op_hot_address *hot, struct locals *locals, FILE *out)
{
	const struct op_symbol *symbol = hot->symbol;
	size_t number = local_number(op_map_slot(locals, symbol->name), symbol->address);
	fputs("1 ", out);
	put_escaped(symbol->name, out);
	if (number)
		fprintf(out, "/%zu", number);
	fprintf(out, " %" PRIx64 " %" PRIu64 "\n", hot->address - symbol->address, hot->samples);
}

struct op_error *op_write_bolt(const struct op_report *report, FILE *out)
{
	op_scoped(op_hot_code_free) struct op_hot_code code = { 0 };
	OP_TRY(op_query_hot_code(report->query, &code));
	uint32_t image = choose_image(report->query, &code);
	op_scoped(locals_free) struct locals locals = { 0 };
	struct op_symtab *table = NULL;
	op_each(hot, &code.addresses) {
		if (hot->image != image)
			continue;
		(void)op_map_slot(&locals, hot->symbol->name);
		table = hot->table;
	}
	const struct op_objfile *file = op_symtab_full_table(table);
	if (!file)
		return op_error_hint(
			op_error_new("%s: --format=bolt needs its symbol table",
				     op_query_image_label(report->query, image)),
			"Profile a build that has not been stripped, and keep the file.");
	find_locals(file, &locals);

	fputs("no_lbr ", out);
	put_escaped(event_name(code.event), out);
	putc('\n', out);
	op_each(hot, &code.addresses)
		if (hot->image == image)
			put_address(hot, &locals, out);
	return NULL;
}
