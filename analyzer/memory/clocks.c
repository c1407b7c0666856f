#include "analyzer/memory/clocks.h"

#include "common/alloc.h"

enum {
    /* With more than this between two launches, a loop is going round without any. */
    MOST_REUSES = 16
};

typedef struct {
    gt_process_clock clock;
    bool launched, settled; /* in the round under way; settled by a free or a wait */
    bool just_freed;
    int64_t reuses; /* allocations that followed a free, since the last launch */
    bool in_backward;
    int64_t step_thread;
    int64_t model_thread;  /* that last ran the model; it waits while a backward pass runs */
    int64_t opening_stack; /* of the forward pass under way, or 0 before its first allocation */
} clock_state;

typedef struct {
    gt_phase phase;
    bool is_engine;
} thread_phase;

typedef struct {
    int64_t process; /* the latest to launch from it */
    gt_work_span work;
} stack_launches;

struct gt_clocks {
    const gt_trace *trace;
    bool sees_launches;
    gt_phases *phases;
    clock_state *processes;
    thread_phase *threads;
    stack_launches *launches; /* by stack */
};

gt_clocks *gt_clocks_new(const gt_trace *trace)
{
    gt_clocks *clocks = GT_NEW(gt_clocks);
    clocks->trace = trace;
    clocks->sees_launches = gt_trace_recorded(trace, "gpu_ops");
    clocks->phases = gt_phases_new(trace);
    clocks->processes = gt_alloc(trace->processes.count + 1, sizeof(clock_state));
    clocks->threads = gt_alloc(trace->threads.count + 1, sizeof(thread_phase));
    clocks->launches = gt_alloc(trace->stacks.count + 1, sizeof(stack_launches));
    return clocks;
}

void gt_clocks_free(gt_clocks *clocks)
{
    gt_phases_free(clocks->phases);
    free(clocks->processes);
    free(clocks->threads);
    free(clocks->launches);
    free(clocks);
}

static clock_state *state_of(const gt_clocks *clocks, int64_t process)
{
    return &clocks->processes[gt_trace_process(clocks->trace, process)->id];
}

const gt_process_clock *gt_clocks_of(const gt_clocks *clocks, int64_t process)
{
    return &state_of(clocks, process)->clock;
}

gt_work_span gt_clocks_launches(const gt_clocks *clocks, int64_t process, int64_t stack)
{
    const stack_launches *last = &clocks->launches[gt_trace_stack(clocks->trace, stack)->id];
    return stack && last->process == process
               ? last->work
               : (gt_work_span){0, gt_clocks_of(clocks, process)->work};
}

gt_stack_phase gt_clocks_phase(gt_clocks *clocks, int64_t thread, int64_t stack)
{
    gt_stack_phase phase = *gt_phases_of_stack(clocks->phases, stack);
    thread_phase *state = &clocks->threads[gt_trace_thread(clocks->trace, thread)->id];
    phase.on_engine = state->is_engine |= phase.on_engine && thread;
    if (phase.on_engine && !phase.phase)
        phase.phase = GT_PHASE_BACKWARD;
    else if (!phase.on_engine && phase.phase == GT_PHASE_BACKWARD)
        phase.phase = GT_PHASE_OTHER;
    return phase;
}

static bool is_optimizer(gt_phase phase)
{
    return phase == GT_PHASE_OPTIMIZER || phase == GT_PHASE_OPTIMIZER_STATE;
}

static void end_backward(clock_state *process, int64_t thread)
{
    if (process->in_backward && (!process->model_thread || thread == process->model_thread)) {
        process->in_backward = false;
        process->clock.backward_ends++;
    }
}

static gt_phase follow_phase(gt_clocks *clocks, clock_state *process, int64_t thread, int64_t stack)
{
    gt_stack_phase now = gt_clocks_phase(clocks, thread, stack);
    if (now.on_engine) {
        process->in_backward = true;
        return GT_PHASE_BACKWARD;
    }
    if (now.phase)
        process->model_thread = thread;
    end_backward(process, thread);
    if (!stack)
        return GT_PHASE_NONE;
    gt_phase *last = &clocks->threads[gt_trace_thread(clocks->trace, thread)->id].phase;
    process->clock.optimizer_ends += is_optimizer(*last) && !is_optimizer(now.phase);
    if (now.phase == GT_PHASE_FORWARD && *last != GT_PHASE_FORWARD) {
        process->clock.forward_passes++;
        process->opening_stack = 0;
    }
    /* A library's workspace is made in the middle of a pass, which then goes on. */
    if (now.phase != GT_PHASE_OTHER || !now.module)
        *last = now.phase;
    return now.phase;
}

static void count_round(clock_state *process)
{
    if (!process->launched || !process->settled)
        return;
    process->launched = process->settled = false;
    process->clock.rounds++;
}

void gt_clocks_call(gt_clocks *clocks, const gt_call *call)
{
    const gt_call_row *row = call->row;
    if (row->depth > 0)
        return;
    clock_state *process = state_of(clocks, call->process);
    gt_process_clock *clock = &process->clock;
    if (row->stack)
        follow_phase(clocks, process, row->thread, row->stack);
    if (!call->selected)
        return;
    gt_role role = call->type->role;
    bool waits =
        role == GT_ROLE_SYNCHRONIZE ||
        ((role == GT_ROLE_COPY || role == GT_ROLE_COPY_ASYNC) && gt_memory_is_host(call->target));
    process->settled |= waits;
    /* Where launches are not recorded, the waits for them stand in. */
    if (clocks->sees_launches ? role == GT_ROLE_LAUNCH : waits) {
        process->launched = true;
        process->reuses = 0;
        clock->launch_stack = gt_trace_stack(clocks->trace, row->stack)->id;
        stack_launches *last = &clocks->launches[clock->launch_stack];
        int64_t first = !last->process                   ? clock->work
                        : last->process == call->process ? last->work.first
                                                         : 0;
        *last = (stack_launches){call->process, {first, ++clock->work}};
        const gt_gpu_op_row *op = call->op_count ? &call->ops[call->op_count - 1] : NULL;
        clock->busy_until_ns = gt_max(gt_max(clock->busy_until_ns, call->end_ns),
                                      op && gt_op_is_timed(op) ? gt_op_end(op) : 0);
    }
    count_round(process);
}

void gt_clocks_memory(gt_clocks *clocks, const gt_memory_event_row *event, bool selected)
{
    clock_state *process = state_of(clocks, event->process);
    bool allocates = event->action == GT_MEMORY_ALLOCATED;
    gt_phase phase = follow_phase(clocks, process, event->thread, allocates ? event->stack : 0);
    if (phase == GT_PHASE_FORWARD && event->kind == GT_MEMORY_PIECE) {
        process->opening_stack = process->opening_stack ? process->opening_stack : event->stack;
        process->clock.forward_starts += event->stack == process->opening_stack;
    }
    if (selected && allocates && process->just_freed)
        process->clock.work += !process->clock.busy_until_ns || ++process->reuses > MOST_REUSES;
    process->just_freed = !allocates;
    process->settled |= selected && !allocates;
    count_round(process);
}

void gt_clocks_step(gt_clocks *clocks, int64_t thread)
{
    clock_state *process = state_of(clocks, gt_trace_thread(clocks->trace, thread)->process);
    process->step_thread = process->step_thread ? process->step_thread : thread;
    process->clock.steps += process->step_thread == thread;
}
