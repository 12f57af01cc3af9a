#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Input past the limits of docs/archive.md and docs/report.md. perl, tar and gzip make it.
. selftests/tap.sh

INFO=$'format_version=1\nstamp=20260101_000000\npage_size=4096\nlayers=7\n'

# reader STATUS MESSAGE ARGUMENTS...: with 256 MiB of memory, 5 s of CPU and files of 64 MiB.
reader()
{
	assert_status "$1" prlimit --as=$((256 << 20)) --cpu=5 --fsize=$((64 << 20)) "$READER" "${@:3}"
	assert_match "$2" "$TMP/stderr"
}

refused()
{
	reader "$1" "$2" logs "$TMP/a.tar.gz" -o "$TMP/logs"
	reader "$1" "$2" anonymize "$TMP/a.tar.gz" -o "$TMP/anonymous"
}

# member NAME: of standard input, as the recorder frames it.
member()
{
	mkdir -p "$TMP/files/records"
	cat >"$TMP/files/$1"
	tar -C "$TMP/files" --format=ustar -b 1 -c "$1" | head -c -1024 | gzip -1
}

info()
{
	printf %s "$INFO" | member trace.info
}

ending()
{
	member manifest.json
	head -c 1024 /dev/zero | gzip
}

# segment 'TYPE CPU WORD0 WORD1...'...: each record is the first of its type. WORD0 lacks the type.
segment()
{
	perl -e '
		sub number { my $n = shift; $n < 128 ? chr $n : chr($n & 127 | 128) . number($n >> 7) }
		for (@ARGV) {
			my ($type, $cpu, @words) = map { eval } split;
			print chr($type | 0x40), number($cpu), number(1), chr(2 ** @words - 1);
			print number($_ << 1) for @words;
		}' "$@" | member records/00000001
}

with_records()
{
	{ info; segment "$@"; echo '{}' | ending; } >"$TMP/a.tar.gz"
}

# with_columns LENGTHS BYTES: a segment of format 2, both as perl lists.
with_columns()
{
	{
		INFO=${INFO/=1/=2} info
		perl -e "print pack('V6 C*', $1, $2)" | member records/00000001
		echo '{}' | ending
	} >"$TMP/a.tar.gz"
}

# The good one is an END with its time.
bad_columns()
{
	local lengths

	with_columns 1,1,0,0,0,0 0xba,5
	assert_status 0 "$READER" report "$TMP/a.tar.gz"
	for lengths in 2,0,0,0,0,0 0,2,0,0,0,0 1,0,0,0,0,1 1,0,0,0,0,0 1,2,0,0,0,0 3,0xffffffff,0,0,0,0; do
		with_columns "$lengths" 0xba,5
		refused 3 "is damaged at byte"
	done
}

# About 4 GiB of zeros, in files that are each within the limit.
bomb_of()
{
	head -c 60M /dev/zero | member "$1" >"$TMP/member"
	{ info; for _ in {1..70}; do cat "$TMP/member"; done; } >"$TMP/a.tar.gz"
	refused 3 "more than 64 MiB that is not records"
}

bomb_with_no_archive()
{
	head -c 60M /dev/zero | gzip -1 >"$TMP/member"
	for _ in {1..70}; do cat "$TMP/member"; done >"$TMP/a.tar.gz"
	refused 1 "is not an iotrace archive"
}

huge_file()
{
	mkdir -p "$TMP/huge/records"
	truncate -s 7G "$TMP/huge/records/00000001"
	{ info; tar -C "$TMP/huge" -c records/00000001 | head -c 1M | gzip; } >"$TMP/a.tar.gz"
	refused 3 "a file of more than 64 MiB"
}

huge_page()
{
	{ INFO=${INFO/4096/2097152} info; echo '{}' | ending; } >"$TMP/a.tar.gz"
	refused 1 "damaged trace.info"
}

# TASK is type 2, with its slot in word 0; FILE is 4, with its slot in word 4; END is 58.
slots_and_cpus()
{
	with_records '2 8191 4194303<<32' '4 8191 0 0 0 0 4095' '58 0'
	assert_status 0 prlimit --as=$((256 << 20)) "$READER" logs "$TMP/a.tar.gz" -o "$TMP/logs"
	with_records '2 0 4194304<<32'
	refused 3 "a task slot past"
	with_records '4 0 0 0 0 0 4096'
	refused 3 "a file slot past"
	with_records '2 8192 1<<32'
	refused 3 "is damaged at byte"
}

# MAP is type 19. Its count is word 2, and the log would have a line for each page.
huge_run_of_pages()
{
	with_records '2 0 1<<32|2<<16' '4 0 12<<16 1 1 0100000<<32' '19 0 1<<32 0 1<<50' '58 0'
	reader 1 "run of .* pages" logs "$TMP/a.tar.gz" -o "$TMP/logs"
}

deep_manifest()
{
	{ info; segment '58 0'; head -c 10M /dev/zero | tr '\0' '[' | ending; } >"$TMP/a.tar.gz"
	reader 1 "manifest is not JSON" anonymize "$TMP/a.tar.gz" -o "$TMP/anonymous"
}

# blktrace COUNT DEVICE CPU PAYLOAD: Q events, the Nth on the device that `$_` = N gives.
blktrace()
{
	perl -e 'my ($count, $device, $cpu, $payload) = @ARGV;
		print pack("L2 Q2 L5 S2", 0x65617407, $_, $_, 8 * $_, 4096, 0x110001, 1, eval $device,
			   $cpu, 0, $payload), "\0" x $payload for 1 .. $count' "$@"
}

blktrace_limits()
{
	# shellcheck disable=SC2016 # for perl
	blktrace 5000 '$_ << 20 | $_ >> 12' 0 0 >"$TMP/dump"
	reader 1 "more than 4096 devices" report "$TMP/dump"
	{ blktrace 1 8 0 0; blktrace 1 8 0 65535; } >"$TMP/dump"
	reader 3 "byte 48: this is no blktrace event" report "$TMP/dump"
	{ blktrace 1 8 0 0; blktrace 1 8 8192 0; } >"$TMP/dump"
	reader 3 "byte 48: this is no blktrace event" report "$TMP/dump"
}

tap_test "a gzip bomb that is no archive" bomb_with_no_archive
tap_test "a gzip bomb of unknown files" bomb_of unknown
tap_test "a gzip bomb of manifests" bomb_of manifest.json
tap_test "a file of 7 GiB" huge_file
tap_test "a page of 2 MiB" huge_page
tap_test "the last slots and CPU, and the next" slots_and_cpus
tap_test "columns that do not fit their lengths" bad_columns
tap_test "a run of 2^50 pages" huge_run_of_pages
tap_test "a manifest nested ten million deep" deep_manifest
tap_test "blktrace data with too many devices, or too large a field" blktrace_limits
tap_done
