#include "analyzer/passes/host/communication.h"

#include <inttypes.h>

#include "analyzer/cuda/engine.h"
#include "analyzer/passes/host/signatures.h"
#include "common/alloc.h"
#include "common/intern.h"

/* A CPU that launches again so soon after the GPU has run dry, and within this part of its pause,
 * was waiting for the GPU even if no call shows that. */
#define UNSEEN_WAIT_NS 50000
#define UNSEEN_WAIT_PART 10

typedef struct {
    gt_party_row row;
    GT_VECTOR(gt_party_kernel) kernels; /* until they are stored, a cause is an entry */
    GT_VECTOR(gt_kernel_origin) origins;
    gt_party_kernel next; /* what has led up to it so far */
    gt_lead_up lead_up;
    int64_t process;
    int64_t end_ns;                /* of its operations so far; GT_NONE before the first */
    int64_t queued_ns, blocked_ns; /* the latest of their launches' */
    int64_t launched_ns;           /* that of its latest collective's launch */
} gpu_watch;

struct gt_communication {
    gt_run *run;
    gt_budget_entries *entries;
    gpu_watch *gpus;
    size_t gpu_count;
};

gt_communication *gt_communication_new(gt_budget_entries *entries)
{
    const gt_run *run = entries->run;
    int64_t name = (int64_t)run->trace->strings.count;
    while (name > 0 && !gt_kernel_is_collective(gt_trace_text(run->trace, name), run->options))
        name--;
    if (name == 0)
        return NULL;
    gt_communication *state = GT_NEW(gt_communication);
    *state = (gt_communication){entries->run, entries, NULL, run->trace->devices.count + 1};
    state->gpus = gt_alloc(state->gpu_count, sizeof *state->gpus);
    for (size_t i = 0; i < state->gpu_count; i++)
        state->gpus[i] = (gpu_watch){gt_party_blank, .next.slack = GT_SLACK_EMPTY,
                                     .end_ns = GT_NONE, .queued_ns = GT_NONE};
    return state;
}

void gt_communication_free(gt_communication *state)
{
    if (state == NULL)
        return;
    for (size_t i = 0; i < state->gpu_count; i++) {
        gt_vector_free(&state->gpus[i].kernels);
        gt_vector_free(&state->gpus[i].origins);
    }
    free(state->gpus);
    free(state);
}

void gt_communication_turn_to(gt_communication *state, size_t gpu)
{
    if (state)
        state->entries->lead_up = &state->gpus[gpu].lead_up;
}

/* Only --range narrows the totals. */
static int64_t counted(const gt_communication *state, gt_span span)
{
    if (span.end_ns <= span.start_ns)
        return 0;
    return state->run->window == GT_WINDOW_RANGE ? gt_budget_entries_covered(state->entries, span)
                                                 : span.end_ns - span.start_ns;
}

void gt_communication_take_time(gt_communication *state, size_t gpu_id, const gt_gpu_split *split)
{
    if (state == NULL || state->gpus[gpu_id].end_ns == GT_NONE)
        return;
    gpu_watch *gpu = &state->gpus[gpu_id];
    int64_t exposed_ns = counted(state, split->exposed), idle_ns = counted(state, split->idle);
    gpu->row.work_ns += counted(state, (gt_span){split->work.start_ns, split->copy.end_ns});
    gpu->row.exposed_ns += exposed_ns;
    gpu->row.idle_ns += idle_ns;
    gpu->next.idle_ns += (float)idle_ns;
    if (gpu->kernels.count)
        gt_vector_last(&gpu->kernels)->exposed_ns += (float)exposed_ns;
}

/* Work that starts beside other work is taken to hold nothing up. */
static void add_to_slack(gpu_watch *gpu, gt_span work, const gt_launch *launch)
{
    int64_t free_ns = gt_or(gpu->end_ns, work.start_ns);
    int64_t blocked_ns = gt_max(0, launch->blocked_ns - gpu->blocked_ns);
    bool is_known = launch->queued_ns != GT_NONE;
    if (is_known && gpu->queued_ns != GT_NONE && launch->queued_ns >= free_ns &&
        launch->queued_ns - free_ns <
            gt_min(UNSEEN_WAIT_NS, (free_ns - gpu->queued_ns) / UNSEEN_WAIT_PART))
        blocked_ns = gt_max(blocked_ns, free_ns - gpu->queued_ns);
    if (blocked_ns > 0)
        gt_slack_add_wait(&gpu->next.slack, (float)blocked_ns);
    if (is_known && (work.start_ns >= free_ns || launch->collective))
        gt_slack_add_operation(&gpu->next.slack, (float)gt_max(0, work.start_ns - free_ns),
                               (float)gt_max(0, work.start_ns - launch->queued_ns));
    gpu->blocked_ns = gt_max(gpu->blocked_ns, launch->blocked_ns);
    gpu->queued_ns = gt_max(gpu->queued_ns, launch->queued_ns);
    gpu->end_ns = gt_max(gpu->end_ns, work.end_ns);
}

static void add_collective(gt_communication *state, gpu_watch *gpu, gt_span work,
                           const gt_launch *launch)
{
    gt_step_cost cause = gt_lead_up_take(&gpu->lead_up);
    gt_party_kernel kernel = gpu->next;
    gpu->next = (gt_party_kernel){.slack = GT_SLACK_EMPTY};
    kernel.work_ns = (float)gt_max(0, launch->launched_ns - gpu->launched_ns);
    gpu->launched_ns = gt_max(gpu->launched_ns, launch->launched_ns);
    bool in_window = gt_budget_entries_covered(state->entries, work) > 0;
    if (state->run->window == GT_WINDOW_RANGE && !in_window)
        return;
    if (in_window && gpu->row.window_to == 0)
        gpu->row.window_from = (int64_t)gpu->kernels.count;
    if (in_window)
        gpu->row.window_to = (int64_t)gpu->kernels.count + 1;
    kernel.start_ns = work.start_ns;
    kernel.duration_ns = work.end_ns - work.start_ns;
    kernel.cause = (uint32_t)cause.entry;
    kernel.cause_ns = (float)cause.ns;
    gpu->process = launch->process;
    gt_vector_push(&gpu->kernels, kernel);
    gt_vector_push(&gpu->origins,
                   (gt_kernel_origin){launch->id, launch->stream, launch->collective});
}

void gt_communication_take_op(gt_communication *state, size_t gpu_id, gt_span work,
                              const gt_launch *launch)
{
    if (state == NULL)
        return;
    add_to_slack(&state->gpus[gpu_id], work, launch);
    if (launch->collective)
        add_collective(state, &state->gpus[gpu_id], work, launch);
}

/* Returns the id of the entry's row. `texts` has those that are stored. */
static uint32_t store_cause(const gt_communication *state, gt_intern *texts, int64_t id)
{
    const gt_budget_entry *entry =
        &state->entries->list.items[gt_budget_entries_root(state->entries, id)];
    const gt_site *site = gt_budget_entry_site(entry);
    if (id == 0 || entry->text == NULL)
        return 0;
    gt_party_cause_row row = gt_party_cause_blank;
    gt_text text = {0};
    if (entry->subject && (entry->how == GT_SPENT_ON_HOST || entry->how == GT_SPENT_COMPUTING))
        gt_text_add(&text, "host work in %s", entry->subject);
    else
        gt_text_add(&text, "%s", entry->text);
    if (site && gt_site_is_known(site) && (!entry->subject || gt_site_is_line(site))) {
        char *label =
            gt_site_label(site->function, site->file, site->line, site->module, site->offset);
        gt_text_add(&text, " at %s", label);
        row.function = site->function;
        row.file = site->file;
        row.line = site->line;
        free(label);
    }
    bool added;
    row.text = text.data;
    row.id = gt_intern_bytes(texts, text.data, text.length, &added);
    if (added)
        gt_inserter_add(state->run->out, &gt_party_cause_table, &row);
    gt_text_free(&text);
    return (uint32_t)row.id;
}

static void complete_row(const gt_communication *state, gpu_watch *gpu)
{
    const gt_run *run = state->run;
    gt_party_row *row = &gpu->row;
    row->device = gpu - state->gpus;
    row->ordinal = gt_trace_device(run->trace, row->device)->ordinal;
    row->rank = gt_or(gt_trace_process(run->trace, gpu->process)->rank,
                      gt_trace_meta_number(run->trace, "rank"));
    row->collectives = (int64_t)gpu->kernels.count;
    if (row->window_to == 0)
        return;
    gt_span tail = {gt_party_kernel_end(&gpu->kernels.items[row->window_to - 1]),
                    run->window == GT_WINDOW_GPU_WORK ? gpu->end_ns : GT_TIME_LIMIT};
    row->tail_ns = gt_budget_entries_covered(state->entries, tail);
}

static int by_rank(const void *a, const void *b)
{
    const gt_party_row *left = &(*(gpu_watch *const *)a)->row;
    const gt_party_row *right = &(*(gpu_watch *const *)b)->row;
    return left->rank != right->rank ? gt_compare(left->rank, right->rank)
                                     : gt_compare(left->ordinal, right->ordinal);
}

/* Several GPUs go by their ordinals unless each has a rank of its own. */
static void label_parties(gt_run *run, gpu_watch *const *parties, size_t count)
{
    bool ranked = true;
    for (size_t i = 0; i < count; i++)
        ranked &= parties[i]->row.rank != GT_NONE &&
                  (i == 0 || parties[i]->row.rank != parties[i - 1]->row.rank);
    for (size_t i = 0; i < count; i++) {
        gt_party_row *row = &parties[i]->row;
        row->rank = ranked ? row->rank : gt_or(row->ordinal, (int64_t)i);
        row->label =
            gt_findings_keep(run->findings, "%s %" PRId64, ranked ? "rank" : "GPU", row->rank);
    }
}

static void store(const gt_communication *state, gpu_watch *const *parties, size_t count)
{
    gt_inserter *out = state->run->out;
    gt_signatures *signatures = gt_signatures_new(state->run);
    gt_intern causes = {0};
    for (size_t i = 0; i < count; i++)
        for (size_t at = 0; at < parties[i]->origins.count; at++)
            gt_signatures_expect(signatures, &parties[i]->origins.items[at]);
    for (size_t i = 0; i < count; i++) {
        gpu_watch *gpu = parties[i];
        for (size_t at = 0; at < gpu->kernels.count; at++) {
            gt_party_kernel *kernel = &gpu->kernels.items[at];
            gt_signatures_sign(signatures, &gpu->origins.items[at], kernel);
            kernel->cause = store_cause(state, &causes, kernel->cause);
        }
        gt_party_kernels_row row = {
            gt_inserter_add(out, &gt_party_table, &gpu->row),
            {gpu->kernels.items, gpu->kernels.count * sizeof *gpu->kernels.items}};
        gt_inserter_add(out, &gt_party_kernels_table, &row);
    }
    gt_intern_free(&causes);
    gt_signatures_free(signatures);
}

void gt_communication_finish(gt_communication *state)
{
    if (state == NULL || state->run->out == NULL)
        return;
    GT_VECTOR(gpu_watch *) parties = {0};
    for (gpu_watch *gpu = state->gpus; gpu < state->gpus + state->gpu_count; gpu++)
        if (gpu->kernels.count) {
            complete_row(state, gpu);
            gt_vector_push(&parties, gpu);
        }
    gt_vector_sort(&parties, by_rank);
    label_parties(state->run, parties.items, parties.count);
    store(state, parties.items, parties.count);
    gt_vector_free(&parties);
}
