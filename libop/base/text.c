// Splitting, parsing and escaping text.
#include "libop/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <strings.h>

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

const char *op_text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);
	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool op_text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);
	return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

char *op_text_trim(char *text)
{
	text += strspn(text, BLANKS);
	for (size_t end = strlen(text); end && strchr(BLANKS, text[end - 1]); end--)
		text[end - 1] = '\0';
	return text;
}

// For words as short as most are, strspn() takes longer to start than a loop takes to finish.
static bool is_blank(char c)
{
	return (unsigned char)c <= ' ' && (c == ' ' || (c && strchr(BLANKS, c)));
}

char *op_text_word(char **rest)
{
	char *word = *rest;
	while (is_blank(*word))
		word++;
	char *end = word;
	while (*end && !is_blank(*end))
		end++;
	*rest = *end ? end + 1 : end;
	*end = '\0';
	return end > word ? word : NULL;
}

void op_text_split(const char *list, char separator, struct op_strings *items)
{
	struct op_buffer item = { 0 };
	for (; *list; list++) {
		if (*list == '\\' && list[1] == separator)
			op_buffer_add(&item, ++list, 1);
		else if (*list == separator)
			op_vec_push(items, op_buffer_steal_text(&item));
		else
			op_buffer_add(&item, list, 1);
	}
	op_vec_push(items, op_buffer_steal_text(&item));
}

char *op_text_join(const struct op_strings *items, const char *separator)
{
	struct op_buffer out = { 0 };
	for (size_t i = 0; i < items->len; i++)
		op_buffer_printf(&out, "%s%s", i ? separator : "", items->at[i]);
	return op_buffer_steal_text(&out);
}

char *op_text_hex(const void *data, size_t size)
{
	static const char digits[] = "0123456789abcdef";
	const uint8_t *bytes = data;
	char *hex = op_calloc(size + 1, 2);
	for (size_t i = 0; i < size; i++) {
		hex[2 * i] = digits[bytes[i] >> 4];
		hex[2 * i + 1] = digits[bytes[i] & 0xf];
	}
	return hex;
}

bool op_parse_seconds(const char *text, double max, uint64_t *ret)
{
	char *end;
	double seconds = strtod(text, &end);
	if (*end || !(seconds >= 0.001 && seconds <= max))
		return false;
	*ret = (uint64_t)llround(seconds * 1e9);
	return true;
}

// Step *@text over a number.
static bool take_number(const char **text, int base, uint64_t *ret)
{
	if (!isxdigit((unsigned char)**text)) // strtoull() would take blanks and a sign.
		return false;
	char *end;
	errno = 0;
	*ret = strtoull(*text, &end, base);
	bool taken = errno == 0 && end != *text;
	*text = end;
	return taken;
}

bool op_parse_u64(const char *text, int base, uint64_t *ret)
{
	uint64_t value;
	if (!take_number(&text, base, &value) || *text)
		return false;
	*ret = value;
	return true;
}

bool op_parse_size(const char *text, uint64_t *ret)
{
	static const char units[] = "KMGT";
	uint64_t value;
	if (!take_number(&text, 10, &value))
		return false;
	const char *unit = *text ? strchr(units, toupper((unsigned char)*text)) : NULL;
	unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;
	text += unit != NULL;
	if (*text && strcasecmp(text, "B") != 0 && (!unit || strcasecmp(text, "iB") != 0))
		return false;
	if (value > UINT64_MAX >> shift)
		return false;
	*ret = value << shift;
	return true;
}

bool op_parse_ranges(const char *text, uint32_t max, struct op_u32s *ids)
{
	for (;; text++) {
		uint64_t first;
		if (!take_number(&text, 10, &first))
			return false;
		uint64_t last = first;
		if (*text == '-') {
			text++;
			if (!take_number(&text, 10, &last))
				return false;
		}
		if (last < first || last > max)
			return false;
		for (uint64_t id = first; id <= last; id++)
			op_vec_push(ids, (uint32_t)id);
		if (*text != ',')
			return !*text;
	}
}

size_t op_utf8_length(const char *text)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text;
	if (bytes[0] < 0x80)
		return bytes[0] != 0;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;
	size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
	uint32_t code = bytes[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	bool surrogate = code >= 0xd800 && code <= 0xdfff;
	return code < least[length] || code > 0x10ffff || surrogate ? 0 : length;
}

static bool is_control(const uint8_t *bytes)
{
	return bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}

// Whether all bytes are from ' ' to '~', eight at a time: names are most of a long report.
static bool is_plain_ascii(const char *text, size_t size)
{
	const uint64_t each = UINT64_MAX / 0xff;
	uint64_t outside = 0, word;
	for (; size >= sizeof(word); text += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, text, sizeof(word));
		outside |= word | (word - each * ' ') | (word + each * (0x7f - '~'));
	}
	for (; size; text++, size--)
		outside |= *text < ' ' || *text > '~' ? 0x80 : 0;
	return !(outside & each * 0x80);
}

void op_text_add_printable(struct op_buffer *out, const char *text, const char *keep)
{
	size_t size = strlen(text);
	op_vec_reserve(out, size + 1);
	if (is_plain_ascii(text, size)) {
		op_buffer_add(out, text, size);
		return;
	}
	while (*text) {
		size_t length = op_utf8_length(text);
		if (length && (!is_control((const uint8_t *)text) || strchr(keep, *text))) {
			op_buffer_add(out, text, length);
			text += length;
		} else {
			op_buffer_printf(out, "\\x%02x", (uint8_t)*text++);
		}
	}
}

char *op_text_printable(const char *text, const char *keep)
{
	struct op_buffer out = { 0 };
	op_text_add_printable(&out, text, keep);
	return op_buffer_steal_text(&out);
}

struct op_lines op_lines_of(char *text)
{
	if (!strchr(text, '\n')) // Its lines may end with CR alone.
		for (char *end = text; (end = strchr(end, '\r'));)
			*end = '\n';
	bool marked = op_text_after(text, BYTE_ORDER_MARK);
	return (struct op_lines){ .rest = text + (marked ? strlen(BYTE_ORDER_MARK) : 0) };
}

char *op_lines_next(struct op_lines *lines)
{
	char *line = lines->rest;
	if (!*line)
		return NULL;
	char *end = strchrnul(line, '\n');
	lines->rest = *end ? end + 1 : end;
	while (end > line && end[-1] == '\r')
		end--;
	*end = '\0';
	lines->number++;
	return line;
}
