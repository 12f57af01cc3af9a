#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# `make demo`: trace real programs in a guest, then show the results on the host.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../lib/common.sh"

heading()
{
	printf '\n== %s\n' "$*"
}

# The field names, and the first lines of each program's own work.
show_log()
{
	local log=$1 pattern=$2 program

	heading "$log: $(($(wc -l <"$log") - 1)) events"
	head -n 1 "$log"
	for program in sqlite3 tar fio; do
		awk -v comm=" $program " -v pattern="$pattern" \
			'index($0, comm) && $0 ~ pattern { print; if (++n == 2) exit }' "$log"
	done
}

# The report opens with its findings: up to the heading that follows them.
show_findings()
{
	heading "iotrace-reader report $run"
	"$reader" report "$run" --html "$run/report.html" >/dev/null
	"$reader" report "$run" >"$run/report.txt"
	head -n 40 "$run/report.txt"
	heading "The whole report is $run/report.txt, and with charts $run/report.html"
}

# show COMMAND...: of the reader.
show()
{
	heading "iotrace-reader $*"
	"$reader" "$@"
}

show_neighbour()
{
	heading "Now a victim and a culprit: sqlite3 beside a backup, on a slow disk"
	show report result/neighbour/before --brief
	show slow result/neighbour/before -n 1 --op fsync
	heading "The cure: an io.max for the backup's cgroup"
	show diff result/neighbour/before result/neighbour/after --by program
}

[ $# -eq 3 ] || usage "KERNEL MODULE READER"
kernel=$1 module=$2 reader=$3
cd "$ROOT"
mkdir -p result

heading "Booting Debian's Linux $kernel in QEMU"
scripts/vm.sh --kernel "$kernel" --cpus 2 --disk 1G --timeout 900 --writable result \
	--visible "${module%/*}" --visible "${reader%/*}" -- scripts/demo/guest.sh "$module" "$reader"

runs=(result/IO_trace_analysis_*)
run=${runs[-1]}
show_log "$run"/vfs/log/*.log ' (shop\.db|photo[0-9]*|random\.dat) '
show_log "$run"/block/log/*.log .
show_log "$run"/cache/log/*.log MISS
show_findings
show_neighbour
