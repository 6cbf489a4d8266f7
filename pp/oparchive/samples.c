// Writing the selected samples, and the session's logs, into the archive.
#include "pp/oparchive/samples.h"

#include "libop/base/access.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/legacy/abi.h"
#include "libop/session/folder.h"
#include "libop/session/reader.h"
#include "pp/query/fold.h"

#define DRAFT ".draft"
#define MAX_STATS_DEPTH 2

static struct op_error *copy_tree(struct archive *archive, const char *source, const char *into,
				  const char *name, unsigned depth)
{
	op_autofree char *path = op_path_join(source, name);
	if (!op_path_is_dir(path))
		return op_path_exists(path) ? archive_copy(archive, path, into, name) : NULL;
	op_autostrings struct op_strings names = { 0 };
	if (depth)
		OP_TRY(op_dir_list(path, &names));
	op_each(child, &names) {
		op_autofree char *below = op_path_join(name, *child);
		OP_TRY(copy_tree(archive, source, into, below, depth - 1));
	}
	return NULL;
}

/** OProfile's files stay as they are, so that the release that wrote them can still read them. */
static struct op_error *copy_sample_files(struct archive *archive, struct op_query *query,
					  const char *source, const char *into)
{
	op_autostrings struct op_strings files = { 0 };
	OP_TRY(op_legacy_list_selected(source, &query->profile, &query->counts, &files));
	OP_TRY(copy_tree(archive, source, into, "stats", MAX_STATS_DEPTH));
	op_each(file, &files)
		OP_TRY(copy_tree(archive, source, into, *file, 0));
	return NULL;
}

static struct op_error *list_sources(struct archive *archive, struct op_query *query,
				     const char *source)
{
	op_each(input, &query->spec->items[OP_TAG_INPUT])
		archive_list(archive, *input);
	if (!source)
		return NULL;
	OP_TRY(copy_sample_files(archive, query, source, NULL));
	op_scoped(op_folder_close) struct op_folder folder = OP_NO_FOLDER;
	op_scoped(op_segments_free) struct op_segments segments = { 0 };
	OP_TRY(op_folder_open(source, &folder));
	OP_TRY(op_folder_list(&folder, &segments));
	op_each(segment, &segments)
		if (!segment->covered)
			archive_list(archive, segment->path);
	return NULL;
}

static struct op_error *write_selection(const struct archive *archive, struct op_query *query,
					const struct op_legacy_binary *binaries, const char *into)
{
	if (archive->legacy) {
		op_query_resample_wall(query);
		return op_legacy_write(&query->profile, &query->counts, binaries, into,
				       &op_program_warnings);
	}
	op_auto(op_writer) writer = NULL;
	OP_TRY(op_writer_open_dir(into, UINT64_MAX, &op_program_warnings, &writer));
	return op_query_store(query, writer);
}

static bool is_public(const struct op_query *query, const char *source)
{
	bool public = !source || op_path_is_world_readable(source);
	op_each(input, &query->spec->items[OP_TAG_INPUT])
	public &= op_streq(*input, "-") || op_path_is_world_readable(*input);
	return public;
}

struct op_error *archive_samples(struct archive *archive, struct op_query *query,
				 const struct op_legacy_binary *binaries, const char *source,
				 const char *name)
{
	if (!archive->dir)
		return list_sources(archive, query, source);
	op_autofree char *into = op_path_join(archive->session->samples, name);
	mode_t mode = is_public(query, source) ? 0777 : 0700;
	if (source && !archive->legacy && !op_segments_exist(source) && !op_segments_exist(into)) {
		OP_TRY(op_dir_create(into, mode)); // The files' names say what ran.
		return copy_sample_files(archive, query, source, into);
	}

	// An earlier run's segments would add to ours, so they go, once ours are all written.
	op_autofree char *draft = op_path_join(archive->session->samples, DRAFT);
	OP_TRY(op_session_discard(archive->session, DRAFT));
	OP_TRY(op_dir_create(draft, mode));
	struct op_error *err = write_selection(archive, query, binaries, draft);
	if (err)
		return op_error_first(err, op_session_discard(archive->session, DRAFT));
	return op_session_replace(archive->session, DRAFT, name);
}

struct op_error *archive_logs(struct archive *archive, const char *session_dir)
{
	static const char *const names[] = { "abi", "samples/oprofiled.log", "samples/operf.log" };
	const char *into = archive->dir ? archive->session->dir : NULL;
	for (size_t i = 0; session_dir && i < OP_ARRAY_LEN(names); i++)
		OP_TRY(copy_tree(archive, session_dir, into, names[i], 0));
	return into && archive->legacy ? op_legacy_abi_write(into) : NULL;
}
