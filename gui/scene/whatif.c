#include "gui/scene/whatif.h"

#include "analyzer/session/whatif.h"
#include "analyzer/timeline/builder.h"
#include "common/alloc.h"

typedef struct {
    const gt_trace *trace;
    gt_builder *builder;
} recipient;

static void add_item(void *context, const gt_feed_item *item)
{
    const recipient *to = context;
    if (item->type != GT_FEED_CALL)
        return;
    const gt_call_row *call = item->call;
    if (call && call->id) {
        int64_t recorded_ns = gt_key_time(call->id);
        gt_builder_span(to->builder, gt_group_of_thread(to->trace, GT_TRACK_CALLS, call->thread), 0,
                        call->start_ns, call->start_ns + gt_max(0, call->duration_ns),
                        call->api & UINT32_MAX);
        gt_builder_sample(to->builder, gt_group_of_thread(to->trace, GT_TRACK_LEAD, call->thread),
                          recorded_ns, recorded_ns - call->start_ns);
    }
    gt_builder_ops(to->builder, to->trace, item->ops, item->op_count);
}

static bool replay(gt_replayed *replayed, const gt_analysis *analysis, int64_t rank,
                   const gt_progress *progress, gt_error *error)
{
    gt_inserter out;
    gt_inserter_init(&out, replayed->tracks);
    recipient to = {analysis->trace, gt_builder_new(&out)};
    bool done = gt_whatif_run(analysis, &(gt_whatif_change){.rank = rank}, add_item, &to, progress,
                              &replayed->duration_ns, error);
    if (done)
        gt_builder_finish(to.builder);
    gt_builder_free(to.builder);
    gt_error ignored;
    return gt_inserter_close(&out, done ? error : &ignored) && done;
}

gt_replayed *gt_replayed_new(const char *path, const gt_options *options, int64_t rank,
                             const gt_progress *progress, gt_error *error)
{
    gt_analysis *analysis = gt_analysis_open(path, options, progress, error);
    if (analysis == NULL)
        return NULL;
    gt_replayed *replayed = GT_NEW(gt_replayed);
    replayed->tracks = gt_timeline_scratch(error);
    bool done = replayed->tracks && replay(replayed, analysis, rank, progress, error);
    gt_analysis_close(analysis);
    if (done)
        return replayed;
    gt_replayed_free(replayed);
    return NULL;
}

void gt_replayed_free(gt_replayed *replayed)
{
    if (replayed)
        sqlite3_close(replayed->tracks);
    free(replayed);
}

gt_scene_part *gt_replayed_part(gt_replayed *replayed, const gt_scene *scene,
                                const gt_scene_part *recorded, gt_error *error)
{
    gt_timeline *timeline =
        gt_timeline_open(recorded->trace, replayed->tracks, true, scene->cache, error);
    replayed->tracks = NULL;
    return timeline ? gt_part_replayed(recorded, timeline) : NULL;
}

int64_t gt_replayed_lead(const gt_scene_part *replayed, int64_t thread, int64_t time_ns)
{
    for (size_t i = 0; i < replayed->timeline->tracks.count; i++) {
        const gt_track *track = &replayed->timeline->tracks.items[i];
        if (track->type == GT_TRACK_LEAD && (thread == 0 || track->owner == thread))
            return gt_or(gt_track_value(track, time_ns), 0);
    }
    return 0;
}
