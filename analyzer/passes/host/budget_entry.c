#include "analyzer/passes/host/budget_entry.h"

#include <string.h>

#include "common/alloc.h"

enum {
    /* Replay holds a dozen copies of the cuts. */
    MOST_CUTS = 1 << 18,
    LOG_MEMORY_BYTES = 4 << 20,
    /* Any two kernels have a shorter gap between them, which is not worth a label. */
    LEAST_QUEUED_NS = 20000,
};

typedef struct {
    int64_t stack, ns;
} line_example;

void gt_budget_entries_init(gt_budget_entries *entries, gt_run *run)
{
    *entries = (gt_budget_entries){run, .ids = GT_MAP(int64_t), .tallies = GT_MAP(int64_t)};
    entries->examples = GT_MAP(line_example);
    entries->idle_stream = GT_NONE;
    entries->idle_log = gt_record_file_new(LOG_MEMORY_BYTES);
    entries->window = gt_run_window(run, &entries->window_count);
    gt_budget_entries_find(entries, GT_SPENT_WORKING, NULL, 0);
}

void gt_budget_entries_free(gt_budget_entries *entries)
{
    for (size_t id = 0; id < entries->list.count; id++)
        gt_vector_free(&entries->list.items[id].cuts);
    gt_vector_free(&entries->list);
    gt_map_free(&entries->ids);
    gt_map_free(&entries->tallies);
    gt_map_free(&entries->examples);
    gt_record_file_free(entries->idle_log);
    gt_step_costs_free(&entries->steps);
}

int64_t gt_budget_entries_root(const gt_budget_entries *entries, int64_t id)
{
    while (entries->list.items[id].merged_into)
        id = entries->list.items[id].merged_into;
    return id;
}

int64_t gt_budget_entries_find(gt_budget_entries *entries, gt_spent how, const gt_site *site,
                               int64_t detail)
{
    bool added;
    int64_t *id = gt_map_put(&entries->ids, (site ? site->place + 1 : 0) * GT_SPENT_COUNT + how,
                             detail, &added);
    if (added) {
        *id = (int64_t)entries->list.count;
        gt_vector_push(&entries->list,
                       (gt_budget_entry){how, site, .framework = site ? site->framework : NULL,
                                         .first_ns = GT_NONE, .last_ns = GT_NONE,
                                         .last_step = GT_NONE, .has_all_cuts = true});
    }
    return *id = gt_budget_entries_root(entries, *id);
}

static void add_pause(gt_budget_entry *entry, gt_budget_pause pause)
{
    for (int i = GT_LONGEST_PAUSES - 1; i >= 0 && pause.ns > entry->longest[i].ns; i--) {
        if (i + 1 < GT_LONGEST_PAUSES)
            entry->longest[i + 1] = entry->longest[i];
        entry->longest[i] = pause;
    }
}

/* Pauses of one step become one, since both entries were part of the same work. */
static void merge_pauses(gt_budget_entry *kept, const gt_budget_entry *gone)
{
    gt_budget_pause pauses[2 * GT_LONGEST_PAUSES];
    for (int i = 0; i < GT_LONGEST_PAUSES; i++) {
        pauses[i] = kept->longest[i];
        pauses[GT_LONGEST_PAUSES + i] = gone->longest[i];
        kept->longest[i] = (gt_budget_pause){0};
    }
    for (int i = 0; i < 2 * GT_LONGEST_PAUSES; i++) {
        for (int later = GT_LONGEST_PAUSES; i < GT_LONGEST_PAUSES && later < 2 * GT_LONGEST_PAUSES;
             later++)
            if (pauses[i].ns && pauses[i].step && pauses[later].step == pauses[i].step) {
                pauses[i].ns += pauses[later].ns;
                pauses[later].ns = 0;
            }
        add_pause(kept, pauses[i]);
    }
}

void gt_budget_entries_merge(gt_budget_entries *entries, int64_t into, int64_t from)
{
    gt_budget_entry *kept = &entries->list.items[into], *gone = &entries->list.items[from];
    if (kept == gone)
        return;
    if (gone->longest->ns > kept->longest->ns) {
        kept->stack = gone->stack;
        kept->process = gone->process;
    }
    merge_pauses(kept, gone);
    kept->ns += gone->ns;
    kept->sampled_ns += gone->sampled_ns;
    kept->tuning_ns += gone->tuning_ns;
    kept->subject = kept->subject ? kept->subject : gone->subject;
    kept->tuning = kept->tuning ? kept->tuning : gone->tuning;
    kept->count = kept->count ? kept->count : gone->count;
    kept->steps = gt_max(kept->steps, gone->steps);
    kept->first_ns =
        gt_min(gt_or(kept->first_ns, gone->first_ns), gt_or(gone->first_ns, kept->first_ns));
    kept->last_ns = gt_max(kept->last_ns, gone->last_ns);
    kept->has_all_cuts &= gone->has_all_cuts;
    for (size_t i = 0; i < gone->cuts.count; i++)
        gt_vector_push(&kept->cuts, gone->cuts.items[i]);
    gt_vector_free(&gone->cuts);
    gone->ns = gone->sampled_ns = 0;
    gone->merged_into = into;
}

int64_t gt_budget_entries_covered(const gt_budget_entries *entries, gt_span span)
{
    if (span.end_ns <= span.start_ns)
        return 0;
    return gt_spans_overlap(entries->window, entries->window_count, span);
}

/* The launching of all sites counts as one. A newcomer takes the place of the smallest. */
static void add_to_lead_up(gt_budget_entries *entries, int64_t id, int64_t ns)
{
    const gt_budget_entry *list = entries->list.items;
    gt_step_cost *costs = entries->lead_up->costs, *smallest = costs;
    for (gt_step_cost *cost = costs; cost < costs + GT_COUNT(entries->lead_up->costs); cost++) {
        if (cost->entry == id ||
            (list[id].how == GT_SPENT_LAUNCHING && list[cost->entry].how == GT_SPENT_LAUNCHING)) {
            cost->ns += ns;
            return;
        }
        smallest = cost->ns < smallest->ns ? cost : smallest;
    }
    if (ns > smallest->ns)
        *smallest = (gt_step_cost){id, ns};
}

gt_step_cost gt_lead_up_take(gt_lead_up *lead_up)
{
    gt_step_cost most = {0};
    for (size_t i = 0; i < GT_COUNT(lead_up->costs); i++)
        most = lead_up->costs[i].ns > most.ns ? lead_up->costs[i] : most;
    *lead_up = (gt_lead_up){0};
    return most;
}

const gt_site *gt_budget_entry_site(const gt_budget_entry *entry)
{
    return entry->finding                     ? entry->finding->site
           : entry->how == GT_SPENT_LAUNCHING ? NULL
                                              : entry->site;
}

static void log_idle(gt_budget_entries *entries, int64_t id, gt_span span, int64_t ns)
{
    if (entries->idle_stream == GT_NONE || entries->run->out == NULL ||
        (entries->list.items[id].how == GT_SPENT_QUEUED && ns < LEAST_QUEUED_NS))
        return;
    gt_idle_piece piece = {id, entries->idle_stream,
                           gt_min(span.end_ns, entries->window[entries->window_count - 1].end_ns),
                           ns};
    gt_record_file_put(entries->idle_log, &piece, sizeof piece);
}

void gt_budget_entries_book(gt_budget_entries *entries, int64_t id, gt_span span, int64_t ns)
{
    if (ns <= 0)
        return;
    entries->list.items[id].ns += ns;
    log_idle(entries, id, span, ns);
    if (entries->lead_up && entries->list.items[id].how >= GT_SPENT_AFTER_WAIT)
        add_to_lead_up(entries, id, ns);
    if (entries->run->window != GT_WINDOW_STEPS)
        return;
    span.end_ns = gt_min(span.end_ns, entries->window->end_ns);
    gt_step_costs_add(&entries->steps, id, span, ns);
}

/* The entry with most cuts has the shortest, for which replay adds least. */
static void drop_most_cuts(gt_budget_entries *entries)
{
    gt_budget_entry *most = entries->list.items;
    for (size_t id = 1; id < entries->list.count; id++)
        if (entries->list.items[id].cuts.count > most->cuts.count)
            most = &entries->list.items[id];
    entries->cuts -= (int64_t)most->cuts.count;
    most->has_all_cuts = false;
    gt_vector_free(&most->cuts);
}

void gt_budget_entries_cut(gt_budget_entries *entries, int64_t id, int64_t process, gt_span span)
{
    gt_budget_entry *entry = &entries->list.items[id];
    if (!entry->has_all_cuts || gt_budget_entries_covered(entries, span) == 0)
        return;
    span.start_ns = gt_max(span.start_ns, entries->window->start_ns);
    gt_cut *last = entry->cuts.count ? gt_vector_last(&entry->cuts) : NULL;
    if (last && last->process == process && last->start_ns <= span.start_ns &&
        span.start_ns <= last->end_ns) {
        last->end_ns = gt_max(last->end_ns, span.end_ns);
        return;
    }
    gt_vector_push(&entry->cuts, (gt_cut){process, span.start_ns, span.end_ns});
    if (++entries->cuts > MOST_CUTS)
        drop_most_cuts(entries);
}

void gt_budget_entries_tally(gt_budget_entries *entries, int64_t id, gt_tally tally,
                             const void *what, int64_t ns)
{
    if (what && ns > 0)
        *(int64_t *)gt_map_put(&entries->tallies, id * GT_TALLIES + tally, (intptr_t)what, NULL) +=
            ns;
}

void gt_budget_entries_tally_line(gt_budget_entries *entries, int64_t id, const gt_site *line,
                                  int64_t stack, int64_t ns)
{
    gt_budget_entries_tally(entries, id, GT_TALLY_LINE, line, ns);
    line_example *example = gt_map_put(&entries->examples, id, (intptr_t)line, NULL);
    if (ns > example->ns)
        *example = (line_example){stack, ns};
}

/* A finding's stack must show the line that the finding names. */
static void take_leading_examples(gt_budget_entries *entries)
{
    for (size_t id = 0; id < entries->list.count; id++)
        entries->list.items[id].sample_ns = 0;
    size_t position = 0;
    int64_t key[2];
    for (const line_example *example;
         (example = gt_map_next(&entries->examples, &position, key)) != NULL;) {
        gt_budget_entry *entry = &entries->list.items[gt_budget_entries_root(entries, key[0])];
        if (key[1] == (intptr_t)entry->leaders[GT_TALLY_LINE].what &&
            (example->ns > entry->sample_ns ||
             (example->ns == entry->sample_ns && example->stack < entry->sample_stack))) {
            entry->sample_stack = example->stack;
            entry->sample_ns = example->ns;
        }
    }
}

/* A map's order follows addresses, so ties are broken by the things themselves. */
static bool leads(gt_tally tally, gt_leader one, gt_leader other)
{
    if (one.ns != other.ns)
        return one.ns > other.ns;
    if (tally == GT_TALLY_LINE)
        return ((const gt_site *)one.what)->id < ((const gt_site *)other.what)->id;
    return strcmp(one.what, other.what) < 0;
}

void gt_budget_entries_elect(gt_budget_entries *entries)
{
    gt_map sums = GT_MAP(int64_t);
    size_t position = 0;
    int64_t key[2];
    for (const int64_t *ns; (ns = gt_map_next(&entries->tallies, &position, key)) != NULL;) {
        int64_t id = gt_budget_entries_root(entries, key[0] / GT_TALLIES);
        gt_tally tally = (gt_tally)(key[0] % GT_TALLIES);
        int64_t *sum = gt_map_put(&sums, id * GT_TALLIES + tally, key[1], NULL);
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the key was made from this pointer */
        gt_leader candidate = {(const void *)(intptr_t)key[1], *sum += *ns};
        gt_leader *leader = &entries->list.items[id].leaders[tally];
        if (leads(tally, candidate, *leader))
            *leader = candidate;
    }
    gt_map_free(&sums);
    take_leading_examples(entries);
}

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
    add_pause(entry, pause);
}

void gt_budget_entry_average(gt_budget_entry *entry, int64_t gpus)
{
    int64_t *const times[] = {&entry->ns,         &entry->idle_ns,       &entry->sampled_ns,
                              &entry->restart_ns, &entry->fetch_ns,      &entry->worker_ns,
                              &entry->busy_ns,    &entry->first_batch_ns};
    for (size_t i = 0; i < GT_COUNT(times); i++)
        *times[i] /= gpus;
    for (int tally = 0; tally < GT_TALLIES; tally++)
        entry->leaders[tally].ns /= gpus;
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
