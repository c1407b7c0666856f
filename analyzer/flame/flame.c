#include "analyzer/flame/flame.h"

#include <inttypes.h>

#include "common/alloc.h"
#include "common/text.h"

enum {
    STATE_BITS = 4
};

const gt_flame_scale gt_flame_scales[GT_FLAME_WEIGHTS] = {
    [GT_FLAME_GPU_TIME] = {"gpu", "GPU time", .is_timed = true},
    [GT_FLAME_STARVED_TIME] = {"starved", "Starved time", .is_timed = true},
    [GT_FLAME_PEAK_BYTES] = {"peak", "Bytes at the peak", .is_bytes = true},
    [GT_FLAME_BLOCKED_TIME] = {"blocked", "Blocked time"},
    [GT_FLAME_HOST_TIME] = {"host", "Host time"},
};

static size_t add_name(gt_flame_tree *tree, size_t parent, gt_flame_part part, const char *name)
{
    return gt_flame_tree_name(tree, parent, part, name, NULL, GT_NONE);
}

static void weigh_cause(gt_flame_tree *tree, size_t parent, const char *cause, int64_t ns)
{
    char *name = gt_format("[%s]", cause);
    gt_flame_tree_weigh(tree, add_name(tree, parent, GT_FLAME_CAUSE, name),
                        (gt_mark){GT_NONE, GT_NONE, .amount = ns});
    free(name);
}

static void add_wait(gt_flame_tree *tree, const gt_finding_row *finding, int64_t stack, int64_t ns)
{
    size_t node = stack == 0 && finding->function
                      ? add_name(tree, 0, GT_FLAME_RANGE, finding->function)
                      : gt_flame_tree_stack(tree, 0, stack);
    if (finding->call && !gt_text_equal(tree->flame->nodes.items[node].name, finding->call))
        node = add_name(tree, node, GT_FLAME_LIBRARY, finding->call);
    weigh_cause(tree, node, finding->kind ? finding->kind : "wait", ns);
}

/* From a finding's id and a stack to the time blocked there. */
static bool sum_waits(const gt_analysis *analysis, gt_map *sums, gt_error *error)
{
    gt_cursor stalls, calls;
    gt_stall_row stall;
    gt_call_row call;
    gt_cursor_open(&stalls, analysis->derived, &gt_stall_table, NULL);
    gt_cursor_open(&calls, analysis->trace->db, &gt_call_table, "WHERE id = ?1");
    while (gt_cursor_next(&stalls, &stall)) {
        gt_cursor_seek(&calls, stall.id, 0);
        int64_t *sum =
            gt_map_put(sums, stall.finding, gt_cursor_next(&calls, &call) ? call.stack : 0, NULL);
        *sum = gt_sum(*sum, stall.blocked_ns);
    }
    bool ok = gt_cursor_close(&calls, error);
    return gt_cursor_close(&stalls, error) && ok;
}

static bool add_waits(gt_flame_tree *tree, gt_error *error)
{
    const gt_analysis *analysis = tree->flame->analysis;
    if (analysis->summary->blocked_ns == GT_NONE) {
        tree->flame->missing = "lacks the calls or GPU work that show waits";
        return true;
    }
    gt_map sums = GT_MAP(int64_t), ranks = GT_MAP(int64_t);
    for (int64_t rank = 1; rank <= (int64_t)analysis->findings.count; rank++)
        *(int64_t *)gt_map_put(&ranks, gt_analysis_finding(analysis, rank)->id, 0, NULL) = rank;
    bool ok = sum_waits(analysis, &sums, error);
    size_t at = 0;
    int64_t key[2];
    for (const int64_t *sum; ok && (sum = gt_map_next(&sums, &at, key)) != NULL;) {
        const int64_t *rank = gt_map_find(&ranks, key[0], 0);
        add_wait(tree, gt_analysis_finding(analysis, rank ? *rank : 0), key[1], *sum);
    }
    gt_map_free(&sums);
    gt_map_free(&ranks);
    return ok;
}

static void add_owner(gt_flame_tree *tree, const gt_memory_owner_row *owner,
                      gt_memory_stack_row part, int64_t at_ns)
{
    char *name = gt_format("GPU %" PRId64, gt_or(owner->device, 0));
    size_t gpu = add_name(tree, 0, GT_FLAME_GROUP, name);
    size_t node = gt_flame_tree_stack(tree, gpu, part.stack);
    free(name);
    /* A label ends with a count, which is the whole owner's and not this stack's. */
    if (node == gpu)
        node = add_name(tree, gpu, owner->function ? GT_FLAME_RANGE : GT_FLAME_CAUSE,
                        owner->function ? owner->function
                        : owner->label  ? owner->label
                                        : "unknown");
    gt_flame_tree_weigh(tree, node, (gt_mark){at_ns, at_ns, part.count, part.bytes, 0});
}

static bool add_owners(gt_flame_tree *tree, gt_error *error)
{
    const gt_analysis *analysis = tree->flame->analysis;
    gt_cursor owners, stacks;
    gt_memory_owner_row owner;
    gt_memory_stack_row part;
    gt_rows peaks;
    if (!gt_rows_load(&peaks, analysis->derived, &gt_memory_peak_table, "ORDER BY id", error))
        return false;
    gt_map parts = GT_MAP(gt_memory_stack_row), counts = GT_MAP(int64_t);
    gt_cursor_open(&stacks, analysis->derived, &gt_memory_stack_table, NULL);
    while (gt_cursor_next(&stacks, &part)) {
        int64_t index = (*(int64_t *)gt_map_put(&counts, part.owner, 0, NULL))++;
        *(gt_memory_stack_row *)gt_map_put(&parts, part.owner, index, NULL) = part;
    }
    gt_cursor_open(&owners, analysis->derived, &gt_memory_owner_table,
                   "WHERE moment = 'peak' AND memory = 'device'");
    while (gt_cursor_next(&owners, &owner)) {
        int64_t at_ns = ((const gt_memory_peak_row *)gt_rows_get(&peaks, owner.peak))->at_ns;
        const gt_memory_stack_row *one;
        int64_t index = 0;
        for (; (one = gt_map_find(&parts, owner.id, index)) != NULL; index++)
            add_owner(tree, &owner, *one, at_ns);
        if (index == 0)
            add_owner(tree, &owner,
                      (gt_memory_stack_row){.bytes = owner.bytes, .count = owner.count}, at_ns);
    }
    bool ok = gt_cursor_close(&stacks, error);
    ok = gt_cursor_close(&owners, error) && ok;
    if (tree->flame->nodes.count == 1 && !gt_trace_recorded(analysis->trace, "allocations"))
        tree->flame->missing = "holds no allocations, so it has no peak";
    gt_map_free(&parts);
    gt_map_free(&counts);
    gt_rows_free(&peaks);
    return ok;
}

/* Equally named processes and threads, such as a loader's workers, add up. */
static void add_sample(gt_flame_tree *tree, int64_t thread_id, int64_t stack, int64_t state,
                       int64_t ns)
{
    const gt_trace *trace = tree->flame->analysis->trace;
    const gt_host_thread_row *thread = gt_trace_host_thread(trace, thread_id);
    const char *process = gt_trace_host_process(trace, thread->process)->name;
    size_t node = add_name(tree, 0, GT_FLAME_GROUP, process && *process ? process : "process");
    if (thread->name && *thread->name && !gt_text_equal(thread->name, process))
        node = add_name(tree, node, GT_FLAME_GROUP, thread->name);
    weigh_cause(tree, gt_flame_tree_stack(tree, node, stack), gt_thread_state_name(state), ns);
}

static bool add_samples(gt_flame_tree *tree, gt_error *error)
{
    const gt_trace *trace = tree->flame->analysis->trace;
    if (!gt_trace_recorded(trace, "host_samples")) {
        tree->flame->missing = "holds no samples of the host's threads";
        return true;
    }
    gt_map sums = GT_MAP(int64_t);
    gt_cursor samples;
    gt_host_sample_row sample;
    gt_cursor_open(&samples, trace->db, &gt_host_sample_table, NULL);
    while (gt_cursor_next(&samples, &sample)) {
        if (gt_thread_state_name(sample.state) == NULL || sample.duration_ns <= 0)
            continue;
        int64_t thread = gt_trace_host_thread(trace, sample.thread)->id;
        int64_t *sum = gt_map_put(&sums, thread << STATE_BITS | sample.state, sample.stack, NULL);
        *sum = gt_sum(*sum, sample.duration_ns);
    }
    bool ok = gt_cursor_close(&samples, error);
    size_t at = 0;
    int64_t key[2];
    for (const int64_t *sum; ok && (sum = gt_map_next(&sums, &at, key)) != NULL;)
        add_sample(tree, key[0] >> STATE_BITS, key[1], key[0] % (1 << STATE_BITS), *sum);
    gt_map_free(&sums);
    return ok;
}

bool gt_flame_build(gt_flame *flame, const gt_analysis *analysis, gt_flame_query query,
                    gt_error *error)
{
    *flame = (gt_flame){.analysis = analysis, .query = query};
    gt_flame_tree tree;
    gt_flame_tree_begin(&tree, flame);
    bool ok = query.weight == GT_FLAME_PEAK_BYTES     ? add_owners(&tree, error)
              : query.weight == GT_FLAME_BLOCKED_TIME ? add_waits(&tree, error)
              : query.weight == GT_FLAME_HOST_TIME    ? add_samples(&tree, error)
                                                      : gt_flame_add_timed(&tree, error);
    gt_flame_tree_end(&tree);
    return ok;
}

void gt_flame_free(gt_flame *flame)
{
    gt_vector_free(&flame->nodes);
    gt_vector_free(&flame->node_of_path);
    gt_intern_free(&flame->texts);
}

const gt_flame_node *gt_flame_node_at(const gt_flame *flame, int depth, int64_t position)
{
    for (size_t i = 0; i < flame->nodes.count;) {
        const gt_flame_node *node = &flame->nodes.items[i];
        bool covers = position >= node->offset && position - node->offset < node->total;
        if (covers && node->depth == depth)
            return node;
        i = covers ? i + 1 : node->end;
    }
    return NULL;
}
