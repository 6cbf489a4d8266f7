// optop: show what is using the machine now, or browse a stored profile.
#include <locale.h>

#include "pp/optop/loop.h"

static struct op_error *run(int argc, const char **argv)
{
	op_scoped(op_top_options_free) struct op_top_options options = { 0 };
	OP_TRY(op_top_options_parse(argc, argv, &options));
	return options.line.finished ? NULL : op_top_run(&options);
}

int main(int argc, const char **argv)
{
	setlocale(LC_CTYPE, ""); // For the widths of characters.
	return op_error_finish(run(argc, argv));
}
