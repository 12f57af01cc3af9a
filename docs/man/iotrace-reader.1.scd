IOTRACE-READER(1)

# NAME

iotrace-reader - record and explain file, page cache and block I/O

# SYNOPSIS

*iotrace-reader* [*record*] [_OPTIONS_] [*--* _COMMAND_...]

*iotrace-reader* _SUBCOMMAND_ [_OPTIONS_] [_TRACE_]

*iotrace-reader* *--help* | *--version*

# DESCRIPTION

*iotrace-reader* records what programs read and write, what the page cache
served and what reached the disks, and links the three. Recording needs
CAP_SYS_ADMIN and the module _iotrace.ko_, which it loads if that is installed.
A trace can be read on any machine, without either.

Every subcommand takes *-h* or *--help*. A _SIZE_ is such as 64K, 16M or 10G.

# RECORDING

## record

Traces the whole machine, or _COMMAND_ and its descendants with the disk I/O
that they cause. It stops at SIGINT, SIGTERM or SIGHUP, or when _COMMAND_ ends.
A line that starts with "Tracing" on standard error says that events flow.

*-o*, *--output* _DIR_
	Make the run directory here. The default is _result_. With *-*, print the
	events as they happen, each line led by its layer.

*-w*, *--duration* _SECONDS_
	Stop after this long.

*-a*, *--all*
	Trace the whole machine while _COMMAND_ runs.

*--as-root*
	Under *sudo*(8), run _COMMAND_ as root. By default it runs as the calling
	user.

*-p*, *--pid* _PID_
	Only this process, with its threads and descendants.

*--comm* _NAME_
	Only tasks of this name.

*--cgroup* _PATH_
	Only tasks in this cgroup and those below it.

*-d*, *--device* _DEVICE_
	Only this disk or partition. A symbolic link or a mount point names one too.

*-l*, *--layers* _LIST_
	Any of *vfs*, *block*, *cache*, *meta* (metadata and sync calls) and *wait*
	(why calls wait), joined by commas. The default is all.

*--probes* *full*|*classic*
	*full*, the default, sees each operation once, however it was made.
	*classic* logs the entry of nine kernel functions, for comparison with data
	that was collected that way.

*--attach* *auto*|*ftrace*|*kprobe*
	How to hook functions. The events are the same; ftrace costs less.

*--no-results*
	Leave out return values and call latency, and their cost.

*--all-files*
	Include pipes, sockets, terminals and pseudo file systems.

*--stacks* _DURATION_, *--stack-every* _N_
	Take the user stack of calls that last this long; of one call in _N_. It
	needs no frame pointers. At most 1000 a second are taken, and the rest are
	counted. *slow*, *report* and *export* show them.

*-b*, *--buffer* _SIZE_
	The buffer of each CPU, from 4K to 1G. Raise it if events are lost.

*--no-logs*
	Write the archive alone. *logs* can make the text later.

*--last* _DURATION_|_SIZE_
	Be a flight recorder: keep this much in memory, and write nothing until a
	trigger or SIGUSR1. Each saves a run directory, and the recording goes on.
	Without *--last*, SIGUSR1 begins a new run directory.

*--trigger* _RULE_
	With *--last*: *latency=*_DURATION_ or *error*[*=*_ERRNO_], then perhaps
	*,op=*_OP_ and *,path=*_GLOB_. Repeats add up. A call that hangs fires as
	it passes the threshold.

*--after* _DURATION_
	How long to go on after a trigger before saving. The default is 2 s.

*--split* _DURATION_|_SIZE_
	Begin a new, self-contained run directory this often, with no gap. 10m is
	minutes, and 10M is mebibytes.

*--keep* _SIZE_
	With *--split* or *--last*, delete this recording's oldest run directories beyond this
	total.

*--max-size* _SIZE_
	Stop cleanly at this total.

*--metrics* _FILE_
	Keep the recording's totals here as Prometheus text, for node_exporter's
	textfile collector. It is replaced whole every five seconds.

*--sync* _SECONDS_
	Flush the output to disk this often. Off by default, since it disturbs the
	disk that is being measured.

*--anonymize*, *--key-file* _FILE_
	Replace every name by a keyed hash before anything is written. Traces made
	with one key file get the same hashes.

*--join-limit* _N_
	How many ranges of dirty or read-ahead pages to remember. The default is
	1048576. Past it, origins become unknown, with a warning.

Repeats of one filter add up, and different filters must all match. Process
filters keep journal and flush requests.

## check

Says whether this machine can record. With each probe set it does each kind of
I/O once, and prints a line for each hook: fired, attached but not exercised, or
failed.

*-o*, *--output* _DIR_
	Where its scratch file goes. The default is _/var/tmp_. If that is not on a
	disk, a loop device is used.

*--attach* *auto*|*ftrace*|*kprobe*
	As for *record*.

# READING A TRACE

_TRACE_ is a run directory, a directory of runs (its newest recording, with the
runs of a *--split* joined), several runs of one recording, an archive, or
blktrace data: a prefix, its per-CPU files, a dump from *blkparse -d* or
*blktrace -o -*, or blkparse's default text. That data may be gzipped, or in a
directory or a tar file, and is then unpacked into *$TMPDIR* or else _/var/tmp_.
*-* reads any one file from standard input. These options select a part of it:

*-d*, *--device* _DEVICE_; *-p*, *--pid* _PID_; *--comm* _NAME_
	Only this device, process or task name.

*--from* _TIME_, *--to* _TIME_
	Only this period: seconds from the start, or an ISO 8601 time.

## report _TRACE_

Findings first, then processes, files, the page cache and each device's phases.

*--json*
	Print JSON.

*--brief*
	Print only the findings, where the time went, and the leading rows.

*--html* _FILE_
	Also write one page with charts, which works offline.

*--by* _KEY_
	Lead with a row for each *process* (the default), *thread*, *program*,
	*cgroup*, *file*, *path*, *directory*, *extension* or *device*.

*-n*, *--count* _N_
	List this many processes, files and other groups.

*--sort* _KEY_
	Rank them by *wait*, *disk*, *bytes*, *calls* or *misses*.

*--fail-on* *warning*|*note*
	Exit with status 4 if there is a finding this severe.

## diff _BEFORE_ _AFTER_

Says what changed from one trace to another, largest first: calls, bytes, hit
ratio, latency, time by reason and findings. Differences within noise are left
out.

*--by* _KEY_, *-n* _N_, *--json*
	As for *report*. Groups are matched by name.

## slow _TRACE_

The slowest operations, unfinished ones too, each with its user stack, cache
misses and requests, and its time queued, on the device and unexplained.

*-n*, *--count* _N_
	Show this many. The default is 10.

*--op* _LIST_
	Only *read*, *write*, *fsync*, *open*, *close* or *fault*; or of metadata
	calls, *stat*, *readdir*, *readlink*, *unlink*, *rename*, *mkdir*, *rmdir*,
	*link*, *symlink*, *truncate*, *fallocate*, *setattr*, *xattr*, *lock*,
	*advise*, *sync* or *other*.

*--path* _GLOB_
	Only these files. With no slash, it matches the last component.

*--json*
	Print JSON.

## top [_TRACE_]

A live table. Alone it records, keeping nothing. With _TRACE_ it follows a run
while that grows.

*--by* _KEY_
	What a row is, as for *report*.

*--sort* _COLUMN_
	Rank by this column of *--batch*.

*-i*, *--interval* _SECONDS_
	The time between tables. The default is 1.

*-n*, *--count* _N_
	Stop after this many intervals.

*--total*
	Count everything so far, not only the last interval.

*-b*, *--batch*
	Print each table, with exact amounts. This is the default in a pipe.

*--json*
	Print each table as one line of JSON.

## plot _TRACE_... -o _FILE_

Draws offset, throughput, IOPS, seeks, latency, queue depth and hit ratio over
one time axis. Several traces are overlaid.

*-o*, *--output* _FILE_
	The picture. Its name ends in _.png_ or _.svg_.

*--by* *direction*|_KEY_
	What the colours tell apart. The keys are those of *report*.

*--title* _TEXT_, *--label* _TEXT_
	The picture's title, and the next trace's name in the legend.

## export _TRACE_ --format _FORMAT_ -o _PATH_

*-f*, *--format* _FORMAT_
	*csv* (tables for SQL), *parquet* (the same, typed),
	*blktrace*, *fio* (a log to replay),
	*perfetto*, *libcachesim*, or *folded* for a flame graph of user stacks.

*-o*, *--output* _PATH_
	A directory for *csv* and *parquet*, otherwise a file.

*--layer* _LAYER_
	For *fio*, *vfs* or *block*. For *libcachesim*, *cache* or *block*.

*--scratch* _DIR_
	Where fio's replay puts its files.

## logs _TRACE_ -o _DIR_

Makes the three text logs again, byte for byte, under _DIR_.

## anonymize _TRACE_ -o _DIR_ [--key-file _FILE_]

Makes a run directory in _DIR_ in which every name is a keyed hash.

# FILES

A run directory, _IO_trace_analysis_YYYYMMDD_HHMMSS_ in UTC, is readable by its
owner alone. Under *sudo*(8), that is the calling user. It holds:

_raw_trace_YYYYMMDD_HHMMSS.tar.gz_
	Every record. All other output can be made from this.

_manifest.json_
	The host, the options, the hooks, and the counts of events and losses.

_vfs/log/_, _block/log/_, _cache/log/_
	A text log each: the field names, then one event a line, in time order.

The systemd unit _iotrace.service_ records into _/var/log/iotrace/_. It takes its
options from IOTRACE_OPTIONS in _/etc/default/iotrace_.

# EXIT STATUS

*0*
	All is well.

*1*
	An error.

*2*
	Bad usage.

*3*
	Done, but the trace is not whole: events were lost, a hook failed, or the
	archive is cut short.

*4*
	*report --fail-on* found something.

If _COMMAND_ fails, its status is returned instead.

# EXAMPLES

Trace one command, and find out why it was slow:

```
sudo iotrace-reader -- tar -cf /backup/home.tar /home
iotrace-reader report result
iotrace-reader slow result -n 3
```

Trace one disk for a minute:

```
sudo iotrace-reader -d /dev/nvme0n1 -w 60
```

# SEE ALSO

*cps_tracer*(1), *blktrace*(8), *btt*(1), *fio*(1)
