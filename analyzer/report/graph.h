/* Builds graphs of a finding or of the memory peak in Graphviz's DOT language, and renders them as
 * pictures. */
#ifndef GT_REPORT_GRAPH_H
#define GT_REPORT_GRAPH_H

#include "analyzer/session/analysis.h"
#include "common/text.h"

typedef enum {
    GT_GRAPH_LIGHT, /* on white, for files */
    GT_GRAPH_CLEAR, /* without title or background, for a light window */
    GT_GRAPH_DARK,  /* likewise for a dark one */
} gt_graph_theme;

typedef enum {
    GT_NODE_PLAIN,
    GT_NODE_USER,
    GT_NODE_PROBLEM,
    GT_NODE_GPU,
} gt_node_style;

/* Labels may hold any text from a trace. A node's lines end with NULL, and empty ones are left
 * out. */
typedef struct {
    gt_text text;
    gt_graph_theme theme;
} gt_dot;

gt_dot gt_dot_begin(const char *title, bool left_to_right, gt_graph_theme theme);
void gt_dot_node(gt_dot *dot, int64_t id, gt_node_style style, const char *const *lines);
/* `label` may be NULL; `share`, from 0 to 1, makes the line thicker. */
void gt_dot_edge(gt_dot *dot, int64_t from, int64_t to, const char *label, double share);
/* Puts two nodes in one column, or one row. */
void gt_dot_align(gt_dot *dot, int64_t first, int64_t second);
/* The caller frees it. */
char *gt_dot_end(gt_dot *dot);

/* The chain behind a finding, as DOT. It reads only a few rows. The caller frees it. */
char *gt_graph_finding(const gt_analysis *analysis, int64_t rank, gt_graph_theme theme,
                       gt_error *error);

/* The calls that own each GPU's memory peak, likewise. */
char *gt_graph_memory(const gt_analysis *analysis, gt_graph_theme theme, gt_error *error);

/* `format` is "svg", "png" or "pdf"; `dpi` may be 0. Graphviz serves one thread at a time. The
 * caller frees the bytes. */
bool gt_graph_render(const char *dot, const char *format, int dpi, char **bytes, size_t *size,
                     gt_error *error);

#endif
