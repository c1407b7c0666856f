/* `gputrace recover`. */
#include "collector/record/recover.h"

#include <signal.h>

#include "cli/command.h"
#include "collector/record/compression.h"
#include "collector/record/summary.h"
#include "common/text.h"

static int run(const gt_arguments *arguments)
{
    int status = GT_EXIT_DONE;
    signal(SIGXFSZ, SIG_IGN);
    for (char **path = arguments->operands; *path; path++) {
        gt_error error;
        bool was_finished;
        if (!gt_recover(*path, &was_finished, &error)) {
            status = gt_command_fail(&error);
            continue;
        }
        if (was_finished)
            gt_warn("%s is finished already", *path);
        else
            gt_summary_print(*path, true);
        gt_compression_apply(*path, false, NULL);
    }
    return status;
}

const gt_command gt_command_recover = {
    .name = "recover",
    .operands = "FILE...",
    .summary = "finish a trace whose recorder was killed",
    .description =
        "Finishes a trace whose recorder was killed, and removes its scratch files. Run it on the\n"
        "machine that recorded, with FILE-wal still beside FILE: the last records are there.\n"
        "A FILE whose name ends in .gz is then gzipped.",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
