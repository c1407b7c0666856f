#include "analyzer/passes/host/reads.h"

#include "analyzer/attribution/host_threads.h"
#include "common/alloc.h"

typedef struct {
    int64_t device, work_end_ns; /* of its latest GPU work */
    gt_sampled_wait last;
} process_reads;

typedef struct {
    gt_sampled_wait wait;
    int64_t stack, seen_ns;
} possible_wait;

struct gt_reads {
    gt_run *run;
    gt_host_threads threads;
    process_reads *processes;
    GT_VECTOR(possible_wait) possible;
};

const gt_site *gt_reads_site(gt_run *run, int64_t state, int64_t stack, gt_kind_id *kind)
{
    const gt_stack_tasks *tasks =
        gt_tasks_of_stack(run->tasks, state == GT_THREAD_LOCK ? stack : 0);
    *kind = tasks->task == GT_TASK_READ ? GT_KIND_LIBRARY_SYNC : GT_KIND_EXPLICIT_SYNC;
    return tasks->task == GT_TASK_READ || tasks->task == GT_TASK_SYNCHRONIZE
               ? gt_sites_of_stack(run->sites, tasks->stack)
               : NULL;
}

gt_finding *gt_reads_finding(gt_run *run, int64_t state, int64_t stack)
{
    gt_kind_id kind;
    const gt_site *site = gt_reads_site(run, state, stack, &kind);
    return site ? gt_findings_get(run->findings, kind, NULL, site, 0) : NULL;
}

gt_reads *gt_reads_new(gt_run *run)
{
    gt_reads *reads = GT_NEW(gt_reads);
    reads->run = run;
    gt_host_threads_join(&reads->threads, run->trace);
    reads->processes = gt_alloc(run->trace->processes.count + 1, sizeof *reads->processes);
    return reads;
}

void gt_reads_free(gt_reads *reads)
{
    gt_host_threads_free(&reads->threads);
    gt_vector_free(&reads->possible);
    free(reads->processes);
    free(reads);
}

void gt_reads_take_sample(gt_reads *reads, const gt_host_sample_row *sample)
{
    gt_run *run = reads->run;
    int64_t thread = gt_rows_id(&run->trace->host_threads, sample->thread);
    int64_t process = reads->threads.sampled[thread].process;
    gt_span span = {sample->start_ns, gt_sample_end(sample)};
    if (process == 0 || sample->duration_ns <= 0 || !gt_run_selects(run, process, span.start_ns))
        return;
    gt_finding *finding = gt_reads_finding(run, sample->state, sample->stack);
    if (finding)
        gt_vector_push(&reads->possible,
                       (possible_wait){{finding, process, .span = span},
                                       sample->stack,
                                       span.start_ns + gt_sample_margin(sample->duration_ns)});
}

void gt_reads_take_op(gt_reads *reads, int64_t process, int64_t device, int64_t end_ns)
{
    process_reads *own = &reads->processes[process];
    if (end_ns > own->work_end_ns) {
        own->device = device;
        own->work_end_ns = end_ns;
    }
}

static void describe(gt_run *run, gt_finding *finding, int64_t stack)
{
    gt_finding_say(finding, "It makes no CUDA call, so its times come from samples, and the count "
                            "lacks most waits that are shorter than those.");
    if (!finding->row.hidden)
        return;
    finding->row.title = "reading from the GPU waits for its work";
    finding->row.fix = gt_framework_fix(gt_tasks_of_stack(run->tasks, stack)->framework,
                                        "library-sync/read", finding->row.fix);
}

static void add(gt_run *run, const possible_wait *found, bool goes_on)
{
    gt_finding *finding = found->wait.finding;
    gt_span span = found->wait.span;
    int64_t ns = span.end_ns - span.start_ns;
    if (finding->row.count == 0)
        describe(run, finding, found->stack);
    finding->row.blocked_ns = gt_sum(finding->row.blocked_ns, ns);
    if (finding->row.hidden)
        run->summary.blocked_ns = gt_sum(run->summary.blocked_ns, ns);
    gt_vector_push(&finding->cuts, (gt_cut){found->wait.process, span.start_ns, span.end_ns});
    if (goes_on)
        return;
    gt_finding_occurs(finding, span.start_ns, ns, found->stack, found->wait.process);
    run->summary.stalls = gt_sum(run->summary.stalls, finding->row.hidden);
}

bool gt_reads_next(gt_reads *reads, int64_t now_ns, gt_sampled_wait *wait)
{
    for (size_t i = 0; i < reads->possible.count;) {
        possible_wait found = reads->possible.items[i];
        if (found.seen_ns > now_ns) {
            i++;
            continue;
        }
        reads->possible.items[i] = reads->possible.items[--reads->possible.count];
        process_reads *own = &reads->processes[found.wait.process];
        bool goes_on = own->last.finding == found.wait.finding &&
                       own->last.span.end_ns == found.wait.span.start_ns;
        /* A read of what is ready does not wait for the GPU. */
        if (own->work_end_ns <= found.wait.span.start_ns && !goes_on)
            continue;
        found.wait.device = own->device;
        found.wait.held_ns =
            gt_max(0, gt_min(own->work_end_ns, found.wait.span.end_ns) - found.wait.span.start_ns);
        add(reads->run, &found, goes_on);
        *wait = own->last = found.wait;
        return true;
    }
    return false;
}
