#include "collector/inject/graphs.h"

#include "collector/inject/activity.h"
#include "collector/inject/driver.h"
#include "collector/inject/modules.h"
#include "collector/inject/window.h"

#include <cuda.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    CONDITIONAL_NODE = 13 /* CU_GRAPH_NODE_TYPE_CONDITIONAL, which CUDA 12.0's headers lack */
};

/* JAX loads the first two on import, before its GPU plug-in. */
static const char *const xla_libraries[] = {"libjax_common.", "xla_extension.", "xla_cuda_plugin.",
                                            "pjrt_c_api_gpu_plugin.", "libtensorflow_framework."};

static atomic_bool is_whole;

static bool has_xla(void)
{
    char path[PATH_MAX];
    for (size_t i = 0; i < sizeof xla_libraries / sizeof *xla_libraries; i++)
        if (gt_modules_find(xla_libraries[i], path, sizeof path))
            return true;
    return false;
}

void gt_graphs_configure(void)
{
    const char *asked = getenv(GT_ENV_GRAPHS);
    bool xla = has_xla();
    is_whole = asked && *asked ? strcmp(asked, "whole") == 0 : xla;
    if (is_whole)
        gt_activity_want_whole_graphs();
    if (xla && getenv(GT_ENV_XLA_GRAPHS_OFF))
        gt_inject_note(GT_NOTE_XLA_GRAPHS_OFF,
                       "gputrace turned XLA's CUDA graphs off, because tracing their nodes can "
                       "make the program fail. Untraced, it makes fewer launches than shown here. "
                       "`--graphs whole` leaves them on.");
}

/* XLA can be loaded after CUDA has started, and a program can turn its graphs on again. */
void gt_graphs_before_instantiate(void)
{
    if (is_whole || !has_xla())
        return;
    gt_activity_want_whole_graphs();
    gt_window_update();
    is_whole = true;
}

static bool has_nested_graph(CUgraph graph)
{
    __typeof__(cuGraphGetNodes) *get_nodes = gt_driver_function("cuGraphGetNodes");
    __typeof__(cuGraphNodeGetType) *get_type = gt_driver_function("cuGraphNodeGetType");
    size_t count = 0;
    if (!get_nodes || !get_type || get_nodes(graph, NULL, &count) != CUDA_SUCCESS || count == 0)
        return false;
    CUgraphNode *nodes = calloc(count, sizeof(CUgraphNode));
    bool found = false;
    if (nodes && get_nodes(graph, nodes, &count) == CUDA_SUCCESS) {
        for (size_t i = 0; i < count && !found; i++) {
            CUgraphNodeType type;
            found = get_type(nodes[i], &type) == CUDA_SUCCESS &&
                    (type == CU_GRAPH_NODE_TYPE_GRAPH || (int)type == CONDITIONAL_NODE);
        }
    }
    free((void *)nodes);
    return found;
}

void gt_graphs_instantiated(const void *graph)
{
    if (!gt_activity_is_ready())
        return;
    if (is_whole) {
        gt_inject_note("graphs",
                       "Each launch of a CUDA graph was recorded as one GPU operation, named "
                       "\"" GT_WIRE_GRAPH_NAME "\", without the kernels and copies inside it.");
        return;
    }
    int capture_mode = gt_driver_spare_captures();
    if (has_nested_graph((CUgraph)graph))
        gt_inject_note(GT_NOTE_WARNING,
                       "The program has a CUDA graph with child or conditional nodes. Tracing such "
                       "a graph node by node can make its kernels fault; if they do, record with "
                       "`--graphs whole`.");
    gt_driver_restore_captures(capture_mode);
}
