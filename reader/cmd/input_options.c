// SPDX-License-Identifier: GPL-2.0
/* The filters of the commands that read a trace. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "cmd/input.h"
#include "util/units.h"

static int too_many(void)
{
	return fail(E2BIG, "a filter takes at most %d values; give fewer", IOTRACE_FILTER_MAX);
}

/* pgrep and pidof give lists. */
int option_pids(void *target, const char *text)
{
	struct selection *selection = target;
	static const char separators[] = "\n, ";
	const char *next = text + strspn(text, separators);

	do {
		size_t length = strcspn(next, separators);
		char number[16] = "";
		uint64_t pid;

		if (length < sizeof(number))
			memcpy(number, next, length);
		if (parse_count(number, &pid) || !pid || pid > INT32_MAX)
			return fail(EINVAL, "'%s' is not a process id; for a name, use --comm",
				    text);
		if (selection->pid_count == IOTRACE_FILTER_MAX)
			return too_many();
		selection->pids[selection->pid_count++] = pid;
		next += length + strspn(next + length, separators);
	} while (*next);
	return 0;
}

int option_word(void *target, const char *word)
{
	struct word_list *list = target;

	if (list->count == IOTRACE_FILTER_MAX)
		return too_many();
	list->words[list->count++] = word;
	return 0;
}

/* Seconds east of UTC, for "Z", "+02", "+0200" or "+02:00". */
static bool parse_zone(const char *text, long *offset)
{
	struct tm zone = { 0 };
	const char *end = strptime(text, "%z", &zone);

	*offset = zone.tm_gmtoff;
	return end && !*end;
}

/* Times in the names of runs are UTC, and so are these unless they give a zone. */
static bool parse_date(const char *text, uint64_t *ns)
{
	static const char *const formats[] = { "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S",
					       "%Y-%m-%dT%H:%M",    "%Y-%m-%d %H:%M",
					       "%Y%m%dT%H%M%S",	    "%Y-%m-%d" };
	uint64_t fraction = 0, unit = NSEC_PER_SEC;
	const char *rest = NULL;
	struct tm date;
	long offset = 0;
	time_t seconds;
	int day;

	for (size_t i = 0; !rest && i < ARRAY_SIZE(formats); i++) {
		date = (struct tm){ 0 };
		rest = strptime(text, formats[i], &date);
	}
	if (!rest)
		return false;
	if (*rest == '.' || *rest == ',')
		while (isdigit((unsigned char)*++rest))
			fraction += (*rest - '0') * (unit /= 10);
	if (*rest && !parse_zone(rest, &offset))
		return false;
	/* timegm() would make March of February the 30th. */
	day = date.tm_mday;
	seconds = timegm(&date) - offset;
	*ns = seconds * NSEC_PER_SEC + fraction;
	return day == date.tm_mday && seconds >= 0 && seconds < (time_t)(UINT64_MAX / NSEC_PER_SEC);
}

static int set_bound(void *target, const char *value)
{
	struct time_bound *bound = target;

	bound->text = value;
	if (!parse_duration(value, &bound->ns))
		bound->kind = BOUND_SINCE_START;
	else if (parse_date(value, &bound->ns))
		bound->kind = BOUND_WALL_CLOCK;
	else
		return fail(
			EINVAL,
			"'%s' is not a time; give seconds from the start, or such as 2026-01-31T14:00:00Z",
			value);
	return 0;
}

#define AT(member) offsetof(struct input, member)

const struct option_spec input_options[] = {
	{ 'd', "device", "DEVICE", "Only this disk or partition: sda1, /dev/sda1 or 8:1",
	  option_word, AT(selection.devices) },
	{ 'p', "pid", "PID", "Only this process and its descendants", option_pids, AT(selection) },
	{ 0, "comm", "NAME", "Only threads of this name", option_word, AT(selection.comms) },
	{ 0, "cgroup", "PATH", "Only this cgroup and those below it", option_word,
	  AT(selection.cgroups) },
	{ 0, "path", "GLOB", "Only these files: '*.log', or a directory such as /var/lib",
	  option_word, AT(selection.paths) },
	{ 0, "from", "TIME", "Begin here: seconds from the start, or ISO 8601", set_bound,
	  AT(selection.from) },
	{ 0, "to", "TIME", "End here", set_bound, AT(selection.to) },
	{ 0 },
};
