#include "testsuite/unit/symbol_fixture.h"

#include "libop/base/child.h"
#include "libop/base/file.h"

static struct op_error *run(const char *command, struct op_buffer *out)
{
	op_autofree char *source = op_path_resolve(test_source("testsuite/workloads/names.c"));
	setenv("NAMES", source, 1);
	const char *script = test_format("cd \"$0\"; exec 2>&1; %s", command);
	return op_child_output((const char *[]){ "sh", "-ec", script, test_tmpdir(), NULL },
			       1 << 20, out);
}

const char *symbol_shell(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	op_autofree char *command = op_vformat(format, args);
	va_end(args);
	op_autovec struct op_buffer out = { 0 };
	if (run(command, &out))
		FAIL("%s: %s", command, op_buffer_text(&out));
	return test_format("%s", op_text_trim(op_buffer_text(&out)));
}

void symbol_need(const char *command)
{
	op_autovec struct op_buffer out = { 0 };
	op_auto(op_error) err = run(command, &out);
	if (err)
		test_skip("needs this to work: %s", command);
}

const char *symbol_path(const char *name)
{
	return test_format("%s/%s", test_tmpdir(), name);
}

static uint64_t hex(const char *text)
{
	uint64_t value = 0;
	if (!op_parse_u64(text, 16, &value))
		FAIL("expected one number, not '%s'", text);
	return value;
}

uint64_t symbol_address(const char *file, const char *name)
{
	return hex(symbol_shell("nm %s | awk '$3 == \"%s\" { print $1 }'", file, name));
}

uint64_t symbol_offset(const char *file, const char *name)
{
	return hex(symbol_shell("LC_ALL=C objdump -dF %s | "
				"sed -n 's/^[0-9a-f]* <%s> (File Offset: 0x\\(.*\\)):$/\\1/p'",
				file, name));
}

const char *symbol_build_id(const char *file)
{
	return symbol_shell("LC_ALL=C readelf -n %s | sed -n 's/.*Build ID: //p'", file);
}

void symbol_fixture_free(struct symbol_fixture *fixture)
{
	op_symbolizer_free(fixture->symbolizer);
	op_profile_free(&fixture->profile);
}

uint32_t symbol_add_file(struct symbol_fixture *fixture, const char *file)
{
	return op_profile_add_image(&fixture->profile,
				    (struct op_image){ .kind = OP_IMAGE_FILE,
						       .name = symbol_path(file),
						       .build_id = symbol_build_id(file) });
}

struct op_symtab *symbol_table(struct symbol_fixture *fixture, uint32_t image)
{
	if (!fixture->symbolizer)
		EXPECT_OK(op_symbolizer_new(&fixture->profile, &fixture->sources,
					    &fixture->symbolizer));
	return op_symbolizer_table(fixture->symbolizer, image);
}

const char *symbol_name(struct symbol_fixture *fixture, uint32_t image, uint64_t offset)
{
	struct op_symtab *table = symbol_table(fixture, image);
	const struct op_symbol *symbol = op_symtab_find(table, op_symtab_address(table, offset));
	return symbol ? symbol->name : NULL;
}

const char *symbol_place(struct op_location location)
{
	return location.file ? test_format("%s:%u", op_path_base(location.file), location.line)
			     : NULL;
}

const char *symbol_marked_place(const char *mark)
{
	return symbol_shell("echo names.c:$(grep -n '// LINE %s$' \"$NAMES\" | cut -d: -f1)", mark);
}
