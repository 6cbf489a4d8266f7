// Parsing the words of a profile specification, and the braces of a comparison.
#include "pp/query/spec.h"

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/model/profile.h"
#include "pp/query/moment.h"

typedef struct op_error *parse_fn(struct op_spec *spec, enum op_tag tag, const char *item);
static parse_fn parse_number, parse_image, parse_mode, parse_state, parse_time;

static const struct {
	const char *prefix;
	parse_fn *parse; // Of each item, besides keeping its text.
	bool single; // The value is not a list.
	bool takes_all; // "all" means no filter.
	const char *alias; // Another prefix for the same tag.
} tags[OP_TAG_NONE] = {
	[OP_TAG_ARCHIVE] = { "archive:", .single = true },
	[OP_TAG_SESSION] = { "session:" },
	[OP_TAG_SESSION_EXCLUDE] = { "session-exclude:" },
	[OP_TAG_INPUT] = { "input:" },
	[OP_TAG_IMAGE] = { "image:", parse_image },
	[OP_TAG_LIB_IMAGE] = { "lib-image:", parse_image },
	[OP_TAG_IMAGE_EXCLUDE] = { "image-exclude:", parse_image },
	[OP_TAG_EVENT] = { "event:", .takes_all = true },
	[OP_TAG_EVENT_COUNT] = { "count:", parse_number, .takes_all = true },
	[OP_TAG_UNIT_MASK] = { "unit-mask:", parse_number, .takes_all = true },
	[OP_TAG_CPU] = { "cpu:", parse_number, .takes_all = true },
	[OP_TAG_TID] = { "tid:", parse_number, .takes_all = true },
	[OP_TAG_TGID] = { "tgid:", parse_number, .takes_all = true, .alias = "pid:" },
	[OP_TAG_TIME] = { "time:", parse_time, .single = true },
	[OP_TAG_COMM] = { "comm:" },
	[OP_TAG_CGROUP] = { "cgroup:" },
	[OP_TAG_CONTAINER] = { "container:" },
	[OP_TAG_HOST] = { "host:" },
	[OP_TAG_MODE] = { "mode:", parse_mode, .takes_all = true },
	[OP_TAG_STATE] = { "state:", parse_state, .takes_all = true },
};

static struct op_error *parse_number(struct op_spec *spec, enum op_tag tag, const char *item)
{
	bool hex = op_text_after(item, "0x") || op_text_after(item, "0X");
	uint64_t number;
	if (!op_parse_u64(item, hex ? 16 : 10, &number))
		return op_error_new("expected a number, found '%s'", item);
	op_vec_push(&spec->numbers[tag], number);
	return NULL;
}

static struct op_error *parse_image(struct op_spec *spec, OP_UNUSED enum op_tag tag,
				    const char *item)
{
	op_vec_push(&spec->images, op_strdup(item));
	op_vec_push(&spec->paths, op_path_resolve(item));
	return NULL;
}

// @item is one of @known, and stands for its index there.
static struct op_error *parse_choice(struct op_spec *spec, enum op_tag tag, const char *item,
				     const char *noun, const struct op_strings *known)
{
	for (size_t i = 0; i < known->len; i++) {
		if (op_streq(item, known->at[i])) {
			op_vec_push(&spec->numbers[tag], i);
			return NULL;
		}
	}
	op_autofree char *list = op_text_join(known, ", ");
	return op_error_new("unknown %s '%s'; the %ss are %s", noun, item, noun, list);
}

static struct op_error *parse_mode(struct op_spec *spec, enum op_tag tag, const char *item)
{
	op_autostrings struct op_strings known = { 0 };
	for (enum op_mode mode = 0; mode < OP_MODE_COUNT; mode++)
		op_vec_push(&known, op_strdup(op_mode_name(mode)));
	return parse_choice(spec, tag, item, "mode", &known);
}

static struct op_error *parse_state(struct op_spec *spec, enum op_tag tag, const char *item)
{
	op_autostrings struct op_strings known = { 0 };
	for (enum op_state state = 0; state < OP_STATE_COUNT; state++)
		op_vec_push(&known, op_strdup(op_state_name(state)));
	return parse_choice(spec, tag, item, "state", &known);
}

// Times of day may be in either order: the range may pass midnight.
static bool is_reversed(struct op_moment from, struct op_moment to)
{
	if (from.kind != to.kind || from.kind == OP_MOMENT_OF_DAY)
		return false;
	return from.kind == OP_MOMENT_BEFORE_END ? from.ns < to.ns : from.ns > to.ns;
}

static struct op_error *parse_time(struct op_spec *spec, OP_UNUSED enum op_tag tag,
				   const char *item)
{
	const char *dots = strstr(item, "..");
	if (!dots)
		return op_error_new(
			"expected FROM..TO, as in time:10..20, time:-30.. or time:14:03..14:05");
	op_autofree char *from = op_strndup(item, (size_t)(dots - item));
	OP_TRY(op_moment_parse(from, &spec->from));
	OP_TRY(op_moment_parse(dots + 2, &spec->to));
	if (is_reversed(spec->from, spec->to))
		return op_error_new("the range ends before it starts");
	return NULL;
}

static struct op_error *set_tag(struct op_spec *spec, enum op_tag tag, const char *value)
{
	struct op_strings *items = &spec->items[tag];
	if (!spec->sources_add_up || (tag != OP_TAG_INPUT && tag != OP_TAG_SESSION)) {
		op_strings_free(items); // A later word replaces an earlier one.
		spec->replaced[tag] |= spec->given[tag];
	}
	spec->given[tag] = true;
	op_vec_free(&spec->numbers[tag]);
	if (tags[tag].single)
		op_vec_push(items, op_strdup(value));
	else
		op_text_split(value, ',', items);
	if (tags[tag].takes_all && op_strings_contain(items, "all"))
		op_strings_free(items);

	op_each(item, items) {
		if (!**item)
			return op_error_new("a value is missing");
		if (tags[tag].parse)
			OP_TRY(tags[tag].parse(spec, tag, *item));
	}
	return NULL;
}

static struct op_error *add_word(struct op_spec *spec, const char *word)
{
	bool repeated = op_strings_contain(&spec->words, word);
	op_vec_push(&spec->words, op_strdup(word));
	for (enum op_tag tag = 0; tag < OP_TAG_NONE; tag++) {
		const char *value = op_text_after(word, tags[tag].prefix);
		if (!value && tags[tag].alias)
			value = op_text_after(word, tags[tag].alias);
		if (value && repeated)
			return op_error_new("tag specified more than once: %s", word);
		if (value)
			return op_error_wrap(set_tag(spec, tag, value), "%s", word);
	}
	if (!*word)
		return NULL;
	op_vec_push(&spec->items[OP_TAG_NONE], op_strdup(word));
	return parse_image(spec, OP_TAG_NONE, word);
}

static bool is_brace(const char *word)
{
	return op_streq(word, "{") || op_streq(word, "}") || op_streq(word, "{}");
}

bool op_spec_is_pair(const struct op_strings *words)
{
	op_each(word, words)
		if (is_brace(*word))
			return true;
	return false;
}

struct op_error *op_spec_parse(const struct op_strings *words, struct op_spec *spec)
{
	if (op_spec_is_pair(words))
		return op_error_legacy("differential profiles not allowed");
	op_each(word, words)
		OP_TRY(add_word(spec, *word));
	return NULL;
}

// Give each word the number of its group: 1 or 2, or 0 outside the braces.
static bool number_groups(const struct op_strings *words, struct op_u32s *groups)
{
	uint32_t opened = 0;
	bool inside = false;
	op_each(word, words) {
		if (is_brace(*word)) {
			bool opens = **word == '{';
			if (opens == inside)
				return false;
			opened += opens;
			inside = op_streq(*word, "{");
		}
		op_vec_push(groups, is_brace(*word) ? OP_NONE : inside ? opened : 0);
	}
	return opened == 2 && !inside;
}

static struct op_error *add_group(struct op_spec *spec, const struct op_strings *words,
				  const struct op_u32s *groups, uint32_t group)
{
	memset(spec->given, 0, sizeof(spec->given)); // Braces are meant to override common words.
	for (size_t i = 0; i < groups->len; i++)
		if (groups->at[i] == group)
			OP_TRY(add_word(spec, words->at[i]));
	return NULL;
}

struct op_error *op_spec_parse_pair(const struct op_strings *words, struct op_spec *first,
				    struct op_spec *second)
{
	op_autovec struct op_u32s groups = { 0 };
	if (!number_groups(words, &groups)) {
		op_autofree char *typed = op_text_join(words, " ");
		return op_error_hint(op_error_legacy("invalid profile specification %s ", typed),
				     "A comparison is { FIRST } { SECOND }, each brace a word.");
	}
	OP_TRY(add_group(first, words, &groups, 0));
	OP_TRY(add_group(first, words, &groups, 1));
	OP_TRY(add_group(second, words, &groups, 0));
	return add_group(second, words, &groups, 2);
}

const char *op_spec_archive(const struct op_spec *spec)
{
	return spec->items[OP_TAG_ARCHIVE].len ? spec->items[OP_TAG_ARCHIVE].at[0] : NULL;
}

const char *op_spec_path(const struct op_spec *spec, const char *item)
{
	for (size_t i = 0; i < spec->images.len; i++)
		if (op_streq(spec->images.at[i], item))
			return spec->paths.at[i];
	return item;
}

const char *op_tag_prefix(enum op_tag tag)
{
	return tag == OP_TAG_NONE ? "" : tags[tag].prefix;
}

bool op_tag_takes_list(enum op_tag tag)
{
	return !tags[tag].single;
}

void op_spec_free(struct op_spec *spec)
{
	op_strings_free(&spec->words);
	op_strings_free(&spec->images);
	op_strings_free(&spec->paths);
	for (enum op_tag tag = 0; tag < OP_TAG_COUNT; tag++) {
		op_strings_free(&spec->items[tag]);
		op_vec_free(&spec->numbers[tag]);
	}
}
