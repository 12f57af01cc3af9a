/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Output directories. Root writes here while another user may own them, so below the directory that
 * the user named, no symbolic link is followed and no existing file is written to. Only the owner
 * can read what is made. Errors are reported.
 */
#ifndef RUN_DIRECTORY_H
#define RUN_DIRECTORY_H

#include "trace/info.h"
#include "util/outfile.h"

#define RUN_DIRECTORY_PREFIX "IO_trace_analysis_"
#define ARCHIVE_PREFIX "raw_trace_"
#define ARCHIVE_SUFFIX ".tar.gz"

/* Makes @path and its parents if need be, and checks that it can be written. Gives a descriptor. */
int directory_open(const char *path);

/*
 * Makes a run directory in @parent, called @parent_name, and gives a descriptor. @info's stamp is
 * set to its start, or to the first later second that no other run has. It is later than
 * @previous_stamp, unless that is NULL, so that the names of one recording sort in order.
 */
int directory_create_run(int parent, const char *parent_name, struct trace_info *info,
			 const char *previous_stamp);
/* Deletes the run of that stamp, as far as it holds only what a run does. */
void directory_remove_run(int parent, const char *parent_name, const struct trace_info *info);

/* Makes @path and its parents under @directory, called @name, in place of any file there. */
int directory_create_file(int directory, const char *name, const char *path);
/* The same as a draft, which replaces that file when it is committed. */
int directory_draft_file(struct outfile *file, int directory, const char *name, const char *path);

#endif
