#include "analyzer/passes/host/sampled_findings.h"

#include <math.h>

#include "common/alloc.h"
#include "common/pattern.h"
#include "common/units.h"

enum {
    /* A line or a function is named from this part of the time on. */
    NOTABLE_PART = 5,
    MOST_WORKERS = 64,
};

/* Batches take uneven times, so the workers must be this much faster than the loop on average. */
static const double worker_margin = 1.25;

static const gt_blocking blockings[] = {
    {GT_THREAD_SLEEP, NULL, "sleeping", "the GPU idles while the CPU sleeps",
     "drop the sleep, or wait for the event itself and not for a fixed time."},
    {GT_THREAD_IO, "wait*", "waiting for a child process",
     "the GPU idles while the CPU waits for a child process",
     "start the child and go on, and collect its result later. Or run it less often."},
    {GT_THREAD_IO, "*write*|*sync*|send*", "writing", "the GPU idles while the CPU writes",
     "hand the data to another thread that writes it, or write less often."},
    {GT_THREAD_IO, "mmap|munmap|mprotect|madvise|brk|ioctl|clone*|vfork|execve",
     "waiting in the kernel", "the GPU idles while the CPU waits in the kernel",
     "do this once outside the loop, or less often."},
    {GT_THREAD_IO, NULL, "waiting for I/O", "the GPU idles while the CPU waits for I/O",
     "read ahead in another thread, so that the data is there when the loop needs it."},
    {GT_THREAD_LOCK, NULL, "waiting for another thread",
     "the GPU idles while the CPU waits for another thread",
     "speed up the thread that it waits for, or give that work to more threads. If this is a "
     "mutex, hold it for less time."},
};

static const gt_blocking unknown_blocking = {
    0, NULL, "blocked", "the GPU idles while the CPU is blocked",
    "the trace does not show what it waits for. Leave the wait to another thread, or queue the "
    "GPU's next work before it."};

const gt_blocking *gt_sampled_blocking(const gt_trace *trace, const gt_budget_entry *entry)
{
    const char *call = gt_trace_text(trace, entry->system_call);
    const gt_blocking *row = blockings;
    /* `record` also says `sleep` of a thread that is stopped, or whose call it may not see. */
    if (entry->state == GT_THREAD_SLEEP && call == NULL &&
        gt_text_equal(gt_trace_meta(trace, "source"), "gputrace"))
        return &unknown_blocking;
    while (row + 1 < blockings + GT_COUNT(blockings) &&
           (row->state != entry->state ||
            (row->system_calls && !gt_pattern_matches(row->system_calls, call))))
        row++;
    return row;
}

/* The user's hottest line, with the time of its whole function. */
static gt_leader hottest_line(const gt_budget_entry *entry)
{
    gt_leader line = entry->leaders[GT_TALLY_USER], function = entry->leaders[GT_TALLY_FUNCTION];
    if (line.what && function.what && gt_text_starts(line.what, function.what))
        line.ns = function.ns;
    return line;
}

/* Whether the label is of the finding's own line or function, and so adds nothing. */
static bool is_own_line(const gt_finding *finding, const char *label)
{
    const gt_site *site = finding->site;
    char *place = gt_site_label(site->function, site->file, site->line, site->module, site->offset);
    char *inside = gt_format("(%s)", place);
    char *function = site->function ? gt_format("%s()", site->function) : NULL;
    bool same = gt_text_equal(label, place) || gt_text_ends(label, inside) ||
                (function && gt_text_starts(label, function));
    free(function);
    free(inside);
    free(place);
    return same;
}

/* "<whose> time is 81% in decode() (data.py:23), and 60% in load() (PIL/Image.py)." */
static void say_underneath(gt_finding *finding, const gt_budget_entry *entry, const char *whose,
                           int64_t whole_ns)
{
    gt_leader leaders[] = {hottest_line(entry), entry->leaders[GT_TALLY_LIBRARY]};
    gt_text text = {0};
    for (int i = is_own_line(finding, leaders[0].what); i < 2; i++)
        if (leaders[i].what && whole_ns > 0 && leaders[i].ns >= whole_ns / NOTABLE_PART)
            gt_text_add(&text, "%s%s in %s", text.length ? ", and " : "",
                        GT_PERCENT(gt_min(leaders[i].ns, whole_ns), whole_ns),
                        (const char *)leaders[i].what);
    if (text.length)
        gt_finding_say(finding, "%s time is %s.", whose, text.data);
    gt_text_free(&text);
}

static void say_spread(gt_finding *finding, const gt_budget_entry *entry)
{
    int64_t own_ns = entry->leaders[GT_TALLY_LINE].ns;
    if (own_ns > 0 && own_ns < entry->sampled_ns / 10 * 9)
        gt_finding_say(finding, "It is spread over several lines, and this one has most: %s.",
                       GT_PERCENT(own_ns, entry->sampled_ns));
}

static void describe_computing(gt_run *run, gt_finding *finding, const gt_budget_entry *entry)
{
    finding->row.title = gt_trace_recorded(run->trace, "host_states")
                             ? "the GPU idles while the CPU computes"
                             : "the GPU idles while the CPU is here";
    finding->row.fix = "do this work on the GPU, or ahead of time in another thread or process, or "
                       "less often.";
    const gt_site *site = gt_sites_of_stack(run->sites, entry->sample_stack);
    const gt_site *next = gt_sites_of_stack(run->sites, entry->stack);
    /* A framework that launches on threads of its own has no line in the launch's stack. */
    bool is_dispatch = site->in_library && (site->place == next->place ||
                                            (site->framework && site->framework->owns_streams));
    if (is_dispatch && entry->count <= 2)
        finding->row.fix = "if the library is setting itself up, that happens once: use it before "
                           "the part that you time.";
    else if (is_dispatch)
        finding->row.fix = "this is the library's own work between its launches. Give each call "
                           "more to do, such as a larger batch, so that fewer are needed.";
    say_underneath(finding, entry, "Its", entry->sampled_ns);
}

static void describe_blocked(gt_run *run, gt_finding *finding, const gt_budget_entry *entry)
{
    const gt_blocking *blocking = gt_sampled_blocking(run->trace, entry);
    const char *call =
        entry->state == GT_THREAD_IO ? gt_trace_text(run->trace, entry->system_call) : NULL;
    const char *via = gt_tasks_library_label(run->tasks, entry->sample_stack);
    finding->row.title = blocking->title;
    finding->row.fix = blocking->fix;
    if (call || via)
        gt_finding_say(finding, "It is blocked in %s%s%s%s.", via ? via : "",
                       via && call ? ", in " : "", call ? "the system call " : "",
                       call ? call : "");
    if (entry->busy_ns > entry->sampled_ns / 2)
        say_underneath(finding, entry, "Other threads work meanwhile. Their", entry->busy_ns);
}

static const gt_host_process_row *host_process(const gt_trace *trace, int64_t process)
{
    int64_t id = (int64_t)trace->host_processes.count, pid = gt_trace_process(trace, process)->pid;
    while (id > 0 && gt_trace_host_process(trace, id)->pid != pid)
        id--;
    return gt_trace_host_process(trace, id);
}

/* Whether its quota allows less than its affinity does. */
static bool has_tight_quota(const gt_host_process_row *process)
{
    return process->quota_percent > 0 &&
           (process->cores <= 0 || process->quota_percent / 100 < process->cores);
}

/* 0 if that was not recorded. */
static int64_t cores_of(const gt_host_process_row *process)
{
    return has_tight_quota(process) ? gt_max(1, process->quota_percent / 100)
                                    : gt_max(0, process->cores);
}

static int64_t mean_threads(int64_t sum_ns, int64_t ns)
{
    return llround((double)sum_ns / (double)gt_max(1, ns));
}

/* The loop can go no faster than its workers make batches, and they need cores for the part of
 * their time that they do not wait for I/O. One core is left for the loop. An epoch's first batch
 * comes no sooner from more workers. */
static void advise_workers(gt_run *run, gt_finding *finding, gt_budget_entry *entry,
                           gt_loader_work loader, int64_t workers)
{
    int64_t cores = cores_of(host_process(run->trace, entry->process));
    double rest_ns = (double)gt_max(1, run->summary.window_ns - entry->sampled_ns);
    double on_core = (double)gt_max(1, loader.running_ns) / (double)loader.fetch_ns;
    double most = fmin(MOST_WORKERS, floor((double)(cores - 1) / on_core + 0.25));
    double wanted =
        fmax((double)workers + 1, ceil(worker_margin * (double)loader.fetch_ns / rest_ns));
    int64_t advised = (int64_t)fmin(wanted, most);
    if (cores == 0)
        return;
    if (advised <= workers) {
        finding->row.fix = gt_findings_keep(
            run->findings,
            "do less work on each sample, or prepare the data once beforehand. More workers will "
            "not help: this process may use %s core%s.",
            GT_NUMBER(cores), GT_PLURAL(cores));
        gt_finding_say(finding, "The saving holds if the workers then keep up.");
        return;
    }
    if (advised >= cores && on_core < 0.5)
        gt_finding_say(finding, "That work mostly waits, so it needs few cores.");
    double left_ns = (double)loader.fetch_ns / (double)advised - rest_ns;
    double kept_ns = fmax(0, left_ns) + (double)entry->first_batch_ns;
    entry->kept_ns = (int64_t)(fmin(1, kept_ns / (double)entry->sampled_ns) * (double)entry->ns);
    finding->row.fix = gt_findings_keep(
        run->findings, "set %s=%s; this process may use %s core%s.%s",
        entry->framework->workers_setting, GT_NUMBER(advised), GT_NUMBER(cores), GT_PLURAL(cores),
        left_ns > 0 ? " For the rest of the wait, do less work on each sample." : "");
}

/* New workers also keep the loop waiting until they are ready, and are idle meanwhile. */
static void describe_restarts(gt_finding *finding, gt_budget_entry *entry)
{
    double busy = (double)entry->busy_ns / (double)gt_max(1, entry->worker_ns);
    double waiting = 1 - (double)entry->restart_ns / (double)entry->sampled_ns;
    finding->row.title = "the GPU idles while the loader starts and stops its workers";
    finding->row.fix = gt_framework_fix(entry->framework, "loader-wait/restart", finding->row.fix);
    entry->kept_ns = (int64_t)((double)entry->ns * waiting * busy);
}

static void describe_loading(gt_run *run, gt_finding *finding, gt_budget_entry *entry,
                             gt_loader_work loader)
{
    int64_t workers = mean_threads(entry->worker_ns, entry->sampled_ns - entry->restart_ns);
    bool is_own = entry->fetch_ns > entry->sampled_ns / 2;
    bool are_busy = workers > 0 && entry->busy_ns > entry->worker_ns / 3;
    if (entry->restart_ns > entry->sampled_ns / (is_own || are_busy ? 2 : 20)) {
        describe_restarts(finding, entry);
        return;
    }
    if (is_own) {
        finding->row.title = "the GPU idles while the loop's own thread prepares a batch";
        say_underneath(finding, entry, "The loader has no workers. Its", entry->sampled_ns);
    } else if (are_busy) {
        finding->row.title =
            gt_findings_keep(run->findings, "the GPU idles while the loader's %s worker%s a batch",
                             GT_NUMBER(workers), workers == 1 ? " prepares" : "s prepare");
        gt_finding_say(finding, "The workers are busy for %s of that.",
                       GT_PERCENT(entry->busy_ns, entry->worker_ns));
        say_underneath(finding, entry, "Their", entry->busy_ns);
    } else {
        if (workers == 0)
            return;
        gt_finding_say(finding, "The workers are mostly idle meanwhile, so more would not help.");
        finding->row.fix = "the time goes to handing batches over. Make them smaller, such as "
                           "uint8 for float32, and of fewer tensors.";
        return;
    }
    if (loader.fetch_ns > 0 && entry->framework && entry->framework->workers_setting)
        advise_workers(run, finding, entry, loader, is_own ? 0 : workers);
}

static void describe_gil(gt_run *run, gt_finding *finding, const gt_budget_entry *entry)
{
    const gt_host_thread_row *holder = gt_trace_host_thread(run->trace, entry->holder);
    if (entry->holder)
        gt_finding_say(finding, "In the longest wait, thread %lld%s%s%s holds it.",
                       (long long)holder->tid, holder->name ? " (" : "",
                       holder->name ? holder->name : "", holder->name ? ")" : "");
    say_underneath(finding, entry, "The holder's", entry->busy_ns);
}

static void describe_starved(gt_run *run, gt_finding *finding, const gt_budget_entry *entry)
{
    const gt_host_process_row *process = host_process(run->trace, entry->process);
    int64_t cores = cores_of(process), others = mean_threads(entry->busy_ns, entry->sampled_ns);
    if (has_tight_quota(process))
        gt_finding_say(finding, "The process has a CPU quota of %s%% of a core.",
                       GT_NUMBER(process->quota_percent));
    else if (cores)
        gt_finding_say(finding, "The process may use %s core%s.", GT_NUMBER(cores),
                       GT_PLURAL(cores));
    if (cores && others >= cores) {
        gt_finding_say(finding, "The program has about %s other thread%s that want%s a core.",
                       GT_NUMBER(others), GT_PLURAL(others), others == 1 ? "s" : "");
        say_underneath(finding, entry, "Their", entry->busy_ns);
        finding->row.fix = gt_framework_fix(
            gt_sites_of_stack(run->sites, entry->stack)->framework, "cpu-starved/threads",
            "run fewer threads and workers, so that a core stays free for this thread, or give the "
            "program more cores.");
    } else if (has_tight_quota(process)) {
        finding->row.fix = "raise the container's CPU limit, or run less else in it.";
    } else if (cores) {
        gt_finding_say(finding, "Too few of its own threads were seen to fill that.");
        finding->row.fix = "if other programs take the cores, give this one cores of its own. If "
                           "this thread is pinned to a busy core, unpin it.";
    }
}

void gt_sampled_finding_describe(gt_run *run, gt_finding *finding, gt_budget_entry *entry,
                                 gt_loader_work loader)
{
    switch (entry->how) {
    case GT_SPENT_COMPUTING:
        describe_computing(run, finding, entry);
        break;
    case GT_SPENT_BLOCKED:
        describe_blocked(run, finding, entry);
        break;
    case GT_SPENT_LOADING:
        describe_loading(run, finding, entry, loader);
        return;
    case GT_SPENT_WITHOUT_GIL:
        describe_gil(run, finding, entry);
        break;
    case GT_SPENT_WITHOUT_CORE:
        describe_starved(run, finding, entry);
        break;
    case GT_SPENT_COMPILING:
        return;
    default:
        break;
    }
    say_spread(finding, entry);
}
