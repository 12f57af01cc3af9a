# SPDX-License-Identifier: GPL-2.0
#
# Lay out what result.sh printed as one table, with ratios and targets.

function rounded(value, size)
{
	size = value < 0 ? -value : value
	if (unit ~ /^instructions/)
		return size < 0.5 ? "0" : sprintf("%.0f", value)
	return sprintf(size >= 100 || value == int(value) ? "%.0f" : size >= 10 ? "%.1f" : "%.2f", value)
}

function verdict(parts, ceiling)
{
	ceiling = target
	if (split(target, parts, "*") == 2) {
		if (!(parts[2] in values))
			return ""
		ceiling = parts[1] * values[parts[2]]
	}
	return "target " rounded(ceiling) ": " (rounded(values[tools[1]]) + 0 <= ceiling + 0 ? "met" : "MISSED")
}

function print_group(i, ours, ratio, remark)
{
	if (!count)
		return
	printf "\n%s (%s)\n", title, unit
	ours = values[tools[1]]
	for (i = 1; i <= count; i++) {
		ratio = count > 1 && ours > 0 ? sprintf("%.2fx", values[tools[i]] / ours) : ""
		remark = i == 1 && target != "" ? verdict() : ""
		remark = remark (remark != "" && remarks[i] != "" ? "; " : "") remarks[i]
		line = sprintf("  %-36s %10s %8s  %s", tools[i], rounded(values[tools[i]]), ratio, remark)
		sub(/ +$/, "", line)
		print line
	}
}

BEGIN {
	FS = "\t"
}

$1 == "work" {
	print_group()
	title = $2
	unit = $3
	target = $4
	count = 0
	split("", values)
}

$1 == "result" {
	tools[++count] = $2
	values[$2] = $3 + 0
	remarks[count] = $4
}

END {
	print_group()
}
