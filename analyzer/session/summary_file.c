#include "analyzer/session/summary_file.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "analyzer/import/lookalike.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/path.h"
#include "common/pattern.h"
#include "common/temporary.h"
#include "common/text.h"
#include "store/database.h"
#include "store/inserter.h"

/* The tables that a summary keeps. Only a trace that ends inside calls needs its stacks. */
#define TRACE_TABLES "meta|recorded|counter|note|process|thread|device|context|pool|neighbour"
#define STACK_TABLES "open_call|api|stack|frame|module|string"
#define DERIVED_TABLES                                                                             \
    "summary|caveat|gap|finding|budget|gpu_time|gpu_line|capture_blocker|replay|party|party_*|"    \
    "memory_peak|memory_layer|memory_owner|memory_role|memory_module|memory_pool|memory_refusal|"  \
    "memory_idle|memory_between|footprint_*|standing|last_collective"

enum {
    BLOCK_BYTES = 1 << 15
};

extern const char gt_analyzer_stamp[];

static void add_option(gt_text *text, const char *name, const char *value)
{
    char *word = value ? gt_text_shell_word(value) : NULL;
    if (word)
        gt_text_add(text, "%s%s%s%s", text->length ? " " : "", name, *name ? " " : "", word);
    free(word);
}

/* As they would be typed. The caller frees them. */
static char *spell_options(const gt_options *options)
{
    gt_text text = {0};
    add_option(&text, "--range", options->range);
    add_option(&text, "--step", options->step);
    add_option(&text, "--between", options->between[0]);
    add_option(&text, "", options->between[1]);
    for (size_t i = 0; i < options->user_code.count; i++)
        add_option(&text, "--user-code", options->user_code.items[i]);
    for (size_t i = 0; i < options->libraries.count; i++)
        add_option(&text, "--library", options->libraries.items[i]);
    for (size_t i = 0; i < options->collectives.count; i++)
        add_option(&text, "--collective", options->collectives.items[i]);
    gt_text_add(&text, "%s", text.length ? "" : "no options");
    return gt_text_take(&text);
}

static bool copy_tables(gt_inserter *out, sqlite3 *from, const gt_table *const *tables,
                        const char *names, gt_error *error)
{
    bool ok = true;
    for (; ok && *tables; tables++) {
        if (!gt_pattern_matches(names, (*tables)->name))
            continue;
        void *row = gt_alloc(1, (*tables)->row_size);
        gt_cursor cursor;
        gt_cursor_open(&cursor, from, *tables, NULL);
        while (gt_cursor_next(&cursor, row))
            gt_inserter_add(out, *tables, row);
        ok = gt_cursor_close(&cursor, error);
        free(row);
    }
    return ok;
}

/* Reading takes longer for each thing that the schema has, and a report that asks for a table that
 * was left out must fail. */
static void drop_the_rest(gt_inserter *out)
{
    gt_text script = {0};
    sqlite3_stmt *views;
    if (sqlite3_prepare_v2(out->db, "SELECT name FROM sqlite_master WHERE type = 'view'", -1,
                           &views, NULL) == SQLITE_OK)
        while (sqlite3_step(views) == SQLITE_ROW)
            gt_text_add(&script, "DROP VIEW %s;", (const char *)sqlite3_column_text(views, 0));
    sqlite3_finalize(views);
    for (const gt_table *const *table = gt_derived_tables; *table; table++)
        if (!gt_pattern_matches(DERIVED_TABLES, (*table)->name))
            gt_text_add(&script, "DROP TABLE %s;", (*table)->name);
    gt_inserter_run(out, gt_text_string(&script));
    gt_text_free(&script);
}

/* What opening the trace worked out from its events, and how it was analyzed. */
static void add_facts(gt_inserter *out, const gt_analysis *analysis)
{
    char *options = spell_options(analysis->options);
    char *duration = gt_format("%" PRId64, analysis->trace->duration_ns);
    const gt_meta_row facts[] = {{"duration_ns", duration},
                                 {"summary_complete", analysis->trace->complete ? "1" : "0"},
                                 {"summary_of", analysis->trace->name},
                                 {"summary_options", options}};
    for (size_t i = 0; i < GT_COUNT(facts); i++)
        gt_inserter_add(out, &gt_meta_table, &facts[i]);
    free(duration);
    free(options);
}

static bool write_database(const gt_analysis *analysis, const char *path, gt_error *error)
{
    sqlite3 *db = gt_database_open(path, SQLITE_OPEN_READWRITE, error), *from = analysis->trace->db;
    if (db == NULL)
        return false;
    gt_inserter out;
    gt_inserter_init(&out, db);
    gt_inserter_run(&out, "PRAGMA page_size = 1024; PRAGMA auto_vacuum = FULL; "
                          "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    gt_inserter_run(&out, gt_trace_sql);
    for (const char *const *sql = gt_derived_sql; *sql; sql++)
        gt_inserter_run(&out, *sql);
    drop_the_rest(&out);
    bool ok = copy_tables(&out, from, gt_trace_tables, TRACE_TABLES, error) &&
              (analysis->trace->open_calls.count == 0 ||
               copy_tables(&out, from, gt_trace_tables, STACK_TABLES, error)) &&
              copy_tables(&out, analysis->derived, gt_derived_tables, DERIVED_TABLES, error);
    add_facts(&out, analysis);
    gt_inserter_run(&out, "COMMIT");
    ok = gt_inserter_close(&out, ok ? error : NULL) && ok;
    sqlite3_close(db);
    return ok;
}

/* Either may be plain. Returns whether all of `from` was read, and `to` took it. Closes `to`. */
static bool pour(gzFile from, gzFile to, bool *written)
{
    char block[BLOCK_BYTES];
    int size = 0, status = Z_OK;
    *written = to != NULL;
    while (*written && (size = gzread(from, block, sizeof block)) > 0)
        *written = gzwrite(to, block, (unsigned)size) == size;
    *written = to && gzclose(to) == Z_OK && *written;
    gzerror(from, &status);
    return *written && size == 0 && status == Z_OK;
}

bool gt_summary_file_write(const gt_analysis *analysis, const char *path, bool pack,
                           gt_error *error)
{
    char *database = gt_temporary_new("", error);
    bool ok = database && write_database(analysis, database, error), written;
    gzFile from = ok ? gt_file_open(database) : NULL;
    gzFile to = from ? gzopen(path, pack ? "wbe" : "wbeT") : NULL;
    if (to)
        gzprintf(to, "%s%s\n", GT_SUMMARY_MARK, gt_analyzer_stamp);
    if (ok && !(from && pour(from, to, &written)))
        ok = gt_error_set(error, "cannot write the summary: %s", strerror(errno));
    if (from)
        gzclose(from);
    if (database)
        gt_temporary_remove(database);
    free(database);
    return ok;
}

/* Returns the file after its first line, which `stamp` gets the rest of; NULL if it is none. */
static gzFile open_summary(const char *path, char *stamp, int size)
{
    struct stat file;
    char mark[sizeof GT_SUMMARY_MARK] = "";
    gzFile from = !gt_path_is_standard(path) && stat(path, &file) == 0 && S_ISREG(file.st_mode)
                      ? gt_file_open(path)
                      : NULL;
    if (from && gzread(from, mark, sizeof mark - 1) > 0 && strcmp(mark, GT_SUMMARY_MARK) == 0) {
        if (gzgets(from, stamp, size) == NULL)
            *stamp = '\0';
        return from;
    }
    if (from)
        gzclose(from);
    return NULL;
}

static bool is_damaged(const char *path, gt_error *error)
{
    return gt_error_set(error, "%s is a damaged summary, or cut short; copy or make it again",
                        path);
}

static bool check_stamp(const char *path, char *stamp, gt_error *error)
{
    if (!gt_text_ends(stamp, "\n"))
        return is_damaged(path, error);
    stamp[strlen(stamp) - 1] = '\0';
    return strcmp(stamp, gt_analyzer_stamp) == 0 ||
           gt_error_set(error,
                        "%s is a summary from gputrace %s, and this is %s; summarize and analyze "
                        "with the same version",
                        path, stamp, gt_analyzer_stamp);
}

static gt_trace *unpack(gzFile from, const char *path, gt_error *error)
{
    char *copy = gt_temporary_new("", error);
    if (copy == NULL)
        return NULL;
    bool written, whole = pour(from, gzopen(copy, "wbeT"), &written);
    gt_trace *trace = whole ? gt_trace_open(copy, error) : NULL;
    if (!written)
        gt_error_set(error, "cannot unpack %s to %s: %s", path, copy, strerror(errno));
    else if (trace == NULL)
        is_damaged(path, error);
    if (trace)
        trace->temporary = true;
    else
        gt_temporary_remove(copy);
    free(copy);
    return trace;
}

static bool check_options(const gt_trace *trace, const char *path, const gt_options *options,
                          gt_error *error)
{
    const char *theirs = gt_trace_meta(trace, "summary_options");
    char *ours = spell_options(options);
    bool same = gt_text_equal(ours, theirs);
    if (theirs == NULL || gt_trace_meta(trace, "summary_of") == NULL)
        same = is_damaged(path, error);
    else if (!same)
        gt_error_set(error, "%s was summarized with %s, and cannot be analyzed with %s", path,
                     theirs, ours);
    free(ours);
    return same;
}

gt_analysis *gt_summary_file_or_trace(const char *path, const gt_options *options,
                                      const gt_progress *progress, gt_error *error)
{
    char stamp[128];
    gzFile from = open_summary(path, stamp, sizeof stamp);
    if (from == NULL)
        return gt_analysis_open(path, options, progress, error);
    gt_trace *trace = check_stamp(path, stamp, error) ? unpack(from, path, error) : NULL;
    gzclose(from);
    if (trace == NULL || !check_options(trace, path, options, error)) {
        gt_trace_close(trace);
        return NULL;
    }
    trace->complete = gt_trace_meta_number(trace, "summary_complete") == 1;
    free(trace->name);
    trace->name = gt_strdup(gt_trace_meta(trace, "summary_of"));
    gt_analysis *analysis = gt_analysis_of_summary(trace, options, error);
    if (analysis == NULL)
        is_damaged(path, error);
    return analysis;
}
