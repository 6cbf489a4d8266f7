// Fetching a build or its debug file from the servers in DEBUGINFOD_URLS.
#include "libop/image/debuginfod.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

typedef void *begin_function(void);
typedef int find_function(void *client, const char *build_id, int size, char **path);
typedef void end_function(void *client);

// libdebuginfod brings in some thirty libraries, so it is loaded only where a server is set.
static void *load_library(const struct op_warnings *warnings)
{
	static void *library;
	static bool tried;
	if (!tried) {
		tried = true;
		library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
		if (!library)
			op_warnings_add(warnings, "DEBUGINFOD_URLS is not used: %s", dlerror());
	}
	return library;
}

char *op_debuginfod_fetch(const char *build_id, bool debug_file, const struct op_warnings *warnings)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	void *library = urls && urls[strspn(urls, " ")] ? load_library(warnings) : NULL;
	if (!library)
		return NULL;
	begin_function *begin = dlsym(library, "debuginfod_begin");
	find_function *find = dlsym(library, debug_file ? "debuginfod_find_debuginfo"
							: "debuginfod_find_executable");
	end_function *end = dlsym(library, "debuginfod_end");
	void *client = begin && find && end ? begin() : NULL;
	if (!client)
		return NULL;
	char *path = NULL;
	int fd = find(client, build_id, 0, &path); // A size of 0 says that the id is in hex.
	end(client);
	if (fd < 0)
		return NULL;
	close(fd);
	return path;
}
