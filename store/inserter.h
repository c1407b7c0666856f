/* Writes rows into a database. The first failure is kept and later writes do nothing, so callers
 * need to check only where they can act on it. */
#ifndef GT_STORE_INSERTER_H
#define GT_STORE_INSERTER_H

#include "common/map.h"
#include "rows.h"

typedef struct {
    sqlite3 *db;
    gt_map tables;
    bool failed;
    gt_error error;
} gt_inserter;

void gt_inserter_init(gt_inserter *inserter, sqlite3 *db);
/* Returns the row's id. If that is 0 in the row, a time key or the next number is chosen; if it
 * is set, or the table has another key, the row replaces any with the same key. */
int64_t gt_inserter_add(gt_inserter *inserter, const gt_table *table, const void *row);
/* Adds the row unless its key is taken, and says which. */
bool gt_inserter_try(gt_inserter *inserter, const gt_table *table, const void *row);
/* Twice as fast for each row. The table must hold integers alone, and the rows have free keys. */
void gt_inserter_add_many(gt_inserter *inserter, const gt_table *table, const void *rows,
                          size_t count);
/* Likewise, but stops at the first row whose key is taken. Returns how many went in. */
size_t gt_inserter_try_many(gt_inserter *inserter, const gt_table *table, const void *rows,
                            size_t count);
void gt_inserter_run(gt_inserter *inserter, const char *sql);
/* False if any write failed. Leaves the database open. */
bool gt_inserter_close(gt_inserter *inserter, gt_error *error);

#endif
