/* Folded stacks: "outermost;...;innermost WEIGHT", one line for each stack. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/export/export.h"
#include "common/alloc.h"
#include "common/text.h"

typedef struct {
    char *stack;
    int64_t weight;
} line;

static int by_stack(const void *a, const void *b)
{
    return strcmp(((const line *)a)->stack, ((const line *)b)->stack);
}

static void print_lines(const gt_flame *flame, FILE *out)
{
    GT_VECTOR(line) lines = {0};
    gt_text stack = {0};
    size_t *lengths =
        gt_alloc((size_t)flame->depth + 1, sizeof *lengths); /* of `stack`, by depth */
    for (size_t i = 1; i < flame->nodes.count; i++) {
        const gt_flame_node *node = &flame->nodes.items[i];
        stack.length = lengths[node->depth - 1];
        gt_text_add(&stack, "%s%s", node->depth > 1 ? ";" : "", node->name);
        lengths[node->depth] = stack.length;
        /* A semicolon in a name would start another frame. */
        for (char *at = stack.data + stack.length - strlen(node->name); (at = strchr(at, ';'));)
            *at = ',';
        if (node->self > 0)
            gt_vector_push(&lines, (line){gt_strdup(stack.data), node->self});
    }
    gt_vector_sort(&lines, by_stack);
    for (size_t i = 0; i < lines.count; i++) {
        fprintf(out, "%s %" PRId64 "\n", lines.items[i].stack, lines.items[i].weight);
        free(lines.items[i].stack);
    }
    gt_vector_free(&lines);
    gt_text_free(&stack);
    free(lengths);
}

bool gt_export_folded(const gt_analysis *analysis, gt_flame_weight weight, FILE *out,
                      gt_error *error)
{
    gt_flame flame;
    bool ok = gt_flame_build(&flame, analysis, (gt_flame_query){weight, .all_frames = true}, error);
    if (ok && flame.missing)
        ok = gt_error_set(error, "%s %s", analysis->trace->name, flame.missing);
    if (ok)
        print_lines(&flame, out);
    gt_flame_free(&flame);
    return ok;
}
