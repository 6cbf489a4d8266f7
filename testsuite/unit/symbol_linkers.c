// Functions that linkers fold, the stubs that they write, and files without section headers.
#include "libop/base/file.h"
#include "pp/symbol/objfile.h"
#include "testsuite/unit/symbol_fixture.h"

// gold keeps functions apart if their unwind entries differ, even in the pointer to their CIE.
#define FOLD \
	"-O1 -fno-asynchronous-unwind-tables -fno-exceptions -ffunction-sections -Wl,--build-id,--icf=all"
#define BODY "{ for (volatile long i = 0; i < n; i++); }\n"
#define KEPT "__attribute__((noinline, used)) "

static const char *shown_name(const char *file, const char *symbol)
{
	SYMBOL_FIXTURE(f);
	struct op_symtab *table = symbol_table(&f, symbol_add_file(&f, file));
	op_autofree char *name = op_symtab_function_name(
		table, op_symtab_find(table, symbol_address(file, symbol)), OP_DEMANGLE_NORMAL);
	return test_format("%s", name);
}

static void write_twins(void)
{
	test_write_file(test_tmpdir(), "a.c",
			KEPT "void never_called(long n) " BODY //
				KEPT "int single(int n) { return n * 3; }\n"
			     "int other(int) __attribute__((alias(\"single\")));\n"
			     "int main(void) { return 0; }\n");
	test_write_file(test_tmpdir(), "b.c", KEPT "void busy(long n) " BODY);
}

static void expect_folding_shown(const char *compiler)
{
	write_twins();
	symbol_need(test_format("%s -g " FOLD " a.c b.c -o p", compiler));
	EXPECT_STR(shown_name("p", "busy"), "never_called [or busy]");
	EXPECT_STR(shown_name("p", "other"), "single");
	EXPECT_STR(test_warnings(), "");

	SYMBOL_FIXTURE(f);
	struct op_symtab *table = symbol_table(&f, symbol_add_file(&f, "p"));
	const struct op_symbol *symbol = op_symtab_find(table, symbol_address("p", "busy"));
	EXPECT(op_symtab_is_named(table, symbol, "busy", OP_DEMANGLE_NORMAL));
	EXPECT(!op_symtab_is_named(table, symbol, "single", OP_DEMANGLE_NORMAL));
	EXPECT_STR(symbol_place(op_symtab_locate(table, symbol->address)), "a.c:1");
	EXPECT_CONTAINS(test_warnings(), "the lines shown for them may be those of another");
}

TEST(functions_folded_by_gold_show_each_name_and_aliases_do_not)
{
	expect_folding_shown("cc -fuse-ld=gold");
}

TEST(functions_folded_by_lld_show_each_name_and_aliases_do_not)
{
	expect_folding_shown("clang -fuse-ld=lld");
}

TEST(functions_folded_by_gcc_show_each_name)
{
	test_write_file(test_tmpdir(), "a.c",
			"#define F(name) static __attribute__((noinline)) int name(int n) "
			"{ return n * n + 7; }\nF(first) F(second)\n"
			"int main(int n, char **v) { return first(n) + second(n + 1); }\n");
	symbol_need("gcc -O2 -g -Wl,--build-id a.c -o p;"
		    "test $(nm p | grep -E ' (first|second)$' | uniq -D -w16 | wc -l) = 2");
	EXPECT_STR(shown_name("p", "first"), "second [or first]");

	symbol_shell("objcopy --only-keep-debug p p.debug;"
		     "objcopy --strip-all --add-gnu-debuglink=p.debug p bare");
	SYMBOL_FIXTURE(f);
	struct op_symtab *table = symbol_table(&f, symbol_add_file(&f, "bare"));
	op_autofree char *name = op_symtab_function_name(
		table, op_symtab_find(table, symbol_address("p", "first")), OP_DEMANGLE_NORMAL);
	EXPECT_STR(name, "second [or first]");
}

// The assembler's DWARF defines a function for each name, as in the dynamic linker's strchr.
TEST(hidden_aliases_in_assembly_are_not_taken_for_folded_functions)
{
	test_write_file(test_tmpdir(), "a.s",
			".text\n.irp name, first, second\n"
			".globl \\name\n.hidden \\name\n.type \\name, %function\n\\name:\n.endr\n"
			"nop\n.size first, . - first\n.size second, . - second\n");
	symbol_need("cc -g -fuse-ld=bfd -shared -Wl,--build-id,-z,noexecstack a.s -o p;"
		    "objcopy --only-keep-debug p p.debug;"
		    "objcopy --strip-all --add-gnu-debuglink=p.debug p bare");
	SYMBOL_FIXTURE(f);
	struct op_symtab *table = symbol_table(&f, symbol_add_file(&f, "bare"));
	op_autofree char *name = op_symtab_function_name(
		table, op_symtab_find(table, symbol_address("p", "first")), OP_DEMANGLE_NORMAL);
	EXPECT_STR(name, "second");
}

TEST(static_functions_whose_symbols_gold_dropped_are_named_from_dwarf)
{
	test_write_file(test_tmpdir(), "a.c",
			"static " KEPT "void idle(long n) " BODY "static " KEPT
			"void busy(long n) " BODY "int main(void) { return 0; }\n");
	static const char *const builds[][3] = {
		{ "gcc -g", "idle", "idle [or busy]" },
		{ "gcc -g -gsplit-dwarf", "idle", "idle [or busy]" },
		{ "g++ -g", "_ZL4idlel", "idle(long) [or busy(long)]" },
		{ "clang -g", "idle", "idle [or busy]" },
		{ "clang -gline-tables-only", "idle", "idle [or another function]" },
	};
	for (size_t i = 0; i < OP_ARRAY_LEN(builds); i++) {
		symbol_need(test_format("%s -fuse-ld=gold " FOLD " a.c -o p", builds[i][0]));
		EXPECT_STR(shown_name("p", builds[i][1]), builds[i][2]);
		EXPECT_STR(shown_name("p", "main"), "main");
	}
}

TEST(large_compressed_dwarf_is_not_inflated_to_look_for_dropped_symbols)
{
	test_write_file(test_tmpdir(), "a.c",
			"static " KEPT "void idle(long n) " BODY "static " KEPT
			"void busy(long n) " BODY "int main(void) { return 0; }\n");
	symbol_need("gcc -g -gz -fuse-ld=gold " FOLD " a.c -o p");
	EXPECT_STR(shown_name("p", "idle"), "idle [or busy]");
	symbol_shell(
		"objcopy --decompress-debug-sections p; objcopy --dump-section .debug_info=info p;"
		"head -c 3000000 /dev/urandom | base64 >>info;"
		"objcopy --update-section .debug_info=info p; objcopy --compress-debug-sections p");
	EXPECT_STR(shown_name("p", "idle"), "idle");
}

TEST(gold_folds_static_functions_across_units_but_an_inline_function_is_one)
{
#define SHARED "inline " KEPT "int shared(int n) { return n * 5; }\n"
	test_write_file(test_tmpdir(), "a.cc",
			SHARED "static " KEPT "void idle(long n) " BODY "int main() {}\n");
	test_write_file(test_tmpdir(), "b.cc", SHARED "static " KEPT "void busy(long n) " BODY);
	symbol_need("g++ -g -fuse-ld=gold " FOLD " a.cc b.cc -o p");
	EXPECT_STR(shown_name("p", "_ZL4idlel"), "idle(long) [or busy(long)]");
	EXPECT_STR(shown_name("p", "_Z6sharedi"), "shared(int)");
}

TEST(with_line_tables_only_folded_functions_get_a_mark_or_a_warning)
{
	write_twins();
	symbol_need("cat a.c b.c >c.c; clang -gline-tables-only -fuse-ld=lld " FOLD " c.c -o p");
	EXPECT_STR(shown_name("p", "busy"), "never_called [or busy]");
	EXPECT_STR(test_warnings(), "");
	EXPECT_STR(shown_name("p", "other"), "single");
	symbol_shell("clang -gline-tables-only -fuse-ld=lld " FOLD " a.c b.c -o p");
	EXPECT_STR(shown_name("p", "busy"), "never_called");
	EXPECT_CONTAINS(test_warnings(), "never_called shares its address with busy");
}

TEST(without_dwarf_c_functions_that_may_be_folded_get_a_warning)
{
	write_twins();
	symbol_need("cc -fuse-ld=gold " FOLD " a.c b.c -o p");
	EXPECT_STR(shown_name("p", "busy"), "never_called");
	EXPECT_CONTAINS(test_warnings(), "never_called shares its address with busy");
	symbol_shell("cc -fuse-ld=bfd -Wl,--build-id a.c b.c -o p");
	EXPECT_STR(shown_name("p", "other"), "single");
	EXPECT_STR(test_warnings(), "");
}

TEST(folded_cxx_functions_need_no_dwarf_and_a_constructor_is_one_function)
{
	test_write_file(test_tmpdir(), "a.cc",
			KEPT "void a(long n) " BODY KEPT "void bb(long n) " BODY //
				KEPT "void ccc(long n) " BODY //
			     "struct T { T(); int x; }; T::T() : x(5) {}\nint main() {}\n");
	symbol_need("g++ -fuse-ld=gold " FOLD " a.cc -o p");
	EXPECT_CONTAINS(shown_name("p", "_Z1al"), "ccc(long) [or ");
	EXPECT_CONTAINS(shown_name("p", "_Z1al"), "(long), or 1 more]");
	EXPECT_STR(shown_name("p", "_ZN1TC1Ev"), "T::T()");
}

/** Where the first call or branch in function "caller" goes. */
static uint64_t call_target(const char *file)
{
	const char *target = symbol_shell(
		"llvm-objdump -d --no-show-raw-insn --disassemble-symbols=caller %s |"
		"sed -n 's/.*\\(call[lq]\\?\\|bl\\)[ \t]*0x\\([0-9a-f]*\\).*/\\2/p' | tail -n 1",
		file);
	return strtoull(target, NULL, 16);
}

static void expect_stub(const char *flags, const char *callee)
{
	test_write_file(test_tmpdir(), "s.c",
			"void before(void), elsewhere(void);\nstatic void chosen(void) {}\n"
			"void *resolver_with_a_long_name(void) { return chosen; }\n"
			"__attribute__((visibility(\"hidden\"))) void indirect(void)\n"
			"__attribute__((ifunc(\"resolver_with_a_long_name\")));\n"
			"#ifndef ALONE\nvoid first(void) { before(); }\n#endif\n"
			"int caller(void) { CALLEE(); return 1; }\n");
	symbol_need(test_format("command -v llvm-objdump; clang -O1 -fPIC -nostdlib -DCALLEE=%s "
				"-Wl,--build-id,-e,caller %s s.c -o p",
				callee, flags));
	SYMBOL_FIXTURE(f);
	struct op_symtab *table = symbol_table(&f, symbol_add_file(&f, "p"));
	const struct op_symbol *stub = op_symtab_find(table, call_target("p") + 4);
	if (!stub || !op_streq(stub->name, test_format("%s@plt", callee)))
		FAIL("with %s, the stub of %s is %s", flags, callee, stub ? stub->name : "unnamed");
}

TEST(stubs_of_each_layout_are_named)
{
	static const char *const layouts[] = {
		"--target=x86_64-linux -fuse-ld=lld -shared",
		"--target=x86_64-linux -fuse-ld=lld -shared -Wl,-z,retpolineplt",
		"--target=x86_64-linux -fuse-ld=lld -shared -Wl,-z,retpolineplt,-z,now",
		"--target=x86_64-linux -fuse-ld=lld -shared -fcf-protection",
		"--target=i386-linux -fuse-ld=lld -shared",
		"--target=i386-linux -fuse-ld=lld -shared -Wl,-z,retpolineplt",
		"--target=aarch64-linux -fuse-ld=lld -shared",
		"--target=aarch64-linux -fuse-ld=lld -shared -mbranch-protection=standard",
		"-fuse-ld=bfd -shared",
		"-fuse-ld=gold -shared",
	};
	for (size_t i = 0; i < OP_ARRAY_LEN(layouts); i++) {
		expect_stub(layouts[i], "elsewhere");
		if (!strstr(layouts[i], "i386")) // There lld gives the stub a symbol of its own.
			expect_stub(layouts[i], "indirect");
	}
	expect_stub("-fuse-ld=bfd -static -DALONE", "indirect");
	expect_stub("-fuse-ld=lld -static -DALONE", "indirect");
}

/** Write a copy of @from as sstrip leaves it: up to the end of its last segment. */
static void remove_section_headers(const char *from, const char *to)
{
	op_auto(op_objfile) object = NULL;
	EXPECT_OK(op_objfile_open(symbol_path(from), &object));
	GElf_Ehdr header = object->header;
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	op_autofree uint8_t *copy = op_memdup(object->data, object->size);
	if (!op_objfile_is_64bit(object))
		test_skip("needs a 64-bit compiler");
	memcpy(copy, &header, sizeof(header));
	const struct op_load_segment *last = op_vec_last(&object->segments);
	test_write_bytes(test_tmpdir(), to, copy, last->offset + last->size);
}

TEST(file_without_section_headers_has_its_exported_names_and_stubs)
{
	static const char *const styles[] = { "gnu", "sysv" };
	for (size_t i = 0; i < OP_ARRAY_LEN(styles); i++) {
		symbol_shell(
			"cc -O1 -w -shared -fPIC -Wl,--build-id,--hash-style=%s \"$NAMES\" -o full",
			styles[i]);
		remove_section_headers("full", "bare");
		SYMBOL_FIXTURE(f);
		uint32_t image = symbol_add_file(&f, "bare");
		static const char *const names[] = { "main", "inlines", "small_exported",
						     "puts@plt" };
		for (size_t n = 0; n < OP_ARRAY_LEN(names); n++)
			EXPECT_STR(symbol_name(&f, image, symbol_offset("full", names[n]) + 1),
				   names[n]);
		EXPECT_STR(symbol_name(&f, image, symbol_offset("full", "hot_static")), NULL);
		EXPECT_STR(test_warnings(), "");
	}
}

TEST(file_without_section_headers_has_the_names_and_lines_of_its_debug_file)
{
	symbol_shell("cc -O1 -g -w -Wl,--build-id \"$NAMES\" -o full; mkdir debug;"
		     "objcopy --only-keep-debug full debug/p");
	remove_section_headers("full", "bare");
	SYMBOL_FIXTURE(f);
	const struct op_strings folders = { (char *[]){ (char *)symbol_path("debug") }, 1, 1 };
	f.sources.search.image_path = &folders;
	uint32_t image = symbol_add_file(&f, "bare");
	EXPECT_STR(symbol_name(&f, image, symbol_offset("full", "hot_static")), "hot_static");
	EXPECT_STR(symbol_place(op_symtab_locate(symbol_table(&f, image),
						 symbol_address("full", "mark_inlined"))),
		   symbol_marked_place("innermost"));
}
