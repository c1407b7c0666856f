#include "analyzer/import/convert.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/import/formats.h"
#include "analyzer/import/kineto/events.h"
#include "analyzer/import/lookalike.h"
#include "analyzer/import/nsys/report.h"
#include "common/alloc.h"
#include "common/temporary.h"
#include "store/database.h"
#include "store/format.h"

/* In an SQLite header. */
enum {
    PAGE_SIZE_AT = 16,
    JOURNAL_MODE_AT = 18,
    APPLICATION_ID_AT = 68,
    HEADER_BYTES = 100,
    WRITE_AHEAD_LOG = 2,
};

static bool begins(const gt_input *input, const char *magic, size_t length)
{
    return input->length >= length && memcmp(input->block, magic, length) == 0;
}

#define BEGINS(input, magic) begins(input, magic, sizeof(magic) - 1)

static bool is_cut_short(const char *path, gt_error *error)
{
    return gt_error_set(error, "%s is damaged or cut short; copy or export it again", path);
}

/* SQLite reads the missing end of a last page as zeros. */
static bool ends_on_a_page(const char *path, const unsigned char page_size[2])
{
    off_t page = page_size[0] << 8 | page_size[1] << 16;
    struct stat file;
    return page > 0 && stat(path, &file) == 0 && file.st_size % page == 0;
}

static bool is_lookalike(const char *path, const char *description, gt_error *error)
{
    return gt_error_set(error, "%s is %s", path, description);
}

static bool read_database(sqlite3 *db, const char *source, const char *lookalike,
                          const char *output, const gt_progress *progress, gt_error *error)
{
    int64_t objects;
    if (!gt_database_run(db, "PRAGMA cell_size_check = ON; PRAGMA query_only = ON; BEGIN", error) ||
        !gt_database_number(db, "SELECT count(*) FROM sqlite_master", NULL, &objects, error)) {
        int code = sqlite3_errcode(db) & 0xff;
        return code == SQLITE_CORRUPT || code == SQLITE_NOTADB
                   ? is_cut_short(source, error)
                   : gt_error_set(error, "cannot read %s: %s", source, sqlite3_errmsg(db));
    }
    bool nsys = gt_nsys_recognize(db);
    if (!nsys && !gt_nvprof_recognize(db))
        return is_lookalike(
            source,
            lookalike ? lookalike
                      : "an SQLite database, but not one of gputrace, Nsight Systems or nvprof",
            error);
    gt_stage *stage =
        gt_stage_open(source, nsys ? "nsys" : "nvprof", nsys ? GT_CLOCK_SESSION : GT_CLOCK_WALL,
                      output, progress, error);
    if (stage == NULL)
        return false;
    (nsys ? gt_nsys_read : gt_nvprof_read)(stage, db);
    return gt_stage_close(stage, error);
}

static bool has_log(const char *path)
{
    char *log = gt_format("%s-wal", path);
    bool found = access(log, F_OK) == 0;
    free(log);
    return found;
}

/* Leaves a database that was being written as one plain file. */
static sqlite3 *open_copy(const char *path, gt_error *error)
{
    sqlite3 *db = gt_database_open(path, SQLITE_OPEN_READWRITE, error);
    if (db)
        sqlite3_exec(db, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
    return db;
}

/* `name` is for messages. */
static bool convert_database(gt_input *input, const char *name, const char *output,
                             const gt_progress *progress, gt_error *error)
{
    unsigned char page_size[2];
    memcpy(page_size, input->block + PAGE_SIZE_AT, sizeof page_size);
    /* Even a reader would make a log beside a database that is in that mode and has none. */
    bool in_place = input->regular && !input->packed &&
                    (input->block[JOURNAL_MODE_AT] != WRITE_AHEAD_LOG || has_log(input->path));
    const char *lookalike = gt_lookalike_describe(input);
    char *copy = in_place ? NULL : gt_temporary_new("", error);
    if (!in_place && copy == NULL)
        return false;
    sqlite3 *db = NULL;
    if ((in_place || gt_input_unpack(input, copy, progress, error)) &&
        (ends_on_a_page(in_place ? input->path : copy, page_size) || is_cut_short(name, error)))
        db = in_place ? gt_database_open(input->path, SQLITE_OPEN_READONLY, error)
                      : open_copy(copy, error);
    /* Now, so that not even a kill leaves it behind. */
    if (copy)
        gt_temporary_remove(copy);
    free(copy);
    bool ok = db && read_database(db, name, lookalike, output, progress, error);
    sqlite3_close(db);
    return ok;
}

static bool copy_trace(gt_input *input, const char *output, const gt_progress *progress,
                       gt_error *error)
{
    if (input->regular && !input->packed && has_log(input->path))
        return gt_error_set(error,
                            "%s is still being recorded; if its recorder is gone, run `gputrace "
                            "recover` on it",
                            input->path);
    sqlite3 *db = gt_input_unpack(input, output, progress, error) ? open_copy(output, error) : NULL;
    bool ok = db && gt_format_check(db, input->path, error);
    if (db && !ok && (sqlite3_errcode(db) & 0xff) == SQLITE_CORRUPT)
        is_cut_short(input->path, error);
    sqlite3_close(db);
    return ok;
}

static bool is_database(const gt_input *input)
{
    return input->length >= HEADER_BYTES && BEGINS(input, "SQLite format 3\0");
}

/* The name helps only with content that is nothing else. */
static bool is_report(const gt_input *input)
{
    return BEGINS(input, "NVIDIA Tegra Profiler") ||
           (input->length > 0 &&
            (gt_text_ends(input->path, ".nsys-rep") || gt_text_ends(input->path, ".qdrep")));
}

static bool convert_report(gt_input *report, const char *output, const gt_progress *progress,
                           gt_error *error)
{
    char *path = gt_nsys_export(report, progress, error);
    if (path == NULL)
        return false;
    gt_input export;
    char *name = gt_format("the export of %s", report->path);
    bool ok = gt_input_open(&export, path, error) &&
              (is_database(&export) ? convert_database(&export, name, output, progress, error)
                                    : is_cut_short(name, error));
    gt_input_close(&export);
    gt_temporary_remove(path);
    free(name);
    free(path);
    return ok;
}

static bool refuse(const gt_input *input, gt_error *error)
{
    const char *path = input->path;
    if (input->length == 0)
        return gt_error_set(error, input->cut_short ? "%s is cut short" : "%s is empty", path);
    if (gt_lookalike_describe(input))
        return is_lookalike(path, gt_lookalike_describe(input), error);
    if (BEGINS(input, "SQLite format 3"))
        return is_cut_short(path, error);
    if (BEGINS(input, "\xff\xfe") || BEGINS(input, "\xfe\xff"))
        return gt_error_set(error, "%s is UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8`",
                            path);
    if (BEGINS(input, "PK\3\4") || BEGINS(input, "\3757zXZ") || BEGINS(input, "BZh") ||
        BEGINS(input, "\x28\xb5\x2f\xfd") || BEGINS(input, "\x1f\x8b") ||
        (input->length > 262 && memcmp(input->block + 257, "ustar", 5) == 0))
        return gt_error_set(error,
                            "%s is an archive; unpack it, since gputrace reads only plain "
                            "and gzipped files",
                            path);
    return gt_error_set(
        error,
        "%s is not a trace; gputrace reads its own, Nsight Systems reports and exports, "
        "nvprof databases and PyTorch profiler JSON",
        path);
}

static bool convert_json(gt_input *input, const char *output, const gt_progress *progress,
                         gt_error *error)
{
    gt_stage *stage = gt_stage_open(input->path, "kineto", GT_CLOCK_WALL, output, progress, error);
    if (stage == NULL)
        return false;
    const char *lookalike = gt_lookalike_describe(input);
    if (!gt_kineto_read(stage, input) && lookalike)
        is_lookalike(input->path, lookalike, &stage->error);
    return gt_stage_close(stage, error);
}

bool gt_convert(const char *source, const char *output, const gt_progress *progress,
                gt_error *error)
{
    gt_input input;
    if (!gt_input_open(&input, source, error))
        return false;
    bool ok, database = is_database(&input);
    if (database && memcmp(input.block + APPLICATION_ID_AT, "GPUT", 4) == 0)
        ok = copy_trace(&input, output, progress, error);
    else if (database)
        ok = convert_database(&input, input.path, output, progress, error);
    else if (gt_events_recognize(&input))
        ok = convert_json(&input, output, progress, error);
    else if (is_report(&input))
        ok = convert_report(&input, output, progress, error);
    else
        ok = refuse(&input, error);
    gt_input_close(&input);
    return ok;
}
