/* The chain behind a finding: the user's line, the library, the call, and the GPU work on both
 * sides of its costliest occurrence. */
#include <inttypes.h>

#include "analyzer/attribution/symbol.h"
#include "analyzer/cuda/call.h"
#include "analyzer/report/graph.h"
#include "analyzer/report/phrases.h"
#include "analyzer/report/report.h"
#include "common/alloc.h"
#include "common/units.h"

enum {
    NODE_LINE = 1,
    NODE_LIBRARY,
    NODE_CALL,
    NODE_WAITED,
    NODE_HELD,
};

typedef struct {
    const gt_analysis *analysis;
    const gt_finding_row *finding;
    gt_dot dot;
    GT_VECTOR(char *) strings;
} finding_drawing;

static const char *own(finding_drawing *graph, char *string)
{
    gt_vector_push(&graph->strings, string);
    return string ? string : "";
}

static const char *figure(finding_drawing *graph, const char *label, int64_t ns)
{
    return ns == GT_NONE ? "" : own(graph, gt_format("%s %s", label, GT_TIME(ns)));
}

/* Reads the numbers of one row; it stays blank if there is none. */
static bool read_row(sqlite3 *db, const gt_table *table, const char *clause, int64_t first,
                     int64_t second, void *row)
{
    gt_cursor cursor;
    gt_cursor_open(&cursor, db, table, clause);
    gt_cursor_seek(&cursor, first, second);
    bool found = gt_cursor_next(&cursor, row);
    gt_cursor_close(&cursor, NULL);
    return found;
}

static bool add_work(finding_drawing *graph, int64_t node, int64_t launch, int64_t sequence)
{
    const gt_trace *trace = graph->analysis->trace;
    gt_gpu_op_row op;
    gt_call_row call = gt_call_blank;
    if (!read_row(trace->db, &gt_gpu_op_table, "WHERE launch = ?1 AND sequence = ?2", launch,
                  sequence, &op))
        return false;
    read_row(trace->db, &gt_call_table, "WHERE id = ?1", launch, 0, &call);
    gt_sites *sites = gt_sites_new(trace, graph->analysis->options);
    const gt_site *site = gt_sites_of_stack(sites, call.stack);
    const char *name =
        op.kind == GT_OP_KERNEL ? own(graph, gt_symbol_short(gt_trace_text(trace, op.name)))
        : op.kind == GT_OP_COPY ? own(graph, gt_format("copy of %s", GT_BYTES(op.bytes)))
                                : "memset";
    const char *place = gt_site_is_known(site)
                            ? own(graph, gt_site_label(site->function, site->file, site->line,
                                                       site->module, site->offset))
                            : "";
    int64_t stream = gt_trace_stream(trace, op.stream)->number;
    gt_dot_node(&graph->dot, node, GT_NODE_GPU,
                (const char *[]){
                    name, place, figure(graph, "runs", op.duration_ns),
                    stream == GT_NONE ? "" : own(graph, gt_format("on stream %" PRId64, stream)),
                    NULL});
    gt_sites_free(sites);
    return true;
}

static void add_occurrence(finding_drawing *graph)
{
    const gt_analysis *analysis = graph->analysis;
    const gt_finding_row *finding = graph->finding;
    gt_stall_row stall;
    gt_aftermath_row after = gt_aftermath_blank;
    if (finding->blocked_ns == GT_NONE ||
        !read_row(analysis->derived, &gt_stall_table, "WHERE id > ?1 AND finding = ?2 ORDER BY id",
                  gt_time_key(finding->worst_ns), finding->id, &stall))
        return;
    const char *at_worst = finding->count > 1 ? "waits up to" : "waits";
    if (add_work(graph, NODE_WAITED, stall.waited_launch, stall.waited_sequence)) {
        gt_dot_edge(&graph->dot, NODE_CALL, NODE_WAITED,
                    own(graph, gt_format("%s %s for", at_worst, GT_TIME(stall.blocked_ns))), 0.25);
    } else if (finding->waited_for) {
        gt_dot_node(&graph->dot, NODE_WAITED, GT_NODE_PLAIN,
                    (const char *[]){finding->waited_for, NULL});
        gt_dot_edge(&graph->dot, NODE_CALL, NODE_WAITED, "waits for", 0.25);
    }
    read_row(analysis->derived, &gt_aftermath_table, "WHERE id = ?1", stall.id, 0, &after);
    if (add_work(graph, NODE_HELD, after.held_launch, after.held_sequence))
        gt_dot_edge(&graph->dot, NODE_CALL, NODE_HELD,
                    own(graph, gt_format("holds back (GPU idle %s)", GT_TIME(after.gpu_idle_ns))),
                    0);
}

static void add_chain(finding_drawing *graph)
{
    const gt_finding_row *finding = graph->finding;
    const char *site = own(graph, gt_report_site(finding));
    int64_t last = 0;
    if (*site) {
        bool named = finding->function && (finding->file || finding->module);
        gt_dot_node(&graph->dot, last = NODE_LINE, GT_NODE_USER,
                    (const char *[]){site, named ? finding->function : "", NULL});
    }
    if (finding->via && !gt_text_equal(finding->via, site)) {
        gt_dot_node(&graph->dot, NODE_LIBRARY, GT_NODE_PLAIN, (const char *[]){finding->via, NULL});
        if (last)
            gt_dot_edge(&graph->dot, last, NODE_LIBRARY, NULL, 0);
        last = NODE_LIBRARY;
    }
    const char *times = own(graph, gt_format("%s, %s time%s", finding->kind ? finding->kind : "",
                                             GT_NUMBER(finding->count), GT_PLURAL(finding->count)));
    gt_dot_node(
        &graph->dot, NODE_CALL, GT_NODE_PROBLEM,
        (const char *[]){
            finding->call ? finding->call : "", times,
            figure(graph, "blocked", finding->blocked_ns), figure(graph, "costs", finding->cost_ns),
            finding->bytes == GT_NONE ? "" : own(graph, gt_strdup(GT_BYTES(finding->bytes))),
            figure(graph, "GPU idle after it", finding->gpu_idle_ns),
            figure(graph, "a fix saves", finding->saving_ns), NULL});
    if (last)
        gt_dot_edge(&graph->dot, last, NODE_CALL, NULL, 0);
}

char *gt_graph_finding(const gt_analysis *analysis, int64_t rank, gt_graph_theme theme,
                       gt_error *error)
{
    size_t count = analysis->findings.count;
    if (rank < 1 || (uint64_t)rank > count) {
        gt_error_set(error,
                     "%s has %zu finding%s, so there is no finding %" PRId64
                     "; `gputrace analyze` lists them",
                     analysis->trace->name, count, GT_PLURAL(count), rank);
        return NULL;
    }
    finding_drawing graph = {.analysis = analysis, .finding = gt_analysis_finding(analysis, rank)};
    const char *title = graph.finding->title;
    graph.dot = gt_dot_begin(own(&graph, gt_format("%" PRId64 ". %s", rank, title ? title : "")),
                             true, theme);
    add_chain(&graph);
    add_occurrence(&graph);
    for (size_t i = 0; i < graph.strings.count; i++)
        free(graph.strings.items[i]);
    gt_vector_free(&graph.strings);
    return gt_dot_end(&graph.dot);
}
