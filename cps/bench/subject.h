/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CPS_BENCH_SUBJECT_H
#define _CPS_BENCH_SUBJECT_H

#include <linux/kernel.h>

struct subjects {
	long (*leaf)(long *counter, int step);
	long (*caller)(long *counter, int step);
	long (*wide)(long *counter, int a, int b, int c, int d, int e);
	u64 (*nested)(const struct subjects *only);
};

extern const struct subjects traced_subjects, plain_subjects;

long bench_callee(long *counter, int step);
u64 bench_best_time(const struct subjects *only);

#endif /* _CPS_BENCH_SUBJECT_H */
