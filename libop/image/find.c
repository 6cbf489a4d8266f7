// The finder: checks each path that places.c proposes against the identity that is wanted.
#include "libop/image/find.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/image/candidate.h"
#include "libop/image/places.h"
#include "libop/image/root.h"

#define ALL_DEBUG_CONTENT (OP_HAS_SYMBOLS | OP_HAS_DWARF)

// A proposed file, opened and read.
struct inspection {
	const char *path;
	int fd;
	struct op_candidate file;
};

// One search. @judge looks at each proposal and says whether the search is over.
struct search {
	struct op_finder *finder;
	struct op_place_query query;
	bool (*judge)(struct search *search, const struct inspection *found, uid_t owner);
	const char *best;

	/* For a binary: the digest of its symbols' names or NULL, and whether @best has others. */
	const char *names_digest;
	bool names_differ;

	/* For a debug file: what is known of its binary. */
	unsigned debug_content;
	uint32_t debug_link_crc;
	uid_t owner;
};

struct op_finder *op_finder_new(const struct op_search_path *search)
{
	struct op_finder *finder = op_new(struct op_finder);
	if (search)
		finder->search = *search;
	return finder;
}

static void inspection_free(struct inspection *inspection)
{
	op_close(&inspection->fd);
	op_candidate_free(&inspection->file);
}

// The path works for our child processes too, such as objdump.
static const char *unpack(struct op_finder *finder, const char *path, int fd)
{
	if (!op_map_find(&finder->unpacked, path))
		*op_map_slot(&finder->unpacked, path) = op_candidate_decompress(fd);
	return op_pool_format(&finder->pool, "/proc/%d/fd/%d", (int)getpid(),
			      *op_map_slot(&finder->unpacked, path));
}

static bool inspect(struct op_finder *finder, const char *path, struct inspection *ret)
{
	ret->path = op_pool_intern(&finder->pool, path);
	op_auto(op_error) err = op_open_in_root(AT_FDCWD, path, UINT64_MAX, &ret->fd);
	if (err)
		return false;
	if (!op_is_compressed_module(path))
		return op_candidate_read(ret->fd, &ret->file);
	const char *copy = unpack(finder, ret->path, ret->fd);
	op_close(&ret->fd);
	return inspect(finder, copy, ret);
}

static bool run_search(struct search *search)
{
	op_autovec struct op_places places = { 0 };
	for (op_place_source *const *source = op_place_sources; *source; source++) {
		places.len = 0;
		(*source)(search->finder, &search->query, &places);
		op_each(place, &places) {
			op_scoped(inspection_free) struct inspection found = { .fd = -1 };
			bool is_elf = inspect(search->finder, place->path, &found);
			// With no identity to check, the symbolizer says what is wrong with a file.
			bool will_do =
				found.fd >= 0 && !search->query.id && !search->query.debug_file;
			if ((is_elf || will_do) && search->judge(search, &found, place->owner))
				return true;
		}
	}
	return false;
}

// Identities come from recordings, and go into paths.
static bool is_identity(const char *text)
{
	size_t length = strlen(text);
	return length >= 2 && length <= 2 * OP_MAX_BUILD_ID_SIZE &&
	       !text[strspn(text, "0123456789abcdef")];
}

// The ids that @wanted may stand for: itself, and each shorter one that pads to it.
static void list_ids(const struct op_wanted *wanted, struct op_strings *ids)
{
	const char *id = wanted->build_id && *wanted->build_id ? wanted->build_id : wanted->digest;
	if (!id || !*id) {
		op_vec_push(ids, NULL);
		return;
	}
	if (!is_identity(id))
		return;
	op_vec_push(ids, op_strdup(id));
	for (size_t length = strlen(id);
	     wanted->padded_id && length > 2 && op_text_after(id + length - 2, "00");) {
		length -= 2;
		op_vec_push(ids, op_strndup(id, length));
	}
}

static char *search_each_id(struct search *search, const struct op_wanted *wanted)
{
	op_autostrings struct op_strings ids = { 0 };
	list_ids(wanted, &ids);
	search->query.path = wanted->path;
	search->query.is_build_id = wanted->build_id && *wanted->build_id;
	op_each(id, &ids) {
		search->query.id = *id;
		if (run_search(search))
			break;
	}
	return search->best ? op_strdup(search->best) : NULL;
}

static bool has_digest(const struct inspection *found, const char *wanted)
{
	char digest[OP_DIGEST_TEXT_SIZE];
	if (*found->file.identity.build_id)
		return false;
	op_auto(op_error) err = op_file_digest(found->fd, found->path, digest);
	return !err && op_streq(digest, wanted);
}

static bool judge_binary(struct search *search, const struct inspection *found, uid_t owner)
{
	const char *id = search->query.id;
	bool matches = search->query.is_build_id
			       ? found->file.has_code && op_streq(found->file.identity.build_id, id)
			       : !id || has_digest(found, id);
	if (!matches)
		return false;
	// A file that merely has the build-id serves only if the one that ran is nowhere.
	struct op_binary binary = { 0 };
	if (search->names_digest)
		op_error_free(op_binary_read(found->fd, found->path, &binary));
	const char *names = binary.identity.names_digest;
	bool exact = !search->names_digest || op_streq(names, search->names_digest);
	if (!exact && search->best)
		return false;
	search->best = found->path;
	search->names_differ = !exact && *names;
	if (owner != OP_VOUCHED_FOR)
		*op_map_slot(&search->finder->owners, found->path) = owner;
	return exact;
}

char *op_finder_binary(struct op_finder *finder, const struct op_wanted *wanted)
{
	struct search search = { .finder = finder, .judge = judge_binary };
	if (wanted->build_id && *wanted->build_id && wanted->digest && *wanted->digest)
		search.names_digest = wanted->digest;
	char *path = search_each_id(&search, wanted);
	if (search.names_differ)
		op_warnings_add(
			finder->search.warnings,
			"%s: names are unverified: it has the build-id of the file that ran, "
			"but another symbol table; try --image-path",
			path);
	return path;
}

static bool judge_debug_file(struct search *search, const struct inspection *found, uid_t owner)
{
	// Anybody can give a file of theirs the build-id of somebody else's program.
	if (owner != OP_VOUCHED_FOR && owner != geteuid() && owner != search->owner)
		return false;
	if (found->file.debug_content <= search->debug_content)
		return false;
	if (search->query.is_build_id
		    ? !op_streq(found->file.identity.build_id, search->query.id)
		    : !search->query.debug_link ||
			      !op_candidate_has_crc(found->fd, search->debug_link_crc))
		return false;
	search->best = found->path;
	search->debug_content = found->file.debug_content;
	return search->debug_content & OP_HAS_DWARF;
}

static uid_t owner_of(struct op_finder *finder, const struct inspection *binary)
{
	const uid_t *owner = op_map_find(&finder->owners, binary->path);
	struct stat st;
	return owner ? *owner : fstat(binary->fd, &st) == 0 ? st.st_uid : OP_VOUCHED_FOR;
}

char *op_finder_debug_file(struct op_finder *finder, const struct op_wanted *wanted,
			   const char *binary)
{
	struct search search = { .finder = finder,
				 .judge = judge_debug_file,
				 .query.debug_file = true };
	struct op_wanted build = *wanted;
	op_scoped(inspection_free) struct inspection found = { .fd = -1 };
	if (binary && inspect(finder, binary, &found)) {
		search.query.binary = binary;
		search.query.debug_link = found.file.debug_link;
		search.debug_link_crc = found.file.debug_link_crc;
		search.debug_content = found.file.debug_content;
		search.owner = owner_of(finder, &found);
		build.build_id = found.file.identity.build_id;
		build.padded_id = false;
	}
	return search.debug_content == ALL_DEBUG_CONTENT ? NULL : search_each_id(&search, &build);
}

char *op_find_kallsyms(const struct op_wanted *wanted)
{
	op_autostrings struct op_strings ids = { 0 };
	list_ids(wanted, &ids);
	op_each(id, &ids) {
		op_autofree char *entry = *id ? op_perf_cache_entry(*id) : NULL;
		op_autofree char *path = entry ? op_path_join(entry, "kallsyms") : NULL;
		if (path && op_path_exists(path))
			return op_steal(&path);
	}
	return NULL;
}

static void free_tree(struct op_file_tree *tree)
{
	op_strings_free(&tree->paths);
	op_strings_free(&tree->build_ids);
}

void op_finder_free(struct op_finder *finder)
{
	if (!finder)
		return;
	op_each(module, &finder->unpacked)
		op_close(&module->value);
	op_map_free(&finder->unpacked);
	op_map_free(&finder->owners);
	free_tree(&finder->image_path);
	free_tree(&finder->modules);
	op_strings_free(&finder->stores);
	op_pool_free(&finder->pool);
	free(finder);
}
