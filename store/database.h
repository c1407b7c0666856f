/* Opens and queries SQLite databases, with errors as messages for the user. A connection belongs
 * to one thread at a time, and does not trust the file that it reads. */
#ifndef GT_STORE_DATABASE_H
#define GT_STORE_DATABASE_H

#include <sqlite3.h>
#include <stdint.h>

#include "common/error.h"

/* Call it first in main(). */
void gt_database_start(void);

/* `flags` are SQLITE_OPEN_*. The path is never read as a URI; "" is a temporary database. */
sqlite3 *gt_database_open(const char *path, int flags, gt_error *error);
/* Whether a killed writer left a log or a journal beside the database that must be played before
 * anything can be read, and this user may not write there. */
bool gt_database_is_stuck(const char *path);
/* Copies such a database to TMPDIR, and plays its logs there. The caller removes the copy with
 * gt_temporary_remove, and frees its path. */
char *gt_database_copy_settled(const char *path, gt_error *error);
/* Likewise, a plain copy of a gzipped database. */
char *gt_database_copy_unpacked(const char *path, gt_error *error);
/* Attaches the file of the connection `trace` to `db`, under the name "trace". */
bool gt_database_attach_trace(sqlite3 *db, sqlite3 *trace, gt_error *error);
/* For a file that has just taken an older one's place: SQLite would play that one's log into it. */
void gt_database_remove_logs(const char *path);
bool gt_database_run(sqlite3 *db, const char *sql, gt_error *error);
/* The first value of a query, GT_NONE if it has none. `text`, if not NULL, is bound to ?1. */
bool gt_database_number(sqlite3 *db, const char *sql, const char *text, int64_t *number,
                        gt_error *error);
/* Whether it is a real table: a view of that name could run anything. */
bool gt_database_has_table(sqlite3 *db, const char *name);
/* Describes the connection's last failure. Always false. */
bool gt_database_fail(sqlite3 *db, gt_error *error);

#endif
