#include "collector/record/ingest/lifetime.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "collector/record/ingest/collectives.h"
#include "collector/record/ingest/events.h"
#include "collector/record/ingest/launches.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/units.h"
#include "store/database.h"
#include "store/ending.h"

enum {
    BILLION = 1000000000,
    START_TIME_FIELD = 22, /* of /proc/PID/stat */
    NOTABLE_HOLD_NS = 1000000
};

/* The trace's counter for each of the spool's. */
static const char *const counter_names[GT_WIRE_COUNTERS] = {
    [GT_WIRE_DROPPED] = "dropped",
    [GT_WIRE_BAD_BUFFERS] = "dropped",
    [GT_WIRE_UNTIMED] = "dropped",
    [GT_WIRE_TOO_DEEP] = "dropped",
    [GT_WIRE_UNKNOWN_FREES] = "unknown_frees",
    [GT_WIRE_CLOCK_STEPS] = "clock_steps",
    [GT_WIRE_HELD_BACK_NS] = "held_back_ns",
};

static gt_tracee *tracee_new(gt_session *session, int64_t process)
{
    gt_tracee *tracee = GT_NEW(gt_tracee);
    tracee->session = session;
    tracee->writer = session->writer;
    tracee->process = process;
    tracee->spool.file = -1;
    tracee->launches[0] = tracee->launches[1] = GT_MAP(gt_call_run);
    gt_checkpoint_init(&tracee->checkpoint, process);
    return tracee;
}

static char *program_name(const struct gt_wire_header *header)
{
    char *path = gt_format("%.*s", (int)sizeof header->executable, header->executable);
    char *name = gt_strdup(gt_path_base(path));
    free(path);
    return name;
}

/* How long ago the process began; GT_NONE if it is gone. */
static int64_t process_age_ns(pid_t pid)
{
    char path[48], text[1024] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    FILE *file = fopen(path, "re");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    /* The second field is the name, in brackets, and may hold anything. */
    const char *at = strrchr(text, ')');
    for (int field = 2; at && field < START_TIME_FIELD; field++)
        at = strchr(at + 1, ' ');
    int64_t ticks = at ? strtoll(at, NULL, 10) : 0;
    if (ticks <= 0)
        return GT_NONE;
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * (int64_t)BILLION + now.tv_nsec - ticks * (BILLION / sysconf(_SC_CLK_TCK));
}

static int64_t add_process(gt_session *session, const gt_spool *spool, pid_t pid)
{
    const struct gt_wire_header *header = spool->header;
    gt_process_row row = gt_process_blank;
    char *name = program_name(header);
    row.pid = header->pid;
    row.parent_pid = header->parent_pid;
    row.name = *name ? name : NULL;
    int64_t age_ns = pid ? process_age_ns(pid) : GT_NONE, attached_ns = header->attached_ns;
    if (row.pid == session->app)
        row.started_ns = 0;
    else if (age_ns != GT_NONE && attached_ns > session->origin_ns)
        row.started_ns =
            gt_max(0, gt_min(gt_session_clock() - age_ns, attached_ns) - session->origin_ns);
    int64_t process = gt_writer_add(session->writer, &gt_process_table, &row);
    free(name);
    return process;
}

gt_tracee *gt_tracee_start(gt_session *session, gt_spool spool)
{
    pid_t pid = gt_spool_writer(&spool);
    gt_tracee *tracee = tracee_new(session, add_process(session, &spool, pid));
    tracee->spool = spool;
    tracee->pid = pid;
    tracee->first_pid = pid ? pid : (pid_t)spool.header->pid;
    snprintf(tracee->state.spool_name, sizeof tracee->state.spool_name, "%s", spool.name);
    tracee->state.window_opened_ns = tracee->state.window_closed_ns = GT_NONE;
    return tracee;
}

gt_tracee *gt_tracee_resume(gt_session *session, int64_t process, gt_error *error)
{
    gt_tracee *tracee = tracee_new(session, process);
    if (!gt_checkpoint_load(&tracee->checkpoint, gt_writer_database(session->writer), error)) {
        gt_tracee_free(tracee);
        return NULL;
    }
    gt_tracee_state *state = &tracee->state;
    const gt_tracee_state *saved =
        gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_STATE, 0, sizeof *saved);
    *state = saved ? *saved : (gt_tracee_state){.finished = true};
    state->spool_name[sizeof state->spool_name - 1] = '\0';
    tracee->forgotten = state->highest_correlation;
    const gt_waiting *rows = gt_checkpoint_find(&tracee->checkpoint, GT_SAVED_WAITING, 0, 0);
    size_t count = gt_checkpoint_size(&tracee->checkpoint, GT_SAVED_WAITING, 0) / sizeof *rows;
    for (size_t i = 0; rows && i < count; i++)
        gt_vector_push(&tracee->waiting, rows[i]);
    if (!state->finished && session->scratch.entries && !strchr(state->spool_name, '/'))
        gt_spool_open(&tracee->spool, dirfd(session->scratch.entries), state->spool_name);
    return tracee;
}

static void begin_tracing(gt_tracee *tracee, uint32_t flags)
{
    static const char *const always[] = {"calls",    "stacks",       "ranges", "allocations",
                                         "contexts", "call_streams", "events"};
    for (size_t i = 0; i < GT_COUNT(always); i++)
        gt_writer_recorded(tracee->writer, always[i]);
    if (!(flags & GT_WIRE_LIGHT)) {
        gt_writer_recorded(tracee->writer, "gpu_ops");
        gt_writer_recorded(tracee->writer, "overhead");
    }
    gt_writer_meta_number(tracee->writer, "cupti_version", tracee->spool.header->cupti_version);
}

static void follow_flags(gt_tracee *tracee)
{
    const struct gt_wire_header *header = tracee->spool.header;
    uint32_t flags = header->flags, added = flags & ~tracee->state.flags;
    tracee->state.flags |= flags;
    if (added & GT_WIRE_CUDA_STARTED)
        gt_tracee_update(tracee, "cuda_started_ns",
                         gt_tracee_time(tracee, header->cuda_started_ns));
    if (added & GT_WIRE_TRACING)
        begin_tracing(tracee, flags);
    if (added & GT_WIRE_MANAGED_ON) {
        gt_writer_recorded(tracee->writer, "migrations");
        gt_writer_recorded(tracee->writer, "faults");
    }
    if (header->driver_version != tracee->state.driver_version) {
        tracee->state.driver_version = header->driver_version;
        gt_writer_meta_number(tracee->writer, "driver_version", tracee->state.driver_version);
    }
}

void gt_tracee_follow_header(gt_tracee *tracee)
{
    const struct gt_wire_header *header = tracee->spool.header;
    follow_flags(tracee);
    for (size_t i = 0; i < GT_WIRE_COUNTERS; i++) {
        int64_t value = (int64_t)(header->counters[i] & INT64_MAX);
        int64_t *stored = &tracee->state.counters[i];
        if (counter_names[i] && *stored >= 0 && value > *stored) {
            gt_writer_count(tracee->writer, counter_names[i], value - *stored);
            *stored = value;
        }
    }
    uint32_t stopped = header->stopped;
    if (stopped > GT_WIRE_STOP_REQUESTED && !tracee->state.stopped) {
        tracee->state.stopped = stopped;
        gt_session_problem(tracee->session, "process %u %s: %.*s", header->pid,
                           tracee->state.flags & GT_WIRE_TRACING ? "runs on untraced"
                                                                 : "is not traced",
                           (int)sizeof header->problem, header->problem);
    }
}

void gt_tracee_store_open_calls(gt_tracee *tracee)
{
    if (tracee->open_calls.count == 0 && !tracee->state.has_open_calls)
        return;
    gt_session_run(tracee->session,
                   "DELETE FROM open_call WHERE (SELECT process FROM thread WHERE id = thread) = "
                   "%" PRId64,
                   tracee->process);
    tracee->state.has_open_calls = tracee->open_calls.count > 0;
    for (size_t i = 0; i < tracee->open_calls.count; i++) {
        const struct gt_wire_call *call = &tracee->open_calls.items[i];
        if (gt_launches_has_returned(tracee, call))
            continue;
        gt_call_row row = gt_events_call(tracee, call);
        gt_open_call_row open = {0, row.thread, row.api, row.start_ns, row.stack};
        gt_writer_add(tracee->writer, &gt_open_call_table, &open);
        tracee->state.latest_ns = gt_max(tracee->state.latest_ns, row.start_ns);
    }
}

static void store_unfinished_calls(gt_tracee *tracee)
{
    for (size_t i = 0; i < tracee->open_calls.count; i++) {
        const struct gt_wire_call *call = &tracee->open_calls.items[i];
        if (gt_launches_has_returned(tracee, call))
            continue;
        gt_call_row row = gt_events_call(tracee, call);
        row.flags |= GT_CALL_UNFINISHED;
        gt_vector_push(&tracee->calls, row);
    }
    gt_launches_match(tracee);
}

static void store_ending(gt_tracee *tracee)
{
    const struct gt_wire_header *header = tracee->spool.header;
    gt_tracee_state *state = &tracee->state;
    bool exited = state->flags & GT_WIRE_EXITED;
    /* Nobody saw when a process ended while there was no recorder. */
    int64_t seen_ns = tracee->session->recovering ? header->flushed_ns : gt_session_clock();
    state->latest_ns =
        gt_max(state->latest_ns, gt_tracee_time(tracee, exited ? header->ended_ns : seen_ns));
    if (tracee->pid && !exited) {
        gt_session_incomplete(tracee->session,
                              "process %u was still running when the recording ended", header->pid);
        return;
    }
    gt_tracee_update(tracee, "ended_ns", state->latest_ns);
    if (header->stopped)
        return;
    gt_tracee_update(tracee, "exited", exited);
    /* Whether a child lost anything is judged when the trace is closed. */
    if (!exited && state->flags & GT_WIRE_TRACING && (pid_t)header->pid == tracee->session->app)
        gt_session_incomplete(tracee->session, "process %u" GT_ENDED_ABRUPTLY, header->pid);
}

static void add_notes(gt_tracee *tracee)
{
    const gt_tracee_state *state = &tracee->state;
    if (state->has_own_frames && !state->has_own_lines && !state->has_python &&
        !tracee->spool.header->python_version) {
        char *name = program_name(tracee->spool.header);
        gt_writer_note(tracee->writer,
                       "%s has no debug information, so its sites have a module and an offset but "
                       "no line. Build it with -g, and do not strip it.",
                       name);
        free(name);
    }
    if (state->counters[GT_WIRE_HELD_BACK_NS] >= NOTABLE_HOLD_NS)
        gt_writer_note(tracee->writer,
                       "The recorder fell behind, and the program waited %s for it. No record was "
                       "lost, but those pauses are in the trace.",
                       GT_TIME(state->counters[GT_WIRE_HELD_BACK_NS]));
}

/* When a recording stops short, the calls of the rows that wait are simply not read. */
static void forget_waiting_ops(gt_tracee *tracee)
{
    size_t kept = 0;
    for (size_t i = 0; i < tracee->waiting.count; i++)
        if (tracee->waiting.items[i].kind != GT_WAITING_OP)
            tracee->waiting.items[kept++] = tracee->waiting.items[i];
    tracee->waiting.count = kept;
}

void gt_tracee_finish(gt_tracee *tracee)
{
    bool is_whole = tracee->spool.header && !tracee->session->stopped;
    if (is_whole) {
        store_unfinished_calls(tracee);
        store_ending(tracee);
        add_notes(tracee);
    } else {
        forget_waiting_ops(tracee);
    }
    if (tracee->spool.header) {
        gt_spool_request_stop(&tracee->spool);
        if (!is_whole || tracee->state.stopped || tracee->state.flags & GT_WIRE_EXITED) {
            tracee->open_calls.count = 0;
            gt_tracee_store_open_calls(tracee);
        }
    }
    gt_launches_give_up(tracee, true);
    gt_events_store_open_ranges(tracee);
    gt_collectives_store_open(tracee);
    tracee->state.finished = true;
}

static void save_if_changed(gt_checkpoint *checkpoint, gt_checkpoint_space space, const void *bytes,
                            size_t size)
{
    const void *saved = gt_checkpoint_find(checkpoint, space, 0, size);
    if (size == 0)
        gt_checkpoint_remove(checkpoint, space, 0);
    else if (!saved || gt_checkpoint_size(checkpoint, space, 0) != size ||
             memcmp(saved, bytes, size) != 0)
        memcpy(gt_checkpoint_put(checkpoint, space, 0, size), bytes, size);
}

bool gt_tracee_save(gt_tracee *tracee, gt_error *error)
{
    gt_launches_match(tracee);
    gt_events_store_open_ranges(tracee);
    gt_collectives_store_open(tracee);
    save_if_changed(&tracee->checkpoint, GT_SAVED_STATE, &tracee->state, sizeof tracee->state);
    save_if_changed(&tracee->checkpoint, GT_SAVED_WAITING, tracee->waiting.items,
                    tracee->waiting.count * sizeof *tracee->waiting.items);
    return gt_checkpoint_save(&tracee->checkpoint, gt_writer_database(tracee->writer), error);
}

void gt_tracee_retire(gt_tracee *tracee)
{
    gt_spool_close(&tracee->spool);
    gt_checkpoint_free(&tracee->checkpoint);
    gt_vector_free(&tracee->open_calls);
    gt_vector_free(&tracee->calls);
    gt_vector_free(&tracee->waiting);
    gt_vector_free(&tracee->new_ranges);
    gt_vector_free(&tracee->new_collectives);
    gt_map_free(&tracee->launches[0]);
    gt_map_free(&tracee->launches[1]);
    tracee->retired = true;
}

void gt_tracee_free(gt_tracee *tracee)
{
    gt_tracee_retire(tracee);
    gt_vector_free(&tracee->devices);
    free(tracee);
}
