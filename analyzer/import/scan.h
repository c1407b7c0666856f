/* Reads the tables of another profiler's SQLite database, without trusting it. Tables and
 * columns come and go between versions, so both are looked up by name, and a missing one becomes
 * a note in the trace. */
#ifndef GT_IMPORT_SCAN_H
#define GT_IMPORT_SCAN_H

#include "analyzer/import/stage.h"

typedef struct {
    sqlite3 *db;
    gt_stage *stage;
    gt_intern text;
    gt_map strings; /* from the source's string ids */
    double rows_read, rows_expected;
} gt_foreign;

typedef struct {
    gt_foreign *file;
    const char *table;
    sqlite3_stmt *statement;
    struct {
        const char *name;
        int index;
    } asked[32];
    size_t asked_count, asked_next;
} gt_scan;

/* Loads the table of strings. `large` lists, up to a NULL, the tables that take most of the time.
 */
void gt_foreign_open(gt_foreign *file, sqlite3 *db, gt_stage *stage, const char *strings,
                     const char *id_column, const char *const *large);
void gt_foreign_close(gt_foreign *file);

/* False if the table is absent, or lacks one of the space-separated `needed` columns; that is then
 * noted as the loss of `contents`, unless it is NULL. `order` may be NULL. */
bool gt_scan_open(gt_scan *scan, gt_foreign *file, const char *table, const char *needed,
                  const char *contents, const char *order);
/* Always read until it is false: that closes the scan. It is false at once if opening was. */
bool gt_scan_next(gt_scan *scan);
bool gt_scan_has(gt_scan *scan, const char *column);
/* Notes a missing column with what follows from that, as in "so ...". */
void gt_scan_expect(gt_scan *scan, const char *column, const char *consequence);

/* A column's name must outlast the scan. What is missing or NULL is GT_NONE, NULL or 0. */
int64_t gt_scan_number(gt_scan *scan, const char *column);
/* Columns `start` and `end` as a duration. */
int64_t gt_scan_duration(gt_scan *scan);
const char *gt_scan_text(gt_scan *scan, const char *column);
gt_blob gt_scan_blob(gt_scan *scan, const char *column);
/* These take a column of string ids. The text lasts as long as the file. */
const char *gt_scan_string(gt_scan *scan, const char *column);
/* The trace's own id for it, demangled if it is a mangled name. */
int64_t gt_scan_name(gt_scan *scan, const char *column);
int64_t gt_scan_api(gt_scan *scan, const char *column);

#endif
