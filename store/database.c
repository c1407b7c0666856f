#include "store/database.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/number.h"
#include "common/path.h"
#include "common/text.h"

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

/* `name` is a URI or a path; `path` is for messages. */
static sqlite3 *open_named(const char *name, const char *path, int flags, gt_error *error)
{
    sqlite3 *db = NULL;
    int status = sqlite3_open_v2(name, &db, flags | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI, NULL);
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

/* The URI under which SQLite reads a file with no locks and no files beside it. */
static char *immutable_uri(const char *path)
{
    gt_text uri = {0};
    gt_text_add(&uri, "file:");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        gt_text_add(&uri, "%%%02x", *at);
    gt_text_add(&uri, "?immutable=1");
    return gt_text_take(&uri);
}

/* A killed recorder leaves its trace in the mode of the write-ahead log. Even to read that, SQLite
 * makes a log beside it, which it cannot do in a read-only folder. */
static bool cannot_make_log(sqlite3 *db)
{
    const char *path = sqlite3_db_filename(db, "main");
    char *folder = gt_format("%.*s", (int)(gt_path_base(path) - path), path);
    char *log = gt_format("%s-wal", path), *journal = gt_format("%s-journal", path);
    bool is_alone =
        access(folder, W_OK) != 0 && access(log, F_OK) != 0 && access(journal, F_OK) != 0;
    free(journal);
    free(log);
    free(folder);
    int status = is_alone ? sqlite3_exec(db, "PRAGMA user_version", NULL, NULL, NULL) : SQLITE_OK;
    return status == SQLITE_CANTOPEN || status == SQLITE_READONLY;
}

sqlite3 *gt_database_open(const char *path, int flags, gt_error *error)
{
    /* Without a folder in front, "file:..." and ":memory:" would not be file names. */
    char *name = gt_format("%s%s", *path == '/' || *path == '\0' ? "" : "./", path);
    sqlite3 *db = open_named(name, path, flags, error);
    if (db && flags & SQLITE_OPEN_READONLY && cannot_make_log(db)) {
        free(name);
        name = immutable_uri(sqlite3_db_filename(db, "main"));
        sqlite3_close(db);
        db = open_named(name, path, flags, error);
    }
    free(name);
    return db;
}

bool gt_database_attach_trace(sqlite3 *db, sqlite3 *trace, gt_error *error)
{
    int64_t unused;
    const char *path = sqlite3_db_filename(trace, "main");
    char *name = sqlite3_uri_boolean(path, "immutable", 0) ? immutable_uri(path) : gt_strdup(path);
    bool ok = gt_database_number(db, "ATTACH ?1 AS trace", name, &unused, error);
    free(name);
    return ok;
}

void gt_database_remove_logs(const char *path)
{
    static const char *const suffixes[] = {"-wal", "-shm", "-journal"};
    for (size_t i = 0; i < GT_COUNT(suffixes); i++) {
        char *log = gt_format("%s%s", path, suffixes[i]);
        unlink(log);
        free(log);
    }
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
