/* gputrace query */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/reading.h"
#include "common/alloc.h"
#include "common/text.h"
#include "store/database.h"
#include "store/upgrade.h"

static int allow_reading(void *unused, int action, const char *first, const char *second,
                         const char *database, const char *view)
{
    (void)unused, (void)second, (void)database, (void)view;
    if (action == SQLITE_PRAGMA)
        return gt_text_starts(first, "table_") || gt_text_starts(first, "index_") ||
                       (second == NULL &&
                        (gt_text_ends(first, "_version") || gt_text_starts(first, "page_")))
                   ? SQLITE_OK
                   : SQLITE_DENY;
    return action == SQLITE_ATTACH || action == SQLITE_DETACH || action == SQLITE_TRANSACTION ||
                   action == SQLITE_SAVEPOINT
               ? SQLITE_DENY
               : SQLITE_OK;
}

static void write_text(const char *text, bool to_terminal)
{
    char *field = gt_text_csv_field(text, to_terminal ? GT_ONE_LINE : GT_KEEP_NEWLINES);
    fputs(field, stdout);
    free(field);
}

static void write_value(sqlite3_stmt *statement, int column, bool to_terminal)
{
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_BLOB) {
        const unsigned char *bytes = sqlite3_column_blob(statement, column);
        for (int i = 0; i < sqlite3_column_bytes(statement, column); i++)
            printf("%02x", bytes[i]);
    } else if (type == SQLITE_TEXT) {
        write_text((const char *)sqlite3_column_text(statement, column), to_terminal);
    } else if (type != SQLITE_NULL) {
        fputs((const char *)sqlite3_column_text(statement, column), stdout);
    } else if (sqlite3_column_count(statement) == 1) {
        fputs("\"\"", stdout); /* readers skip an empty line */
    }
}

static bool write_rows(sqlite3_stmt *statement, gt_error *error)
{
    bool to_terminal = isatty(STDOUT_FILENO);
    int columns = sqlite3_column_count(statement), status = sqlite3_step(statement);
    for (int i = 0; i < columns && (status == SQLITE_ROW || status == SQLITE_DONE); i++) {
        write_text(sqlite3_column_name(statement, i), to_terminal);
        putchar(i + 1 < columns ? ',' : '\n');
    }
    for (; status == SQLITE_ROW && !ferror(stdout); status = sqlite3_step(statement))
        for (int i = 0; i < columns; i++) {
            write_value(statement, i, to_terminal);
            putchar(i + 1 < columns ? ',' : '\n');
        }
    return status == SQLITE_ROW || status == SQLITE_DONE ||
           gt_error_set(error, "the query failed: %s",
                        sqlite3_errmsg(sqlite3_db_handle(statement)));
}

static bool ask(sqlite3 *db, const char *sql, gt_error *error)
{
    sqlite3_stmt *statement = NULL, *second = NULL;
    sqlite3_set_authorizer(db, allow_reading, NULL);
    int status = sqlite3_prepare_v2(db, sql, -1, &statement, &sql);
    bool ok;
    if (status == SQLITE_AUTH || (statement && !sqlite3_stmt_readonly(statement)))
        ok = gt_error_set(error, "`query` is read-only: it runs SELECT statements");
    else if (status != SQLITE_OK)
        ok = gt_error_set(error, "%s; `gputrace query --help` lists the views", sqlite3_errmsg(db));
    else if (statement == NULL)
        ok = gt_error_set(error, "the query is empty");
    else if (sqlite3_prepare_v2(db, sql, -1, &second, NULL) != SQLITE_OK || second)
        ok = gt_error_set(error, "`query` runs one statement at a time");
    else
        ok = write_rows(statement, error);
    sqlite3_finalize(second);
    sqlite3_finalize(statement);
    return ok;
}

/* A view in a file sees only that file's tables, but a temporary one sees all that is attached. */
static bool copy_view(sqlite3 *db, const char *name, gt_error *error)
{
    sqlite3_stmt *view = NULL;
    char *sql = NULL;
    if (sqlite3_prepare_v2(db, "SELECT substr(sql, 7) FROM main.sqlite_master WHERE name = ?1", -1,
                           &view, NULL) == SQLITE_OK &&
        sqlite3_bind_text(view, 1, name, -1, SQLITE_STATIC) == SQLITE_OK &&
        sqlite3_step(view) == SQLITE_ROW)
        sql = gt_format("CREATE TEMP%s", (const char *)sqlite3_column_text(view, 0));
    sqlite3_finalize(view);
    bool ok = sql == NULL || gt_database_run(db, sql, error);
    free(sql);
    return ok;
}

/* Where the derived tables are kept apart from the trace, one statement must see both. */
static bool attach_trace(const gt_analysis *analysis, gt_error *error)
{
    return (analysis->derived == analysis->trace->db ||
            (gt_database_attach_trace(analysis->derived, analysis->trace->db, error) &&
             gt_upgrade_in_memory(analysis->derived, "trace", error))) &&
           copy_view(analysis->derived, "host_samples", error);
}

static int run(const gt_arguments *arguments)
{
    gt_error error;
    gt_options options = gt_reading_options_new(arguments);
    gt_analysis *analysis = gt_reading_open(arguments, 0, &options, &error);
    bool ok = analysis && attach_trace(analysis, &error) &&
              ask(analysis->derived, arguments->operands[1], &error);
    gt_analysis_close(analysis);
    gt_reading_options_free(&options);
    return ok ? GT_EXIT_DONE : gt_command_fail(&error);
}

const gt_command gt_command_query = {
    .name = "query",
    .operands = "FILE SQL",
    .summary = "run read-only SQL on a trace, and print CSV",
    .description =
        "The views are calls, gpu_ops, allocations, ranges, migrations, host_samples, stacks,\n"
        "gpu_lines, findings and stalls. Times are nanoseconds, and an empty cell is \"not "
        "recorded\".\n"
        "For example:\n\n"
        "  gputrace query app.gputrace 'SELECT kind, sum(blocked_ns) FROM stalls GROUP BY 1'",
    .options = {gt_reading_options},
    .fewest_operands = 2,
    .most_operands = 2,
    .run = run,
};
