#include "collector/record/recover.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "collector/record/destination.h"
#include "collector/record/ingest/ingest.h"
#include "collector/record/ingest/lifetime.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/temporary.h"
#include "store/database.h"
#include "store/trace.h"

static bool refuse_live(const char *path, gt_error *error)
{
    return gt_error_set(
        error, "%s is still being recorded; `gputrace analyze` can read it as it is", path);
}

static bool restore(gt_session *session, const gt_trace *trace, gt_error *error)
{
    session->recovering = true;
    gt_writer_run(session->writer, gt_checkpoint_sql);
    session->origin_ns = gt_max(gt_trace_meta_number(trace, "origin_ns"), 0);
    session->size_limit = gt_max(gt_trace_meta_number(trace, "size_limit"), 0);
    session->incomplete_because = gt_strdup(gt_trace_meta(trace, "reason"));
    for (int64_t id = 1; id <= (int64_t)trace->devices.count; id++) {
        const gt_device_row *row = gt_trace_device(trace, id);
        gt_session_device device = {.ordinal = gt_min(row->ordinal, INT32_MAX)};
        snprintf(device.uuid, sizeof device.uuid, "%s", row->uuid ? row->uuid : "");
        gt_vector_push(&session->devices, device);
    }
    for (int64_t id = 1; id <= (int64_t)trace->processes.count; id++) {
        gt_tracee *tracee = gt_tracee_resume(session, id, error);
        if (tracee == NULL)
            return false;
        gt_vector_push(&session->tracees, tracee);
        gt_intern_string(&session->spool_names, tracee->state.spool_name);
        if (!tracee->state.finished && tracee->spool.header == NULL)
            gt_session_incomplete(session, "its recorder was killed, and the scratch files that "
                                           "held the last records are gone");
    }
    return true;
}

static gt_session *resume(const gt_trace *trace, gt_error *error)
{
    gt_scratch scratch;
    if (gt_scratch_take(&scratch, gt_trace_meta(trace, "scratch")) == GT_SCRATCH_IN_USE) {
        refuse_live(trace->path, error);
        return NULL;
    }
    /* Its small tables are in memory, and its snapshot would be in the writer's way. */
    sqlite3_exec(trace->db, "COMMIT", NULL, NULL, NULL);
    gt_writer *writer = gt_writer_resume(trace->path, error);
    if (writer == NULL) {
        gt_scratch_close(&scratch, false);
        return NULL;
    }
    gt_session *session = gt_session_new(trace->path, writer, scratch);
    if (restore(session, trace, error))
        return session;
    gt_session_free(session);
    return NULL;
}

/* The trace is read again under the lock, since its recorder may have got further meanwhile. */
static bool finish(const char *path, bool *was_finished, gt_error *error)
{
    gt_trace *trace = gt_trace_open(path, error);
    if (trace == NULL)
        return false;
    *was_finished = !trace->recording;
    gt_session *session = *was_finished ? NULL : resume(trace, error);
    int64_t end_ns = trace->duration_ns;
    gt_trace_close(trace);
    if (session == NULL)
        return *was_finished;
    gt_session_check_disk(session);
    gt_session_drain(session);
    if (session->stopped && session->size_limit == 0) {
        gt_session_free(session);
        return gt_error_set(
            error,
            "%s could not be finished, and nothing is lost; put that right and run this again",
            path);
    }
    /* How the program ended is not known, nor whether it went on to start other processes. */
    gt_session_incomplete(session, "its recorder was killed%s",
                          gt_session_alive(session) ? ", and the program was still running" : "");
    return gt_session_close(session, end_ns, error);
}

/* A trace that was being read when it was finished still has its write-ahead log. */
static bool fold_in_log(const char *path, gt_error *error)
{
    char *log = gt_format("%s-wal", path);
    bool ok = access(log, F_OK) != 0;
    sqlite3 *db = ok ? NULL : gt_database_open(path, SQLITE_OPEN_READWRITE, error);
    if (db) {
        sqlite3_busy_timeout(db, 0);
        ok = gt_database_run(db, "PRAGMA journal_mode = DELETE", error) ||
             gt_error_set(error, "%s; close whatever is reading it, and try again", error->message);
    }
    sqlite3_close(db);
    free(log);
    return ok;
}

/* A gzipped trace cannot be written to, so it must be finished already. */
static bool check_gzipped(const char *path, gt_error *error)
{
    char *plain = gt_database_copy_unpacked(path, error);
    if (plain == NULL)
        return false;
    gt_trace *trace = gt_trace_open(plain, error);
    bool is_finished = trace && !trace->recording;
    if (trace)
        gt_trace_close(trace);
    gt_temporary_remove(plain);
    free(plain);
    return is_finished ||
           gt_error_set(error, "%s is gzipped, and holds no finished trace; unpack it first", path);
}

bool gt_recover(const char *path, bool *was_finished, gt_error *error)
{
    if (gt_file_is_gzipped(path))
        return *was_finished = check_gzipped(path, error);
    gt_trace *trace = gt_trace_open(path, error);
    if (trace == NULL)
        return false;
    *was_finished = !trace->recording;
    gt_trace_close(trace);
    if (*was_finished)
        return fold_in_log(path, error);
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return gt_error_set(error, "cannot write %s: %s", path, strerror(errno));
    bool ok =
        gt_destination_lock(file) ? finish(path, was_finished, error) : refuse_live(path, error);
    close(file);
    return ok;
}
