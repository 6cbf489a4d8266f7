// Finding installed files from where the running program lies.
#include "libop/base/install.h"

#include "libop/base/file.h"
#include "libop/base/text.h"

static const struct {
	const char *configured;
	const char *below_prefix;
} folders[] = {
	[OP_INSTALL_BIN] = { OP_BINDIR, "bin" },
	[OP_INSTALL_DATA] = { OP_DATADIR "/oprofile", "share/oprofile" },
	[OP_INSTALL_CONFIG] = { OP_SYSCONFDIR "/reprofile", "etc/reprofile" },
};

// The folders that hold our programs, as endings of their paths.
static const char *const program_folders[] = { "/testsuite/bin", "/bin", "/libexec/reprofile" };

// The prefix that the running program lies under, if that is not where it was to be installed.
static char *moved_prefix(void)
{
	op_autofree char *program = op_path_readlink("/proc/self/exe");
	op_autofree char *dir = op_path_dir(program ? program : "");
	if (op_streq(dir, OP_BINDIR) || op_streq(dir, OP_PKGLIBEXECDIR))
		return NULL;
	for (size_t i = 0; i < OP_ARRAY_LEN(program_folders); i++)
		if (op_text_ends_with(dir, program_folders[i]))
			return op_strndup(dir, strlen(dir) - strlen(program_folders[i]));
	return NULL;
}

char *op_install_dir(enum op_install_dir which)
{
	op_autofree char *prefix = moved_prefix();
	op_autofree char *nearby =
		prefix ? op_path_join(prefix, folders[which].below_prefix) : NULL;
	if (nearby && op_path_is_dir(nearby))
		return op_steal(&nearby);
	return op_strdup(folders[which].configured);
}
