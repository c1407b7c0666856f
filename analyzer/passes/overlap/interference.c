/* `interference` between the processes of one trace. session/job_sharing.c looks further. */
#include "analyzer/passes/overlap/sharing.h"
#include "analyzer/passes/pass.h"
#include "common/alloc.h"

typedef struct {
    gt_run *run;
    gt_occupancy **gpus; /* by device; NULL where one process has it alone */
    gt_map tenants;      /* by process and device */
    bool measuring;
} interference;

static void *begin(gt_run *run)
{
    const gt_trace *trace = run->trace;
    if (trace->processes.count < 2 || !gt_trace_recorded(trace, "gpu_ops"))
        return NULL;
    interference *state = GT_NEW(interference);
    *state = (interference){run, gt_alloc(trace->devices.count + 1, sizeof(gt_occupancy *)),
                            GT_MAP(gt_tenant *), false};
    int64_t *first_user = gt_alloc(trace->devices.count + 1, sizeof *first_user);
    for (int64_t id = 1; id <= (int64_t)trace->contexts.count; id++) {
        const gt_context_row *context = gt_trace_context(trace, id);
        int64_t device = gt_trace_device(trace, context->device)->id;
        if (first_user[device] == 0)
            first_user[device] = context->process;
        if (device && first_user[device] != context->process && state->gpus[device] == NULL)
            state->gpus[device] = gt_occupancy_new(0, trace->duration_ns);
    }
    free(first_user);
    return state;
}

static gt_tenant *tenant_of(interference *state, int64_t process, int64_t device)
{
    gt_occupancy *gpu = state->gpus[gt_trace_device(state->run->trace, device)->id];
    if (gpu == NULL || process == 0)
        return NULL;
    gt_tenant **tenant = gt_map_put(&state->tenants, process, device, NULL);
    if (*tenant == NULL)
        *tenant = gt_tenant_new(gpu, state->run->trace, process, device, 0, process);
    return *tenant;
}

static void take_call(void *opaque, const gt_call *call)
{
    interference *state = opaque;
    for (const gt_gpu_op_row *op = call->ops; call->op_count && op < call->ops + call->op_count;
         op++) {
        const gt_context_row *context = gt_trace_stream_context(state->run->trace, op->stream);
        gt_tenant *tenant = tenant_of(state, context->process, context->device);
        if (tenant && state->measuring)
            gt_tenant_measure(tenant, call->row, op, call->selected);
        else if (tenant)
            gt_tenant_occupy(tenant, state->run->trace, op);
    }
}

static void take_migration(void *opaque, const gt_migration_row *migration)
{
    interference *state = opaque;
    gt_tenant *tenant = tenant_of(state, migration->process, migration->device);
    if (tenant && !state->measuring)
        gt_tenant_migrate(tenant, migration);
}

static bool again(void *opaque)
{
    interference *state = opaque;
    bool first = !state->measuring;
    state->measuring = true;
    return first && state->tenants.count > 1;
}

static void finish(void *opaque)
{
    interference *state = opaque;
    size_t position = 0;
    for (gt_tenant **tenant; (tenant = gt_map_next(&state->tenants, &position, NULL)) != NULL;)
        gt_tenant_conclude(*tenant, state->run->sites, state->run->findings);
}

static void free_state(void *opaque)
{
    interference *state = opaque;
    for (size_t device = 0; device <= state->run->trace->devices.count; device++)
        gt_occupancy_free(state->gpus[device]);
    gt_map_free(&state->tenants);
    free((void *)state->gpus);
    free(state);
}

const gt_pass gt_pass_interference = {.begin = begin,
                                      .call = take_call,
                                      .migration = take_migration,
                                      .again = again,
                                      .finish = finish,
                                      .free = free_state};
