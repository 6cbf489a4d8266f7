// Expanding addresses into inlined calls. Many frames share an address, so each is expanded once.
#include "pp/query/calls.h"

#include <inttypes.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/query/names.h"

struct call_range {
	uint32_t first, len; // Empty until the site is expanded.
};

struct op_call_cache {
	struct OP_MAP(struct op_site, struct call_range) sites;
	struct OP_VEC(struct op_call) calls;
	struct op_pool pool;
};

struct op_call_cache *op_call_cache_new(void)
{
	return op_new(struct op_call_cache);
}

void op_call_cache_forget(struct op_call_cache *cache, const struct op_u32s *images)
{
	if (!images->len)
		return;
	__typeof__(cache->calls) kept = { 0 };
	op_each(site, &cache->sites) {
		struct call_range old = site->value;
		if (op_u32s_contain(images, (uint32_t)site->key.image))
			old.len = 0;
		site->value = (struct call_range){ (uint32_t)kept.len, old.len };
		for (uint32_t i = 0; i < old.len; i++)
			op_vec_push(&kept, cache->calls.at[old.first + i]);
	}
	op_vec_free(&cache->calls);
	cache->calls = kept;
}

void op_call_cache_free(struct op_call_cache *cache)
{
	op_map_free(&cache->sites);
	op_vec_free(&cache->calls);
	op_pool_free(&cache->pool);
	free(cache);
}

static struct call_range expand(struct op_query *query, uint32_t frame)
{
	struct op_call_cache *cache = query->calls;
	size_t first = cache->calls.len;
	uint32_t function = op_query_function_at(query, frame);
	const struct op_symbol *symbol = op_query_function(query, function)->symbol;
	op_vec_push(&cache->calls,
		    { op_query_function_name(query, function), symbol ? symbol->name : NULL });

	op_autovec struct op_inlined_calls inlined = { 0 };
	op_symtab_inlined(op_query_symtab(query, frame), op_query_address(query, frame), &inlined);
	op_each(call, &inlined) {
		op_vec_last(&cache->calls)->call_site = call->call_site;
		op_vec_push(
			&cache->calls,
			{ call->name ? op_query_demangle(query, call->name) : NULL, call->name });
	}
	return (struct call_range){ (uint32_t)first, (uint32_t)(cache->calls.len - first) };
}

struct op_calls op_query_calls(struct op_query *query, uint32_t frame)
{
	struct op_call_cache *cache = query->calls;
	uint32_t site = op_map_intern(&cache->sites, op_query_site(query, frame));
	struct call_range *range = &cache->sites.at[site].value;
	if (!range->len)
		*range = expand(query, frame);
	return (struct op_calls){ cache->calls.at + range->first, range->len, site };
}

struct op_location op_query_call_location(struct op_query *query, uint32_t frame, size_t depth)
{
	struct op_calls calls = op_query_calls(query, frame);
	return depth + 1 < calls.len ? calls.at[depth].call_site : op_query_location(query, frame);
}

bool op_query_frame_wanted(struct op_query *query, uint32_t frame)
{
	const struct op_query_options *options = query->options;
	struct op_calls calls = { 0 };
	if (options->needs & OP_NEEDS_UNNAMED)
		calls = op_query_calls(query, frame);
	const char *inlined = calls.len > 1 ? op_vec_last(&calls)->name : NULL;
	if (inlined && op_strings_contain(&options->exclude_symbols, inlined))
		return false;
	return (inlined && op_strings_contain(&options->include_symbols, inlined)) ||
	       op_query_function_wanted(query, op_query_function_at(query, frame));
}

const char *op_query_placeholder(struct op_query *query, const char *image_name)
{
	struct op_pool *pool = &query->calls->pool;
	if (!image_name || *image_name == '[')
		return op_pool_intern(pool, image_name ?: "[unknown]");
	return op_pool_format(pool, "[%s]", op_path_base(image_name));
}

const char *op_query_unnamed(struct op_query *query, uint32_t frame, const char *image_name)
{
	const char *image = op_query_placeholder(query, image_name);
	uint64_t start;
	if (!op_symtab_unwind_start(op_query_symtab(query, frame), op_query_address(query, frame),
				    &start))
		return image;
	return op_pool_format(&query->calls->pool, "%.*s+0x%" PRIx64 "]", (int)strlen(image) - 1,
			      image, start);
}

// V8 marks a function's name with the tier that compiled it: "JS:~f", "JS:*f", "LazyCompile:*f".
static const char *without_tier(struct op_query *query, const char *name)
{
	static const char *const tags[] = { "JS:", "LazyCompile:", "Function:",
					    "InterpretedFunction:" };
	for (size_t i = 0; i < OP_ARRAY_LEN(tags); i++) {
		const char *rest = op_text_after(name, tags[i]);
		if (rest)
			return op_pool_format(&query->calls->pool, "JS:%s",
					      rest + strspn(rest, "~^+*'"));
	}
	return name;
}

const char *op_query_call_name(struct op_query *query, uint32_t frame, const struct op_call *call)
{
	const struct op_image *image =
		op_profile_image(&query->profile, op_profile_frame(&query->profile, frame)->image);
	if (!call->name)
		return op_query_unnamed(query, frame, image->name);
	return image->kind == OP_IMAGE_ANON ? without_tier(query, call->name) : call->name;
}
