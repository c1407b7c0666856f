/* probe FILE WEIGHT [START_NS END_NS]: prints a flame graph's nodes for tests/cli/test_flame.py,
 * each with the starts of its longest occurrence, of its second, and of the one before its last. */
#include <inttypes.h>
#include <stdio.h>

#include "analyzer/flame/flame.h"
#include "common/text.h"

static int64_t start_of(const gt_flame *flame, const gt_flame_node *node, gt_flame_seek seek,
                        int64_t time_ns)
{
    gt_span found;
    gt_log_filter filter = gt_flame_occurrences(flame, node);
    bool has_one = gt_log_seek(&filter, seek, time_ns, &found);
    gt_vector_free(&filter.paths);
    return has_one ? found.start_ns : -1;
}

int main(int count, char **words)
{
    gt_error error;
    gt_flame_query query = {0};
    if (count < 3)
        return 2;
    while (query.weight < GT_FLAME_HOST_TIME &&
           !gt_text_equal(gt_flame_scales[query.weight].option, words[2]))
        query.weight++;
    if (count > 4)
        query.span = (gt_span){strtoll(words[3], NULL, 10), strtoll(words[4], NULL, 10)};
    gt_analysis *analysis = gt_analysis_open(words[1], NULL, NULL, &error);
    gt_flame flame = {0};
    bool ok = analysis && gt_flame_build(&flame, analysis, query, &error);
    for (size_t i = 0; ok && i < flame.nodes.count; i++) {
        const gt_flame_node *node = &flame.nodes.items[i];
        int64_t last_ns = start_of(&flame, node, GT_FLAME_PREVIOUS, INT64_MAX);
        printf("%d %d %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %s\n",
               node->depth, gt_flame_node_at(&flame, node->depth, node->offset) == node,
               node->offset, node->total, node->count, start_of(&flame, node, GT_FLAME_LONGEST, 0),
               start_of(&flame, node, GT_FLAME_NEXT, node->first_ns),
               start_of(&flame, node, GT_FLAME_PREVIOUS, last_ns), node->name);
    }
    if (!ok)
        gt_warn("%s", error.message);
    gt_flame_free(&flame);
    gt_analysis_close(analysis);
    return !ok;
}
