#include "store/database.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/number.h"

enum {
    BUSY_WAIT_MS = 10000
};

bool gt_database_fail(sqlite3 *db, gt_error *error)
{
    const char *path = sqlite3_db_filename(db, "main");
    if (path == NULL || *path == '\0')
        path = "a temporary file (see TMPDIR)";
    int code = sqlite3_errcode(db) & 0xff, system = sqlite3_system_errno(db);
    if (code == SQLITE_CORRUPT)
        return gt_error_set(error, "%s is damaged or cut short; copy it again from its source",
                            path);
    if (code == SQLITE_FULL)
        return gt_error_set(error, "no room is left to write %s; free some space", path);
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && system)
        return gt_error_set(error, "%s: %s", path, strerror(system));
    return gt_error_set(error, "%s: %s", path, sqlite3_errmsg(db));
}

sqlite3 *gt_database_open(const char *path, int flags, gt_error *error)
{
    /* Without a folder in front, "file:..." and ":memory:" would not be file names. */
    char *plain = gt_format("%s%s", *path == '/' || *path == '\0' ? "" : "./", path);
    sqlite3 *db = NULL;
    int status = sqlite3_open_v2(plain, &db, flags | SQLITE_OPEN_NOMUTEX, NULL);
    free(plain);
    if (status != SQLITE_OK) {
        int system = db ? sqlite3_system_errno(db) : 0;
        gt_error_set(error, "cannot open %s: %s", path,
                     system ? strerror(system) : sqlite3_errstr(status));
        sqlite3_close(db);
        return NULL;
    }
    sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_busy_timeout(db, BUSY_WAIT_MS);
    return db;
}

bool gt_database_run(sqlite3 *db, const char *sql, gt_error *error)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK || gt_database_fail(db, error);
}

bool gt_database_number(sqlite3 *db, const char *sql, const char *text, int64_t *number,
                        gt_error *error)
{
    sqlite3_stmt *statement;
    *number = GT_NONE;
    if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
        return gt_database_fail(db, error);
    if (text)
        sqlite3_bind_text(statement, 1, text, -1, SQLITE_STATIC);
    int status = sqlite3_step(statement);
    if (status == SQLITE_ROW && sqlite3_column_type(statement, 0) != SQLITE_NULL)
        *number = sqlite3_column_int64(statement, 0);
    bool ok = status == SQLITE_ROW || status == SQLITE_DONE || gt_database_fail(db, error);
    sqlite3_finalize(statement);
    return ok;
}

bool gt_database_has_table(sqlite3 *db, const char *name)
{
    int64_t found;
    gt_error ignored;
    return gt_database_number(db,
                              "SELECT 1 FROM sqlite_master WHERE type = 'table' AND rootpage > 0 "
                              "AND name = ?1 COLLATE NOCASE",
                              name, &found, &ignored) &&
           found == 1;
}
