#include "collector/record/process/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/alloc.h"

enum {
    /* Slurm signals a job's processes one by one. */
    WITNESS_WAIT_NS = 50000000
};

static const int relayed[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                              SIGUSR2, SIGALRM, SIGABRT, SIGXCPU};

struct gt_signals {
    pthread_mutex_t lock; /* held while `program` is signalled */
    pid_t program, witness;
    int channel;
    pthread_t thread;
    bool started;
    atomic_bool interrupted, stopping;
};

static sigset_t relayed_set(void)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < GT_COUNT(relayed); i++)
        sigaddset(&set, relayed[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&set, number);
    return set;
}

void gt_signals_block(sigset_t *before)
{
    sigset_t set = relayed_set();
    sigaddset(&set, SIGCHLD);
    sigprocmask(SIG_BLOCK, &set, before);
}

/* A signal sent by name, to gputrace or to its arguments, must not find the witness. */
static void change_name(void)
{
    static const char name[] = "signal-witness";
    prctl(PR_SET_NAME, name);
    int arguments = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (arguments < 0)
        return;
    char part[4096];
    size_t length = 0;
    for (ssize_t count; (count = read(arguments, part, sizeof part)) > 0;)
        length += (size_t)count;
    close(arguments);
    if (length >= sizeof name)
        strncpy(program_invocation_name, name, length);
}

static void stand_witness(int channel)
{
    change_name();
    /* Whoever reads our output must not wait for this process. */
    for (int file = STDIN_FILENO; file <= STDERR_FILENO; file++)
        if (file != channel)
            close(file);
    for (int number; read(channel, &number, sizeof number) == sizeof number;) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, number);
        char got = (char)(sigtimedwait(&one, NULL, &(struct timespec){0, WITNESS_WAIT_NS}) > 0);
        send(channel, &got, 1, MSG_NOSIGNAL);
    }
    _exit(0);
}

gt_signals *gt_signals_new(pid_t program)
{
    gt_signals *signals = GT_NEW(gt_signals);
    pthread_mutex_init(&signals->lock, NULL);
    signals->program = program;
    signals->channel = -1;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return signals;
    signals->witness = fork();
    if (signals->witness == 0) {
        close(ends[0]);
        stand_witness(ends[1]);
    }
    close(ends[1]);
    signals->channel = ends[0];
    return signals;
}

static bool went_to_all(const gt_signals *signals, int number)
{
    char got = 0;
    return send(signals->channel, &number, sizeof number, MSG_NOSIGNAL) == sizeof number &&
           read(signals->channel, &got, 1) == 1 && got;
}

static void pass_on(gt_signals *signals, int number)
{
    pthread_mutex_lock(&signals->lock);
    bool is_late = signals->program == 0;
    pthread_mutex_unlock(&signals->lock);
    if (is_late && (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT))
        signals->interrupted = true;
    bool was_shared = went_to_all(signals, number);
    pthread_mutex_lock(&signals->lock);
    if (signals->program && !(was_shared && getpgid(signals->program) == getpgrp()))
        kill(signals->program, number);
    pthread_mutex_unlock(&signals->lock);
}

static void *run(void *argument)
{
    gt_signals *signals = argument;
    sigset_t set = relayed_set();
    while (!signals->stopping) {
        siginfo_t info;
        int number = sigwaitinfo(&set, &info);
        /* The kernel's SIGXCPU is about our own time. */
        if (number > 0 && !signals->stopping && !(number == SIGXCPU && info.si_code == SI_KERNEL))
            pass_on(signals, number);
    }
    return NULL;
}

void gt_signals_start(gt_signals *signals)
{
    signals->started = pthread_create(&signals->thread, NULL, run, signals) == 0;
}

void gt_signals_forget(gt_signals *signals)
{
    pthread_mutex_lock(&signals->lock);
    signals->program = 0;
    pthread_mutex_unlock(&signals->lock);
}

bool gt_signals_interrupted(gt_signals *signals)
{
    return signals->interrupted;
}

void gt_signals_clear_interrupt(gt_signals *signals)
{
    signals->interrupted = false;
}

void gt_signals_free(gt_signals *signals)
{
    signals->stopping = true;
    if (signals->witness > 0) {
        kill(signals->witness, SIGKILL);
        waitpid(signals->witness, NULL, 0);
    }
    if (signals->started) {
        pthread_kill(signals->thread, SIGUSR1);
        pthread_join(signals->thread, NULL);
    }
    if (signals->channel >= 0)
        close(signals->channel);
    free(signals);
}
