#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# docs/fleet.sql over 100 hosts' exports: DuckDB finds what was planted, and Spark agrees with it.
set -o pipefail
. selftests/analysis/lib.sh

ROOT=$PWD
HOSTS=100

# Each host gets the same recording under another name, and exports it up to another time,
# from the tenth fsync on.
export_hosts()
{
	local start end tenth host

	cd "$TMP" || return
	mkdir files
	tar -C files -xf run/*/raw_trace_*
	read -r start end < <(jq -r '.clocks | "\(.start_ns) \(.end_ns)"' files/manifest.json)
	"$IOTRACE_READER" export run -f csv -o csv
	tenth=$(awk -F , '$4 == "FSYNC" && ++count == 10 { print $2 }' csv/vfs.csv)
	for ((host = 1; host <= HOSTS; host++)); do
		sed -i "s/^host=.*/host=db$host/; s/^run_id=.*/run_id=run$host/" files/trace.info
		(cd files && tar --format=ustar -cf - trace.info records/* manifest.json) | gzip -1 >trace
		"$IOTRACE_READER" export trace -f parquet -o fleet \
			--to "$(((tenth - start + (end - tenth) * host / HOSTS) / 1000000))ms"
	done
}

# questions ENGINE: its views from the manual, the SQL, and a question for each other type.
questions()
{
	sed -n "/^<!-- $1 -->$/,/^<!-- end -->$/s/^    //p" "$ROOT/docs/fleet.md"
	cat "$ROOT/docs/fleet.sql"
	echo "SELECT 'types', count(DISTINCT host), count(DISTINCT path), sum(inode), sum(sector),
		max(wall_ns), count(file_offset), sum(CAST(incomplete AS INT)) FROM block;"
}

duckdb_finds_the_neighbour()
{
	NODE_PATH=$(scripts/tool.sh duckdb)/node_modules
	cd "$TMP" || return
	questions duckdb | NODE_PATH=$NODE_PATH node "$ROOT/selftests/duckdb.cjs" | tee duckdb.txt
	assert_equal 20 "$(grep -c '^db[0-9]*|' duckdb.txt)"
	assert_match "^device\|[0-9]+\|[0-9]+\|$HOSTS$" duckdb.txt
	assert_match '^backup\|shop\|' duckdb.txt
	# It syncs each 512 bytes, and the disk writes a page.
	assert_match '^shop\|[0-9]+\|[0-9]+\|[789](\.[0-9]+)?$' duckdb.txt
	assert_match "^types\|$HOSTS\|" duckdb.txt
}

spark_agrees()
{
	local spark

	spark=$(scripts/tool.sh spark)/env
	cd "$TMP" || return
	questions spark |
		JAVA_HOME=$spark/lib/jvm "$spark/bin/python" "$ROOT/selftests/fleet/spark.py" >spark.txt
	{ cat duckdb.txt; echo 'executors: 2'; } | diff - spark.txt
}

tap_test "a guest records a victim and its neighbour" \
	in_guest "${KERNELS##* }" ../fleet/guest.sh "$TMP/run" --cpus 1
tap_test "$HOSTS hosts are exported" export_hosts
tap_test "DuckDB finds the neighbour" duckdb_finds_the_neighbour
[ $tap_failures -eq 0 ] || tap_done
tap_test "Spark on two executors gives DuckDB's answers" spark_agrees
tap_done
