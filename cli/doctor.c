/* `gputrace doctor`. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/command.h"
#include "collector/record/machine.h"

static const struct {
    const char *name;
    bool (*check)(gt_text *found, gt_error *error);
    bool is_needed;
} checks[] = {
    {"collector", gt_machine_collector, true}, {"driver", gt_machine_driver, true},
    {"GPUs", gt_machine_gpus, true},           {"CUPTI", gt_machine_cupti, true},
    {"NVML", gt_machine_nvml, false},          {"scratch", gt_machine_scratch, true},
};

static int run(const gt_arguments *arguments)
{
    (void)arguments;
    bool can_record = true, has_all = true;
    for (size_t i = 0; i < GT_COUNT(checks); i++) {
        gt_text found = {0};
        gt_error error;
        bool ok = checks[i].check(&found, &error);
        char *words = gt_text_printable(ok ? gt_text_string(&found) : error.message, GT_ONE_LINE);
        printf("%-10s %-8s %s\n", checks[i].name, ok ? "ok" : "PROBLEM", words);
        free(words);
        gt_text_free(&found);
        can_record &= ok || !checks[i].is_needed;
        has_all &= ok;
    }
    if (has_all)
        puts("\nThis machine can record.");
    else if (can_record)
        puts("\nThis machine can record, but without the driver's figures for memory and power.");
    else
        puts("\nThis machine cannot record yet. Reading traces needs none of the above.");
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
