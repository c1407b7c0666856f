/* Numbers a scene's findings, and compares its ranks, as the report does. */
#include <string.h>

#include "common/alloc.h"
#include "gui/scene/scene.h"

static bool describe_nothing(gt_member *member, const gt_analysis *analysis, const void *context)
{
    (void)member, (void)analysis, (void)context;
    return true;
}

static void list(gt_scene *scene, gt_scene_part *part, const gt_finding_row *row, int64_t number)
{
    gt_vector_push(&scene->findings, (gt_listed){part, row, number, row, part->analysis->summary});
}

/* Those of one number are the same finding in several traces: where it costs most comes first. */
static int in_order(const void *a, const void *b)
{
    const gt_listed *x = a, *y = b;
    if (x->number != y->number)
        return gt_compare(x->number, y->number);
    if (x->row->saving_ns != y->row->saving_ns)
        return gt_compare(y->row->saving_ns, x->row->saving_ns);
    if (x->row->blocked_ns != y->row->blocked_ns)
        return gt_compare(y->row->blocked_ns, x->row->blocked_ns);
    return strverscmp(x->part->title, y->part->title);
}

/* A member's findings start with those of its own analysis. The rest come from the job. */
static void list_between_traces(gt_scene *scene, char *const *paths)
{
    for (size_t m = 0; m < scene->job.count; m++) {
        gt_member *member = &scene->job.members[m];
        size_t index = 0;
        while (paths[index] != member->path)
            index++;
        gt_scene_part *part = scene->parts.items[index];
        gt_vector_push(&scene->members, part);
        for (size_t i = member->own_findings; i < member->findings.count; i++) {
            member->findings.items[i].id = member->findings.items[i].rank = 0;
            list(scene, part, &member->findings.items[i], 0);
        }
    }
}

static bool number_as_job(gt_scene *scene, char *const *paths, const gt_progress *progress,
                          gt_error *error)
{
    if (!gt_job_open(&scene->job, paths, scene->parts.count,
                     scene->parts.items[0]->analysis->options,
                     &(gt_job_visitor){describe_nothing, NULL}, progress, error))
        return false;
    scene->merged = gt_merged_findings(&scene->job);
    scene->window = gt_job_window_make(&scene->job, &scene->merged);
    list_between_traces(scene, paths);
    gt_intern keys = {0}, strings = {0};
    for (size_t i = 0; i < scene->merged.count; i++)
        gt_merged_number(&keys, &strings, &scene->merged.items[i].row);
    for (size_t i = 0; i < scene->findings.count; i++)
        scene->findings.items[i].number =
            gt_merged_number(&keys, &strings, scene->findings.items[i].row);
    gt_intern_free(&keys);
    gt_intern_free(&strings);
    return true;
}

/* What a fix gains one rank is not what it saves the job. */
static void take_job_prices(gt_scene *scene)
{
    scene->priced = gt_alloc(scene->findings.count + 1, sizeof *scene->priced);
    for (size_t i = 0; i < scene->findings.count; i++) {
        gt_listed *listed = &scene->findings.items[i];
        if (listed->number > (int64_t)scene->window.findings.count)
            continue;
        const gt_finding_row *job = &scene->window.findings.items[listed->number - 1];
        gt_finding_row *row = &scene->priced[i];
        *row = *listed->own;
        row->saving_ns = job->saving_ns;
        row->saving_low_ns = job->saving_low_ns;
        row->saving_high_ns = job->saving_high_ns;
        row->window_saving_ns = job->window_saving_ns;
        row->window_saving_low_ns = job->window_saving_low_ns;
        row->window_saving_high_ns = job->window_saving_high_ns;
        row->part_of = job->part_of;
        row->minor = job->minor;
        row->leading = job->leading;
        row->fix = job->fix;
        row->detail = job->detail;
        listed->row = row;
        listed->summary = &scene->window.summary;
    }
}

/* The trace's analysis has judged its own GPUs, but does not store which kernels match. */
static bool judge_own_gpus(gt_scene *scene, gt_error *error)
{
    const gt_analysis *analysis = scene->parts.items[0]->analysis;
    gt_vector_push(&scene->members, scene->parts.items[0]);
    if (!gt_parties_load(&scene->parties, analysis->derived, analysis->summary->window_ns, error))
        return false;
    if (scene->parties.list.count > 1)
        gt_judgement_make(&scene->judgement, scene->parties.list.items, scene->parties.list.count,
                          0);
    return true;
}

bool gt_scene_rank(gt_scene *scene, const char *const *paths, const gt_progress *progress,
                   gt_error *error)
{
    for (size_t i = 0; i < scene->parts.count; i++) {
        gt_scene_part *part = scene->parts.items[i];
        for (int64_t rank = 1; rank <= (int64_t)part->analysis->findings.count; rank++)
            list(scene, part, gt_analysis_finding(part->analysis, rank), rank);
    }
    bool several = scene->parts.count > 1;
    if (several ? !number_as_job(scene, (char *const *)paths, progress, error)
                : !judge_own_gpus(scene, error))
        return false;
    const gt_judgement *ranks = several ? &scene->job.judgement : &scene->judgement;
    scene->ranks = ranks->party_count > 1 ? ranks : NULL;
    gt_vector_sort(&scene->findings, in_order);
    if (several && scene->window.summary.window_saving_ns != GT_NONE)
        take_job_prices(scene);
    for (size_t i = 0; i < scene->findings.count; i++) {
        const gt_listed *finding = &scene->findings.items[i];
        *(const gt_listed **)gt_map_put(&finding->part->findings, finding->row->id, 0, NULL) =
            finding;
    }
    return true;
}
