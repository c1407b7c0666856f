/* `interference` between traces that were recorded apart on one machine. */
#include <string.h>

#include "analyzer/import/import.h"
#include "analyzer/passes/overlap/sharing.h"
#include "analyzer/run/run.h"
#include "analyzer/session/job.h"
#include "common/alloc.h"

/* A member on one GPU. */
typedef struct {
    gt_member *member;
    const char *gpu;
    gt_map tenants; /* by process */
} sharer;

typedef struct {
    sharer *who;
    const gt_trace *trace;
    gt_occupancy *occupancy;
    int64_t base_ns, device;
    gt_selection selection;
} reading;

static gt_tenant *tenant_of(reading *read, int64_t process, int64_t device)
{
    if (device != read->device)
        return NULL;
    gt_tenant **tenant = gt_map_put(&read->who->tenants, process, 0, NULL);
    int64_t origin_ns = read->who->member->origin_ns;
    /* Copies of one recording have the same origin, and are no neighbours. */
    if (*tenant == NULL)
        *tenant = gt_tenant_new(read->occupancy, read->trace, process, device,
                                origin_ns - read->base_ns, origin_ns);
    return *tenant;
}

static void take_item(reading *read, const gt_feed_item *item, bool measuring, bool ranged)
{
    gt_tenant *tenant;
    if (item->type == GT_FEED_MIGRATION &&
        (tenant = tenant_of(read, item->migration->process, item->migration->device)))
        gt_tenant_migrate(tenant, item->migration);
    for (size_t i = 0; i < item->op_count; i++) {
        const gt_context_row *context = gt_trace_stream_context(read->trace, item->ops[i].stream);
        tenant = tenant_of(read, context->process, context->device);
        if (tenant && measuring)
            gt_tenant_measure(
                tenant, item->call ? item->call : &gt_call_blank, &item->ops[i],
                !ranged || gt_selection_holds(&read->selection, context->process, item->time_ns));
        else if (tenant)
            gt_tenant_occupy(tenant, read->trace, &item->ops[i]);
    }
}

static void conclude(const reading *read, const gt_options *options)
{
    gt_sites *sites = gt_sites_new(read->trace, options);
    gt_findings *findings = gt_findings_new();
    size_t position = 0;
    for (gt_tenant **tenant; (tenant = gt_map_next(&read->who->tenants, &position, NULL)) != NULL;)
        gt_tenant_conclude(*tenant, sites, findings);
    for (int64_t id = 1; id <= (int64_t)gt_findings_count(findings); id++) {
        gt_finding *finding = gt_findings_at(findings, id);
        finding->row.detail = finding->detail.data;
        gt_member_add_finding(read->who->member, &finding->row);
    }
    gt_findings_free(findings);
    gt_sites_free(sites);
}

static bool read_member(reading read, const gt_options *options, bool measuring, gt_error *error)
{
    gt_trace *trace = gt_import_open(read.who->member->path, NULL, error);
    bool ranged = measuring && options->range;
    bool ok =
        trace && (!ranged || gt_selection_find(&read.selection, trace, options->range, error));
    read.trace = trace;
    for (int64_t id = 1; ok && id <= (int64_t)trace->devices.count; id++)
        if (gt_text_equal(gt_trace_device(trace, id)->uuid, read.who->gpu))
            read.device = id;
    if (ok) {
        gt_feed *feed =
            gt_feed_open(trace, 1U << GT_FEED_CALL | (measuring ? 0 : 1U << GT_FEED_MIGRATION));
        for (const gt_feed_item *item; (item = gt_feed_next(feed)) != NULL;)
            take_item(&read, item, measuring, ranged);
        ok = gt_feed_close(feed, error);
    }
    if (ok && measuring)
        conclude(&read, options);
    gt_selection_free(&read.selection);
    gt_trace_close(trace);
    return ok;
}

static int by_gpu_and_origin(const void *a, const void *b)
{
    const sharer *left = a, *right = b;
    int order = strcmp(left->gpu, right->gpu);
    return order ? order : gt_compare(left->member->origin_ns, right->member->origin_ns);
}

static bool compare_group(sharer *group, size_t count, int64_t end_ns, const gt_options *options,
                          gt_error *error)
{
    int64_t base_ns = group->member->origin_ns;
    if (group[count - 1].member->origin_ns == base_ns)
        return true;
    for (size_t i = 0; i < count; i++)
        if (group[i].member->is_summary) {
            gt_vector_push(&group[i].member->notes,
                           "It shared its GPU with another of these processes. What that cost "
                           "shows only in the traces, and not in summaries.");
            return true;
        }
    gt_occupancy *occupancy = gt_occupancy_new(0, end_ns - base_ns);
    bool ok = true;
    for (int measuring = 0; measuring < 2; measuring++)
        for (size_t i = 0; ok && i < count; i++)
            ok = read_member((reading){&group[i], .occupancy = occupancy, .base_ns = base_ns},
                             options, measuring, error);
    for (size_t i = 0; i < count; i++)
        gt_map_free(&group[i].tenants);
    gt_occupancy_free(occupancy);
    return ok;
}

bool gt_job_find_interference(gt_job *job, gt_error *error)
{
    GT_VECTOR(sharer) all = {0};
    for (gt_member *member = job->members; member < job->members + job->count; member++)
        for (size_t i = 0; i < member->gpus.count && member->origin_ns > 0; i++)
            gt_vector_push(&all, (sharer){member, member->gpus.items[i], GT_MAP(gt_tenant *)});
    gt_vector_sort(&all, by_gpu_and_origin);
    bool ok = true;
    /* A group is the members on one GPU whose times overlap, one after another. */
    for (size_t first = 0, next; ok && first < all.count; first = next) {
        int64_t end_ns = all.items[first].member->origin_ns;
        for (next = first; next < all.count && all.items[next].member->origin_ns <= end_ns &&
                           strcmp(all.items[next].gpu, all.items[first].gpu) == 0;
             next++)
            end_ns = gt_max(end_ns, gt_sum(all.items[next].member->origin_ns,
                                           all.items[next].member->duration_ns));
        ok = compare_group(&all.items[first], next - first, end_ns, job->options, error);
    }
    gt_vector_free(&all);
    return ok;
}
