#include "analyzer/flame/timed.h"

#include "analyzer/attribution/symbol.h"
#include "common/alloc.h"

static bool is_window(const gt_flame *flame)
{
    return gt_span_is_zeroed(flame->query.span);
}

static gt_flame_log_id log_of(const gt_flame *flame)
{
    return flame->query.weight == GT_FLAME_GPU_TIME ? GT_FLAME_LOG_WORK : GT_FLAME_LOG_IDLE;
}

static gt_log_filter filter_of(const gt_flame *flame)
{
    return (gt_log_filter){.derived = flame->analysis->derived, log_of(flame), flame->query.span};
}

static size_t add_path(gt_flame_tree *tree, size_t parent, const gt_flame_path_row *path)
{
    if (path->stack)
        return gt_flame_tree_stack(tree, parent, path->stack);
    gt_flame_part part =
        (uint64_t)path->part < GT_FLAME_PARTS ? (gt_flame_part)path->part : GT_FLAME_GROUP;
    char *kernel = part == GT_FLAME_KERNEL ? gt_symbol_kernel(path->name) : NULL;
    size_t node = gt_flame_tree_name(tree, parent, part, kernel ? kernel : path->name, path->file,
                                     path->line);
    free(kernel);
    return node;
}

/* A GPU that begins late or ends early idles for a time that no gap holds. */
static void add_rest(gt_flame_tree *tree, int64_t logged_ns)
{
    const gt_summary_row *summary = tree->flame->analysis->summary;
    int64_t working_ns = gt_sum(summary->window_busy_ns, summary->window_exposed_ns);
    if (summary->window_gpus > 0 && working_ns > 0 && summary->window_ns - working_ns > logged_ns)
        gt_flame_tree_weigh(
            tree, gt_flame_tree_name(tree, 0, GT_FLAME_CAUSE, "unexplained", NULL, GT_NONE),
            (gt_mark){GT_NONE, GT_NONE, .amount = summary->window_ns - working_ns - logged_ns});
}

static void add_paths(gt_flame_tree *tree, const gt_rows *paths, gt_mark *sums)
{
    gt_flame *flame = tree->flame;
    bool is_idle = log_of(flame) == GT_FLAME_LOG_IDLE;
    int64_t gpus = is_idle ? gt_max(1, flame->analysis->summary->window_gpus) : 1, total_ns = 0;
    gt_vector_push(&flame->node_of_path, 0);
    for (int64_t number = 1; number <= (int64_t)paths->count; number++) {
        const gt_flame_path_row *path = gt_rows_get(paths, number);
        size_t parent =
            path->parent > 0 && path->parent < number ? flame->node_of_path.items[path->parent] : 0;
        size_t node = SIZE_MAX;
        if (parent != SIZE_MAX && !(path->outside && is_window(flame)))
            node = add_path(tree, parent, path);
        gt_vector_push(&flame->node_of_path, node);
        if (node == SIZE_MAX || sums[number].count == 0)
            continue;
        sums[number].amount /= gpus;
        total_ns = gt_sum(total_ns, sums[number].amount);
        gt_flame_tree_weigh(tree, node, sums[number]);
    }
    if (is_idle && is_window(flame))
        add_rest(tree, total_ns);
}

bool gt_flame_add_timed(gt_flame_tree *tree, gt_error *error)
{
    gt_flame *flame = tree->flame;
    const gt_trace *trace = flame->analysis->trace;
    if (trace->light || !gt_trace_recorded(trace, "gpu_ops")) {
        flame->missing = "holds no times of the GPU's work";
        return true;
    }
    gt_log_filter filter = filter_of(flame);
    gt_log_sums logged;
    bool ok = gt_log_sum(&filter, &logged, error);
    if (ok)
        add_paths(tree, &logged.paths, logged.sums);
    gt_log_sums_free(&logged);
    return ok;
}

gt_log_filter gt_flame_occurrences(const gt_flame *flame, const gt_flame_node *node)
{
    gt_log_filter filter = filter_of(flame);
    for (size_t path = 0; path < flame->node_of_path.count; path++) {
        size_t index = flame->node_of_path.items[path];
        gt_vector_push(&filter.paths,
                       index >= (size_t)(node - flame->nodes.items) && index < node->end);
    }
    return filter;
}
