#include "analyzer/run/steps.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/attribution/framework.h"
#include "analyzer/run/ranges.h"
#include "common/alloc.h"
#include "common/intern.h"
#include "schemas/calls.h"
#include "store/database.h"

enum {
    FEWEST_STEPS = 3,
    MANY_STEPS = 20,
    /* A pattern is looked for in this many calls from the start, which bounds the extra reading. */
    CALLS_SEARCHED = 100000,
};

/* The ranges of one stem on one thread. */
typedef struct {
    int64_t stem, thread, count, covered_ns, first_ns, last_ns;
    bool named_so; /* the program calls them steps or iterations */
} range_family;

static bool is_better(const range_family *a, const range_family *b)
{
    if (a->named_so != b->named_so)
        return a->named_so;
    return a->covered_ns != b->covered_ns ? a->covered_ns > b->covered_ns
                                          : a->first_ns < b->first_ns;
}

static bool gather_families(const gt_trace *trace, const char *wanted, gt_intern *stems,
                            gt_map *families, gt_error *error)
{
    gt_map stem_of = GT_MAP(int64_t);
    gt_cursor cursor;
    gt_time_range_row range;
    gt_cursor_open(&cursor, trace->db, &gt_time_range_table,
                   wanted ? "ORDER BY id" : "WHERE kind IN (1, 2) ORDER BY id");
    while (gt_cursor_next(&cursor, &range)) {
        const char *name = gt_trace_text(trace, range.name);
        bool added;
        int64_t *stem = gt_map_put(&stem_of, range.name, 0, &added);
        if (added && name && (wanted == NULL || gt_range_matches(wanted, name)))
            *stem = wanted ? gt_intern_string(stems, wanted)
                           : gt_intern_bytes(stems, name, gt_range_stem(name), NULL);
        if (*stem == 0)
            continue;
        range_family *family = gt_map_put(families, *stem, range.thread, &added);
        if (added)
            *family = (range_family){*stem, range.thread, .first_ns = range.start_ns,
                                     .last_ns = range.start_ns};
        int64_t end_ns = range.start_ns + gt_max(0, range.duration_ns);
        family->count++;
        family->covered_ns += gt_max(0, end_ns - gt_max(family->last_ns, range.start_ns));
        family->last_ns = gt_max(family->last_ns, end_ns);
    }
    gt_map_free(&stem_of);
    return gt_cursor_close(&cursor, error);
}

/* A range that repeats only while the program starts is no step. */
static bool spans_much_of_the_work(const gt_trace *trace, const range_family *family)
{
    char *sql =
        gt_format("SELECT 3 * (SELECT count(*) FROM (SELECT 1 FROM call WHERE id BETWEEN "
                  "%" PRId64 " AND %" PRId64 " LIMIT %d)) >= "
                  "(SELECT count(*) FROM (SELECT 1 FROM call WHERE id > %" PRId64 " LIMIT %d))",
                  gt_time_key(family->first_ns), gt_time_key(family->last_ns), CALLS_SEARCHED,
                  gt_time_key(family->last_ns), CALLS_SEARCHED);
    int64_t much = 0;
    gt_error ignored;
    gt_database_number(trace->db, sql, NULL, &much, &ignored);
    free(sql);
    return much == 1;
}

static bool find_range(gt_steps *steps, const gt_trace *trace, const char *wanted, gt_error *error)
{
    gt_intern stems = {0};
    gt_map families = GT_MAP(range_family);
    bool ok = gather_families(trace, wanted, &stems, &families, error);
    const range_family *best = NULL;
    size_t position = 0;
    for (range_family *family; (family = gt_map_next(&families, &position, NULL)) != NULL;) {
        const char *stem = gt_intern_get(&stems, family->stem);
        bool fills = family->covered_ns >= (family->last_ns - family->first_ns) / 2;
        /* "optimizer.step" is a part of a step. */
        family->named_so =
            (strcasestr(stem, "step") || strcasestr(stem, "iter")) && !strcasestr(stem, "optim");
        if ((wanted || gt_framework_marks_steps(stem) ||
             (family->count >= FEWEST_STEPS && (fills || family->named_so))) &&
            (best == NULL || is_better(family, best)))
            best = family;
    }
    if (best && (wanted || best->named_so || spans_much_of_the_work(trace, best))) {
        steps->name = gt_strdup(gt_intern_get(&stems, best->stem));
        steps->thread = best->thread;
        steps->first_ns = best->first_ns;
        steps->mark_count = trace->strings.count + 1;
        steps->marks = gt_alloc(steps->mark_count, sizeof *steps->marks);
        for (size_t id = 1; id < steps->mark_count; id++)
            steps->marks[id] = gt_range_matches(steps->name, gt_trace_text(trace, (int64_t)id));
    }
    gt_map_free(&families);
    gt_intern_free(&stems);
    return ok && (steps->name || wanted == NULL || gt_range_missing(trace, wanted, error));
}

/* The calls that look alike; positions count the calls of all kinds on their thread. */
typedef struct {
    int64_t key[4]; /* api, stack, kernel, thread */
    int64_t count, first, last, narrowest_gap, widest_gap, first_ns;
} call_family;

static void call_key(const gt_feed_item *item, int64_t key[4])
{
    key[0] = item->call->api;
    key[1] = item->call->stack;
    key[2] = item->op_count ? item->ops[0].name : 0;
    key[3] = item->call->thread;
}

/* It comes at even distances through most of its thread's calls. */
static bool beats_time(const call_family *family, int64_t calls)
{
    if (family->count <= FEWEST_STEPS)
        return false;
    int64_t period = (family->last - family->first) / (family->count - 1);
    /* The fewer the turns, the more alike they must be. */
    int64_t slack = family->count < MANY_STEPS ? period / 8 : period / 2 + 2;
    return family->widest_gap <= period + 2 * slack && family->narrowest_gap >= period - slack &&
           3 * period * family->count >= 2 * calls;
}

static void count_call(call_family *family, int64_t position, int64_t time_ns)
{
    if (family->count++ == 0) {
        family->first = position;
        family->narrowest_gap = INT64_MAX;
        family->first_ns = time_ns;
    } else {
        family->narrowest_gap = gt_min(family->narrowest_gap, position - family->last);
        family->widest_gap = gt_max(family->widest_gap, position - family->last);
    }
    family->last = position;
}

static bool find_pattern(gt_steps *steps, const gt_trace *trace, gt_error *error)
{
    GT_VECTOR(call_family) families = {0};
    gt_vector_reserve(&families, 1);
    gt_intern keys = {0};
    gt_map positions = GT_MAP(int64_t), roles = GT_MAP(gt_role);
    gt_feed *feed = gt_feed_open(trace, 1U << GT_FEED_CALL);
    const gt_feed_item *item;
    int64_t busiest = 0;
    for (int read = 0; read < CALLS_SEARCHED && (item = gt_feed_next(feed)) != NULL; read++) {
        if (item->call == NULL || item->call->depth > 0)
            continue;
        bool added;
        gt_role *role = gt_map_put(&roles, item->call->api, 0, &added);
        if (added)
            *role = gt_calls_find(gt_trace_api(trace, item->call->api)->name)->role;
        if (*role == GT_ROLE_OTHER || *role == GT_ROLE_QUERY || *role == GT_ROLE_LOAD_CODE)
            continue;
        call_family fresh = {0};
        call_key(item, fresh.key);
        int64_t number = gt_intern_bytes(&keys, fresh.key, sizeof fresh.key, &added);
        if (added)
            gt_vector_push(&families, fresh);
        int64_t *position = gt_map_put(&positions, item->call->thread, 0, NULL);
        busiest = gt_max(busiest, ++*position);
        count_call(&families.items[number - 1], *position, item->time_ns);
    }
    /* The rarest comes once a step. Of those about as rare, the earliest opens it. */
    const call_family *best = NULL;
    for (size_t i = 0; i < families.count; i++) {
        const call_family *family = &families.items[i];
        int64_t calls = *(int64_t *)gt_map_put(&positions, family->key[3], 0, NULL);
        if (4 * calls >= busiest && beats_time(family, calls) &&
            (best == NULL || family->count + 1 < best->count))
            best = family;
    }
    if (best) {
        memcpy(steps->call, best->key, sizeof steps->call);
        steps->thread = best->key[3];
        steps->first_ns = best->first_ns;
    }
    gt_vector_free(&families);
    gt_intern_free(&keys);
    gt_map_free(&positions);
    gt_map_free(&roles);
    return gt_feed_close(feed, error);
}

bool gt_steps_find(gt_steps *steps, const gt_trace *trace, const char *wanted, gt_error *error)
{
    *steps = (gt_steps){.first_ns = GT_NONE};
    return find_range(steps, trace, wanted, error) &&
           (steps->name || find_pattern(steps, trace, error));
}

bool gt_steps_begins(const gt_steps *steps, const gt_feed_item *item)
{
    if (steps->name)
        return item->type == GT_FEED_RANGE && item->range->thread == steps->thread &&
               (uint64_t)item->range->name < steps->mark_count && steps->marks[item->range->name];
    if (steps->first_ns == GT_NONE || item->type != GT_FEED_CALL || item->call == NULL)
        return false;
    int64_t key[4];
    call_key(item, key);
    return key[3] == steps->thread && memcmp(key, steps->call, sizeof steps->call) == 0;
}

void gt_steps_free(gt_steps *steps)
{
    free(steps->name);
    free(steps->marks);
}
