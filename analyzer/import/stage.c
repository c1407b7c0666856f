#include "analyzer/import/stage.h"

#include <string.h>

#include "analyzer/import/join.h"
#include "analyzer/import/source_times.h"
#include "analyzer/import/sweep.h"
#include "common/alloc.h"
#include "common/text.h"
#include "common/units.h"

/* The fuzzer sets less, so that its small inputs reach the temporary file too. */
#ifndef GT_SORTER_BYTES
#define GT_SORTER_BYTES (8 << 20)
#endif

gt_stage *gt_stage_open(const char *name, const char *source, gt_source_clock clock,
                        const char *output, const gt_progress *progress, gt_error *error)
{
    gt_writer *writer = gt_writer_create(output, source, GT_WRITE_BULK, error);
    if (writer == NULL)
        return NULL;
    gt_stage *stage = GT_NEW(gt_stage);
    stage->name = name;
    stage->writer = writer;
    stage->epoch_ns = GT_NONE;
    stage->progress = progress;
    stage->clock = clock;
    stage->by_call = gt_sorter_new(GT_SORTER_BYTES);
    stage->by_time = gt_sorter_new(GT_SORTER_BYTES);
    gt_source_times_start(stage);
    stage->first_unmatched_ns = INT64_MAX;
    return stage;
}

bool gt_stage_reading(gt_stage *stage, double fraction)
{
    return gt_stage_report(stage, 0.55 * fraction);
}

int64_t gt_stage_api(gt_stage *stage, const char *symbol)
{
    int64_t api = gt_writer_api(stage->writer, symbol ? symbol : "unknown");
    if ((size_t)api > stage->types.count) {
        char *name = gt_calls_plain_name(symbol ? symbol : "");
        gt_vector_push(&stage->types, gt_calls_find(name));
        stage->count.managed_allocations += gt_text_ends(name, "locManaged");
        stage->count.hip_apis += gt_text_starts(name, "hip");
        stage->count.aimed_waits +=
            gt_text_ends(name, "StreamSynchronize") || gt_text_ends(name, "EventSynchronize");
        free(name);
    }
    return api;
}

int64_t gt_stage_duration(int64_t start_ns, int64_t end_ns)
{
    if (start_ns == GT_NONE || end_ns == GT_NONE)
        return GT_NONE;
    return gt_sum(end_ns, -start_ns);
}

static void add(gt_sorter *sorter, gt_sort_key key, gt_staged_type type, const void *row)
{
    size_t size = gt_staged_size(type), offset = offsetof(gt_staged, call);
    gt_staged *record = gt_sorter_add(sorter, key, size);
    memset(record, 0, offset);
    record->type = type;
    memcpy((char *)record + offset, row, size - offset);
}

static void add_linked(gt_stage *stage, gt_call_link link, gt_staged_type type, const void *row)
{
    add(stage->by_call, (gt_sort_key){link.process, gt_max(link.correlation, 0)}, type, row);
}

static void add_timed(gt_stage *stage, int64_t ns, int64_t order, gt_staged_type type,
                      const void *row)
{
    gt_source_times_note(stage, ns, type == GT_STAGED_MIGRATION);
    add(stage->by_time, (gt_sort_key){ns, order}, type, row);
}

void gt_stage_call(gt_stage *stage, gt_call_link link, const gt_call_row *call)
{
    stage->count.calls++;
    gt_role role = stage->types.items[call->api - 1]->role;
    stage->count.asked[GT_OP_KERNEL] += role == GT_ROLE_LAUNCH;
    stage->count.asked[GT_OP_COPY] += role == GT_ROLE_COPY || role == GT_ROLE_COPY_ASYNC;
    stage->count.asked[GT_OP_MEMSET] += role == GT_ROLE_MEMSET || role == GT_ROLE_MEMSET_ASYNC;
    stage->zero_seen |= call->start_ns == 0 && call->duration_ns > 0;
    add_linked(stage, link, GT_STAGED_CALL, call);
}

void gt_stage_detail(gt_stage *stage, gt_call_link link, const gt_call_detail *detail)
{
    stage->count.details += detail->context != 0;
    if (link.correlation > 0)
        add_linked(stage, link, GT_STAGED_DETAIL, detail);
}

void gt_stage_op(gt_stage *stage, gt_call_link link, const gt_gpu_op_row *op)
{
    stage->count.ops++;
    stage->count.done[op->kind]++;
    add_linked(stage, link, GT_STAGED_OP, op);
}

void gt_stage_collective(gt_stage *stage, gt_call_link link, const gt_gpu_op_row *kernel,
                         const gt_collective_call_row *collective)
{
    gt_vector_push(&stage->collectives, *collective);
    gt_gpu_op_row op = *kernel;
    op.sequence = (int64_t)stage->collectives.count;
    gt_stage_op(stage, link, &op);
}

void gt_stage_memory(gt_stage *stage, gt_call_link link, const gt_memory_event_row *event)
{
    if (link.correlation > 0)
        add_linked(stage, link, GT_STAGED_MEMORY, event);
    else
        add_timed(stage, event->time_ns, GT_ORDER_CALL, GT_STAGED_MEMORY, event);
}

static int64_t outer_first(int64_t duration_ns)
{
    return duration_ns == GT_NONE ? -INT64_MAX : -gt_max(duration_ns, 0);
}

void gt_stage_scope(gt_stage *stage, const gt_scope_row *scope)
{
    add_timed(stage, scope->start_ns, outer_first(scope->duration_ns), GT_STAGED_SCOPE, scope);
}

void gt_stage_range(gt_stage *stage, const gt_time_range_row *range)
{
    stage->zero_seen |= range->start_ns == 0 && range->duration_ns > 0;
    add_timed(stage, range->start_ns, outer_first(range->duration_ns), GT_STAGED_RANGE, range);
}

void gt_stage_pool_sample(gt_stage *stage, const gt_pool_sample_row *sample)
{
    add_timed(stage, sample->time_ns, GT_ORDER_CALL, GT_STAGED_POOL_SAMPLE, sample);
}

void gt_stage_migration(gt_stage *stage, const gt_migration_row *migration)
{
    add_timed(stage, migration->start_ns, GT_ORDER_CALL, GT_STAGED_MIGRATION, migration);
}

void gt_stage_overhead(gt_stage *stage, const gt_overhead_row *overhead)
{
    add_timed(stage, overhead->start_ns, GT_ORDER_CALL, GT_STAGED_OVERHEAD, overhead);
}

void gt_stage_sample(gt_stage *stage, const gt_staged_sample *sample)
{
    /* Sampling starts before the session does, and must not move the start of the trace. */
    if (sample->row.start_ns >= 0)
        add_timed(stage, sample->row.start_ns, GT_ORDER_SAMPLE, GT_STAGED_SAMPLE, sample);
}

/* Whether calls asked for GPU work of that kind, and the source has none of it. */
static bool notes_lack(gt_stage *stage, gt_op_kind kind, const char *what)
{
    int64_t asked = stage->count.asked[kind];
    if (asked == 0 || stage->count.done[kind] > 0)
        return false;
    gt_writer_note(
        stage->writer,
        "The source holds no %s, though %s call%s asked for them, so waits for %s cannot "
        "be found.",
        what, GT_NUMBER(asked), GT_PLURAL(asked), what);
    return true;
}

static void describe_coverage(gt_stage *stage)
{
    gt_writer *writer = stage->writer;
    bool any = stage->count.calls > 0 || stage->count.ops > 0;
    if (stage->count.hip_apis > 0)
        gt_writer_note(writer, "The source's calls are HIP's. gputrace knows only how CUDA's wait, "
                               "so waits cannot be found.");
    else if (stage->count.calls > 0)
        gt_writer_recorded(writer, "calls");
    else if (any)
        gt_writer_note(writer, "The source holds no CUDA calls, so waits cannot be found.");
    else
        gt_writer_note(writer, "The source holds no CUDA calls or GPU work, so there are no waits "
                               "to find. Profile the program again with CUDA tracing on.");
    if (!notes_lack(stage, GT_OP_KERNEL, "kernels") && any)
        gt_writer_recorded(writer, "gpu_ops");
    notes_lack(stage, GT_OP_COPY, "copies");
    notes_lack(stage, GT_OP_MEMSET, "memsets");
    if (stage->count.aimed_waits > 0 && stage->count.details == 0)
        gt_writer_note(writer, "The source does not say which stream or event a synchronize "
                               "named, so what it waited for is judged by time alone.");
    /* Managed memory without one transfer means that the counters were off or unavailable. */
    if (stage->traces_migrations && stage->count.calls > 0 && stage->count.managed_allocations == 0)
        gt_writer_recorded(writer, "migrations");
}

static void describe_trace(gt_stage *stage)
{
    gt_writer *writer = stage->writer;
    describe_coverage(stage);
    gt_writer_meta(writer, "mode", "full");
    gt_writer_count(writer, "impossible", stage->count.impossible);
    if (stage->epoch_ns != GT_NONE)
        gt_writer_meta_number(writer, "origin_ns", gt_sum(stage->epoch_ns, stage->origin_ns));
    /* Work that was launched before the first call shows that the run was well under way. */
    if (stage->clock == GT_CLOCK_SESSION && stage->count.calls > 0 &&
        stage->first_unmatched_ns != INT64_MAX)
        gt_writer_meta_number(writer, "window_start_ns", stage->first_unmatched_ns);
    gt_catalog *catalog = &stage->catalog;
    for (size_t i = 0; i < catalog->contexts.count; i++)
        if (catalog->contexts.items[i].process == 0)
            catalog->contexts.items[i].process =
                catalog->processes.count ? 1 : gt_catalog_process(catalog, GT_NONE, GT_NONE);
    gt_catalog_write(catalog, writer);
    for (size_t i = 0; i < stage->communicators.count; i++)
        gt_writer_add(writer, &gt_communicator_table, &stage->communicators.items[i]);
    gt_catalog_write_sampled(&stage->sampled, writer);
}

static void close_sorter(gt_stage *stage, gt_sorter **sorter)
{
    gt_error error;
    if (!gt_sorter_close(*sorter, &error))
        gt_stage_fail(stage, &error);
    *sorter = NULL;
}

bool gt_stage_close(gt_stage *stage, gt_error *error)
{
    if (!stage->failed)
        gt_source_times_settle(stage);
    if (!stage->failed)
        gt_stage_join(stage);
    close_sorter(stage, &stage->by_call);
    if (!stage->failed)
        gt_stage_sweep(stage);
    close_sorter(stage, &stage->by_time);
    if (!stage->failed)
        describe_trace(stage);
    if (!gt_writer_close(stage->writer, stage->incomplete, error))
        gt_stage_fail(stage, error);
    gt_progress_report(stage->progress, "Converting", 1);
    bool ok = !stage->failed;
    if (!ok)
        *error = stage->error;
    gt_catalog_free(&stage->catalog);
    gt_catalog_free(&stage->sampled);
    gt_vector_free(&stage->communicators);
    gt_vector_free(&stage->collectives);
    gt_map_free(&stage->eras);
    free(stage->gpu_ahead_ns);
    gt_vector_free(&stage->types);
    free(stage);
    return ok;
}
