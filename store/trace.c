#include "store/trace.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/temporary.h"
#include "common/text.h"
#include "store/database.h"
#include "store/ending.h"
#include "store/format.h"
#include "store/upgrade.h"

static bool load_numbered(gt_trace *trace, gt_rows *rows, const gt_table *table, gt_error *error)
{
    if (!gt_rows_load(rows, trace->db, table, "ORDER BY id", error))
        return false;
    for (int64_t id = 1; id <= (int64_t)rows->count; id++)
        if (*(const int64_t *)gt_rows_get(rows, id) != id && table != &gt_open_call_table)
            return gt_error_set(error, "%s is damaged: table `%s` lacks rows; record it again",
                                trace->path, table->name);
    return true;
}

/* So that every walk towards the outermost frame ends. */
static bool check_stacks(const gt_trace *trace, gt_error *error)
{
    for (int64_t id = 1; id <= (int64_t)trace->stacks.count; id++)
        if (gt_trace_stack(trace, id)->caller >= id || gt_trace_stack(trace, id)->caller < 0)
            return gt_error_set(error, "%s is damaged: a stack calls itself; record it again",
                                trace->path);
    return true;
}

static bool load(gt_trace *trace, gt_error *error)
{
    if (!gt_database_run(trace->db, "BEGIN", error) ||
        !gt_format_check(trace->db, trace->path, error) ||
        !gt_upgrade_in_memory(trace->db, "main", error) ||
        !gt_rows_load(&trace->meta, trace->db, &gt_meta_table, NULL, error) ||
        !gt_rows_load(&trace->recorded, trace->db, &gt_recorded_table, NULL, error) ||
        !gt_rows_load(&trace->counters, trace->db, &gt_counter_table, NULL, error))
        return false;
#define X(table, field)                                                                            \
    if (!load_numbered(trace, &trace->field, &gt_##table##_table, error))                          \
        return false;
    GT_TRACE_CATALOG(X)
#undef X
    trace->recording = gt_text_equal(gt_trace_meta(trace, "state"), "recording");
    trace->complete = gt_text_equal(gt_trace_meta(trace, "state"), "complete");
    if (!trace->complete && !gt_ending_is_harmless(trace->db, &trace->complete, error))
        return false;
    trace->light = gt_text_equal(gt_trace_meta(trace, "mode"), "light");
    trace->duration_ns = gt_min(gt_trace_meta_number(trace, "duration_ns"), GT_TIME_LIMIT);
    if (trace->duration_ns < 0 && !gt_format_latest_time(trace->db, &trace->duration_ns, error))
        return false;
    return check_stacks(trace, error) &&
           (trace->recording || gt_database_run(trace->db, "COMMIT", error));
}

/* A command that was killed while it stored findings leaves a journal, and only a connection that
 * may write can roll that back. */
static void undo_interrupted_write(const char *path)
{
    gt_error ignored;
    char *journal = gt_format("%s-journal", path);
    sqlite3 *db =
        access(journal, F_OK) == 0 ? gt_database_open(path, SQLITE_OPEN_READWRITE, &ignored) : NULL;
    if (db)
        gt_database_run(db, "PRAGMA user_version", &ignored);
    sqlite3_close(db);
    free(journal);
}

gt_trace *gt_trace_open(const char *path, gt_error *error)
{
    gt_trace *trace = GT_NEW(gt_trace);
    trace->path = gt_strdup(path);
    trace->name = gt_strdup(path);
    undo_interrupted_write(path);
    trace->db = gt_database_open(path, SQLITE_OPEN_READONLY, error);
    if (trace->db && gt_cursor_prepare_scans(trace->db, error) && load(trace, error))
        return trace;
    gt_trace_close(trace);
    return NULL;
}

void gt_trace_close(gt_trace *trace)
{
    if (trace == NULL)
        return;
    gt_rows_free(&trace->meta);
    gt_rows_free(&trace->recorded);
    gt_rows_free(&trace->counters);
#define X(table, field) gt_rows_free(&trace->field);
    GT_TRACE_CATALOG(X)
#undef X
    sqlite3_close_v2(trace->db);
    if (trace->temporary)
        gt_temporary_remove(trace->path);
    free(trace->path);
    free(trace->name);
    free(trace);
}

/* These tables have a name as their first column. */
static const void *named_row(const gt_rows *rows, const char *name)
{
    for (int64_t i = 1; i <= (int64_t)rows->count; i++)
        if (gt_text_equal(*(const char *const *)gt_rows_get(rows, i), name))
            return gt_rows_get(rows, i);
    return NULL;
}

const char *gt_trace_meta(const gt_trace *trace, const char *key)
{
    const gt_meta_row *row = named_row(&trace->meta, key);
    return row ? row->value : NULL;
}

int64_t gt_trace_meta_number(const gt_trace *trace, const char *key)
{
    const char *text = gt_trace_meta(trace, key);
    if (text == NULL)
        return GT_NONE;
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    return errno || end == text || *end ? GT_NONE : number;
}

int64_t gt_trace_counter(const gt_trace *trace, const char *name)
{
    const gt_counter_row *row = named_row(&trace->counters, name);
    return row ? row->value : GT_NONE;
}

bool gt_trace_recorded(const gt_trace *trace, const char *what)
{
    return named_row(&trace->recorded, what) != NULL;
}
