/* File paths: their parts, the installed files, and the user's cache. The caller frees a
 * returned string unless it is const. */
#ifndef GT_COMMON_PATH_H
#define GT_COMMON_PATH_H

#include "common/error.h"

/* The part after the last slash. NULL stays NULL. */
const char *gt_path_base(const char *path);

/* A path under the prefix that the running program is in, such as "bin/gputrace-view". The build
 * folder has the same layout. */
char *gt_path_installed(const char *relative);

/* A path in the user's private cache folder for what was derived from `source`. It changes
 * whenever the source does. NULL if there is no usable cache folder. */
char *gt_path_cached(const char *source, const char *suffix);

/* The file in the cache whose presence says that the last `record` to this trace's name recorded
 * nothing. It depends on the trace's modification time, which storing findings does not change.
 * NULL as above. */
char *gt_path_stale_mark(const char *trace);

/* Whether it is "-", which stands for the standard input or output. */
bool gt_path_is_standard(const char *path);
/* Whether both name one existing file: a command must never write over its input. `b` is the
 * input, so "-" there is the standard input's file. */
bool gt_path_same_file(const char *a, const char *b);

#endif
