#include "collector/record/ingest/launches.h"

#include "common/progress.h"

enum {
    /* In each of two generations, which then just fill a map of 5 MB. */
    REMEMBERED_RUNS = 24000,
    /* A call in progress shows in no slot if its thread has none, or it began before the window. */
    PATIENCE_PASSES = 3,
    PATIENCE_NS = 2000000000,
    /* GPU times can seem to precede their launch by a little. */
    CLOCK_SLACK_NS = 1000000,
    /* Ids rise with time, so a search that has passed this many lower ones is over. */
    LOWER_IDS_PASSED = 4096,
};

static void remember(gt_tracee *tracee, int64_t correlation, int64_t call)
{
    if (tracee->launches[0].count >= REMEMBERED_RUNS) {
        size_t position = 0;
        int64_t key[2];
        while (gt_map_next(&tracee->launches[1], &position, key))
            tracee->forgotten = gt_max(tracee->forgotten, key[0]);
        gt_map_free(&tracee->launches[1]);
        tracee->launches[1] = tracee->launches[0];
        tracee->launches[0] = GT_MAP(gt_call_run);
    }
    gt_call_run *run = gt_map_put(&tracee->launches[0], correlation | (GT_RUN_CALLS - 1), 0, NULL);
    run->calls[correlation & (GT_RUN_CALLS - 1)] = call;
}

static int64_t recall(const gt_tracee *tracee, int64_t correlation)
{
    for (size_t age = 0; age < GT_COUNT(tracee->launches); age++) {
        const gt_call_run *run =
            gt_map_find(&tracee->launches[age], correlation | (GT_RUN_CALLS - 1), 0);
        if (run && run->calls[correlation & (GT_RUN_CALLS - 1)])
            return run->calls[correlation & (GT_RUN_CALLS - 1)];
    }
    return 0;
}

/* Goes back from when the call's work began. The calls on the way are likely to be wanted next. */
static int64_t search(gt_tracee *tracee, int64_t correlation, int64_t before_ns)
{
    sqlite3_stmt *calls;
    if (sqlite3_prepare_v2(gt_writer_database(tracee->writer),
                           "SELECT c.id, correlation FROM call c CROSS JOIN thread t ON t.id = "
                           "c.thread WHERE c.id < ? AND process = ? AND depth = 0 AND correlation "
                           "NOT NULL ORDER BY c.id DESC",
                           -1, &calls, NULL) != SQLITE_OK)
        return 0;
    sqlite3_bind_int64(calls, 1, gt_time_key(gt_sum(before_ns, CLOCK_SLACK_NS)));
    sqlite3_bind_int64(calls, 2, tracee->process);
    int64_t found = 0;
    for (int lower = 0; !found && lower < LOWER_IDS_PASSED && sqlite3_step(calls) == SQLITE_ROW;) {
        int64_t id = sqlite3_column_int64(calls, 0), its = sqlite3_column_int64(calls, 1);
        remember(tracee, its, id);
        lower += its < correlation;
        found = its == correlation ? id : 0;
    }
    sqlite3_finalize(calls);
    return found;
}

static int by_start(const void *left, const void *right)
{
    const gt_call_row *a = left, *b = right;
    return a->start_ns != b->start_ns ? gt_compare(a->start_ns, b->start_ns)
                                      : gt_compare(a->depth, b->depth);
}

/* Rows that arrive in key order fill their pages, and go in faster. */
static void store_calls(gt_tracee *tracee)
{
    size_t sorted = 1;
    while (sorted < tracee->calls.count &&
           by_start(&tracee->calls.items[sorted - 1], &tracee->calls.items[sorted]) <= 0)
        sorted++;
    if (sorted < tracee->calls.count)
        gt_vector_sort(&tracee->calls, by_start);
    gt_writer_add_in_order(tracee->writer, &gt_call_table, tracee->calls.items,
                           tracee->calls.count);
    for (size_t i = 0; i < tracee->calls.count; i++) {
        const gt_call_row *call = &tracee->calls.items[i];
        if (call->depth == 0 && call->correlation != GT_NONE)
            remember(tracee, call->correlation, call->id);
        tracee->state.highest_correlation =
            gt_max(tracee->state.highest_correlation, call->correlation);
    }
    tracee->calls.count = 0;
}

static void store(gt_tracee *tracee, gt_waiting *row, int64_t call)
{
    if (row->kind == GT_WAITING_OP) {
        row->op.launch = call;
        gt_writer_add_op(tracee->writer, &row->op);
        return;
    }
    if (row->kind == GT_WAITING_COLLECTIVE) {
        row->collective.launch = call ? call : GT_NONE;
        gt_writer_add(tracee->writer, &gt_collective_call_table, &row->collective);
        return;
    }
    row->event.call = call;
    if (call && row->event.action == GT_MEMORY_RELEASED)
        row->event.time_ns = gt_max(row->earliest_ns, gt_key_time(call));
    gt_writer_add(tracee->writer, &gt_memory_event_table, &row->event);
}

void gt_launches_wait(gt_tracee *tracee, gt_waiting row)
{
    if (row.correlation == 0)
        store(tracee, &row, 0);
    else
        gt_vector_push(&tracee->waiting, row);
}

/* Allocations are recorded outside the capture window too, and their calls are not. */
static bool lies_outside_window(const gt_tracee *tracee, const gt_waiting *row)
{
    const gt_tracee_state *state = &tracee->state;
    return row->kind == GT_WAITING_EVENT && state->flags & GT_WIRE_WINDOWED &&
           (state->window_opened_ns == GT_NONE || row->event.time_ns < state->window_opened_ns ||
            (state->window_closed_ns != GT_NONE && row->event.time_ns > state->window_closed_ns));
}

static int64_t call_of(gt_tracee *tracee, gt_waiting *row)
{
    int64_t call = recall(tracee, row->correlation);
    if (call || row->searched || row->correlation > tracee->forgotten ||
        lies_outside_window(tracee, row))
        return call;
    row->searched = true;
    int64_t before_ns = row->kind == GT_WAITING_EVENT ? row->event.time_ns
                        : row->kind == GT_WAITING_OP  ? row->op.start_ns
                                                      : GT_NONE;
    return search(tracee, row->correlation, gt_or(before_ns, GT_TIME_LIMIT));
}

typedef struct {
    int64_t call;
    gt_waiting *row;
} match;

static int by_call(const void *left, const void *right)
{
    const match *a = left, *b = right;
    return a->call != b->call ? gt_compare(a->call, b->call) : gt_compare(a->row - b->row, 0);
}

/* Rows that have been stored are marked by a correlation id of 0. */
static void drop_stored(gt_tracee *tracee)
{
    size_t kept = 0;
    for (size_t i = 0; i < tracee->waiting.count; i++)
        if (tracee->waiting.items[i].correlation != 0)
            tracee->waiting.items[kept++] = tracee->waiting.items[i];
    tracee->waiting.count = kept;
}

void gt_launches_match(gt_tracee *tracee)
{
    store_calls(tracee);
    GT_VECTOR(match) matches = {0};
    for (size_t i = 0; i < tracee->waiting.count; i++) {
        match found = {call_of(tracee, &tracee->waiting.items[i]), &tracee->waiting.items[i]};
        if (found.call)
            gt_vector_push(&matches, found);
    }
    gt_vector_sort(&matches, by_call);
    GT_VECTOR(gt_gpu_op_row) ops = {0};
    for (size_t i = 0; i < matches.count; i++) {
        gt_waiting *row = matches.items[i].row;
        if (row->kind == GT_WAITING_OP) {
            row->op.launch = matches.items[i].call;
            gt_vector_push(&ops, row->op);
        } else {
            store(tracee, row, matches.items[i].call);
        }
        row->correlation = 0;
    }
    if (ops.count)
        gt_writer_add_ops(tracee->writer, ops.items, ops.count);
    gt_vector_free(&ops);
    gt_vector_free(&matches);
    drop_stored(tracee);
}

static bool is_in_progress(const gt_tracee *tracee, int64_t correlation)
{
    for (size_t i = 0; i < tracee->open_calls.count; i++)
        if ((int64_t)tracee->open_calls.items[i].correlation == correlation)
            return true;
    return false;
}

void gt_launches_give_up(gt_tracee *tracee, bool all)
{
    int64_t now_ns = gt_monotonic_ns();
    for (size_t i = 0; i < tracee->waiting.count; i++) {
        gt_waiting *row = &tracee->waiting.items[i];
        if (row->since_pass == 0 || is_in_progress(tracee, row->correlation)) {
            row->since_pass = tracee->pass;
            row->since_ns = now_ns;
        }
        bool is_hopeless =
            row->since_pass <= tracee->pass - PATIENCE_PASSES &&
            (row->since_ns <= now_ns - PATIENCE_NS || lies_outside_window(tracee, row));
        if (all || is_hopeless) {
            store(tracee, row, 0);
            row->correlation = 0;
        }
    }
    drop_stored(tracee);
}

bool gt_launches_has_returned(gt_tracee *tracee, const struct gt_wire_call *call)
{
    int64_t correlation = (int64_t)call->correlation;
    if (recall(tracee, correlation))
        return true;
    return call->end_ns && correlation <= tracee->forgotten &&
           search(tracee, correlation, gt_tracee_time(tracee, call->start_ns));
}
