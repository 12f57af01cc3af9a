/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The system calls of the meta layer. Each row gives its name in uapi/meta_calls.h, and how its
 * arguments are laid out: see struct meta_syscall.
 *
 *   BOTH(name, ...)                  on every architecture, and for 32-bit x86
 *   NATIVE(name, function, ...)      for 64-bit programs
 *   IA32(name, number, function, ...)  for 32-bit x86, which has its own names for many
 */
/* clang-format off */
NATIVE(openat, openat, OPENS, AT(0, 1), .open_flags = ARG(2))
NATIVE(open_by_handle_at, open_by_handle_at, OPENS, .open_flags = ARG(2))
BOTH(openat2, OPENS, AT(0, 1), .open_how = ARG(2))

NATIVE(fstat, newfstat, FD(0))
NATIVE(newfstatat, newfstatat, LOOKS_UP, AT(0, 1))
BOTH(statx, LOOKS_UP, AT(0, 1))
BOTH(faccessat, LOOKS_UP, AT(0, 1))
BOTH(faccessat2, LOOKS_UP, AT(0, 1))
NATIVE(statfs, statfs, LOOKS_UP, PATH(0))
NATIVE(fstatfs, fstatfs, FD(0))
BOTH(getdents64, FD(0))
BOTH(readlinkat, LOOKS_UP, AT(0, 1))

BOTH(unlinkat, EDITS, AT(0, 1), .removal_flags = ARG(2))
BOTH(renameat, EDITS, AT(0, 1), TO_AT(2, 3))
BOTH(renameat2, EDITS, AT(0, 1), TO_AT(2, 3))
BOTH(mkdirat, EDITS, AT(0, 1))
BOTH(linkat, EDITS, AT(0, 1), TO_AT(2, 3))
BOTH(symlinkat, EDITS, AT(1, 2))

NATIVE(truncate, truncate, LOOKS_UP, PATH(0), .size = ARG(1))
NATIVE(ftruncate, ftruncate, FD(0), .size = ARG(1))
NATIVE(fallocate, fallocate, FD(0), RANGE(2, 3))
BOTH(fchmod, FD(0))
BOTH(fchmodat, LOOKS_UP, AT(0, 1))
#ifdef __NR_fchmodat2
BOTH(fchmodat2, LOOKS_UP, AT(0, 1))
#endif
NATIVE(fchown, fchown, FD(0))
BOTH(fchownat, LOOKS_UP, AT(0, 1))
NATIVE(utimensat, utimensat, LOOKS_UP, AT(0, 1))

BOTH(getxattr, LOOKS_UP, PATH(0))
BOTH(lgetxattr, LOOKS_UP, PATH(0))
BOTH(fgetxattr, FD(0))
BOTH(setxattr, LOOKS_UP, PATH(0))
BOTH(lsetxattr, LOOKS_UP, PATH(0))
BOTH(fsetxattr, FD(0))
BOTH(listxattr, LOOKS_UP, PATH(0))
BOTH(llistxattr, LOOKS_UP, PATH(0))
BOTH(flistxattr, FD(0))
BOTH(removexattr, LOOKS_UP, PATH(0))
BOTH(lremovexattr, LOOKS_UP, PATH(0))
BOTH(fremovexattr, FD(0))
#ifdef __NR_getxattrat
BOTH(getxattrat, LOOKS_UP, AT(0, 1))
BOTH(setxattrat, LOOKS_UP, AT(0, 1))
BOTH(listxattrat, LOOKS_UP, AT(0, 1))
BOTH(removexattrat, LOOKS_UP, AT(0, 1))
#endif

BOTH(flock, FD(0))
NATIVE(fadvise64, FADVISE_FUNCTION, FD(0), RANGE(1, 2))
NATIVE(readahead, readahead, FD(0), RANGE(1, 2))
BOTH(sync)
BOTH(syncfs, FD(0))
NATIVE(sync_file_range, sync_file_range, FD(0), RANGE(1, 2))

/* Newer architectures have only the forms that take a directory. */
#ifdef __NR_open
NATIVE(open, open, OPENS, PATH(0), .open_flags = ARG(1))
BOTH(creat, OPENS, PATH(0))
NATIVE(stat, newstat, LOOKS_UP, PATH(0))
NATIVE(lstat, newlstat, LOOKS_UP, PATH(0))
BOTH(access, LOOKS_UP, PATH(0))
NATIVE(getdents, getdents, FD(0))
BOTH(readlink, LOOKS_UP, PATH(0))
BOTH(unlink, EDITS, PATH(0))
BOTH(rename, EDITS, PATH(0), TO_PATH(1))
BOTH(mkdir, EDITS, PATH(0))
BOTH(rmdir, EDITS, PATH(0))
BOTH(link, EDITS, PATH(0), TO_PATH(1))
BOTH(symlink, EDITS, PATH(1))
BOTH(chmod, LOOKS_UP, PATH(0))
NATIVE(chown, chown, LOOKS_UP, PATH(0))
NATIVE(lchown, lchown, LOOKS_UP, PATH(0))
NATIVE(utime, utime, LOOKS_UP, PATH(0))
NATIVE(utimes, utimes, LOOKS_UP, PATH(0))
NATIVE(futimesat, futimesat, LOOKS_UP, AT(0, 1))
#endif

/* Those that C libraries use. Their offsets and sizes come in halves, and are left out. */
IA32(open, open, compat_sys_open, OPENS, PATH(0), .open_flags = ARG(1))
IA32(openat, openat, compat_sys_openat, OPENS, AT(0, 1), .open_flags = ARG(2))
IA32(stat, stat64, compat_sys_ia32_stat64, LOOKS_UP, PATH(0))
IA32(lstat, lstat64, compat_sys_ia32_lstat64, LOOKS_UP, PATH(0))
IA32(fstat, fstat64, compat_sys_ia32_fstat64, FD(0))
IA32(newfstatat, fstatat64, compat_sys_ia32_fstatat64, LOOKS_UP, AT(0, 1))
IA32(statfs, statfs, compat_sys_statfs, LOOKS_UP, PATH(0))
IA32(statfs, statfs64, compat_sys_statfs64, LOOKS_UP, PATH(0))
IA32(fstatfs, fstatfs, compat_sys_fstatfs, FD(0))
IA32(fstatfs, fstatfs64, compat_sys_fstatfs64, FD(0))
IA32(getdents, getdents, compat_sys_getdents, FD(0))
IA32(truncate, truncate, compat_sys_truncate, LOOKS_UP, PATH(0))
IA32(truncate, truncate64, sys_ia32_truncate64, LOOKS_UP, PATH(0))
IA32(ftruncate, ftruncate, compat_sys_ftruncate, FD(0))
IA32(ftruncate, ftruncate64, sys_ia32_ftruncate64, FD(0))
IA32(fallocate, fallocate, sys_ia32_fallocate, FD(0))
IA32(chown, chown32, sys_chown, LOOKS_UP, PATH(0))
IA32(lchown, lchown32, sys_lchown, LOOKS_UP, PATH(0))
IA32(fchown, fchown32, sys_fchown, FD(0))
IA32(utimensat, utimensat_time64, sys_utimensat, LOOKS_UP, AT(0, 1))
#ifdef CONFIG_COMPAT_32BIT_TIME
IA32(utimensat, utimensat, sys_utimensat_time32, LOOKS_UP, AT(0, 1))
#endif
IA32(fadvise64, fadvise64_64, sys_ia32_fadvise64_64, FD(0))
IA32(readahead, readahead, sys_ia32_readahead, FD(0))
IA32(sync_file_range, sync_file_range, sys_ia32_sync_file_range, FD(0))
/* clang-format on */
