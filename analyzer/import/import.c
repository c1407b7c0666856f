#include "analyzer/import/import.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "analyzer/import/convert.h"
#include "common/alloc.h"
#include "common/intern.h"
#include "common/output.h"
#include "common/path.h"
#include "common/temporary.h"
#include "common/text.h"
#include "store/database.h"
#include "store/format.h"

enum {
    /* The longest that two writes can get the same file time. */
    CLOCK_TICK_NS = 10000000,
    COARSE_TICK_SECONDS = 2,
};

extern const char gt_analyzer_stamp[];

/* The name changes with the source, and with the importers. */
static char *cache_path(const char *source)
{
    char *suffix = gt_format("-%08" PRIx32 ".gputrace",
                             (uint32_t)gt_hash_bytes(gt_analyzer_stamp, strlen(gt_analyzer_stamp)));
    char *path = gt_path_cached(source, suffix);
    free(suffix);
    return path;
}

/* A file that was written within this tick of the clock could change again and look the same.
 * Waits for the tick to pass, or says that this would take too long. */
static bool has_settled(const struct stat *file)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t seconds = now.tv_sec - file->st_ctim.tv_sec;
    if (seconds < 0 || seconds > COARSE_TICK_SECONDS)
        return true;
    if (seconds * 1000000000 + now.tv_nsec - file->st_ctim.tv_nsec < CLOCK_TICK_NS)
        nanosleep(&(struct timespec){0, CLOCK_TICK_NS}, NULL);
    return file->st_ctim.tv_nsec != 0;
}

/* Takes over the file. */
static gt_trace *open_temporary(const char *path, gt_error *error)
{
    gt_trace *trace = gt_trace_open(path, error);
    if (trace)
        trace->temporary = true;
    else
        gt_temporary_remove(path);
    return trace;
}

static gt_trace *convert_uncached(const char *source, const gt_progress *progress, gt_error *error)
{
    char *path = gt_temporary_new("", error);
    if (path == NULL)
        return NULL;
    gt_trace *trace = NULL;
    if (gt_convert(source, path, progress, error))
        trace = open_temporary(path, error);
    else
        gt_temporary_remove(path);
    free(path);
    return trace;
}

/* Another process may have got there first, and be storing its findings in that file by now, so it
 * is never replaced. */
static bool publish(const char *partial, const char *path)
{
    int file = open(partial, O_WRONLY | O_CLOEXEC);
    bool stored = file >= 0 && fdatasync(file) == 0;
    if (file >= 0)
        close(file);
    if (!stored)
        return false;
    bool published = link(partial, path) == 0 || errno == EEXIST ||
                     (access(path, F_OK) != 0 && rename(partial, path) == 0);
    if (published)
        gt_temporary_remove(partial);
    return published;
}

static gt_trace *convert_cached(const char *source, const char *path, const gt_progress *progress,
                                gt_error *error)
{
    gt_output output;
    if (!gt_output_begin(&output, path, NULL, true, error))
        return convert_uncached(source, progress, error);
    if (!gt_convert(source, output.temporary, progress, error)) {
        gt_output_end(&output, false, error);
        return NULL;
    }
    char *path_now = cache_path(source);
    gt_trace *trace = gt_text_equal(path_now, path) && publish(output.temporary, path)
                          ? gt_trace_open(path, error)
                          : open_temporary(output.temporary, error);
    free(path_now);
    free(output.temporary);
    free(output.path);
    return trace;
}

static gt_trace *open_cached(const char *source, const char *path, const struct stat *file,
                             const gt_progress *progress, gt_error *error)
{
    if (access(path, F_OK) == 0) {
        gt_trace *trace = gt_trace_open(path, error);
        if (trace)
            return trace;
        unlink(path);
    }
    return has_settled(file) ? convert_cached(source, path, progress, error)
                             : convert_uncached(source, progress, error);
}

/* For a database whose logs cannot be played where it lies. */
static gt_trace *open_settled_copy(const char *path, const gt_progress *progress, gt_error *error)
{
    char *copy = gt_database_copy_settled(path, error);
    if (copy == NULL)
        return NULL;
    bool is_trace = gt_format_recognize(copy);
    gt_trace *trace =
        is_trace ? open_temporary(copy, error) : convert_uncached(copy, progress, error);
    if (!is_trace)
        gt_temporary_remove(copy);
    free(copy);
    return trace;
}

/* A job opens its traces more than once, so the conversion is kept until the program ends. */
static gt_trace *open_standard_input(const gt_progress *progress, gt_error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static char *converted;
    pthread_mutex_lock(&lock);
    gt_trace *trace =
        converted ? gt_trace_open(converted, error) : convert_uncached("-", progress, error);
    if (trace && !converted) {
        converted = gt_strdup(trace->path);
        trace->temporary = false;
    }
    pthread_mutex_unlock(&lock);
    return trace;
}

static gt_trace *open_file(const char *path, const gt_progress *progress, gt_error *error)
{
    struct stat file;
    if (gt_path_is_standard(path))
        return open_standard_input(progress, error);
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return convert_uncached(path, progress, error);
    if (gt_database_is_stuck(path))
        return open_settled_copy(path, progress, error);
    if (gt_format_recognize(path))
        return gt_trace_open(path, error);
    /* A database with a write-ahead log changes while its own file does not. */
    char *log = gt_format("%s-wal", path);
    char *cached = access(log, F_OK) != 0 ? cache_path(path) : NULL;
    gt_trace *trace = cached ? open_cached(path, cached, &file, progress, error)
                             : convert_uncached(path, progress, error);
    free(cached);
    free(log);
    return trace;
}

gt_trace *gt_import_open(const char *path, const gt_progress *progress, gt_error *error)
{
    gt_trace *trace = open_file(path, progress, error);
    if (trace) {
        free(trace->name);
        trace->name = gt_strdup(gt_path_is_standard(path) ? "stdin" : path);
    }
    return trace;
}
