/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of each type of record and of operation. The rows are in the two .def files. */
#ifndef TRACE_TYPES_H
#define TRACE_TYPES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include <iotrace.h>

enum operation_type {
#define OPERATION(name, ...) OP_##name,
#include "trace/operations.def"
#undef OPERATION
	OP_TYPES
};

struct operation_traits {
	char name[16];
	uint8_t name_length;
	bool logged; /* It has a line in the VFS log. */
	bool meta; /* It is in meta.csv, and not in vfs.csv. */
	bool changes; /* It changes a name or an inode. */
	bool syncs; /* It waits for its device's journal and flushes. */
};

extern const struct operation_traits operation_traits[OP_TYPES];

static inline const char *operation_type_name(enum operation_type type)
{
	return operation_traits[type].name;
}

/* In either case; or -1. */
int operation_type_by_name(const char *name, size_t length);

enum record_class {
	RECORD_UNKNOWN, /* There is no such type. */
	RECORD_NAME, /* It says what later records refer to, so filters keep it. */
	RECORD_STATUS, /* It says whether the trace is whole. */
	RECORD_CALL, /* It begins an operation of its task. */
	RECORD_PAGES, /* Its task uses the page cache. */
	RECORD_LINK, /* It serves the join, and is no event. */
	RECORD_CARRIED, /* It restates what earlier records said, for a reader that lacks them. */
	RECORD_BIO, /* These three are steps, and have .block. */
	RECORD_REQUEST,
	RECORD_PLUG,
};

/* How the codec predicts a record: see docs/archive.md. */
enum predictor {
	PREDICT_NONE,
	PREDICT_SAME,
	PREDICT_RANGE,
	PREDICT_CALL,
	PREDICT_IDS,
	PREDICT_BIO,
	PREDICT_REQUEST,
	PREDICT_STEPS,
};

/* What the TEXT records before a record hold. */
enum text_use {
	TEXT_NONE,
	TEXT_PRIVATE, /* A path, which anonymizing replaces. */
	TEXT_FUNCTIONS, /* One to a line. Anonymizing replaces those that are not the kernel's own. */
	TEXT_FRAMES, /* As user_stack.h has them. Anonymizing replaces every name. */
};

/* A member of struct iotrace_record. Its size is 0 if there is none. */
struct record_field {
	uint8_t offset, size;
};

struct record_type {
	enum record_class class : 8;
	enum predictor predictor : 8;
	enum iotrace_counter counter : 8;
	enum operation_type operation : 8; /* Of a call. */
	enum text_use text : 8;
	uint8_t format; /* The first archive format that has it, if that is not 1. */
	bool sent_ahead; /* It belongs to a later record of its CPU. */
	bool key_per_cpu;
	struct record_field key; /* A name holds until another of its type has the same key. */
	struct record_field file; /* The slot of the file that it concerns. */
	struct record_field names[2]; /* Anonymizing replaces these. */
};

/* It has an entry for any value of a record's .type. */
extern const struct record_type record_types[UINT8_MAX + 1];

static inline const struct record_type *type_of(const struct iotrace_record *record)
{
	return &record_types[record->type];
}

static inline bool record_is_step(const struct iotrace_record *record)
{
	enum record_class class = type_of(record)->class;

	return class == RECORD_BIO || class == RECORD_REQUEST || class == RECORD_PLUG;
}

/* For a .key or a .file, which have 32 bits. */
static inline uint32_t record_number(const struct iotrace_record *record, struct record_field field)
{
	uint32_t number;

	memcpy(&number, (const char *)record + field.offset, sizeof(number));
	return number;
}

/* Reports that @record's type has no row, and returns a negative errno. */
int refuse_record(const struct iotrace_record *record);

#endif
