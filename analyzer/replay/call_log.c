#include "analyzer/replay/call_log.h"

#include <stdlib.h>

#include "analyzer/cuda/measured.h"
#include "common/alloc.h"
#include "common/median.h"
#include "common/record_file.h"

enum {
    FILE_MEMORY_BYTES = 16 << 20,
    /* The collector works before a call, but for one this slow as much again after it. */
    SLOW_CALL_NS = 20000,
    /* An operation behind work that ends this long after its launch was surely queued. */
    QUEUED_NS = 10000,
    /* Limits on the typical times, for a trace that has few examples of them. */
    LONGEST_CALL_NS = 50000,
    LONGEST_LATENCY_NS = 20000,
    LONGEST_GAP_NS = 5000,
};

typedef struct {
    int64_t end_ns, call; /* of its last call in the call log */
    int64_t tracer_ns;    /* since then */
} logged_thread;

struct gt_call_log_state {
    gt_record_file *file;
    gt_demands *demands;
    gt_cursor overheads;
    gt_overhead_row overhead; /* the next; its start is GT_NONE after the last */
    gt_error error;
    bool failed, reading;
    logged_thread *threads;
    int64_t *stream_ends, *device_streams;
    gt_median calls, latencies, gaps;
    double pinned_ns[GT_ENGINES], pinned_bytes[GT_ENGINES];
    gt_map event_numbers; /* by process and handle */
    int64_t last_start_ns;
    gt_logged_call call;
    GT_VECTOR(gt_logged_op) ops;
};

bool gt_call_log_is_possible(const gt_trace *trace)
{
    return !trace->light && gt_trace_recorded(trace, "calls") &&
           gt_trace_recorded(trace, "gpu_ops");
}

static void next_overhead(gt_call_log_state *state)
{
    if (!gt_cursor_next(&state->overheads, &state->overhead))
        state->overhead.start_ns = GT_NONE;
}

gt_call_log *gt_call_log_new(gt_run *run)
{
    const gt_trace *trace = run->trace;
    gt_call_log *log = GT_NEW(gt_call_log);
    gt_call_log_state *state = log->state = GT_NEW(gt_call_log_state);
    log->trace = trace;
    log->ordering = gt_ordering_new(trace);
    log->causes = gt_causes_new(run, log->ordering);
    log->handoffs = gt_handoffs_new(trace);
    log->working = gt_alloc(trace->threads.count + 1, sizeof(bool));
    log->crowded = gt_alloc(trace->devices.count + 1, sizeof(bool));
    state->file = gt_record_file_new(FILE_MEMORY_BYTES);
    state->event_numbers = GT_MAP(int64_t);
    state->demands = gt_demands_new(trace, run->options);
    state->threads = gt_alloc(trace->threads.count + 1, sizeof *state->threads);
    state->stream_ends = gt_alloc(trace->streams.count + 1, sizeof(int64_t));
    state->device_streams = gt_alloc(trace->devices.count + 1, sizeof(int64_t));
    for (size_t i = 0; i <= trace->threads.count; i++)
        state->threads[i].end_ns = -GT_TIME_LIMIT;
    _Static_assert(GT_OVERHEAD_TRACER == 1, "the clause below names it");
    gt_cursor_open(&state->overheads, trace->db, &gt_overhead_table, "WHERE kind = 1 ORDER BY id");
    next_overhead(state);
    return log;
}

void gt_call_log_free(gt_call_log *log)
{
    if (!log)
        return;
    gt_call_log_state *state = log->state;
    if (!state->reading)
        gt_cursor_close(&state->overheads, &state->error);
    gt_record_file_free(state->file);
    gt_demands_free(state->demands);
    free(state->threads);
    free(state->stream_ends);
    free(state->device_streams);
    gt_vector_free(&state->ops);
    gt_map_free(&state->event_numbers);
    free(state);
    gt_causes_free(log->causes);
    gt_ordering_free(log->ordering);
    gt_handoffs_free(log->handoffs);
    free(log->working);
    free(log->crowded);
    gt_vector_free(&log->collectives);
    free(log);
}

/* Takes in CUPTI's own stretches up to the call's end, and returns how much lies inside it. */
static int64_t read_overheads(gt_call_log *log, int64_t thread, int64_t start_ns, int64_t end_ns)
{
    gt_call_log_state *state = log->state;
    int64_t inside_ns = 0;
    for (; state->overhead.start_ns != GT_NONE; next_overhead(state)) {
        const gt_overhead_row *row = &state->overhead;
        int64_t whose = gt_rows_id(&log->trace->threads, row->thread);
        int64_t length_ns = gt_max(row->duration_ns, 0);
        if (row->start_ns >= (whose == thread ? end_ns : start_ns))
            break;
        if (row->start_ns >= start_ns)
            inside_ns = gt_sum(inside_ns, length_ns);
        else if (whose && row->start_ns >= state->threads[whose].end_ns)
            state->threads[whose].tracer_ns = gt_sum(state->threads[whose].tracer_ns, length_ns);
    }
    return inside_ns;
}

static bool matters(const gt_call *call)
{
    gt_role role = call->type->role;
    if (call->stall || call->op_count)
        return true;
    if (role == GT_ROLE_QUERY || (call->row->flags & GT_CALL_CAPTURED))
        return false;
    return call->scope != GT_SCOPE_NOTHING || role == GT_ROLE_ALLOCATE ||
           role == GT_ROLE_EVENT_RECORD || role == GT_ROLE_STREAM_WAIT || role == GT_ROLE_LAUNCH;
}

/* Every handle gets a number of its own, for good: once waits are removed, an event may hold work
 * back long after it was over in the recording. */
static int64_t number_event(gt_call_log *log, const gt_call *call)
{
    gt_role role = call->type->role;
    bool names_event = role == GT_ROLE_EVENT_RECORD || role == GT_ROLE_STREAM_WAIT ||
                       call->type->scope == GT_SCOPE_EVENT;
    if (!names_event || call->row->object == GT_NONE)
        return 0;
    int64_t *number =
        gt_map_put(&log->state->event_numbers, call->process, call->row->object, NULL);
    if (!*number)
        *number = ++log->events;
    return *number;
}

static void describe_stall(const gt_call_log *log, const gt_stall *stall, gt_logged_call *logged)
{
    int64_t end_ns = logged->start_ns + logged->duration_ns;
    if (stall->polled)
        logged->start_ns = gt_min(
            logged->start_ns, gt_max(stall->start_ns, log->state->threads[logged->thread].end_ns));
    logged->duration_ns = end_ns - logged->start_ns;
    logged->blocked_ns =
        gt_max(0, gt_min(stall->start_ns + stall->blocked_ns, end_ns) - logged->start_ns);
    logged->scope = stall->scope;
    logged->waited_stream = gt_rows_id(&log->trace->streams, stall->waited.stream);
    int64_t holder = gt_rows_id(&log->trace->threads, stall->holder_thread);
    if (stall->holder && log->state->threads[holder].call == stall->holder)
        logged->holder = holder;
}

static void observe_op(gt_call_log *log, const gt_call *call, const gt_gpu_op_row *op,
                       const gt_logged_op *logged)
{
    gt_call_log_state *state = log->state;
    const gt_trace *trace = log->trace;
    int64_t *stream_end_ns = &state->stream_ends[logged->stream];
    if (call->op_count == 1 && call->row->id && call->scope == GT_SCOPE_NOTHING && !call->stall) {
        gt_median_add(&state->calls, call->end_ns - call->start_ns);
        if (*stream_end_ns < call->start_ns)
            gt_median_add(&state->latencies, op->start_ns - call->end_ns);
        else if (*stream_end_ns > call->end_ns + QUEUED_NS)
            gt_median_add(&state->gaps, op->start_ns - *stream_end_ns);
    }
    *stream_end_ns = gt_max(*stream_end_ns, gt_op_end(op));
    if (op->bytes >= GT_LARGE_COPY_BYTES &&
        (gt_memory_is_pinned(op->source) || gt_memory_is_pinned(op->target))) {
        state->pinned_ns[logged->engine] += (double)op->duration_ns;
        state->pinned_bytes[logged->engine] += (double)op->bytes;
    }
    int64_t device =
        gt_rows_id(&trace->devices, gt_trace_stream_context(trace, op->stream)->device);
    if (!state->device_streams[device])
        state->device_streams[device] = logged->stream;
    log->crowded[device] |= state->device_streams[device] != logged->stream;
}

static int by_start(const void *a, const void *b)
{
    const gt_logged_op *first = a, *second = b;
    int order = gt_compare(first->start_ns, second->start_ns);
    return order ? order : gt_compare(first->index, second->index);
}

static void collect_ops(gt_call_log *log, const gt_call *call, int64_t start_ns)
{
    gt_call_log_state *state = log->state;
    state->ops.count = 0;
    for (size_t i = 0; i < call->op_count; i++) {
        const gt_gpu_op_row *op = &call->ops[i];
        if (!gt_op_is_timed(op))
            continue;
        gt_demand demand = gt_demands_of(state->demands, op);
        gt_logged_op logged = {
            .start_ns = op->start_ns - start_ns,
            .duration_ns = op->duration_ns,
            .stream = gt_rows_id(&log->trace->streams, op->stream),
            .engine = demand.engine,
            .share = demand.share,
            .index = (int64_t)i,
            .pageable_bytes = gt_op_gains_from_pinning(op) ? op->bytes : 0,
            .collective = demand.collective,
        };
        observe_op(log, call, op, &logged);
        gt_vector_push(&state->ops, logged);
    }
    gt_vector_sort(&state->ops, by_start);
    for (size_t i = 0; i < state->ops.count; i++) {
        const gt_logged_op *op = &state->ops.items[i];
        if (!op->collective)
            continue;
        int64_t device = gt_trace_stream_context(log->trace, op->stream)->device;
        gt_vector_push(&log->collectives,
                       (gt_logged_collective){gt_rows_id(&log->trace->devices, device),
                                              start_ns + op->start_ns});
    }
}

/* In the file, times and ids are differences, which are short. */
static void write_call(gt_call_log_state *state, gt_logged_call logged)
{
    int64_t start_ns = logged.start_ns;
    logged.id = (int64_t)((uint64_t)logged.id - (uint64_t)gt_time_key(start_ns));
    logged.start_ns -= state->last_start_ns;
    state->last_start_ns = start_ns;
    gt_record_file_put(state->file, &logged, sizeof logged);
    for (size_t i = 0; i < state->ops.count; i++)
        gt_record_file_put(state->file, &state->ops.items[i], sizeof(gt_logged_op));
}

static void charge_tracer(gt_call_log *log, const gt_call *call, gt_logged_call *logged)
{
    logged_thread *thread = &log->state->threads[logged->thread];
    int64_t cost_ns = gt_max(call->row->overhead_ns, 0);
    logged->tracer_inside_ns = read_overheads(log, logged->thread, call->start_ns, call->end_ns);
    int64_t room_ns = gt_max(0, gt_sum(call->start_ns - thread->end_ns, -thread->tracer_ns));
    bool slow = call->end_ns - call->start_ns >= SLOW_CALL_NS;
    int64_t before_ns = gt_min(slow ? cost_ns / 2 : cost_ns, room_ns);
    logged->tracer_before_ns = gt_sum(thread->tracer_ns, before_ns);
    /* What was spent on a polling loop's queries was spent waiting. */
    if (call->stall && call->stall->polled)
        logged->tracer_before_ns = 0;
    *thread = (logged_thread){call->end_ns, call->row->id, cost_ns - before_ns};
    gt_handoffs_learn(log->handoffs, logged->thread, logged->start_ns, call->end_ns);
}

void gt_call_log_add(gt_call_log *log, const gt_call *call)
{
    gt_call_log_state *state = log->state;
    const gt_trace *trace = log->trace;
    int64_t thread = gt_rows_id(&trace->threads, call->row->thread);
    if (call->row->depth > 0)
        return;
    if (!matters(call)) {
        int64_t *tracer_ns = &state->threads[thread].tracer_ns;
        *tracer_ns = gt_sum(*tracer_ns, gt_max(call->row->overhead_ns, 0));
        return;
    }
    gt_blame blame = gt_causes_blame(log->causes, call, thread, ++log->nodes);
    gt_logged_call logged = {
        .start_ns = call->start_ns,
        .duration_ns = call->end_ns - call->start_ns,
        .id = call->row->id ? call->row->id : call->ops->launch & ~INT64_C(1),
        .thread = thread,
        .api = gt_rows_id(&trace->apis, call->row->api),
        .role = call->type->role,
        .stream = gt_rows_id(&trace->streams, call->stream),
        .context = gt_rows_id(&trace->contexts, call->context),
        .scope = call->scope,
        .cause = blame.cause,
        .spare = blame.spare,
        .event = number_event(log, call),
    };
    if (call->stall)
        describe_stall(log, call->stall, &logged);
    if (call->row->id) {
        charge_tracer(log, call, &logged);
        log->working[thread] |= call->stall || call->op_count;
    }
    collect_ops(log, call, logged.start_ns);
    logged.op_count = (int64_t)state->ops.count;
    write_call(state, logged);
}

static int64_t typical(const gt_median *median, int64_t usual_ns, int64_t least_ns, int64_t most_ns)
{
    return gt_max(least_ns, gt_min(gt_median_value(median, usual_ns), most_ns));
}

static void end_adding(gt_call_log *log)
{
    gt_call_log_state *state = log->state;
    gt_typical *usual = &log->typical;
    state->failed = !gt_cursor_close(&state->overheads, &state->error);
    state->reading = true;
    usual->call_ns = typical(&state->calls, GT_USUAL_CALL_NS, 0, LONGEST_CALL_NS);
    usual->gap_ns = typical(&state->gaps, GT_USUAL_GAP_NS, 0, LONGEST_GAP_NS);
    usual->latency_ns =
        typical(&state->latencies, GT_USUAL_LATENCY_NS, -usual->call_ns, LONGEST_LATENCY_NS);
    double bytes = state->pinned_bytes[GT_ENGINE_UPLOAD] + state->pinned_bytes[GT_ENGINE_DOWNLOAD];
    double time_ns = state->pinned_ns[GT_ENGINE_UPLOAD] + state->pinned_ns[GT_ENGINE_DOWNLOAD];
    usual->pinned_is_guessed = bytes <= 0;
    usual->pinned_ns_per_byte =
        bytes > 0 ? time_ns / bytes : gt_engine_link_ns_per_byte(gt_trace_device(log->trace, 1));
}

void gt_call_log_rewind(gt_call_log *log)
{
    if (!log->state->reading)
        end_adding(log);
    log->state->last_start_ns = 0;
    gt_record_file_rewind(log->state->file);
    gt_handoffs_rewind(log->handoffs);
}

const gt_logged_call *gt_call_log_next(gt_call_log *log, const gt_logged_op **ops)
{
    gt_call_log_state *state = log->state;
    gt_logged_call *call = &state->call;
    if (!gt_record_file_get(state->file, call, sizeof *call))
        return NULL;
    call->start_ns = state->last_start_ns += call->start_ns;
    call->id = (int64_t)((uint64_t)call->id + (uint64_t)gt_time_key(call->start_ns));
    gt_vector_reserve(&state->ops, (size_t)call->op_count);
    for (gt_logged_op *op = state->ops.items; op < state->ops.items + call->op_count; op++) {
        if (!gt_record_file_get(state->file, op, sizeof *op))
            return NULL;
        op->start_ns += call->start_ns;
    }
    *ops = state->ops.items;
    return call;
}

bool gt_call_log_check(const gt_call_log *log, gt_error *error)
{
    if (log->state->failed)
        *error = log->state->error;
    return !log->state->failed && gt_record_file_check(log->state->file, error);
}
