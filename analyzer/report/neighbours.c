/* Processes that NVML saw on the GPUs, but that were not traced. */
#include <inttypes.h>

#include "analyzer/report/report.h"
#include "common/units.h"

enum {
    MOST_SHOWN = 6
};

/* SQLite takes the other columns from the row that has the maximum. */
static bool load(gt_report *report, gt_rows *rows)
{
    return gt_rows_load(
        rows, report->analysis->trace->db, &gt_neighbour_table,
        "WHERE id IN (SELECT id FROM (SELECT id, max(coalesce(bytes, 1)) FROM neighbour "
        "GROUP BY device, pid)) ORDER BY bytes DESC, id",
        &report->error);
}

static bool write_text(gt_report *report, gt_printer *printer)
{
    gt_rows rows;
    if (!load(report, &rows))
        return false;
    if (rows.count)
        gt_print_styled(printer, GT_STYLE_STRONG,
                        "\nUntraced processes on the same GPU, which may have delayed this one\n");
    for (int64_t i = 1; i <= (int64_t)rows.count && i <= MOST_SHOWN; i++) {
        const gt_neighbour_row *row = gt_rows_get(&rows, i);
        gt_print(printer, "%11s  pid %" PRId64 "%s%s on GPU %" PRId64 "\n", GT_BYTES(row->bytes),
                 gt_or(row->pid, 0), row->name ? ", " : "", row->name ? row->name : "",
                 gt_trace_device(report->analysis->trace, row->device)->ordinal);
    }
    if (rows.count > MOST_SHOWN)
        gt_print(printer, "  and %zu more; --json lists all\n", rows.count - MOST_SHOWN);
    gt_rows_free(&rows);
    return true;
}

static bool write_json(gt_report *report, gt_json *json)
{
    gt_rows rows;
    if (!gt_trace_recorded(report->analysis->trace, "readings")) {
        gt_json_string(json, "other_processes", NULL);
        return true;
    }
    if (!load(report, &rows))
        return false;
    gt_json_begin_array(json, "other_processes");
    for (int64_t i = 1; i <= (int64_t)rows.count; i++) {
        const gt_neighbour_row *row = gt_rows_get(&rows, i);
        gt_json_begin_object(json, NULL);
        gt_json_number(json, "pid", row->pid);
        gt_json_string(json, "name", row->name);
        gt_json_number(json, "device",
                       gt_trace_device(report->analysis->trace, row->device)->ordinal);
        gt_json_number(json, "peak_bytes", row->bytes);
        gt_json_end_object(json);
    }
    gt_json_end_array(json);
    gt_rows_free(&rows);
    return true;
}

const gt_section gt_section_neighbours = {write_text, write_json};
