// SPDX-License-Identifier: GPL-2.0
/* cps_tracer must read a target file exactly as the runtime does. */

#include "../runtime/rules.c"
