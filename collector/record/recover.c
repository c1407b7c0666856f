#include "collector/record/recover.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "collector/record/destination.h"
#include "collector/record/session.h"
#include "common/alloc.h"
#include "schemas/store/trace.h"

static bool refuse_live(const char *path, gt_error *error)
{
    return gt_error_set(
        error, "%s is still being recorded; `gputrace analyze` can read it as it is", path);
}

static bool restore(gt_session *session, const gt_trace *trace, gt_error *error)
{
    session->recovering = true;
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

/* Takes over `trace`, which must be closed before the writer is. */
static bool finish(gt_trace *trace, const char *path, gt_error *error)
{
    gt_scratch scratch;
    gt_scratch_status status = gt_scratch_take(&scratch, gt_trace_meta(trace, "scratch"));
    gt_writer *writer = NULL;
    /* Its small tables are in memory, and its snapshot would be in the writer's way. */
    sqlite3_exec(trace->db, "COMMIT", NULL, NULL, NULL);
    if (status == GT_SCRATCH_IN_USE)
        refuse_live(path, error);
    else
        writer = gt_writer_resume(path, error);
    gt_session *session = writer ? gt_session_new(path, writer, scratch) : NULL;
    bool ok = session && restore(session, trace, error);
    int64_t end_ns = trace->duration_ns;
    gt_trace_close(trace);
    if (!ok) {
        if (session)
            gt_session_free(session);
        else
            gt_scratch_close(&scratch, false);
        return false;
    }
    gt_room_measure(session);
    gt_session_drain(session);
    if (session->stopped && session->size_limit == 0) {
        gt_session_free(session);
        return gt_error_set(error, "%s is not finished, and nothing was lost; run this again then",
                            path);
    }
    /* How the program ended is not known, nor whether it went on to start other processes. */
    gt_session_incomplete(session, "its recorder was killed%s",
                          gt_session_alive(session) ? ", and the program was still running" : "");
    return gt_session_close(session, end_ns, error);
}

bool gt_recover(const char *path, bool *was_finished, gt_error *error)
{
    gt_trace *trace = gt_trace_open(path, error);
    if (trace == NULL)
        return false;
    *was_finished = !trace->recording;
    int file = *was_finished ? -1 : open(path, O_RDWR | O_CLOEXEC);
    bool ok = *was_finished;
    if (file >= 0 && gt_destination_lock(file)) {
        ok = finish(trace, path, error);
        trace = NULL;
    } else if (file >= 0) {
        refuse_live(path, error);
    } else if (!*was_finished) {
        gt_error_set(error, "cannot write %s: %s", path, strerror(errno));
    }
    gt_trace_close(trace);
    if (file >= 0)
        close(file);
    return ok;
}
