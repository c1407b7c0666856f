/* Finds CUDA calls that failed, and tells the program's faults from errors that were expected.
 *
 * A sticky error is always a fault. It comes from earlier GPU work, so all of a process's sticky
 * errors are one finding, which names the work that was in flight. A refusal is a fault unless it
 * answers a question or a library has dealt with it: see is_fault(). */
#include "analyzer/attribution/symbol.h"
#include "analyzer/passes/pass.h"
#include "common/alloc.h"
#include "common/units.h"
#include "schemas/results.h"

enum {
    /* A library that tries launches out gets fewer than this part of a line's calls refused. */
    TRIAL_PART = 4,
    /* A probe is not made this often. */
    MANY_PROBES = 10,
};

/* A call that gave the GPU work. */
typedef struct {
    const char *call; /* NULL if there is none */
    const gt_site *site;
    int64_t start_ns, kernel, stack;
} launch;

/* A stream's work that no successful wait has vouched for. */
typedef struct {
    launch first_lost; /* the first of the latest launches whose work left no record */
    launch last;
    int64_t lost;
} unconfirmed;

typedef struct {
    int64_t waited_ns;    /* the start of its last successful wait for the whole GPU */
    int64_t last_work_ns; /* the start of its last successful launch, copy or memset */
    gt_finding *sticky;
} process_failures;

/* The calls of one function from one site. */
typedef struct {
    int64_t successes, last_success_ns;
} history;

/* Those of them that were refused with one error. */
typedef struct {
    gt_finding *finding;
    int64_t result, api;
    gt_role role;
} refusal;

typedef struct {
    gt_run *run;
    process_failures *processes;
    unconfirmed *streams;
    bool *has_failed; /* by api */
    gt_map histories; /* by site and api, from that api's first failure on */
    GT_VECTOR(refusal) refusals;
} failures;

static void *begin(gt_run *run)
{
    failures *state = GT_NEW(failures);
    *state = (failures){run, .histories = GT_MAP(history)};
    state->processes = gt_alloc(run->trace->processes.count + 1, sizeof *state->processes);
    state->streams = gt_alloc(run->trace->streams.count + 1, sizeof *state->streams);
    state->has_failed = gt_alloc(run->trace->apis.count + 1, sizeof *state->has_failed);
    return state;
}

static const gt_site *site_of(const failures *state, const gt_call *call)
{
    return gt_run_site(state->run, call->row->thread, call->row->stack);
}

static void take_success(failures *state, const gt_call *call, int64_t api)
{
    process_failures *process = &state->processes[call->process];
    unconfirmed *stream = &state->streams[call->stream];
    gt_role role = call->type->role;
    if (state->has_failed[api]) {
        history *seen = gt_map_put(&state->histories, site_of(state, call)->id, api, NULL);
        *seen = (history){seen->successes + 1, call->start_ns};
    }
    if (gt_role_makes_work(role) && !(call->row->flags & GT_CALL_CAPTURED))
        process->last_work_ns = call->start_ns;
    if (role == GT_ROLE_LAUNCH && !(call->row->flags & GT_CALL_CAPTURED)) {
        if (call->op_count || stream->last.start_ns < process->waited_ns)
            stream->lost = 0;
        stream->last = (launch){call->name, site_of(state, call), call->start_ns,
                                call->op_count == 1 ? call->ops->name : 0, call->row->stack};
        if (!call->op_count && stream->lost++ == 0)
            stream->first_lost = stream->last;
    }
    if (call->scope == GT_SCOPE_DEVICE)
        process->waited_ns = call->start_ns;
    else if (call->scope == GT_SCOPE_STREAM && call->stream)
        *stream = (unconfirmed){0};
}

/* A kernel that faults leaves no record, and nor does what is queued behind it. Where all work has
 * a record, the latest launch is the best guess. */
static launch find_suspect(const failures *state, int64_t process, int64_t *lost)
{
    const gt_trace *trace = state->run->trace;
    launch first_lost = {0}, last = {0};
    *lost = 0;
    for (int64_t id = 0; id <= (int64_t)trace->streams.count; id++) {
        const unconfirmed *stream = &state->streams[id];
        if (!stream->last.call || stream->last.start_ns < state->processes[process].waited_ns ||
            (id && gt_trace_stream_context(trace, id)->process != process))
            continue;
        *lost += stream->lost;
        if (stream->lost && (!first_lost.call || stream->first_lost.start_ns < first_lost.start_ns))
            first_lost = stream->first_lost;
        if (stream->last.start_ns >= last.start_ns)
            last = stream->last;
    }
    return first_lost.call ? first_lost : last;
}

static void describe_suspect(gt_run *run, gt_finding *finding, const launch *suspect, int64_t lost)
{
    const gt_site *site = suspect->site;
    char *kernel = gt_symbol_short(gt_trace_text(run->trace, suspect->kernel));
    char *label = gt_site_label(site->function, site->file, site->line, site->module, site->offset);
    gt_text text = {0};
    gt_text_add(&text, "In flight before it: %s%s%s", kernel ? kernel : "", kernel ? " from " : "",
                suspect->call);
    if (gt_site_is_known(site))
        gt_text_add(&text, " at %s", label);
    if (lost)
        gt_text_add(&text, ", whose work never finished");
    if (lost > 1)
        gt_text_add(&text, ", and %s launch%s after it", GT_NUMBER(lost - 1), lost > 2 ? "es" : "");
    gt_finding_say(finding, "%s.", gt_text_string(&text));
    gt_text_free(&text);
    free(label);
    free(kernel);
}

static const char *sticky_fix(const gt_run *run, const launch *suspect)
{
    if (gt_text_contains(suspect->call, "GraphLaunch") &&
        gt_text_equal(gt_trace_meta(run->trace, "source"), "gputrace"))
        return "run the program without gputrace, since a graph with child or conditional nodes "
               "can fault while it is traced. If it still fails, run it under compute-sanitizer.";
    return "run the program under compute-sanitizer, which names the kernel and its line, or with "
           "CUDA_LAUNCH_BLOCKING=1, which makes the launch itself fail.";
}

static gt_finding *open_sticky(failures *state, const gt_call *call)
{
    gt_run *run = state->run;
    int64_t lost;
    launch suspect = find_suspect(state, call->process, &lost);
    const gt_site *site = site_of(state, call);
    /* A framework's own thread may be the first to hear of it. */
    if (!site->file && suspect.call && suspect.site->file)
        site = gt_sites_move(run->sites, NULL, NULL, suspect.site, NULL);
    gt_finding *finding =
        gt_findings_get(run->findings, GT_KIND_FAILED_CALL, call->name, site, -call->process);
    char *error = gt_results_name(call->row->result, call->name);
    finding->row.title = gt_findings_keep(run->findings, "GPU work failed with %s", error);
    finding->row.fix = sticky_fix(run, &suspect);
    gt_finding_say(finding,
                   "The error sticks: %s was the first call to return it, and no later "
                   "call can do any work.",
                   call->name);
    if (suspect.call)
        describe_suspect(run, finding, &suspect, lost);
    else
        gt_finding_say(finding, "The work that was in flight before it was not recorded.");
    free(error);
    return finding;
}

static bool asks_a_question(const gt_call *call)
{
    static const char *const words[] = {"Get", "Peek", "CanAccess", "PeerAccess", "Occupancy"};
    for (size_t i = 0; i < GT_COUNT(words); i++)
        if (gt_text_contains(call->name, words[i]))
            return true;
    return call->type->role == GT_ROLE_QUERY;
}

static void take_refusal(failures *state, const gt_call *call, int64_t api)
{
    gt_role role = call->type->role;
    int64_t result = call->row->result;
    /* The memory pass follows refused allocations, and knows which were tried again. */
    bool is_allocation = role == GT_ROLE_ALLOCATE || role == GT_ROLE_ALLOCATE_ASYNC;
    if (asks_a_question(call) || (is_allocation && result == GT_RESULT_OUT_OF_MEMORY))
        return;
    state->has_failed[api] = true;
    gt_finding *finding = gt_findings_get(state->run->findings, GT_KIND_FAILED_CALL, call->name,
                                          site_of(state, call), result);
    if (finding->row.count == 0)
        gt_vector_push(&state->refusals, (refusal){finding, result, api, role});
    gt_finding_occurs(finding, call->start_ns, 0, call->row->stack, call->process);
}

static void take_call(void *opaque, const gt_call *call)
{
    failures *state = opaque;
    int64_t result = call->row->result, api = gt_trace_api(state->run->trace, call->row->api)->id;
    if (call->row->depth > 0 || result == GT_NONE)
        return;
    state->run->summary.failed_calls = 0;
    gt_result_class class = result ? gt_results_class(result) : GT_RESULT_ANSWER;
    process_failures *process = &state->processes[call->process];
    if (result == 0) {
        take_success(state, call, api);
    } else if (class == GT_RESULT_STICKY) {
        /* It ends the run, so it counts outside --range too. */
        if (process->sticky == NULL)
            process->sticky = open_sticky(state, call);
        gt_finding_occurs(process->sticky, call->start_ns, 0, call->row->stack, call->process);
    } else if (class == GT_RESULT_REFUSAL && call->selected && process->sticky == NULL) {
        take_refusal(state, call, api);
    }
}

/* Whether the program's results depend on such a call, so that nobody makes it just to see. */
static bool is_essential(gt_role role)
{
    return gt_role_makes_work(role) || role == GT_ROLE_HOST_FUNCTION ||
           role == GT_ROLE_SYNCHRONIZE || role == GT_ROLE_EVENT_RECORD ||
           role == GT_ROLE_STREAM_WAIT || role == GT_ROLE_FREE || role == GT_ROLE_FREE_ASYNC;
}

static bool is_fault(const failures *state, const refusal *refused, const history *seen)
{
    const gt_finding_row *row = &refused->finding->row;
    const gt_site *site = refused->finding->site;
    bool worked_later = seen->last_success_ns > row->last_ns;
    bool was_fatal = gt_trace_meta_number(state->run->trace, "exit_status") > 0 &&
                     state->processes[row->process].last_work_ns < row->last_ns && !worked_later;
    if (was_fatal || (!site->in_library && (site->file || is_essential(refused->role))))
        return true;
    if (!site->in_library)
        return row->count >= MANY_PROBES && !worked_later;
    /* A library that frees what it is unsure of, or tries a launch out, deals with the error. */
    return gt_role_makes_work(refused->role) &&
           (!worked_later ||
            (row->count >= MANY_PROBES && row->count * TRIAL_PART >= row->count + seen->successes));
}

static void describe_refusal(gt_run *run, const refusal *refused)
{
    gt_finding *finding = refused->finding;
    char *error = gt_results_name(refused->result, finding->row.call);
    finding->row.title =
        gt_findings_keep(run->findings, "%s failed with %s", finding->row.call, error);
    free(error);
    if (refused->role != GT_ROLE_LAUNCH)
        return;
    gt_finding_say(finding, "%s never ran.",
                   finding->row.count == 1 ? "Its work" : "The work of these launches");
    if (!finding->site->in_library)
        finding->row.fix = "check the grid, block and shared memory against the GPU's limits, and "
                           "call cudaGetLastError after each launch.";
    else
        finding->row.fix = "check the sizes that this line passes to the library, and do not "
                           "ignore the error that it returns or raises.";
}

static void finish(void *opaque)
{
    failures *state = opaque;
    gt_run *run = state->run;
    for (size_t i = 0; i < state->refusals.count; i++) {
        const refusal *refused = &state->refusals.items[i];
        const history *seen =
            gt_map_put(&state->histories, refused->finding->site->id, refused->api, NULL);
        if (is_fault(state, refused, seen))
            describe_refusal(run, refused);
        else
            refused->finding->row.count = 0;
    }
    for (size_t id = 1; id <= gt_findings_count(run->findings); id++) {
        const gt_finding *finding = gt_findings_at(run->findings, (int64_t)id);
        if (finding->kind == GT_KIND_FAILED_CALL)
            run->summary.failed_calls += finding->row.count;
    }
}

static void free_failures(void *opaque)
{
    failures *state = opaque;
    gt_vector_free(&state->refusals);
    gt_map_free(&state->histories);
    free(state->processes);
    free(state->streams);
    free(state->has_failed);
    free(state);
}

const gt_pass gt_pass_failures = {
    .begin = begin, .call = take_call, .finish = finish, .free = free_failures};
