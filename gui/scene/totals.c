/* The details of a stretch of time. */
#include <string.h>

#include "analyzer/run/run.h"
#include "common/alloc.h"
#include "gui/scene/details.h"

enum {
    /* Sums come from the summaries. What needs each operation is left out beyond this many. */
    MOST_READ = 1000000,
};

typedef GT_VECTOR(gt_span) spans;

typedef struct {
    const char *name;
    int64_t count, time_ns;
    gt_event longest; /* without its index */
} name_total;

typedef struct {
    int64_t start_ns, end_ns; /* on the track's clock */
    const gt_track *track;
    spans found;
    gt_map *totals;
} op_reader;

static void read_ops(void *context, const gt_mark *marks, size_t count)
{
    op_reader *r = context;
    for (const gt_mark *mark = marks; mark < marks + count; mark++) {
        gt_span span = {gt_max(mark->start_ns, r->start_ns), gt_min(mark->end_ns, r->end_ns)};
        if (span.end_ns <= span.start_ns && mark->amount > 0)
            continue;
        gt_vector_push(&r->found, span);
        name_total *t =
            gt_map_put(r->totals, mark->label, (int64_t)(intptr_t)r->track->timeline, NULL);
        if (t->count++ == 0)
            t->name = gt_name_of(r->track, mark->label)->text;
        t->time_ns = gt_sum(t->time_ns, span.end_ns - span.start_ns);
        if (t->count == 1 || mark->amount > t->longest.mark.amount)
            t->longest = (gt_event){.track = r->track, .mark = *mark};
    }
}

/* Both are in order of their starts. */
static void unite(spans *busy, const spans *more)
{
    spans merged = {0};
    for (size_t a = 0, b = 0; a < busy->count || b < more->count;) {
        bool first = b == more->count ||
                     (a < busy->count && busy->items[a].start_ns < more->items[b].start_ns);
        gt_span next = first ? busy->items[a++] : more->items[b++];
        gt_span *last = merged.count ? gt_vector_last(&merged) : NULL;
        if (last && next.start_ns <= last->end_ns)
            last->end_ns = gt_max(last->end_ns, next.end_ns);
        else
            gt_vector_push(&merged, next);
    }
    gt_vector_free(busy);
    *busy = merged;
}

static void add_busy(gt_details *details, const gt_scene *scene, const gt_scene_part *part,
                     int64_t device, gt_span range, gt_map *totals)
{
    const gt_timeline *timeline = part->timeline;
    op_reader r = {range.start_ns - timeline->offset_ns, range.end_ns - timeline->offset_ns,
                   .totals = totals};
    spans busy = {0};
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        if (timeline->tracks.items[i].type != GT_TRACK_OPS ||
            timeline->tracks.items[i].device != device)
            continue;
        r.track = &timeline->tracks.items[i];
        r.found.count = 0;
        gt_track_walk(r.track, r.start_ns, r.end_ns, 0, read_ops, &r);
        unite(&busy, &r.found);
    }
    int64_t busy_ns = 0;
    for (size_t i = 0; i < busy.count; i++)
        busy_ns += busy.items[i].end_ns - busy.items[i].start_ns;
    if (r.track) {
        char *gpu = gt_device_name(part->trace, device);
        char *name = scene->parts.count > 1 ? gt_format("%s busy, %s", gpu, part->title)
                                            : gt_format("%s busy", gpu);
        gt_details_fact(details, name, "%s (%s)", GT_TIME(busy_ns),
                        GT_PERCENT(busy_ns, range.end_ns - range.start_ns));
        free(name);
        free(gpu);
    }
    gt_vector_free(&busy);
    gt_vector_free(&r.found);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const name_total *)a)->name, ((const name_total *)b)->name);
}

static int by_time(const void *a, const void *b)
{
    const name_total *x = a, *y = b;
    return x->time_ns != y->time_ns ? gt_compare(y->time_ns, x->time_ns) : by_name(a, b);
}

/* A template's instantiations, and a kernel in several ranks, can show the same name. Takes totals
 * in order of their names, and returns how many are left. */
static size_t join_namesakes(name_total *all, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept && by_name(&all[kept - 1], &all[i]) == 0) {
            all[kept - 1].count += all[i].count;
            all[kept - 1].time_ns = gt_sum(all[kept - 1].time_ns, all[i].time_ns);
            if (all[i].longest.mark.amount > all[kept - 1].longest.mark.amount)
                all[kept - 1].longest = all[i].longest;
        } else {
            all[kept++] = all[i];
        }
    }
    return kept;
}

static void add_entries(gt_details *details, const gt_map *totals, int64_t total_ns)
{
    GT_VECTOR(name_total) sorted = {0};
    size_t position = 0;
    for (const name_total *t; (t = gt_map_next(totals, &position, NULL)) != NULL;)
        gt_vector_push(&sorted, *t);
    gt_vector_sort(&sorted, by_name);
    sorted.count = join_namesakes(sorted.items, sorted.count);
    gt_vector_sort(&sorted, by_time);
    details->heading = "GPU work";
    for (size_t i = 0; i < sorted.count; i++) {
        const name_total *t = &sorted.items[i];
        gt_vector_push(&details->entries,
                       (gt_entry){gt_strdup(GT_TIME(t->time_ns)),
                                  gt_format("%s, %s×", t->name, GT_NUMBER(t->count)),
                                  (double)t->time_ns / (double)gt_max(1, total_ns), 0, t->longest});
    }
    gt_vector_free(&sorted);
}

typedef struct {
    gt_mark calls, hidden, other_waits, ops, migrations;
} sums;

static gt_mark *sum_for(sums *all, const gt_track *track)
{
    if (track->type == GT_TRACK_WAITS)
        return gt_track_is_hidden_wait(track) ? &all->hidden : &all->other_waits;
    return track->type == GT_TRACK_CALLS && track->level == 0 ? &all->calls
           : track->type == GT_TRACK_OPS                      ? &all->ops
           : track->type == GT_TRACK_MIGRATIONS               ? &all->migrations
                                                              : NULL;
}

static sums sum_up(const gt_scene *scene, gt_span range)
{
    sums all = {0};
    for (size_t p = 0; p < scene->parts.count; p++) {
        const gt_timeline *timeline = scene->parts.items[p]->timeline;
        for (size_t i = 0; i < timeline->tracks.count; i++) {
            gt_mark *sum = sum_for(&all, &timeline->tracks.items[i]);
            if (sum == NULL)
                continue;
            gt_mark part =
                gt_track_sum(&timeline->tracks.items[i], range.start_ns - timeline->offset_ns,
                             range.end_ns - timeline->offset_ns);
            sum->count = gt_sum(sum->count, part.count);
            sum->amount = gt_sum(sum->amount, part.amount);
        }
    }
    return all;
}

static void add_sum(gt_details *details, const char *noun, gt_mark sum)
{
    char *name = gt_format("%s %s%s", GT_NUMBER(sum.count), noun, GT_PLURAL(sum.count));
    if (sum.count)
        gt_details_fact(details, name, "%s", GT_TIME(sum.amount));
    free(name);
}

gt_details gt_details_of_range(const gt_scene *scene, int64_t start_ns, int64_t end_ns)
{
    gt_details details = {.title = gt_format("A range of %s", GT_TIME(end_ns - start_ns)),
                          .subtitle = gt_format("From %s to %s", gt_exact_time(start_ns).text,
                                                gt_exact_time(end_ns).text)};
    gt_span range = {start_ns, end_ns};
    sums all = sum_up(scene, range);
    add_sum(&details, "hidden wait", all.hidden);
    add_sum(&details, "other wait", all.other_waits);
    add_sum(&details, "CUDA call", all.calls);
    add_sum(&details, "GPU operation", all.ops);
    add_sum(&details, "migration", all.migrations);
    if (details.facts.count == 0)
        gt_details_say(&details, "No call or GPU work was recorded in it.");
    if (all.ops.count > MOST_READ) {
        gt_details_say(&details, "Pick a range with under a million GPU operations to see how busy "
                                 "each GPU was, and with what.");
        return details;
    }
    gt_map totals = GT_MAP(name_total);
    for (size_t p = 0; p < scene->parts.count; p++)
        for (size_t device = 0; device <= scene->parts.items[p]->trace->devices.count; device++)
            add_busy(&details, scene, scene->parts.items[p], (int64_t)device, range, &totals);
    add_entries(&details, &totals, all.ops.amount);
    gt_map_free(&totals);
    return details;
}
