/* What a step would take as a CUDA graph, and which lines would keep it from being captured.
 *
 * A graph runs the same operations with next to no pause between them, so the forecast is the GPU's
 * own time in a step. Capture fails at a call that waits, allocates or uses the legacy stream, and
 * a graph cannot replay steps whose kernels or sizes differ. A framework's rules (framework.h) add
 * to that and take from it. */
#include <stdlib.h>

#include "analyzer/cuda/measured.h"
#include "analyzer/passes/pass.h"
#include "common/alloc.h"
#include "common/median.h"
#include "common/units.h"

enum {
    FEWEST_STEPS = 3,
    /* What happens in fewer steps than this part can be done outside the graph. */
    USUAL_PART = 4,
    MOST_NAMED = 3,
};

typedef enum {
    REASON_WAIT,
    REASON_ALLOCATION,
    REASON_DIFFERENCE,
    REASON_SETTING,
    REASON_STREAM,
    REASONS,
} blocking_reason;

static const char *const reason_names[REASONS] = {"wait", "allocation", "difference", "setting",
                                                  "stream"};

typedef struct {
    const gt_site *site;
    struct {
        int64_t steps, last_step;
        const char *call;
    } blocks[REASONS];
    const char *refusal; /* for REASON_SETTING */
    int64_t launches;
    uint64_t work, work_before; /* sums over the hashes of a step's operations */
    bool is_active;
} capture_line;

typedef struct {
    size_t line;
    const char *call;
} pending_wait;

typedef struct {
    gt_run *run;
    GT_VECTOR(capture_line) lines;
    gt_map index_of;          /* by place */
    gt_map rule_of;           /* by stack */
    const char *skipped_by;   /* the library that leaves out a wait during a capture, if one does */
    const gt_site *skipped;   /* that wait's line */
    GT_VECTOR(size_t) active; /* the lines with work in this step or the one before */
    /* The program's own synchronizes since the step's last kernel. One that ends a step can stay
     * outside the graph. */
    GT_VECTOR(pending_wait) pending;
    int64_t step, steps, step_launches;
    int64_t operations, graph_operations, waiting_steps, last_waiting_step;
    gt_median launches;
} capture;

static void *begin(gt_run *run)
{
    if (run->trace->light || !gt_trace_recorded(run->trace, "gpu_ops") ||
        !gt_trace_recorded(run->trace, "calls") || run->summary.first_step_ns == GT_NONE)
        return NULL;
    capture *state = GT_NEW(capture);
    state->run = run;
    state->index_of = GT_MAP(size_t);
    state->rule_of = GT_MAP(const gt_capture_rule *);
    return state;
}

static size_t line_of(capture *state, const gt_call *call)
{
    const gt_site *site = gt_run_site(state->run, call->row->thread, call->row->stack);
    bool added;
    size_t *index = gt_map_put(&state->index_of, site->place, 0, &added);
    if (added) {
        *index = state->lines.count;
        gt_vector_push(&state->lines, (capture_line){.site = site});
    }
    return *index;
}

/* Never NULL. */
static const gt_capture_rule *rule_of(capture *state, const gt_call *call)
{
    static const gt_capture_rule none;
    const gt_capture_rule **rule =
        (const gt_capture_rule **)gt_map_put(&state->rule_of, call->row->stack, 0, NULL);
    if (!*rule) {
        size_t count;
        const gt_library_frame *frames =
            gt_sites_library_frames(state->run->sites, call->row->stack, &count);
        *rule = gt_framework_capture_rule(frames, count);
        *rule = *rule ? *rule : &none;
    }
    return *rule;
}

static void blocks(capture *state, size_t index, blocking_reason reason, const char *call)
{
    capture_line *line = &state->lines.items[index];
    line->blocks[reason].steps += line->blocks[reason].last_step != state->step;
    line->blocks[reason].last_step = state->step;
    line->blocks[reason].call = call;
}

static void end_step(capture *state)
{
    size_t kept = 0;
    for (size_t i = 0; i < state->active.count; i++) {
        capture_line *line = &state->lines.items[state->active.items[i]];
        if (state->steps > 0 && line->work != line->work_before)
            blocks(state, state->active.items[i], REASON_DIFFERENCE, NULL);
        line->is_active = line->work != 0;
        if (line->work)
            state->active.items[kept++] = state->active.items[i];
        line->work_before = line->work;
        line->work = 0;
    }
    state->active.count = kept;
    gt_median_add(&state->launches, state->step_launches);
    state->steps++;
    state->step_launches = 0;
    state->pending.count = 0;
}

static uint64_t hash_of(const gt_gpu_op_row *op)
{
    uint64_t hash = (uint64_t)op->name * 0x9e3779b97f4a7c15U + (uint64_t)op->shape;
    hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9U + (uint64_t)op->bytes;
    return ((hash ^ hash >> 32) * 0x94d049bb133111ebU) | 1;
}

/* A framework moves its work to the capturing stream by itself, and any Python line has one. */
static bool needs_a_stream(const capture *state, const gt_call *call, const gt_site *site)
{
    const gt_trace *trace = state->run->trace;
    if (call->row->stack <= 0 || site->framework ||
        gt_trace_stream(trace, call->ops->stream)->kind != GT_STREAM_LEGACY)
        return false;
    int64_t user = gt_sites_user_stack(state->run->sites, call->row->stack);
    return user &&
           gt_trace_frame(trace, gt_trace_stack(trace, user)->frame)->kind != GT_FRAME_PYTHON;
}

static void take_work(capture *state, const gt_call *call)
{
    size_t index = line_of(state, call);
    capture_line *line = &state->lines.items[index];
    if (!line->is_active)
        gt_vector_push(&state->active, index);
    line->is_active = true;
    for (size_t i = 0; i < call->op_count; i++)
        line->work += hash_of(&call->ops[i]);
    state->operations += (int64_t)call->op_count;
    if (call->type->role != GT_ROLE_LAUNCH)
        return;
    line->launches++;
    state->step_launches++;
    const char *refusal = call->row->stack > 0 ? rule_of(state, call)->refusal : NULL;
    if (refusal) {
        line->refusal = refusal;
        blocks(state, index, REASON_SETTING, NULL);
    }
    if (needs_a_stream(state, call, gt_sites_of_stack(state->run->sites, call->row->stack)))
        blocks(state, index, REASON_STREAM, call->name);
    if (call->ops->graph_node > 0 || call->op_count > 1 || gt_text_contains(call->name, "Graph"))
        state->graph_operations += (int64_t)call->op_count;
    for (size_t i = 0; i < state->pending.count; i++)
        blocks(state, state->pending.items[i].line, REASON_WAIT, state->pending.items[i].call);
    state->pending.count = 0;
}

static void take_wait(capture *state, const gt_call *call)
{
    gt_role role = call->type->role;
    gt_kind_id kind = gt_run_hazard(state->run, call);
    if (role == GT_ROLE_ALLOCATE || (role == GT_ROLE_FREE && call->row->object != 0)) {
        blocks(state, line_of(state, call), REASON_ALLOCATION, call->name);
        return;
    }
    if (kind == GT_KIND_COUNT || call->scope == GT_SCOPE_NOTHING)
        return;
    if (rule_of(state, call)->skipped_by) {
        state->skipped_by = rule_of(state, call)->skipped_by;
        state->skipped = gt_run_site(state->run, call->row->thread, call->row->stack);
        return;
    }
    state->waiting_steps += state->last_waiting_step != state->step;
    state->last_waiting_step = state->step;
    if (gt_kind_is_hidden_wait(&gt_kinds[kind]))
        blocks(state, line_of(state, call), REASON_WAIT, call->name);
    else if (state->step_launches > 0)
        gt_vector_push(&state->pending, (pending_wait){line_of(state, call), call->name});
}

static void on_call(void *pass, const gt_call *call)
{
    capture *state = pass;
    gt_run *run = state->run;
    if (run->step == 0 || (call->row->depth > 0 && call->op_count == 0) ||
        call->row->flags & GT_CALL_CAPTURED || !gt_run_in_window(run, call))
        return;
    if (state->step && state->step != run->step)
        end_step(state);
    state->step = run->step;
    if (call->op_count)
        take_work(state, call);
    if (call->type->role != GT_ROLE_LAUNCH)
        take_wait(state, call);
}

static char *label_of(const gt_site *site)
{
    return gt_site_label(site->function, site->file, site->line, site->module, site->offset);
}

static int by_launches(const void *a, const void *b)
{
    const capture_line *left = a, *right = b;
    int order = gt_compare(right->launches, left->launches);
    return order ? order : gt_compare(left->site->id, right->site->id);
}

/* The lines must be sorted by their launches. */
static void say_launchers(const capture *state, gt_finding *finding)
{
    gt_text list = {0};
    for (size_t i = 0; i < state->lines.count && i < MOST_NAMED; i++) {
        const capture_line *line = &state->lines.items[i];
        int64_t each = (line->launches + state->steps / 2) / state->steps;
        char *label = label_of(line->site);
        if (each > 0 && gt_site_is_known(line->site))
            gt_text_add(&list, "%s%s at %s", list.length ? ", " : "", GT_NUMBER(each), label);
        free(label);
    }
    bool is_spread = state->lines.count > 1 && state->lines.items[1].launches >= state->steps / 2;
    if (state->run->summary.step_launches > 1)
        gt_finding_say(
            finding, "A step makes %s launches%s%s.", GT_NUMBER(state->run->summary.step_launches),
            is_spread && list.length ? ": " : "", is_spread ? gt_text_string(&list) : "");
    gt_text_free(&list);
}

static void say_skipped(const capture *state, gt_finding *finding)
{
    if (!state->skipped)
        return;
    char *label = label_of(state->skipped);
    gt_finding_say(finding, "During a capture, %s leaves out its own wait under %s.",
                   state->skipped_by, label);
    free(label);
}

static void add_blocker(gt_text *list, const capture_line *line, blocking_reason reason)
{
    char *label = label_of(line->site);
    const char *call = line->blocks[reason].call;
    gt_text_add(list, "%s%s ", list->length ? "; " : "", label);
    if (reason == REASON_DIFFERENCE)
        gt_text_add(list, "launches other kernels or sizes from step to step");
    else if (reason == REASON_STREAM)
        gt_text_add(list, "launches on the legacy default stream");
    else if (reason == REASON_SETTING)
        gt_text_add(list, "%s", line->refusal);
    else
        gt_text_add(list, "%s (%s)",
                    reason == REASON_WAIT ? "waits for the GPU" : "allocates or frees", call);
    free(label);
}

/* Stores them all, names the first few, and returns their number. */
static int64_t list_blockers(const capture *state, gt_text *list)
{
    int64_t count = 0, least = gt_max(FEWEST_STEPS - 1, state->steps / USUAL_PART);
    for (blocking_reason reason = 0; reason < REASONS; reason++)
        for (size_t i = 0; i < state->lines.count; i++) {
            const capture_line *line = &state->lines.items[i];
            const gt_site *site = line->site;
            /* One odd step differs from the steps on both sides. */
            if (line->blocks[reason].steps < least + (reason == REASON_DIFFERENCE))
                continue;
            if (count++ < MOST_NAMED)
                add_blocker(list, line, reason);
            if (state->run->out)
                gt_inserter_add(
                    state->run->out, &gt_capture_blocker_table,
                    &(gt_capture_blocker_row){0, reason_names[reason], line->blocks[reason].call,
                                              site->function, site->file, site->line, site->module,
                                              site->offset, line->blocks[reason].steps});
        }
    if (count > MOST_NAMED)
        gt_text_add(list, "; and %s more", GT_NUMBER(count - MOST_NAMED));
    return count;
}

static int64_t forecast(const capture *state)
{
    const gt_summary_row *summary = &state->run->summary;
    int64_t gaps_ns = state->operations / gt_max(1, summary->window_gpus) * GT_GRAPH_GAP_NS;
    /* Only a step that waits for its graph sees the time that launching one takes. */
    return gt_sum(summary->window_busy_ns + summary->window_exposed_ns, gaps_ns) / state->steps +
           (2 * state->waiting_steps > state->steps ? GT_GRAPH_ROUND_TRIP_NS : 0);
}

static gt_finding *launch_bound_finding(const gt_run *run)
{
    for (int64_t id = (int64_t)gt_findings_count(run->findings); id > 0; id--)
        if (gt_findings_at(run->findings, id)->kind == GT_KIND_LAUNCH_BOUND)
            return gt_findings_at(run->findings, id);
    return NULL;
}

static void finish(void *pass)
{
    capture *state = pass;
    gt_summary_row *summary = &state->run->summary;
    if (state->step)
        end_step(state);
    summary->step_launches = gt_median_value(&state->launches, GT_NONE);
    /* XLA makes graphs of its own, which `record` turns off. */
    if (state->steps < FEWEST_STEPS || summary->window_busy_ns <= 0 || summary->failed_calls > 0 ||
        2 * state->graph_operations > state->operations ||
        gt_trace_meta(state->run->trace, "xla_graphs"))
        return;
    gt_text blockers = {0};
    gt_vector_sort(&state->lines, by_launches);
    summary->forecast_step_ns = forecast(state);
    summary->capture_blockers = list_blockers(state, &blockers);
    gt_finding *finding = launch_bound_finding(state->run);
    if (finding) {
        finding->row.forecast_step_ns = summary->forecast_step_ns;
        say_launchers(state, finding);
        if (blockers.length)
            gt_finding_say(finding,
                           "As a CUDA graph a step would take about %s. What would block its "
                           "capture, unless it changes or stays outside: %s.",
                           GT_TIME(summary->forecast_step_ns), blockers.data);
        else
            gt_finding_say(finding,
                           "As a CUDA graph a step would take about %s. The trace shows nothing "
                           "that blocks its capture.",
                           GT_TIME(summary->forecast_step_ns));
        say_skipped(state, finding);
    }
    gt_text_free(&blockers);
}

static void free_state(void *pass)
{
    capture *state = pass;
    gt_vector_free(&state->lines);
    gt_map_free(&state->index_of);
    gt_map_free(&state->rule_of);
    gt_vector_free(&state->active);
    gt_vector_free(&state->pending);
    free(state);
}

const gt_pass gt_pass_capture = {
    .begin = begin, .call = on_call, .finish = finish, .free = free_state};
