/* Writes a large made-up trace for the benchmarks: `generate EVENTS OUT [RANK]`. It simulates a
 * training program with four threads and eight streams, so its times obey CUDA's ordering rules. An
 * event is a call, a GPU operation, a range or a memory event; host samples of those threads and of
 * four workers come on top. The same arguments give the same trace. The ranks of a job differ only
 * in when they come to the collective that ends each step. */
#include <stdio.h>
#include <stdlib.h>

#include "common/alloc.h"
#include "common/text.h"
#include "store/writer.h"

enum {
    THREADS = 4,
    STREAMS = 2 * THREADS,
    KERNELS = 200,
    MIB = 1 << 20,
    READING_PERIOD_NS = 20000000,
    WORKERS = 4,
    SAMPLE_PERIOD_NS = 1500000,
    WORKER_PERIOD_NS = 10000000,
    LIBRARY_STACKS = 8,
    LASTING_BUFFERS = 3,
    COLLECTIVE_NS = 200000,
    LATE_RANK = 1,
};

typedef enum {
    OPEN_RANGE,
    CLOSE_RANGE,
    ALLOCATE,
    FREE,
    UPLOAD,
    DOWNLOAD,
    LAUNCH,
    RECORD,
    SYNCHRONIZE,
    ACTIONS,
} action;

static const char *const api_names[ACTIONS] = {
    [ALLOCATE] = "cudaMalloc",
    [FREE] = "cudaFree",
    [UPLOAD] = "cudaMemcpyAsync",
    [DOWNLOAD] = "cudaMemcpyAsync",
    [LAUNCH] = "cudaLaunchKernel",
    [RECORD] = "cudaEventRecord",
    [SYNCHRONIZE] = "cudaStreamSynchronize",
};

/* What every thread does in a step. An instruction's place here is its line in the source. */
static const struct {
    action action;
    int repeats;
    const char *range;
} program[] = {
    {OPEN_RANGE, 1, "step"},     {UPLOAD, 2, NULL},           {OPEN_RANGE, 1, "forward"},
    {LAUNCH, 24, NULL},          {RECORD, 1, NULL},           {OPEN_RANGE, 1, "attention"},
    {ALLOCATE, 1, NULL},         {LAUNCH, 12, NULL},          {FREE, 1, NULL},
    {CLOSE_RANGE, 1, NULL},      {DOWNLOAD, 1, NULL},         {CLOSE_RANGE, 1, NULL},
    {OPEN_RANGE, 1, "backward"}, {LAUNCH, 40, NULL},          {RECORD, 2, NULL},
    {CLOSE_RANGE, 1, NULL},      {OPEN_RANGE, 1, "optimize"}, {LAUNCH, 10, NULL},
    {SYNCHRONIZE, 1, NULL},      {CLOSE_RANGE, 1, NULL},      {CLOSE_RANGE, 1, NULL},
};

typedef struct {
    int64_t id, now_ns, buffer_bytes;
    int64_t sampled_ns;
    size_t instruction;
    int repeat, depth;
    gt_time_range_row ranges[4];
} thread;

typedef struct {
    gt_writer *writer;
    uint64_t random;
    int64_t rank; /* GT_NONE outside a job */
    int64_t events, correlation, live_bytes, next_reading_ns;
    int64_t stream_free_ns[STREAMS + 1];
    int64_t apis[ACTIONS], stacks[GT_COUNT(program)], kernels[KERNELS], shapes[KERNELS];
    int64_t sampled_stacks[GT_COUNT(program)][LIBRARY_STACKS], lasting_stacks[LASTING_BUFFERS];
    int64_t workers_sampled_ns;
    thread threads[THREADS];
} world;

static int64_t between(world *w, int64_t least, int64_t most)
{
    w->random = w->random * 6364136223846793005U + 1442695040888963407U;
    return least + (int64_t)((w->random >> 33) % (uint64_t)(most - least + 1));
}

static int64_t add_frame(world *w, int64_t caller, const char *function, int64_t line)
{
    gt_frame_row frame = gt_frame_blank;
    frame.function = gt_writer_string(w->writer, function);
    frame.file = gt_writer_string(w->writer, "/src/train.cu");
    frame.line = line;
    frame.module = gt_writer_module(w->writer, &(gt_module_row){0, "/src/train", NULL, 1});
    frame.offset = 0x1000 + line;
    return gt_writer_stack(w->writer, caller, gt_writer_frame(w->writer, &frame));
}

static int64_t add_library_frame(world *w, int64_t caller, const char *name, int number)
{
    char *function = gt_format("%s_%d", name, number);
    gt_frame_row frame = gt_frame_blank;
    frame.function = gt_writer_string(w->writer, function);
    frame.module = gt_writer_module(w->writer, &(gt_module_row){0, "/usr/lib/libm.so.6", NULL, 0});
    frame.offset = 0x1000 + frame.function;
    free(function);
    return gt_writer_stack(w->writer, caller, gt_writer_frame(w->writer, &frame));
}

static void add_code(world *w)
{
    static const char *const families[] = {"gemm", "softmax", "reduce", "elementwise", "scatter"};
    int64_t outer = add_frame(w, 0, "main", 200);
    for (size_t i = 0; i < GT_COUNT(program); i++)
        w->stacks[i] = add_frame(w, outer, "train_step(int)", 10 + (int64_t)i);
    for (size_t i = 0; i < GT_COUNT(program); i++)
        for (int j = 0; j < LIBRARY_STACKS; j++)
            w->sampled_stacks[i][j] = add_library_frame(
                w, add_library_frame(w, w->stacks[i], "transform", j / 4), "polynomial", j);
    for (int i = 0; i < LASTING_BUFFERS; i++)
        w->lasting_stacks[i] = add_frame(w, outer, "load_model()", 100 + i);
    for (int i = 0; i < ACTIONS; i++)
        w->apis[i] = api_names[i] ? gt_writer_api(w->writer, api_names[i]) : 0;
    for (int i = 0; i < KERNELS; i++) {
        char *name = gt_format("void %s<float, %d>(float*, int)", families[i % 5], i / 5);
        w->kernels[i] = gt_writer_string(w->writer, name);
        w->shapes[i] =
            gt_writer_shape(w->writer, &(gt_shape_row){0, 1 + i % 16, 1, 1, 256, 1, 1, 32, 0, 0});
        free(name);
    }
}

static void add_machine(world *w)
{
    static const char *const recorded[] = {
        "calls",        "gpu_ops",     "stacks", "ranges",       "contexts",   "readings",
        "call_streams", "allocations", "events", "host_samples", "host_states"};
    for (size_t i = 0; i < GT_COUNT(recorded); i++)
        gt_writer_recorded(w->writer, recorded[i]);
    gt_writer_meta(w->writer, "producer", "the benchmarks' generator");
    gt_writer_meta(w->writer, "command", "generated");
    gt_writer_note(w->writer, "This trace is made up: no program ran.");
    gt_writer_count(w->writer, "dropped", 0);
    gt_writer_add(w->writer, &gt_process_table,
                  &(gt_process_row){0, 1000, 1, "generated", w->rank, 0, 0, GT_NONE, 1});
    gt_writer_add(w->writer, &gt_device_table,
                  &(gt_device_row){0, 0, "Simulated GPU", NULL, INT64_C(80) << 30, 90, 132, 2048,
                                   32, 65536, 228 << 10, 3});
    gt_writer_add(w->writer, &gt_context_table, &(gt_context_row){0, 1, 1, 1, 0, GT_NONE, 1, 0});
    for (int i = 0; i < STREAMS; i++)
        gt_writer_add(w->writer, &gt_stream_table,
                      &(gt_stream_row){0, 1, 13 + i, GT_STREAM_NON_BLOCKING, 0, NULL});
    for (int i = 0; i < THREADS; i++) {
        gt_thread_row row = {0, 1, 1000 + i, i ? "worker" : "main"};
        w->threads[i].id = gt_writer_add(w->writer, &gt_thread_table, &row);
        w->threads[i].now_ns = 1000000 + 170000 * i;
    }
}

/* A thread's id is that of its sampled self. Each worker is a process of its own. */
static void add_sampled_threads(world *w)
{
    for (int i = 0; i <= WORKERS; i++)
        gt_writer_add(
            w->writer, &gt_host_process_table,
            &(gt_host_process_row){0, i ? 2000 + i : 1000, i ? 1 : 0, "generated", 16, GT_NONE});
    for (int i = 0; i < THREADS + WORKERS; i++) {
        int worker = i < THREADS ? 0 : i - THREADS + 1;
        gt_writer_add(w->writer, &gt_host_thread_table,
                      &(gt_host_thread_row){0, 1 + worker, worker ? 2000 + worker : 1000 + i,
                                            worker ? "loader"
                                            : i    ? "worker"
                                                   : "main"});
    }
}

static void add_sample(world *w, int64_t sampled, int64_t start_ns, int64_t ns, int64_t state,
                       size_t instruction)
{
    gt_host_sample_row row = gt_host_sample_blank;
    row.start_ns = start_ns;
    row.duration_ns = ns;
    row.thread = sampled;
    row.state = state;
    row.stack = w->sampled_stacks[instruction][between(w, 0, LIBRARY_STACKS - 1)];
    gt_writer_add(w->writer, &gt_host_sample_table, &row);
}

/* Up to the thread's present, with the instruction that it is in. */
static void add_samples(world *w, thread *t, int64_t state)
{
    for (; t->sampled_ns + SAMPLE_PERIOD_NS / 2 <= t->now_ns; t->sampled_ns += SAMPLE_PERIOD_NS)
        add_sample(w, t->id, t->sampled_ns, SAMPLE_PERIOD_NS, state, t->instruction);
    for (; w->workers_sampled_ns + WORKER_PERIOD_NS <= t->now_ns;
         w->workers_sampled_ns += WORKER_PERIOD_NS)
        for (int i = 1; i <= WORKERS; i++)
            add_sample(w, THREADS + i, w->workers_sampled_ns, WORKER_PERIOD_NS,
                       between(w, 0, 3) ? GT_THREAD_RUNNING : GT_THREAD_IO, 1);
}

static void add_readings(world *w, int64_t until_ns)
{
    for (; w->next_reading_ns <= until_ns; w->next_reading_ns += READING_PERIOD_NS) {
        gt_reading_row row = gt_reading_blank;
        row.time_ns = w->next_reading_ns;
        row.process = row.device = 1;
        row.process_bytes = row.device_used_bytes = w->live_bytes + INT64_C(520) * MIB;
        row.anonymous_bytes = between(w, 300, 310) * MIB;
        row.file_bytes = INT64_C(80) * MIB;
        row.clock_mhz = 1980;
        row.power_mw = between(w, 250000, 400000);
        gt_writer_add(w->writer, &gt_reading_table, &row);
    }
}

static void add_memory_event(world *w, const gt_call_row *call, int64_t id, int64_t bytes)
{
    gt_memory_event_row row = gt_memory_event_blank;
    row.action = bytes > 0 ? GT_MEMORY_ALLOCATED : GT_MEMORY_RELEASED;
    row.time_ns = call->start_ns + (bytes > 0 ? call->duration_ns : 0);
    row.kind = GT_MEMORY_DEVICE;
    row.process = row.device = row.context = 1;
    row.thread = call->thread;
    row.address = call->object;
    row.bytes = llabs(bytes);
    row.call = id;
    row.stack = call->stack;
    gt_writer_add(w->writer, &gt_memory_event_table, &row);
    w->live_bytes += bytes;
    w->events++;
}

/* Buffers that last the whole run, so that memory has several owners. `sign` is -1 to free them. */
static void add_lasting_buffers(world *w, int64_t time_ns, int64_t sign)
{
    for (int64_t i = 0; i < LASTING_BUFFERS; i++) {
        gt_call_row call = {.start_ns = time_ns + i,
                            .thread = 1,
                            .object = (THREADS + 1 + i) << 32,
                            .stack = w->lasting_stacks[i]};
        add_memory_event(w, &call, 0, sign * (i + 1) * 100 * MIB);
    }
}

static gt_gpu_op_row queue_op(world *w, gt_call_row *call, action what)
{
    gt_gpu_op_row op = gt_gpu_op_blank;
    op.stream = call->stream;
    op.start_ns = gt_max(w->stream_free_ns[op.stream] + 1000, call->start_ns + 6000);
    if (what == LAUNCH) {
        int64_t kernel = between(w, 0, KERNELS - 1);
        op.kind = GT_OP_KERNEL;
        op.name = w->kernels[kernel];
        op.shape = w->shapes[kernel];
        op.duration_ns = between(w, 1500, kernel % 20 ? 16000 : 200000);
    } else {
        op.kind = GT_OP_COPY;
        op.bytes = call->bytes = what == UPLOAD ? MIB : 4;
        op.source = call->source = what == UPLOAD ? GT_MEMORY_PINNED : GT_MEMORY_DEVICE;
        op.target = call->target = what == UPLOAD ? GT_MEMORY_DEVICE : GT_MEMORY_PAGEABLE;
        op.duration_ns = 1500 + op.bytes / 50;
    }
    w->stream_free_ns[op.stream] = op.start_ns + op.duration_ns;
    return op;
}

/* The main thread's last launch in a step becomes one, which ends at the same time in all ranks. */
static void make_collective(world *w, const thread *t, gt_gpu_op_row *op)
{
    if (w->rank == GT_NONE || t->id != 1 || program[t->instruction + 1].action != SYNCHRONIZE ||
        t->repeat + 1 < program[t->instruction].repeats)
        return;
    int64_t delay_ns = between(w, 0, COLLECTIVE_NS / 2) / (w->rank == LATE_RANK ? 1 : 4 + w->rank);
    op->name = gt_writer_string(w->writer, "ncclDevKernel_AllReduce_Sum_f32_RING_LL");
    w->stream_free_ns[op->stream] = op->start_ns + COLLECTIVE_NS;
    op->start_ns += delay_ns;
    op->duration_ns = COLLECTIVE_NS - delay_ns;
}

/* When the work that the call is ordered after ends. */
static int64_t wait_end(const world *w, action what, int64_t stream)
{
    int64_t end_ns = what == DOWNLOAD || what == SYNCHRONIZE ? w->stream_free_ns[stream] : 0;
    for (int i = 1; what == FREE && i <= STREAMS; i++)
        end_ns = gt_max(end_ns, w->stream_free_ns[i]);
    return end_ns;
}

static void add_call(world *w, thread *t, action what)
{
    gt_call_row call = gt_call_blank;
    call.start_ns = t->now_ns;
    call.thread = t->id;
    call.api = w->apis[what];
    call.correlation = ++w->correlation;
    call.result = 0;
    call.stack = w->stacks[t->instruction];
    call.context = 1;
    if (what == ALLOCATE || what == FREE) {
        call.object = t->id << 32;
        call.target = GT_MEMORY_DEVICE;
    } else {
        call.stream = 2 * t->id - (what != UPLOAD);
        call.object = what == RECORD ? t->id : GT_NONE;
    }
    if (what == ALLOCATE)
        call.bytes = t->buffer_bytes = between(w, 8, 128) * 2 * MIB;
    bool has_op = what == LAUNCH || what == UPLOAD || what == DOWNLOAD;
    gt_gpu_op_row op = has_op ? queue_op(w, &call, what) : gt_gpu_op_blank;
    if (has_op)
        make_collective(w, t, &op);
    call.duration_ns = gt_max(0, wait_end(w, what, call.stream) - call.start_ns) +
                       between(w, 2500, 5500) * (call.stream ? 1 : 10);
    op.launch = gt_writer_add(w->writer, &gt_call_table, &call);
    if (has_op)
        gt_writer_add_op(w->writer, &op);
    if (what == ALLOCATE || what == FREE)
        add_memory_event(w, &call, op.launch, what == FREE ? -t->buffer_bytes : t->buffer_bytes);
    w->events += 1 + has_op;
    t->now_ns += call.duration_ns;
}

static void advance(world *w, thread *t)
{
    action what = program[t->instruction].action;
    if (what == OPEN_RANGE) {
        const char *name = program[t->instruction].range;
        t->ranges[t->depth++] = (gt_time_range_row){.start_ns = t->now_ns,
                                                    .thread = t->id,
                                                    .kind = GT_RANGE_NVTX,
                                                    .name = gt_writer_string(w->writer, name)};
    } else if (what == CLOSE_RANGE) {
        gt_time_range_row *range = &t->ranges[--t->depth];
        range->duration_ns = t->now_ns - range->start_ns;
        gt_writer_add(w->writer, &gt_time_range_table, range);
        w->events++;
    } else {
        add_call(w, t, what);
    }
    add_samples(w, t, GT_THREAD_CUDA);
    t->now_ns += between(w, 300, what == FREE || what == DOWNLOAD ? 120000 : 3000);
    add_samples(w, t, GT_THREAD_RUNNING);
    if (++t->repeat == program[t->instruction].repeats) {
        t->repeat = 0;
        t->instruction = (t->instruction + 1) % GT_COUNT(program);
    }
}

/* The thread that acts next, or NULL once there are enough events and every step is over. */
static thread *next_thread(world *w, int64_t events)
{
    thread *next = NULL;
    for (thread *t = w->threads; t < w->threads + THREADS; t++)
        if ((w->events < events || t->instruction > 0) && (!next || t->now_ns < next->now_ns))
            next = t;
    return next;
}

int main(int argc, char **argv)
{
    int64_t events = argc == 3 || argc == 4 ? strtoll(argv[1], NULL, 10) : 0;
    if (events <= 0) {
        fputs("usage: generate EVENTS OUT [RANK]\n", stderr);
        return 2;
    }
    gt_error error;
    world w = {.writer = gt_writer_create(argv[2], "gputrace", GT_WRITE_BULK, &error),
               .rank = argc == 4 ? strtoll(argv[3], NULL, 10) : GT_NONE};
    if (w.writer) {
        add_machine(&w);
        add_sampled_threads(&w);
        add_code(&w);
        add_lasting_buffers(&w, 1000, 1);
        int64_t end_ns = 0;
        for (thread *t; (t = next_thread(&w, events)) != NULL;) {
            add_readings(&w, t->now_ns);
            advance(&w, t);
            end_ns = gt_max(end_ns, t->now_ns);
        }
        add_lasting_buffers(&w, end_ns, -1);
        if (gt_writer_close(w.writer, NULL, &error))
            return 0;
    }
    gt_warn("%s", error.message);
    return 2;
}
