#include "analyzer/replay/call_log.h"

#include <stdlib.h>

#include "common/alloc.h"
#include "common/median.h"
#include "common/record_file.h"

enum {
    TAPE_MEMORY_BYTES = 16 << 20,
    /* The collector works before a call, but for one this slow as much again after it. */
    SLOW_CALL_NS = 20000,
    /* An operation behind work that ends this long after its launch was surely queued. */
    QUEUED_NS = 10000,
    /* Stand-ins for a trace that never shows these times, and limits for one that shows few. */
    USUAL_CALL_NS = 5000,
    USUAL_LATENCY_NS = 2000,
    USUAL_GAP_NS = 1000,
    LONGEST_CALL_NS = 50000,
    LONGEST_LATENCY_NS = 20000,
    LONGEST_GAP_NS = 5000,
};

typedef struct {
    int64_t end_ns, call; /* of its last call in the script */
    int64_t tracer_ns;    /* since then */
} thread_state;

struct gt_call_log_state {
    gt_record_file *tape;
    gt_demands *demands;
    gt_cursor overheads;
    gt_overhead_row overhead; /* the next; its start is GT_NONE after the last */
    gt_error error;
    bool failed, reading;
    thread_state *threads;
    int64_t *stream_ends, *device_streams;
    gt_median calls, latencies, gaps;
    double pinned_ns[GT_ENGINES], pinned_bytes[GT_ENGINES];
    /* Handles share a number once there are more than numbers. The latest to be recorded has it. */
    int64_t event_handles[GT_CALL_LOG_EVENTS];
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
    gt_call_log *script = GT_NEW(gt_call_log);
    gt_call_log_state *state = script->state = GT_NEW(gt_call_log_state);
    script->trace = trace;
    script->causes = gt_causes_new(run);
    script->turns = gt_handoffs_new(trace);
    script->working = gt_alloc(trace->threads.count + 1, sizeof(bool));
    script->crowded = gt_alloc(trace->devices.count + 1, sizeof(bool));
    state->tape = gt_record_file_new(TAPE_MEMORY_BYTES);
    state->demands = gt_demands_new(trace);
    state->threads = gt_alloc(trace->threads.count + 1, sizeof *state->threads);
    state->stream_ends = gt_alloc(trace->streams.count + 1, sizeof(int64_t));
    state->device_streams = gt_alloc(trace->devices.count + 1, sizeof(int64_t));
    for (size_t i = 0; i <= trace->threads.count; i++)
        state->threads[i].end_ns = -GT_TIME_LIMIT;
    _Static_assert(GT_OVERHEAD_TRACER == 1, "the clause below names it");
    gt_cursor_open(&state->overheads, trace->db, &gt_overhead_table, "WHERE kind = 1 ORDER BY id");
    next_overhead(state);
    return script;
}

void gt_call_log_free(gt_call_log *script)
{
    if (!script)
        return;
    gt_call_log_state *state = script->state;
    if (!state->reading)
        gt_cursor_close(&state->overheads, &state->error);
    gt_record_file_free(state->tape);
    gt_demands_free(state->demands);
    free(state->threads);
    free(state->stream_ends);
    free(state->device_streams);
    gt_vector_free(&state->ops);
    free(state);
    gt_causes_free(script->causes);
    gt_handoffs_free(script->turns);
    free(script->working);
    free(script->crowded);
    free(script);
}

/* Takes in CUPTI's own stretches up to the call's end, and returns how much lies inside it. */
static int64_t read_overheads(gt_call_log *script, int64_t thread, int64_t start_ns, int64_t end_ns)
{
    gt_call_log_state *state = script->state;
    int64_t inside_ns = 0;
    for (; state->overhead.start_ns != GT_NONE; next_overhead(state)) {
        const gt_overhead_row *row = &state->overhead;
        int64_t whose = gt_rows_id(&script->trace->threads, row->thread);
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

static int64_t number_event(gt_call_log_state *state, const gt_call *call)
{
    gt_role role = call->type->role;
    bool names_event = role == GT_ROLE_EVENT_RECORD || role == GT_ROLE_STREAM_WAIT ||
                       call->type->scope == GT_SCOPE_EVENT;
    if (!names_event || call->row->object == GT_NONE)
        return 0;
    uint64_t handle = (uint64_t)call->row->object ^ (uint64_t)call->process << 52;
    int64_t number = 2 + (int64_t)((handle * 0x9e3779b97f4a7c15U >> 32) % (GT_CALL_LOG_EVENTS - 2));
    if (role == GT_ROLE_EVENT_RECORD)
        state->event_handles[number] = (int64_t)handle;
    /* No event ever has the number 1, so it holds nothing back. */
    return state->event_handles[number] == (int64_t)handle ? number : 1;
}

static void describe_stall(const gt_call_log *script, const gt_stall *stall, gt_logged_call *line)
{
    int64_t end_ns = line->start_ns + line->duration_ns;
    if (stall->polled)
        line->start_ns = gt_min(
            line->start_ns, gt_max(stall->start_ns, script->state->threads[line->thread].end_ns));
    line->duration_ns = end_ns - line->start_ns;
    line->blocked_ns =
        gt_max(0, gt_min(stall->start_ns + stall->blocked_ns, end_ns) - line->start_ns);
    line->scope = stall->scope;
    line->waited_stream = gt_rows_id(&script->trace->streams, stall->waited.stream);
    for (size_t i = 1; stall->holder && !line->holder && i <= script->trace->threads.count; i++)
        if (script->state->threads[i].call == stall->holder)
            line->holder = (int64_t)i;
}

static void observe_op(gt_call_log *script, const gt_call *call, const gt_gpu_op_row *op,
                       const gt_logged_op *line)
{
    gt_call_log_state *state = script->state;
    const gt_trace *trace = script->trace;
    int64_t *stream_end_ns = &state->stream_ends[line->stream];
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
        state->pinned_ns[line->engine] += (double)op->duration_ns;
        state->pinned_bytes[line->engine] += (double)op->bytes;
    }
    int64_t device =
        gt_rows_id(&trace->devices, gt_trace_stream_context(trace, op->stream)->device);
    if (!state->device_streams[device])
        state->device_streams[device] = line->stream;
    script->crowded[device] |= state->device_streams[device] != line->stream;
    script->has_collectives |= line->collective != 0;
}

static int by_start(const void *a, const void *b)
{
    const gt_logged_op *first = a, *second = b;
    int order = gt_compare(first->start_ns, second->start_ns);
    return order ? order : gt_compare(first->index, second->index);
}

static void collect_ops(gt_call_log *script, const gt_call *call, int64_t start_ns)
{
    gt_call_log_state *state = script->state;
    state->ops.count = 0;
    for (size_t i = 0; i < call->op_count; i++) {
        const gt_gpu_op_row *op = &call->ops[i];
        if (!gt_op_is_timed(op))
            continue;
        gt_demand demand = gt_demands_of(state->demands, op);
        gt_logged_op line = {
            .start_ns = op->start_ns - start_ns,
            .duration_ns = op->duration_ns,
            .stream = gt_rows_id(&script->trace->streams, op->stream),
            .engine = demand.engine,
            .share = demand.share,
            .index = (int64_t)i,
            .pageable_bytes = gt_op_gains_from_pinning(op) ? op->bytes : 0,
            .collective = demand.collective,
        };
        observe_op(script, call, op, &line);
        gt_vector_push(&state->ops, line);
    }
    gt_vector_sort(&state->ops, by_start);
}

/* On the tape, times and ids are differences, which are short. */
static void write_call(gt_call_log_state *state, gt_logged_call line)
{
    int64_t start_ns = line.start_ns;
    line.id = (int64_t)((uint64_t)line.id - (uint64_t)gt_time_key(start_ns));
    line.start_ns -= state->last_start_ns;
    state->last_start_ns = start_ns;
    gt_record_file_put(state->tape, &line, sizeof line);
    for (size_t i = 0; i < state->ops.count; i++)
        gt_record_file_put(state->tape, &state->ops.items[i], sizeof(gt_logged_op));
}

static void charge_tracer(gt_call_log *script, const gt_call *call, gt_logged_call *line)
{
    thread_state *thread = &script->state->threads[line->thread];
    int64_t cost_ns = gt_max(call->row->overhead_ns, 0);
    line->tracer_inside_ns = read_overheads(script, line->thread, call->start_ns, call->end_ns);
    int64_t room_ns = gt_max(0, gt_sum(call->start_ns - thread->end_ns, -thread->tracer_ns));
    bool slow = call->end_ns - call->start_ns >= SLOW_CALL_NS;
    int64_t before_ns = gt_min(slow ? cost_ns / 2 : cost_ns, room_ns);
    line->tracer_before_ns = gt_sum(thread->tracer_ns, before_ns);
    /* What was spent on a polling loop's queries was spent waiting. */
    if (call->stall && call->stall->polled)
        line->tracer_before_ns = 0;
    *thread = (thread_state){call->end_ns, call->row->id, cost_ns - before_ns};
    gt_handoffs_learn(script->turns, line->thread, line->start_ns, call->end_ns);
}

void gt_call_log_add(gt_call_log *script, const gt_call *call)
{
    gt_call_log_state *state = script->state;
    const gt_trace *trace = script->trace;
    int64_t thread = gt_rows_id(&trace->threads, call->row->thread);
    if (call->row->depth > 0)
        return;
    if (!matters(call)) {
        int64_t *tracer_ns = &state->threads[thread].tracer_ns;
        *tracer_ns = gt_sum(*tracer_ns, gt_max(call->row->overhead_ns, 0));
        return;
    }
    gt_blame blame = gt_causes_blame(script->causes, call, thread, ++script->steps);
    gt_logged_call line = {
        .start_ns = call->start_ns,
        .duration_ns = call->end_ns - call->start_ns,
        .id = call->row->id ? call->row->id : call->ops->launch & ~INT64_C(1),
        .thread = thread,
        .role = call->type->role,
        .stream = gt_rows_id(&trace->streams, call->stream),
        .context = gt_rows_id(&trace->contexts, call->context),
        .scope = call->scope,
        .cause = blame.cause,
        .spare = blame.spare,
        .event = number_event(state, call),
    };
    if (call->stall)
        describe_stall(script, call->stall, &line);
    if (call->row->id) {
        charge_tracer(script, call, &line);
        script->working[thread] |= call->stall || call->op_count;
    }
    collect_ops(script, call, line.start_ns);
    line.op_count = (int64_t)state->ops.count;
    write_call(state, line);
}

static int64_t typical(const gt_median *median, int64_t usual_ns, int64_t least_ns, int64_t most_ns)
{
    return gt_max(least_ns, gt_min(gt_median_value(median, usual_ns), most_ns));
}

static void end_adding(gt_call_log *script)
{
    gt_call_log_state *state = script->state;
    gt_typical *usual = &script->typical;
    state->failed = !gt_cursor_close(&state->overheads, &state->error);
    state->reading = true;
    usual->call_ns = typical(&state->calls, USUAL_CALL_NS, 0, LONGEST_CALL_NS);
    usual->gap_ns = typical(&state->gaps, USUAL_GAP_NS, 0, LONGEST_GAP_NS);
    usual->latency_ns =
        typical(&state->latencies, USUAL_LATENCY_NS, -usual->call_ns, LONGEST_LATENCY_NS);
    double bytes = state->pinned_bytes[GT_ENGINE_UPLOAD] + state->pinned_bytes[GT_ENGINE_DOWNLOAD];
    double time_ns = state->pinned_ns[GT_ENGINE_UPLOAD] + state->pinned_ns[GT_ENGINE_DOWNLOAD];
    usual->pinned_is_guessed = bytes <= 0;
    usual->pinned_ns_per_byte =
        bytes > 0 ? time_ns / bytes : gt_engine_link_ns_per_byte(gt_trace_device(script->trace, 1));
}

void gt_call_log_rewind(gt_call_log *script)
{
    if (!script->state->reading)
        end_adding(script);
    script->state->last_start_ns = 0;
    gt_record_file_rewind(script->state->tape);
    gt_handoffs_rewind(script->turns);
}

const gt_logged_call *gt_call_log_next(gt_call_log *script, const gt_logged_op **ops)
{
    gt_call_log_state *state = script->state;
    gt_logged_call *call = &state->call;
    if (!gt_record_file_get(state->tape, call, sizeof *call))
        return NULL;
    call->start_ns = state->last_start_ns += call->start_ns;
    call->id = (int64_t)((uint64_t)call->id + (uint64_t)gt_time_key(call->start_ns));
    gt_vector_reserve(&state->ops, (size_t)call->op_count);
    for (gt_logged_op *op = state->ops.items; op < state->ops.items + call->op_count; op++) {
        if (!gt_record_file_get(state->tape, op, sizeof *op))
            return NULL;
        op->start_ns += call->start_ns;
    }
    *ops = state->ops.items;
    return call;
}

bool gt_call_log_check(const gt_call_log *script, gt_error *error)
{
    if (script->state->failed)
        *error = script->state->error;
    return !script->state->failed && gt_record_file_check(script->state->tape, error);
}
