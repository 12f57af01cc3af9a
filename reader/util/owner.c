// SPDX-License-Identifier: GPL-2.0
#include "util/owner.h"

#include <stdlib.h>
#include <unistd.h>

#include "util/message.h"
#include "util/units.h"

bool sudo_caller(uid_t *uid, gid_t *gid)
{
	uint64_t user, group;

	if (geteuid() || parse_count(getenv("SUDO_UID") ?: "", &user) ||
	    parse_count(getenv("SUDO_GID") ?: "", &group) || !user || user >= UINT32_MAX ||
	    group >= UINT32_MAX)
		return false;
	*uid = user;
	*gid = group;
	return true;
}

void give_to_caller(int fd)
{
	static bool warned;
	uid_t uid;
	gid_t gid;

	if (!sudo_caller(&uid, &gid) || !fchown(fd, uid, gid) || warned)
		return;
	warning("cannot give the output to user %u: %m; it may need sudo to read", uid);
	warned = true;
}
