#include "analyzer/run/steps.h"

#include "analyzer/cuda/call.h"
#include "analyzer/run/step_calls.h"
#include "analyzer/run/step_ranges.h"
#include "common/alloc.h"

enum {
    RECENT = 3,
    /* A call is no part of the last step once that has taken this many times the recent ones. */
    OVERDUE = 4,
};

typedef struct {
    gt_step open, ended;
    gt_step usual;       /* `open`, without what follows the usual number of calls */
    int64_t marked_ns;   /* the end of the step's range, or the start of its first call */
    int64_t later_calls; /* since then */
    int64_t recent_calls[RECENT], recent_ns[RECENT];
    int64_t usual_calls, overdue_ns;
    int64_t node, leaf, call_end_ns; /* of the thread's last call */
    int64_t line_began_ns;           /* the end of its last call from another of the user's lines */
    int64_t stream;                  /* of its last GPU work */
} step_timer;

struct gt_steps {
    const gt_trace *trace;
    gt_call_tree *tree;
    char *name;
    bool *marks;    /* by string id */
    gt_role *roles; /* by api */
    int64_t thread, node;
    gt_span_list compiling;
    gt_map first_steps; /* by leaf: the first step that it was in */
    step_timer timer;
};

static bool find_marker(gt_steps *steps, gt_sites *sites, const char *wanted,
                        const gt_span_list *range, gt_error *error)
{
    const gt_trace *trace = steps->trace;
    gt_step_ranges ranges;
    bool ok = gt_step_ranges_find(&ranges, trace, wanted, &steps->compiling, error);
    steps->name = ranges.name;
    steps->thread = gt_rows_id(&trace->threads, ranges.thread);
    if (ok && steps->name) {
        steps->marks = gt_alloc(trace->strings.count + 1, sizeof *steps->marks);
        for (size_t id = 1; id <= trace->strings.count; id++)
            steps->marks[id] = gt_range_matches(steps->name, gt_trace_text(trace, (int64_t)id));
    } else if (ok) {
        gt_step_calls calls;
        steps->tree = gt_call_tree_new(trace, sites);
        ok = gt_step_calls_find(&calls, trace, steps->tree, &steps->compiling, range, error);
        steps->node = calls.node;
        steps->thread = calls.thread;
    }
    return ok;
}

gt_steps *gt_steps_new(const gt_trace *trace, gt_sites *sites, const char *wanted,
                       const gt_span_list *range, gt_error *error)
{
    gt_steps *steps = GT_NEW(gt_steps);
    steps->trace = trace;
    steps->first_steps = GT_MAP(int64_t);
    steps->roles = gt_alloc(trace->apis.count + 1, sizeof *steps->roles);
    for (size_t id = 0; id <= trace->apis.count; id++)
        steps->roles[id] = gt_calls_find(gt_trace_api(trace, (int64_t)id)->name)->role;
    gt_steps_rewind(steps);
    if (find_marker(steps, sites, wanted, range, error))
        return steps;
    gt_steps_free(steps);
    return NULL;
}

void gt_steps_free(gt_steps *steps)
{
    if (steps == NULL)
        return;
    gt_call_tree_free(steps->tree);
    gt_vector_free(&steps->compiling);
    gt_map_free(&steps->first_steps);
    free(steps->name);
    free(steps->marks);
    free(steps->roles);
    free(steps);
}

bool gt_steps_exist(const gt_steps *steps)
{
    return steps->name || steps->node;
}

const char *gt_steps_name(const gt_steps *steps)
{
    return steps->name;
}

void gt_steps_rewind(gt_steps *steps)
{
    gt_map_free(&steps->first_steps);
    steps->timer = (step_timer){.call_end_ns = GT_NONE, .line_began_ns = GT_NONE};
}

static bool begins_step(gt_steps *steps, const gt_feed_item *item, int64_t thread)
{
    if (thread != steps->thread || gt_spans_hold(&steps->compiling, item->time_ns))
        return false;
    if (steps->name)
        return item->type == GT_FEED_RANGE &&
               steps->marks[gt_rows_id(&steps->trace->strings, item->range->name)];
    gt_tree_place place = gt_call_tree_place(steps->tree, item);
    int64_t previous = steps->timer.node;
    if (place.leaf == 0 || place.autotunes)
        return false;
    int64_t line = gt_call_tree_node(steps->tree, place.node)->user_line;
    if (line == 0 || line != gt_call_tree_node(steps->tree, previous)->user_line)
        steps->timer.line_began_ns = steps->timer.call_end_ns;
    steps->timer.node = place.node;
    steps->timer.leaf = place.leaf;
    return place.leaf == steps->node || (gt_call_tree_holds(steps->tree, steps->node, place.node) &&
                                         !gt_call_tree_holds(steps->tree, steps->node, previous));
}

static void remember(step_timer *timer)
{
    const gt_step *step = &timer->ended;
    for (int64_t i = 0; i < RECENT; i++)
        if (step->number == 1 || i == step->number % RECENT) {
            timer->recent_calls[i] = timer->later_calls;
            timer->recent_ns[i] = step->time.end_ns - step->time.start_ns;
        }
    const int64_t *calls = timer->recent_calls, *times = timer->recent_ns;
    timer->usual_calls =
        gt_max(gt_min(calls[0], calls[1]), gt_min(gt_max(calls[0], calls[1]), calls[2]));
    timer->overdue_ns = OVERDUE * gt_max(times[0], gt_max(times[1], times[2]));
}

static void begin_step(step_timer *timer, gt_span marker)
{
    timer->ended = timer->open;
    int64_t start_ns = timer->ended.number ? timer->ended.time.end_ns : marker.start_ns;
    if (timer->ended.number)
        remember(timer);
    timer->usual = timer->open = (gt_step){timer->ended.number + 1,
                                           marker,
                                           {start_ns, gt_max(start_ns, marker.end_ns)},
                                           timer->line_began_ns};
    timer->marked_ns = marker.end_ns;
    timer->later_calls = 0;
}

/* Another thread's work belongs to the step if it shares the stream, as a backward pass does. */
static void add_call(step_timer *timer, const gt_feed_item *item, bool own, bool is_new)
{
    gt_step *step = &timer->open;
    if (own) {
        int64_t end_ns = item->time_ns + gt_max(0, item->call->duration_ns);

        timer->later_calls += item->time_ns >= timer->marked_ns;
        step->calls.end_ns = gt_max(step->calls.end_ns, end_ns);
        step->time.end_ns = gt_max(step->time.end_ns, end_ns);
    }
    for (const gt_gpu_op_row *op = item->ops; op < item->ops + item->op_count; op++) {
        if (own)
            timer->stream = op->stream;
        if (gt_op_is_timed(op) && (op->stream == timer->stream || timer->stream == 0))
            step->time.end_ns = gt_max(step->time.end_ns, gt_op_end(op));
    }
    bool is_usual =
        !is_new && timer->later_calls <= timer->usual_calls &&
        item->time_ns - gt_max(step->time.start_ns, timer->marked_ns) <= timer->overdue_ns;
    if (item->time_ns < timer->marked_ns || is_usual)
        timer->usual = *step;
}

/* Whether no earlier step made the thread's last call. */
static bool is_new_call(gt_steps *steps)
{
    int64_t number = steps->timer.open.number;
    if (steps->name || number == 0)
        return false;
    int64_t *first = gt_map_put(&steps->first_steps, steps->timer.leaf, 0, NULL);
    *first = *first ? *first : number;
    return *first == number;
}

const gt_step *gt_steps_advance(gt_steps *steps, const gt_feed_item *item)
{
    const gt_trace *trace = steps->trace;
    const gt_call_row *call = item->type == GT_FEED_CALL ? item->call : NULL;
    if (!gt_steps_exist(steps) || (item->type != GT_FEED_CALL && item->type != GT_FEED_RANGE))
        return NULL;
    int64_t thread = item->type == GT_FEED_RANGE ? item->range->thread : call ? call->thread : 0;
    thread = gt_rows_id(&trace->threads, thread);
    bool begins = begins_step(steps, item, thread);
    if (begins) {
        int64_t end_ns = item->type == GT_FEED_RANGE ? gt_range_end(item->range) : item->time_ns;
        begin_step(
            &steps->timer,
            (gt_span){item->time_ns, gt_max(item->time_ns, gt_min(end_ns, trace->duration_ns))});
    }
    gt_role role = call && thread == steps->thread && call->depth == 0
                       ? steps->roles[gt_rows_id(&trace->apis, call->api)]
                       : GT_ROLE_OTHER;
    bool own = gt_role_is_steady(role);
    if (own || item->op_count)
        add_call(&steps->timer, item, own, own && is_new_call(steps));
    if (own)
        steps->timer.call_end_ns = item->time_ns + gt_max(0, call->duration_ns);
    return begins && steps->timer.ended.number ? &steps->timer.ended : NULL;
}

const gt_step *gt_steps_current(const gt_steps *steps)
{
    return &steps->timer.usual;
}
