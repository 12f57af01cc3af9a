# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Recognise trouble in a kernel log.

# Print the lines of standard input that begin a warning, oops or hang report.
kernel_complaints()
{
	local starts=(
		'WARNING: ' 'BUG[: ]' 'kernel BUG' 'Oops' 'Internal error' 'Kernel panic'
		'general protection fault' 'Unable to handle kernel' 'UBSAN: '
		'watchdog: BUG' 'INFO: task .* blocked' '(rcu: )?INFO: rcu_.* stall'
		'-+\[ cut here \]' 'list_(add|del) corruption' '\[.* overwritten\]'
	)
	local IFS='|'

	grep -aE "^(<[0-9]+>)?\[[ 0-9.]+\] (${starts[*]})"
}
