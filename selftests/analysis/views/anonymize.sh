# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The anonymize command's and option's part of views_test.sh.

# Every byte of a run, and of all that can be made from it: the archive's encoding may split a name.
spill()
{
	local dir

	dir=$(mktemp -d "$TMP/spill.XXXXXX")
	reader export "$1" --format csv -o "$dir"
	reader report "$1" --json
	(cd "$1" && find . && find . -type f -exec zcat -f {} +)
	cat "$dir"/*
}

assert_no_secrets()
{
	assert_no_match "Secret|/mnt|/usr|kworker|vda|conv=fsync|$(cat "$RUNS/boot_id")" "$1"
}

the_command_leaves_no_name()
{
	local word

	spill "$RUNS/SecretPlain" >"$TMP/plain"
	for word in Secret{Host,Mount,Dir,File,Tool,Group} conv=fsync "$(cat "$RUNS/boot_id")"; do
		assert_match "$word" "$TMP/plain"
	done
	reader anonymize "$RUNS/SecretPlain" -o "$TMP/shared" --key-file "$RUNS/SecretKey"
	spill "$TMP/shared" >"$TMP/hidden"
	assert_no_secrets "$TMP/hidden"
	assert_equal "$(cd "$RUNS/SecretPlain" && find . | sort)" "$(cd "$TMP/shared" && find . | sort)"
}

the_recorder_writes_no_name()
{
	spill "$RUNS/SecretHidden" >"$TMP/hidden"
	assert_no_secrets "$TMP/hidden"
	assert_match ' FSYNC [0-9]+ [a-z2-7]{12} [a-z2-7]{12} ' "$TMP/hidden"
	assert_no_secrets "$RUNS/hidden.txt"
	assert_match ' FSYNC [0-9]+ [a-z2-7]{12} [a-z2-7]{12} ' "$RUNS/hidden.txt"
}

# figures TRACE: all that analysis says, less the names.
figures()
{
	local dir

	dir=$(mktemp -d "$TMP/figures.XXXXXX")
	reader report "$1" --json | jq -c 'paths(numbers) as $path | [$path, getpath($path)]'
	reader slow "$1" -n 100 --json | jq -c '[.. | numbers]'
	reader export "$1" --format csv -o "$dir"
	sqlite3 :memory: ".import --csv $dir/block.csv block" 'SELECT request_id, op_id, class, sector,
		bytes, origin_pid, inode, file_offset, queue_ns, device_ns FROM block'
	cut -d , -f 1-3 "$dir/waits.csv"
	jq -c '[.complete, .events, .lost, .gaps, [.audit | .. | numbers]]' "$1"/*/manifest.json
}

analysis_gives_the_same_figures()
{
	local run

	for run in fio fsync; do
		reader anonymize "$RUNS/$run" -o "$TMP/same-$run"
		figures "$RUNS/$run" >"$TMP/before"
		figures "$TMP/same-$run" >"$TMP/after"
		assert_match '\|journal\|' "$TMP/before"
		diff "$TMP/before" "$TMP/after"
	done
}

# lines TRACE [FILTERS]: the VFS and block logs, less the names.
lines()
{
	rm -rf "$TMP/lines"
	reader logs "$@" -o "$TMP/lines"
	cut -d ' ' -f 1-3,6- "$TMP"/lines/vfs/log/*
	cut -d ' ' -f 1,5-8,10 "$TMP"/lines/block/log/*
}

filters_keep_what_they_keep_when_reading()
{
	local run filter writer

	writer=$(reader slow "$RUNS/fio" --op fsync --json | jq -e '.operations[0].pid')
	while read -r run filter; do
		rm -rf "$TMP/part"
		# shellcheck disable=SC2086 # a list of words
		reader anonymize "$RUNS/$run" $filter -o "$TMP/part"
		# shellcheck disable=SC2086
		lines "$RUNS/$run" $filter >"$TMP/wanted"
		assert_match ' REQ_OP_WRITE ' "$TMP/wanted"
		[ "$(lines "$RUNS/$run" | wc -l)" -gt "$(wc -l <"$TMP/wanted")" ] ||
			fail "$filter left nothing out"
		lines "$TMP/part" | diff "$TMP/wanted" -
		assert_equal "$(grep -cE '^[0-9]+ [A-Z]+ ' "$TMP/wanted")" \
			"$(jq .events.vfs "$TMP"/part/*/manifest.json)"
	done <<-EOF
		fio -p $writer
		fio --to $(reader report "$RUNS/fio" --json | jq '.trace.duration_ns / 1e6 * 0.8 | floor')ms
		SecretPlain --comm SecretTool
		SecretPlain -d vda
		fsync --from $(reader report "$RUNS/fsync" --json | jq '.trace.duration_ns / 2e6 | floor')ms
	EOF
	assert_status 1 reader anonymize "$RUNS/one" -d sdz -o "$TMP/no-such-disk"
	assert_match "no device 'sdz'" "$TMP/stderr"
}

# synced TRACE: the names that go with its one fsync.
synced()
{
	reader slow "$1" --op fsync --json | jq -er '"\(.host) \(.operations[0].comm) \(.operations[0].path)"'
}

one_key_gives_one_set_of_names()
{
	reader anonymize "$RUNS/SecretPlain" -o "$TMP/keyed" --key-file "$RUNS/SecretKey"
	reader anonymize "$RUNS/SecretPlain" -o "$TMP/random1"
	reader anonymize "$RUNS/SecretPlain" -o "$TMP/random2"
	synced "$TMP/keyed" >"$TMP/keyed.names"
	assert_match '^[a-z2-7]{12} [a-z2-7]{12} (/[a-z2-7]{12}){4}$' "$TMP/keyed.names"
	assert_equal "$(cat "$TMP/keyed.names")" "$(synced "$RUNS/SecretHidden")"
	assert_equal 3 "$(for run in keyed random1 random2; do synced "$TMP/$run"; done | sort -u | wc -l)"
}

anonymize_refuses_bad_input_and_keeps_a_cut_in_sight()
{
	local archive

	assert_status 1 reader anonymize "$RUNS/one" -o "$TMP/never" --key-file "$TMP/absent"
	assert_match 'cannot read the key file' "$TMP/stderr"
	assert_status 1 reader anonymize "$RUNS/one" -o "$TMP/never" --key-file /dev/null
	assert_status 1 reader anonymize "$TMP/absent" -o "$TMP/never"
	assert_status 2 reader anonymize "$RUNS/one"
	assert_status 2 reader record --key-file "$RUNS/SecretKey" -o "$TMP/never"
	[ ! -e "$TMP/never" ]

	archive=$(echo "$RUNS"/fio/*/*.tar.gz)
	head -c $(($(stat -c %s "$archive") * 3 / 4)) "$archive" >"$TMP/cut.tar.gz"
	assert_status 3 reader anonymize "$TMP/cut.tar.gz" -o "$TMP/cut-shared"
	assert_status 3 reader slow "$TMP/cut-shared"
	assert_equal false "$(jq .complete "$TMP"/cut-shared/*/manifest.json)"
}

tap_test "anonymize leaves no name" the_command_leaves_no_name
tap_test "--anonymize writes no name" the_recorder_writes_no_name
tap_test "analysis gives the same figures without the names" analysis_gives_the_same_figures
tap_test "anonymize keeps what its filters keep when reading" filters_keep_what_they_keep_when_reading
tap_test "one key gives one set of names" one_key_gives_one_set_of_names
tap_test "anonymize refuses bad input, and keeps a cut in sight" \
	anonymize_refuses_bad_input_and_keeps_a_cut_in_sight
