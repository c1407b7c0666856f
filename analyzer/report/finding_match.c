#include "analyzer/report/finding_match.h"

#include "common/intern.h"
#include "common/number.h"
#include "common/path.h"

/* A finding of the earlier run that had no partner when the round began. */
typedef struct {
    int64_t cause, line;
    size_t index;
    /* Its own place while it is free. Once taken, a place further down and one further up. */
    size_t skip[2];
} unmatched_finding;

/* Sorted, between two ends that have no real cause and are never taken. */
typedef GT_VECTOR(unmatched_finding) unmatched_list;

enum {
    DOWN,
    UP
};

static int64_t cause_of(gt_intern *keys, const gt_finding_row *finding, bool with_lines)
{
    int64_t key[] = {
        gt_intern_string(keys, finding->kind),
        gt_intern_string(keys, finding->call),
        gt_intern_string(keys, finding->via),
        gt_intern_string(keys, finding->function),
        gt_intern_string(keys, finding->library_file),
        gt_intern_string(keys, finding->function ? NULL : gt_path_base(finding->module)),
        with_lines ? finding->line : 0,
        with_lines ? finding->library_line : 0,
    };
    return gt_intern_bytes(keys, key, sizeof key, NULL);
}

static int compare_unmatched(const void *first, const void *second)
{
    const unmatched_finding *a = first, *b = second;
    if (a->cause != b->cause)
        return a->cause < b->cause ? -1 : 1;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static size_t first_from(const unmatched_list *list, int64_t cause, int64_t line)
{
    size_t low = 0, high = list->count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_unmatched(&list->items[middle], &(unmatched_finding){cause, .line = line}) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static unmatched_finding *next_free(unmatched_list *list, size_t at, int direction)
{
    unmatched_finding *items = list->items;
    while (items[at].skip[direction] != at)
        at = items[at].skip[direction] = items[items[at].skip[direction]].skip[direction];
    return &items[at];
}

static unmatched_finding *nearest(unmatched_list *list, int64_t cause, int64_t line)
{
    size_t at = first_from(list, cause, line);
    unmatched_finding *above = next_free(list, at, UP), *below = next_free(list, at - 1, DOWN);
    if (below->cause != cause)
        return above->cause == cause ? above : NULL;
    below = next_free(list, first_from(list, cause, below->line), UP);
    if (above->cause != cause)
        return below;
    int64_t up = above->line - line, down = line - below->line;
    return up < down || (up == down && above->index < below->index) ? above : below;
}

static void match_round(gt_match_list *before, gt_match_list *after, bool with_lines)
{
    gt_intern keys = {0};
    unmatched_list list = {0};
    gt_vector_push(&list, (unmatched_finding){.cause = 0});
    gt_vector_push(&list, (unmatched_finding){.cause = INT64_MAX});
    for (size_t i = 0; i < before->count; i++) {
        const gt_finding_row *finding = before->items[i].finding;
        if (before->items[i].partner == NULL)
            gt_vector_push(&list, (unmatched_finding){cause_of(&keys, finding, with_lines),
                                                      gt_max(0, finding->line), .index = i});
    }
    gt_vector_sort(&list, compare_unmatched);
    for (size_t at = 0; at < list.count; at++)
        list.items[at].skip[DOWN] = list.items[at].skip[UP] = at;
    for (size_t i = 0; i < after->count; i++) {
        gt_finding_match *later = &after->items[i];
        unmatched_finding *found = later->partner
                                       ? NULL
                                       : nearest(&list, cause_of(&keys, later->finding, with_lines),
                                                 gt_max(0, later->finding->line));
        if (found == NULL)
            continue;
        found->skip[DOWN]--;
        found->skip[UP]++;
        later->partner = before->items[found->index].finding;
        before->items[found->index].partner = later->finding;
    }
    gt_vector_free(&list);
    gt_intern_free(&keys);
}

void gt_findings_match(gt_match_list *before, gt_match_list *after)
{
    match_round(before, after, true);
    match_round(before, after, false);
}
