#include "store/upgrade.h"

#include <stdlib.h>

#include "common/alloc.h"
#include "common/text.h"
#include "rows.h"
#include "store/database.h"

static bool read_version(sqlite3 *db, const char *schema, int64_t *version, gt_error *error)
{
    char *sql = gt_format("PRAGMA %s.user_version", schema);
    bool ok = gt_database_number(db, sql, NULL, version, error);
    free(sql);
    return ok;
}

/* Adds to the script one row of `query` after another. The query runs on an empty trace of today's
 * format, whose sqlite_master holds each definition as "CREATE TYPE name ...". */
static bool add_definitions(gt_text *script, const char *query, const char *name, gt_error *error)
{
    sqlite3 *db = gt_database_open("", SQLITE_OPEN_READWRITE | SQLITE_OPEN_MEMORY, error);
    sqlite3_stmt *rows = NULL;
    bool ok = db && gt_database_run(db, gt_trace_sql, error) &&
              (sqlite3_prepare_v2(db, query, -1, &rows, NULL) == SQLITE_OK ||
               gt_database_fail(db, error));
    if (ok && name)
        sqlite3_bind_text(rows, 1, name, -1, SQLITE_STATIC);
    while (ok && sqlite3_step(rows) == SQLITE_ROW)
        gt_text_add(script, "%s;\n", (const char *)sqlite3_column_text(rows, 0));
    sqlite3_finalize(rows);
    sqlite3_close(db);
    return ok;
}

static bool lacks_columns(const gt_table *table, int64_t version)
{
    for (int i = 0; i < table->column_count; i++)
        if (table->columns[i].since > version)
            return true;
    return false;
}

/* SQLite flattens such a view into each query, so look-ups by key stay as fast as they were. */
static void add_stand_in(gt_text *script, const gt_table *table, const char *schema,
                         int64_t version)
{
    bool is_absent = table->since > version;
    gt_text_add(script, "CREATE TEMP VIEW [%s] AS SELECT ", table->name);
    for (int i = 0; i < table->column_count; i++) {
        const gt_column *column = &table->columns[i];
        const char *blank = column->type == GT_COLUMN_NUMBER ? "0 AS " : "NULL AS ";
        gt_text_add(script, "%s%s[%s]", i ? ", " : "",
                    is_absent || column->since > version ? blank : "", column->name);
    }
    if (is_absent)
        gt_text_add(script, " WHERE 0;\n");
    else
        gt_text_add(script, " FROM %s.[%s];\n", schema, table->name);
}

bool gt_upgrade_in_memory(sqlite3 *db, const char *schema, gt_error *error)
{
    int64_t version;
    if (!read_version(db, schema, &version, error))
        return false;
    if (version >= gt_format_version)
        return true;
    gt_text script = {0};
    for (const gt_table *const *table = gt_trace_tables; *table; table++)
        if ((*table)->since > version || lacks_columns(*table, version))
            add_stand_in(&script, *table, schema, version);
    bool ok = add_definitions(&script,
                              "SELECT 'CREATE TEMP' || substr(sql, 7) FROM sqlite_master "
                              "WHERE type = 'view'",
                              NULL, error) &&
              gt_database_run(db, gt_text_string(&script), error);
    gt_text_free(&script);
    return ok;
}

static void add_columns(gt_text *script, const gt_table *table, int64_t version)
{
    static const char *const types[] = {
        [GT_COLUMN_NUMBER] = "INTEGER NOT NULL DEFAULT 0",
        [GT_COLUMN_OPTIONAL] = "INTEGER",
        [GT_COLUMN_REFERENCE] = "INTEGER",
        [GT_COLUMN_TEXT] = "TEXT",
        [GT_COLUMN_BLOB] = "BLOB",
    };
    for (int i = 0; i < table->column_count; i++)
        if (table->columns[i].since > version)
            gt_text_add(script, "ALTER TABLE [%s] ADD [%s] %s;\n", table->name,
                        table->columns[i].name, types[table->columns[i].type]);
}

bool gt_upgrade_file(sqlite3 *db, gt_error *error)
{
    int64_t version;
    if (!read_version(db, "main", &version, error))
        return false;
    if (version >= gt_format_version)
        return true;
    gt_text script = {0};
    gt_text_add(&script, "BEGIN; PRAGMA user_version = %d;\n", gt_format_version);
    bool ok = true;
    for (const gt_table *const *table = gt_trace_tables; ok && *table; table++) {
        if ((*table)->since > version)
            ok = add_definitions(
                &script, "SELECT sql FROM sqlite_master WHERE tbl_name = ?1 AND sql NOT NULL",
                (*table)->name, error);
        else
            add_columns(&script, *table, version);
    }
    ok = ok &&
         add_definitions(&script,
                         "SELECT printf('DROP VIEW IF EXISTS [%s]; %s', name, sql) "
                         "FROM sqlite_master WHERE type = 'view'",
                         NULL, error) &&
         gt_database_run(db, gt_text_string(&script), error) &&
         gt_database_run(db, "COMMIT", error);
    gt_text_free(&script);
    return ok;
}
