#include "store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/file.h"
#include "common/number.h"
#include "common/path.h"
#include "common/temporary.h"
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

static const char *const log_suffixes[] = {"-wal", "-journal"};

static bool has_log(const char *path)
{
    bool found = false;
    for (size_t i = 0; i < GT_COUNT(log_suffixes); i++) {
        char *log = gt_format("%s%s", path, log_suffixes[i]);
        found |= access(log, F_OK) == 0;
        free(log);
    }
    return found;
}

/* A killed recorder leaves its trace in the mode of the write-ahead log. Even to read that, SQLite
 * makes files beside it, which it cannot do in a read-only folder. */
static bool must_write_to_read(sqlite3 *db)
{
    const char *path = sqlite3_db_filename(db, "main");
    char *folder = gt_format("%.*s", (int)(gt_path_base(path) - path), path);
    bool may_write = access(folder, W_OK) == 0 && access(path, W_OK) == 0;
    free(folder);
    int status = may_write ? SQLITE_OK : sqlite3_exec(db, "PRAGMA user_version", NULL, NULL, NULL);
    return status == SQLITE_CANTOPEN || status == SQLITE_READONLY;
}

void gt_database_start(void)
{
    /* To count its memory, SQLite takes one lock at every allocation of every thread. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

sqlite3 *gt_database_open(const char *path, int flags, gt_error *error)
{
    /* Without a folder in front, "file:..." and ":memory:" would not be file names. */
    char *name = gt_format("%s%s", *path == '/' || *path == '\0' ? "" : "./", path);
    sqlite3 *db = open_named(name, path, flags, error);
    if (db && flags & SQLITE_OPEN_READONLY && !has_log(sqlite3_db_filename(db, "main")) &&
        must_write_to_read(db)) {
        free(name);
        name = immutable_uri(sqlite3_db_filename(db, "main"));
        sqlite3_close(db);
        db = open_named(name, path, flags, error);
    }
    free(name);
    return db;
}

bool gt_database_is_stuck(const char *path)
{
    gt_error ignored;
    char *real = realpath(path, NULL);
    sqlite3 *db =
        real && has_log(real) ? gt_database_open(real, SQLITE_OPEN_READONLY, &ignored) : NULL;
    bool is_stuck = db && must_write_to_read(db);
    sqlite3_close(db);
    free(real);
    return is_stuck;
}

static bool copy_part(const char *path, const char *copy, const char *suffix, gt_error *error)
{
    char *from = gt_format("%s%s", path, suffix), *to = gt_format("%s%s", copy, suffix);
    int flags = O_WRONLY | O_CLOEXEC | (*suffix ? O_CREAT | O_EXCL : 0);
    bool ok =
        access(from, F_OK) != 0 || gt_file_copy(from, open(to, flags, 0600), false) ||
        gt_error_set(error, "%s lies where it cannot be finished, and cannot be copied to %s: %s",
                     from, to, strerror(errno));
    free(from);
    free(to);
    return ok;
}

char *gt_database_copy_settled(const char *path, gt_error *error)
{
    char *copy = gt_temporary_new("", error);
    if (copy == NULL)
        return NULL;
    char *real = realpath(path, NULL);
    bool ok = copy_part(real ? real : path, copy, "", error);
    for (size_t i = 0; ok && i < GT_COUNT(log_suffixes); i++)
        ok = copy_part(real ? real : path, copy, log_suffixes[i], error);
    free(real);
    sqlite3 *db = ok ? gt_database_open(copy, SQLITE_OPEN_READWRITE, error) : NULL;
    ok = db && gt_database_run(db, "PRAGMA journal_mode = DELETE", error);
    sqlite3_close(db);
    if (ok)
        return copy;
    gt_temporary_remove(copy);
    free(copy);
    return NULL;
}

char *gt_database_copy_unpacked(const char *path, gt_error *error)
{
    char *copy = gt_temporary_new("", error);
    if (copy == NULL || gt_file_unpack(path, copy))
        return copy;
    gt_error_set(error, "cannot unpack %s to %s: %s", path, copy, strerror(errno));
    gt_temporary_remove(copy);
    free(copy);
    return NULL;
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
