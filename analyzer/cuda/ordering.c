#include "analyzer/cuda/ordering.h"

#include <fnmatch.h>

#include "analyzer/cuda/measured.h"
#include "common/alloc.h"

/* The sets of each context. The streams' own sets come after those of all contexts. */
typedef enum {
    ALL_WORK,
    AHEAD_OF_LEGACY,       /* the work of its blocking streams */
    AHEAD_OF_BLOCKING,     /* the work of its legacy stream */
    AHEAD_OF_NON_BLOCKING, /* no stream's work: only copies between peers */
    CONTEXT_SETS,
} context_set;

typedef void order_rule(const gt_ordering *ordering, int64_t context, int64_t stream,
                        gt_call_order *order);

struct gt_ordering {
    const gt_trace *trace;
    gt_stream_order *streams;
    order_rule **rules; /* by api; NULL for most */
    int64_t *peers;     /* by context: one on the other GPU, if its process uses exactly two */
    bool has_blocking_streams;
};

static gt_work_set set_of(const gt_trace *trace, int64_t context, context_set which)
{
    return 1 + (gt_work_set)which * (gt_work_set)(trace->contexts.count + 1) +
           (gt_work_set)gt_rows_id(&trace->contexts, context);
}

static gt_work_set first_stream_set(const gt_trace *trace)
{
    return set_of(trace, 0, CONTEXT_SETS);
}

gt_work_set gt_ordering_sets(const gt_trace *trace)
{
    return first_stream_set(trace) + (gt_work_set)trace->streams.count + 1;
}

gt_work_set gt_ordering_context(const gt_trace *trace, int64_t context)
{
    return set_of(trace, context, ALL_WORK);
}

/* The legacy stream and the blocking streams of its context each follow the other's earlier work.
 * A per-thread default stream is a blocking one. */
static gt_stream_order order_stream(const gt_trace *trace, int64_t id, bool has_peer_copies)
{
    const gt_stream_row *stream = gt_trace_stream(trace, id);
    gt_stream_order order = {
        .own = first_stream_set(trace) + (gt_work_set)id,
        .context = set_of(trace, stream->context, ALL_WORK),
        .is_legacy = stream->kind == GT_STREAM_LEGACY,
        .is_blocking = stream->kind == GT_STREAM_BLOCKING || stream->kind == GT_STREAM_PER_THREAD,
    };
    if (order.is_legacy) {
        order.follows = set_of(trace, stream->context, AHEAD_OF_LEGACY);
        order.joins = set_of(trace, stream->context, AHEAD_OF_BLOCKING);
    } else if (order.is_blocking) {
        order.follows = set_of(trace, stream->context, AHEAD_OF_BLOCKING);
        order.joins = set_of(trace, stream->context, AHEAD_OF_LEGACY);
    } else if (has_peer_copies) {
        order.follows = set_of(trace, stream->context, AHEAD_OF_NON_BLOCKING);
    }
    return order;
}

/* Recording an event is ordered like work that takes no time, so an event on an empty blocking
 * stream still comes after earlier work on the legacy stream. */
static void event_record(const gt_ordering *ordering, int64_t context, int64_t stream,
                         gt_call_order *order)
{
    const gt_stream_order *own = gt_ordering_stream(ordering, stream);
    (void)context;
    if (own->follows)
        order->follows[order->follow_count++] = own->follows;
    if (own->joins)
        order->joins[order->join_count++] = own->joins;
}

/* So is a wait for an event, which may be another GPU's, and so can outlast the context's work. */
static void stream_wait(const gt_ordering *ordering, int64_t context, int64_t stream,
                        gt_call_order *order)
{
    event_record(ordering, context, stream, order);
    order->joins[order->join_count++] = gt_ordering_stream(ordering, stream)->context;
}

static void context_event_record(const gt_ordering *ordering, int64_t context, int64_t stream,
                                 gt_call_order *order)
{
    (void)stream;
    order->queue = gt_ordering_context(ordering->trace, context);
}

/* CUDA's reference calls cudaMemcpyPeer asynchronous for the host, but serialized with all pending
 * and future work on the current GPU, the source and the destination. A trace names the current one
 * and the one that ran the copy; the other is known only in a process with two. */
static void peer_copy(const gt_ordering *ordering, int64_t context, int64_t stream,
                      gt_call_order *order)
{
    const gt_trace *trace = ordering->trace;
    int64_t copier = gt_trace_stream_context(trace, stream)->id;
    int64_t contexts[] = {copier, ordering->peers[copier], gt_rows_id(&trace->contexts, context)};
    _Static_assert(GT_COUNT(contexts) * CONTEXT_SETS <= GT_CALL_ORDER_SETS, "they must all fit");
    for (size_t i = 0; i < GT_COUNT(contexts); i++)
        for (context_set which = ALL_WORK; contexts[i] && which < CONTEXT_SETS; which++)
            order->follows[order->follow_count++] = order->joins[order->join_count++] =
                set_of(trace, contexts[i], which);
}

/* The calls that are ordered beyond their operations' streams. The first match wins. */
static const struct {
    const char *name; /* a shell pattern */
    order_rule *rule;
} call_rules[] = {
    {"cu*CtxRecordEvent", context_event_record},
    {"cu*EventRecord*", event_record},
    {"cu*WaitEvent", stream_wait},
    {"cu*Memcpy*Peer", peer_copy},
};

static order_rule *find_rule(const char *name)
{
    for (size_t i = 0; name && i < GT_COUNT(call_rules); i++)
        if (fnmatch(call_rules[i].name, name, 0) == 0)
            return call_rules[i].rule;
    return NULL;
}

static void find_peers(gt_ordering *ordering)
{
    const gt_trace *trace = ordering->trace;
    struct {
        const gt_context_row *first, *second; /* on different GPUs */
        bool more;
    } *used = gt_alloc(trace->processes.count + 1, sizeof *used);
    for (int64_t id = 1; id <= (int64_t)trace->contexts.count; id++) {
        const gt_context_row *context = gt_trace_context(trace, id);
        int64_t process = gt_rows_id(&trace->processes, context->process);
        if (!used[process].first || used[process].first->device == context->device)
            used[process].first = context;
        else if (!used[process].second || used[process].second->device == context->device)
            used[process].second = context;
        else
            used[process].more = true;
    }
    for (int64_t id = 1; id <= (int64_t)trace->contexts.count; id++) {
        const gt_context_row *context = gt_trace_context(trace, id);
        int64_t process = gt_rows_id(&trace->processes, context->process);
        if (used[process].second && !used[process].more)
            ordering->peers[id] = used[process].first->device == context->device
                                      ? used[process].second->id
                                      : used[process].first->id;
    }
    free(used);
}

gt_ordering *gt_ordering_new(const gt_trace *trace)
{
    gt_ordering *ordering = GT_NEW(gt_ordering);
    ordering->trace = trace;
    ordering->streams = gt_alloc(trace->streams.count + 1, sizeof *ordering->streams);
    ordering->rules = (order_rule **)gt_alloc(trace->apis.count + 1, sizeof(order_rule *));
    ordering->peers = gt_alloc(trace->contexts.count + 1, sizeof *ordering->peers);
    bool has_peer_copies = false;
    for (int64_t api = 1; api <= (int64_t)trace->apis.count; api++) {
        ordering->rules[api] = find_rule(gt_trace_api(trace, api)->name);
        has_peer_copies |= ordering->rules[api] == peer_copy;
    }
    for (int64_t id = 0; id <= (int64_t)trace->streams.count; id++) {
        ordering->streams[id] = order_stream(trace, id, has_peer_copies);
        ordering->has_blocking_streams |= ordering->streams[id].is_blocking;
    }
    if (has_peer_copies)
        find_peers(ordering);
    return ordering;
}

void gt_ordering_free(gt_ordering *ordering)
{
    if (!ordering)
        return;
    free(ordering->streams);
    free((void *)ordering->rules);
    free(ordering->peers);
    free(ordering);
}

const gt_stream_order *gt_ordering_stream(const gt_ordering *ordering, int64_t stream)
{
    return &ordering->streams[gt_rows_id(&ordering->trace->streams, stream)];
}

bool gt_ordering_includes(const gt_ordering *ordering, gt_work_set set, gt_work_set part)
{
    gt_work_set stream = part - ordering->streams[0].own;
    return set != GT_NO_WORK &&
           (set == part || (stream >= 0 && (ordering->streams[stream].joins == set ||
                                            ordering->streams[stream].context == set)));
}

gt_order gt_ordering_between(const gt_ordering *ordering, int64_t stream, int64_t other)
{
    const gt_stream_order *a = gt_ordering_stream(ordering, stream);
    const gt_stream_order *b = gt_ordering_stream(ordering, other);
    if (gt_ordering_includes(ordering, a->follows, b->own))
        return GT_ORDERED;
    /* Some profilers do not say whether a stream is a blocking one. */
    int64_t kind = gt_trace_stream(ordering->trace, a->is_legacy ? other : stream)->kind;
    bool beside_legacy = a->context == b->context && (a->is_legacy || b->is_legacy);
    return beside_legacy && kind != GT_STREAM_NON_BLOCKING ? GT_PERHAPS_ORDERED : GT_UNORDERED;
}

bool gt_ordering_has_blocking_streams(const gt_ordering *ordering)
{
    return ordering->has_blocking_streams;
}

bool gt_ordering_call(const gt_ordering *ordering, int64_t api, int64_t context, int64_t stream,
                      gt_call_order *order)
{
    order_rule *rule = ordering->rules[gt_rows_id(&ordering->trace->apis, api)];
    if (!rule)
        return false;
    order->queue = gt_ordering_stream(ordering, stream)->own;
    order->follow_count = order->join_count = 0;
    rule(ordering, context, stream, order);
    return true;
}

static bool is_on_device(int64_t kind)
{
    return kind == GT_MEMORY_DEVICE || kind == GT_MEMORY_ARRAY || kind == GT_MEMORY_STATIC ||
           kind == GT_MEMORY_STREAM_ORDERED || kind == GT_MEMORY_VIRTUAL;
}

static bool async_copy_blocks(const gt_call *call)
{
    int64_t bytes = gt_or(call->row->bytes, call->op_count ? call->ops[0].bytes : GT_NONE);
    return call->target == GT_MEMORY_PAGEABLE ||
           (gt_memory_is_host(call->source) && gt_memory_is_host(call->target)) ||
           (call->source == GT_MEMORY_PAGEABLE && bytes > GT_STAGED_UPLOAD_BYTES);
}

gt_scope gt_ordering_scope(const gt_call *call)
{
    const gt_call_row *row = call->row;
    bool can = true;
    if (row->flags & GT_CALL_CAPTURED || (row->result > 0 && call->type->role != GT_ROLE_QUERY))
        return GT_SCOPE_NOTHING;
    switch (call->type->role) {
    case GT_ROLE_COPY:
        can = row->bytes != 0 && !(is_on_device(call->source) && is_on_device(call->target));
        break;
    case GT_ROLE_COPY_ASYNC:
        can = row->bytes != 0 && async_copy_blocks(call);
        break;
    case GT_ROLE_MEMSET:
        can = gt_memory_is_pinned(call->target);
        break;
    case GT_ROLE_EVENT_RECORD:
        can = false;
        break;
    case GT_ROLE_FREE:
        can = row->object != 0 && call->target != GT_MEMORY_STREAM_ORDERED;
        break;
    default:
        break;
    }
    return can ? call->type->scope : GT_SCOPE_NOTHING;
}

gt_awaited gt_ordering_awaited(const gt_ordering *ordering, gt_scope scope, gt_role role,
                               int64_t context, int64_t stream)
{
    if (scope == GT_SCOPE_DEVICE)
        return (gt_awaited){.named = gt_ordering_context(ordering->trace, context)};
    if (scope != GT_SCOPE_STREAM)
        return (gt_awaited){0};
    /* New work in a blocking stream is behind the legacy stream; a mere synchronize need not be. */
    const gt_stream_order *own = gt_ordering_stream(ordering, stream);
    bool only_asks = role == GT_ROLE_SYNCHRONIZE || role == GT_ROLE_QUERY;
    return (gt_awaited){own->own, own->follows,
                        only_asks && !own->is_legacy ? GT_PERHAPS_ORDERED : GT_ORDERED};
}
