/* `idle-context`, `stray-context` and `context-churn`. A process's contexts on one GPU are taken
 * together, as the driver counts them. */
#include "analyzer/passes/memory/memory.h"
#include "common/alloc.h"
#include "common/units.h"

#define LEAST_IDLE_NS INT64_C(1000000000)
/* With its data still there, a pause may be meant: only a long one that never ends is reported. */
#define LEAST_LOADED_IDLE_NS INT64_C(60000000000)
#define LITTLE_DATA (INT64_C(1) << 20)
#define FEWEST_CONTEXTS 3
#define SLOW_CALL_NS 100000

typedef struct {
    int64_t sum, count;
} mean;

typedef struct {
    int64_t start_ns, end_ns, bytes, data_bytes;
    const gt_context_row *context;
    mean clock_mhz, power_mw;
} pause;

typedef struct {
    int64_t process, device;
    GT_VECTOR(const gt_context_row *) contexts; /* in the order of their making */
    size_t current;                             /* the first that may still be alive */
    bool worked;
    int64_t data_bytes, data_peak, segments, most_held;
    pause pause, longest; /* `pause` starts where the known work ends */
    int64_t pauses, idle_ns;
    int64_t making_ns, ending_ns, code_ns; /* for all contexts but the first */
    int64_t first_making_ns;
} gpu_user;

typedef struct {
    gt_memory *memory;
    GT_VECTOR(gpu_user *) users;
    gt_map index;
    gpu_user *recent;
    bool sees_work, any_work;
} contexts;

static gpu_user *find_user(contexts *state, int64_t process, int64_t device)
{
    if (state->recent && state->recent->process == process && state->recent->device == device)
        return state->recent;
    gpu_user **found = gt_map_find(&state->index, process, device);
    return found ? (state->recent = *found) : NULL;
}

static int earlier_first(const void *left, const void *right)
{
    const gt_context_row *const *a = left, *const *b = right;
    int order = gt_compare((*a)->created_ns, (*b)->created_ns);
    return order ? order : gt_compare((*a)->id, (*b)->id);
}

static void *begin(gt_memory *memory)
{
    const gt_trace *trace = memory->trace;
    if (!gt_trace_recorded(trace, "contexts") || memory->run->options->range)
        return NULL;
    contexts *state = GT_NEW(contexts);
    state->memory = memory;
    state->index = GT_MAP(gpu_user *);
    /* Work that was not recorded would look like idleness. */
    state->sees_work =
        gt_trace_recorded(trace, "gpu_ops") && !trace->light &&
        gt_trace_recorded(trace, "allocations") && !gt_trace_meta(trace, "window_start_ns") &&
        !gt_trace_meta(trace, "window_end_ns") && gt_trace_counter(trace, "dropped") <= 0;
    for (int64_t id = 1; id <= (int64_t)trace->contexts.count; id++) {
        const gt_context_row *row = gt_trace_context(trace, id);
        if (!row->device || !row->process)
            continue;
        gpu_user **slot = gt_map_put(&state->index, row->process, row->device, NULL);
        if (!*slot) {
            *slot = GT_NEW(gpu_user);
            **slot =
                (gpu_user){.process = row->process, .device = row->device, .most_held = GT_NONE};
            gt_vector_push(&state->users, *slot);
        }
        gt_vector_push(&(*slot)->contexts, row);
    }
    for (size_t i = 0; i < state->users.count; i++)
        gt_vector_sort(&state->users.items[i]->contexts, earlier_first);
    return state;
}

static int64_t end_of(const contexts *state, const gt_context_row *context)
{
    const gt_trace *trace = state->memory->trace;
    return gt_or(context->destroyed_ns,
                 gt_or(gt_trace_process(trace, context->process)->ended_ns, trace->duration_ns));
}

/* The oldest context that has not ended before this moment, or else the last. */
static const gt_context_row *context_at(const contexts *state, gpu_user *t, int64_t time_ns)
{
    while (t->current + 1 < t->contexts.count &&
           end_of(state, t->contexts.items[t->current]) < time_ns)
        t->current++;
    return t->contexts.items[t->current];
}

static int64_t held_bytes(const contexts *state, const gpu_user *t)
{
    gt_breakdown breakdown = gt_driver_usage_now(state->memory->driver, t->process, t->device);
    return breakdown.bytes == GT_NONE ? GT_NONE
                                      : breakdown.bytes - breakdown.parts[GT_LAYER_TRACER];
}

static void end_pause(const contexts *state, gpu_user *t, int64_t time_ns, bool last)
{
    pause p = t->pause;
    p.context = context_at(state, t, p.start_ns);
    p.end_ns = gt_min(time_ns, end_of(state, p.context));
    p.data_bytes = t->data_bytes;
    bool emptied = !t->segments && t->data_bytes <= gt_max(LITTLE_DATA, t->data_peak / 10);
    int64_t least_ns = emptied ? LEAST_IDLE_NS : last ? LEAST_LOADED_IDLE_NS : INT64_MAX;
    /* An interpreter can take a second just to exit. */
    if (emptied && last &&
        gt_framework_has_pool(
            gt_sites_of_stack(state->memory->run->sites, p.context->stack)->framework))
        least_ns *= 2;
    if (p.end_ns - p.start_ns < least_ns || p.context->created_ns > p.start_ns ||
        (!t->worked && !last))
        return;
    if (!p.bytes)
        p.bytes = held_bytes(state, t);
    t->pauses++;
    t->idle_ns += p.end_ns - p.start_ns;
    if (p.end_ns - p.start_ns > t->longest.end_ns - t->longest.start_ns)
        t->longest = p;
}

static void keep_busy(const contexts *state, gpu_user *t, int64_t start_ns, int64_t end_ns)
{
    if (start_ns - t->pause.start_ns >= LEAST_IDLE_NS)
        end_pause(state, t, start_ns, false);
    if (end_ns > t->pause.start_ns)
        t->pause = (pause){.start_ns = end_ns};
}

/* Counts a slow call that made or destroyed a context, or loaded code into one made again. */
static void time_call(const contexts *state, gpu_user *t, const gt_call *call)
{
    int64_t took_ns = call->end_ns - call->start_ns - (call->stall ? call->stall->blocked_ns : 0);
    context_at(state, t, call->start_ns);
    for (size_t i = t->current; i < t->contexts.count && i <= t->current + 1; i++) {
        const gt_context_row *c = t->contexts.items[i];
        if (c->created_ns >= call->start_ns && c->created_ns <= call->end_ns &&
            (!c->thread || c->thread == call->row->thread)) {
            *(i ? &t->making_ns : &t->first_making_ns) += took_ns;
            return;
        }
        if (call->type->role == GT_ROLE_DESTROY_CONTEXT && c->destroyed_ns >= call->start_ns &&
            c->destroyed_ns <= call->end_ns && i + 1 < t->contexts.count) {
            t->ending_ns += took_ns;
            return;
        }
    }
    if (t->current > 0 &&
        (call->type->role == GT_ROLE_LOAD_CODE || gt_text_starts(call->name, "cuLink")))
        t->code_ns += took_ns;
}

static void note_work(contexts *state, const gt_call *call)
{
    for (size_t i = 0; i < call->op_count; i++) {
        const gt_gpu_op_row *op = &call->ops[i];
        const gt_context_row *context = gt_trace_stream_context(state->memory->trace, op->stream);
        gpu_user *t = context->id ? find_user(state, context->process, context->device)
                                  : find_user(state, call->process, call->device);
        if (!t)
            continue;
        keep_busy(state, t, call->start_ns, gt_op_is_timed(op) ? gt_op_end(op) : call->end_ns);
        t->worked = state->any_work = true;
    }
}

static void on_call(void *context, const gt_call *call)
{
    contexts *state = context;
    gt_role role = call->type->role;
    bool slow = call->end_ns - call->start_ns >= SLOW_CALL_NS;
    note_work(state, call);
    /* A watchdog's queries and a getter do not use the GPU. */
    if (call->row->depth > 0 || (!slow && (role == GT_ROLE_OTHER || role == GT_ROLE_QUERY)))
        return;
    int64_t end_ns = call->row->flags & GT_CALL_UNFINISHED ? GT_TIME_LIMIT : call->end_ns;
    gpu_user *own = find_user(state, call->process, call->device);
    if (own && role == GT_ROLE_LAUNCH)
        own->worked = state->any_work = true;
    if (own && !slow) {
        keep_busy(state, own, call->start_ns, end_ns);
        return;
    }
    /* The call that makes a context may name another one, or none. */
    for (int64_t device = 1; device <= (int64_t)state->memory->trace->devices.count; device++) {
        gpu_user *t = find_user(state, call->process, device);
        if (t && (t == own || !own))
            keep_busy(state, t, call->start_ns, end_ns);
        if (t && slow)
            time_call(state, t, call);
    }
}

static void on_block(void *context, const gt_block *block, gt_block_change change, int64_t time_ns)
{
    contexts *state = context;
    const gt_owner *owner = block->source->owner;
    if (gt_live_space_kind(block->kind) != GT_SPACE_DEVICE || owner->role == GT_OWNS_WORKSPACE)
        return;
    gpu_user *t = find_user(state, block->source->process, owner->space->place);
    /* What went with the process was held through its last pause. */
    if (!t ||
        (change == GT_BLOCK_ABANDONED &&
         time_ns >= gt_or(gt_trace_process(state->memory->trace, t->process)->ended_ns, INT64_MAX)))
        return;
    keep_busy(state, t, time_ns, time_ns);
    int64_t sign = change == GT_BLOCK_MADE ? 1 : -1;
    t->data_bytes += sign * block->amount.bytes;
    t->data_peak = gt_max(t->data_peak, t->data_bytes);
    t->segments += owner->role == GT_OWNS_SEGMENTS ? sign : 0;
}

static void add_to_mean(mean *m, int64_t value)
{
    if (value < 0)
        return;
    m->sum = gt_sum(m->sum, value);
    m->count++;
}

static void on_reading(void *context, const gt_reading_row *reading,
                       const gt_driver_usage_change *change)
{
    contexts *state = context;
    for (size_t i = 0; i < state->users.count; i++) {
        gpu_user *t = state->users.items[i];
        if (t->device != reading->device || (reading->process && reading->process != t->process))
            continue;
        if (change->bytes > 0)
            t->most_held = gt_max(t->most_held, held_bytes(state, t));
        if (reading->time_ns <= t->pause.start_ns ||
            reading->time_ns > end_of(state, context_at(state, t, t->pause.start_ns)))
            continue;
        if (!t->pause.bytes)
            t->pause.bytes = held_bytes(state, t);
        add_to_mean(&t->pause.clock_mhz, reading->clock_mhz);
        add_to_mean(&t->pause.power_mw, reading->power_mw);
    }
}

static gt_finding *finding_at(const contexts *state, gt_kind_id kind, const gpu_user *t,
                              const gt_context_row *context, int64_t time_ns)
{
    gt_run *run = state->memory->run;
    gt_finding *finding = gt_findings_get(run->findings, kind, NULL,
                                          gt_sites_of_stack(run->sites, context->stack), t->device);
    gt_finding_occurs(finding, gt_or(time_ns, 0), 0, context->stack, t->process);
    finding->row.device = gt_memory_ordinal(state->memory, t->device);
    finding->row.fix =
        gt_framework_fix(finding->site->framework, gt_kinds[kind].name, finding->row.fix);
    return finding;
}

static void say_idle(gt_finding *finding, const gpu_user *t)
{
    const pause *p = &t->longest;
    gt_text line = {0};
    gt_text_add(&line, "It did nothing for %s", GT_TIME(t->idle_ns));
    if (t->pauses > 1)
        gt_text_add(&line, " in %s pauses", GT_NUMBER(t->pauses));
    if (p->bytes != GT_NONE)
        gt_text_add(&line, " and held %s on GPU %s, %s of it the program's data",
                    GT_BYTES(p->bytes), GT_NUMBER(finding->row.device),
                    p->data_bytes ? GT_BYTES(p->data_bytes) : "none");
    gt_text_add(&line, ".");
    if (p->clock_mhz.count)
        gt_text_add(&line, " The GPU ran at %s MHz",
                    GT_NUMBER(p->clock_mhz.sum / p->clock_mhz.count));
    if (p->power_mw.count)
        gt_text_add(&line, " %s drew %s W", p->clock_mhz.count ? "and" : "The GPU",
                    GT_NUMBER((p->power_mw.sum / p->power_mw.count + 500) / 1000));
    gt_finding_say(finding, "%s%s", line.data,
                   p->clock_mhz.count || p->power_mw.count ? " meanwhile." : "");
    gt_text_free(&line);
    if (t->first_making_ns && t->worked)
        gt_finding_say(finding, "Making the context took %s, and would again after a shutdown.",
                       GT_TIME(t->first_making_ns));
}

static void find_idle(const contexts *state, gpu_user *t)
{
    const gt_trace *trace = state->memory->trace;
    /* Where the trace is cut off, a call or a kernel may still be running. */
    if (gt_memory_exited(state->memory, t->process) || !trace->open_calls.count)
        end_pause(state, t, INT64_MAX, true);
    const pause *p = &t->longest;
    int64_t life_ns =
        end_of(state, *gt_vector_last(&t->contexts)) - gt_or(t->contexts.items[0]->created_ns, 0);
    /* A rank idles while it waits for the others, and its communicators need the context. */
    bool is_rank = t->worked && gt_trace_recorded(trace, "collectives");
    if (!t->pauses || t->idle_ns < life_ns / 4 || is_rank)
        return;
    gt_finding *finding = finding_at(state, GT_KIND_IDLE_CONTEXT, t, p->context, p->start_ns);
    if (finding->row.count == 1)
        say_idle(finding, t);
    if (!t->worked && state->any_work) {
        finding->row.title = "a process makes a context that it never uses";
        finding->row.fix =
            gt_framework_fix(finding->site->framework, "idle-context/unused",
                             "do not make it at all: keep CUDA calls out of this process, or start "
                             "it with CUDA_VISIBLE_DEVICES empty.");
    }
    finding->row.last_ns = gt_max(finding->row.last_ns, p->end_ns);
    finding->row.bytes = gt_sum(finding->row.bytes, p->bytes);
    gt_memory_idle_row row = {0,
                              gt_trace_process(trace, t->process)->pid,
                              finding->row.device,
                              p->start_ns,
                              t->idle_ns,
                              p->bytes,
                              p->clock_mhz.count ? p->clock_mhz.sum / p->clock_mhz.count : GT_NONE,
                              p->power_mw.count ? p->power_mw.sum / p->power_mw.count : GT_NONE,
                              t->first_making_ns ? t->first_making_ns : GT_NONE};
    gt_inserter_add(state->memory->run->out, &gt_memory_idle_table, &row);
}

static void find_stray(const contexts *state, const gpu_user *t)
{
    const gt_context_row *context = t->contexts.items[0];
    gt_finding *finding = finding_at(state, GT_KIND_STRAY_CONTEXT, t, context, context->created_ns);
    finding->row.bytes = gt_sum(finding->row.bytes, t->most_held);
    if (finding->row.count > 1)
        return;
    gt_finding_say(finding,
                   "This line made a context on GPU %s, where its process never ran or "
                   "copied anything.",
                   GT_NUMBER(finding->row.device));
    if (t->most_held != GT_NONE)
        gt_finding_say(finding, "It held %s there.", GT_BYTES(t->most_held));
}

static void find_churn(const contexts *state, const gpu_user *t)
{
    int64_t count = 1;
    const gt_context_row *again = NULL;
    for (size_t i = 1; i < t->contexts.count; i++) {
        const gt_context_row *before = t->contexts.items[i - 1], *next = t->contexts.items[i];
        if (before->destroyed_ns != GT_NONE && before->destroyed_ns <= next->created_ns) {
            again = next;
            count++;
        }
    }
    if (count < FEWEST_CONTEXTS)
        return;
    gt_finding *finding = finding_at(state, GT_KIND_CONTEXT_CHURN, t, again, again->created_ns);
    int64_t cost_ns = t->making_ns + t->ending_ns + t->code_ns;
    if (finding->row.count == 1 && cost_ns)
        gt_finding_say(finding, "Each time, destroying it took %s and making it again %s.",
                       GT_TIME(t->ending_ns / (count - 1)), GT_TIME(t->making_ns / (count - 1)));
    if (finding->row.count == 1 && t->code_ns)
        gt_finding_say(finding, "Loading its code again took %s more.",
                       GT_TIME(t->code_ns / (count - 1)));
    /* With no context there is no GPU work to hide behind. Processes may run side by side. */
    if (cost_ns)
        finding->row.saving_ns = gt_max(finding->row.saving_ns, cost_ns);
    finding->row.count += count - 1;
    finding->row.cost_ns = gt_sum(finding->row.cost_ns, cost_ns ? cost_ns : GT_NONE);
}

static void finish(void *context)
{
    const contexts *state = context;
    for (size_t i = 0; i < state->users.count; i++) {
        gpu_user *t = state->users.items[i];
        find_churn(state, t);
        if (!state->sees_work)
            continue;
        /* Memory on a GPU that runs nothing may be there for a peer to read. */
        if (!t->worked && state->any_work && state->memory->trace->devices.count > 1 &&
            t->data_peak <= 2 * GT_DRIVER_PAGE)
            find_stray(state, t);
        else if (t->worked || !state->any_work || t->data_peak <= 2 * GT_DRIVER_PAGE)
            find_idle(state, t);
    }
}

static void free_part(void *context)
{
    contexts *state = context;
    for (size_t i = 0; i < state->users.count; i++) {
        gt_vector_free(&state->users.items[i]->contexts);
        free(state->users.items[i]);
    }
    gt_vector_free(&state->users);
    gt_map_free(&state->index);
    free(state);
}

const gt_memory_part gt_memory_context = {.begin = begin,
                                          .call = on_call,
                                          .block = on_block,
                                          .reading = on_reading,
                                          .finish = finish,
                                          .free = free_part};
