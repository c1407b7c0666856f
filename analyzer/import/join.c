#include "analyzer/import/join.h"

#include "analyzer/import/source_times.h"

#include <string.h>

typedef struct {
    gt_staged record;
    int64_t time_ns;
    size_t arrival;
} member;

typedef struct {
    gt_stage *stage;
    gt_sort_key key;
    GT_VECTOR(member) calls, effects; /* of that key */
    gt_call_detail detail;
    /* The start of the process's last call so far. Ids count up, so whatever has no usable call
     * of its own was queued just after it. */
    int64_t previous_ns;
} joiner;

static const gt_call_detail no_detail = {.object = GT_NONE};

static void pass_on(joiner *join, int64_t time_ns, const gt_staged *record)
{
    size_t size = gt_staged_size(record->type);
    memcpy(gt_sorter_add(join->stage->by_time, (gt_sort_key){time_ns, GT_ORDER_CALL}, size), record,
           size);
}

/* Puts out of use the times that cannot be true. Returns the start, or GT_NONE. */
static int64_t check_times(gt_stage *stage, int64_t *start_ns, int64_t *duration_ns,
                           bool zero_allowed)
{
    if (!gt_stage_is_time(stage, *start_ns, zero_allowed))
        *start_ns = GT_NONE;
    if (*start_ns == GT_NONE || !gt_stage_is_duration(stage, *start_ns, *duration_ns)) {
        *duration_ns = GT_NONE;
        stage->count.impossible++;
    }
    return *start_ns;
}

static void take(joiner *join, const gt_staged *record)
{
    if (record->type == GT_STAGED_DETAIL) {
        const gt_call_detail *detail = &record->detail;
        join->detail.context = detail->context ? detail->context : join->detail.context;
        join->detail.stream = detail->stream ? detail->stream : join->detail.stream;
        join->detail.stack = detail->stack ? detail->stack : join->detail.stack;
        join->detail.object = gt_or(detail->object, join->detail.object);
        return;
    }
    gt_stage *stage = join->stage;
    member taken;
    memcpy(&taken.record, record, gt_staged_size(record->type));
    taken.arrival = join->calls.count + join->effects.count;
    if (record->type == GT_STAGED_CALL) {
        gt_call_row *call = &taken.record.call;
        bool zero_allowed = stage->zero_is_a_time && call->duration_ns > 0;
        if (check_times(stage, &call->start_ns, &call->duration_ns, zero_allowed) == GT_NONE)
            call->start_ns = gt_or(join->previous_ns, stage->origin_ns);
        taken.time_ns = call->start_ns;
        gt_vector_push(&join->calls, taken);
        return;
    }
    gt_gpu_op_row *op = &taken.record.op;
    if (record->type == GT_STAGED_OP)
        op->start_ns = gt_source_times_op(stage, op);
    taken.time_ns = record->type == GT_STAGED_OP
                        ? check_times(stage, &op->start_ns, &op->duration_ns, false)
                        : record->memory.time_ns;
    gt_vector_push(&join->effects, taken);
}

static int by_time(const void *first, const void *second)
{
    const member *a = first, *b = second;
    int order = gt_compare(a->time_ns, b->time_ns);
    if (order == 0 && a->record.type == GT_STAGED_CALL)
        order = gt_compare(b->record.call.duration_ns, a->record.call.duration_ns);
    return order ? order : gt_compare((int64_t)a->arrival, (int64_t)b->arrival);
}

/* What a call's first effect tells of the call. */
static void learn(joiner *join, gt_call_row *call, const gt_staged *effect)
{
    gt_role role = join->stage->types.items[call->api - 1]->role;
    if (effect->type == GT_STAGED_OP) {
        const gt_gpu_op_row *op = &effect->op;
        if (call->stream == 0)
            call->stream = op->stream;
        if (role != GT_ROLE_LAUNCH) {
            call->bytes = op->bytes;
            call->source = op->source;
            call->target = op->target;
        }
    } else if (role != GT_ROLE_LAUNCH && role != GT_ROLE_DESTROY_CONTEXT) {
        call->context = call->context ? call->context : effect->memory.context;
        call->object = effect->memory.address;
        call->bytes = effect->memory.bytes;
        call->target = effect->memory.kind;
    }
}

static void check_against_call(gt_stage *stage, const gt_call_row *call, gt_gpu_op_row *op)
{
    if (call->duration_ns == GT_NONE || op->start_ns == GT_NONE ||
        gt_source_times_fit(stage, call->start_ns, op->start_ns))
        return;
    stage->count.impossible += op->duration_ns != GT_NONE;
    op->start_ns = op->duration_ns = GT_NONE;
}

static void pass_on_call(joiner *join, gt_staged *record, member *effects, size_t count)
{
    gt_catalog *catalog = &join->stage->catalog;
    gt_call_row *call = &record->call;
    call->context = join->detail.context;
    call->stream = join->detail.stream;
    call->object = join->detail.object;
    call->stack = call->stack ? call->stack : join->detail.stack;
    gt_role role = join->stage->types.items[call->api - 1]->role;
    for (size_t i = 0; i < count && role == GT_ROLE_ALLOCATE_ASYNC; i++)
        if (effects[i].record.type == GT_STAGED_MEMORY)
            effects[i].record.memory.kind = GT_MEMORY_STREAM_ORDERED;
    if (count > 0)
        learn(join, call, &effects[0].record);
    if (call->stream)
        call->context = catalog->streams.items[call->stream - 1].context;
    if (call->context && call->thread && catalog->contexts.items[call->context - 1].process == 0)
        catalog->contexts.items[call->context - 1].process =
            catalog->threads.items[call->thread - 1].process;
    pass_on(join, call->start_ns, record);
    for (size_t i = 0; i < count; i++) {
        effects[i].record.matched = true;
        if (effects[i].record.type == GT_STAGED_OP)
            check_against_call(join->stage, call, &effects[i].record.op);
        pass_on(join, call->start_ns, &effects[i].record);
    }
    join->previous_ns = call->start_ns;
}

static void pass_on_unmatched(joiner *join, member *effect)
{
    gt_stage *stage = join->stage;
    int64_t queued_ns = effect->time_ns;
    if (effect->record.type == GT_STAGED_OP) {
        bool ordered = join->key.second > 0 && stage->count.calls > 0;
        if (ordered && join->previous_ns == GT_NONE && queued_ns != GT_NONE)
            stage->first_unmatched_ns =
                gt_min(stage->first_unmatched_ns, queued_ns - stage->origin_ns);
        int64_t after_ns = join->previous_ns == GT_NONE ? stage->origin_ns : join->previous_ns + 1;
        if (queued_ns == GT_NONE || (ordered && after_ns < queued_ns))
            queued_ns = after_ns;
    }
    pass_on(join, queued_ns, &effect->record);
}

/* An id is not always unique among calls. An effect belongs to the last call that began before
 * it, or else to the first. */
static void flush(joiner *join)
{
    gt_vector_sort(&join->calls, by_time);
    gt_vector_sort(&join->effects, by_time);
    size_t next = 0;
    for (size_t i = 0; i < join->calls.count; i++) {
        size_t first = next;
        while (next < join->effects.count &&
               (i + 1 == join->calls.count ||
                join->effects.items[next].time_ns < join->calls.items[i + 1].time_ns))
            next++;
        pass_on_call(join, &join->calls.items[i].record,
                     next > first ? &join->effects.items[first] : NULL, next - first);
    }
    for (; next < join->effects.count; next++)
        pass_on_unmatched(join, &join->effects.items[next]);
    join->calls.count = join->effects.count = 0;
    join->detail = no_detail;
}

void gt_stage_join(gt_stage *stage)
{
    joiner join = {.stage = stage, .detail = no_detail, .previous_ns = GT_NONE};
    double total = (double)gt_sorter_count(stage->by_call);
    gt_sort_key key;
    size_t done = 0;
    for (const gt_staged *record; (record = gt_sorter_next(stage->by_call, &key)) != NULL;) {
        if (key.second == 0 || key.first != join.key.first || key.second != join.key.second)
            flush(&join);
        if (key.first != join.key.first || join.key.second == 0)
            join.previous_ns = GT_NONE;
        join.key = key;
        take(&join, record);
        if (++done % 16384 == 0 && !gt_stage_report(stage, 0.55 + 0.1 * (double)done / total))
            break;
    }
    flush(&join);
    gt_vector_free(&join.calls);
    gt_vector_free(&join.effects);
}
