#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Usage: features.sh COMPILER FLAGS...
#
# Prints a header that says what the kernel has. Stable kernels carry backports, so their version
# numbers do not tell.
set -eu

# compiles HEADER STATEMENT COMPILER FLAGS...
compiles()
{
	source="#include <$1>
void probe(void); void probe(void) { $2; }"
	shift 2
	printf '%s\n' "$source" | "$@" -DKBUILD_MODNAME='"probe"' -DKBUILD_BASENAME='"probe"' \
		-Werror=incompatible-pointer-types -Werror=int-conversion -fsyntax-only -x c -
}

# Otherwise a broken compiler would look like a kernel with no features.
compiles linux/types.h '' "$@"

while read -r feature header statement; do
	if compiles "$header" "$statement" "$@" 2>/dev/null; then
		echo "#define HAVE_$feature 1"
	fi
done <<'EOF'
FTRACE_ARGUMENTS linux/ftrace.h (void)ftrace_regs_get_argument((struct ftrace_regs *)8, 0)
FILE_USER_PATH linux/fs.h (void)file_user_path
INODE_GET_MTIME linux/fs.h (void)inode_get_mtime
FILEMAP_SPLICE_READ linux/fs.h (void)filemap_splice_read
SET_PTE_RANGE linux/mm.h (void)set_pte_range
RMAP_PMD linux/rmap.h (void)folio_add_file_rmap_pmd
RW_PAGE linux/blkdev.h (void)bdev_read_page
SIMPLE_DIRECT_READ linux/iomap.h (void)__iomap_dio_read_simple
URING_TRACES_CQE trace/events/io_uring.h trace_io_uring_complete(NULL, NULL, NULL)
URING_LOCKED_FREE_LIST linux/io_uring_types.h (void)((struct io_ring_ctx *)8)->locked_free_list
URING_BIG_CQE linux/io_uring_types.h (void)sizeof(struct io_big_cqe)
VECTOR_OFFSET linux/bvec.h (void)((struct bvec_iter *)8)->bi_offset
RECLAIM_TRACES_CGROUP trace/events/vmscan.h trace_mm_vmscan_direct_reclaim_end(0, NULL)
WIDE_CLONE_FLAGS trace/events/task.h check_trace_callback_type_task_newtask((void (*)(void *, struct task_struct *, u64))8)
EOF
