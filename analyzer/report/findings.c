/* The report's list of findings. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/attribution/site.h"
#include "analyzer/attribution/symbol.h"
#include "analyzer/report/report.h"
#include "analyzer/report/source.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/text.h"
#include "common/units.h"

enum {
    DEFAULT_TOP = 10,
    INDENT = 3,
};

bool gt_report_shows(const gt_report_options *options, const gt_finding_row *finding)
{
    const gt_kind *kind = gt_kind_find(finding->kind);
    return !options->filtered || (kind && options->only[kind - gt_kinds]);
}

char *gt_report_site(const gt_finding_row *finding)
{
    if (!finding->function && !finding->file && !finding->module)
        return NULL;
    return gt_site_label(finding->function, finding->file, finding->line, finding->module,
                         finding->offset);
}

static void print_source(const gt_finding_row *finding, const gt_report_options *options,
                         gt_printer *printer)
{
    char *path = gt_source_find(finding->file, options->source_dir);
    char *line = path ? gt_source_line(path, finding->line) : NULL;
    if (line)
        gt_print_styled(printer, GT_STYLE_FAINT, "%8" PRId64 " | %s\n", finding->line,
                        line + strspn(line, " "));
    free(line);
    free(path);
}

static void add_call(gt_text *text, const char *before, const char *function)
{
    char *call = gt_symbol_as_call(function);
    gt_text_add(text, "%s%s", before, call);
    free(call);
}

char *gt_report_chain(const gt_finding_row *finding)
{
    gt_text text = {0};
    const char *function = finding->function;
    const char *via = gt_text_equal(finding->via, function) && !finding->file ? NULL : finding->via;
    if (via && (strchr(via, ' ') || strstr(via, ".so")))
        gt_text_add(&text, "%s", via);
    else if (via)
        add_call(&text, "", via);
    gt_text_add(&text, "%s", via && finding->call ? " -> " : "");
    gt_text_add(&text, "%s", finding->call ? finding->call : "");
    if (text.length == 0 && finding->count == 1)
        return gt_text_take(&text);
    gt_text_add(&text, "%s", text.length ? ", " : "");
    if (finding->count == 1)
        gt_text_add(&text, "once");
    else
        gt_text_add(&text, "%s times", GT_NUMBER(finding->count));
    if (function && *function != '<' && (finding->file || finding->module))
        add_call(&text, " in ", function);
    return gt_text_take(&text);
}

char *gt_report_costs(const gt_finding_row *finding)
{
    gt_text text = {0};
    if (finding->blocked_ns != GT_NONE)
        gt_text_add(&text, ", blocked %s", GT_TIME(finding->blocked_ns));
    else if (finding->cost_ns != GT_NONE)
        gt_text_add(&text, ", costs %s", GT_TIME(finding->cost_ns));
    if (finding->gpu_idle_ns > 0)
        gt_text_add(&text, ", GPU idle after it %s", GT_TIME(finding->gpu_idle_ns));
    if (finding->saving_low_ns != GT_NONE && finding->saving_high_ns > finding->saving_low_ns)
        gt_text_add(&text, ", a fix saves %s to %s", GT_TIME(finding->saving_low_ns),
                    GT_TIME(finding->saving_high_ns));
    else if (finding->saving_ns > 0)
        gt_text_add(&text, ", a fix saves about %s", GT_TIME(finding->saving_ns));
    else if (finding->saving_ns == 0)
        gt_text_add(&text, ", a fix saves nothing");
    char *costs = gt_strdup(gt_text_string(&text) + (text.length ? 2 : 0));
    gt_text_free(&text);
    return costs;
}

static void print_taking(gt_printer *printer, char *text)
{
    gt_print_paragraph(printer, INDENT, GT_STYLE_PLAIN, "%s", text);
    free(text);
}

static void print_headline(const gt_finding_row *finding, gt_printer *printer)
{
    char *site = gt_report_site(finding);
    gt_print_styled(printer, GT_STYLE_STRONG, "%" PRId64 ". %s%s", finding->rank, site ? site : "",
                    site ? ": " : "");
    gt_print_styled(printer, GT_STYLE_PROBLEM, "%s", finding->title ? finding->title : "");
    gt_print(printer, " [%s]\n", finding->kind ? finding->kind : "");
    free(site);
}

void gt_report_finding_text(const gt_finding_row *finding, const gt_report_options *options,
                            gt_printer *printer)
{
    print_headline(finding, printer);
    print_source(finding, options, printer);
    print_taking(printer, gt_report_chain(finding));
    print_taking(printer, gt_report_costs(finding));
    if (finding->waited_for && finding->waited_file)
        print_taking(printer, gt_format("It waited for %s (%s:%" PRId64 ").", finding->waited_for,
                                        gt_path_base(finding->waited_file), finding->waited_line));
    else if (finding->waited_for)
        print_taking(printer, gt_format("It waited for %s.", finding->waited_for));
    for (const char *line = finding->detail; line && *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        print_taking(printer, gt_format("%.*s", length, line));
        line += length;
    }
    if (finding->fix)
        gt_print_paragraph(printer, INDENT, GT_STYLE_ADVICE, "Fix: %s", finding->fix);
}

void gt_report_finding_json(const gt_finding_row *finding, gt_json *json)
{
    gt_json_number(json, "rank", finding->rank);
    gt_json_string(json, "kind", finding->kind);
    gt_json_string(json, "call", finding->call);
    gt_json_string(json, "via", finding->via);
    gt_json_number(json, "count", finding->count);
    gt_json_begin_object(json, "site");
    gt_json_string(json, "function", finding->function);
    gt_json_string(json, "file", finding->file);
    gt_json_number(json, "line", finding->line);
    gt_json_string(json, "module", finding->module);
    gt_json_number(json, "offset", finding->offset);
    gt_json_end_object(json);
    gt_json_string(json, "library_file", finding->library_file);
    gt_json_number(json, "library_line", finding->library_line);
    gt_json_bool(json, "hidden", finding->hidden);
    gt_json_bool(json, "information", finding->information);
    gt_json_bool(json, "startup", finding->startup);
    gt_json_number(json, "device", finding->device);
    gt_json_number(json, "first_ns", finding->first_ns);
    gt_json_number(json, "blocked_ns", finding->blocked_ns);
    gt_json_number(json, "gpu_idle_ns", finding->gpu_idle_ns);
    gt_json_number(json, "cost_ns", finding->cost_ns);
    gt_json_number(json, "saving_ns", finding->saving_ns);
    gt_json_number(json, "saving_low_ns", finding->saving_low_ns);
    gt_json_number(json, "saving_high_ns", finding->saving_high_ns);
    gt_json_number(json, "bytes", finding->bytes);
    gt_json_string(json, "waited_for", finding->waited_for);
    gt_json_string(json, "title", finding->title);
    gt_json_string(json, "detail", finding->detail);
    gt_json_string(json, "fix", finding->fix);
}

gt_finding_group gt_report_group(const gt_finding_row *finding)
{
    return finding->information ? GT_GROUP_INFORMATION
           : finding->startup   ? GT_GROUP_STARTUP
                                : GT_GROUP_FAULT;
}

static void print_briefly(const gt_finding_row *finding, gt_printer *printer)
{
    char *site = gt_report_site(finding), *chain = gt_report_chain(finding);
    char *costs = gt_report_costs(finding);
    gt_print(printer, "%" PRId64 ". %s%s%s [%s]\n", finding->rank, site ? site : "",
             site ? ": " : "", finding->title ? finding->title : "",
             finding->kind ? finding->kind : "");
    gt_print_paragraph(printer, INDENT, GT_STYLE_FAINT, "%s%s%s", chain,
                       *chain && *costs ? "; " : "", costs);
    free(costs);
    free(chain);
    free(site);
}

void gt_report_list_add(gt_finding_list *list, const gt_finding_row *finding, gt_printer *printer)
{
    static const char *const headings[] = {
        NULL, "At start-up, before the first step:", "Worth knowing, but not faults:"};
    /* Unless the reader asked for more, these get a line or two each. */
    static const int64_t brief_limits[] = {DEFAULT_TOP, 3, 3};
    const gt_report_options *options = list->options;
    gt_finding_group group = gt_report_group(finding);
    bool asked = options->top || options->filtered;
    if (!gt_report_shows(options, finding))
        return;
    if (asked ? list->shown >= (options->top ? options->top : DEFAULT_TOP)
              : list->of_group[group] >= brief_limits[group]) {
        list->left_out++;
        return;
    }
    bool brief =
        !asked && (group == GT_GROUP_INFORMATION || (group == GT_GROUP_STARTUP && list->shown));
    if (list->of_group[group]++ == 0 && headings[group])
        gt_print_styled(printer, GT_STYLE_STRONG, "\n%s\n", headings[group]);
    else if (!brief)
        gt_print(printer, "\n");
    list->shown++;
    if (brief)
        print_briefly(finding, printer);
    else
        gt_report_finding_text(finding, options, printer);
}

void gt_report_list_end(const gt_finding_list *list, gt_printer *printer)
{
    if (list->left_out)
        gt_print(printer, "\n%s more finding%s: --top %" PRId64 " shows all.\n",
                 GT_NUMBER(list->left_out), GT_PLURAL(list->left_out),
                 list->shown + list->left_out);
    else if (list->shown == 0 && list->options->filtered)
        gt_print(printer, "\nNo finding is of the kinds asked for.\n");
}

static bool write_text(gt_report *report, gt_printer *printer)
{
    gt_finding_list list = {.options = report->options};
    for (int64_t rank = 1; rank <= (int64_t)report->analysis->findings.count; rank++)
        gt_report_list_add(&list, gt_analysis_finding(report->analysis, rank), printer);
    gt_report_list_end(&list, printer);
    return true;
}

static bool write_json(gt_report *report, gt_json *json)
{
    int64_t left = report->options->top ? report->options->top : INT64_MAX;
    gt_json_begin_array(json, "findings");
    for (int64_t rank = 1; left && rank <= (int64_t)report->analysis->findings.count; rank++) {
        const gt_finding_row *finding = gt_analysis_finding(report->analysis, rank);
        if (!gt_report_shows(report->options, finding))
            continue;
        left--;
        gt_json_begin_object(json, NULL);
        gt_report_finding_json(finding, json);
        gt_json_end_object(json);
    }
    gt_json_end_array(json);
    return true;
}

const gt_section gt_section_findings = {write_text, write_json};
