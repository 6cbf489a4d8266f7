// Finding and reading source files.
#include "pp/symbol/texts.h"

#include <sys/stat.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"

/** Some thirty times SQLite's amalgamation. */
#define MAX_SOURCE_SIZE (256u << 20)

// The profiled program chose the name: it may be that of a FIFO or a device.
static char *existing(const char *dir, const char *name)
{
	op_autofree char *path = dir ? op_path_join(dir, name) : op_strdup(name);
	struct stat status;
	return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? op_path_resolve(path) : NULL;
}

static char *search_dirs(const struct op_source_search *options, const char *name)
{
	char *path = NULL;
	op_each(dir, &options->search_dirs)
		path = path ?: existing(*dir, name);
	return path;
}

// Scripts point objdump at the sources with -I DIR, under which it tries a file's base name.
static char *search_includes(const struct op_strings *params, const char *name)
{
	char *path = NULL;
	for (size_t i = 0; i < params->len && !path; i++) {
		const char *param = params->at[i];
		const char *dir = op_text_after(param, "--include=") ?: op_text_after(param, "-I");
		if ((op_streq(param, "-I") || op_streq(param, "--include")) && i + 1 < params->len)
			dir = params->at[++i];
		path = dir ? existing(dir, op_path_base(name)) : NULL;
	}
	return path;
}

static char *search(const struct op_source_search *options, const char *recorded)
{
	char *path = NULL;
	op_each(base, &options->base_dirs) {
		const char *rest = op_text_after(recorded, *base);
		path = path ?: rest ? search_dirs(options, rest) : NULL;
	}
	path = path ?: search_dirs(options, recorded);
	if (!path && options->root)
		path = existing(options->root, recorded);
	return path ?: existing(NULL, recorded) ?: search_includes(&options->objdump_params, recorded);
}

uint32_t op_source_texts_find(struct op_source_texts *texts, const char *recorded)
{
	const uint32_t *known = op_map_find(&texts->by_recorded, recorded);
	if (known)
		return *known;
	char *found = search(&texts->search, recorded);
	op_autofree char *path = found ?: op_strdup(recorded);
	uint32_t index = op_map_intern(&texts->files, path);
	struct op_source_text *text = &texts->files.at[index].value;
	if (!text->path)
		*text = (struct op_source_text){ recorded, op_steal(&path),
						 .found = found != NULL };
	*op_map_slot(&texts->by_recorded, recorded) = index;
	return index;
}

const struct op_source_text *op_source_texts_read(struct op_source_texts *texts, uint32_t index)
{
	struct op_source_text *text = &texts->files.at[index].value;
	if (text->read)
		return text;
	text->read = true;
	if (!text->found) {
		if (*text->recorded != '<') // Python's "<string>" and "<frozen os>" are no files.
			op_warn("source file %s could not be found; try --search-dirs and --base-dirs",
				text->recorded);
		return text;
	}
	struct stat st;
	if (texts->recorded_until && stat(text->path, &st) == 0 &&
	    (uint64_t)st.st_mtime > texts->recorded_until / OP_SECOND)
		op_warn("%s was changed after the recording, so its lines may have moved",
			text->path);
	op_warn_error(op_file_read_text(text->path, MAX_SOURCE_SIZE, &text->content));
	if (text->content) {
		struct op_lines lines = op_lines_of(text->content);
		for (const char *line; (line = op_lines_next(&lines));)
			op_vec_push(&text->lines, line);
	}
	return text;
}

const char *op_source_texts_line(struct op_source_texts *texts, const char *recorded,
				 uint64_t number)
{
	uint32_t index = op_source_texts_find(texts, recorded);
	if (!texts->files.at[index].value.found)
		return NULL;
	const struct op_source_text *text = op_source_texts_read(texts, index);
	return number && number <= text->lines.len ? text->lines.at[number - 1] : NULL;
}

void op_source_texts_free(struct op_source_texts *texts)
{
	op_each(file, &texts->files) {
		free(file->value.path);
		free(file->value.content);
		op_vec_free(&file->value.lines);
	}
	op_map_free(&texts->files);
	op_map_free(&texts->by_recorded);
}
