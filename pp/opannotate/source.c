// --source: whole source files, with the samples of each line.
#include <fnmatch.h>

#include <sys/stat.h>

#include "libop/base/access.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/output.h"
#include "libop/base/text.h"
#include "pp/format/heading.h"
#include "pp/opannotate/listing.h"

struct source_file {
	uint32_t text;
	struct op_rows lines; // Those with samples: a view into the table of lines.
	double share;
};

struct function_start {
	uint32_t text, line;
	uint64_t address;
	struct op_row function;
};

struct sources {
	const struct op_listing *listing;
	struct op_source_texts texts;
	struct op_table lines; // A subject's app is the file, and its item the line.
	struct OP_VEC(struct source_file) files;
	struct OP_VEC(struct function_start) starts; // By file, line and address.
};

static void sources_free(struct sources *sources)
{
	op_source_texts_free(&sources->texts);
	op_table_free(&sources->lines);
	op_vec_free(&sources->files);
	op_vec_free(&sources->starts);
}

static bool matches(const struct op_strings *globs, const char *path)
{
	op_autostrings struct op_strings parts = { 0 };
	op_text_split(path, '/', &parts);
	op_vec_push(&parts, op_strdup(path));
	op_each(glob, globs)
		op_each(part, &parts)
			if (fnmatch(*glob, *part, 0) == 0)
				return true;
	return false;
}

static bool is_wanted(const struct op_annotate_options *options, const char *path)
{
	return !matches(&options->exclude_files, path) &&
	       (!options->include_files.len || matches(&options->include_files, path));
}

static void count_lines(struct sources *sources)
{
	const struct op_listing *listing = sources->listing;
	op_each(row, &listing->addresses.rows) {
		struct op_symtab *table =
			op_query_function(listing->query, row->subject.item)->table;
		struct op_location at = op_symtab_locate(table, row->subject.detail);
		if (!at.file)
			continue;
		struct op_subject line = { .app = op_source_texts_find(&sources->texts, at.file),
					   .item = at.line };
		op_table_add_row(&sources->lines, line, row);
	}
	op_table_finish(&sources->lines);
}

// The file has the lines of one build at most, and its date cannot tell which.
static void warn_of_several_builds(struct op_query *query, const struct op_rows *addresses)
{
	op_automap struct OP_MAP(const char *, uint32_t) builds = { 0 }; // The first, plus 1.
	op_each(row, addresses) {
		uint32_t index = op_query_function(query, row->subject.item)->image;
		const struct op_image *image = op_profile_image(&query->profile, index);
		if (image->kind != OP_IMAGE_FILE || !image->name)
			continue;
		uint32_t *first = op_map_slot(&builds, image->name);
		*first = *first ?: index + 1;
		if (*first == index + 1 || *first == OP_NONE)
			continue;
		op_warn("%s: the samples are of several builds, whose lines may differ; choose one with time:",
			image->name);
		*first = OP_NONE;
	}
}

static int compare_starts(const void *left, const void *right, void *context OP_UNUSED)
{
	const struct function_start *a = left, *b = right;
	return OP_COMPARE(a->text, b->text) ?: OP_COMPARE(a->line, b->line)
					    ?: OP_COMPARE(a->address, b->address);
}

static void find_starts(struct sources *sources)
{
	struct op_query *query = sources->listing->query;
	op_each(row, &sources->listing->functions.rows) {
		const struct op_symbol *symbol =
			op_query_function(query, row->subject.item)->symbol;
		struct op_location at = op_query_function_location(query, row->subject.item);
		if (symbol && at.file)
			op_vec_push(&sources->starts,
				    (struct function_start){
					    op_source_texts_find(&sources->texts, at.file), at.line,
					    symbol->address, *row });
	}
	op_vec_sort(&sources->starts, compare_starts, NULL);
}

static int compare_files(const void *left, const void *right, void *context)
{
	const struct source_file *a = left, *b = right;
	const struct op_source_texts *texts = context;
	return OP_COMPARE(b->share, a->share)
		       ?: strcmp(texts->files.at[a->text].key, texts->files.at[b->text].key);
}

static void choose_files(struct sources *sources)
{
	const struct op_listing *listing = sources->listing;
	const struct op_rows *rows = &sources->lines.rows;
	for (size_t first = 0, end; first < rows->len; first = end) {
		struct source_file file = { .text = rows->at[first].subject.app };
		end = op_vec_upper_bound(rows, subject.app, file.text);
		file.lines = (struct op_rows){ rows->at + first, end - first };
		op_autofree struct op_amount *sum = op_listing_sum(listing, file.lines);
		file.share = op_listing_share(listing, sum);
		if (file.share >= listing->options->query.threshold &&
		    is_wanted(listing->options, sources->texts.files.at[file.text].value.recorded))
			op_vec_push(&sources->files, file);
	}
	op_vec_sort(&sources->files, compare_files, &sources->texts);
}

static void put_totals(const struct sources *sources, const struct source_file *file, FILE *out)
{
	fputs("/* \n * Total samples for file : \"", out);
	op_put_name(sources->texts.files.at[file->text].value.recorded, out);
	fputs("\"\n * \n * ", out);
	op_autofree struct op_amount *sum = op_listing_sum(sources->listing, file->lines);
	op_put_counts(sources->listing, sum, out);
	fputs("\n */\n\n", out);
	struct op_rows nowhere = op_table_find(&sources->lines, file->text, 0);
	if (nowhere.len) {
		fputs("<credited to line zero> ", out);
		op_put_margin(sources->listing, nowhere, out);
	}
	fputc('\n', out);
}

/** @next is the first of the starts that has not been passed. */
static void put_line(const struct sources *sources, struct op_subject line, const char *text,
		     size_t *next, FILE *out)
{
	op_put_margin(sources->listing, op_table_find(&sources->lines, line.app, line.item), out);
	if (text)
		fputs(text, out);
	else
		fprintf(out, "/* line %u */", line.item);
	op_autovec struct op_rows functions = { 0 };
	for (; *next < sources->starts.len; ++*next) {
		const struct function_start *start = &sources->starts.at[*next];
		if (start->text != line.app || start->line > line.item)
			break;
		op_vec_push(&functions, start->function);
	}
	op_put_function_comment(sources->listing, functions, out);
	fputc('\n', out);
}

// Sampled lines that the file lacks are still listed, so that the margin adds up to the total.
static void put_lines(struct sources *sources, const struct source_file *file, FILE *out)
{
	const struct op_source_text *text = op_source_texts_read(&sources->texts, file->text);
	size_t next = file->text ? op_vec_upper_bound(&sources->starts, text, file->text - 1) : 0;
	for (uint32_t i = 0; i < text->lines.len; i++)
		put_line(sources, (struct op_subject){ .app = file->text, .item = i + 1 },
			 text->lines.at[i], &next, out);
	op_each(row, &file->lines)
		if (row->subject.item > text->lines.len)
			put_line(sources, row->subject, NULL, &next, out);
	if (text->content && op_vec_last(&file->lines)->subject.item > text->lines.len)
		op_warn("%s is shorter than the source that was compiled", text->path);
}

static struct op_error *write_file(struct sources *sources, const struct source_file *file)
{
	const struct op_source_text *text = op_source_texts_read(&sources->texts, file->text);
	if (!text->found)
		return NULL; // Its name is not a real path, and might lead out of the folder.
	op_autofree char *path = op_path_join(sources->listing->options->output_dir, text->path);
	op_autofree char *dir = op_path_dir(text->path);
	OP_TRY(op_dir_create_mirror(sources->listing->options->output_dir, dir));
	op_autofree char *real = op_path_resolve(path);
	if (op_map_find(&sources->texts.files, real))
		return op_error_new("%s is a source file, and would be overwritten; "
				    "choose another --output-dir",
				    real);
	FILE *out;
	OP_TRY(op_output_open(path, &out));
	if (!op_path_is_world_readable(text->path))
		fchmod(fileno(out), 0600);
	// The comments come last, so that the lines keep their numbers.
	put_lines(sources, file, out);
	put_totals(sources, file, out);
	op_put_opening_comment(sources->listing, out);
	return op_output_close(out, path);
}

struct op_error *op_list_source(const struct op_listing *listing, FILE *out)
{
	op_scoped(sources_free) struct sources sources = {
		listing, { op_annotate_search(listing->options) }
	};
	uint64_t end = listing->query->span.end;
	sources.texts.recorded_until = end >= OP_EARLIEST_DATE ? end : 0;
	warn_of_several_builds(listing->query, &listing->addresses.rows);
	count_lines(&sources);
	if (!sources.lines.rows.len)
		return op_error_hint(
			op_error_new("no debug information for any selected sample"), "%s",
			op_has_language_frames(&listing->query->profile, NULL)
				? "For Python or Java source, give --frames=language."
				: "Compile with -g, install the debug files, or use --assembly.");
	find_starts(&sources);
	choose_files(&sources);
	if (listing->options->output_dir) {
		op_each(file, &sources.files)
			OP_TRY(write_file(&sources, file));
		return NULL;
	}
	op_put_opening_comment(listing, out);
	op_each(file, &sources.files) {
		put_totals(&sources, file, out);
		put_lines(&sources, file, out);
	}
	return NULL;
}
