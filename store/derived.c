#include "store/derived.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/output.h"
#include "common/path.h"
#include "common/text.h"
#include "store/database.h"

enum {
    PATIENCE_MS = 500 /* for another reader of the trace; the cache will do after that */
};

static bool has_stamp(sqlite3 *db, const char *stamp)
{
    int64_t found;
    gt_error ignored;
    for (const gt_table *const *table = gt_derived_tables; *table; table++)
        if (!gt_database_has_table(db, (*table)->name))
            return false;
    return gt_database_number(db, "SELECT 1 FROM stamp WHERE text = ?1", stamp, &found, &ignored) &&
           found == 1;
}

sqlite3 *gt_derived_find(const gt_trace *trace, const char *stamp)
{
    if (trace->recording)
        return NULL;
    if (has_stamp(trace->db, stamp))
        return trace->db;
    gt_error ignored;
    char *path = gt_path_cached(trace->path, ".findings");
    sqlite3 *db = path ? gt_database_open(path, SQLITE_OPEN_READONLY, &ignored) : NULL;
    free(path);
    if (db && has_stamp(db, stamp))
        return db;
    sqlite3_close(db);
    return NULL;
}

sqlite3 *gt_derived_new(gt_error *error)
{
    sqlite3 *db = gt_database_open("", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error);
    bool ok = db && gt_database_run(db, "PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -16000",
                                    error);
    for (const char *const *sql = gt_derived_sql; ok && *sql; sql++)
        ok = gt_database_run(db, *sql, error);
    if (ok)
        return db;
    sqlite3_close(db);
    return NULL;
}

/* SQLite stores each definition as "CREATE TYPE name ...", whatever its source said. */
static char *copy_script(sqlite3 *derived)
{
    static const char sql[] =
        "SELECT printf('DROP %s IF EXISTS target.%s; CREATE %s target.%s;', type, name, type, "
        "              substr(sql, length(type) + 9)) || "
        "       CASE type WHEN 'table' THEN printf('INSERT INTO target.%s SELECT * FROM main.%s;', "
        "                                          name, name) ELSE '' END "
        "  FROM main.sqlite_master WHERE sql IS NOT NULL ORDER BY rowid";
    gt_text script = {0};
    sqlite3_stmt *statement;
    gt_text_add(&script, "BEGIN IMMEDIATE;");
    if (sqlite3_prepare_v2(derived, sql, -1, &statement, NULL) == SQLITE_OK)
        while (sqlite3_step(statement) == SQLITE_ROW)
            gt_text_add(&script, "%s", (const char *)sqlite3_column_text(statement, 0));
    sqlite3_finalize(statement);
    gt_text_add(&script, "COMMIT");
    return gt_text_take(&script);
}

static bool copy_into(sqlite3 *derived, const char *path)
{
    int64_t unused;
    gt_error ignored;
    sqlite3_busy_timeout(derived, PATIENCE_MS);
    if (!gt_database_number(derived, "ATTACH ?1 AS target", path, &unused, &ignored))
        return false;
    /* A write that is cut short leaves a journal beside the file, which is easily left behind. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    char *script = copy_script(derived);
    bool copied = gt_database_run(derived, script, &ignored);
    if (!copied)
        gt_database_run(derived, "ROLLBACK", &ignored);
    gt_database_run(derived, "DETACH target", &ignored);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(script);
    return copied;
}

static bool keep_in_trace(const gt_trace *trace, sqlite3 *derived)
{
    struct stat file;
    const char *path = sqlite3_db_filename(trace->db, "main");
    if (stat(path, &file) != 0 || !(file.st_mode & 0222) || access(path, W_OK) != 0)
        return false;
    bool kept = copy_into(derived, path);
    /* The newest trace is the one recorded last, not the one read last. */
    utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, file.st_mtim}, 0);
    return kept;
}

void gt_derived_keep(const gt_trace *trace, sqlite3 *derived)
{
    if (trace->recording || trace->temporary || keep_in_trace(trace, derived))
        return;
    gt_output output;
    gt_error ignored;
    char *path = gt_path_cached(trace->path, ".findings");
    if (path && gt_output_begin(&output, path, NULL, true, &ignored))
        gt_output_end(&output, copy_into(derived, output.temporary), &ignored);
    free(path);
}
