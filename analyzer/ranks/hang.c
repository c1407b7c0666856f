#include "analyzer/ranks/hang.h"

#include <string.h>

#include "common/map.h"

enum {
    LEAST_WAIT_NS = 1000000000,
    /* A pause that has come twice is the program's habit, as for a checkpoint. */
    TIMES_THE_PAUSE = 2,
};

/* A channel is a communicator's collectives, or its messages from one rank to another. A side is
 * one rank's operations on a channel, in the order of their sequences. */
typedef struct {
    const gt_standing_row *standing;
    const gt_last_collective_row *rows;
    size_t count;
    int64_t from, to; /* both -1 for collectives */
} channel_side;

typedef GT_VECTOR(channel_side) channel_sides;

bool gt_standings_load(gt_standings *rows, sqlite3 *derived, gt_error *error)
{
    *rows = (gt_standings){0};
    return gt_rows_load(&rows->standings, derived, &gt_standing_table, "ORDER BY id", error) &&
           gt_rows_load(&rows->operations, derived, &gt_last_collective_table,
                        "WHERE communicator NOT NULL ORDER BY id", error);
}

void gt_standings_free(gt_standings *rows)
{
    gt_rows_free(&rows->standings);
    gt_rows_free(&rows->operations);
}

static channel_side side_of(const gt_standings *trace, const gt_last_collective_row *row)
{
    channel_side side = {gt_rows_get(&trace->standings, row->standing), row, 1, -1, -1};
    if (gt_collective_is_pairwise(row->operation)) {
        side.from = row->operation == GT_COLLECTIVE_SEND ? row->rank : row->peer;
        side.to = row->operation == GT_COLLECTIVE_SEND ? row->peer : row->rank;
    }
    return side;
}

static int by_channel(const channel_side *a, const channel_side *b)
{
    int order = strcmp(a->rows->communicator, b->rows->communicator);
    return order                ? order
           : a->from != b->from ? gt_compare(a->from, b->from)
                                : gt_compare(a->to, b->to);
}

static int by_channel_and_rank(const void *left, const void *right)
{
    const channel_side *a = left, *b = right;
    int order = by_channel(a, b);
    order = order ? order : gt_compare(a->standing->rank, b->standing->rank);
    return order ? order : gt_compare(a->standing->pid, b->standing->pid);
}

static void add_sides(channel_sides *sides, const gt_standings *trace)
{
    for (int64_t id = 1; id <= (int64_t)trace->operations.count; id++) {
        channel_side side = side_of(trace, gt_rows_get(&trace->operations, id));
        if (gt_collective_is_pairwise(side.rows->operation) &&
            (side.from < 0 || side.to < 0 || side.from == side.to))
            continue;
        channel_side *last = sides->count ? gt_vector_last(sides) : NULL;
        if (last && last->rows + last->count == side.rows && last->standing == side.standing &&
            by_channel(last, &side) == 0)
            last->count++;
        else
            gt_vector_push(sides, side);
    }
}

static const gt_last_collective_row *row_at(const channel_side *side, int64_t sequence)
{
    uint64_t at = (uint64_t)sequence - (uint64_t)(side->count ? side->rows->sequence : 0);
    return at < side->count && side->rows[at].sequence == sequence ? &side->rows[at] : NULL;
}

static bool has_begun(const channel_side *side, int64_t sequence)
{
    return side->count && side->rows[side->count - 1].sequence >= sequence;
}

static int64_t patience_of(const gt_standing_row *standing)
{
    return gt_max(LEAST_WAIT_NS, TIMES_THE_PAUSE * standing->pause_ns);
}

/* How long the operation is known to have lasted, if that is long enough; else 0. Aborting a
 * communicator ends its kernels, so in a process that then died a kernel's end proves nothing. */
static int64_t long_wait(const gt_standing_row *standing, const gt_last_collective_row *row)
{
    if (row == NULL || row->sequence < 1 || standing->fate == GT_FATE_SUCCEEDED ||
        (standing->fate == GT_FATE_RUNNING && row->kernel_end_ns != GT_NONE))
        return 0;
    int64_t waited_ns = gt_or(row->kernel_end_ns, standing->end_ns) - row->start_ns;
    return waited_ns >= patience_of(standing) ? waited_ns : 0;
}

/* Live traces are read at different moments, so one that ends too early cannot show an absence. */
static bool was_watched(const gt_standing_row *absent, const gt_hang_rank *waiter)
{
    int64_t began = gt_sum(waiter->standing->origin, waiter->operation->start_ns);
    return absent->fate != GT_FATE_RUNNING ||
           gt_sum(absent->origin, absent->end_ns) >= gt_sum(began, patience_of(waiter->standing));
}

static bool agree(const gt_last_collective_row *a, const gt_last_collective_row *b)
{
    bool same_bytes = a->bytes == b->bytes || a->bytes == GT_NONE || b->bytes == GT_NONE;
    return gt_collective_is_pairwise(a->operation) ||
           (a->operation == b->operation && a->peer == b->peer && same_bytes);
}

/* The operation that most sides have at that sequence, if they have a majority. */
static const gt_last_collective_row *usual_operation(const channel_side *sides, size_t count,
                                                     int64_t sequence)
{
    const gt_last_collective_row *usual = NULL;
    for (size_t i = 0, lead = 0; i < count; i++) {
        const gt_last_collective_row *row = row_at(&sides[i], sequence);
        if (row && lead == 0)
            usual = row;
        if (row)
            lead = agree(usual, row) ? lead + 1 : lead - 1;
    }
    return usual;
}

static void hang_free(gt_hang *hang)
{
    gt_vector_free(&hang->waiting);
    gt_vector_free(&hang->absent);
}

static bool judge_sequence(const channel_side *sides, size_t count, int64_t sequence, gt_hang *hang)
{
    const gt_last_collective_row *usual = usual_operation(sides, count, sequence);
    gt_hang_rank longest = {0};
    *hang = (gt_hang){0};
    for (const channel_side *side = sides; side < sides + count; side++) {
        gt_hang_rank rank = {side->standing, row_at(side, sequence), false};
        if (rank.operation ? !agree(usual, rank.operation) : !has_begun(side, sequence))
            continue;
        gt_vector_push(&hang->waiting, rank);
        if (long_wait(side->standing, rank.operation) > hang->waited_ns) {
            hang->waited_ns = long_wait(side->standing, rank.operation);
            longest = rank;
        }
    }
    if (longest.operation == NULL) {
        hang_free(hang);
        return false;
    }
    hang->operation = longest.operation;
    for (const channel_side *side = sides; side < sides + count; side++) {
        const gt_last_collective_row *row = row_at(side, sequence);
        if (row ? !agree(usual, row)
                : !has_begun(side, sequence) && was_watched(side->standing, &longest))
            gt_vector_push(&hang->absent, (gt_hang_rank){side->standing, row, false});
    }
    if (hang->absent.count == 0)
        hang_free(hang);
    return hang->absent.count > 0;
}

static int by_value(const void *a, const void *b)
{
    return gt_compare(*(const int64_t *)a, *(const int64_t *)b);
}

/* Only the first operation that is stuck counts: the later ones queue behind it. */
static void judge_channel(gt_hangs *hangs, const channel_side *sides, size_t count)
{
    GT_VECTOR(int64_t) suspects = {0};
    for (const channel_side *side = sides; side < sides + count; side++)
        for (size_t i = 0; i < side->count; i++)
            if (long_wait(side->standing, &side->rows[i]))
                gt_vector_push(&suspects, side->rows[i].sequence);
    gt_vector_sort(&suspects, by_value);
    gt_hang hang;
    for (size_t i = 0; i < suspects.count; i++)
        if ((i == 0 || suspects.items[i] != suspects.items[i - 1]) &&
            judge_sequence(sides, count, suspects.items[i], &hang)) {
            int64_t size = sides->from < 0 ? hang.operation->size : 2;
            hang.unseen = size >= (int64_t)count ? size - (int64_t)count : GT_NONE;
            gt_vector_push(hangs, hang);
            break;
        }
    gt_vector_free(&suspects);
}

/* A peer that never took part has no side of its own, so it is looked up among the members. */
static void judge_lone_side(gt_hangs *hangs, const channel_side *side, const channel_side *members,
                            size_t count)
{
    for (const channel_side *member = members; member < members + count; member++)
        if (member->rows->rank == side->rows->peer &&
            strcmp(member->rows->communicator, side->rows->communicator) == 0) {
            judge_channel(hangs, (channel_side[]){*side, {.standing = member->standing}}, 2);
            return;
        }
}

static bool has_culprit(const gt_hang *hang)
{
    for (size_t i = 0; i < hang->absent.count; i++)
        if (!hang->absent.items[i].waits_elsewhere)
            return true;
    return false;
}

static int by_blame(const void *left, const void *right)
{
    const gt_hang *a = left, *b = right;
    int order = gt_compare(has_culprit(b), has_culprit(a));
    order = order ? order : gt_compare(b->waited_ns, a->waited_ns);
    return order ? order : strcmp(a->operation->communicator, b->operation->communicator);
}

static void follow_chains(gt_hangs *hangs)
{
    gt_map waiting = GT_MAP(bool);
    for (size_t i = 0; i < hangs->count; i++)
        for (size_t k = 0; k < hangs->items[i].waiting.count; k++)
            gt_map_put(&waiting, (intptr_t)hangs->items[i].waiting.items[k].standing, 0, NULL);
    for (size_t i = 0; i < hangs->count; i++)
        for (size_t k = 0; k < hangs->items[i].absent.count; k++) {
            gt_hang_rank *rank = &hangs->items[i].absent.items[k];
            rank->waits_elsewhere = gt_map_find(&waiting, (intptr_t)rank->standing, 0);
        }
    gt_map_free(&waiting);
    gt_vector_sort(hangs, by_blame);
}

gt_hangs gt_hangs_find(const gt_standings *first, size_t count, size_t stride)
{
    gt_hangs hangs = {0};
    channel_sides sides = {0};
    for (size_t i = 0; i < count; i++)
        add_sides(&sides, (const void *)((const char *)first + i * stride));
    gt_vector_sort(&sides, by_channel_and_rank);
    const channel_side *members = sides.items;
    size_t member_count = 0;
    for (size_t start = 0, end = 0; start < sides.count; start = end) {
        const channel_side *channel = &sides.items[start];
        while (end < sides.count && by_channel(channel, &sides.items[end]) == 0)
            end++;
        if (channel->from < 0) {
            members = channel;
            member_count = end - start;
        }
        if (channel->from >= 0 && end - start == 1)
            judge_lone_side(&hangs, channel, members, member_count);
        else
            judge_channel(&hangs, channel, end - start);
    }
    gt_vector_free(&sides);
    follow_chains(&hangs);
    return hangs;
}

void gt_hangs_free(gt_hangs *hangs)
{
    for (size_t i = 0; i < hangs->count; i++)
        hang_free(&hangs->items[i]);
    gt_vector_free(hangs);
}
