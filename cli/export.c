/* gputrace export */
#include <errno.h>
#include <string.h>

#include "analyzer/export/export.h"
#include "cli/reading.h"
#include "common/output.h"
#include "common/text.h"

typedef struct {
    bool folded;
    gt_flame_weight weight;
} export_form;

static const gt_option options[] = {
    {"format", 0, "perfetto|folded", "a timeline, or stacks for a flame graph"},
    {"weight", 0, "blocked|gpu|starved|peak|host",
     "for folded: what a stack weighs; blocked by default"},
    {"output", 'o', "FILE", "where to write it; .gz compresses it, and - is the standard output"},
    {"force", 'f', NULL, "replace that file if it exists"},
    {0},
};

static bool choose_form(const gt_arguments *arguments, export_form *form, gt_error *error)
{
    const char *format = gt_arguments_value(arguments, "format");
    const char *weight = gt_arguments_value(arguments, "weight");
    *form = (export_form){gt_text_equal(format, "folded"), 0};
    while (form->weight < GT_FLAME_WEIGHTS &&
           !gt_text_equal(gt_flame_scales[form->weight].option, weight ? weight : "blocked"))
        form->weight++;
    if (!form->folded && !gt_text_equal(format, "perfetto"))
        return gt_error_set(error, "export needs --format perfetto or --format folded");
    if (weight && !form->folded)
        return gt_error_set(error, "--weight is for --format folded");
    if (form->weight == GT_FLAME_WEIGHTS)
        return gt_error_set(error, "--weight is gpu, starved, blocked, peak or host, not \"%s\"",
                            weight);
    return gt_arguments_value(arguments, "output") ||
           gt_error_set(error, "export needs -o FILE, or -o - for the standard output");
}

static bool write_to(FILE *out, const gt_arguments *arguments, export_form form, gt_error *error)
{
    gt_options reading = gt_reading_options_new(arguments);
    gt_progress progress = gt_progress_terminal();
    gt_analysis *analysis = gt_reading_open(arguments, 0, &reading, error);
    bool ok = analysis && (form.folded ? gt_export_folded(analysis, form.weight, out, error)
                                       : gt_export_perfetto(analysis, out, &progress, error));
    gt_analysis_close(analysis);
    gt_reading_options_free(&reading);
    return ok;
}

static bool write_file(const gt_output *output, const gt_arguments *arguments, export_form form,
                       gt_error *error)
{
    FILE *out = fopen(output->temporary, "we");
    if (out == NULL)
        return gt_error_set(error, "cannot write %s: %s", output->path, strerror(errno));
    bool ok = write_to(out, arguments, form, error), failed = ferror(out);
    if ((fclose(out) != 0 || failed) && ok)
        return gt_error_set(error, "cannot write %s: %s", output->path, strerror(errno));
    return ok;
}

static bool write_output(const gt_arguments *arguments, export_form form, gt_error *error)
{
    const char *path = gt_arguments_value(arguments, "output");
    if (strcmp(path, "-") == 0)
        return write_to(stdout, arguments, form, error);
    gt_output output;
    return gt_output_begin(&output, path, arguments->operands[0],
                           gt_arguments_value(arguments, "force") != NULL, error) &&
           gt_output_end(&output, write_file(&output, arguments, form, error), error);
}

static int run(const gt_arguments *arguments)
{
    gt_error error;
    export_form form;
    return choose_form(arguments, &form, &error) && write_output(arguments, form, &error)
               ? GT_EXIT_DONE
               : gt_command_fail(&error);
}

const gt_command gt_command_export = {
    .name = "export",
    .operands = "--format FORMAT -o OUT FILE",
    .summary = "write a trace for Perfetto, or as folded stacks",
    .description =
        "perfetto is JSON for ui.perfetto.dev, with the findings, each thread's waits and "
        "samples,\n"
        "and arrows from launches to GPU work and from that work to what waited for it. folded is\n"
        "the input of flame graph tools: the stacks that waited, that launched the GPU's work, "
        "that\n"
        "starved the GPU, that own each GPU's peak, or that the host's threads were sampled in.",
    .options = {options, gt_reading_options},
    .fewest_operands = 1,
    .most_operands = 1,
    .run = run,
};
