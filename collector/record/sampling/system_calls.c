#include "collector/record/sampling/system_calls.h"

#include <sys/syscall.h>

#include "common/error.h"

typedef enum {
    FOR_INPUT_OR_OUTPUT,
    FOR_TIME,
    FOR_LOCK,
    FOR_FUTEX,    /* at its first argument */
    FOR_SELECTED, /* descriptors, counted by its first argument; with none it is a sleep */
    FOR_POLLED,   /* likewise, by its second */
} awaited_thing;

#define CALL(name, awaited) [SYS_##name] = {#name, FOR_##awaited}
#define IO(name) [SYS_##name] = {#name, FOR_INPUT_OR_OUTPUT}

/* clang-format off */
static const struct {
    const char *name;
    awaited_thing awaited;
} calls[] = {
    CALL(nanosleep, TIME), CALL(clock_nanosleep, TIME), CALL(rt_sigsuspend, TIME),
    CALL(rt_sigtimedwait, TIME), CALL(restart_syscall, TIME),
    CALL(futex, FUTEX), CALL(flock, LOCK), CALL(fcntl, LOCK), CALL(semop, LOCK),
    CALL(semtimedop, LOCK),
    CALL(pselect6, SELECTED), CALL(ppoll, POLLED),
    IO(read), IO(readv), IO(pread64), IO(preadv), IO(preadv2), IO(write), IO(writev), IO(pwrite64),
    IO(pwritev), IO(pwritev2), IO(sendfile), IO(splice), IO(copy_file_range), IO(ioctl),
    IO(openat), IO(close), IO(fstat), IO(newfstatat), IO(statx), IO(getdents64), IO(unlinkat),
    IO(mkdirat), IO(renameat2), IO(ftruncate), IO(fallocate), IO(fsync), IO(fdatasync), IO(sync),
    IO(msync), IO(io_getevents), IO(epoll_pwait), IO(accept), IO(accept4), IO(connect),
    IO(recvfrom), IO(recvmsg), IO(recvmmsg), IO(sendto), IO(sendmsg), IO(sendmmsg), IO(msgrcv),
    IO(msgsnd), IO(mq_timedreceive), IO(mq_timedsend), IO(wait4), IO(waitid), IO(clone),
    IO(execve), IO(mmap), IO(munmap), IO(mprotect), IO(madvise), IO(brk),
#ifdef SYS_poll /* the older calls, which aarch64 lacks */
    CALL(pause, TIME), CALL(select, SELECTED), CALL(poll, POLLED),
    IO(epoll_wait), IO(open), IO(stat), IO(lstat), IO(unlink), IO(rename), IO(mkdir), IO(vfork),
#endif
#ifdef SYS_clone3
    IO(clone3), IO(io_uring_enter),
#endif
#ifdef SYS_epoll_pwait2
    IO(epoll_pwait2),
#endif
#ifdef SYS_futex_waitv
    CALL(futex_waitv, LOCK),
#endif
};
/* clang-format on */

gt_blocking_call gt_system_call_describe(const gt_task_call *call)
{
    gt_blocking_call found = {.state = GT_THREAD_IO};
    if (call->number < 0 || (size_t)call->number >= GT_COUNT(calls))
        return found;
    awaited_thing awaited = calls[call->number].awaited;
    found.name = calls[call->number].name;
    found.is_resumed = call->number == SYS_restart_syscall;
    if (awaited == FOR_TIME || (awaited == FOR_SELECTED && (uint32_t)call->argument[0] == 0) ||
        (awaited == FOR_POLLED && (uint32_t)call->argument[1] == 0))
        found.state = GT_THREAD_SLEEP;
    if (awaited == FOR_LOCK || awaited == FOR_FUTEX)
        found.state = GT_THREAD_LOCK;
    if (awaited == FOR_FUTEX)
        found.futex = call->argument[0];
    return found;
}
