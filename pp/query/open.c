// The steps from a specification to a query: load, name, select, fold.
#include "pp/query/open.h"

#include "libop/base/file.h"
#include "libop/session/batch.h"
#include "pp/query/calls.h"
#include "pp/query/describe.h"
#include "pp/query/fold.h"
#include "pp/query/gaps.h"
#include "pp/query/load.h"
#include "pp/query/names.h"
#include "pp/query/range.h"
#include "pp/query/select.h"
#include "pp/query/unmatched.h"

static struct op_error *check_image_path(const struct op_search_path *search)
{
	const char *const roots[] = { search->archive, search->root };
	op_each(dir, search->image_path) {
		bool found = op_path_is_dir(*dir);
		for (size_t i = 0; i < OP_ARRAY_LEN(roots) && !found; i++) {
			op_autofree char *inside = roots[i] ? op_path_join(roots[i], *dir) : NULL;
			found = inside && op_path_is_dir(inside);
		}
		if (!found)
			return op_error_new("--image-path: %s isn't a valid directory", *dir);
	}
	return NULL;
}

static struct op_error *find_sources(struct op_query *query)
{
	const struct op_query_options *options = query->options;
	const char *archive = op_spec_archive(query->spec);
	if (archive && !op_path_is_dir(archive))
		return op_error_new("archive:%s: not a directory that oparchive made", archive);
	op_autofree char *resolved = archive ? op_path_resolve(archive) : NULL;
	query->sources = (struct op_symbol_sources){
		.search = { .archive = op_pool_intern(&query->profile.pool, resolved),
			    .root = options->root && *options->root ? options->root : NULL,
			    .image_path = &options->image_path },
		.kallsyms = options->kallsyms,
		.vmlinux = options->vmlinux,
		.xen = options->xen,
		.guestmount = options->guestmount,
		.vdsos = &options->vdsos,
		.guest_kallsyms = &options->guest_kallsyms,
	};
	return check_image_path(&query->sources.search);
}

struct op_error *op_query_no_match(void)
{
	return op_error_legacy("error: no sample files found: profile specification too strict ?");
}

static struct op_error *check_selection(const struct op_query *query)
{
	bool had_samples = op_selector_saw_samples(query->selector);
	if (query->counts.len)
		return NULL;
	if (!query->options->allow_empty)
		return had_samples ? op_query_no_match() : op_query_no_samples(query);
	if (had_samples)
		op_warn("no sample matches the profile specification");
	return NULL;
}

void op_query_update(struct op_query *query)
{
	op_autovec struct op_u32s relabelled = { 0 };
	op_frame_filter_update(&query->frame_filter, &query->profile);
	op_symbolizer_update(query->symbolizer, &relabelled);
	op_names_update(query->names, &query->profile, &relabelled);
	op_call_cache_forget(query->calls, &relabelled);
	query->start = op_profile_duration(&query->profile).start;
	op_selector_update(query->selector, relabelled.len > 0);
}

static struct op_query *allocate(const struct op_query_options *options, const struct op_spec *spec)
{
	struct op_query *query = op_new(struct op_query);
	query->options = options;
	query->spec = spec;
	query->frame_filter.kind = options->frames;
	query->names = op_names_new();
	query->calls = op_call_cache_new();
	query->selector = op_selector_new(query);
	return query;
}

struct op_error *op_query_new(const struct op_query_options *options, const struct op_spec *spec,
			      struct op_query **ret)
{
	op_auto(op_query) query = allocate(options, spec);
	OP_TRY(find_sources(query));
	OP_TRY(op_symbolizer_new(&query->profile, &query->sources, &query->symbolizer));
	*ret = op_steal(&query);
	return NULL;
}

struct op_error *op_query_open(const struct op_query_options *options, const struct op_spec *spec,
			       struct op_query **ret)
{
	op_auto(op_query) query = allocate(options, spec);
	OP_TRY(find_sources(query));
	OP_TRY(op_query_load(query));
	OP_TRY(op_symbolizer_new(&query->profile, &query->sources, &query->symbolizer));
	op_query_update(query);
	op_query_fold(query, op_query_options_needs(options));
	if (op_selector_saw_samples(query->selector) && !options->filters_checked)
		OP_TRY(op_query_check_filters(query));
	OP_TRY(check_selection(query));
	op_query_describe_events(query);
	op_query_warn_of_gaps(query);
	*ret = op_steal(&query);
	return NULL;
}

void op_query_filter_symbols(struct op_query *query)
{
	if (!query->options->include_symbols.len && !query->options->exclude_symbols.len)
		return;
	op_selector_add_symbols(query->selector);
	op_query_fold(query, query->options->needs);
}

struct op_error *op_query_store(struct op_query *query, struct op_writer *writer)
{
	struct op_batch_writer batches = { writer, &query->profile, &query->events };
	op_query_scan(query, op_batch_writer_add, &batches);
	return op_batch_writer_finish(&batches);
}

void op_query_free(struct op_query *query)
{
	op_symbolizer_free(query->symbolizer);
	op_names_free(query->names);
	op_call_cache_free(query->calls);
	op_selector_free(query->selector);
	op_packed_segments_free(&query->packed);
	op_vec_free(&query->runs);
	op_vec_free(&query->counts);
	op_vec_free(&query->run_ends);
	op_vec_free(&query->frame_filter.kept);
	op_profile_free(&query->profile);
	op_vec_free(&query->events);
	op_strings_free(&query->sessions);
	free(query->session_dir);
	free(query);
}
