// Lines and inlined calls, however the DWARF is packed and whatever the linker left in it.
#include <inttypes.h>

#include "libop/base/file.h"
#include "pp/symbol/dwarf/companions.h"
#include "pp/symbol/dwarf/lines.h"
#include "testsuite/unit/symbol_fixture.h"

#define CC "cc -O1 -g -w -Wl,--build-id"

/** The calls inlined at @address, outermost first, with a space after each. */
static const char *inlined_at(struct op_symtab *table, uint64_t address)
{
	op_autovec struct op_inlined_calls calls = { 0 };
	op_symtab_inlined(table, address, &calls);
	const char *text = "";
	op_each(call, &calls)
		text = test_format("%s%s ", text, call->name);
	return text;
}

static void expect_everything(const char *file, const char *full)
{
	SYMBOL_FIXTURE(f);
	struct op_symtab *table = symbol_table(&f, symbol_add_file(&f, file));
	uint64_t address = symbol_address(full, "mark_inlined");
	const struct op_symbol *symbol = op_symtab_find(table, address);
	EXPECT_STR(symbol ? symbol->name : NULL, "inlines");
	EXPECT_STR(symbol_place(op_symtab_locate(table, address)),
		   symbol_marked_place("innermost"));
	EXPECT_STR(inlined_at(table, address), "middle innermost ");
	EXPECT_STR(test_warnings(), "");
}

static void expect_lines_alone(const char *file, const char *warning)
{
	SYMBOL_FIXTURE(f);
	struct op_symtab *table = symbol_table(&f, symbol_add_file(&f, file));
	uint64_t address = symbol_address(file, "mark_inlined");
	EXPECT_EQ(op_symtab_locate(table, address).line,
		  strtoul(strchr(symbol_marked_place("innermost"), ':') + 1, NULL, 10));
	EXPECT_STR(inlined_at(table, address), "");
	EXPECT_CONTAINS(test_warnings(), warning);
}

TEST(sections_compressed_with_zstd_are_read)
{
	symbol_need(CC " \"$NAMES\" -o full; objcopy --compress-debug-sections=zstd full p");
	expect_everything("p", "full");
}

TEST(damaged_compressed_section_is_named_in_a_warning_and_costs_no_function)
{
	symbol_shell(
		CC
		" -gz=zlib \"$NAMES\" -o p;"
		"at=$(readelf -SW p | sed -n 's/.* .debug_info *[A-Z]* *0* \\([0-9a-f]*\\).*/\\1/p');"
		"printf garbage | dd of=p bs=1 seek=$((0x$at + 40)) conv=notrunc");
	SYMBOL_FIXTURE(f);
	struct op_symtab *table = symbol_table(&f, symbol_add_file(&f, "p"));
	uint64_t address = symbol_address("p", "main");
	EXPECT_STR(op_symtab_locate(table, address).file, NULL);
	EXPECT_CONTAINS(test_warnings(), ".debug_info: its compressed data is damaged");
	EXPECT_STR(op_symtab_find(table, address)->name, "main");
}

// The unit that is looked up comes second, so that none of its offsets in the package is 0.
static void build_split(const char *compiler)
{
	test_write_file(test_tmpdir(), "first.c", "int first(int x) { return x + 1; }\n");
	symbol_need(test_format("%s -O1 -g -w -gsplit-dwarf -c first.c \"$NAMES\";" //
				CC " first.o names.o -o p",
				compiler));
}

TEST(gnu_package_of_split_units_is_read)
{
	build_split("cc -gdwarf-4");
	symbol_need("dwp -e p -o p.dwp; rm *.dwo");
	expect_everything("p", "p");
}

TEST(standard_package_of_split_units_is_read)
{
	build_split("clang -gdwarf-5");
	symbol_need("llvm-dwp -e p -o p.dwp; rm *.dwo");
	expect_everything("p", "p");
}

TEST(split_units_are_found_beside_a_program_that_has_moved)
{
	build_split("cc -fdebug-prefix-map=$PWD=/nonexistent");
	expect_everything("p", "p");
}

TEST(split_unit_of_another_build_is_refused_with_a_warning)
{
	build_split("cc");
	symbol_shell(CC " -gsplit-dwarf -Dmiddle=impostor -c \"$NAMES\"");
	expect_lines_alone("p", "names.dwo is from another build");
	symbol_shell("rm names.dwo");
	expect_lines_alone("p", "neither names.dwo nor a .dwp of this build could be found");
}

TEST(dwarf_5_supplement_is_read_and_its_absence_is_explained)
{
	symbol_need(CC " \"$NAMES\" -o p; cp p q; dwz -5 -m shared.sup p q");
	expect_everything("p", "p");
	symbol_shell("rm shared.sup");
	expect_lines_alone("p", "its supplement shared.sup could not be found");
}

TEST(debug_file_with_another_base_address_is_lined_up)
{
	symbol_shell(CC " -shared -fPIC -Wl,--build-id=0x12345678 \"$NAMES\" -o linked;" //
		     CC " -shared -fPIC -Wl,--build-id=0x12345678 -Wl,-Ttext-segment=0x3000000 "
			"\"$NAMES\" -o moved; objcopy --only-keep-debug linked p.debug;"
			"objcopy --strip-all --add-gnu-debuglink=p.debug moved p");
	expect_everything("p", "moved");
}

TEST(debug_file_with_few_symbols_hides_none_of_the_exported_ones)
{
	symbol_shell(CC " -rdynamic \"$NAMES\" -o full; objcopy --only-keep-debug full debug;"
			"objcopy -S --keep-symbol=hot_static debug p.debug;"
			"objcopy --strip-all --add-gnu-debuglink=p.debug full p");
	SYMBOL_FIXTURE(f);
	uint32_t image = symbol_add_file(&f, "p");
	EXPECT_STR(symbol_name(&f, image, symbol_offset("full", "hot_static")), "hot_static");
	EXPECT_STR(symbol_name(&f, image, symbol_offset("full", "main")), "main");
}

// The discarded function has a row, and an inlined call, at every address that the live one has.
static void expect_no_trace_of_discarded_code(const char *compiler, const char *linker)
{
	op_autovec struct op_buffer text = { 0 };
	op_buffer_printf(&text, "volatile int x; int main(void) { x++; x++; x++; return 0; }\n"
				"static inline __attribute__((always_inline)) void dead(void) {\n");
	for (int i = 0; i < 1500; i++)
		op_buffer_printf(&text, "x = %d;\n", i);
	op_buffer_printf(&text, "}\nvoid discarded(void) { dead(); }\n");
	test_write_file(test_tmpdir(), "gc.c", op_buffer_text(&text));
	symbol_need(test_format("%s -O1 -g -fPIE -pie -ffunction-sections -fuse-ld=%s "
				"-Wl,--build-id,--gc-sections gc.c -o p",
				compiler, linker));
	SYMBOL_FIXTURE(f);
	struct op_symtab *table = symbol_table(&f, symbol_add_file(&f, "p"));
	const struct op_symbol *live = op_symtab_find(table, symbol_address("p", "main"));
	for (uint64_t address = live->address; address < live->address + live->size; address++) {
		EXPECT_STR(symbol_place(op_symtab_locate(table, address)), "gc.c:1");
		EXPECT_STR(inlined_at(table, address), "");
	}
	EXPECT_STR(op_symtab_locate(table, symbol_address("p", "_start")).file, NULL);
}

TEST(discarded_functions_leave_no_lines_or_inlined_calls)
{
	expect_no_trace_of_discarded_code("cc", "bfd");
	expect_no_trace_of_discarded_code("cc -gdwarf-4", "gold");
	expect_no_trace_of_discarded_code("clang", "lld");
}

TEST(inlined_cxx_functions_without_mangled_names_get_scopes_and_parameters)
{
	static const struct {
		const char *mark, *name;
	} cases[] = {
		{ "1", "parser::run() " },
		{ "2", "printer::run() " },
		{ "3", "printer::run(unsigned long, char const*) " },
		{ "4", "(anonymous namespace)::Cart::total(printer::Page const&) const " },
		{ "5", "main::{lambda at 12:13}::operator()(int) const " },
		{ "6", "plain " },
	};
	test_write_file(
		test_tmpdir(), "n.cc",
		"#define I inline __attribute__((always_inline))\n"
		"#define MARK(n) asm volatile(\"mark\" #n \": nop\")\n"
		"typedef unsigned long size;\n"
		"namespace parser { static I void run() { MARK(1); } }\n"
		"namespace printer { struct Page {}; static I void run() { MARK(2); }\n"
		"  static I void run(const size, const char *) { MARK(3); } }\n"
		"namespace { struct Cart { I void total(const printer::Page &) const; }; }\n"
		"void Cart::total(const printer::Page &) const { MARK(4); }\n"
		"namespace c { extern \"C\" I void plain(int) { MARK(6); } }\n"
		"int main() { parser::run(); printer::run(); printer::run(1, \"\");\n"
		"  Cart().total(printer::Page()); c::plain(1);\n"
		"  auto f = [](int) { MARK(5); }; f(1); }\n");
	symbol_need("g++ -O2 -g -Wl,--build-id n.cc -o p");
	SYMBOL_FIXTURE(f);
	struct op_symtab *table = symbol_table(&f, symbol_add_file(&f, "p"));
	for (size_t i = 0; i < OP_ARRAY_LEN(cases); i++)
		EXPECT_STR(inlined_at(table,
				      symbol_address("p", test_format("mark%s", cases[i].mark))),
			   cases[i].name);
}

TEST(functions_and_inlined_calls_have_their_first_lines)
{
	test_write_file(test_tmpdir(), "l.c",
			"\nstatic inline __attribute__((always_inline)) void inner(void)\n"
			"{ __asm__ volatile(\"mark: nop\"); }\n"
			"int main(void)\n{ inner(); }\n");
	symbol_shell(CC " l.c -o p");
	SYMBOL_FIXTURE(f);
	struct op_symtab *table = symbol_table(&f, symbol_add_file(&f, "p"));
	op_autovec struct op_inlined_calls calls = { 0 };
	op_symtab_inlined(table, symbol_address("p", "mark"), &calls);
	EXPECT_EQ(calls.len, 1);
	EXPECT_EQ(calls.at[0].first_line, 2);
	EXPECT_EQ(op_symtab_first_line(table, symbol_address("p", "mark")), 4);
}

// The assembler encodes the rows, with whichever opcodes suit each step.
TEST(line_tables_give_back_the_rows_that_were_assembled)
{
	for (int version = 3; version <= 5; version++) {
		op_autovec struct op_line_rows rows = { 0 };
		op_autovec struct op_buffer text = { 0 };
		op_buffer_printf(&text, ".file 1 \"/1.c\"\n.file 2 \"/d/2.c\"\n.globl f\nf:\n");
		struct op_line_row row = { .line = 5000 };
		for (int i = 0; i < 300; i++) {
			row.file = 1 + (uint32_t)test_random_below(2);
			row.line += (uint32_t)test_random_below(i % 8 ? 21 : 2000) - 10;
			row.discriminator = i % 3 ? 0 : (uint32_t)test_random_below(300);
			op_vec_push(&rows, row);
			uint64_t size = 4 * (1 + test_random_below(i % 5 ? 8 : 200));
			op_buffer_printf(
				&text, ".loc %u %u discriminator %u\nnop\n.org f + %" PRIu64 "\n",
				row.file, row.line, row.discriminator, row.address += size);
		}
		test_write_file(test_tmpdir(), "t.s", op_buffer_text(&text));
		symbol_shell("as --gdwarf-%d t.s -o t.o; ld --build-id -shared t.o -o p", version);
		SYMBOL_FIXTURE(f);
		struct op_symtab *table = symbol_table(&f, symbol_add_file(&f, "p"));
		uint64_t start = symbol_address("p", "f");
		op_each(want, &rows) {
			struct op_location got = op_symtab_locate(
				table, start + want->address + test_random_below(4));
			EXPECT_STR(got.file, want->file == 1 ? "/1.c" : "/d/2.c");
			EXPECT_EQ(got.line, want->line);
			EXPECT_EQ(got.discriminator, want->discriminator);
		}
	}
}

TEST(garbled_package_gives_only_parts_of_its_sections)
{
	build_split("cc -gdwarf-4");
	symbol_need("dwp -e p -o p.dwp");
	op_auto(op_objfile) object = NULL;
	EXPECT_OK(op_objfile_open(symbol_path("p.dwp"), &object));
	op_scoped(op_dwarf_file_free) struct op_dwarf_file package = { 0 };
	EXPECT_OK(op_dwarf_file_read(&package, object->elf, true));
	const struct op_cursor index = package.sections[OP_DEBUG_CU_INDEX];
	size_t found = 0;
	for (int round = 0; round < 2000; round++) {
		op_autofree uint8_t *copy = op_memdup(index.data, index.size);
		copy[test_random_below(index.size)] = (uint8_t)test_random();
		package.sections[OP_DEBUG_CU_INDEX].data = copy;
		for (struct op_cursor ids = index; op_cursor_left(&ids);) {
			struct op_dwarf_file unit = { 0 };
			if (!op_package_unit(&package, op_cursor_u64(&ids), &unit))
				continue;
			found++;
			for (size_t i = 0; i < OP_DEBUG_SECTION_COUNT; i++) {
				const struct op_cursor *part = &unit.sections[i];
				const struct op_cursor *whole = &package.sections[i];
				EXPECT(!part->size ||
				       (part->data >= whole->data &&
					part->data + part->size <= whole->data + whole->size));
			}
		}
	}
	EXPECT(found > 2000);
}
