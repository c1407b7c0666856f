#include "analyzer/passes/host/sampled.h"

#include "analyzer/passes/host/reads.h"
#include "common/alloc.h"

enum {
    /* A thread that has not been sampled for this long has ended. */
    SILENCE_S = 10,
    /* Other threads are looked up once in this long a time, and not for each short piece. */
    LOOK_AROUND_NS = 1000000,
};

struct gt_sampled {
    gt_run *run;
    gt_budget_entries *entries;
    gt_host_threads threads;
    gt_kept_samples *samples;  /* by host_thread */
    GT_VECTOR(int64_t) active; /* those that have any */
    gt_loader_work *loaders;   /* by process */
    gt_map last_seen;          /* by the next site and the class of length: a short span's cause */
    gt_pieces parked;
    int64_t unseen_ns; /* of pieces for which other threads were not looked up */
};

gt_sampled *gt_sampled_new(gt_budget_entries *entries)
{
    const gt_trace *trace = entries->run->trace;
    gt_sampled *sampled = GT_NEW(gt_sampled);
    sampled->run = entries->run;
    sampled->entries = entries;
    gt_host_threads_join(&sampled->threads, trace);
    sampled->samples = gt_alloc(trace->host_threads.count + 1, sizeof *sampled->samples);
    sampled->loaders = gt_alloc(trace->processes.count + 1, sizeof *sampled->loaders);
    sampled->last_seen = GT_MAP(gt_piece);
    return sampled;
}

void gt_sampled_free(gt_sampled *sampled)
{
    for (size_t id = 0; id <= sampled->run->trace->host_threads.count; id++)
        gt_vector_free(&sampled->samples[id].list);
    gt_host_threads_free(&sampled->threads);
    gt_vector_free(&sampled->active);
    gt_vector_free(&sampled->parked);
    gt_map_free(&sampled->last_seen);
    free(sampled->samples);
    free(sampled->loaders);
    free(sampled);
}

gt_loader_work gt_sampled_loader_work(const gt_sampled *sampled, int64_t process)
{
    return sampled->loaders[gt_rows_id(&sampled->run->trace->processes, process)];
}

static const gt_host_thread *thread_of(const gt_sampled *sampled, int64_t id)
{
    return &sampled->threads.sampled[gt_rows_id(&sampled->run->trace->host_threads, id)];
}

static bool shows(const gt_sampled *sampled, int64_t stack, gt_host_task task)
{
    return gt_tasks_of_stack(sampled->run->tasks, stack)->all & GT_TASK_BIT(task);
}

void gt_sampled_take(gt_sampled *sampled, const gt_host_sample_row *row, int64_t needed_ns)
{
    const gt_host_thread *thread = thread_of(sampled, row->thread);
    gt_kept_sample sample = {{row->start_ns, gt_sample_end(row)},
                             row->state,
                             gt_rows_id(&sampled->run->trace->stacks, row->stack),
                             gt_rows_id(&sampled->run->trace->strings, row->system_call),
                             thread_of(sampled, row->holder)->same};
    if (thread->same == 0 || gt_thread_state_name(row->state) == NULL)
        return;
    gt_kept_samples *samples = &sampled->samples[thread->same];
    bool was_idle = samples->list.count == 0;
    gt_samples_add(samples, sample, needed_ns);
    if (was_idle && samples->list.count)
        gt_vector_push(&sampled->active, thread->same);
    if (!shows(sampled, sample.stack, GT_TASK_FETCH) || row->state == GT_THREAD_RUNNABLE)
        return;
    bool is_worker = shows(sampled, sample.stack, GT_TASK_WORKER);
    gt_loader_work *work = &sampled->loaders[is_worker ? thread->parent : thread->process];
    int64_t ns = gt_budget_entries_covered(sampled->entries, sample.span);
    work->fetch_ns = gt_sum(work->fetch_ns, ns);
    work->running_ns = gt_sum(work->running_ns, gt_state_is_blocked(row->state) ? 0 : ns);
}

static const gt_site *line_of(const gt_sampled *sampled, int64_t stack)
{
    return gt_sites_of_stack(sampled->run->sites, stack);
}

/* The collector stops the other threads by holding the GIL. */
static bool is_collecting(const gt_sampled *sampled, const gt_kept_sample *sample)
{
    int64_t middle_ns = sample->span.start_ns + (sample->span.end_ns - sample->span.start_ns) / 2;
    if (sample->state == GT_THREAD_GIL)
        sample = gt_samples_at(&sampled->samples[sample->holder], middle_ns);
    return sample && sample->state == GT_THREAD_GC;
}

/* A GPU framework hands its work to threads of its own, and waits for them on a lock. */
static bool waits_for_framework(const gt_kept_sample *sample, const gt_site *line)
{
    return sample->state == GT_THREAD_LOCK && line->framework &&
           (line->starts_backward || line->framework->owns_streams);
}

static int64_t entry_of_task(gt_sampled *sampled, gt_piece *piece, gt_spent how)
{
    const gt_stack_tasks *tasks = gt_tasks_of_stack(sampled->run->tasks, piece->sample.stack);
    piece->line = line_of(sampled, tasks->stack);
    int64_t id = gt_budget_entries_find(sampled->entries, how, piece->line, 0);
    if (tasks->framework)
        sampled->entries->list.items[id].framework = tasks->framework;
    return id;
}

/* A framework's own thread works for the line that started it. */
static const gt_site *calling_line(gt_sampled *sampled, const gt_piece *piece,
                                   const gt_launch *next)
{
    if (piece->line == NULL)
        return piece->sample.stack && next->thread != next->driver ? next->site : NULL;
    return gt_tasks_calling_line(sampled->run->tasks, piece->sample.stack, next->user_stacks[0],
                                 next->user_stacks[1]);
}

static int64_t entry_of(gt_sampled *sampled, gt_piece *piece, const gt_launch *next)
{
    gt_budget_entries *entries = sampled->entries;
    const gt_kept_sample *sample = &piece->sample;
    gt_host_task task = gt_tasks_of_stack(sampled->run->tasks, sample->stack)->task;
    const gt_site *line = line_of(sampled, sample->stack);
    piece->line = gt_site_is_line(line) ? line : NULL;
    if (task == GT_TASK_COMPILE)
        return entry_of_task(sampled, piece, GT_SPENT_COMPILING);
    if (is_collecting(sampled, sample))
        return gt_budget_entries_find(entries, GT_SPENT_COLLECTING, NULL, next->process);
    if (sample->state == GT_THREAD_GIL || sample->state == GT_THREAD_RUNNABLE) {
        piece->line = calling_line(sampled, piece, next);
        return gt_budget_entries_find(
            entries, sample->state == GT_THREAD_GIL ? GT_SPENT_WITHOUT_GIL : GT_SPENT_WITHOUT_CORE,
            NULL, next->process);
    }
    if (task == GT_TASK_LOAD)
        return entry_of_task(sampled, piece, GT_SPENT_LOADING);
    gt_finding *read = gt_reads_finding(sampled->run, sample->state, sample->stack);
    if (read && read->row.count) {
        int64_t id = gt_budget_entries_find(entries, GT_SPENT_AFTER_WAIT, NULL, read->row.id);
        entries->list.items[id].finding = read;
        return id;
    }
    /* Slow calls that queue nothing are known already, so this is a launch or the tracer. */
    if (sample->state == GT_THREAD_CUDA &&
        piece->span.end_ns - piece->span.start_ns <= GT_SAMPLE_PERIOD_NS)
        return gt_budget_entries_find(entries, GT_SPENT_LAUNCHING, next->site, 0);
    if (sample->state == GT_THREAD_CUDA)
        return gt_budget_entries_find(entries, GT_SPENT_IN_CALL,
                                      piece->line || !next->site ? line : next->site, 0);
    if (gt_state_is_blocked(sample->state) && !waits_for_framework(sample, line))
        return gt_budget_entries_find(entries, GT_SPENT_BLOCKED, line, sample->state);
    piece->line = calling_line(sampled, piece, next);
    return piece->line ? gt_budget_entries_find(entries, GT_SPENT_COMPUTING, piece->line, 0) : 0;
}

/* A sample that was seen only outside the span, as in the call that ends a pause, tells nothing of
 * it. */
static bool was_seen_in(const gt_kept_sample *sample, gt_span span)
{
    int64_t margin_ns = gt_sample_margin(sample->span.end_ns - sample->span.start_ns);
    return sample->span.start_ns + margin_ns < span.end_ns &&
           sample->span.end_ns - margin_ns >= span.start_ns;
}

/* Lists the thread's samples so that they cover the span. A hole of up to a period goes to its
 * neighbour, and a longer one becomes a piece without a sample. */
static void cover(const gt_sampled *sampled, int64_t thread, gt_span span, gt_pieces *pieces)
{
    const gt_kept_samples *samples = &sampled->samples[thread];
    int64_t from_ns = span.start_ns;
    for (size_t i = gt_samples_first(samples, span.start_ns);
         i < samples->list.count && samples->list.items[i].span.start_ns < span.end_ns; i++) {
        const gt_kept_sample *sample = &samples->list.items[i];
        if (!was_seen_in(sample, span))
            continue;
        if (sample->span.start_ns - from_ns > GT_SAMPLE_PERIOD_NS) {
            gt_vector_push(pieces, (gt_piece){.span = {from_ns, sample->span.start_ns}});
            from_ns = sample->span.start_ns;
        }
        int64_t to_ns = gt_min(sample->span.end_ns, span.end_ns);
        gt_vector_push(pieces, (gt_piece){{from_ns, to_ns}, .sample = *sample, .thread = thread});
        from_ns = to_ns;
    }
    if (from_ns > span.start_ns && span.end_ns - from_ns <= GT_SAMPLE_PERIOD_NS)
        gt_vector_last(pieces)->span.end_ns = span.end_ns;
    else if (from_ns < span.end_ns)
        gt_vector_push(pieces, (gt_piece){.span = {from_ns, span.end_ns}});
}

static bool is_parked(const gt_sampled *sampled, const gt_kept_sample *sample)
{
    return !sample->state || (gt_state_is_blocked(sample->state) &&
                              !gt_site_is_line(line_of(sampled, sample->stack)));
}

static void cover_following(gt_sampled *sampled, gt_span span, const gt_launch *next,
                            gt_pieces *pieces)
{
    const gt_host_threads *threads = &sampled->threads;
    int64_t launcher = threads->of_thread[next->thread], driver = threads->of_thread[next->driver];
    if (driver == 0 || next->driver == 0)
        driver = threads->main_of[next->process];
    if (driver == 0 || driver == launcher) {
        cover(sampled, launcher, span, pieces);
        return;
    }
    sampled->parked.count = 0;
    cover(sampled, launcher, span, &sampled->parked);
    for (size_t i = 0; i < sampled->parked.count; i++) {
        const gt_piece *piece = &sampled->parked.items[i];
        if (is_parked(sampled, &piece->sample))
            cover(sampled, driver, piece->span, pieces);
        else
            gt_vector_push(pieces, *piece);
    }
}

void gt_sampled_explain(gt_sampled *sampled, gt_span span, const gt_launch *next, gt_pieces *pieces)
{
    size_t first = pieces->count;
    if (span.end_ns <= span.start_ns)
        return;
    cover_following(sampled, span, next, pieces);
    for (size_t i = first; i < pieces->count; i++) {
        gt_piece *piece = &pieces->items[i];
        piece->entry = piece->sample.state ? entry_of(sampled, piece, next) : 0;
    }
    if (span.end_ns - span.start_ns > GT_SAMPLE_PERIOD_NS || sampled->active.count == 0)
        return;
    /* Most spans this short fall between two samples. Each gets the cause of the last like it that
     * was hit, which gives every cause its share. */
    int length_class = __builtin_clzll((unsigned long long)(span.end_ns - span.start_ns)) / 2;
    gt_piece *last = gt_map_put(&sampled->last_seen, next->site ? next->site->id : 0,
                                next->process * 64 + length_class, NULL);
    for (gt_piece *piece = pieces->items + first; piece < pieces->items + pieces->count; piece++) {
        if (piece->sample.state) {
            *last = *piece;
        } else if (last->entry) {
            last->span = piece->span;
            last->entry = gt_budget_entries_root(sampled->entries, last->entry);
            *piece = *last;
        }
    }
}

static void tally_underneath(gt_sampled *sampled, int64_t entry, int64_t stack, int64_t ns)
{
    gt_tasks *tasks = sampled->run->tasks;
    gt_budget_entries_tally(sampled->entries, entry, GT_TALLY_USER,
                            gt_tasks_user_label(tasks, stack), ns);
    gt_budget_entries_tally(sampled->entries, entry, GT_TALLY_FUNCTION,
                            gt_tasks_user_function(tasks, stack), ns);
    gt_budget_entries_tally(sampled->entries, entry, GT_TALLY_LIBRARY,
                            gt_tasks_library_label(tasks, stack), ns);
}

/* Whether the piece may be waiting for that thread, or for its core. */
static bool may_hold_up(const gt_sampled *sampled, const gt_piece *piece, int64_t process,
                        int64_t other, const gt_kept_sample *sample)
{
    const gt_host_thread *thread = thread_of(sampled, other);
    switch (sampled->entries->list.items[piece->entry].how) {
    case GT_SPENT_LOADING:
        return thread->parent == process && shows(sampled, sample->stack, GT_TASK_WORKER);
    case GT_SPENT_WITHOUT_CORE:
        return !gt_state_is_blocked(sample->state) && sample->state != GT_THREAD_GIL &&
               sample->state != GT_THREAD_CUDA;
    default:
        return !gt_state_is_blocked(sample->state) && sample->state != GT_THREAD_CUDA &&
               piece->sample.state != GT_THREAD_SLEEP &&
               (thread->process == process ? gt_site_is_line(line_of(sampled, sample->stack))
                                           : thread->parent == process);
    }
}

static void look_around(gt_sampled *sampled, const gt_piece *piece, int64_t process,
                        int64_t time_ns, int64_t ns)
{
    gt_budget_entry *entry = &sampled->entries->list.items[piece->entry];
    size_t kept = 0;
    for (size_t i = 0; i < sampled->active.count; i++) {
        int64_t other = sampled->active.items[i];
        gt_kept_samples *samples = &sampled->samples[other];
        if (gt_vector_last(&samples->list)->span.end_ns <
            time_ns - SILENCE_S * INT64_C(1000000000)) {
            gt_vector_free(&samples->list);
            continue;
        }
        sampled->active.items[kept++] = other;
        const gt_kept_sample *sample = gt_samples_at(samples, time_ns);
        if (other == piece->thread || !sample ||
            !may_hold_up(sampled, piece, process, other, sample))
            continue;
        entry->worker_ns += ns;
        if (entry->how == GT_SPENT_LOADING && !shows(sampled, sample->stack, GT_TASK_FETCH))
            continue;
        entry->busy_ns += ns;
        tally_underneath(sampled, piece->entry, sample->stack, ns);
    }
    sampled->active.count = kept;
}

/* Looks at the other threads at even intervals, of which a long piece gets a limited number. */
static void follow_others(gt_sampled *sampled, const gt_piece *piece, int64_t process, int64_t ns)
{
    enum {
        MOST_LOOKS = 64
    };
    sampled->unseen_ns += ns;
    int64_t looks = gt_min(sampled->unseen_ns / LOOK_AROUND_NS, MOST_LOOKS);
    int64_t length_ns = piece->span.end_ns - piece->span.start_ns;
    for (int64_t i = 0; i < looks; i++)
        look_around(sampled, piece, process,
                    piece->span.start_ns + length_ns / looks * i + length_ns / looks / 2,
                    sampled->unseen_ns / looks);
    if (looks)
        sampled->unseen_ns = 0;
}

static void follow_holder(gt_sampled *sampled, const gt_piece *piece)
{
    const gt_kept_samples *samples = &sampled->samples[piece->sample.holder];
    for (size_t i = gt_samples_first(samples, piece->span.start_ns);
         i < samples->list.count && samples->list.items[i].span.start_ns < piece->span.end_ns;
         i++) {
        const gt_kept_sample *sample = &samples->list.items[i];
        int64_t ns = gt_min(sample->span.end_ns, piece->span.end_ns) -
                     gt_max(sample->span.start_ns, piece->span.start_ns);
        if (gt_state_is_blocked(sample->state))
            continue;
        sampled->entries->list.items[piece->entry].busy_ns += ns;
        tally_underneath(sampled, piece->entry, sample->stack, ns);
    }
}

void gt_sampled_count(gt_sampled *sampled, const gt_piece *piece, const gt_launch *next)
{
    const gt_kept_sample *sample = &piece->sample;
    gt_budget_entry *entry = &sampled->entries->list.items[piece->entry];
    int64_t ns = gt_budget_entries_covered(sampled->entries, piece->span);
    if (ns == 0 || entry->how == GT_SPENT_AFTER_WAIT || entry->how == GT_SPENT_IN_CALL ||
        entry->how == GT_SPENT_LAUNCHING)
        return;
    entry->sampled_ns += ns;
    if (ns > entry->sample_ns) {
        entry->sample_ns = ns;
        entry->sample_stack = sample->stack;
        entry->state = sample->state;
        entry->system_call = sample->system_call;
        entry->holder = sample->holder ? sample->holder : entry->holder;
    }
    if (piece->line)
        gt_budget_entries_tally_line(
            sampled->entries, piece->entry,
            gt_sites_move(sampled->run->sites, NULL, NULL, piece->line, NULL), sample->stack, ns);
    bool fetches = entry->how == GT_SPENT_LOADING && shows(sampled, sample->stack, GT_TASK_FETCH);
    entry->fetch_ns += fetches ? ns : 0;
    bool restarts = shows(sampled, sample->stack, GT_TASK_RESTART);
    entry->restart_ns += restarts ? ns : 0;
    if (restarts)
        entry->restart_pause_ns = next->pause_start_ns;
    if (entry->restart_ns && entry->restart_pause_ns == next->pause_start_ns)
        entry->first_batch_ns += ns;
    if (entry->how == GT_SPENT_COMPILING)
        gt_budget_entries_tally(sampled->entries, piece->entry, GT_TALLY_COMPILED,
                                gt_tasks_user_function(sampled->run->tasks, sample->stack), ns);
    else if (sample->state == GT_THREAD_GIL)
        follow_holder(sampled, piece);
    else if (entry->how == GT_SPENT_BLOCKED || entry->how == GT_SPENT_WITHOUT_CORE ||
             (entry->how == GT_SPENT_LOADING && !fetches && !restarts))
        follow_others(sampled, piece, next->process, ns);
    else if (!restarts)
        tally_underneath(sampled, piece->entry, sample->stack, ns);
}
