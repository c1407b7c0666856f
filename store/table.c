#include "store/table.h"

#include <string.h>

#include "common/alloc.h"
#include "common/text.h"
#include "common/vector.h"
#include "store/database.h"

char *gt_table_columns(const gt_table *table)
{
    gt_text list = {0};
    for (int i = 0; i < table->column_count; i++)
        gt_text_add(&list, "%s[%s]", i ? ", " : "", table->columns[i].name);
    return gt_text_take(&list);
}

static void prepare(gt_cursor *cursor, sqlite3 *db, const gt_table *table, char *sql)
{
    cursor->table = table;
    cursor->scans = false;
    cursor->failed = sqlite3_prepare_v2(db, sql, -1, &cursor->statement, NULL) != SQLITE_OK;
    cursor->done = cursor->failed;
    if (cursor->failed)
        gt_database_fail(db, &cursor->error);
    free(sql);
}

void gt_cursor_open(gt_cursor *cursor, sqlite3 *db, const gt_table *table, const char *clause)
{
    char *columns = gt_table_columns(table);
    prepare(cursor, db, table,
            gt_format("SELECT %s FROM [%s] %s", columns, table->name, clause ? clause : ""));
    free(columns);
}

void gt_cursor_seek(gt_cursor *cursor, int64_t first, int64_t second)
{
    if (cursor->failed)
        return;
    sqlite3_reset(cursor->statement);
    sqlite3_bind_int64(cursor->statement, 1, first);
    if (sqlite3_bind_parameter_count(cursor->statement) > 1)
        sqlite3_bind_int64(cursor->statement, 2, second);
    cursor->done = false;
}

static inline void read_column(sqlite3_value *value, const gt_column *column, void *field)
{
    if (column->type == GT_COLUMN_TEXT) {
        *(const char **)field = (const char *)sqlite3_value_text(value);
    } else if (column->type == GT_COLUMN_BLOB) {
        const void *bytes = sqlite3_value_blob(value);
        *(gt_blob *)field = (gt_blob){bytes, (size_t)sqlite3_value_bytes(value)};
    } else {
        int64_t number = sqlite3_value_int64(value);
        if (number == 0 && column->type == GT_COLUMN_OPTIONAL &&
            sqlite3_value_type(value) == SQLITE_NULL)
            number = GT_NONE;
        else if (column->is_time)
            number = gt_max(-GT_TIME_LIMIT, gt_min(number, GT_TIME_LIMIT));
        *(int64_t *)field = number;
    }
}

/* SQLite hands a function all its arguments at once, which is much cheaper than asking a statement
 * for each column. */
static void take_row(sqlite3_context *context, int count, sqlite3_value **values)
{
    const gt_cursor *cursor = count ? sqlite3_value_pointer(values[0], "gt_cursor") : NULL;
    if (cursor == NULL) {
        sqlite3_result_error(context, "gt_row is for gputrace's own use", -1);
        return;
    }
    const gt_column *columns = cursor->table->columns;
    for (int i = 1; i < count; i++)
        read_column(values[count - i], &columns[i - 1],
                    (char *)cursor->row + columns[i - 1].offset);
}

bool gt_cursor_prepare_scans(sqlite3 *db, gt_error *error)
{
    return sqlite3_create_function(db, "gt_row", -1, SQLITE_UTF8, NULL, take_row, NULL, NULL) ==
               SQLITE_OK ||
           gt_database_fail(db, error);
}

void gt_cursor_scan(gt_cursor *cursor, sqlite3 *db, const gt_table *table, int key_columns,
                    int64_t first)
{
    /* With the last column first, SQLite parses a row's header in one go. */
    gt_text columns = {0};
    for (int i = table->column_count - 1; i >= 0; i--)
        gt_text_add(&columns, ", [%s]", table->columns[i].name);
    const char *key = table->columns[0].name;
    prepare(cursor, db, table,
            gt_format("SELECT gt_row(?2%s) FROM [%s] WHERE [%s] >= ?1 ORDER BY [%s]%s%s",
                      columns.data, table->name, key, key, key_columns > 1 ? ", " : "",
                      key_columns > 1 ? table->columns[1].name : ""));
    gt_text_free(&columns);
    cursor->scans = true;
    if (cursor->failed)
        return;
    sqlite3_bind_int64(cursor->statement, 1, first);
    sqlite3_bind_pointer(cursor->statement, 2, cursor, "gt_cursor", NULL);
}

bool gt_cursor_next(gt_cursor *cursor, void *row)
{
    if (cursor->done)
        return false;
    cursor->row = row;
    int status = sqlite3_step(cursor->statement);
    if (status != SQLITE_ROW) {
        cursor->done = true;
        cursor->failed = status != SQLITE_DONE;
        if (cursor->failed)
            gt_database_fail(sqlite3_db_handle(cursor->statement), &cursor->error);
        return false;
    }
    if (cursor->scans)
        return true;
    /* A connection belongs to one thread, so its unprotected values are safe to read. */
    const gt_column *columns = cursor->table->columns;
    for (int i = 0; i < cursor->table->column_count; i++)
        read_column(sqlite3_column_value(cursor->statement, i), &columns[i],
                    (char *)row + columns[i].offset);
    return true;
}

bool gt_cursor_close(gt_cursor *cursor, gt_error *error)
{
    sqlite3_finalize(cursor->statement);
    cursor->statement = NULL;
    cursor->done = true;
    if (cursor->failed && error)
        *error = cursor->error;
    return !cursor->failed;
}

static void own_text(const gt_table *table, char *row)
{
    for (int i = 0; i < table->column_count; i++) {
        void *field = row + table->columns[i].offset;
        gt_blob *blob = field;
        if (table->columns[i].type == GT_COLUMN_TEXT)
            *(const char **)field = gt_strdup(*(const char **)field);
        else if (table->columns[i].type == GT_COLUMN_BLOB && blob->bytes)
            blob->bytes = memcpy(gt_alloc(blob->size, 1), blob->bytes, blob->size);
    }
}

bool gt_rows_load(gt_rows *rows, sqlite3 *db, const gt_table *table, const char *clause,
                  gt_error *error)
{
    *rows = (gt_rows){.table = table};
    size_t capacity = 0;
    gt_cursor cursor;
    gt_cursor_open(&cursor, db, table, clause);
    for (;; rows->count++) {
        if (rows->count == capacity)
            rows->items = gt_vector_grow(rows->items, &capacity, capacity + 1, table->row_size);
        char *row = (char *)rows->items + rows->count * table->row_size;
        if (!gt_cursor_next(&cursor, row))
            break;
        own_text(table, row);
    }
    if (gt_cursor_close(&cursor, error))
        return true;
    gt_rows_free(rows);
    return false;
}

void gt_rows_free(gt_rows *rows)
{
    for (size_t row = 0; row < rows->count; row++) {
        const gt_table *table = rows->table;
        for (int i = 0; i < table->column_count; i++) {
            void *field = (char *)rows->items + row * table->row_size + table->columns[i].offset;
            if (table->columns[i].type == GT_COLUMN_TEXT)
                free(*(char **)field);
            else if (table->columns[i].type == GT_COLUMN_BLOB)
                free((void *)((gt_blob *)field)->bytes);
        }
    }
    free(rows->items);
    rows->items = NULL;
    rows->count = 0;
}
