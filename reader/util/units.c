// SPDX-License-Identifier: GPL-2.0
#include "util/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "util/macros.h"

/* Reads digits, and returns what follows them: NULL if there were none, or too many. */
static const char *read_digits(const char *text, uint64_t *value)
{
	if (!isdigit((unsigned char)*text))
		return NULL;
	for (*value = 0; isdigit((unsigned char)*text); text++)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, *text - '0', value))
			return NULL;
	return text;
}

int parse_count(const char *text, uint64_t *count)
{
	text = read_digits(text, count);
	return text && !*text ? 0 : -EINVAL;
}

/* A number, with or without a fraction, times what @scale_of makes of the unit after it. */
static int parse_scaled(const char *text, uint64_t (*scale_of)(const char *), uint64_t *value)
{
	unsigned __int128 numerator = 0, denominator = 1;
	uint64_t whole = 0, scale;

	if (text[0] != '.' || !isdigit((unsigned char)text[1]))
		text = read_digits(text, &whole);
	if (!text)
		return -EINVAL;
	if (*text == '.') {
		for (text++; isdigit((unsigned char)*text); text++) {
			if (denominator >= NSEC_PER_SEC * NSEC_PER_SEC)
				continue;
			numerator = numerator * 10 + (*text - '0');
			denominator *= 10;
		}
	}
	scale = scale_of(text + (*text == ' '));
	if (!scale || __builtin_mul_overflow(whole, scale, value) ||
	    __builtin_add_overflow(*value, (uint64_t)(numerator * scale / denominator), value))
		return -EINVAL;
	return 0;
}

static uint64_t size_scale(const char *unit)
{
	static const char prefixes[] = "KMGT";
	const char *prefix;

	if (!*unit || !strcasecmp(unit, "B"))
		return 1;
	prefix = strchr(prefixes, toupper((unsigned char)*unit++));
	if (!prefix || (*unit && strcasecmp(unit, "B") && strcasecmp(unit, "iB")))
		return 0;
	return 1ULL << (10 * (prefix - prefixes + 1));
}

int parse_size(const char *text, uint64_t *bytes)
{
	return parse_scaled(text, size_scale, bytes);
}

static uint64_t duration_scale(const char *unit)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "", NSEC_PER_SEC },	      { "us", NSEC_PER_USEC },
		{ "ms", NSEC_PER_MSEC },      { "s", NSEC_PER_SEC },
		{ "m", 60 * NSEC_PER_SEC },   { "min", 60 * NSEC_PER_SEC },
		{ "h", 3600 * NSEC_PER_SEC }, { "d", 86400 * NSEC_PER_SEC },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (!strcmp(unit, units[i].name))
			return units[i].ns;
	return 0;
}

int parse_duration(const char *text, uint64_t *ns)
{
	return parse_scaled(text, duration_scale, ns);
}

static struct quantity format_scaled(uint64_t value, unsigned int step, const char *const *units)
{
	struct quantity quantity;
	double scaled = value;

	if (value < step) {
		snprintf(quantity.text, sizeof(quantity.text), "%" PRIu64 " %s", value, *units);
		return quantity;
	}
	for (; scaled >= step && units[1]; units++)
		scaled /= step;
	snprintf(quantity.text, sizeof(quantity.text), "%.1f %s", scaled, *units);
	return quantity;
}

struct quantity format_size(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL };

	return format_scaled(bytes, 1024, units);
}

struct quantity format_duration(uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s", NULL };

	return format_scaled(ns, 1000, units);
}

struct quantity format_count(uint64_t count)
{
	struct quantity quantity;
	char digits[24], *out = quantity.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	*out = '\0';
	return quantity;
}

struct quantity format_date(uint64_t wall_ns, const char *format)
{
	time_t seconds = wall_ns / NSEC_PER_SEC;
	struct quantity quantity;
	struct tm utc;

	strftime(quantity.text, sizeof(quantity.text), format, gmtime_r(&seconds, &utc));
	return quantity;
}
