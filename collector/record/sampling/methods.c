#include "collector/record/sampling/methods.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/record/sampling/perf_clock.h"
#include "collector/record/sampling/proc_task.h"

enum {
    TRIAL_PERIOD_NS = 1000000
};

static long setting(const char *path)
{
    char text[32];
    return gt_task_read_path(path, text, sizeof text) ? strtol(text, NULL, 10) : 0;
}

/* Some seccomp filters, such as systemd's, kill where others refuse. */
static bool is_fatal(long system_call)
{
    if (prctl(PR_GET_SECCOMP) <= 0)
        return false;
    pid_t trial = fork();
    if (trial == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        syscall(system_call, 0L, 0L, 0L, 0L, 0L, 0L);
        _exit(0);
    }
    int status = 0;
    return trial > 0 && waitpid(trial, &status, 0) == trial && WIFSIGNALED(status);
}

static const char *how_to_allow_reading(const char *otherwise)
{
    return setting("/proc/sys/kernel/yama/ptrace_scope") >= 2
               ? "set the sysctl kernel.yama.ptrace_scope to 1"
               : otherwise;
}

static bool try_threads(pid_t child, gt_error *problem)
{
    char self[24] = "";
    gt_task_stat stat;
    int file = gt_task_open(child, child, "stat");
    bool works = file >= 0 && gt_task_read_stat(file, &stat) &&
                 readlink("/proc/self", self, sizeof self - 1) > 0 &&
                 strtol(self, NULL, 10) == getpid();
    if (file >= 0)
        close(file);
    return works || gt_error_set(problem, "/proc does not show the program's threads, so they are "
                                          "not sampled; mount the /proc of this pid namespace");
}

static bool try_times(pid_t child, gt_error *problem)
{
    /* The child may not have had a turn yet, but the caller has. */
    (void)child;
    gt_task_times times;
    int file = gt_task_open(getpid(), getpid(), "schedstat");
    bool works = file >= 0 && gt_task_read_times(file, &times) && times.turns > 0;
    if (file >= 0)
        close(file);
    return works || gt_error_set(problem, "/proc has no schedstat, so waiting for a core is not "
                                          "told from running; use a Linux kernel with "
                                          "CONFIG_SCHED_INFO, outside sandboxes such as gVisor");
}

static bool try_calls(pid_t child, gt_error *problem)
{
    gt_task_call call;
    int file = gt_task_open(child, child, "syscall");
    bool works = file >= 0 && gt_task_read_call(file, &call);
    int cause = errno;
    if (file >= 0)
        close(file);
    return works ||
           gt_error_set(problem,
                        "/proc/PID/syscall cannot be read (%s), so blocked threads have no native "
                        "stack and no cause; %s",
                        strerror(cause),
                        cause == ENOENT
                            ? "record outside sandboxes such as gVisor"
                            : how_to_allow_reading("allow ptrace in the security profile"));
}

static bool try_memory(pid_t child, gt_error *problem)
{
    static char known = 1;
    char copy = 0;
    errno = EPERM;
    if (!is_fatal(SYS_process_vm_readv) && process_vm_readv(child, &(struct iovec){&copy, 1}, 1,
                                                            &(struct iovec){&known, 1}, 1, 0) == 1)
        return true;
    int cause = errno;
    return gt_error_set(problem,
                        "process_vm_readv is refused (%s), so samples have no Python lines, and "
                        "blocked threads no callers; %s",
                        strerror(cause),
                        how_to_allow_reading("allow it in the seccomp profile (docker: --cap-add "
                                             "SYS_PTRACE)"));
}

static bool try_perf(pid_t child, gt_error *problem)
{
    if (!GT_CAN_UNWIND)
        return gt_error_set(problem, "native stacks are sampled on x86-64 only, so samples have "
                                     "Python lines and states alone");
    errno = EPERM;
    gt_perf_clock *clock =
        is_fatal(SYS_perf_event_open) ? NULL : gt_perf_clock_open(child, TRIAL_PERIOD_NS, true);
    int cause = errno;
    bool works = clock != NULL;
    gt_perf_clock_close(clock);
    const char *remedy = "allow it in the seccomp profile (docker: --cap-add PERFMON)";
    if (cause == ENOMEM)
        remedy = "raise `ulimit -l`";
    else if (cause != EPERM && cause != EACCES)
        remedy = "use a Linux kernel with perf events, outside sandboxes such as gVisor";
    else if (setting("/proc/sys/kernel/perf_event_paranoid") > 2)
        remedy = "set the sysctl kernel.perf_event_paranoid to 2";
    return works || gt_error_set(problem,
                                 "perf_event_open is refused (%s), so running threads have no "
                                 "native stack; %s",
                                 strerror(cause), remedy);
}

void gt_methods_try(gt_methods *methods, pid_t child)
{
    static bool (*const trials[GT_METHOD_COUNT])(pid_t, gt_error *) = {
        [GT_METHOD_THREADS] = try_threads, [GT_METHOD_TIMES] = try_times,
        [GT_METHOD_CALLS] = try_calls,     [GT_METHOD_MEMORY] = try_memory,
        [GT_METHOD_PERF] = try_perf,
    };
    for (int i = 0; i < GT_METHOD_COUNT; i++)
        methods->works[i] = trials[i](child, &methods->problem[i]);
    methods->may_set_scheduling = !is_fatal(SYS_sched_setattr);
}

void gt_methods_try_alone(gt_methods *methods)
{
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        while (getppid() == parent)
            pause();
        _exit(0);
    }
    gt_methods_try(methods, child > 0 ? child : parent);
    if (child > 0) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
}

bool gt_methods_tell_states(const gt_methods *methods)
{
    return methods->works[GT_METHOD_TIMES] && methods->works[GT_METHOD_CALLS] &&
           methods->works[GT_METHOD_MEMORY];
}
