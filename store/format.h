/* Checks that a file is a trace, and of a format that this version can read. */
#ifndef GT_STORE_FORMAT_H
#define GT_STORE_FORMAT_H

#include <sqlite3.h>
#include <stdint.h>

#include "common/error.h"

#define GT_FORMAT_APPLICATION_ID 0x47505554

/* Whether the file's first bytes claim that it is a gputrace trace, of any version. */
bool gt_format_recognize(const char *path);
/* Refuses a database that is no trace, is cut short, or comes from a newer version. */
bool gt_format_check(sqlite3 *db, const char *path, gt_error *error);
/* The end of the last calls and operations, for a trace that has no duration yet. */
bool gt_format_latest_time(sqlite3 *db, int64_t *latest_ns, gt_error *error);

#endif
