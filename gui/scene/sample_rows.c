#include "gui/scene/sample_rows.h"

#include "common/alloc.h"
#include "common/units.h"

enum {
    /* A quiet thread works for less of the trace, and is in the user's code for less of the window,
     * which imports may dwarf. */
    QUIET_PART = 100
};

typedef enum {
    THREAD_DRIVES, /* the main thread, or one that calls CUDA and runs the user's code */
    THREAD_WORKS,
    THREAD_QUIET,
} thread_part;

typedef struct {
    const gt_track *const *tracks;
    size_t count;
    thread_part part;
} thread_rows;

static bool calls_cuda(const gt_trace *trace, int64_t process, int64_t tid)
{
    for (size_t id = 1; id <= trace->threads.count; id++) {
        const gt_thread_row *thread = gt_trace_thread(trace, (int64_t)id);
        if (thread->process == process && thread->tid == tid)
            return true;
    }
    return false;
}

/* CUDA's own threads sleep inside it all the time, so that state counts only under a line. */
static thread_part part_of(const gt_track *states)
{
    const gt_trace *trace = states->timeline->trace;
    int64_t tid = gt_trace_host_thread(trace, states->owner)->tid, work_ns = 0, users_ns = 0;
    for (size_t i = 0; states->type == GT_TRACK_STATES && i < states->labels.count; i++) {
        const gt_mark *total = &states->labels.items[i];
        if (total->label >> 4)
            users_ns = gt_sum(users_ns, total->amount);
        if (gt_label_kind(total->label) <= GT_THREAD_GC)
            work_ns = gt_sum(work_ns, total->amount);
    }
    int64_t least_ns = gt_summary_whole_ns(gt_part_of(states)->analysis->summary) / QUIET_PART;
    if (states->process && (tid == gt_trace_process(trace, states->process)->pid ||
                            (users_ns > least_ns && calls_cuda(trace, states->process, tid))))
        return THREAD_DRIVES;
    return work_ns > trace->duration_ns / QUIET_PART || users_ns > least_ns ? THREAD_WORKS
                                                                            : THREAD_QUIET;
}

static int in_order(const void *left, const void *right)
{
    const thread_rows *a = left, *b = right;
    return a->part != b->part ? gt_compare(a->part, b->part)
                              : gt_compare(a->tracks[0]->owner, b->tracks[0]->owner);
}

static void add_thread(gt_layout *layout, const thread_rows *thread, int depth)
{
    const gt_track *first = thread->tracks[0];
    gt_row *head = gt_row_add(layout, GT_ROW_SPANS, first, depth,
                              gt_host_thread_name(first->timeline->trace, first->owner));
    head->foldable = thread->count > 1;
    head->folded = head->flat = head->foldable && thread->part != THREAD_DRIVES;
    gt_row_add_track(layout, first);
    for (size_t i = 1; i < thread->count; i++) {
        gt_row_add(layout, GT_ROW_SPANS, first, depth + 1, NULL)->caption =
            i == 1 ? gt_track_kinds[GT_TRACK_FRAMES].name : NULL;
        gt_row_add_track(layout, thread->tracks[i]);
    }
}

void gt_sample_rows_add(gt_layout *layout, const gt_track *const *tracks, size_t count)
{
    GT_VECTOR(thread_rows) threads = {0};
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || tracks[i]->owner != tracks[i - 1]->owner)
            gt_vector_push(&threads, (thread_rows){tracks + i, 0, part_of(tracks[i])});
        gt_vector_last(&threads)->count++;
    }
    gt_vector_sort(&threads, in_order);
    gt_row_add(layout, GT_ROW_GROUP, tracks[0], 1, gt_strdup("Host samples"))->foldable = true;
    int depth = 2;
    for (size_t i = 0; i < threads.count; i++) {
        int64_t left = (int64_t)(threads.count - i);
        if (depth == 2 && threads.items[i].part == THREAD_QUIET && left > 1) {
            gt_row *group = gt_row_add(layout, GT_ROW_GROUP, tracks[0], depth++,
                                       gt_format("%s threads that hardly run", GT_NUMBER(left)));
            group->foldable = group->folded = group->flat = true;
        }
        add_thread(layout, &threads.items[i], depth);
    }
    gt_vector_free(&threads);
}
