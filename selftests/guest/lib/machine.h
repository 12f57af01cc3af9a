/* SPDX-License-Identifier: GPL-2.0 */
/* Setting the guest up, and doing I/O on it. A failure here ends the test as failed. */
#ifndef GUEST_MACHINE_H
#define GUEST_MACHINE_H

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/macros.h"

#define PAGE 4096L
#define MIB (1L << 20)

__attribute__((noreturn)) void give_up(const char *what, const char *file, int line);
#define must(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))

/* Valid for the next 63 calls. */
__printf(1, 2) char *text(const char *format, ...);
/* A shell command's exit status; and the same for one that must succeed. */
__printf(1, 2) int status_of(const char *format, ...);
#define run(...) must(status_of(__VA_ARGS__) == 0)
char *read_file(const char *path);
void write_file(const char *path, const char *content);
long count_lines(const char *path, const char *needle);
uint64_t now_ns(void);
/*
 * Sleeps for 20 ms, and returns how long that took, but at most 100 ms: the rest is the host's
 * stalling of the guest. A sum of these times a promise without the host deciding the verdict.
 */
uint64_t tick(void);

/* The module loaded, a mount namespace of the test's own, and nothing left from the last test. */
void machine_prepare(void);
/* A new "ext4", "xfs" or "btrfs" that does no I/O of its own for some minutes. */
void make_file_system(const char *type, const char *device, const char *mount_point);
void set_scheduler(const char *disk, const char *scheduler);

/* 4 MiB, aligned for direct I/O. */
char *io_buffer(void);
int open_file(const char *path, int flags);
/* On the disk, and not in the cache. */
void make_cold_file(const char *path, long bytes);
void evict(int fd);
long inode_of(const char *path);
void pin_to(int cpu);

/* For spawn(): WRITES direct writes of a page each, from sector 128 of the device at @path. */
#define WRITES 100
void write_device(long path);

/* Runs @work(@argument) in a new process called @name. */
pid_t spawn(const char *name, void (*work)(long argument), long argument);
/* -1 is any child. */
void join(pid_t child);

struct disk_stat {
	long requests, sectors, flushes;
};

struct disk_stat disk_stat(const char *disk);

#endif
