#include "analyzer/report/ranks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/text.h"
#include "common/units.h"

enum {
    /* Ranks are alike if their times differ by less than this part of the whole. */
    ALIKE_PART = 20,
    MOST_LINES = 12,
    MOST_LISTED = 6,
};

typedef struct {
    const gt_party_row *first; /* stands for them all */
    int64_t count;
    gt_text others;
} rank_line;

static bool are_alike(const gt_party_row *one, const gt_party_row *other)
{
    int64_t slack_ns = (one->work_ns + one->exposed_ns + one->idle_ns) / ALIKE_PART;
    return !one->late && !other->late && (one->matched > 0) == (other->matched > 0) &&
           llabs(one->work_ns - other->work_ns) <= slack_ns &&
           llabs(one->exposed_ns - other->exposed_ns) <= slack_ns &&
           llabs(one->idle_ns - other->idle_ns) <= slack_ns &&
           llabs(gt_max(0, one->peak_bytes) - gt_max(0, other->peak_bytes)) <=
               gt_max(0, one->peak_bytes) / ALIKE_PART;
}

static gt_figure time_or_dash(int64_t ns)
{
    return ns == GT_NONE ? (gt_figure){"-"} : gt_units_time(ns);
}

static void print_line(const rank_line *line, gt_printer *printer)
{
    const gt_party_row *row = line->first;
    gt_print_styled(printer, row->late ? GT_STYLE_PROBLEM : GT_STYLE_PLAIN,
                    "%9s %9s %9s %9s %9s %11s  %s%s%s", GT_TIME(row->work_ns),
                    GT_TIME(row->idle_ns), GT_TIME(row->exposed_ns),
                    row->peak_bytes == GT_NONE ? "-" : GT_BYTES(row->peak_bytes),
                    time_or_dash(row->waited_ns).text, time_or_dash(row->others_waited_ns).text,
                    row->label, row->late ? ", late" : "", gt_text_string(&line->others));
    if (line->count > MOST_LISTED)
        gt_print(printer, " and %s more", GT_NUMBER(line->count - MOST_LISTED));
    gt_print(printer, "\n");
}

/* False if it needs a line of its own, and there is none left. */
static bool place(rank_line *lines, size_t *used, const gt_party_row *row)
{
    rank_line *line = lines;
    while (line < lines + *used && !are_alike(line->first, row))
        line++;
    if (line == lines + MOST_LINES)
        return false;
    if (line == lines + *used)
        lines[(*used)++].first = row;
    else if (line->count < MOST_LISTED)
        gt_text_add(&line->others, "%s%" PRId64, line->count == 1 ? "; likewise " : ", ",
                    row->rank);
    line->count++;
    return true;
}

void gt_ranks_print(const gt_party_row *rows, size_t count, gt_printer *printer)
{
    if (count < 2)
        return;
    rank_line lines[MOST_LINES] = {0};
    size_t used = 0;
    int64_t left_out = 0;
    for (int late = 1; late >= 0; late--)
        for (size_t i = 0; i < count; i++)
            left_out += rows[i].late == late && !place(lines, &used, &rows[i]);
    gt_print_styled(printer, GT_STYLE_STRONG, "\nThe GPUs and their collectives\n");
    gt_print_styled(printer, GT_STYLE_FAINT, "%9s %9s %9s %9s %9s %11s\n", "busy", "idle",
                    "exposed", "peak", "it waits", "others wait");
    for (size_t i = 0; i < used; i++) {
        print_line(&lines[i], printer);
        gt_text_free(&lines[i].others);
    }
    if (left_out)
        gt_print(printer, "--json has %s more.\n", GT_NUMBER(left_out));
}

static int64_t bus_bandwidth(const gt_party_row *row)
{
    double per_second = row->bus_ns > 0 ? 1e9 * (double)row->bus_bytes / (double)row->bus_ns : 0;
    return per_second > 0 && per_second < 1e18 ? (int64_t)per_second : GT_NONE;
}

void gt_ranks_json(const gt_party_row *rows, size_t count, gt_json *json)
{
    gt_json_begin_array(json, "ranks");
    for (size_t i = 0; i < count; i++) {
        const gt_party_row *row = &rows[i];
        gt_json_begin_object(json, NULL);
        gt_json_number(json, "rank", row->rank);
        gt_json_string(json, "label", row->label);
        gt_json_number(json, "collectives", row->collectives);
        gt_json_number(json, "matched", row->matched);
        gt_json_number(json, "arrived_last", row->arrived_last);
        gt_json_number(json, "others_waited_ns", row->others_waited_ns);
        gt_json_number(json, "behind_next_ns", row->behind_next_ns);
        gt_json_number(json, "all_waited_ns", row->all_waited_ns);
        gt_json_number(json, "waited_ns", row->waited_ns);
        gt_json_number(json, "transfer_ns", row->transfer_ns);
        gt_json_number(json, "exposed_communication_ns", row->exposed_ns);
        gt_json_number(json, "work_ns", row->work_ns);
        gt_json_number(json, "idle_ns", row->idle_ns);
        gt_json_number(json, "peak_bytes", row->peak_bytes);
        gt_json_number(json, "bus_bytes_per_second", bus_bandwidth(row));
        gt_json_end_object(json);
    }
    gt_json_end_array(json);
}

static bool load(gt_report *report, gt_rows *rows)
{
    return gt_rows_load(rows, report->analysis->derived, &gt_party_table, "ORDER BY id",
                        &report->error);
}

static bool write_text(gt_report *report, gt_printer *printer)
{
    gt_rows rows;
    bool ok = load(report, &rows);
    if (ok && !report->options->filtered)
        gt_ranks_print(rows.items, rows.count, printer);
    gt_rows_free(&rows);
    return ok;
}

static bool write_json(gt_report *report, gt_json *json)
{
    gt_rows rows;
    bool ok = load(report, &rows);
    if (ok && rows.count)
        gt_ranks_json(rows.items, rows.count, json);
    gt_rows_free(&rows);
    return ok;
}

const gt_section gt_section_ranks = {write_text, write_json};
