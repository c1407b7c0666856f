/* `leak` and `growth`: memory that piles up as the program works, told apart from memory that is
 * set up once and held until exit.
 *
 * Progress is counted in named steps. Without enough of those it is counted in rounds of work: a
 * kernel launch, or an allocation that follows a free. Setting up has few of either. */
#include "analyzer/passes/memory/memory.h"
#include "analyzer/run/ranges.h"
#include "common/alloc.h"
#include "common/intern.h"
#include "common/trend.h"
#include "common/units.h"

enum {
    FEWEST_BLOCKS = 4,
    FEWEST_RESIZES = 8, /* steps, for a few blocks that get larger */
    FEWEST_LEAKING_ROUNDS = 16,
    /* Filling a pool, or the layers of one forward pass, pile up memory as well for a while. */
    FEWEST_GROWING_ROUNDS = 128,
};

/* One owner's memory in one process, for one of the lines that call it. */
typedef struct {
    const gt_owner *owner;
    const gt_frame_row *caller;
    int64_t process;
    gt_amount now, highest, abandoned;
    int64_t made;
    int64_t first_ns, highest_ns, stack; /* the stack that made it highest */
    int64_t rounds;                      /* the most in which one stack allocated */
    gt_trend by_step, by_round;
} line_memory;

typedef struct {
    line_memory *line_memory;
    int64_t rounds, last_round;
} stack_state;

typedef struct {
    int64_t steps, step_thread;
    int64_t rounds, busy_until_ns;
    bool just_freed;
} process_progress;

typedef struct {
    gt_memory *memory;
    bool sees_launches;

    process_progress *processes;
    GT_VECTOR(stack_state) stacks; /* by gt_owner_stack's index */
    GT_VECTOR(line_memory *) lines;
    gt_map index;
} leak_search;

static void *begin(gt_memory *memory)
{
    leak_search *state = GT_NEW(leak_search);
    state->memory = memory;
    state->sees_launches = gt_trace_recorded(memory->trace, "gpu_ops");
    state->processes = gt_alloc(memory->trace->processes.count + 1, sizeof(process_progress));
    state->index = GT_MAP(line_memory *);
    return state;
}

static process_progress *process_of(const leak_search *state, int64_t process)
{
    return &state->processes[gt_known_id(&state->memory->trace->processes, process)];
}

/* Each process has steps of its own: one may be setting up while another is in its loop. */
static void on_range(void *context, const gt_time_range_row *range)
{
    const leak_search *state = context;
    const gt_run *run = state->memory->run;
    int64_t id = gt_trace_thread(run->trace, range->thread)->process;
    process_progress *process = process_of(state, id);
    if (!run->summary.step_name ||
        (process->step_thread && process->step_thread != range->thread) ||
        !gt_range_matches(run->summary.step_name, gt_trace_text(run->trace, range->name)))
        return;
    process->step_thread = range->thread;
    process->steps += gt_run_selects(run, id, range->start_ns);
}

static void on_call(void *context, const gt_call *call)
{
    leak_search *state = context;

    if (!call->selected || call->row->depth > 0)
        return;
    process_progress *process = process_of(state, call->process);
    gt_role role = call->type->role;
    bool reads_back =
        (role == GT_ROLE_COPY || role == GT_ROLE_COPY_ASYNC) && gt_memory_is_host(call->target);
    if (state->sees_launches ? role != GT_ROLE_LAUNCH : role != GT_ROLE_SYNCHRONIZE && !reads_back)
        return;
    process->rounds++;
    process->busy_until_ns = gt_max(process->busy_until_ns, call->end_ns);
    if (call->op_count && gt_op_is_timed(&call->ops[call->op_count - 1]))
        process->busy_until_ns =
            gt_max(process->busy_until_ns, gt_op_end(&call->ops[call->op_count - 1]));
}

static stack_state *stack_of(leak_search *state, const gt_owner_stack *source, int64_t time_ns)
{
    while (state->stacks.count <= source->index)
        gt_vector_push(&state->stacks, (stack_state){.last_round = -1});
    stack_state *stack = &state->stacks.items[source->index];
    if (stack->line_memory)
        return stack;
    bool added;
    const gt_frame_row *caller = gt_memory_caller(state->memory, source->stack);
    int64_t where[] = {source->process, caller->file, caller->line};
    line_memory **slot = gt_map_put(&state->index, (intptr_t)source->owner,
                                    (int64_t)gt_hash_bytes(where, sizeof where), &added);
    if (added) {
        *slot = GT_NEW(line_memory);
        **slot = (line_memory){.owner = source->owner,
                               .caller = caller,
                               .process = source->process,
                               .first_ns = time_ns};
        gt_vector_push(&state->lines, *slot);
    }
    stack->line_memory = *slot;
    return stack;
}

static void sample(const leak_search *state, line_memory *p)
{
    gt_trend_hold(&p->by_step, process_of(state, p->process)->steps, p->now.bytes);
    gt_trend_hold(&p->by_round, process_of(state, p->process)->rounds, p->now.bytes);
}

static void on_block(void *context, const gt_block *block, gt_block_change change, int64_t time_ns)
{
    leak_search *state = context;
    stack_state *stack = stack_of(state, block->source, time_ns);
    line_memory *p = stack->line_memory;
    process_progress *process = process_of(state, p->process);
    if (change == GT_BLOCK_MADE && process->just_freed)
        process->rounds += gt_run_selects(state->memory->run, p->process, time_ns);
    process->just_freed = change == GT_BLOCK_FREED;
    sample(state, p);
    gt_amount_add(&p->now, block->amount, change == GT_BLOCK_MADE ? 1 : -1);
    if (change == GT_BLOCK_ABANDONED)
        gt_amount_add(&p->abandoned, block->amount, 1);
    if (change != GT_BLOCK_MADE)
        return;
    p->made++;
    stack->rounds += stack->last_round != process->rounds;
    stack->last_round = process->rounds;
    p->rounds = gt_max(p->rounds, stack->rounds);
    if (p->now.bytes > p->highest.bytes) {
        p->highest = p->now;
        p->highest_ns = time_ns;
        p->stack = block->source->stack;
    }
}

static bool has_named_steps(const line_memory *p)
{
    return p->by_step.ticks >= GT_TREND_FEWEST_TICKS;
}

static gt_rise find_rise(const leak_search *state, const line_memory *p, bool would_leak)
{
    static const gt_rise none = {0, 0};
    /* A pool's segments only follow its tensors. */
    if (p->owner->role == GT_OWNS_SEGMENTS && p->owner->space->tensors.peak_bytes > 0)
        return none;
    if (has_named_steps(p))
        return p->highest.count >= FEWEST_BLOCKS || p->by_step.ticks >= FEWEST_RESIZES
                   ? gt_trend_rise(&p->by_step)
                   : none;
    bool clearer = would_leak && p->owner->role != GT_OWNS_PIECES;
    int64_t busy_ns = process_of(state, p->process)->busy_until_ns - p->first_ns;
    if (p->rounds < (clearer ? FEWEST_LEAKING_ROUNDS : FEWEST_GROWING_ROUNDS) ||
        p->highest_ns - p->first_ns < busy_ns / 2)
        return none;
    return gt_trend_rise(&p->by_round);
}

static const char *fix_for(const gt_owner *owner, bool leaks)
{
    if (owner->role == GT_OWNS_WORKSPACE)
        return "destroy each handle or plan when its work is done, or make one and reuse it.";
    if (owner->role == GT_OWNS_PIECES)
        return "give each piece back to its pool when its iteration is over.";
    if (owner->framework)
        return gt_framework_fix(owner->framework, "growth",
                                "find the list, dict or reference cycle that keeps them, and keep "
                                "results on the host.");
    return leaks
               ? "free it on every path out of the iteration, or allocate it once before the loop."
               : "free it when its iteration is over, or put a limit on what is kept.";
}

static void say_caller(const leak_search *state, const line_memory *p, gt_finding *finding)
{
    for (size_t i = 0; p->caller->id && i < state->lines.count; i++) {
        const line_memory *other = state->lines.items[i];
        if (other == p || other->owner != p->owner || other->process != p->process)
            continue;
        char *place = gt_memory_caller_place(state->memory, p->caller);
        gt_finding_say(finding, "Of the line's several callers, %s piled up %s.", place,
                       GT_BYTES(p->highest.bytes));
        free(place);
        return;
    }
}

static void describe(const line_memory *p, gt_rise rise, gt_amount left, bool leaks,
                     gt_finding *finding)
{
    const char *noun = gt_owner_noun(p->owner);
    if (leaks)
        gt_finding_say(finding, "%s of the %s %ss made here were never freed: %s on average.",
                       GT_NUMBER(left.count), GT_NUMBER(p->made), noun,
                       GT_BYTES(left.bytes / left.count));
    else
        gt_finding_say(finding, "What this line holds rose to %s in %s %s%s%s.",
                       GT_BYTES(p->highest.bytes), GT_NUMBER(p->highest.count), noun,
                       GT_PLURAL(p->highest.count),
                       left.bytes < p->highest.bytes / 2 ? ", and was freed only at the end" : "");
    if (has_named_steps(p))
        gt_finding_say(finding, "It grew by about %s in each of %s steps, and had not stopped.",
                       GT_BYTES(rise.gain / rise.ticks), GT_NUMBER(p->by_step.ticks));
    else
        gt_finding_say(finding, "It grew for %s, and had not stopped when the work did.",
                       GT_TIME(p->highest_ns - p->first_ns));
    finding->row.fix = fix_for(p->owner, leaks);
}

static void report(const leak_search *state, const line_memory *p, gt_rise rise, gt_amount left,
                   bool leaks)
{
    gt_finding *finding =
        gt_memory_finding(state->memory, leaks ? GT_KIND_LEAK : GT_KIND_GROWTH, p->owner);
    gt_amount amount = leaks ? left : p->highest;
    int64_t counted = finding->row.count;
    if (!counted)
        describe(p, rise, left, leaks, finding);
    if (!counted || p->process == finding->row.process)
        say_caller(state, p, finding);
    gt_finding_occurs(finding, p->first_ns, 0, p->stack, p->process);
    gt_finding_occurs(finding, p->highest_ns, amount.bytes, p->stack, p->process);
    finding->row.count = counted + amount.count;
    finding->row.bytes = gt_sum(finding->row.bytes, amount.bytes);
}

/* A framework keeps its libraries' handles for good, and the user has no say in that. */
static bool is_frameworks(const gt_owner *owner)
{
    return gt_framework_has_pool(owner->site->framework);
}

static int larger_first(const void *left, const void *right)
{
    const gt_share *a = left, *b = right;
    int order = gt_compare(b->amount.bytes, a->amount.bytes);
    return order ? order : gt_compare(a->owner->number, b->owner->number);
}

static void add_held(gt_shares *held, gt_map *places, const gt_owner *owner, gt_amount amount)
{
    bool added;
    size_t *place = gt_map_put(places, (intptr_t)owner, 0, &added);
    if (!added && *place < held->count) {
        gt_amount_add(&held->items[*place].amount, amount, 1);
        return;
    }
    *place = held->count;
    gt_vector_push(held, (gt_share){owner, owner->role, amount});
}

static void finish(void *context)
{
    leak_search *state = context;
    gt_shares held = {0};
    gt_map places = GT_MAP(size_t);
    for (size_t i = 0; i < state->lines.count; i++) {
        line_memory *p = state->lines.items[i];
        sample(state, p);
        gt_amount left = p->abandoned;
        gt_amount_add(&left, p->now, 1);
        /* Python may or may not free its objects at exit, so that says nothing. */
        bool unfreed = !p->owner->framework && gt_memory_exited(state->memory, p->process);
        bool would_leak = unfreed && left.count >= FEWEST_BLOCKS;
        gt_rise rise = find_rise(state, p, would_leak);
        if (rise.gain > 0)
            report(state, p, rise, left, would_leak && left.bytes >= rise.gain / 2);
        else if (unfreed && left.bytes > 0 && !is_frameworks(p->owner) &&
                 !state->memory->run->options->range)
            add_held(&held, &places, p->owner, left);
    }
    gt_vector_sort(&held, larger_first);
    gt_memory_owner_row row = gt_memory_owner_blank;
    row.moment = "exit";
    for (size_t i = 0; i < held.count; i++)
        gt_memory_store_share(state->memory, row, &held.items[i]);
    gt_vector_free(&held);
    gt_map_free(&places);
}

static void free_part(void *context)
{
    leak_search *state = context;
    for (size_t i = 0; i < state->lines.count; i++)
        free(state->lines.items[i]);
    gt_vector_free(&state->lines);
    gt_vector_free(&state->stacks);
    gt_map_free(&state->index);
    free(state->processes);
    free(state);
}

const gt_memory_part gt_memory_leaks = {.begin = begin,
                                        .call = on_call,
                                        .range = on_range,
                                        .block = on_block,
                                        .finish = finish,
                                        .free = free_part};
