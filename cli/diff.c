/* gputrace diff */
#include "analyzer/report/comparison.h"
#include "cli/reading.h"

static const gt_option options[] = {
    {"json", 0, NULL, "write JSON"},
    {"range", 0, "NAME", "compare only what happens inside ranges of this name"},
    {0},
};

static int run(const gt_arguments *arguments)
{
    gt_error error;
    gt_options chosen = gt_reading_options_new(arguments);
    gt_analysis *before = gt_reading_open(arguments, 0, &chosen, &error);
    gt_analysis *after = before ? gt_reading_open(arguments, 1, &chosen, &error) : NULL;
    int status = after ? GT_EXIT_DONE : gt_command_fail(&error);
    if (after && gt_arguments_value(arguments, "json")) {
        gt_json *json = gt_json_open(stdout, true);
        gt_comparison_json(before, after, json);
        gt_json_close(json);
    } else if (after) {
        gt_printer printer = gt_printer_for(stdout);
        gt_comparison_text(before, after, &printer);
    }
    gt_analysis_close(after);
    gt_analysis_close(before);
    gt_reading_options_free(&chosen);
    return status;
}

const gt_command gt_command_diff = {
    .name = "diff",
    .operands = "BEFORE AFTER",
    .summary = "say what a change fixed, added and saved",
    .description = "Findings are matched by kind, function and call, so lines may move.",
    .options = {options, gt_reading_options},
    .fewest_operands = 2,
    .most_operands = 2,
    .run = run,
};
