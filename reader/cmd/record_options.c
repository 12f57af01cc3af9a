// SPDX-License-Identifier: GPL-2.0
#include "cmd/record_options.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cmd/input.h"
#include "run/logs.h"
#include "util/units.h"

#define SPAN_NS_MIN NSEC_PER_SEC
#define AFTER_NS_DEFAULT (2 * NSEC_PER_SEC)
#define NOT_GIVEN UINT64_MAX

static const struct option_values durations = {
	"'%s' is not a time; give seconds above 0, or such as 500ms or 10min", parse_duration, 1,
	INT64_MAX
};
static const struct option_values delays = {
	"'%s' is not a time; give --after such as 0, 500ms or 10s", parse_duration, 0, INT64_MAX
};
/* Less would not hold an empty run. */
static const struct option_values output_sizes = {
	"'%s' is not a size of 64K or more; give such as 100M or 2G", parse_size, 64 << 10,
	UINT64_MAX
};
static const struct option_values buffer_sizes = {
	"'%s' is not a buffer size from 4K to 1G; give such as 64K or 16M", parse_size,
	IOTRACE_BUFFER_MIN, IOTRACE_BUFFER_MAX
};
static const struct option_values join_limits = {
	"'%s' is not a join limit; give a number from 64 to 67108864", parse_count, JOIN_LIMIT_MIN,
	JOIN_LIMIT_MAX
};
static const struct option_values call_counts = {
	"'%s' is not a number of calls; give --stack-every 1 to 1000000000", parse_count, 1,
	IOTRACE_STACK_EVERY_MAX
};
const struct option_values ways_to_attach = {
	"unknown way to attach '%s'; give --attach auto, ftrace or kprobe",
	.words = { "auto", "ftrace", "kprobe" }
};

/* A bare number is seconds, 10m is minutes, and 10M is mebibytes. */
static int set_time_or_size(const char *option, const char *value, uint64_t *ns, uint64_t *bytes)
{
	if (!parse_duration(value, ns))
		return *ns >= SPAN_NS_MIN && *ns <= INT64_MAX ?
			       0 :
			       fail(EINVAL, "%s %s is too short; give a second or more", option,
				    value);
	if (parse_size(value, bytes))
		return fail(EINVAL,
			    "'%s' is neither a time nor a size; give %s such as 10min or 1G", value,
			    option);
	return option_take(&output_sizes, bytes, value);
}

static int set_split(void *target, const char *value)
{
	struct output_options *output = target;

	return set_time_or_size("--split", value, &output->split_ns, &output->split_bytes);
}

static int set_last(void *target, const char *value)
{
	struct flight_options *flight = target;
	int error = set_time_or_size("--last", value, &flight->last_ns, &flight->last_bytes);

	if (error || flight->last_bytes <= flight_max_bytes())
		return error;
	return fail(EINVAL, "--last %s is more than half of this machine's memory; give %s or less",
		    value, format_size(flight_max_bytes()).text);
}

static int add_layers(void *target, const char *name)
{
	do {
		size_t length = strcspn(name, ",");
		unsigned int layer = 0;

		while (strlen(layer_name(layer)) != length ||
		       strncasecmp(name, layer_name(layer), length))
			if (++layer == IOTRACE_LAYER_COUNT)
				return fail(
					EINVAL,
					"unknown layer '%.*s'; give -l some of vfs,block,cache,meta,wait",
					(int)length, name);
		*(uint32_t *)target |= 1U << layer;
		name += length;
	} while (*name++);
	return 0;
}

static int set_probes(void *target, const char *value)
{
	uint32_t *options = target;

	if (!strcmp(value, "classic"))
		*options |= IOTRACE_OPTION_CLASSIC;
	else if (!strcmp(value, "full"))
		*options &= ~IOTRACE_OPTION_CLASSIC;
	else
		return fail(EINVAL, "unknown probes '%s'; give --probes full or classic", value);
	return 0;
}

static int set_no_results(void *options, const char *value)
{
	*(uint32_t *)options |= IOTRACE_OPTION_NO_RESULTS;
	return 0;
}

static int set_all_files(void *options, const char *value)
{
	*(uint32_t *)options |= IOTRACE_OPTION_ALL_FILES;
	return 0;
}

#define AT(member) offsetof(struct record_options, member)

static const struct option_spec specs[] = {
	{ 'o', "output", "DIR", "Make the run directory here (result); - prints the events",
	  option_string, AT(directory) },
	{ 'w', "duration", "SECONDS", "Stop after this long", NULL, AT(output.duration_ns),
	  &durations },
	{ 'a', "all", NULL, "With COMMAND: trace the whole machine while it runs", option_flag,
	  AT(whole_machine) },
	{ 0, "as-root", NULL, "Under sudo: run COMMAND as root, not as you", option_flag,
	  AT(as_root) },
	{ 'p', "pid", "PID", "Only this process, its threads and descendants", option_pids,
	  AT(capture.only) },
	{ 0, "comm", "NAME", "Only threads of this name", option_word, AT(capture.only.comms) },
	{ 0, "cgroup", "PATH", "Only this cgroup and those below it", option_word,
	  AT(capture.only.cgroups) },
	{ 'd', "device", "DEVICE", "Only this disk, partition or mount point", option_word,
	  AT(capture.only.devices) },
	{ 'l', "layers", "LIST", "Some of vfs,block,cache,meta,wait (all)", add_layers,
	  AT(capture.layers) },
	{ 0, "probes", "SET", "full (default), or the nine classic functions", set_probes,
	  AT(capture.options) },
	{ 0, "attach", "HOW", "auto (default), ftrace or kprobe", NULL, AT(capture.attach),
	  &ways_to_attach },
	{ 0, "no-results", NULL, "Leave out return values and call latency", set_no_results,
	  AT(capture.options) },
	{ 0, "all-files", NULL, "Also pipes, sockets, terminals and pseudo file systems",
	  set_all_files, AT(capture.options) },
	{ 0, "stacks", "TIME", "Take the user stack of calls that last this long, such as 10ms",
	  NULL, AT(capture.stack_ns), &durations },
	{ 0, "stack-every", "N", "Take the user stack of one call in N", NULL,
	  AT(capture.stack_every), &call_counts },
	{ 'b', "buffer", "SIZE", "Kernel buffer for each CPU (up to 16M)", NULL,
	  AT(capture.buffer_size), &buffer_sizes },
	{ 0, "no-logs", NULL, "Write the archive alone", option_flag, AT(output.no_logs) },
	{ 0, "split", "TIME|SIZE", "Begin a new run directory each 10min, or each 1G", set_split,
	  AT(output) },
	{ 0, "last", "TIME|SIZE", "Keep this much in memory, and save it at a trigger or SIGUSR1",
	  set_last, AT(output.flight) },
	{ 0, "trigger", "RULE", "latency=200ms or error[=ERRNO], then [,op=OP] [,path=GLOB]",
	  option_trigger, AT(output.flight.rules) },
	{ 0, "after", "TIME", "How long to go on after a trigger, before saving (2s)", NULL,
	  AT(output.flight.after_ns), &delays },
	{ 0, "keep", "SIZE", "With --split or --last: delete the oldest runs past this total", NULL,
	  AT(output.keep_bytes), &output_sizes },
	{ 0, "max-size", "SIZE", "Stop at this total", NULL, AT(output.max_bytes), &output_sizes },
	{ 0, "sync", "SECONDS", "fsync the output this often", NULL, AT(output.sync_ns),
	  &durations },
	{ 0, "metrics", "FILE", "Keep totals here, for Prometheus's node_exporter", option_string,
	  AT(metrics_file) },
	{ 0, "anonymize", NULL, "Replace every name by a keyed hash before it is written",
	  option_flag, AT(anonymize) },
	{ 0, "key-file", "FILE", "With --anonymize: the key, so that names match across traces",
	  option_string, AT(key_file) },
	{ 0, "join-limit", "N", "Ranges of dirty or read-ahead pages to remember (1048576)", NULL,
	  AT(output.join_limit), &join_limits },
	{ 0 },
};

static bool is_replaceable(const char *path)
{
	struct stat status;

	return *path && strcmp(path, "-") && (lstat(path, &status) || S_ISREG(status.st_mode));
}

static bool times_calls(const struct capture_options *capture)
{
	return (capture->layers & (IOTRACE_LAYER_VFS | IOTRACE_LAYER_META)) &&
	       !(capture->options & (IOTRACE_OPTION_CLASSIC | IOTRACE_OPTION_NO_RESULTS));
}

static int check_stacks(const struct capture_options *capture)
{
	if (!takes_stacks(capture))
		return 0;
	if (!times_calls(capture))
		return fail(
			EINVAL,
			"--stacks and --stack-every need calls and their results; leave out -l, --no-results and --probes classic");
#ifdef HAVE_LIBDW
	return 0;
#else
	return fail(ENOTSUP, "this build cannot unwind stacks; install libdw-dev, and build again");
#endif
}

static int check_rule(const struct record_options *options, const struct trigger_rule *rule)
{
	const struct flight_options *flight = &options->output.flight;

	if (!times_calls(&options->capture))
		return fail(
			EINVAL,
			"--trigger %s needs calls and their results; leave out -l, --no-results and --probes classic",
			rule->text);
	if (flight->last_ns && rule->latency_ns >= flight->last_ns)
		return fail(EINVAL,
			    "--trigger %s would miss the start of the call; give a longer --last",
			    rule->text);
	if (rule->glob && options->anonymize)
		return fail(EINVAL, "--trigger %s cannot match anonymized paths; leave out path=",
			    rule->text);
	return 0;
}

static int check_flight(const struct record_options *options)
{
	const struct output_options *output = &options->output;
	const struct flight_options *flight = &output->flight;
	int error = 0;

	if (!is_flight(flight) && (flight->rules.count || flight->after_ns != NOT_GIVEN))
		return fail(EINVAL,
			    "--trigger and --after are for the flight recorder; add --last 30s");
	if (is_flight(flight) && (output->split_ns || output->split_bytes || output->max_bytes ||
				  !strcmp(options->directory, "-")))
		return fail(
			EINVAL,
			"--last saves run directories of its own; leave out --split, --max-size and -o -, and bound them with --keep");
	for (unsigned int i = 0; !error && i < flight->rules.count; i++)
		error = check_rule(options, &flight->rules.list[i]);
	return error;
}

static int check_together(const struct record_options *options, const struct command_line *line)
{
	const struct output_options *output = &options->output;
	bool splits = output->split_ns || output->split_bytes;

	if (line->before_dashes)
		return fail(EINVAL, "unexpected '%s'; put -- before a command to trace",
			    line->operands[0]);
	if (!options->capture.layers)
		return fail(
			EINVAL,
			"--probes classic and --no-results have only vfs, block and cache; give -l some of those");
	if (options->metrics_file && !is_replaceable(options->metrics_file))
		return fail(EINVAL,
			    "--metrics %s: give a plain file, which is replaced again and again",
			    options->metrics_file);
	if (options->key_file && !options->anonymize)
		return fail(EINVAL, "--key-file alone would hide nothing; add --anonymize");
	if (output->keep_bytes && !splits && !is_flight(&output->flight))
		return fail(
			EINVAL,
			"--keep deletes old runs, so needs --split or --last; or use --max-size");
	if (output->keep_bytes && output->keep_bytes < output->split_bytes)
		return fail(EINVAL, "--keep is less than one run of --split; give it more");
	if (!strcmp(options->directory, "-") && (splits || output->no_logs || output->sync_ns))
		return fail(
			EINVAL,
			"--split, --no-logs and --sync need a run directory; give -o one in place of -");
	if (output->command && options->capture.only.pid_count == IOTRACE_FILTER_MAX)
		return fail(EINVAL, "with a command, -p takes at most %d processes",
			    IOTRACE_FILTER_MAX - 1);
	return 0;
}

bool record_options_parse(struct record_options *options, int argc, char **argv, int *status)
{
	struct command_line line = {
		.usage = "[record] [OPTIONS] [-- COMMAND...]",
		.about =
			"Records I/O until Ctrl-C, or until COMMAND ends. Repeats of one filter add up;\n"
			"different filters must all match.",
		.groups = { { specs, options } },
	};

	*options = (struct record_options){ .directory = "result",
					    .output.flight.after_ns = NOT_GIVEN };
	if (!command_parse(&line, argc, argv, status))
		return false;
	options->capture.layers = options->capture.layers ?: IOTRACE_LAYERS_ALL;
	if (options->capture.options & IOTRACE_OPTION_CLASSIC)
		options->capture.layers &= IOTRACE_LAYERS_CLASSIC;
	/* Nothing would say when a metadata call has ended. */
	if (options->capture.options & IOTRACE_OPTION_NO_RESULTS)
		options->capture.layers &= ~IOTRACE_LAYER_META;
	options->output.command = line.operand_count ? line.operands : NULL;
	if (check_together(options, &line) || check_flight(options) ||
	    check_stacks(&options->capture))
		return false;
	if (options->output.flight.after_ns == NOT_GIVEN)
		options->output.flight.after_ns = AFTER_NS_DEFAULT;
	return true;
}
