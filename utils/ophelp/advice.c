// The command that imports event tables, which depends on what is installed.
#include "utils/ophelp/advice.h"

#include <glob.h>

#include "libop/base/file.h"
#include "libop/base/install.h"
#include "libop/base/text.h"

#define TARBALLS "/usr/src/linux-source-*.tar.*"
#define DEBIAN_SOURCE "linux-source-6.12"

static char *newest_tarball(void)
{
	glob_t found = { 0 };
	const char *newest = NULL;
	if (glob(TARBALLS, 0, NULL, &found) == 0)
		for (size_t i = 0; i < found.gl_pathc; i++)
			if (!newest || strverscmp(found.gl_pathv[i], newest) > 0)
				newest = found.gl_pathv[i];
	char *path = newest ? op_strdup(newest) : NULL;
	globfree(&found);
	return path;
}

static bool has_additions(const struct op_catalog *catalog)
{
	op_each(line, &catalog->map.lines)
		if (line->adds)
			return true;
	return false;
}

// @opening ends with "To get one" or the like.
static char *advise_import(const char *opening, bool needs_newer_linux)
{
	op_autofree char *config = op_install_dir(OP_INSTALL_CONFIG);
	op_autofree char *import = op_format("sudo opevents import --output=%s/events", config);
	op_autofree char *tarball = newest_tarball();
	if (tarball && !needs_newer_linux)
		return op_format("%s, run:\n    %s %s", opening, import, tarball);
	if (op_path_exists("/etc/debian_version") && !needs_newer_linux)
		return op_format("%s, run:\n    sudo apt-get install " DEBIAN_SOURCE
				 " && %s /usr/src/" DEBIAN_SOURCE ".tar.xz",
				 opening, import);
	return op_format("%s from %s source, run:\n    %s linux-VERSION.tar.xz", opening,
			 needs_newer_linux ? "a newer Linux's" : "Linux's", import);
}

char *advice_on_tables(const struct op_catalog *catalog)
{
	return advise_import("This processor has no table of its own. To get one",
			     has_additions(catalog));
}

char *advice_on_metrics(const struct op_catalog *catalog)
{
	if (has_additions(catalog))
		return NULL;
	return advise_import("The vendors' metrics are not installed. To get them", false);
}
