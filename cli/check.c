/* gputrace check */
#include <string.h>
#include <unistd.h>

#include "analyzer/check/breaches.h"
#include "analyzer/check/suggest.h"
#include "cli/reading.h"
#include "common/output.h"
#include "common/path.h"
#include "common/text.h"

static const char default_path[] = "gputrace.rules";

static const gt_option options[] = {
    {"rules", 0, "FILE", "the rules (the default is gputrace.rules)"},
    {"write-rules", 0, NULL, "write that file from this run, which then passes"},
    {"force", 'f', NULL, "let --write-rules, or --junit, replace any file"},
    {"junit", 0, "FILE", "also write the outcome as JUnit XML"},
    {0},
};

static bool write_file(const char *path, const char *input, bool replace, char *text,
                       gt_error *error)
{
    gt_output output;
    bool ok = text && gt_output_begin(&output, path, input, replace, error) &&
              gt_output_end(&output, gt_output_write(&output, text, strlen(text), error), error);
    free(text);
    return ok;
}

static int write_rules(const gt_arguments *arguments, const gt_options *chosen, gt_error *error)
{
    const char *path = gt_arguments_value(arguments, "rules");
    path = path ? path : default_path;
    gt_analysis *analysis = gt_reading_open(arguments, 0, chosen, error);
    bool ok = analysis &&
              write_file(
                  path, arguments->operand_count ? arguments->operands[0] : analysis->trace->name,
                  gt_arguments_value(arguments, "force"), gt_suggest_rules(analysis, error), error);
    if (ok && !gt_path_is_standard(path))
        gt_warn("wrote %s", path);
    gt_analysis_close(analysis);
    return ok ? GT_EXIT_DONE : GT_EXIT_BAD_INPUT;
}

/* Opens the trace too. A rules file is read first, so that a mistake in it is told at once. */
static gt_analysis *read_input(const gt_arguments *arguments, const gt_options *chosen,
                               gt_rules *rules, gt_error *error)
{
    const char *path = gt_arguments_value(arguments, "rules");
    bool has_file = path || access(default_path, F_OK) == 0;
    if (has_file && !gt_rules_read(rules, path ? path : default_path, error))
        return NULL;
    gt_analysis *analysis = gt_reading_open(arguments, 0, chosen, error);
    if (analysis == NULL || has_file)
        return analysis;
    bool failed = analysis->summary->failed_calls > 0;
    gt_warn("there is no %s, so the rules are no-waits and no-leaks%s", default_path,
            failed ? ", and no-failed-calls" : "");
    gt_rules_parse(rules, "default-rules",
                   failed ? "no-waits\nno-leaks\nno-failed-calls\n" : "no-waits\nno-leaks\n",
                   error);
    return analysis;
}

static bool is_fresh(const char *trace, gt_error *error)
{
    char *mark = gt_path_stale_mark(trace);
    bool is_stale = mark && access(mark, F_OK) == 0;
    free(mark);
    return !is_stale ||
           gt_error_set(
               error,
               "%s is from an earlier run: the last `gputrace record` to that name recorded "
               "nothing. To check it all the same, `touch` it first",
               trace);
}

/* `--junit run.*.gputrace` makes the first trace the report's name. */
static bool may_write_junit(const gt_arguments *arguments, const char *path, gt_error *error)
{
    const char *rules = gt_arguments_value(arguments, "rules");
    if (gt_path_same_file(path, rules ? rules : default_path) ||
        (arguments->operand_count && gt_path_same_file(path, arguments->operands[0])))
        return gt_error_set(error, "%s is an input; choose another name for --junit", path);
    return gt_arguments_value(arguments, "force") || gt_output_is_disposable(path, ".xml") ||
           gt_error_set(error,
                        "%s exists, and is no JUnit report. --junit takes the name of the XML file "
                        "to write, as in `gputrace check --junit gputrace.xml TRACE`",
                        path);
}

static int check(const gt_arguments *arguments, const gt_options *chosen, gt_error *error)
{
    const char *junit = gt_arguments_value(arguments, "junit");
    if (junit && !may_write_junit(arguments, junit, error))
        return GT_EXIT_BAD_INPUT;
    gt_rules rules = {0};
    gt_gate gate = {0};
    gt_analysis *analysis = read_input(arguments, chosen, &rules, error);
    const char *trace = analysis ? analysis->trace->name : NULL;
    bool ok = analysis && is_fresh(trace, error) && gt_gate_check(&gate, analysis, &rules, error);
    if (ok) {
        gt_printer printer = gt_printer_for(gt_path_is_standard(junit) ? stderr : stdout);
        gt_breaches_print(&gate, &rules, trace, &printer);
        ok = junit == NULL ||
             write_file(junit, trace, true, gt_breaches_junit(&gate, &rules, trace), error);
    } else if (junit && gt_output_is_disposable(junit, ".xml")) {
        /* Otherwise an earlier run's report would be shown for this one. */
        write_file(junit, trace, true, gt_breaches_junit_error(error), &(gt_error){""});
    }
    int status = !ok                   ? GT_EXIT_BAD_INPUT
                 : gate.breaches.count ? GT_EXIT_CHECK_FAILED
                                       : GT_EXIT_DONE;
    gt_gate_free(&gate);
    gt_analysis_close(analysis);
    gt_rules_free(&rules);
    return status;
}

static int run(const gt_arguments *arguments)
{
    gt_error error;
    gt_options chosen = gt_reading_options_new(arguments);
    int status = gt_arguments_value(arguments, "write-rules")
                     ? write_rules(arguments, &chosen, &error)
                     : check(arguments, &chosen, &error);
    gt_reading_options_free(&chosen);
    return status == GT_EXIT_BAD_INPUT ? gt_command_fail(&error) : status;
}

const gt_command gt_command_check = {
    .name = "check",
    .operands = "[TRACE]",
    .summary = "fail on a hidden wait, a peak over budget or a leak, for CI",
    .description =
        "Exits 1 if a rule fails or the trace is incomplete. A rules file has one rule on "
        "each line:\n\n"
        "  no-waits [RANGE]   no call that can wait unasked in RANGE, or in the steps\n"
        "  max-peak SIZE      device memory on each GPU, such as 2 GiB\n"
        "  max-pool SIZE      the part that pools have handed out, such as tensors\n"
        "  max-pinned SIZE    pinned host memory\n"
        "  max-smi SIZE       what nvidia-smi shows: device memory and the driver's own\n"
        "  max-step TIME      the median step as traced, such as 12.5 ms\n"
        "  max-launches N     launches of kernels and graphs in the median step\n"
        "  no-leaks           no leak; `forbid growth` covers what is freed in the end\n"
        "  no-failed-calls    no call that CUDA refused, and no kernel that faulted\n"
        "  forbid KIND        no finding of that kind\n"
        "  allow KIND PLACE   except at FILE, FILE:LINE, FILE:FUNCTION or FUNCTION",
    .options = {options, gt_reading_options},
    .most_operands = 1,
    .run = run,
};
