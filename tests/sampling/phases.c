/* Goes through the phases that its arguments name, and prints for each its name, the line on which
 * it spent its time, its start and end on the trace's clock, its CPU time, and how long it waited
 * for a core, in nanoseconds. */
#include <alloca.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    PHASE_US = 200000,
    RIVALS = 2,
};

static long long now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static long long waited(void)
{
    char text[96] = "", *rest;
    int file = open("/proc/thread-self/schedstat", O_RDONLY);
    bool is_read = read(file, text, sizeof text - 1) > 0;
    close(file);
    return is_read && strtoll(text, &rest, 10) >= 0 ? strtoll(rest, NULL, 10) : 0;
}

#define TIMED(...)                                                                                 \
    do {                                                                                           \
        long long ready = waited(), start = now(CLOCK_REALTIME),                                   \
                  cpu = now(CLOCK_THREAD_CPUTIME_ID);                                              \
        __VA_ARGS__;                                                                               \
        long long used = now(CLOCK_THREAD_CPUTIME_ID) - cpu, stop = now(CLOCK_REALTIME);           \
        printf("%s %d %lld %lld %lld %lld\n", __func__, __LINE__, start, stop, used,               \
               waited() - ready);                                                                  \
    } while (0)

/* All on the line that uses it. */
#define SPIN(microseconds)                                                                         \
    for (long long end = now(CLOCK_MONOTONIC) + (microseconds)*1000LL;                             \
         now(CLOCK_MONOTONIC) < end;)                                                              \
        for (volatile int i = 0; i < 100000; i++)

static void compute(void)
{
    TIMED(SPIN(PHASE_US){});
}

static void nap(void)
{
    TIMED(usleep(PHASE_US));
}

static void empty_poll(void)
{
    TIMED(poll(NULL, 0, PHASE_US / 1000));
}

/* Its frame has no fixed size, so only the frame pointer leads to its caller. */
static void grown_frame(void)
{
    volatile char *room = alloca(1000 + (size_t)getpid() % 1000);
    room[0] = 1;
    TIMED(usleep(PHASE_US));
}

static pid_t start_child(int output)
{
    pid_t child = fork();
    if (child == 0) {
        usleep(PHASE_US);
        _exit(output >= 0 && write(output, "x", 1) != 1);
    }
    return child;
}

static void pipe_read(void)
{
    int ends[2];
    char byte;
    pid_t writer = pipe(ends) == 0 ? start_child(ends[1]) : -1;
    TIMED(if (writer < 0 || read(ends[0], &byte, 1) != 1) abort());
    waitpid(writer, NULL, 0);
}

/* Opening a named pipe waits for its other end, as a file on a slow disk would for its data. */
static void file_open(void)
{
    mkfifo("fifo", 0600);
    if (fork() == 0)
        _exit(usleep(PHASE_US) != 0 || open("fifo", O_WRONLY) < 0);
    TIMED(close(open("fifo", O_RDONLY)));
    wait(NULL);
    unlink("fifo");
}

static void child(void)
{
    pid_t sleeper = start_child(-1);
    TIMED(waitpid(sleeper, NULL, 0));
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *hold(void *barrier)
{
    pthread_mutex_lock(&mutex);
    pthread_barrier_wait(barrier);
    usleep(PHASE_US);
    pthread_mutex_unlock(&mutex);
    return NULL;
}

static void lock(void)
{
    pthread_t holder;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&holder, NULL, hold, &barrier);
    pthread_barrier_wait(&barrier);
    TIMED(pthread_mutex_lock(&mutex));
    pthread_mutex_unlock(&mutex);
    pthread_join(holder, NULL);
}

static void *compete(void *unused)
{
    SPIN(3 * PHASE_US)
    {
    }
    return unused;
}

static void starved(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pthread_t rivals[RIVALS];
    for (int i = 0; i < RIVALS; i++)
        pthread_create(&rivals[i], NULL, compete, NULL);
    TIMED(SPIN(3 * PHASE_US){});
    for (int i = 0; i < RIVALS; i++)
        pthread_join(rivals[i], NULL);
}

static void on_signal(int number)
{
    poll(NULL, 0, number ? PHASE_US / 1000 : 0);
}

static void in_handler(void)
{
    signal(SIGUSR1, on_signal);
    TIMED(raise(SIGUSR1));
}

static const struct {
    const char *name;
    void (*run)(void);
} phases[] = {
    {"compute", compute},
    {"file_open", file_open},
    {"nap", nap},
    {"empty_poll", empty_poll},
    {"pipe_read", pipe_read},
    {"child", child},
    {"lock", lock},
    {"grown_frame", grown_frame},
    {"starved", starved},
    {"in_handler", in_handler},
};

int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++)
        for (size_t j = 0; j < sizeof phases / sizeof *phases; j++)
            if (strcmp(arguments[i], phases[j].name) == 0)
                phases[j].run();
    return 0;
}
