#include "collector/record/sampling/sampling.h"

#include "collector/record/ingest/commit.h"
#include "collector/record/ingest/tracee.h"
#include "collector/record/sampling/pace.h"
#include "collector/record/sampling/sample_rows.h"
#include "collector/record/sampling/stack_rows.h"
#include "collector/record/sampling/watcher.h"
#include "common/alloc.h"
#include "common/progress.h"
#include "common/text.h"
#include "store/database.h"

enum {
    WRITE_EVERY_NS = 250000000,
    /* A thread is sampled more often than this for as long as it lives. */
    FORGET_AFTER_NS = 2000000000,
    /* The two clocks tick alike, so they differ by more only if the date has been set. */
    CLOCK_STEP_NS = 1000000,
    SPANS_PER_DISK_CHECK = 64,
    TIGHT_DISK_BYTES = 64 << 20,
};

struct gt_sampling {
    gt_session *session;
    gt_sampling_settings settings;
    gt_methods methods;
    gt_watcher *watcher;
    gt_watcher_orders orders;
    gt_stack_rows stacks;
    gt_sample_rows samples;
    gt_size_budget budget;
    int64_t origin_ns; /* the trace's, on the monotonic clock */
    int64_t written_ns;
    size_t known_tracees;
    int64_t known_threads;
};

static void tell(gt_session *session, const char *problem)
{
    gt_warn("%s", problem);
    gt_writer_note(session->writer, "Host sampling: %s.", problem);
}

/* Calls are timed by the date's clock. Of a few tries, the quickest compares the two best. */
static int64_t monotonic_origin(const gt_session *session)
{
    int64_t origin_ns = 0, quickest_ns = INT64_MAX;
    for (int tries = 0; tries < 3; tries++) {
        int64_t before_ns = gt_monotonic_ns(), since_ns = gt_session_clock() - session->origin_ns;
        int64_t took_ns = gt_monotonic_ns() - before_ns;
        if (took_ns < quickest_ns)
            origin_ns = before_ns + took_ns / 2 - since_ns;
        quickest_ns = gt_min(quickest_ns, took_ns);
    }
    return origin_ns;
}

gt_sampling *gt_sampling_new(gt_session *session, gt_sampling_settings settings)
{
    gt_sampling *self = GT_NEW(gt_sampling);
    gt_methods_try(&self->methods, session->app);
    if (!self->methods.works[GT_METHOD_THREADS]) {
        tell(session, self->methods.problem[GT_METHOD_THREADS].message);
        free(self);
        return NULL;
    }
    for (int i = 0; i < GT_METHOD_COUNT; i++)
        if (!self->methods.works[i])
            tell(session, self->methods.problem[i].message);
    gt_writer_recorded(session->writer, "host_samples");
    if (gt_methods_tell_states(&self->methods))
        gt_writer_recorded(session->writer, "host_states");
    self->session = session;
    self->settings = settings;
    self->origin_ns = monotonic_origin(session);
    self->orders = (gt_watcher_orders){.from_ns = self->origin_ns + settings.delay_ns,
                                       .is_light = settings.is_light};
    gt_stack_rows_init(&self->stacks, session);
    gt_sample_rows_init(&self->samples, session->writer);
    self->watcher = gt_watcher_new(session->app, &self->methods, self->orders);
    return self;
}

void gt_sampling_start(gt_sampling *sampling)
{
    if (!gt_watcher_start(sampling->watcher))
        tell(sampling->session, "no thread could be started to take samples; raise `ulimit -u`");
}

/* A thread gets its row in `thread` with its first call. */
static void report_callers(gt_sampling *self)
{
    const gt_session *session = self->session;
    for (; self->known_tracees < session->tracees.count; self->known_tracees++) {
        pid_t pid = session->tracees.items[self->known_tracees]->pid;
        if (pid)
            gt_watcher_add_caller(self->watcher, (gt_cuda_caller){pid, 0});
    }
    sqlite3_stmt *threads = NULL;
    if (session->tracees.count == 0 ||
        sqlite3_prepare_v2(gt_writer_database(session->writer),
                           "SELECT id, process, tid FROM thread WHERE id > ? ORDER BY id", -1,
                           &threads, NULL) != SQLITE_OK)
        return;
    sqlite3_bind_int64(threads, 1, self->known_threads);
    while (sqlite3_step(threads) == SQLITE_ROW) {
        self->known_threads = sqlite3_column_int64(threads, 0);
        size_t index = (size_t)sqlite3_column_int64(threads, 1) - 1;
        pid_t pid = index < session->tracees.count ? session->tracees.items[index]->pid : 0;
        if (pid)
            gt_watcher_add_caller(self->watcher,
                                  (gt_cuda_caller){pid, sqlite3_column_int(threads, 2)});
    }
    sqlite3_finalize(threads);
}

typedef struct {
    int64_t start_ns, end_ns; /* INT64_MAX for one that has not come */
} capture_window;

/* From the first opening in any process to the last closing. --duration counts from when CUDA
 * starts, so by itself it does not cut off the start-up. */
static capture_window window_of(const gt_sampling *self)
{
    const gt_session *session = self->session;
    capture_window window = {INT64_MAX, GT_NONE};
    for (size_t i = 0; i < session->tracees.count; i++) {
        const gt_tracee_state *state = &session->tracees.items[i]->state;
        if (state->window_opened_ns != GT_NONE) {
            int64_t end_ns = state->finished ? state->latest_ns : INT64_MAX;
            window.start_ns = gt_min(window.start_ns, state->window_opened_ns);
            window.end_ns = gt_max(window.end_ns, gt_or(state->window_closed_ns, end_ns));
        }
    }
    if (!self->settings.waits_for_program)
        window.start_ns = self->settings.delay_ns;
    if (window.end_ns == GT_NONE ||
        !(self->settings.waits_for_program || self->settings.duration_ns))
        window.end_ns = INT64_MAX;
    return window;
}

static int64_t trace_bytes(const gt_session *session)
{
    int64_t bytes = 0;
    gt_database_number(gt_writer_database(session->writer),
                       "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
                       NULL, &bytes, &(gt_error){""});
    return gt_or(bytes, 0);
}

static void store_span(gt_sampling *self, const gt_activity_span *span, capture_window window)
{
    gt_session *session = self->session;
    const gt_activity *activity = &span->activity;
    gt_host_sample_row row = {
        .start_ns = gt_max(span->start_ns - self->origin_ns, window.start_ns),
        .thread = span->thread,
        .state = activity->state,
        .holder = activity->holder,
    };
    int64_t end_ns = gt_min(span->end_ns - self->origin_ns, window.end_ns);
    if (end_ns <= row.start_ns)
        return;
    row.duration_ns = end_ns - row.start_ns;
    row.stack = gt_stack_rows_store(&self->stacks, activity->stack);
    row.system_call = gt_writer_string(session->writer, activity->system_call);
    gt_sample_rows_add(&self->samples, &row);
    session->sampled_ns = gt_max(session->sampled_ns, end_ns);
}

static void store_names(gt_sampling *self, gt_sample_batch *batch)
{
    gt_writer *writer = self->session->writer;
    for (size_t i = 0; i < batch->processes.count; i++) {
        gt_process_news *news = &batch->processes.items[i];
        news->row.name = *news->name ? news->name : NULL;
        gt_writer_add(writer, &gt_host_process_table, &news->row);
    }
    for (size_t i = 0; i < batch->threads.count; i++) {
        gt_thread_news *news = &batch->threads.items[i];
        news->row.name = *news->name ? news->name : NULL;
        gt_writer_add(writer, &gt_host_thread_table, &news->row);
    }
    for (size_t i = 0; i < batch->problems.count; i++)
        tell(self->session, batch->problems.items[i]);
}

/* Returns the bytes that the trace has grown by. After a stall of the writer a batch can be large,
 * so the disk budget is looked at between its parts. */
static int64_t store(gt_sampling *self, gt_sample_batch *batch, capture_window window,
                     int64_t now_ns)
{
    gt_session *session = self->session;
    int64_t first_bytes = trace_bytes(session), bytes = first_bytes;
    store_names(self, batch);
    size_t next = 0;
    do {
        size_t last = next + SPANS_PER_DISK_CHECK;
        for (; next < batch->spans.count && next < last; next++)
            store_span(self, &batch->spans.items[next], window);
        if (next == batch->spans.count || session->disk_budget < TIGHT_DISK_BYTES)
            gt_sample_rows_write(&self->samples, now_ns - FORGET_AFTER_NS);
        else
            continue;
        int64_t before = bytes;
        bytes = trace_bytes(session);
        session->disk_budget -= bytes - before;
        if (session->disk_budget <= 0)
            gt_session_commit(session);
    } while (next < batch->spans.count && !session->stopped);
    return bytes - first_bytes;
}

static void collect(gt_sampling *self, int64_t now_ns)
{
    capture_window window = window_of(self);
    gt_sample_batch batch = {0};
    gt_watcher_exchange(self->watcher, self->orders, &batch);
    int64_t bytes = store(self, &batch, window, now_ns);
    gt_sample_batch_free(&batch);
    self->written_ns = now_ns;
    self->orders.pressure = gt_pace_size_pressure(&self->budget, bytes, now_ns);
    self->orders.is_paused = !self->settings.waits_for_program && window.end_ns < now_ns;
    if (gt_pace_is_spent(self->orders.pressure)) {
        self->orders.is_paused = true;
        gt_writer_note(self->session->writer,
                       "Host sampling paused at times, to keep the trace within its size.");
    }
    self->stacks.is_brief = self->orders.pressure > 0;
}

void gt_sampling_update(gt_sampling *sampling)
{
    if (sampling->session->stopped) {
        gt_watcher_stop(sampling->watcher);
        return;
    }
    report_callers(sampling);
    int64_t origin_ns = monotonic_origin(sampling->session);
    /* After the date is set back, rows would overlap; they then stay on the old date's clock. */
    if (origin_ns < sampling->origin_ns - CLOCK_STEP_NS)
        sampling->origin_ns = origin_ns;
    int64_t now_ns = gt_monotonic_ns() - sampling->origin_ns;
    if (now_ns >= sampling->written_ns + WRITE_EVERY_NS)
        collect(sampling, now_ns);
}

void gt_sampling_finish(gt_sampling *sampling)
{
    gt_watcher_stop(sampling->watcher);
    if (!sampling->session->stopped)
        collect(sampling, gt_monotonic_ns() - sampling->origin_ns);
    gt_sample_rows_free(&sampling->samples);
    gt_stack_rows_free(&sampling->stacks);
    gt_watcher_free(sampling->watcher);
    free(sampling);
}
