// SPDX-License-Identifier: GPL-2.0
#include "capture/btf.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <string.h>

/* A parameter's type as a hook declares it. */
struct declared {
	const char *text; /* such as "struct file *", and not terminated */
	size_t length;
};

static const struct btf_type *underlying(const struct btf *btf, __u32 id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	/* The count ends a loop in damaged data. */
	for (int i = 0; i < 32 && type && (btf_is_mod(type) || btf_is_typedef(type)); i++)
		type = btf__type_by_id(btf, type->type);
	return type;
}

static bool is_text(struct declared declared, const char *prefix, const char *name)
{
	return name && declared.length == strlen(prefix) + strlen(name) &&
	       !strncmp(declared.text, prefix, strlen(prefix)) &&
	       !strncmp(declared.text + strlen(prefix), name, strlen(name));
}

static struct declared trimmed(const char *text, size_t length)
{
	for (; length && *text == ' '; length--)
		text++;
	while (length && text[length - 1] == ' ')
		length--;
	return (struct declared){ text, length };
}

/* Compilers spell the integer types differently, so any will do: the caller compares sizes. */
static bool is_type(const struct btf *btf, __u32 id, struct declared declared)
{
	const struct btf_type *type = underlying(btf, id);

	if (!type || !declared.length)
		return false;
	if (declared.text[declared.length - 1] == '*') {
		declared = trimmed(declared.text, declared.length - 1);
		return btf_is_ptr(type) &&
		       (is_text(declared, "", "void") || is_type(btf, type->type, declared));
	}
	if (!strncmp(declared.text, "struct ", strlen("struct ")))
		return (btf_is_struct(type) || btf_is_fwd(type)) &&
		       is_text(declared, "struct ", btf__name_by_offset(btf, type->name_off));
	return btf_is_int(type) || btf_is_any_enum(type);
}

static bool takes(const struct btf *btf, const struct btf_type *function,
		  const struct iotrace_prototype *prototype)
{
	const struct btf_type *type = btf__type_by_id(btf, function->type);
	const char *text = prototype->parameters;

	if (!type || !btf_is_func_proto(type))
		return false;
	for (int i = 0; i < IOTRACE_PARAMETERS_MAX && prototype->sizes[i]; i++) {
		size_t length = strcspn(text, ",");

		if (i >= btf_vlen(type) ||
		    btf__resolve_size(btf, btf_params(type)[i].type) != prototype->sizes[i] ||
		    !is_type(btf, btf_params(type)[i].type, trimmed(text, length)))
			return false;
		text += length + !!text[length];
	}
	return true;
}

bool btf_judge(const char *path, struct iotrace_prototype *prototypes, size_t count)
{
	struct iotrace_prototype *end = prototypes + count;
	struct btf *btf;

	libbpf_set_print(NULL);
	btf = btf__parse_raw(path);
	if (libbpf_get_error(btf))
		return false;
	for (struct iotrace_prototype *prototype = prototypes; prototype < end; prototype++)
		prototype->verdict = IOTRACE_VERDICT_NOT_DESCRIBED;
	/* Static functions can share a name, and then a hook might get any of them. */
	for (__u32 id = 1, types = btf__type_cnt(btf); id < types; id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		const char *name = btf_is_func(type) ? btf__name_by_offset(btf, type->name_off) :
						       NULL;

		for (struct iotrace_prototype *prototype = prototypes; name && prototype < end;
		     prototype++)
			if (*name == *prototype->name && !strcmp(name, prototype->name) &&
			    prototype->verdict != IOTRACE_VERDICT_DIFFERS)
				prototype->verdict = takes(btf, type, prototype) ?
							     IOTRACE_VERDICT_MATCHES :
							     IOTRACE_VERDICT_DIFFERS;
	}
	btf__free(btf);
	return true;
}
