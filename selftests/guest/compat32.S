/* SPDX-License-Identifier: GPL-2.0 */
/* For compat_test.c: a 32-bit x86 program that needs no 32-bit C library. */

/* The numbers are those of arch/x86/entry/syscalls/syscall_32.tbl. */
.macro	invoke number, first, second=$0, third=$0, fourth=$0, fifth=$0
	mov	\first, %ebx
	mov	\second, %ecx
	mov	\third, %edx
	mov	\fourth, %esi
	mov	\fifth, %edi
	mov	$\number, %eax
	int	$0x80
.endm

	.globl	_start
_start:
	invoke	5, $path, $0100102, $0600	/* open: O_LARGEFILE | O_CREAT | O_RDWR */
	mov	%eax, %ebp
	invoke	4, %ebp, $data, $100		/* write */
	invoke	180, %ebp, $data, $200, $40	/* pread64 */
	invoke	181, %ebp, $data, $7, $0, $1	/* pwrite64, at 4 GiB */
	invoke	146, %ebp, $vector, $2		/* writev */
	invoke	148, %ebp			/* fdatasync */
	invoke	195, $path, $data		/* stat64 */
	invoke	194, %ebp, $5			/* ftruncate64 */
	invoke	221, %ebp, $13, $lock		/* fcntl64: F_SETLK64 */
	invoke	38, $path, $moved		/* rename */
	invoke	5, $path			/* open, which fails */
	invoke	6, %ebp				/* close */
	invoke	1, $0				/* exit */

	.data
path:	.asciz	"/mnt/a/file"
moved:	.asciz	"/mnt/a/moved"
lock:	.fill	24
vector:	.long	data, 10, data, 20
data:	.fill	200

	.section .note.GNU-stack, "", @progbits
