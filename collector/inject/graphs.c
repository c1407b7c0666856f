#include "collector/inject/graphs.h"

#include "collector/inject/activity.h"
#include "collector/inject/driver.h"
#include "collector/inject/modules.h"
#include "collector/inject/shared.h"

#include <cuda.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    CONDITIONAL_NODE = 13 /* CU_GRAPH_NODE_TYPE_CONDITIONAL, which CUDA 12.0's headers lack */
};

static bool has_xla_for_gpus(void)
{
    static const char *const libraries[] = {"xla_cuda_plugin.", "pjrt_c_api_gpu_plugin.",
                                            "libtensorflow_framework."};
    char path[PATH_MAX];
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        if (gt_modules_find(libraries[i], path, sizeof path))
            return true;
    return false;
}

static bool were_turned_off;

/* The environment is read here, on the program's thread, which may later change it. */
static void read_settings(void)
{
    const char *setting = getenv(GT_ENV_XLA_GRAPHS), *flags = getenv("XLA_FLAGS");
    were_turned_off =
        setting && strcmp(setting, "off") == 0 && flags && strstr(flags, GT_XLA_GRAPHS_OFF_FLAG);
}

static void watch_for_xla(void)
{
    static uint64_t last_loads;
    uint64_t loads = gt_modules_changes().loads;
    if (were_turned_off && loads != last_loads && has_xla_for_gpus())
        gt_inject_note(GT_NOTE_XLA_GRAPHS_OFF,
                       "gputrace turned XLA's CUDA graphs off, because they can fault while they "
                       "are traced. Untraced, the program makes fewer launches than shown here.");
    last_loads = loads;
}

const struct gt_hooks gt_graph_hooks = {
    .prepare = read_settings, .tick = watch_for_xla, .exit = watch_for_xla};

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
    if (gt_activity_has_whole_graphs())
        gt_inject_note("graphs",
                       "Each launch of a CUDA graph was recorded as one GPU operation, named "
                       "\"" GT_WIRE_GRAPH_NAME "\", without the kernels and copies inside it.");
    int capture_mode = gt_driver_spare_captures();
    if (has_nested_graph((CUgraph)graph))
        gt_inject_note(GT_NOTE_WARNING,
                       "The program has a CUDA graph with child or conditional nodes. Such a graph "
                       "can fault while it is traced; if this run fails, try it without gputrace.");
    gt_driver_restore_captures(capture_mode);
}
