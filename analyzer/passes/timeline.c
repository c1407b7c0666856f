/* Lays the trace out as the viewer's tracks, so that an analyzed trace opens at once. */
#include "analyzer/memory/live.h"
#include "analyzer/memory/refusal.h"
#include "analyzer/passes/pass.h"
#include "analyzer/timeline/builder.h"
#include "analyzer/timeline/projection.h"
#include "analyzer/timeline/thread_tracks.h"
#include "common/alloc.h"

typedef struct {
    gt_run *run;
    gt_builder *builder;
    gt_projection *projection;
    gt_thread_tracks *samples;
    gt_live **lives;          /* one for each process, by id, made when it first has memory */
    int64_t process;          /* whose memory is changing */
    gt_last_call *last_calls; /* by thread */
} tracks;

static void *begin(gt_run *run)
{
    if (run->out == NULL)
        return NULL;
    tracks *t = GT_NEW(tracks);
    t->run = run;
    t->builder = gt_builder_new(run->out);
    t->projection = gt_projection_new(run, t->builder);
    t->samples = gt_thread_tracks_new(run->trace, run->sites, t->builder);
    t->lives = gt_alloc(run->trace->processes.count + 1, sizeof(gt_live *));
    t->last_calls = gt_alloc(run->trace->threads.count + 1, sizeof *t->last_calls);
    return t;
}

static void on_call(void *state, const gt_call *call)
{
    tracks *t = state;
    const gt_trace *trace = t->run->trace;
    const gt_call_row *row = call->row;
    if (row->depth == 0)
        t->last_calls[gt_known_id(&trace->threads, row->thread)] =
            (gt_last_call){.id = row->id, .result = row->result};
    if (row->id) {
        gt_track_group thread = gt_group_of_thread(trace, GT_TRACK_CALLS, row->thread);
        int64_t end_ns = call->end_ns;
        if (row->flags & GT_CALL_UNFINISHED)
            end_ns = gt_or(gt_trace_process(trace, thread.process)->ended_ns, trace->duration_ns);
        gt_builder_span(t->builder, thread, row->depth, call->start_ns,
                        gt_max(end_ns, call->end_ns), row->api & UINT32_MAX);
    }
    const gt_stall *stall = call->stall;
    if (stall && stall->finding)
        gt_builder_wait(t->builder, gt_group_of_thread(trace, GT_TRACK_WAITS, row->thread),
                        stall->finding->row.id, stall->start_ns,
                        stall->start_ns + stall->blocked_ns);
    gt_builder_ops(t->builder, trace, call->ops, call->op_count);
    gt_projection_take(t->projection, call);
}

static void on_host_sample(void *state, const gt_host_sample_row *sample)
{
    gt_thread_tracks_take(((tracks *)state)->samples, sample);
}

static void on_range(void *state, const gt_time_range_row *range)
{
    tracks *t = state;
    gt_track_type type = gt_track_of_range(range);
    int64_t end_ns = type == GT_TRACK_MARKS   ? range->start_ns
                     : range->duration_ns < 0 ? t->run->trace->duration_ns
                                              : range->start_ns + range->duration_ns;
    gt_builder_span(t->builder, gt_group_of_thread(t->run->trace, type, range->thread), 0,
                    range->start_ns, gt_max(end_ns, range->start_ns), range->name & UINT32_MAX);
    gt_projection_take(t->projection, NULL);
}

static gt_track_group place(const tracks *t, gt_track_type type, int64_t process, int64_t device)
{
    return (gt_track_group){type, gt_trace_process(t->run->trace, process)->id,
                            gt_trace_device(t->run->trace, device)->id, 0};
}

static void sample_pools(tracks *t, int64_t device, int64_t time_ns)
{
    const gt_usage *pools = &gt_live_device_state(t->lives[t->process], device)->pools;
    gt_builder_sample(t->builder, place(t, GT_TRACK_POOL_RESERVED, t->process, device), time_ns,
                      pools->reserved);
    gt_builder_sample(t->builder, place(t, GT_TRACK_POOL_USED, t->process, device), time_ns,
                      pools->used);
}

static void on_block(void *state, const gt_block *block, gt_block_change change, int64_t time_ns)
{
    (void)change;
    tracks *t = state;
    const gt_space *space = block->source->owner->space;
    bool on_gpu = space->kind == GT_SPACE_DEVICE;
    if (block->kind != GT_MEMORY_PIECE) {
        gt_track_type type = on_gpu                           ? GT_TRACK_ALLOCATED
                             : space->kind == GT_SPACE_PINNED ? GT_TRACK_PINNED
                                                              : GT_TRACK_MANAGED;
        gt_builder_sample(t->builder, place(t, type, t->process, on_gpu ? space->place : 0),
                          time_ns, space->allocated.bytes);
    }
    if (block->kind == GT_MEMORY_PIECE || block->kind == GT_MEMORY_STREAM_ORDERED)
        sample_pools(t, on_gpu ? space->place : gt_trace_pool(t->run->trace, block->pool)->device,
                     time_ns);
}

static gt_live *enter_process(tracks *t, int64_t process)
{
    t->process = gt_known_id(&t->run->trace->processes, process);
    gt_live **live = &t->lives[t->process];
    if (*live == NULL) {
        *live = gt_live_new(t->run->trace);
        (*live)->listener = on_block;
        (*live)->context = t;
    }
    return *live;
}

static void on_memory(void *state, const gt_memory_event_row *event)
{
    tracks *t = state;
    const gt_last_call *call = &t->last_calls[gt_known_id(&t->run->trace->threads, event->thread)];
    int64_t asked = gt_max(-1, gt_min(gt_or(event->requested_bytes, event->bytes), GT_TIME_LIMIT));
    if (event->action != GT_MEMORY_REFUSED)
        gt_live_apply(enter_process(t, event->process), event, gt_sites_of_stack(t->run->sites, 0),
                      false);
    else if (gt_refusal_is_out_of_memory(event, call))
        gt_builder_span(t->builder, place(t, GT_TRACK_REFUSALS, event->process, event->device), 0,
                        event->time_ns, event->time_ns, asked);
}

static void on_pool_sample(void *state, const gt_pool_sample_row *sample)
{
    tracks *t = state;
    const gt_pool_row *pool = gt_trace_pool(t->run->trace, sample->pool);
    gt_live_sample(enter_process(t, pool->process), sample, false);
    sample_pools(t, pool->device, sample->time_ns);
}

static void on_reading(void *state, const gt_reading_row *reading)
{
    tracks *t = state;
    const struct {
        gt_track_type type;
        int64_t device, value;
    } levels[] = {
        {GT_TRACK_DRIVER, reading->device, reading->process_bytes},
        {GT_TRACK_CLOCK, reading->device, reading->clock_mhz},
        {GT_TRACK_POWER, reading->device, reading->power_mw},
        {GT_TRACK_HOST, 0,
         gt_sum(reading->anonymous_bytes, gt_sum(reading->file_bytes, reading->shared_bytes))},
    };
    for (size_t i = 0; i < GT_COUNT(levels); i++)
        gt_builder_sample(t->builder, place(t, levels[i].type, reading->process, levels[i].device),
                          reading->time_ns, levels[i].value);
}

static void on_migration(void *state, const gt_migration_row *migration)
{
    tracks *t = state;
    if (migration->kind == GT_MIGRATION_REQUEST)
        return;
    gt_builder_span(
        t->builder,
        place(t, gt_track_of_migration(migration), migration->process, migration->device), 0,
        migration->start_ns, migration->start_ns + gt_max(0, migration->duration_ns),
        gt_label_of_migration(migration));
}

static void finish(void *state)
{
    tracks *t = state;
    const gt_trace *trace = t->run->trace;
    for (size_t id = 1; trace->recording && id <= trace->open_calls.count; id++) {
        const gt_open_call_row *open = gt_trace_open_call(trace, (int64_t)id);
        gt_builder_span(t->builder, gt_group_of_thread(trace, GT_TRACK_CALLS, open->thread), 0,
                        open->since_ns, gt_max(open->since_ns, trace->duration_ns),
                        open->api & UINT32_MAX);
    }
    for (size_t id = 0; id <= trace->processes.count; id++)
        if (t->lives[id])
            gt_live_advance(enter_process(t, (int64_t)id), trace->duration_ns);
    gt_projection_finish(t->projection);
    gt_thread_tracks_finish(t->samples);
    gt_builder_finish(t->builder);
}

static void free_tracks(void *state)
{
    tracks *t = state;
    for (size_t id = 0; id <= t->run->trace->processes.count; id++)
        gt_live_free(t->lives[id]);
    free(t->lives);
    free(t->last_calls);
    gt_projection_free(t->projection);
    gt_thread_tracks_free(t->samples);
    gt_builder_free(t->builder);
    free(t);
}

const gt_pass gt_pass_timeline = {.begin = begin,
                                  .call = on_call,
                                  .host_sample = on_host_sample,
                                  .range = on_range,
                                  .memory = on_memory,
                                  .pool_sample = on_pool_sample,
                                  .reading = on_reading,
                                  .migration = on_migration,
                                  .finish = finish,
                                  .free = free_tracks};
