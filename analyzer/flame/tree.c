#include "analyzer/flame/tree.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/attribution/symbol.h"
#include "common/alloc.h"
#include "common/path.h"
#include "common/pattern.h"
#include "common/text.h"

/* Whether a library's Python function only passes a call on. */
static bool is_plumbing(const char *name)
{
    const char *dot = name ? strrchr(name, '.') : NULL;
    return gt_pattern_matches("_[!_]*|__call__|*wrapper*|wrap*|decorat*|inner|<*>",
                              dot ? dot + 1 : name) &&
           !gt_text_equal(name, "<module>");
}

static gt_flame_node new_node(gt_flame *flame, gt_flame_part part, const char *name,
                              const char *file, int64_t line)
{
    char *whole = file && line > 0 ? gt_format("%s (%s:%" PRId64 ")", name ? name : "[unknown]",
                                               gt_path_base(file), line)
                                   : gt_strdup(name ? name : "[unknown]");
    char *safe = gt_text_printable(whole, GT_ONE_LINE);
    gt_flame_node node = {gt_intern_keep(&flame->texts, safe),
                          gt_intern_keep(&flame->texts, file),
                          line,
                          part,
                          .first_ns = GT_NONE,
                          .last_ns = GT_NONE};
    free(whole);
    free(safe);
    return node;
}

void gt_flame_tree_begin(gt_flame_tree *tree, gt_flame *flame)
{
    *tree = (gt_flame_tree){flame, gt_sites_new(flame->analysis->trace, flame->analysis->options),
                            GT_MAP(size_t), GT_MAP(size_t), GT_MAP(gt_flame_node)};
    gt_flame_node root = new_node(flame, GT_FLAME_GROUP, "all", NULL, GT_NONE);
    gt_vector_push(&flame->nodes, root);
}

static size_t child_like(gt_flame_tree *tree, size_t parent, gt_flame_node node)
{
    bool added;
    size_t *child = gt_map_put(&tree->children, (int64_t)parent, (intptr_t)node.name, &added);
    if (added) {
        *child = tree->flame->nodes.count;
        node.parent = parent;
        node.depth = tree->flame->nodes.items[parent].depth + 1;
        gt_vector_push(&tree->flame->nodes, node);
    }
    return *child;
}

size_t gt_flame_tree_name(gt_flame_tree *tree, size_t parent, gt_flame_part part, const char *name,
                          const char *file, int64_t line)
{
    return child_like(tree, parent, new_node(tree->flame, part, name, file, line));
}

/* It has no name if the frame is left out. */
static gt_flame_node node_of_frame(gt_flame_tree *tree, int64_t id)
{
    const gt_trace *trace = tree->flame->analysis->trace;
    const gt_frame_row *frame = gt_trace_frame(trace, id);
    const char *raw = gt_trace_text(trace, frame->function);
    bool is_python = frame->kind == GT_FRAME_PYTHON;
    bool is_users = gt_sites_is_user_frame(tree->sites, id);
    if (!tree->flame->query.all_frames &&
        (is_users ? raw == NULL && frame->line <= 0 : !is_python || is_plumbing(raw)))
        return (gt_flame_node){0};
    const char *module = gt_path_base(gt_trace_module(trace, frame->module)->path);
    char *function = !raw        ? gt_format("[%s]", module ? module : "unknown")
                     : is_python ? gt_strdup(raw)
                                 : gt_symbol_plain(raw);
    gt_flame_node node = new_node(tree->flame, is_users ? GT_FLAME_USER : GT_FLAME_LIBRARY,
                                  function, gt_trace_text(trace, frame->file), frame->line);
    free(function);
    return node;
}

static size_t add_frames(gt_flame_tree *tree, size_t parent, int64_t stack)
{
    const gt_trace *trace = tree->flame->analysis->trace;
    GT_VECTOR(const gt_stack_row *) unknown = {0};
    const size_t *known = NULL;
    for (const gt_stack_row *row; (row = gt_trace_stack(trace, stack))->id; stack = row->caller) {
        if ((known = gt_map_find(&tree->stacks, (int64_t)parent, stack)) != NULL)
            break;
        gt_vector_push(&unknown, row);
    }
    size_t node = known ? *known : parent;
    while (unknown.count) {
        const gt_stack_row *row = unknown.items[--unknown.count];
        bool added;
        gt_flame_node *frame = gt_map_put(&tree->frames, row->frame, 0, &added);
        if (added)
            *frame = node_of_frame(tree, row->frame);
        node = frame->name ? child_like(tree, node, *frame) : node;
        *(size_t *)gt_map_put(&tree->stacks, (int64_t)parent, row->id, NULL) = node;
    }
    gt_vector_free(&unknown);
    return node;
}

size_t gt_flame_tree_stack(gt_flame_tree *tree, size_t parent, int64_t stack)
{
    size_t node = add_frames(tree, parent, stack);
    if (tree->flame->query.all_frames || tree->flame->nodes.items[node].part == GT_FLAME_LIBRARY)
        return node;
    const char *via = gt_sites_of_stack(tree->sites, stack)->via;
    return via ? gt_flame_tree_name(tree, node, GT_FLAME_LIBRARY, via, NULL, GT_NONE) : node;
}

static void add_to(gt_flame_node *node, gt_mark mark)
{
    node->total = gt_sum(node->total, mark.amount);
    node->count = gt_sum(node->count, mark.count);
    node->first_ns =
        gt_min(gt_or(node->first_ns, mark.start_ns), gt_or(mark.start_ns, node->first_ns));
    node->last_ns = gt_max(node->last_ns, mark.end_ns);
}

void gt_flame_tree_weigh(gt_flame_tree *tree, size_t node, gt_mark mark)
{
    gt_flame_node *weighed = &tree->flame->nodes.items[node];
    mark.amount = gt_max(0, mark.amount);
    mark.count = gt_max(0, mark.count);
    add_to(weighed, mark);
    weighed->self = weighed->total;
}

/* Parents come before their children, and siblings with the widest first. */
static int by_depth_and_width(const void *a, const void *b)
{
    const gt_flame_node *left = *(const gt_flame_node *const *)a;
    const gt_flame_node *right = *(const gt_flame_node *const *)b;
    int order = gt_compare(left->depth, right->depth);
    order = order ? order : gt_compare(right->total, left->total);
    return order ? order : strcmp(left->name, right->name);
}

/* Where a node has gone, and where its next child goes. */
typedef struct {
    size_t index, next_index;
    int64_t next_offset;
} flame_place;

static void lay_out(gt_flame *flame)
{
    gt_flame_node *grown = flame->nodes.items;
    GT_VECTOR(const gt_flame_node *) kept = {0};
    /* Until it is placed, a node's `end` counts its descendants that have weight. */
    for (size_t i = flame->nodes.count - 1; i > 0; i--) {
        const gt_flame_node *node = &grown[i];
        if (node->total == 0)
            continue;
        add_to(&grown[node->parent],
               (gt_mark){node->first_ns, node->last_ns, node->count, node->total, 0});
        grown[node->parent].end += node->end + 1;
        gt_vector_push(&kept, node);
    }
    gt_vector_sort(&kept, by_depth_and_width);
    flame_place *places = gt_alloc(flame->nodes.count, sizeof *places);
    gt_flame_node *placed = gt_alloc(kept.count + 1, sizeof *placed);
    placed[0] = grown[0];
    placed[0].end = kept.count + 1;
    places[0].next_index = 1;
    for (size_t i = 0; i < kept.count; i++) {
        gt_flame_node node = *kept.items[i];
        flame_place *parent = &places[node.parent];
        size_t index = parent->next_index;
        node.parent = parent->index;
        node.offset = parent->next_offset;
        node.end += index + 1;
        parent->next_index = node.end;
        parent->next_offset = gt_sum(node.offset, node.total);
        places[kept.items[i] - grown] = (flame_place){index, index + 1, node.offset};
        placed[index] = node;
        flame->depth = node.depth;
    }
    for (size_t i = 0; i < flame->node_of_path.count; i++) {
        size_t *node = &flame->node_of_path.items[i];
        *node = *node != SIZE_MAX && grown[*node].total ? places[*node].index : SIZE_MAX;
    }
    flame->nodes.items = placed;
    flame->nodes.count = flame->nodes.capacity = kept.count + 1;
    free(grown);
    free(places);
    gt_vector_free(&kept);
}

void gt_flame_tree_end(gt_flame_tree *tree)
{
    lay_out(tree->flame);
    gt_sites_free(tree->sites);
    gt_map_free(&tree->children);
    gt_map_free(&tree->stacks);
    gt_map_free(&tree->frames);
}
