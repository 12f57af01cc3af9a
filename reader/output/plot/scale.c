// SPDX-License-Identifier: GPL-2.0
#include "output/plot/scale.h"

#include <math.h>
#include <stdio.h>

#include "util/macros.h"

/* What labels are counted in. */
struct multiple {
	double size;
	char name[16];
};

static struct multiple choose_multiple(double high, enum scale_unit unit)
{
	static const char *const binary[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	struct multiple multiple = { 1, "" };
	size_t power = 0;

	switch (unit) {
	case UNIT_BYTES:
	case UNIT_BYTES_PER_SECOND:
		for (; high >= 2048 * multiple.size && power + 1 < ARRAY_SIZE(binary); power++)
			multiple.size *= 1024;
		snprintf(multiple.name, sizeof(multiple.name), " %s%s", binary[power],
			 unit == UNIT_BYTES ? "" : "/s");
		return multiple;
	case UNIT_PER_SECOND:
		return high >= 10000 ? (struct multiple){ 1000, "k/s" } :
				       (struct multiple){ 1, "/s" };
	case UNIT_PERCENT:
		return (struct multiple){ 1, "%" };
	case UNIT_SECONDS:
		return (struct multiple){ 1, " s" };
	default:
		return multiple;
	}
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double least)
{
	double power = pow(10, floor(log10(least))), ratio = least / power;

	return power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
}

static void add_ticks(struct scale *scale, const struct multiple *multiple, double step)
{
	int decimals = MAX(0, (int)ceil(-log10(step) - 1e-9));
	double first = ceil(scale->low / multiple->size / step - 1e-9);

	for (unsigned int i = 0; i < SCALE_TICKS_MAX; i++) {
		double value = fabs((first + i) * step);

		if (value > scale->high / multiple->size + step * 1e-9)
			break;
		scale->ticks[i].value = value * multiple->size;
		snprintf(scale->ticks[i].label, sizeof(scale->ticks[i].label), "%.*f%s", decimals,
			 value, multiple->name);
		scale->tick_count++;
	}
}

void scale_exact(struct scale *scale, double low, double high, enum scale_unit unit, int ticks)
{
	struct multiple multiple = choose_multiple(high, unit);

	*scale = (struct scale){ .low = low, .high = high };
	add_ticks(scale, &multiple, round_step((high - low) / multiple.size / ticks));
}

void scale_from_zero(struct scale *scale, double high, enum scale_unit unit, int ticks)
{
	struct multiple multiple = choose_multiple(high, unit);
	double top = high > 0 ? high / multiple.size : ticks, step = round_step(top / ticks);

	*scale = (struct scale){ .high = ceil(top / step - 1e-9) * step * multiple.size };
	add_ticks(scale, &multiple, step);
}

void scale_durations(struct scale *scale, double low_ns, double high_ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	int first = floor(log10(MAX(low_ns, 1)));
	int last = MAX(first + 1, (int)ceil(log10(MAX(high_ns, 1))));

	*scale = (struct scale){ pow(10, first), pow(10, last), .logarithmic = true };
	for (int power = first; power <= last; power += DIV_ROUND_UP(last - first, 5)) {
		int unit = MIN(power / 3, 3), i = scale->tick_count++;

		scale->ticks[i].value = pow(10, power);
		snprintf(scale->ticks[i].label, sizeof(scale->ticks[i].label), "%.0f %s",
			 pow(10, power - 3 * unit), units[unit]);
	}
}

double scale_position(const struct scale *scale, double value)
{
	value = MIN(MAX(value, scale->low), scale->high);
	if (scale->logarithmic)
		return log(value / scale->low) / log(scale->high / scale->low);
	return (value - scale->low) / (scale->high - scale->low);
}
