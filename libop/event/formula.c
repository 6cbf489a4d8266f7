// Parsing a metric's formula by recursive descent, and what its operators compute.
#include "libop/event/formula.h"

#include <ctype.h>
#include <math.h>

#include "libop/base/buffer.h"
#include "libop/base/text.h"
#include "libop/event/builtin.h"

#define MAX_NESTING 100

static const struct {
	char sign;
	int precedence; // The higher binds tighter.
	enum op_formula_kind kind;
} operators[] = {
	{ '|', 1, OP_FORMULA_OR },	 { '^', 2, OP_FORMULA_XOR },
	{ '&', 3, OP_FORMULA_AND },	 { '<', 4, OP_FORMULA_LESS },
	{ '>', 4, OP_FORMULA_GREATER },	 { '+', 5, OP_FORMULA_ADD },
	{ '-', 5, OP_FORMULA_SUBTRACT }, { '*', 6, OP_FORMULA_MULTIPLY },
	{ '/', 6, OP_FORMULA_DIVIDE },	 { '%', 6, OP_FORMULA_REMAINDER },
};

// Those without operands take one name.
static const struct {
	const char *name;
	enum op_formula_kind kind;
} functions[] = {
	{ "min", OP_FORMULA_MIN },
	{ "max", OP_FORMULA_MAX },
	{ "d_ratio", OP_FORMULA_RATIO },
	{ "has_event", OP_FORMULA_HAS_EVENT },
	{ "source_count", OP_FORMULA_SOURCE_COUNT },
	{ "strcmp_cpuid_str", OP_FORMULA_CPU_IS },
};

struct parser {
	const char *at;
	unsigned nesting;
	struct op_pool *pool;
	struct op_formula *formula;
};

static char peek(struct parser *p)
{
	while (isspace((unsigned char)*p->at))
		p->at++;
	return *p->at;
}

static bool take(struct parser *p, char sign)
{
	bool found = peek(p) == sign;
	p->at += found;
	return found;
}

static struct op_error *expected(struct parser *p, const char *what)
{
	if (!peek(p))
		return op_error_new("expected %s at the end of the formula", what);
	return op_error_new("expected %s at '%.24s'", what, p->at);
}

static bool is_name_byte(char c)
{
	return isalnum((unsigned char)c) || (c && strchr("_.:?", c));
}

static size_t word_length(const char *text)
{
	size_t length = 0;
	while (is_name_byte(text[length]))
		length++;
	return length;
}

static bool take_keyword(struct parser *p, const char *keyword)
{
	peek(p);
	bool found = op_text_after(p->at, keyword) && word_length(p->at) == strlen(keyword);
	p->at += found ? strlen(keyword) : 0;
	return found;
}

// A hyphen is a minus sign, except in the kernel's own names such as cache-misses. This gives the
// length of the longest of those at @text, or 0.
static size_t generic_name_length(const char *text)
{
	size_t longest = 0;
	for (size_t length = 0; length < OP_GENERIC_NAME_MAX && text[length]; length++) {
		char next = text[length + 1];
		if (isalnum((unsigned char)next) || next == '_')
			continue;
		op_autofree char *name = op_strndup(text, length + 1);
		if (op_builtin_find(name) || op_name_is_cache_event(name, &(uint64_t){ 0 }))
			longest = length + 1;
		if (next != '-')
			break;
	}
	return longest;
}

static struct op_error *parse_name(struct parser *p, const char **ret)
{
	peek(p);
	op_autovec struct op_buffer name = { 0 };
	op_buffer_add(&name, p->at, generic_name_length(p->at));
	p->at += name.len;
	unsigned signs = 0; // Between the two of PMU@TERMS@, nothing needs an escape.
	for (; *p->at; p->at++) {
		char c = *p->at;
		if (c == '@' && signs < 2) {
			op_vec_push(&name, '/');
			if (++signs == 2 && isalpha((unsigned char)p->at[1]))
				op_vec_push(&name, ':');
		} else if (c == '\\' && p->at[1] && strchr("-,=", p->at[1])) {
			op_vec_push(&name, (uint8_t)(*++p->at));
		} else if (is_name_byte(c) || (signs == 1 && strchr("-,=", c))) {
			op_vec_push(&name, (uint8_t)c);
		} else {
			break;
		}
	}
	if (!name.len)
		return expected(p, "a number, a name or '('");
	if (signs == 1)
		return expected(p, "the second '@' of PMU@EVENT@");
	*ret = op_pool_intern(p->pool, op_buffer_text(&name));
	return NULL;
}

static uint32_t last_node(const struct parser *p)
{
	return (uint32_t)p->formula->len - 1;
}

// A name may start with digits, so a number counts only if no more of a name follows it.
static bool take_number(struct parser *p, double *ret)
{
	if (take_keyword(p, "NaN")) {
		*ret = NAN;
		return true;
	}
	if (!isdigit((unsigned char)*p->at) && *p->at != '.')
		return false;
	char *end;
	*ret = strtod(p->at, &end);
	if (end == p->at || is_name_byte(*end))
		return false;
	p->at = end;
	return true;
}

static struct op_error *parse_conditional(struct parser *p);

static struct op_error *parse_arguments(struct parser *p, const char *function,
					struct op_formula_node *node)
{
	size_t i = 0;
	while (i < OP_ARRAY_LEN(functions) && !op_streq(functions[i].name, function))
		i++;
	if (i == OP_ARRAY_LEN(functions))
		return op_error_new("there is no function '%s'", function);
	*node = (struct op_formula_node){ functions[i].kind };
	unsigned arity = op_formula_arity(node->kind);
	if (!arity)
		OP_TRY(parse_name(p, &node->name));
	for (unsigned n = 0; n < arity; n++) {
		if (n && !take(p, ','))
			return expected(p, "','");
		OP_TRY(parse_conditional(p));
		node->operands[n] = last_node(p);
	}
	return take(p, ')') ? NULL : expected(p, "')'");
}

static struct op_error *parse_nested(struct parser *p, struct op_error *(*parse)(struct parser *))
{
	if (++p->nesting > MAX_NESTING)
		return op_error_new("the formula nests more than %d deep", MAX_NESTING);
	OP_TRY(parse(p));
	p->nesting--;
	return NULL;
}

static struct op_error *parse_operand(struct parser *p)
{
	if (take(p, '(')) {
		OP_TRY(parse_conditional(p));
		return take(p, ')') ? NULL : expected(p, "')'");
	}
	struct op_formula_node node = { OP_FORMULA_NUMBER };
	if (take(p, '-')) {
		OP_TRY(parse_nested(p, parse_operand));
		node = (struct op_formula_node){ OP_FORMULA_NEGATE, { last_node(p) } };
	} else if (take(p, '#')) {
		node.kind = OP_FORMULA_CONSTANT;
		OP_TRY(parse_name(p, &node.name));
	} else if (!take_number(p, &node.number)) {
		node.kind = OP_FORMULA_NAME;
		OP_TRY(parse_name(p, &node.name));
		if (take(p, '('))
			OP_TRY(parse_arguments(p, node.name, &node));
	}
	op_vec_push(p->formula, node);
	return NULL;
}

// Operands joined by operators of at least @precedence, from left to right.
static struct op_error *parse_operators(struct parser *p, int precedence)
{
	OP_TRY(parse_nested(p, parse_operand));
	for (;;) {
		size_t i = 0;
		while (i < OP_ARRAY_LEN(operators) && operators[i].sign != peek(p))
			i++;
		if (i == OP_ARRAY_LEN(operators) || operators[i].precedence < precedence)
			return NULL;
		p->at++;
		uint32_t left = last_node(p);
		OP_TRY(parse_operators(p, operators[i].precedence + 1));
		op_vec_push(p->formula, { operators[i].kind, { left, last_node(p) } });
	}
}

static struct op_error *parse_conditional(struct parser *p)
{
	OP_TRY(parse_operators(p, 0));
	if (!take_keyword(p, "if"))
		return NULL;
	uint32_t then = last_node(p);
	OP_TRY(parse_operators(p, 0));
	uint32_t condition = last_node(p);
	if (!take_keyword(p, "else"))
		return expected(p, "'else'");
	OP_TRY(parse_nested(p, parse_conditional));
	op_vec_push(p->formula, { OP_FORMULA_IF, { then, condition, last_node(p) } });
	return NULL;
}

struct op_error *op_formula_parse(const char *text, struct op_pool *pool,
				  struct op_formula *formula)
{
	if (strlen(text) > OP_FORMULA_MAX_LENGTH)
		return op_error_new("the formula is longer than %d bytes", OP_FORMULA_MAX_LENGTH);
	struct parser p = { text, .pool = pool, .formula = formula };
	OP_TRY(parse_conditional(&p));
	return peek(&p) ? expected(&p, "an operator") : NULL;
}

unsigned op_formula_arity(enum op_formula_kind kind)
{
	if (kind <= OP_FORMULA_NEGATE)
		return kind == OP_FORMULA_NEGATE;
	return kind == OP_FORMULA_IF ? 3 : 2;
}

static double remainder_of(double a, double b)
{
	if (!(a > -0x1p63 && a < 0x1p63 && b > -0x1p63 && b < 0x1p63) || !(int64_t)b)
		return NAN;
	return (double)((int64_t)a % (int64_t)b);
}

double op_formula_apply(enum op_formula_kind kind, const double values[3])
{
	double a = values[0], b = values[1];
	if (kind == OP_FORMULA_NEGATE)
		return -a;
	if (kind == OP_FORMULA_IF)
		return isnan(b) ? NAN : b != 0 ? a : values[2];
	if (isnan(a) || isnan(b))
		return NAN;
	switch (kind) {
	case OP_FORMULA_OR:
		return a != 0 || b != 0;
	case OP_FORMULA_XOR:
		return (a != 0) != (b != 0);
	case OP_FORMULA_AND:
		return a != 0 && b != 0;
	case OP_FORMULA_LESS:
		return a < b;
	case OP_FORMULA_GREATER:
		return a > b;
	case OP_FORMULA_ADD:
		return a + b;
	case OP_FORMULA_SUBTRACT:
		return a - b;
	case OP_FORMULA_MULTIPLY:
		return a * b;
	case OP_FORMULA_DIVIDE:
		return b != 0 ? a / b : NAN;
	case OP_FORMULA_REMAINDER:
		return remainder_of(a, b);
	case OP_FORMULA_MIN:
		return OP_MIN(a, b);
	case OP_FORMULA_MAX:
		return OP_MAX(a, b);
	case OP_FORMULA_RATIO:
		return b != 0 ? a / b : 0;
	default:
		return NAN;
	}
}
