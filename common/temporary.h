/* Temporary files that do not outlive the program. A file that is tracked here is removed, with
 * SQLite's logs beside it, when the program exits or a signal such as Ctrl-C ends it. A signal that
 * the program ignores or handles itself is left alone. Any thread may call these. */
#ifndef GT_COMMON_TEMPORARY_H
#define GT_COMMON_TEMPORARY_H

#include <sys/types.h>

#include "common/error.h"

/* Makes a file that must not exist yet, and tracks it. False with errno set. */
bool gt_temporary_create(const char *path, mode_t mode);
/* Makes and tracks a private, empty file under TMPDIR. The caller frees the path. */
char *gt_temporary_new(const char *suffix, gt_error *error);
/* Names the child that writes the file, or none with 0. Its process group is killed first. */
void gt_temporary_set_writer(const char *path, pid_t child);
/* Removes whatever still has that name, and stops tracking it. */
void gt_temporary_remove(const char *path);

/* The descriptor of a file under TMPDIR that has no name, or -1. */
int gt_scratch_open(gt_error *error);
bool gt_scratch_write(int file, const void *bytes, size_t length, gt_error *error);

#endif
