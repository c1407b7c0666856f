#include "collector/record/summary.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/text.h"
#include "common/units.h"
#include "store/database.h"

static void print_reason(sqlite3 *db)
{
    sqlite3_stmt *reason;
    if (sqlite3_prepare_v2(db, "SELECT value FROM meta WHERE key = 'reason' AND value NOT NULL", -1,
                           &reason, NULL) == SQLITE_OK &&
        sqlite3_step(reason) == SQLITE_ROW)
        gt_warn("the trace is incomplete: %s", (const char *)sqlite3_column_text(reason, 0));
    sqlite3_finalize(reason);
}

void gt_summary_print(const char *path, bool with_reason)
{
    gt_error error;
    struct stat file;
    sqlite3 *db =
        stat(path, &file) == 0 ? gt_database_open(path, SQLITE_OPEN_READONLY, &error) : NULL;
    if (db == NULL)
        return;
    int64_t duration_ns, dropped;
    gt_database_number(db, "SELECT value FROM meta WHERE key = 'duration_ns'", NULL, &duration_ns,
                       &error);
    gt_database_number(db, "SELECT value FROM counter WHERE name = 'dropped'", NULL, &dropped,
                       &error);
    if (with_reason)
        print_reason(db);
    if (dropped > 0)
        gt_warn("%s record%s lost", GT_NUMBER(dropped), dropped == 1 ? " was" : "s were");
    gt_warn("wrote %s (%s, %s); next: gputrace analyze %s", path, GT_TIME(duration_ns),
            GT_BYTES(file.st_size), path);
    sqlite3_close(db);
    char *log = gt_format("%s-wal", path);
    if (access(log, F_OK) == 0)
        gt_warn(
            "a reader still has it open, so a part is in %s; before you move or copy the trace, "
            "close that reader and run `gputrace recover %s`",
            log, path);
    free(log);
}
