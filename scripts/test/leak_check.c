// SPDX-License-Identifier: GPL-2.0
/*
 * The kselftest harness ends each test with _exit(), which LeakSanitizer does
 * not see. Unit tests are linked with --wrap=_exit, so that a leak fails them.
 */
#include <sanitizer/lsan_interface.h>

void __real__exit(int status);
void __wrap__exit(int status);

void __wrap__exit(int status)
{
	if (!status)
		__lsan_do_leak_check();
	__real__exit(status);
}
