#include "analyzer/report/graph.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef GT_HAVE_GRAPHVIZ
#include <gvc.h>
#endif

enum {
    LONGEST_LINE = 64
};

static const struct {
    const char *ink, *line, *fills[4], *borders[4];
} palettes[] = {
    {"#1c1c1c",
     "#666666",
     {"#f1f1f1", "#ffffff", "#fde3d0", "#d9ebf7"},
     {"#999999", "#1c1c1c", "#d55e00", "#0072b2"}},
    {"#eeeeee",
     "#aaaaaa",
     {"#383838", "#262626", "#5a3010", "#143c55"},
     {"#777777", "#eeeeee", "#f0883e", "#56b4e9"}},
};

/* Graphviz reads escapes and character entities even in quoted labels. */
static void add_escaped(gt_text *out, const char *text, size_t longest)
{
    char *safe = gt_text_printable(text, GT_ONE_LINE);
    const char *at = safe;
    for (; *at && ((size_t)(at - safe) < longest || (*at & 0xc0) == 0x80); at++) {
        if (*at == '&')
            gt_text_add(out, "&amp;");
        else
            gt_text_add(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    }
    gt_text_add(out, "%s", *at ? "..." : "");
    free(safe);
}

gt_dot gt_dot_begin(const char *title, bool left_to_right, gt_graph_theme theme)
{
    gt_dot dot = {.theme = theme};
    const char *ink = palettes[theme == GT_GRAPH_DARK].ink;
    gt_text_add(&dot.text,
                "digraph gputrace {\n  rankdir=%s; bgcolor=%s; fontname=Helvetica; pad=0.15; "
                "nodesep=0.35; ranksep=0.3;\n"
                "  node [shape=box, style=\"rounded,filled\", fontname=Helvetica, fontsize=11, "
                "fontcolor=\"%s\", margin=\"0.14,0.07\"];\n"
                "  edge [fontname=Helvetica, fontsize=10, fontcolor=\"%s\", color=\"%s\"];\n",
                left_to_right ? "LR" : "TB", theme == GT_GRAPH_LIGHT ? "white" : "transparent", ink,
                ink, palettes[theme == GT_GRAPH_DARK].line);
    if (title && theme == GT_GRAPH_LIGHT) {
        gt_text_add(&dot.text, "  labelloc=t; label=\"");
        add_escaped(&dot.text, title, (size_t)LONGEST_LINE * 2);
        gt_text_add(&dot.text, "\";\n");
    }
    return dot;
}

void gt_dot_node(gt_dot *dot, int64_t id, gt_node_style style, const char *const *lines)
{
    gt_text_add(&dot->text, "  %" PRId64 " [fillcolor=\"%s\", color=\"%s\", penwidth=%d, label=\"",
                id, palettes[dot->theme == GT_GRAPH_DARK].fills[style],
                palettes[dot->theme == GT_GRAPH_DARK].borders[style],
                style == GT_NODE_PROBLEM ? 2 : 1);
    for (const char *gap = ""; *lines; lines++) {
        if (**lines == '\0')
            continue;
        gt_text_add(&dot->text, "%s", gap);
        add_escaped(&dot->text, *lines, LONGEST_LINE);
        gap = "\\n";
    }
    gt_text_add(&dot->text, "\"];\n");
}

void gt_dot_edge(gt_dot *dot, int64_t from, int64_t to, const char *label, double share)
{
    /* Whole numbers, since a window's locale may write a comma for the point. */
    gt_text_add(&dot->text, "  %" PRId64 " -> %" PRId64 " [penwidth=%d, label=\" ", from, to,
                1 + (int)(share * 4));
    add_escaped(&dot->text, label ? label : "", LONGEST_LINE);
    gt_text_add(&dot->text, " \"];\n");
}

void gt_dot_align(gt_dot *dot, int64_t first, int64_t second)
{
    gt_text_add(&dot->text, "  {rank=same; %" PRId64 "; %" PRId64 "}\n", first, second);
}

char *gt_dot_end(gt_dot *dot)
{
    gt_text_add(&dot->text, "}\n");
    return gt_text_take(&dot->text);
}

#ifdef GT_HAVE_GRAPHVIZ
bool gt_graph_render(const char *dot, const char *format, int dpi, char **bytes, size_t *size,
                     gt_error *error)
{
    /* Its plug-ins stay loaded for the life of the program. */
    static GVC_t *context;
    context = context ? context : gvContext();
    char resolution[16];
    snprintf(resolution, sizeof resolution, "%d", dpi);
    *bytes = NULL;
    FILE *out = open_memstream(bytes, size);
    Agraph_t *graph = agmemread(dot);
    if (graph && dpi > 0)
        agsafeset(graph, "dpi", resolution, "");
    bool laid_out = out && graph && gvLayout(context, graph, "dot") == 0;
    bool ok = laid_out && gvRender(context, graph, format, out) == 0;
    if (laid_out)
        gvFreeLayout(context, graph);
    if (graph)
        agclose(graph);
    if (out && fclose(out) == 0 && ok)
        return true;
    free(*bytes);
    *bytes = NULL;
    return gt_error_set(
        error, "Graphviz cannot draw %s here; install the graphviz package, or write a .dot file",
        format);
}
#else
bool gt_graph_render(const char *dot, const char *format, int dpi, char **bytes, size_t *size,
                     gt_error *error)
{
    (void)dot, (void)dpi;
    *bytes = NULL;
    *size = 0;
    return gt_error_set(
        error,
        "this gputrace was built without Graphviz; write a .dot file, and draw it with `dot -T%s`",
        format);
}
#endif
