// The places where a build may be, in the order in which they are tried.
#include "libop/image/places.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/image/candidate.h"
#include "libop/image/debuginfod.h"
#include "libop/image/layout.h"
#include "libop/image/root.h"

static const char *const kernel_patterns[] = {
	"/boot/vmlinux*",
	OP_DEBUG_FOLDER "/boot/vmlinux-*",
	OP_DEBUG_FOLDER "/lib/modules/*/vmlinux",
	"/lib/modules/*/build/vmlinux",
	"/lib/modules/*/vmlinux",
	NULL,
};

static const char *const vdso_patterns[] = {
	"/lib/modules/*/vdso/*.so",
	OP_DEBUG_FOLDER "/lib/modules/*/vdso/*.so*",
	NULL,
};

static const char *const module_folders[] = { "/lib/modules", OP_DEBUG_FOLDER "/lib/modules",
					      NULL };
static const char *const perf_cache_files[] = { "elf", "vdso", "debug", NULL };

static OP_PRINTF(3, 4) void propose(struct op_finder *finder, struct op_places *places,
				    const char *format, ...)
{
	op_autofree char *path = OP_FORMAT_ARGS(format);
	op_vec_push(places,
		    (struct op_place){ op_pool_intern(&finder->pool, path), OP_VOUCHED_FOR });
}

// An absolute link inside a foreign root means a file in that root.
static void propose_inside(struct op_finder *finder, struct op_places *places, const char *root,
			   const char *path)
{
	op_autoclose int dir = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	op_autoclose int fd = -1;
	op_auto(op_error) err = op_open_in_root(dir, path, UINT64_MAX, &fd);
	op_autofree char *link = op_fd_path(fd, "");
	op_autofree char *real = err ? NULL : op_path_readlink(link);
	op_autofree char *joined = op_path_join(root, path);
	propose(finder, places, "%s", real ? real : joined);
}

// @path in the archive and below --root. This machine's own file has to prove itself to stand in.
static void propose_rooted(struct op_finder *finder, const struct op_place_query *query,
			   struct op_places *places, const char *path)
{
	const char *archive = finder->search.archive, *root = finder->search.root;
	if (archive && *archive)
		propose_inside(finder, places, archive, path);
	if (root && *root)
		propose_inside(finder, places, root, path);
	if (query->id || query->debug_file || !((archive && *archive) || (root && *root)))
		propose(finder, places, "%s", path);
}

static bool is_file_path(const char *path)
{
	return path && *path && *path != '[';
}

static void at_its_path(struct op_finder *finder, const struct op_place_query *query,
			struct op_places *places)
{
	if (is_file_path(query->path))
		propose_rooted(finder, query, places, query->path);
}

void op_debug_link_places(const char *path, const char *link, struct op_strings *places)
{
	op_autofree char *folder = op_path_dir(path);
	static const char *const forms[] = { "%s/%s", "%s/.debug/%s", OP_DEBUG_FOLDER "%s/%s" };
	for (size_t i = 0; i < OP_ARRAY_LEN(forms); i++)
		op_vec_push(places, op_format(forms[i], folder, link));
}

static void by_debug_link(struct op_finder *finder, const struct op_place_query *query,
			  struct op_places *places)
{
	if (!query->debug_link)
		return;
	op_autofree char *beside = op_path_dir(query->binary);
	propose(finder, places, "%s/%s", beside, query->debug_link);
	propose(finder, places, "%s/.debug/%s", beside, query->debug_link);
	if (!is_file_path(query->path))
		return;
	op_autostrings struct op_strings paths = { 0 };
	op_debug_link_places(query->path, query->debug_link, &paths);
	op_each(path, &paths)
		propose_rooted(finder, query, places, *path);
}

static int distrust(uid_t owner)
{
	return owner == 0 ? 0 : owner == geteuid() ? 1 : 2;
}

// Root's files, then our own, each newest first. Among other users', whoever came first.
static int compare_copies(const void *left, const void *right, void *context OP_UNUSED)
{
	const struct op_place *a = left, *b = right;
	if (distrust(a->owner) != distrust(b->owner))
		return distrust(a->owner) - distrust(b->owner);
	struct stat first = { 0 }, second = { 0 };
	lstat(a->path, &first);
	lstat(b->path, &second);
	int order = OP_COMPARE(first.st_mtim.tv_sec, second.st_mtim.tv_sec)
			    ?: OP_COMPARE(first.st_mtim.tv_nsec, second.st_mtim.tv_nsec);
	return distrust(a->owner) == 2 ? order : -order;
}

static void propose_copies(struct op_finder *finder, const struct op_place_query *query,
			   struct op_places *places, const char *store, bool vouched_for)
{
	if (!query->is_build_id)
		propose(finder, places, "%s/" OP_STORE_OBJECTS "/%s", store, query->id);
	op_autofree char *folder = op_format("%s/" OP_STORE_INDEX "/%s", store, query->id);
	op_autostrings struct op_strings names = { 0 };
	op_error_free(op_dir_list(folder, &names));
	op_each(name, &names) {
		propose(finder, places, "%s/%s", folder, *name);
		if (!vouched_for)
			op_vec_last(places)->owner = (uid_t)strtoul(*name, NULL, 10);
	}
}

static void in_the_archive_store(struct op_finder *finder, const struct op_place_query *query,
				 struct op_places *places)
{
	if (!query->id || !finder->search.archive)
		return;
	op_autofree char *store = op_path_join(finder->search.archive, OP_ARCHIVE_STORE);
	propose_copies(finder, query, places, store, true);
}

static void check_stores(struct op_finder *finder)
{
	op_autostrings struct op_strings folders = { 0 };
	op_store_folders(&folders);
	op_each(folder, &folders) {
		op_autoclose int fd = -1;
		op_auto(op_error) err = op_store_open_trusted(*folder, &fd);
		if (!err && !op_strings_contain(&finder->stores, *folder))
			op_vec_push(&finder->stores, op_steal(folder));
		else if (err && !op_error_code(err)) // Refused, rather than absent.
			op_warnings_add_error(finder->search.warnings, op_steal(&err));
	}
	finder->stores_checked = true;
}

static void in_the_stores(struct op_finder *finder, const struct op_place_query *query,
			  struct op_places *places)
{
	if (!query->id)
		return;
	if (!finder->stores_checked)
		check_stores(finder);
	op_each(store, &finder->stores)
		propose_copies(finder, query, places, *store, false);
	op_vec_sort(places, compare_copies, NULL);
}

char *op_perf_cache_entry(const char *build_id)
{
	const char *home = getenv("HOME");
	return home ? op_format("%s/.debug/.build-id/%.2s/%s", home, build_id, build_id + 2) : NULL;
}

static void by_build_id(struct op_finder *finder, const struct op_place_query *query,
			struct op_places *places)
{
	if (!query->is_build_id)
		return;
	static const char *const forms[] = { OP_DEBUG_FILE_BY_ID,
					     OP_DEBUG_FOLDER "/.build-id/%.2s/%s",
					     "/usr/lib/.build-id/%.2s/%s" };
	for (size_t i = 0; i < OP_ARRAY_LEN(forms); i++) {
		op_autofree char *path = op_format(forms[i], query->id, query->id + 2);
		propose_rooted(finder, query, places, path);
	}
	op_autofree char *entry = op_perf_cache_entry(query->id);
	if (entry && !op_path_is_dir(entry)) // In old caches it is the file itself.
		propose(finder, places, "%s", entry);
	else if (entry)
		for (const char *const *file = perf_cache_files; *file; file++)
			propose(finder, places, "%s/%s", entry, *file);
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

// Links to files are listed. Links to folders are not entered: one to "/" would take all day.
static void list_tree(struct op_file_tree *tree, const char *prefix, const char *folder)
{
	op_autofree char *top =
		prefix && *prefix ? op_path_join(prefix, folder) : op_strdup(folder);
	FTS *walk =
		fts_open((char *[]){ top, NULL },
			 FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, compare_entries);
	if (!walk)
		return;
	for (const FTSENT *entry; (entry = fts_read(walk));)
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_NSOK ||
		    entry->fts_info == FTS_SL)
			op_vec_push(&tree->paths, op_strdup(entry->fts_path));
	fts_close(walk);
}

bool op_is_compressed_module(const char *name)
{
	return fnmatch("*.ko.@(gz|xz|zst)", name, FNM_EXTMATCH) == 0;
}

// "snd_hda" for "[snd_hda]" and for "snd-hda.ko.xz"; NULL for a file that is no module.
static char *module_name(const char *name, bool bare)
{
	const char *suffix = strstr(name, ".ko");
	char *module = NULL;
	if (*name == '[')
		module = op_strndup(name + 1, strcspn(name + 1, "]"));
	else if (suffix && (!suffix[3] || suffix[3] == '.'))
		module = op_strndup(name, (size_t)(suffix - name));
	else if (bare)
		module = op_strdup(name);
	for (char *dash = module; dash && (dash = strchr(dash, '-'));)
		*dash = '_';
	return module;
}

// Files that are called what the image or its debug link is. OProfile calls a module "/NAME".
static void propose_namesakes(struct op_finder *finder, const struct op_place_query *query,
			      struct op_places *places, const struct op_file_tree *tree)
{
	const char *name = query->path ? op_path_base(query->path) : "";
	op_autofree char *module = module_name(name, true);
	op_each(path, &tree->paths) {
		const char *other = op_path_base(*path);
		op_autofree char *other_module = module_name(other, false);
		if (op_streq(other, name) || op_streq(other, query->debug_link) ||
		    op_streq(other_module, module))
			propose(finder, places, "%s", *path);
	}
}

static void in_the_image_path_by_name(struct op_finder *finder, const struct op_place_query *query,
				      struct op_places *places)
{
	const struct op_search_path *search = &finder->search;
	if (search->image_path && !finder->image_path.listed) {
		finder->image_path.listed = true;
		op_each(folder, search->image_path) {
			if (search->archive && *search->archive)
				list_tree(&finder->image_path, search->archive, *folder);
			list_tree(&finder->image_path, search->root, *folder);
		}
	}
	propose_namesakes(finder, query, places, &finder->image_path);
	// With nothing else to go by, two files of that name are one too many.
	if (!query->id && !query->debug_file && places->len > 1) {
		op_autofree char *first = op_path_resolve(places->at[0].path);
		op_each(place, places) {
			op_autofree char *other = op_path_resolve(place->path);
			if (!op_streq(first, other)) {
				op_warnings_add(
					search->warnings,
					"%s could be %s or %s; narrow --image-path to one of them",
					query->path, first, other);
				places->len = 0;
			}
		}
	}
}

void op_finder_namesakes(struct op_finder *finder, const char *path, struct op_strings *paths)
{
	const struct op_place_query query = { .path = path, .debug_file = true };
	op_autovec struct op_places places = { 0 };
	at_its_path(finder, &query, &places);
	in_the_image_path_by_name(finder, &query, &places);
	op_each(place, &places)
		if (op_path_exists(place->path) && !op_strings_contain(paths, place->path))
			op_vec_push(paths, op_strdup(place->path));
}

static char *build_id_at(const char *path)
{
	op_autoclose int fd = -1;
	op_auto(op_error) err = op_open_in_root(AT_FDCWD, path, UINT64_MAX, &fd);
	op_scoped(op_candidate_free) struct op_candidate candidate = { 0 };
	return !err && op_candidate_read(fd, &candidate) ? op_strdup(candidate.identity.build_id)
							 : NULL;
}

static void in_the_image_path(struct op_finder *finder, const struct op_place_query *query,
			      struct op_places *places)
{
	struct op_file_tree *tree = &finder->image_path;
	if (!query->id || (query->debug_file && !query->is_build_id))
		return;
	for (size_t i = 0; i < tree->paths.len; i++) {
		if (i == tree->build_ids.len)
			op_vec_push(&tree->build_ids, build_id_at(tree->paths.at[i]));
		if (op_streq(tree->build_ids.at[i], query->is_build_id ? query->id : ""))
			propose(finder, places, "%s", tree->paths.at[i]);
	}
}

static void propose_matches(struct op_finder *finder, struct op_places *places,
			    const char *const *patterns)
{
	for (; *patterns; patterns++) {
		op_autofree char *pattern = op_path_join(finder->search.root ?: "/", *patterns);
		glob_t found = { 0 };
		if (glob(pattern, 0, NULL, &found) == 0)
			for (size_t i = 0; i < found.gl_pathc; i++)
				propose(finder, places, "%s", found.gl_pathv[i]);
		globfree(&found);
	}
}

static void among_installed_kernels(struct op_finder *finder, const struct op_place_query *query,
				    struct op_places *places)
{
	if (!query->is_build_id)
		return;
	const char *name = query->path ? op_path_base(query->path) : "[kernel]";
	op_autofree char *module = module_name(name, false);
	if (op_text_after(name, "[kernel") || op_text_after(name, "vmlinux")) {
		propose_matches(finder, places, kernel_patterns);
	} else if (op_text_after(name, "[vdso")) {
		propose_matches(finder, places, vdso_patterns);
	} else if (module) {
		for (const char *const *folder = module_folders; *folder && !finder->modules.listed;
		     folder++)
			list_tree(&finder->modules, finder->search.root, *folder);
		finder->modules.listed = true;
		propose_namesakes(finder, query, places, &finder->modules);
	}
}

static void from_debuginfod(struct op_finder *finder, const struct op_place_query *query,
			    struct op_places *places)
{
	op_autofree char *path =
		query->is_build_id
			? op_debuginfod_fetch(query->id, query->debug_file, finder->search.warnings)
			: NULL;
	if (path)
		propose(finder, places, "%s", path);
}

op_place_source *const op_place_sources[] = {
	in_the_archive_store, at_its_path,
	by_debug_link,	      by_build_id,
	in_the_stores,	      in_the_image_path_by_name,
	in_the_image_path,    among_installed_kernels,
	from_debuginfod,      NULL,
};
