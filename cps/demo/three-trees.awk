# SPDX-License-Identifier: GPL-2.0
#
# Picks the call trees of the first write out of a trace of pblk. The lines of
# different tasks, and of interrupts, come interleaved.

function argument(text, function_name, name)
{
	if (!match(text, function_name "[(][^)]*" name "=#[0-9a-f]+"))
		return ""
	text = substr(text, RSTART, RLENGTH)
	return substr(text, match(text, /#[0-9a-f]+$/))
}

function show(title, text)
{
	if (text == "") {
		print "The trace has no tree for: " title >"/dev/stderr"
		exit 1
	}
	printf "\n%s\n\n%s", title, text
}

/^#/ {
	print >"/dev/stderr"
	next
}

{
	thread = $3 " " $4
	tree[thread] = tree[thread] $0 "\n"
}

/ \| } / {
	text = tree[thread]
	tree[thread] = ""
	if (submitter == "" && text ~ /pblk_write_to_cache/)
		submitter = text
	else if (writer == "" && text ~ /pblk_submit_io_set/)
		writer = text
	else if (completion == "" && text ~ /pblk_end_io_write\(/)
		completion = text
}

END {
	show("1. The submitter copies the data into pblk's write buffer.", submitter)
	show("2. The writer thread maps it to flash, and submits a request.", writer)
	show("3. The device's interrupt completes that request.", completion)
	printf "\nFollow the ids. The write buffer is rb=%s in all three. The request is\n",
		argument(submitter, "pblk_rb_write_entry_user", "rb")
	printf "rqd=%s where it is submitted, and rqd=%s where it completes.\n",
		argument(writer, "pblk_submit_io", "rqd"),
		argument(completion, "pblk_end_io_write", "rqd")
}
