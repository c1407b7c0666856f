/* `gputrace scrub`. */
#include "analyzer/scrub/scrub.h"

#include <stdlib.h>

#include "analyzer/import/import.h"
#include "cli/command.h"
#include "common/output.h"
#include "common/path.h"
#include "common/text.h"
#include "store/database.h"

static const gt_option options[] = {
    {"output", 'o', "OUT", "the copy to write; .gz compresses it, and - is the standard output"},
    {"force", 'f', NULL, "replace an existing file"},
    {0},
};

static int run(const gt_arguments *arguments)
{
    const char *input = arguments->operands[0], *path = gt_arguments_value(arguments, "output");
    gt_error error;
    gt_output output;
    if (path == NULL || *path == '\0') {
        gt_error_set(&error, "scrub writes a copy; name it with -o OUT");
        return gt_command_fail(&error);
    }
    if (!gt_command_may_write_trace(path, &error) ||
        !gt_output_begin(&output, path, input, gt_arguments_value(arguments, "force"), &error))
        return gt_command_fail(&error);
    gt_progress progress = gt_progress_terminal();
    gt_trace *trace = gt_import_open(input, &progress, &error);
    char *remains = NULL;
    bool written = trace && gt_scrub(trace, output.temporary, &progress, &remains, &error);
    gt_trace_close(trace);
    written = gt_output_end(&output, written, &error);
    if (written && !gt_path_is_standard(path))
        gt_database_remove_logs(path);
    if (written && remains)
        gt_warn("functions and source files keep their names, and a user's or host's name is part "
                "of this one: %s",
                remains);
    free(remains);
    return written ? GT_EXIT_DONE : gt_command_fail(&error);
}

const gt_command gt_command_scrub = {
    .name = "scrub",
    .operands = "FILE -o OUT",
    .summary = "copy a trace without host, user and directory names",
    .description =
        "Writes a copy that is fit for a public bug report: without host, user and directory\n"
        "names, the command's arguments or other processes' names. Functions and source\n"
        "files keep theirs, so the findings are the same. `gputrace analyze --source-dir DIR`\n"
        "finds the sources again.",
    .options = {options},
    .fewest_operands = 1,
    .most_operands = 1,
    .run = run,
};
