#include "analyzer/ranks/lateness.h"

#include "analyzer/ranks/match.h"
#include "common/alloc.h"
#include "common/intern.h"
#include "common/pattern.h"

/* The stages of a pipeline wait for each other by design. */
#define POINT_TO_POINT "*SendRecv*|*_Send*|*_Recv*"

/* A party arrives with the last one if it waits less than this part of the longest wait. */
#define WITH_LAST_PART 10

/* What a party did by itself since its lane's collective before. */
typedef struct {
    size_t lane;
    const gt_collective_row *from, *to; /* both included */
    int64_t work_ns, idle_ns;
} approach;

typedef struct {
    gt_party *parties;
    const gt_party_group *group;
    gt_lateness *by_lane;
    approach *approaches; /* to the collective in hand */
    gt_intern texts;
    gt_map cause_at; /* by lane and text */
} group_watch;

static approach approach_to(const group_watch *watch, size_t lane_at, size_t position)
{
    const gt_party_lane *lane = watch->group->lanes.items[lane_at];
    approach way = {.lane = lane_at,
                    .from = gt_party_lane_get(watch->parties, lane, position - 1) + 1,
                    .to = gt_party_lane_get(watch->parties, lane, position)};
    for (const gt_collective_row *row = way.from; row <= way.to; row++) {
        way.work_ns = gt_sum(way.work_ns, row->work_ns);
        way.idle_ns = gt_sum(way.idle_ns, row->idle_ns);
    }
    return way;
}

static void add_cause(group_watch *watch, size_t lane, const gt_collective_row *row)
{
    gt_lateness *late = &watch->by_lane[lane];
    bool added;
    size_t *at = gt_map_put(&watch->cause_at, (int64_t)lane,
                            gt_intern_string(&watch->texts, row->cause), &added);
    if (added) {
        *at = late->causes.count;
        gt_vector_push(&late->causes, (gt_delay_cause){row, 0});
    }
    late->causes.items[*at].ns = gt_sum(late->causes.items[*at].ns, row->cause_ns);
}

/* Returns how much of the wait is that party's own doing. */
static int64_t blame(group_watch *watch, const approach *own, const approach *usual,
                     int64_t wait_ns)
{
    int64_t work_ns = own->work_ns - usual->work_ns, idle_ns = own->idle_ns - usual->idle_ns;
    int64_t ns = gt_min(wait_ns, work_ns + idle_ns);
    if (ns <= 0 || !own->to->in_window)
        return 0;
    gt_lateness *late = &watch->by_lane[own->lane];
    late->ns = gt_sum(late->ns, ns);
    late->work_ns = gt_sum(late->work_ns, gt_max(0, gt_min(ns, work_ns)));
    late->idle_ns = late->ns - late->work_ns;
    late->first_ns = late->count++ ? late->first_ns : own->to->start_ns;
    late->last_ns = own->to->start_ns;
    if (ns > late->longest_ns) {
        late->longest_ns = ns;
        late->worst_ns = own->to->start_ns - ns;
    }
    for (const gt_collective_row *row = own->from; idle_ns > 0 && row <= own->to; row++)
        if (row->cause)
            add_cause(watch, own->lane, row);
    return ns;
}

static int by_length(const void *a, const void *b)
{
    const approach *left = a, *right = b;
    int order = gt_compare(left->work_ns + left->idle_ns, right->work_ns + right->idle_ns);
    return order ? order : gt_compare((int64_t)left->lane, (int64_t)right->lane);
}

/* Several may be late together. Each is measured against the median party. */
static void blame_the_last(group_watch *watch, size_t position, int64_t transfer_ns,
                           int64_t wait_ns)
{
    size_t count = watch->group->lanes.count;
    approach *ways = watch->approaches;
    for (size_t lane = 0; lane < count; lane++)
        ways[lane] = approach_to(watch, lane, position);
    if (gt_pattern_matches(POINT_TO_POINT, ways->to->name))
        return;
    qsort(ways, count, sizeof *ways, by_length);
    int64_t lost_ns = 0;
    for (size_t i = count - 1; i > (count - 1) / 2; i--) {
        int64_t waited_ns = ways[i].to->duration_ns - transfer_ns;
        if (waited_ns > wait_ns / WITH_LAST_PART)
            continue;
        int64_t ns = blame(watch, &ways[i], &ways[(count - 1) / 2], wait_ns - waited_ns);
        gt_lateness *late = &watch->by_lane[ways[i].lane];
        late->cost_ns = gt_sum(late->cost_ns, gt_max(0, ns - lost_ns));
        lost_ns = gt_max(lost_ns, ns);
    }
}

static int64_t duration_at(const group_watch *watch, size_t lane, size_t position)
{
    return gt_party_lane_get(watch->parties, watch->group->lanes.items[lane], position)
        ->duration_ns;
}

static void measure_collective(group_watch *watch, size_t position)
{
    const gt_party_group *group = watch->group;
    size_t last = 0, first = 0;
    for (size_t lane = 1; lane < group->lanes.count; lane++) {
        int64_t ns = duration_at(watch, lane, position);
        last = ns < duration_at(watch, last, position) ? lane : last;
        first = ns > duration_at(watch, first, position) ? lane : first;
    }
    int64_t transfer_ns = duration_at(watch, last, position);
    int64_t wait_ns = duration_at(watch, first, position) - transfer_ns;
    for (size_t lane = 0; lane < group->lanes.count; lane++) {
        gt_party_row *row = &watch->parties[group->lanes.items[lane]->party].row;
        row->matched++;
        row->transfer_ns = gt_sum(row->transfer_ns, transfer_ns);
        row->waited_ns = gt_sum(row->waited_ns, duration_at(watch, lane, position) - transfer_ns);
        row->arrived_last = gt_sum(row->arrived_last, lane == last);
        row->others_waited_ns = gt_sum(row->others_waited_ns, lane == last ? wait_ns : 0);
        watch->by_lane[lane].of +=
            gt_party_lane_get(watch->parties, group->lanes.items[lane], position)->in_window;
    }
    if (position == 0)
        watch->by_lane[last].first_wait_ns = wait_ns;
    else
        blame_the_last(watch, position, transfer_ns, wait_ns);
}

static int by_time(const void *a, const void *b)
{
    const gt_delay_cause *left = a, *right = b;
    return left->ns != right->ns ? gt_compare(right->ns, left->ns)
                                 : gt_compare(left->example->start_ns, right->example->start_ns);
}

static void measure_group(gt_party *parties, const gt_party_group *group, gt_lateness *all)
{
    group_watch watch = {parties, group, gt_alloc(group->lanes.count, sizeof(gt_lateness)),
                         gt_alloc(group->lanes.count, sizeof(approach)),
                         .cause_at = GT_MAP(size_t)};
    for (size_t position = 0; position < group->lanes.items[0]->at.count; position++)
        if (!group->apart[position])
            measure_collective(&watch, position);
    for (size_t lane = 0; lane < group->lanes.count; lane++) {
        gt_lateness *kept = &all[group->lanes.items[lane]->party], earlier = *kept;
        if (watch.by_lane[lane].ns > kept->ns) {
            *kept = watch.by_lane[lane];
            watch.by_lane[lane] = earlier;
            gt_vector_sort(&kept->causes, by_time);
        }
    }
    gt_lateness_free(watch.by_lane, group->lanes.count);
    free(watch.approaches);
    gt_intern_free(&watch.texts);
    gt_map_free(&watch.cause_at);
}

gt_lateness *gt_lateness_measure(gt_party *parties, size_t count)
{
    gt_lateness *all = gt_alloc(count + 1, sizeof *all);
    for (size_t i = 0; i < count; i++) {
        gt_party_row *row = &parties[i].row;
        row->matched = 0;
        row->transfer_ns = row->waited_ns = row->arrived_last = row->others_waited_ns = GT_NONE;
    }
    gt_matching matching = gt_matching_find(parties, count);
    for (size_t i = 0; i < matching.groups.count; i++)
        if (matching.groups.items[i].lanes.count > 1)
            measure_group(parties, &matching.groups.items[i], all);
    gt_matching_free(&matching);
    return all;
}

void gt_lateness_free(gt_lateness *all, size_t count)
{
    for (size_t i = 0; i < count; i++)
        gt_vector_free(&all[i].causes);
    free(all);
}
