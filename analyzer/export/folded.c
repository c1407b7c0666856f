/* Folded stacks: "outermost;...;innermost WEIGHT", one line for each stack. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/attribution/symbol.h"
#include "analyzer/export/export.h"
#include "common/alloc.h"
#include "common/intern.h"
#include "common/path.h"
#include "common/text.h"
#include "schemas/kinds.h"

typedef struct {
    const char *stack;
    int64_t weight;
} line;

typedef struct {
    const gt_trace *trace;
    gt_text text; /* of the stack in hand */
    gt_intern stacks;
    GT_VECTOR(line) lines; /* by number in `stacks` */
} folder;

/* A semicolon in a name would start another frame, and a newline another line. */
static void add_frame(folder *fold, const char *name)
{
    char *safe = gt_text_printable(name, GT_ONE_LINE);
    for (char *at = safe; (at = strchr(at, ';')) != NULL;)
        *at = ',';
    gt_text_add(&fold->text, "%s%s", fold->text.length ? ";" : "", safe);
    free(safe);
}

static char *name_frame(const gt_trace *trace, const gt_frame_row *frame)
{
    const char *raw = gt_trace_text(trace, frame->function);
    const char *file = gt_path_base(gt_trace_text(trace, frame->file));
    const char *module = gt_path_base(gt_trace_module(trace, frame->module)->path);
    char *function = frame->kind == GT_FRAME_PYTHON ? gt_strdup(raw) : gt_symbol_plain(raw);
    gt_text name = {0};
    if (function)
        gt_text_add(&name, "%s", function);
    else
        gt_text_add(&name, "[%s]", module ? module : "unknown");
    if (file && frame->line > 0)
        gt_text_add(&name, " (%s:%" PRId64 ")", file, frame->line);
    free(function);
    return gt_text_take(&name);
}

/* Whether its innermost frame is that function. */
static bool add_stack(folder *fold, int64_t stack, const char *function)
{
    GT_VECTOR(int64_t) frames = {0};
    for (const gt_stack_row *row; (row = gt_trace_stack(fold->trace, stack))->id;) {
        gt_vector_push(&frames, row->frame);
        stack = row->caller;
    }
    bool same = false;
    while (frames.count > 0) {
        char *name =
            name_frame(fold->trace, gt_trace_frame(fold->trace, frames.items[--frames.count]));
        add_frame(fold, name);
        same = gt_text_equal(name, function);
        free(name);
    }
    gt_vector_free(&frames);
    return same;
}

static void end_stack(folder *fold, int64_t weight)
{
    bool added;
    int64_t number =
        gt_intern_bytes(&fold->stacks, gt_text_string(&fold->text), fold->text.length, &added);
    while (fold->lines.count < (size_t)number)
        gt_vector_push(&fold->lines, (line){gt_intern_get(&fold->stacks, number), 0});
    fold->lines.items[number - 1].weight = gt_sum(fold->lines.items[number - 1].weight, weight);
    fold->text.length = 0;
}

static int by_stack(const void *a, const void *b)
{
    return strcmp(((const line *)a)->stack, ((const line *)b)->stack);
}

static void finish(folder *fold, FILE *out)
{
    gt_vector_sort(&fold->lines, by_stack);
    for (size_t i = 0; i < fold->lines.count; i++)
        if (fold->lines.items[i].weight > 0)
            fprintf(out, "%s %" PRId64 "\n", fold->lines.items[i].stack,
                    fold->lines.items[i].weight);
    gt_vector_free(&fold->lines);
    gt_intern_free(&fold->stacks);
    gt_text_free(&fold->text);
}

static void add_wait(folder *fold, const gt_finding_row *finding, int64_t stack, int64_t blocked_ns)
{
    if (stack == 0 && finding->function)
        add_frame(fold, finding->function);
    if (!add_stack(fold, stack, finding->call) && finding->call)
        add_frame(fold, finding->call);
    char *kind = gt_format("[%s]", finding->kind ? finding->kind : "wait");
    add_frame(fold, kind);
    free(kind);
    end_stack(fold, blocked_ns);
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

bool gt_export_blocked(const gt_analysis *analysis, FILE *out, gt_error *error)
{
    if (analysis->summary->blocked_ns == GT_NONE)
        return gt_error_set(error, "%s lacks the calls or GPU work that show waits",
                            analysis->trace->name);
    gt_map sums = GT_MAP(int64_t), ranks = GT_MAP(int64_t);
    for (int64_t rank = 1; rank <= (int64_t)analysis->findings.count; rank++)
        *(int64_t *)gt_map_put(&ranks, gt_analysis_finding(analysis, rank)->id, 0, NULL) = rank;
    bool ok = sum_waits(analysis, &sums, error);
    folder fold = {.trace = analysis->trace};
    size_t at = 0;
    int64_t key[2];
    for (const int64_t *sum; ok && (sum = gt_map_next(&sums, &at, key)) != NULL;) {
        const int64_t *rank = gt_map_find(&ranks, key[0], 0);
        add_wait(&fold, gt_analysis_finding(analysis, rank ? *rank : 0), key[1], *sum);
    }
    finish(&fold, out);
    gt_map_free(&sums);
    gt_map_free(&ranks);
    return ok;
}

static void add_owner(folder *fold, const gt_memory_owner_row *owner, int64_t stack, int64_t bytes)
{
    char *gpu = gt_format("GPU %" PRId64, gt_or(owner->device, 0));
    add_frame(fold, gpu);
    free(gpu);
    /* A label ends with a count, which is the whole owner's and not this stack's. */
    if (stack == 0)
        add_frame(fold, owner->function ? owner->function
                        : owner->label  ? owner->label
                                        : "unknown");
    add_stack(fold, stack, NULL);
    end_stack(fold, bytes);
}

bool gt_export_peak(const gt_analysis *analysis, FILE *out, gt_error *error)
{
    gt_cursor owners, stacks;
    gt_memory_owner_row owner;
    gt_memory_stack_row part;
    gt_map parts = GT_MAP(gt_memory_stack_row), counts = GT_MAP(int64_t);
    gt_cursor_open(&stacks, analysis->derived, &gt_memory_stack_table, NULL);
    while (gt_cursor_next(&stacks, &part)) {
        int64_t index = (*(int64_t *)gt_map_put(&counts, part.owner, 0, NULL))++;
        *(gt_memory_stack_row *)gt_map_put(&parts, part.owner, index, NULL) = part;
    }
    folder fold = {.trace = analysis->trace};
    gt_cursor_open(&owners, analysis->derived, &gt_memory_owner_table,
                   "WHERE moment = 'peak' AND memory = 'device'");
    while (gt_cursor_next(&owners, &owner)) {
        const gt_memory_stack_row *one;
        int64_t index = 0;
        for (; (one = gt_map_find(&parts, owner.id, index)) != NULL; index++)
            add_owner(&fold, &owner, one->stack, one->bytes);
        if (index == 0)
            add_owner(&fold, &owner, 0, owner.bytes);
    }
    bool ok = gt_cursor_close(&stacks, error);
    ok = gt_cursor_close(&owners, error) && ok;
    if (ok && fold.lines.count == 0 && !gt_trace_recorded(analysis->trace, "allocations"))
        ok = gt_error_set(error, "%s holds no allocations, so it has no peak to fold",
                          analysis->trace->name);
    finish(&fold, out);
    gt_map_free(&parts);
    gt_map_free(&counts);
    return ok;
}

enum {
    STATE_BITS = 4
};

/* Equally named processes and threads, such as a loader's workers, add up. */
static void add_samples(folder *fold, int64_t thread_id, int64_t stack, int64_t state, int64_t ns)
{
    const gt_host_thread_row *thread = gt_trace_host_thread(fold->trace, thread_id);
    const char *process = gt_trace_host_process(fold->trace, thread->process)->name;
    add_frame(fold, process && *process ? process : "process");
    if (thread->name && *thread->name && !gt_text_equal(thread->name, process))
        add_frame(fold, thread->name);
    add_stack(fold, stack, NULL);
    char *last = gt_format("[%s]", gt_thread_state_name(state));
    add_frame(fold, last);
    free(last);
    end_stack(fold, ns);
}

bool gt_export_host(const gt_analysis *analysis, FILE *out, gt_error *error)
{
    const gt_trace *trace = analysis->trace;
    if (!gt_trace_recorded(trace, "host_samples"))
        return gt_error_set(error, "%s holds no samples of the host's threads", trace->name);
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
    folder fold = {.trace = trace};
    size_t at = 0;
    int64_t key[2];
    for (const int64_t *sum; ok && (sum = gt_map_next(&sums, &at, key)) != NULL;)
        add_samples(&fold, key[0] >> STATE_BITS, key[1], key[0] % (1 << STATE_BITS), *sum);
    finish(&fold, out);
    gt_map_free(&sums);
    return ok;
}
