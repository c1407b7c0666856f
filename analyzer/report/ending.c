/* How the trace ends, if not with the program's exit, and the call that each thread was in. */
#include <inttypes.h>

#include "analyzer/attribution/site.h"
#include "analyzer/report/report.h"
#include "common/units.h"

enum {
    MOST_THREADS_SHOWN = 16
};

typedef struct {
    const gt_thread_row *thread;
    int64_t pid, since_ns;
    const char *name;
    const gt_site *site;
} stuck_call;

static stuck_call open_call_at(const gt_trace *trace, gt_sites *sites, size_t index)
{
    const gt_open_call_row *row = gt_trace_open_call(trace, (int64_t)index + 1);
    const gt_thread_row *thread = gt_trace_thread(trace, row->thread);
    return (stuck_call){thread, gt_trace_process(trace, thread->process)->pid, row->since_ns,
                        gt_trace_api(trace, row->api)->name, gt_sites_of_stack(sites, row->stack)};
}

static void print_open_call(const gt_trace *trace, const stuck_call *call, gt_printer *printer)
{
    const gt_site *site = call->site;
    gt_print(printer, "  thread %" PRId64, gt_or(call->thread->tid, 0));
    if (trace->processes.count > 1)
        gt_print(printer, " of process %" PRId64, gt_or(call->pid, 0));
    gt_print(printer, " %s in %s for %s", trace->recording ? "has been" : "had been",
             call->name ? call->name : "a call",
             GT_TIME(gt_max(0, trace->duration_ns - call->since_ns)));
    char *label = gt_site_label(site->function, site->file, site->line, site->module, site->offset);
    if (gt_site_is_known(site))
        gt_print(printer, ", from %s", label);
    if (site->via)
        gt_print(printer, " through %s", site->via);
    gt_print(printer, "\n");
    free(label);
}

static bool write_text(gt_report *report, gt_printer *printer)
{
    const gt_trace *trace = report->analysis->trace;
    const char *reason = gt_trace_meta(trace, "reason");
    if (trace->complete && trace->open_calls.count == 0)
        return true;
    gt_print(printer, "\n");
    if (trace->recording)
        gt_print_paragraph(printer, 0, GT_STYLE_PROBLEM,
                           "This trace is incomplete: it is still being recorded. If its recorder "
                           "was killed, `gputrace recover` finishes it.");
    else if (!trace->complete)
        gt_print_paragraph(printer, 0, GT_STYLE_PROBLEM, "This trace is incomplete%s%s.",
                           reason ? ": " : "", reason ? reason : "");
    else
        gt_print(printer, "When the program exited:\n");
    gt_sites *sites = gt_sites_new(trace, report->analysis->options);
    for (size_t i = 0; i < trace->open_calls.count && i < MOST_THREADS_SHOWN; i++) {
        stuck_call call = open_call_at(trace, sites, i);
        print_open_call(trace, &call, printer);
    }
    if (trace->open_calls.count > MOST_THREADS_SHOWN)
        gt_print(printer, "  and %zu more; --json lists all\n",
                 trace->open_calls.count - MOST_THREADS_SHOWN);
    gt_sites_free(sites);
    return true;
}

static bool write_json(gt_report *report, gt_json *json)
{
    const gt_trace *trace = report->analysis->trace;
    gt_sites *sites = gt_sites_new(trace, report->analysis->options);
    gt_json_begin_array(json, "open_calls");
    for (size_t i = 0; i < trace->open_calls.count; i++) {
        stuck_call call = open_call_at(trace, sites, i);
        gt_json_begin_object(json, NULL);
        gt_json_number(json, "pid", call.pid);
        gt_json_number(json, "tid", call.thread->tid);
        gt_json_string(json, "call", call.name);
        gt_json_number(json, "since_ns", call.since_ns);
        gt_json_begin_object(json, "site");
        gt_json_string(json, "function", call.site->function);
        gt_json_string(json, "file", call.site->file);
        gt_json_number(json, "line", call.site->line);
        gt_json_end_object(json);
        gt_json_end_object(json);
    }
    gt_json_end_array(json);
    gt_sites_free(sites);
    return true;
}

const gt_section gt_section_ending = {write_text, write_json};
