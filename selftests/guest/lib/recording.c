// SPDX-License-Identifier: GPL-2.0
#include "recording.h"

#include <glob.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <sys/wait.h>

#define TABLES "/mnt/scratch/tables"

static pid_t reader;
static const char *output = OUTPUT;
static sqlite3 *database;
static bool exported;

void recording_output(const char *directory)
{
	output = directory;
	sqlite3_close(database);
	database = NULL;
	exported = false;
}

static void execute(long command)
{
	execl("/bin/sh", "sh", "-c", (char *)command, NULL);
	must(false);
}

pid_t recording_start(const char *options)
{
	char *command = strdup(text("exec " READER " -o " OUTPUT " %s 2>" READER_ERRORS, options));

	if (!access(OUTPUT, F_OK))
		run("rm -r " OUTPUT);
	recording_output(OUTPUT);
	write_file(READER_ERRORS, "");
	reader = spawn("sh", execute, (long)command);
	while (!count_lines(READER_ERRORS, "Tracing")) {
		siginfo_t ended = { 0 };

		waitid(P_PID, reader, &ended, WEXITED | WNOHANG | WNOWAIT);
		if (ended.si_pid && !count_lines(READER_ERRORS, "Tracing"))
			give_up(read_file(READER_ERRORS), __FILE__, __LINE__);
		usleep(50000);
	}
	return reader;
}

int recording_wait(void)
{
	int status;

	must(waitpid(reader, &status, 0) == reader);
	if (status)
		run("sed 's/^/# /' " READER_ERRORS);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int recording_stop(void)
{
	must(!kill(reader, SIGINT));
	return recording_wait();
}

long count_paths(const char *pattern)
{
	glob_t found = { 0 };

	glob(pattern, 0, NULL, &found);
	return found.gl_pathc;
}

char *only_path(const char *pattern)
{
	glob_t found = { 0 };

	if (glob(pattern, 0, NULL, &found) || found.gl_pathc != 1)
		give_up(text("one match for %s", pattern), __FILE__, __LINE__);
	return found.gl_pathv[0];
}

char *run_directory(void)
{
	return only_path(text("%s/IO_trace_analysis_[0-9]*_[0-9]*", output));
}

char *log_of(const char *layer)
{
	return only_path(text("%s/%s/log/%s_trace_*.log", run_directory(), layer, layer));
}

static sqlite3_stmt *prepare(const char *query)
{
	sqlite3_stmt *statement;

	if (sqlite3_prepare_v2(database, query, -1, &statement, NULL))
		give_up(text("%s: %s", query, sqlite3_errmsg(database)), __FILE__, __LINE__);
	return statement;
}

static void finish(sqlite3_stmt *statement)
{
	must(sqlite3_step(statement) == SQLITE_DONE);
	sqlite3_finalize(statement);
}

/* Every line must have as many fields as the first. The tests' names need no CSV quoting. */
static void load_table(const char *table, const char *path, const char *separator)
{
	char *rest = read_file(path), *line = strsep(&rest, "\n");
	const char *columns = "", *marks = "";
	sqlite3_stmt *insert;
	int count = 0;

	for (char *name; (name = strsep(&line, separator)); count++) {
		columns = strdup(text("%s%s\"%s\" NUMERIC", columns, count ? "," : "", name));
		marks = strdup(text("%s%s?", marks, count ? "," : ""));
	}
	finish(prepare(text("CREATE TABLE %s(%s)", table, columns)));
	insert = prepare(text("INSERT INTO %s VALUES(%s)", table, marks));
	finish(prepare("BEGIN"));
	while ((line = strsep(&rest, "\n")) && *line) {
		int column = 0;

		for (char *cell; (cell = strsep(&line, separator));)
			sqlite3_bind_text(insert, ++column, *cell ? cell : NULL, -1, SQLITE_STATIC);
		must(column == count && sqlite3_step(insert) == SQLITE_DONE);
		sqlite3_reset(insert);
	}
	sqlite3_finalize(insert);
	finish(prepare("COMMIT"));
}

static void load(const char *table)
{
	const char *suffix = strstr(table, "_log");

	if (!strcmp(table, "manifest")) {
		sqlite3_stmt *create = prepare("CREATE TABLE manifest AS SELECT ? AS json");

		sqlite3_bind_text(create, 1, read_file(text("%s/manifest.json", run_directory())),
				  -1, free);
		finish(create);
	} else if (suffix) {
		load_table(table, log_of(text("%.*s", (int)(suffix - table), table)), " ");
	} else {
		int status = exported ?
				     0 :
				     status_of("rm -rf " TABLES "; " READER
					       " export %s --format csv -o " TABLES " 2>/dev/null",
					       run_directory());

		must(status == 0 || status == 3);
		exported = true;
		load_table(table, text(TABLES "/%s.csv", table), ",");
	}
}

/* Tables are loaded as they are first asked for: the guest is slow, and some are large. */
static char *ask(const char *format, va_list arguments)
{
	static const char missing[] = "no such table: ";
	sqlite3_stmt *statement;
	char *query, *value = NULL;

	must(vasprintf(&query, format, arguments) >= 0);
	must(database || !sqlite3_open(":memory:", &database));
	while (sqlite3_prepare_v2(database, query, -1, &statement, NULL) &&
	       !strncmp(sqlite3_errmsg(database), missing, strlen(missing)))
		load(strdup(sqlite3_errmsg(database) + strlen(missing)));
	if (!statement)
		prepare(query);
	if (sqlite3_step(statement) == SQLITE_ROW && sqlite3_column_text(statement, 0))
		value = strdup((const char *)sqlite3_column_text(statement, 0));
	sqlite3_finalize(statement);
	free(query);
	return value;
}

long sql(const char *format, ...)
{
	va_list arguments;
	char *value;

	va_start(arguments, format);
	value = ask(format, arguments);
	va_end(arguments);
	return value ? strtol(value, NULL, 10) : -1;
}

char *sql_text(const char *format, ...)
{
	va_list arguments;
	char *value;

	va_start(arguments, format);
	value = ask(format, arguments);
	va_end(arguments);
	return value ?: "NULL";
}

long in_manifest(const char *path)
{
	return sql("SELECT json_extract(json, '$.%s') FROM manifest", path);
}

long in_audit(const char *disk, const char *path)
{
	return sql("SELECT json_extract(value, '$.%s') FROM manifest, "
		   "json_each(manifest.json, '$.audit.devices') WHERE value ->> 'name' = '%s'",
		   path, disk);
}
