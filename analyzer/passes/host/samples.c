#include "analyzer/passes/host/samples.h"

#include <string.h>

enum {
    FEWEST_TO_TIDY = 256,
    MOST_SAMPLES = 1 << 14,
    NEVER_THINNED = MOST_SAMPLES / 4, /* the latest */
};

size_t gt_samples_first(const gt_kept_samples *samples, int64_t time_ns)
{
    size_t low = 0, high = samples->list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (samples->list.items[middle].span.end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const gt_kept_sample *gt_samples_at(const gt_kept_samples *samples, int64_t time_ns)
{
    size_t at = gt_samples_first(samples, time_ns);
    bool covers = at < samples->list.count && samples->list.items[at].span.start_ns <= time_ns;
    return covers ? &samples->list.items[at] : NULL;
}

/* Samples the older ones again, at even and longer intervals. */
static void thin(gt_kept_samples *samples)
{
    gt_kept_sample *items = samples->list.items;
    size_t old = samples->list.count - NEVER_THINNED;
    int64_t start_ns = items[0].span.start_ns, end_ns = items[old - 1].span.end_ns;
    int64_t period_ns = (end_ns - start_ns) / NEVER_THINNED + 1;
    gt_kept_samples coarse = {0};
    for (; start_ns < end_ns; start_ns += period_ns) {
        gt_span span = {start_ns, gt_min(start_ns + period_ns, end_ns)};
        const gt_kept_sample *middle =
            gt_samples_at(samples, start_ns + (span.end_ns - start_ns) / 2);
        if (middle == NULL)
            continue;
        gt_vector_push(&coarse.list, *middle);
        gt_vector_last(&coarse.list)->span = span;
    }
    for (size_t i = old; i < samples->list.count; i++)
        gt_vector_push(&coarse.list, items[i]);
    gt_vector_free(&samples->list);
    *samples = coarse;
}

static void tidy(gt_kept_samples *samples, int64_t needed_ns)
{
    size_t first = gt_samples_first(samples, needed_ns);
    samples->list.count -= first;
    memmove(samples->list.items, samples->list.items + first,
            samples->list.count * sizeof *samples->list.items);
    if (samples->list.count >= (size_t)MOST_SAMPLES / 4 * 3)
        thin(samples);
    samples->tidy_at = (size_t)gt_min(2 * (int64_t)samples->list.count, MOST_SAMPLES);
}

void gt_samples_add(gt_kept_samples *samples, gt_kept_sample sample, int64_t needed_ns)
{
    if (samples->list.count)
        sample.span.start_ns =
            gt_max(sample.span.start_ns, gt_vector_last(&samples->list)->span.end_ns);
    if (sample.span.end_ns <= gt_max(sample.span.start_ns, needed_ns))
        return;
    if (samples->list.count >= FEWEST_TO_TIDY && samples->list.count >= samples->tidy_at)
        tidy(samples, needed_ns);
    gt_vector_push(&samples->list, sample);
}
