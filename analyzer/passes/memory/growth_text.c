#include "analyzer/passes/memory/growth_text.h"

#include <stdio.h>

#include "common/units.h"

#define SECOND_NS 1e9
/* A forecast beyond this would only be noise. */
#define LONGEST_FORECAST_NS (30 * 24 * 3600 * SECOND_NS)

gt_headroom gt_growth_device_headroom(const gt_memory *memory, int64_t device)
{
    const gt_breakdown *peak = gt_driver_usage_peak(memory->driver, device);
    const gt_space *space = gt_live_space(memory->live, GT_SPACE_DEVICE, device);
    int64_t size = gt_trace_device(memory->trace, device)->memory_bytes;
    if (peak->time_ns != GT_NONE && peak->free_bytes != GT_NONE)
        return (gt_headroom){peak->free_bytes, "the GPU"};
    int64_t used = space ? gt_max(space->allocated.peak_bytes, space->tensors.peak_bytes) : 0;
    return (gt_headroom){size > 0 ? gt_live_size(size - used) : GT_NONE, "the GPU"};
}

gt_headroom gt_growth_headroom(const gt_memory *memory, const gt_space *space,
                               const gt_framework *framework)
{
    gt_headroom least = {GT_NONE, NULL};
    if (space->kind == GT_SPACE_DEVICE)
        least = gt_growth_device_headroom(memory, space->place);
    for (int64_t id = 1; id <= (int64_t)memory->trace->pools.count; id++) {
        const gt_pool_row *pool = gt_trace_pool(memory->trace, id);
        const gt_live_pool *state = gt_live_pool_state(memory->live, id);
        bool holds_it = space->kind == GT_SPACE_POOL
                            ? id == space->place
                            : framework && gt_framework_of_pool(pool->kind) == framework &&
                                  pool->device == space->place;
        int64_t limit = gt_or(state->limit_bytes, pool->bytes);
        int64_t left = gt_live_size(gt_live_size(limit) - gt_live_size(state->usage.used_peak));
        if (holds_it && limit > 0 && (least.bytes == GT_NONE || left < least.bytes))
            least = (gt_headroom){left, "its pool"};
    }
    return least;
}

static gt_figure long_time(double time_ns)
{
    double minutes = time_ns / SECOND_NS / 60;
    if (minutes < 2)
        return gt_units_time((int64_t)time_ns);
    gt_figure figure;
    snprintf(figure.text, sizeof figure.text, "%.0f %s", minutes < 120 ? minutes : minutes / 60,
             minutes < 120 ? "minutes" : "hours");
    return figure;
}

static void say_forecast(gt_finding *finding, const gt_growth *growth, gt_headroom headroom)
{
    if (headroom.bytes == GT_NONE || growth->bytes <= 0 || growth->bytes_per_ns <= 0)
        return;
    double left_ns = (double)headroom.bytes / growth->bytes_per_ns;
    double steps = growth->bytes_per_burst > 0
                       ? (double)headroom.bytes / growth->bytes_per_burst * (double)growth->period
                       : 0;
    if (left_ns > LONGEST_FORECAST_NS || steps > 1e15)
        gt_finding_say(finding, "At that rate %s would last over a month.", headroom.place);
    else if (steps >= 2)
        gt_finding_say(finding, "At that rate %s is full after about %s more steps (%s).",
                       headroom.place, GT_NUMBER((int64_t)steps), long_time(left_ns).text);
    else if (growth->bursts)
        gt_finding_say(finding, "By the end, %s was full.", headroom.place);
    else
        gt_finding_say(finding, "At that rate %s is full after another %s.", headroom.place,
                       long_time(left_ns).text);
}

void gt_growth_say(gt_finding *finding, const gt_growth *growth, gt_headroom headroom)
{
    if (growth->bytes <= 0)
        gt_finding_say(finding, "They piled up for %s, and had not stopped when the work did.",
                       GT_TIME(growth->end_ns - growth->start_ns));
    else if (growth->period == 1)
        gt_finding_say(finding, "It grew by about %s in each of %s steps, and had not stopped.",
                       GT_BYTES((int64_t)growth->bytes_per_burst), GT_NUMBER(growth->bursts));
    else if (growth->period > 1)
        gt_finding_say(finding,
                       "It grew %s times, by about %s every %s steps, and had not stopped.",
                       GT_NUMBER(growth->bursts), GT_BYTES((int64_t)growth->bytes_per_burst),
                       GT_NUMBER(growth->period));
    else
        gt_finding_say(finding, "It grew by %s in %s, and had not stopped when the work did.",
                       GT_BYTES(growth->bytes), GT_TIME(growth->end_ns - growth->start_ns));
    say_forecast(finding, growth, headroom);
}
