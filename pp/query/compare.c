// Matching the functions and images of two profiles.
#include "pp/query/compare.h"

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/query/event-pairs.h"
#include "pp/query/names.h"

/* Functions */

static void remove_text(char *at, size_t length)
{
	memmove(at, at + length, strlen(at + length) + 1);
}

// A JVM names a lambda's class by a count and an address: "App$$Lambda$14.0x00007fbe54000a08".
static void remove_class_numbers(char *name)
{
	for (char *at = name; (at = strstr(at, "$$Lambda$"));) {
		at += strlen("$$Lambda");
		remove_text(at, 1 + strspn(at + 1, "0123456789"));
	}
	for (char *at = name; (at = strpbrk(at, "./+"));) {
		if (op_text_after(at + 1, "0x") && strspn(at + 3, "0123456789abcdef") == 16)
			remove_text(at, 3 + 16);
		else
			at++;
	}
}

// We name a C++ lambda without a symbol by its place, "{lambda at 5:59}", which any edit may move.
static void remove_lambda_places(char *name)
{
	for (char *at = name; (at = strstr(at, "{lambda at "));) {
		at += strlen("{lambda");
		remove_text(at, strcspn(at, "}"));
	}
}

const char *op_comparison_function(struct op_comparison *comparison, const char *name)
{
	static const char *const marks[] = { " [clone .", " (.llvm.",	 ".llvm.",     ".isra.",
					     ".part.",	  ".constprop.", ".lto_priv.", ".__uniq." };
	if (!name || comparison->first == OP_AFTER)
		return name;
	size_t length = strlen(name);
	for (size_t i = 0; i < OP_ARRAY_LEN(marks); i++) {
		const char *mark = strstr(name, marks[i]);
		// Only with a number after it: Java has packages called "part".
		if (mark && (*mark == ' ' || strspn(mark + strlen(marks[i]), "0123456789")))
			length = OP_MIN(length, (size_t)(mark - name));
	}
	const size_t hash = strlen("::h0123456789abcdef"); // Rust's.
	if (length > hash && op_text_after(name + length - hash, "::h") &&
	    strspn(name + length - 16, "0123456789abcdef") == 16)
		length -= hash;
	op_autofree char *stem = op_strndup(name, length);
	remove_class_numbers(stem);
	remove_lambda_places(stem);
	return op_pool_intern(&comparison->pool, stem);
}

// What follows the first folder of @path; NULL if it has none.
static const char *after_folder(const char *path)
{
	const char *slash = strchr(path, '/');
	return slash ? slash + 1 : NULL;
}

static void list_path_ends(struct op_comparison *comparison, enum op_side side)
{
	const struct op_profile *profile = &comparison->query[side]->profile;
	op_each(entry, &profile->labels) {
		if (op_profile_image(profile, entry->key.image)->kind != OP_IMAGE_LANGUAGE)
			continue;
		for (const char *end = entry->key.file; end; end = after_folder(end))
			*op_map_slot(&comparison->path_ends, end) |= 1U << side;
	}
}

// The program may lie in another folder in each run, so a file is known by as much of the end of
// its path as both sides have. A package's name is its folder's, so that one stays.
static const char *common_end(const struct op_comparison *comparison, const char *path)
{
	for (; after_folder(path) && !op_streq(after_folder(path), "__init__.py");
	     path = after_folder(path)) {
		const unsigned *sides = op_map_find(&comparison->path_ends, path);
		if (sides && *sides == (1U << OP_BEFORE | 1U << OP_AFTER))
			break;
	}
	return path;
}

uint32_t op_comparison_module(const struct op_comparison *comparison, enum op_side side,
			      uint32_t frame)
{
	struct op_query *query = comparison->query[side];
	const struct op_profile *profile = &query->profile;
	if (op_profile_image(profile, op_profile_frame(profile, frame)->image)->kind !=
	    OP_IMAGE_LANGUAGE)
		return 0;
	const char *file = op_query_location(query, frame).file;
	if (!file)
		return 0;
	return op_hash_string(op_comparison_has_baseline(comparison) ? common_end(comparison, file)
								     : file);
}

/* Images */

struct sampled_file {
	const char *build_id, *digest;
	struct OP_MAP(const char *, bool) functions;
	bool matched;
};

struct sampled_files OP_MAP(const char *, struct sampled_file);

static void sampled_files_free(struct sampled_files *files)
{
	op_each(file, files)
		op_map_free(&file->value.functions);
	op_map_free(files);
}

/** The files on any selected stack, and their functions that are. */
static void list_files(struct op_comparison *comparison, enum op_side side,
		       struct sampled_files *files)
{
	struct op_query *query = comparison->query[side];
	op_autofree bool *seen = op_calloc(query->profile.frames.len, sizeof(bool));
	op_each(count, &query->counts) {
		for (uint32_t at = count->stack; at < OP_TRUNCATED && !seen[at];) {
			const struct op_frame *frame = op_profile_frame(&query->profile, at);
			const struct op_image *image =
				op_profile_image(&query->profile, frame->image);
			if (image->kind == OP_IMAGE_FILE && image->name) {
				struct sampled_file *file = op_map_slot(files, image->name);
				const char *name = op_query_function_name(
					query, op_query_function_at(query, at));
				file->build_id = image->build_id;
				file->digest = image->digest;
				if (name)
					*op_map_slot(&file->functions,
						     op_comparison_function(comparison, name)) =
						true;
			}
			seen[at] = true;
			at = frame->caller;
		}
	}
}

/** From 0 to 1: how many of the smaller file's functions the other has too. */
static double overlap(const struct sampled_file *a, const struct sampled_file *b)
{
	size_t shared = 0;
	op_each(function, &a->functions)
		shared += op_map_find(&b->functions, function->key) != NULL;
	return shared ? (double)shared / (double)OP_MIN(a->functions.len, b->functions.len) : 0;
}

struct candidate {
	size_t before, after;
	double score;
};

static int by_score(const void *a, const void *b, OP_UNUSED void *context)
{
	return OP_COMPARE(((const struct candidate *)b)->score,
			  ((const struct candidate *)a)->score);
}

/** A path that only one side has is matched by build-id, base name or functions, in that order. */
static void match_images(struct op_comparison *comparison)
{
	op_scoped(sampled_files_free) struct sampled_files before = { 0 }, after = { 0 };
	list_files(comparison, OP_BEFORE, &before);
	list_files(comparison, OP_AFTER, &after);

	op_autovec struct OP_VEC(struct candidate) candidates = { 0 };
	op_each(old, &before) {
		if (op_map_find(&after, old->key))
			continue;
		op_each(new, &after) {
			if (op_map_find(&before, new->key))
				continue;
			const char *id = old->value.build_id;
			double score =
				4 * (id && op_streq(id, new->value.build_id)) +
				2 * op_streq(op_path_base(old->key), op_path_base(new->key)) +
				overlap(&old->value, &new->value);
			if (score >= 0.5)
				op_vec_push(&candidates,
					    (struct candidate){ old - before.at, new - after.at,
								score });
		}
	}
	op_vec_sort(&candidates, by_score, NULL);
	op_each(candidate, &candidates) {
		__auto_type old = &before.at[candidate->before];
		__auto_type new = &after.at[candidate->after];
		if (old->value.matched || new->value.matched)
			continue;
		old->value.matched = new->value.matched = true;
		*op_map_slot(&comparison->renamed, old->key) = new->key;
	}
	op_each(old, &before) {
		const char *path = op_comparison_image(comparison, OP_BEFORE, old->key);
		const struct sampled_file *new = op_map_find(&after, path);
		if (new && !op_streq(old->value.build_id ?: old->value.digest,
				     new->build_id ?: new->digest))
			*op_map_slot(&comparison->rebuilt, path) = true;
	}
}

const char *op_comparison_image(const struct op_comparison *comparison, enum op_side side,
				const char *name)
{
	const char **renamed =
		side == OP_BEFORE && name ? op_map_find(&comparison->renamed, name) : NULL;
	return renamed ? *renamed : name;
}

const char *op_comparison_call(struct op_comparison *comparison, enum op_side side, uint32_t frame,
			       const struct op_call *call, bool split_unnamed)
{
	struct op_query *query = comparison->query[side];
	if (call->name)
		return op_comparison_function(comparison,
					      split_unnamed ? op_query_call_name(query, frame, call)
							    : call->name);
	uint32_t image = op_profile_frame(&query->profile, frame)->image;
	const char *path = op_comparison_image(comparison, side,
					       op_profile_image(&query->profile, image)->name);
	// In another build the same function starts elsewhere, and would seem new.
	return split_unnamed && path && !op_map_find(&comparison->rebuilt, path)
		       ? op_query_unnamed(query, frame, path)
		       : op_query_placeholder(query, path);
}

struct op_error *op_comparison_init(struct op_comparison *comparison, struct op_query *before,
				    struct op_query *after)
{
	comparison->query[OP_BEFORE] = before;
	comparison->query[OP_AFTER] = after;
	comparison->first = before ? OP_BEFORE : OP_AFTER;
	OP_TRY(op_pair_events(comparison));
	if (!before)
		return NULL;
	match_images(comparison);
	list_path_ends(comparison, OP_BEFORE);
	list_path_ends(comparison, OP_AFTER);
	return NULL;
}

void op_comparison_free(struct op_comparison *comparison)
{
	op_vec_free(&comparison->pairs);
	for (enum op_side side = OP_BEFORE; side < OP_SIDES; side++)
		op_vec_free(&comparison->pair_of[side]);
	op_map_free(&comparison->renamed);
	op_map_free(&comparison->rebuilt);
	op_map_free(&comparison->path_ends);
	op_pool_free(&comparison->pool);
}
