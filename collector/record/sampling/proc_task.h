/* Reads what /proc says of one thread. An open file stays tied to its thread, so a reading fails
 * once that has ended, even if another thread has been given the same number. */
#ifndef GT_RECORD_SAMPLING_PROC_TASK_H
#define GT_RECORD_SAMPLING_PROC_TASK_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t pid, parent;      /* as the recorder sees them */
    pid_t own_pid, own_tid; /* as the thread itself does, in its pid namespace */
    bool has_ended;
} gt_task_identity;

/* The scheduler's totals. It adds to `ran_ns` at its own ticks, and to `waited_ns` only when the
 * wait for a core is over. */
typedef struct {
    int64_t ran_ns, waited_ns, turns;
} gt_task_times;

typedef struct {
    bool is_ready;        /* on a core or waiting for one; nothing below is set then */
    long number;          /* of the system call; -1 if it is blocked outside of one */
    uint64_t argument[2]; /* the first two */
    uint64_t sp, pc;
} gt_task_call;

typedef struct {
    char letter; /* R, S, D, T, Z and so on, as in ps */
    char name[64];
} gt_task_stat;

/* A descriptor of /proc/PID/task/TID/NAME, or -1. */
int gt_task_open(pid_t pid, pid_t tid, const char *name);
/* Reads a small file from its start, and ends the text with a NUL. False, with errno, if empty. */
bool gt_task_read_text(int file, char *text, size_t size);
bool gt_task_read_path(const char *path, char *text, size_t size);

bool gt_task_identify(pid_t tid, gt_task_identity *identity);
/* These take the files "schedstat", "syscall" and "stat". */
bool gt_task_read_times(int file, gt_task_times *times);
bool gt_task_read_call(int file, gt_task_call *call);
bool gt_task_read_stat(int file, gt_task_stat *stat);

/* The CPU time that the calling thread has used. */
int64_t gt_task_own_cpu_ns(void);

#endif
