#include "libop/image/kallsyms.h"

#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "testsuite/unit/harness.h"
#include "testsuite/unit/made-up-elf.h"

static struct op_kallsyms *load_text(const char *text)
{
	struct op_kallsyms *table = NULL;
	EXPECT_OK(op_kallsyms_load(test_write_file(test_tmpdir(), "kallsyms", text), &table));
	return table;
}

static const char *name_at(const struct op_kallsyms *table, uint64_t address)
{
	struct op_ksymbol symbol;
	if (!op_kallsyms_find(table, address, &symbol))
		return NULL;
	return symbol.module ? test_format("%s %s", symbol.module, symbol.name) : symbol.name;
}

TEST(a_kernel_function_ends_at_the_next_symbol_or_with_its_section)
{
	op_auto(op_kallsyms) table = load_text("1000 T _text\n1010 T first\n1040 t second\n"
					       "1080 T _etext\n2000 D data\n"
					       "90100 t last\t[one]\n90000 t early\t[one]\n"
					       "f0000 d variable\t[one]\nf8000 t other\t[two]\n");
	EXPECT_STR(name_at(table, 0xfff), NULL);
	EXPECT_STR(name_at(table, 0x103f), "first");
	EXPECT_STR(name_at(table, 0x1040), "second");
	EXPECT_STR(name_at(table, 0x1080), NULL);
	EXPECT_STR(name_at(table, 0x2000), NULL);
	EXPECT_STR(name_at(table, 0x900ff), "one early");
	EXPECT_STR(name_at(table, 0x90200), "one last");
	EXPECT_STR(name_at(table, 0xa0000), NULL);
	EXPECT_STR(name_at(table, 0xf8010), "two other");
	uint64_t address;
	EXPECT(op_kallsyms_address(table, "_etext", &address) && address == 0x1080);
	EXPECT(!op_kallsyms_address(table, "early", &address));
}

TEST(the_same_alias_is_chosen_in_any_order)
{
	const char *lines[] = { "10 T _stext\n",
				"10 T __sched_text_end\n",
				"10 W weak\n",
				"10 t __do_sys_getpid\n",
				"10 T __ia32_sys_getpid\n",
				"10 T __x64_sys_getpid\n",
				"10 T __pi_x\n",
				"14 t $x\n" };
	for (size_t first = 0; first < OP_ARRAY_LEN(lines); first++) {
		op_autovec struct op_buffer text = { 0 };
		for (size_t i = 0; i < OP_ARRAY_LEN(lines); i++)
			op_buffer_printf(&text, "%s", lines[(first + i) % OP_ARRAY_LEN(lines)]);
		op_auto(op_kallsyms) table = load_text(op_buffer_text(&text));
		EXPECT_STR(name_at(table, 0x18), "__x64_sys_getpid");
	}
}

TEST(nm_output_is_read_as_people_save_it)
{
	op_auto(op_kallsyms) table = load_text("\xef\xbb\xbf"
					       "0100 T one\r\n         U missing\r\n\r\n"
					       "0300 t three [mod] \r\n0200 0010 T two");
	EXPECT_STR(name_at(table, 0x100), "one");
	EXPECT_STR(name_at(table, 0x200), "two");
	EXPECT_STR(name_at(table, 0x300), "mod three");
}

TEST(hidden_addresses_name_nothing)
{
	op_auto(op_kallsyms) table = load_text("0000 T _text\n0000 T schedule\n");
	EXPECT(op_kallsyms_hidden(table));
	EXPECT_STR(name_at(table, 0), NULL);
}

TEST(garbled_kallsyms_give_an_error_or_symbols_that_hold_their_address)
{
	struct op_kallsyms *none = NULL;
	EXPECT_ERROR(op_kallsyms_load(test_write_file(test_tmpdir(), "k", "hello\n"), &none),
		     "k: no symbols");
	static const char *const pieces[] = {
		"1f ", "ffffffffffffffff ", "20 T ", "t ", "name", "\n", "\n", "\t[", "]", " "
	};
	for (int round = 0; round < 300; round++) {
		op_autovec struct op_buffer text = { 0 };
		for (int i = 0; i < 60; i++)
			op_buffer_printf(&text, "%s",
					 pieces[test_random_below(OP_ARRAY_LEN(pieces))]);
		op_auto(op_kallsyms) table = NULL;
		op_auto(op_error) err = op_kallsyms_load(
			test_write_file(test_tmpdir(), "k", op_buffer_text(&text)), &table);
		struct op_ksymbol symbol;
		uint64_t address = test_random_below(64);
		if (!err && op_kallsyms_find(table, address, &symbol))
			EXPECT(address - symbol.start < symbol.size && *symbol.name);
	}
}

static ino_t expect_running_table_agrees(const struct op_kallsyms *plain, const char *cache)
{
	op_auto(op_kallsyms) table = NULL;
	EXPECT_OK(op_kallsyms_load_running(&table));
	uint64_t start;
	EXPECT(op_kallsyms_address(table, "_stext", &start));
	for (int i = 0; i < 200; i++) {
		uint64_t address = start + test_random_below(4 << 20);
		EXPECT_STR(name_at(table, address), name_at(plain, address));
	}
	struct stat st;
	EXPECT(stat(cache, &st) == 0);
	EXPECT_EQ(st.st_mode & 077, 0);
	return st.st_ino;
}

TEST(the_running_kernels_table_is_cached_privately)
{
	const char *cache = test_format("%s/kallsyms", made_up_store());
	op_auto(op_kallsyms) plain = NULL;
	op_auto(op_error) err = op_kallsyms_load("/proc/kallsyms", &plain);
	if (err || op_kallsyms_hidden(plain))
		test_skip("kernel addresses are hidden");
	ino_t written = expect_running_table_agrees(plain, cache);
	EXPECT_EQ(expect_running_table_agrees(plain, cache), written);
	EXPECT(truncate(cache, 5000) == 0);
	EXPECT(expect_running_table_agrees(plain, cache) != written);
}
