/* SPDX-License-Identifier: GPL-2.0 */
/* The person behind sudo, who should own what is written and run what is run. */
#ifndef UTIL_OWNER_H
#define UTIL_OWNER_H

#include <stdbool.h>
#include <sys/types.h>

/* False unless this is root, by way of sudo from another user. */
bool sudo_caller(uid_t *uid, gid_t *gid);

/* Gives the file to that user, if there is one and the file system allows. */
void give_to_caller(int fd);

#endif
