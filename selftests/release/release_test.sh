#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What version 0.1.0 did with the traces in data/traces, this reader must still do. Given --update
# and the names of cases, it rewrites their expectations: only for a result that was wrong.
. selftests/tap.sh

HERE=$PWD/selftests/release
DATA=$HERE/data

# run_case NAME OUTPUT ARGUMENT...: leaves all that it made in $TMP/NAME.
run_case()
{
	local status=0

	mkdir "$TMP/$1"
	cd "$TMP/$1" || return
	shift
	"$IOTRACE_READER" "${@:2}" >"$1" 2>"$TMP/stderr" || status=$?
	echo "$status" >status
	[ -s "$1" ] || rm "$1"
	if [ -e replay.log ]; then
		sed -i "s|$(pwd -P)/||" replay.log replay.log.fill
		(cd replay.log.scratch && stat -c '%n %s' -- *) >scratch.log
		rm -r replay.log.scratch
	fi
	# Pages and pictures are for people, and the archive's format is free to change.
	[ ! -e page.txt ] || sed -i '2,$d' page.txt
	[ ! -e plot.svg ] || { head -n 1 plot.svg >plot.txt && rm plot.svg; }
	[ ! -e copy ] || rm copy/*/*.tar.gz
}

still_holds()
{
	run_case "$@"
	cat "$TMP/stderr"
	"$HERE/compare.py" "$DATA/expected/$1" "$TMP/$1"
}

update()
{
	run_case "$@"
	"$HERE/compare.py" --update "$DATA/expected/$1" "$TMP/$1"
}

makes_the_recorded_logs()
{
	local layer

	rm -rf "$TMP/logs"
	"$IOTRACE_READER" logs "$1" -o "$TMP/logs" || [[ $? -eq 3 && $1 == */lossy/* ]]
	for layer in vfs block cache; do
		diff -r "$1/$layer" "$TMP/logs/$layer"
	done
}

# Options are read in order, so --help is reached only if the one before it was accepted.
takes_every_option()
{
	local command spellings values option value

	assert_status 2 "$IOTRACE_READER" "$1" --bogus --help
	while read -r command spellings values; do
		for option in ${spellings//,/ }; do
			for value in ${values:---help}; do
				assert_status 0 "$IOTRACE_READER" "$command" "$option" "$value" --help
			done
		done
	done < <(grep "^$1 " "$DATA/options")
}

# compares FILE SED_SCRIPT STATUS: of a changed copy of an expectation.
compares()
{
	rm -rf "$TMP/changed"
	cp -r "$DATA/expected/${1%%/*}" "$TMP/changed"
	sed -i "$2" "$TMP/changed/${1#*/}"
	assert_status 1 cmp "$DATA/expected/$1" "$TMP/changed/${1#*/}"
	assert_status "$3" "$HERE/compare.py" "$DATA/expected/${1%%/*}" "$TMP/changed"
}

# shellcheck disable=SC2016 # for sed
only_additions_pass()
{
	compares report-full/out.json 's/^"lost":/"added": 1, &/; s/^"title": "/&Reworded /' 0
	compares report-full/out.json 's/^"lost":/"renamed":/' 1
	compares report-full/out.json 's/^"lost": 0/"lost": 1/' 1
	compares report-full/out.json 's/"idle_device"/"other"/' 1
	compares csv-full/csv/vfs.csv 's/$/,added/' 0
	compares csv-full/csv/vfs.csv 's/^/added,/' 1
	compares csv-full/csv/vfs.csv '$d' 1
	compares logs-printed/out.log '$s/$/ /' 1
}

# for_each_case COMMAND...
for_each_case()
{
	local words

	while read -ra words; do
		"$@" "${words[@]/#T\//$DATA/traces/}"
	done < <(grep -v '^#' "$DATA/cases")
}

test_case()
{
	tap_test "$1 is as in the release" still_holds "$@"
}

update_case()
{
	[[ $chosen != *" $1 "* ]] || tap_test "$1 is updated" update "$@"
}

if [ "${1:-}" = --update ]; then
	chosen=" ${*:2} "
	for_each_case update_case
	tap_done
fi
for run in "$DATA"/traces/*/IO_trace_analysis_*; do
	tap_test "the logs of ${run#"$DATA"/traces/}, byte for byte" makes_the_recorded_logs "$run"
done
for_each_case test_case
for command in record check logs report slow top plot export anonymize; do
	tap_test "$command takes every option" takes_every_option "$command"
done
tap_test "the comparison lets additions pass, and nothing else" only_additions_pass
tap_done
