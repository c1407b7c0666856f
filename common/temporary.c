#include "common/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/file.h"

/* A signal handler walks the list without the lock, so entries are reused and never freed. */
typedef struct tracked_file {
    struct tracked_file *next;
    _Atomic pid_t owner; /* 0 while the entry is free; a forked child owns none */
    _Atomic pid_t writer;
    char path[PATH_MAX];
} tracked_file;

static _Atomic(tracked_file *) tracked;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void unlink_with_logs(const char *path)
{
    static const char *const suffixes[] = {"", "-journal", "-wal", "-shm"};
    char name[PATH_MAX + sizeof "-journal"];
    size_t length = strnlen(path, PATH_MAX);
    memcpy(name, path, length);
    for (size_t i = 0; i < GT_COUNT(suffixes); i++) {
        memcpy(name + length, suffixes[i], strlen(suffixes[i]) + 1);
        unlink(name);
    }
}

static void remove_all(void)
{
    for (tracked_file *file = tracked; file; file = file->next) {
        pid_t writer = file->writer;
        if (file->owner != getpid())
            continue;
        if (writer && kill(-writer, SIGKILL) == 0)
            waitpid(writer, NULL, 0);
        unlink_with_logs(file->path);
    }
}

static void on_signal(int number)
{
    remove_all();
    signal(number, SIG_DFL);
    raise(number);
}

static void watch_endings(void)
{
    static const int endings[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                  SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
    struct sigaction ours = {.sa_handler = on_signal}, current;
    sigfillset(&ours.sa_mask);
    for (size_t i = 0; i < GT_COUNT(endings); i++)
        if (sigaction(endings[i], NULL, &current) == 0 && current.sa_handler == SIG_DFL)
            sigaction(endings[i], &ours, NULL);
    atexit(remove_all);
}

static void track(const char *path)
{
    tracked_file *file = tracked;
    while (file && file->owner)
        file = file->next;
    if (file == NULL) {
        file = GT_NEW(tracked_file);
        file->next = tracked;
        tracked = file;
    }
    memcpy(file->path, path, strlen(path) + 1); /* it fits, since it could be opened */
    file->writer = 0;
    file->owner = getpid();
}

/* A `suffix_length` of 0 or more makes the name a template for mkstemps. */
static bool create_and_track(char *path, int suffix_length, mode_t mode)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_mutex_lock(&lock);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_endings);
    int file = suffix_length >= 0 ? mkostemps(path, suffix_length, O_CLOEXEC)
                                  : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    int cause = errno;
    if (file >= 0) {
        track(path);
        close(file);
    }
    pthread_mutex_unlock(&lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return file >= 0;
}

bool gt_temporary_create(const char *path, mode_t mode)
{
    return create_and_track((char *)path, -1, mode);
}

static const char *scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static bool fail_scratch(gt_error *error)
{
    return gt_error_set(error,
                        "cannot write a temporary file in %s: %s; set TMPDIR to another folder",
                        scratch_folder(), strerror(errno));
}

char *gt_temporary_new(const char *suffix, gt_error *error)
{
    char *path = gt_format("%s/gputrace-XXXXXX%s", scratch_folder(), suffix);
    if (create_and_track(path, (int)strlen(suffix), 0))
        return path;
    fail_scratch(error);
    free(path);
    return NULL;
}

static void update(const char *path, pid_t owner, pid_t writer)
{
    pthread_mutex_lock(&lock);
    for (tracked_file *file = tracked; file; file = file->next) {
        if (file->owner && strcmp(file->path, path) == 0) {
            file->writer = writer;
            file->owner = owner;
        }
    }
    pthread_mutex_unlock(&lock);
}

void gt_temporary_set_writer(const char *path, pid_t child)
{
    update(path, getpid(), child);
}

void gt_temporary_remove(const char *path)
{
    unlink_with_logs(path);
    update(path, 0, 0);
}

int gt_scratch_open(gt_error *error)
{
    char *path = gt_temporary_new("", error);
    if (path == NULL)
        return -1;
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        fail_scratch(error);
    gt_temporary_remove(path);
    free(path);
    return file;
}

bool gt_scratch_write(int file, const void *bytes, size_t length, gt_error *error)
{
    return gt_file_write(file, bytes, length) || fail_scratch(error);
}
