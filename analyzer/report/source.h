/* Finds the source files that a trace names. */
#ifndef GT_REPORT_SOURCE_H
#define GT_REPORT_SOURCE_H

#include <stdint.h>

/* The file itself if it is there; with `source_dir`, the file below that folder that shares most
 * of its path. NULL if there is none, or several are equally good. The caller frees it. */
char *gt_source_find(const char *file, const char *source_dir);

/* One line, without its end and with tabs as spaces, or NULL. The caller frees it. */
char *gt_source_line(const char *path, int64_t line);

#endif
