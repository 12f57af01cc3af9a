/* SPDX-License-Identifier: GPL-2.0 */
/* The runtime's sources, carried in the program so that it works wherever it is installed. */
#ifndef CPS_EMBEDDED_H
#define CPS_EMBEDDED_H

/* A path from cps/, a NUL, that file's text and a NUL; and so on until an empty path. */
extern const char embedded_files[];

/* NULL if there is no such file. */
const char *embedded_text(const char *path);

const char *embedded_next(const char *entry);

#endif /* CPS_EMBEDDED_H */
