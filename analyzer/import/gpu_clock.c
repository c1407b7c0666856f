#include "analyzer/import/gpu_clock.h"

#include "common/alloc.h"

enum {
    TOLERANCE_NS = 200000, /* stall detection allows for as much */
    /* The shortest times from a launch to its work, and from the end of work to its waiter's
     * return, that real traces show. */
    LAUNCH_NS = 5000,
    WAKING_NS = 3000,
    REAL_WAIT_NS = 100000, /* a call this long did wait */
};

/* Even with no wait to contradict it, no GPU keeps the first work of a run waiting this long. */
#define LONGEST_FIRST_DELAY_NS INT64_C(5000000000)

/* What one GPU's records say. The true offset lies between most_overrun_ns and least_delay_ns. */
typedef struct {
    int64_t launches, early_launches;
    int64_t least_delay_ns;       /* from the start of a call to the start of its work */
    int64_t least_delay_after_ns; /* the same from the call's end */
    int64_t waits, overrun_waits;
    int64_t most_overrun_ns; /* from the end of a call to the end of work that it waits for */
    bool overrun_is_tight;   /* that call did wait */
    bool delay_is_tight;     /* some launch came after a wait, and so found the GPU idle */
    bool has_unmatched;
    int64_t first_start_ns;
} clock_evidence;

/* The last work that was launched on a stream or in a context. */
typedef struct {
    int64_t device; /* 0 if there is none */
    int64_t launched_ns, end_ns;
} last_work;

struct gt_gpu_clocks {
    const gt_stage *stage;
    clock_evidence *devices;
    last_work *streams, *contexts;
};

gt_gpu_clocks *gt_gpu_clocks_new(const gt_stage *stage)
{
    const gt_catalog *catalog = &stage->catalog;
    gt_gpu_clocks *clocks = GT_NEW(gt_gpu_clocks);
    *clocks = (gt_gpu_clocks){stage, gt_alloc(catalog->devices.count + 1, sizeof(clock_evidence)),
                              gt_alloc(catalog->streams.count + 1, sizeof(last_work)),
                              gt_alloc(catalog->contexts.count + 1, sizeof(last_work))};
    for (size_t id = 0; id <= catalog->devices.count; id++)
        clocks->devices[id] = (clock_evidence){.least_delay_ns = INT64_MAX,
                                               .least_delay_after_ns = INT64_MAX,
                                               .most_overrun_ns = -INT64_MAX,
                                               .first_start_ns = INT64_MAX};
    return clocks;
}

void gt_gpu_clocks_free(gt_gpu_clocks *clocks)
{
    free(clocks->devices);
    free(clocks->streams);
    free(clocks->contexts);
    free(clocks);
}

static int64_t minus(int64_t a, int64_t b)
{
    return gt_max(-INT64_MAX, gt_sum(a, -b));
}

static int64_t end_of(const gt_call_row *call)
{
    return gt_sum(call->start_ns, call->duration_ns);
}

static void add_wait(gt_gpu_clocks *clocks, const gt_call_row *call, const last_work *work)
{
    clock_evidence *seen = &clocks->devices[work->device];
    int64_t overrun_ns = minus(work->end_ns, end_of(call));
    seen->waits++;
    seen->overrun_waits += overrun_ns > TOLERANCE_NS;
    if (overrun_ns > seen->most_overrun_ns) {
        seen->most_overrun_ns = overrun_ns;
        seen->overrun_is_tight = call->duration_ns >= REAL_WAIT_NS;
    }
}

void gt_gpu_clocks_add_op(gt_gpu_clocks *clocks, const gt_call_row *call, const gt_gpu_op_row *op)
{
    const gt_catalog *catalog = &clocks->stage->catalog;
    int64_t device = gt_catalog_stream_device(catalog, op->stream);
    clock_evidence *seen = &clocks->devices[device];
    seen->has_unmatched |= call == NULL;
    if (call == NULL || device == 0)
        return;
    int64_t delay_ns = minus(op->start_ns, call->start_ns);
    seen->launches++;
    seen->early_launches += delay_ns < -TOLERANCE_NS;
    seen->least_delay_ns = gt_min(seen->least_delay_ns, delay_ns);
    seen->least_delay_after_ns =
        gt_min(seen->least_delay_after_ns, minus(op->start_ns, end_of(call)));
    seen->delay_is_tight |= seen->waits > 0;
    seen->first_start_ns = gt_min(seen->first_start_ns, op->start_ns);
    last_work work = {device, end_of(call), gt_sum(op->start_ns, op->duration_ns)};
    clocks->streams[op->stream] = work;
    clocks->contexts[catalog->streams.items[op->stream - 1].context] = work;
    /* A download has arrived when its call returns, unless that is an async one to pinned memory.
     */
    gt_role role = clocks->stage->types.items[call->api - 1]->role;
    if (op->kind == GT_OP_COPY && op->source == GT_MEMORY_DEVICE &&
        ((role == GT_ROLE_COPY && gt_memory_is_host(op->target)) ||
         (role == GT_ROLE_COPY_ASYNC && op->target == GT_MEMORY_PAGEABLE)))
        add_wait(clocks, call, &work);
}

void gt_gpu_clocks_add_call(gt_gpu_clocks *clocks, const gt_call_row *call,
                            const gt_call_detail *detail)
{
    const gt_call_type *type = clocks->stage->types.items[call->api - 1];
    if (type->role != GT_ROLE_SYNCHRONIZE || type->scope == GT_SCOPE_EVENT || call->result > 0)
        return;
    const gt_catalog *catalog = &clocks->stage->catalog;
    /* Where there is only one context, the call need not name it. */
    const last_work *work =
        type->scope == GT_SCOPE_STREAM
            ? &clocks->streams[detail->stream]
            : &clocks->contexts[catalog->contexts.count == 1 ? 1 : detail->context];
    if (work->device && work->launched_ns <= call->start_ns)
        add_wait(clocks, call, work);
}

/* A few wild records move the bounds too. Then the bounds cross, and most records fit as they are.
 */
static bool is_offset(const clock_evidence *seen)
{
    bool bounds_agree =
        seen->waits > 0 && seen->most_overrun_ns <= gt_sum(seen->least_delay_ns, TOLERANCE_NS);
    if (seen->launches == 0 || llabs(seen->least_delay_ns) <= TOLERANCE_NS)
        return false;
    if (seen->least_delay_ns < 0)
        return (bounds_agree && seen->early_launches > 1) ||
               2 * seen->early_launches > seen->launches;
    if (seen->waits == 0)
        return seen->least_delay_after_ns > LONGEST_FIRST_DELAY_NS && !seen->has_unmatched;
    return seen->overrun_waits > 0 && (bounds_agree || 2 * seen->overrun_waits > seen->waits);
}

static int64_t estimate_offset(const clock_evidence *seen)
{
    int64_t by_launches = minus(seen->least_delay_ns, LAUNCH_NS);
    int64_t by_waits = gt_sum(seen->most_overrun_ns, WAKING_NS);
    bool trusts_waits = seen->overrun_is_tight && !seen->delay_is_tight;
    return gt_min(seen->least_delay_ns,
                  trusts_waits ? by_waits : gt_max(by_launches, seen->most_overrun_ns));
}

gt_gpu_clock gt_gpu_clocks_judge(const gt_gpu_clocks *clocks, int64_t device)
{
    const clock_evidence *seen = &clocks->devices[device];
    if (seen->launches == 0)
        return (gt_gpu_clock){.first_start_ns = GT_NONE};
    int64_t ahead_ns = is_offset(seen) ? estimate_offset(seen) : 0;
    int64_t error_ns = gt_max(minus(ahead_ns, seen->least_delay_ns),
                              seen->waits ? minus(seen->most_overrun_ns, ahead_ns) : 0);
    return (gt_gpu_clock){ahead_ns, error_ns > TOLERANCE_NS ? error_ns : 0, seen->first_start_ns};
}
