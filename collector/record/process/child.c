#include "collector/record/process/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/record/process/signals.h"
#include "common/alloc.h"
#include "common/vector.h"

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALLED = 128,
};

struct gt_child {
    pid_t pid;
    const char *name;
    int channel; /* carries the variables to it, and back the errno of a failed exec */
    gt_signals *signals;
    bool ended;
    int status;
};

/* 0, or why it cannot be run. */
static int check(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return errno;
    return S_ISDIR(file.st_mode) ? EISDIR : access(path, X_OK) == 0 ? 0 : errno;
}

static char *search_path(const char *name)
{
    const char *folders = getenv("PATH");
    for (const char *at = folders ? folders : "/bin:/usr/bin";; at++) {
        int length = (int)strcspn(at, ":");
        char *path = gt_format("%.*s/%s", length ? length : 1, length ? at : ".", name);
        if (check(path) == 0)
            return path;
        free(path);
        at += length;
        if (*at == '\0')
            return NULL;
    }
}

char *gt_child_find(const char *name, int *status, gt_error *error)
{
    bool is_path = strchr(name, '/') != NULL;
    int cause = check(name);
    char *path = !is_path ? search_path(name) : cause == 0 ? gt_strdup(name) : NULL;
    if (path)
        return path;
    *status = !is_path || cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    if (!is_path && cause == 0)
        gt_error_set(error, "%s is not in PATH; write ./%s for the one here", name, name);
    else if (!is_path)
        gt_error_set(error, "%s is not in PATH; check its name, or give its full path", name);
    else if (cause == EACCES)
        gt_error_set(error, "%s is not executable; use chmod +x, or put its interpreter first",
                     name);
    else
        gt_error_set(error, "cannot run %s: %s; check its path", name, strerror(cause));
    return NULL;
}

/* The list ends with an empty entry. Without that, the recording was called off. */
static char **receive_variables(int channel)
{
    GT_VECTOR(char *) variables = {0};
    FILE *in = fdopen(channel, "r");
    for (;;) {
        char *entry = NULL;
        size_t size = 0;
        if (in == NULL || getdelim(&entry, &size, '\0', in) <= 0)
            _exit(EXIT_CANNOT_RUN);
        gt_vector_push(&variables, *entry ? entry : NULL);
        if (*entry == '\0')
            return variables.items;
    }
}

static void become_program(int channel, const char *path, char *const *arguments)
{
    execvpe(path, arguments, receive_variables(channel));
    int cause = errno;
    send(channel, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(EXIT_CANNOT_RUN);
}

gt_child *gt_child_prepare(const char *path, char *const *arguments, gt_error *error)
{
    int ends[2];
    sigset_t mask;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        gt_error_set(error, "cannot start %s: %s", arguments[0], strerror(errno));
        return NULL;
    }
    gt_signals_block(&mask);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        sigprocmask(SIG_SETMASK, &mask, NULL);
        become_program(ends[1], path, arguments);
    }
    if (pid < 0)
        gt_error_set(error, "cannot start %s: %s", arguments[0], strerror(errno));
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return NULL;
    }
    /* Neither a closed stderr nor a file limit may end the recorder. */
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    gt_child *child = GT_NEW(gt_child);
    *child = (gt_child){
        .pid = pid, .name = arguments[0], .channel = ends[0], .signals = gt_signals_new(pid)};
    return child;
}

pid_t gt_child_pid(const gt_child *child)
{
    return child->pid;
}

static void send_text(int channel, const char *text)
{
    for (size_t left = strlen(text) + 1; left > 0;) {
        ssize_t sent = send(channel, text, left, MSG_NOSIGNAL);
        if (sent <= 0)
            return;
        text += sent;
        left -= (size_t)sent;
    }
}

bool gt_child_release(gt_child *child, char *const *variables, gt_error *error)
{
    for (; *variables; variables++)
        if (**variables)
            send_text(child->channel, *variables);
    send_text(child->channel, "");
    int cause;
    if (read(child->channel, &cause, sizeof cause) != sizeof cause) {
        gt_signals_start(child->signals);
        return true;
    }
    return gt_error_set(error, "cannot run %s: %s", child->name,
                        cause == ENOENT ? "its interpreter or loader is missing; check its #! line"
                                        : strerror(cause));
}

static bool reap(gt_child *child, int flags)
{
    /* It is looked at first, so that no signal is passed to a pid that is free again. */
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOWAIT | flags) != 0 || info.si_pid == 0)
        return false;
    gt_signals_forget(child->signals);
    waitpid(child->pid, &child->status, 0);
    return child->ended = true;
}

bool gt_child_wait(gt_child *child, int milliseconds, int *status)
{
    if (child->ended || !reap(child, WNOHANG)) {
        sigset_t ended;
        sigemptyset(&ended);
        sigaddset(&ended, SIGCHLD);
        sigtimedwait(&ended, NULL,
                     &(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L});
        if (!child->ended)
            reap(child, WNOHANG);
    }
    *status = child->status;
    return child->ended;
}

bool gt_child_interrupted(const gt_child *child)
{
    return gt_signals_interrupted(child->signals);
}

void gt_child_clear_interrupt(gt_child *child)
{
    gt_signals_clear_interrupt(child->signals);
}

void gt_child_free(gt_child *child)
{
    shutdown(child->channel, SHUT_RDWR);
    close(child->channel);
    if (!child->ended)
        reap(child, 0);
    gt_signals_free(child->signals);
    free(child);
}

int gt_child_mirror(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    /* Our core would take the place of the program's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_DUMPABLE, 0);
    int number = WTERMSIG(status);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    raise(number);
    return EXIT_SIGNALLED + number;
}
