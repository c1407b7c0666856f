#include "store/writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/alloc.h"
#include "common/intern.h"
#include "common/text.h"
#include "schemas/calls.h"
#include "store/database.h"
#include "store/format.h"
#include "store/inserter.h"
#include "store/upgrade.h"

/* The tables in which equal rows are stored once. */
static const gt_table *const shared_tables[] = {
    &gt_string_table, &gt_api_table,   &gt_module_table, &gt_frame_table,
    &gt_stack_table,  &gt_shape_table, &gt_note_table,
};

struct gt_writer {
    gt_inserter inserter;
    gt_write_mode mode;
    gt_intern shared[GT_COUNT(shared_tables)]; /* a row's number here is its id */
    gt_text key;
    gt_intern counter_names;
    GT_VECTOR(int64_t) counters;
    int64_t last_launch, sequence, latest_ns;
    bool duration_set;
};

/* The id that a row of a shared table has or will have. */
static int64_t shared_id(gt_writer *writer, const gt_table *table, const void *row, bool *added)
{
    size_t index = 0;
    while (shared_tables[index] != table)
        index++;
    writer->key.length = 0;
    for (int i = 1; i < table->column_count; i++) {
        const char *field = (const char *)row + table->columns[i].offset;
        if (table->columns[i].type == GT_COLUMN_TEXT) {
            const char *text = *(const char *const *)field;
            gt_text_add_bytes(&writer->key, text ? text : "", text ? strlen(text) + 1 : 1);
        } else {
            gt_text_add_bytes(&writer->key, field, sizeof(int64_t));
        }
    }
    return gt_intern_bytes(&writer->shared[index], writer->key.data, writer->key.length, added);
}

/* `row` is the caller's copy, since its id is set here. */
static int64_t share(gt_writer *writer, const gt_table *table, void *row)
{
    bool added;
    int64_t id = *(int64_t *)row = shared_id(writer, table, row, &added);
    if (added)
        gt_inserter_add(&writer->inserter, table, row);
    return id;
}

static void writer_free(gt_writer *writer)
{
    gt_inserter_close(&writer->inserter, NULL);
    sqlite3_close(writer->inserter.db);
    for (size_t i = 0; i < GT_COUNT(shared_tables); i++)
        gt_intern_free(&writer->shared[i]);
    gt_intern_free(&writer->counter_names);
    gt_vector_free(&writer->counters);
    gt_text_free(&writer->key);
    free(writer);
}

static gt_writer *writer_new(const char *path, int flags, gt_write_mode mode, gt_error *error)
{
    sqlite3 *db = gt_database_open(path, SQLITE_OPEN_READWRITE | flags, error);
    if (db == NULL)
        return NULL;
    gt_writer *writer = GT_NEW(gt_writer);
    writer->mode = mode;
    gt_inserter_init(&writer->inserter, db);
    return writer;
}

static void begin(gt_writer *writer)
{
    gt_inserter_run(&writer->inserter, writer->mode == GT_WRITE_LIVE
                                           ? "PRAGMA journal_mode = WAL"
                                           : "PRAGMA journal_mode = MEMORY");
    gt_inserter_run(&writer->inserter, "PRAGMA synchronous = OFF; PRAGMA cache_size = -16384; "
                                       "PRAGMA wal_autocheckpoint = 4000; BEGIN");
}

gt_writer *gt_writer_create(const char *path, const char *source, gt_write_mode mode,
                            gt_error *error)
{
    struct stat file;
    if (stat(path, &file) == 0 && file.st_size > 0) {
        gt_error_set(error, "%s exists already; choose another name", path);
        return NULL;
    }
    gt_writer *writer = writer_new(path, SQLITE_OPEN_CREATE, mode, error);
    if (writer == NULL)
        return NULL;
    begin(writer);
    gt_inserter_run(&writer->inserter, gt_trace_sql);
    gt_writer_meta(writer, "source", source);
    gt_writer_meta(writer, "state", "recording");
    gt_writer_count(writer, "unmatched", 0);
    gt_writer_count(writer, "impossible", 0);
    if (gt_writer_commit(writer, error))
        return writer;
    writer_free(writer);
    return NULL;
}

static bool reload(gt_writer *writer, gt_error *error)
{
    sqlite3 *db = writer->inserter.db;
    gt_rows rows;
    for (size_t i = 0; i < GT_COUNT(shared_tables); i++) {
        if (!gt_rows_load(&rows, db, shared_tables[i], NULL, error))
            return false;
        for (int64_t id = 1; id <= (int64_t)rows.count; id++)
            shared_id(writer, shared_tables[i], gt_rows_get(&rows, id), NULL);
        gt_rows_free(&rows);
    }
    if (!gt_rows_load(&rows, db, &gt_counter_table, "WHERE name NOT NULL", error))
        return false;
    for (int64_t i = 1; i <= (int64_t)rows.count; i++) {
        const gt_counter_row *counter = gt_rows_get(&rows, i);
        gt_writer_count(writer, counter->name, counter->value);
    }
    gt_rows_free(&rows);
    return gt_database_number(db, "SELECT coalesce(max(sequence), 0) FROM gpu_op", NULL,
                              &writer->sequence, error) &&
           gt_format_latest_time(db, &writer->latest_ns, error);
}

gt_writer *gt_writer_resume(const char *path, gt_error *error)
{
    gt_writer *writer = writer_new(path, 0, GT_WRITE_LIVE, error);
    if (writer == NULL)
        return NULL;
    if (gt_format_check(writer->inserter.db, path, error) &&
        gt_upgrade_file(writer->inserter.db, error) && reload(writer, error)) {
        begin(writer);
        if (gt_writer_commit(writer, error))
            return writer;
    }
    writer_free(writer);
    return NULL;
}

static void store_counters(gt_writer *writer)
{
    for (size_t i = 0; i < writer->counters.count; i++) {
        gt_counter_row row = {gt_intern_get(&writer->counter_names, (int64_t)i + 1),
                              writer->counters.items[i]};
        gt_inserter_add(&writer->inserter, &gt_counter_table, &row);
    }
}

bool gt_writer_commit(gt_writer *writer, gt_error *error)
{
    store_counters(writer);
    gt_inserter_run(&writer->inserter, "COMMIT; BEGIN");
    return gt_writer_is_sound(writer, error);
}

bool gt_writer_is_sound(const gt_writer *writer, gt_error *error)
{
    if (writer->inserter.failed)
        *error = writer->inserter.error;
    return !writer->inserter.failed;
}

void gt_writer_compact_log(gt_writer *writer)
{
    gt_inserter_run(&writer->inserter, "COMMIT");
    sqlite3_busy_timeout(writer->inserter.db, 1000);
    sqlite3_wal_checkpoint_v2(writer->inserter.db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    gt_inserter_run(&writer->inserter, "BEGIN");
}

void gt_writer_run(gt_writer *writer, const char *sql)
{
    gt_inserter_run(&writer->inserter, sql);
}

void gt_writer_abandon(gt_writer *writer)
{
    writer_free(writer);
}

bool gt_writer_close(gt_writer *writer, const char *incomplete_because, gt_error *error)
{
    if (!writer->duration_set)
        gt_writer_meta_number(writer, "duration_ns", writer->latest_ns);
    gt_writer_meta(writer, "state", incomplete_because ? "incomplete" : "complete");
    if (incomplete_because)
        gt_writer_meta(writer, "reason", incomplete_because);
    store_counters(writer);
    gt_inserter_run(&writer->inserter, "COMMIT");
    bool ok = gt_inserter_close(&writer->inserter, error);
    /* This fails while somebody is reading. The trace is whole all the same. */
    sqlite3_busy_timeout(writer->inserter.db, 1000);
    sqlite3_exec(writer->inserter.db, "ROLLBACK", NULL, NULL, NULL);
    sqlite3_exec(writer->inserter.db, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
    writer_free(writer);
    return ok;
}

sqlite3 *gt_writer_database(gt_writer *writer)
{
    return writer->inserter.db;
}

static void note_time(gt_writer *writer, const gt_table *table, const int64_t *fields)
{
    int64_t duration = table->columns[2].is_time ? fields[2] : 0;
    writer->latest_ns = gt_max(writer->latest_ns, gt_sum(fields[1], duration));
}

int64_t gt_writer_add(gt_writer *writer, const gt_table *table, const void *row)
{
    if (table->timed)
        note_time(writer, table, row);
    return gt_inserter_add(&writer->inserter, table, row);
}

void gt_writer_add_in_order(gt_writer *writer, const gt_table *table, void *rows, size_t count)
{
    size_t width = (size_t)table->column_count;
    int64_t *fields = rows, id = GT_NONE;
    for (size_t i = 0; i < count; i++) {
        fields[i * width] = id = gt_max(id + 2, gt_time_key(fields[i * width + 1]) + 1);
        note_time(writer, table, fields + i * width);
    }
    for (size_t i = 0; i < count; i++) {
        i += gt_inserter_try_many(&writer->inserter, table, fields + i * width, count - i);
        if (i < count) {
            fields[i * width] = 0;
            fields[i * width] = gt_inserter_add(&writer->inserter, table, fields + i * width);
        }
    }
}

void gt_writer_add_many(gt_writer *writer, const gt_table *table, const void *rows, size_t count)
{
    gt_inserter_add_many(&writer->inserter, table, rows, count);
}

void gt_writer_add_ops(gt_writer *writer, gt_gpu_op_row *ops, size_t count)
{
    for (gt_gpu_op_row *op = ops; op < ops + count; op++) {
        if (op->launch == 0)
            op->launch = gt_time_key(gt_or(op->start_ns, 0));
        if ((op->launch & 1) == 0)
            gt_writer_count(writer, "unmatched", 1);
        if (op->start_ns != GT_NONE)
            writer->latest_ns = gt_max(writer->latest_ns, gt_sum(op->start_ns, op->duration_ns));
        /* Sequence 0 takes no room, and most calls own one operation. */
        op->sequence = op->launch == writer->last_launch ? ++writer->sequence : 0;
        writer->last_launch = op->launch;
    }
    for (size_t i = 0; i < count; i++) {
        i += gt_inserter_try_many(&writer->inserter, &gt_gpu_op_table, ops + i, count - i);
        if (i < count) {
            ops[i].sequence = ++writer->sequence;
            gt_inserter_try(&writer->inserter, &gt_gpu_op_table, &ops[i]);
        }
    }
}

void gt_writer_add_op(gt_writer *writer, const gt_gpu_op_row *op)
{
    gt_gpu_op_row row = *op;
    gt_writer_add_ops(writer, &row, 1);
}

int64_t gt_writer_string(gt_writer *writer, const char *text)
{
    return text ? share(writer, &gt_string_table, &(gt_string_row){0, text}) : 0;
}

int64_t gt_writer_api(gt_writer *writer, const char *symbol)
{
    char *name = gt_calls_plain_name(symbol);
    int64_t id = share(writer, &gt_api_table, &(gt_api_row){0, name, symbol});
    free(name);
    return id;
}

int64_t gt_writer_module(gt_writer *writer, const gt_module_row *module)
{
    gt_module_row row = *module;
    return share(writer, &gt_module_table, &row);
}

int64_t gt_writer_frame(gt_writer *writer, const gt_frame_row *frame)
{
    gt_frame_row row = *frame;
    return share(writer, &gt_frame_table, &row);
}

int64_t gt_writer_stack(gt_writer *writer, int64_t caller, int64_t frame)
{
    return share(writer, &gt_stack_table, &(gt_stack_row){0, caller, frame});
}

int64_t gt_writer_shape(gt_writer *writer, const gt_shape_row *shape)
{
    gt_shape_row row = *shape;
    return share(writer, &gt_shape_table, &row);
}

void gt_writer_meta(gt_writer *writer, const char *key, const char *value)
{
    writer->duration_set |= strcmp(key, "duration_ns") == 0;
    gt_inserter_add(&writer->inserter, &gt_meta_table, &(gt_meta_row){key, value});
}

void gt_writer_meta_number(gt_writer *writer, const char *key, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    gt_writer_meta(writer, key, value == GT_NONE ? NULL : text);
}

void gt_writer_recorded(gt_writer *writer, const char *what)
{
    gt_inserter_add(&writer->inserter, &gt_recorded_table, &(gt_recorded_row){what});
}

void gt_writer_count(gt_writer *writer, const char *counter, int64_t added)
{
    size_t index = (size_t)gt_intern_string(&writer->counter_names, counter) - 1;
    if (index == writer->counters.count)
        gt_vector_push(&writer->counters, 0);
    writer->counters.items[index] = gt_sum(writer->counters.items[index], added);
}

void gt_writer_note(gt_writer *writer, const char *format, ...)
{
    gt_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    gt_text_add_list(&text, format, arguments);
    va_end(arguments);
    share(writer, &gt_note_table, &(gt_note_row){0, gt_text_string(&text)});
    gt_text_free(&text);
}
