/* gputrace graph */
#include <string.h>
#include <strings.h>

#include "analyzer/report/graph.h"
#include "cli/reading.h"
#include "common/output.h"
#include "common/path.h"
#include "common/text.h"

enum {
    PNG_DPI = 144
};

static const gt_option options[] = {
    {"finding", 0, "N", "the chain behind the finding of this number (the default is 1)"},
    {"memory", 0, NULL, "the call graph that owns each GPU's memory peak"},
    {"output", 'o', "OUT", "the file to write: .svg, .png, .pdf or .dot; - prints DOT"},
    {"force", 'f', NULL, "replace OUT if it exists"},
    {"range", 0, "NAME", "take the findings and the peak that `analyze --range NAME` has"},
    {0},
};

static const char *format_of(const char *path, gt_error *error)
{
    static const char *const formats[] = {".svg", ".png", ".pdf", ".dot"};
    if (gt_path_is_standard(path))
        return "dot";
    size_t length = path ? strlen(path) - (gt_text_ends(path, ".gz") ? 3 : 0) : 0;
    for (size_t i = 0; length >= 4 && i < GT_COUNT(formats); i++)
        if (strncasecmp(path + length - 4, formats[i], 4) == 0)
            return formats[i] + 1;
    gt_error_set(error, "give -o a file that ends in .svg, .png, .pdf or .dot");
    return NULL;
}

static bool write_graph(const char *dot, const char *format, gt_output *output, gt_error *error)
{
    if (strcmp(format, "dot") == 0)
        return gt_output_write(output, dot, strlen(dot), error);
    char *bytes;
    size_t size;
    bool ok = gt_graph_render(dot, format, strcmp(format, "png") == 0 ? PNG_DPI : 0, &bytes, &size,
                              error) &&
              gt_output_write(output, bytes, size, error);
    free(bytes);
    return ok;
}

static bool draw(const gt_arguments *arguments, const gt_options *chosen, gt_error *error)
{
    int64_t rank = 1;
    const char *path = gt_arguments_value(arguments, "output"), *format = format_of(path, error);
    bool memory = gt_arguments_value(arguments, "memory");
    if (memory && gt_arguments_value(arguments, "finding"))
        return gt_error_set(error, "give --finding or --memory, not both");
    gt_output output;
    if (format == NULL || !gt_arguments_number(arguments, "finding", 1, &rank, error) ||
        !gt_output_begin(&output, path, arguments->operands[0],
                         gt_arguments_value(arguments, "force"), error))
        return false;
    gt_analysis *analysis = gt_reading_open(arguments, 0, chosen, error);
    char *dot = !analysis ? NULL
                : memory  ? gt_graph_memory(analysis, GT_GRAPH_LIGHT, error)
                          : gt_graph_finding(analysis, rank, GT_GRAPH_LIGHT, error);
    bool ok = gt_output_end(&output, dot && write_graph(dot, format, &output, error), error);
    free(dot);
    gt_analysis_close(analysis);
    return ok;
}

static int run(const gt_arguments *arguments)
{
    gt_error error;
    gt_options chosen = gt_reading_options_new(arguments);
    bool ok = draw(arguments, &chosen, &error);
    gt_reading_options_free(&chosen);
    return ok ? GT_EXIT_DONE : gt_command_fail(&error);
}

const gt_command gt_command_graph = {
    .name = "graph",
    .operands = "-o OUT [FILE]",
    .summary = "draw the chain behind a finding, or the calls that own the memory peak",
    .options = {options, gt_reading_options},
    .most_operands = 1,
    .run = run,
};
