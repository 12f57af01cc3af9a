// SPDX-License-Identifier: GPL-2.0
/* The functions that lose most by being traced: they had no frame, and one had a tail call. */

#include <linux/module.h>

#include "subject.h"

static long leaf(long *counter, int step)
{
	return *counter += step;
}

static long caller(long *counter, int step)
{
	return bench_callee(counter, step + 1);
}

static long wide(long *counter, int a, int b, int c, int d, int e)
{
	return *counter += a + b + c + d + e;
}

static u64 nested(const struct subjects *only)
{
	return bench_best_time(only);
}

const struct subjects SUBJECTS = { leaf, caller, wide, nested };
