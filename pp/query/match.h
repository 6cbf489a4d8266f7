// Whether an item of a specification matches a name.
#pragma once

#include "pp/query/query.h"

/** For the tags whose items are names, except those of images. @name may be NULL. */
bool op_item_matches(enum op_tag tag, const char *item, const char *name);
/** For the tags of images. Any name that a report prints for @image matches it. */
bool op_item_matches_image(struct op_query *query, const char *item, uint32_t image);
/** The name of @task that @tag selects by; NULL if it has none. */
const char *op_task_name(const struct op_query *query, enum op_tag tag, const struct op_task *task);
