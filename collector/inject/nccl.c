#include "collector/inject/nccl.h"

#include "collector/inject/communicators.h"
#include "collector/inject/window.h"
#include "schemas/kinds.h"

#include <string.h>

enum role {
    OPERATES,
    STARTS_GROUP,
    ENDS_GROUP,
    MAKES,
    MAKES_ALL,
    DERIVES, /* one from another, whose size and rank are those in the payload */
    DESTROYS,
};

/* Each also stands for its variants, such as ncclAllReduceConfig and ncclCommInitRankScalable. */
static const struct gt_nccl_function {
    const char *name;
    enum role role;
    gt_collective_kind operation;
    bool has_peer;
} functions[] = {
    {"ncclGroupStart", .role = STARTS_GROUP},
    {"ncclGroupEnd", .role = ENDS_GROUP},
    {"ncclAllReduce", OPERATES, GT_COLLECTIVE_ALL_REDUCE, false},
    {"ncclAllGather", OPERATES, GT_COLLECTIVE_ALL_GATHER, false},
    {"ncclReduceScatter", OPERATES, GT_COLLECTIVE_REDUCE_SCATTER, false},
    {"ncclSend", OPERATES, GT_COLLECTIVE_SEND, true},
    {"ncclRecv", OPERATES, GT_COLLECTIVE_RECEIVE, true},
    {"ncclAlltoAll", OPERATES, GT_COLLECTIVE_ALL_TO_ALL, false},
    {"ncclBroadcast", OPERATES, GT_COLLECTIVE_BROADCAST, true},
    {"ncclReduce", OPERATES, GT_COLLECTIVE_REDUCE, true},
    {"ncclGather", OPERATES, GT_COLLECTIVE_GATHER, true},
    {"ncclScatter", OPERATES, GT_COLLECTIVE_SCATTER, true},
    {"ncclCommInitRank", .role = MAKES},
    {"ncclCommInitAll", .role = MAKES_ALL},
    {"ncclCommSplit", .role = DERIVES},
    {"ncclCommShrink", .role = DERIVES},
    {"ncclCommGrow", .role = DERIVES},
    {"ncclCommDestroy", .role = DESTROYS},
    {"ncclCommAbort", .role = DESTROYS},
};

static const struct gt_nccl_function *function_named(const char *name)
{
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        size_t length = strlen(functions[i].name);
        if (strncmp(name, functions[i].name, length) == 0 &&
            (!name[length] || !strcmp(name + length, "Config") ||
             !strcmp(name + length, "Scalable")))
            return &functions[i];
    }
    return NULL;
}

static void write_event(struct gt_thread *thread, struct gt_wire_collective *record)
{
    record->thread = thread->id;
    record->time_ns = gt_inject_now();
    gt_spool_write(&thread->writer, GT_WIRE_COLLECTIVE, record, sizeof *record, NULL);
}

static void begin_operation(struct gt_thread *thread, const struct gt_nccl_function *function,
                            const int64_t *arguments)
{
    struct gt_wire_collective record = {
        .event = GT_WIRE_COLLECTIVE_BEGIN,
        .operation = function->operation,
        .communicator = (uint64_t)arguments[GT_NCCL_COMMUNICATOR],
        .bytes = arguments[GT_NCCL_BYTES],
        .peer = function->has_peer ? (int32_t)arguments[GT_NCCL_PEER] : -1,
    };
    uint64_t lane = gt_collective_is_pairwise(function->operation)
                        ? (uint64_t)function->operation << 32 | (uint32_t)record.peer
                        : 0;
    if (record.communicator)
        record.sequence = gt_communicators_count(record.communicator, lane);
    thread->nccl.is_recorded = gt_window_is_open();
    if (!thread->nccl.is_recorded)
        return;
    record.index = thread->nccl.operations++;
    record.stack = gt_stack_capture(&thread->stacks, GT_STACK_BRIEF);
    write_event(thread, &record);
}

static struct gt_wire_communicator communicator_in(const int64_t *arguments)
{
    return (struct gt_wire_communicator){
        .communicator = (uint64_t)arguments[GT_NCCL_COMMUNICATOR],
        .size = (int32_t)arguments[GT_NCCL_SIZE],
        .rank = (int32_t)arguments[GT_NCCL_RANK],
        .device = (int32_t)arguments[GT_NCCL_DEVICE],
    };
}

void gt_nccl_enter(struct gt_thread *thread, const char *name,
                   const struct gt_nvtx_payload *payload)
{
    struct gt_nccl_state *state = &thread->nccl;
    /* NCCL calls some of its own functions. */
    if (state->depth++)
        return;
    const struct gt_nccl_function *function = state->function = function_named(name);
    state->launches_before = thread->calls.launches;
    struct gt_nccl_arguments arguments = gt_nccl_payload_read(payload);
    struct gt_wire_communicator told = communicator_in(arguments.of);
    if (function && function->role == OPERATES)
        begin_operation(thread, function, arguments.of);
    else if (function && function->role == DESTROYS)
        gt_communicators_describe(&told);
}

static void add_communicator(enum role role, const struct gt_nvtx_payload *payload)
{
    struct gt_nccl_arguments arguments = gt_nccl_payload_read(payload);
    struct gt_wire_communicator made = communicator_in(arguments.of);
    if (role == DERIVES)
        made.size = made.rank = -1;
    if (role != MAKES_ALL)
        gt_communicators_add(&made);
    else if (made.communicator)
        gt_communicators_add_all(made.communicator, (int32_t)arguments.of[GT_NCCL_DEVICE_COUNT]);
}

/* NCCL launches a group's work as the group ends, and an operation outside one is a group alone.
 * With several kernels, nothing says which serves which operation. */
static void finish_group(struct gt_thread *thread)
{
    struct gt_nccl_state *state = &thread->nccl;
    bool has_one_kernel = thread->calls.launches - state->launches_before == 1;
    write_event(thread, &(struct gt_wire_collective){
                            .event = GT_WIRE_COLLECTIVE_ISSUED,
                            .correlation = has_one_kernel ? thread->calls.last_launch : 0});
    state->operations = 0;
}

void gt_nccl_leave(struct gt_thread *thread, const struct gt_nvtx_payload *payload)
{
    struct gt_nccl_state *state = &thread->nccl;
    if (state->depth == 0 || --state->depth || !state->function)
        return;
    enum role role = state->function->role;
    if (role == OPERATES && state->is_recorded)
        write_event(thread, &(struct gt_wire_collective){.event = GT_WIRE_COLLECTIVE_END,
                                                         .index = state->operations - 1});
    else if (role == STARTS_GROUP)
        state->groups++;
    else if (role == ENDS_GROUP && state->groups)
        state->groups--;
    else if (role == MAKES || role == MAKES_ALL || role == DERIVES)
        add_communicator(role, payload);
    if (state->groups == 0 && state->operations)
        finish_group(thread);
}
