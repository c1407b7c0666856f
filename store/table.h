/* Rows as C structs. For each table NAME of the schemas, the generated rows.h has a struct
 * gt_NAME_row with one field for each column, a description gt_NAME_table, and gt_NAME_blank, the
 * row in which nothing is recorded. Start every new row from that blank. */
#ifndef GT_STORE_TABLE_H
#define GT_STORE_TABLE_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"
#include "common/number.h"
#include "schemas/kinds.h"

/* Times read from a trace are held within this bound (over two years), so sums of a few of them
 * cannot overflow whatever the file says. */
#define GT_TIME_LIMIT ((INT64_C(1) << 56) - (INT64_C(1) << 32))

typedef enum {
    GT_COLUMN_NUMBER,    /* never NULL */
    GT_COLUMN_OPTIONAL,  /* NULL is GT_NONE */
    GT_COLUMN_REFERENCE, /* an id; NULL is 0 */
    GT_COLUMN_TEXT,
    GT_COLUMN_BLOB,
} gt_column_type;

typedef struct {
    const void *bytes;
    size_t size;
} gt_blob;

typedef struct {
    const char *name;
    gt_column_type type;
    size_t offset;
    bool is_time;
    int since; /* the format that added it to its table, or 0 */
} gt_column;

typedef struct {
    const char *name;
    const gt_column *columns;
    int column_count;
    size_t row_size;
    const void *blank;
    int number;  /* unique among all tables */
    bool has_id; /* the first column is `id` */
    bool timed;  /* and it is a time key */
    int since;   /* the format that added it, or 0 */
} gt_table;

/* The lowest time key of a moment. It is even, so it is no row's id. */
static inline int64_t gt_time_key(int64_t ns)
{
    return gt_max(-GT_TIME_LIMIT, gt_min(ns, GT_TIME_LIMIT)) * 128;
}

static inline int64_t gt_key_time(int64_t key)
{
    return key >> 7;
}

/* Reads rows in key order. Text in a row lasts until the next step. */
typedef struct {
    const gt_table *table;
    sqlite3_stmt *statement;
    void *row; /* where a scan puts its next row */
    gt_error error;
    bool scans, failed, done;
} gt_cursor;

/* `clause` follows "SELECT ... FROM table" and may be NULL. It is never text from a trace: bind
 * that to the cursor's statement. A failure shows in gt_cursor_close. */
void gt_cursor_open(gt_cursor *cursor, sqlite3 *db, const gt_table *table, const char *clause);
/* A faster cursor for a table of numbers, in the order of its primary key, from `first` in that
 * key's first column on. `db` must have had gt_cursor_prepare_scans, and the cursor must not move.
 */
void gt_cursor_scan(gt_cursor *cursor, sqlite3 *db, const gt_table *table, int key_columns,
                    int64_t first);
bool gt_cursor_prepare_scans(sqlite3 *db, gt_error *error);
/* Starts again, with two numbers for the clause's parameters. */
void gt_cursor_seek(gt_cursor *cursor, int64_t first, int64_t second);
bool gt_cursor_next(gt_cursor *cursor, void *row);
/* False if any read failed. */
bool gt_cursor_close(gt_cursor *cursor, gt_error *error);

/* Rows held in memory, with their text. */
typedef struct {
    const gt_table *table;
    void *items;
    size_t count;
} gt_rows;

bool gt_rows_load(gt_rows *rows, sqlite3 *db, const gt_table *table, const char *clause,
                  gt_error *error);
void gt_rows_free(gt_rows *rows);

/* The row at a position counted from 1, which is its id in an untimed table loaded whole. Any
 * other number gives the blank row, so references from a damaged trace are safe to follow. */
static inline const void *gt_rows_get(const gt_rows *rows, int64_t id)
{
    if (id < 1 || (uint64_t)id > rows->count)
        return rows->table->blank;
    return (const char *)rows->items + (size_t)(id - 1) * rows->table->row_size;
}

/* The id if there is such a row, and otherwise 0: safe as an index into count + 1 items. */
static inline int64_t gt_rows_id(const gt_rows *rows, int64_t id)
{
    return (uint64_t)id <= rows->count ? id : 0;
}

/* "SELECT a, b FROM name" without the SELECT and the table; the caller frees it. */
char *gt_table_columns(const gt_table *table);

#endif
