#include "analyzer/passes/host/idle_stacks.h"

#include "analyzer/passes/flame_log.h"
#include "common/alloc.h"

struct gt_idle_stacks {
    const gt_budget_entries *entries;
    gt_flame_log *log;
    GT_VECTOR(int64_t) causes; /* by entry: its path, or 0 */
};

gt_idle_stacks *gt_idle_stacks_new(const gt_budget_entries *entries)
{
    gt_idle_stacks *stacks = GT_NEW(gt_idle_stacks);
    stacks->entries = entries;
    stacks->log = gt_flame_log_new(entries->run, GT_FLAME_LOG_IDLE);
    return stacks;
}

void gt_idle_stacks_free(gt_idle_stacks *stacks)
{
    gt_flame_log_free(stacks->log);
    gt_vector_free(&stacks->causes);
    free(stacks);
}

static int64_t path_of_cause(gt_idle_stacks *stacks, int64_t entry)
{
    gt_flame_path_row *added;
    while (stacks->causes.count <= (size_t)entry)
        gt_vector_push(&stacks->causes, 0);
    if (stacks->causes.items[entry] == 0)
        stacks->causes.items[entry] =
            gt_flame_log_path(stacks->log, 0, GT_FLAME_CAUSE, entry, &added);
    return stacks->causes.items[entry];
}

void gt_idle_stacks_add(gt_idle_stacks *stacks, int64_t entry, gt_span span, int64_t ns,
                        int64_t sampled, const gt_launch *next)
{
    if (ns <= 0)
        return;
    const gt_budget_entries *entries = stacks->entries;
    const gt_budget_entry *cause = &entries->list.items[entry];
    const gt_site *site = next->site;
    int64_t stack = next->stack;
    if (cause->how == GT_SPENT_AFTER_WAIT) {
        site = cause->finding->site;
        stack = cause->finding->row.stack;
    } else if (sampled) {
        site = NULL;
        stack = sampled;
    } else if (cause->how == GT_SPENT_QUEUED || cause->how == GT_SPENT_MIGRATING) {
        /* The host is not to blame. */
        site = NULL;
        stack = 0;
    } else if (cause->site && (site == NULL || cause->site->place != site->place)) {
        site = cause->site;
        stack = gt_sites_of_stack(entries->run->sites, cause->stack)->place == site->place
                    ? cause->stack
                    : 0;
    }
    /* Without a sample, the line of the next launch is only where the pause ended. */
    bool is_before = cause->how == GT_SPENT_ON_HOST && !sampled;
    int64_t path =
        gt_flame_log_stack(stacks->log, path_of_cause(stacks, entry), site,
                           is_before ? gt_sites_user_stack(entries->run->sites, stack) : stack);
    gt_flame_path_row *added = NULL;
    if (is_before)
        path = gt_flame_log_path(stacks->log, path, GT_FLAME_GROUP, 0, &added);
    if (added)
        added->name = "[before this point; not sampled]";
    int64_t end_ns = gt_min(span.end_ns, entries->window[entries->window_count - 1].end_ns);
    gt_flame_log_add(stacks->log, path, (gt_span){end_ns - ns, end_ns});
}

void gt_idle_stacks_finish(gt_idle_stacks *stacks)
{
    for (size_t id = 0; id < stacks->causes.count; id++) {
        const gt_budget_entry *entry =
            &stacks->entries->list.items[gt_budget_entries_root(stacks->entries, (int64_t)id)];
        if (stacks->causes.items[id])
            gt_flame_log_row(stacks->log, stacks->causes.items[id])->name =
                entry->how == GT_SPENT_COPYING ? "idle during a copy's call"
                : entry->text                  ? entry->text
                                               : "unexplained";
    }
    gt_flame_log_finish(stacks->log);
}
