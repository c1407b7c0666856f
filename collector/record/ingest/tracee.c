#include "collector/record/ingest/tracee.h"

#include <inttypes.h>

int64_t gt_tracee_time(const gt_tracee *tracee, int64_t wire_ns)
{
    int64_t origin_ns = tracee->session->origin_ns;
    return wire_ns <= origin_ns ? 0 : gt_min(wire_ns - origin_ns, GT_TIME_LIMIT);
}

int64_t gt_tracee_duration(gt_tracee *tracee, int64_t wire_start_ns, int64_t wire_end_ns)
{
    if (wire_start_ns < tracee->session->origin_ns || wire_end_ns < wire_start_ns) {
        gt_writer_count(tracee->writer, "impossible", 1);
        return GT_NONE;
    }
    int64_t end_ns = gt_tracee_time(tracee, wire_end_ns);
    tracee->state.latest_ns = gt_max(tracee->state.latest_ns, end_ns);
    return end_ns - gt_tracee_time(tracee, wire_start_ns);
}

void gt_tracee_update(const gt_tracee *tracee, const char *column, int64_t value)
{
    gt_session_run(tracee->session, "UPDATE process SET %s = %" PRId64 " WHERE id = %" PRId64,
                   column, value, tracee->process);
}
