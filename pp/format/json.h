// The parts of --format=json that other outputs are made of too. The caller owns what they return.
#pragma once

#include <json.h>

#include "pp/query/group.h"

/** NULL, which is JSON's null, for NULL. Bytes that are not UTF-8 become the text \xNN. */
struct json_object *op_json_text(const char *text);
struct json_object *op_json_value(struct op_value value);
/** The array of the selected events, with their totals and what those leave out. */
struct json_object *op_json_events(const struct op_query *query,
				   const struct op_event_totals *totals);
/** Add a member whose @name outlives @object. It takes @value. */
void op_json_add(struct json_object *object, const char *name, struct json_object *value);
/** Write @object on one line, without a newline, and release it. */
void op_json_put(struct json_object *object, FILE *out);
