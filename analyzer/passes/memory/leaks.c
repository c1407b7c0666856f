/* `leak` and `growth`: memory that piles up as the program works, told apart from scratch, caches
 * and memory that is set up once. accumulation.h decides; this follows each line, and words it. */
#include "analyzer/memory/accumulation.h"
#include "analyzer/passes/memory/growth_text.h"
#include "analyzer/passes/memory/memory.h"
#include "common/alloc.h"
#include "common/intern.h"
#include "common/trend.h"
#include "common/units.h"

enum {
    FEWEST_BLOCKS = 4,
    /* Turns of a loop in which nothing is freed or waited for. Set-up has such loops too. */
    FEWEST_LEAKING_TURNS = 16,
    FEWEST_GROWING_TURNS = 128,
    FEWEST_FORWARD_STARTS = 40, /* more than most models have layers */
    FEWEST_RESIZING_STEPS = 8,
    FEWEST_RESIZES = 16,
    /* A list of losses takes a block or two of 512 bytes for each, and does no harm while it is
     * small.
     */
    SCALAR_BYTES = 1024,
    LEAST_SCALARS_BYTES = 1 << 20,
};

/* One owner's memory in one process, for one of the lines that call it. */
typedef struct {
    const gt_owner *owner;
    const gt_frame_row *caller;
    int64_t process;
    gt_amount now, highest, abandoned;
    int64_t made, made_in_model, made_in_forward;
    int64_t first_ns, highest_ns, stack; /* the stack that made it highest */
    gt_accumulation blocks;
    gt_trend by_step, by_allocation; /* of bytes, for a few blocks that get larger */
    gt_growth growth;
    bool resizes;
} line_memory;

typedef struct {
    gt_memory *memory;
    GT_VECTOR(line_memory *) of_stack; /* by gt_owner_stack's index */
    GT_VECTOR(line_memory *) lines;
    gt_map index;
    bool has_joined; /* several processes share findings, whose parts can have only one whole */
    bool ran_out;    /* of memory, which may have cut one long forward pass short */
} leak_search;

static void *begin(gt_memory *memory)
{
    leak_search *state = GT_NEW(leak_search);
    state->memory = memory;
    state->index = GT_MAP(line_memory *);
    return state;
}

static line_memory *line_of(leak_search *state, const gt_owner_stack *source, int64_t time_ns)
{
    while (state->of_stack.count <= source->index)
        gt_vector_push(&state->of_stack, NULL);
    if (state->of_stack.items[source->index])
        return state->of_stack.items[source->index];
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
    return state->of_stack.items[source->index] = *slot;
}

/* A model's layers pile up memory as a loop does, so inside a model only whole passes count. */
static void count_birth(const gt_memory *memory, line_memory *p, const gt_block *block)
{
    const gt_process_clock *clock = gt_clocks_of(memory->clocks, p->process);
    gt_birth birth = gt_birth_now(clock, block->time_ns, memory->run->step, p->now.bytes);
    gt_phase phase =
        gt_clocks_phase(memory->clocks, memory->event->thread, block->source->stack).phase;
    p->made_in_model += phase && phase != GT_PHASE_FUNCTIONAL && phase != GT_PHASE_OTHER;
    if (p->made_in_model) {
        birth.round = clock->forward_passes + clock->backward_ends;
        birth.turn = clock->forward_starts;
    }
    p->made_in_forward += phase == GT_PHASE_FORWARD || phase == GT_PHASE_FUNCTIONAL;
    gt_accumulation_add(&p->blocks, birth);
    gt_trend_hold(&p->by_allocation, ++p->made, p->now.bytes);
}

static void on_block(void *context, const gt_block *block, gt_block_change change, int64_t time_ns)
{
    leak_search *state = context;
    if (block->source->owner->role == GT_OWNS_GRAPHS)
        return;
    line_memory *p = line_of(state, block->source, time_ns);
    gt_trend_hold(&p->by_step, gt_clocks_of(state->memory->clocks, p->process)->steps,
                  p->now.bytes);
    if (change == GT_BLOCK_MADE)
        count_birth(state->memory, p, block);
    else if (change == GT_BLOCK_FREED)
        gt_accumulation_remove(&p->blocks, time_ns - block->time_ns);
    else
        gt_amount_add(&p->abandoned, block->amount, 1);
    gt_amount_add(&p->now, block->amount, change == GT_BLOCK_MADE ? 1 : -1);
    if (p->now.bytes > p->highest.bytes) {
        p->highest = p->now;
        p->highest_ns = time_ns;
        p->stack = block->source->stack;
    }
}

static void on_refusal(void *context, const gt_memory_event_row *event)
{
    (void)event;
    ((leak_search *)context)->ran_out = true;
}

static gt_amount never_freed(const line_memory *p)
{
    gt_amount left = p->abandoned;
    gt_amount_add(&left, p->now, 1);
    return left;
}

/* Python may or may not free its objects at exit, so that says nothing. */
static bool exit_tells(const leak_search *state, const line_memory *p)
{
    return !p->owner->framework && gt_memory_exited(state->memory, p->process);
}

static bool is_leak(const leak_search *state, const line_memory *p)
{
    int64_t left = never_freed(p).count;
    return exit_tells(state, p) && left >= FEWEST_BLOCKS && 2 * left >= p->growth.count;
}

/* A few blocks that outlive each step, and get larger. A model's own, such as the keys and values
 * of a generation, are meant to. */
static gt_growth find_resizing(const leak_search *state, line_memory *p)
{
    const gt_process_clock *clock = gt_clocks_of(state->memory->clocks, p->process);
    gt_trend_hold(&p->by_step, clock->steps, p->now.bytes);
    bool by_step = p->by_step.ticks >= GT_TREND_FEWEST_TICKS;
    int64_t span_ns = p->highest_ns - p->first_ns;
    bool lasts =
        by_step ? p->by_step.ticks >= FEWEST_RESIZING_STEPS
                : p->made >= FEWEST_RESIZES && p->stack &&
                      4 * (clock->work - gt_vector_last(&p->blocks.births)->work) <= clock->work;
    const gt_trend *trend = by_step ? &p->by_step : &p->by_allocation;
    gt_rise rise = gt_trend_rise(trend);
    bool stays_few =
        p->blocks.most <= FEWEST_BLOCKS && p->blocks.at_most.time_ns - p->first_ns <= span_ns / 4;
    if (!lasts || p->made_in_model || !stays_few || rise.gain <= trend->last / 4 ||
        !gt_trend_never_falls(trend))
        return (gt_growth){0};
    p->resizes = true;
    int64_t bytes = (int64_t)((double)rise.gain / (double)rise.ticks * (double)trend->ticks);
    return (gt_growth){p->highest.count,
                       bytes,
                       p->first_ns,
                       p->highest_ns,
                       .bytes_per_ns = (double)bytes / (double)gt_max(1, span_ns),
                       .bursts = by_step ? trend->ticks : 0,
                       .period = by_step,
                       .bytes_per_burst = (double)rise.gain / (double)rise.ticks};
}

static gt_growth find_growth(const leak_search *state, line_memory *p)
{
    const gt_owner *owner = p->owner;
    /* A pool's segments only follow its tensors. */
    if (owner->role == GT_OWNS_SEGMENTS && owner->space->tensors.peak_bytes > 0)
        return (gt_growth){0};
    bool clearer = is_leak(state, p) && owner->role != GT_OWNS_PIECES;
    gt_growth_test test = {
        .fewest_turns = p->made_in_model && !state->ran_out ? FEWEST_FORWARD_STARTS
                        : clearer                           ? FEWEST_LEAKING_TURNS
                                                            : FEWEST_GROWING_TURNS,
        /* Without stacks, one operator's name stands for every layer that uses it. */
        .trusts_rounds = p->stack || !state->memory->live->imported,
        .is_large = p->highest.bytes >= gt_owner_level(owner)->peak_bytes / 4};
    gt_growth growth = gt_accumulation_growth(&p->blocks, state->memory->clocks, p->process, test);
    if (owner->role == GT_OWNS_TENSORS && growth.count && growth.bytes < LEAST_SCALARS_BYTES &&
        growth.bytes <= SCALAR_BYTES * growth.count)
        return (gt_growth){0};
    return growth.count ? growth : find_resizing(state, p);
}

static bool is_kept_from_forward(const line_memory *p)
{
    return p->growth.count && p->made_in_forward && p->owner->role == GT_OWNS_TENSORS &&
           !p->resizes;
}

/* The line that keeps most of a process's autograd graphs, or NULL. A kept result is one tensor of
 * each forward pass; several are what autograd saved. */
static const line_memory *find_kept_graphs(const leak_search *state, int64_t process)
{
    const line_memory *largest = NULL;
    int64_t count = 0, passes = 0;
    for (size_t i = 0; i < state->lines.count; i++) {
        const line_memory *p = state->lines.items[i];
        if (p->process != process || !is_kept_from_forward(p))
            continue;
        count += p->growth.count;
        passes = gt_max(passes, p->made_in_model ? p->growth.rounds : 0);
        largest = !largest || p->growth.bytes > largest->growth.bytes ? p : largest;
    }
    return passes > 1 && 2 * count >= 3 * passes ? largest : NULL;
}

/* What a framework keeps of a library's plans is a cache, which has a setting. */
static const char *cache_fix(const leak_search *state, const line_memory *p)
{
    const gt_origin *origin = gt_origins_of_stack(state->memory->live->origins, p->stack);
    if (p->owner->role != GT_OWNS_WORKSPACE || !origin->object)
        return NULL;
    char *topic = gt_format("leak/%s", origin->object);
    const char *fix = gt_framework_fix(p->owner->site->framework, topic, NULL);
    free(topic);
    return fix;
}

static const char *fix_for(const line_memory *p, bool leaks)
{
    const gt_owner *owner = p->owner;
    if (p->resizes)
        return "put a limit on its size, or keep what it collects on the host.";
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

/* The user's line from which the model was entered. */
static const gt_site *model_caller(const gt_memory *memory, int64_t stack)
{
    const gt_stack_row *row = gt_trace_stack(memory->trace, stack);
    while (row->caller > 0 && row->caller < row->id &&
           gt_clocks_phase(memory->clocks, 0, row->id).phase == GT_PHASE_FORWARD)
        row = gt_trace_stack(memory->trace, row->caller);
    return gt_sites_of_stack(memory->run->sites, row->id);
}

/* A model of the user's own keeps tensors at many of its lines, for one reason. */
static void join_graph_lines(leak_search *state, const line_memory *largest, gt_finding *whole)
{
    int64_t lines = 0, bytes = 0;
    for (size_t i = 0; i < state->lines.count; i++) {
        const line_memory *p = state->lines.items[i];
        if (p == largest || p->process != largest->process || !is_kept_from_forward(p))
            continue;
        gt_finding *part = gt_memory_finding(state->memory, GT_KIND_GROWTH, p->owner);
        part->part_of = part == whole || state->has_joined ? part->part_of : whole;
        lines++;
        bytes += p->growth.bytes;
    }
    state->has_joined = true;
    const gt_site *caller = model_caller(state->memory, largest->stack);
    char *place = gt_owner_place(caller);
    if (gt_site_is_known(caller) && caller->place != whole->site->place)
        gt_finding_say(whole, "The model is called from %s.", place);
    free(place);
    if (lines)
        gt_finding_say(whole, "The same graphs keep %s more from %s other line%s.", GT_BYTES(bytes),
                       GT_NUMBER(lines), GT_PLURAL(lines));
}

static void say_cause(leak_search *state, const line_memory *p, gt_finding *finding, bool leaks)
{
    const gt_owner *owner = p->owner;
    finding->row.fix = cache_fix(state, p);
    if (finding->row.fix) {
        const char *object = gt_origins_of_stack(state->memory->live->origins, p->stack)->object;
        finding->row.title =
            gt_findings_keep(state->memory->run->findings,
                             "%s's %s cache grows with each new shape", owner->library, object);
        gt_finding_say(finding,
                       "%s keeps a %s %s for each shape that it has seen. Their memory lies "
                       "outside its pool, and so outside its own figures.",
                       owner->site->framework->name, owner->library, object);
        return;
    }
    finding->row.fix = fix_for(p, leaks);
    const line_memory *graphs =
        owner->role == GT_OWNS_TENSORS ? find_kept_graphs(state, p->process) : NULL;
    if (graphs && p->made_in_forward) {
        finding->row.title =
            "activations outlive their step, so something keeps the autograd graph";
        finding->row.fix = gt_framework_fix(owner->framework, "growth/graph", finding->row.fix);
        if (graphs == p)
            join_graph_lines(state, p, finding);
    } else if (graphs && graphs->growth.bytes > p->growth.bytes) {
        char *place = gt_owner_place(graphs->owner->site);
        gt_finding_say(finding,
                       "If they are inputs of the graphs kept from %s, that fix frees them too.",
                       place);
        free(place);
    }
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

/* What piled up. A line's highest level also has its scratch, which may be far larger. */
static gt_amount piled_up(const line_memory *p, bool leaks)
{
    if (leaks)
        return never_freed(p);
    if (p->resizes || p->growth.bytes >= p->highest.bytes / 4 * 3)
        return p->highest;
    return (gt_amount){.bytes = p->growth.bytes, .count = p->growth.count};
}

static void describe(leak_search *state, const line_memory *p, bool leaks, gt_finding *finding)
{
    const char *noun = gt_owner_noun(p->owner);
    gt_amount amount = piled_up(p, leaks);
    if (leaks)
        gt_finding_say(finding,
                       "%s of the %s %ss made here were never freed: %s on average, %s in all.",
                       GT_NUMBER(amount.count), GT_NUMBER(p->made), noun,
                       GT_BYTES(amount.bytes / amount.count), GT_BYTES(amount.bytes));
    else
        gt_finding_say(
            finding, "What this line keeps rose to %s in %s %s%s%s.", GT_BYTES(amount.bytes),
            GT_NUMBER(amount.count), noun, GT_PLURAL(amount.count),
            never_freed(p).bytes < amount.bytes / 2 ? ", and was freed only at the end" : "");
    gt_growth_say(finding, &p->growth,
                  gt_growth_headroom(state->memory, p->owner->space, p->owner->framework));
    say_cause(state, p, finding, leaks);
}

static void report(leak_search *state, const line_memory *p)
{
    bool leaks = is_leak(state, p);
    gt_finding *finding =
        gt_memory_finding(state->memory, leaks ? GT_KIND_LEAK : GT_KIND_GROWTH, p->owner);
    gt_amount amount = piled_up(p, leaks);
    int64_t counted = finding->row.count;
    if (!counted)
        describe(state, p, leaks, finding);
    if (!counted || p->process == finding->row.process)
        say_caller(state, p, finding);
    gt_finding_occurs(finding, p->first_ns, 0, p->stack, p->process);
    gt_finding_occurs(finding, p->highest_ns, amount.bytes, p->stack, p->process);
    finding->row.count = counted + amount.count;
    if (amount.count > 1)
        p->owner->space->owners.items[p->owner->number - 1]->piled_bytes += amount.bytes;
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
    for (size_t i = 0; i < state->lines.count; i++)
        state->lines.items[i]->growth = find_growth(state, state->lines.items[i]);
    for (size_t i = 0; i < state->lines.count; i++) {
        const line_memory *p = state->lines.items[i];
        if (p->growth.count)
            report(state, p);
        else if (exit_tells(state, p) && never_freed(p).bytes > 0 && !is_frameworks(p->owner) &&
                 !state->memory->run->options->range)
            add_held(&held, &places, p->owner, never_freed(p));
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
    for (size_t i = 0; i < state->lines.count; i++) {
        gt_accumulation_free(&state->lines.items[i]->blocks);
        free(state->lines.items[i]);
    }
    gt_vector_free(&state->lines);
    gt_vector_free(&state->of_stack);
    gt_map_free(&state->index);
    free(state);
}

const gt_memory_part gt_memory_leaks = {
    .begin = begin, .block = on_block, .refusal = on_refusal, .finish = finish, .free = free_part};
