/* gputrace top */
#include <string.h>

#include "analyzer/report/phrases.h"
#include "analyzer/report/report.h"
#include "analyzer/report/top.h"
#include "cli/reading.h"
#include "common/units.h"

enum {
    DEFAULT_ROWS = 20
};

static const gt_option options[] = {
    {"by", 0, "line|operator|module|kernel", "what to sum by; the default is line"},
    {"host", 0, NULL, "the samples of the CPU's threads, by line and state"},
    {"top", 0, "N", "list the first N rows, and not 20"},
    {"range", 0, "NAME", "count only what happens inside ranges of this name"},
    {"json", 0, NULL, "write JSON, with every row unless --top is given"},
    {0},
};

static const char *const keys[] = {[GT_TOP_LINE] = "line",
                                   [GT_TOP_OPERATOR] = "operator",
                                   [GT_TOP_MODULE] = "module",
                                   [GT_TOP_KERNEL] = "kernel"};

static bool read_key(const gt_arguments *arguments, gt_top_key *key, gt_error *error)
{
    const char *word = gt_arguments_value(arguments, "by");
    size_t at = 0;
    while (word && at < GT_COUNT(keys) && strcmp(keys[at], word) != 0)
        at++;
    *key = (gt_top_key)at;
    if (at == GT_COUNT(keys))
        return gt_error_set(error, "--by takes line, operator, module or kernel, not \"%s\"", word);
    return *key == GT_TOP_LINE || !gt_arguments_value(arguments, "host") ||
           gt_error_set(error, "--host sums by line only");
}

static bool load(gt_top *top, const gt_analysis *analysis, bool of_host, gt_top_key key,
                 gt_error *error)
{
    const gt_trace *trace = analysis->trace;
    if (of_host && !gt_trace_recorded(trace, "host_samples"))
        return gt_error_set(error, "%s has no samples of the CPU; `gputrace record` takes them",
                            trace->name);
    if (!of_host && (trace->light || !gt_trace_recorded(trace, "gpu_ops")))
        return gt_error_set(error, "%s holds no GPU work%s", trace->name,
                            trace->light ? "; record without --light"
                            : gt_trace_recorded(trace, "host_samples")
                                ? "; --host shows its samples"
                                : "");
    return of_host ? gt_top_of_host(top, analysis, error)
                   : gt_top_of_gpu(top, analysis, key, error);
}

static void print_text(const gt_top *top, const gt_analysis *analysis, int64_t most)
{
    const gt_summary_row *summary = analysis->summary;
    gt_printer printer = gt_printer_for(stdout);
    bool by_step = gt_report_by_step(summary);
    gt_print_styled(&printer, GT_STYLE_STRONG, "%s time by %s: %s%s\n",
                    top->of_host ? "Host threads'" : "GPU", keys[top->key],
                    GT_TIME(top->total_ns / (by_step ? summary->window_steps : 1)),
                    by_step ? " a step" : "");
    gt_top_print(top, summary, most, &printer);
    int64_t rest_ns = 0, rest = (int64_t)top->entries.count - most;
    for (size_t i = (size_t)most; i < top->entries.count; i++)
        rest_ns += top->entries.items[i].row.ns;
    if (rest > 0)
        gt_print(&printer, "%s more row%s with %s: --top N lists more.\n", GT_NUMBER(rest),
                 GT_PLURAL(rest), GT_PERCENT(rest_ns, top->total_ns));
}

static void print_json(const gt_top *top, int64_t most)
{
    gt_json *json = gt_json_open(stdout, true);
    gt_json_begin_object(json, NULL);
    gt_json_number(json, "format", GT_REPORT_FORMAT);
    gt_json_string(json, "by", keys[top->key]);
    gt_json_number(json, "total_ns", top->total_ns);
    gt_top_json(top, "rows", most, json);
    gt_json_end_object(json);
    gt_json_close(json);
}

static int run(const gt_arguments *arguments)
{
    gt_error error;
    gt_top_key key;
    gt_top top = {0};
    bool as_json = gt_arguments_value(arguments, "json");
    int64_t most = as_json ? INT64_MAX : DEFAULT_ROWS;
    gt_options chosen = gt_reading_options_new(arguments);
    gt_analysis *analysis =
        read_key(arguments, &key, &error) && gt_arguments_number(arguments, "top", 1, &most, &error)
            ? gt_reading_open(arguments, 0, &chosen, &error)
            : NULL;
    bool ok = analysis && load(&top, analysis, gt_arguments_value(arguments, "host"), key, &error);
    if (ok && as_json)
        print_json(&top, most);
    else if (ok)
        print_text(&top, analysis, most);
    gt_top_free(&top);
    gt_analysis_close(analysis);
    gt_reading_options_free(&chosen);
    return ok ? GT_EXIT_DONE : gt_command_fail(&error);
}

const gt_command gt_command_top = {
    .name = "top",
    .operands = "[FILE]",
    .summary = "list where the GPU's time goes, or the CPU's",
    .description = "It covers the steps after warm-up, with the backward pass apart. Beside a line "
                   "stands\nits costliest kernel.",
    .options = {options, gt_reading_options},
    .most_operands = 1,
    .run = run,
};
