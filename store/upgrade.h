/* Makes a trace of an older format read like one of today's. A format only ever adds to
 * trace.sql, whose comments say when each table and column came. A table that an older trace
 * lacks has no rows, and a column that it lacks is NULL, or 0 where it may not be NULL.
 *
 * Both functions do nothing to a trace of today's format. */
#ifndef GT_STORE_UPGRADE_H
#define GT_STORE_UPGRADE_H

#include <sqlite3.h>

#include "common/error.h"

/* Hides the older tables and views behind temporary views of the same names, on this connection
 * only. The file is neither written nor copied. `schema` is "main", or the name under which the
 * trace is attached. */
bool gt_upgrade_in_memory(sqlite3 *db, const char *schema, gt_error *error);
/* Adds what is missing to the file itself, so that today's rows can be written to it. Call it
 * outside a transaction. After a failure, closing the connection undoes all of it. */
bool gt_upgrade_file(sqlite3 *db, gt_error *error);

#endif
