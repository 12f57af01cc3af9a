# SPDX-License-Identifier: GPL-2.0
#
# Reads CACHE/alloc_traces, where each paragraph is "COUNT CALLER age=MIN/... ..." and a stack.
# Prints those younger than `oldest` jiffies that have a bare address among their frames.
BEGIN { RS = "" }

# The kernel's own, made once by whoever comes first: a slab's cgroup table, and kprobes' trampoline.
/ (alloc_slab_obj_exts|memcg_alloc_slab_cgroups)\+/ { next }
/ arm_kprobe(_ftrace)?\+/ && / ftrace_update_trampoline\+/ { next }
# Kept for reuse. Those in use are in /proc/vmallocinfo.
FILENAME ~ /^vmap_area/ { next }

/[ \n]0xffff/ && match($0, / age=[0-9]+/) && substr($0, RSTART + 5, RLENGTH - 5) + 0 < oldest {
	cache = FILENAME
	sub(/\/.*/, "", cache)
	gsub(/\+0x[0-9a-f\/x]+/, "")
	gsub(/[ \n]+/, " ")
	print "slab: " cache ":" $0
}
