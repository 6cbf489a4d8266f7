// The part of --format=json that the HTML page is made of too.
#pragma once

#include <json.h>

/** NULL, which is JSON's null, for NULL. Bytes that are not UTF-8 become the text \xNN. */
struct json_object *op_json_text(const char *text);
/** Give @object a member, which takes @value; and return that. @name must outlive @object. */
struct json_object *op_json_add(struct json_object *object, const char *name,
				struct json_object *value);
void op_json_add_number(struct json_object *object, const char *name, uint64_t number);
