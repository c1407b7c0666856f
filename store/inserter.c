#include "store/inserter.h"

#include <stdlib.h>

#include "common/alloc.h"
#include "common/text.h"
#include "store/database.h"

enum {
    ROWS_AT_ONCE = 32
};

typedef struct {
    sqlite3_stmt *insert_many;
    int64_t *bound;               /* the rows that insert_many holds */
    sqlite3_stmt *insert[2];      /* ignoring a taken key, and replacing its row */
    int64_t last_wanted, last_id; /* so that many rows of one moment need not search for a key */
} table_state;

void gt_inserter_init(gt_inserter *inserter, sqlite3 *db)
{
    *inserter = (gt_inserter){.db = db, .tables = GT_MAP(table_state)};
}

static void fail(gt_inserter *inserter)
{
    if (!inserter->failed)
        gt_database_fail(inserter->db, &inserter->error);
    inserter->failed = true;
}

static sqlite3_stmt *prepare(gt_inserter *inserter, const gt_table *table, const char *on_conflict,
                             int rows)
{
    gt_text sql = {0};
    gt_text_add(&sql, "INSERT OR %s INTO [%s] VALUES ", on_conflict, table->name);
    for (int i = 0; i < rows * table->column_count; i++)
        gt_text_add(&sql, "%s?", i == 0 ? "(" : i % table->column_count ? ", " : "), (");
    gt_text_add(&sql, ")");
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v2(inserter->db, sql.data, -1, &statement, NULL) != SQLITE_OK)
        fail(inserter);
    gt_text_free(&sql);
    return statement;
}

static void bind_column(sqlite3_stmt *statement, int at, gt_column_type type, const void *field)
{
    const gt_blob *blob = field;
    const int64_t *number = field;
    if (type == GT_COLUMN_TEXT)
        sqlite3_bind_text(statement, at, *(const char *const *)field, -1, SQLITE_STATIC);
    else if (type == GT_COLUMN_BLOB)
        sqlite3_bind_blob64(statement, at, blob->bytes, blob->size, SQLITE_STATIC);
    else if ((type == GT_COLUMN_OPTIONAL && *number == GT_NONE) ||
             (type == GT_COLUMN_REFERENCE && *number == 0))
        sqlite3_bind_null(statement, at);
    else
        sqlite3_bind_int64(statement, at, *number);
}

/* The table's statement with the row bound, or NULL after a failure. */
static sqlite3_stmt *bind_row(gt_inserter *inserter, table_state *state, const gt_table *table,
                              const void *row, bool replace)
{
    if (state->insert[replace] == NULL && !inserter->failed)
        state->insert[replace] = prepare(inserter, table, replace ? "REPLACE" : "IGNORE", 1);
    if (inserter->failed)
        return NULL;
    for (int i = 0; i < table->column_count; i++)
        bind_column(state->insert[replace], i + 1, table->columns[i].type,
                    (const char *)row + table->columns[i].offset);
    return state->insert[replace];
}

/* Whether a row went in. */
static bool step(gt_inserter *inserter, sqlite3_stmt *statement)
{
    if (sqlite3_step(statement) != SQLITE_DONE)
        fail(inserter);
    sqlite3_reset(statement);
    return !inserter->failed && sqlite3_changes(inserter->db) > 0;
}

static int64_t add_timed(gt_inserter *inserter, table_state *state, sqlite3_stmt *statement,
                         int64_t time_ns)
{
    int64_t wanted = gt_time_key(time_ns) + 1;
    int64_t id = wanted == state->last_wanted ? state->last_id + 2 : wanted;
    for (; !inserter->failed; id += 2) {
        sqlite3_bind_int64(statement, 1, id);
        if (step(inserter, statement)) {
            state->last_wanted = wanted;
            return state->last_id = id;
        }
    }
    return 0;
}

int64_t gt_inserter_add(gt_inserter *inserter, const gt_table *table, const void *row)
{
    const int64_t *fields = row;
    bool keyed_by_time = table->timed && fields[0] == 0;
    table_state *state = gt_map_put(&inserter->tables, table->number, 0, NULL);
    sqlite3_stmt *statement = bind_row(inserter, state, table, row, !keyed_by_time);
    if (statement == NULL)
        return 0;
    if (keyed_by_time)
        return add_timed(inserter, state, statement, fields[1]);
    return step(inserter, statement) && table->has_id ? sqlite3_last_insert_rowid(inserter->db) : 0;
}

bool gt_inserter_try(gt_inserter *inserter, const gt_table *table, const void *row)
{
    table_state *state = gt_map_put(&inserter->tables, table->number, 0, NULL);
    sqlite3_stmt *statement = bind_row(inserter, state, table, row, false);
    return statement && step(inserter, statement);
}

/* How many went in. The statement stops at a taken key, and keeps the rows before it. */
static size_t try_batch(gt_inserter *inserter, table_state *state, const gt_table *table,
                        const int64_t *fields)
{
    size_t width = (size_t)table->column_count;
    bool fresh = state->insert_many == NULL;
    if (fresh && (state->insert_many = prepare(inserter, table, "FAIL", ROWS_AT_ONCE)) == NULL)
        return 0;
    if (fresh)
        state->bound = gt_alloc(ROWS_AT_ONCE, table->row_size);
    /* Most columns hold the same as last time. */
    for (size_t i = 0; i < ROWS_AT_ONCE * width; i++) {
        if (fresh || state->bound[i] != fields[i])
            bind_column(state->insert_many, (int)i + 1, table->columns[i % width].type, &fields[i]);
        state->bound[i] = fields[i];
    }
    int status = sqlite3_step(state->insert_many);
    if (status != SQLITE_DONE && status != SQLITE_CONSTRAINT)
        fail(inserter);
    sqlite3_reset(state->insert_many);
    return inserter->failed ? 0 : (size_t)sqlite3_changes(inserter->db);
}

size_t gt_inserter_try_many(gt_inserter *inserter, const gt_table *table, const void *rows,
                            size_t count)
{
    table_state *state = gt_map_put(&inserter->tables, table->number, 0, NULL);
    const int64_t *fields = rows;
    size_t width = (size_t)table->column_count, done = 0;
    while (count - done >= ROWS_AT_ONCE && !inserter->failed) {
        size_t added = try_batch(inserter, state, table, fields + done * width);
        done += added;
        if (added < ROWS_AT_ONCE)
            return done;
    }
    while (done < count && gt_inserter_try(inserter, table, fields + done * width))
        done++;
    return done;
}

void gt_inserter_add_many(gt_inserter *inserter, const gt_table *table, const void *rows,
                          size_t count)
{
    for (size_t done = 0; done < count; done++)
        done += gt_inserter_try_many(inserter, table, (const char *)rows + done * table->row_size,
                                     count - done);
}

void gt_inserter_run(gt_inserter *inserter, const char *sql)
{
    if (!inserter->failed)
        inserter->failed = !gt_database_run(inserter->db, sql, &inserter->error);
}

bool gt_inserter_close(gt_inserter *inserter, gt_error *error)
{
    size_t position = 0;
    for (table_state *state; (state = gt_map_next(&inserter->tables, &position, NULL)) != NULL;) {
        sqlite3_finalize(state->insert[0]);
        sqlite3_finalize(state->insert[1]);
        sqlite3_finalize(state->insert_many);
        free(state->bound);
    }
    gt_map_free(&inserter->tables);
    if (inserter->failed && error)
        *error = inserter->error;
    return !inserter->failed;
}
