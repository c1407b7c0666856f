/* Numbers a scene's findings as the report does. */
#include <string.h>

#include "analyzer/session/merged.h"
#include "gui/scene/scene.h"

static bool describe_nothing(gt_member *member, const gt_analysis *analysis, const void *context)
{
    (void)member, (void)analysis, (void)context;
    return true;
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
        for (size_t i = member->own_findings; i < member->findings.count; i++) {
            member->findings.items[i].id = member->findings.items[i].rank = 0;
            gt_vector_push(&scene->findings, (gt_listed){part, &member->findings.items[i], 0});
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
    gt_merged_list merged = gt_merged_findings(&scene->job);
    list_between_traces(scene, paths);
    gt_intern keys = {0}, strings = {0};
    for (size_t i = 0; i < merged.count; i++)
        gt_merged_number(&keys, &strings, &merged.items[i].row);
    for (size_t i = 0; i < scene->findings.count; i++)
        scene->findings.items[i].number =
            gt_merged_number(&keys, &strings, scene->findings.items[i].row);
    gt_intern_free(&keys);
    gt_intern_free(&strings);
    gt_merged_free(&merged);
    return true;
}

bool gt_scene_rank(gt_scene *scene, const char *const *paths, const gt_progress *progress,
                   gt_error *error)
{
    for (size_t i = 0; i < scene->parts.count; i++) {
        gt_scene_part *part = scene->parts.items[i];
        for (int64_t rank = 1; rank <= (int64_t)part->analysis->findings.count; rank++)
            gt_vector_push(&scene->findings,
                           (gt_listed){part, gt_analysis_finding(part->analysis, rank), rank});
    }
    if (scene->parts.count > 1 && !number_as_job(scene, (char *const *)paths, progress, error))
        return false;
    gt_vector_sort(&scene->findings, in_order);
    for (size_t i = 0; i < scene->findings.count; i++) {
        const gt_listed *finding = &scene->findings.items[i];
        *(const gt_listed **)gt_map_put(&finding->part->findings, finding->row->id, 0, NULL) =
            finding;
    }
    return true;
}
