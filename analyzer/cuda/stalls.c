#include "analyzer/cuda/stalls.h"

#include <string.h>

#include "analyzer/cuda/outstanding.h"
#include "common/alloc.h"
#include "common/text.h"
#include "schemas/results.h"

#define US INT64_C(1000)

enum {
    USUAL_SAMPLES = 5,
    /* An unexpected wait is at least this many times the call's usual time, and the call returns
     * within this part of it after the work has ended. */
    TIMES_USUAL = 4,
    PROMPT_PART = 8,
    /* A kernel's first launch is half expected to wait, and has much to do afterwards. */
    FIRST_LAUNCH_PROMPT_PART = 2,
    /* Fewer outstanding operations than this never fill a queue. */
    DEEP_QUEUE = 900,
    FEWEST_POLLS = 3,
    /* Of more long calls at once, only the earliest and the latest are taken for a lock's holder.
     */
    MOST_HOLDERS = 64,
};

static const int64_t shortest_surprise_ns = 1000 * US;
static const int64_t shortest_lock_wait_ns = 500 * US;
static const int64_t shortest_queue_wait_ns = 25 * US;
/* A loop that asks less often than this is taken to do other work in between. */
static const int64_t longest_poll_period_ns = 250 * US;

/* The last few durations of a call that did not wait. */
typedef struct {
    int64_t durations[USUAL_SAMPLES];
    size_t seen;
} usual_time;

typedef struct {
    int64_t polls; /* that found it not ready */
    int64_t start_ns, api, object, stream;
    gt_work work;
} polling_loop;

struct gt_stalls {
    const gt_trace *trace;
    gt_outstanding *outstanding;
    bool sees_gpu, sees_full_queues;
    int64_t most_local_bytes;
    uint64_t *launched;               /* by kernel name, a bit for each context; all for no name */
    usual_time *usual;                /* by api */
    polling_loop *loops;              /* by thread */
    gt_call_row longer[MOST_HOLDERS]; /* calls that could be holding a lock, in no order */
    unsigned char by_start[MOST_HOLDERS]; /* a permutation: those in use, by age, then the free */
    size_t longer_count;
    gt_call_row holder;
    gt_cursor overhead_cursor;
    GT_VECTOR(gt_overhead_row) overheads; /* from now until past the end of the call in hand */
};

gt_stalls *gt_stalls_new(const gt_trace *trace)
{
    gt_stalls *stalls = GT_NEW(gt_stalls);
    stalls->trace = trace;
    stalls->outstanding = gt_outstanding_new(trace);
    stalls->sees_gpu = !trace->light;
    stalls->sees_full_queues =
        gt_trace_recorded(trace, "overhead") && gt_trace_meta_number(trace, "cupti_version") >= 22;
    stalls->usual = gt_alloc(trace->apis.count + 1, sizeof *stalls->usual);
    stalls->launched = gt_alloc(trace->strings.count + 1, sizeof *stalls->launched);
    stalls->launched[0] = UINT64_MAX;
    for (size_t i = 0; i < MOST_HOLDERS; i++)
        stalls->by_start[i] = (unsigned char)i;
    stalls->loops = gt_alloc(trace->threads.count + 1, sizeof *stalls->loops);
    gt_cursor_open(&stalls->overhead_cursor, trace->db, &gt_overhead_table,
                   "WHERE duration_ns > 0 ORDER BY id");
    return stalls;
}

void gt_stalls_free(gt_stalls *stalls)
{
    if (stalls == NULL)
        return;
    gt_cursor_close(&stalls->overhead_cursor, NULL);
    gt_outstanding_free(stalls->outstanding);
    gt_vector_free(&stalls->overheads);
    free(stalls->usual);
    free(stalls->loops);
    free(stalls->launched);
    free(stalls);
}

gt_kind_id gt_stalls_mechanism(const gt_call *call)
{
    switch (call->type->role) {
    case GT_ROLE_FREE:
    case GT_ROLE_FREE_ASYNC:
        return GT_KIND_FREE_SYNC;
    case GT_ROLE_COPY:
        return GT_KIND_BLOCKING_COPY;
    case GT_ROLE_COPY_ASYNC:
        /* Between pinned and device memory, pinning is not the cure. */
        return call->scope == GT_SCOPE_NOTHING && call->source != GT_MEMORY_PAGEABLE &&
                       call->source != GT_MEMORY_HOST && call->target != GT_MEMORY_HOST &&
                       call->source != GT_MEMORY_UNKNOWN
                   ? GT_KIND_IMPLICIT_SYNC
                   : GT_KIND_PAGEABLE_COPY;
    case GT_ROLE_ALLOCATE:
    case GT_ROLE_ALLOCATE_ASYNC:
        return GT_KIND_ALLOC_SYNC;
    case GT_ROLE_LOAD_CODE:
        return GT_KIND_LAZY_LOAD;
    case GT_ROLE_SYNCHRONIZE:
    case GT_ROLE_QUERY:
        return GT_KIND_EXPLICIT_SYNC;
    default:
        return GT_KIND_IMPLICIT_SYNC;
    }
}

static int64_t duration_of(const gt_call *call)
{
    return call->end_ns - call->start_ns;
}

static usual_time *usual_of(gt_stalls *stalls, const gt_call *call)
{
    return &stalls->usual[gt_trace_api(stalls->trace, call->row->api)->id];
}

/* The lower median, since a call's first use is often slow; 0 if it has not been seen. */
static int64_t usual_ns(const usual_time *usual)
{
    size_t count = usual->seen < USUAL_SAMPLES ? usual->seen : USUAL_SAMPLES;
    int64_t sorted[USUAL_SAMPLES] = {0};
    for (size_t i = 0, at; i < count; i++) {
        for (at = i; at > 0 && sorted[at - 1] > usual->durations[i]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = usual->durations[i];
    }
    return count < 2 ? 0 : sorted[(count - 1) / 2];
}

/* The kinds of overhead, as bits, that take up a fair part of the call. Loading a function counts
 * however short it is: CUPTI leaves the wait for its module out of the record. */
static unsigned overheads_in(gt_stalls *stalls, const gt_call *call)
{
    size_t kept = 0;
    for (size_t i = 0; i < stalls->overheads.count; i++) {
        gt_overhead_row row = stalls->overheads.items[i];
        if (row.start_ns + row.duration_ns > call->start_ns)
            stalls->overheads.items[kept++] = row;
    }
    stalls->overheads.count = kept;
    gt_overhead_row next;
    while ((stalls->overheads.count == 0 ||
            gt_vector_last(&stalls->overheads)->start_ns < call->end_ns) &&
           gt_cursor_next(&stalls->overhead_cursor, &next))
        if (next.start_ns + next.duration_ns > call->start_ns)
            gt_vector_push(&stalls->overheads, next);
    unsigned kinds = 0;
    for (size_t i = 0; i < stalls->overheads.count; i++) {
        const gt_overhead_row *row = &stalls->overheads.items[i];
        int64_t shared_ns = gt_min(row->start_ns + row->duration_ns, call->end_ns) -
                            gt_max(row->start_ns, call->start_ns);
        if ((row->thread == 0 || row->thread == call->row->thread) && (uint64_t)row->kind < 32 &&
            shared_ns > (row->kind == GT_OVERHEAD_FUNCTION_LOAD ? 0 : duration_of(call) / 4))
            kinds |= 1U << row->kind;
    }
    return kinds;
}

static bool found(gt_stall *stall, const gt_call *call, gt_kind_id kind, gt_scope scope,
                  const gt_work *work)
{
    *stall = (gt_stall){kind, .start_ns = call->start_ns, .scope = scope, .waited = *work,
                        .blocked_ns = gt_min(work->end_ns, call->end_ns) - call->start_ns};
    return work->kind && stall->blocked_ns > 0;
}

/* The GPU's clock is mapped onto the CPU's, so work can seem to end just after its waiter. */
static int64_t deadline_of(const gt_call *call)
{
    int64_t duration_ns = duration_of(call);
    return call->end_ns +
           gt_min(200 * US, gt_max(duration_ns / 20, gt_min(20 * US, duration_ns / 4)));
}

/* A call that returned while some of the work in its scope still ran has not waited for it. */
static bool waited_as_expected(gt_stalls *stalls, const gt_call *call, gt_scope scope,
                               gt_kind_id kind, gt_stall *stall)
{
    int64_t deadline_ns = deadline_of(call);
    gt_earlier earlier = gt_outstanding_before(stalls->outstanding, call, scope, deadline_ns);
    if (earlier.certain.end_ns > deadline_ns)
        return call->type->role == GT_ROLE_SYNCHRONIZE && duration_of(call) >= 20 * US &&
               found(stall, call, kind, scope, &earlier.certain);
    /* Where the trace does not say what was named, the call may have had nothing to wait for. */
    bool vague = !earlier.known || (kind == GT_KIND_FREE_SYNC && call->row->object == GT_NONE);
    return !(vague && duration_of(call) < 4 * US) &&
           found(stall, call, kind, scope, &earlier.ended);
}

static uint64_t *launched(gt_stalls *stalls, const gt_call *call)
{
    return &stalls->launched[gt_trace_string(stalls->trace, call->op_count ? call->ops[0].name : 0)
                                 ->id];
}

/* Each context loads a kernel for itself. */
static uint64_t context_bit(const gt_call *call)
{
    return UINT64_C(1) << call->context % 64;
}

static bool is_first_launch(gt_stalls *stalls, const gt_call *call)
{
    return call->type->role == GT_ROLE_LAUNCH && !(*launched(stalls, call) & context_bit(call));
}

/* Whether so long a time in this call, ending so close to its return, can only be a wait. */
static bool is_telling(gt_stalls *stalls, const gt_call *call, int64_t until_ns, int64_t least_ns)
{
    int64_t blocked_ns = until_ns - call->start_ns;
    bool first = is_first_launch(stalls, call);
    int64_t part = first && until_ns <= call->end_ns ? FIRST_LAUNCH_PROMPT_PART : PROMPT_PART;
    return blocked_ns >= gt_max(least_ns, TIMES_USUAL * usual_ns(usual_of(stalls, call))) &&
           llabs(call->end_ns - until_ns) <= blocked_ns / part;
}

static bool waited_unexpectedly(gt_stalls *stalls, const gt_call *call, gt_scope scope,
                                gt_kind_id kind, gt_stall *stall)
{
    int64_t deadline_ns = deadline_of(call);
    gt_earlier earlier = gt_outstanding_before(stalls->outstanding, call, scope, deadline_ns);
    return earlier.certain.end_ns <= deadline_ns && (earlier.known || scope == GT_SCOPE_DEVICE) &&
           is_telling(stalls, call, earlier.ended.end_ns, shortest_surprise_ns) &&
           found(stall, call, kind, scope, &earlier.ended);
}

static bool enqueues(const gt_call *call)
{
    gt_role role = call->type->role;
    return role == GT_ROLE_LAUNCH || role == GT_ROLE_MEMSET_ASYNC || role == GT_ROLE_EVENT_RECORD ||
           role == GT_ROLE_STREAM_WAIT || role == GT_ROLE_HOST_FUNCTION ||
           (role == GT_ROLE_COPY_ASYNC && call->source != GT_MEMORY_PAGEABLE &&
            call->scope == GT_SCOPE_NOTHING);
}

static bool waited_for_room(gt_stalls *stalls, const gt_call *call, unsigned overheads,
                            gt_stall *stall)
{
    bool reported = overheads & 1U << GT_OVERHEAD_QUEUE_FULL;
    if (!reported && (stalls->sees_full_queues || !enqueues(call) ||
                      duration_of(call) < TIMES_USUAL * usual_ns(usual_of(stalls, call))))
        return false;
    gt_work ended;
    size_t depth = gt_outstanding_queue(stalls->outstanding, call, &ended);
    return (reported || depth >= DEEP_QUEUE) &&
           found(stall, call, GT_KIND_QUEUE_FULL, GT_SCOPE_STREAM, &ended);
}

static bool waited_for_lock(gt_stalls *stalls, const gt_call *call, gt_stall *stall)
{
    if (!enqueues(call) && call->type->role != GT_ROLE_QUERY)
        return false;
    for (size_t i = 0; i < stalls->longer_count; i++) {
        const gt_call_row *other = &stalls->longer[stalls->by_start[i]];
        int64_t released_ns = other->start_ns + other->duration_ns;
        if (other->thread == call->row->thread ||
            gt_trace_thread(stalls->trace, other->thread)->process != call->process ||
            !is_telling(stalls, call, released_ns, shortest_lock_wait_ns))
            continue;
        stalls->holder = *other;
        *stall = (gt_stall){GT_KIND_LOCK_WAIT, .start_ns = call->start_ns, .holder = other->id,
                            .holder_thread = other->thread,
                            .blocked_ns = gt_min(released_ns, call->end_ns) - call->start_ns};
        return true;
    }
    return false;
}

static void forget_long(gt_stalls *stalls, size_t position)
{
    unsigned char *at = &stalls->by_start[position], freed = *at;
    memmove(at, at + 1, --stalls->longer_count - position);
    stalls->by_start[stalls->longer_count] = freed;
}

static void remember_if_long(gt_stalls *stalls, const gt_call *call, const gt_stall *stall)
{
    /* A synchronize sleeps without the lock, and one that waits for the lock does not hold it. */
    if (duration_of(call) < shortest_lock_wait_ns || call->type->role == GT_ROLE_SYNCHRONIZE ||
        (stall && stall->kind == GT_KIND_LOCK_WAIT))
        return;
    for (size_t i = stalls->longer_count; i-- > 0;) {
        const gt_call_row *other = &stalls->longer[stalls->by_start[i]];
        if (other->start_ns + other->duration_ns <= call->start_ns)
            forget_long(stalls, i);
    }
    if (stalls->longer_count == MOST_HOLDERS)
        forget_long(stalls, MOST_HOLDERS / 2);
    stalls->longer[stalls->by_start[stalls->longer_count++]] = *call->row;
}

/* The stall belongs to the query that ends the loop. */
static bool ended_polling(gt_stalls *stalls, const gt_call *call, gt_stall *stall)
{
    const gt_call_row *row = call->row;
    polling_loop *loop = &stalls->loops[gt_trace_thread(stalls->trace, row->thread)->id];
    if (call->type->role != GT_ROLE_QUERY) {
        if (call->type->role != GT_ROLE_OTHER)
            loop->polls = 0;
        return false;
    }
    if (row->api != loop->api || row->object != loop->object || call->stream != loop->stream)
        loop->polls = 0;
    if (row->result == GT_RESULT_NOT_READY) {
        if (loop->polls++ == 0)
            *loop = (polling_loop){
                1,
                call->start_ns,
                row->api,
                row->object,
                call->stream,
                gt_outstanding_before(stalls->outstanding, call, call->scope, 0).certain};
        return false;
    }
    int64_t polls = loop->polls;
    loop->polls = 0;
    if (polls < FEWEST_POLLS || call->start_ns - loop->start_ns > polls * longest_poll_period_ns)
        return false;
    int64_t until_ns = loop->work.kind ? gt_min(loop->work.end_ns, call->end_ns) : call->start_ns;
    *stall = (gt_stall){GT_KIND_EXPLICIT_SYNC, .start_ns = loop->start_ns,
                        .scope = call->scope,  .blocked_ns = until_ns - loop->start_ns,
                        .waited = loop->work,  .polled = true};
    return stall->blocked_ns > 0;
}

/* With no GPU records, a call waited if it took far longer than its own work can. */
static bool took_too_long(const gt_call *call, gt_stall *stall)
{
    int64_t own_ns = 500 * US;
    if (call->type->role == GT_ROLE_SYNCHRONIZE)
        own_ns = 20 * US;
    else if (call->type->role == GT_ROLE_COPY || call->type->role == GT_ROLE_COPY_ASYNC)
        own_ns = 60 * US + gt_max(0, call->row->bytes) / 2; /* 2 GB/s */
    else if (call->type->role != GT_ROLE_FREE && call->type->role != GT_ROLE_MEMSET)
        own_ns = 5000 * US;
    else if (gt_memory_is_pinned(call->target))
        own_ns += gt_max(0, call->row->bytes) / 2;
    *stall = (gt_stall){gt_stalls_mechanism(call), .start_ns = call->start_ns, .scope = call->scope,
                        .blocked_ns = duration_of(call)};
    return call->scope != GT_SCOPE_NOTHING && call->type->role != GT_ROLE_QUERY &&
           duration_of(call) > own_ns;
}

/* A launch that needs more than any before it waits whether or not it loads code. */
static int64_t local_bytes(const gt_stalls *stalls, const gt_call *call)
{
    return call->op_count ? gt_trace_shape(stalls->trace, call->ops[0].shape)->local_bytes
                          : GT_NONE;
}

static bool waited(gt_stalls *stalls, const gt_call *call, gt_stall *stall)
{
    if (ended_polling(stalls, call, stall))
        return true;
    if (!stalls->sees_gpu)
        return took_too_long(call, stall);
    gt_kind_id kind = gt_stalls_mechanism(call);
    if (call->scope != GT_SCOPE_NOTHING && call->type->role != GT_ROLE_QUERY)
        return waited_as_expected(stalls, call, call->scope, kind, stall);
    if (duration_of(call) < shortest_queue_wait_ns)
        return false;

    unsigned overheads = overheads_in(stalls, call);
    if (waited_for_room(stalls, call, overheads, stall))
        return true;
    if (overheads & 1U << GT_OVERHEAD_MODULE_LOAD)
        return waited_as_expected(stalls, call, GT_SCOPE_DEVICE, GT_KIND_LAZY_LOAD, stall);
    if (duration_of(call) < shortest_lock_wait_ns || overheads & 1U << GT_OVERHEAD_TRACER)
        return false;
    if (overheads & 1U << GT_OVERHEAD_FUNCTION_LOAD &&
        local_bytes(stalls, call) <= stalls->most_local_bytes)
        kind = GT_KIND_LAZY_LOAD;
    if (call->type->role == GT_ROLE_QUERY)
        kind = GT_KIND_IMPLICIT_SYNC;
    return waited_for_lock(stalls, call, stall) ||
           waited_unexpectedly(stalls, call, GT_SCOPE_DEVICE, kind, stall) ||
           (call->type->role == GT_ROLE_COPY_ASYNC &&
            waited_unexpectedly(stalls, call, GT_SCOPE_STREAM, kind, stall));
}

bool gt_stalls_judge(gt_stalls *stalls, const gt_call *call, gt_stall *stall)
{
    bool returned = call->row->id && call->row->duration_ns >= 0;
    bool stalled = returned && waited(stalls, call, stall);
    gt_role role = call->type->role;
    if (stalled && stall->waited.kind)
        stall->shown = gt_outstanding_cause(stalls->outstanding, &stall->waited, stall->start_ns);
    if (stalled && stall->waited.kind && stall->kind != GT_KIND_QUEUE_FULL)
        gt_outstanding_settle(stalls->outstanding, call, stall->scope);
    else if (returned && call->scope != GT_SCOPE_NOTHING &&
             (role == GT_ROLE_SYNCHRONIZE || (role == GT_ROLE_QUERY && call->row->result == 0)))
        gt_outstanding_settle(stalls->outstanding, call, call->scope);
    if (returned && !stalled) {
        usual_time *usual = usual_of(stalls, call);
        usual->durations[usual->seen++ % USUAL_SAMPLES] = duration_of(call);
    }
    if (returned)
        remember_if_long(stalls, call, stalled ? stall : NULL);
    stalls->most_local_bytes = gt_max(stalls->most_local_bytes, local_bytes(stalls, call));
    if (stalled)
        stall->repeats_launch = role == GT_ROLE_LAUNCH && !is_first_launch(stalls, call);
    *launched(stalls, call) |= context_bit(call);
    gt_outstanding_add(stalls->outstanding, call);
    return stalled;
}

const gt_call_row *gt_stalls_holder(const gt_stalls *stalls)
{
    return &stalls->holder;
}
