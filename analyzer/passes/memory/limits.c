/* `driver-memory`: much of what nvidia-smi shows comes from a setting, namely the kernels' stack
 * size, the heap for malloc in kernels, or eager loading. It names the call that raised the limit.
 */
#include "analyzer/attribution/symbol.h"
#include "analyzer/passes/memory/memory.h"
#include "common/alloc.h"
#include "common/units.h"

enum {
    LEAST_BYTES = 256 << 20,
    LEAST_SHARE = 20, /* one part in this many of what nvidia-smi shows */
};

/* A call that may have raised a limit. */
typedef struct {
    const char *name; /* NULL if there is none */
    const gt_site *site;
    int64_t stack, start_ns, end_ns;
    bool sets_limit; /* otherwise it launches a kernel */
    int64_t limit, value, kernel;
} limit_call;

typedef struct {
    limit_call call;
    int64_t process, device, bytes;
} limit_rise;

typedef struct {
    limit_call suspect; /* the last to set a limit since the last reading, or the longest launch */
    limit_call heap;
} limit_process;

typedef struct {
    gt_memory *memory;
    limit_process *processes;
    gt_map highest; /* the layer, by process and GPU */
    GT_VECTOR(limit_rise) rises;
} limit_search;

static void *begin(gt_memory *memory)
{
    if (!memory->chained)
        return NULL;
    limit_search *state = GT_NEW(limit_search);
    state->memory = memory;
    state->processes = gt_alloc(memory->trace->processes.count + 1, sizeof(limit_process));
    state->highest = GT_MAP(int64_t);
    return state;
}

static limit_process *process_of(const limit_search *state, int64_t process)
{
    return &state->processes[gt_known_id(&state->memory->trace->processes, process)];
}

static void on_call(void *context, const gt_call *call)
{
    const limit_search *state = context;
    const gt_call_row *row = call->row;
    limit_process *process = process_of(state, call->process);
    const limit_call *suspect = &process->suspect;
    bool sets_limit = gt_memory_sets_limit(call);
    if (!sets_limit && (call->type->role != GT_ROLE_LAUNCH || suspect->sets_limit ||
                        call->end_ns - call->start_ns < suspect->end_ns - suspect->start_ns))
        return;
    *(sets_limit && row->object == GT_OBJECT_HEAP_LIMIT ? &process->heap : &process->suspect) =
        (limit_call){call->name,
                     gt_run_site(state->memory->run, row->thread, row->stack),
                     row->stack,
                     call->start_ns,
                     call->end_ns,
                     sets_limit,
                     row->object,
                     row->bytes,
                     call->op_count ? call->ops->name : 0};
}

static void on_reading(void *context, const gt_reading_row *reading,
                       const gt_driver_usage_change *change)
{
    limit_search *state = context;
    limit_process *process = process_of(state, reading->process);
    if (reading->cause == GT_NONE)
        return;
    if (change->heap_bytes > 0 && process->heap.name)
        gt_vector_push(&state->rises, (limit_rise){process->heap, reading->process, reading->device,
                                                   change->heap_bytes});
    int64_t *highest = gt_map_put(&state->highest, reading->process, reading->device, NULL);
    int64_t bytes = change->bytes > 0 ? gt_driver_usage_now(state->memory->driver, reading->process,
                                                            reading->device)
                                            .parts[GT_LAYER_KERNEL_STACKS]
                                      : 0;
    if (bytes - change->heap_bytes > *highest) {
        /* Where launches are not recorded, the next call is all there is. */
        limit_call next = {.site = gt_run_site(state->memory->run, reading->thread, reading->stack),
                           .stack = reading->stack,
                           .start_ns = reading->time_ns};
        gt_vector_push(&state->rises,
                       (limit_rise){process->suspect.name ? process->suspect : next,
                                    reading->process, reading->device,
                                    gt_min(change->bytes, bytes) - change->heap_bytes});
    }
    *highest = gt_max(*highest, bytes);
    if (reading->time_ns > process->suspect.end_ns)
        process->suspect = (limit_call){0};
}

static bool is_much(int64_t bytes, const gt_breakdown *peak)
{
    return peak->time_ns != GT_NONE && bytes >= gt_max(LEAST_BYTES, peak->bytes / LEAST_SHARE);
}

static void describe(const gt_memory *memory, gt_finding *finding, const limit_rise *rise)
{
    const limit_call *call = &rise->call;
    if (call->sets_limit && call->limit == GT_OBJECT_HEAP_LIMIT) {
        finding->row.title = "the heap limit makes the driver hold much memory";
        gt_finding_say(finding,
                       "It sets cudaLimitMallocHeapSize to %s. The driver took all of that at the "
                       "first kernel that calls malloc; how much was used is not recorded.",
                       GT_BYTES(call->value));
        finding->row.fix =
            "lower cudaLimitMallocHeapSize to what the kernels allocate at one time.";
        return;
    }
    if (call->sets_limit && call->limit == GT_OBJECT_STACK_LIMIT)
        gt_finding_say(finding, "It sets cudaLimitStackSize to %s for each thread.",
                       GT_BYTES(call->value));
    else if (!call->name)
        gt_finding_say(finding, "A kernel launched at or before this line needs a large stack; "
                                "launches were not recorded.");
    else if (!call->sets_limit) {
        char *kernel = gt_symbol_short(gt_trace_text(memory->trace, call->kernel));
        gt_finding_say(finding,
                       "%s needs a larger stack than any kernel before it, so its launch raised "
                       "cudaLimitStackSize.",
                       kernel ? kernel : "This kernel");
        free(kernel);
    }
    gt_finding_say(finding,
                   "The driver keeps a stack for every thread that the GPU could run at once, and "
                   "took %s for that.",
                   GT_BYTES(rise->bytes));
    finding->row.title = call->sets_limit
                             ? "the stack limit makes the driver hold much memory"
                             : "a kernel's local memory makes the driver hold much memory";
    finding->row.fix = call->sets_limit
                           ? "lower cudaLimitStackSize to what the kernels need; `nvcc -Xptxas -v` "
                             "prints their stack frames."
                           : "shrink the kernel's local arrays or recursion, or lower "
                             "cudaLimitStackSize again with cudaDeviceSetLimit once it has run.";
}

static void report_rise(const gt_memory *memory, limit_rise rise)
{
    const gt_breakdown *peak = gt_driver_usage_peak(memory->driver, rise.device);
    rise.bytes = gt_min(rise.bytes, peak->parts[GT_LAYER_KERNEL_STACKS]);
    if (!is_much(rise.bytes, peak))
        return;
    gt_finding *finding = gt_findings_get(memory->run->findings, GT_KIND_DRIVER_MEMORY,
                                          rise.call.name, rise.call.site, rise.device);
    gt_finding_occurs(finding, rise.call.start_ns, rise.bytes, rise.call.stack, rise.process);
    finding->row.bytes =
        gt_min(gt_sum(finding->row.bytes, rise.bytes), peak->parts[GT_LAYER_KERNEL_STACKS]);
    finding->row.device = gt_memory_ordinal(memory, rise.device);
    if (finding->row.count == 1)
        describe(memory, finding, &rise);
}

/* The setting is in the environment, so the line is the one that made the context. */
static void report_eager_loading(const gt_memory *memory, int64_t device)
{
    const gt_breakdown *peak = gt_driver_usage_peak(memory->driver, device);
    int64_t bytes = peak->parts[GT_LAYER_MODULES], id = 1;
    if (!gt_text_equal(gt_trace_meta(memory->trace, "module_loading"), "eager") ||
        !is_much(bytes, peak))
        return;
    while (id < (int64_t)memory->trace->contexts.count &&
           gt_trace_context(memory->trace, id)->device != device)
        id++;
    const gt_context_row *context = gt_trace_context(memory->trace, id);
    gt_finding *finding =
        gt_findings_get(memory->run->findings, GT_KIND_DRIVER_MEMORY, NULL,
                        gt_sites_of_stack(memory->run->sites, context->stack), -device);
    gt_finding_occurs(finding, gt_or(context->created_ns, 0), bytes, context->stack,
                      context->process);
    finding->row.bytes = bytes;
    finding->row.device = gt_memory_ordinal(memory, device);
    finding->row.title = "eager loading makes the driver hold much memory";
    gt_finding_say(finding, "With CUDA_MODULE_LOADING=EAGER, loaded code takes %s, used or not.",
                   GT_BYTES(bytes));
    finding->row.fix = "unset CUDA_MODULE_LOADING, and use each kernel once in a warm-up.";
}

static void finish(void *context)
{
    const limit_search *state = context;
    for (size_t i = 0; i < state->rises.count; i++)
        report_rise(state->memory, state->rises.items[i]);
    for (int64_t device = 1; device <= (int64_t)state->memory->trace->devices.count; device++)
        report_eager_loading(state->memory, device);
}

static void free_part(void *context)
{
    limit_search *state = context;
    gt_vector_free(&state->rises);
    gt_map_free(&state->highest);
    free(state->processes);
    free(state);
}

const gt_memory_part gt_memory_limits = {
    .begin = begin, .call = on_call, .reading = on_reading, .finish = finish, .free = free_part};
