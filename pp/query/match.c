// A name matches itself, as it stands or as a report shows it, and any shell pattern that fits it.
#include "pp/query/match.h"

#include <fnmatch.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/query/names.h"

static bool is_name(const char *item, const char *name)
{
	if (op_streq(item, name))
		return true;
	op_autofree char *as_shown = op_text_printable(name, "");
	op_autofree char *as_in_json = op_text_printable(name, OP_CONTROL_CHARACTERS);
	return op_streq(item, as_shown) || op_streq(item, as_in_json);
}

// A name selects itself even if it looks like a pattern, as "[vdso]" and "kworker/0:1*" do.
static bool match_name(const char *pattern, const char *name)
{
	return name && (fnmatch(pattern, name, 0) == 0 || is_name(pattern, name));
}

static bool match_cgroup(const char *pattern, const char *name)
{
	op_autofree char *path = op_path_join("/", pattern);
	op_autofree char *below = op_path_join(path, "*");
	size_t length = strlen(path);
	if (length > 1 && path[length - 1] == '/')
		path[length - 1] = '\0';
	const char *rest = op_text_after(name, path); // Unit names have backslashes.
	return (rest && *rest == '/') || match_name(path, name) || match_name(below, name);
}

// Runtimes show the first 12 digits of an id.
static bool match_container(const char *pattern, const char *name)
{
	bool abbreviated = strlen(pattern) >= 12 && !op_text_after(name, "mnt:");
	return match_name(pattern, name) || (abbreviated && op_text_after(name, pattern));
}

bool op_item_matches(enum op_tag tag, const char *item, const char *name)
{
	if (!name)
		return false;
	switch (tag) {
	case OP_TAG_EVENT:
		return op_streq(item, name);
	case OP_TAG_CGROUP:
		return match_cgroup(item, name);
	case OP_TAG_CONTAINER:
		return match_container(item, name);
	default:
		return match_name(item, name);
	}
}

const char *op_task_name(const struct op_query *query, enum op_tag tag, const struct op_task *task)
{
	switch (tag) {
	case OP_TAG_COMM:
		return task->comm;
	case OP_TAG_CGROUP:
		return task->cgroup;
	case OP_TAG_CONTAINER:
		return task->container;
	default:
		return op_query_origin(query, task->origin)->host;
	}
}

static bool has_image_at(const struct op_profile *profile, const char *path)
{
	op_each(image, &profile->images)
		if (op_streq(image->key.name, path))
			return true;
	return false;
}

// "libc.so.6" and "[libc.so.6]", as reports abbreviate it, or a path inside an archive.
static bool is_printed_name(struct op_query *query, const char *item, uint32_t image)
{
	const char *title = op_query_image_title(query, image, false);
	op_autofree char *placeholder = op_format("[%s]", title);
	return is_name(item, title) || is_name(item, placeholder) ||
	       (query->sources.search.archive &&
		is_name(item, op_query_image_title(query, image, true)));
}

bool op_item_matches_image(struct op_query *query, const char *item, uint32_t image)
{
	const char *name = op_profile_image(&query->profile, image)->name;
	const char *label = op_query_image_label(query, image);
	if (match_name(item, name) || match_name(item, label))
		return true;
	// As in OProfile, an item is also a path from here, through any links.
	const char *path = op_spec_path(query->spec, item);
	if (match_name(path, name) || match_name(path, label))
		return true;
	// If that is one of the profile's files, other files of the same base name are not meant.
	return is_printed_name(query, item, image) && !has_image_at(&query->profile, path);
}
