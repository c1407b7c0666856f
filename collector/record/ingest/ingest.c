#include "collector/record/ingest/ingest.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "collector/record/ingest/commit.h"
#include "collector/record/ingest/drain.h"
#include "collector/record/ingest/lifetime.h"
#include "common/alloc.h"
#include "common/text.h"
#include "store/database.h"
#include "store/ending.h"

enum {
    SHOWN_STEP_NS = 250000000,
};

bool gt_session_has(const gt_session *session, uint32_t flags)
{
    for (size_t i = 0; i < session->tracees.count; i++)
        if ((session->tracees.items[i]->state.flags & flags) == flags)
            return true;
    return false;
}

size_t gt_session_alive(const gt_session *session)
{
    size_t alive = 0;
    for (size_t i = 0; i < session->tracees.count; i++)
        alive += !session->tracees.items[i]->state.finished;
    return alive;
}

gt_session *gt_session_new(const char *path, gt_writer *writer, gt_scratch scratch)
{
    gt_session *session = GT_NEW(gt_session);
    session->path = gt_strdup(path);
    session->writer = writer;
    session->scratch = scratch;
    session->symbols = gt_symbols_new(writer);
    return session;
}

void gt_session_free(gt_session *session)
{
    for (size_t i = 0; i < session->tracees.count; i++)
        gt_tracee_free(session->tracees.items[i]);
    gt_vector_free(&session->tracees);
    gt_vector_free(&session->devices);
    gt_intern_free(&session->spool_names);
    gt_intern_free(&session->problems);
    gt_symbols_free(session->symbols);
    gt_scratch_close(&session->scratch, false);
    if (session->writer)
        gt_writer_abandon(session->writer);
    free(session->incomplete_because);
    free(session->path);
    free(session);
}

gt_session *gt_session_create(const char *path, gt_scratch scratch, gt_error *error)
{
    gt_writer *writer = gt_writer_create(path, "gputrace", GT_WRITE_LIVE, error);
    if (writer == NULL) {
        gt_scratch_close(&scratch, true);
        return NULL;
    }
    gt_session *session = gt_session_new(path, writer, scratch);
    gt_writer_run(writer, gt_checkpoint_sql);
    gt_writer_meta(writer, "scratch", scratch.path);
    gt_writer_meta(writer, "producer", "gputrace " GT_VERSION);
    gt_writer_count(writer, "dropped", 0);
    session->origin_ns = gt_session_clock();
    gt_writer_meta_number(writer, "origin_ns", session->origin_ns);
    return session;
}

static void take_up(gt_session *session, const char *name)
{
    gt_spool spool;
    gt_spool_status status = gt_spool_open(&spool, dirfd(session->scratch.entries), name);
    if (status == GT_SPOOL_NOT_READY || (status == GT_SPOOL_UNREADABLE && errno == ENOENT))
        return;
    int cause = errno;
    gt_intern_string(&session->spool_names, name);
    if (status == GT_SPOOL_UNREADABLE) {
        gt_session_problem(session, "a process is not traced: its scratch file cannot be read (%s)",
                           strerror(cause));
    } else if (status == GT_SPOOL_OTHER_VERSION) {
        gt_session_problem(session, "a process is not traced: libgputrace-inject.so is of another "
                                    "version than this gputrace; install both again");
    } else if (session->stopped) {
        gt_spool_request_stop(&spool);
        unlinkat(dirfd(session->scratch.entries), name, 0);
        gt_spool_close(&spool);
    } else {
        gt_tracee *tracee = gt_tracee_start(session, spool);
        gt_vector_push(&session->tracees, tracee);
    }
}

static void store_window(gt_session *session)
{
    int64_t start_ns = INT64_MAX, end_ns = GT_NONE;
    for (size_t i = 0; i < session->tracees.count; i++) {
        const gt_tracee_state *state = &session->tracees.items[i]->state;
        if (state->window_opened_ns != GT_NONE) {
            start_ns = gt_min(start_ns, state->window_opened_ns);
            end_ns = gt_max(end_ns, gt_or(state->window_closed_ns, session->shown_ns));
        }
    }
    if (!gt_session_has(session, GT_WIRE_WINDOWED))
        return;
    gt_writer_meta_number(session->writer, "window_start_ns", gt_min(start_ns, session->shown_ns));
    gt_writer_meta_number(session->writer, "window_end_ns", gt_or(end_ns, session->shown_ns));
}

static void store_duration(gt_session *session, int64_t end_ns)
{
    for (size_t i = 0; i < session->tracees.count; i++)
        end_ns = gt_max(end_ns, session->tracees.items[i]->state.latest_ns);
    session->shown_ns = gt_max(end_ns, session->sampled_ns);
    gt_writer_meta_number(session->writer, "duration_ns", session->shown_ns);
    store_window(session);
}

int64_t gt_session_drain(gt_session *session)
{
    for (const char *name; (name = gt_scratch_next(&session->scratch)) != NULL;)
        if (!gt_intern_find(&session->spool_names, name))
            take_up(session, name);
    if (session->stopped)
        return 0;
    int64_t bytes = 0, now_ns = gt_session_clock() - session->origin_ns;
    for (size_t i = 0; i < session->tracees.count && !session->stopped; i++) {
        gt_tracee *tracee = session->tracees.items[i];
        if (tracee->state.finished || tracee->spool.header == NULL)
            continue;
        bytes += gt_drain_pass(tracee);
        if (session->stopped)
            break;
        gt_tracee_store_open_calls(tracee);
        if (tracee->pid == 0)
            gt_tracee_finish(tracee);
    }
    if (!session->recovering && !session->stopped &&
        (bytes > 0 || now_ns > session->shown_ns + SHOWN_STEP_NS ||
         session->sampled_ns > session->shown_ns))
        store_duration(session, now_ns);
    if (bytes > 0 || sqlite3_total_changes(gt_writer_database(session->writer)) != session->changes)
        gt_session_commit(session);
    return bytes;
}

static const char closing_sql[] =
    "DROP TABLE IF EXISTS recorder_memo; DELETE FROM meta WHERE key = 'scratch'";

/* The last commit is sound, and what the spools took up may be just the room that was lacking. */
static bool close_after_failure(gt_session *session, gt_error *error)
{
    gt_writer_abandon(session->writer);
    session->writer = NULL;
    for (size_t i = 0; i < session->tracees.count; i++)
        gt_tracee_retire(session->tracees.items[i]);
    gt_scratch_close(&session->scratch, true);
    gt_writer *writer = gt_writer_resume(session->path, error);
    if (writer) {
        gt_writer_run(writer, closing_sql);
        if (gt_writer_close(writer, session->incomplete_because, error))
            return true;
    }
    return gt_error_set(error, "%s. The trace is readable; `gputrace recover` will finish it",
                        error->message);
}

static void look_for_lost_work(gt_session *session)
{
    int64_t pid;
    gt_error error;
    if (!gt_ending_find_loss(gt_writer_database(session->writer), &pid, &error))
        gt_session_incomplete(session, "%s", error.message);
    else if (pid != GT_NONE)
        gt_session_incomplete(session, "process %d" GT_ENDED_ABRUPTLY, (int)pid);
}

bool gt_session_close(gt_session *session, int64_t end_ns, gt_error *error)
{
    if (!session->failed) {
        for (size_t i = 0; i < session->tracees.count; i++)
            if (!session->tracees.items[i]->state.finished)
                gt_tracee_finish(session->tracees.items[i]);
        store_duration(session, session->stopped ? GT_NONE : end_ns);
    }
    bool ok;
    if (gt_session_commit(session)) {
        look_for_lost_work(session);
        gt_scratch_close(&session->scratch, true);
        gt_writer_run(session->writer, closing_sql);
        ok = gt_writer_close(session->writer, session->incomplete_because, error);
        session->writer = NULL;
    } else {
        ok = close_after_failure(session, error);
    }
    gt_session_free(session);
    return ok;
}
