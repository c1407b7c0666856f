#include "collector/record/memo.h"

#include <string.h>

#include "common/alloc.h"
#include "store/database.h"

typedef struct {
    void *bytes; /* NULL once removed */
    size_t size;
    bool changed, saved;
} entry;

void gt_memo_init(gt_memo *memo, int64_t owner)
{
    *memo = (gt_memo){.owner = owner, .entries = GT_MAP(entry)};
}

void gt_memo_free(gt_memo *memo)
{
    size_t position = 0;
    for (entry *item; (item = gt_map_next(&memo->entries, &position, NULL)) != NULL;)
        free(item->bytes);
    gt_map_free(&memo->entries);
    gt_vector_free(&memo->changed);
}

const void *gt_memo_find(const gt_memo *memo, gt_memo_space space, int64_t key, size_t size)
{
    const entry *item = gt_map_find(&memo->entries, space, key);
    return item && item->size >= size ? item->bytes : NULL;
}

size_t gt_memo_size(const gt_memo *memo, gt_memo_space space, int64_t key)
{
    const entry *item = gt_map_find(&memo->entries, space, key);
    return item && item->bytes ? item->size : 0;
}

static void mark(gt_memo *memo, entry *item, gt_memo_space space, int64_t key)
{
    if (!item->changed)
        gt_vector_push(&memo->changed, (gt_memo_key){space, key});
    item->changed = true;
}

static void resize(entry *item, size_t size)
{
    if (item->bytes && item->size == size)
        return;
    free(item->bytes);
    item->bytes = gt_alloc(size + 1, 1);
    item->size = size;
}

void *gt_memo_put(gt_memo *memo, gt_memo_space space, int64_t key, size_t size)
{
    entry *item = gt_map_put(&memo->entries, space, key, NULL);
    resize(item, size);
    mark(memo, item, space, key);
    return item->bytes;
}

void gt_memo_remove(gt_memo *memo, gt_memo_space space, int64_t key)
{
    entry *item = gt_map_find(&memo->entries, space, key);
    if (item == NULL)
        return;
    free(item->bytes);
    item->bytes = NULL;
    if (item->saved)
        mark(memo, item, space, key);
    else
        gt_map_remove(&memo->entries, space, key);
}

const char gt_memo_sql[] =
    "CREATE TABLE IF NOT EXISTS recorder_memo (owner INTEGER, space INTEGER, "
    "key INTEGER, value BLOB, PRIMARY KEY (owner, space, key))";

static bool save_entry(gt_memo *memo, gt_memo_key key, sqlite3_stmt *replace, sqlite3_stmt *delete)
{
    entry *item = gt_map_find(&memo->entries, key.space, key.key);
    if (item == NULL || !item->changed)
        return true;
    sqlite3_stmt *statement = item->bytes ? replace : delete;
    sqlite3_bind_int64(statement, 1, memo->owner);
    sqlite3_bind_int64(statement, 2, key.space);
    sqlite3_bind_int64(statement, 3, key.key);
    item->changed = false;
    item->saved = true;
    if (item->bytes)
        sqlite3_bind_blob64(statement, 4, item->bytes, item->size, SQLITE_STATIC);
    else
        gt_map_remove(&memo->entries, key.space, key.key);
    sqlite3_step(statement);
    return sqlite3_reset(statement) == SQLITE_OK;
}

bool gt_memo_save(gt_memo *memo, sqlite3 *db, gt_error *error)
{
    if (memo->changed.count == 0)
        return true;
    sqlite3_stmt *replace = NULL, *delete = NULL;
    bool ok = sqlite3_prepare_v2(db, "REPLACE INTO recorder_memo VALUES (?, ?, ?, ?)", -1, &replace,
                                 NULL) == SQLITE_OK &&
              sqlite3_prepare_v2(
                  db, "DELETE FROM recorder_memo WHERE owner = ? AND space = ? AND key = ?", -1,
                  &delete, NULL) == SQLITE_OK;
    for (size_t i = 0; ok && i < memo->changed.count; i++)
        ok = save_entry(memo, memo->changed.items[i], replace, delete);
    memo->changed.count = 0;
    if (!ok)
        gt_database_fail(db, error);
    sqlite3_finalize(replace);
    sqlite3_finalize(delete);
    return ok;
}

bool gt_memo_load(gt_memo *memo, sqlite3 *db, gt_error *error)
{
    sqlite3_stmt *rows;
    if (!gt_database_has_table(db, "recorder_memo"))
        return true;
    if (sqlite3_prepare_v2(db, "SELECT space, key, value FROM recorder_memo WHERE owner = ?", -1,
                           &rows, NULL) != SQLITE_OK)
        return gt_database_fail(db, error);
    sqlite3_bind_int64(rows, 1, memo->owner);
    int status;
    while ((status = sqlite3_step(rows)) == SQLITE_ROW) {
        entry *item = gt_map_put(&memo->entries, sqlite3_column_int64(rows, 0),
                                 sqlite3_column_int64(rows, 1), NULL);
        const void *bytes = sqlite3_column_blob(rows, 2);
        resize(item, (size_t)sqlite3_column_bytes(rows, 2));
        if (bytes)
            memcpy(item->bytes, bytes, item->size);
        item->saved = true;
    }
    bool ok = status == SQLITE_DONE || gt_database_fail(db, error);
    sqlite3_finalize(rows);
    return ok;
}
