// SPDX-License-Identifier: GPL-2.0

#include <linux/slab.h>
#include <linux/string.h>
#include <linux/threads.h>

#include "function.h"
#include "held.h"
#include "level.h"
#include "options.h"

#define SEPARATORS " \t\r\n\f\v,"
/* Leaves room for the note that recording has stopped. */
#define MAX_WORDS_TEXT (CPS_MAX_OPTIONS_TEXT - 128)

struct choice {
	struct cps_options options;
	unsigned int pid_count, comm_count, below_count;
	char below[CPS_MAX_CHOICES][CPS_MAX_RULE_NAME + 1];
	char words[MAX_WORDS_TEXT + 1];
};

struct cps_options cps_options __read_mostly;
static struct choice chosen; /* under cps_level_lock */

/* Each of these returns NULL, or what is wrong with @value and the remedy. */
static const char *parse_pid(struct choice *choice, const char *value)
{
	unsigned int pid;

	if (kstrtouint(value, 10, &pid) || !pid || pid > PID_MAX_LIMIT)
		return "give a thread's id, as the trace shows it";
	if (choice->pid_count == CPS_MAX_CHOICES)
		return "at most 8 can be given; choose by comm=";
	choice->options.pids[choice->pid_count++] = pid;
	return NULL;
}

static const char *parse_comm(struct choice *choice, const char *value)
{
	struct cps_comm *comm = &choice->options.comms[choice->comm_count];
	/* The kernel cuts a task's name short in the same way. */
	size_t length = strnlen(value, TASK_COMM_LEN - 1);

	if (choice->comm_count == CPS_MAX_CHOICES)
		return "at most 8 can be given";
	memcpy(comm->words, value, length);
	memset(comm->masks, 0xff, length + 1);
	choice->comm_count++;
	return NULL;
}

static const char *parse_below(struct choice *choice, const char *value)
{
	if (choice->below_count == CPS_MAX_CHOICES)
		return "at most 8 can be given; join some with *";
	if (strscpy(choice->below[choice->below_count++], value, sizeof(choice->below[0])) < 0)
		return "the name is longer than 255 bytes; shorten it with *";
	return NULL;
}

static const char *parse_depth(struct choice *choice, const char *value)
{
	if (kstrtouint(value, 10, &choice->options.depth) || !choice->options.depth)
		return "give a number from 1, which keeps the outermost calls alone";
	return NULL;
}

static const char *parse_min_us(struct choice *choice, const char *value)
{
	unsigned int us;

	if (kstrtouint(value, 10, &us))
		return "give a whole number of microseconds";
	choice->options.min_ns = (u64)us * NSEC_PER_USEC;
	return NULL;
}

static const struct {
	const char *name;
	enum cps_option flag;
	const char *(*parse)(struct choice *choice, const char *value);
} known_words[] = {
	{ "returns", CPS_OPTION_RETURNS },
	{ "strings", CPS_OPTION_STRINGS },
	{ "pid", CPS_OPTION_PID, parse_pid },
	{ "comm", CPS_OPTION_COMM, parse_comm },
	{ "below", CPS_OPTION_BELOW, parse_below },
	{ "depth", CPS_OPTION_DEPTH, parse_depth },
	{ "min_us", CPS_OPTION_MIN_US, parse_min_us },
	{ "overwrite", CPS_OPTION_OVERWRITE },
	{ "stop_on_error", CPS_OPTION_STOP_ON_ERROR },
};

static const char *parse_word(struct choice *choice, const char *word)
{
	const char *equals = strchrnul(word, '=');

	for (int i = 0; i < ARRAY_SIZE(known_words); i++) {
		const char *name = known_words[i].name;

		if (strlen(name) != equals - word || strncasecmp(word, name, equals - word))
			continue;
		choice->options.flags |= known_words[i].flag;
		if (!known_words[i].parse)
			return *equals ? "it takes no value" : NULL;
		if (!*equals || !equals[1])
			return "it needs a value, right after an =";
		return known_words[i].parse(choice, equals + 1);
	}
	return "choose among returns, strings, pid=N, comm=NAME, below=FUNCTION, depth=N, min_us=N, overwrite and stop_on_error";
}

static int parse_words(struct choice *choice, char *text)
{
	size_t length = 0;

	text += str_has_prefix(text, CPS_BYTE_ORDER_MARK);
	while (*(text += strspn(text, SEPARATORS))) {
		const char *error;
		char *word;

		/* The file's own note is a comment, so what is read from it can be written back. */
		if (*text == '#') {
			text = strchrnul(text, '\n');
			continue;
		}
		word = strsep(&text, SEPARATORS);
		error = parse_word(choice, word);
		if (!error && length + strlen(word) >= MAX_WORDS_TEXT)
			error = "there are too many words; give each once";
		if (error) {
			pr_err("options: \"%*pE\": %s. The options are unchanged.\n",
			       (int)strnlen(word, 64), word, error);
			return -EINVAL;
		}
		length += sprintf(choice->words + length, "%s%s", length ? " " : "", word);
		if (!text)
			break;
	}
	return 0;
}

/* @name is a function, or "file.c->function" as the trace has it. Both may have wildcards. */
static bool names_function(const char *name, const struct cps_function *function)
{
	struct cps_rule wanted = cps_rule_for("*", name);
	struct cps_rule own = cps_rule_for(function->path, function->name);
	const char *arrow = strstr(name, "->");

	if (arrow) {
		wanted = cps_rule_for(name, arrow + 2);
		wanted.file.length = arrow - name;
	}
	return cps_rule_covers(&wanted, &own);
}

void cps_options_mark_functions(void)
{
	struct cps_function *function;
	unsigned int matched = 0;
	bool any_loaded = false;

	list_for_each_entry(function, &cps_functions, list) {
		unsigned int matches = 0;

		for (unsigned int i = 0; i < chosen.below_count; i++)
			matches |= names_function(chosen.below[i], function) << i;
		WRITE_ONCE(function->is_root, !!matches);
		matched |= function->loaded_sites ? matches : 0;
		any_loaded |= function->loaded_sites;
	}
	for (unsigned int i = 0; any_loaded && i < chosen.below_count; i++)
		if (!(matched & BIT(i)))
			pr_warn("options: below=%s matches no loaded function; see \"sites\"\n",
				chosen.below[i]);
}

static void apply(struct choice *choice)
{
	struct cps_options *options = &choice->options;
	u32 flags = options->flags;

	options->below_generation = chosen.options.below_generation;
	if (memcmp(choice->below, chosen.below, sizeof(chosen.below)))
		options->below_generation = options->below_generation % U8_MAX + 1;
	chosen = *choice;

	/* The flags come last, so that no filter is switched on before its values are there. */
	cps_options_mark_functions();
	WRITE_ONCE(cps_options.depth, options->depth ?: UINT_MAX);
	WRITE_ONCE(cps_options.below_generation, options->below_generation);
	cps_options.min_ns = options->min_ns;
	memcpy(cps_options.pids, options->pids, sizeof(options->pids));
	memcpy(cps_options.comms, options->comms, sizeof(options->comms));
	/* A call that still sees older values is at worst chosen wrongly. */
	smp_store_release(&cps_options.flags, flags);
}

int cps_options_set(const char *text)
{
	struct choice *choice = kzalloc(sizeof(*choice), GFP_KERNEL);
	char *copy = kstrdup(text, GFP_KERNEL);
	int ret = choice && copy ? parse_words(choice, copy) : -ENOMEM;

	mutex_lock(&cps_level_lock);
	if (!ret && (choice->options.flags & CPS_OPTION_MIN_US))
		ret = cps_held_init();
	if (!ret)
		apply(choice);
	mutex_unlock(&cps_level_lock);
	kfree(copy);
	kfree(choice);
	return ret;
}

bool cps_options_stop(void)
{
	u32 flags = READ_ONCE(cps_options.flags);

	return (flags & (CPS_OPTION_STOP_ON_ERROR | CPS_STOPPED)) == CPS_OPTION_STOP_ON_ERROR &&
	       cmpxchg(&cps_options.flags, flags, flags | CPS_STOPPED) == flags;
}

int cps_options_show(char *buffer)
{
	int length;

	mutex_lock(&cps_level_lock);
	length = sprintf(buffer, "%s\n%s", chosen.words,
			 READ_ONCE(cps_options.flags) & CPS_STOPPED ? CPS_STOP_NOTE : "");
	mutex_unlock(&cps_level_lock);
	return length;
}
