#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# DuckDB must read from the Parquet export just what it reads from the CSV export.
set -o pipefail
. selftests/tap.sh

TRACES=$PWD/selftests/release/data/traces
RUNNER=$PWD/selftests/duckdb.cjs
NODE_PATH=$(scripts/tool.sh duckdb)/node_modules || exit
export NODE_PATH

duckdb()
{
	node "$RUNNER"
}

export_both()
{
	cd "$(mktemp -d "$TMP/XXXXXX")" || return
	for format in csv parquet; do
		"$IOTRACE_READER" export "$1" -f "$format" -o "$format" || [[ $? -eq 3 && $1 == */lossy ]]
	done
}

# For each table: the rows that only one side has, in their places; then its rows and columns.
comparison()
{
	local csv table

	for csv in csv/*.csv; do
		table=$(basename "$csv" .csv)
		cat <<-EOF
			CREATE OR REPLACE VIEW typed AS
				FROM read_parquet('parquet/$table/*/*/*.parquet', hive_partitioning = false);
			CREATE OR REPLACE TABLE p AS SELECT row_number() OVER () AS place,
				CASE WHEN typeof(COLUMNS(*)) = 'BOOLEAN'
				THEN (COLUMNS(*)::VARCHAR = 'true')::INT::VARCHAR
				ELSE COLUMNS(*)::VARCHAR END FROM typed;
			CREATE OR REPLACE TABLE c AS SELECT row_number() OVER () AS place, *
				FROM read_csv('$csv', header = true, all_varchar = true, delim = ',',
					quote = '"', escape = '"');
			SELECT '$table', (SELECT count(*) FROM (FROM p EXCEPT FROM c)),
				(SELECT count(*) FROM (FROM c EXCEPT FROM p)), (SELECT count(*) FROM p),
				(SELECT string_agg(column_name, ',') FROM (DESCRIBE typed));
		EOF
	done
}

# equals_csv TRACE
equals_csv()
{
	local csv

	export_both "$1"
	comparison | duckdb | grep '|' >answers
	for csv in csv/*.csv; do
		echo "$(basename "$csv" .csv)|0|0|$(($(wc -l <"$csv") - 1))|$(head -n 1 "$csv")"
	done | diff - answers
}

# 140,000 requests by hundreds of threads with awkward names. Sectors span 61 bits, some requests
# fail, and some never end.
many_requests()
{
	perl -e 'srand 1;
		for $i (1 .. 140000) {
			$time += int rand 50000;
			$pid = 1 + int rand 400;
			$sector = $i % 999 ? 8 * int rand 2 ** 20 : 1 << 60 | $i << 3;
			$head = sprintf "8,0 0 $i %d.%09d $pid", $time / 1e9, $time % 1e9;
			print "$head $_ W $sector + 8 [=\xff,\xc3\xa9 $pid]\n" for qw(Q D);
			printf "$head C W $sector + 8 [%d]\n", $i % 77 ? 0 : -5 if $i % 500;
		}'
}

many_row_groups()
{
	local file

	many_requests >"$TMP/many.txt"
	equals_csv "$TMP/many.txt"
	file=$(echo parquet/block/*/*/*)
	(($(stat -c %s "$file") * 10 <= $(stat -c %s csv/block.csv))) || fail "$(ls -l "$file" csv)"
	# The statistics of each row group, against its own rows.
	duckdb >answers <<-EOF
		CREATE VIEW found AS WITH rows AS (SELECT file_row_number // 65536 AS id, *
				FROM read_parquet('$file', file_row_number = true, hive_partitioning = false))
			$(for column in sector error origin_comm inode incomplete; do
				echo "SELECT id, '$column', min($column)::VARCHAR, max($column)::VARCHAR,
					count(*) - count($column) FROM rows GROUP BY id"
			done | sed '3~2s/^/UNION ALL /');
		SELECT count(*) FROM (FROM found INTERSECT SELECT row_group_id, path_in_schema,
			stats_min_value, stats_max_value, stats_null_count FROM parquet_metadata('$file'));
		SELECT typeof(time_ns), typeof(sector), typeof(path), typeof(incomplete) FROM '$file' LIMIT 1;
	EOF
	assert_equal $'15\nBIGINT|UBIGINT|VARCHAR|BOOLEAN' "$(cat answers)"
	assert_status 1 "$IOTRACE_READER" export "$TMP/many.txt" -f parquet -o parquet
	assert_match 'may be of another trace' "$TMP/stderr"
}

runs_share_a_directory_and_count_once()
{
	local run

	cd "$(mktemp -d "$TMP/XXXXXX")" || return
	for run in "$TRACES"/split/* "$TRACES"/split/*; do
		"$IOTRACE_READER" export "$run" -f parquet -o fleet
	done
	grep -h ' WRITE ' "$TRACES"/split/*/vfs/log/* >writes
	assert_equal "guest|2026-12-26|$(wc -l <writes)" \
		"$(duckdb <<<"SELECT host, date, count(*) FROM 'fleet/vfs/*/*/*.parquet'
			WHERE op = 'WRITE' GROUP BY ALL")"
	assert_equal 5 "$(find fleet/vfs -type f | wc -l)"
}

names_from_the_trace_stay_inside_the_directory()
{
	cd "$(mktemp -d "$TMP/XXXXXX")" || return
	tar -xf "$TRACES"/full/*/raw_trace_*
	sed -i 's,^host=.*,host=../a b,; s,^run_id=.*,run_id=../../../../x,' trace.info
	tar --format=ustar -czf trace trace.info records/* manifest.json
	"$IOTRACE_READER" export trace -f parquet -o out
	assert_equal 'out/vfs/host=..%2Fa%20b/date=2026-12-26/..%2F..%2F..%2F..%2Fx.parquet' \
		"$(find out/vfs -type f)"
	assert_equal '../a b' "$(duckdb <<<"SELECT DISTINCT host FROM 'out/vfs/*/*/*.parquet'")"
}

for trace in full classic lossy blktrace/vda; do
	tap_test "equals the CSV: $trace" equals_csv "$TRACES/$trace"
done
tap_test "many row groups, with their statistics" many_row_groups
tap_test "runs share a directory, and count once" runs_share_a_directory_and_count_once
tap_test "names from the trace stay inside the directory" \
	names_from_the_trace_stay_inside_the_directory
tap_done
