// Turning the JVM's signature of a method into the form that Java source has.
#include "pp/symbol/java.h"

#include "libop/base/buffer.h"

static const char *const primitives[UINT8_MAX + 1] = {
	['B'] = "byte", ['C'] = "char",	 ['D'] = "double", ['F'] = "float",   ['I'] = "int",
	['J'] = "long", ['S'] = "short", ['V'] = "void",   ['Z'] = "boolean",
};

// Spell out the type descriptor at @at. Returns what follows it, or NULL if there is none.
static const char *add_type(struct op_buffer *out, const char *at)
{
	size_t dimensions = strspn(at, "[");
	at += dimensions;
	if (*at == 'L' && strchr(at, ';')) {
		while (*++at != ';')
			op_vec_push(out, *at == '/' ? '.' : (uint8_t)*at);
	} else if (primitives[(uint8_t)*at]) {
		op_buffer_printf(out, "%s", primitives[(uint8_t)*at]);
	} else {
		return NULL;
	}
	while (dimensions--)
		op_buffer_printf(out, "[]");
	return at + 1;
}

char *op_java_demangle(const char *name)
{
	op_autovec struct op_buffer method = { 0 };
	op_autovec struct op_buffer result = { 0 };
	const char *own_name = *name == 'L' ? add_type(&method, name) : NULL;
	const char *open = own_name ? strchr(own_name, '(') : NULL;
	if (!open)
		return NULL;
	op_buffer_printf(&method, ".%.*s(", (int)(open - own_name), own_name);
	const char *at = open + 1;
	while (at && *at != ')') {
		if (at > open + 1)
			op_buffer_printf(&method, ", ");
		at = add_type(&method, at);
	}
	const char *rest = at ? add_type(&result, at + 1) : NULL;
	return rest ? op_format("%s %s)%s", op_buffer_text(&result), op_buffer_text(&method), rest)
		    : NULL;
}
