/* `gputrace record`. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/command.h"
#include "collector/record/recorder.h"
#include "common/path.h"

static const gt_option options[] = {
    {"output", 'o', "FILE", "the trace (default APP.gputrace); %p is the pid, %h host, %r rank"},
    {"force", 'f', NULL, "replace an existing trace"},
    {"light", 0, NULL, "only calls that can wait, memory and ranges; no kernels"},
    {"delay", 0, "TIME", "start capturing this long after the launch: 30, 500ms, 2m"},
    {"duration", 0, "TIME", "capture for this long; the program runs on"},
    {"capture-range", 0, "NAME", "capture while an NVTX range of this name is open"},
    {"capture-profiler-api", 0, NULL, "capture from cudaProfilerStart to cudaProfilerStop"},
    {"max-size", 0, "SIZE", "stop recording before the trace is this large: 500M, 2G"},
    {"graphs", 0, "whole|nodes", "trace a CUDA graph as one operation, or each node (the default)"},
    {"pools", 0, NULL, "record the inside of CuPy's memory pool, as well as PyTorch's"},
    {"no-pools", 0, NULL, "record the inside of neither"},
    {"managed", 0, NULL, "count managed-memory traffic from the start, as __managed__ needs"},
    {"no-managed", 0, NULL, "never count it"},
    {"all-calls", 0, NULL, "trivial calls too, such as cudaGetDevice"},
    {"no-samples", 0, NULL, "do not sample what the program's threads do on the host"},
    {"quiet", 'q', NULL, "say nothing unless there is a problem"},
    {0},
};

typedef struct {
    const char *suffix;
    double factor;
} unit_suffix;

typedef struct {
    unit_suffix units[16];
    double least, most;
    const char *example;
} quantity;

#define KIB 1024.0
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)

static const quantity times = {
    {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"m", 6e10}, {"min", 6e10}, {"h", 3.6e12}},
    0,
    1e17,
    "a time, such as 30 (seconds), 500ms, 2m or 1h"};
static const quantity sizes = {{{"", 1},
                                {"K", KIB},
                                {"KB", KIB},
                                {"KiB", KIB},
                                {"M", MIB},
                                {"MB", MIB},
                                {"MiB", MIB},
                                {"G", GIB},
                                {"GB", GIB},
                                {"GiB", GIB}},
                               MIB,
                               1e18,
                               "a size of 1M or more, such as 500M or 2G"};

static bool read_quantity(const gt_arguments *arguments, const char *name, const quantity *kind,
                          int64_t *result, gt_error *error)
{
    const char *text = gt_arguments_value(arguments, name);
    if (text == NULL)
        return true;
    char *suffix;
    double number = strtod(text, &suffix);
    for (const unit_suffix *at = kind->units; at->suffix && suffix != text; at++) {
        double value = number * at->factor;
        if (strcasecmp(suffix, at->suffix) == 0 && value >= kind->least && value <= kind->most) {
            *result = (int64_t)value;
            return true;
        }
    }
    return gt_error_set(error, "--%s needs %s, not \"%s\"", name, kind->example, text);
}

static bool read_switch(const gt_arguments *arguments, const char *off_name, const char **result,
                        gt_error *error)
{
    const char *on_name = off_name + strlen("no-");
    bool on = gt_arguments_value(arguments, on_name), off = gt_arguments_value(arguments, off_name);
    *result = on ? "1" : off ? "0" : NULL;
    return !(on && off) || gt_error_set(error, "give --%s or --%s, not both", on_name, off_name);
}

static bool check(const gt_arguments *arguments, const gt_record_options *chosen, gt_error *error)
{
    if (chosen->output && *chosen->output == '\0')
        return gt_error_set(error, "-o needs a file name");
    if (gt_path_is_standard(chosen->output))
        return gt_error_set(error,
                            "record needs a file, since the standard output is the program's; "
                            "afterwards, `gputrace import TRACE -o -` writes the trace there");
    if (chosen->range && *chosen->range == '\0')
        return gt_error_set(error, "--capture-range needs the name of an NVTX range");
    if (chosen->graphs && strcmp(chosen->graphs, "whole") != 0 &&
        strcmp(chosen->graphs, "nodes") != 0)
        return gt_error_set(error, "--graphs needs whole or nodes, not \"%s\"", chosen->graphs);
    if (gt_arguments_value(arguments, "duration") && chosen->duration_ns == 0)
        return gt_error_set(error, "--duration needs a time above 0");
    return true;
}

static int run(const gt_arguments *arguments)
{
    gt_record_options chosen = {
        .command = arguments->operands,
        .output = gt_arguments_value(arguments, "output"),
        .replace = gt_arguments_value(arguments, "force"),
        .light = gt_arguments_value(arguments, "light"),
        .all_calls = gt_arguments_value(arguments, "all-calls"),
        .no_samples = gt_arguments_value(arguments, "no-samples"),
        .quiet = gt_arguments_value(arguments, "quiet"),
        .graphs = gt_arguments_value(arguments, "graphs"),
        .range = gt_arguments_value(arguments, "capture-range"),
        .profiler_api = gt_arguments_value(arguments, "capture-profiler-api"),
    };
    gt_error error;
    if (!read_quantity(arguments, "delay", &times, &chosen.delay_ns, &error) ||
        !read_quantity(arguments, "duration", &times, &chosen.duration_ns, &error) ||
        !read_quantity(arguments, "max-size", &sizes, &chosen.size_limit, &error) ||
        !read_switch(arguments, "no-pools", &chosen.pools, &error) ||
        !read_switch(arguments, "no-managed", &chosen.managed, &error) ||
        !check(arguments, &chosen, &error))
        return gt_command_fail(&error);
    return gt_record(&chosen);
}

const gt_command gt_command_record = {
    .name = "record",
    .operands = "[--] APP [ARG...]",
    .summary = "run a CUDA program and trace it",
    .description =
        "Runs APP unchanged, and traces it and its child processes into one file. Input, output,\n"
        "signals and the exit status are APP's own. The trace can be analyzed while it grows.\n"
        "Allocations and contexts are recorded outside a capture window too, so peaks stay true.\n"
        "A trace whose name ends in .gz is recorded plain, and gzipped when the recording ends.",
    .options = {options},
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .operands_end_options = true,
    .run = run,
};
