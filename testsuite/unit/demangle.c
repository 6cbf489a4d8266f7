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
