#include "pp/symbol/demangle.h"

#include "libop/base/buffer.h"
#include "testsuite/unit/harness.h"

static const struct example {
	const char *mangled, *normal, *smart;
} examples[] = {
	{ "main", "main", "main" },
	{ "_Znot_mangled", "_Znot_mangled", "_Znot_mangled" },
	{ "_ZdlPv@plt", "operator delete(void*)@plt", "operator delete(void*)@plt" },
	{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write", "core::fmt::write" },
	{ "_RNvCs1234_5crate3run", "crate::run", "crate::run" },
	{ "_D4demo3runFiZv", "demo.run(int)", "demo.run(int)" },
	{ "_ZN12_GLOBAL__N_11fEN5mystd1TE", "(anonymous namespace)::f(mystd::T)", "f(mystd::T)" },
	{ "_Z1fSt6vectorIS_IiSaIiEESaIS1_EE", NULL, "f(vector<vector<int>>)" },
	{ "_Z1fSt6vectorIi4PoolE", NULL, "f(vector<int, Pool>)" },
	{ "_Z1fSt3mapIilSt4lessIiESaISt4pairIKilEEE", NULL, "f(map<int, long>)" },
	{ "_Z1fSt3mapIilSt7greaterIiESaISt4pairIKilEEE", NULL, "f(map<int, long, greater<int>>)" },
	{ "_Z1fSt6vectorIPFviiESaIS1_EE", NULL, "f(vector<void (*)(int, int)>)" },
	{ "_Z1fNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE", NULL,
	  "f(__cxx11::basic_string<char>)" },
	{ "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc", NULL,
	  "basic_ostream<char>& operator<< <char_traits<char>>(basic_ostream<char>&, char const*)" },
};

TEST(names_are_demangled_in_each_mode)
{
	for (const struct example *e = examples; e < examples + OP_ARRAY_LEN(examples); e++) {
		op_autofree char *none = op_demangle(e->mangled, OP_DEMANGLE_NONE);
		op_autofree char *normal = op_demangle(e->mangled, OP_DEMANGLE_NORMAL);
		op_autofree char *smart = op_demangle(e->mangled, OP_DEMANGLE_SMART);
		EXPECT_STR(none, e->mangled);
		if (e->normal)
			EXPECT_STR(normal, e->normal);
		EXPECT_STR(smart, e->smart);
	}
}

// A mangled name may spell any text at all, balanced or not.
TEST(smart_demangling_of_any_text_only_shortens_it)
{
	static const char *const parts[] = { "<",	   ">",	    " >",	", ",  "(",
					     ")",	   "std::", "operator", "map", "vector",
					     "allocator<", "less<", "int",	" " };
	for (int round = 0; round < 5000; round++) {
		op_autovec struct op_buffer text = { 0 };
		for (uint64_t i = 1 + test_random_below(20); i > 0; i--)
			op_buffer_printf(&text, "%s",
					 parts[test_random_below(OP_ARRAY_LEN(parts))]);
		op_autofree char *name = op_format("_Z%zu%sv", text.len, op_buffer_text(&text));
		op_autofree char *normal = op_demangle(name, OP_DEMANGLE_NORMAL);
		op_autofree char *smart = op_demangle(name, OP_DEMANGLE_SMART);
		EXPECT(strlen(smart) <= strlen(normal));
	}
}

// hot<P<P<...>, P<...>>>(), in which each level names the one below it twice.
static const char *doubling_cxx_name(int levels)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	op_autovec struct op_buffer name = { 0 };
	op_buffer_printf(&name, "_Z3hotI1PI");
	for (int i = 1; i < levels; i++)
		op_buffer_printf(&name, "S0_I");
	op_buffer_printf(&name, "iiE");
	for (int i = 1; i < levels; i++)
		op_buffer_printf(&name, "S%c_E", digits[i]);
	return test_format("%sEvv", op_buffer_text(&name));
}

TEST(a_name_that_doubles_at_each_level_is_cut_at_the_limit)
{
	op_autofree char *small = op_demangle(doubling_cxx_name(2), OP_DEMANGLE_NORMAL);
	EXPECT_STR(small, "void hot<P<P<int, int>, P<int, int> > >()");
	op_autofree char *cut = op_demangle(doubling_cxx_name(35), OP_DEMANGLE_NORMAL);
	EXPECT_EQ(strlen(cut), OP_MAX_DEMANGLED_SIZE + strlen("..."));
	EXPECT(op_text_after(cut, "void hot<P<P<") && op_text_ends_with(cut, "..."));
	op_autofree char *smart = op_demangle(doubling_cxx_name(35), OP_DEMANGLE_SMART);
	EXPECT(strlen(smart) <= strlen(cut) && op_text_ends_with(smart, "..."));
}

// Each parameter is an associative array from the previous one's type to the same.
static const char *doubling_d_name(int levels)
{
	op_autovec struct op_buffer name = { 0 };
	op_buffer_printf(&name, "_D1fFHiiHQeQg");
	for (int i = 2; i < levels; i++)
		op_buffer_printf(&name, "HQgQi");
	return test_format("%sZv", op_buffer_text(&name));
}

TEST(a_d_name_that_doubles_at_each_level_stays_mangled)
{
	op_autofree char *small = op_demangle(doubling_d_name(2), OP_DEMANGLE_NORMAL);
	EXPECT_STR(small, "f(int[int], int[int][int[int]])");
	op_autofree char *huge = op_demangle(doubling_d_name(50), OP_DEMANGLE_NORMAL);
	EXPECT_STR(huge, doubling_d_name(50));
}
