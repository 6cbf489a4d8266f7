// The part of --format=json that the HTML page is made of too.
#pragma once

#include <json.h>

/** NULL, which is JSON's null, for NULL. Bytes that are not UTF-8 become the text \xNN. */
struct json_object *op_json_text(const char *text);
