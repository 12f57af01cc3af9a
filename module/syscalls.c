// SPDX-License-Identifier: GPL-2.0
#include "syscalls.h"

#include <asm/unistd.h>

/* clang-format off */
#define COMMON_SYSCALLS(NUMBER)					\
	[NUMBER(read)]			= SYSCALL_READ_WRITE,	\
	[NUMBER(write)]			= SYSCALL_READ_WRITE,	\
	[NUMBER(pread64)]		= SYSCALL_READ_WRITE,	\
	[NUMBER(pwrite64)]		= SYSCALL_READ_WRITE,	\
	[NUMBER(readv)]			= SYSCALL_VECTOR,	\
	[NUMBER(writev)]		= SYSCALL_VECTOR,	\
	[NUMBER(preadv)]		= SYSCALL_VECTOR,	\
	[NUMBER(pwritev)]		= SYSCALL_VECTOR,	\
	[NUMBER(preadv2)]		= SYSCALL_VECTOR,	\
	[NUMBER(pwritev2)]		= SYSCALL_PWRITEV2,	\
	[NUMBER(io_submit)]		= SYSCALL_AIO,		\
	[NUMBER(io_uring_enter)]	= SYSCALL_IO_URING,	\
	[NUMBER(splice)]		= SYSCALL_SPLICE,	\
	[NUMBER(sendfile)]		= SYSCALL_SENDFILE,	\
	[NUMBER(copy_file_range)]	= SYSCALL_COPY_FILE_RANGE, \
	[NUMBER(fsync)]			= SYSCALL_FSYNC,	\
	[NUMBER(fdatasync)]		= SYSCALL_FDATASYNC,	\
	[NUMBER(msync)]			= SYSCALL_MSYNC,	\
	[NUMBER(execve)]		= SYSCALL_EXEC,		\
	[NUMBER(execveat)]		= SYSCALL_EXEC,		\
	[NUMBER(openat)]		= SYSCALL_OPEN,		\
	[NUMBER(openat2)]		= SYSCALL_OPEN,		\
	[NUMBER(open_by_handle_at)]	= SYSCALL_OPEN

#define NATIVE(name)	__NR_##name
#define IA32(name)	__NR_ia32_##name

/* 32-bit Arm's calls are all SYSCALL_OTHER: recorded, but with no result. */
const u8 iotrace_syscalls[2][SYSCALLS_KNOWN] = {
	{
		COMMON_SYSCALLS(NATIVE),
#ifdef __NR_open
		[__NR_open]		= SYSCALL_OPEN,
		[__NR_creat]		= SYSCALL_OPEN,
#endif
	},
#ifdef CONFIG_IA32_EMULATION
	{
		COMMON_SYSCALLS(IA32),
		[__NR_ia32_open]	= SYSCALL_OPEN,
		[__NR_ia32_creat]	= SYSCALL_OPEN,
		[__NR_ia32_sendfile64]	= SYSCALL_SENDFILE,
	},
#endif
};
/* clang-format on */
