#include "analyzer/import/scan.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "common/alloc.h"
#include "common/text.h"
#include "store/database.h"

enum {
    /* Longer strings are a program's captured output, which nothing here refers to. */
    LONGEST_STRING = 1 << 16
};

typedef struct {
    const char *text;
    int64_t name, api; /* 0 until asked for */
} foreign_string;

static void fail(gt_foreign *file)
{
    gt_error error;
    int code = sqlite3_errcode(file->db) & 0xff;
    if (code == SQLITE_CORRUPT)
        gt_error_set(&error, "%s is damaged or cut short; copy or export it again",
                     file->stage->name);
    else
        gt_error_set(&error, "cannot read %s: %s", file->stage->name, sqlite3_errmsg(file->db));
    gt_stage_fail(file->stage, &error);
}

void gt_foreign_open(gt_foreign *file, sqlite3 *db, gt_stage *stage, const char *strings,
                     const char *id_column, const char *const *large)
{
    *file = (gt_foreign){.db = db, .stage = stage, .strings = GT_MAP(foreign_string)};
    for (; *large; large++) {
        char *sql = gt_format("SELECT max(_rowid_) FROM [%s]", *large);
        int64_t rows = 0;
        gt_error ignored;
        if (gt_database_has_table(db, *large) && gt_database_number(db, sql, NULL, &rows, &ignored))
            file->rows_expected += (double)gt_max(rows, 0);
        free(sql);
    }
    gt_scan scan;
    char *needed = gt_format("%s value", id_column);
    if (!gt_scan_open(&scan, file, strings, needed, NULL, NULL))
        gt_writer_note(stage->writer,
                       "The source has no usable table %s, so whatever it names is nameless here.",
                       strings);
    while (gt_scan_next(&scan)) {
        const char *text = gt_scan_text(&scan, "value");
        foreign_string *string =
            gt_map_put(&file->strings, gt_scan_number(&scan, id_column), 0, NULL);
        if (text)
            string->text =
                gt_intern_get(&file->text, gt_intern_bytes(&file->text, text,
                                                           strnlen(text, LONGEST_STRING), NULL));
    }
    free(needed);
}

void gt_foreign_close(gt_foreign *file)
{
    gt_intern_free(&file->text);
    gt_map_free(&file->strings);
}

/* Generated columns are not listed here, and so their expressions never run. */
static char *select_stored_columns(gt_foreign *file, const char *table, const char *order)
{
    sqlite3_str *sql = sqlite3_str_new(file->db);
    char *pragma = gt_format("PRAGMA table_info([%s])", table);
    sqlite3_stmt *columns;
    sqlite3_prepare_v2(file->db, pragma, -1, &columns, NULL);
    free(pragma);
    sqlite3_str_appendall(sql, "SELECT NULL");
    while (sqlite3_step(columns) == SQLITE_ROW)
        sqlite3_str_appendf(sql, ", \"%w\"", sqlite3_column_text(columns, 1));
    sqlite3_finalize(columns);
    sqlite3_str_appendf(sql, " FROM [%s] %s", table, order ? order : "");
    return sqlite3_str_finish(sql);
}

static bool prepare(gt_scan *scan, const char *order)
{
    sqlite3_finalize(scan->statement);
    char *sql = select_stored_columns(scan->file, scan->table, order);
    if (sqlite3_prepare_v2(scan->file->db, sql, -1, &scan->statement, NULL) != SQLITE_OK)
        fail(scan->file);
    sqlite3_free(sql);
    return scan->statement != NULL;
}

/* 0, the column that is always NULL, if there is none of that name. */
static int find_column(const gt_scan *scan, const char *name, size_t length)
{
    for (int i = 1; i < sqlite3_column_count(scan->statement); i++) {
        const char *found = sqlite3_column_name(scan->statement, i);
        if (found && strlen(found) == length && strncasecmp(found, name, length) == 0)
            return i;
    }
    return 0;
}

static void close_scan(gt_scan *scan)
{
    sqlite3_finalize(scan->statement);
    scan->statement = NULL;
}

bool gt_scan_open(gt_scan *scan, gt_foreign *file, const char *table, const char *needed,
                  const char *contents, const char *order)
{
    *scan = (gt_scan){.file = file, .table = table};
    if (file->stage->failed || !gt_database_has_table(file->db, table) || !prepare(scan, NULL))
        return false;
    for (size_t length; (length = strcspn(needed, " ")) > 0;) {
        if (find_column(scan, needed, length) == 0) {
            if (contents)
                gt_writer_note(file->stage->writer,
                               "The source's table %s has no column %.*s, so %s are left out.",
                               table, (int)length, needed, contents);
            close_scan(scan);
            return false;
        }
        needed += length + (needed[length] == ' ');
    }
    return order == NULL || prepare(scan, order);
}

bool gt_scan_next(gt_scan *scan)
{
    if (scan->statement == NULL)
        return false;
    gt_foreign *file = scan->file;
    int status = sqlite3_step(scan->statement);
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        fail(file);
    file->rows_read++;
    if ((int64_t)file->rows_read % 16384 == 0)
        gt_stage_reading(file->stage, file->rows_read < file->rows_expected
                                          ? file->rows_read / file->rows_expected
                                          : 1);
    if (status != SQLITE_ROW || file->stage->failed)
        close_scan(scan);
    return scan->statement != NULL;
}

/* Each row asks for the same names in the same order, so the first one tried is mostly right. */
static int column_index(gt_scan *scan, const char *name)
{
    for (size_t tried = 0; tried < scan->asked_count; tried++) {
        size_t at = scan->asked_next;
        scan->asked_next = at + 1 < scan->asked_count ? at + 1 : 0;
        if (scan->asked[at].name == name)
            return scan->asked[at].index;
    }
    int index = find_column(scan, name, strlen(name));
    if (scan->asked_count < GT_COUNT(scan->asked)) {
        scan->asked[scan->asked_count].name = name;
        scan->asked[scan->asked_count++].index = index;
    }
    return index;
}

bool gt_scan_has(gt_scan *scan, const char *column)
{
    return scan->statement && find_column(scan, column, strlen(column)) > 0;
}

void gt_scan_expect(gt_scan *scan, const char *column, const char *consequence)
{
    if (scan->statement && !gt_scan_has(scan, column))
        gt_writer_note(scan->file->stage->writer, "The source's table %s has no column %s, so %s.",
                       scan->table, column, consequence);
}

int64_t gt_scan_number(gt_scan *scan, const char *column)
{
    sqlite3_value *value = sqlite3_column_value(scan->statement, column_index(scan, column));
    int type = sqlite3_value_numeric_type(value);
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT ? sqlite3_value_int64(value) : GT_NONE;
}

int64_t gt_scan_duration(gt_scan *scan)
{
    int64_t start_ns = gt_scan_number(scan, "start");
    return gt_stage_duration(start_ns, gt_scan_number(scan, "end"));
}

const char *gt_scan_text(gt_scan *scan, const char *column)
{
    return (const char *)sqlite3_column_text(scan->statement, column_index(scan, column));
}

gt_blob gt_scan_blob(gt_scan *scan, const char *column)
{
    int index = column_index(scan, column);
    const void *bytes = sqlite3_column_blob(scan->statement, index);
    return (gt_blob){bytes, (size_t)sqlite3_column_bytes(scan->statement, index)};
}

static foreign_string *find_string(gt_scan *scan, const char *column)
{
    int64_t id = gt_scan_number(scan, column);
    foreign_string *string = id == GT_NONE ? NULL : gt_map_find(&scan->file->strings, id, 0);
    return string && string->text ? string : NULL;
}

const char *gt_scan_string(gt_scan *scan, const char *column)
{
    const foreign_string *string = find_string(scan, column);
    return string ? string->text : NULL;
}

typedef struct {
    gt_text text;
    jmp_buf too_long;
} demangling;

/* A short mangled name can stand for an endless one. This demangler holds no heap memory, so it
 * can be left by a jump. */
static void add_demangled(const char *part, size_t length, void *context)
{
    demangling *state = context;
    if (state->text.length + length > LONGEST_STRING)
        longjmp(state->too_long, 1);
    gt_text_add_bytes(&state->text, part, length);
}

static bool demangle(demangling *state, const char *name)
{
    if (setjmp(state->too_long) != 0)
        return false;
    return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI, add_demangled, state) != 0;
}

int64_t gt_scan_name(gt_scan *scan, const char *column)
{
    foreign_string *string = find_string(scan, column);
    if (string && string->name == 0) {
        demangling state = {0};
        bool mangled = gt_text_starts(string->text, "_Z") && demangle(&state, string->text);
        string->name = gt_writer_string(scan->file->stage->writer,
                                        mangled ? gt_text_string(&state.text) : string->text);
        gt_text_free(&state.text);
    }
    return string ? string->name : 0;
}

int64_t gt_scan_api(gt_scan *scan, const char *column)
{
    foreign_string *string = find_string(scan, column);
    if (string && string->api == 0)
        string->api = gt_stage_api(scan->file->stage, string->text);
    return string ? string->api : gt_stage_api(scan->file->stage, NULL);
}
