#include "analyzer/run/step_ranges.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "analyzer/attribution/framework.h"
#include "common/alloc.h"
#include "common/intern.h"
#include "common/pattern.h"
#include "common/text.h"
#include "store/database.h"

enum {
    FEWEST_STEPS = 3,
    /* A longer name is a library's description of some part, such as a compiled function. */
    MOST_WORDS = 4,
    RANGES_SAMPLED = 8,
    CALLS_COUNTED = 100000,
    MOST_FAMILIES_TRIED = 8,
};

typedef enum {
    NAME_OF_SOMETHING_ELSE,
    NAME_SAYS_NOTHING,
    NAME_SAYS_STEP,
    NAME_IS_CERTAIN, /* the user gave it, or a framework's profiler did */
} name_meaning;

/* The ranges of one stem on one thread. */
typedef struct {
    int64_t stem, thread, count, covered_ns, last_ns;
    gt_span first[RANGES_SAMPLED];
    bool in_domain; /* libraries keep their ranges in a domain of their own */
    name_meaning meaning;
} range_family;

typedef GT_VECTOR(range_family) family_list;

/* The name's words in lower case, each between spaces: " train step " for "trainStep". */
static char *words_of(const char *name, int *count)
{
    gt_text words = {0};
    *count = 0;
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (!isalpha(*at))
            continue;
        bool begins = words.length == 0 || !isalpha(at[-1]) || (islower(at[-1]) && isupper(*at));
        *count += begins;
        gt_text_add(&words, "%s%c", begins ? " " : "", tolower(*at));
    }
    gt_text_add(&words, " ");
    return gt_text_take(&words);
}

static name_meaning meaning_of(const char *stem)
{
    int count;
    char *words = words_of(stem, &count);
    name_meaning meaning = NAME_SAYS_NOTHING;
    if (gt_framework_marks_steps(stem))
        meaning = NAME_IS_CERTAIN;
    else if (gt_pattern_matches("* step *|* timestep *|* iter *|* iteration *", words))
        meaning = count <= MOST_WORDS && !gt_pattern_matches("* opt *|* optim*", words)
                      ? NAME_SAYS_STEP
                      : NAME_OF_SOMETHING_ELSE;
    else if (gt_pattern_matches("* epoch *", words))
        meaning = NAME_OF_SOMETHING_ELSE;
    free(words);
    return meaning;
}

static void count_range(range_family *family, const gt_time_range_row *range)
{
    int64_t end_ns = range->start_ns + gt_max(0, range->duration_ns);
    if (family->count < RANGES_SAMPLED)
        family->first[family->count] = (gt_span){range->start_ns, end_ns};
    family->count++;
    family->covered_ns += gt_max(0, end_ns - gt_max(family->last_ns, range->start_ns));
    family->last_ns = gt_max(family->last_ns, end_ns);
}

typedef struct {
    int64_t stem; /* 0 if it cannot be the step */
    bool compiles;
} range_name;

static bool gather(const gt_trace *trace, const char *wanted, gt_intern *stems, gt_map *families,
                   gt_span_list *compiling, gt_error *error)
{
    gt_map names = GT_MAP(range_name);
    gt_cursor cursor;
    gt_time_range_row range;
    int64_t compiling_until_ns = GT_NONE;
    gt_cursor_open(&cursor, trace->db, &gt_time_range_table,
                   wanted ? "ORDER BY id" : "WHERE kind IN (1, 2) ORDER BY id");
    while (gt_cursor_next(&cursor, &range)) {
        const char *text = gt_trace_text(trace, range.name);
        bool added;
        range_name *name = gt_map_put(&names, range.name, 0, &added);
        if (added && text && wanted == NULL)
            *name = (range_name){gt_intern_bytes(stems, text, gt_range_stem(text), NULL),
                                 gt_framework_of_compiling(text) != NULL};
        else if (added && text && gt_range_matches(wanted, text))
            name->stem = gt_intern_string(stems, wanted);
        if (name->compiles) {
            compiling_until_ns = gt_max(compiling_until_ns, gt_range_end(&range));
            gt_vector_push(compiling, (gt_span){range.start_ns, gt_range_end(&range)});
        }
        if (name->stem == 0 || range.start_ns < compiling_until_ns)
            continue;
        range_family *family = gt_map_put(families, name->stem, range.thread, &added);
        if (added)
            *family = (range_family){name->stem, range.thread, .last_ns = range.start_ns,
                                     .in_domain = range.domain != 0};
        count_range(family, &range);
    }
    gt_spans_merge(compiling);
    gt_map_free(&names);
    return gt_cursor_close(&cursor, error);
}

static int64_t calls_within(const gt_trace *trace, gt_span span, int64_t most)
{
    char *sql = gt_format("SELECT count(*) FROM (SELECT 1 FROM call WHERE id BETWEEN %" PRId64
                          " AND %" PRId64 " LIMIT %" PRId64 ")",
                          gt_time_key(span.start_ns), gt_time_key(span.end_ns), most);
    int64_t count = 0;
    gt_error ignored;
    gt_database_number(trace->db, sql, NULL, &count, &ignored);
    free(sql);
    return count;
}

/* A range that repeats only while the program starts is no step. Nor is one of a neutral name that
 * leaves much of the time or of the calls outside. */
static bool marks_steps(const gt_trace *trace, const range_family *family)
{
    int64_t first_ns = family->first[0].start_ns;
    if (family->meaning == NAME_IS_CERTAIN)
        return true;
    int64_t after = calls_within(trace, (gt_span){family->last_ns, GT_TIME_LIMIT}, CALLS_COUNTED);
    if (3 * calls_within(trace, (gt_span){first_ns, family->last_ns}, after) < after)
        return false;
    if (family->meaning == NAME_SAYS_STEP)
        return true;
    int64_t sampled = gt_min(family->count, RANGES_SAMPLED), inside = 0;
    for (int64_t i = 0; i < sampled; i++)
        inside += calls_within(trace, family->first[i], CALLS_COUNTED);
    return 4 * inside > 3 * calls_within(trace,
                                         (gt_span){first_ns, family->first[sampled - 1].end_ns},
                                         CALLS_COUNTED);
}

static bool is_candidate(const range_family *family)
{
    bool fills = family->covered_ns >= (family->last_ns - family->first[0].start_ns) / 2;
    return family->meaning == NAME_IS_CERTAIN ||
           (family->count >= FEWEST_STEPS &&
            (family->meaning == NAME_SAYS_STEP ||
             (family->meaning == NAME_SAYS_NOTHING && fills && !family->in_domain)));
}

static int by_standing(const void *a, const void *b)
{
    const range_family *left = a, *right = b;
    int order = gt_compare(right->meaning, left->meaning);
    order = order ? order : gt_compare(right->covered_ns, left->covered_ns);
    return order ? order : gt_compare(left->first[0].start_ns, right->first[0].start_ns);
}

bool gt_step_ranges_find(gt_step_ranges *found, const gt_trace *trace, const char *wanted,
                         gt_span_list *compiling, gt_error *error)
{
    gt_intern stems = {0};
    gt_map families = GT_MAP(range_family);
    family_list candidates = {0};
    bool ok = gather(trace, wanted, &stems, &families, compiling, error);
    size_t position = 0;
    for (range_family *family; (family = gt_map_next(&families, &position, NULL)) != NULL;) {
        family->meaning =
            wanted ? NAME_IS_CERTAIN : meaning_of(gt_intern_get(&stems, family->stem));
        if (is_candidate(family))
            gt_vector_push(&candidates, *family);
    }
    gt_vector_sort(&candidates, by_standing);
    *found = (gt_step_ranges){0};
    for (size_t i = 0; i < candidates.count && i < MOST_FAMILIES_TRIED && !found->name; i++) {
        const range_family *family = &candidates.items[i];
        if (marks_steps(trace, family))
            *found =
                (gt_step_ranges){gt_strdup(gt_intern_get(&stems, family->stem)), family->thread};
    }
    gt_vector_free(&candidates);
    gt_map_free(&families);
    gt_intern_free(&stems);
    return ok && (found->name || wanted == NULL || gt_range_missing(trace, wanted, error));
}
