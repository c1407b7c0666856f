#include "analyzer/attribution/site_tracker.h"

#include "analyzer/attribution/host_task.h"
#include "analyzer/attribution/host_threads.h"
#include "common/alloc.h"
#include "common/map.h"
#include "common/pattern.h"
#include "common/text.h"

enum {
    /* A framework's own synchronize follows its copy at once. Python takes longer to call one. */
    LONGEST_COPY_GAP_NS = 10000,
    /* A sample tells whose work a framework's threads do for this long after it. */
    SAMPLE_LASTS_NS = 10000000,
};

/* A thread's last call, if that was an async copy between host and GPU or the wait for one. */
typedef struct {
    int64_t end_ns, stream;
    const char *via; /* NULL if it was neither */
    bool is_wait;
} thread_copy;

/* The user's line that was last sampled inside a framework that has threads of its own. */
typedef struct {
    const gt_site *site;
    int64_t end_ns;
} framework_caller;

typedef struct {
    framework_caller reading, other;
} process_callers;

struct gt_site_tracker {
    const gt_trace *trace;
    gt_sites *sites;
    int64_t now_ns;
    gt_range_stack *ranges;     /* by thread */
    const gt_site **backward;   /* by process: the line whose backward pass is under way, or NULL */
    const gt_framework *copier; /* whose blocking copies the trace may hold, or NULL */
    thread_copy *copies;        /* by thread */
    bool *runs_backward;        /* by thread: it has been seen in a backward engine */
    gt_map moved_sites;         /* a site and what moved it, to the result */
    gt_host_threads sampled;
    gt_tasks *tasks;          /* NULL without samples */
    process_callers *callers; /* by process */
    bool downloads, uploads;  /* the call in hand */
};

static const gt_framework *find_copier(const gt_trace *trace)
{
    if (gt_text_equal(gt_trace_meta(trace, "source"), "gputrace"))
        return NULL;
    for (GT_EACH_FRAMEWORK(framework))
        for (int64_t id = 1; framework->kernels && id <= (int64_t)trace->strings.count; id++)
            if (gt_pattern_matches(framework->kernels, gt_trace_text(trace, id)))
                return framework;
    return NULL;
}

gt_site_tracker *gt_site_tracker_new(const gt_trace *trace, gt_sites *sites)
{
    gt_site_tracker *tracker = GT_NEW(gt_site_tracker);
    tracker->trace = trace;
    tracker->sites = sites;
    tracker->ranges = gt_alloc(trace->threads.count + 1, sizeof *tracker->ranges);
    tracker->backward = gt_alloc(trace->processes.count + 1, sizeof(const gt_site *));
    tracker->copier = find_copier(trace);
    tracker->copies = gt_alloc(trace->threads.count + 1, sizeof *tracker->copies);
    tracker->runs_backward = gt_alloc(trace->threads.count + 1, sizeof(bool));
    tracker->moved_sites = GT_MAP(const gt_site *);
    gt_host_threads_join(&tracker->sampled, trace);
    tracker->tasks = trace->host_threads.count ? gt_tasks_new(trace, sites) : NULL;
    tracker->callers = gt_alloc(trace->processes.count + 1, sizeof *tracker->callers);
    return tracker;
}

void gt_site_tracker_free(gt_site_tracker *tracker)
{
    if (tracker == NULL)
        return;
    for (size_t id = 0; id <= tracker->trace->threads.count; id++)
        gt_vector_free(&tracker->ranges[id]);
    gt_map_free(&tracker->moved_sites);
    gt_host_threads_free(&tracker->sampled);
    gt_tasks_free(tracker->tasks);
    free(tracker->callers);
    free(tracker->ranges);
    free(tracker->runs_backward);
    free(tracker->copies);
    free((void *)tracker->backward);
    free(tracker);
}

void gt_site_tracker_rewind(gt_site_tracker *tracker)
{
    for (size_t id = 0; id <= tracker->trace->threads.count; id++) {
        tracker->ranges[id].count = 0;
        tracker->runs_backward[id] = false;
        tracker->copies[id] = (thread_copy){0};
    }
    for (size_t id = 0; id <= tracker->trace->processes.count; id++) {
        tracker->backward[id] = NULL;
        tracker->callers[id] = (process_callers){0};
    }
    tracker->now_ns = 0;
}

static gt_range_stack *ranges_of(const gt_site_tracker *tracker, int64_t thread)
{
    return &tracker->ranges[gt_trace_thread(tracker->trace, thread)->id];
}

static const gt_site **backward_of(const gt_site_tracker *tracker, int64_t process)
{
    return &tracker->backward[gt_trace_process(tracker->trace, process)->id];
}

static bool *runs_backward(const gt_site_tracker *tracker, int64_t thread)
{
    return &tracker->runs_backward[gt_trace_thread(tracker->trace, thread)->id];
}

/* A backward pass lasts until the framework is next entered from another line. Its own threads may
 * run the user's code meanwhile, in hooks and to recompute checkpoints. */
static void follow_backward(gt_site_tracker *tracker, int64_t process, int64_t thread,
                            int64_t stack)
{
    const gt_site *site = gt_sites_of_stack(tracker->sites, stack);
    *runs_backward(tracker, thread) |= thread && site->in_autograd && !gt_site_is_known(site);
    if (site->framework && site->framework->autograd.engine && gt_site_is_known(site) &&
        !site->in_autograd && !*runs_backward(tracker, thread))
        *backward_of(tracker, process) = site->starts_backward ? site : NULL;
}

static thread_copy *copy_of(const gt_site_tracker *tracker, int64_t thread)
{
    return &tracker->copies[gt_trace_thread(tracker->trace, thread)->id];
}

/* A framework's blocking copy is cudaMemcpyAsync and then cudaStreamSynchronize. Without a stack,
 * only that pair tells the framework's wait from one that the user asked for. */
static void follow_copies(gt_site_tracker *tracker, const gt_feed_item *item)
{
    const gt_call_row *call = item->call;
    const char *name = gt_trace_api(tracker->trace, call->api)->name;
    thread_copy *last = copy_of(tracker, call->thread);
    if (last->via && !last->is_wait && gt_text_equal(name, "cudaStreamSynchronize") &&
        call->start_ns - last->end_ns <= LONGEST_COPY_GAP_NS &&
        (call->stream == 0 || call->stream == last->stream)) {
        last->is_wait = true;
        return;
    }
    *last = (thread_copy){call->start_ns + gt_max(0, call->duration_ns), .stream = call->stream};
    if (gt_text_equal(name, "cudaMemcpyAsync") &&
        gt_memory_is_host(call->source) != gt_memory_is_host(call->target))
        last->via =
            gt_memory_is_host(call->target) ? tracker->copier->download : tracker->copier->upload;
}

static void follow_callers(gt_site_tracker *tracker, const gt_host_sample_row *sample)
{
    int64_t thread = gt_rows_id(&tracker->trace->host_threads, sample->thread);
    int64_t process = tracker->sampled.sampled[thread].process;
    const gt_site *site = gt_sites_of_stack(tracker->sites, process ? sample->stack : 0);
    if (!site->file || !site->framework || !site->framework->owns_streams)
        return;
    process_callers *callers = &tracker->callers[process];
    bool reads = gt_tasks_of_stack(tracker->tasks, sample->stack)->task == GT_TASK_READ;
    *(reads ? &callers->reading : &callers->other) =
        (framework_caller){site, gt_sample_end(sample)};
}

/* Samples may be further apart than a step's lines, so a download goes to the latest read and an
 * upload to the latest other line, if those are recent. */
static const gt_site *caller_of(const gt_site_tracker *tracker, int64_t process,
                                const gt_framework *framework)
{
    const process_callers *callers =
        &tracker->callers[gt_rows_id(&tracker->trace->processes, process)];
    bool reads = tracker->downloads ||
                 (!tracker->uploads && callers->reading.end_ns > callers->other.end_ns);
    const framework_caller *choices[] = {&callers->other, &callers->reading, &callers->other};
    for (int i = reads; i < reads + 2; i++)
        if (choices[i]->site && choices[i]->site->framework == framework &&
            choices[i]->end_ns + SAMPLE_LASTS_NS >= tracker->now_ns)
            return choices[i]->site;
    return NULL;
}

void gt_site_tracker_advance(gt_site_tracker *tracker, const gt_feed_item *item)
{
    tracker->now_ns = item->time_ns;
    if (tracker->tasks) {
        const gt_call_row *call = item->type == GT_FEED_CALL ? item->call : NULL;
        tracker->downloads = call && gt_memory_is_host(call->target) && call->source;
        tracker->uploads = call && gt_memory_is_host(call->source);
        if (item->type == GT_FEED_HOST_SAMPLE)
            follow_callers(tracker, item->host_sample);
    }
    if (item->type == GT_FEED_RANGE && item->range->duration_ns != 0)
        gt_range_stack_push(ranges_of(tracker, item->range->thread), item->range);
    if (item->type == GT_FEED_CALL && item->call && item->call->stack &&
        (item->call->depth <= 0 || item->op_count))
        follow_backward(tracker, gt_trace_thread(tracker->trace, item->call->thread)->process,
                        item->call->thread, item->call->stack);
    if (item->type == GT_FEED_CALL && item->call && item->call->depth <= 0 && tracker->copier)
        follow_copies(tracker, item);
    /* Where launches are not recorded, the first gradient's tensor shows the .backward() line. */
    if (item->type == GT_FEED_MEMORY && item->memory->stack)
        follow_backward(tracker, item->memory->process, item->memory->thread, item->memory->stack);
}

const gt_time_range_row *gt_site_tracker_ranges(gt_site_tracker *tracker, int64_t thread,
                                                size_t *count)
{
    gt_range_stack *ranges = ranges_of(tracker, thread);
    gt_range_stack_trim(ranges, tracker->now_ns);
    *count = ranges->count;
    return ranges->items;
}

/* The outermost operator within the innermost range of another kind, or else that range. */
static const gt_time_range_row *enclosing_range(gt_site_tracker *tracker, int64_t thread)
{
    size_t count;
    const gt_time_range_row *ranges = gt_site_tracker_ranges(tracker, thread, &count);
    while (count > 1 && ranges[count - 1].kind == GT_RANGE_OPERATOR &&
           ranges[count - 2].kind == GT_RANGE_OPERATOR)
        count--;
    return count ? &ranges[count - 1] : NULL;
}

static const gt_site *site_in_range(gt_site_tracker *tracker, const gt_site *site,
                                    const gt_time_range_row *range)
{
    const char *name = gt_trace_text(tracker->trace, range->name);
    if (name == NULL)
        return site;
    bool added, is_operator = range->kind == GT_RANGE_OPERATOR;
    const gt_site **moved = gt_map_put(&tracker->moved_sites, is_operator ? -site->id : site->id,
                                       gt_trace_string(tracker->trace, range->name)->id, &added);
    if (added) {
        char *stem = gt_format("%.*s", (int)gt_range_stem(name), name);
        *moved = gt_sites_move(tracker->sites, site, gt_site_is_known(site) ? NULL : stem, NULL,
                               is_operator && !site->in_destructor ? name : NULL);
        free(stem);
    }
    return *moved;
}

static const gt_site *site_for(gt_site_tracker *tracker, const gt_site *site, const gt_site *line,
                               bool keeps_via)
{
    bool added;
    const gt_site **moved = gt_map_put(&tracker->moved_sites, site->id, -line->id, &added);
    if (added)
        *moved = gt_sites_move(tracker->sites, site, NULL, line, keeps_via ? NULL : line->via);
    return *moved;
}

static const gt_site *site_of_moment(gt_site_tracker *tracker, int64_t thread, int64_t stack)
{
    const gt_site *site = gt_sites_of_stack(tracker->sites, stack);
    int64_t process = gt_trace_thread(tracker->trace, thread)->process;
    const gt_site *backward = *backward_of(tracker, process);
    if ((site->in_autograd || (stack && *runs_backward(tracker, thread))) &&
        !gt_site_is_known(site) && backward)
        return site_for(tracker, site, backward, site->via != NULL);
    const gt_site *caller = tracker->tasks && site->framework && !gt_site_is_known(site)
                                ? caller_of(tracker, process, site->framework)
                                : NULL;
    if (caller)
        return site_for(tracker, site, caller, false);
    /* An operator tells more than a library's entry point, but not more than a destructor. */
    if (gt_site_is_known(site) && site->in_destructor)
        return site;
    const gt_time_range_row *range = enclosing_range(tracker, thread);
    bool adds = range && (!gt_site_is_known(site) || range->kind == GT_RANGE_OPERATOR);
    return adds ? site_in_range(tracker, site, range) : site;
}

const gt_site *gt_site_tracker_site(gt_site_tracker *tracker, int64_t thread, int64_t stack)
{
    const gt_site *site = site_of_moment(tracker, thread, stack);
    const thread_copy *copy = copy_of(tracker, thread);
    if (copy->is_wait && !site->in_library && gt_sites_user_stack(tracker->sites, stack) == 0)
        return gt_sites_move(tracker->sites, site, NULL, NULL, copy->via);
    return site;
}
