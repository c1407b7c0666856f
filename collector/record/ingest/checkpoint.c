#include "collector/record/ingest/checkpoint.h"

#include <string.h>

#include "common/alloc.h"
#include "store/database.h"

typedef struct {
    void *bytes; /* NULL once removed */
    size_t size;
    bool changed, saved;
} saved_value;

void gt_checkpoint_init(gt_checkpoint *checkpoint, int64_t owner)
{
    *checkpoint = (gt_checkpoint){.owner = owner, .entries = GT_MAP(saved_value)};
}

void gt_checkpoint_free(gt_checkpoint *checkpoint)
{
    size_t position = 0;
    for (saved_value *item; (item = gt_map_next(&checkpoint->entries, &position, NULL)) != NULL;)
        free(item->bytes);
    gt_map_free(&checkpoint->entries);
    gt_vector_free(&checkpoint->changed);
}

const void *gt_checkpoint_find(const gt_checkpoint *checkpoint, gt_checkpoint_space space,
                               int64_t key, size_t size)
{
    const saved_value *item = gt_map_find(&checkpoint->entries, space, key);
    return item && item->size >= size ? item->bytes : NULL;
}

size_t gt_checkpoint_size(const gt_checkpoint *checkpoint, gt_checkpoint_space space, int64_t key)
{
    const saved_value *item = gt_map_find(&checkpoint->entries, space, key);
    return item && item->bytes ? item->size : 0;
}

static void mark(gt_checkpoint *checkpoint, saved_value *item, gt_checkpoint_space space,
                 int64_t key)
{
    if (!item->changed)
        gt_vector_push(&checkpoint->changed, (gt_checkpoint_key){space, key});
    item->changed = true;
}

static void resize(saved_value *item, size_t size)
{
    if (item->bytes && item->size == size)
        return;
    free(item->bytes);
    item->bytes = gt_alloc(size + 1, 1);
    item->size = size;
}

void *gt_checkpoint_put(gt_checkpoint *checkpoint, gt_checkpoint_space space, int64_t key,
                        size_t size)
{
    saved_value *item = gt_map_put(&checkpoint->entries, space, key, NULL);
    resize(item, size);
    mark(checkpoint, item, space, key);
    return item->bytes;
}

void gt_checkpoint_remove(gt_checkpoint *checkpoint, gt_checkpoint_space space, int64_t key)
{
    saved_value *item = gt_map_find(&checkpoint->entries, space, key);
    if (item == NULL)
        return;
    free(item->bytes);
    item->bytes = NULL;
    if (item->saved)
        mark(checkpoint, item, space, key);
    else
        gt_map_remove(&checkpoint->entries, space, key);
}

const char gt_checkpoint_sql[] =
    "CREATE TABLE IF NOT EXISTS recorder_memo (owner INTEGER, space INTEGER, "
    "key INTEGER, value BLOB, PRIMARY KEY (owner, space, key))";

static bool save_entry(gt_checkpoint *checkpoint, gt_checkpoint_key key, sqlite3_stmt *replace,
                       sqlite3_stmt *delete)
{
    saved_value *item = gt_map_find(&checkpoint->entries, key.space, key.key);
    if (item == NULL || !item->changed)
        return true;
    sqlite3_stmt *statement = item->bytes ? replace : delete;
    sqlite3_bind_int64(statement, 1, checkpoint->owner);
    sqlite3_bind_int64(statement, 2, key.space);
    sqlite3_bind_int64(statement, 3, key.key);
    item->changed = false;
    item->saved = true;
    if (item->bytes)
        sqlite3_bind_blob64(statement, 4, item->bytes, item->size, SQLITE_STATIC);
    else
        gt_map_remove(&checkpoint->entries, key.space, key.key);
    sqlite3_step(statement);
    return sqlite3_reset(statement) == SQLITE_OK;
}

bool gt_checkpoint_save(gt_checkpoint *checkpoint, sqlite3 *db, gt_error *error)
{
    if (checkpoint->changed.count == 0)
        return true;
    sqlite3_stmt *replace = NULL, *delete = NULL;
    bool ok = sqlite3_prepare_v2(db, "REPLACE INTO recorder_memo VALUES (?, ?, ?, ?)", -1, &replace,
                                 NULL) == SQLITE_OK &&
              sqlite3_prepare_v2(
                  db, "DELETE FROM recorder_memo WHERE owner = ? AND space = ? AND key = ?", -1,
                  &delete, NULL) == SQLITE_OK;
    for (size_t i = 0; ok && i < checkpoint->changed.count; i++)
        ok = save_entry(checkpoint, checkpoint->changed.items[i], replace, delete);
    checkpoint->changed.count = 0;
    if (!ok)
        gt_database_fail(db, error);
    sqlite3_finalize(replace);
    sqlite3_finalize(delete);
    return ok;
}

bool gt_checkpoint_load(gt_checkpoint *checkpoint, sqlite3 *db, gt_error *error)
{
    sqlite3_stmt *rows;
    if (!gt_database_has_table(db, "recorder_memo"))
        return true;
    if (sqlite3_prepare_v2(db, "SELECT space, key, value FROM recorder_memo WHERE owner = ?", -1,
                           &rows, NULL) != SQLITE_OK)
        return gt_database_fail(db, error);
    sqlite3_bind_int64(rows, 1, checkpoint->owner);
    int status;
    while ((status = sqlite3_step(rows)) == SQLITE_ROW) {
        saved_value *item = gt_map_put(&checkpoint->entries, sqlite3_column_int64(rows, 0),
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
