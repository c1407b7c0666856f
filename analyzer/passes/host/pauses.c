#include "analyzer/passes/host/pauses.h"

#include "common/alloc.h"
#include "common/pattern.h"

enum {
    /* A framework's own code may take this long between two launches from one line. */
    LIBRARY_PAUSE_NS = 500000,
    MOST_RANGES = 64,
    /* A range names a pause only if it is at most this many times as long. */
    LOOSEST_RANGE = 4,
};

/* What people call their own ranges. These count only where one covers a pause. */
static const char loading_ranges[] =
    "*[Dd]ata[Ll]oad*|*[Dd]ata[ _-][Ll]oad*|*[Ll]oad[ _-][Bb]atch*|[Nn]ext[ _-][Bb]atch*";
static const char compiling_ranges[] =
    "[Cc]ompile|[Cc]ompile[ _:]*|*[ _.][Cc]ompile|*[Cc]ompiling*";

typedef struct {
    gt_stretch_list stretches;
    gt_range_stack ranges; /* that may turn out to cover the pause under way */
    int64_t pause_start_ns, work_end_ns;
    int64_t driver, user_stacks[2], task_stack;
} process_pause;

typedef struct {
    bool known, is_step;
    const gt_framework *compiler, *loader;
    const char *stem, *function;
    gt_spent how; /* of a pause that it covers */
} range_meaning;

struct gt_pauses {
    gt_run *run;
    gt_budget_entries *entries;
    gt_sampled *sampled;
    process_pause *processes;
    gt_stretch_list *threads;
    range_meaning *ranges; /* by string id */
    gt_pieces known;       /* scratch */
    gt_pieces hidden, gap; /* of the pause in hand: while the GPU still worked, and after */
};

gt_pauses *gt_pauses_new(gt_budget_entries *entries, gt_sampled *sampled)
{
    const gt_trace *trace = entries->run->trace;
    gt_pauses *pauses = GT_NEW(gt_pauses);
    *pauses = (gt_pauses){entries->run,
                          entries,
                          sampled,
                          gt_alloc(trace->processes.count + 1, sizeof *pauses->processes),
                          gt_alloc(trace->threads.count + 1, sizeof *pauses->threads),
                          .ranges = gt_alloc(trace->strings.count + 1, sizeof *pauses->ranges)};
    gt_vector_reserve(&pauses->known, 1);
    gt_vector_reserve(&pauses->hidden, 1);
    gt_vector_reserve(&pauses->gap, 1);
    return pauses;
}

void gt_pauses_free(gt_pauses *pauses)
{
    const gt_trace *trace = pauses->run->trace;
    for (size_t i = 0; i <= trace->processes.count; i++) {
        gt_vector_free(&pauses->processes[i].stretches);
        gt_vector_free(&pauses->processes[i].ranges);
    }
    for (size_t i = 0; i <= trace->threads.count; i++)
        gt_vector_free(&pauses->threads[i]);
    gt_vector_free(&pauses->hidden);
    gt_vector_free(&pauses->gap);
    gt_vector_free(&pauses->known);
    free(pauses->processes);
    free(pauses->threads);
    free(pauses->ranges);
    free(pauses);
}

static process_pause *process_of(const gt_pauses *pauses, int64_t process)
{
    return &pauses->processes[gt_rows_id(&pauses->run->trace->processes, process)];
}

static const char *keep(gt_pauses *pauses, char *text)
{
    const char *kept = text ? gt_findings_keep(pauses->run->findings, "%s", text) : NULL;
    free(text);
    return kept;
}

static const range_meaning *meaning_of(gt_pauses *pauses, int64_t string)
{
    const gt_trace *trace = pauses->run->trace;
    range_meaning *meaning = &pauses->ranges[gt_rows_id(&trace->strings, string)];
    const char *name = gt_trace_text(trace, string), *step = pauses->run->summary.step_name;
    if (meaning->known || name == NULL)
        return meaning;
    const gt_framework *compiler = gt_framework_of_compiling(name);
    *meaning = (range_meaning){true,
                               step && gt_range_matches(step, name),
                               compiler,
                               gt_framework_of_loader(name),
                               keep(pauses, gt_format("%.*s", (int)gt_range_stem(name), name)),
                               compiler && compiler->compiled_function
                                   ? keep(pauses, compiler->compiled_function(name))
                                   : NULL,
                               gt_pattern_matches(loading_ranges, name)     ? GT_SPENT_LOADING
                               : gt_pattern_matches(compiling_ranges, name) ? GT_SPENT_COMPILING
                                                                            : GT_SPENT_ON_HOST};
    return meaning;
}

void gt_pauses_take_stretch(gt_pauses *pauses, int64_t process, int64_t thread, gt_stretch stretch)
{
    gt_stretches_add(stretch.how == GT_SPENT_IN_CALL ? &pauses->threads[thread]
                                                     : &process_of(pauses, process)->stretches,
                     stretch);
}

void gt_pauses_take_range(gt_pauses *pauses, const gt_time_range_row *range)
{
    process_pause *process =
        process_of(pauses, gt_trace_thread(pauses->run->trace, range->thread)->process);
    const range_meaning *meaning = meaning_of(pauses, range->name);
    int64_t idle_from_ns = gt_max(process->pause_start_ns, process->work_end_ns);
    if (meaning->loader && range->duration_ns > 0) {
        pauses->entries->loader_calls++;
        pauses->entries->loader_ns = gt_sum(pauses->entries->loader_ns, range->duration_ns);
    }
    if (meaning->compiler || meaning->loader) {
        const gt_site *site = gt_sites_of_stack(pauses->run->sites, range->stack);
        gt_stretches_add(
            &process->stretches,
            (gt_stretch){{range->start_ns, gt_range_end(range)},
                         meaning->compiler ? GT_SPENT_COMPILING : GT_SPENT_LOADING,
                         .framework = meaning->compiler ? meaning->compiler : meaning->loader,
                         .site = gt_site_is_line(site) ? site : NULL,
                         .subject = meaning->function});
    } else if (meaning->stem && !meaning->is_step && range->duration_ns > GT_LAUNCH_BOUND_NS / 2 &&
               range->duration_ns >= range->start_ns - idle_from_ns &&
               process->ranges.count < MOST_RANGES) {
        gt_vector_push(&process->ranges, *range);
    }
}

/* The innermost range that covers half of the idle time before the call. Of operators, which call
 * each other, the outermost. Ranges that have ended are forgotten. */
static int64_t covering_range(process_pause *process, const gt_call *call, int64_t thread)
{
    gt_span idle = {gt_max(process->pause_start_ns, process->work_end_ns), call->start_ns};
    int64_t idle_ns = idle.end_ns - idle.start_ns;
    gt_time_range_row found = {0};
    size_t kept = 0;
    for (size_t i = 0; i < process->ranges.count; i++) {
        gt_time_range_row range = process->ranges.items[i];
        int64_t end_ns = gt_range_end(&range);
        if (idle_ns > 0 && (range.thread == thread || range.thread == process->driver) &&
            gt_min(end_ns, idle.end_ns) - gt_max(range.start_ns, idle.start_ns) > idle_ns / 2 &&
            range.duration_ns / LOOSEST_RANGE <= call->start_ns - process->pause_start_ns &&
            !(found.kind == GT_RANGE_OPERATOR && range.kind == GT_RANGE_OPERATOR))
            found = range;
        if (end_ns > call->end_ns)
            process->ranges.items[kept++] = range;
    }
    process->ranges.count = kept;
    return found.name;
}

void gt_pauses_take_call(gt_pauses *pauses, const gt_call *call, gt_launch *launch)
{
    process_pause *process = process_of(pauses, call->process);
    int64_t stack = call->row->stack;
    if (stack && gt_sites_user_stack(pauses->run->sites, stack)) {
        process->driver = launch->thread;
        process->user_stacks[1] = stack;
        gt_host_task task = gt_tasks_of_stack(pauses->run->tasks, stack)->task;
        if (task == GT_TASK_COMPILE || task == GT_TASK_LOAD)
            process->task_stack = stack;
    }
    launch->pause_start_ns = process->pause_start_ns;
    launch->driver = process->driver;
    launch->user_stacks[0] = process->user_stacks[0];
    launch->user_stacks[1] = process->user_stacks[1];
    launch->task_stack = process->task_stack;
    if (call->op_count == 0 && call->stall == NULL)
        return;
    launch->range = covering_range(process, call, launch->thread);
    process->pause_start_ns = gt_max(process->pause_start_ns, call->end_ns);
    process->user_stacks[0] = process->user_stacks[1];
    process->task_stack = 0;
    for (const gt_gpu_op_row *op = call->ops; op < call->ops + call->op_count; op++)
        if (gt_op_is_timed(op))
            process->work_end_ns = gt_max(process->work_end_ns, gt_op_end(op));
}

static void add_piece(gt_pieces *pieces, gt_span span, int64_t entry)
{
    if (span.end_ns > span.start_ns)
        gt_vector_push(pieces, (gt_piece){.span = span, .entry = entry, .is_stretch = entry != 0});
}

static gt_span common_part(gt_span a, gt_span b)
{
    return (gt_span){gt_max(a.start_ns, b.start_ns), gt_min(a.end_ns, b.end_ns)};
}

static void add_calls(gt_pauses *pauses, gt_span span, const gt_launch *next, gt_pieces *pieces)
{
    const gt_stretch_list *list = &pauses->threads[next->thread];
    for (size_t i = gt_stretches_first(list, span.start_ns);
         i < list->count && list->items[i].span.start_ns < span.end_ns; i++) {
        gt_span part = common_part(span, list->items[i].span);
        add_piece(pieces, (gt_span){span.start_ns, part.start_ns}, 0);
        add_piece(pieces, part, list->items[i].entry);
        span.start_ns = part.end_ns;
    }
    add_piece(pieces, span, 0);
}

/* Samples tell more than a range: its line, and what runs inside. */
static bool add_samples_of(gt_pauses *pauses, const gt_stretch *range, gt_span part,
                           const gt_launch *next, gt_pieces *pieces)
{
    size_t first = pieces->count;
    bool agree = false;
    gt_sampled_explain(pauses->sampled, part, next, pieces);
    for (size_t i = first; i < pieces->count; i++) {
        gt_budget_entry *entry = &pauses->entries->list.items[pieces->items[i].entry];
        agree |= entry->how == range->how;
        if (entry->how == range->how && range->subject)
            entry->subject = range->subject;
    }
    pieces->count = agree ? pieces->count : first;
    return agree;
}

static void add_range(gt_pauses *pauses, const gt_stretch *range, gt_span part,
                      const gt_launch *next, gt_pieces *pieces)
{
    if (add_samples_of(pauses, range, part, next, pieces))
        return;
    int64_t id = gt_budget_entries_find(pauses->entries, range->how, range->site, 0);
    gt_budget_entry *entry = &pauses->entries->list.items[id];
    add_piece(pieces, part, id);
    int64_t ns = gt_budget_entries_covered(pauses->entries, part);
    if (ns == 0)
        return;
    /* The line of a range without a stack is a guess, so the most frequent guess stands. */
    if (range->site == NULL)
        gt_budget_entry_vote(&entry->site, &entry->votes,
                             gt_site_is_line(next->site) ? next->site : NULL, ns);
    entry->framework = range->framework;
    if (range->span.end_ns - range->span.start_ns > entry->longest->ns && range->subject)
        entry->subject = range->subject;
    if (range->span.end_ns != entry->last_ns)
        gt_budget_entry_occurs(entry, range->span, next);
}

/* What the process's ranges explain, and then the launching thread's own calls. */
static void add_known(gt_pauses *pauses, gt_span span, const gt_launch *next, gt_pieces *pieces)
{
    const gt_stretch_list *list = &process_of(pauses, next->process)->stretches;
    for (size_t i = gt_stretches_first(list, span.start_ns);
         i < list->count && list->items[i].span.start_ns < span.end_ns; i++) {
        const gt_stretch *stretch = &list->items[i];
        gt_span part = common_part(span, stretch->span);
        add_calls(pauses, (gt_span){span.start_ns, part.start_ns}, next, pieces);
        if (stretch->entry)
            add_piece(pieces, part, stretch->entry);
        else
            add_range(pauses, stretch, part, next, pieces);
        span.start_ns = part.end_ns;
    }
    add_calls(pauses, span, next, pieces);
}

/* Without samples, a pause is known by the calls and the range in it. */
static int64_t unsampled_entry(gt_pauses *pauses, const gt_launch *next)
{
    gt_run *run = pauses->run;
    const gt_stack_tasks *tasks = gt_tasks_of_stack(run->tasks, next->task_stack);
    const range_meaning *range = meaning_of(pauses, next->range);
    bool loads = tasks->task == GT_TASK_LOAD;
    gt_spent how = loads ? GT_SPENT_LOADING : range->stem ? range->how : GT_SPENT_ON_HOST;
    int64_t id = gt_budget_entries_find(
        pauses->entries, how, loads ? gt_sites_of_stack(run->sites, tasks->stack) : next->site, 0);
    if (loads)
        pauses->entries->list.items[id].framework = tasks->framework;
    return id;
}

/* Lines that take turns within one pause are in an inner loop, and so are one piece of work. */
static void merge_inner_loops(gt_pauses *pauses, gt_piece *pieces, size_t count)
{
    enum {
        LONGEST_LOOP = 16
    };
    gt_budget_entries *entries = pauses->entries;
    int64_t recent[LONGEST_LOOP];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t id = gt_budget_entries_root(entries, pieces[i].entry);
        const gt_budget_entry *entry = &entries->list.items[id];
        if (entry->how != GT_SPENT_COMPUTING)
            continue;
        size_t at = 0;
        while (at < kept && gt_budget_entries_root(entries, recent[at]) != id)
            at++;
        for (; kept > at + 1; kept--) {
            int64_t other = gt_budget_entries_root(entries, recent[kept - 1]);
            const gt_site *site = entries->list.items[other].site;
            if (site->function == entry->site->function && site->file == entry->site->file)
                gt_budget_entries_merge(entries, id, other);
        }
        if (at == kept) {
            kept %= LONGEST_LOOP;
            recent[kept++] = id;
        }
    }
}

/* Gives the span's time that is still unknown its entries. */
static void explain_rest(gt_pauses *pauses, const gt_launch *next, gt_pieces *pieces)
{
    gt_pieces swapped = pauses->known;
    pauses->known = *pieces;
    *pieces = swapped;
    pieces->count = 0;
    for (size_t i = 0; i < pauses->known.count; i++) {
        const gt_piece *piece = &pauses->known.items[i];
        if (piece->entry)
            gt_vector_push(pieces, *piece);
        else
            gt_sampled_explain(pauses->sampled, piece->span, next, pieces);
    }
    for (size_t i = 0; i < pieces->count; i++)
        if (pieces->items[i].entry == 0)
            pieces->items[i] =
                (gt_piece){.span = pieces->items[i].span, .entry = unsampled_entry(pauses, next)};
    merge_inner_loops(pauses, pieces->items, pieces->count);
}

static void add_cuts(gt_pauses *pauses, gt_pieces *pieces, const gt_launch *next)
{
    for (gt_piece *piece = pieces->items; piece < pieces->items + pieces->count; piece++) {
        piece->entry = gt_budget_entries_root(pauses->entries, piece->entry);
        gt_spent how = pauses->entries->list.items[piece->entry].how;
        if (how == GT_SPENT_ON_HOST || how == GT_SPENT_LOADING || how == GT_SPENT_COMPILING ||
            how >= GT_SPENT_COMPUTING)
            gt_budget_entries_cut(pauses->entries, piece->entry, next->process, piece->span);
    }
}

static bool is_short(const gt_pieces *known, const gt_launch *next)
{
    const gt_site *site = next->site, *before = next->site_before;
    bool in_library = site && before && site->place == before->place && site->framework;
    int64_t unknown_ns = 0;
    for (const gt_piece *piece = known->items; piece < known->items + known->count; piece++)
        unknown_ns += piece->entry ? 0 : piece->span.end_ns - piece->span.start_ns;
    return unknown_ns <= (in_library ? LIBRARY_PAUSE_NS : GT_LAUNCH_BOUND_NS);
}

/* PyTorch compiles a function before its frame exists, so only the launch that follows shows it. */
static void name_compiled(gt_pauses *pauses, const gt_piece *piece, const gt_launch *next)
{
    if (pauses->entries->list.items[piece->entry].how == GT_SPENT_COMPILING)
        gt_budget_entries_tally(pauses->entries, piece->entry, GT_TALLY_COMPILED,
                                gt_tasks_compiled_function(pauses->run->tasks, next->stack),
                                gt_budget_entries_covered(pauses->entries, piece->span));
}

const gt_pieces *gt_pauses_explain(gt_pauses *pauses, gt_span gap, const gt_launch *next)
{
    int64_t window_ns = pauses->entries->window->start_ns;
    gt_pieces *pieces = &pauses->gap;
    gap.start_ns = gt_max(gap.start_ns, window_ns);
    pieces->count = pauses->hidden.count = 0;
    add_known(pauses, gap, next, pieces);
    bool is_long = !is_short(pieces, next);
    if (!is_long && pieces->count == 1 && pieces->items->entry == 0)
        return pieces;
    /* A fix takes away the whole of a cause, and the GPU's work may have hidden the start of it. */
    gt_span hidden = {gt_max(next->pause_start_ns, window_ns), gap.start_ns};
    if (hidden.end_ns > hidden.start_ns)
        add_known(pauses, hidden, next, &pauses->hidden);
    if (is_long) {
        explain_rest(pauses, next, &pauses->hidden);
        explain_rest(pauses, next, pieces);
    }
    add_cuts(pauses, &pauses->hidden, next);
    add_cuts(pauses, pieces, next);
    for (const gt_piece *piece = pieces->items; piece < pieces->items + pieces->count; piece++) {
        name_compiled(pauses, piece, next);
        if (piece->entry && piece->sample.state)
            gt_sampled_count(pauses->sampled, piece, next);
        else if (piece->entry && !piece->is_stretch)
            gt_budget_entries_tally(pauses->entries, piece->entry, GT_TALLY_RANGE,
                                    meaning_of(pauses, next->range)->stem,
                                    gt_budget_entries_covered(pauses->entries, piece->span));
    }
    return pieces;
}

const gt_pieces *gt_pauses_explain_queued(gt_pauses *pauses, gt_span span, const gt_launch *next)
{
    pauses->gap.count = 0;
    add_calls(pauses, span, next, &pauses->gap);
    return &pauses->gap;
}
