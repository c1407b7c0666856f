#include "analyzer/report/job_differences.h"

#include "common/alloc.h"
#include "common/units.h"

enum {
    MOST_NAMED = 4,
    /* A member differs if it exceeds the median by this part of it. */
    DIFFERENT_PART = 4,
};

const char *gt_job_members_noun(const gt_job *job)
{
    return gt_job_is_ranked(job) ? "ranks" : "traces";
}

/* Names the members that have the finding, or those that lack it. */
static void name_members(gt_text *text, const gt_job *job, const gt_merged *merged, bool having)
{
    size_t named = 0, part = 0,
           all = having ? merged->parts.count : job->count - merged->parts.count;
    for (const gt_member *member = job->members;
         named < MOST_NAMED && member < job->members + job->count; member++) {
        bool has = part < merged->parts.count && merged->parts.items[part].member == member;
        part += has;
        if (has == having)
            gt_text_add(text, "%s%s", named++ ? ", " : "", member->label);
    }
    if (all > named)
        gt_text_add(text, " and %zu more", all - named);
}

static bool stands_out(const gt_merged *merged)
{
    return merged->worst.cost / 2 >= merged->usual_cost && merged->worst.cost > merged->usual_cost;
}

char *gt_job_finding_detail(const gt_job *job, const gt_merged *merged)
{
    const gt_finding_row *row = &merged->row;
    if (row->ranks)
        return gt_strdup(row->detail);
    bool most = 2 * merged->parts.count > job->count;
    gt_text text = {0};
    if (merged->parts.count == job->count) {
        gt_text_add(&text, "In all %zu %s.", job->count, gt_job_members_noun(job));
    } else {
        gt_text_add(&text, most ? "In all but " : "Only in ");
        name_members(&text, job, merged, !most);
        gt_text_add(&text, ".");
    }
    gt_figure (*spell)(int64_t) = row->blocked_ns != GT_NONE || row->cost_ns != GT_NONE
                                      ? gt_units_time
                                  : row->bytes != GT_NONE ? gt_units_bytes
                                                          : gt_units_count;
    if (stands_out(merged))
        gt_text_add(&text, " Most in %s: %s, against a median of %s.", merged->worst.member->label,
                    spell(merged->worst.cost).text, spell(merged->usual_cost).text);
    if (row->detail && merged->parts.count > 1 &&
        gt_kind_find(row->kind) != &gt_kinds[GT_KIND_EXPOSED_COMMUNICATION])
        gt_text_add(&text, "\nIn %s: %s", merged->worst.member->label, row->detail);
    else if (row->detail)
        gt_text_add(&text, "\n%s", row->detail);
    return gt_text_take(&text);
}

static const struct {
    const char *key, *phrase;
    size_t offset;
    bool is_time;
} measures[] = {
    {"duration_ns", "ran for", offsetof(gt_member, summary.duration_ns), true},
    {"kernel_ns", "ran kernels for", offsetof(gt_member, summary.kernel_ns), true},
    {"blocked_ns", "was blocked in hidden waits for", offsetof(gt_member, summary.blocked_ns),
     true},
    {"peak_bytes", "had a peak of", offsetof(gt_member, peak_bytes), false},
};

static int64_t measure_of(const gt_member *member, size_t measure)
{
    return *(const int64_t *)(const void *)((const char *)member + measures[measure].offset);
}

bool gt_job_is_one_program(const gt_job *job)
{
    for (size_t i = 1; i < job->count; i++)
        if (!gt_text_equal(job->members[i].program, job->members->program))
            return false;
    return true;
}

/* Finds the member that is furthest above the median, and returns whether it is far enough. */
static bool find_outlier(const gt_job *job, size_t measure, const gt_member **highest,
                         int64_t *median)
{
    /* Ranks that wait for each other take longest where they are least at fault. */
    if (measures[measure].is_time && job->parties.count > 0)
        return false;
    int64_t *values = gt_alloc(job->count, sizeof *values), longest_ns = 0;
    *highest = job->members;
    for (size_t i = 0; i < job->count; i++) {
        longest_ns = gt_max(longest_ns, job->members[i].summary.duration_ns);
        values[i] = measure_of(&job->members[i], measure);
        *highest = values[i] > measure_of(*highest, measure) ? &job->members[i] : *highest;
    }
    *median = gt_merged_median(values, job->count);
    free(values);
    int64_t noise = measures[measure].is_time ? longest_ns / 100 : 0;
    return (gt_job_is_one_program(job) || gt_job_is_ranked(job)) && *median >= 0 &&
           measure_of(*highest, measure) - *median > gt_max(noise, *median / DIFFERENT_PART);
}

void gt_job_differences_print(const gt_job *job, gt_printer *printer)
{
    for (size_t measure = 0; measure < GT_COUNT(measures); measure++) {
        gt_figure (*spell)(int64_t) = measures[measure].is_time ? gt_units_time : gt_units_bytes;
        int64_t median;
        const gt_member *member;
        if (find_outlier(job, measure, &member, &median))
            gt_print_styled(printer, GT_STYLE_PROBLEM,
                            "%s differs: it %s %s, against a median of %s.\n", member->label,
                            measures[measure].phrase, spell(measure_of(member, measure)).text,
                            spell(median).text);
    }
}

void gt_job_differences_json(const gt_job *job, gt_json *json)
{
    gt_json_begin_array(json, "differences");
    for (size_t measure = 0; measure < GT_COUNT(measures); measure++) {
        int64_t median;
        const gt_member *member;
        if (!find_outlier(job, measure, &member, &median))
            continue;
        gt_json_begin_object(json, NULL);
        gt_json_number(json, "member", member - job->members);
        gt_json_number(json, "rank", member->rank);
        gt_json_string(json, "measure", measures[measure].key);
        gt_json_number(json, "value", measure_of(member, measure));
        gt_json_number(json, "median", median);
        gt_json_end_object(json);
    }
    gt_json_end_array(json);
}
