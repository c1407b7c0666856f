#include "analyzer/run/call_tree.h"

#include "common/alloc.h"
#include "common/intern.h"
#include "schemas/calls.h"

struct gt_call_tree {
    const gt_trace *trace;
    gt_sites *sites;
    GT_VECTOR(gt_tree_node) nodes;
    GT_VECTOR(int64_t) pending; /* stacks on the way to one that has its node */
    int64_t *node_of_stack;
    signed char *autotunes; /* by stack: 0 if not yet known, or else 1 or -1 */
    bool *telling;          /* by api */
    gt_intern labels;
    gt_map children; /* by parent and label */
};

gt_call_tree *gt_call_tree_new(const gt_trace *trace, gt_sites *sites)
{
    gt_call_tree *tree = GT_NEW(gt_call_tree);
    *tree = (gt_call_tree){trace, sites, .children = GT_MAP(int64_t)};
    gt_vector_push(&tree->nodes, (gt_tree_node){0});
    tree->node_of_stack = gt_alloc(trace->stacks.count + 1, sizeof *tree->node_of_stack);
    tree->autotunes = gt_alloc(trace->stacks.count + 1, sizeof *tree->autotunes);
    tree->telling = gt_alloc(trace->apis.count + 1, sizeof *tree->telling);
    for (size_t id = 1; id <= trace->apis.count; id++)
        tree->telling[id] =
            gt_role_is_steady(gt_calls_find(gt_trace_api(trace, (int64_t)id)->name)->role);
    return tree;
}

void gt_call_tree_free(gt_call_tree *tree)
{
    if (tree == NULL)
        return;
    gt_vector_free(&tree->nodes);
    gt_vector_free(&tree->pending);
    gt_intern_free(&tree->labels);
    gt_map_free(&tree->children);
    free(tree->node_of_stack);
    free(tree->autotunes);
    free(tree->telling);
    free(tree);
}

/* `frame` is 0 for a leaf. */
static int64_t child_of(gt_call_tree *tree, int64_t caller, int64_t label, int64_t frame)
{
    gt_tree_node node = tree->nodes.items[caller];
    bool added, is_user = frame && gt_sites_is_user_frame(tree->sites, frame);
    bool is_python = gt_trace_frame(tree->trace, frame)->kind == GT_FRAME_PYTHON;
    node.is_python = is_python;
    node.parent = is_user || !frame ? node.user_line : caller;
    int64_t *child = gt_map_put(&tree->children, node.parent, label, &added);
    if (!added)
        return *child;
    *child = (int64_t)tree->nodes.count;
    if (is_user) {
        node.user_line = *child;
        node.in_python = is_python;
    } else if (node.user_line) {
        node.in_library |= is_python || !node.in_python;
    }
    gt_vector_push(&tree->nodes, node);
    return *child;
}

static int64_t node_of(gt_call_tree *tree, int64_t stack)
{
    const gt_trace *trace = tree->trace;
    stack = gt_rows_id(&trace->stacks, stack);
    while (stack && !tree->node_of_stack[stack]) {
        gt_vector_push(&tree->pending, stack);
        int64_t caller = gt_trace_stack(trace, stack)->caller;
        stack = caller > 0 && caller < stack ? caller : 0;
    }
    int64_t node = tree->node_of_stack[stack];
    while (tree->pending.count) {
        stack = tree->pending.items[--tree->pending.count];
        int64_t id = gt_trace_stack(trace, stack)->frame;
        const gt_frame_row *frame = gt_trace_frame(trace, id);
        int64_t line[] = {frame->function, frame->file, frame->line, frame->line > 0 ? 0 : id};
        node = tree->node_of_stack[stack] =
            child_of(tree, node, gt_intern_bytes(&tree->labels, line, sizeof line, NULL), id);
    }
    return node;
}

static bool autotunes(gt_call_tree *tree, int64_t stack)
{
    signed char *known = &tree->autotunes[gt_rows_id(&tree->trace->stacks, stack)];
    if (*known == 0) {
        size_t count;
        const gt_library_frame *frames = gt_sites_library_frames(tree->sites, stack, &count);
        *known = gt_framework_autotunes(frames, count) ? 1 : -1;
    }
    return *known > 0;
}

gt_tree_place gt_call_tree_place(gt_call_tree *tree, const gt_feed_item *item)
{
    const gt_trace *trace = tree->trace;
    const gt_call_row *call = item->type == GT_FEED_CALL ? item->call : NULL;
    if (call == NULL || call->depth > 0 || !tree->telling[gt_rows_id(&trace->apis, call->api)])
        return (gt_tree_place){0};
    int64_t kernel = item->op_count ? gt_rows_id(&trace->strings, item->ops[0].name) : 0;
    int64_t label = kernel * (int64_t)(trace->apis.count + 1) + call->api;
    int64_t node = node_of(tree, call->stack);
    return (gt_tree_place){node, child_of(tree, node, -label, 0), autotunes(tree, call->stack)};
}

const gt_tree_node *gt_call_tree_node(const gt_call_tree *tree, int64_t node)
{
    return &tree->nodes.items[node];
}

size_t gt_call_tree_size(const gt_call_tree *tree)
{
    return tree->nodes.count;
}

bool gt_call_tree_holds(const gt_call_tree *tree, int64_t node, int64_t inner)
{
    while (inner > node)
        inner = tree->nodes.items[inner].parent;
    return inner == node;
}
