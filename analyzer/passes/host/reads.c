#include "analyzer/passes/host/reads.h"

#include "analyzer/attribution/host_threads.h"

gt_finding *gt_reads_finding(gt_run *run, int64_t state, int64_t stack)
{
    const gt_stack_tasks *tasks = gt_tasks_of_stack(run->tasks, stack);
    bool reads = tasks->task == GT_TASK_READ;
    if (state != GT_THREAD_LOCK || !(reads || tasks->task == GT_TASK_SYNCHRONIZE))
        return NULL;
    const gt_site *site = gt_sites_of_stack(run->sites, tasks->stack);
    gt_finding *finding = gt_findings_get(
        run->findings, reads ? GT_KIND_LIBRARY_SYNC : GT_KIND_EXPLICIT_SYNC, NULL, site, 0);
    if (reads && finding->row.count == 0) {
        finding->row.title = "reading from the GPU waits for its work";
        finding->row.fix =
            gt_framework_fix(tasks->framework, "library-sync/read", finding->row.fix);
    }
    return finding;
}

void gt_reads_add(gt_run *run, gt_finding *finding, const gt_host_sample_row *sample,
                  int64_t process)
{
    gt_finding_row *row = &finding->row;
    gt_cut cut = {process, sample->start_ns, gt_sample_end(sample)};
    int64_t ns = cut.end_ns - cut.start_ns;
    if (row->count == 0)
        gt_finding_say(finding, "It makes no CUDA call, so its count and times come from samples.");
    row->blocked_ns = gt_sum(row->blocked_ns, ns);
    if (row->hidden)
        run->summary.blocked_ns = gt_sum(run->summary.blocked_ns, ns);
    gt_cut *last = finding->cuts.count ? gt_vector_last(&finding->cuts) : NULL;
    if (last && last->process == process && last->end_ns == cut.start_ns) {
        last->end_ns = cut.end_ns;
        return;
    }
    gt_vector_push(&finding->cuts, cut);
    gt_finding_occurs(finding, cut.start_ns, ns, sample->stack, process);
    run->summary.stalls = gt_sum(run->summary.stalls, row->hidden);
}
