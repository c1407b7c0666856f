/* usage: probe PID ROUNDS PAUSE_US
 * Reads the interpreter in a process, and prints what it sees, one line for each of:
 *   problem TEXT
 *   round MICROSECONDS GIL_HOLDER COLLECTING_THREAD
 *   thread TID WAITS_FOR_GIL FRAME...    with FRAME as FUNCTION|FILE|LINE|ANCHOR|IS_ENTRY
 *   unread TID
 * Fields are separated by tabs. */
#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "collector/record/python/interpreter.h"

static gt_interpreter *find_interpreter(pid_t pid)
{
    char line[4200], path[4100];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    FILE *maps = fopen(path, "r");
    gt_interpreter *interpreter = NULL;
    while (maps && !interpreter && fgets(line, sizeof line, maps)) {
        char offset[20];
        gt_error problem;
        if (sscanf(line, "%*s %*s %19s %*s %*s %4095[^\n]", offset, path) != 2 ||
            strtoull(offset, NULL, 16) != 0)
            continue;
        interpreter = gt_interpreter_open(pid, path, strtoull(line, NULL, 16), &problem);
        if (problem.message[0])
            printf("problem\t%s\n", problem.message);
    }
    if (maps)
        fclose(maps);
    return interpreter;
}

static bool waits_for_gil(const gt_interpreter *interpreter, pid_t pid, pid_t tid)
{
    char text[256], *rest;
    snprintf(text, sizeof text, "/proc/%d/task/%d/syscall", pid, tid);
    FILE *file = fopen(text, "r");
    bool waits = file && fgets(text, sizeof text, file) && strtol(text, &rest, 10) == SYS_futex &&
                 gt_interpreter_is_gil(interpreter, strtoull(rest, NULL, 16));
    if (file)
        fclose(file);
    return waits;
}

static double cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void print_round(gt_interpreter *interpreter, pid_t pid, DIR *tasks,
                        gt_interpreter_frames *frames)
{
    double started = cpu_us();
    if (!gt_interpreter_refresh(interpreter))
        return;
    double spent = cpu_us() - started;
    rewinddir(tasks);
    for (struct dirent *task; (task = readdir(tasks));) {
        pid_t tid = (pid_t)strtol(task->d_name, NULL, 10);
        if (!tid)
            continue;
        started = cpu_us();
        bool is_read = gt_interpreter_stack(interpreter, tid, frames);
        spent += cpu_us() - started;
        if (!is_read) {
            printf("unread\t%d\n", tid);
            continue;
        }
        printf("thread\t%d\t%d", tid, waits_for_gil(interpreter, pid, tid));
        for (size_t i = 0; i < frames->count; i++) {
            const gt_interpreter_frame *frame = &frames->items[i];
            printf("\t%s|%s|%d|%" PRIu64 "|%d", frame->function, frame->file, frame->line,
                   frame->anchor, frame->is_entry);
        }
        putchar('\n');
    }
    printf("round\t%.1f\t%d\t%d\n", spent, gt_interpreter_gil_holder(interpreter),
           gt_interpreter_collecting_thread(interpreter));
}

int main(int count, char **arguments)
{
    if (count != 4)
        return 2;
    pid_t pid = (pid_t)strtol(arguments[1], NULL, 10);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *tasks = opendir(path);
    if (!tasks)
        return 2;
    gt_interpreter *interpreter = find_interpreter(pid);
    gt_interpreter_frames frames = {0};
    for (long left = strtol(arguments[2], NULL, 10); interpreter && left > 0; left--) {
        print_round(interpreter, pid, tasks, &frames);
        usleep((useconds_t)strtol(arguments[3], NULL, 10));
    }
    gt_vector_free(&frames);
    gt_interpreter_close(interpreter);
    closedir(tasks);
    return 0;
}
