#include "analyzer/session/job.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "analyzer/session/summary_file.h"
#include "common/alloc.h"
#include "common/path.h"
#include "store/database.h"

/* Each worker holds one analysis, which may take this much memory and this many open files. */
#define WORKER_BYTES (INT64_C(512) << 20)
#define WORKER_FILES 16

typedef struct {
    gt_job *job;
    const gt_job_visitor *visitor;
    atomic_size_t next, done;
    atomic_bool failed;
} crew;

void gt_member_add_finding(gt_member *member, const gt_finding_row *finding)
{
    gt_finding_row copy = *finding;
    for (int i = 0; i < gt_finding_table.column_count; i++) {
        const gt_column *column = &gt_finding_table.columns[i];
        const char **text = (void *)((char *)&copy + column->offset);
        if (column->type == GT_COLUMN_TEXT)
            *text = gt_intern_keep(&member->strings, *text);
    }
    gt_vector_push(&member->findings, copy);
}

static const char *keep(gt_member *member, char *string)
{
    const char *kept = gt_intern_keep(&member->strings, string);
    free(string);
    return kept;
}

static void note_gpus(gt_member *member, const gt_trace *trace)
{
    for (int64_t id = 1; id <= (int64_t)trace->contexts.count; id++) {
        const char *gpu = gt_intern_keep(
            &member->strings, gt_trace_device(trace, gt_trace_context(trace, id)->device)->uuid);
        size_t at = 0;
        while (at < member->gpus.count && member->gpus.items[at] != gpu)
            at++;
        if (gpu && at == member->gpus.count && gt_trace_recorded(trace, "gpu_ops"))
            gt_vector_push(&member->gpus, gpu);
    }
}

static void take_findings(gt_member *member, const gt_analysis *analysis)
{
    int64_t *places = gt_alloc(analysis->findings.count + 1, sizeof *places); /* by rank, from 1 */
    for (int64_t rank = 1; rank <= (int64_t)analysis->findings.count; rank++) {
        gt_finding_row row = *gt_analysis_finding(analysis, rank);
        if (row.ranks)
            continue;
        row.part_of = row.part_of != GT_NONE && places[row.part_of] ? places[row.part_of] : GT_NONE;
        gt_member_add_finding(member, &row);
        places[rank] = (int64_t)member->findings.count;
    }
    member->own_findings = member->findings.count;
    free(places);
}

static bool digest(gt_member *member, const gt_analysis *analysis)
{
    const gt_trace *trace = analysis->trace;
    member->rank = gt_analysis_rank(analysis);
    member->is_summary = analysis->is_summary;
    member->world_size = gt_trace_meta_number(trace, "world_size");
    member->source = gt_intern_keep(&member->strings, gt_trace_meta(trace, "source"));
    member->complete = trace->complete;
    member->summary = *analysis->summary;
    member->summary.step_name = member->summary.import_name = NULL;
    member->dropped = gt_trace_counter(trace, "dropped");
    member->unmatched = gt_trace_counter(trace, "unmatched");
    member->origin_ns = gt_trace_meta_number(trace, "origin_ns");
    member->duration_ns = trace->duration_ns;
    note_gpus(member, trace);
    take_findings(member, analysis);
    return gt_rows_load(&member->budget, analysis->derived, &gt_budget_table, "ORDER BY id",
                        &member->error) &&
           gt_standings_load(&member->standings, analysis->derived, &member->error) &&
           gt_parties_load(&member->parties, analysis->derived, member->summary.window_ns,
                           &member->error) &&
           gt_database_number(analysis->derived,
                              "SELECT max(bytes) FROM memory_peak WHERE kind = 'device'", NULL,
                              &member->peak_bytes, &member->error);
}

static void work(crew *team, const gt_progress *progress)
{
    gt_job *job = team->job;
    for (size_t at; !team->failed && (at = team->next++) < job->count; team->done++) {
        gt_member *member = &job->members[at];
        gt_progress_report(progress, "Analyzing the job", (double)team->done / (double)job->count);
        gt_analysis *analysis =
            gt_summary_file_or_trace(member->path, job->options, NULL, &member->error);
        member->failed = !analysis || !digest(member, analysis) ||
                         !team->visitor->describe(member, analysis, team->visitor->context);
        if (member->failed)
            team->failed = true;
        gt_analysis_close(analysis);
    }
}

static void *help(void *team)
{
    work(team, NULL);
    return NULL;
}

static int64_t count_workers(const gt_job *job)
{
    cpu_set_t cores;
    int64_t count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores)
                                                                    : sysconf(_SC_NPROCESSORS_ONLN);
    int64_t room = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / WORKER_BYTES;
    struct rlimit files = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    if (files.rlim_cur != RLIM_INFINITY)
        room = gt_min(room, (int64_t)(files.rlim_cur / WORKER_FILES));
    return gt_max(1, gt_min(gt_min(count, room), (int64_t)job->count));
}

static void read_members(crew *team, const gt_progress *progress)
{
    int64_t wanted = count_workers(team->job), started = 0;
    pthread_t *threads = gt_alloc((size_t)wanted, sizeof *threads);
    while (started + 1 < wanted && pthread_create(&threads[started], NULL, help, team) == 0)
        started++;
    work(team, progress);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    free(threads);
    gt_progress_report(progress, "Analyzing the job", 1);
}

static int by_rank(const void *a, const void *b)
{
    const gt_member *left = a, *right = b;
    return left->rank != right->rank ? gt_compare(left->rank, right->rank)
                                     : strverscmp(left->path, right->path);
}

static void label_members(gt_job *job)
{
    bool ranked = true;
    qsort(job->members, job->count, sizeof *job->members, by_rank);
    for (size_t i = 0; i < job->count; i++)
        ranked &= job->members[i].rank != GT_NONE &&
                  (i == 0 || job->members[i].rank != job->members[i - 1].rank);
    for (gt_member *member = job->members; member < job->members + job->count; member++)
        member->label =
            ranked ? keep(member, gt_format("rank %" PRId64, member->rank)) : member->path;
}

bool gt_job_open(gt_job *job, char *const *paths, size_t count, const gt_options *options,
                 const gt_job_visitor *visitor, const gt_progress *progress, gt_error *error)
{
    *job = (gt_job){gt_alloc(count, sizeof(gt_member)), count, .options = options};
    for (size_t i = 0; i < count; i++)
        job->members[i].path = paths[i];
    crew team = {.job = job, .visitor = visitor};
    read_members(&team, progress);
    for (size_t i = 0; i < count; i++)
        if (job->members[i].failed) {
            *error = job->members[i].error;
            return false;
        }
    label_members(job);
    for (size_t i = 1; i < count; i++)
        if (gt_path_same_file(job->members[i - 1].path, job->members[i].path))
            return gt_error_set(error, "%s is given twice", job->members[i].path);
    gt_job_compare_ranks(job);
    return gt_job_find_interference(job, error);
}

bool gt_job_can_be_priced(const gt_job *job)
{
    for (size_t i = 0; i < job->count; i++)
        if (job->members[i].summary.failed_calls > 0)
            return false;
    return job->judgement.is_whole;
}

void gt_job_close(gt_job *job)
{
    gt_judgement_free(&job->judgement);
    gt_vector_free(&job->parties);
    for (size_t i = 0; i < job->count; i++) {
        gt_member *member = &job->members[i];
        gt_standings_free(&member->standings);
        gt_parties_free(&member->parties);
        gt_rows_free(&member->budget);
        gt_vector_free(&member->gpus);
        gt_vector_free(&member->notes);
        gt_vector_free(&member->findings);
        gt_intern_free(&member->strings);
        free(member->report);
    }
    free(job->members);
}
