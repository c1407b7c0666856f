#include "collector/record/relay.h"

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

struct gt_relay {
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

void gt_relay_block(sigset_t *before)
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

gt_relay *gt_relay_new(pid_t program)
{
    gt_relay *relay = GT_NEW(gt_relay);
    pthread_mutex_init(&relay->lock, NULL);
    relay->program = program;
    relay->channel = -1;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return relay;
    relay->witness = fork();
    if (relay->witness == 0) {
        close(ends[0]);
        stand_witness(ends[1]);
    }
    close(ends[1]);
    relay->channel = ends[0];
    return relay;
}

static bool went_to_all(const gt_relay *relay, int number)
{
    char got = 0;
    return send(relay->channel, &number, sizeof number, MSG_NOSIGNAL) == sizeof number &&
           read(relay->channel, &got, 1) == 1 && got;
}

static void pass_on(gt_relay *relay, int number)
{
    pthread_mutex_lock(&relay->lock);
    bool is_late = relay->program == 0;
    pthread_mutex_unlock(&relay->lock);
    if (is_late && (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT))
        relay->interrupted = true;
    bool was_shared = went_to_all(relay, number);
    pthread_mutex_lock(&relay->lock);
    if (relay->program && !(was_shared && getpgid(relay->program) == getpgrp()))
        kill(relay->program, number);
    pthread_mutex_unlock(&relay->lock);
}

static void *run(void *argument)
{
    gt_relay *relay = argument;
    sigset_t set = relayed_set();
    while (!relay->stopping) {
        siginfo_t info;
        int number = sigwaitinfo(&set, &info);
        /* The kernel's SIGXCPU is about our own time. */
        if (number > 0 && !relay->stopping && !(number == SIGXCPU && info.si_code == SI_KERNEL))
            pass_on(relay, number);
    }
    return NULL;
}

void gt_relay_start(gt_relay *relay)
{
    relay->started = pthread_create(&relay->thread, NULL, run, relay) == 0;
}

void gt_relay_forget(gt_relay *relay)
{
    pthread_mutex_lock(&relay->lock);
    relay->program = 0;
    pthread_mutex_unlock(&relay->lock);
}

bool gt_relay_interrupted(gt_relay *relay)
{
    return relay->interrupted;
}

void gt_relay_free(gt_relay *relay)
{
    relay->stopping = true;
    if (relay->witness > 0) {
        kill(relay->witness, SIGKILL);
        waitpid(relay->witness, NULL, 0);
    }
    if (relay->started) {
        pthread_kill(relay->thread, SIGUSR1);
        pthread_join(relay->thread, NULL);
    }
    if (relay->channel >= 0)
        close(relay->channel);
    free(relay);
}
