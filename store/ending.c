#include "store/ending.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/alloc.h"
#include "common/text.h"
#include "rows.h"
#include "schemas/calls.h"
#include "store/database.h"

/* The ids of the calls that put work on the GPU, as a list for SQL. */
static bool list_work_calls(sqlite3 *db, gt_text *ids, gt_error *error)
{
    gt_cursor cursor;
    gt_cursor_open(&cursor, db, &gt_api_table, NULL);
    for (gt_api_row api; gt_cursor_next(&cursor, &api);)
        if (gt_role_makes_work(gt_calls_find(api.name)->role))
            gt_text_add(ids, "%s%" PRId64, ids->length ? "," : "", api.id);
    return gt_cursor_close(&cursor, error);
}

bool gt_ending_find_loss(sqlite3 *db, int64_t *pid, gt_error *error)
{
    /* Without a context a process has no work, and the calls need not be read. */
    static const char suspects[] =
        "FROM process p WHERE exited = 0 AND id IN (SELECT process FROM context) AND "
        "'gpu_ops' IN (SELECT what FROM recorded)";
    int64_t first_ns;
    gt_text ids = {0};
    char *sql = gt_format("SELECT min(coalesce(cuda_started_ns, 0)) %s", suspects);
    bool ok =
        gt_database_number(db, sql, NULL, &first_ns, error) && list_work_calls(db, &ids, error);
    free(sql);
    *pid = GT_NONE;
    if (ok && first_ns != GT_NONE) {
        /* A captured call, a failed one, an empty copy and one within the host run nothing. */
        sql = gt_format(
            "SELECT (SELECT coalesce(p.pid, 0) FROM thread t JOIN process p ON p.id = t.process "
            "        WHERE t.id = c.thread) FROM call c "
            " WHERE c.id > %" PRId64 " AND thread IN (SELECT id FROM thread WHERE process IN "
            "       (SELECT id %s)) AND api IN (%s) AND depth = 0 AND flags & 1 = 0 "
            "   AND coalesce(result, 0) = 0 AND bytes IS NOT 0 "
            "   AND NOT (source IN (1, 2, 10) AND target IN (1, 2, 10)) "
            "   AND NOT EXISTS (SELECT 1 FROM gpu_op WHERE launch = c.id) LIMIT 1",
            gt_time_key(first_ns), suspects, gt_text_string(&ids));
        ok = gt_database_number(db, sql, NULL, pid, error);
        free(sql);
    }
    gt_text_free(&ids);
    return ok;
}

bool gt_ending_is_harmless(sqlite3 *db, bool *harmless, gt_error *error)
{
    /* Only the first reason is stored. Any other shows as a signal, a note, a process whose end is
     * unknown, or an abrupt end of the program itself, which started with the trace. */
    static const char sql[] =
        "SELECT (SELECT value FROM meta WHERE key = 'state') = 'incomplete' "
        "   AND (SELECT value FROM meta WHERE key = 'reason') GLOB 'process [0-9]*' || ?1 "
        "   AND NOT EXISTS (SELECT 1 FROM meta WHERE key = 'signal') "
        "   AND NOT EXISTS (SELECT 1 FROM note WHERE text GLOB 'Also, *') "
        "   AND EXISTS (SELECT 1 FROM process WHERE exited = 0) "
        "   AND NOT EXISTS (SELECT 1 FROM process WHERE exited IS NULL) "
        "   AND (SELECT exited FROM process WHERE started_ns = 0 ORDER BY id) IS NOT 0";
    int64_t only_fault, pid = 0;
    bool ok = gt_database_number(db, sql, GT_ENDED_ABRUPTLY, &only_fault, error) &&
              (only_fault != 1 || gt_ending_find_loss(db, &pid, error));
    *harmless = ok && pid == GT_NONE;
    return ok;
}
