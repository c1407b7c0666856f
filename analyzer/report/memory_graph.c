/* The call graph that owns each GPU's peak: from what the driver charges, through the user's
 * functions, to the lines that hold the memory. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/attribution/site.h"
#include "analyzer/attribution/symbol.h"
#include "analyzer/report/graph.h"
#include "analyzer/report/memory.h"
#include "common/alloc.h"
#include "common/map.h"
#include "common/path.h"
#include "common/units.h"

enum {
    MOST_OWNERS = 12,
    LEAST_SHARE = 200, /* smaller parts of the whole are not drawn by themselves */
};

typedef struct {
    int64_t from, to, bytes;
    int64_t line; /* of the call, 0 if there are several or none is known */
} edge;

typedef struct {
    int64_t node, last_stack;
} function_node;

typedef struct {
    const gt_analysis *analysis;
    const gt_memory_rows *rows;
    gt_sites *sites;
    gt_dot dot;
    int64_t nodes;
    /* The rest is of one GPU. */
    gt_map functions, edge_places;
    GT_VECTOR(edge) edges;
} memory_drawing;

static int64_t add_node(memory_drawing *graph, gt_node_style style, const char *first,
                        const char *second, const char *third)
{
    gt_dot_node(
        &graph->dot, ++graph->nodes, style,
        (const char *[]){first ? first : "", second ? second : "", third ? third : "", NULL});
    return graph->nodes;
}

static void add_edge(memory_drawing *graph, edge flow)
{
    bool added;
    size_t *place = gt_map_put(&graph->edge_places, flow.from, flow.to, &added);
    if (added) {
        *place = graph->edges.count;
        gt_vector_push(&graph->edges, flow);
        return;
    }
    edge *known = &graph->edges.items[*place];
    known->bytes = gt_sum(known->bytes, flow.bytes);
    known->line = known->line == flow.line ? flow.line : 0;
}

static function_node *node_of(memory_drawing *graph, const gt_frame_row *frame)
{
    const gt_trace *trace = graph->analysis->trace;
    bool added;
    function_node *found = gt_map_put(&graph->functions, frame->function, frame->file, &added);
    if (added) {
        char *name = gt_symbol_plain(gt_trace_text(trace, frame->function));
        found->node = add_node(graph, GT_NODE_USER, name,
                               gt_path_base(gt_trace_text(trace, frame->file)), NULL);
        free(name);
    }
    return found;
}

/* Leads a stack's bytes from the root to its owner. A function that recurs is passed once. */
static void add_stack(memory_drawing *graph, const gt_memory_stack_row *held, int64_t root,
                      int64_t owner)
{
    const gt_trace *trace = graph->analysis->trace;
    int64_t callee = owner;
    const gt_stack_row *row = gt_trace_stack(trace, gt_sites_user_stack(graph->sites, held->stack));
    while (row->caller > 0 && row->caller < row->id) {
        row = gt_trace_stack(trace, row->caller);
        const gt_frame_row *frame = gt_trace_frame(trace, row->frame);
        if (!frame->function || !gt_sites_is_user_frame(graph->sites, row->frame))
            continue;
        function_node *caller = node_of(graph, frame);
        if (caller->last_stack == held->id)
            continue;
        caller->last_stack = held->id;
        add_edge(graph, (edge){caller->node, callee, held->bytes, gt_max(0, frame->line)});
        callee = caller->node;
    }
    add_edge(graph, (edge){root, callee, held->bytes, 0});
}

static int64_t add_owner_node(memory_drawing *graph, const gt_memory_owner_row *owner, bool largest)
{
    /* A label parts the line from its function with two spaces. */
    char *place = gt_strdup(owner->label ? owner->label : ""), *rest = strstr(place, "  ");
    if (rest) {
        *rest = '\0';
        rest += 2;
    }
    gt_node_style style = gt_text_equal(owner->role, "unused") ? GT_NODE_PLAIN
                          : largest                            ? GT_NODE_PROBLEM
                                                               : GT_NODE_GPU;
    int64_t node = add_node(graph, style, place, rest, GT_BYTES(owner->bytes));
    free(place);
    return node;
}

static bool add_owner(memory_drawing *graph, const gt_memory_owner_row *owner, int64_t root,
                      bool largest, gt_error *error)
{
    int64_t node = add_owner_node(graph, owner, largest), left = owner->bytes;
    gt_cursor cursor;
    gt_cursor_open(&cursor, graph->analysis->derived, &gt_memory_stack_table,
                   "WHERE owner = ?1 AND bytes > ?2");
    gt_cursor_seek(&cursor, owner->id, 0);
    for (gt_memory_stack_row held; gt_cursor_next(&cursor, &held); left = gt_sum(left, -held.bytes))
        add_stack(graph, &held, root, node);
    if (left > 0)
        add_edge(graph, (edge){root, node, left, 0});
    return gt_cursor_close(&cursor, error);
}

/* Only where the driver's peak has the same allocations, so that the parts add up. */
static int64_t add_layers(memory_drawing *graph, const gt_memory_peak_row *peak, int64_t root)
{
    if (peak->driver_bytes == GT_NONE ||
        gt_memory_rows_allocated(graph->rows, peak->id) != peak->bytes)
        return GT_NONE;
    int64_t top =
        add_node(graph, GT_NODE_PLAIN, "nvidia-smi would show", GT_BYTES(peak->driver_bytes), NULL);
    add_edge(graph, (edge){top, root, peak->bytes, 0});
    GT_EACH_ROW (memory_layer, layer, &graph->rows->layers)
        if (layer->peak == peak->id && !gt_memory_layer_is_allocated(layer) &&
            layer->bytes > peak->driver_bytes / LEAST_SHARE)
            add_edge(graph, (edge){top, add_node(graph, GT_NODE_PLAIN, layer->label, NULL, NULL),
                                   layer->bytes, 0});
    return peak->driver_bytes;
}

static void draw_edges(memory_drawing *graph, int64_t whole)
{
    for (const edge *e = graph->edges.items; e < graph->edges.items + graph->edges.count; e++) {
        char *label = e->line ? gt_format("line %" PRId64 ": %s", e->line, GT_BYTES(e->bytes))
                              : gt_strdup(GT_BYTES(e->bytes));
        double share = (double)gt_max(0, gt_min(e->bytes, whole)) / (double)gt_max(1, whole);
        gt_dot_edge(&graph->dot, e->from, e->to, label, share);
        free(label);
    }
    graph->edges.count = 0;
    gt_map_free(&graph->edge_places);
    gt_map_free(&graph->functions);
}

static bool add_gpu(memory_drawing *graph, const gt_memory_peak_row *peak, gt_owner_rows owners,
                    gt_error *error)
{
    int64_t whole = 0, rest = 0;
    for (size_t i = 0; i < owners.count; i++)
        whole = gt_sum(whole, owners.items[i].bytes);
    char *name =
        peak->device == GT_NONE ? gt_strdup("GPU") : gt_format("GPU %" PRId64, peak->device);
    char *size = gt_format("peak %s at %s", GT_BYTES(whole), GT_TIME(peak->at_ns));
    int64_t root = add_node(graph, GT_NODE_PLAIN, name, size, NULL);
    free(size);
    free(name);

    size_t drawn = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < owners.count; i++) {
        const gt_memory_owner_row *owner = &owners.items[i];
        bool by_itself = i < MOST_OWNERS && owner->bytes >= whole / LEAST_SHARE;
        if (by_itself || (i == drawn && i + 1 == owners.count))
            ok = add_owner(graph, owner, root, drawn++ == 0, error);
        else
            rest = gt_sum(rest, owner->bytes);
    }
    if (drawn < owners.count) {
        char *label = gt_format("%s more lines", GT_NUMBER((int64_t)(owners.count - drawn)));
        add_edge(graph, (edge){root, add_node(graph, GT_NODE_PLAIN, label, NULL, NULL), rest, 0});
        free(label);
    }
    draw_edges(graph, gt_max(whole, add_layers(graph, peak, root)));
    return ok;
}

char *gt_graph_memory(const gt_analysis *analysis, gt_graph_theme theme, gt_error *error)
{
    gt_memory_rows rows;
    memory_drawing graph = {
        .analysis = analysis,
        .rows = &rows,
        .sites = gt_sites_new(analysis->trace, analysis->options),
        .dot = gt_dot_begin("Who holds the GPU's memory at its peak", false, theme),
        .functions = GT_MAP(function_node),
        .edge_places = GT_MAP(size_t)};
    bool ok = gt_memory_rows_load(&rows, analysis, error);
    GT_EACH_ROW (memory_peak, peak, &rows.peaks) {
        gt_owner_rows owners = gt_memory_rows_owners(&rows, "peak", peak->id);
        if (ok && owners.count && gt_text_equal(peak->kind, "device"))
            ok = add_gpu(&graph, peak, owners, error);
    }
    if (ok && !graph.nodes)
        ok = gt_error_set(error, "%s has no allocations on a GPU, so there is no peak to draw",
                          analysis->trace->name);
    gt_memory_rows_free(&rows);
    gt_vector_free(&graph.edges);
    gt_sites_free(graph.sites);
    char *dot = gt_dot_end(&graph.dot);
    if (ok)
        return dot;
    free(dot);
    return NULL;
}
