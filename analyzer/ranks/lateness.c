#include "analyzer/ranks/lateness.h"

#include <stddef.h>
#include <stdlib.h>

#include "common/alloc.h"

/* A party arrives with the last one if it waits less than this part of the longest wait. */
#define WITH_LAST_PART 10
/* Lanes are read this many collectives at a time, since a step across a thousand of them misses
 * the cache at each. */
#define BLOCK 32

/* What a party did by itself since its lane's collective before. */
typedef struct {
    size_t lane;
    const gt_party_kernel *from, *to; /* both included */
    int64_t work_ns, idle_ns;
    int64_t waited_ns; /* in `to` */
} approach;

typedef struct {
    gt_party *parties;
    const gt_party_group *group;
    gt_lateness *by_lane;
    approach *approaches; /* to the block in hand, by collective and then by lane */
    size_t *worst;        /* by lane: the position at which it was latest */
    gt_map cause_at;      /* by lane and cause */
} group_watch;

static gt_party *party_at(const group_watch *watch, size_t lane)
{
    return &watch->parties[watch->group->lanes.items[lane]->party - watch->parties];
}

static const gt_party_kernel *kernel_at(const group_watch *watch, size_t lane, size_t position)
{
    return gt_party_lane_get(watch->group->lanes.items[lane], position);
}

static approach approach_to(const group_watch *watch, size_t lane, size_t position)
{
    const gt_party_kernel *to = kernel_at(watch, lane, position);
    approach way = {lane, position ? kernel_at(watch, lane, position - 1) + 1 : to, to,
                    .waited_ns = to->duration_ns - watch->group->transfer_ns[position]};
    for (const gt_party_kernel *kernel = way.from; kernel <= way.to; kernel++) {
        way.work_ns = gt_min(way.work_ns + (int64_t)kernel->work_ns, GT_TIME_LIMIT);
        way.idle_ns = gt_min(way.idle_ns + (int64_t)kernel->idle_ns, GT_TIME_LIMIT);
    }
    return way;
}

static void add_cause(group_watch *watch, size_t lane, const gt_party_kernel *kernel,
                      int64_t most_ns)
{
    gt_lateness *late = &watch->by_lane[lane];
    const gt_party_cause_row *row = gt_rows_get(&party_at(watch, lane)->causes, kernel->cause);
    if (row->text == NULL)
        return;
    bool added;
    size_t *at = gt_map_put(&watch->cause_at, (int64_t)lane, kernel->cause, &added);
    if (added) {
        *at = late->causes.count;
        gt_vector_push(&late->causes, (gt_delay_cause){row, 0});
    }
    late->causes.items[*at].ns =
        gt_sum(late->causes.items[*at].ns, gt_min((int64_t)kernel->cause_ns, most_ns));
}

/* By how much it was slower than the usual party on the way to one kernel of its approach. Where
 * the two passed different collectives, all of its time counts. */
static double excess_before(const gt_party_kernel *kernel, const approach *own,
                            const approach *usual)
{
    double ns = (double)kernel->work_ns + kernel->idle_ns;
    if (own->to - own->from != usual->to - usual->from)
        return ns;
    const gt_party_kernel *same = usual->from + (kernel - own->from);
    ns -= (double)same->work_ns + same->idle_ns;
    return ns > 0 ? ns : 0;
}

static void add_gains(group_watch *watch, const approach *own, const approach *usual, int64_t ns)
{
    double all_ns = 0;
    for (const gt_party_kernel *kernel = own->from; kernel <= own->to; kernel++)
        all_ns += excess_before(kernel, own, usual);
    for (const gt_party_kernel *kernel = own->from; all_ns > 0 && kernel <= own->to; kernel++) {
        gt_party_gain gain = {(uint32_t)(kernel - party_at(watch, own->lane)->kernels),
                              (float)((double)ns * excess_before(kernel, own, usual) / all_ns)};
        if (gain.ns > 0)
            gt_vector_push(&watch->by_lane[own->lane].gains, gain);
    }
}

/* Returns how much of the wait is that party's own doing. */
static int64_t blame(group_watch *watch, const approach *own, const approach *usual,
                     size_t position, int64_t wait_ns)
{
    int64_t work_ns = own->work_ns - usual->work_ns, idle_ns = own->idle_ns - usual->idle_ns;
    int64_t ns = gt_min(wait_ns, work_ns + idle_ns);
    if (ns <= 0 || !gt_party_in_window(party_at(watch, own->lane), own->to))
        return 0;
    gt_lateness *late = &watch->by_lane[own->lane];
    late->ns = gt_sum(late->ns, ns);
    gt_vector_push(&late->delays, (gt_delay){own->to - party_at(watch, own->lane)->kernels, ns});
    late->work_ns = gt_sum(late->work_ns, gt_max(0, gt_min(ns, work_ns)));
    late->idle_ns = late->ns - late->work_ns;
    late->first_ns = late->count++ ? late->first_ns : own->to->start_ns;
    late->last_ns = own->to->start_ns;
    if (ns > late->longest_ns) {
        late->longest_ns = ns;
        watch->worst[own->lane] = position;
        late->worst_ns = own->to->start_ns - ns;
    }
    for (const gt_party_kernel *kernel = own->from; idle_ns > 0 && kernel <= own->to; kernel++)
        add_cause(watch, own->lane, kernel, idle_ns);
    add_gains(watch, own, usual, work_ns + idle_ns);
    return ns;
}

static int by_length(const void *a, const void *b)
{
    const approach *left = a, *right = b;
    int order = gt_compare(left->work_ns + left->idle_ns, right->work_ns + right->idle_ns);
    return order ? order : gt_compare((int64_t)left->lane, (int64_t)right->lane);
}

/* Hoare's selection: puts the approach at `middle` that sorting would, with the longer ones after
 * it. */
static void select_at(approach *ways, ptrdiff_t count, ptrdiff_t middle)
{
    unsigned seed = 1; /* A pivot from a fixed place takes quadratic time on nearly sorted ranks. */
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        approach pivot = ways[low + rand_r(&seed) % (high - low + 1)];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (by_length(&ways[left], &pivot) < 0)
                left++;
            while (by_length(&ways[right], &pivot) > 0)
                right--;
            if (left > right)
                break;
            approach swapped = ways[left];
            ways[left++] = ways[right];
            ways[right--] = swapped;
        }
        low = right < middle ? left : low;
        high = middle < left ? right : high;
    }
}

/* Several may be late together. Each is measured against the median party. */
static void blame_the_last(group_watch *watch, approach *ways, size_t position, int64_t wait_ns)
{
    size_t count = watch->group->lanes.count;
    /* The stages of a pipeline wait for each other by design. */
    if (count == 2 &&
        gt_party_signature(party_at(watch, 0), kernel_at(watch, 0, position))->pairwise)
        return;
    size_t middle = (count - 1) / 2, end = middle + 1;
    select_at(ways, (ptrdiff_t)count, (ptrdiff_t)middle);
    for (size_t i = end; i < count; i++)
        if (ways[i].waited_ns <= wait_ns / WITH_LAST_PART)
            ways[end++] = ways[i];
    qsort(ways + middle + 1, end - middle - 1, sizeof *ways, by_length);
    int64_t lost_ns = 0;
    for (size_t i = end - 1; i > middle; i--) {
        int64_t ns = blame(watch, &ways[i], &ways[middle], position, wait_ns - ways[i].waited_ns);
        gt_lateness *late = &watch->by_lane[ways[i].lane];
        late->cost_ns = gt_sum(late->cost_ns, gt_max(0, ns - lost_ns));
        lost_ns = gt_max(lost_ns, ns);
    }
}

static void count_kernel(gt_party *party, const gt_party_kernel *kernel, int64_t transfer_ns)
{
    gt_party_row *row = &party->row;
    row->matched++;
    row->transfer_ns = gt_sum(row->transfer_ns, transfer_ns);
    row->waited_ns = gt_sum(row->waited_ns, kernel->duration_ns - transfer_ns);
    if (gt_party_signature(party, kernel)->bus_bytes > 0)
        row->bus_ns = gt_sum(row->bus_ns, transfer_ns - kernel->duration_ns);
    if (!gt_party_in_window(party, kernel))
        return;
    /* The transfer comes last, and so does the part that no work overlaps. */
    int64_t exposed_ns = (int64_t)kernel->exposed_ns;
    row->exposed_transfer_ns = gt_sum(row->exposed_transfer_ns, gt_min(exposed_ns, transfer_ns));
    row->exposed_waiting_ns = gt_sum(row->exposed_waiting_ns, gt_max(0, exposed_ns - transfer_ns));
}

/* Odd, or a power of two of ranks would put a lane's approaches in one set of the cache. */
static size_t row_length(const gt_party_group *group)
{
    return group->lanes.count | 1;
}

static void read_block(group_watch *watch, size_t first, size_t count)
{
    size_t lanes = watch->group->lanes.count;
    for (size_t lane = 0; lane < lanes; lane++) {
        gt_party *party = party_at(watch, lane);
        gt_party_row *row = &party->row;
        if (row->matched == 0)
            row->arrived_last = row->others_waited_ns = row->behind_next_ns = row->all_waited_ns =
                0;
        for (size_t i = 0; i < count; i++) {
            if (lane + 1 < lanes)
                __builtin_prefetch(kernel_at(watch, lane + 1, first + i));
            approach way = watch->approaches[i * row_length(watch->group) + lane] =
                approach_to(watch, lane, first + i);
            count_kernel(party, way.to, watch->group->transfer_ns[first + i]);
            watch->by_lane[lane].of += gt_party_in_window(party, way.to);
        }
    }
}

static void measure_collective(group_watch *watch, approach *ways, size_t position)
{
    int64_t wait_ns = 0, next_ns = INT64_MAX, all_ns = 0;
    size_t last = 0;
    while (ways[last].waited_ns > 0)
        last++;
    for (size_t lane = 0; lane < watch->group->lanes.count; lane++) {
        wait_ns = gt_max(wait_ns, ways[lane].waited_ns);
        next_ns = lane == last ? next_ns : gt_min(next_ns, ways[lane].waited_ns);
        all_ns = gt_sum(all_ns, ways[lane].waited_ns);
    }
    gt_party_row *row = &party_at(watch, last)->row;
    row->arrived_last++;
    row->others_waited_ns = gt_sum(row->others_waited_ns, wait_ns);
    row->behind_next_ns = gt_sum(row->behind_next_ns, next_ns);
    row->all_waited_ns = gt_sum(row->all_waited_ns, all_ns);
    if (position == 0)
        watch->by_lane[last].first_wait_ns = wait_ns;
    else
        blame_the_last(watch, ways, position, wait_ns);
}

/* The way to the first collective cannot be compared, since it holds start-up. A party is taken to
 * lose no more on it than on its worst, and replay counts that only as far as the others waited. */
static void add_first_gains(group_watch *watch, size_t lane)
{
    gt_lateness *late = &watch->by_lane[lane];
    const uint32_t *at = watch->group->lanes.items[lane]->at.items;
    size_t worst = watch->worst[lane];
    if (worst == 0 || !gt_party_in_window(party_at(watch, lane), kernel_at(watch, lane, 0)))
        return;
    gt_party_gains all = {0};
    for (size_t i = 0; i < late->gains.count; i++) {
        gt_party_gain gain = late->gains.items[i];
        if (gain.kernel <= at[worst - 1] || gain.kernel > at[worst])
            continue;
        gain.kernel = (uint32_t)gt_max(0, (int64_t)gain.kernel - at[worst] + at[0]);
        gt_vector_push(&all, gain);
    }
    for (size_t i = 0; i < late->gains.count; i++)
        gt_vector_push(&all, late->gains.items[i]);
    gt_vector_free(&late->gains);
    late->gains = all;
}

static int by_time(const void *a, const void *b)
{
    const gt_delay_cause *left = a, *right = b;
    return left->ns != right->ns ? gt_compare(right->ns, left->ns)
                                 : gt_compare(left->row->id, right->row->id);
}

static void measure_group(gt_party *parties, const gt_party_group *group, gt_lateness *all)
{
    group_watch watch = {parties,
                         group,
                         gt_alloc(group->lanes.count, sizeof(gt_lateness)),
                         gt_alloc(row_length(group) * BLOCK, sizeof(approach)),
                         gt_alloc(group->lanes.count, sizeof(size_t)),
                         GT_MAP(size_t)};
    for (size_t position = 0; position < group->count; position++) {
        if (position % BLOCK == 0)
            read_block(&watch, position, (size_t)gt_min(BLOCK, (int64_t)(group->count - position)));
        measure_collective(&watch, &watch.approaches[position % BLOCK * row_length(group)],
                           position);
    }
    for (size_t lane = 0; lane < group->lanes.count; lane++) {
        gt_lateness *kept = &all[group->lanes.items[lane]->party - parties], earlier = *kept;
        if (watch.by_lane[lane].ns > kept->ns) {
            add_first_gains(&watch, lane);
            *kept = watch.by_lane[lane];
            watch.by_lane[lane] = earlier;
            gt_vector_sort(&kept->causes, by_time);
        }
    }
    gt_lateness_free(watch.by_lane, group->lanes.count);
    free(watch.approaches);
    free(watch.worst);
    gt_map_free(&watch.cause_at);
}

/* Until a kernel is matched, all of it passes for transfer. */
static void reset_row(gt_party *party)
{
    gt_party_row *row = &party->row;
    row->matched = 0;
    row->transfer_ns = row->waited_ns = row->arrived_last = row->others_waited_ns = GT_NONE;
    row->behind_next_ns = row->all_waited_ns = GT_NONE;
    row->exposed_transfer_ns = row->exposed_waiting_ns = row->bus_bytes = row->bus_ns = GT_NONE;
    for (int64_t i = 0; i < row->collectives; i++) {
        int64_t bytes = gt_party_signature(party, &party->kernels[i])->bus_bytes;
        if (bytes <= 0)
            continue;
        row->bus_bytes = gt_sum(row->bus_bytes, bytes);
        row->bus_ns = gt_sum(row->bus_ns, party->kernels[i].duration_ns);
    }
}

gt_lateness *gt_lateness_measure(gt_party *parties, size_t count, const gt_matching *matching)
{
    gt_lateness *all = gt_alloc(count + 1, sizeof *all);
    for (size_t i = 0; i < count; i++)
        reset_row(&parties[i]);
    for (size_t i = 0; i < matching->groups.count; i++)
        measure_group(parties, &matching->groups.items[i], all);
    return all;
}

void gt_lateness_free(gt_lateness *all, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        gt_vector_free(&all[i].causes);
        gt_vector_free(&all[i].gains);
        gt_vector_free(&all[i].delays);
    }
    free(all);
}

static int by_kernel(const void *a, const void *b)
{
    return gt_compare(((const gt_delay *)a)->kernel, ((const gt_delay *)b)->kernel);
}

int64_t gt_lateness_at(const gt_lateness *late, int64_t kernel)
{
    const gt_delay *delay = late->delays.count
                                ? bsearch(&(gt_delay){kernel, 0}, late->delays.items,
                                          late->delays.count, sizeof *delay, by_kernel)
                                : NULL;
    return delay ? delay->ns : 0;
}
