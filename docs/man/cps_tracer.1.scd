cps_tracer(1)

# NAME

cps_tracer - instrument a kernel driver's functions, and explain their trace

# SYNOPSIS

*cps_tracer* [*-n*] [*-v*] [*--no-returns*] [*file:*]_PATTERN_... [*type:in*|*type:rm*|*rm*]

*cps_tracer* *--errors*|*--profile*|*--folded*|*--chrome* _TRACE_

*cps_tracer* *--check* _TARGETS_

# DESCRIPTION

Puts a trace macro into every function of the C files named, wraps the value of
each *return*, and adds what their build needs. The driver then builds with its usual command, which also builds
the runtime, _cps-runtime/cps.ko_. With *type:rm* or *rm* it takes all that out
again, and keeps the edits made in between.

Arguments come in any order, expanded by the shell or not. Only _\*.c_ files are
taken, and \*\*/ stands for any directories. *type:insert* and *type:remove* serve
too. Line numbers do not move, and files are replaced atomically. Functions
that are skipped are named, with the reason. A file that cannot be parsed is
named with its line, and left untouched.

A _TRACE_ is a saved copy of _trace_, a kernel log, or *-* for standard input.

# OPTIONS

*-n*, *--dry-run*
	Say what would be done, and change nothing.

*-v*, *--verbose*
	Name every function.

*--no-returns*
	Leave return statements as they are. Calls then show no values.

*--errors* _TRACE_
	For each outermost call that failed, print the path to the function and
	line where its error began. Needs the run-time option *returns*.

*--profile* _TRACE_
	Print each function's calls, its total, own, mean and longest time, and
	how many calls failed.

*--chrome* _TRACE_
	Print a timeline as JSON, for Perfetto or chrome://tracing.

*--folded* _TRACE_
	Print each stack with its own nanoseconds, for flame graphs.

*--check* _TARGETS_
	Print a target file's rules as the runtime would read them, and warn of
	those that are shadowed.

*--help*, *--version*

# TARGET FILE

Injection writes _cps_target.txt_ beside the sources. The first line that
matches a function decides its level; with none, it is 0.

```
LEVEL 0
inode.c fat_get_block
LEVEL 3
inode.c *
```

Level 0 records nothing, and level 3 into the buffer. Level 1 also prints to the
kernel log, and level 2, the default, to the console as well.

# RUN-TIME OPTIONS

Words for the file _options_, or the parameter of _cps.ko_ of that name, split by
white space or commas. A write replaces them all.

*returns*
	End each closing line with the value, and the line of its return.

*strings*
	Show strings by their first bytes, and function pointers by name.

*pid=*_N_, *comm=*_NAME_
	Only these threads.

*below=*_FUNCTION_
	Only that function and what it calls.

*depth=*_N_, *min_us=*_N_
	No deeper than _N_; only calls that took this long.

*overwrite*
	A full buffer drops the oldest records.

*stop_on_error*
	Stop when an outermost call returns a negative errno or an ERR_PTR.

# FILES

In _/sys/kernel/debug/cps/_, for root:

_level_
	Write 0 to 3 for every function.

_targets_
	Write a target file.

_options_
	Write the words above.

_trace_, _trace_pipe_
	The call trees. Reading consumes them. The second waits for more.

_sites_, _stats_
	Each function's level and calls; records written and lost.

# EXIT STATUS

0 all is well; 1 error; 2 usage; 3 the trace is not whole.

# EXAMPLE

```
cps_tracer *.c
make -C /lib/modules/$(uname -r)/build M=$PWD modules
insmod cps-runtime/cps.ko level=3 options=returns
sh cps-runtime/kbuild/load.sh .
cps_tracer --errors /sys/kernel/debug/cps/trace
cps_tracer *.c rm
```

# SEE ALSO

*iotrace-reader*(1)
