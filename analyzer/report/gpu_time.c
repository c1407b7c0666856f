/* The JSON on where each GPU's time went over the whole run, and on how well replay matches it. */
#include <stddef.h>

#include "analyzer/report/report.h"

static const struct {
    size_t offset;
    const char *key;
} parts[] = {
    {offsetof(gt_gpu_time_row, after_waits_ns), "after_waits_ns"},
    {offsetof(gt_gpu_time_row, launch_bound_ns), "launch_bound_ns"},
    {offsetof(gt_gpu_time_row, host_work_ns), "host_work_ns"},
    {offsetof(gt_gpu_time_row, queued_ns), "queued_ns"},
    {offsetof(gt_gpu_time_row, startup_ns), "startup_ns"},
    {offsetof(gt_gpu_time_row, shutdown_ns), "shutdown_ns"},
};

static int64_t part_of(const gt_gpu_time_row *gpu, size_t part)
{
    return *(const int64_t *)((const char *)gpu + parts[part].offset);
}

static int64_t idle_time(const gt_gpu_time_row *gpu)
{
    int64_t idle_ns = 0;
    for (size_t part = 0; part < GT_COUNT(parts); part++)
        idle_ns = gt_sum(idle_ns, part_of(gpu, part));
    return idle_ns;
}

static bool replay_json(gt_report *report, gt_json *json)
{
    gt_rows rows;
    if (!gt_rows_load(&rows, report->analysis->derived, &gt_replay_table, NULL, &report->error))
        return false;
    const gt_replay_row *replay = gt_rows_get(&rows, 1);
    gt_json_begin_object(json, "replay");
    gt_json_number(json, "recorded_ns", rows.count ? replay->recorded_ns : GT_NONE);
    gt_json_number(json, "replayed_ns", rows.count ? replay->replayed_ns : GT_NONE);
    gt_json_number(json, "untraced_ns", rows.count ? replay->untraced_ns : GT_NONE);
    gt_json_string(json, "range_reason", replay->range_reason);
    gt_json_end_object(json);
    gt_rows_free(&rows);
    return true;
}

static bool json(gt_report *report, gt_json *out)
{
    gt_rows gpus;
    if (!gt_rows_load(&gpus, report->analysis->derived, &gt_gpu_time_table, "ORDER BY id",
                      &report->error))
        return false;
    gt_json_begin_array(out, "gpu_time");
    for (size_t i = 1; i <= gpus.count; i++) {
        const gt_gpu_time_row *gpu = gt_rows_get(&gpus, (int64_t)i);
        gt_json_begin_object(out, NULL);
        gt_json_number(out, "device", gpu->device);
        gt_json_number(out, "busy_ns", gpu->busy_ns);
        gt_json_number(out, "idle_ns", idle_time(gpu));
        for (size_t part = 0; part < GT_COUNT(parts); part++)
            gt_json_number(out, parts[part].key, part_of(gpu, part));
        gt_json_end_object(out);
    }
    gt_json_end_array(out);
    gt_rows_free(&gpus);
    return replay_json(report, out);
}

const gt_section gt_section_gpu_time = {NULL, json};
