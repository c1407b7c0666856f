/* The report's section on where the GPUs' idle time went. */
#include <stddef.h>

#include "analyzer/report/report.h"
#include "common/units.h"

/* The text leaves out GPUs after these, and what is less than this part of the idle time between
 * start-up and the last work. */
enum {
    SHOWN_PART = 200,
    SHOWN_GPUS = 4
};

/* A GPU that is launch-bound for this part of its steady time gets a word of advice. */
enum {
    LAUNCH_BOUND_PART = 4
};

static const struct {
    size_t offset;
    const char *key, *words;
} parts[] = {
    {offsetof(gt_gpu_time_row, after_waits_ns), "after_waits_ns",
     "after waits, with nothing queued"},
    {offsetof(gt_gpu_time_row, launch_bound_ns), "launch_bound_ns",
     "launch-bound: work ends before the next launch"},
    {offsetof(gt_gpu_time_row, host_work_ns), "host_work_ns",
     "host work: pauses of more than 100 us between launches"},
    {offsetof(gt_gpu_time_row, queued_ns), "queued_ns", "work was queued, and had yet to start"},
    {offsetof(gt_gpu_time_row, startup_ns), "startup_ns", "start-up"},
    {offsetof(gt_gpu_time_row, shutdown_ns), "shutdown_ns", "after its last work"},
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

static void print_gpu(const gt_trace *trace, const gt_gpu_time_row *gpu, gt_printer *printer)
{
    int64_t idle_ns = idle_time(gpu);
    int64_t steady_ns = gt_sum(idle_ns, -gt_max(0, gt_sum(gpu->startup_ns, gpu->shutdown_ns)));
    gt_print_styled(printer, GT_STYLE_STRONG, "\nGPU%s%s was idle for %s (%s)\n",
                    gpu->device == GT_NONE ? "" : " ",
                    gpu->device == GT_NONE ? "" : GT_NUMBER(gpu->device), GT_TIME(idle_ns),
                    GT_PERCENT(idle_ns, gt_sum(idle_ns, gpu->busy_ns)));
    for (size_t part = 0; part < GT_COUNT(parts); part++)
        if (part_of(gpu, part) > steady_ns / SHOWN_PART)
            gt_print(printer, "  %9s  %s\n", GT_TIME(part_of(gpu, part)), parts[part].words);
    /* With XLA's graphs turned off, the many launches are gputrace's doing. */
    if (gpu->launch_bound_ns > gt_sum(steady_ns, gpu->busy_ns) / LAUNCH_BOUND_PART &&
        gt_trace_meta(trace, "xla_graphs") == NULL)
        gt_print_paragraph(printer, 2, GT_STYLE_ADVICE,
                           "The CPU cannot launch fast enough. Larger batches, fused kernels or a "
                           "CUDA graph would need fewer launches.");
}

static bool load_gpus(gt_report *report, gt_rows *gpus)
{
    return gt_rows_load(gpus, report->analysis->derived, &gt_gpu_time_table, "ORDER BY id",
                        &report->error);
}

static bool text(gt_report *report, gt_printer *printer)
{
    gt_rows gpus;
    if (report->options->filtered || report->analysis->summary->failed_calls > 0)
        return true;
    if (!load_gpus(report, &gpus))
        return false;
    size_t shown = 0, left_out = 0;
    for (size_t i = 1; i <= gpus.count; i++) {
        const gt_gpu_time_row *gpu = gt_rows_get(&gpus, (int64_t)i);
        if (idle_time(gpu) <= gpu->busy_ns / 100)
            continue;
        if (shown++ < SHOWN_GPUS)
            print_gpu(report->analysis->trace, gpu, printer);
        else
            left_out++;
    }
    if (left_out)
        gt_print(printer, "\n--json has the idle time of %zu more GPU%s.\n", left_out,
                 GT_PLURAL(left_out));
    gt_rows_free(&gpus);
    return true;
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
    if (!load_gpus(report, &gpus))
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

const gt_section gt_section_time = {text, json};
