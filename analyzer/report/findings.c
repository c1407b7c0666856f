#include "analyzer/report/findings.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/findings/ranking.h"
#include "analyzer/report/phrases.h"
#include "analyzer/report/source.h"
#include "common/alloc.h"
#include "common/intern.h"
#include "common/path.h"
#include "common/units.h"

enum {
    DEFAULT_TOP = 10,
    MOST_BRIEF = 3,
    MOST_PARTS_NAMED = 4,
    INDENT = 3,
    NOTABLE_IMPORT_NS = 100000000,
};

typedef struct {
    const gt_finding_row *rows;
    size_t count;
    const gt_summary_row *summary;
    const gt_report_options *options;
    gt_printer *printer;
    int64_t *next_part; /* by rank: the first of a finding's parts, or the part after this one */
} finding_list;

bool gt_report_shows(const gt_report_options *options, const gt_finding_row *finding)
{
    const gt_kind *kind = gt_kind_find(finding->kind);
    return !options->filtered || (kind && options->only[kind - gt_kinds]);
}

gt_finding_group gt_report_group(const gt_finding_row *finding)
{
    bool is_part = finding->part_of != GT_NONE;
    return finding->information && (is_part || !finding->leading) ? GT_GROUP_INFORMATION
           : finding->minor                                       ? GT_GROUP_MINOR
           : is_part                                              ? GT_GROUP_PART
           : finding->leading                                     ? GT_GROUP_FAULT
                                                                  : GT_GROUP_STARTUP;
}

const char *gt_report_group_heading(gt_finding_group group)
{
    static const char *const headings[GT_GROUP_COUNT] = {
        [GT_GROUP_STARTUP] = "At start-up, or after the last step",
        [GT_GROUP_PART] = "Fixed along with those above",
        [GT_GROUP_MINOR] = "Minor",
        [GT_GROUP_INFORMATION] = "Worth knowing, but not faults"};
    return headings[group];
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

/* The run's costs, and then the share of the window that a fix wins or the finding takes. */
static void print_costs(const finding_list *list, const gt_finding_row *finding)
{
    const gt_summary_row *summary = list->summary;
    bool in_window =
        summary && gt_finding_in_window(finding, summary) && finding->part_of == GT_NONE;
    char *saving = in_window ? gt_report_saving(summary, finding) : NULL;
    char *taken = in_window && finding->budget_ns > summary->window_ns / GT_MINOR_PART && !saving
                      ? gt_report_window_time(summary, finding->budget_ns)
                      : NULL;
    bool priced = in_window && finding->window_saving_ns != GT_NONE;
    char *chain = gt_report_chain(finding), *costs = gt_report_costs(finding, !priced);
    /* The budget's own findings cost just what they take of it. */
    const gt_kind *kind = gt_kind_find(finding->kind);
    if (kind && kind->family == GT_FAMILY_BUDGET && (saving || taken))
        *costs = '\0';
    if (finding->call || finding->via || *costs)
        print_taking(list->printer,
                     gt_format("%s%s%s", chain, *chain && *costs ? "; " : "", costs));
    if (saving)
        print_taking(list->printer, gt_format("A fix saves %s%s.", saving,
                                              gt_report_is_best_case(finding) ? " at best" : ""));
    else if (taken)
        print_taking(list->printer, gt_format("It takes %s.", taken));
    free(costs);
    free(chain);
    free(taken);
    free(saving);
}

static char *name_of_part(const gt_finding_row *part, const gt_finding_row *leader)
{
    char *site = gt_report_site(part), *beside = gt_report_site(leader);
    bool elsewhere = site && !gt_text_equal(site, beside);
    char *name =
        gt_format("%s%s%s [%s]",
                  part->call  ? part->call
                  : elsewhere ? ""
                              : "another finding here",
                  part->call && elsewhere ? " at " : "", elsewhere ? site : "", part->kind);
    free(beside);
    free(site);
    return name;
}

/* The parts that need a fix of their own, or else those that do not. */
static void print_parts(const finding_list *list, const gt_finding_row *finding, bool own_fix)
{
    int64_t most = list->options->all ? INT64_MAX : MOST_PARTS_NAMED, count = 0;
    const char *last_fix = finding->fix;
    gt_intern named = {0};
    gt_text names = {0};
    for (int64_t rank = list->next_part[finding->rank]; rank; rank = list->next_part[rank]) {
        const gt_finding_row *part = &list->rows[rank - 1];
        char *name = name_of_part(part, finding);
        bool is_new = (part->own_fix != 0) == own_fix && gt_intern_string(&named, name) > count;
        if (is_new && count++ < most) {
            if (own_fix && part->fix && !gt_text_equal(part->fix, last_fix))
                gt_print_paragraph(list->printer, INDENT, GT_STYLE_ADVICE, "And for %s: %s", name,
                                   last_fix = part->fix);
            else
                gt_text_add(&names, "%s%s", names.length ? ", " : "", name);
        }
        free(name);
    }
    if (count > most)
        gt_text_add(&names, "%s%s more", names.length ? " and " : "", GT_NUMBER(count - most));
    if (names.length)
        gt_print_paragraph(list->printer, INDENT, GT_STYLE_FAINT,
                           own_fix ? "The saving takes fixing these too: %s."
                                   : "The same cause is behind %s.",
                           names.data);
    gt_text_free(&names);
    gt_intern_free(&named);
}

static void print_fix(const finding_list *list, const gt_finding_row *finding)
{
    const gt_finding_row *first = list->rows;
    /* Unless kinds are picked, all before one that leads are shown. */
    bool may_refer = !list->options->filtered && finding->leading && finding->rank <= DEFAULT_TOP;
    while (may_refer && first < finding && !gt_text_equal(first->fix, finding->fix))
        first++;
    if (finding->fix && may_refer && first < finding)
        gt_print_paragraph(list->printer, INDENT, GT_STYLE_ADVICE, "Fix: as for finding %s.",
                           GT_NUMBER(first->rank));
    else if (finding->fix)
        gt_print_paragraph(list->printer, INDENT, GT_STYLE_ADVICE, "Fix: %s", finding->fix);
}

static void print_detail(const gt_finding_row *finding, gt_style style, gt_printer *printer)
{
    for (const char *line = finding->detail; line && *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        gt_print_paragraph(printer, INDENT, style, "%.*s", length, line);
        line += length;
    }
}

static void print_fully(const finding_list *list, const gt_finding_row *finding)
{
    gt_printer *printer = list->printer;
    print_headline(finding, printer);
    if (!gt_print_mark(printer, finding, GT_PRINTED_SOURCE))
        print_source(finding, list->options, printer);
    print_costs(list, finding);
    if (finding->waited_for && finding->waited_file)
        print_taking(printer, gt_format("It waited for %s (%s:%" PRId64 ").", finding->waited_for,
                                        gt_path_base(finding->waited_file), finding->waited_line));
    else if (finding->waited_for)
        print_taking(printer, gt_format("It waited for %s.", finding->waited_for));
    print_detail(finding, GT_STYLE_PLAIN, printer);
    print_fix(list, finding);
    if (finding->part_of != GT_NONE) {
        print_taking(printer,
                     gt_format("It is a part of finding %s.", GT_NUMBER(finding->part_of)));
        return;
    }
    print_parts(list, finding, true);
    print_parts(list, finding, false);
}

static void print_briefly(const gt_finding_row *finding, gt_printer *printer)
{
    char *site = gt_report_site(finding), *chain = gt_report_chain(finding);
    char *costs = gt_report_costs(finding, true);
    gt_print(printer, "%" PRId64 ". %s%s%s [%s]\n", finding->rank, site ? site : "",
             site ? ": " : "", finding->title ? finding->title : "",
             finding->kind ? finding->kind : "");
    if (gt_kind_find(finding->kind) == &gt_kinds[GT_KIND_SLOW_STEP])
        print_detail(finding, GT_STYLE_FAINT, printer);
    else
        gt_print_paragraph(printer, INDENT, GT_STYLE_FAINT, "%s%s%s", chain,
                           *chain && *costs ? "; " : "", costs);
    free(costs);
    free(chain);
    free(site);
}

/* Time outside the window, and what the text leaves out. */
static void print_rest(const finding_list *list, int64_t minor, int64_t others)
{
    const gt_summary_row *summary = list->summary;
    gt_text line = {0};
    if (summary && !list->options->filtered && summary->failed_calls <= 0 &&
        summary->window_start_ns != GT_NONE) {
        int64_t startup_ns =
            gt_min(gt_or(summary->first_step_ns, INT64_MAX), summary->window_start_ns);
        if (startup_ns > summary->window_ns / 100 &&
            summary->import_ns > gt_max(startup_ns / 10, NOTABLE_IMPORT_NS))
            gt_text_add(&line, "Start-up took %s, %s of it in `import %s`. ", GT_TIME(startup_ns),
                        GT_TIME(gt_min(summary->import_ns, startup_ns)), summary->import_name);
        else if (startup_ns > summary->window_ns / 100)
            gt_text_add(&line, "Start-up took %s. ", GT_TIME(startup_ns));
        if (summary->warm_up_steps > 0)
            gt_text_add(&line, "%s step%s of warm-up took %s. ", GT_NUMBER(summary->warm_up_steps),
                        GT_PLURAL(summary->warm_up_steps),
                        GT_TIME(summary->window_start_ns - startup_ns));
    }
    if (others)
        gt_text_add(&line, "%s more finding%s: --all lists %s.", GT_NUMBER(minor + others),
                    GT_PLURAL(minor + others), minor + others == 1 ? "it" : "them");
    else if (minor)
        gt_text_add(&line, "%s minor finding%s: --all lists %s.", GT_NUMBER(minor),
                    GT_PLURAL(minor), minor == 1 ? "it" : "them");
    if (line.length) {
        gt_print(list->printer, "\n");
        gt_print_paragraph(list->printer, 0, GT_STYLE_PLAIN, "%.*s",
                           (int)line.length - (line.data[line.length - 1] == ' '), line.data);
    }
    gt_text_free(&line);
}

static void print_list(const finding_list *list)
{
    const gt_report_options *options = list->options;
    bool asked = options->top || options->filtered || options->all;
    int64_t most = options->top ? options->top : options->all ? INT64_MAX : DEFAULT_TOP;
    int64_t shown = 0, minor = 0, others = 0, of_group[GT_GROUP_COUNT] = {0};
    for (const gt_finding_row *row = list->rows; row < list->rows + list->count; row++) {
        gt_finding_group group = gt_report_group(row);
        bool under_another =
            row->part_of != GT_NONE && gt_report_shows(options, &list->rows[row->part_of - 1]);
        if (!gt_report_shows(options, row) || under_another)
            continue;
        if (asked
                ? shown >= most
                : row->minor || of_group[group] >= (group == GT_GROUP_FAULT ? most : MOST_BRIEF)) {
            *(row->minor ? &minor : &others) += 1;
            continue;
        }
        /* Unless the reader asked for more, these get a line or two each. */
        bool brief =
            !asked && (group == GT_GROUP_INFORMATION || (group == GT_GROUP_STARTUP && shown));
        if (of_group[group]++ == 0 && gt_report_group_heading(group))
            gt_print_styled(list->printer, GT_STYLE_STRONG, "\n%s:\n",
                            gt_report_group_heading(group));
        else if (!brief)
            gt_print(list->printer, "\n");
        shown++;
        gt_print_mark(list->printer, row, GT_PRINTED_BEFORE);
        if (brief)
            print_briefly(row, list->printer);
        else
            print_fully(list, row);
        gt_print_mark(list->printer, row, GT_PRINTED_AFTER);
    }
    if (shown == 0 && options->filtered)
        gt_print(list->printer, "\nNo finding is of the kinds asked for.\n");
    print_rest(list, minor, others);
}

void gt_report_findings_text(const gt_finding_row *rows, size_t count,
                             const gt_summary_row *summary, const gt_report_options *options,
                             gt_printer *printer)
{
    finding_list list = {rows,    count,   summary,
                         options, printer, gt_alloc(count + 1, sizeof(int64_t))};
    for (int64_t rank = (int64_t)count; rank > 0; rank--) {
        int64_t leader = rows[rank - 1].part_of;
        if (leader != GT_NONE) {
            list.next_part[rank] = list.next_part[leader];
            list.next_part[leader] = rank;
        }
    }
    print_list(&list);
    free(list.next_part);
}

static void write_ranks(const char *list, gt_json *json)
{
    gt_json_begin_array(json, "ranks");
    for (char *end; list; list = *end == ',' ? end + 1 : NULL)
        gt_json_number(json, NULL, strtoll(list, &end, 10));
    gt_json_end_array(json);
}

void gt_report_finding_json(const gt_finding_row *finding, gt_json *json)
{
    gt_json_number(json, "rank", finding->rank);
    gt_json_string(json, "kind", finding->kind);
    gt_json_string(json, "call", finding->call);
    gt_json_string(json, "via", finding->via);
    gt_json_number(json, "count", finding->count);
    gt_json_number(json, "calls", finding->calls);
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
    gt_json_bool(json, "minor", finding->minor);
    gt_json_number(json, "part_of", finding->part_of);
    gt_json_number(json, "device", finding->device);
    gt_json_number(json, "first_ns", finding->first_ns);
    gt_json_number(json, "blocked_ns", finding->blocked_ns);
    gt_json_number(json, "gpu_idle_ns", finding->gpu_idle_ns);
    gt_json_number(json, "cost_ns", finding->cost_ns);
    gt_json_number(json, "saving_ns", finding->saving_ns);
    gt_json_number(json, "saving_low_ns", finding->saving_low_ns);
    gt_json_number(json, "saving_high_ns", finding->saving_high_ns);
    gt_json_number(json, "window_saving_ns", finding->window_saving_ns);
    gt_json_number(json, "forecast_step_ns", finding->forecast_step_ns);
    gt_json_number(json, "budget_ns", finding->budget_ns);
    gt_json_number(json, "bytes", finding->bytes);
    if (finding->ranks)
        write_ranks(finding->ranks, json);
    gt_json_string(json, "waited_for", finding->waited_for);
    gt_json_string(json, "title", finding->title);
    gt_json_string(json, "detail", finding->detail);
    gt_json_string(json, "fix", finding->fix);
}

static bool write_text(gt_report *report, gt_printer *printer)
{
    const gt_analysis *analysis = report->analysis;
    gt_report_findings_text(analysis->findings.items, analysis->findings.count, analysis->summary,
                            report->options, printer);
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
