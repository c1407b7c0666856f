/* Makes the rows; folding.c places them. */
#include "gui/scene/layout.h"

#include <inttypes.h>
#include <string.h>

#include "common/alloc.h"
#include "common/text.h"

/* What the tracks of one row, and of those that it folds, have in common. */
typedef enum {
    FAMILY_THREAD,
    FAMILY_STREAM,
    FAMILY_MIGRATIONS,
    FAMILY_FAULTS,
    FAMILY_MEMORY,
    FAMILY_CLOCK,
    FAMILY_POWER,
} family;

static family family_of(const gt_track *track)
{
    switch (track->type) {
    case GT_TRACK_OPS:
        return FAMILY_STREAM;
    case GT_TRACK_MIGRATIONS:
        return FAMILY_MIGRATIONS;
    case GT_TRACK_FAULTS:
        return FAMILY_FAULTS;
    case GT_TRACK_CLOCK:
        return FAMILY_CLOCK;
    case GT_TRACK_POWER:
        return FAMILY_POWER;
    default:
        return track->type < GT_TRACK_OPS ? FAMILY_THREAD : FAMILY_MEMORY;
    }
}

static bool on_gpu(const gt_track *track)
{
    return track->device || track->type == GT_TRACK_OPS;
}

enum {
    KEY_PROCESS = 1,
    KEY_PLACE = 3,
    KEY_FAMILY = 5,
    KEY_TRACK = 7
};

/* Compares the first `length` parts of the order in which tracks are shown. */
static int compare(const gt_track *a, const gt_track *b, int length)
{
    int64_t keys[2][KEY_TRACK];
    for (int i = 0; i < 2; i++) {
        const gt_track *t = i ? b : a;
        int64_t *key = keys[i];
        *key++ = t->process;
        *key++ = family_of(t) == FAMILY_THREAD ? 0 : on_gpu(t) ? 1 : 2;
        *key++ = gt_trace_device(t->timeline->trace, t->device)->ordinal;
        *key++ = family_of(t);
        *key++ = t->owner;
        *key++ = t->type;
        *key = t->level;
    }
    for (int i = 0; i < length; i++)
        if (keys[0][i] != keys[1][i])
            return gt_compare(keys[0][i], keys[1][i]);
    return 0;
}

static int in_order(const void *a, const void *b)
{
    return compare(*(const gt_track *const *)a, *(const gt_track *const *)b, KEY_TRACK);
}

static size_t run_length(const gt_track *const *tracks, size_t count, int key)
{
    size_t length = 1;
    while (length < count && compare(tracks[0], tracks[length], key) == 0)
        length++;
    return length;
}

static gt_row *add_row(gt_layout *layout, gt_row_type type, const gt_track *first, int depth,
                       char *name)
{
    gt_vector_push(&layout->rows, (gt_row){.type = type,
                                           .part = gt_part_of(first),
                                           .process = first->process,
                                           .device = first->device,
                                           .name = name,
                                           .depth = depth});
    return gt_vector_last(&layout->rows);
}

static void add_track(gt_layout *layout, const gt_track *track)
{
    gt_vector_push(&gt_vector_last(&layout->rows)->tracks, track);
    *(size_t *)gt_map_put(&layout->row_of_track, (int64_t)(intptr_t)track, 0, NULL) =
        layout->rows.count - 1;
}

static char *family_name(const gt_track *track)
{
    const gt_trace *trace = track->timeline->trace;
    switch (family_of(track)) {
    case FAMILY_THREAD:
        return gt_thread_name(trace, track->owner);
    case FAMILY_STREAM:
        return gt_stream_name(trace, track->owner);
    case FAMILY_MEMORY:
        return gt_strdup(on_gpu(track) ? "Memory" : "Host memory");
    default:
        return gt_strdup(gt_track_kinds[track->type].name);
    }
}

static const char *caption_of(const gt_track *track, const gt_track *above)
{
    if (track->type == GT_TRACK_OPS && above == NULL) {
        int64_t kind = gt_trace_stream(track->timeline->trace, track->owner)->kind;
        return kind == GT_STREAM_LEGACY       ? "legacy"
               : kind == GT_STREAM_PER_THREAD ? "default"
                                              : NULL;
    }
    if (family_of(track) == FAMILY_THREAD && (above == NULL || above->type != track->type))
        return gt_track_kinds[track->type].name;
    return track->type == GT_TRACK_CALLS && track->level == 1 ? "nested calls" : NULL;
}

/* A folded thread shows its outermost calls and its waits or, without calls, its ranges. */
static void summarize(gt_row *head, const gt_track *const *tracks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (tracks[i]->type >= GT_TRACK_WAITS ||
            (tracks[i]->type == GT_TRACK_CALLS && head->summary.count == 0))
            gt_vector_push(&head->summary, tracks[i]);
}

static void add_spans(gt_layout *layout, const gt_track *const *tracks, size_t count, int depth)
{
    size_t head = layout->rows.count;
    for (size_t i = 0; i < count; i++) {
        const gt_track *above = i ? tracks[i - 1] : NULL;
        if (above == NULL || above->type != GT_TRACK_WAITS)
            add_row(layout, GT_ROW_SPANS, tracks[i], depth + (i > 0),
                    i ? NULL : family_name(tracks[i]))
                ->caption = caption_of(tracks[i], above);
        add_track(layout, tracks[i]);
    }
    layout->rows.items[head].foldable = layout->rows.count > head + 1;
    summarize(&layout->rows.items[head], tracks, count);
}

static void add_family(gt_layout *layout, const gt_track *const *tracks, size_t count, int depth)
{
    family kind = family_of(tracks[0]);
    if (kind < FAMILY_MEMORY) {
        add_spans(layout, tracks, count, depth);
        return;
    }
    gt_row *row = add_row(layout, kind == FAMILY_MEMORY ? GT_ROW_MEMORY : GT_ROW_COUNTER, tracks[0],
                          depth, family_name(tracks[0]));
    row->foldable = true;
    for (size_t i = 0; i < count; i++)
        add_track(layout, tracks[i]);
}

static void add_streams(gt_track_list *list, const gt_track *const *tracks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (tracks[i]->type == GT_TRACK_OPS)
            gt_vector_push(list, tracks[i]);
}

/* Clocks and power are read for GPUs that the process never touches, too. */
static bool is_used(const gt_track *const *tracks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (family_of(tracks[i]) < FAMILY_CLOCK &&
            (tracks[i]->total.amount > 0 || !gt_track_is_counter(tracks[i]->type)))
            return true;
    return false;
}

static char *gpu_heading(const gt_trace *trace, int64_t device)
{
    static const char *const brands[] = {"NVIDIA ", "Tesla ", "GeForce ", "Quadro "};
    const char *model = gt_trace_device(trace, device)->name;
    for (size_t i = 0; model && i < GT_COUNT(brands); i++)
        model += gt_text_starts(model, brands[i]) ? strlen(brands[i]) : 0;
    char *name = gt_device_name(trace, device),
         *heading = gt_shown_format("%s  %s", name, model ? model : "");
    free(name);
    return heading;
}

/* The threads of a process, one of its GPUs, or its host. */
static void add_place(gt_layout *layout, const gt_track *const *tracks, size_t count)
{
    const gt_trace *trace = tracks[0]->timeline->trace;
    bool gpu = on_gpu(tracks[0]);
    if (!is_used(tracks, count))
        return;
    if (gpu) {
        gt_row *row =
            add_row(layout, GT_ROW_GPU, tracks[0], 1, gpu_heading(trace, tracks[0]->device));
        row->foldable = true;
        add_streams(&row->tracks, tracks, count);
    }
    for (size_t at = 0, length; at < count; at += length) {
        length = run_length(tracks + at, count - at, KEY_FAMILY);
        add_family(layout, tracks + at, length, 1 + gpu);
    }
}

static char *process_name(const gt_scene_part *part, int64_t id, bool titled)
{
    const gt_process_row *process = gt_trace_process(part->trace, id);
    gt_text text = {0};
    gt_text_add(&text, "%s", process->name && *process->name ? process->name : "process");
    if (process->rank != GT_NONE)
        gt_text_add(&text, "  ·  rank %" PRId64, process->rank);
    if (process->pid != GT_NONE)
        gt_text_add(&text, "  ·  pid %" PRId64, process->pid);
    if (titled)
        gt_text_add(&text, "  ·  %s", part->title);
    char *name = gt_shown(text.data);
    gt_text_free(&text);
    return name;
}

void gt_layout_add(gt_layout *layout, gt_scene_part *part, bool titled)
{
    gt_track_list all = {0};
    layout->row_of_track.value_size = sizeof(size_t);
    for (size_t i = 0; i < part->timeline->tracks.count; i++)
        if (part->timeline->tracks.items[i].type < GT_TRACK_BAND)
            gt_vector_push(&all, &part->timeline->tracks.items[i]);
    gt_vector_sort(&all, in_order);
    for (size_t first = 0, count; first < all.count; first += count) {
        const gt_track *const *tracks = all.items + first;
        count = run_length(tracks, all.count - first, KEY_PROCESS);
        add_row(layout, GT_ROW_PROCESS, tracks[0], 0,
                process_name(part, tracks[0]->process, titled))
            ->foldable = true;
        for (size_t at = 0, length; at < count; at += length) {
            length = run_length(tracks + at, count - at, KEY_PLACE);
            add_place(layout, tracks + at, length);
        }
    }
    gt_vector_free(&all);
    gt_layout_arrange(layout);
}

void gt_layout_free(gt_layout *layout)
{
    for (size_t i = 0; i < layout->rows.count; i++) {
        gt_vector_free(&layout->rows.items[i].tracks);
        gt_vector_free(&layout->rows.items[i].summary);
        free(layout->rows.items[i].name);
    }
    gt_vector_free(&layout->rows);
    gt_map_free(&layout->row_of_track);
    layout->height = 0;
}
