# SPDX-License-Identifier: GPL-2.0
#
# Turns what `btt -A` prints into lines of DEVICE/TABLE/... VALUE, named as in our JSON.

function emit(keys, first,    count, names, i)
{
	count = split(keys, names, " ")
	for (i = 1; i <= count; i++)
		if (names[i] != "-")
			print device "/" names[i], $(first + i - 1)
}

function phase(name,    i)
{
	for (i = 2; i <= 4; i++)
		sub(/\./, "", $i)
	name = "phases/" name "/"
	emit(name "min_ns " name "avg_ns " name "max_ns " name "n", 2)
}

/^====/ { section = $2 " " $3; next }
{
	device = ""
	if (match($0, /\( *[0-9]+, *[0-9]+\)/)) {
		device = substr($0, RSTART + 1, RLENGTH - 2)
		gsub(/ /, "", device)
		sub(/,/, ":", device)
		$0 = "disk " substr($0, RSTART + RLENGTH)
	}
	gsub(/[|()%]/, " ")
	if ($1 ~ /^(Overall|TOTAL|Average)$/ && $2 ~ /^[0-9]/)
		device = "all"
}
section == "Per Device" && $2 == "MIN" { current = $1 }
section == "All Devices" && $1 ~ /^[A-Z]2[A-Z]$/ { device = "all"; phase($1); next }
/IOs\/Unp/ { section = "Per Unplug" }
device == "" { next }
section == "Per Device" { phase(current) }
section == "Device Overhead" { emit("overhead/Q2G% overhead/G2I% overhead/Q2M% overhead/I2D% overhead/D2C%", 2) }
section == "Device Merge" {
	emit("merges/queued merges/issued merges/ratio merges/min_sectors merges/avg_sectors merges/max_sectors merges/total_sectors", 2)
}
# Its median is no median, and its overall mode is only the commonest of the disks' modes.
section ~ /^Device (Q2Q|D2D)$/ {
	seek = "seeks/" substr(section, 8) "/"
	emit(seek "n " seek "mean" (device == "all" ? "" : " - - " seek "mode_n"), 2)
}
# Overall, it gives the mean of the disks' plugs, and we their sum.
section == "Plug Information" && device != "all" { emit("plugs/unplugs plugs/timer_unplugs plugs/plugged_ratio%", 2) }
section == "Per Unplug" && device != "all" { emit("plugs/requests_per_unplug", 2) }
section == "Active Requests" { emit("merges/active_at_q", 2) }
