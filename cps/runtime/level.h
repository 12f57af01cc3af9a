/* SPDX-License-Identifier: GPL-2.0 */
/* Which traced code is loaded, and the level of each of its functions. */
#ifndef _CPS_LEVEL_H
#define _CPS_LEVEL_H

#include <linux/mutex.h>

#include "rules.h"

enum cps_level {
	CPS_LEVEL_TARGET = -1, /* the rules decide */
	CPS_LEVEL_OFF,
	CPS_LEVEL_LOG,
	CPS_LEVEL_CONSOLE,
	CPS_LEVEL_BUFFER,
};

struct seq_file;

extern struct mutex cps_level_lock;

/* Any context. */
enum cps_level cps_level_get(void);

/* These may sleep. Before cps_level_init() they only note the choice. */
int cps_level_set(const char *number);
int cps_targets_set(const char *text, size_t size, const char *origin);

int cps_level_show(char *buffer, size_t size);
void cps_targets_show(struct seq_file *file);
void cps_targets_refuse(const struct cps_rule_parser *parser, const char *origin);

int cps_level_init(void);
void cps_level_exit(void);

#endif /* _CPS_LEVEL_H */
