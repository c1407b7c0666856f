/* Finds streams that the program serializes: by waiting, by events, or by launching slowly.
 * contention.c finds those that run one after another because the GPU has no room for both.
 *
 * A burst is the work launched on one stream before the program switches to another. A switch is
 * serial if the new burst starts only after the old one has ended, and the overlap lost is then the
 * shorter of the two. */
#include <stdlib.h>

#include "analyzer/attribution/symbol.h"
#include "analyzer/cuda/ordering.h"
#include "analyzer/passes/pass.h"
#include "analyzer/replay/call_log.h"
#include "common/alloc.h"
#include "common/units.h"

enum {
    /* A finding needs this many serial switches, and a loss of this part of the time of all GPU
     * work. */
    LEAST_SERIAL = 4,
    WORTHWHILE_PART = 10,
    /* Streams that overlap at one switch in this many, or more often, are doing their job. */
    SERIAL_PER_OVERLAP = 4,
    /* Work that starts this soon after other work has ended was held by it. */
    SOON_NS = 50000,
    /* After a longer pause the program has gone on to something else. */
    SLOW_LAUNCH_NS = 500000,
};

typedef enum {
    HOST_WAIT,
    EVENT,
    SLOW_CPU,
    NO_REASON,
} reason;

static const struct {
    const char *title, *why, *fix;
} reasons[NO_REASON] = {
    [HOST_WAIT] = {"streams do not overlap because the CPU waits for each in turn",
                   "was launched only after this wait for the other",
                   "queue the work of all streams before waiting for any."},
    [EVENT] = {"streams do not overlap because an event orders them",
               "was queued in time, but told to wait for the other",
               "wait only for the work that is needed: give each stream or buffer its own event, "
               "and record it straight after that work."},
    [SLOW_CPU] = {"streams do not overlap because the CPU is too slow to launch",
                  "was launched only after the other's had ended, with no wait in between",
                  "launch less often: give each kernel more work, or replay the launches as a CUDA "
                  "graph."},
};

/* The call to blame. */
typedef struct {
    const gt_site *site; /* NULL if there is none */
    const char *call;
    int64_t time_ns, stack;
} culprit;

typedef struct {
    int64_t stream; /* 0 before the first */
    int64_t start_ns, end_ns, busy_ns, last_ns, name;
    gt_demand last;
    /* If it could not start beside the burst before: */
    gt_finding *finding;
    culprit culprit;
    int64_t evidence; /* its key */
    int64_t process, other_stream, other_busy_ns, pause_ns;
} burst;

typedef struct {
    int64_t end_ns;
    culprit event; /* its last wait for an event, until it gets work */
} overlap_stream;

typedef struct {
    culprit culprit; /* its last wait, until it queues work */
    gt_finding *finding;
    int64_t released_ns;
} overlap_thread;

typedef struct {
    int64_t serial, overlaps;
} stream_pair;

typedef struct {
    reason reason;
    int64_t serial, lost_ns, pause_ns, name;
    int64_t stream_count;
} overlap_evidence;

typedef struct {
    gt_run *run;
    gt_demands *demands;
    gt_ordering *ordering;
    burst *bursts; /* by context */
    overlap_stream *streams;
    overlap_thread *threads;
    gt_map pairs;                          /* by the two streams */
    gt_map evidence;                       /* by finding; that of slow launches is under 0 */
    gt_map members;                        /* by finding and stream */
    GT_VECTOR(gt_finding *) slow_launches; /* one for each line, which are merged in the end */
    bool graphs_were_off; /* by gputrace, so the program is not to blame for slow launches */
    int64_t work_ns;
} overlap;

static void *begin(gt_run *run)
{
    const gt_trace *trace = run->trace;
    if (trace->streams.count < 2 || !gt_call_log_is_possible(trace))
        return NULL;
    overlap *state = GT_NEW(overlap);
    state->run = run;
    state->graphs_were_off = gt_trace_meta(trace, "xla_graphs") != NULL;
    state->demands = gt_demands_new(trace, run->options);
    state->ordering = gt_ordering_new(trace);
    state->bursts = gt_alloc(trace->contexts.count + 1, sizeof *state->bursts);
    state->streams = gt_alloc(trace->streams.count + 1, sizeof *state->streams);
    state->threads = gt_alloc(trace->threads.count + 1, sizeof *state->threads);
    state->pairs = GT_MAP(stream_pair);
    state->evidence = GT_MAP(overlap_evidence);
    state->members = GT_MAP(bool);
    return state;
}

static culprit culprit_of(overlap *state, const gt_call *call)
{
    const gt_site *site = gt_run_site(state->run, call->row->thread, call->row->stack);
    return (culprit){site, call->name, call->start_ns, call->row->stack};
}

static void end_burst(overlap *state, const burst *done)
{
    if (!done->finding)
        return;
    int64_t id = done->evidence, lost_ns = gt_min(done->busy_ns, done->other_busy_ns);
    overlap_evidence *seen = gt_map_find(&state->evidence, id, 0);
    seen->serial++;
    seen->lost_ns = gt_sum(seen->lost_ns, lost_ns);
    seen->pause_ns = gt_sum(seen->pause_ns, done->pause_ns);
    seen->name = done->name;
    for (int i = 0; i < 2; i++) {
        bool added;
        gt_map_put(&state->members, id, i ? done->stream : done->other_stream, &added);
        seen->stream_count += added;
    }
    if (done->finding->kind == GT_KIND_NO_OVERLAP)
        gt_finding_occurs(done->finding, done->culprit.time_ns, lost_ns, done->culprit.stack,
                          done->process);
}

/* Whether faster launches would have let it overlap, and are the user's to make. */
static bool could_overlap(const overlap *state, const gt_call *call, const gt_gpu_op_row *op)
{
    const gt_framework *framework =
        gt_run_site(state->run, call->row->thread, call->row->stack)->framework;
    return !state->graphs_were_off && !(framework && framework->owns_streams) &&
           !state->streams[op->stream].event.site;
}

/* Why the operation did not start beside the burst. */
static reason find_reason(const overlap *state, const burst *before, const gt_call *call,
                          const gt_gpu_op_row *op, gt_demand demand)
{
    const gt_trace *trace = state->run->trace;
    const overlap_thread *thread = &state->threads[gt_rows_id(&trace->threads, call->row->thread)];
    bool no_room = demand.engine == before->last.engine && before->last.share == GT_WHOLE_ENGINE;
    if (no_room || demand.collective || before->last.collective ||
        gt_ordering_between(state->ordering, before->stream, op->stream) != GT_UNORDERED)
        return NO_REASON;
    if (call->start_ns >= before->end_ns && thread->culprit.site &&
        thread->released_ns >= before->end_ns)
        return HOST_WAIT;
    if (call->end_ns >= before->end_ns)
        return call->end_ns - before->end_ns < SLOW_LAUNCH_NS && !call->stall &&
                       could_overlap(state, call, op)
                   ? SLOW_CPU
                   : NO_REASON;
    bool held = op->start_ns >= before->end_ns && op->start_ns <= before->end_ns + SOON_NS;
    return held && state->streams[op->stream].event.site ? EVENT : NO_REASON;
}

static void blame_switch(overlap *state, burst *next, const gt_call *call, reason why)
{
    gt_run *run = state->run;
    const overlap_thread *thread =
        &state->threads[gt_rows_id(&run->trace->threads, call->row->thread)];
    next->culprit = why == HOST_WAIT ? thread->culprit
                    : why == EVENT   ? state->streams[next->stream].event
                                     : culprit_of(state, call);
    next->process = call->process;
    /* A hidden wait is a finding already. */
    if (why == HOST_WAIT && thread->finding->row.hidden) {
        next->finding = thread->finding;
    } else {
        next->finding = gt_findings_get(run->findings, GT_KIND_NO_OVERLAP, next->culprit.call,
                                        next->culprit.site, why);
    }
    bool added;
    next->evidence = why == SLOW_CPU ? 0 : next->finding->row.id;
    ((overlap_evidence *)gt_map_put(&state->evidence, next->evidence, 0, NULL))->reason = why;
    /* No stream has the id 0, so this entry only marks the finding as seen. */
    gt_map_put(&state->members, next->finding->row.id, 0, &added);
    if (why == SLOW_CPU && added)
        gt_vector_push(&state->slow_launches, next->finding);
}

static void change_stream(overlap *state, burst *current, const gt_call *call,
                          const gt_gpu_op_row *op, gt_demand demand)
{
    burst before = *current;
    end_burst(state, &before);
    *current = (burst){.stream = op->stream, .start_ns = op->start_ns, .name = op->name};
    if (!before.stream || !call->selected || !call->row->id)
        return;
    int64_t slack_ns = gt_min(before.last_ns, op->duration_ns) / 4;
    bool is_serial = op->start_ns >= before.end_ns - slack_ns &&
                     state->streams[op->stream].end_ns <= before.start_ns + slack_ns;
    stream_pair *streams = gt_map_put(&state->pairs, gt_min(before.stream, op->stream),
                                      gt_max(before.stream, op->stream), NULL);
    streams->serial += is_serial;
    streams->overlaps += !is_serial;
    if (!is_serial || streams->overlaps * SERIAL_PER_OVERLAP > streams->serial)
        return;
    reason why = find_reason(state, &before, call, op, demand);
    if (why == NO_REASON)
        return;
    current->other_stream = before.stream;
    current->other_busy_ns = before.busy_ns;
    current->pause_ns = gt_max(0, op->start_ns - before.end_ns);
    blame_switch(state, current, call, why);
}

static void on_op(overlap *state, const gt_call *call, const gt_gpu_op_row *op)
{
    const gt_trace *trace = state->run->trace;
    int64_t context = gt_trace_stream(trace, op->stream)->context;
    burst *current = &state->bursts[gt_rows_id(&trace->contexts, context)];
    gt_demand demand = gt_demands_of(state->demands, op);
    if (op->stream != current->stream)
        change_stream(state, current, call, op, demand);
    current->end_ns = gt_max(current->end_ns, gt_op_end(op));
    current->busy_ns = gt_sum(current->busy_ns, op->duration_ns);
    current->last_ns = op->duration_ns;
    current->last = demand;
    overlap_stream *stream = &state->streams[op->stream];
    stream->end_ns = gt_max(stream->end_ns, gt_op_end(op));
    stream->event.site = NULL;
}

/* A stream that is made after another's work has ended was never meant to run beside it. */
static void on_other_call(overlap *state, const gt_call *call)
{
    burst *current = &state->bursts[call->context];
    if (!current->stream || current->end_ns > call->start_ns ||
        !gt_text_contains(call->name, "StreamCreate"))
        return;
    end_burst(state, current);
    *current = (burst){0};
}

static void on_call(void *pass, const gt_call *call)
{
    overlap *state = pass;
    const gt_trace *trace = state->run->trace;
    overlap_thread *thread = &state->threads[gt_rows_id(&trace->threads, call->row->thread)];
    for (const gt_gpu_op_row *op = call->ops; op < call->ops + call->op_count; op++) {
        if (!gt_op_is_timed(op))
            continue;
        if (call->selected)
            state->work_ns = gt_sum(state->work_ns, op->duration_ns);
        /* A graph's streams are the driver's choice, not the program's. */
        if (op->graph_node <= 0 && gt_rows_id(&trace->streams, op->stream))
            on_op(state, call, op);
    }
    const gt_stall *stall = call->stall;
    if (stall && stall->finding && stall->kind != GT_KIND_QUEUE_FULL)
        *thread = (overlap_thread){
            {stall->finding->site, stall->finding->row.call, stall->start_ns, call->row->stack},
            stall->finding,
            call->end_ns};
    else if (call->op_count)
        thread->culprit.site = NULL;
    if (call->type->role == GT_ROLE_OTHER)
        on_other_call(state, call);
    if (call->type->role == GT_ROLE_STREAM_WAIT && !call->row->depth)
        state->streams[gt_rows_id(&trace->streams, call->row->stream)].event =
            culprit_of(state, call);
}

static void describe(const overlap *state, gt_finding *finding, const overlap_evidence *seen)
{
    gt_finding_row *row = &finding->row;
    char *name = gt_symbol_short(gt_trace_text(state->run->trace, seen->name));
    row->title = reasons[seen->reason].title;
    row->fix = reasons[seen->reason].fix;
    /* Of the streams that run one after another, one has to run anyway. */
    row->cost_ns = seen->lost_ns - seen->lost_ns / seen->stream_count;
    row->gpu_idle_ns = seen->pause_ns;
    gt_finding_say(finding, "%s streams took turns. Each time, the next one's %s %s.",
                   GT_NUMBER(seen->stream_count), name ? name : "work", reasons[seen->reason].why);
    free(name);
    if (seen->reason != SLOW_CPU)
        return;
    row->saving_low_ns = 0;
    row->saving_high_ns =
        gt_min(gt_sum(seen->pause_ns, row->cost_ns), state->run->summary.duration_ns);
    gt_finding_say(finding, "The saving is a range because the trace cannot show how much of the "
                            "CPU's time between launches can go.");
}

/* No one line is to blame for slow launches, so the first of the busiest stands for all. */
static gt_finding *merge_slow_launches(overlap *state)
{
    gt_finding **lines = state->slow_launches.items, *shown = NULL;
    int64_t most = 0, all = 0, first_ns = INT64_MAX, last_ns = GT_NONE;
    for (size_t i = 0; i < state->slow_launches.count; i++) {
        most = gt_max(most, lines[i]->row.count);
        all += lines[i]->row.count;
        first_ns = gt_min(first_ns, lines[i]->row.first_ns);
        last_ns = gt_max(last_ns, lines[i]->row.last_ns);
    }
    for (size_t i = 0; i < state->slow_launches.count; i++)
        if (!shown && lines[i]->row.count * 2 >= most)
            shown = lines[i];
        else
            lines[i]->row.count = 0;
    if (shown && shown->row.count < all) {
        gt_finding_say(shown, "%s of these launches are on this line.",
                       GT_NUMBER(shown->row.count));
        shown->row.count = all;
        shown->row.first_ns = first_ns;
        shown->row.last_ns = last_ns;
    }
    return shown;
}

static void finish(void *pass)
{
    overlap *state = pass;
    for (size_t i = 0; i <= state->run->trace->contexts.count; i++)
        end_burst(state, &state->bursts[i]);
    int64_t key[2];
    size_t position = 0;
    for (const overlap_evidence *seen;
         (seen = gt_map_next(&state->evidence, &position, key)) != NULL;) {
        gt_finding *finding =
            key[0] ? gt_findings_at(state->run->findings, key[0]) : merge_slow_launches(state);
        bool worthwhile =
            seen->serial >= LEAST_SERIAL && seen->lost_ns >= state->work_ns / WORTHWHILE_PART;
        if (finding->kind != GT_KIND_NO_OVERLAP && worthwhile)
            gt_finding_say(finding, "It kept %s streams from overlapping.",
                           GT_NUMBER(seen->stream_count));
        else if (worthwhile)
            describe(state, finding, seen);
        else if (finding->kind == GT_KIND_NO_OVERLAP)
            finding->row.count = 0;
    }
}

static void free_overlap(void *pass)
{
    overlap *state = pass;
    gt_demands_free(state->demands);
    gt_ordering_free(state->ordering);
    gt_map_free(&state->pairs);
    gt_map_free(&state->evidence);
    gt_map_free(&state->members);
    gt_vector_free(&state->slow_launches);
    free(state->bursts);
    free(state->streams);
    free(state->threads);
    free(state);
}

const gt_pass gt_pass_overlap = {
    .begin = begin, .call = on_call, .finish = finish, .free = free_overlap};
