#include "analyzer/timeline/projection.h"

#include "analyzer/timeline/mark.h"
#include "common/alloc.h"

enum {
    MOST_LEVELS = 4
};

typedef struct {
    int64_t range, name;
    gt_span work;
} projected_range;

typedef struct {
    projected_range open[MOST_LEVELS]; /* outermost first */
    size_t depth;
    int64_t thread; /* the last to queue work on it from inside a range of its own */
} stream_ranges;

typedef enum {
    NAME_UNSEEN,
    NAME_OF_STEP, /* steps have a row of their own */
    NAME_OF_OTHER,
} name_use;

struct gt_projection {
    gt_run *run;
    gt_builder *builder;
    stream_ranges *streams;
    unsigned char *names;           /* a name_use, by string */
    bool *has_ranges;               /* by thread */
    int64_t step_stream;            /* of the first work in any step, or GT_NONE */
    GT_VECTOR(gt_step) early_steps; /* that ended before that work */
};

gt_projection *gt_projection_new(gt_run *run, gt_builder *builder)
{
    const gt_trace *trace = run->trace;
    gt_projection *projection = GT_NEW(gt_projection);
    *projection = (gt_projection){run,
                                  builder,
                                  gt_alloc(trace->streams.count + 1, sizeof(stream_ranges)),
                                  gt_alloc(trace->strings.count + 1, 1),
                                  gt_alloc(trace->threads.count + 1, sizeof(bool)),
                                  .step_stream = GT_NONE};
    return projection;
}

void gt_projection_free(gt_projection *projection)
{
    gt_vector_free(&projection->early_steps);
    free(projection->streams);
    free(projection->names);
    free(projection->has_ranges);
    free(projection);
}

static void add_step(gt_projection *projection, const gt_step *step)
{
    const gt_run *run = projection->run;
    if (projection->step_stream == GT_NONE) {
        if (projection->early_steps.count < GT_PAGE_EVENTS)
            gt_vector_push(&projection->early_steps, *step);
        return;
    }
    gt_track_group group = gt_group_of_stream(run->trace, GT_TRACK_STEPS, projection->step_stream);
    group.owner = 0;
    gt_builder_clipped(projection->builder, group, 0, step->time.start_ns, step->time.end_ns,
                       gt_label_of_step(step->number, step->number <= run->summary.warm_up_steps));
}

static bool is_shown(gt_projection *projection, const gt_time_range_row *range)
{
    const gt_run *run = projection->run;
    if (range->kind != GT_RANGE_NVTX && range->kind != GT_RANGE_OPENACC)
        return false;
    unsigned char *use = &projection->names[gt_rows_id(&run->trace->strings, range->name)];
    const char *step = run->summary.step_name, *name = gt_trace_text(run->trace, range->name);
    if (*use == NAME_UNSEEN)
        *use = step && name && gt_range_matches(step, name) ? NAME_OF_STEP : NAME_OF_OTHER;
    return *use == NAME_OF_OTHER;
}

static size_t ranges_of(gt_projection *projection, int64_t thread, projected_range *wanted)
{
    size_t count, depth = 0;
    const gt_time_range_row *ranges = gt_run_ranges(projection->run, thread, &count);
    for (size_t i = 0; i < count && depth < MOST_LEVELS; i++)
        if (is_shown(projection, &ranges[i]))
            wanted[depth++] = (projected_range){ranges[i].id, ranges[i].name & UINT32_MAX, {0, 0}};
    return depth;
}

static void close_from(gt_projection *projection, int64_t id, size_t level)
{
    stream_ranges *stream = &projection->streams[id];
    while (stream->depth > level) {
        const projected_range *range = &stream->open[--stream->depth];
        gt_builder_clipped(projection->builder,
                           gt_group_of_stream(projection->run->trace, GT_TRACK_GPU_RANGES, id),
                           (int64_t)stream->depth, range->work.start_ns, range->work.end_ns,
                           range->name);
    }
}

/* A thread that has no ranges works for the one whose stream it shares, as in a backward pass. */
static void add_op(gt_projection *projection, int64_t thread, const gt_gpu_op_row *op)
{
    int64_t id = gt_rows_id(&projection->run->trace->streams, op->stream);
    stream_ranges *stream = &projection->streams[id];
    projected_range wanted[MOST_LEVELS];
    size_t depth = ranges_of(projection, thread, wanted), same = 0;
    projection->has_ranges[thread] |= depth > 0;
    if (projection->has_ranges[thread])
        stream->thread = thread;
    else if (stream->thread)
        depth = ranges_of(projection, stream->thread, wanted);
    while (same < depth && same < stream->depth && stream->open[same].range == wanted[same].range)
        same++;
    close_from(projection, id, same);
    for (size_t level = 0; level < depth; level++) {
        gt_span work = {op->start_ns, gt_op_end(op)};
        const gt_span *before = &stream->open[level].work;
        wanted[level].work = level < same ? (gt_span){gt_min(before->start_ns, work.start_ns),
                                                      gt_max(before->end_ns, work.end_ns)}
                                          : work;
        stream->open[level] = wanted[level];
    }
    stream->depth = depth;
}

void gt_projection_take(gt_projection *projection, const gt_call *call)
{
    const gt_run *run = projection->run;
    if (run->ended_step)
        add_step(projection, run->ended_step);
    for (size_t i = 0; call && i < call->op_count; i++) {
        if (!gt_op_is_timed(&call->ops[i]))
            continue;
        if (run->step && projection->step_stream == GT_NONE) {
            projection->step_stream = call->ops[i].stream;
            for (size_t early = 0; early < projection->early_steps.count; early++)
                add_step(projection, &projection->early_steps.items[early]);
        }
        if (call->row->id)
            add_op(projection, gt_rows_id(&run->trace->threads, call->row->thread), &call->ops[i]);
    }
}

void gt_projection_finish(gt_projection *projection)
{
    const gt_run *run = projection->run;
    if (run->ended_step)
        add_step(projection, run->ended_step);
    for (size_t id = 0; id <= run->trace->streams.count; id++)
        close_from(projection, (int64_t)id, 0);
}
