/* SPDX-License-Identifier: GPL-2.0 */
/* Which calls are recorded, and how much of each: the file "options". */
#ifndef _CPS_OPTIONS_H
#define _CPS_OPTIONS_H

#include <linux/bits.h>
#include <linux/sched.h>

#define CPS_MAX_OPTIONS_TEXT 4095
/* How often each of pid=, comm= and below= may be given. */
#define CPS_MAX_CHOICES 8
#define CPS_STOP_NOTE "# stopped at an error: write the options again to go on\n"

enum cps_option {
	CPS_OPTION_RETURNS = BIT(0),
	CPS_OPTION_STRINGS = BIT(1),
	CPS_OPTION_PID = BIT(2),
	CPS_OPTION_COMM = BIT(3),
	CPS_OPTION_BELOW = BIT(4),
	CPS_OPTION_DEPTH = BIT(5),
	CPS_OPTION_MIN_US = BIT(6),
	CPS_OPTION_OVERWRITE = BIT(7),
	CPS_OPTION_STOP_ON_ERROR = BIT(8),
	CPS_STOPPED = BIT(9), /* by that error, until the options are written again */
};

/* A task's name is compared as two words, in which what follows its NUL means nothing. */
struct cps_comm {
	u64 words[2], masks[2];
};

/*
 * The hot path reads these without a lock. There is no pointer among them, so
 * a call that races with a change is at worst chosen by a mixture of both.
 */
struct cps_options {
	u32 flags;
	unsigned int depth;
	u8 below_generation; /* changes with the functions of below=, and is never 0 */
	u64 min_ns;
	/* Each list ends with an entry of zeros. */
	pid_t pids[CPS_MAX_CHOICES + 1];
	struct cps_comm comms[CPS_MAX_CHOICES + 1];
};

extern struct cps_options cps_options;

/* Any context. Returns true to the one caller that stopped the recording. */
bool cps_options_stop(void);

/* Replaces them all, or refuses @text and says why in the kernel log. May sleep. */
int cps_options_set(const char *text);

/* @buffer has CPS_MAX_OPTIONS_TEXT + 1 bytes. */
int cps_options_show(char *buffer);

/* Under cps_level_lock, whenever functions were loaded. */
void cps_options_mark_functions(void);

#endif /* _CPS_OPTIONS_H */
