/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CPS_BENCH_SUBJECT_H
#define _CPS_BENCH_SUBJECT_H

#include <linux/kernel.h>

enum { SUBJECT_LEAF, SUBJECT_CALLER, SUBJECT_COUNT };

struct subjects {
	long (*call[SUBJECT_COUNT])(long *counter, int step);
};

extern const struct subjects traced_subjects, plain_subjects;

long bench_callee(long *counter, int step);

#endif /* _CPS_BENCH_SUBJECT_H */
