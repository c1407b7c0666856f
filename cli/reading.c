#include "cli/reading.h"

#include <glob.h>
#include <sys/stat.h>

#include "common/alloc.h"

const gt_option gt_reading_options[] = {
    {"user-code", 0, "PATH", "count sources and modules under PATH as yours; may be repeated"},
    {"library", 0, "PATH", "count those under PATH as a library's; may be repeated"},
    {"step", 0, "NAME", "the range that marks each iteration"},
    {"collective", 0, "NAME", "kernels with NAME in theirs wait for other ranks; may be repeated"},
    {0},
};

static gt_path_list paths_of(const gt_arguments *arguments, const char *name)
{
    gt_path_list list = {0};
    size_t position = 0;
    for (const gt_given_option *given; (given = gt_arguments_next(arguments, name, &position));)
        gt_vector_push(&list, given->values[0]);
    return list;
}

gt_options gt_reading_options_new(const gt_arguments *arguments)
{
    gt_options options = {.range = gt_arguments_value(arguments, "range"),
                          .step = gt_arguments_value(arguments, "step"),
                          .user_code = paths_of(arguments, "user-code"),
                          .libraries = paths_of(arguments, "library"),
                          .collectives = paths_of(arguments, "collective")};
    size_t position = 0;
    for (const gt_given_option *given;
         (given = gt_arguments_next(arguments, "between", &position));) {
        options.between[0] = given->values[0];
        options.between[1] = given->values[1];
    }
    return options;
}

void gt_reading_options_free(gt_options *options)
{
    gt_vector_free(&options->user_code);
    gt_vector_free(&options->libraries);
    gt_vector_free(&options->collectives);
}

char *gt_reading_path(const gt_arguments *arguments, size_t index, gt_error *error)
{
    if (index < arguments->operand_count)
        return gt_strdup(arguments->operands[index]);
    glob_t found = {0};
    const char *newest = NULL;
    int64_t newest_ns = GT_NONE;
    glob("*.gputrace", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat file;
        if (stat(found.gl_pathv[i], &file) != 0 || !S_ISREG(file.st_mode))
            continue;
        int64_t changed_ns =
            gt_min(file.st_mtim.tv_sec, INT32_MAX * 4L) * 1000000000 + file.st_mtim.tv_nsec;
        if (changed_ns > newest_ns) {
            newest_ns = changed_ns;
            newest = found.gl_pathv[i];
        }
    }
    char *path = gt_strdup(newest);
    globfree(&found);
    if (path == NULL)
        gt_error_set(error, "there is no .gputrace file in this folder; name a trace, or make one "
                            "with `gputrace record ./app`");
    return path;
}

gt_analysis *gt_reading_open(const gt_arguments *arguments, size_t index, const gt_options *options,
                             gt_error *error)
{
    char *path = gt_reading_path(arguments, index, error);
    gt_progress progress = gt_progress_terminal();
    gt_analysis *analysis = path ? gt_analysis_open(path, options, &progress, error) : NULL;
    free(path);
    return analysis;
}
