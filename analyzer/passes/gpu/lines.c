/* Where the GPU's time in the window goes: a row for each line, operator, module and kernel that
 * occur together, with the backward pass apart. A costly kernel is marked where the trace shows
 * that it wastes the GPU. Work outside the window is only logged, for tables of other stretches. */
#include <stdlib.h>

#include "analyzer/attribution/phase.h"
#include "analyzer/cuda/engine.h"
#include "analyzer/passes/flame_log.h"
#include "analyzer/passes/pass.h"
#include "common/alloc.h"
#include "common/intern.h"
#include "common/pattern.h"
#include "common/units.h"

enum {
    /* A kernel is costly from this part of the GPU's time on, if a launch takes this long. */
    COSTLY_PART = 20,
    LONG_KERNEL_NS = 20000,
    /* A grid is too small if it has blocks for at most this part of the multiprocessors. */
    SMALL_GRID_PART = 4,
    FIRST_WITH_TF32 = 80,
};

/* cuBLAS's and CUTLASS's matrix products that do not use tensor cores. */
static const char fp32_products[] = "*sgemm*|*gemm_f32f32_f32f32_f32*";

/* What a launch is for. */
typedef struct {
    const gt_site *site;
    const char *operator_name, *layer;
    bool backward;
} purpose;

typedef struct {
    int64_t purpose, kind, name;
    int64_t ns, count;
    int64_t paths[2]; /* in the log, for the window and outside it; 0 until needed */
} line_time;

typedef struct {
    int64_t ns, count;
    int64_t small_ns, most_blocks, device; /* of its launches whose grid is too small */
} kernel_time;

typedef struct {
    gt_run *run;
    gt_phases *phases;
    gt_demands *demands;
    gt_flame_log *log;
    gt_intern identities; /* of purposes */
    GT_VECTOR(purpose) purposes;
    gt_map purpose_of; /* by stack, and site, operator and direction */
    gt_map index_of;   /* by purpose, and kind and name */
    GT_VECTOR(line_time) lines;
    kernel_time *kernels; /* by name */
    int64_t total_ns;
} gpu_lines;

static void *begin(gt_run *run)
{
    const gt_trace *trace = run->trace;
    if (trace->light || !gt_trace_recorded(trace, "gpu_ops"))
        return NULL;
    gpu_lines *state = GT_NEW(gpu_lines);
    *state = (gpu_lines){.run = run,
                         .phases = gt_phases_new(trace),
                         .demands = gt_demands_new(trace, run->options),
                         .log = gt_flame_log_new(run, GT_FLAME_LOG_LINES),
                         .purpose_of = GT_MAP(int64_t),
                         .index_of = GT_MAP(size_t),
                         .kernels = gt_alloc(trace->strings.count + 1, sizeof *state->kernels)};
    return state;
}

/* The innermost operator that the stack shows. */
static const char *operator_of_stack(gt_run *run, int64_t stack)
{
    size_t count;
    const gt_library_frame *frames = gt_sites_library_frames(run->sites, stack, &count);
    for (size_t i = 0; i < count; i++)
        for (GT_EACH_FRAMEWORK(framework)) {
            char *name = framework->operator_name && frames[i].function
                             ? framework->operator_name(frames[i].function)
                             : NULL;
            const char *kept = name ? gt_findings_keep(run->findings, "%s", name) : NULL;
            free(name);
            if (kept)
                return kept;
        }
    return NULL;
}

static bool is_backward_range(const gt_trace *trace, const gt_time_range_row *range)
{
    const char *name = gt_trace_text(trace, range->name);
    for (GT_EACH_FRAMEWORK(framework))
        if (gt_pattern_matches(framework->autograd.ranges, name))
            return true;
    return false;
}

/* `operators` are the outermost and the innermost that are open, or NULL. */
static int64_t new_purpose(gpu_lines *state, const gt_site *site, int64_t stack,
                           const gt_time_range_row *const operators[2])
{
    gt_run *run = state->run;
    const gt_stack_phase *phase = gt_phases_of_stack(state->phases, stack);
    const char *range = operators[1] ? gt_trace_text(run->trace, operators[1]->name) : NULL;
    purpose made = {gt_sites_move(run->sites, NULL, NULL, site, NULL),
                    range ? gt_findings_keep(run->findings, "%s", range)
                          : operator_of_stack(run, stack),
                    phase->module,
                    site->in_autograd || phase->on_engine || phase->phase == GT_PHASE_BACKWARD ||
                        (operators[0] && is_backward_range(run->trace, operators[0]))};
    int64_t identity[] = {made.site->place, (intptr_t)made.operator_name, (intptr_t)made.layer,
                          made.backward};
    bool added;
    int64_t id = gt_intern_bytes(&state->identities, identity, sizeof identity, &added);
    if (added)
        gt_vector_push(&state->purposes, made);
    return id - 1;
}

static int64_t purpose_of(gpu_lines *state, const gt_call *call)
{
    gt_run *run = state->run;
    const gt_site *site = gt_run_site(run, call->row->thread, call->row->stack);
    size_t count;
    const gt_time_range_row *ranges = gt_run_ranges(run, call->row->thread, &count);
    const gt_time_range_row *operators[2] = {NULL, NULL};
    for (size_t i = 0; i < count; i++)
        if (ranges[i].kind == GT_RANGE_OPERATOR) {
            operators[0] = operators[0] ? operators[0] : &ranges[i];
            operators[1] = &ranges[i];
        }
    const gt_rows *strings = &run->trace->strings;
    int64_t names = operators[0] ? gt_rows_id(strings, operators[0]->name) << 32 |
                                       gt_rows_id(strings, operators[1]->name)
                                 : 0;
    int64_t stack = gt_rows_id(&run->trace->stacks, call->row->stack);
    bool added;
    int64_t *id = gt_map_put(&state->purpose_of, stack << 32 | site->id, names, &added);
    if (added)
        *id = new_purpose(state, site, stack, operators);
    return *id;
}

static void take_kernel(gpu_lines *state, const gt_gpu_op_row *op, int64_t name)
{
    const gt_trace *trace = state->run->trace;
    kernel_time *kernel = &state->kernels[name];
    kernel->ns = gt_sum(kernel->ns, op->duration_ns);
    kernel->count++;
    kernel->device = gt_trace_stream_context(trace, op->stream)->device;
    if (op->duration_ns < LONG_KERNEL_NS)
        return;
    const gt_shape_row *shape = gt_trace_shape(trace, op->shape);
    double blocks =
        (double)shape->grid_x * (double)gt_max(1, shape->grid_y) * (double)gt_max(1, shape->grid_z);
    if (blocks > 0 &&
        blocks * SMALL_GRID_PART <=
            (double)gt_trace_device(trace, kernel->device)->multiprocessors &&
        !gt_demands_of(state->demands, op).collective) {
        kernel->small_ns = gt_sum(kernel->small_ns, op->duration_ns);
        kernel->most_blocks = gt_max(kernel->most_blocks, (int64_t)blocks);
    }
}

static void log_op(gpu_lines *state, size_t index, bool outside, const gt_gpu_op_row *op)
{
    int64_t *path = &state->lines.items[index].paths[outside], id = (int64_t)index + 1;
    if (*path == 0) {
        gt_flame_path_row *added;
        *path = gt_flame_log_path(state->log, 0, GT_FLAME_KERNEL, id * 2 + outside, &added);
        added->line = id;
        added->outside = outside;
    }
    gt_flame_log_add(state->log, *path, (gt_span){op->start_ns, gt_op_end(op)});
}

static void on_call(void *pass, const gt_call *call)
{
    gpu_lines *state = pass;
    if (call->op_count == 0)
        return;
    bool outside = !gt_run_in_window(state->run, call);
    int64_t id = purpose_of(state, call);
    for (const gt_gpu_op_row *op = call->ops; op < call->ops + call->op_count; op++) {
        if (!gt_op_is_timed(op))
            continue;
        int64_t kind = op->kind == GT_OP_KERNEL || op->kind == GT_OP_COPY ? op->kind : GT_OP_MEMSET;
        int64_t name = kind == GT_OP_KERNEL ? gt_rows_id(&state->run->trace->strings, op->name) : 0;
        bool added;
        size_t *index = gt_map_put(&state->index_of, id, name * 4 + kind, &added);
        if (added) {
            *index = state->lines.count;
            gt_vector_push(&state->lines, (line_time){.purpose = id, kind, name});
        }
        log_op(state, *index, outside, op);
        if (outside)
            continue;
        line_time *line = &state->lines.items[*index];
        line->ns = gt_sum(line->ns, op->duration_ns);
        line->count++;
        state->total_ns = gt_sum(state->total_ns, op->duration_ns);
        if (name)
            take_kernel(state, op, name);
    }
}

/* A launch from the user's own line shows no framework, but its pool does. */
static const gt_framework *framework_of_trace(const gt_trace *trace, const purpose *launch)
{
    const gt_framework *framework = gt_framework_of_operator(launch->operator_name);
    for (int64_t id = 1; framework == NULL && id <= (int64_t)trace->pools.count; id++)
        framework = gt_framework_of_pool(gt_trace_pool(trace, id)->kind);
    return framework;
}

static const char *waste_of(const gpu_lines *state, const line_time *line, int64_t products_ns)
{
    gt_run *run = state->run;
    const kernel_time *kernel = &state->kernels[line->name];
    const gt_device_row *gpu = gt_trace_device(run->trace, kernel->device);
    /* Small grids side by side may fill the GPU together. */
    bool runs_alone = state->total_ns / 5 * 4 <= gt_max(0, gt_sum(run->summary.window_busy_ns,
                                                                  run->summary.window_exposed_ns)) *
                                                     gt_max(1, run->summary.window_gpus);
    if (line->name &&
        kernel->small_ns >= gt_max(state->total_ns / COSTLY_PART, kernel->ns / 2 + 1) && runs_alone)
        return gt_findings_keep(run->findings, "its grid has %s block%s, for %s multiprocessors",
                                GT_NUMBER(kernel->most_blocks), GT_PLURAL(kernel->most_blocks),
                                GT_NUMBER(gpu->multiprocessors));
    if (products_ns < state->total_ns / COSTLY_PART || gpu->capability < FIRST_WITH_TF32 ||
        !gt_pattern_matches(fp32_products, gt_trace_text(run->trace, line->name)))
        return NULL;
    const purpose *launch = &state->purposes.items[line->purpose];
    /* cuDNN may pick such a kernel for a convolution, and has a setting of its own. */
    if (gt_pattern_matches("*conv*", launch->operator_name) ||
        gt_pattern_matches("*Conv*[123]d", launch->layer))
        return NULL;
    const gt_framework *framework = framework_of_trace(run->trace, launch);
    return framework && framework->tf32_setting
               ? gt_findings_keep(run->findings,
                                  "it multiplies in FP32; if TF32 is precise enough, set %s",
                                  framework->tf32_setting)
               : NULL;
}

static void finish(void *pass)
{
    gpu_lines *state = pass;
    gt_run *run = state->run;
    int64_t products_ns = 0;
    for (int64_t name = 1; name <= (int64_t)run->trace->strings.count; name++)
        if (state->kernels[name].ns >= state->kernels[name].count * LONG_KERNEL_NS &&
            state->kernels[name].count &&
            gt_pattern_matches(fp32_products, gt_trace_text(run->trace, name)))
            products_ns = gt_sum(products_ns, state->kernels[name].ns);
    for (size_t i = 0; run->out && i < state->lines.count; i++) {
        const line_time *line = &state->lines.items[i];
        const purpose *launch = &state->purposes.items[line->purpose];
        const gt_site *site = launch->site;
        const char *kernel = line->kind == GT_OP_KERNEL ? gt_trace_text(run->trace, line->name)
                             : line->kind == GT_OP_COPY ? "(copy)"
                                                        : "(memset)";
        gt_inserter_add(
            run->out, &gt_gpu_line_table,
            &(gt_gpu_line_row){0, site->function, site->file, site->line, site->module,
                               site->offset, launch->operator_name, launch->layer, kernel,
                               launch->backward, line->ns, line->count,
                               line->count ? waste_of(state, line, products_ns) : NULL});
    }
    gt_flame_log_finish(state->log);
}

static void free_state(void *pass)
{
    gpu_lines *state = pass;
    gt_phases_free(state->phases);
    gt_demands_free(state->demands);
    gt_flame_log_free(state->log);
    gt_intern_free(&state->identities);
    gt_vector_free(&state->purposes);
    gt_map_free(&state->purpose_of);
    gt_map_free(&state->index_of);
    gt_vector_free(&state->lines);
    free(state->kernels);
    free(state);
}

const gt_pass gt_pass_gpu_lines = {
    .begin = begin, .call = on_call, .finish = finish, .free = free_state};
