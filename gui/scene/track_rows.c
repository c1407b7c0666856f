#include "gui/scene/track_rows.h"

#include <inttypes.h>
#include <string.h>

#include "common/alloc.h"
#include "common/text.h"
#include "gui/scene/sample_rows.h"

enum {
    LEAST_CHART_BYTES = 1 << 20
};

/* What the tracks of one row, and of those that it folds, have in common. */
typedef enum {
    FAMILY_THREAD,
    FAMILY_STEPS,
    FAMILY_STREAM,
    FAMILY_IDLE,
    FAMILY_MIGRATIONS,
    FAMILY_FAULTS,
    FAMILY_ADDRESSES,
    FAMILY_SAMPLES,
    FAMILY_MEMORY,
    FAMILY_OWNERS,
    FAMILY_CLOCK,
    FAMILY_POWER,
} family;

static family family_of(const gt_track *track)
{
    static const family families[GT_TRACK_TYPES] = {
        [GT_TRACK_STEPS] = FAMILY_STEPS,           [GT_TRACK_OPS] = FAMILY_STREAM,
        [GT_TRACK_GPU_RANGES] = FAMILY_STREAM,     [GT_TRACK_IDLE] = FAMILY_IDLE,
        [GT_TRACK_MIGRATIONS] = FAMILY_MIGRATIONS, [GT_TRACK_FAULTS] = FAMILY_FAULTS,
        [GT_TRACK_ADDRESSES] = FAMILY_ADDRESSES,   [GT_TRACK_STATES] = FAMILY_SAMPLES,
        [GT_TRACK_FRAMES] = FAMILY_SAMPLES,        [GT_TRACK_BAND] = FAMILY_OWNERS,
        [GT_TRACK_CLOCK] = FAMILY_CLOCK,           [GT_TRACK_POWER] = FAMILY_POWER,
    };
    return families[track->type] || track->type < GT_TRACK_OPS ? families[track->type]
                                                               : FAMILY_MEMORY;
}

static bool on_gpu(const gt_track *track)
{
    return track->device || (family_of(track) >= FAMILY_STEPS && family_of(track) <= FAMILY_IDLE);
}

static int place_of(const gt_track *track)
{
    return family_of(track) == FAMILY_THREAD    ? 0
           : on_gpu(track)                      ? 1
           : family_of(track) == FAMILY_SAMPLES ? 2
                                                : 3;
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
        *key++ = t->process ? t->process : INT64_MAX;
        *key++ = place_of(t);
        *key++ = gt_trace_device(t->timeline->trace, t->device)->ordinal;
        *key++ = family_of(t);
        *key++ = t->type == GT_TRACK_ADDRESSES ? 0 : t->owner;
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
    if (track->type == GT_TRACK_GPU_RANGES)
        return track->level ? NULL : gt_track_kinds[track->type].name;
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
        if ((tracks[i]->type >= GT_TRACK_WAITS && tracks[i]->type != GT_TRACK_GPU_RANGES) ||
            (tracks[i]->type == GT_TRACK_CALLS && head->summary.count == 0))
            gt_vector_push(&head->summary, tracks[i]);
}

static void add_spans(gt_layout *layout, const gt_track *const *tracks, size_t count, int depth)
{
    size_t head = layout->rows.count;
    for (size_t i = 0; i < count; i++) {
        const gt_track *above = i ? tracks[i - 1] : NULL;
        if (above == NULL || above->type != GT_TRACK_WAITS)
            gt_row_add(layout, GT_ROW_SPANS, tracks[i], depth + (i > 0),
                       i ? NULL : family_name(tracks[i]))
                ->caption = caption_of(tracks[i], above);
        gt_row_add_track(layout, tracks[i]);
    }
    layout->rows.items[head].foldable = layout->rows.count > head + 1;
    summarize(&layout->rows.items[head], tracks, count);
}

/* NULL unless the track is the lowest band of a chart that says more than the row above it. */
static const gt_owner_chart *chart_of(const gt_track *track)
{
    const gt_owner_charts *owners = &gt_part_of(track)->owners;
    for (size_t i = 0; i < owners->charts.count; i++) {
        const gt_owner_chart *chart = &owners->charts.items[i];
        if (chart->bands[0].edge == track &&
            (chart->bands[0].row->grows ||
             (chart->count > 1 && gt_owner_chart_most(chart) >= LEAST_CHART_BYTES)))
            return chart;
    }
    return NULL;
}

static void add_owners(gt_layout *layout, const gt_owner_chart *chart, int depth)
{
    const gt_memory_band_row *first = chart->bands[0].row;
    gt_row *row = gt_row_add(layout, GT_ROW_OWNERS, chart->bands[0].edge, depth,
                             gt_text_equal(first->memory, "device")
                                 ? gt_strdup("By owner")
                                 : gt_shown_format("By owner, %s", first->memory));
    row->foldable = true;
    row->owners = chart;
    for (size_t i = 0; i < chart->count; i++)
        gt_row_add_track(layout, chart->bands[i].edge);
}

static void find_lanes(gt_row *row)
{
    const gt_rows *lanes = &row->part->timeline->address_lanes;
    for (size_t id = 1; id <= lanes->count; id++) {
        const gt_address_lane_row *lane = gt_rows_get(lanes, (int64_t)id);
        if (row->lanes == NULL && lane->process == row->process)
            row->lanes = lane;
        if (row->lanes && lane == row->lanes + row->lane_count && lane->process == row->process &&
            row->lane_count < GT_MOST_ADDRESS_LANES)
            row->lane_count++;
    }
}

static void add_family(gt_layout *layout, const gt_track *const *tracks, size_t count, int depth)
{
    family kind = family_of(tracks[0]);
    if (kind < FAMILY_ADDRESSES) {
        add_spans(layout, tracks, count, depth);
        return;
    }
    if (kind == FAMILY_OWNERS) {
        add_owners(layout, chart_of(tracks[0]), depth);
        return;
    }
    gt_row *row = gt_row_add(layout,
                             kind == FAMILY_ADDRESSES ? GT_ROW_ADDRESSES
                             : kind == FAMILY_MEMORY  ? GT_ROW_MEMORY
                                                      : GT_ROW_COUNTER,
                             tracks[0], depth, family_name(tracks[0]));
    row->foldable = true;
    if (kind == FAMILY_ADDRESSES)
        find_lanes(row);
    for (size_t i = 0; i < count; i++)
        gt_row_add_track(layout, tracks[i]);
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

/* The threads of a process, one of its GPUs, its samples, or its host. */
static void add_place(gt_layout *layout, const gt_track *const *tracks, size_t count)
{
    const gt_trace *trace = tracks[0]->timeline->trace;
    bool gpu = on_gpu(tracks[0]);
    if (!is_used(tracks, count))
        return;
    if (family_of(tracks[0]) == FAMILY_SAMPLES) {
        gt_sample_rows_add(layout, tracks, count);
        return;
    }
    if (gpu) {
        gt_row *row =
            gt_row_add(layout, GT_ROW_GPU, tracks[0], 1, gpu_heading(trace, tracks[0]->device));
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
    gt_text_add(&text, "%s",
                process->name && *process->name           ? process->name
                : id == 0 && part->trace->processes.count ? "Other processes"
                                                          : "process");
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

static void add_tracks_on(gt_row *row, gt_track_type type)
{
    const gt_timeline *timeline = row->part->timeline;
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        const gt_track *track = &timeline->tracks.items[i];
        if (track->type == type && track->device == row->device) {
            row->process = track->process;
            gt_vector_push(&row->tracks, track);
        }
    }
}

void gt_layout_add_ranks(gt_layout *layout, const gt_scene *scene)
{
    const gt_judgement *ranks = scene->ranks;
    gt_track place = {.timeline = scene->parts.items[0]->timeline};
    gt_row_add(layout, GT_ROW_GROUP, &place, 0,
               gt_strdup(scene->aligned ? "Ranks, lined up on their collectives" : "Ranks"))
        ->foldable = true;
    for (const gt_party *party = ranks->parties; party < ranks->parties + ranks->party_count;
         party++) {
        place = (gt_track){gt_part_of_party(scene, party)->timeline, .device = party->row.device};
        gt_row *row = gt_row_add(layout, GT_ROW_RANK, &place, 1, gt_shown(party->row.label));
        row->party = party;
        add_tracks_on(row, GT_TRACK_IDLE);
        add_tracks_on(row, GT_TRACK_OPS);
    }
}

void gt_layout_add(gt_layout *layout, gt_scene_part *part, bool titled)
{
    gt_track_list all = {0};
    layout->row_of_track.value_size = sizeof(size_t);
    for (size_t i = 0; i < part->timeline->tracks.count; i++) {
        const gt_track *track = &part->timeline->tracks.items[i];
        if (track->type == GT_TRACK_BAND ? chart_of(track) != NULL : track->type != GT_TRACK_LEAD)
            gt_vector_push(&all, track);
    }
    gt_vector_sort(&all, in_order);
    for (size_t first = 0, count; first < all.count; first += count) {
        const gt_track *const *tracks = all.items + first;
        count = run_length(tracks, all.count - first, KEY_PROCESS);
        gt_row *heading = gt_row_add(layout, GT_ROW_PROCESS, tracks[0], 0,
                                     process_name(part, tracks[0]->process, titled));
        heading->foldable = true;
        heading->folded = heading->flat = first > 0 && family_of(tracks[0]) == FAMILY_SAMPLES;
        for (size_t at = 0, length; at < count; at += length) {
            length = run_length(tracks + at, count - at, KEY_PLACE);
            add_place(layout, tracks + at, length);
        }
    }
    gt_vector_free(&all);
    gt_layout_arrange(layout);
}
