#include "analyzer/passes/host/budget.h"

#include "analyzer/cuda/measured.h"
#include "analyzer/passes/host/budget_calls.h"
#include "analyzer/passes/host/budget_rows.h"
#include "analyzer/passes/host/communication.h"
#include "analyzer/passes/host/idle_stacks.h"
#include "analyzer/passes/host/slow_steps.h"
#include "common/alloc.h"

enum {
    /* In a longer gap, what the CPU does matters more than the synchronize that it follows. */
    AFTER_SYNCHRONIZE_NS = 1000000,
};

typedef struct {
    gt_gpu_ends ends;
    int64_t copies; /* the entry of the copy that ends last */
    int64_t busy_ns, exposed_ns;
    gt_launch last;
    /* How far ahead the CPU would be without the hidden waits: by those among the GPU's latest
     * operations, and by those before. It cannot get further ahead than the launch queue is deep.
     */
    int64_t lead_ns[2], operations;
    gt_finding *last_wait;
    int64_t waiting_process;
} gpu_budget;

struct gt_budget {
    gt_run *run;
    gt_budget_entries entries;
    gt_sampled *sampled;
    gt_pauses *pauses;
    gt_budget_calls *calls;
    gt_communication *communication;
    gt_idle_stacks *stacks;
    gt_span work;   /* from the first operation's start to the last one's end */
    gt_map tunings; /* by place and step: it compiles there, with this wait or with NULL */
    int64_t queued; /* an entry */
    GT_VECTOR(int64_t) in_gap; /* the entries that have time in the gap in hand */
    gpu_budget *gpus;
};

gt_budget *gt_budget_new(gt_run *run)
{
    const gt_trace *trace = run->trace;
    gt_budget *budget = GT_NEW(gt_budget);
    budget->run = run;
    gt_budget_entries_init(&budget->entries, run);
    budget->sampled = gt_sampled_new(&budget->entries);
    budget->pauses = gt_pauses_new(&budget->entries, budget->sampled);
    budget->calls = gt_budget_calls_new(&budget->entries, budget->pauses);
    budget->communication = gt_communication_new(&budget->entries);
    if (budget->communication)
        budget->entries.communicating =
            gt_budget_entries_find(&budget->entries, GT_SPENT_COMMUNICATING, NULL, 0);
    budget->stacks = gt_idle_stacks_new(&budget->entries);
    budget->work = (gt_span){INT64_MAX, INT64_MIN};
    budget->tunings = GT_MAP(const gt_finding *);
    budget->queued = gt_budget_entries_find(&budget->entries, GT_SPENT_QUEUED, NULL, 0);
    budget->gpus = gt_alloc(trace->devices.count + 1, sizeof *budget->gpus);
    for (size_t i = 0; i <= trace->devices.count; i++)
        budget->gpus[i].ends = GT_GPU_UNUSED;
    return budget;
}

void gt_budget_free(gt_budget *budget)
{
    gt_communication_free(budget->communication);
    gt_idle_stacks_free(budget->stacks);
    gt_budget_calls_free(budget->calls);
    gt_pauses_free(budget->pauses);
    gt_sampled_free(budget->sampled);
    gt_budget_entries_free(&budget->entries);
    gt_map_free(&budget->tunings);
    gt_vector_free(&budget->in_gap);
    free(budget->gpus);
    free(budget);
}

static gt_budget_entry *entry_at(const gt_budget *budget, int64_t id)
{
    return &budget->entries.list.items[id];
}

static int64_t in_window(const gt_budget *budget, gt_span span)
{
    return gt_budget_entries_covered(&budget->entries, span);
}

/* Returns how much of the span lies in the window. */
static int64_t book(gt_budget *budget, int64_t entry, gt_span span)
{
    int64_t ns = in_window(budget, span);
    gt_budget_entries_book(&budget->entries, entry, span, ns);
    return ns;
}

/* Likewise for time in which the GPU idles before the work of `next`. */
static int64_t book_idle(gt_budget *budget, int64_t entry, gt_span span, int64_t sampled_stack,
                         const gt_launch *next)
{
    int64_t ns = book(budget, entry, span);
    gt_idle_stacks_add(budget->stacks, entry, span, ns, sampled_stack, next);
    return ns;
}

/* A step's time may be booked as soon as the feed has moved on from it. */
static void follow_steps(gt_budget *budget)
{
    const gt_run *run = budget->run;
    if (run->ended_step && run->window == GT_WINDOW_STEPS &&
        run->ended_step->number > run->summary.warm_up_steps)
        gt_step_costs_end_step(&budget->entries.steps, run->ended_step);
}

gt_launch gt_budget_take_call(gt_budget *budget, const gt_call *call)
{
    follow_steps(budget);
    gt_launch launch = gt_budget_calls_take(budget->calls, call);
    const gt_finding *wait = call->stall ? call->stall->finding : NULL;
    if (launch.site && wait && gt_text_equal(wait->cause, GT_CAUSE_AUTOTUNE))
        *(const gt_finding **)gt_map_put(&budget->tunings, launch.site->place, budget->run->step,
                                         NULL) = wait;
    return launch;
}

void gt_budget_take_range(gt_budget *budget, const gt_time_range_row *range)
{
    follow_steps(budget);
    gt_pauses_take_range(budget->pauses, range);
}

void gt_budget_take_migration(gt_budget *budget, const gt_migration_row *migration)
{
    if (migration->duration_ns > 0 && migration->cause != GT_CAUSE_PREFETCH)
        gt_pauses_take_stretch(
            budget->pauses, migration->process, 0,
            (gt_stretch){
                {migration->start_ns, migration->start_ns + migration->duration_ns},
                GT_SPENT_MIGRATING,
                .entry = gt_budget_entries_find(&budget->entries, GT_SPENT_MIGRATING, NULL, 0)});
}

/* No pause that is still to be explained begins before the last launch that a GPU has come to. */
static int64_t earliest_needed(const gt_budget *budget)
{
    int64_t needed_ns = INT64_MAX;
    for (size_t i = 0; i <= budget->run->trace->devices.count; i++)
        if (budget->gpus[i].operations)
            needed_ns = gt_min(needed_ns, budget->gpus[i].last.pause_start_ns);
    return gt_max(needed_ns == INT64_MAX ? 0 : needed_ns,
                  budget->entries.window_count ? budget->entries.window->start_ns : 0);
}

void gt_budget_take_sample(gt_budget *budget, const gt_host_sample_row *sample)
{
    gt_sampled_take(budget->sampled, sample, earliest_needed(budget));
}

static void book_work_until(gt_budget *budget, gpu_budget *gpu, int64_t time_ns)
{
    budget->entries.idle_stream = GT_NONE;
    gt_gpu_split split = gt_gpu_split_until(&gpu->ends, time_ns);
    gpu->busy_ns += book(budget, 0, split.work);
    gpu->busy_ns += book(budget, gpu->copies, split.copy);
    gpu->exposed_ns += book(budget, budget->entries.communicating, split.exposed);
    gt_communication_take_time(budget->communication, (size_t)(gpu - budget->gpus), &split);
}

static void count_collective(gt_budget *budget, gt_span work, const gt_launch *launch)
{
    gt_budget_entry *entry = entry_at(budget, budget->entries.communicating);
    int64_t ns = in_window(budget, work);
    if (ns == 0)
        return;
    gt_budget_entry_occurs(entry, work, launch);
    gt_budget_entry_vote(&entry->site, &entry->votes, launch->site, ns);
}

void gt_budget_book_work(gt_budget *budget, size_t gpu_id, gt_span work, const gt_launch *launch)
{
    gpu_budget *gpu = &budget->gpus[gpu_id];
    book_work_until(budget, gpu, work.start_ns);
    gt_communication_take_op(budget->communication, gpu_id, work, launch);
    /* An operation that seems to start before its launch may come late. */
    work.start_ns = gpu->ends.split_ns;
    if (launch->collective) {
        gpu->ends.collective_end_ns = gt_max(gpu->ends.collective_end_ns, work.end_ns);
        count_collective(budget, work, launch);
    } else if (launch->copies == 0) {
        gpu->ends.work_end_ns = gt_max(gpu->ends.work_end_ns, work.end_ns);
    } else if (work.end_ns > gpu->ends.copy_end_ns) {
        gpu->ends.copy_end_ns = work.end_ns;
        gpu->copies = launch->copies;
    }
    gpu->last = *launch;
    if (++gpu->operations % (GT_LAUNCH_QUEUE_DEPTH / 2) == 0) {
        gpu->lead_ns[1] = gpu->lead_ns[0];
        gpu->lead_ns[0] = 0;
    }
    budget->work.start_ns = gt_min(budget->work.start_ns, work.start_ns);
    budget->work.end_ns = gt_max(budget->work.end_ns, work.end_ns);
}

bool gt_budget_wants(const gt_budget *budget, gt_span gap)
{
    const gt_run *run = budget->run;
    if (run->window == GT_WINDOW_GPU_WORK)
        return gap.start_ns > -GT_TIME_LIMIT;
    int64_t ns = in_window(budget, gap);
    return ns > 0 && ns < run->summary.window_ns;
}

static bool can_go(const gt_finding *wait)
{
    return wait->row.hidden && !wait->unavoidable;
}

void gt_budget_open_wait(gt_budget *budget, size_t gpu_id, gt_finding *wait, int64_t process,
                         int64_t blocked_ns)
{
    gpu_budget *gpu = &budget->gpus[gpu_id];
    if (!can_go(wait) || process != gpu->waiting_process)
        gpu->lead_ns[0] = gpu->lead_ns[1] = 0;
    gpu->waiting_process = process;
    gpu->last_wait = wait;
    gpu->lead_ns[0] = gt_sum(gpu->lead_ns[0], can_go(wait) ? blocked_ns : 0);
}

/* Returns how much of that time the lead covered. */
static int64_t spend_lead(gpu_budget *gpu, int64_t ns)
{
    int64_t spent_ns = 0;
    for (int i = 1; i >= 0; i--) {
        int64_t part_ns = gt_min(gpu->lead_ns[i], ns - spent_ns);
        gpu->lead_ns[i] -= part_ns;
        spent_ns += part_ns;
    }
    return spent_ns;
}

static int64_t entry_of_wait(gt_budget *budget, gt_finding *wait)
{
    int64_t id = gt_budget_entries_find(&budget->entries, GT_SPENT_AFTER_WAIT, NULL, wait->row.id);
    entry_at(budget, id)->finding = wait;
    return id;
}

static void book_piece(gt_budget *budget, gpu_budget *gpu, const gt_piece *piece, gt_span part,
                       const gt_launch *next)
{
    int64_t ns = in_window(budget, part), id = piece->entry;
    if (ns == 0)
        return;
    if (piece->is_stretch) {
        entry_at(budget, id)->idle_ns += book_idle(budget, id, part, piece->sample.stack, next);
        return;
    }
    /* Several waits in a row hold the CPU back by their sum. */
    int64_t held_ns = next->process == gpu->waiting_process ? spend_lead(gpu, ns) : 0;
    if (held_ns) {
        int64_t wait = entry_of_wait(budget, gpu->last_wait);
        gt_span held = {part.start_ns, part.start_ns + held_ns};
        gt_budget_entries_book(&budget->entries, wait, held, held_ns);
        gt_idle_stacks_add(budget->stacks, wait, held, held_ns, 0, next);
    }
    if ((ns -= held_ns) == 0)
        return;
    if (id == 0 && next->copies) {
        entry_at(budget, id = next->copies)->idle_ns += ns;
    } else {
        id = id ? id : gt_budget_entries_find(&budget->entries, GT_SPENT_LAUNCHING, next->site, 0);
        if (entry_at(budget, id)->gap_ns == 0)
            gt_vector_push(&budget->in_gap, id);
        entry_at(budget, id)->gap_ns += ns;
    }
    gt_budget_entries_book(&budget->entries, id, part, ns);
    gt_idle_stacks_add(budget->stacks, id, part, ns, piece->sample.stack, next);
}

/* A line that compiles or autotunes in a step does its other host work there for the same reason.
 */
static void end_step(gt_budget *budget, gt_budget_entry *entry)
{
    const gt_finding **wait =
        entry->site && entry->step_ns
            ? gt_map_find(&budget->tunings, entry->site->place, entry->last_step)
            : NULL;
    if (wait) {
        entry->tuning = *wait ? *wait : entry->tuning;
        entry->tuning_ns += entry->step_ns;
    }
    entry->step_ns = 0;
}

static void note_compiling(gt_budget *budget, const gt_piece *piece, const gt_launch *next)
{
    gt_spent how = entry_at(budget, piece->entry)->how;
    const gt_site *site = piece->line ? piece->line : next->site;
    if (site &&
        (how == GT_SPENT_COMPILING ||
         (how == GT_SPENT_ON_HOST &&
          gt_tasks_of_stack(budget->run->tasks, next->task_stack)->task == GT_TASK_COMPILE)))
        (void)gt_map_put(&budget->tunings, site->place, next->step, NULL);
}

/* Each entry that has time in the gap occurs once. */
static void count_gap(gt_budget *budget, gt_span gap, const gt_launch *next)
{
    for (size_t i = 0; i < budget->in_gap.count; i++) {
        gt_budget_entry *entry = entry_at(budget, budget->in_gap.items[i]);
        if (entry->how == GT_SPENT_ON_HOST)
            gt_budget_entry_vote(&entry->site_before, &entry->votes, next->site_before,
                                 entry->gap_ns);
        if (entry->how != GT_SPENT_LAUNCHING) {
            if (next->step != entry->last_step)
                end_step(budget, entry);
            entry->step_ns += entry->gap_ns;
        }
        gt_budget_entry_occurs(entry, (gt_span){gap.end_ns - entry->gap_ns, gap.end_ns}, next);
        entry->gap_ns = 0;
    }
    budget->in_gap.count = 0;
}

void gt_budget_book_gap(gt_budget *budget, size_t gpu_id, gt_span gap, const gt_claim *claims,
                        size_t claim_count, const gt_launch *next)
{
    gpu_budget *gpu = &budget->gpus[gpu_id];
    gt_communication_turn_to(budget->communication, gpu_id);
    if (gap.end_ns <= gap.start_ns)
        return;
    book_work_until(budget, gpu, gap.start_ns);
    budget->entries.idle_stream = next->stream;
    const gt_pieces *pieces = gt_pauses_explain(budget->pauses, gap, next);
    bool is_long = gap.end_ns - gap.start_ns > AFTER_SYNCHRONIZE_NS;
    for (const gt_piece *piece = pieces->items; piece < pieces->items + pieces->count; piece++) {
        gt_span rest = piece->span;
        bool is_own_cause = is_long && piece->sample.state && piece->sample.state != GT_THREAD_CUDA;
        note_compiling(budget, piece, next);
        for (size_t i = 0; i < claim_count; i++) {
            gt_span part = {gt_max(rest.start_ns, claims[i].span.start_ns),
                            gt_min(rest.end_ns, claims[i].span.end_ns)};
            if (part.end_ns <= part.start_ns || (is_own_cause && !can_go(claims[i].wait)))
                continue;
            book_piece(budget, gpu, piece, (gt_span){rest.start_ns, part.start_ns}, next);
            spend_lead(gpu, part.end_ns - part.start_ns);
            book_idle(budget, entry_of_wait(budget, claims[i].wait), part, 0, next);
            rest.start_ns = part.end_ns;
        }
        book_piece(budget, gpu, piece, rest, next);
    }
    count_gap(budget, gap, next);
}

void gt_budget_book_queued(gt_budget *budget, size_t gpu_id, gt_span span, const gt_launch *next)
{
    /* Steps take their costs in order of time. */
    if (span.end_ns > span.start_ns)
        book_work_until(budget, &budget->gpus[gpu_id], span.start_ns);
    budget->entries.idle_stream = next->stream;
    /* Only a copy's own call holds back work that is queued. */
    if (!next->copies || span.end_ns <= span.start_ns) {
        book_idle(budget, budget->queued, span, 0, next);
        return;
    }
    const gt_pieces *pieces = gt_pauses_explain_queued(budget->pauses, span, next);
    for (const gt_piece *piece = pieces->items; piece < pieces->items + pieces->count; piece++) {
        int64_t id = piece->entry ? piece->entry : budget->queued;
        entry_at(budget, id)->idle_ns += book_idle(budget, id, piece->span, 0, next);
    }
}

void gt_budget_finish(gt_budget *budget)
{
    gt_run *run = budget->run;
    gt_summary_row *summary = &run->summary;
    int64_t gpus = 0, busy_ns = 0, exposed_ns = 0;
    follow_steps(budget);
    for (gpu_budget *gpu = budget->gpus; gpu <= budget->gpus + run->trace->devices.count; gpu++) {
        gt_span tail = {gt_gpu_busy_until(&gpu->ends), GT_TIME_LIMIT};
        book_work_until(budget, gpu, tail.start_ns);
        bool is_used = gpu->busy_ns > 0 || gpu->exposed_ns > 0;
        gpus += is_used;
        exposed_ns = gt_sum(exposed_ns, gpu->exposed_ns);
        busy_ns = gt_sum(busy_ns, gpu->busy_ns);
        if (!is_used || run->window == GT_WINDOW_GPU_WORK)
            continue;
        gt_launch after = gpu->last;
        after.site_before = after.site;
        after.copies = 0;
        after.range = after.task_stack = 0;
        after.pause_start_ns = tail.start_ns;
        tail.end_ns = budget->entries.window[budget->entries.window_count - 1].end_ns;
        gt_budget_book_gap(budget, (size_t)(gpu - budget->gpus), tail, NULL, 0, &after);
    }
    for (size_t i = 0; i < budget->entries.list.count; i++)
        end_step(budget, entry_at(budget, (int64_t)i));
    if (run->window == GT_WINDOW_GPU_WORK) {
        summary->window_ns = in_window(budget, budget->work);
        summary->window_start_ns = summary->window_ns ? budget->work.start_ns : GT_NONE;
    }
    summary->window_gpus = gpus;
    summary->window_busy_ns = gpus ? busy_ns / gpus : 0;
    summary->window_exposed_ns = gpus ? exposed_ns / gpus : 0;
    gt_budget_rows_store(&budget->entries, budget->sampled, gpus);
    gt_idle_stacks_finish(budget->stacks);
    gt_communication_finish(budget->communication);
    gt_slow_steps_find(&budget->entries, gpus);
}
