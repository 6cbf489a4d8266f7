/*
 * usage: symbolize FILE <ADDRESSES
 *
 * For each hex address, prints a line of tab-separated fields: the function's symbol, then FILE,
 * LINE, DISCRIMINATOR and NAME for each inlined call, outermost first, then the address's own FILE,
 * LINE and DISCRIMINATOR.
 */
#include <stdio.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/symbol/objfile.h"
#include "pp/symbol/symbolizer.h"

static void print_location(struct op_location at)
{
	printf("\t%s\t%u\t%u", at.file ?: "", at.line, at.discriminator);
}

static void describe(struct op_symtab *table, uint64_t address)
{
	const struct op_symbol *symbol = op_symtab_find(table, address);
	fputs(symbol ? symbol->name : "", stdout);
	op_autovec struct op_inlined_calls calls = { 0 };
	op_symtab_inlined(table, address, &calls);
	op_each(call, &calls) {
		print_location(call->call_site);
		printf("\t%s", call->name);
	}
	print_location(op_symtab_locate(table, address));
	putchar('\n');
}

static struct op_error *symbolize(const char *path)
{
	op_auto(op_objfile) file = NULL;
	OP_TRY(op_objfile_open(path, &file));
	op_autofree char *name = op_path_resolve(path);
	op_scoped(op_profile_free) struct op_profile profile = { 0 };
	uint32_t image = op_profile_add_image(
		&profile, (struct op_image){ .kind = OP_IMAGE_FILE,
					     .name = name,
					     .build_id = file->build_id,
					     .flags = file->build_id ? 0 : OP_IMAGE_UNVERIFIED });
	op_auto(op_symbolizer) symbolizer = NULL;
	OP_TRY(op_symbolizer_new(&profile, &(struct op_symbol_sources){ 0 }, &symbolizer));
	for (char line[64]; fgets(line, sizeof(line), stdin);) {
		uint64_t address;
		if (!op_parse_u64(op_text_trim(line), 16, &address))
			return op_error_new("expected an address, found '%s'", line);
		describe(op_symbolizer_table(symbolizer, image), address);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	return op_error_finish(argc == 2 ? symbolize(argv[1])
					 : op_error_new("usage: symbolize FILE <ADDRESSES"));
}
