# SPDX-License-Identifier: GPL-2.0
#
# Show the framed TAP output of programs.sh, count it, and give the verdict.
# Only a program that plans tests, runs them all and exits with 0 is trusted.

function show(line)
{
	print line
	fflush()
}

function fail(what)
{
	failures[++failed] = program ": " what
}

function fail_program(why)
{
	show("not ok - " program ": " why)
	fail(why)
}

function finish(status)
{
	if (status == "")
		fail_program("did not finish")
	else if (status == 124)
		fail_program("timed out")
	else if (status != 0 && failed == failed_before && !(status == 4 && skipped_whole))
		fail_program("exited with status " status)
	else if (planned == "")
		fail_program("printed no plan")
	else if (ran != planned)
		fail_program("ran " ran " of " planned " tests")
	else if (!ran && !skipped_whole)
		fail_program("has no tests")
	running = 0
}

/^@@ begin / {
	if (running)
		finish("")
	program = $3 " " $4
	running = 1
	ran = skipped_whole = 0
	planned = ""
	failed_before = failed
	show("== " program)
	next
}

/^@@ kernel / {
	fail_program("the kernel said " substr($0, 11))
	next
}

/^@@ end / {
	finish($3)
	times[++programs] = sprintf("%5d s, %4d s of CPU: %s", $4, $5, program)
	next
}

/^@@ fail / {
	if (running)
		finish("")
	program = $3
	fail_program(substr($0, length($3) + 10))
	next
}

running && /^1\.\.[0-9]+/ {
	planned = substr($1, 4) + 0
	if (!planned && toupper($0) ~ /# SKIP/) {
		skipped_whole = 1
		skipped++
		show($0)
	}
	next
}

running && /^(not )?ok( |$)/ {
	ran++
	if (/^not/)
		fail(substr($0, 8))
	else if (toupper($0) ~ /# (SKIP|XFAIL)/)
		skipped++
	else
		passed++
}

running && /^Bail out!/ {
	fail($0)
}

# What the harness says beside its result lines repeats them.
/^$|^TAP version|^# +(RUN|OK|FAIL) |^# (Starting [0-9]|PASSED:|FAILED:|Totals:)/ {
	next
}

{
	show($0)
}

END {
	if (running)
		finish("")
	show("")
	for (i = 1; i <= programs; i++)
		print times[i] | "sort -rn"
	close("sort -rn")
	for (i = 1; i <= failed; i++)
		print "FAILED " failures[i]
	printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
	exit failed || !passed
}
