/* Builds the viewer's timeline: packs spans and samples into tracks, and writes each page (see
 * mark.h) as it fills. It holds only a few pages for each track, however long the trace is. */
#ifndef GT_TIMELINE_BUILDER_H
#define GT_TIMELINE_BUILDER_H

#include "analyzer/timeline/track.h"
#include "store/inserter.h"

enum {
    GT_MOST_LEVELS = 64
};

/* Tracks that differ only in their level. Ids are 0 where they do not apply. */
typedef struct {
    gt_track_type type;
    int64_t process, device;
    int64_t owner; /* a thread or a stream */
} gt_track_group;

static inline gt_track_group gt_group_of_thread(const gt_trace *trace, gt_track_type type,
                                                int64_t thread)
{
    const gt_thread_row *row = gt_trace_thread(trace, thread);
    return (gt_track_group){type, gt_trace_process(trace, row->process)->id, 0, row->id};
}

static inline gt_track_group gt_group_of_stream(const gt_trace *trace, gt_track_type type,
                                                int64_t stream)
{
    const gt_context_row *context = gt_trace_stream_context(trace, stream);
    return (gt_track_group){type, gt_trace_process(trace, context->process)->id,
                            gt_trace_device(trace, context->device)->id,
                            gt_trace_stream(trace, stream)->id};
}

typedef struct gt_builder gt_builder;

gt_builder *gt_builder_new(gt_inserter *out);
void gt_builder_free(gt_builder *builder);

/* The span goes to the first level, from `level` on, whose spans all lie before it. On the last of
 * GT_MOST_LEVELS it loses the part that does not. */
void gt_builder_span(gt_builder *builder, gt_track_group group, int64_t level, int64_t start_ns,
                     int64_t end_ns, int64_t label);
/* The span stays on that level, and loses the part that does not lie after the spans there. */
void gt_builder_clipped(gt_builder *builder, gt_track_group group, int64_t level, int64_t start_ns,
                        int64_t end_ns, int64_t label);
/* The operations of one call, in any order. Those without times are left out. */
void gt_builder_ops(gt_builder *builder, const gt_trace *trace, const gt_gpu_op_row *ops,
                    size_t count);
void gt_builder_wait(gt_builder *builder, gt_track_group group, int64_t finding, int64_t start_ns,
                     int64_t end_ns);
/* A value that is GT_NONE, or the same as the last, is left out. */
void gt_builder_sample(gt_builder *builder, gt_track_group group, int64_t time_ns, int64_t value);
void gt_builder_finish(gt_builder *builder);

#endif
