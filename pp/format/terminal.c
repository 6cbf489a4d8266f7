// Asking a terminal for its size, and the environment what it can show.
#include "pp/format/terminal.h"

#include <langinfo.h>
#include <locale.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "libop/base/text.h"

// The program itself stays in the C locale, so that its numbers and its order do not vary.
static bool locale_is_utf8(void)
{
	locale_t locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
	if (!locale)
		return false;
	bool utf8 = op_streq(nl_langinfo_l(CODESET, locale), "UTF-8");
	freelocale(locale);
	return utf8;
}

struct op_terminal op_terminal_at(int fd)
{
	struct winsize size;
	if (!isatty(fd) || ioctl(fd, TIOCGWINSZ, &size) != 0)
		return (struct op_terminal){ 0 };
	bool colour = !op_streq(getenv("TERM") ?: "dumb", "dumb") && !*(getenv("NO_COLOR") ?: "");
	return (struct op_terminal){ size.ws_row, size.ws_col, colour, locale_is_utf8() };
}

const char *op_terminal_style(const struct op_terminal *terminal, enum op_style style)
{
	static const char *const sequences[] = {
		[OP_STYLE_PLAIN] = "\033[m",	[OP_STYLE_QUIET] = "\033[2m",
		[OP_STYLE_HOT] = "\033[31m",	[OP_STYLE_BETTER] = "\033[32m",
		[OP_STYLE_KERNEL] = "\033[36m", [OP_STYLE_LANGUAGE] = "\033[35m",
		[OP_STYLE_FOCUSED] = "\033[1m",
	};
	return terminal->colour ? sequences[style] : "";
}
