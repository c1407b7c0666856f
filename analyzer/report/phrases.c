#include "analyzer/report/phrases.h"

#include <string.h>

#include "analyzer/attribution/symbol.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/units.h"

static bool is_script(const char *word, size_t length)
{
    return length > 3 && strncmp(word + length - 3, ".py", 3) == 0;
}

char *gt_report_program(const gt_trace *trace)
{
    const char *command = gt_trace_meta(trace, "command");
    gt_text word = {0};
    for (const char *at = command; at && *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        if (at == command || is_script(at, length)) {
            gt_text_free(&word);
            gt_text_add_bytes(&word, at, length);
        }
        if (is_script(at, length) || !gt_text_starts(gt_path_base(gt_text_string(&word)), "python"))
            break;
        at += length;
    }
    gt_text name = {0};
    gt_text_add(&name, "%s", gt_path_base(word.length ? word.data : trace->name));
    gt_text_free(&word);
    return gt_text_take(&name);
}

char *gt_report_site(const gt_finding_row *finding)
{
    if (!finding->function && !finding->file && !finding->module)
        return NULL;
    return gt_site_label(finding->function, finding->file, finding->line, finding->module,
                         finding->offset);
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
    if (finding->calls > finding->count)
        gt_text_add(&text, "%s of %s calls waited", GT_NUMBER(finding->count),
                    GT_NUMBER(finding->calls));
    else if (finding->count == 1)
        gt_text_add(&text, "once");
    else
        gt_text_add(&text, "%s times", GT_NUMBER(finding->count));
    if (function && *function != '<' && (finding->file || finding->module))
        add_call(&text, " in ", function);
    return gt_text_take(&text);
}

static void add_saving(gt_text *text, const gt_finding_row *finding)
{
    if (finding->saving_low_ns != GT_NONE && finding->saving_high_ns > finding->saving_low_ns)
        gt_text_add(text, ", a fix saves %s to %s", GT_TIME(finding->saving_low_ns),
                    GT_TIME(finding->saving_high_ns));
    else if (finding->saving_ns > 0)
        gt_text_add(text, ", a fix saves about %s", GT_TIME(finding->saving_ns));
    else if (finding->saving_ns == 0)
        gt_text_add(text, ", a fix saves nothing");
}

char *gt_report_costs(const gt_finding_row *finding, bool with_saving)
{
    gt_text text = {0};
    if (finding->blocked_ns != GT_NONE)
        gt_text_add(&text, ", blocked %s", GT_TIME(finding->blocked_ns));
    else if (finding->cost_ns != GT_NONE)
        gt_text_add(&text, ", costs %s", GT_TIME(finding->cost_ns));
    if (finding->gpu_idle_ns > 0)
        gt_text_add(&text, ", GPU idle after it %s", GT_TIME(finding->gpu_idle_ns));
    if (with_saving)
        add_saving(&text, finding);
    char *costs = gt_strdup(gt_text_string(&text) + (text.length ? 2 : 0));
    gt_text_free(&text);
    return costs;
}

bool gt_report_by_step(const gt_summary_row *summary)
{
    return summary->window_steps > 1 && summary->step_ns > 0 &&
           llabs(summary->window_ns / summary->window_steps - summary->step_ns) <=
               summary->step_ns / 5;
}

char *gt_report_window_time(const gt_summary_row *summary, int64_t ns)
{
    bool by_step = gt_report_by_step(summary);
    return gt_format("%s%s (%s)", GT_TIME(by_step ? ns / summary->window_steps : ns),
                     by_step ? " a step" : "", GT_PERCENT(ns, gt_summary_whole_ns(summary)));
}

char *gt_report_saving(const gt_summary_row *summary, const gt_finding_row *finding)
{
    int64_t saving_ns = finding ? finding->window_saving_ns : summary->window_saving_ns;
    int64_t low_ns = finding ? finding->window_saving_low_ns : summary->window_saving_low_ns;
    int64_t high_ns = finding ? finding->window_saving_high_ns : summary->window_saving_high_ns;
    bool is_range = low_ns != GT_NONE && high_ns > low_ns;
    if (!is_range && saving_ns <= 0)
        return NULL;
    char *most = gt_report_window_time(summary, is_range ? high_ns : saving_ns);
    char *saving =
        !is_range ? gt_format("about %s", most)
        : low_ns == 0
            ? gt_format("up to %s", most)
            : gt_format(
                  "%s to %s",
                  GT_TIME(gt_report_by_step(summary) ? low_ns / summary->window_steps : low_ns),
                  most);
    free(most);
    return saving;
}

bool gt_report_is_best_case(const gt_finding_row *finding)
{
    const gt_kind *kind = gt_kind_find(finding->kind);
    return kind && gt_kind_is_symptom((gt_kind_id)(kind - gt_kinds));
}

void gt_report_site_json(gt_json *json, const char *key, const char *function, const char *file,
                         int64_t line, const char *module, int64_t offset)
{
    if (!function && !file && !module) {
        gt_json_string(json, key, NULL);
        return;
    }
    gt_json_begin_object(json, key);
    gt_json_string(json, "function", function);
    gt_json_string(json, "file", file);
    gt_json_number(json, "line", line);
    gt_json_string(json, "module", module);
    gt_json_number(json, "offset", offset);
    gt_json_end_object(json);
}
