#include "collector/record/ingest/openacc.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    PLACE_BYTES = 160
};

static const char PLACE_SQL[] =
    "WITH RECURSIVE walk (depth, caller, frame) AS ("
    "    SELECT 0, caller, frame FROM stack WHERE id = ?1 UNION ALL"
    "    SELECT depth + 1, s.caller, s.frame FROM walk JOIN stack s ON s.id = walk.caller)"
    "SELECT (SELECT text FROM string WHERE id = f.file), f.line"
    "  FROM walk JOIN frame f ON f.id = walk.frame LEFT JOIN module m ON m.id = f.module"
    " WHERE coalesce(m.path, '') NOT LIKE '%/libgomp%' ORDER BY depth LIMIT 1";

static void find_place(sqlite3 *db, int64_t stack, char *place)
{
    sqlite3_stmt *query = NULL;
    *place = '\0';
    if (sqlite3_prepare_v2(db, PLACE_SQL, -1, &query, NULL) == SQLITE_OK &&
        sqlite3_bind_int64(query, 1, stack) == SQLITE_OK && sqlite3_step(query) == SQLITE_ROW) {
        const char *file = (const char *)sqlite3_column_text(query, 0);
        const char *slash = file ? strrchr(file, '/') : NULL;
        int64_t line = sqlite3_column_int64(query, 1);
        if (file && line > 0)
            snprintf(place, PLACE_BYTES, " (%.128s:%" PRId64 ")", slash ? slash + 1 : file, line);
    }
    sqlite3_finalize(query);
}

int64_t gt_openacc_name(gt_tracee *tracee, const char *name, int64_t stack)
{
    if (stack == 0 || strchr(name, '('))
        return gt_writer_string(tracee->writer, name);
    const char *place = gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_PLACE, stack, PLACE_BYTES);
    if (place == NULL) {
        char *found = gt_checkpoint_put(&tracee->checkpoint, GT_SAVED_PLACE, stack, PLACE_BYTES);
        find_place(gt_writer_database(tracee->writer), stack, found);
        place = found;
    }
    char text[2 * PLACE_BYTES];
    snprintf(text, sizeof text, "%.128s%.*s", name, PLACE_BYTES - 1, place);
    return gt_writer_string(tracee->writer, text);
}
