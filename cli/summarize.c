/* `gputrace summarize`. */
#include <stdlib.h>
#include <unistd.h>

#include "analyzer/session/summary_file.h"
#include "cli/reading.h"
#include "collector/record/destination.h"
#include "common/alloc.h"
#include "common/output.h"
#include "common/text.h"
#include "schemas/wire_variables.h"

static const gt_option options[] = {
    {"output", 'o', "OUT", "the summary to write"},
    {"force", 'f', NULL, "replace an existing file"},
    {"range", 0, "NAME", "count only what happens inside ranges of this name"},
    {0},
};

/* The caller frees the name. */
static char *fill_in(const char *pattern, int64_t rank, gt_error *error)
{
    if (rank != GT_NONE || !gt_text_contains(pattern, "%r"))
        return gt_destination_name(pattern, getpid(), rank, error);
    gt_error_set(error, "%s needs a rank for %%r; start summarize with srun, mpirun or torchrun",
                 pattern);
    return NULL;
}

static bool write_summary(const gt_analysis *analysis, const gt_arguments *arguments,
                          const char *input, int64_t rank, gt_error *error)
{
    char *path = fill_in(gt_arguments_value(arguments, "output"),
                         gt_or(gt_analysis_rank(analysis), rank), error);
    gt_output output;
    bool ok = path && gt_command_may_write_trace(path, error) &&
              gt_output_begin(&output, path, input, gt_arguments_value(arguments, "force"), error);
    if (ok) {
        ok = gt_summary_file_write(analysis, output.temporary, !gt_text_ends(path, ".gz"), error);
        ok = gt_output_end(&output, ok, error);
    }
    free(path);
    return ok;
}

static int run(const gt_arguments *arguments)
{
    const char *file = arguments->operands[0], *out = gt_arguments_value(arguments, "output");
    gt_error error;
    if (out == NULL || *out == '\0') {
        gt_error_set(&error, "summarize writes a file; name it with -o OUT");
        return gt_command_fail(&error);
    }
    int64_t rank = gt_wire_rank() ? strtoll(gt_wire_rank(), NULL, 10) : GT_NONE;
    char *input = access(file, F_OK) == 0 ? gt_strdup(file) : fill_in(file, rank, &error);
    gt_options chosen = gt_reading_options_new(arguments);
    gt_progress progress = gt_progress_terminal();
    gt_analysis *analysis =
        input ? gt_analysis_open(input, &chosen, rank == GT_NONE ? &progress : NULL, &error) : NULL;
    bool ok = analysis && write_summary(analysis, arguments, input, rank, &error);
    gt_analysis_close(analysis);
    gt_reading_options_free(&chosen);
    free(input);
    return ok ? GT_EXIT_DONE : gt_command_fail(&error);
}

const gt_command gt_command_summarize = {
    .name = "summarize",
    .operands = "FILE -o OUT",
    .summary = "reduce one rank's trace to a small file that analyze takes in its place",
    .description =
        "Run it where each trace lies, and give the summaries to `gputrace analyze` with the\n"
        "same options. In FILE and OUT, %r is the rank and %h the host, so that under srun or\n"
        "mpirun each rank takes its own trace.",
    .options = {options, gt_reading_options},
    .fewest_operands = 1,
    .most_operands = 1,
    .run = run,
};
