// SPDX-License-Identifier: GPL-2.0
/* Makes /dev/pblk0 on the test device. Today's headers no longer describe this ioctl. */

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>

#define CONTROL "/dev/lightnvm/control"

struct create_request {
	char device[32], type[48], name[32];
	uint32_t flags, configuration;
	uint16_t first_unit, last_unit, spare_percent, reserved;
};

#define CREATE_TARGET _IOW('L', 0x22, struct create_request)
#define FLAG_FACTORY 1
#define CONFIGURATION_EXTENDED 1

int main(void)
{
	struct create_request request = {
		.device = "ocssd0",
		.type = "pblk",
		.name = "pblk0",
		.flags = FLAG_FACTORY,
		.configuration = CONFIGURATION_EXTENDED,
		.last_unit = 3,
		.spare_percent = 40,
	};
	int fd = open(CONTROL, O_RDWR);

	if (fd < 0 || ioctl(fd, CREATE_TARGET, &request)) {
		perror("cannot create pblk0 through " CONTROL);
		return 1;
	}
	return 0;
}
