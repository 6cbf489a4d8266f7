// Parsing and making the paths of sample files.
#include "libop/legacy/name.h"

#include <inttypes.h>

#include "libop/base/buffer.h"
#include "libop/base/text.h"

/** End @text at @separator, and return what follows it; NULL if there is none. */
static char *cut_at(char *text, const char *separator)
{
	char *found = strstr(text, separator);
	if (!found)
		return NULL;
	*found = '\0';
	return found + strlen(separator);
}

/** Take the last dot-separated field off @text. */
static const char *pop_field(char *text)
{
	char *dot = strrchr(text, '.');
	if (!dot)
		return "";
	*dot = '\0';
	return dot + 1;
}

static bool parse_u32(const char *text, uint32_t *ret)
{
	uint64_t value = 0;
	bool valid = op_parse_u64(text, 10, &value) && value <= UINT32_MAX;
	*ret = (uint32_t)value;
	return valid;
}

static bool parse_id(const char *text, uint32_t *ret)
{
	*ret = OP_NONE;
	return op_streq(text, "all") || parse_u32(text, ret);
}

static bool parse_image(char *text, struct op_pool *pool, struct op_legacy_image *ret)
{
	if (op_text_after(text, "{root}/") || op_text_after(text, "{kern}/")) {
		ret->root = op_text_after(text, "{root}") ? OP_LEGACY_ROOT : OP_LEGACY_KERN;
		ret->path = op_pool_intern(pool, strchr(text, '/'));
		return true;
	}
	char *region = cut_at(text, "}/");
	// Before regions had labels, the folder was plain {anon}.
	const char *label = op_streq(text, "{anon") ? "anon" : op_text_after(text, "{anon:");
	if (!region || !label)
		return false;
	ret->root = OP_LEGACY_ANON;
	ret->path = op_pool_intern(pool, label);
	return op_parse_u64(pop_field(region), 16, &ret->end) &&
	       op_parse_u64(pop_field(region), 16, &ret->start) && parse_u32(region, &ret->tgid);
}

static bool parse_base(char *base, struct op_pool *pool, struct op_legacy_name *ret)
{
	bool valid = parse_id(pop_field(base), &ret->cpu) && parse_id(pop_field(base), &ret->tid) &&
		     parse_id(pop_field(base), &ret->tgid) &&
		     parse_u32(pop_field(base), &ret->unit_mask) &&
		     op_parse_u64(pop_field(base), 10, &ret->count);
	ret->event = op_pool_intern(pool, base);
	return valid && *base && (ret->cpu == OP_NONE || ret->cpu < OP_NO_CPU);
}

bool op_legacy_name_parse(const char *path, struct op_pool *pool, struct op_legacy_name *ret)
{
	*ret = (struct op_legacy_name){ 0 };
	op_autofree char *app = op_strdup(path);
	char *slash = strrchr(app, '/');
	if (!slash)
		return false;
	*slash = '\0';
	char *image = cut_at(app, "/{dep}/");
	if (!image)
		return false;
	char *callee = cut_at(image, "/{cg}/");
	return parse_image(app, pool, &ret->app) && parse_image(image, pool, &ret->image) &&
	       (!callee || parse_image(callee, pool, &ret->callee)) &&
	       parse_base(slash + 1, pool, ret);
}

static void add_replacing(struct op_buffer *out, const char *text, const char *forbidden)
{
	if (!*text)
		op_vec_push(out, '_');
	for (; *text; text++)
		op_vec_push(out, strchr(forbidden, *text) ? '_' : (uint8_t)*text);
}

static void add_path(struct op_buffer *out, const char *path)
{
	op_autostrings struct op_strings parts = { 0 };
	op_text_split(path, '/', &parts);
	size_t before = out->len;
	op_each(part, &parts) {
		if (!**part || op_streq(*part, "."))
			continue;
		bool special = op_streq(*part, "..") || op_streq(*part, "{dep}") ||
			       op_streq(*part, "{cg}");
		op_buffer_printf(out, "/%s%s", special ? "_" : "", *part);
	}
	if (out->len == before)
		op_buffer_printf(out, "/_");
}

/** For an anonymous region, as far as the tgid. */
static void add_stem(struct op_buffer *out, const struct op_legacy_image *image)
{
	if (image->root == OP_LEGACY_ANON) {
		op_buffer_printf(out, "{anon:");
		add_replacing(out, image->path, "/}");
		op_buffer_printf(out, "}/%" PRIu32, image->tgid);
	} else {
		op_buffer_printf(out, image->root == OP_LEGACY_ROOT ? "{root}" : "{kern}");
		add_path(out, image->path);
	}
}

static void add_image(struct op_buffer *out, const char *marker,
		      const struct op_legacy_image *image)
{
	op_buffer_printf(out, "%s", marker);
	add_stem(out, image);
	if (image->root == OP_LEGACY_ANON)
		op_buffer_printf(out, ".0x%" PRIx64 ".0x%" PRIx64, image->start, image->end);
	op_vec_push(out, '/');
}

static void add_id(struct op_buffer *out, uint32_t id)
{
	if (id == OP_NONE)
		op_buffer_printf(out, ".all");
	else
		op_buffer_printf(out, ".%" PRIu32, id);
}

char *op_legacy_name_format(const struct op_legacy_name *name)
{
	struct op_buffer out = { 0 };
	add_image(&out, "", &name->app);
	add_image(&out, "{dep}/", &name->image);
	if (name->callee.root)
		add_image(&out, "{cg}/", &name->callee);
	add_replacing(&out, name->event, "/.");
	op_buffer_printf(&out, ".%" PRIu64 ".%" PRIu32, name->count, name->unit_mask);
	add_id(&out, name->tgid);
	add_id(&out, name->tid);
	add_id(&out, name->cpu);
	return op_buffer_steal_text(&out);
}

char *op_legacy_jit_object(const struct op_legacy_name *name, const struct op_legacy_image *anon)
{
	struct op_buffer out = { 0 };
	add_image(&out, "", &name->app);
	op_buffer_printf(&out, "{dep}/");
	add_stem(&out, anon);
	op_buffer_printf(&out, ".jo");
	return op_buffer_steal_text(&out);
}
