/* gputrace analyze */
#include <string.h>
#include <sys/stat.h>

#include "analyzer/html/page.h"
#include "analyzer/report/job.h"
#include "analyzer/session/summary_file.h"
#include "cli/reading.h"
#include "common/alloc.h"
#include "common/output.h"
#include "common/path.h"

static const gt_option options[] = {
    {"json", 0, NULL, "write JSON, with every finding"},
    {"html", 0, "FILE", "write one self-contained web page instead; - is the standard output"},
    {"range", 0, "NAME", "count only what happens inside ranges of this name"},
    {"only", 0, "KIND,...", "list only findings of these kinds"},
    {"all", 0, NULL, "list every finding, minor ones too"},
    {"top", 0, "N", "list the first N findings"},
    {"between", 0, "A B", "list the memory that changed between two checkpoints or marks"},
    {"source-dir", 0, "DIR", "look for source files under DIR"},
    {0},
};

static bool read_kinds(const char *list, gt_report_options *report, gt_error *error)
{
    report->filtered = true;
    do {
        list += strspn(list, ", ");
        char *name = gt_format("%.*s", (int)strcspn(list, ", "), list);
        const gt_kind *kind = gt_kind_find(name);
        if (kind)
            report->only[kind - gt_kinds] = true;
        else
            gt_error_set(
                error, "no kind of finding is called \"%s\"; `gputrace explain` lists them", name);
        list += strlen(name);
        free(name);
        if (kind == NULL)
            return false;
    } while (list[strspn(list, ", ")]);
    return true;
}

static bool read_report_options(const gt_arguments *arguments, gt_report_options *report,
                                gt_error *error)
{
    struct stat folder;
    *report = (gt_report_options){.source_dir = gt_arguments_value(arguments, "source-dir"),
                                  .all = gt_arguments_value(arguments, "all")};
    if (report->source_dir && (stat(report->source_dir, &folder) != 0 || !S_ISDIR(folder.st_mode)))
        return gt_error_set(error, "--source-dir: %s is not a folder", report->source_dir);
    size_t position = 0;
    for (const gt_given_option *given; (given = gt_arguments_next(arguments, "only", &position));)
        if (!read_kinds(given->values[0], report, error))
            return false;
    return gt_arguments_number(arguments, "top", 1, &report->top, error);
}

static bool analyze_one(const gt_arguments *arguments, const gt_options *chosen,
                        const gt_report_options *shown, gt_error *error)
{
    char *path = gt_reading_path(arguments, 0, error);
    gt_progress progress = gt_progress_terminal();
    gt_analysis *analysis = path ? gt_summary_file_or_trace(path, chosen, &progress, error) : NULL;
    free(path);
    if (analysis == NULL)
        return false;
    gt_report report = {.analysis = analysis, .options = shown};
    bool ok;
    if (gt_arguments_value(arguments, "json")) {
        gt_json *json = gt_json_open(stdout, true);
        ok = gt_report_json(&report, json, NULL);
        gt_json_close(json);
    } else {
        gt_printer printer = gt_printer_for(stdout);
        ok = gt_report_text(&report, &printer);
    }
    *error = report.error;
    gt_analysis_close(analysis);
    return ok;
}

/* `--html run.*.gputrace` makes the first trace the page's name. */
static bool may_write_page(const gt_arguments *arguments, const char *path, gt_error *error)
{
    if (gt_arguments_value(arguments, "json"))
        return gt_error_set(error, "choose one of --html and --json");
    for (size_t i = 0; i < arguments->operand_count; i++)
        if (gt_path_same_file(path, arguments->operands[i]))
            return gt_error_set(error, "%s is an input; choose another name for --html", path);
    return gt_output_is_disposable(path, ".html") ||
           gt_error_set(error,
                        "%s exists, and is no web page. --html takes the name of the page to "
                        "write, as in `gputrace analyze --html report.html TRACE`",
                        path);
}

static bool write_page(const gt_arguments *arguments, const gt_options *chosen,
                       const gt_report_options *shown, gt_error *error)
{
    const char *path = gt_arguments_value(arguments, "html");
    char *first =
        may_write_page(arguments, path, error) ? gt_reading_path(arguments, 0, error) : NULL;
    gt_output output;
    bool ok = first && gt_output_begin(&output, path, first, true, error);
    if (ok) {
        size_t count = arguments->operand_count;
        char *page = gt_html_page(count ? arguments->operands : &first, count ? count : 1, chosen,
                                  shown, error);
        ok = gt_output_end(&output, page && gt_output_write(&output, page, strlen(page), error),
                           error);
        free(page);
    }
    if (ok && !gt_path_is_standard(path))
        gt_warn("wrote %s", path);
    free(first);
    return ok;
}

static int run(const gt_arguments *arguments)
{
    gt_error error;
    gt_report_options shown;
    gt_options chosen = gt_reading_options_new(arguments);
    bool ok =
        read_report_options(arguments, &shown, &error) &&
        (gt_arguments_value(arguments, "html") ? write_page(arguments, &chosen, &shown, &error)
         : arguments->operand_count > 1
             ? gt_report_job(arguments->operands, arguments->operand_count, &chosen, &shown,
                             gt_arguments_value(arguments, "json"), stdout, &error)
             : analyze_one(arguments, &chosen, &shown, &error));
    gt_reading_options_free(&chosen);
    return ok ? GT_EXIT_DONE : gt_command_fail(&error);
}

const gt_command gt_command_analyze = {
    .name = "analyze",
    .operands = "[FILE...]",
    .summary = "say what made the program wait, what to change, and who owns its memory",
    .description =
        "FILE is a gputrace, Nsight Systems, nvprof or PyTorch trace, or a summary. "
        "Without one, the\nnewest trace in this folder is read. Several are read as one job.",
    .options = {options, gt_reading_options},
    .most_operands = SIZE_MAX,
    .run = run,
};
