#include "gui/scene/step_details.h"

#include <glib.h>

#include "analyzer/passes/host/step_costs.h"
#include "common/alloc.h"
#include "common/text.h"

enum {
    SMALL_SHARE_PART = 200 /* of a step: such lines of its budget are summed */
};

char *gt_budget_line_label(const gt_budget_line *line)
{
    char *place = gt_budget_place(&line->row);
    const char *link = *place == '\0'                                                      ? ""
                       : gt_text_starts(place, "from ") || gt_text_starts(place, "after ") ? " "
                                                                                           : " at ";
    char *label = gt_shown_format("%s%s%s", line->row.text ? line->row.text : "", link, place);
    free(place);
    return label;
}

char *gt_step_reason(const gt_step_list *steps, int64_t step)
{
    const gt_step_shares *shares = gt_step_list_shares(steps, step);
    bool slow = gt_step_list_is_slow(steps, step);
    gt_step_share most = slow ? gt_step_list_growth(steps, step) : (gt_step_share){0};
    for (size_t i = 0; !slow && shares && i < shares->count; i++)
        if (shares->items[i].line && shares->items[i].ns > most.ns)
            most = shares->items[i];
    if (most.line == NULL)
        return gt_strdup(step < steps->warm_up ? "warm-up" : slow ? "slow" : "");
    char *label = gt_budget_line_label(most.line);
    char *reason = slow ? gt_format("slow: %s grew by %s", label, GT_TIME(most.ns))
                        : gt_format("most is %s, %s", label, GT_TIME(most.ns));
    free(label);
    return reason;
}

char *gt_step_title(const gt_step_list *steps, int64_t step)
{
    int64_t ns = gt_step_list_ns(steps, step);
    gt_text title = {0};
    gt_text_add(&title, "Step %s: %s", GT_NUMBER(step), GT_TIME(ns));
    if (gt_step_list_is_slow(steps, step))
        gt_text_add(&title, ", %.1f times the median",
                    (double)ns / (double)steps->summary->step_ns);
    else if (step < steps->warm_up)
        gt_text_add(&title, ", in warm-up");
    return gt_text_take(&title);
}

static int by_share(const void *a, const void *b)
{
    double left = ((const gt_entry *)a)->share, right = ((const gt_entry *)b)->share;
    return (left < right) - (left > right);
}

static gt_entry entry_of(char *label, int64_t ns, int64_t step_ns, int64_t stack)
{
    return (gt_entry){.amount = gt_strdup(GT_TIME(ns)),
                      .label = label,
                      .share = (double)ns / (double)gt_max(1, step_ns),
                      .stack = stack};
}

/* The step's budget comes before the kernels of the range. */
static void add_shares(gt_details *details, const gt_step_shares *shares, int64_t step_ns)
{
    gt_details range = {0};
    int64_t rest_ns = 0, work_ns = 0;
    range.entries = details->entries;
    details->entries = (gt_details){0}.entries;
    for (const gt_step_share *share = shares->items; share < shares->items + shares->count; share++)
        if (share->line && share->ns >= step_ns / SMALL_SHARE_PART)
            gt_vector_push(&details->entries,
                           entry_of(gt_budget_line_label(share->line), share->ns, step_ns,
                                    share->line->finding ? share->line->finding->stack : 0));
        else
            rest_ns += share->ns;
    for (size_t i = 0; i < shares->count && shares->items[i].line; i++)
        if (gt_text_equal(shares->items[i].line->row.cause, "gpu-work"))
            work_ns += shares->items[i].ns;
    gt_vector_sort(&details->entries, by_share);
    if (rest_ns >= gt_max(1, step_ns / SMALL_SHARE_PART))
        gt_vector_push(&details->entries, entry_of(gt_strdup("all else"), rest_ns, step_ns, 0));
    for (size_t i = 0; i < range.entries.count; i++) {
        gt_entry entry = range.entries.items[i];
        entry.amount = gt_strdup(entry.amount);
        entry.share *= (double)work_ns / (double)gt_max(1, step_ns);
        entry.label = gt_format("On the GPU: %s", entry.label);
        gt_vector_push(&details->entries, entry);
    }
    details->heading = "Where this step goes";
    gt_details_free(&range);
}

static void add_growth(gt_details *details, const gt_step_list *steps, int64_t step)
{
    gt_step_share growth = gt_step_list_growth(steps, step);
    if (!gt_step_list_is_slow(steps, step) || growth.line == NULL)
        return;
    const gt_finding_row *finding = growth.line->finding;
    char *label = gt_budget_line_label(growth.line);
    char *sentence = gt_format("What grew: %s, by %s.", label, GT_TIME(growth.ns));
    gt_details_say(details, sentence);
    if (finding && finding->fix)
        details->fix = gt_shown(finding->fix);
    free(sentence);
    free(label);
}

void gt_details_add_step(gt_details *details, const gt_view *view)
{
    const gt_scene *scene = view->scene;
    const gt_track *track = view->selection.event.track;
    gt_span span = gt_view_selected_span(view);
    if (span.end_ns == span.start_ns || (track && track->type != GT_TRACK_STEPS))
        return;
    for (size_t i = 0; i < scene->parts.count; i++) {
        gt_scene_part *part = scene->parts.items[i];
        const gt_step_list *steps = &part->steps;
        int64_t offset_ns = part->timeline->offset_ns;
        int64_t step =
            gt_step_list_find(steps, (gt_span){span.start_ns - offset_ns, span.end_ns - offset_ns});
        if (step == GT_NONE)
            continue;
        const gt_step_shares *shares = gt_step_list_shares(steps, step);
        free(details->title);
        free(details->subtitle);
        details->title = gt_step_title(steps, step);
        details->subtitle = scene->parts.count > 1 ? gt_strdup(part->title) : NULL;
        details->part = part;
        add_growth(details, steps, step);
        if (shares)
            add_shares(details, shares, span.end_ns - span.start_ns);
        else if (step >= steps->warm_up && steps->shares.count == GT_SLOWEST_STEPS)
            gt_details_say(details, "A budget is kept only for the " G_STRINGIFY(
                                        GT_SLOWEST_STEPS) " slowest steps.");
        return;
    }
}
