#include "analyzer/run/window.h"

#include <inttypes.h>

#include "common/alloc.h"
#include "store/database.h"

enum {
    FIRST_STEPS = 32,
    /* The last step is timed against the three before it, and the feed may begin within a step. */
    LAST_STEPS = 6,
    FIRST_TAIL_CALLS = 4096,
    /* A graph is captured, or a function compiled again, within this many steps of the first. */
    LATE_WARM_UP = 4,
};

#define STEP_FEED (1U << GT_FEED_RANGE | 1U << GT_FEED_CALL)

static int64_t length_of(const gt_step *step)
{
    return step->time.end_ns - step->time.start_ns;
}

static int by_value(const void *a, const void *b)
{
    return gt_compare(*(const int64_t *)a, *(const int64_t *)b);
}

/* Warm-up is the first steps while they are slow, and an early one that is slower than any later. A
 * loop may have both slow and fast steps throughout, so "slow" is beside the upper quartile. */
static int64_t count_warm_up(const gt_step *steps, int64_t count)
{
    int64_t lengths[FIRST_STEPS], later = count - 1, warm_up = 0;
    if (count < 3)
        return 0;
    for (int64_t i = 0; i < later; i++)
        lengths[i] = length_of(&steps[i + 1]);
    qsort(lengths, (size_t)later, sizeof *lengths, by_value);
    int64_t usual_ns = lengths[3 * (later - 1) / 4], slowest_ns = usual_ns;
    for (int64_t i = count - 1; i >= 0 && warm_up == 0; i--) {
        if (i < gt_min(LATE_WARM_UP, count / 4) && length_of(&steps[i]) / 3 > slowest_ns)
            warm_up = i + 1;
        slowest_ns = gt_max(slowest_ns, length_of(&steps[i]));
    }
    while (warm_up < count / 2 &&
           length_of(&steps[warm_up]) - usual_ns > usual_ns / (warm_up ? 1 : 2))
        warm_up++;
    return warm_up;
}

/* What the first steps tell. */
typedef struct {
    bool more; /* they are not all */
    gt_step first;
    int64_t mean_ns; /* of those between the first and the last */
} first_steps;

static bool read_first(gt_steady_steps *steady, gt_steps *steps, const gt_trace *trace,
                       first_steps *seen, gt_error *error)
{
    gt_step first[FIRST_STEPS];
    int64_t count = 0;
    gt_feed *feed = gt_feed_open(trace, STEP_FEED);
    gt_steps_rewind(steps);
    for (const gt_feed_item *item; count < FIRST_STEPS && (item = gt_feed_next(feed)) != NULL;) {
        const gt_step *ended = gt_steps_advance(steps, item);
        if (ended)
            first[count++] = *ended;
    }
    seen->more = count == FIRST_STEPS;
    if (!seen->more && gt_steps_current(steps)->number)
        first[count++] = *gt_steps_current(steps);
    if (count) {
        int64_t warm_up = count_warm_up(first, count);
        *steady = (gt_steady_steps){first[0].calls.start_ns, warm_up, first[warm_up].time,
                                    first[warm_up].calls};
        seen->first = first[0];
        seen->mean_ns =
            count > 2 ? (first[count - 1].time.start_ns - first[1].time.start_ns) / (count - 2) : 0;
    }
    return gt_feed_close(feed, error);
}

static bool read_last(gt_steps *steps, const gt_trace *trace, gt_error *error)
{
    bool ok = true;
    for (int64_t calls = FIRST_TAIL_CALLS, from_ns = 0; ok && from_ns != GT_NONE; calls *= 4) {
        char *sql = gt_format(
            "SELECT (SELECT start_ns FROM call ORDER BY id DESC LIMIT 1 OFFSET %" PRId64 ")",
            calls);
        ok = gt_database_number(trace->db, sql, NULL, &from_ns, error);
        free(sql);
        if (!ok)
            break;
        gt_feed *feed = gt_feed_open_from(trace, STEP_FEED, from_ns);
        gt_steps_rewind(steps);
        for (const gt_feed_item *item; (item = gt_feed_next(feed)) != NULL;)
            gt_steps_advance(steps, item);
        ok = gt_feed_close(feed, error);
        if (gt_steps_current(steps)->number >= LAST_STEPS)
            break;
    }
    return ok;
}

bool gt_steady_steps_find(gt_steady_steps *steady, gt_steps *steps, const gt_trace *trace,
                          gt_error *error)
{
    first_steps seen = {0};
    *steady = (gt_steady_steps){.first_step_ns = GT_NONE};
    if (!gt_steps_exist(steps))
        return true;
    if (!read_first(steady, steps, trace, &seen, error) ||
        (seen.more && !read_last(steps, trace, error)))
        return false;
    const gt_step *last = gt_steps_current(steps);
    steady->time.end_ns = gt_max(steady->time.end_ns, last->time.end_ns);
    steady->calls.end_ns = gt_max(steady->calls.end_ns, last->calls.end_ns);
    /* Calls do not show where the loop's first host work began. It is taken to be what the first or
     * the last step lacks of the usual length, as far as the thread was free. */
    int64_t lacking_ns = gt_max(0, seen.mean_ns - gt_min(length_of(&seen.first), length_of(last)));
    if (steady->warm_up == 0 && seen.first.earliest_ns != GT_NONE)
        steady->time.start_ns -=
            gt_max(0, gt_min(lacking_ns, steady->time.start_ns - seen.first.earliest_ns));
    return true;
}
