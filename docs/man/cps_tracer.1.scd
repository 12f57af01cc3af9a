cps_tracer(1)

# NAME

cps_tracer - instrument a kernel driver's functions, and profile their trace

# SYNOPSIS

*cps_tracer* [*-n*] [*-v*] [*file:*]_PATTERN_... [*type:in*|*type:rm*|*rm*]

*cps_tracer* *--profile*|*--folded* _TRACE_

*cps_tracer* *--check* _TARGETS_

# DESCRIPTION

Puts a trace macro into every function of the C files named, and adds what their
build needs. The driver then builds with its usual command, which also builds
the runtime, _cps-runtime/cps.ko_. With *type:rm* or *rm* it takes all that out
again, and keeps the edits made in between.

Arguments come in any order, expanded by the shell or not. Only _\*.c_ files are
taken. Line numbers do not move, and files are replaced atomically. Functions
that are skipped are named, with the reason. A file that cannot be parsed is
named with its line, and left untouched.

# OPTIONS

*-n*, *--dry-run*
	Say what would be done, and change nothing.

*-v*, *--verbose*
	Name every function.

*--profile* _TRACE_
	Print each function's calls, total time and own time, from a saved copy
	of _trace_. _TRACE_ may be *-*.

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

# FILES

In _/sys/kernel/debug/cps/_, for root:

_level_
	Write 0 to 3 for every function.

_targets_
	Write a target file.

_trace_
	The call trees. Reading consumes them.

_sites_, _stats_
	Each function's level and calls; records written and lost.

# EXIT STATUS

0 all is well; 1 error; 2 usage; 3 the trace is not whole.

# EXAMPLE

```
cps_tracer *.c
make -C /lib/modules/$(uname -r)/build M=$PWD modules
insmod cps-runtime/cps.ko level=3
insmod driver.ko
cps_tracer --profile /sys/kernel/debug/cps/trace
cps_tracer *.c rm
```

# SEE ALSO

*iotrace-reader*(1)
