/* SPDX-License-Identifier: GPL-2.0 */
/* A report, ready to be printed in any form. Functions that return an error have reported it. */
#ifndef OUTPUT_REPORT_REPORT_H
#define OUTPUT_REPORT_REPORT_H

#include <stdio.h>

#include "analysis/findings/findings.h"
#include "analysis/heat.h"
#include "analysis/slowest.h"
#include "analysis/timeline.h"
#include "output/report/table.h"
#include "util/buffer.h"

#define REPORT_TABLES_MAX 32

struct report {
	struct summary *summary;
	enum usage_order order;
	size_t row_limit; /* for the tables of usage */
	bool brief; /* stop after those */

	struct findings findings;
	struct table tables[REPORT_TABLES_MAX];
	size_t table_count;
	size_t leading_count; /* of the tables whose place the page gives to its narrowed ones */
};

/* From the first four fields. Call report_free() even if it fails. */
int report_build(struct report *report);
void report_free(struct report *report);

int report_print_text(const struct report *report, FILE *out);
int report_print_json(const struct report *report, FILE *out);
int report_print_html(const struct report *report, const struct timeline *timeline,
		      const struct heat *heat, const struct slowest *slowest, FILE *out);
/* For the page's script. @heat has calls. */
int report_put_calls(struct json_writer *json, const struct summary *summary,
		     const struct heat *heat);
int report_put_flames(struct json_writer *json, const struct stack_times *times);

void report_put_finding(struct json_writer *json, const struct finding *finding);

/* For the files that make the tables. */
struct table *report_table(struct report *report, const char *key, const char *title,
			   const char *note, enum table_shape shape);
void report_add_time_table(struct report *report);
void report_add_site_table(struct report *report);
void report_add_program_tables(struct report *report);
void report_add_disk_tables(struct report *report);
/* The average, three percentiles and the greatest: five cells. */
void table_latencies(struct table *table, enum unit unit, const struct histogram *times);

/* For the printers: sentences, which hold raw names. They set .failed as any buffer does. */
void report_describe_trace(const struct summary *summary, struct buffer *text);
const char *report_when_nothing_found(const struct report *report);
void report_describe_culprit(const struct finding *finding, struct buffer *text);

#endif
