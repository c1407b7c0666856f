/* `gputrace doctor`. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/command.h"
#include "collector/record/machine.h"
#include "collector/record/sampling/methods.h"

static const struct {
    const char *name;
    bool (*check)(gt_text *found, gt_error *error);
    bool is_needed;
} checks[] = {
    {"collector", gt_machine_collector, true}, {"driver", gt_machine_driver, true},
    {"GPUs", gt_machine_gpus, true},           {"CUPTI", gt_machine_cupti, true},
    {"NVML", gt_machine_nvml, false},          {"scratch", gt_machine_scratch, true},
};

static const struct {
    const char *name, *found;
} sampling_checks[GT_METHOD_COUNT] = {
    [GT_METHOD_THREADS] = {"threads", "/proc lists them, so they can be sampled"},
    [GT_METHOD_TIMES] = {"schedstat", "samples tell running from waiting for a core"},
    [GT_METHOD_CALLS] = {"syscall", "samples tell why a thread is blocked"},
    [GT_METHOD_MEMORY] = {"memory", "samples have Python lines, and stacks of blocked threads"},
    [GT_METHOD_PERF] = {"perf", "samples have native stacks of running threads"},
};

static void print_check(const char *name, bool ok, const char *text)
{
    char *words = gt_text_printable(text, GT_ONE_LINE);
    printf("%-10s %-8s %s\n", name, ok ? "ok" : "PROBLEM", words);
    free(words);
}

static bool print_sampling(const gt_methods *methods)
{
    bool has_all = true;
    for (int i = 0; i < GT_METHOD_COUNT; i++) {
        print_check(sampling_checks[i].name, methods->works[i],
                    methods->works[i] ? sampling_checks[i].found : methods->problem[i].message);
        has_all &= methods->works[i];
    }
    return has_all;
}

static int run(const gt_arguments *arguments)
{
    (void)arguments;
    /* This forks, so it comes before CUDA starts its threads. */
    gt_methods methods;
    gt_methods_try_alone(&methods);
    bool can_record = true, has_all = true;
    for (size_t i = 0; i < GT_COUNT(checks); i++) {
        gt_text found = {0};
        gt_error error;
        bool ok = checks[i].check(&found, &error);
        print_check(checks[i].name, ok, ok ? gt_text_string(&found) : error.message);
        gt_text_free(&found);
        can_record &= ok || !checks[i].is_needed;
        has_all &= ok;
    }
    bool can_sample = print_sampling(&methods);
    if (has_all)
        puts("\nThis machine can record.");
    else if (can_record)
        puts("\nThis machine can record, but without the driver's figures for memory and power.");
    else
        puts("\nThis machine cannot record yet. Reading traces needs none of the above.");
    if (can_record && !can_sample)
        puts("Its samples of the host will lack what is named above.");
    return can_record ? GT_EXIT_DONE : GT_EXIT_CHECK_FAILED;
}

const gt_command gt_command_doctor = {
    .name = "doctor",
    .operands = "",
    .summary = "check the driver, CUPTI and NVML, and say what to install",
    .description = "Checks what `gputrace record` needs on this machine, and says how to get what\n"
                   "is missing. Exits with 1 if the machine cannot record.",
    .run = run,
};
