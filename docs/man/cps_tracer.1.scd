CPS_TRACER(1)

# NAME

cps_tracer - make a kernel driver log its own function calls

# SYNOPSIS

*cps_tracer* [_OPTIONS_] [*file:*]_PATTERN_... [*type:in*|*type:rm*|*rm*]

*cps_tracer* *--profile* _TRACE_ | *--folded* _TRACE_ | *--check* _TARGETS_

# DESCRIPTION

*cps_tracer* puts a trace macro into every function of the C files that the
patterns name, keeping line numbers as they were. With *type:rm* or *rm* it
takes the macros out again. Arguments come in any order, expanded by the shell
or not. Only files that end in _.c_ are taken, and naming none is an error.

The rebuilt driver reports each call to the module _cps.ko_, which keeps a call
tree with arguments and durations.

# OPTIONS

*-n*, *--dry-run*
	Say what would be done, and change nothing.

*-v*, *--verbose*
	Name every function, not only those that were skipped.

*--profile* _TRACE_
	From a saved trace, print each function's calls, total time and own time.

*--folded* _TRACE_
	From a saved trace, print stacks with their nanoseconds, for flame graphs.

*--check* _TARGETS_
	Print the rules of a target file as _cps.ko_ would read them.

*--version*
	Print the version.

# LEVELS

*0*
	No output.

*1*
	The memory buffer, and the kernel log at KERN_INFO.

*2*
	The memory buffer, and the kernel log at KERN_ALERT, which the console
	shows. Every function has this level until another is set.

*3*
	The memory buffer alone. This is the fast one.

# TARGET FILE

Insertion writes _cps_target.txt_ beside the sources. It gives functions their
own levels. The first line that matches a function decides, and with none the
level is 0. Names may have wildcards.

```
LEVEL 0
pblk-recovery.c pblk_end_io_recov
LEVEL 2
pblk-recovery.c *
```

# FILES

These are in _/sys/kernel/debug/cps/_ while _cps.ko_ is loaded.

_level_
	Write 0 to 3 to give every function that level.

_targets_
	Write a target file here to put it in force.

_trace_
	The buffered call tree. Reading consumes it.

_sites_, _stats_
	Each traced function with its level and calls; records written and lost.

# SEE ALSO

*iotrace-reader*(1)
