/* Finds and stores a trace's derived tables, the cached results of an analysis. They are kept in
 * the trace if it can be written, and otherwise in the user's cache. They are built in a
 * temporary database first, so a failure stores nothing. */
#ifndef GT_STORE_DERIVED_H
#define GT_STORE_DERIVED_H

#include "store/trace.h"

/* The database that holds tables with this stamp, or NULL. It may be the trace's own `db`; the
 * caller closes any other. */
sqlite3 *gt_derived_find(const gt_trace *trace, const char *stamp);
/* A temporary database with the tables, empty. */
sqlite3 *gt_derived_new(gt_error *error);
/* Keeps a copy for later commands if it can. Failing costs them only time, so it is silent. */
void gt_derived_keep(const gt_trace *trace, sqlite3 *derived);

#endif
