#include "analyzer/passes/host/budget.h"

#include <string.h>

#include "analyzer/cuda/measured.h"
#include "analyzer/passes/host/budget_rows.h"
#include "analyzer/passes/host/stretches.h"
#include "common/alloc.h"

enum {
    /* A framework's own code may take this long between two launches from one line. */
    LIBRARY_PAUSE_NS = 500000,
    SLOW_CALL_NS = 20000,
};

typedef struct {
    gt_stretch_list stretches;
    const gt_site *last_site;
    int64_t downloaded_bytes, download_step; /* of its last GPU work, if that was a download */
} process_budget;

typedef struct {
    int64_t booked_ns; /* its work is booked up to here */
    int64_t work_end_ns, copy_end_ns, copies;
    int64_t busy_ns;
    gt_launch last;
    /* How far ahead the CPU would be without the hidden waits: by those among the GPU's latest
     * operations, and by those before. It cannot get further ahead than the launch queue is deep.
     */
    int64_t lead_ns[2], operations;
    gt_finding *last_wait;
    int64_t waiting_process;
} gpu_budget;

typedef struct {
    bool known, compiles;
    const gt_framework *loader;
} range_meaning;

struct gt_budget {
    gt_run *run;
    const gt_span *window;
    size_t window_count;
    gt_span work; /* from the first operation's start to the last one's end */
    GT_VECTOR(gt_budget_entry) entries;
    gt_map entry_of;
    gt_map tunings;          /* by place and step: a wait for autotuning */
    int64_t working, queued; /* entries */
    gpu_budget *gpus;
    process_budget *processes;
    gt_stretch_list *threads;
    range_meaning *ranges; /* by string id */
};

/* `detail` tells apart the entries of one kind at one place. */
static int64_t entry_for(gt_budget *budget, gt_spent how, const gt_site *site, int64_t detail)
{
    bool added;
    int64_t *id =
        gt_map_put(&budget->entry_of, (site ? site->place + 1 : 0) * 16 + how, detail, &added);
    if (added) {
        *id = (int64_t)budget->entries.count;
        gt_vector_push(&budget->entries,
                       (gt_budget_entry){how, site, .framework = site ? site->framework : NULL,
                                         .first_ns = GT_NONE, .last_ns = GT_NONE,
                                         .last_step = GT_NONE});
    }
    return *id;
}

gt_budget *gt_budget_new(gt_run *run)
{
    const gt_trace *trace = run->trace;
    gt_budget *budget = GT_NEW(gt_budget);
    budget->run = run;
    budget->window = gt_run_window(run, &budget->window_count);
    budget->work = (gt_span){INT64_MAX, INT64_MIN};
    budget->entry_of = GT_MAP(int64_t);
    budget->tunings = GT_MAP(const gt_finding *);
    budget->working = entry_for(budget, GT_SPENT_WORKING, NULL, 0);
    budget->queued = entry_for(budget, GT_SPENT_QUEUED, NULL, 0);
    budget->gpus = gt_alloc(trace->devices.count + 1, sizeof *budget->gpus);
    for (size_t i = 0; i <= trace->devices.count; i++)
        budget->gpus[i] = (gpu_budget){GT_NONE, GT_NONE, .copy_end_ns = GT_NONE};
    budget->processes = gt_alloc(trace->processes.count + 1, sizeof *budget->processes);
    budget->threads = gt_alloc(trace->threads.count + 1, sizeof *budget->threads);
    budget->ranges = gt_alloc(trace->strings.count + 1, sizeof *budget->ranges);
    return budget;
}

void gt_budget_free(gt_budget *budget)
{
    const gt_trace *trace = budget->run->trace;
    for (size_t i = 0; i <= trace->processes.count; i++)
        gt_vector_free(&budget->processes[i].stretches);
    for (size_t i = 0; i <= trace->threads.count; i++)
        gt_vector_free(&budget->threads[i]);
    gt_vector_free(&budget->entries);
    gt_map_free(&budget->entry_of);
    gt_map_free(&budget->tunings);
    free(budget->gpus);
    free(budget->processes);
    free(budget->threads);
    free(budget->ranges);
    free(budget);
}

static int64_t in_window(const gt_budget *budget, gt_span span)
{
    if (span.end_ns <= span.start_ns)
        return 0;
    return gt_spans_overlap(budget->window, budget->window_count, span);
}

static process_budget *process_of(const gt_budget *budget, int64_t process)
{
    return &budget->processes[gt_rows_id(&budget->run->trace->processes, process)];
}

static bool is_line(const gt_site *site)
{
    return site && (site->file || site->module);
}

/* A framework's own threads run no user code, and work for the line that last did. */
static const gt_site *site_of(gt_budget *budget, const gt_call *call)
{
    const gt_site *site = gt_run_site(budget->run, call->row->thread, call->row->stack);
    const gt_site *last = process_of(budget, call->process)->last_site;
    return !site->file && !site->module && is_line(last) ? last : site;
}

static int64_t take_copy(gt_budget *budget, const gt_call *call, const gt_launch *launch)
{
    bool uploads = gt_memory_is_host(call->source);
    process_budget *process = process_of(budget, call->process);
    int64_t bytes = gt_max(0, gt_or(call->row->bytes, call->ops->bytes));
    int64_t id = entry_for(budget, GT_SPENT_COPYING, launch->site,
                           launch->site->id * 4 + 2 * uploads + (bytes < GT_TINY_COPY_BYTES));
    gt_budget_entry *entry = &budget->entries.items[id];
    if (gt_run_in_window(budget->run, call)) {
        gt_budget_entry_occurs(entry, (gt_span){call->start_ns, call->end_ns + 1}, launch);
        entry->call = call->name;
        entry->repeats += bytes == entry->last_bytes;
        entry->last_bytes = bytes;
        entry->bytes = gt_sum(entry->bytes, bytes);
        entry->uploaded_bytes = gt_sum(entry->uploaded_bytes, uploads ? bytes : 0);
        if ((uploads ? call->source : call->target) == GT_MEMORY_PAGEABLE)
            entry->pageable_bytes = gt_sum(entry->pageable_bytes, bytes);
        /* Across the end of a step, that is one result and the next input. */
        if (uploads && bytes == process->downloaded_bytes && launch->step &&
            launch->step == process->download_step)
            entry->returned_bytes = gt_sum(entry->returned_bytes, bytes);
    }
    process->downloaded_bytes = uploads ? 0 : bytes;
    process->download_step = launch->step;
    return id;
}

gt_launch gt_budget_take_call(gt_budget *budget, const gt_call *call)
{
    gt_run *run = budget->run;
    gt_role role = call->type->role;
    process_budget *process = process_of(budget, call->process);
    int64_t from_ns =
        call->stall ? call->stall->start_ns + call->stall->blocked_ns : call->start_ns;
    bool is_slow = call->end_ns - from_ns >= SLOW_CALL_NS && !gt_role_makes_work(role) &&
                   role != GT_ROLE_SYNCHRONIZE && role != GT_ROLE_QUERY;
    if (call->op_count == 0 && (call->row->depth > 0 || !(is_slow || gt_role_is_steady(role))))
        return (gt_launch){0};
    gt_launch launch = {site_of(budget, call),
                        process->last_site,
                        gt_rows_id(&run->trace->threads, call->row->thread),
                        call->process,
                        call->row->stack,
                        run->step,
                        .is_graph = role == GT_ROLE_LAUNCH && strstr(call->name, "Graph")};
    const gt_finding *wait = call->stall ? call->stall->finding : NULL;
    if (wait && gt_text_equal(wait->cause, GT_CAUSE_AUTOTUNE))
        *(const gt_finding **)gt_map_put(&budget->tunings, launch.site->place, run->step, NULL) =
            wait;
    gt_stretch own = {{from_ns, call->end_ns}, .how = GT_SPENT_IN_CALL};
    if (call->op_count && (role == GT_ROLE_COPY || role == GT_ROLE_COPY_ASYNC) &&
        gt_memory_is_host(call->source) != gt_memory_is_host(call->target)) {
        own.entry = launch.copies = take_copy(budget, call, &launch);
    } else if (is_slow && gt_run_in_window(run, call)) {
        own.entry = entry_for(budget, GT_SPENT_IN_CALL, launch.site, call->row->api);
        budget->entries.items[own.entry].call = call->name;
        gt_budget_entry_occurs(&budget->entries.items[own.entry], own.span, &launch);
    } else if (call->op_count) {
        process->downloaded_bytes = 0;
    }
    if (own.entry)
        gt_stretches_add(&budget->threads[launch.thread], own);
    /* A gap is named by the work on either side, and not by what is made or freed within it. */
    if (gt_site_is_known(launch.site) && (call->op_count || role == GT_ROLE_SYNCHRONIZE))
        process->last_site = launch.site;
    return launch;
}

void gt_budget_take_range(gt_budget *budget, const gt_time_range_row *range)
{
    const gt_trace *trace = budget->run->trace;
    range_meaning *meaning = &budget->ranges[gt_rows_id(&trace->strings, range->name)];
    if (!meaning->known) {
        const char *name = gt_trace_text(trace, range->name);
        *meaning =
            (range_meaning){true, gt_framework_marks_compiling(name), gt_framework_of_loader(name)};
    }
    if (!meaning->compiles && !meaning->loader)
        return;
    const gt_site *site = gt_sites_of_stack(budget->run->sites, range->stack);
    gt_stretches_add(&process_of(budget, gt_trace_thread(trace, range->thread)->process)->stretches,
                     (gt_stretch){{range->start_ns, gt_range_end(range)},
                                  meaning->compiles ? GT_SPENT_COMPILING : GT_SPENT_LOADING,
                                  .framework = meaning->loader,
                                  .site = is_line(site) ? site : NULL});
}

void gt_budget_take_migration(gt_budget *budget, const gt_migration_row *migration)
{
    if (migration->duration_ns > 0 && migration->cause != GT_CAUSE_PREFETCH)
        gt_stretches_add(
            &process_of(budget, migration->process)->stretches,
            (gt_stretch){{migration->start_ns, migration->start_ns + migration->duration_ns},
                         GT_SPENT_MIGRATING,
                         .entry = entry_for(budget, GT_SPENT_MIGRATING, NULL, 0)});
}

/* A copy counts only while nothing else runs. */
static void book_work_until(gt_budget *budget, gpu_budget *gpu, int64_t time_ns)
{
    gt_span work = {gpu->booked_ns, gt_min(time_ns, gpu->work_end_ns)};
    gt_span copy = {gt_max(work.start_ns, work.end_ns), gt_min(time_ns, gpu->copy_end_ns)};
    int64_t work_ns = in_window(budget, work), copy_ns = in_window(budget, copy);
    budget->entries.items[budget->working].ns += work_ns;
    budget->entries.items[gpu->copies].ns += copy_ns;
    gpu->busy_ns += work_ns + copy_ns;
    gpu->booked_ns = gt_max(gpu->booked_ns, time_ns);
}

void gt_budget_book_work(gt_budget *budget, size_t gpu_id, gt_span work, const gt_launch *launch)
{
    gpu_budget *gpu = &budget->gpus[gpu_id];
    /* An operation that seems to start before its launch may come late. */
    work.start_ns = gt_max(work.start_ns, gpu->booked_ns);
    book_work_until(budget, gpu, work.start_ns);
    if (launch->copies == 0) {
        gpu->work_end_ns = gt_max(gpu->work_end_ns, work.end_ns);
    } else if (work.end_ns > gpu->copy_end_ns) {
        gpu->copy_end_ns = work.end_ns;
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

void gt_budget_open_wait(gt_budget *budget, size_t gpu_id, gt_finding *wait, int64_t process,
                         int64_t blocked_ns)
{
    gpu_budget *gpu = &budget->gpus[gpu_id];
    bool can_go = wait->row.hidden && !wait->unavoidable;
    if (!can_go || process != gpu->waiting_process)
        gpu->lead_ns[0] = gpu->lead_ns[1] = 0;
    gpu->waiting_process = process;
    gpu->last_wait = wait;
    gpu->lead_ns[0] = gt_sum(gpu->lead_ns[0], can_go ? blocked_ns : 0);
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

static void add_wait_time(gt_budget *budget, gt_finding *wait, int64_t ns)
{
    int64_t id = entry_for(budget, GT_SPENT_AFTER_WAIT, NULL, wait->row.id);
    budget->entries.items[id].finding = wait;
    budget->entries.items[id].ns += ns;
}

void gt_budget_book_wait(gt_budget *budget, size_t gpu, gt_span part, gt_finding *wait)
{
    spend_lead(&budget->gpus[gpu], part.end_ns - part.start_ns);
    add_wait_time(budget, wait, in_window(budget, part));
}

static int64_t book_stretch(gt_budget *budget, const gt_stretch *stretch, gt_span part,
                            const gt_launch *next)
{
    part = (gt_span){gt_max(part.start_ns, stretch->span.start_ns),
                     gt_min(part.end_ns, stretch->span.end_ns)};
    int64_t ns = in_window(budget, part), id = stretch->entry;
    if (ns == 0)
        return 0;
    if (id == 0) {
        /* The line of a range without a stack is a guess, so the most frequent guess stands. */
        id = entry_for(budget, stretch->how, stretch->site, 0);
        gt_budget_entry *entry = &budget->entries.items[id];
        if (stretch->site == NULL)
            gt_budget_entry_vote(&entry->site, &entry->votes,
                                 is_line(next->site) ? next->site : NULL, ns);
        entry->framework = stretch->framework ? stretch->framework
                           : entry->site      ? entry->site->framework
                                              : NULL;
        if (stretch->span.end_ns != entry->last_ns)
            gt_budget_entry_occurs(entry, stretch->span, next);
    }
    budget->entries.items[id].ns += ns;
    budget->entries.items[id].idle_ns += ns;
    return ns;
}

static int64_t book_calls(gt_budget *budget, gt_span part, const gt_launch *next)
{
    const gt_stretch_list *list = &budget->threads[next->thread];
    int64_t rest_ns = in_window(budget, part);
    if (rest_ns == 0)
        return 0;
    for (size_t i = gt_stretches_first(list, part.start_ns);
         i < list->count && list->items[i].span.start_ns < part.end_ns; i++)
        rest_ns -= book_stretch(budget, &list->items[i], part, next);
    return rest_ns;
}

/* Books what the process's ranges explain, and then the launching thread's own calls. Returns the
 * time that is left. */
static int64_t book_known(gt_budget *budget, gt_span part, const gt_launch *next)
{
    const gt_stretch_list *list = &process_of(budget, next->process)->stretches;
    int64_t rest_ns = 0;
    for (size_t i = gt_stretches_first(list, part.start_ns);
         i < list->count && list->items[i].span.start_ns < part.end_ns; i++) {
        const gt_stretch *stretch = &list->items[i];
        rest_ns += book_calls(budget, (gt_span){part.start_ns, stretch->span.start_ns}, next);
        book_stretch(budget, stretch, part, next);
        part.start_ns = stretch->span.end_ns;
    }
    return rest_ns + book_calls(budget, part, next);
}

/* A line that autotunes in a step also compiles there, and that is its host work. */
static void end_step(gt_budget *budget, gt_budget_entry *entry)
{
    const gt_finding **wait =
        entry->site && entry->step_ns
            ? gt_map_find(&budget->tunings, entry->site->place, entry->last_step)
            : NULL;
    if (wait) {
        entry->tuning = *wait;
        entry->tuning_ns += entry->step_ns;
    }
    entry->step_ns = 0;
}

void gt_budget_book_starved(gt_budget *budget, size_t gpu_id, gt_span part, gt_span gap,
                            const gt_launch *next)
{
    gpu_budget *gpu = &budget->gpus[gpu_id];
    int64_t rest_ns = part.end_ns > part.start_ns ? book_known(budget, part, next) : 0;
    int64_t known_ns = in_window(budget, part) - rest_ns;
    /* Several waits in a row hold the CPU back by their sum. */
    int64_t held_ns = next->process == gpu->waiting_process ? spend_lead(gpu, rest_ns) : 0;
    if (held_ns)
        add_wait_time(budget, gpu->last_wait, held_ns);
    rest_ns -= held_ns;
    if (rest_ns == 0)
        return;
    const gt_site *site = next->site, *before = next->site_before;
    bool in_library = site && before && site->place == before->place && site->framework;
    int64_t pause_ns = gap.end_ns - gap.start_ns - known_ns, id;
    bool is_short = pause_ns <= (in_library ? LIBRARY_PAUSE_NS : GT_LAUNCH_BOUND_NS);
    if (is_short && next->copies) {
        id = next->copies;
        budget->entries.items[id].idle_ns += rest_ns;
    } else {
        id = entry_for(budget, is_short ? GT_SPENT_LAUNCHING : GT_SPENT_ON_HOST, site, 0);
        gt_budget_entry *entry = &budget->entries.items[id];
        if (!is_short) {
            gt_budget_entry_vote(&entry->site_before, &entry->votes, before, rest_ns);
            if (next->step != entry->last_step)
                end_step(budget, entry);
            entry->step_ns += rest_ns;
        }
        if (gap.end_ns != entry->last_ns)
            gt_budget_entry_occurs(entry, (gt_span){gap.end_ns - rest_ns, gap.end_ns}, next);
    }
    budget->entries.items[id].ns += rest_ns;
}

void gt_budget_book_queued(gt_budget *budget, gt_span part, const gt_launch *next)
{
    if (part.end_ns <= part.start_ns)
        return;
    /* Only a copy's own call holds back work that is queued. */
    int64_t rest_ns = next->copies ? book_calls(budget, part, next) : in_window(budget, part);
    budget->entries.items[budget->queued].ns += rest_ns;
}

void gt_budget_finish(gt_budget *budget)
{
    gt_run *run = budget->run;
    gt_summary_row *summary = &run->summary;
    int64_t gpus = 0, busy_ns = 0;
    for (gpu_budget *gpu = budget->gpus; gpu <= budget->gpus + run->trace->devices.count; gpu++) {
        gt_span tail = {gt_max(gpu->work_end_ns, gpu->copy_end_ns), GT_TIME_LIMIT};
        book_work_until(budget, gpu, tail.start_ns);
        gpus += gpu->busy_ns > 0;
        busy_ns = gt_sum(busy_ns, gpu->busy_ns);
        if (gpu->busy_ns == 0 || run->window == GT_WINDOW_GPU_WORK)
            continue;
        gt_launch after = gpu->last;
        after.site_before = after.site;
        after.copies = 0;
        tail.end_ns = budget->window[budget->window_count - 1].end_ns;
        gt_budget_book_starved(budget, (size_t)(gpu - budget->gpus), tail, tail, &after);
    }
    for (size_t i = 0; i < budget->entries.count; i++)
        end_step(budget, &budget->entries.items[i]);
    if (run->window == GT_WINDOW_GPU_WORK) {
        summary->window_ns = in_window(budget, budget->work);
        summary->window_start_ns = summary->window_ns ? budget->work.start_ns : GT_NONE;
    }
    summary->window_busy_ns = gpus ? busy_ns / gpus : 0;
    gt_budget_rows_store(run, budget->entries.items, gpus ? budget->entries.count : 0, gpus);
}
