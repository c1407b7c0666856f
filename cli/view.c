/* The viewer is a program apart, so that a server needs no GTK. It parses its arguments with the
 * description here. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/reading.h"
#include "common/alloc.h"
#include "common/path.h"

static const gt_option options[] = {
    {"screenshot", 0, "OUT", "draw the timeline into OUT.png or OUT.svg; needs no display"},
    {"compare", 0, NULL, "take the two files as BEFORE and AFTER, and compare them"},
    {"page", 0, "NAME", "open on overview, timeline, tables, flame or ranks"},
    {"finding", 0, "N", "start at finding N, and not the top one"},
    {"what-if", 0, NULL, "also show the run replayed with that finding fixed"},
    {"theme", 0, "NAME", "light or dark (default: the desktop's; light for a picture)"},
    {"size", 0, "WIDTHxHEIGHT", "of the window or the picture, in pixels"},
    {"source-dir", 0, "DIR", "look for source files under DIR"},
    {0},
};

static int run(const gt_arguments *arguments)
{
    GT_VECTOR(char *) words = {0};
    gt_vector_push(&words, gt_path_installed("bin/gputrace-view"));
    for (size_t i = 0; i < arguments->option_count; i++) {
        const gt_given_option *given = &arguments->options[i];
        gt_vector_push(&words, gt_format("--%s%s%s", given->option->name,
                                         given->option->argument ? "=" : "", given->values[0]));
    }
    gt_vector_push(&words, gt_strdup("--"));
    for (size_t i = 0; i <= arguments->operand_count; i++)
        gt_vector_push(&words, gt_strdup(arguments->operands[i]));
    execv(words.items[0], words.items);
    if (errno == ENOENT)
        execvp("gputrace-view", words.items);
    gt_error error;
    if (errno == ENOENT)
        gt_error_set(&error, "the viewer, gputrace-view, is not installed here; it is built where "
                             "GTK 3 is (libgtk-3-dev). A trace stands alone, so you can also copy "
                             "it to a machine that has the viewer");
    else
        gt_error_set(&error, "cannot start %s: %s", words.items[0], strerror(errno));
    for (size_t i = 0; i < words.count; i++)
        free(words.items[i]);
    gt_vector_free(&words);
    return gt_command_fail(&error);
}

const gt_command gt_command_view = {
    .name = "view",
    .operands = "[FILE...]",
    .summary = "show the budget, the findings and the timeline in a window",
    .description =
        "Opens a window with an overview, an annotated timeline, tables and a flame graph.\n"
        "Several files are shown as one job. With --screenshot and no file, it draws the\n"
        "newest trace here. With --page or --compare, that takes the whole window, as PNG,\n"
        "and needs a display.",
    .options = {options, gt_reading_options},
    .most_operands = SIZE_MAX,
    .run = run,
};
