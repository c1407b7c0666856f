/* Writes one rank of a made-up job for the benchmarks: `generate_rank EVENTS LATE OUT`. An event is
 * a call, a GPU operation or a range. Every rank loads a batch and reads a value in each step, and
 * one that is LATE (1) also pauses. The two sorts of trace fit together as one job. */
#include <stdio.h>
#include <stdlib.h>

#include "common/alloc.h"
#include "common/text.h"
#include "store/writer.h"

enum {
    LAYERS = 24,
    LAUNCHES = 59, /* in a layer, before its collective */
    STEP_EVENTS = 2 * (LAYERS * (LAUNCHES + 1) + 1) + 1,
    KERNELS = 200,
    LOADING_NS = 4000000,
    PAUSE_NS = 15000000,
};

typedef struct {
    gt_writer *writer; /* NULL for the rank that only keeps time */
    int64_t cpu_ns, gpu_ns, sequence;
    int64_t launch, copy, stacks[LAUNCHES + 2], kernels[KERNELS + 1];
} made_rank;

static int64_t between(uint64_t *random, int64_t least, int64_t most)
{
    *random = *random * 6364136223846793005U + 1442695040888963407U;
    return least + (int64_t)((*random >> 33) % (uint64_t)(most - least + 1));
}

static void describe(made_rank *rank)
{
    static const char *const recorded[] = {"calls",  "gpu_ops",      "stacks",
                                           "ranges", "call_streams", "collectives"};
    gt_writer *writer = rank->writer;
    for (size_t i = 0; i < GT_COUNT(recorded); i++)
        gt_writer_recorded(writer, recorded[i]);
    gt_writer_meta(writer, "producer", "the benchmarks' generator");
    gt_writer_meta(writer, "command", "generated");
    gt_writer_note(writer, "This trace is made up: no program ran.");
    gt_device_row device = gt_device_blank;
    device.ordinal = 0;
    gt_writer_add(writer, &gt_device_table, &device);
    gt_writer_add(writer, &gt_process_table,
                  &(gt_process_row){0, 1000, 1, "generated", GT_NONE, 0, 0, GT_NONE, 1});
    gt_writer_add(writer, &gt_context_table, &(gt_context_row){0, 1, 1, 1, 0, GT_NONE, 1, 0});
    gt_writer_add(writer, &gt_stream_table,
                  &(gt_stream_row){0, 1, 13, GT_STREAM_NON_BLOCKING, 0, NULL});
    gt_writer_add(writer, &gt_thread_table, &(gt_thread_row){0, 1, 1000, "main"});
    gt_writer_add(writer, &gt_communicator_table,
                  &(gt_communicator_row){0, 1, 1, "world", 8, GT_NONE});
    rank->launch = gt_writer_api(writer, "cudaLaunchKernel");
    rank->copy = gt_writer_api(writer, "cudaMemcpyAsync");
    for (size_t i = 0; i < GT_COUNT(rank->stacks); i++) {
        gt_frame_row frame = gt_frame_blank;
        frame.function = gt_writer_string(writer, "train_step(int)");
        frame.file = gt_writer_string(writer, "/src/train.cu");
        frame.offset = frame.line = 10 + (int64_t)i;
        frame.module = gt_writer_module(writer, &(gt_module_row){0, "/src/train", NULL, 1});
        rank->stacks[i] = gt_writer_stack(writer, 0, gt_writer_frame(writer, &frame));
    }
    for (int i = 0; i < KERNELS; i++) {
        char *name = gt_format("void gemm<float, %d>(float*, int)", i);
        rank->kernels[i] = gt_writer_string(writer, name);
        free(name);
    }
    rank->kernels[KERNELS] = gt_writer_string(writer, "ncclDevKernel_AllReduce_Sum_f32_RING_LL");
}

static int64_t arrival(const made_rank *rank)
{
    return gt_max(rank->gpu_ns + 1000, rank->cpu_ns + 8000);
}

/* A negative kernel stands for a read of the GPU's result. Returns the call. */
static int64_t queue(made_rank *rank, int line, int kernel, int64_t ns)
{
    gt_call_row call = gt_call_blank;
    gt_gpu_op_row op = gt_gpu_op_blank;
    call.start_ns = rank->cpu_ns;
    op.start_ns = arrival(rank);
    op.duration_ns = ns;
    rank->gpu_ns = op.start_ns + ns;
    call.duration_ns = kernel < 0 ? rank->gpu_ns + 3000 - call.start_ns : 5000;
    rank->cpu_ns += call.duration_ns + 2000;
    if (rank->writer == NULL)
        return 0;
    call.thread = call.context = call.stream = op.stream = 1;
    call.result = 0;
    call.stack = rank->stacks[line];
    call.api = kernel < 0 ? rank->copy : rank->launch;
    op.kind = kernel < 0 ? GT_OP_COPY : GT_OP_KERNEL;
    op.name = kernel < 0 ? 0 : rank->kernels[kernel];
    if (kernel < 0) {
        op.bytes = call.bytes = 4;
        op.source = call.source = GT_MEMORY_DEVICE;
        op.target = call.target = GT_MEMORY_PAGEABLE;
    }
    op.launch = gt_writer_add(rank->writer, &gt_call_table, &call);
    gt_writer_add_op(rank->writer, &op);
    return op.launch;
}

static void meet(made_rank ranks[2], uint64_t *random)
{
    int64_t end_ns =
        gt_max(arrival(&ranks[0]), arrival(&ranks[1])) + between(random, 200000, 220000);
    for (made_rank *rank = ranks; rank < ranks + 2; rank++) {
        gt_collective_call_row row = gt_collective_call_blank;
        row.start_ns = rank->cpu_ns;
        row.thread = row.communicator = 1;
        row.operation = GT_COLLECTIVE_ALL_REDUCE;
        row.sequence = rank->sequence++;
        row.bytes = 16 << 20;
        row.launch =
            queue(rank, LAUNCHES, KERNELS, end_ns + between(random, 0, 3000) - arrival(rank));
        if (rank->writer)
            gt_writer_add(rank->writer, &gt_collective_call_table, &row);
    }
}

static void run_step(made_rank ranks[2], made_rank *written, uint64_t *random)
{
    gt_time_range_row step = {.start_ns = written->cpu_ns - 1,
                              .thread = 1,
                              .kind = GT_RANGE_NVTX,
                              .name = gt_writer_string(written->writer, "step")};
    for (int i = 0; i < 2; i++)
        ranks[i].cpu_ns += LOADING_NS + between(random, 0, 200000) + i * PAUSE_NS;
    for (int layer = 0; layer < LAYERS; layer++) {
        for (int line = 0; line < LAUNCHES; line++)
            for (int i = 0; i < 2; i++)
                queue(&ranks[i], line, (layer * LAUNCHES + line) % KERNELS,
                      between(random, 15000, 25000));
        meet(ranks, random);
    }
    for (int i = 0; i < 2; i++)
        queue(&ranks[i], LAUNCHES + 1, -1, 2000);
    step.duration_ns = written->cpu_ns - 1 - step.start_ns;
    gt_writer_add(written->writer, &gt_time_range_table, &step);
}

int main(int argc, char **argv)
{
    int64_t events = argc == 4 ? strtoll(argv[1], NULL, 10) : 0;
    if (events <= 0) {
        fputs("usage: generate_rank EVENTS LATE OUT\n", stderr);
        return 2;
    }
    gt_error error;
    uint64_t random = 0;
    made_rank ranks[2] = {{.cpu_ns = 1000}, {.cpu_ns = 1000}}, *written = &ranks[*argv[2] == '1'];
    written->writer = gt_writer_create(argv[3], "gputrace", GT_WRITE_BULK, &error);
    if (written->writer) {
        describe(written);
        for (int64_t done = 0; done < events; done += STEP_EVENTS)
            run_step(ranks, written, &random);
        if (gt_writer_close(written->writer, NULL, &error))
            return 0;
    }
    gt_warn("%s", error.message);
    return 2;
}
