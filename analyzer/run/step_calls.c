#include "analyzer/run/step_calls.h"

#include "analyzer/cuda/call.h"
#include "analyzer/run/loops.h"
#include "common/alloc.h"
#include "schemas/results.h"

enum {
    /* This many calls are read, and the larger number if those hold only a few steps. */
    CALLS_SEARCHED = 100000,
    MOST_CALLS_SEARCHED = 1000000,
    ENOUGH_STEPS = 8,
    /* A thread with less than this part of the busiest one's calls is a helper. */
    HELPER_PART = 8,
    MOST_THREADS_SEARCHED = 4,
};

typedef struct {
    int64_t time_ns, gpu_ns;
    gt_loop_call call;
    int32_t thread;
    bool compiling;
} sampled_call;

typedef struct {
    int64_t thread, calls, first_ns;
    bool has_user_code;
} sampled_thread;

typedef struct {
    const gt_trace *trace;
    gt_call_tree *tree;
    GT_VECTOR(sampled_call) calls;
    sampled_thread *threads;
    gt_role *roles;             /* by api */
    const gt_span_list *within; /* if not NULL, other calls are left out */
    gt_span loop;               /* from the first iteration that was found to the last */
    bool is_cut;                /* the program went on after these calls */
} call_sample;

/* False at the end of the trace, and at an error after which no call works. */
static bool read_calls(call_sample *sample, gt_feed *feed, const gt_span_list *compiling,
                       size_t wanted)
{
    while (sample->calls.count < wanted) {
        const gt_feed_item *item = gt_feed_next(feed);
        if (item == NULL || (item->call && item->call->result > 0 &&
                             gt_results_class(item->call->result) == GT_RESULT_STICKY))
            return false;
        if (sample->within && item->time_ns >= gt_vector_last(sample->within)->end_ns)
            return false;
        if (sample->within && !gt_spans_hold(sample->within, item->time_ns))
            continue;
        gt_tree_place place = gt_call_tree_place(sample->tree, item);
        int64_t gpu_ns = 0;
        if (place.leaf == 0 || item->call == NULL)
            continue;
        for (size_t i = 0; i < item->op_count; i++)
            gpu_ns = gt_sum(gpu_ns, gt_max(0, item->ops[i].duration_ns));
        int64_t id = gt_rows_id(&sample->trace->threads, item->call->thread);
        sampled_call call = {
            item->time_ns,
            gpu_ns,
            {(int32_t)place.node, (int32_t)place.leaf, sample->roles[item->call->api]},
            (int32_t)id,
            place.autotunes || gt_spans_hold(compiling, item->time_ns)};
        gt_vector_push(&sample->calls, call);
        sampled_thread *thread = &sample->threads[id];
        if (!call.compiling && thread->calls++ == 0)
            thread->first_ns = item->time_ns;
        thread->has_user_code |= gt_call_tree_node(sample->tree, place.node)->user_line != 0;
    }
    return true;
}

typedef struct {
    int64_t calls, launches, gpu_ns;
} run_part;

/* A loop that uploads or fills a model is followed by more work than it does itself, and the last
 * of several phases is small beside those before it. */
static bool is_main_work(const call_sample *sample, gt_span loop, int64_t iterations)
{
    run_part before = {0}, inside = {0}, after = {0};
    int64_t began_ns = loop.start_ns;
    for (size_t i = 0; i < sample->calls.count; i++) {
        const sampled_call *call = &sample->calls.items[i];
        run_part *part = call->time_ns < loop.start_ns ? &before
                         : call->time_ns < loop.end_ns ? &inside
                                                       : &after;
        if (call->compiling && part != &after)
            continue;
        part->calls++;
        if (call->call.role == GT_ROLE_LAUNCH) {
            began_ns = gt_min(began_ns, call->time_ns);
            part->launches++;
            part->gpu_ns = gt_sum(part->gpu_ns, call->gpu_ns);
        }
    }
    /* `loop` ends where the last iteration begins. */
    int64_t last_calls = inside.calls / (iterations - 1);
    if (inside.calls + 2 * last_calls < after.calls || (inside.launches == 0 && after.launches > 0))
        return false;
    return inside.launches >= before.launches || inside.gpu_ns > before.gpu_ns ||
           loop.end_ns - loop.start_ns > loop.start_ns - began_ns;
}

static gt_loop search_thread(call_sample *sample, const sampled_thread *thread)
{
    gt_loop_call *calls = gt_alloc((size_t)thread->calls, sizeof *calls);
    int64_t *times = gt_alloc((size_t)thread->calls, sizeof *times);
    size_t count = 0;
    for (size_t i = 0; i < sample->calls.count; i++) {
        const sampled_call *call = &sample->calls.items[i];
        if (call->thread == thread->thread && !call->compiling) {
            times[count] = call->time_ns;
            calls[count++] = call->call;
        }
    }
    gt_loop loop = gt_loops_find(sample->tree, calls, count, sample->is_cut);
    if (loop.marker)
        sample->loop = (gt_span){times[loop.first], times[loop.last]};
    if (loop.marker && !is_main_work(sample, sample->loop, loop.iterations))
        loop = (gt_loop){0};
    free(times);
    free(calls);
    return loop;
}

/* The user's own threads come before a framework's, and then the one that began first. */
static int by_standing(const void *a, const void *b)
{
    const sampled_thread *left = a, *right = b;
    int order = gt_compare(right->has_user_code, left->has_user_code);
    order = order ? order : gt_compare(left->first_ns, right->first_ns);
    return order ? order : gt_compare(left->thread, right->thread);
}

/* Returns how many steps it saw. */
static int64_t search(call_sample *sample, gt_step_calls *found)
{
    const sampled_thread *end = sample->threads + sample->trace->threads.count + 1;
    GT_VECTOR(sampled_thread) threads = {0};
    int64_t busiest = 1;
    for (const sampled_thread *thread = sample->threads; thread < end; thread++)
        busiest = gt_max(busiest, thread->calls);
    for (const sampled_thread *thread = sample->threads; thread < end; thread++)
        if (HELPER_PART * thread->calls >= busiest)
            gt_vector_push(&threads, *thread);
    gt_vector_sort(&threads, by_standing);
    gt_loop loop = {0};
    *found = (gt_step_calls){0};
    for (size_t i = 0; i < threads.count && i < MOST_THREADS_SEARCHED && !loop.marker; i++) {
        if (threads.items[i].has_user_code != threads.items->has_user_code)
            break;
        loop = search_thread(sample, &threads.items[i]);
        *found = (gt_step_calls){loop.marker, threads.items[i].thread};
    }
    gt_vector_free(&threads);
    return loop.iterations;
}

static bool read_and_search(call_sample *sample, const gt_span_list *compiling,
                            gt_step_calls *found, gt_error *error)
{
    const gt_trace *trace = sample->trace;
    sample->calls.count = 0;
    for (size_t id = 0; id <= trace->threads.count; id++)
        sample->threads[id] = (sampled_thread){.thread = (int64_t)id};
    gt_feed *feed = gt_feed_open_from(trace, 1U << GT_FEED_CALL,
                                      sample->within ? sample->within->items->start_ns : GT_NONE);
    bool stops = !trace->complete || gt_trace_meta(trace, "window_end_ns");
    bool more = read_calls(sample, feed, compiling, CALLS_SEARCHED);
    sample->is_cut = more || stops;
    if (search(sample, found) < ENOUGH_STEPS && more) {
        sample->is_cut = read_calls(sample, feed, compiling, MOST_CALLS_SEARCHED) || stops;
        search(sample, found);
    }
    return gt_feed_close(feed, error);
}

static bool enters(const call_sample *sample, int64_t node)
{
    for (size_t i = 0; node && i < sample->calls.count; i++) {
        const gt_loop_call *call = &sample->calls.items[i].call;
        if (call->leaf == node || gt_call_tree_holds(sample->tree, node, call->node))
            return true;
    }
    return false;
}

bool gt_step_calls_find(gt_step_calls *found, const gt_trace *trace, gt_call_tree *tree,
                        const gt_span_list *compiling, const gt_span_list *range, gt_error *error)
{
    call_sample sample = {.trace = trace, .tree = tree};
    sample.threads = gt_alloc(trace->threads.count + 1, sizeof *sample.threads);
    sample.roles = gt_alloc(trace->apis.count + 1, sizeof *sample.roles);
    for (size_t id = 0; id <= trace->apis.count; id++)
        sample.roles[id] = gt_calls_find(gt_trace_api(trace, (int64_t)id)->name)->role;
    bool ok = read_and_search(&sample, compiling, found, error);
    if (ok && range && range->count &&
        !(found->node && gt_spans_overlap(range->items, range->count, sample.loop))) {
        gt_step_calls inside;
        sample.within = range;
        ok = read_and_search(&sample, compiling, &inside, error);
        if (inside.node && !enters(&sample, found->node))
            *found = inside;
    }
    gt_vector_free(&sample.calls);
    free(sample.threads);
    free(sample.roles);
    return ok;
}
