#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Real programs on a slow disk: nearly all of their time has a name, and only a harmful neighbour
# is blamed. PROGRAMS_RECORDED names what an earlier guest left, for work on the reader alone.
. selftests/analysis/lib.sh

record()
{
	scripts/deps.sh programs
	selftests/machine/programs/prepare.sh "$TMP/programs.tar"
	mkdir "$DIR"
	scripts/vm.sh --kernel "$1" --icount --timeout 1800 --writable "$DIR" --visible "$TMP" \
		--visible "$BUILD" --visible "$(dirname "$IOTRACE_READER")" -- \
		"$PWD/selftests/machine/programs/guest.sh" "$DIR" "$BUILD/$1/iotrace.ko" \
		"$IOTRACE_READER" "$TMP/programs.tar" ext4
}

# little_is_unnamed RUN [OPTIONS...]
little_is_unnamed()
{
	report "$DIR/$1" "${@:2}"
	holds '.reasons | map_values(.ns) | add > 500e6 and (.other // 0) + (.unknown // 0) < 0.02 * add'
}

the_backup_comes_first()
{
	report "$DIR/$1"
	holds '.findings[0] | .id == "neighbour" and .cgroup == "/backup" and .victim_comm == "postgres"'
}

nobody_is_named()
{
	report "$DIR/$1"
	holds 'all(.findings[]; .id != "neighbour" and .cgroup != "/neighbour")'
}

git_is_bound_by_metadata()
{
	report "$DIR/git"
	holds '.findings[0] | .id == "metadata_bound" and .comm == "git"'
}

# totals ROWS: of the JSON on standard input.
totals()
{
	jq -c "$1 | [map(.calls), map(.read_bytes), map(.write_bytes), map(.wait_ns), map(.fsyncs),
		map(.meta_calls), map(.disk_read_bytes), map(.disk_write_bytes) | add]"
}

groupings_add_up_to_what_top_shows()
{
	local key shown requests='(.groups | map(.requests) | add)'

	shown=$("$IOTRACE_READER" top "$DIR/rocksdb" --total --json | totals .groups)
	jq -e 'all(. > 0)' <<<"$shown"
	for key in extension thread; do
		report "$DIR/rocksdb" --by "$key"
		holds '.groups | length > 1'
		assert_equal "$shown" "$(totals .groups <"$TMP/stdout")"
		# A request that two rows share counts in both, so this total depends on the grouping.
		holds --argjson top "$("$IOTRACE_READER" top "$DIR/rocksdb" --total --json --by "$key" |
			jq "$requests")" "$requests == \$top and \$top > 0"
	done
}

kernel=${KERNELS##* }
DIR=${PROGRAMS_RECORDED:-$TMP/runs}
[ -n "${PROGRAMS_RECORDED:-}" ] || tap_test "$kernel: a guest records the programs" record "$kernel"
for run in postgres postgres_harmless postgres_backup postgres_backup_filtered; do
	tap_test "$run: under 2% is other or unknown" little_is_unnamed $run --cgroup /database
done
for run in rocksdb git; do
	tap_test "$run: under 2% is other or unknown" little_is_unnamed $run
done
tap_test "a backup beside PostgreSQL is named first" the_backup_comes_first postgres_backup
tap_test "and in a recording of PostgreSQL alone" the_backup_comes_first postgres_backup_filtered
tap_test "with no neighbour, nobody is" nobody_is_named postgres
tap_test "nor with a harmless one" nobody_is_named postgres_harmless
tap_test "a cold git status is bound by metadata" git_is_bound_by_metadata
tap_test "RocksDB by extension and by thread adds up to top" groupings_add_up_to_what_top_shows
tap_done
