/* Keeps each rank's last operations, and the line at which it was last seen, in the tables of
 * schemas/hang.sql. */
#include "analyzer/attribution/host_threads.h"
#include "analyzer/passes/pass.h"
#include "analyzer/ranks/hang.h"
#include "common/alloc.h"
#include "common/text.h"

/* A rank can queue many operations behind the one that is stuck. */
enum {
    COLLECTIVES_KEPT = 256,
    MESSAGES_KEPT = 8,
};

typedef struct {
    gt_collective_call_row row;
    const gt_site *site;
} kept_operation;

/* The last operations of one sequence; operation N is at N % `room`. */
typedef struct {
    kept_operation *items;
    size_t count, room;
} operation_ring;

typedef struct {
    const gt_site *site;
    int64_t time_ns, state;
    const char *call;
} thread_sighting;

typedef struct {
    int64_t thread; /* of its last operation */
    int64_t last_ns, pauses_ns[2];
    int64_t standing;
} rank_watch;

typedef struct {
    gt_cursor kernels, captures;
} launch_reader;

typedef struct {
    gt_run *run;
    gt_cursor cursor;
    gt_collective_call_row next;
    bool has_next;
    gt_map rings;    /* by communicator, and 0 or the peer and direction */
    bool *uncounted; /* by communicator: some operation has no sequence */
    gt_host_threads threads;
    thread_sighting *called, *sampled; /* by thread, and by host thread */
    rank_watch *ranks;                 /* by process */
} standings;

static void *begin(gt_run *run)
{
    const gt_trace *trace = run->trace;
    /* Only a whole recording has every operation. */
    if (trace->communicators.count == 0 || run->out == NULL ||
        !gt_text_equal(gt_trace_meta(trace, "source"), "gputrace") ||
        gt_trace_meta(trace, "window_start_ns") || gt_trace_meta(trace, "window_end_ns") ||
        gt_trace_counter(trace, "dropped") > 0)
        return NULL;
    standings *state = GT_NEW(standings);
    state->run = run;
    state->rings = GT_MAP(operation_ring);
    gt_host_threads_join(&state->threads, trace);
    state->uncounted = gt_alloc(trace->communicators.count + 1, sizeof *state->uncounted);
    state->called = gt_alloc(trace->threads.count + 1, sizeof *state->called);
    state->sampled = gt_alloc(trace->host_threads.count + 1, sizeof *state->sampled);
    state->ranks = gt_alloc(trace->processes.count + 1, sizeof *state->ranks);
    gt_cursor_open(&state->cursor, trace->db, &gt_collective_call_table, "ORDER BY id");
    state->has_next = gt_cursor_next(&state->cursor, &state->next);
    return state;
}

static void see(thread_sighting *last, thread_sighting now)
{
    if (gt_site_is_known(now.site) && (last->site == NULL || now.time_ns >= last->time_ns))
        *last = now;
}

static void note_pause(rank_watch *rank, const gt_collective_call_row *row)
{
    int64_t pause_ns = rank->thread ? row->start_ns - rank->last_ns : 0;
    rank->pauses_ns[1] = gt_max(rank->pauses_ns[1], gt_min(rank->pauses_ns[0], pause_ns));
    rank->pauses_ns[0] = gt_max(rank->pauses_ns[0], pause_ns);
    rank->last_ns = row->start_ns;
    rank->thread = row->thread;
}

static void take_operation(standings *state, const gt_collective_call_row *row)
{
    const gt_trace *trace = state->run->trace;
    const gt_communicator_row *communicator = gt_trace_communicator(trace, row->communicator);
    int64_t thread = gt_rows_id(&trace->threads, row->thread);
    const gt_site *site = gt_run_site(state->run, thread, row->stack);
    note_pause(&state->ranks[gt_rows_id(&trace->processes, communicator->process)], row);
    bool pairwise = gt_collective_is_pairwise(row->operation);
    if (row->sequence < 1 || (pairwise && (row->peer < 0 || row->peer > INT32_MAX))) {
        state->uncounted[gt_rows_id(&trace->communicators, row->communicator)] = true;
        return;
    }
    operation_ring *ring = gt_map_put(&state->rings, communicator->id,
                                      pairwise ? row->operation << 32 | row->peer : 0, NULL);
    if (ring->items == NULL) {
        ring->room = pairwise ? MESSAGES_KEPT : COLLECTIVES_KEPT;
        ring->items = gt_alloc(ring->room, sizeof *ring->items);
    }
    ring->items[ring->count++ % ring->room] = (kept_operation){*row, site};
}

/* An operation's site depends on the moment, so they are read in step with the calls. */
static void take_operations(standings *state, int64_t until_ns)
{
    for (; state->has_next && state->next.start_ns <= until_ns;
         state->has_next = gt_cursor_next(&state->cursor, &state->next))
        take_operation(state, &state->next);
}

static void on_call(void *pass, const gt_call *call)
{
    standings *state = pass;
    const gt_call_row *row = call->row;
    take_operations(state, call->start_ns);
    if (row && row->stack)
        see(&state->called[gt_rows_id(&state->run->trace->threads, row->thread)],
            (thread_sighting){gt_sites_of_stack(state->run->sites, row->stack),
                              row->start_ns + gt_max(0, row->duration_ns), GT_NONE, NULL});
}

static void on_sample(void *pass, const gt_host_sample_row *sample)
{
    standings *state = pass;
    int64_t thread = gt_rows_id(&state->run->trace->host_threads, sample->thread);
    see(&state->sampled[state->threads.sampled[thread].same],
        (thread_sighting){gt_sites_of_stack(state->run->sites, sample->stack),
                          gt_sample_end(sample), sample->state, NULL});
}

static thread_sighting last_sighting(const standings *state, int64_t thread, int64_t host_thread)
{
    thread_sighting called = thread ? state->called[thread] : (thread_sighting){0};
    thread_sighting sampled = host_thread ? state->sampled[host_thread] : (thread_sighting){0};
    return called.call || !sampled.site || (called.site && called.time_ns > sampled.time_ns)
               ? called
               : sampled;
}

/* The thread that communicates, unless that runs none of the user's code now, as autograd's does
 * not. Then it is the first thread. */
static thread_sighting whereabouts(const standings *state, const gt_process_row *process,
                                   int64_t end_ns)
{
    const gt_trace *trace = state->run->trace;
    int64_t thread = gt_rows_id(&trace->threads, state->ranks[process->id].thread), first = 0;
    for (int64_t id = 1; id <= (int64_t)trace->threads.count && !first; id++)
        if (gt_trace_thread(trace, id)->process == process->id &&
            gt_trace_thread(trace, id)->tid == process->pid)
            first = id;
    thread_sighting own = last_sighting(state, thread, state->threads.of_thread[thread]);
    thread_sighting leader = last_sighting(state, first, state->threads.main_of[process->id]);
    return !leader.site || (own.site &&
                            own.time_ns >= gt_min(leader.time_ns, end_ns - GT_SIGHTING_LASTS_NS))
               ? own
               : leader;
}

static int64_t end_of(const gt_trace *trace, const gt_process_row *process)
{
    return gt_or(process->ended_ns, trace->duration_ns);
}

static int64_t add_standing(const standings *state, const gt_process_row *process)
{
    const gt_trace *trace = state->run->trace;
    /* Its recording stopped before it did, or may have. */
    if (process->exited == GT_NONE &&
        (process->ended_ns != GT_NONE || !trace->recording || gt_trace_meta(trace, "reason")))
        return 0;
    gt_standing_row row = gt_standing_blank;
    row.rank = gt_or(process->rank, gt_trace_meta_number(trace, "rank"));
    row.pid = process->pid;
    row.origin = gt_or(gt_trace_meta_number(trace, "origin_ns"), 0);
    row.end_ns = end_of(trace, process);
    row.fate = process->exited == GT_NONE                        ? GT_FATE_RUNNING
               : gt_trace_meta_number(trace, "exit_status") == 0 ? GT_FATE_SUCCEEDED
               : process->exited                                 ? GT_FATE_FAILED
                                                                 : GT_FATE_KILLED;
    row.pause_ns = state->ranks[process->id].pauses_ns[1];
    thread_sighting seen = whereabouts(state, process, row.end_ns);
    if (seen.site) {
        row.function = seen.site->function;
        row.file = seen.site->file;
        row.line = seen.site->line;
        row.seen_ns = seen.time_ns;
        row.state = seen.state;
        row.call = seen.call;
    }
    return gt_inserter_add(state->run->out, &gt_standing_table, &row);
}

/* An operation that was captured into a graph ran nothing, so it is over at once. */
static int64_t kernel_end(launch_reader *reader, const gt_collective_call_row *row)
{
    int64_t end_ns = GT_NONE;
    if (row->launch == GT_NONE)
        return GT_NONE;
    gt_cursor_seek(&reader->captures, row->launch, GT_CALL_CAPTURED);
    for (gt_call_row call; gt_cursor_next(&reader->captures, &call);)
        end_ns = row->start_ns;
    gt_cursor_seek(&reader->kernels, row->launch, GT_OP_KERNEL);
    for (gt_gpu_op_row op; gt_cursor_next(&reader->kernels, &op);)
        if (op.start_ns != GT_NONE)
            end_ns = gt_max(end_ns, op.start_ns + gt_max(0, op.duration_ns));
    return end_ns;
}

/* `ring` is NULL for a communicator without collectives. */
static void add_operations(const standings *state, int64_t id, const operation_ring *ring,
                           launch_reader *reader)
{
    const gt_trace *trace = state->run->trace;
    const gt_communicator_row *communicator = gt_trace_communicator(trace, id);
    gt_last_collective_row row = gt_last_collective_blank;
    row.standing = state->ranks[gt_rows_id(&trace->processes, communicator->process)].standing;
    row.communicator = communicator->name;
    row.size = communicator->size;
    row.rank = communicator->rank;
    if (row.standing == 0 || row.communicator == NULL || row.size == 1 ||
        state->uncounted[gt_rows_id(&trace->communicators, id)])
        return;
    if (ring == NULL) {
        gt_inserter_add(state->run->out, &gt_last_collective_table, &row);
        return;
    }
    /* A program that has succeeded waits for nothing, and only its count matters. */
    size_t kept = gt_trace_meta_number(trace, "exit_status") == 0 ? 1 : ring->room;
    for (size_t i = ring->count > kept ? ring->count - kept : 0; i < ring->count; i++) {
        const kept_operation *operation = &ring->items[i % ring->room];
        row.operation = operation->row.operation;
        row.sequence = operation->row.sequence;
        row.bytes = operation->row.bytes;
        row.peer = operation->row.peer;
        row.start_ns = operation->row.start_ns;
        row.kernel_end_ns = kernel_end(reader, &operation->row);
        row.function = operation->site->function;
        row.file = operation->site->file;
        row.line = operation->site->line;
        gt_inserter_add(state->run->out, &gt_last_collective_table, &row);
    }
}

static void see_open_calls(standings *state)
{
    const gt_trace *trace = state->run->trace;
    for (int64_t id = 1; id <= (int64_t)trace->open_calls.count; id++) {
        const gt_open_call_row *open = gt_trace_open_call(trace, id);
        const gt_thread_row *thread = gt_trace_thread(trace, open->thread);
        see(&state->called[gt_rows_id(&trace->threads, open->thread)],
            (thread_sighting){gt_sites_of_stack(state->run->sites, open->stack),
                              end_of(trace, gt_trace_process(trace, thread->process)),
                              GT_THREAD_CUDA, gt_trace_api(trace, open->api)->name});
    }
}

static void finish(void *pass)
{
    standings *state = pass;
    const gt_trace *trace = state->run->trace;
    take_operations(state, INT64_MAX);
    see_open_calls(state);
    launch_reader reader;
    gt_cursor_open(&reader.kernels, trace->db, &gt_gpu_op_table, "WHERE launch = ?1 AND kind = ?2");
    gt_cursor_open(&reader.captures, trace->db, &gt_call_table, "WHERE id = ?1 AND flags & ?2");
    for (int64_t id = 1; id <= (int64_t)trace->communicators.count; id++) {
        int64_t process = gt_rows_id(&trace->processes, gt_trace_communicator(trace, id)->process);
        if (process && state->ranks[process].standing == 0)
            state->ranks[process].standing = add_standing(state, gt_trace_process(trace, process));
        if (!gt_map_find(&state->rings, id, 0))
            add_operations(state, id, NULL, &reader);
    }
    size_t position = 0;
    int64_t key[2];
    for (const operation_ring *ring; (ring = gt_map_next(&state->rings, &position, key)) != NULL;)
        add_operations(state, key[0], ring, &reader);
    gt_error error;
    if (!gt_cursor_close(&reader.kernels, &error))
        gt_run_fail(state->run, &error);
    if (!gt_cursor_close(&reader.captures, &error))
        gt_run_fail(state->run, &error);
    if (state->cursor.failed)
        gt_run_fail(state->run, &state->cursor.error);
}

static void free_state(void *pass)
{
    standings *state = pass;
    gt_error ignored;
    gt_cursor_close(&state->cursor, &ignored);
    size_t position = 0;
    for (operation_ring *ring; (ring = gt_map_next(&state->rings, &position, NULL)) != NULL;)
        free(ring->items);
    gt_map_free(&state->rings);
    gt_host_threads_free(&state->threads);
    free(state->uncounted);
    free(state->called);
    free(state->sampled);
    free(state->ranks);
    free(state);
}

const gt_pass gt_pass_standings = {.begin = begin,
                                   .call = on_call,
                                   .host_sample = on_sample,
                                   .finish = finish,
                                   .free = free_state};
