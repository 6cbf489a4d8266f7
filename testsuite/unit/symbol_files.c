// Names and lines from programs and libraries, however they were linked and stripped.
#include "libop/base/file.h"
#include "pp/symbol/spans.h"
#include "pp/symbol/symbols.h"
#include "testsuite/unit/symbol_fixture.h"

#define CC "cc -O1 -g -fno-toplevel-reorder -w -Wl,--build-id"

/** @file gives the names and lines that binutils find in @full, the same build unstripped. */
static void expect_names(const char *file, const char *full, bool lines)
{
	SYMBOL_FIXTURE(f);
	uint32_t image = symbol_add_file(&f, file);
	uint64_t hot = symbol_offset(full, "hot_static");
	EXPECT_STR(symbol_name(&f, image, hot), "hot_static");
	EXPECT_STR(symbol_name(&f, image, symbol_offset(full, "main") + 1), "main");
	EXPECT_STR(symbol_name(&f, image, symbol_offset(full, "puts@plt") + 1), "puts@plt");

	struct op_symtab *table = symbol_table(&f, image);
	EXPECT_EQ(op_symtab_address(table, hot), symbol_address(full, "hot_static"));
	uint64_t inlined = symbol_address(full, "mark_inlined");
	EXPECT_STR(symbol_place(op_symtab_locate(table, inlined)),
		   lines ? symbol_marked_place("innermost") : NULL);
	EXPECT_STR(test_warnings(), "");
}

static void expect_names_with(const char *linker)
{
	symbol_need(test_format(CC " -fuse-ld=%s -pie -fPIE \"$NAMES\" -o pie", linker));
	symbol_shell(CC " -fuse-ld=%s -no-pie \"$NAMES\" -o fixed", linker);
	expect_names("pie", "pie", true);
	expect_names("fixed", "fixed", true);
}

TEST(programs_linked_by_bfd_are_named)
{
	expect_names_with("bfd");
}

TEST(programs_linked_by_gold_are_named)
{
	expect_names_with("gold");
}

TEST(programs_linked_by_lld_are_named)
{
	expect_names_with("lld");
}

TEST(compressed_debug_sections_give_lines)
{
	symbol_shell(CC " \"$NAMES\" -o full; objcopy --compress-debug-sections=zlib full elf;"
			"objcopy --compress-debug-sections=zlib-gnu full gnu");
	expect_names("elf", "full", true);
	expect_names("gnu", "full", true);
}

TEST(split_debug_file_gives_names_and_lines)
{
	symbol_shell(CC " \"$NAMES\" -o full; mkdir .debug;"
			"objcopy --only-keep-debug --compress-debug-sections full .debug/p.debug;"
			"objcopy --strip-all --add-gnu-debuglink=.debug/p.debug full stripped;"
			"objcopy --strip-debug --add-gnu-debuglink=.debug/p.debug full symbols");
	expect_names("stripped", "full", true);
	expect_names("symbols", "full", true);
}

TEST(mini_debug_info_adds_to_the_exported_symbols)
{
	symbol_need("command -v xz");
	symbol_shell(CC " -rdynamic \"$NAMES\" -o full; objcopy --only-keep-debug full debug;"
			"objcopy -S --keep-symbol=hot_static debug mini; xz mini;"
			"objcopy --strip-all --add-section .gnu_debugdata=mini.xz full packed");
	expect_names("packed", "full", false);
}

TEST(static_function_of_a_stripped_library_is_not_given_to_its_neighbour)
{
	symbol_shell(CC " -shared -fPIC \"$NAMES\" -o full; strip full -o lib.so");
	uint64_t small = symbol_offset("full", "small_exported");
	uint64_t hot = symbol_offset("full", "hot_static");
	SYMBOL_FIXTURE(f);
	uint32_t image = symbol_add_file(&f, "lib.so");
	EXPECT_STR(symbol_name(&f, image, small), "small_exported");
	EXPECT_STR(symbol_name(&f, image, hot), NULL);
	EXPECT_STR(symbol_name(&f, image, hot + 4), NULL);
	EXPECT_STR(test_warnings(), "");
}

TEST(code_without_a_name_is_told_apart_by_its_unwind_entry)
{
	symbol_shell(CC " \"$NAMES\" -o full; strip full -o bare");
	uint64_t hot = symbol_address("full", "hot_static"), start = 0;
	SYMBOL_FIXTURE(f);
	struct op_symtab *table = symbol_table(&f, symbol_add_file(&f, "bare"));
	EXPECT(op_symtab_unwind_start(table, hot + 4, &start));
	EXPECT_EQ(start, hot);
	EXPECT(!op_symtab_unwind_start(table, 1, &start));
}

TEST(plainest_alias_wins_and_labels_do_not_split_a_function)
{
	symbol_shell(CC " \"$NAMES\" -o p");
	SYMBOL_FIXTURE(f);
	struct op_symtab *table = symbol_table(&f, symbol_add_file(&f, "p"));
	EXPECT_STR(op_symtab_find(table, symbol_address("p", "__preferred"))->name, "preferred");
	const struct op_symbol *whole = op_symtab_find(table, symbol_address("p", "inlines"));
	EXPECT(op_symtab_find(table, symbol_address("p", "mark_inlined")) == whole);
	EXPECT(op_symtab_find(table, whole->address + whole->size) != whole);
}

TEST(symbol_versions_are_dropped_and_the_current_one_wins)
{
	test_write_file(test_tmpdir(), "v.c",
			"void get(void) {}\n__asm__(\".symver get, get_as_of_old@V1\");\n");
	test_write_file(test_tmpdir(), "v.map", "V1 {}; V2 { get; } V1;\n");
	symbol_shell(CC
		     " -shared -fPIC -Wl,--version-script=v.map v.c -o full; strip full -o bare");
	SYMBOL_FIXTURE(f);
	uint32_t full = symbol_add_file(&f, "full"), bare = symbol_add_file(&f, "bare");
	uint64_t address = symbol_address("full", "get");
	EXPECT_STR(op_symtab_find(symbol_table(&f, full), address)->name, "get");
	EXPECT_STR(op_symtab_find(symbol_table(&f, bare), address)->name, "get");
}

static void expect_inlined_calls(const char *file)
{
	SYMBOL_FIXTURE(f);
	struct op_symtab *table = symbol_table(&f, symbol_add_file(&f, file));
	op_autovec struct op_inlined_calls calls = { 0 };
	op_symtab_inlined(table, symbol_address(file, "hot_static"), &calls);
	EXPECT_EQ(calls.len, 0);
	op_symtab_inlined(table, symbol_address(file, "mark_inlined"), &calls);
	EXPECT_EQ(calls.len, 2);
	EXPECT_STR(calls.at[0].name, "middle");
	EXPECT_STR(symbol_place(calls.at[0].call_site), symbol_marked_place("inlines"));
	EXPECT_STR(calls.at[1].name, "innermost");
	EXPECT_STR(symbol_place(calls.at[1].call_site), symbol_marked_place("middle"));
}

// From 65,280 on, the index of a symbol's section is in a table of its own.
TEST(symbols_are_placed_in_a_module_with_very_many_sections)
{
	symbol_need("seq 0 65999 | sed 's/.*/.section .text.f&,\"ax\"; f&: .byte 0, 0/' >many.s;"
		    "cc -c many.s");
	op_auto(op_objfile) object = NULL;
	EXPECT_OK(op_objfile_open(symbol_path("many.o"), &object));
	op_scoped(op_pool_free) struct op_pool names = { 0 };
	op_autovec struct op_raw_symbols symbols = { 0 };
	op_symbols_read(object, SHT_SYMTAB, &names, &symbols);
	EXPECT_EQ(symbols.len, 66000);
	op_each(symbol, &symbols)
		EXPECT_EQ(symbol->address, 2 * strtoull(symbol->name + 1, NULL, 10));
}

TEST(inlined_calls_come_outermost_first_with_or_without_an_address_index)
{
	symbol_shell(CC " \"$NAMES\" -o p; objcopy -R .debug_aranges p unindexed;" //
		     CC " -gdwarf-4 \"$NAMES\" -o four");
	expect_inlined_calls("p");
	expect_inlined_calls("unindexed");
	expect_inlined_calls("four");
}

TEST(inlined_calls_are_found_in_split_dwarf)
{
	symbol_need(CC " -gsplit-dwarf -c \"$NAMES\" -o p.o; " CC " p.o -o p");
	expect_inlined_calls("p");
}

TEST(inlined_calls_are_found_in_a_file_shared_by_dwz)
{
	symbol_need(CC " \"$NAMES\" -o p; cp p q; dwz -m shared.debug p q");
	expect_inlined_calls("p");
}

static void expect_foreign_names(const char *target, const char *stub)
{
	test_write_file(test_tmpdir(), "f.c",
			"void elsewhere(void);\nint first(int x) { return x + 1; }\n"
			"int second(void) { elsewhere(); return 2; }\n");
	symbol_need(test_format("clang --target=%s -O1 -g -fPIC -c f.c; "
				"ld.lld --build-id -shared f.o -o f.so",
				target));
	SYMBOL_FIXTURE(f);
	struct op_symtab *table = symbol_table(&f, symbol_add_file(&f, "f.so"));
	uint64_t second = symbol_address("f.so", "second") & ~UINT64_C(1);
	EXPECT_STR(op_symtab_find(table, second)->name, "second");
	EXPECT_STR(symbol_place(op_symtab_locate(table, second)), "f.c:3");
	if (stub) {
		const char *plt =
			symbol_shell("readelf -SW f.so | sed -n 's/.* .plt *[A-Z]* *//p'");
		EXPECT_STR(op_symtab_find(table, strtoull(plt, NULL, 16) + 32)->name, stub);
	}
}

TEST(files_of_other_machines_are_named)
{
	expect_foreign_names("aarch64-linux-gnu", "elsewhere@plt");
	expect_foreign_names("thumbv7-linux-gnueabi", NULL);
	expect_foreign_names("powerpc-linux-gnu", NULL); // Big-endian.
}

TEST(another_build_at_the_path_gives_no_names_and_one_warning)
{
	symbol_shell(CC " \"$NAMES\" -o p");
	uint64_t hot = symbol_offset("p", "hot_static");
	SYMBOL_FIXTURE(f);
	uint32_t image = symbol_add_file(&f, "p");
	struct op_image again = *op_profile_image(&f.profile, image);
	again.mode = OP_MODE_GUEST_USER;
	uint32_t twin = op_profile_add_image(&f.profile, again);
	symbol_shell(CC " -Dhot_static=impostor \"$NAMES\" -o p");
	EXPECT_STR(symbol_name(&f, image, hot), NULL);
	EXPECT_CONTAINS(test_warnings(), symbol_path("p"));
	EXPECT_STR(symbol_name(&f, twin, hot), NULL);
	EXPECT_STR(test_warnings(), "");
}

TEST(only_an_import_may_be_named_by_its_path_alone)
{
	symbol_shell(CC " \"$NAMES\" -o p");
	static const struct {
		uint32_t flags;
		const char *name, *warning;
	} cases[] = {
		{ OP_IMAGE_UNVERIFIED, "main", "unverified" },
		{ OP_IMAGE_UNVERIFIED | OP_IMAGE_AMBIGUOUS, NULL, "several files had this path" },
		{ 0, NULL, "could not be read while it was profiled" },
	};
	for (size_t i = 0; i < OP_ARRAY_LEN(cases); i++) {
		SYMBOL_FIXTURE(f);
		struct op_image image = { .kind = OP_IMAGE_FILE,
					  .name = symbol_path("p"),
					  .flags = cases[i].flags };
		EXPECT_STR(symbol_name(&f, op_profile_add_image(&f.profile, image),
				       symbol_offset("p", "main")),
			   cases[i].name);
		EXPECT_CONTAINS(test_warnings(), cases[i].warning);
	}
}

TEST(old_sessions_keep_their_rules_for_symbols_and_times)
{
	symbol_shell(CC " -rdynamic \"$NAMES\" -o p; strip p -o bare; touch -d @1000 p bare");
	SYMBOL_FIXTURE(f);
	struct op_image image = { .kind = OP_IMAGE_FILE,
				  .name = symbol_path("p"),
				  .mtime = 1000,
				  .flags = OP_IMAGE_LEGACY };
	uint32_t same = op_profile_add_image(&f.profile, image);
	image.mtime++;
	uint32_t changed = op_profile_add_image(&f.profile, image);
	image.name = symbol_path("bare");
	image.mtime = 1000;
	uint32_t bare = op_profile_add_image(&f.profile, image);

	uint64_t label = symbol_offset("p", "mark_inlined"), stub = symbol_offset("p", "puts@plt");
	EXPECT_STR(symbol_name(&f, same, label + 1), "mark_inlined");
	EXPECT_STR(symbol_name(&f, same, stub), "puts@plt");
	EXPECT_STR(symbol_name(&f, bare, symbol_offset("p", "main")), NULL);
	EXPECT_STR(symbol_name(&f, bare, stub), NULL);
	EXPECT_STR(test_warnings(), "");
	EXPECT_STR(symbol_name(&f, changed, label), "mark_inlined");
	EXPECT_CONTAINS(test_warnings(), "last modified time");
}

static size_t open_descriptors(void)
{
	op_autostrings struct op_strings names = { 0 };
	EXPECT_OK(op_dir_list("/proc/self/fd", &names));
	return names.len;
}

TEST(an_image_holds_no_descriptor)
{
	symbol_shell(CC " \"$NAMES\" -o p");
	uint64_t address = symbol_address("p", "main");
	SYMBOL_FIXTURE(f);
	uint32_t image = symbol_add_file(&f, "p");
	size_t before = open_descriptors();
	struct op_symtab *table = symbol_table(&f, image);
	EXPECT(op_symtab_find(table, address) && op_symtab_locate(table, address).file);
	EXPECT_EQ(open_descriptors(), before);
}

static void ask_everything(struct op_symtab *table, uint64_t size)
{
	op_autovec struct op_inlined_calls calls = { 0 };
	for (uint64_t offset = 0; offset < size; offset += 7) {
		uint64_t address = op_symtab_address(table, offset);
		const struct op_symbol *symbol = op_symtab_find(table, address);
		EXPECT(!symbol || address - symbol->address < symbol->size);
		const uint8_t *code = symbol ? op_symtab_code(table, symbol) : NULL;
		free(code ? op_memdup(code, symbol->size) : NULL);
		op_symtab_locate(table, address);
		op_symtab_inlined(table, address, &calls);
	}
}

TEST(garbled_file_costs_at_most_its_names)
{
	symbol_shell(CC " \"$NAMES\" -o p");
	op_autovec struct op_buffer whole = { 0 };
	EXPECT_OK(op_file_read(symbol_path("p"), 1 << 20, &whole));
	for (int round = 0; round < 100; round++) {
		op_autofree uint8_t *bytes = op_memdup(whole.at, whole.len);
		// The tables lie at the two ends.
		for (uint64_t i = test_random_below(20); i > 0; i--) {
			size_t at = test_random_below(i % 3 ? 6000 : 2000) % whole.len;
			bytes[i % 3 ? whole.len - 1 - at : at] = (uint8_t)test_random();
		}
		size_t size = round % 10 ? whole.len : 1 + test_random_below(whole.len);
		SYMBOL_FIXTURE(f);
		uint32_t image = op_profile_add_image(
			&f.profile, (struct op_image){ .kind = OP_IMAGE_VDSO, .name = "[vdso]" });
		op_profile_set_content(&f.profile, image, (struct op_bytes){ bytes, size });
		ask_everything(symbol_table(&f, image), size);
		test_warnings();
	}
}

TEST(spans_agree_with_a_plain_search)
{
	for (int round = 0; round < 100; round++) {
		op_autovec struct op_spans spans = { 0 }, plain = { 0 };
		uint64_t base = test_random() >> 1, scale = UINT64_C(1) << test_random_below(40);
		for (size_t i = 0, count = test_random_below(60); i < count; i++) {
			uint64_t start = base + test_random_below(300) * scale;
			op_spans_add(&plain, start, start + test_random_below(30) * scale, i);
			op_vec_push(&spans, plain.at[i]);
		}
		op_spans_index(&spans);
		for (uint64_t address = base; address < base + 340 * scale; address += scale) {
			uint32_t wanted = OP_NO_ITEM;
			op_each(span, &plain)
				if (span->start <= address && address < span->end)
					wanted = span->item;
			EXPECT_EQ(op_spans_find(&spans, address), wanted);
		}
	}
}

TEST(mapped_file_that_is_not_elf_is_not_called_unreadable)
{
	test_write_file(test_tmpdir(), "code.bin", "\xeb\xfe");
	SYMBOL_FIXTURE(f);
	uint32_t image = op_profile_add_image(
		&f.profile,
		(struct op_image){ .kind = OP_IMAGE_FILE, .name = symbol_path("code.bin") });
	EXPECT_STR(symbol_name(&f, image, 0), NULL);
	EXPECT_CONTAINS(test_warnings(), "code.bin: it is not an ELF file, so its samples");
}
