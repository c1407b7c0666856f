#include "collector/record/ingest/commit.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "collector/record/ingest/lifetime.h"
#include "common/alloc.h"
#include "common/progress.h"
#include "common/units.h"
#include "store/database.h"

enum {
    BILLION = 1000000000,
    /* For the chunk that crosses the line, and the closing rows. */
    SPARE_BYTES = 256 << 10
};

void gt_session_stop(gt_session *session, const char *because)
{
    if (session->stopped)
        return;
    session->stopped = true;
    gt_session_problem(session, "the recording stopped early: %s", because);
    for (size_t i = 0; i < session->tracees.count; i++)
        if (session->tracees.items[i]->spool.header)
            gt_spool_request_stop(&session->tracees.items[i]->spool);
}

static int64_t pragma(gt_session *session, const char *sql)
{
    int64_t value;
    gt_error ignored;
    gt_database_number(gt_writer_database(session->writer), sql, NULL, &value, &ignored);
    return gt_or(value, 0);
}

static int64_t size_of(const char *path, const char *suffix)
{
    struct stat file;
    char *whole = gt_format("%s%s", path, suffix);
    int64_t size = stat(whole, &file) == 0 ? file.st_size : 0;
    free(whole);
    return size;
}

/* Sets the disk budget, and says what limits it. */
static void measure(gt_session *session, gt_error *bound)
{
    int64_t size = pragma(session, "PRAGMA page_count") * pragma(session, "PRAGMA page_size");
    int64_t budget = INT64_MAX;
    struct statvfs disk;
    if (statvfs(session->path, &disk) == 0 && disk.f_blocks > 0) {
        /* Each page is written to the log, and later to the file. */
        int64_t owed = gt_max(0, size - size_of(session->path, ""));
        budget = ((int64_t)(disk.f_bavail * disk.f_frsize) - owed) / 2;
        gt_error_set(bound, "the disk is full; make room, or record to another with -o");
    }
    struct rlimit limit;
    int64_t largest = gt_max(size, size_of(session->path, "-wal"));
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < INT64_MAX &&
        (int64_t)limit.rlim_cur - largest < budget) {
        budget = (int64_t)limit.rlim_cur - largest;
        gt_error_set(bound, "files may not grow past %s here; raise `ulimit -f`",
                     GT_BYTES((int64_t)limit.rlim_cur));
    }
    if (session->size_limit && session->size_limit - size < budget) {
        budget = session->size_limit - size;
        gt_error_set(bound,
                     "the trace reached its limit of %s; raise --max-size, or record less "
                     "with --light or --duration",
                     GT_BYTES(session->size_limit));
    }
    session->disk_budget = budget - SPARE_BYTES;
}

void gt_session_check_disk(gt_session *session)
{
    gt_error bound = {""};
    measure(session, &bound);
    if (session->disk_budget > 0)
        return;
    gt_writer_compact_log(session->writer);
    measure(session, &bound);
    if (session->disk_budget <= 0)
        gt_session_stop(session, bound.message);
}

static void fail(gt_session *session, const gt_error *error)
{
    if (session->failed)
        return;
    session->failed = true;
    gt_session_stop(session, error->message);
}

static void retire_finished(gt_session *session)
{
    for (size_t i = 0; i < session->tracees.count; i++) {
        gt_tracee *tracee = session->tracees.items[i];
        if (!tracee->state.finished || tracee->retired)
            continue;
        if (tracee->spool.name)
            unlinkat(dirfd(session->scratch.entries), tracee->spool.name, 0);
        gt_tracee_retire(tracee);
    }
}

/* People copy a killed job's trace without its log, so the file itself is kept recent. */
static void flush_log(gt_session *session)
{
    int64_t now_ns = gt_monotonic_ns();
    if (now_ns < session->next_flush_ns)
        return;
    sqlite3_wal_checkpoint(gt_writer_database(session->writer), NULL);
    session->next_flush_ns = now_ns + BILLION;
}

bool gt_session_commit(gt_session *session)
{
    gt_error error;
    bool ok = !session->failed;
    for (size_t i = 0; ok && i < session->tracees.count; i++) {
        gt_tracee *tracee = session->tracees.items[i];
        ok = tracee->retired || gt_writer_is_sound(session->writer, &error);
        ok = ok && (tracee->retired || gt_tracee_save(tracee, &error));
    }
    if (!ok || !gt_writer_commit(session->writer, &error)) {
        fail(session, &error);
        return false;
    }
    flush_log(session);
    session->changes = sqlite3_total_changes(gt_writer_database(session->writer));
    retire_finished(session);
    if (!session->stopped)
        gt_session_check_disk(session);
    return true;
}
