#include "analyzer/run/loops.h"

#include "common/alloc.h"
#include "common/map.h"
#include "common/median.h"
#include "common/vector.h"

enum {
    FEWEST_ITERATIONS = 4,
    /* An iteration of this many calls is more than a layer. */
    LARGE_BODY = 100,
    /* An inner loop that waits for the GPU is one over chunks if it is shorter than this. */
    LONG_INNER_LOOP = 8,
    /* A call with neither a line nor a kernel has one vote: it may be made anywhere. */
    SURE_VOTE = 4,
};

/* How one node is entered. Positions and lengths count calls. */
typedef struct {
    int64_t count, first, last;
    int64_t period; /* the median length from one entry to the next */
    int64_t alike;  /* how many lengths are near that */
    int64_t weight; /* the calls that its iterations account for */
    size_t offset;  /* of its positions in the list of all; 0 if they are not kept */
} entries;

/* The nodes that are entered equally often. */
typedef struct {
    int64_t count, marker;
    entries entered;               /* the marker's */
    int64_t votes;                 /* for its count, by its calls and lines */
    int64_t leaves;                /* how many distinct calls it has */
    int64_t first_leaf, last_leaf; /* the positions of the first and the last of those */
    bool in_user_code;             /* the user wrote the loop's body */
    bool only_waits;
} loop_level;

typedef struct {
    const gt_call_tree *tree;
    const gt_loop_call *calls;
    size_t count;
    entries *nodes;
    int32_t *positions;
} loop_search;

static void enter(loop_search *search, int64_t node, size_t position)
{
    entries *entered = &search->nodes[node];
    if (search->positions && entered->offset)
        search->positions[entered->offset + (size_t)entered->count] = (int32_t)position;
    if (entered->count++ == 0)
        entered->first = (int64_t)position;
    entered->last = (int64_t)position;
}

/* A leaf is entered by each of its calls. */
static void count_entries(loop_search *search)
{
    int64_t previous = 0;
    for (size_t i = 0; i < search->count; i++) {
        int64_t node = search->calls[i].node;
        enter(search, search->calls[i].leaf, i);
        for (int64_t left = previous; node != left;) {
            if (node > left)
                enter(search, node, i);
            int64_t *deeper = node > left ? &node : &left;
            *deeper = gt_call_tree_node(search->tree, *deeper)->parent;
        }
        previous = search->calls[i].node;
    }
}

static bool is_leaf(const loop_search *search, int64_t node)
{
    return search->calls[search->nodes[node].first].leaf == node;
}

/* A node that is entered only together with its parent adds nothing to it. */
static void keep_positions(loop_search *search, size_t size)
{
    size_t kept = 1;
    for (int64_t node = (int64_t)size - 1; node > 0; node--) {
        entries *entered = &search->nodes[node];
        const entries *above = &search->nodes[gt_call_tree_node(search->tree, node)->parent];
        if (entered->count >= FEWEST_ITERATIONS &&
            (entered->count != above->count || is_leaf(search, node))) {
            entered->offset = kept;
            kept += (size_t)entered->count;
        }
        entered->count = 0;
    }
    search->positions = gt_alloc(kept, sizeof *search->positions);
    count_entries(search);
}

/* The first turn of the user's own loop counts in full: it may hold any amount of warm-up. */
static void measure(entries *entered, const int32_t *positions, bool is_users)
{
    gt_median lengths;
    gt_median_clear(&lengths);
    for (int64_t i = 1; i < entered->count; i++)
        gt_median_add(&lengths, positions[i] - positions[i - 1]);
    int64_t period = entered->weight = entered->period = gt_median_value(&lengths, 1);
    for (int64_t i = 1; i < entered->count; i++) {
        int64_t length = positions[i] - positions[i - 1];
        entered->alike += 4 * llabs(length - period) <= period;
        entered->weight += i == 1 && is_users ? length : gt_min(length, 2 * period);
    }
}

static void join(loop_level *loop, const loop_search *search, int64_t node)
{
    const entries *entered = &search->nodes[node];
    const gt_tree_node *about = gt_call_tree_node(search->tree, node);
    if (loop->marker == 0)
        *loop = (loop_level){entered->count, .first_leaf = INT64_MAX, .only_waits = true};
    if (loop->marker == 0 || entered->first < loop->entered.first) {
        loop->marker = node;
        loop->entered = *entered;
    }
    loop->in_user_code |= about->user_line == node && !about->in_library;
    /* A library's native code differs between its first call and the others. */
    if (about->user_line == node || about->is_python)
        loop->votes += SURE_VOTE;
    if (!is_leaf(search, node))
        return;
    gt_role role = search->calls[entered->first].role;
    loop->votes += about->user_line || role == GT_ROLE_LAUNCH ? SURE_VOTE : 1;
    loop->leaves++;
    loop->first_leaf = gt_min(loop->first_leaf, entered->first);
    loop->last_leaf = gt_max(loop->last_leaf, entered->last);
    loop->only_waits &= role == GT_ROLE_SYNCHRONIZE;
}

/* Whether each iteration waits for the GPU, going by three in the middle. */
static bool waits(const loop_search *search, const loop_level *loop)
{
    const int32_t *starts = search->positions + loop->entered.offset + loop->count / 2 - 2;
    bool found = true;
    for (int i = 0; i < 3 && found; i++) {
        found = false;
        for (const gt_loop_call *call = search->calls + starts[i];
             call < search->calls + starts[i + 1]; call++)
            found |= call->role == GT_ROLE_SYNCHRONIZE || call->role == GT_ROLE_COPY;
    }
    return found;
}

static bool is_even(const loop_level *loop)
{
    return 5 * loop->entered.alike >= 3 * (loop->count - 1);
}

/* One call that recurs among many others may do so by chance. */
static bool is_loop(const loop_level *loop)
{
    if (loop->in_user_code)
        return is_even(loop) || loop->leaves > 1;
    return is_even(loop) &&
           (loop->leaves > 1 || (loop->count >= 2 * FEWEST_ITERATIONS &&
                                 10 * loop->entered.alike >= 9 * (loop->count - 1)));
}

static int by_count(const void *a, const void *b)
{
    return gt_compare(((const loop_level *)a)->count, ((const loop_level *)b)->count);
}

typedef GT_VECTOR(loop_level) loop_levels;

/* The loops that account for much of the thread's calls, outermost first. */
static loop_levels list_levels(loop_search *search, size_t size)
{
    int64_t heaviest = 0;
    for (entries *entered = search->nodes; entered < search->nodes + size; entered++)
        if (entered->offset) {
            int64_t node = entered - search->nodes;
            measure(entered, search->positions + entered->offset,
                    gt_call_tree_node(search->tree, node)->user_line == node);
            heaviest = gt_max(heaviest, entered->weight);
        }
    gt_map by_entries = GT_MAP(loop_level);
    for (size_t node = 1; node < size; node++)
        if (search->nodes[node].offset && 5 * search->nodes[node].weight >= 3 * heaviest)
            join(gt_map_put(&by_entries, search->nodes[node].count, 0, NULL), search,
                 (int64_t)node);
    /* The calls that follow a long warm-up account for little, but belong to their loop. */
    for (size_t node = 1; node < size; node++) {
        const entries *entered = &search->nodes[node];
        loop_level *loop = gt_map_find(&by_entries, entered->count, 0);
        if (entered->offset && 5 * entered->weight < 3 * heaviest && loop &&
            entered->period == loop->entered.period && entered->first > loop->entered.first)
            join(loop, search, (int64_t)node);
    }
    loop_levels levels = {0};
    size_t position = 0;
    for (const loop_level *loop; (loop = gt_map_next(&by_entries, &position, NULL)) != NULL;)
        if (is_loop(loop))
            gt_vector_push(&levels, *loop);
    gt_map_free(&by_entries);
    gt_vector_sort(&levels, by_count);
    return levels;
}

static bool overlap(const entries *a, const entries *b)
{
    int64_t a_end = a->last + a->period, b_end = b->last + b->period;
    return 2 * (gt_min(a_end, b_end) - gt_max(a->first, b->first)) >
           gt_min(a_end - a->first, b_end - b->first);
}

/* Some calls are missing from a few iterations, and others come twice in a few. Of counts that lie
 * close together, the true one has the most calls behind it, and the most even iterations. */
static int64_t support(const loop_level *loop, bool by_lines)
{
    return loop->votes * (loop->entered.alike + 1) * 1024 / (by_lines ? 1 : loop->count);
}

static bool is_outvoted(const loop_level *loop, const loop_levels *levels)
{
    for (const loop_level *other = levels->items; other < levels->items + levels->count; other++) {
        /* A line of the user's may be skipped, but is hardly reached twice in an iteration. */
        bool by_lines = loop->in_user_code && other->in_user_code;
        int order = gt_compare(support(other, by_lines), support(loop, by_lines));
        if (2 * gt_max(loop->count, other->count) < 3 * gt_min(loop->count, other->count) &&
            overlap(&loop->entered, &other->entered) && (order ? order > 0 : other > loop))
            return true;
    }
    return false;
}

static bool are_in_one_function(const loop_search *search, const loop_level *a, const loop_level *b)
{
    const gt_tree_node *first = gt_call_tree_node(search->tree, a->marker);
    const gt_tree_node *second = gt_call_tree_node(search->tree, b->marker);
    return a->in_user_code && b->in_user_code && first->parent == second->parent;
}

/* Whether the inner loop's iterations are the steps, and the outer one is an epoch or something
 * that is done every few steps. */
static bool holds_the_steps(const loop_search *search, const loop_level *inner,
                            const loop_level *outer)
{
    const entries *body = &inner->entered;
    int64_t repeats = inner->count / outer->count;
    bool opens = outer->first_leaf < body->first;
    bool closes = outer->last_leaf > gt_max(inner->last_leaf, body->last);
    bool nests = inner->count % outer->count == 0 && (opens || closes);
    /* Lines that run now and then, beside those that run each time. */
    if (are_in_one_function(search, inner, outer) && !(opens && closes) &&
        (!nests || (waits(search, inner) && !outer->only_waits)))
        return true;
    /* Only the iterations that hold the outer loop's own calls have a reason to differ. */
    bool even = inner->in_user_code ? is_even(inner)
                                    : 10 * (body->alike + 2) >= 9 * (inner->count - outer->count);
    if (body->period < 2 || inner->votes <= SURE_VOTE || !even ||
        inner->votes * inner->count < 2 * outer->votes * outer->count ||
        (outer->in_user_code && !inner->in_user_code && (opens || closes)))
        return false;
    if (body->period >= LARGE_BODY || (waits(search, inner) && repeats >= LONG_INNER_LOOP))
        return true;
    int64_t own_calls = outer->entered.period - repeats * body->period;
    return !(opens && closes) &&
           !(nests && (outer->only_waits || 5 * own_calls >= outer->entered.period));
}

/* A loop over layers or passes, within one call that the user makes into a library. */
static bool is_within_one_call(const loop_search *search, const loop_level *loop)
{
    int64_t line = gt_call_tree_node(search->tree, loop->marker)->user_line;
    int64_t before = loop->entered.first - 1, after = loop->entered.last + loop->entered.period;
    if (line == 0 || loop->in_user_code || waits(search, loop) ||
        loop->entered.period >= LARGE_BODY || before < 0 || after >= (int64_t)search->count)
        return false;
    return gt_call_tree_holds(search->tree, line, search->calls[before].node) &&
           gt_call_tree_holds(search->tree, line, search->calls[after].node);
}

static int64_t choose_marker(const loop_search *search, const loop_levels *levels)
{
    const loop_level *best = NULL;
    for (const loop_level *loop = levels->items; loop < levels->items + levels->count; loop++) {
        if (is_outvoted(loop, levels))
            continue;
        if (best == NULL ||
            (overlap(&loop->entered, &best->entered) ? holds_the_steps(search, loop, best)
                                                     : loop->entered.weight > best->entered.weight))
            best = loop;
    }
    return best && !is_within_one_call(search, best) ? best->marker : 0;
}

/* How many calls make whole iterations of the outermost loop. One begins where the loop that began
 * first is next entered. */
static size_t whole_iterations(const loop_search *search, const loop_levels *levels)
{
    const entries *outer = &levels->items->entered, *earliest = outer;
    for (const loop_level *loop = levels->items; loop < levels->items + levels->count; loop++)
        if (loop->entered.first < earliest->first && overlap(&loop->entered, outer))
            earliest = &loop->entered;
    int32_t after = search->positions[outer->offset + (size_t)outer->count - 2];
    for (size_t i = 0; i < (size_t)earliest->count; i++)
        if (search->positions[earliest->offset + i] > after)
            return (size_t)search->positions[earliest->offset + i];
    return search->count;
}

static loop_levels begin_search(loop_search *search)
{
    size_t size = gt_call_tree_size(search->tree);
    search->nodes = gt_alloc(size, sizeof *search->nodes);
    count_entries(search);
    keep_positions(search, size);
    return list_levels(search, size);
}

static void end_search(loop_search *search, loop_levels *levels)
{
    gt_vector_free(levels);
    free(search->nodes);
    free(search->positions);
}

gt_loop gt_loops_find(const gt_call_tree *tree, const gt_loop_call *calls, size_t count,
                      bool is_cut)
{
    loop_search search = {tree, calls, count, NULL, NULL};
    loop_levels levels = begin_search(&search);
    int64_t marker = choose_marker(&search, &levels);
    if (is_cut && levels.count > 1) {
        loop_search whole = {tree, calls, whole_iterations(&search, &levels), NULL, NULL};
        loop_levels whole_levels = begin_search(&whole);
        marker = whole_levels.count ? choose_marker(&whole, &whole_levels) : marker;
        end_search(&whole, &whole_levels);
    }
    const entries *entered = &search.nodes[marker];
    gt_loop found = {marker, entered->count, entered->first, entered->last};
    end_search(&search, &levels);
    return found;
}
