/* SPDX-License-Identifier: GPL-2.0 */
/* A chart's axis: its range, and ticks at round values with their labels. */
#ifndef OUTPUT_PLOT_SCALE_H
#define OUTPUT_PLOT_SCALE_H

#include <stdbool.h>

#define SCALE_TICKS_MAX 24

enum scale_unit {
	UNIT_NONE,
	UNIT_PERCENT,
	UNIT_PER_SECOND,
	UNIT_BYTES,
	UNIT_BYTES_PER_SECOND,
	UNIT_SECONDS
};

struct scale {
	double low, high;
	bool logarithmic;
	unsigned int tick_count;
	struct {
		double value;
		char label[48];
	} ticks[SCALE_TICKS_MAX];
};

/* Exactly @low to @high, which is greater, with at most about @ticks ticks. */
void scale_exact(struct scale *scale, double low, double high, enum scale_unit unit, int ticks);
/* From 0 to the first tick that is not below @high. */
void scale_from_zero(struct scale *scale, double high, enum scale_unit unit, int ticks);
/* Whole powers of ten around durations in nanoseconds. */
void scale_durations(struct scale *scale, double low_ns, double high_ns);

/* Where @value lies: 0 at the low end and 1 at the high one, and never outside them. */
double scale_position(const struct scale *scale, double value);

#endif
