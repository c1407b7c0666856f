#include "store/format.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/text.h"
#include "common/vector.h"
#include "rows.h"
#include "store/database.h"

bool gt_format_recognize(const char *path)
{
    unsigned char header[72];
    FILE *file = fopen(path, "rbe");
    if (file == NULL)
        return false;
    bool whole = fread(header, sizeof header, 1, file) == 1;
    fclose(file);
    if (!whole || memcmp(header, "SQLite format 3", 16) != 0)
        return false;
    if (memcmp(header + 68, "GPUT", 4) == 0)
        return true;
    /* While a trace is young, its header is still in the write-ahead log. */
    char *log = gt_format("%s-wal", path);
    bool young = memcmp(header + 68, "\0\0\0", 4) == 0 && access(log, F_OK) == 0;
    free(log);
    gt_error ignored;
    int64_t id = 0;
    sqlite3 *db = young ? gt_database_open(path, SQLITE_OPEN_READONLY, &ignored) : NULL;
    if (db)
        gt_database_number(db, "PRAGMA application_id", NULL, &id, &ignored);
    sqlite3_close(db);
    return id == GT_FORMAT_APPLICATION_ID;
}

/* SQLite reads the missing end of a last page as zeros, and would not always notice. */
static bool ends_on_a_page(sqlite3 *db)
{
    int64_t page;
    struct stat file;
    gt_error ignored;
    return !gt_database_number(db, "PRAGMA page_size", NULL, &page, &ignored) || page <= 0 ||
           stat(sqlite3_db_filename(db, "main"), &file) != 0 || file.st_size % page == 0;
}

bool gt_format_check(sqlite3 *db, const char *path, gt_error *error)
{
    int64_t id, version, objects;
    if (!gt_database_number(db, "PRAGMA application_id", NULL, &id, error) &&
        sqlite3_errcode(db) != SQLITE_NOTADB)
        return false;
    if (id != GT_FORMAT_APPLICATION_ID)
        return gt_error_set(error, "%s is not a gputrace trace; make one with `gputrace record`",
                            path);
    if (!gt_database_number(db, "PRAGMA user_version", NULL, &version, error))
        return false;
    if (version > gt_format_version)
        return gt_error_set(error,
                            "%s was written by a newer gputrace (format %d, and this one reads up "
                            "to %d); upgrade gputrace",
                            path, (int)version, gt_format_version);
    if (!gt_database_number(db, "SELECT count(*) FROM sqlite_master", NULL, &objects, error))
        return false;
    if (version < 1 || !ends_on_a_page(db))
        return gt_error_set(error, "%s is damaged or cut short; copy it again from its source",
                            path);
    for (const gt_table *const *table = gt_trace_tables; *table; table++)
        if ((*table)->since <= version && !gt_database_has_table(db, (*table)->name))
            return gt_error_set(error, "%s is damaged: it has no table `%s`; record it again", path,
                                (*table)->name);
    return true;
}

bool gt_format_latest_time(sqlite3 *db, int64_t *latest_ns, gt_error *error)
{
    static const char sql[] =
        "SELECT max(ns) FROM (SELECT 0 AS ns UNION ALL "
        "SELECT * FROM (SELECT start_ns + coalesce(duration_ns, 0) FROM call "
        "               ORDER BY id DESC LIMIT 1000) UNION ALL "
        "SELECT * FROM (SELECT start_ns + coalesce(duration_ns, 0) FROM gpu_op "
        "               ORDER BY launch DESC LIMIT 1000) UNION ALL "
        "SELECT * FROM (SELECT time_ns FROM reading ORDER BY id DESC LIMIT 1) UNION ALL "
        "SELECT since_ns FROM open_call)";
    bool ok = gt_database_number(db, sql, NULL, latest_ns, error);
    *latest_ns = gt_max(0, gt_min(*latest_ns, GT_TIME_LIMIT));
    return ok;
}
