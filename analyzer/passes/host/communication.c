#include "analyzer/passes/host/communication.h"

#include <inttypes.h>

#include "analyzer/cuda/engine.h"
#include "analyzer/ranks/straggler.h"
#include "common/alloc.h"

typedef struct {
    gt_party_row row;
    GT_VECTOR(gt_collective_row) collectives;
    GT_VECTOR(int64_t) causes; /* an entry for each of those */
    bool used;
    int64_t process;
    int64_t booked_ns, work_end_ns, collective_end_ns;
    int64_t work_ns, idle_ns; /* since its last collective */
    gt_lead_up lead_up;
} gpu_watch;

struct gt_communication {
    gt_run *run;
    gt_budget_entries *entries;
    gpu_watch *gpus;
    size_t gpu_count;
};

gt_communication *gt_communication_new(gt_budget_entries *entries)
{
    const gt_trace *trace = entries->run->trace;
    int64_t name = (int64_t)trace->strings.count;
    while (name > 0 && !gt_kernel_is_collective(gt_trace_text(trace, name)))
        name--;
    if (name == 0)
        return NULL;
    gt_communication *state = GT_NEW(gt_communication);
    *state = (gt_communication){entries->run, entries, NULL, trace->devices.count + 1};
    state->gpus = gt_alloc(state->gpu_count, sizeof *state->gpus);
    return state;
}

void gt_communication_free(gt_communication *state)
{
    if (state == NULL)
        return;
    for (size_t i = 0; i < state->gpu_count; i++) {
        gt_vector_free(&state->gpus[i].collectives);
        gt_vector_free(&state->gpus[i].causes);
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
static int64_t counted(const gt_communication *state, int64_t start_ns, int64_t end_ns)
{
    if (end_ns <= start_ns)
        return 0;
    return state->run->window == GT_WINDOW_RANGE
               ? gt_budget_entries_covered(state->entries, (gt_span){start_ns, end_ns})
               : end_ns - start_ns;
}

static void book_until(const gt_communication *state, gpu_watch *gpu, int64_t time_ns)
{
    int64_t from_ns = gpu->booked_ns;
    int64_t worked_ns = gt_max(from_ns, gt_min(time_ns, gpu->work_end_ns));
    int64_t talked_ns = gt_max(from_ns, gt_min(time_ns, gpu->collective_end_ns));
    int64_t idle_ns = counted(state, gt_max(worked_ns, talked_ns), time_ns);
    gpu->row.work_ns += counted(state, from_ns, worked_ns);
    gpu->row.exposed_ns += counted(state, worked_ns, talked_ns);
    gpu->row.idle_ns += idle_ns;
    gpu->work_ns += counted(state, talked_ns, worked_ns);
    gpu->idle_ns += idle_ns;
    gpu->booked_ns = gt_max(from_ns, time_ns);
}

static void add_collective(gt_communication *state, gpu_watch *gpu, gt_span work,
                           const gt_launch *launch)
{
    gt_step_cost cause = gt_lead_up_take(&gpu->lead_up);
    gt_collective_row row = gt_collective_blank;
    row.stream = launch->stream;
    row.start_ns = work.start_ns;
    row.duration_ns = work.end_ns - work.start_ns;
    row.name = gt_trace_text(state->run->trace, launch->collective);
    row.in_window = gt_budget_entries_covered(state->entries, work) > 0;
    row.work_ns = gpu->work_ns;
    row.idle_ns = gpu->idle_ns;
    row.cause_ns = cause.ns;
    gpu->work_ns = gpu->idle_ns = 0;
    if (state->run->window == GT_WINDOW_RANGE && !row.in_window)
        return;
    gpu->process = launch->process;
    gt_vector_push(&gpu->collectives, row);
    gt_vector_push(&gpu->causes, cause.entry);
}

void gt_communication_take(gt_communication *state, size_t gpu_id, gt_span work,
                           const gt_launch *launch)
{
    if (state == NULL)
        return;
    gpu_watch *gpu = &state->gpus[gpu_id];
    if (!gpu->used)
        gpu->booked_ns = gpu->work_end_ns = gpu->collective_end_ns = work.start_ns;
    gpu->used = true;
    book_until(state, gpu, work.start_ns);
    int64_t *end_ns = launch->collective ? &gpu->collective_end_ns : &gpu->work_end_ns;
    *end_ns = gt_max(*end_ns, work.end_ns);
    if (launch->collective)
        add_collective(state, gpu, work, launch);
}

static void name_cause(const gt_communication *state, gt_collective_row *row, int64_t id)
{
    const gt_budget_entry *entry =
        &state->entries->list.items[gt_budget_entries_root(state->entries, id)];
    const gt_site *site = gt_budget_entry_site(entry);
    row->cause = id ? entry->text : NULL;
    if (row->cause == NULL || site == NULL || !gt_site_is_known(site) ||
        (entry->subject && !gt_site_is_line(site)))
        return;
    char *label = gt_site_label(site->function, site->file, site->line, site->module, site->offset);
    row->cause = gt_findings_keep(state->run->findings, "%s at %s", entry->text, label);
    row->function = site->function;
    row->file = site->file;
    row->line = site->line;
    free(label);
}

static gt_party party_of(const gt_communication *state, size_t id)
{
    gt_run *run = state->run;
    gpu_watch *gpu = &state->gpus[id];
    book_until(state, gpu, gt_max(gpu->work_end_ns, gpu->collective_end_ns));
    for (size_t i = 0; i < gpu->collectives.count; i++)
        name_cause(state, &gpu->collectives.items[i], gpu->causes.items[i]);
    gpu->row.ordinal = gt_trace_device(run->trace, (int64_t)id)->ordinal;
    gpu->row.rank = gt_or(gt_trace_process(run->trace, gpu->process)->rank,
                          gt_trace_meta_number(run->trace, "rank"));
    gpu->row.collectives = (int64_t)gpu->collectives.count;
    return (gt_party){gpu->row, gpu->collectives.items, .window_ns = run->summary.window_ns};
}

static int by_rank(const void *a, const void *b)
{
    const gt_party_row *left = a, *right = b;
    return left->rank != right->rank ? gt_compare(left->rank, right->rank)
                                     : gt_compare(left->ordinal, right->ordinal);
}

/* Several GPUs go by their ordinals unless each has a rank of its own. */
static void label_parties(gt_run *run, gt_party *parties, size_t count)
{
    bool ranked = true;
    for (size_t i = 0; i < count; i++)
        ranked &= parties[i].row.rank != GT_NONE &&
                  (i == 0 || parties[i].row.rank != parties[i - 1].row.rank);
    for (gt_party *party = parties; party < parties + count; party++) {
        party->row.rank = ranked ? party->row.rank : gt_or(party->row.ordinal, party - parties);
        party->label = party->row.label = gt_findings_keep(
            run->findings, "%s %" PRId64, ranked ? "rank" : "GPU", party->row.rank);
    }
}

static gt_finding *add_straggler(gt_run *run, const gt_finding_row *row)
{
    gt_finding *finding = gt_findings_get(run->findings, GT_KIND_STRAGGLER, NULL,
                                          gt_sites_move(run->sites, NULL, NULL, NULL, NULL), 0);
    int64_t id = finding->row.id;
    finding->row = *row;
    finding->row.id = id;
    finding->row.title = gt_findings_keep(run->findings, "%s", row->title);
    finding->row.ranks = gt_findings_keep(run->findings, "%s", row->ranks);
    gt_finding_say(finding, "%s", row->detail);
    return finding;
}

static void judge(gt_communication *state, gt_party *parties, size_t count)
{
    gt_run *run = state->run;
    gt_judgement judgement;
    gt_judgement_make(&judgement, parties, count, 0);
    gt_finding *straggler = judgement.finding.count ? add_straggler(run, &judgement.finding) : NULL;
    if (judgement.doubt)
        gt_run_caveat(run, "%s", judgement.doubt);
    gt_judgement_free(&judgement);
    gt_party_row all = {0};
    for (size_t i = 0; i < count; i++) {
        all.collectives += parties[i].row.collectives;
        all.matched += parties[i].row.matched;
        all.waited_ns = gt_sum(all.waited_ns, parties[i].row.waited_ns);
        all.transfer_ns = gt_sum(all.transfer_ns, parties[i].row.transfer_ns);
    }
    run->summary.unmatched_collectives = all.collectives - all.matched;
    gt_finding *exposed = state->entries->list.items[state->entries->communicating].finding;
    if (exposed && gt_party_fix(&all)) {
        exposed->row.fix = gt_party_fix(&all);
        exposed->part_of = gt_party_mostly_waits(&all) ? straggler : NULL;
    }
}

static void store(gt_inserter *out, const gt_party *party)
{
    gt_inserter_add(out, &gt_party_table, &party->row);
    for (int64_t i = 0; i < party->row.collectives; i++)
        gt_inserter_add(out, &gt_collective_table, &party->collectives[i]);
}

void gt_communication_finish(gt_communication *state)
{
    if (state == NULL)
        return;
    GT_VECTOR(gt_party) parties = {0};
    for (size_t id = 0; id < state->gpu_count; id++)
        if (state->gpus[id].collectives.count)
            gt_vector_push(&parties, party_of(state, id));
    gt_vector_sort(&parties, by_rank);
    label_parties(state->run, parties.items, parties.count);
    judge(state, parties.items, parties.count);
    for (size_t i = 0; state->run->out && i < parties.count; i++)
        store(state->run->out, &parties.items[i]);
    gt_vector_free(&parties);
}
