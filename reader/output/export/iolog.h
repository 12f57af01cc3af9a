/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A version 3 fio iolog, and the scratch files that it acts on. Those are sparse, so a second
 * iolog writes data wherever the first one reads. Memory is about 200 bytes a file.
 */
#ifndef OUTPUT_EXPORT_IOLOG_H
#define OUTPUT_EXPORT_IOLOG_H

#include "model/observer.h"

enum iolog_action {
	IOLOG_READ,
	IOLOG_WRITE,
	IOLOG_SYNC,
	IOLOG_DATASYNC
};

struct iolog;
struct iolog_file;

/* Whatever returns NULL or a negative errno has reported it. @scratch may be NULL. */
struct iolog *iolog_open(const char *path, const char *scratch);
/* The stand-in for a traced file. @name, which may be NULL, only makes it recognisable. */
struct iolog_file *iolog_file(struct iolog *iolog, const struct file_key *key, const char *name);
/* An action older than the one before it is given that one's time. */
int iolog_add(struct iolog *iolog, uint64_t time_ns, struct iolog_file *file,
	      enum iolog_action action, uint64_t offset, uint64_t bytes);
/* Also says how to replay it. */
int iolog_commit(struct iolog *iolog);
void iolog_free(struct iolog *iolog);

#endif
