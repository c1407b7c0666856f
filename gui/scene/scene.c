#include "gui/scene/scene.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

#include "analyzer/cuda/engine.h"
#include "common/alloc.h"
#include "common/intern.h"
#include "common/path.h"
#include "common/text.h"
#include "common/units.h"
#include "gui/scene/folder.h"

enum {
    CACHE_BYTES = 128 << 20,
    LONGEST_SHOWN = 1000, /* characters */
};

char *gt_shown(const char *text)
{
    char *shown = gt_text_printable(text ? text : "", GT_ONE_LINE);
    if (g_utf8_strlen(shown, -1) > LONGEST_SHOWN + 3)
        memcpy(g_utf8_offset_to_pointer(shown, LONGEST_SHOWN), "…", sizeof "…");
    return shown;
}

char *gt_shown_format(const char *format, ...)
{
    gt_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    gt_text_add_list(&text, format, arguments);
    va_end(arguments);
    char *shown = gt_shown(gt_text_string(&text));
    gt_text_free(&text);
    return shown;
}

static gt_scene_part *new_part(gt_analysis *analysis, gt_timeline *timeline)
{
    gt_scene_part *part = GT_NEW(gt_scene_part);
    *part = (gt_scene_part){.analysis = analysis,
                            .trace = analysis->trace,
                            .timeline = timeline,
                            .title = gt_shown(gt_path_base(analysis->trace->name)),
                            .findings = GT_MAP(const gt_listed *),
                            .names = GT_MAP(gt_name)};
    timeline->owner = part;
    return part;
}

gt_scene_part *gt_part_replayed(const gt_scene_part *recorded, gt_timeline *timeline)
{
    gt_scene_part *part = new_part(recorded->analysis, timeline);
    part->sites = recorded->sites;
    part->shades = recorded->shades;
    part->replayed = timeline->replayed = true;
    return part;
}

void gt_part_free(gt_scene_part *part)
{
    size_t position = 0;
    for (gt_name *name; (name = gt_map_next(&part->names, &position, NULL)) != NULL;)
        free(name->text);
    gt_map_free(&part->names);
    gt_map_free(&part->findings);
    gt_rows_free(&part->memory_peaks);
    gt_step_list_free(&part->steps);
    gt_owner_charts_free(&part->owners);
    gt_timeline_close(part->timeline);
    if (!part->replayed) {
        gt_sites_free(part->sites);
        gt_analysis_close(part->analysis);
    }
    free(part->title);
    free(part);
}

static const gt_listed *finding_of(const gt_track *track, int64_t id)
{
    const gt_listed *const *finding = gt_map_find(&gt_part_of(track)->findings, id, 0);
    return finding && id ? *finding : NULL;
}

gt_span gt_part_window(const gt_scene_part *part)
{
    const gt_summary_row *summary = part->analysis->summary;
    bool known = summary->window_start_ns != GT_NONE && summary->window_ns > 0;
    int64_t start_ns = known ? gt_max(0, gt_min(summary->window_start_ns, GT_TIME_LIMIT)) : 0;
    int64_t ns = known ? summary->window_ns : part->trace->duration_ns;
    return (gt_span){start_ns, start_ns + gt_max(0, gt_min(ns, GT_TIME_LIMIT))};
}

const gt_listed *gt_track_finding(const gt_track *track)
{
    return finding_of(track, track->level);
}

static const gt_budget_row *idle_cause(const gt_track *track, int64_t label)
{
    return gt_rows_get(&gt_part_of(track)->steps.budget.stored, label);
}

const gt_listed *gt_idle_finding(const gt_track *track, int64_t label)
{
    return finding_of(track, idle_cause(track, label)->finding);
}

bool gt_track_is_hidden_wait(const gt_track *track)
{
    const gt_listed *finding = gt_track_finding(track);
    return finding && finding->row->hidden;
}

static uint32_t shade_of(const gt_track *track, int64_t label, const char *text)
{
    uint32_t hash = (uint32_t)(gt_hash_bytes(text, strlen(text)) >> 16);
    if (track->type != GT_TRACK_OPS || gt_label_kind(label) != GT_OP_KERNEL)
        return hash;
    gt_map *shades = gt_part_of(track)->shades;
    bool added;
    uint32_t *shade = gt_map_put(shades, hash, 0, &added);
    if (added)
        *shade = (uint32_t)shades->count - 1;
    return *shade;
}

static char *idle_text(const gt_track *track, int64_t label)
{
    const gt_budget_row *cause = idle_cause(track, label);
    const gt_listed *finding = gt_idle_finding(track, label);
    gt_text text = {0};
    if (finding)
        gt_text_add(&text, "#%" PRId64 " ", finding->number);
    gt_text_add(&text, "%s", cause->text ? cause->text : "idle");
    char *place =
        gt_site_label(cause->function, cause->file, cause->line, cause->module, cause->offset);
    if (cause->function || cause->file || cause->module)
        gt_text_add(&text, " · %s", place);
    free(place);
    return gt_text_take(&text);
}

gt_name *gt_name_of(const gt_track *track, int64_t label)
{
    gt_scene_part *part = gt_part_of(track);
    bool added;
    gt_name *name = gt_map_put(&part->names, label, track->type, &added);
    if (!added)
        return name;
    const gt_listed *finding = track->type == GT_TRACK_WAITS ? gt_track_finding(track) : NULL;
    char *text =
        finding ? gt_format("#%" PRId64 " %s", finding->number, gt_finding_kind(finding->row)->name)
        : track->type == GT_TRACK_WAITS ? gt_strdup("wait")
        : track->type == GT_TRACK_IDLE  ? idle_text(track, label)
                                        : gt_label_text(part->trace, track->type, label);
    name->text = gt_shown(text);
    name->shade = shade_of(track, label, text);
    name->collective =
        track->type == GT_TRACK_OPS && gt_label_kind(label) == GT_OP_KERNEL &&
        gt_kernel_is_collective(gt_trace_text(part->trace, label >> 4), part->analysis->options);
    name->role = track->type == GT_TRACK_CALLS ? gt_calls_find(text)->role : GT_ROLE_OTHER;
    free(text);
    return name;
}

static int by_start(const void *a, const void *b)
{
    return gt_compare(((const gt_mark *)a)->start_ns, ((const gt_mark *)b)->start_ns);
}

/* Names each stream's kernels in the order in which they first run, so that those which follow
 * each other get different shades. */
static void name_kernels(const gt_timeline *timeline)
{
    gt_marks firsts = {0};
    for (size_t t = 0; t < timeline->tracks.count; t++) {
        const gt_track *track = &timeline->tracks.items[t];
        firsts.count = 0;
        for (size_t i = 0; track->type == GT_TRACK_OPS && i < track->labels.count; i++)
            gt_vector_push(&firsts, track->labels.items[i]);
        gt_vector_sort(&firsts, by_start);
        for (size_t i = 0; i < firsts.count; i++)
            gt_name_of(track, firsts.items[i].label);
    }
    gt_vector_free(&firsts);
}

static bool add_part(gt_scene *scene, const char *path, const gt_options *options,
                     const gt_progress *progress, gt_error *error)
{
    gt_analysis *analysis = gt_analysis_open(path, options, progress, error);
    if (analysis == NULL)
        return false;
    gt_timeline *timeline =
        gt_timeline_open(analysis->trace, analysis->derived, false, scene->cache, error);
    if (timeline == NULL) {
        gt_analysis_close(analysis);
        return false;
    }
    gt_scene_part *part = new_part(analysis, timeline);
    part->sites = gt_sites_new(analysis->trace, analysis->options);
    part->shades = &scene->shades;
    name_kernels(timeline);
    gt_vector_push(&scene->parts, part);
    return gt_rows_load(&part->memory_peaks, analysis->derived, &gt_memory_peak_table, NULL,
                        error) &&
           gt_step_list_load(&part->steps, analysis, error) &&
           gt_owner_charts_load(&part->owners, timeline, error);
}

gt_scene *gt_scene_open(const char *const *paths, const gt_options *options,
                        const gt_progress *progress, gt_error *error)
{
    gt_scene *scene = GT_NEW(gt_scene);
    scene->cache = gt_page_cache_new(CACHE_BYTES);
    scene->shades.value_size = sizeof(uint32_t);
    scene->paths = gt_folder_expand(paths, error);
    paths = (const char *const *)scene->paths;
    bool opened = paths != NULL;
    for (size_t i = 0; opened && paths[i]; i++)
        opened = add_part(scene, paths[i], options, progress, error);
    if (!opened || !gt_scene_rank(scene, paths, progress, error)) {
        gt_scene_close(scene);
        return NULL;
    }
    gt_scene_set_clocks(scene);
    return scene;
}

void gt_scene_close(gt_scene *scene)
{
    if (scene == NULL)
        return;
    for (size_t i = 0; i < scene->parts.count; i++)
        gt_part_free(scene->parts.items[i]);
    gt_vector_free(&scene->parts);
    gt_vector_free(&scene->findings);
    free(scene->priced);
    gt_job_window_free(&scene->window);
    gt_merged_free(&scene->merged);
    gt_job_close(&scene->job);
    gt_judgement_free(&scene->judgement);
    gt_parties_free(&scene->parties);
    gt_vector_free(&scene->members);
    g_strfreev(scene->paths);
    gt_map_free(&scene->shades);
    gt_page_cache_free(scene->cache);
    free(scene);
}

const gt_listed *gt_scene_ranked(const gt_scene *scene, int64_t number)
{
    for (size_t i = 0; i < scene->findings.count; i++)
        if (scene->findings.items[i].number == number)
            return &scene->findings.items[i];
    return NULL;
}

const gt_listed *gt_scene_listed(const gt_scene *scene, const gt_finding_row *row)
{
    for (size_t i = 0; row && i < scene->findings.count; i++)
        if (scene->findings.items[i].own == row)
            return &scene->findings.items[i];
    return NULL;
}

static void add_warning(gt_text *text, const gt_scene_part *part)
{
    const gt_trace *trace = part->trace;
    const char *reason = gt_trace_meta(trace, "reason");
    int64_t dropped = gt_trace_counter(trace, "dropped");
    if (trace->recording)
        gt_text_add(text,
                    "%s is unfinished: it is still being recorded, or its recorder was killed "
                    "(then run gputrace recover). ",
                    part->title);
    else if (!trace->complete)
        gt_text_add(text, "%s is incomplete%s%s%s ", part->title, reason ? ": " : "",
                    reason ? reason : "", gt_text_ends(reason, ".") ? "" : ".");
    if (dropped > 0)
        gt_text_add(text, "%s lost %s record%s. ", part->title, GT_NUMBER(dropped),
                    GT_PLURAL(dropped));
    if (part->timeline->damaged)
        gt_text_add(text, "Parts of %s cannot be read any more, and show as empty; reload it. ",
                    part->title);
}

char *gt_scene_warning(const gt_scene *scene)
{
    gt_text text = {0};
    for (size_t i = 0; i < scene->parts.count; i++)
        add_warning(&text, scene->parts.items[i]);
    char *warning = text.length ? g_strchomp(gt_shown(text.data)) : NULL;
    gt_text_free(&text);
    return warning;
}
