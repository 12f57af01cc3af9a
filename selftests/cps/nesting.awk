# SPDX-License-Identifier: GPL-2.0
#
# Checks a whole trace with a stack of its own for each task and context.

function reject(why)
{
	print "line " NR ": " why ": " $0 >"/dev/stderr"
	failed = 1
	exit 1
}

/^#/ { reject("a loss") }

{
	pid = $3
	sub(/.*-/, "", pid)
	thread = pid " " $4 (pid + 0 ? "" : $2)
	if ($1 + 0 < time[thread])
		reject("time went back")
	time[thread] = $1 + 0

	text = substr($0, index($0, "| ") + 2)
	indent = (match(text, /[^ ]/) - 1) / 2
	text = substr(text, RSTART)
	if (match(text, /^<[0-9]+> /)) {
		indent = substr(text, 2, RLENGTH - 3) + 0
		text = substr(text, RLENGTH + 1)
	}

	if (text ~ /^} /) {
		split(text, word, " ")
		if (stack[thread, --depth[thread]] != word[2])
			reject("not the exit of the innermost call")
		open--
	}
	if (indent != depth[thread] + 0)
		reject("indented for depth " indent)
	if (text ~ / {$/) {
		stack[thread, depth[thread]++] = substr(text, 1, index(text, "(") - 1)
		calls++
		open++
	}
}

END {
	if (!failed)
		print calls + 0, open + 0
}
