/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CPS_BENCH_SUBJECT_H
#define _CPS_BENCH_SUBJECT_H

#include <linux/kernel.h>

struct subjects {
	long (*leaf)(long *counter, int step);
	long (*caller)(long *counter, int step);
	long (*wide)(long *counter, int a, int b, int c, int d, int e);
};

extern const struct subjects traced_subjects, plain_subjects;

long bench_callee(long *counter, int step);

#endif /* _CPS_BENCH_SUBJECT_H */
