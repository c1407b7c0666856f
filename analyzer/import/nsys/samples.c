/* What the host's threads did, from an Nsight Systems export. It samples only threads that are on a
 * CPU. Blocked time is a thread's time off the CPU inside a traced call of the C library. */
#include "analyzer/import/nsys/nsys.h"
#include "common/median.h"
#include "common/path.h"
#include "common/pattern.h"
#include "common/text.h"

enum {
    SORTER_BYTES = 4 << 20,
    STATE_RUNNING = 1,            /* in ENUM_SAMPLING_THREAD_STATE */
    USUAL_PERIOD_NS = 1000000,    /* for a file with too few samples to show its own */
    LONGEST_PERIOD_NS = 50000000, /* a longer gap is a pause */
    SHORTEST_BLOCK_NS = 50000,
};

static const struct {
    const char *names;
    gt_thread_state state;
    bool may_compute; /* so only the scheduler's events tell whether it blocked */
} blocking_calls[] = {
    {"sleep|usleep|nanosleep|clock_nanosleep|pause|sigwait*|sigtimedwait|sigsuspend",
     GT_THREAD_SLEEP, false},
    {"poll|ppoll|select|pselect|epoll_wait|epoll_pwait|accept|accept4|wait|wait[34]|wait*id|system",
     GT_THREAD_IO, false},
    {"pthread_*wait|pthread_*join*|pthread_mutex_*lock|pthread_rwlock_*[dr]lock|sem_*wait|futex",
     GT_THREAD_LOCK, false},
    {"read|readv|pread*|write|writev|pwrite*|fread*|fwrite*|fgets*|getc|getline|getdelim|fflush|"
     "fsync|fdatasync|msync|recv*|send*|connect|open|open64|openat*|fopen*",
     GT_THREAD_IO, true},
};

typedef struct {
    int64_t stack;
    bool in_cuda, takes_gil, collects;
    bool ends_in_tracer; /* which also wraps the C library, so outer frames tell nothing */
} callchain;

typedef enum {
    EVENT_SAMPLE,
    EVENT_CALL,
    EVENT_OFF_CPU,
    EVENT_ON_CPU,
} thread_event_type;

/* Its key is its thread's global id and its time. */
typedef struct {
    int64_t end_ns, stack, name;
    thread_event_type type;
    int16_t state;
    bool may_compute;
} thread_event;

typedef struct {
    gt_foreign *file;
    gt_sorter *events;
    gt_map threads; /* global id → whether the scheduler's events cover it */
    int64_t period_ns;
    /* Of the thread whose events are being read. */
    int64_t global_id, off_cpu_ns;
    thread_event call;
    gt_staged_sample last; /* it is staged once the next row's start is known */
} sample_reader;

static void read_chains(gt_foreign *file, const char *table, gt_map *chains)
{
    gt_scan scan;
    gt_scan_open(&scan, file, table, "id stackDepth symbol", "the stacks of the host's threads",
                 "ORDER BY id DESC, stackDepth DESC");
    while (gt_scan_next(&scan)) {
        const char *symbol = gt_scan_string(&scan, "symbol");
        const char *module = gt_path_base(gt_scan_string(&scan, "module"));
        callchain *chain = gt_map_put(chains, gt_scan_number(&scan, "id"), 0, NULL);
        int64_t frame = gt_text_equal(module, "[Unknown]") ? 0 : gt_nsys_chain_frame(&scan);
        if (frame)
            chain->stack = gt_writer_stack(file->stage->writer, chain->stack, frame);
        chain->in_cuda |=
            gt_text_starts(module, "libcu") && gt_pattern_matches(GT_CUDA_LIBRARIES, module);
        chain->ends_in_tracer = gt_text_starts(module, "libToolsInjection");
        chain->takes_gil |= gt_text_starts(symbol, "take_gil");
        chain->collects |= gt_text_starts(symbol, "gc_collect_main");
    }
}

static callchain find_chain(const gt_map *chains, int64_t id)
{
    const callchain *chain = gt_map_find(chains, id, 0);
    return chain ? *chain : (callchain){0};
}

static void add_event(sample_reader *read, gt_scan *scan, thread_event event)
{
    gt_sort_key key = {gt_scan_number(scan, "globalTid"), gt_scan_number(scan, "start")};
    if (key.first == GT_NONE || key.second == GT_NONE)
        return;
    bool *is_scheduled = gt_map_put(&read->threads, key.first, 0, NULL);
    *is_scheduled |= event.type == EVENT_OFF_CPU;
    *(thread_event *)gt_sorter_add(read->events, key, sizeof event) = event;
}

/* An event with no cycles only notes a change of state. */
static void read_cpu_samples(sample_reader *read)
{
    gt_map chains = GT_MAP(callchain);
    read_chains(read->file, "SAMPLING_CALLCHAINS", &chains);
    gt_scan scan;
    gt_scan_open(&scan, read->file, "COMPOSITE_EVENTS", "id start globalTid", "CPU samples", NULL);
    while (gt_scan_next(&scan)) {
        if (gt_scan_number(&scan, "cpuCycles") == 0 ||
            gt_scan_number(&scan, "threadState") > STATE_RUNNING)
            continue;
        callchain chain = find_chain(&chains, gt_scan_number(&scan, "id"));
        gt_thread_state state = chain.in_cuda || chain.ends_in_tracer ? GT_THREAD_CUDA
                                : chain.collects                      ? GT_THREAD_GC
                                                                      : GT_THREAD_RUNNING;
        add_event(
            read, &scan,
            (thread_event){.type = EVENT_SAMPLE, .state = (int16_t)state, .stack = chain.stack});
    }
    gt_map_free(&chains);
}

/* What CUDA itself waits for is left out: its calls tell more, and its threads always wait. */
static void read_blocking_calls(sample_reader *read)
{
    gt_map chains = GT_MAP(callchain);
    read_chains(read->file, "OSRT_CALLCHAINS", &chains);
    gt_scan scan;
    gt_scan_open(&scan, read->file, "OSRT_API", "start end globalTid nameId",
                 "the times at which threads blocked", NULL);
    while (gt_scan_next(&scan)) {
        callchain chain = find_chain(&chains, gt_scan_number(&scan, "callchainId"));
        if (gt_scan_duration(&scan) < SHORTEST_BLOCK_NS || chain.in_cuda ||
            gt_scan_number(&scan, "nestingLevel") > 0)
            continue;
        for (size_t i = 0; i < GT_COUNT(blocking_calls); i++) {
            if (!gt_pattern_matches(blocking_calls[i].names, gt_scan_string(&scan, "nameId")))
                continue;
            gt_thread_state state = chain.takes_gil ? GT_THREAD_GIL : blocking_calls[i].state;
            add_event(read, &scan,
                      (thread_event){gt_scan_number(&scan, "end"), chain.stack,
                                     gt_scan_name(&scan, "nameId"), EVENT_CALL, (int16_t)state,
                                     blocking_calls[i].may_compute});
            break;
        }
    }
    gt_map_free(&chains);
}

static void read_switches(sample_reader *read)
{
    gt_scan scan;
    gt_scan_open(&scan, read->file, "SCHED_EVENTS", "start isSchedIn globalTid", NULL, NULL);
    while (gt_scan_next(&scan))
        if (gt_map_find(&read->threads, gt_scan_number(&scan, "globalTid"), 0))
            add_event(read, &scan,
                      (thread_event){.type = gt_scan_number(&scan, "isSchedIn") ? EVENT_ON_CPU
                                                                                : EVENT_OFF_CPU});
}

/* The export gives the period in cycles, of a clock whose rate varies, so it is measured. */
static int64_t measure_period(gt_sorter *events)
{
    gt_median gaps = {0};
    gt_sort_key key, last = {GT_NONE, 0};
    for (const thread_event *event; (event = gt_sorter_next(events, &key)) != NULL;) {
        if (event->type != EVENT_SAMPLE)
            continue;
        int64_t gap_ns = gt_stage_duration(last.second, key.second);
        if (key.first == last.first && gap_ns > 0 && gap_ns <= LONGEST_PERIOD_NS)
            gt_median_add(&gaps, gap_ns);
        last = key;
    }
    gt_sorter_rewind(events);
    return gt_median_value(&gaps, USUAL_PERIOD_NS);
}

static void stage_last(sample_reader *read, int64_t next_ns)
{
    gt_host_sample_row *row = &read->last.row;
    if (row->thread) {
        row->duration_ns = gt_min(row->duration_ns, gt_stage_duration(row->start_ns, next_ns));
        gt_stage_sample(read->file->stage, &read->last);
    }
    row->thread = 0;
}

static void add_row(sample_reader *read, const thread_event *event, int64_t start_ns,
                    int64_t duration_ns)
{
    if (event->type == EVENT_CALL && duration_ns < SHORTEST_BLOCK_NS)
        return;
    stage_last(read, start_ns);
    gt_stage *stage = read->file->stage;
    int64_t key = gt_nsys_process_key(read->global_id), tid = gt_nsys_low_id(read->global_id);
    int64_t process = gt_catalog_process(&stage->sampled, key, gt_nsys_low_id(key));
    const gt_thread_row *thread = gt_nsys_find_thread(&stage->catalog, read->global_id);
    read->last =
        (gt_staged_sample){.row = {.start_ns = start_ns,
                                   .duration_ns = duration_ns,
                                   .thread = gt_catalog_thread(&stage->sampled, process, tid, tid),
                                   .state = event->state,
                                   .stack = event->stack,
                                   .system_call = event->name},
                           .thread = thread ? thread->id : 0};
}

static void end_time_off_cpu(sample_reader *read, int64_t now_ns)
{
    int64_t start_ns = read->off_cpu_ns;
    if (start_ns != GT_NONE && start_ns < read->call.end_ns)
        add_row(read, &read->call, start_ns,
                gt_stage_duration(start_ns, gt_min(now_ns, read->call.end_ns)));
    read->off_cpu_ns = GT_NONE;
}

static void take_event(sample_reader *read, const thread_event *event, int64_t now_ns)
{
    /* Whatever a thread does next, it does on a CPU. */
    end_time_off_cpu(read, now_ns);
    if (event->type == EVENT_SAMPLE) {
        add_row(read, event, now_ns, read->period_ns);
    } else if (event->type == EVENT_OFF_CPU) {
        read->off_cpu_ns = now_ns;
    } else if (event->type == EVENT_CALL) {
        read->call = *event;
        if (!event->may_compute && !*(bool *)gt_map_find(&read->threads, read->global_id, 0))
            add_row(read, event, now_ns, gt_stage_duration(now_ns, event->end_ns));
    }
}

static void end_thread(sample_reader *read)
{
    end_time_off_cpu(read, INT64_MAX);
    stage_last(read, INT64_MAX);
    read->call.end_ns = GT_NONE;
}

void gt_nsys_read_samples(gt_foreign *file)
{
    sample_reader read = {.file = file,
                          .events = gt_sorter_new(SORTER_BYTES),
                          .threads = GT_MAP(bool),
                          .global_id = GT_NONE,
                          .off_cpu_ns = GT_NONE};
    read_cpu_samples(&read);
    read_blocking_calls(&read);
    read_switches(&read);
    read.period_ns = measure_period(read.events);
    gt_sort_key key;
    for (const thread_event *event; (event = gt_sorter_next(read.events, &key)) != NULL;) {
        if (key.first != read.global_id)
            end_thread(&read);
        read.global_id = key.first;
        take_event(&read, event, key.second);
    }
    end_thread(&read);
    gt_error error;
    if (!gt_sorter_close(read.events, &error))
        gt_stage_fail(file->stage, &error);
    gt_map_free(&read.threads);
}
