/* How much managed memory moved each way, the program's own prefetches included. */
#include "analyzer/report/report.h"
#include "common/units.h"

static bool write_text(gt_report *report, gt_printer *printer)
{
    const gt_summary_row *summary = report->analysis->summary;
    if (summary->to_device_bytes > 0 || summary->to_host_bytes > 0)
        gt_print(printer,
                 "\nManaged memory: %s moved to the GPU and %s to the host, prefetches included.\n",
                 GT_BYTES(summary->to_device_bytes), GT_BYTES(summary->to_host_bytes));
    return true;
}

static bool write_json(gt_report *report, gt_json *json)
{
    const gt_summary_row *summary = report->analysis->summary;
    gt_json_begin_object(json, "migrations");
    gt_json_number(json, "to_device_bytes", summary->to_device_bytes);
    gt_json_number(json, "to_host_bytes", summary->to_host_bytes);
    gt_json_end_object(json);
    return true;
}

const gt_section gt_section_migrations = {write_text, write_json};
