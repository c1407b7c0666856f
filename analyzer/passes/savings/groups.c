#include "analyzer/passes/savings/groups.h"

#include <string.h>

#include "common/alloc.h"
#include "common/units.h"

enum {
    /* The groups after these are priced as one. */
    MOST_PRICED_APART = 10,
    /* A smaller gain before a collective is added to the next. */
    LEAST_GAIN_NS = 1000,
};

/* A finding, and for the leader of a group the whole group. */
typedef struct {
    gt_finding *finding;
    const gt_price *price; /* NULL if replay has none */
    int64_t leader;        /* an id; following them leads to the group's */
    int64_t fix;           /* likewise, among those that one change removes */
    int64_t own_ns;        /* its saving in the window; GT_NONE if that is not known */
    int64_t alone_ns;      /* the group's, with no other fix, as far as that was tried */
    int64_t saving_ns;     /* the group's, on top of the larger groups */
    int64_t host_ns;       /* what it saves besides, in host time that replay leaves alone */
    gt_trial *trial;       /* the group's changes */
} grouped;

typedef struct {
    gt_run *run;
    gt_call_log *log;
    grouped *members; /* by finding's id */
    int64_t count;
} grouping;

typedef GT_VECTOR(grouped *) group_list;

static grouped *leader_of(const grouping *state, int64_t id)
{
    while (state->members[id].leader != id)
        id = state->members[id].leader = state->members[state->members[id].leader].leader;
    return &state->members[id];
}

static int64_t fix_of(const grouping *state, int64_t id)
{
    while (state->members[id].fix != id)
        id = state->members[id].fix = state->members[state->members[id].fix].fix;
    return id;
}

static int64_t lost_ns(const gt_finding *finding)
{
    return gt_max(0, gt_or(finding->row.blocked_ns, finding->row.cost_ns));
}

/* A fault leads before information, a cause before a symptom, and then what saves clearly more, or
 * else loses more. */
static bool leads(const grouped *a, const grouped *b)
{
    if (a->finding->weight != b->finding->weight)
        return a->finding->weight < b->finding->weight;
    if (gt_kind_is_symptom(a->finding->kind) != gt_kind_is_symptom(b->finding->kind))
        return gt_kind_is_symptom(b->finding->kind);
    int64_t a_ns = gt_max(0, a->own_ns), b_ns = gt_max(0, b->own_ns);
    if (llabs(a_ns - b_ns) > gt_max(a_ns, b_ns) / 2)
        return a_ns > b_ns;
    a_ns = gt_sum(lost_ns(a->finding), a->finding->row.budget_ns);
    b_ns = gt_sum(lost_ns(b->finding), b->finding->row.budget_ns);
    return a_ns != b_ns ? a_ns > b_ns : a < b;
}

static void join(grouping *state, int64_t a, int64_t b, bool one_fix)
{
    const gt_summary_row *summary = &state->run->summary;
    const gt_finding *first = state->members[a].finding, *second = state->members[b].finding;
    if (!a || !b || !first->row.count || !second->row.count || first->weight == GT_WEIGHT_FAILURE ||
        second->weight == GT_WEIGHT_FAILURE ||
        (!one_fix &&
         gt_finding_in_window(&first->row, summary) != gt_finding_in_window(&second->row, summary)))
        return;
    if (one_fix)
        state->members[fix_of(state, a)].fix = fix_of(state, b);
    grouped *leader = leader_of(state, a), *part = leader_of(state, b);
    if (leader == part)
        return;
    bool a_inside = gt_finding_in_window(&leader->finding->row, summary);
    if (a_inside != gt_finding_in_window(&part->finding->row, summary) ? !a_inside
                                                                       : leads(part, leader)) {
        grouped *other = leader;
        leader = part;
        part = other;
    }
    part->leader = leader->leader;
    leader->alone_ns = gt_max(leader->alone_ns, part->alone_ns);
    leader->host_ns = gt_sum(leader->host_ns, part->host_ns);
    leader->saving_ns = gt_sum(leader->saving_ns, part->saving_ns);
}

static void join_by_cause(grouping *state)
{
    gt_map first_at = GT_MAP(int64_t);
    for (int64_t id = 1; id <= state->count; id++) {
        const gt_finding *finding = state->members[id].finding;
        if (finding->cause == NULL || !finding->row.count)
            continue;
        const char *cause = gt_findings_keep(state->run->findings, "%s", finding->cause);
        int64_t *first = gt_map_put(&first_at, finding->site->place, (intptr_t)cause, NULL);
        join(state, *first, id, true);
        *first = *first ? *first : id;
    }
    gt_map_free(&first_at);
}

/* Whether the fix is counted with its partners: a synchronize of the program's may be needed. */
static bool counts_together(const grouping *state, const gt_price *price)
{
    for (int i = 0; i < price->partner_count; i++)
        if (gt_causes_at(state->log->causes, price->partners[i])->kind == GT_KIND_EXPLICIT_SYNC)
            return false;
    return gt_price_pays_together(price, state->run, state->log);
}

/* `changed_by` has, for each cause, the first finding whose fix changes it. */
static void join_by_changes(grouping *state, const gt_price *price, int64_t *changed_by)
{
    const gt_causes *causes = state->log->causes;
    int64_t id = price->finding->row.id;
    for (int64_t cause = 1; cause <= gt_causes_count(causes); cause++) {
        if (!price->alone->changes[cause])
            continue;
        join(state, id, gt_causes_at(causes, cause)->finding, true);
        join(state, id, changed_by[cause], true);
        changed_by[cause] = changed_by[cause] ? changed_by[cause] : id;
    }
    for (int i = 0; counts_together(state, price) && i < price->partner_count; i++)
        join(state, id, gt_causes_at(causes, price->partners[i])->finding, false);
}

static const gt_trial *trial_of(const grouping *state, const gt_price *price)
{
    return counts_together(state, price) ? price->together : price->alone;
}

static void list_members(grouping *state, const gt_price *prices, size_t count)
{
    const gt_summary_row *summary = &state->run->summary;
    for (int64_t id = 1; id <= state->count; id++) {
        gt_finding *finding = gt_findings_at(state->run->findings, id);
        int64_t saving_ns = finding->row.saving_ns;
        bool on_host = gt_kinds[finding->kind].family == GT_FAMILY_BUDGET &&
                       finding->kind != GT_KIND_SLOW_COPY && finding->cuts.count == 0;
        if (saving_ns != GT_NONE && !on_host)
            saving_ns = gt_max(gt_finding_window_part(&finding->row, summary, saving_ns),
                               gt_min(saving_ns, finding->row.budget_ns));
        state->members[id] = (grouped){finding,   NULL,
                                       id,        id,
                                       saving_ns, on_host ? GT_NONE : saving_ns,
                                       GT_NONE,   on_host ? saving_ns : GT_NONE,
                                       NULL};
    }
    for (const gt_price *price = prices; price < prices + count; price++) {
        grouped *member = &state->members[price->finding->row.id];
        if (price->alone == NULL || !price->alone->simulated)
            continue;
        member->price = price;
        member->own_ns = price->alone->window_saving_ns;
        member->alone_ns = trial_of(state, price)->window_saving_ns;
    }
}

static int by_saving(const void *a, const void *b)
{
    const grouped *left = *(grouped *const *)a, *right = *(grouped *const *)b;
    /* Time that two fixes would win goes to the surer one, and host work may be needed. */
    int order = gt_compare(gt_kind_is_symptom(left->finding->kind),
                           gt_kind_is_symptom(right->finding->kind));
    order = order ? order : gt_compare(right->alone_ns, left->alone_ns);
    order = order ? order : gt_compare(lost_ns(right->finding), lost_ns(left->finding));
    return order ? order : gt_compare(left->leader, right->leader);
}

/* The groups that replay prices and the headline may count, the largest first. */
static group_list list_groups(grouping *state)
{
    group_list groups = {0};
    for (int64_t id = 1; id <= state->count; id++) {
        const gt_price *price = state->members[id].price;
        grouped *leader = leader_of(state, id);
        if (price == NULL || price->finding->weight == GT_WEIGHT_INFORMATION ||
            !gt_finding_in_window(&price->finding->row, &state->run->summary))
            continue;
        if (leader->trial == NULL) {
            leader->trial = gt_trial_new(state->log);
            gt_vector_push(&groups, leader);
        }
        gt_trial_add(leader->trial, state->log, trial_of(state, price));
    }
    gt_vector_sort(&groups, by_saving);
    return groups;
}

/* Whether one of its findings' trials has simulated just the group's changes. */
static bool is_simulated(const grouping *state, const grouped *group)
{
    size_t size = (size_t)gt_causes_count(state->log->causes) + 1;
    int64_t matches = 0, with_cuts = 0, members = 0;
    for (int64_t id = 1; id <= state->count; id++) {
        const gt_price *price = state->members[id].price;
        if (price == NULL || leader_of(state, id) != group)
            continue;
        members++;
        with_cuts += price->finding->cuts.count > 0;
        matches += memcmp(trial_of(state, price)->changes, group->trial->changes, size) == 0;
    }
    return matches && (with_cuts == 0 || members == 1);
}

/* Where the savings add up already, the call log need not be read again. */
static bool adds_up(const grouping *state, const group_list *groups, const gt_trial *all)
{
    int64_t sum_ns = 0, window_ns = gt_summary_whole_ns(&state->run->summary);
    if (groups->count == 1 && is_simulated(state, groups->items[0]))
        return true;
    for (size_t i = 0; i < groups->count; i++)
        sum_ns = gt_sum(sum_ns, groups->items[i]->alone_ns);
    return llabs(sum_ns - all->window_saving_ns) <= gt_max(window_ns / 500, sum_ns / 50);
}

static bool cuts_host_time(const grouped *group)
{
    return group->trial && group->trial->host_cuts;
}

/* A group that gains far more after the others than alone belongs with the waits that gained next
 * to nothing before it, or else with the largest group. */
static void join_helpers(grouping *state, const group_list *groups, size_t index, bool all_after)
{
    int64_t id = groups->items[index]->finding->row.id;
    bool found = false;
    for (size_t i = 0; i < groups->count; i++) {
        const grouped *other = leader_of(state, groups->items[i]->finding->row.id);
        bool helps = i < index ? !gt_price_matters(state->run, other->saving_ns) : all_after;
        if (helps && other != leader_of(state, id) && !cuts_host_time(other)) {
            join(state, id, other->finding->row.id, false);
            found = true;
        }
    }
    if (!found && !cuts_host_time(groups->items[0]))
        join(state, id, groups->items[0]->finding->row.id, false);
}

/* Moves the groups that cut host time behind the others that are priced as one, since each of them
 * must be priced apart. Returns the index of the first. */
static size_t set_apart(group_list *groups)
{
    size_t first = groups->count;
    for (size_t i = groups->count; i-- > MOST_PRICED_APART;) {
        grouped *group = groups->items[i];
        if (!cuts_host_time(group))
            continue;
        memmove(groups->items + i, groups->items + i + 1, (--first - i) * sizeof(grouped *));
        groups->items[first] = group;
    }
    return first;
}

/* Host work that no longer starves the GPU once a larger fault is gone is that one's doing. */
static void join_to_cause(grouping *state, const group_list *groups, const grouped *group)
{
    const gt_finding *largest = groups->items[0]->finding;
    if (group->finding->kind == GT_KIND_HOST_WORK && !gt_kind_is_symptom(largest->kind) &&
        !gt_price_matters(state->run, group->saving_ns))
        join(state, group->finding->row.id, largest->row.id, true);
}

/* Where the trial gains on the one before it, which may be NULL. */
static void note_gains(const gt_call_log *log, const gt_trial *trial, const gt_trial *before,
                       gt_finding *finding)
{
    int64_t *noted_ns = gt_alloc(log->trace->devices.count + 1, sizeof *noted_ns);
    for (size_t i = 0; i < log->collectives.count; i++) {
        gt_logged_collective at = log->collectives.items[i];
        int64_t ns = trial->leads[i] - (before ? before->leads[i] : 0) - noted_ns[at.device];
        if (llabs(ns) < LEAST_GAIN_NS)
            continue;
        noted_ns[at.device] += ns;
        gt_vector_push(&finding->gains, (gt_collective_gain){at.device, at.start_ns, ns});
    }
    free(noted_ns);
}

static void price_in_turn(grouping *state, group_list *groups, gt_replay *replay)
{
    size_t apart = set_apart(groups);
    GT_VECTOR(gt_trial *) trials = {0};
    for (size_t i = 0; i < groups->count; i++) {
        gt_trial *last = i ? *gt_vector_last(&trials) : NULL;
        if (i <= MOST_PRICED_APART || i >= apart)
            gt_vector_push(&trials,
                           last ? gt_trial_copy(state->log, last) : gt_trial_new(state->log));
        gt_trial_add(*gt_vector_last(&trials), state->log, groups->items[i]->trial);
    }
    for (size_t i = 0; state->log->collectives.count && i < trials.count; i++)
        trials.items[i]->leads = gt_alloc(state->log->collectives.count, sizeof(int64_t));
    gt_replay_try(replay, state->log, trials.items, trials.count);
    int64_t before_ns = 0;
    for (size_t i = 0, turn = 0; i < groups->count; i++) {
        grouped *group = groups->items[i];
        if (i > MOST_PRICED_APART && i < apart)
            continue;
        const gt_trial *trial = trials.items[turn++];
        if (!trial->simulated)
            break;
        int64_t more_ns = gt_max(0, trial->window_saving_ns - before_ns);
        int64_t alone_ns = group->alone_ns;
        bool is_last = i < apart && (i == MOST_PRICED_APART || i + 1 == groups->count);
        before_ns += more_ns;
        group->saving_ns = group->finding->replayed_ns = more_ns;
        note_gains(state->log, trial, turn > 1 ? trials.items[turn - 2] : NULL, group->finding);
        for (size_t later = i + 1; is_last && later < apart; later++)
            groups->items[later]->saving_ns = 0;
        if (cuts_host_time(group))
            join_to_cause(state, groups, group);
        else if (i > 0 && gt_price_matters(state->run, more_ns - alone_ns) &&
                 more_ns / 2 > alone_ns)
            join_helpers(state, groups, i, is_last);
    }
    for (size_t i = 0; i < trials.count; i++)
        gt_trial_free(trials.items[i]);
    gt_vector_free(&trials);
}

/* The range of a group's saving is as wide as that of its leader's own. */
static void store_price(const grouping *state, const grouped *group)
{
    gt_finding_row *row = &group->finding->row;
    int64_t window_ns = gt_summary_whole_ns(&state->run->summary);
    int64_t saving_ns =
        gt_min(gt_sum(gt_or(group->saving_ns, group->alone_ns), group->host_ns), window_ns);
    if (!gt_finding_in_window(row, &state->run->summary)) {
        row->window_saving_ns = gt_min(saving_ns, 0);
        return;
    }
    row->window_saving_ns = saving_ns;
    if (row->saving_low_ns != GT_NONE && row->saving_high_ns > row->saving_low_ns) {
        int64_t own_ns = gt_max(0, row->saving_ns), more_ns = row->saving_high_ns - own_ns;
        row->window_saving_ns = saving_ns = gt_max(0, saving_ns);
        row->window_saving_low_ns =
            own_ns ? (int64_t)((double)saving_ns * (double)row->saving_low_ns / (double)own_ns) : 0;
        row->window_saving_high_ns = gt_min(
            window_ns, saving_ns + gt_finding_window_part(row, &state->run->summary, more_ns));
    }
    bool is_host_work = gt_kind_is_symptom(group->finding->kind);
    if (saving_ns != GT_NONE && saving_ns < group->alone_ns / 10 * (is_host_work ? 9 : 5) &&
        gt_price_matters(state->run, group->alone_ns - saving_ns))
        gt_finding_say(group->finding,
                       "Fixed alone it saves about %s, but %s fixes win the same time.",
                       GT_PERCENT(group->alone_ns, window_ns), is_host_work ? "other" : "larger");
}

void gt_groups_price(gt_run *run, gt_call_log *log, gt_replay *replay, const gt_price *prices,
                     size_t count, const gt_trial *all)
{
    grouping state = {run, log, NULL, (int64_t)gt_findings_count(run->findings)};
    state.members = gt_alloc((size_t)state.count + 1, sizeof *state.members);
    list_members(&state, prices, count);
    join_by_cause(&state);
    int64_t *changed_by = gt_alloc((size_t)gt_causes_count(log->causes) + 1, sizeof *changed_by);
    for (size_t i = 0; i < count; i++)
        if (prices[i].alone)
            join_by_changes(&state, &prices[i], changed_by);
    free(changed_by);
    group_list groups = list_groups(&state);
    if (groups.count && (log->collectives.count || !adds_up(&state, &groups, all)))
        price_in_turn(&state, &groups, replay);
    for (int64_t id = 1; id <= state.count; id++) {
        grouped *member = &state.members[id], *leader = leader_of(&state, id);
        if (leader == member) {
            store_price(&state, member);
        } else {
            member->finding->part_of = leader->finding;
            /* Pinning alone leaves a wait in place. */
            member->finding->row.own_fix =
                fix_of(&state, id) != fix_of(&state, leader->leader) ||
                (leader->finding->kind == GT_KIND_SLOW_COPY && member->finding->row.hidden);
        }
        gt_trial_free(member->trial);
    }
    run->summary.window_saving_ns = run->summary.window_ns == GT_NONE ? GT_NONE : 0;
    gt_vector_free(&groups);
    free(state.members);
}
