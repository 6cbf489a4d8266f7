// Copies files into the image store, checks each copy, and links it under its build-id.
#include "libop/image/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "libop/base/access.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/image/layout.h"
#include "libop/image/root.h"

#define DEFAULT_BUDGET (UINT64_C(2) << 30)
#define MAX_LINKS_PER_ID 32
#define CHUNK_SIZE ((size_t)128 * 1024)

// A file on its way into the store.
struct original {
	int fd;
	const char *name;
	const struct op_identity *identity;
	const char *index_id; // What it is to be found by; NULL if its digest is enough.
	bool world_readable;
	struct stat st;
};

static struct op_error *create_store(const char *path, uint64_t budget, bool is_archive,
				     struct op_store **ret)
{
	op_auto(op_store) store = op_new(struct op_store);
	*store = (struct op_store){ .path = op_strdup(path), .fd = -1, .budget = budget };
	OP_TRY(op_dir_create(path, 0755));
	OP_TRY(is_archive ? op_file_open(path, O_RDONLY | O_DIRECTORY, &store->fd)
			  : op_store_open_trusted(path, &store->fd));
	if ((mkdirat(store->fd, OP_STORE_OBJECTS, 0755) != 0 && errno != EEXIST) ||
	    (mkdirat(store->fd, OP_STORE_INDEX, 0755) != 0 && errno != EEXIST))
		return op_error_errno(errno, "creating the image store in %s", path);
	*ret = op_steal(&store);
	return NULL;
}

struct op_error *op_store_open(struct op_store **ret)
{
	uint64_t budget = DEFAULT_BUDGET;
	const char *size = getenv("OPROFILE_CACHE_SIZE");
	if (size && *size && !op_parse_size(size, &budget))
		return op_error_new("OPROFILE_CACHE_SIZE: expected a size such as 500M, found '%s'",
				    size);
	op_autostrings struct op_strings folders = { 0 };
	op_store_folders(&folders);
	return create_store(folders.at[0], budget, false, ret);
}

void op_store_free(struct op_store *store)
{
	if (!store)
		return;
	op_close(&store->fd);
	free(store->path);
	free(store);
}

// The name by which the store has this very file, if it does.
static char *entry_name(const struct original *file)
{
	if (!file->index_id)
		return op_path_join(OP_STORE_OBJECTS, file->identity->digest);
	return op_format(OP_STORE_INDEX "/%s/%u-%jd-%jd.%09ld", file->index_id, file->st.st_uid,
			 (intmax_t)file->st.st_size, (intmax_t)file->st.st_mtim.tv_sec,
			 file->st.st_mtim.tv_nsec);
}

// The size shows up a copy that a power failure left empty.
static bool refresh_entry(struct op_store *store, const struct original *file, const char *entry)
{
	struct stat st;
	return fstatat(store->fd, entry, &st, 0) == 0 && st.st_size == file->st.st_size &&
	       (!file->world_readable || (st.st_mode & S_IROTH)) &&
	       utimensat(store->fd, entry, NULL, 0) == 0;
}

static bool same_bytes(int a, int b)
{
	op_autofree uint8_t *chunks = op_malloc(2 * CHUNK_SIZE);
	for (off_t done = 0;;) {
		ssize_t got = pread(a, chunks, CHUNK_SIZE, done);
		if (got < 0 || pread(b, chunks + CHUNK_SIZE, CHUNK_SIZE, done) != got ||
		    memcmp(chunks, chunks + CHUNK_SIZE, (size_t)got) != 0)
			return false;
		if (got == 0)
			return true;
		done += got;
	}
}

static struct op_error *changed(const struct original *file)
{
	return op_error_new("%s changed before it could be kept", file->name);
}

// Whether @copy is the build that ran. Writing the original meanwhile would have moved its mtime.
static struct op_error *verify(const struct original *file, int copy)
{
	struct op_binary binary = { 0 };
	op_auto(op_error) err = op_binary_read(copy, file->name, &binary);
	struct stat st;
	if (err || !op_streq(binary.identity.build_id, file->identity->build_id) ||
	    !op_streq(binary.identity.digest, file->identity->digest) ||
	    fstat(file->fd, &st) != 0 || st.st_size != file->st.st_size ||
	    st.st_mtim.tv_sec != file->st.st_mtim.tv_sec ||
	    st.st_mtim.tv_nsec != file->st.st_mtim.tv_nsec)
		return changed(file);
	return NULL;
}

static struct op_error *fill(const struct op_store *store, const struct original *file, int copy)
{
	struct op_error *err = op_fd_copy(file->fd, copy, (uint64_t)file->st.st_size, file->name);
	if (err)
		return op_error_wrap(err, "%s", store->path);
	return verify(file, copy);
}

static struct op_error *publish(struct op_store *store, const struct original *file, int copy,
				const char *object)
{
	op_autoclose int lock = -1;
	OP_TRY(op_store_reserve(store, (uint64_t)file->st.st_size, &lock));
	op_autofree char *source = op_fd_path(copy, "");
	if (linkat(AT_FDCWD, source, store->fd, object, AT_SYMLINK_FOLLOW) != 0 && errno != EEXIST)
		return op_error_errno(errno, "writing %s/%s", store->path, object);
	return NULL;
}

/*
 * A copy has no name until it is whole, so a killed recorder leaves nothing behind. On a file
 * system that cannot do that it has a temporary one, which eviction clears away like any other.
 */
static struct op_error *add_copy(struct op_store *store, const struct original *file,
				 const char *object, int *copy)
{
	op_autofree char *temporary = NULL;
	*copy = openat(store->fd, OP_STORE_OBJECTS, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (*copy < 0) {
		temporary = op_format("%s.%d.tmp", object, (int)gettid());
		*copy = openat(store->fd, temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
	}
	if (*copy < 0)
		return op_error_errno(errno, "copying %s to %s", file->name, store->path);
	struct op_error *err = fill(store, file, *copy);
	if (!err)
		err = publish(store, file, *copy, object);
	if (temporary)
		unlinkat(store->fd, temporary, 0);
	return err;
}

/*
 * A digest can be forged too. So a copy that is already there stands for this file, and is opened
 * to other users for its sake, only if every byte agrees; and only root's or our own files replace
 * one that has the same size.
 */
static struct op_error *add_object(struct op_store *store, const struct original *file,
				   const char *object)
{
	op_autoclose int copy = openat(store->fd, object, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	struct stat st;
	if (copy >= 0 && same_bytes(copy, file->fd)) {
		OP_TRY(verify(file, copy));
	} else {
		if (copy >= 0 && fstat(copy, &st) == 0) {
			if (st.st_size >= file->st.st_size && file->st.st_uid != 0 &&
			    file->st.st_uid != geteuid())
				return changed(file);
			unlinkat(store->fd, object, 0);
		}
		op_close(&copy);
		OP_TRY(add_copy(store, file, object, &copy));
	}
	if ((file->world_readable && fchmod(copy, 0644) != 0) || futimens(copy, NULL) != 0)
		return op_error_errno(errno, "%s/%s", store->path, object);
	return NULL;
}

// Each rebuild that gives the same bytes adds a link to one copy. They must not pile up.
static void prune_links(struct op_store *store, const struct original *file, const char *folder,
			const char *target)
{
	op_autostrings struct op_strings names = { 0 };
	op_store_list(store, folder, &names);
	if (names.len < MAX_LINKS_PER_ID)
		return;
	op_autofree char *owner = op_format("%u-", file->st.st_uid);
	op_each(name, &names) {
		op_autofree char *link = op_path_join(folder, *name);
		char found[64] = "";
		if (op_text_after(*name, owner) &&
		    readlinkat(store->fd, link, found, sizeof(found) - 1) > 0 &&
		    op_streq(found, target))
			unlinkat(store->fd, link, 0);
	}
}

static struct op_error *add_link(struct op_store *store, const struct original *file,
				 const char *entry, const char *object)
{
	op_autoclose int lock = -1; // Eviction removes empty folders.
	OP_TRY(op_store_reserve(store, 0, &lock));
	op_autofree char *folder = op_path_dir(entry);
	op_autofree char *target = op_format("../../%s", object);
	if (mkdirat(store->fd, folder, 0755) != 0) {
		prune_links(store, file, folder, target);
		unlinkat(store->fd, entry, 0);
	}
	if (symlinkat(target, store->fd, entry) != 0)
		return op_error_errno(errno, "writing %s/%s", store->path, entry);
	return NULL;
}

static struct op_error *keep(struct op_store *store, struct original *file)
{
	if (fstat(file->fd, &file->st) != 0)
		return op_error_errno(errno, "%s", file->name);
	if ((uint64_t)file->st.st_size > store->budget)
		return op_error_errno(EFBIG,
				      "%s does not fit in the image store's %" PRIu64
				      " bytes (OPROFILE_CACHE_SIZE)",
				      file->name, store->budget);
	op_autofree char *entry = entry_name(file);
	if (refresh_entry(store, file, entry))
		return NULL;

	struct op_identity content = *file->identity;
	if (!*content.digest)
		OP_TRY(op_file_digest(file->fd, file->name, content.digest));
	op_autofree char *object = op_path_join(OP_STORE_OBJECTS, content.digest);
	OP_TRY(add_object(store, file, object));
	return file->index_id ? add_link(store, file, entry, object) : NULL;
}

struct op_error *op_store_keep(struct op_store *store, int fd, const char *name,
			       const struct op_identity *identity, bool world_readable)
{
	if (!store->budget) // The user has turned the store off.
		return NULL;
	struct original file = { .fd = fd,
				 .name = name,
				 .identity = identity,
				 .index_id = *identity->build_id ? identity->build_id : NULL,
				 .world_readable = world_readable };
	return keep(store, &file);
}

char *op_store_entry(const struct op_store *store, int fd, const struct op_identity *identity)
{
	struct original file = { .identity = identity,
				 .index_id = *identity->build_id ? identity->build_id : NULL };
	return store->budget && fstat(fd, &file.st) == 0 ? entry_name(&file) : NULL;
}

bool op_store_lease(struct op_store *store, const char *entry, bool held)
{
	const struct timespec end = { time(NULL) + OP_STORE_LEASE_SECONDS };
	const struct timespec times[] = { end, end };
	return utimensat(store->fd, entry, held ? times : NULL, 0) == 0 || errno != ENOENT;
}

// A debug file is indexed under the identity of its binary, which may be only a digest.
static struct op_error *archive_file(struct op_store *store, const char *path,
				     struct op_identity *binary_identity)
{
	op_autoclose int fd = -1;
	struct op_binary binary = { 0 };
	OP_TRY(op_open_in_root(AT_FDCWD, path, OP_MAX_BINARY_SIZE, &fd));
	OP_TRY(op_binary_read(fd, path, &binary));
	op_autofree char *real = op_path_resolve(path);
	struct original file = { .fd = fd,
				 .name = path,
				 .identity = &binary.identity,
				 .world_readable = op_is_world_readable(fd, real) };
	if (*binary.identity.build_id)
		file.index_id = binary.identity.build_id;
	else if (*binary_identity->digest)
		file.index_id = binary_identity->digest;
	else
		*binary_identity = binary.identity;
	return keep(store, &file);
}

struct op_error *op_store_archive(const char *archive, const char *binary, const char *debug_file)
{
	op_autofree char *path = op_path_join(archive, OP_ARCHIVE_STORE);
	op_auto(op_store) store = NULL;
	OP_TRY(create_store(path, UINT64_MAX, true, &store));
	struct op_identity identity = { 0 };
	if (binary)
		OP_TRY(archive_file(store, binary, &identity));
	return debug_file ? archive_file(store, debug_file, &identity) : NULL;
}
