/* SPDX-License-Identifier: GPL-2.0 */
/* A stall is planted by culprits, and suffered by one victim. Any failure ends the program. */
#ifndef STALLS_PLANT_H
#define STALLS_PLANT_H

#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#define KIB (1UL << 10)
#define MIB (1UL << 20)
#define BUFFER_SIZE (4 * MIB)

/* Each function runs in a directory of the stall's own, and any may be NULL. */
struct stall {
	const char *name;
	void (*victim)(void);
	void (*prepare)(void); /* before the recording, which starts with cold caches */
	void (*culprit)(void);
	unsigned int culprits; /* how many, if not one */
	void (*before)(void); /* changes a setting */
	void (*after)(void); /* puts it back */
};

extern const struct stall stalls[];
/* Aligned for direct I/O. */
extern char *buffer;

#define must(call) checked(call, #call)
long checked(long result, const char *what);

/* Notes how long @call takes by the victim's own clock. */
#define timed(call)                        \
	do {                               \
		uint64_t began = now_ns(); \
		must(call);                \
		note_time(began);          \
	} while (0)
uint64_t now_ns(void);
void note_time(uint64_t began_ns);

/* The victim starts once every culprit has called this. */
void ready(void);
/* A culprit's loop goes on while this holds. */
bool victim_is_running(void);
/* Leaves what the victim has done so far out of the scheduler's counts. */
void start_counting(void);

void pause_ms(unsigned int ms);
void make_file(const char *path, size_t bytes);
__attribute__((format(printf, 2, 3))) void set(const char *path, const char *format, ...);
/* Moves the caller into a cgroup of this name, which is made if need be. */
void join_cgroup(const char *name);
/* "8:0" */
const char *disk_number(void);
void set_scheduler(const char *name);

#endif
