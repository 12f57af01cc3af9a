// SPDX-License-Identifier: GPL-2.0
#include "capture/prototypes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "capture/btf.h"
#include "util/message.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

/* Those on which the tests compare every prototype with the BTF. */
static bool is_known_series(void)
{
	static const char *const series[] = { "6.1.", "6.12.", "7.3." };
	struct utsname names;

	uname(&names);
	for (size_t i = 0; i < ARRAY_SIZE(series); i++)
		if (!strncmp(names.release, series[i], strlen(series[i])))
			return true;
	return false;
}

static void judge(struct iotrace_prototype *prototypes, size_t count)
{
#ifdef HAVE_LIBBPF
	if (btf_judge(KERNEL_BTF, prototypes, count))
		return;
#endif
	for (size_t i = 0; i < count; i++)
		prototypes[i].verdict = is_known_series() ? IOTRACE_VERDICT_KNOWN_SERIES :
							    IOTRACE_VERDICT_NONE;
}

int prototypes_judge(struct control *control)
{
	struct iotrace_prototype *prototypes = calloc(IOTRACE_HOOKS_MAX, sizeof(*prototypes));
	bool lacks_btf_verdict = false;
	size_t count;
	int error = 0;

	if (!prototypes)
		return out_of_memory();
	for (count = 0; count < IOTRACE_HOOKS_MAX; count++) {
		error = control_prototype(control, count, &prototypes[count]);
		if (error || !prototypes[count].name[0])
			break;
		lacks_btf_verdict |= prototypes[count].verdict == IOTRACE_VERDICT_NONE ||
				     prototypes[count].verdict == IOTRACE_VERDICT_KNOWN_SERIES;
	}
	/* The BTF is megabytes long and does not change, so it is read once for each load. */
	if (!error && lacks_btf_verdict) {
		judge(prototypes, count);
		for (size_t i = 0; !error && i < count; i++)
			error = control_give_verdict(control, i, prototypes[i].verdict);
	}
	free(prototypes);
	return error;
}
