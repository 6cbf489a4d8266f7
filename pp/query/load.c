// Finding the sessions that a specification names.
#include "pp/query/load.h"

#include <errno.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/session/session.h"
#include "pp/query/input.h"

#define MAX_RUNS UINT16_MAX
#define LOCAL_SESSION_DIR "oprofile_data"

char *op_query_session_dir(const struct op_query *query)
{
	const char *archive = query->sources.search.archive, *given = query->options->session_dir;
	if (archive) {
		// Before OProfile 1.0, an archive kept the session at its original path.
		op_autofree char *kept = given ? op_path_join(archive, given) : NULL;
		return kept && op_path_is_dir(kept) ? op_steal(&kept)
						    : op_path_join(archive, OP_DAEMON_SESSION_DIR);
	}
	if (given)
		return op_path_resolve(given);
	return op_path_is_dir(LOCAL_SESSION_DIR) ? op_path_resolve(LOCAL_SESSION_DIR)
						 : op_strdup(OP_DAEMON_SESSION_DIR);
}

static struct op_error *no_samples(const char *where)
{
	return op_error_legacy("%s error: No sample found: Please specify a session containing "
			       "sample data.\nThere is none in %s. Record with operf, run "
			       "opcontrol --dump, or give --session-dir.",
			       program_invocation_short_name, where);
}

static struct op_error *finish_source(struct op_query *query, const char *path)
{
	op_autofree char *name = op_text_printable(path, "");
	if (query->options->verbose.len)
		fprintf(stderr, "Read %s: %zu stack frames in %zu images so far\n", name,
			query->profile.frames.len, query->profile.images.len);
	if (!query->options->runs)
		return NULL;
	if (query->runs.len == MAX_RUNS)
		return op_error_new("--runs: there can be no more than %d a side", MAX_RUNS);
	op_vec_push(&query->runs, { query->profile.counts.len, query->packed.len });
	return NULL;
}

static struct op_error *read_session(struct op_query *query, const char *name,
				     const struct op_reading *reading)
{
	if (op_strings_contain(&query->spec->items[OP_TAG_SESSION_EXCLUDE], name))
		return NULL;
	op_autofree char *samples = op_path_join(query->session_dir, "samples");
	op_autofree char *typed =
		name[0] == '/' || name[0] == '.' ? op_strdup(name) : op_path_join(samples, name);
	op_autofree char *dir = op_path_resolve(typed);
	if (op_strings_contain(&query->sessions, dir))
		return NULL;
	if (access(dir, R_OK | X_OK) != 0) {
		if (errno != ENOENT)
			return op_error_errno(errno, "%s", dir);
		// Before the first sample, and after a reset, a session has no "current".
		bool unused = strcmp(name, "current") == 0 && op_path_is_dir(samples);
		return unused ? NULL : no_samples(dir);
	}
	OP_TRY(op_samples_read(dir, reading));
	OP_TRY(finish_source(query, dir));
	op_vec_push(&query->sessions, op_steal(&dir));
	return NULL;
}

static struct op_error *read_sessions(struct op_query *query, const struct op_reading *reading)
{
	const struct op_query_options *options = query->options;
	const struct op_strings *names = &query->spec->items[OP_TAG_SESSION];
	query->session_dir = op_query_session_dir(query);
	op_autofree char *shown = op_text_printable(query->session_dir, "");
	if (options->notice && !options->session_dir)
		fprintf(stderr, "Using %s/samples/ for %s\n", shown, options->notice);
	op_each(name, names)
		OP_TRY(read_session(query, *name, reading));
	return names->len ? NULL : read_session(query, "current", reading);
}

static enum op_detail detail_needed(const struct op_query *query)
{
	const struct op_strings *items = query->spec->items;
	unsigned needs = query->options->needs;
	if (query->options->looks_again || (needs & OP_NEEDS_TIME) || items[OP_TAG_TIME].len)
		return OP_READ_SLICES;
	bool by_task = (needs & (OP_NEEDS_TGID | OP_NEEDS_TID | OP_NEEDS_CPU)) ||
		       items[OP_TAG_TID].len || items[OP_TAG_TGID].len || items[OP_TAG_CPU].len;
	return by_task ? OP_READ_TOTALS : OP_READ_PROGRAMS;
}

static bool needs_stacks(const struct op_query_options *options)
{
	return options->looks_again || (options->needs & OP_NEEDS_CALLERS) || options->focus.len ||
	       options->ignore.len || options->frames == OP_FRAMES_LANGUAGE;
}

struct op_error *op_query_load(struct op_query *query)
{
	const struct op_query_options *options = query->options;
	const struct op_strings *items = query->spec->items, *inputs = &items[OP_TAG_INPUT];
	const struct op_reading reading = {
		.profile = &query->profile,
		.detail = detail_needed(query),
		.leaves_only = !needs_stacks(options),
		.packed = &query->packed,
		.warnings = &op_program_warnings,
	};
	const struct op_import import = { &query->sources.search, reading.detail,
					  .warnings = reading.warnings };
	op_each(path, inputs) {
		OP_TRY(op_input_read(*path, &import, &reading));
		OP_TRY(finish_source(query, *path));
	}
	if (!inputs->len || items[OP_TAG_SESSION].len)
		OP_TRY(read_sessions(query, &reading));
	return NULL;
}

struct op_error *op_query_no_samples(const struct op_query *query)
{
	const struct op_strings *inputs = &query->spec->items[OP_TAG_INPUT];
	bool names_one = query->spec->items[OP_TAG_SESSION].len == 1 && query->sessions.len == 1;
	return no_samples(inputs->len ? inputs->at[0]
			  : names_one ? query->sessions.at[0]
				      : query->session_dir);
}
