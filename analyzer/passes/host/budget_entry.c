#include "analyzer/passes/host/budget_entry.h"

void gt_budget_entry_occurs(gt_budget_entry *entry, gt_span span, const gt_launch *launch)
{
    entry->count++;
    entry->graphs += launch->is_graph;
    entry->steps += launch->step != entry->last_step;
    entry->last_step = launch->step;
    entry->first_ns = gt_or(entry->first_ns, span.start_ns);
    entry->last_ns = gt_max(entry->last_ns, span.end_ns);
    gt_budget_pause pause = {span.start_ns, span.end_ns - span.start_ns, launch->step};
    if (pause.ns > entry->longest[0].ns) {
        entry->stack = launch->stack;
        entry->process = launch->process;
    }
    for (int i = GT_LONGEST_PAUSES - 1; i >= 0 && pause.ns > entry->longest[i].ns; i--) {
        if (i + 1 < GT_LONGEST_PAUSES)
            entry->longest[i + 1] = entry->longest[i];
        entry->longest[i] = pause;
    }
}

/* Boyer and Moore's majority vote, by time. */
void gt_budget_entry_vote(const gt_site **leader, int64_t *votes, const gt_site *site, int64_t ns)
{
    bool same = site && *leader ? site->place == (*leader)->place : site == *leader;
    *votes += same ? ns : -ns;
    if (*votes < 0) {
        *votes = -*votes;
        *leader = site;
    }
}
