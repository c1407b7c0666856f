#include "analyzer/passes/overlap/sharing.h"

#include <inttypes.h>

#include "analyzer/attribution/symbol.h"
#include "analyzer/cuda/call.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/units.h"

enum {
    MOST_SLICES = 1 << 19,
    SHORTEST_SLICE_NS = 50000,
    FEWEST_SAMPLES = 10,
    LEAST_COST_NS = 1000000,
    /* It must lose at least this part of what the same kernels take alone. */
    LEAST_PART = 10,
    /* What a kernel takes to start on an idle GPU, for a process that never had it alone. */
    USUAL_DELAY_NS = 10000,
    LONGEST_QUIET_DELAY_NS = 1000000,
};

/* Two tenants of different parties that were active, so that each finds one that is not its own. */
typedef struct {
    uint32_t tenants[2];
} slice;

struct gt_occupancy {
    int64_t start_ns, slice_ns, count;
    slice *slices;
    GT_VECTOR(gt_tenant *) tenants;
};

/* Launches of one kernel in one shape, alone or beside one neighbour. */
typedef struct {
    int64_t count, delay_ns, run_ns;
    int64_t first_ns, last_ns, worst_ns, worst_delay_ns, stack;
} kernel_sample;

struct gt_tenant {
    gt_occupancy *occupancy;
    uint32_t number; /* from 1 */
    int64_t process, ordinal, offset_ns, party;
    char *label, *activity;
    gt_map time_by_activity;
    int64_t longest_activity_ns;
    int64_t busy_until_ns;
    gt_map samples; /* by kernel and shape, and by the neighbour's number or 0 */
};

gt_occupancy *gt_occupancy_new(int64_t start_ns, int64_t end_ns)
{
    gt_occupancy *occupancy = GT_NEW(gt_occupancy);
    int64_t length_ns = gt_max(0, end_ns - start_ns);
    occupancy->start_ns = start_ns;
    occupancy->slice_ns = gt_max(SHORTEST_SLICE_NS, length_ns / MOST_SLICES + 1);
    occupancy->count = length_ns / occupancy->slice_ns + 1;
    occupancy->slices = gt_alloc((size_t)occupancy->count, sizeof(slice));
    return occupancy;
}

void gt_occupancy_free(gt_occupancy *occupancy)
{
    if (occupancy == NULL)
        return;
    for (size_t i = 0; i < occupancy->tenants.count; i++) {
        gt_tenant *tenant = occupancy->tenants.items[i];
        gt_map_free(&tenant->time_by_activity);
        gt_map_free(&tenant->samples);
        free(tenant->label);
        free(tenant->activity);
        free(tenant);
    }
    gt_vector_free(&occupancy->tenants);
    free(occupancy->slices);
    free(occupancy);
}

gt_tenant *gt_tenant_new(gt_occupancy *occupancy, const gt_trace *trace, int64_t process,
                         int64_t device, int64_t offset_ns, int64_t party)
{
    const gt_process_row *row = gt_trace_process(trace, process);
    gt_text label = {0};
    gt_text_add(&label, "%s", row->name ? gt_path_base(row->name) : "another process");
    if (row->rank != GT_NONE)
        gt_text_add(&label, " (rank %" PRId64 ")", row->rank);
    else if (row->pid != GT_NONE)
        gt_text_add(&label, " (pid %" PRId64 ")", row->pid);
    gt_tenant *tenant = GT_NEW(gt_tenant);
    gt_vector_push(&occupancy->tenants, tenant);
    *tenant = (gt_tenant){occupancy,
                          (uint32_t)occupancy->tenants.count,
                          process,
                          gt_trace_device(trace, device)->ordinal,
                          offset_ns,
                          party,
                          gt_text_take(&label),
                          .time_by_activity = GT_MAP(int64_t),
                          .samples = GT_MAP(kernel_sample)};
    return tenant;
}

static int64_t slice_at(const gt_tenant *tenant, int64_t time_ns)
{
    const gt_occupancy *occupancy = tenant->occupancy;
    int64_t index = (time_ns + tenant->offset_ns - occupancy->start_ns) / occupancy->slice_ns;
    return gt_max(0, gt_min(index, occupancy->count - 1));
}

static bool is_neighbour(const gt_tenant *tenant, uint32_t number)
{
    return number && tenant->occupancy->tenants.items[number - 1]->party != tenant->party;
}

/* True if this is now what the tenant has spent most time on. */
static bool occupy(gt_tenant *tenant, int64_t start_ns, int64_t duration_ns, int64_t kind,
                   int64_t name)
{
    for (int64_t i = slice_at(tenant, start_ns), last = slice_at(tenant, start_ns + duration_ns);
         i <= last; i++) {
        uint32_t *active = tenant->occupancy->slices[i].tenants;
        if (active[0] == 0 || (active[1] == 0 && is_neighbour(tenant, active[0])))
            active[active[0] != 0] = tenant->number;
    }
    int64_t *total_ns = gt_map_put(&tenant->time_by_activity, kind, name, NULL);
    bool led = tenant->activity && *total_ns == tenant->longest_activity_ns;
    *total_ns = gt_sum(*total_ns, duration_ns + 1);
    if (*total_ns <= tenant->longest_activity_ns)
        return false;
    tenant->longest_activity_ns = *total_ns;
    return !led;
}

static void describe(gt_tenant *tenant, char *activity)
{
    free(tenant->activity);
    tenant->activity = activity;
}

void gt_tenant_occupy(gt_tenant *tenant, const gt_trace *trace, const gt_gpu_op_row *op)
{
    bool managed = op->source == GT_MEMORY_MANAGED || op->target == GT_MEMORY_MANAGED;
    /* Copies to and from the host have engines of their own. */
    if (!gt_op_is_timed(op) || (op->kind == GT_OP_COPY && !managed &&
                                (gt_memory_is_host(op->source) || gt_memory_is_host(op->target))))
        return;
    if (!occupy(tenant, op->start_ns, op->duration_ns, op->kind,
                op->kind == GT_OP_KERNEL ? op->name : managed))
        return;
    char *kernel = gt_symbol_short(gt_trace_text(trace, op->name));
    describe(tenant, op->kind == GT_OP_KERNEL ? gt_format("running %s", kernel ? kernel : "kernels")
                     : op->kind == GT_OP_MEMSET ? gt_strdup("setting device memory")
                                                : gt_strdup(managed ? "copying managed memory"
                                                                    : "copying within the GPU"));
    free(kernel);
}

void gt_tenant_migrate(gt_tenant *tenant, const gt_migration_row *migration)
{
    if (migration->duration_ns > 0 &&
        occupy(tenant, migration->start_ns, migration->duration_ns, 0, 0))
        describe(tenant, gt_strdup("moving managed memory"));
}

static uint32_t neighbour_during(const gt_tenant *tenant, int64_t start_ns, int64_t end_ns)
{
    for (int64_t i = slice_at(tenant, start_ns), last = slice_at(tenant, end_ns); i <= last; i++)
        for (int which = 0; which < 2; which++)
            if (is_neighbour(tenant, tenant->occupancy->slices[i].tenants[which]))
                return tenant->occupancy->slices[i].tenants[which];
    return 0;
}

void gt_tenant_measure(gt_tenant *tenant, const gt_call_row *launch, const gt_gpu_op_row *op,
                       bool counts)
{
    if (!gt_op_is_timed(op))
        return;
    /* Time behind the process's own work is not a neighbour's doing. */
    int64_t ready_ns =
        gt_min(op->start_ns,
               gt_max(tenant->busy_until_ns, launch->start_ns + gt_max(0, launch->duration_ns)));
    int64_t delay_ns = op->start_ns - ready_ns;
    tenant->busy_until_ns = gt_max(tenant->busy_until_ns, gt_op_end(op));
    if (!counts || op->kind != GT_OP_KERNEL || launch->id == 0)
        return;
    uint32_t neighbour = neighbour_during(tenant, ready_ns, gt_op_end(op));
    if (neighbour == 0 && delay_ns > LONGEST_QUIET_DELAY_NS)
        return; /* it waited for something else, and would spoil the baseline */
    kernel_sample *seen =
        gt_map_put(&tenant->samples, (int64_t)((uint64_t)op->name << 32 ^ (uint64_t)op->shape),
                   neighbour, NULL);
    if (seen->count++ == 0)
        seen->first_ns = ready_ns;
    seen->last_ns = ready_ns;
    seen->delay_ns = gt_sum(seen->delay_ns, delay_ns);
    seen->run_ns = gt_sum(seen->run_ns, op->duration_ns);
    if (delay_ns >= seen->worst_delay_ns) {
        seen->worst_delay_ns = delay_ns;
        seen->worst_ns = ready_ns;
        seen->stack = launch->stack;
    }
}

/* All of a tenant's kernels beside one neighbour, and what the same launches take alone. */
typedef struct {
    kernel_sample beside;
    int64_t alone_delay_ns, alone_run_ns, costliest_ns;
    bool compared;
} sharing_comparison;

static void compare(sharing_comparison *sum, const kernel_sample *beside,
                    const kernel_sample *alone)
{
    bool known = alone && alone->count >= FEWEST_SAMPLES / 2;
    double launches = (double)beside->count / (double)(known ? alone->count : 1);
    int64_t delay_ns = known ? (int64_t)(launches * (double)alone->delay_ns)
                             : gt_min(beside->delay_ns, beside->count * USUAL_DELAY_NS);
    int64_t run_ns = known ? (int64_t)(launches * (double)alone->run_ns) : beside->run_ns;
    int64_t cost_ns = beside->delay_ns - delay_ns + beside->run_ns - run_ns;
    if (sum->beside.count == 0 || cost_ns > sum->costliest_ns) {
        sum->costliest_ns = cost_ns;
        sum->beside.stack = beside->stack;
        sum->beside.worst_ns = beside->worst_ns;
    }
    sum->beside.first_ns =
        sum->beside.count ? gt_min(sum->beside.first_ns, beside->first_ns) : beside->first_ns;
    sum->beside.last_ns = gt_max(sum->beside.last_ns, beside->last_ns);
    sum->beside.count += beside->count;
    sum->beside.delay_ns += beside->delay_ns;
    sum->beside.run_ns += beside->run_ns;
    sum->alone_delay_ns += delay_ns;
    sum->alone_run_ns += run_ns;
    sum->compared |= known;
}

static void report(const gt_tenant *tenant, const gt_tenant *neighbour,
                   const sharing_comparison *sum, gt_sites *sites, gt_findings *findings)
{
    const kernel_sample *beside = &sum->beside;
    int64_t alone_ns = sum->alone_delay_ns + sum->alone_run_ns, count = beside->count;
    int64_t cost_ns = beside->delay_ns + beside->run_ns - alone_ns;
    if (count < FEWEST_SAMPLES || cost_ns < gt_max(LEAST_COST_NS, alone_ns / LEAST_PART))
        return;
    const gt_site *site =
        gt_sites_move(sites, NULL, NULL, gt_sites_of_stack(sites, beside->stack), NULL);
    gt_finding *finding = gt_findings_get(findings, GT_KIND_INTERFERENCE, NULL, site,
                                          (int64_t)gt_findings_count(findings));
    gt_finding_row *row = &finding->row;
    gt_finding_occurs(finding, beside->worst_ns, cost_ns, beside->stack, tenant->process);
    row->count = count;
    row->first_ns = beside->first_ns;
    row->last_ns = beside->last_ns;
    row->cost_ns = cost_ns;
    row->device = tenant->ordinal;
    row->title =
        gt_findings_keep(findings, "%s delays the GPU work of %s", neighbour->label, tenant->label);
    gt_finding_say(finding,
                   "While the other was active on GPU %" PRId64
                   ", mostly %s, kernels started %s after they were ready.",
                   tenant->ordinal, neighbour->activity, GT_TIME(beside->delay_ns / count));
    if (sum->compared)
        gt_finding_say(
            finding, "Without it they started after %s. They ran for %s beside it, and %s without.",
            GT_TIME(sum->alone_delay_ns / count), GT_TIME(beside->run_ns / count),
            GT_TIME(sum->alone_run_ns / count));
    else
        gt_finding_say(finding,
                       "They never ran without it, so the cost is their delay beyond %s each.",
                       GT_TIME(USUAL_DELAY_NS));
}

void gt_tenant_conclude(gt_tenant *tenant, gt_sites *sites, gt_findings *findings)
{
    size_t tenants = tenant->occupancy->tenants.count, position = 0;
    sharing_comparison *sums = gt_alloc(tenants + 1, sizeof *sums);
    int64_t key[2];
    for (const kernel_sample *seen; (seen = gt_map_next(&tenant->samples, &position, key)) != NULL;)
        if (key[1])
            compare(&sums[key[1]], seen, gt_map_find(&tenant->samples, key[0], 0));
    for (size_t number = 1; number <= tenants; number++)
        report(tenant, tenant->occupancy->tenants.items[number - 1], &sums[number], sites,
               findings);
    gt_map_free(&tenant->samples);
    free(sums);
}
