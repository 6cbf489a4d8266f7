// Parsing and writing times.
#include "pp/query/moment.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "libop/base/clock.h"

#define MAX_SECONDS (UINT64_MAX / OP_SECOND - 1)

// Step *@text over ".DIGITS", if that is there, and give it in nanoseconds.
static uint64_t take_fraction(const char **text)
{
	uint64_t ns = 0, unit = OP_SECOND;
	if (**text == '.' && isdigit((unsigned char)(*text)[1]))
		for (++*text; isdigit((unsigned char)**text); ++*text)
			ns += (uint64_t)(**text - '0') * (unit /= 10);
	return ns;
}

static bool parse_seconds(const char *text, uint64_t *ns)
{
	uint64_t seconds = 0;
	for (; isdigit((unsigned char)*text) && seconds <= MAX_SECONDS; text++)
		seconds = seconds * 10 + (uint64_t)(*text - '0');
	if (seconds > MAX_SECONDS)
		return false;
	*ns = seconds * OP_SECOND + take_fraction(&text);
	return !*text;
}

static const char *take_date(const char *text, struct tm *date)
{
	static const char *const forms[] = { "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M",
					     "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%d" };
	for (size_t i = 0; i < OP_ARRAY_LEN(forms); i++) {
		*date = (struct tm){ .tm_isdst = -1 };
		const char *rest = strptime(text, forms[i], date);
		if (rest)
			return rest;
	}
	return NULL;
}

static bool parse_date(const char *text, uint64_t *ns)
{
	struct tm date, zone = { 0 };
	const char *rest = take_date(text, &date);
	if (!rest)
		return false;
	uint64_t fraction = take_fraction(&rest);
	bool zoned = *rest;
	if (zoned && (!(rest = strptime(rest, "%z", &zone)) || *rest))
		return false;
	int day = date.tm_mday; // 30 February would come back as a day of March.
	int64_t seconds = zoned ? (int64_t)timegm(&date) - zone.tm_gmtoff : mktime(&date);
	if (seconds < 0 || (uint64_t)seconds > MAX_SECONDS || date.tm_mday != day)
		return false;
	*ns = (uint64_t)seconds * OP_SECOND + fraction;
	return true;
}

static bool parse_time_of_day(const char *text, uint64_t *ns)
{
	struct tm clock = { 0 };
	uint64_t fraction = 0;
	const char *rest = isdigit((unsigned char)*text) ? strptime(text, "%H:%M", &clock) : NULL;
	if (rest && *rest == ':' && (rest = strptime(rest, ":%S", &clock)))
		fraction = take_fraction(&rest);
	*ns = (uint64_t)(clock.tm_hour * 3600 + clock.tm_min * 60 + clock.tm_sec) * OP_SECOND +
	      fraction;
	return rest && !*rest;
}

struct op_error *op_moment_parse(const char *text, struct op_moment *ret)
{
	uint64_t ns;
	if (!*text)
		*ret = (struct op_moment){ OP_MOMENT_OPEN, 0 };
	else if (parse_seconds(text, &ns))
		*ret = (struct op_moment){ OP_MOMENT_FROM_START, ns };
	else if (text[0] == '-' && text[1] && parse_seconds(text + 1, &ns))
		*ret = (struct op_moment){ OP_MOMENT_BEFORE_END, ns };
	else if (parse_time_of_day(text, &ns))
		*ret = (struct op_moment){ OP_MOMENT_OF_DAY, ns };
	else if (parse_date(text, &ns))
		*ret = (struct op_moment){ OP_MOMENT_SINCE_1970, ns };
	else
		return op_error_new(
			"'%s' is neither seconds nor a time like 14:03 or 2024-05-01T12:00:00Z",
			text);
	return NULL;
}

static char *with_fraction(const char *whole, uint64_t ns, const char *suffix)
{
	uint64_t fraction = ns % OP_SECOND;
	if (!fraction)
		return op_format("%s%s", whole, suffix);
	int digits = 9;
	for (; fraction % 10 == 0; fraction /= 10)
		digits--;
	return op_format("%s.%0*" PRIu64 "%s", whole, digits, fraction, suffix);
}

char *op_seconds_text(uint64_t ns)
{
	op_autofree char *whole = op_format("%" PRIu64, ns / OP_SECOND);
	return with_fraction(whole, ns, "");
}

char *op_date_text(uint64_t ns)
{
	time_t seconds = (time_t)(ns / OP_SECOND);
	struct tm date = { 0 };
	char whole[32] = "";
	if (gmtime_r(&seconds, &date))
		(void)strftime(whole, sizeof(whole), "%Y-%m-%dT%H:%M:%S", &date);
	return with_fraction(whole, ns, "Z");
}

char *op_local_time_text(uint64_t ns)
{
	time_t seconds = (time_t)(ns / OP_SECOND);
	struct tm date = { 0 };
	char text[64] = "";
	if (localtime_r(&seconds, &date))
		(void)strftime(text, sizeof(text), "%Y-%m-%d %H:%M:%S %Z", &date);
	return op_strdup(text);
}
