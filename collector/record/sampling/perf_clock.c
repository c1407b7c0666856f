#include "collector/record/sampling/perf_clock.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/number.h"

enum {
    RING_BYTES = 32 << 10,
    /* bx, bp, sp and ip in x86's asm/perf_regs.h */
    WANTED_REGISTERS = 1 << 1 | 1 << 6 | 1 << 7 | 1 << 8,
};

/* The stack's bytes follow, and then how many of them are real. */
typedef struct {
    struct perf_event_header header;
    uint64_t time_ns, abi, bx, bp, sp, ip, stack_size;
} perf_record;

struct gt_perf_clock {
    int file;
    struct perf_event_mmap_page *control;
    size_t page_size, ring_size;
};

static int open_event(pid_t tid, int64_t period_ns, bool from_exec, bool in_kernel_too)
{
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .size = PERF_ATTR_SIZE_VER5,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = (uint64_t)period_ns,
        .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = WANTED_REGISTERS,
        .sample_stack_user = GT_SNAPSHOT_BYTES,
        .disabled = from_exec,
        .enable_on_exec = from_exec,
        .exclude_kernel = !in_kernel_too,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        /* With a read-only ring, the head is then the start of the latest record. */
        .write_backward = 1,
        /* Nobody polls, so the kernel should spend as few interrupts as it can on waking us. */
        .watermark = 1,
        .wakeup_watermark = RING_BYTES,
    };
    return (int)syscall(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

gt_perf_clock *gt_perf_clock_open(pid_t tid, int64_t period_ns, bool from_exec)
{
    int file = open_event(tid, period_ns, from_exec, true);
    if (file < 0)
        file = open_event(tid, period_ns, from_exec, false);
    if (file < 0)
        return NULL;
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    size_t ring_size = page_size > RING_BYTES ? page_size : RING_BYTES;
    void *memory = mmap(NULL, page_size + ring_size, PROT_READ, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) {
        close(file);
        errno = ENOMEM;
        return NULL;
    }
    gt_perf_clock *clock = GT_NEW(gt_perf_clock);
    *clock = (gt_perf_clock){file, memory, page_size, ring_size};
    return clock;
}

void gt_perf_clock_close(gt_perf_clock *clock)
{
    if (clock == NULL)
        return;
    munmap(clock->control, clock->page_size + clock->ring_size);
    close(clock->file);
    free(clock);
}

void gt_perf_clock_set_period(gt_perf_clock *clock, int64_t period_ns)
{
    ioctl(clock->file, PERF_EVENT_IOC_PERIOD, &period_ns);
}

static uint64_t head_of(const gt_perf_clock *clock)
{
    /* Clocks are opened on x86-64 alone, which keeps loads in order. */
    atomic_signal_fence(memory_order_acquire);
    return __atomic_load_n(&clock->control->data_head, __ATOMIC_ACQUIRE);
}

static void copy_out(const gt_perf_clock *clock, uint64_t position, void *to, size_t size)
{
    const unsigned char *ring = (const unsigned char *)clock->control + clock->page_size;
    size_t start = position & (clock->ring_size - 1);
    size_t first = size < clock->ring_size - start ? size : clock->ring_size - start;
    memcpy(to, ring + start, first);
    memcpy((unsigned char *)to + first, ring, size - first);
}

static int64_t read_record(const gt_perf_clock *clock, uint64_t head, gt_stack_snapshot *snapshot)
{
    perf_record record;
    copy_out(clock, head, &record, sizeof record);
    if (record.header.type != PERF_RECORD_SAMPLE || record.abi != PERF_SAMPLE_REGS_ABI_64 ||
        record.stack_size != GT_SNAPSHOT_BYTES)
        return 0;
    if (snapshot) {
        uint64_t size;
        copy_out(clock, head + sizeof record + GT_SNAPSHOT_BYTES, &size, sizeof size);
        snapshot->size = size < GT_SNAPSHOT_BYTES ? size : GT_SNAPSHOT_BYTES;
        copy_out(clock, head + sizeof record, snapshot->stack, snapshot->size);
        snapshot->registers[GT_REGISTER_BP] = record.bp;
        snapshot->registers[GT_REGISTER_BX] = record.bx;
        snapshot->registers[GT_REGISTER_PC] = record.ip;
        snapshot->registers[GT_REGISTER_SP] = record.sp;
    }
    return (int64_t)record.time_ns;
}

int64_t gt_perf_clock_latest(const gt_perf_clock *clock, gt_stack_snapshot *snapshot)
{
    /* A record is overwritten by the next but one, so it is whole if the head has not moved. */
    for (int tries = 0; tries < 3; tries++) {
        uint64_t head = head_of(clock);
        int64_t time_ns = head ? read_record(clock, head, snapshot) : 0;
        if (head_of(clock) == head)
            return time_ns;
    }
    return 0;
}
