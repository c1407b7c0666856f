/* Where each GPU's idle time went, and how much of it each wait caused.
 *
 * A wait holds the CPU back for as long as it blocks. Without it the CPU would be that far ahead,
 * so the GPU's next gaps are the wait's doing, up to that much time. What is left of a gap would
 * have been there anyway. */
#include <stdlib.h>

#include "analyzer/cuda/engine.h"
#include "analyzer/passes/host/budget.h"
#include "analyzer/passes/host/reads.h"
#include "analyzer/passes/pass.h"
#include "common/alloc.h"

enum {
    /* Work that has not started this long after its launch is waiting on the GPU's side. */
    START_DELAY_NS = 50000,
    /* GPU times may lie a little before their launch, so they are put in order this far behind. */
    LAG_NS = 1000000,
    OPEN_WAITS = 4,
};

typedef struct {
    gt_aftermath_row row;
    gt_finding *finding;
    int64_t thread, process;
    int64_t from_ns, credit_ns;
} wait;

/* An operation, or the moment from which a wait can cause idle time. */
typedef struct {
    int64_t start_ns, end_ns;
    int64_t queued_ns, launch, sequence, process;
    wait *wait;
    gt_launch call;
} moment;

typedef struct {
    int64_t start_ns;
    size_t slot; /* in `moments` */
} heap_item;

typedef struct {
    GT_VECTOR(moment) moments;
    /* As long as `moments`. The first `waiting` items are a heap, and the rest name free slots. */
    GT_VECTOR(heap_item) heap;
    size_t waiting;
    gt_gpu_time_row row;
    bool used;
    int64_t until_ns; /* everything before has been booked */
    size_t span;      /* the first of the analysis's spans that may end after that */
    int wait_count;
    wait *waits[OPEN_WAITS]; /* those with credit left, the latest last */
    int64_t launched_ns;     /* the lengths of its operations so far, but for collectives */
} gpu_idle;

typedef struct {
    gt_run *run;
    const gt_span *spans;
    size_t span_count, gpu_count;
    gpu_idle *gpus;
    wait **unanswered; /* by thread: its last wait, until it queues more work */
    gt_reads *reads;
    gt_demands *demands;
    int64_t first_step_ns;
    gt_budget *budget;
} idle;

static void *begin(gt_run *run)
{
    if (run->trace->light || !gt_trace_recorded(run->trace, "gpu_ops"))
        return NULL;
    idle *state = GT_NEW(idle);
    state->run = run;
    state->spans = gt_run_spans(run, &state->span_count);
    state->gpu_count = run->trace->devices.count + 1;
    state->gpus = gt_alloc(state->gpu_count, sizeof *state->gpus);
    state->unanswered = gt_alloc(run->trace->threads.count + 1, sizeof *state->unanswered);
    state->reads = gt_reads_new(run);
    state->demands = gt_demands_new(run->trace, run->options);
    state->budget = gt_budget_new(run);
    state->first_step_ns = run->summary.first_step_ns;
    for (size_t i = 0; i < state->gpu_count; i++)
        state->gpus[i].until_ns = -GT_TIME_LIMIT;
    return state;
}

static void push(gpu_idle *device, moment added)
{
    if (device->waiting == device->heap.count) {
        gt_vector_push(&device->heap, (heap_item){.slot = device->moments.count});
        gt_vector_push(&device->moments, added);
    }
    heap_item *items = device->heap.items;
    size_t i = device->waiting++;
    heap_item item = {added.start_ns, items[i].slot};
    device->moments.items[item.slot] = added;
    for (; i > 0 && items[(i - 1) / 2].start_ns > item.start_ns; i = (i - 1) / 2)
        items[i] = items[(i - 1) / 2];
    items[i] = item;
}

/* It lasts until the next push. */
static const moment *pop(gpu_idle *device)
{
    heap_item *items = device->heap.items, first = items[0];
    size_t count = --device->waiting, i = 0;
    for (size_t child; (child = 2 * i + 1) < count; i = child) {
        child += child + 1 < count && items[child + 1].start_ns < items[child].start_ns;
        if (items[child].start_ns >= items[count].start_ns)
            break;
        items[i] = items[child];
    }
    items[i] = items[count];
    items[count] = first;
    return &device->moments.items[first.slot];
}

/* How much of the stretch the analysis covers. It must not begin before the GPU's until_ns. */
static int64_t covered(const idle *state, gpu_idle *device, int64_t start_ns, int64_t end_ns)
{
    const gt_span *spans = state->spans;
    while (device->span < state->span_count && spans[device->span].end_ns <= device->until_ns)
        device->span++;
    int64_t total_ns = 0;
    for (size_t i = device->span; i < state->span_count && spans[i].start_ns < end_ns; i++)
        total_ns +=
            gt_max(0, gt_min(end_ns, spans[i].end_ns) - gt_max(start_ns, spans[i].start_ns));
    return total_ns;
}

static void close_wait(idle *state, wait *done)
{
    if (state->unanswered[done->thread] == done)
        state->unanswered[done->thread] = NULL;
    done->finding->row.gpu_idle_ns = gt_sum(done->finding->row.gpu_idle_ns, done->row.gpu_idle_ns);
    if (state->run->out && done->row.id)
        gt_inserter_add(state->run->out, &gt_aftermath_table, &done->row);
    free(done);
}

/* An earlier wait keeps its claim only across a shorter one elsewhere, as a copy does across the
 * synchronize that follows it. */
static void open_wait(idle *state, gpu_idle *device, wait *opened)
{
    if (gt_budget_wants(state->budget, (gt_span){opened->from_ns, opened->from_ns + 1}))
        gt_budget_open_wait(state->budget, (size_t)(device - state->gpus), opened->finding,
                            opened->process, opened->credit_ns);
    int kept = 0;
    for (int i = 0; i < device->wait_count; i++) {
        wait *earlier = device->waits[i];
        if (earlier->credit_ns > opened->credit_ns && earlier->finding != opened->finding &&
            device->wait_count - i < OPEN_WAITS)
            device->waits[kept++] = earlier;
        else
            close_wait(state, earlier);
    }
    device->waits[kept] = opened;
    device->wait_count = kept + 1;
}

/* Gives the waits their part of a gap, from its start on, and books all of it in the budget.
 * Returns the waits' part that the analysis covers after `steady_ns`. */
static int64_t blame_waits(idle *state, gpu_idle *device, gt_span gap, int64_t steady_ns,
                           const moment *next)
{
    int64_t steady_part_ns = 0;
    gt_span whole = gap;
    gt_claim claims[OPEN_WAITS];
    size_t claim_count = 0;
    for (int i = device->wait_count - 1; i >= 0; i--) {
        wait *cause = device->waits[i];
        int64_t start_ns = gt_max(gap.start_ns, cause->from_ns);
        int64_t end_ns = gt_min(gap.end_ns, start_ns + cause->credit_ns);
        if (end_ns <= start_ns || cause->process != next->process)
            continue;
        cause->credit_ns -= end_ns - start_ns;
        cause->row.gpu_idle_ns += covered(state, device, start_ns, end_ns);
        cause->row.idle_start_ns = gt_or(cause->row.idle_start_ns, start_ns);
        cause->row.idle_end_ns = end_ns;
        if (cause->row.held_launch == GT_NONE) {
            cause->row.held_launch = next->launch;
            cause->row.held_sequence = next->sequence;
        }
        steady_part_ns += covered(state, device, gt_max(start_ns, steady_ns), end_ns);
        claims[claim_count++] = (gt_claim){{start_ns, end_ns}, cause->finding};
        gap.start_ns = end_ns;
    }
    if (gt_budget_wants(state->budget, (gt_span){whole.start_ns, next->start_ns})) {
        gt_budget_book_gap(state->budget, (size_t)(device - state->gpus), whole, claims,
                           claim_count, &next->call);
        gt_budget_book_queued(state->budget, (size_t)(device - state->gpus),
                              (gt_span){whole.end_ns, next->start_ns}, &next->call);
    }
    return steady_part_ns;
}

static void book_gap(idle *state, gpu_idle *device, const moment *next)
{
    gt_gpu_time_row *row = &device->row;
    int64_t start_ns = device->until_ns, end_ns = next->start_ns;
    int64_t steady_ns = state->first_step_ns != GT_NONE ? state->first_step_ns
                        : device->used                  ? start_ns
                                                        : end_ns;
    bool was_queued = next->queued_ns <= start_ns || end_ns - next->queued_ns > START_DELAY_NS;
    int64_t starved_ns = was_queued ? gt_max(start_ns, next->queued_ns) : end_ns;
    int64_t waits_ns = blame_waits(state, device, (gt_span){start_ns, starved_ns}, steady_ns, next);
    int64_t rest_ns = covered(state, device, gt_max(start_ns, steady_ns), starved_ns) - waits_ns;
    row->startup_ns += covered(state, device, start_ns, gt_min(steady_ns, end_ns));
    row->queued_ns += covered(state, device, gt_max(starved_ns, steady_ns), end_ns);
    row->after_waits_ns += waits_ns;
    *(starved_ns - start_ns > GT_LAUNCH_BOUND_NS ? &row->host_work_ns : &row->launch_bound_ns) +=
        rest_ns;
}

static void book_until(idle *state, gpu_idle *device, int64_t time_ns)
{
    while (device->waiting && device->heap.items[0].start_ns <= time_ns) {
        const moment *next = pop(device);
        if (next->wait) {
            open_wait(state, device, next->wait);
            continue;
        }
        if (next->start_ns > device->until_ns)
            book_gap(state, device, next);
        gt_budget_book_work(state->budget, (size_t)(device - state->gpus),
                            (gt_span){next->start_ns, next->end_ns}, &next->call);
        device->row.busy_ns +=
            covered(state, device, gt_max(next->start_ns, device->until_ns), next->end_ns);
        device->until_ns = gt_max(device->until_ns, next->end_ns);
        device->used = true;
    }
}

static gpu_idle *gpu_of(idle *state, int64_t device)
{
    return &state->gpus[gt_rows_id(&state->run->trace->devices, device)];
}

static void add_wait(idle *state, const gt_call *call, int64_t thread)
{
    const gt_stall *stall = call->stall;
    int64_t waited_on = gt_trace_stream_context(state->run->trace, stall->waited.stream)->device;
    gpu_idle *device = gpu_of(state, waited_on ? waited_on : call->device);
    wait *added = GT_NEW(wait);
    *added = (wait){gt_aftermath_blank,
                    stall->finding,
                    thread,
                    call->process,
                    stall->start_ns,
                    stall->kind == GT_KIND_QUEUE_FULL ? 0 : stall->blocked_ns};
    added->row.id = call->row->id;
    added->row.device = device - state->gpus;
    /* Only behind another thread's call can the GPU starve while the wait lasts. */
    if (stall->kind != GT_KIND_LOCK_WAIT)
        added->from_ns += stall->blocked_ns;
    state->unanswered[thread] = added;
    push(device, (moment){.start_ns = added->from_ns, .wait = added});
    book_until(state, device, call->start_ns - LAG_NS);
}

static void answer(idle *state, int64_t thread, const gt_gpu_op_row *op)
{
    wait *last = state->unanswered[thread];
    if (!last)
        return;
    last->row.held_launch = op->launch;
    last->row.held_sequence = op->sequence;
    state->unanswered[thread] = NULL;
}

static void add_sampled_waits(idle *state, int64_t now_ns)
{
    for (gt_sampled_wait read; gt_reads_next(state->reads, now_ns, &read);) {
        wait *added = GT_NEW(wait);
        *added = (wait){gt_aftermath_blank, read.finding,     0,
                        read.process,       read.span.end_ns, read.held_ns};
        push(gpu_of(state, read.device), (moment){.start_ns = added->from_ns, .wait = added});
    }
}

static void on_call(void *pass, const gt_call *call)
{
    idle *state = pass;
    const gt_trace *trace = state->run->trace;
    int64_t thread = gt_rows_id(&trace->threads, call->row->thread);
    add_sampled_waits(state, call->start_ns);
    gt_launch launch = gt_budget_take_call(state->budget, call);
    bool stalled = call->stall && call->stall->finding;
    /* A launch that waited was itself held back. A copy is the reason for its wait. */
    bool holds_own = call->type->role == GT_ROLE_LAUNCH;
    if (stalled && holds_own)
        add_wait(state, call, thread);
    int64_t queued_ns = holds_own || !call->stall ? call->end_ns : call->start_ns;
    for (const gt_gpu_op_row *op = call->ops; op < call->ops + call->op_count; op++) {
        if (!gt_op_is_timed(op))
            continue;
        const gt_context_row *context = gt_trace_stream_context(trace, op->stream);
        gpu_idle *device = gpu_of(state, context->device);
        gt_reads_take_op(state->reads, call->process, context->device, gt_op_end(op));
        answer(state, thread, op);
        launch.collective = gt_demands_of(state->demands, op).collective ? op->name : 0;
        launch.stream = op->stream;
        launch.id = op->launch;
        launch.launched_ns = device->launched_ns =
            gt_sum(device->launched_ns, call->selected && !launch.collective ? op->duration_ns : 0);
        push(device, (moment){op->start_ns, gt_op_end(op), queued_ns, op->launch, op->sequence,
                              call->process ? call->process : context->process, NULL, launch});
        book_until(state, device, call->start_ns - LAG_NS);
    }
    if (stalled && !holds_own)
        add_wait(state, call, thread);
}

static void on_sample(void *pass, const gt_host_sample_row *sample)
{
    idle *state = pass;
    add_sampled_waits(state, sample->start_ns);
    gt_reads_take_sample(state->reads, sample);
    gt_budget_take_sample(state->budget, sample);
}

static void on_range(void *pass, const gt_time_range_row *range)
{
    gt_budget_take_range(((idle *)pass)->budget, range);
}

static void on_migration(void *pass, const gt_migration_row *migration)
{
    gt_budget_take_migration(((idle *)pass)->budget, migration);
}

static void drain(idle *state, gpu_idle *device)
{
    book_until(state, device, INT64_MAX);
    for (int i = 0; i < device->wait_count; i++)
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the heap yields each wait once */
        close_wait(state, device->waits[i]);
    device->wait_count = 0;
}

static void finish(void *pass)
{
    idle *state = pass;
    int64_t busy_ns = 0, used = 0;
    add_sampled_waits(state, INT64_MAX);
    for (size_t i = 0; i < state->gpu_count; i++) {
        gpu_idle *device = &state->gpus[i];
        drain(state, device);
        if (!device->used)
            continue;
        device->row.shutdown_ns = covered(state, device, device->until_ns, INT64_MAX);
        device->row.device = i ? gt_trace_device(state->run->trace, (int64_t)i)->ordinal : GT_NONE;
        busy_ns = gt_sum(busy_ns, device->row.busy_ns);
        used++;
        if (state->run->out)
            gt_inserter_add(state->run->out, &gt_gpu_time_table, &device->row);
    }
    state->run->summary.gpu_busy_ns = used ? busy_ns / used : 0;
    gt_budget_finish(state->budget);
}

static void free_idle(void *pass)
{
    idle *state = pass;
    for (gpu_idle *device = state->gpus; device < state->gpus + state->gpu_count; device++) {
        for (size_t i = 0; i < device->waiting; i++)
            free(device->moments.items[device->heap.items[i].slot].wait);
        for (int i = 0; i < device->wait_count; i++)
            free(device->waits[i]);
        gt_vector_free(&device->heap);
        gt_vector_free(&device->moments);
    }
    gt_budget_free(state->budget);
    free(state->gpus);
    free(state->unanswered);
    gt_reads_free(state->reads);
    gt_demands_free(state->demands);
    free(state);
}

const gt_pass gt_pass_idle = {.begin = begin,
                              .call = on_call,
                              .host_sample = on_sample,
                              .range = on_range,
                              .migration = on_migration,
                              .finish = finish,
                              .free = free_idle};
