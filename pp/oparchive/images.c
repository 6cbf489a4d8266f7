// Choosing the binaries and debug files that a selection needs, and a place for each.
#include "pp/oparchive/images.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/image/root.h"
#include "libop/image/store.h"

struct item {
	const struct op_image *image;
	uint32_t index;
	const char *path; // Where reports will look for it; NULL if it has no place.
	const char *source, *debug; // NULL if missing.
};

struct items OP_VEC(struct item);

/** Which frames the selected stacks and arcs pass through. The caller frees it. */
static bool *find_used_frames(const struct op_query *query)
{
	const struct op_profile *profile = &query->profile;
	bool *used = op_calloc(profile->frames.len, sizeof(*used));
	op_each(count, &query->counts)
		used[count->stack] = true;
	op_each(arc, &profile->arcs)
		used[arc->stack] = true;
	for (size_t i = profile->frames.len; i--;)
		if (used[i] && op_frame_has_caller(op_profile_frame(profile, i)))
			used[op_profile_frame(profile, i)->caller] = true;
	return used;
}

/** A path from a recording must not lead out of the archive, or into the archive's own files. */
static const char *place_of(const struct op_image *image)
{
	const char *path = image->kind == OP_IMAGE_FILE ? image->name : NULL;
	if (image->flags & OP_IMAGE_LEGACY && image->mode == OP_MODE_KERNEL)
		path = op_streq(image->alias, "/no-vmlinux") ? NULL : image->alias;
	if (!path || *path != '/' || image->flags & OP_IMAGE_JIT_OBJECT)
		return NULL;
	op_autofree char *closed = op_format("%s/", path);
	bool plain = !strstr(closed, "/../") && !strstr(closed, "/./") && !strstr(closed, "//");
	return plain && !op_text_after(closed, OP_DAEMON_SESSION_DIR "/") ? path : NULL;
}

static int compare_items(const void *left, const void *right, void *context OP_UNUSED)
{
	const struct item *a = left, *b = right;
	return strcmp(a->path ? a->path : "", b->path ? b->path : "")
		       ?: OP_COMPARE(!a->source, !b->source) ?: OP_COMPARE(a->index, b->index);
}

static void list_items(struct op_query *query, const bool *used, struct items *items)
{
	const struct op_profile *profile = &query->profile;
	op_autofree bool *seen = op_calloc(profile->images.len, sizeof(*seen));
	for (uint32_t frame = 0; frame < profile->frames.len; frame++) {
		uint32_t index = op_profile_frame(profile, frame)->image;
		if (!used[frame] || seen[index])
			continue;
		seen[index] = true;
		const struct op_image *image = op_profile_image(profile, index);
		struct op_symtab *table = op_query_symtab(query, frame);
		op_vec_push(items, { image, index, place_of(image), op_symtab_path(table),
				     op_symtab_debug_path(table) });
	}
	op_vec_sort(items, compare_items, NULL);
}

/** The names of an imported kernel or guest come from a list that only this machine has. */
static void keep_names(struct op_query *query, const bool *used)
{
	struct op_profile *profile = &query->profile;
	op_autofree bool *labelled = op_calloc(profile->images.len, sizeof(*labelled));
	op_each(label, &profile->labels)
		labelled[label->key.image] = true;
	for (uint32_t i = 0; i < profile->frames.len; i++) {
		const struct op_frame *frame = op_profile_frame(profile, i);
		const struct op_image *image = op_profile_image(profile, frame->image);
		if (!used[i] || labelled[frame->image] || image->kind == OP_IMAGE_FILE)
			continue;
		uint64_t address = op_query_address(query, i);
		const struct op_symbol *symbol = op_symtab_find(op_query_symtab(query, i), address);
		if (symbol)
			op_profile_add_label(
				profile,
				(struct op_label){
					.offset = frame->offset - (address - symbol->address),
					.size = OP_MAX(symbol->size, address - symbol->address + 1),
					.name = symbol->name,
					.image = frame->image });
	}
}

/** "BUILD_ID DIGEST", of which either may be empty; NULL if the file is no binary. */
static const char *build_of(struct archive *archive, const char *path, bool *is_build_id)
{
	op_autoclose int fd = -1;
	struct op_binary binary = { 0 };
	op_auto(op_error) err = op_open_in_root(AT_FDCWD, path, OP_MAX_BINARY_SIZE, &fd);
	if (err || (err = op_binary_read(fd, path, &binary)))
		return NULL;
	*is_build_id = *binary.identity.build_id;
	op_autofree char *build =
		op_format("%s %s", binary.identity.build_id,
			  *is_build_id ? binary.identity.names_digest : binary.identity.digest);
	return op_pool_intern(&archive->pool, build);
}

/** In .debug/ a debug link finds it, if it has that name; by build-id it is found in any case. */
static struct op_error *add_debug_file(struct archive *archive, const char *debug, const char *path)
{
	op_autofree char *dir = op_path_dir(path);
	op_autofree char *name = op_format("%s/.debug/%s", dir, op_path_base(debug));
	OP_TRY(archive_copy(archive, debug, archive->dir, name));

	bool is_build_id = false;
	const char *build = build_of(archive, debug, &is_build_id);
	if (!is_build_id)
		return NULL;
	op_autofree char *id = op_strndup(build, strcspn(build, " "));
	op_autofree char *folder = op_format("%s/usr/lib/debug/.build-id/%.2s", archive->dir, id);
	op_autofree char *link = op_format("%s/%s.debug", folder, id + 2);
	op_autofree char *target = op_path_join("../../../../..", name);
	OP_TRY(op_dir_create(folder, 0777));
	if (symlink(target, link) != 0 && errno != EEXIST)
		return op_error_errno(errno, "writing %s", link);
	return NULL;
}

static struct op_error *add_at(struct archive *archive, const struct item *item, const char *path)
{
	OP_TRY(archive_copy(archive, item->source, archive->dir, path));
	return item->debug ? add_debug_file(archive, item->debug, path) : NULL;
}

/** Whether @build may have @path: no other has it, from this run or from an earlier one. */
static bool reserve_path(struct archive *archive, const char *path, const char *build)
{
	const char **occupant = op_map_slot(&archive->builds, op_pool_intern(&archive->pool, path));
	op_autofree char *inside = op_path_join(archive->dir, path);
	bool is_build_id;
	if (!*occupant && !archive->legacy)
		*occupant = build_of(archive, inside, &is_build_id);
	if (!*occupant)
		*occupant = build;
	return *occupant == build;
}

/** A build is found by its identity, so one that cannot have its path goes into the store. */
static struct op_error *add_build(struct archive *archive, const struct item *item)
{
	bool is_build_id = false;
	const char *build = item->source ? build_of(archive, item->source, &is_build_id) : NULL;
	if (item->path && item->source && reserve_path(archive, item->path, build)) {
		// In containers, one path may be a file here and a folder there.
		op_auto(op_error) err = add_at(archive, item, item->path);
		if (!err && (is_build_id || !item->debug))
			return NULL;
	}
	return build || item->debug ? op_store_archive(archive->dir, item->source, item->debug)
				    : NULL;
}

/** OProfile's files know only paths, so each further build gets a path of its own. */
static struct op_error *add_for_oprofile(struct archive *archive, const struct item *item,
					 struct op_legacy_binary *binary)
{
	const struct op_image *image = item->image;
	op_autofree char *own = op_format("%s%s-%u", image->build_id ? image->build_id : "",
					  image->digest && !image->build_id ? image->digest : "",
					  image->build_id || image->digest ? 0 : image->serial);
	const char *build = op_pool_intern(&archive->pool, own);
	binary->path = item->path;
	for (unsigned number = 2; !reserve_path(archive, binary->path, build); number++) {
		op_autofree char *other = op_format("%s~%u", item->path, number);
		binary->path = op_pool_intern(&archive->pool, other);
	}
	struct stat st;
	binary->mtime = image->mtime;
	if (!image->mtime && item->source && stat(item->source, &st) == 0)
		binary->mtime = (uint64_t)st.st_mtime;
	return item->source ? add_at(archive, item, binary->path) : NULL;
}

static struct op_error *add_item(struct archive *archive, const struct item *item,
				 struct op_legacy_binary *binary)
{
	bool by_path = archive->legacy || item->image->flags & OP_IMAGE_LEGACY;
	if (by_path && !item->path)
		return NULL;
	if (archive->dir)
		return by_path ? add_for_oprofile(archive, item, binary) : add_build(archive, item);
	if (item->source)
		archive_list(archive, item->source);
	if (item->debug)
		archive_list(archive, item->debug);
	return NULL;
}

struct op_error *archive_images(struct archive *archive, struct op_query *query,
				struct op_legacy_binary *binaries)
{
	op_autofree bool *used = find_used_frames(query);
	op_autovec struct items items = { 0 };
	list_items(query, used, &items);
	op_each(item, &items) {
		OP_TRY(add_item(archive, item, &binaries[item->index]));
		binaries[op_query_image(query, item->index)] = binaries[item->index];
	}
	for (uint32_t i = 0; i < query->profile.images.len; i++)
		binaries[i] = binaries[op_query_image(query, i)];
	keep_names(query, used);
	return NULL;
}
