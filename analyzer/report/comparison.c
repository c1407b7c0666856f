#include "analyzer/report/comparison.h"

#include "analyzer/findings/finding.h"
#include "analyzer/report/findings.h"
#include "analyzer/report/phrases.h"
#include "analyzer/report/report.h"
#include "analyzer/report/time_comparison.h"
#include "analyzer/session/coverage.h"
#include "common/alloc.h"
#include "common/intern.h"
#include "common/path.h"
#include "common/text.h"
#include "common/units.h"
#include "store/database.h"

static int64_t peak_of(const gt_analysis *analysis, const char *sql)
{
    int64_t bytes;
    gt_error ignored;
    return gt_database_number(analysis->derived, sql, NULL, &bytes, &ignored) ? bytes : GT_NONE;
}

/* Zero would read as a fix where the waits were merely not seen. */
static int64_t blocked_ns(const gt_analysis *analysis)
{
    char *doubt = gt_coverage_doubt(analysis, analysis, &gt_kinds[GT_KIND_IMPLICIT_SYNC]);
    int64_t ns =
        doubt && analysis->summary->blocked_ns == 0 ? GT_NONE : analysis->summary->blocked_ns;
    free(doubt);
    return ns;
}

void gt_comparison_measures(const gt_analysis *before, const gt_analysis *after,
                            gt_measure measures[GT_MEASURES])
{
    static const char device[] = "SELECT max(bytes) FROM memory_peak WHERE kind = 'device'";
    static const char pools[] =
        "SELECT max(pool_used_bytes) FROM memory_peak WHERE kind = 'device'";
    static const char pinned[] = "SELECT max(bytes) FROM memory_peak WHERE kind = 'pinned'";
    static const char smi[] = "SELECT max(driver_bytes) FROM memory_peak WHERE kind = 'device'";
    measures[0] = (gt_measure){"wall time",
                               "duration_ns",
                               true,
                               {before->summary->duration_ns, after->summary->duration_ns}};
    measures[1] = (gt_measure){"  in the steps",
                               "steps_ns",
                               true,
                               {gt_compared_steps_ns(before), gt_compared_steps_ns(after)}};
    measures[2] =
        (gt_measure){"hidden waits", "blocked_ns", true, {blocked_ns(before), blocked_ns(after)}};
    measures[3] = (gt_measure){
        "device peak", "peak_bytes", false, {peak_of(before, device), peak_of(after, device)}};
    measures[4] = (gt_measure){"  in use in pools",
                               "pool_used_peak_bytes",
                               false,
                               {peak_of(before, pools), peak_of(after, pools)}};
    measures[5] = (gt_measure){"pinned peak",
                               "pinned_peak_bytes",
                               false,
                               {peak_of(before, pinned), peak_of(after, pinned)}};
    measures[6] = (gt_measure){
        "nvidia-smi peak", "driver_peak_bytes", false, {peak_of(before, smi), peak_of(after, smi)}};
}

/* The layers of what nvidia-smi shows, on each run's fullest GPU. */
typedef struct {
    GT_VECTOR(gt_measure) list;
    gt_intern names;
} layer_measures;

static layer_measures take_layers(const gt_analysis *before, const gt_analysis *after)
{
    static const char clause[] =
        "WHERE peak = (SELECT id FROM memory_peak WHERE driver_bytes NOT NULL "
        "ORDER BY driver_bytes DESC LIMIT 1) AND name NOT NULL ORDER BY id";
    gt_rows rows[2];
    gt_error ignored;
    gt_rows_load(&rows[0], before->derived, &gt_memory_layer_table, clause, &ignored);
    gt_rows_load(&rows[1], after->derived, &gt_memory_layer_table, clause, &ignored);
    layer_measures layers = {0};
    for (int side = 0; side < 2; side++) {
        for (int64_t i = 1; i <= (int64_t)rows[side].count; i++) {
            const gt_memory_layer_row *row = gt_rows_get(&rows[side], i);
            size_t number = (size_t)gt_intern_string(&layers.names, row->name);
            const char *name = gt_intern_get(&layers.names, (int64_t)number);
            if (number > layers.list.count)
                gt_vector_push(&layers.list, (gt_measure){name,
                                                          name,
                                                          false,
                                                          {rows[0].count ? 0 : GT_NONE,
                                                           rows[1].count ? 0 : GT_NONE}});
            int64_t *bytes = &layers.list.items[number - 1].values[side];
            *bytes = row->bytes == GT_NONE ? GT_NONE : gt_sum(*bytes, row->bytes);
        }
    }
    gt_rows_free(&rows[0]);
    gt_rows_free(&rows[1]);
    return layers;
}

static void free_layers(layer_measures *layers)
{
    gt_vector_free(&layers->list);
    gt_intern_free(&layers->names);
}

gt_measure gt_comparison_headline(const gt_analysis *before, const gt_analysis *after)
{
    const gt_summary_row *a = before->summary, *b = after->summary;
    if (gt_time_comparison_by_step(before, after))
        return (gt_measure){"The median step", "step_ns", true, {a->step_ns, b->step_ns}};
    return (gt_measure){"The run", "duration_ns", true, {a->duration_ns, b->duration_ns}};
}

char *gt_measure_change(const gt_measure *one)
{
    int64_t before = one->values[0], after = one->values[1];
    if (before < 0 || after < 0 || before == after)
        return gt_strdup("");
    gt_text text = {0};
    gt_text_add(&text, "%s %s",
                (one->is_time ? gt_units_time : gt_units_bytes)(llabs(after - before)).text,
                after < before ? "less" : "more");
    if (before > 0)
        gt_text_add(&text, " (%s)", GT_PERCENT(llabs(after - before), before));
    return gt_text_take(&text);
}

static void print_measure(const gt_measure *one, int indent, gt_printer *printer)
{
    gt_figure (*spell)(int64_t) = one->is_time ? gt_units_time : gt_units_bytes;
    int64_t before = one->values[0], after = one->values[1];
    if (before <= 0 && after <= 0)
        return;
    gt_print(printer, "  %*s%-*s %12s -> %12s", indent, "", 20 - indent, one->label,
             spell(before).text, spell(after).text);
    char *change = gt_measure_change(one);
    gt_print(printer, "%s%s\n", before > 0 && *change ? "   " : "", before > 0 ? change : "");
    free(change);
}

static void print_state(const char *prefix, const gt_finding_row *finding, gt_printer *printer)
{
    char *chain = gt_report_chain(finding), *costs = gt_report_costs(finding, true);
    gt_print_paragraph(printer, 4, GT_STYLE_FAINT, "%s%s%s%s%s%s", prefix, chain,
                       *chain && *costs ? "; " : "", costs, finding->bytes > 0 ? "; " : "",
                       finding->bytes > 0 ? GT_BYTES(finding->bytes) : "");
    free(costs);
    free(chain);
}

static void print_pair(const gt_finding_pair *one, gt_printer *printer)
{
    const gt_finding_row *finding = one->after ? one->after : one->before;
    char *site = gt_report_site(finding);
    gt_print(printer, "  %s%s%s [%s]\n", site ? site : "", site ? ": " : "",
             finding->title ? finding->title : "", finding->kind ? finding->kind : "");
    free(site);
    if (one->outcome == GT_OUTCOME_CHANGED)
        print_state("was ", one->before, printer);
    print_state(one->outcome == GT_OUTCOME_CHANGED ? "now " : "", finding, printer);
    if (one->doubt)
        gt_print_paragraph(printer, 4, GT_STYLE_FAINT, "%s", one->doubt);
}

static bool is_incomplete(const gt_analysis *analysis)
{
    char *reason = gt_coverage_incomplete(analysis->trace);
    bool has_reason = reason != NULL;
    free(reason);
    return has_reason;
}

const char *gt_comparison_doubt(const gt_analysis *before, const gt_analysis *after)
{
    static const char *const needs[] = {"gpu_ops", "stacks", "allocations"};
    if (is_incomplete(before) || is_incomplete(after))
        return "A trace is incomplete, so its findings and totals may fall short.";
    for (size_t i = 0; i < GT_COUNT(needs); i++)
        if (gt_trace_recorded(before->trace, needs[i]) != gt_trace_recorded(after->trace, needs[i]))
            return "The traces were not recorded in the same way, so their findings may differ for "
                   "that reason alone.";
    return NULL;
}

void gt_comparison_text(const gt_analysis *before, const gt_analysis *after, gt_printer *printer)
{
    static const char *const headings[] = {"Fixed:", "New:", "Changed:", "Unknown:"};
    gt_finding_pairs pairs = gt_finding_pairs_of(before, after);
    char *counts = gt_finding_pairs_counts(&pairs);
    gt_print_styled(printer,
                    gt_finding_pairs_count(&pairs, GT_OUTCOME_UNKNOWN) ? GT_STYLE_PROBLEM
                                                                       : GT_STYLE_STRONG,
                    "%s -> %s: %s\n", gt_path_base(before->trace->name),
                    gt_path_base(after->trace->name), counts);
    free(counts);
    gt_measure measures[GT_MEASURES];
    gt_comparison_measures(before, after, measures);
    for (size_t i = 0; i < GT_MEASURES; i++)
        print_measure(&measures[i], 0, printer);
    layer_measures layers = take_layers(before, after);
    for (size_t i = 0; i < layers.list.count; i++) {
        const gt_measure *layer = &layers.list.items[i];
        if (layer->values[0] != layer->values[1] &&
            gt_min(layer->values[0], layer->values[1]) != GT_NONE)
            print_measure(layer, 2, printer);
    }
    free_layers(&layers);
    for (gt_outcome wanted = GT_OUTCOME_FIXED; wanted < GT_OUTCOME_UNCHANGED; wanted++) {
        if (gt_finding_pairs_count(&pairs, wanted))
            gt_print_styled(printer,
                            wanted == GT_OUTCOME_FIXED ? GT_STYLE_ADVICE : GT_STYLE_PROBLEM,
                            "\n%s\n", headings[wanted]);
        for (size_t i = 0; i < pairs.count; i++)
            if (pairs.items[i].outcome == wanted)
                print_pair(&pairs.items[i], printer);
    }
    gt_time_comparison_text(before, after, printer);
    if (gt_comparison_doubt(before, after))
        gt_print(printer, "\n%s\n", gt_comparison_doubt(before, after));
    gt_finding_pairs_free(&pairs);
}

static void write_finding(const char *key, const gt_finding_row *finding, gt_json *json)
{
    gt_json_begin_object(json, key);
    gt_report_finding_json(finding, json);
    gt_json_end_object(json);
}

static void write_pair(const gt_finding_pair *one, gt_json *json)
{
    if (one->outcome == GT_OUTCOME_UNKNOWN) {
        gt_json_begin_object(json, NULL);
        write_finding(one->before ? "before" : "after", one->before ? one->before : one->after,
                      json);
        gt_json_string(json, "reason", one->doubt);
        gt_json_end_object(json);
        return;
    }
    if (one->before == NULL || one->after == NULL) {
        write_finding(NULL, one->before ? one->before : one->after, json);
        return;
    }
    gt_json_begin_object(json, NULL);
    write_finding("before", one->before, json);
    write_finding("after", one->after, json);
    gt_json_end_object(json);
}

void gt_comparison_json(const gt_analysis *before, const gt_analysis *after, gt_json *json)
{
    gt_finding_pairs pairs = gt_finding_pairs_of(before, after);
    gt_measure measures[GT_MEASURES];
    gt_comparison_measures(before, after, measures);
    gt_json_begin_object(json, NULL);
    layer_measures layers = take_layers(before, after);
    gt_json_number(json, "format", GT_REPORT_FORMAT);
    for (int side = 0; side < 2; side++) {
        gt_json_begin_object(json, side ? "after" : "before");
        gt_json_string(json, "file", (side ? after : before)->trace->name);
        for (size_t i = 0; i < GT_MEASURES; i++)
            gt_json_number(json, measures[i].key, measures[i].values[side]);
        gt_json_begin_object(json, "layers");
        for (size_t i = 0; i < layers.list.count; i++)
            gt_json_number(json, layers.list.items[i].key, layers.list.items[i].values[side]);
        gt_json_end_object(json);
        gt_json_end_object(json);
    }
    free_layers(&layers);
    for (gt_outcome wanted = GT_OUTCOME_FIXED; wanted < GT_OUTCOMES; wanted++) {
        gt_json_begin_array(json, gt_outcome_names[wanted]);
        for (size_t i = 0; i < pairs.count; i++)
            if (pairs.items[i].outcome == wanted)
                write_pair(&pairs.items[i], json);
        gt_json_end_array(json);
    }
    gt_time_comparison_json(before, after, json);
    gt_json_string(json, "note", gt_comparison_doubt(before, after));
    gt_json_end_object(json);
    gt_finding_pairs_free(&pairs);
}
