/* Slack says how a stretch of a rank's run would move if its start did. Two clocks run through the
 * stretch, the GPU's and the CPU's. If they begin g and h earlier than they did,
 *
 *     the GPU ends min(g + gpu_after_gpu, h + gpu_after_host) earlier, and
 *     the CPU ends min(g + host_after_gpu, h + host_after_host) earlier.
 *
 * So a GPU whose collective ends sooner gains only as far as its CPU is ahead, or waits for it. */
#ifndef GT_RANKS_SLACK_H
#define GT_RANKS_SLACK_H

#include <stdint.h>

/* The slack between two clocks that nothing ties. */
#define GT_SLACK_UNTIED 1e17F

typedef struct {
    float gpu_after_gpu, gpu_after_host, host_after_gpu, host_after_host; /* nanoseconds */
} gt_slack;

/* That of an empty stretch. */
#define GT_SLACK_EMPTY ((gt_slack){0, GT_SLACK_UNTIED, GT_SLACK_UNTIED, 0})

static inline float gt_slack_least(float a, float b)
{
    return a < b ? a : b;
}

/* Extends the stretch by an operation that started `idle_ns` after the GPU was free, and `lead_ns`
 * after its launch. The shorter of the two is a latency that stays. */
static inline void gt_slack_add_operation(gt_slack *slack, float idle_ns, float lead_ns)
{
    float latency_ns = gt_slack_least(idle_ns, lead_ns);
    idle_ns -= latency_ns;
    lead_ns -= latency_ns;
    slack->gpu_after_gpu =
        gt_slack_least(slack->gpu_after_gpu + idle_ns, slack->host_after_gpu + lead_ns);
    slack->gpu_after_host =
        gt_slack_least(slack->gpu_after_host + idle_ns, slack->host_after_host + lead_ns);
}

/* Extends it by a wait of the CPU for the GPU. */
static inline void gt_slack_add_wait(gt_slack *slack, float blocked_ns)
{
    slack->host_after_gpu =
        gt_slack_least(slack->gpu_after_gpu, slack->host_after_gpu + blocked_ns);
    slack->host_after_host =
        gt_slack_least(slack->gpu_after_host, slack->host_after_host + blocked_ns);
}

#endif
