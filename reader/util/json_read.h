/* SPDX-License-Identifier: GPL-2.0 */
/* json-c, which reads JSON for us. One of its types has the name of a function in util/json.h. */
#ifndef UTIL_JSON_READ_H
#define UTIL_JSON_READ_H

#define json_bool json_c_bool
#include <json-c/json.h>
#undef json_bool

/* "" if @object, which may be NULL, has no such text. */
static inline const char *json_text_of(json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key)) ?: "";
}

#endif
