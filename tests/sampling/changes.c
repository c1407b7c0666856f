/* Changes under the sampler, in the way that its first argument names. */
#include <dlfcn.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STAY_US = 200000,
    REUSED_PID = 500,
};

static void *blink(void *unused)
{
    usleep(200);
    return unused;
}

static void *stay(void *name)
{
    prctl(PR_SET_NAME, name);
    usleep(STAY_US);
    return NULL;
}

/* Many threads and processes that end at once, and then one of each that stays. */
static int churn(void)
{
    pthread_t thread;
    for (int i = 0; i < 300; i++) {
        pthread_create(&thread, NULL, blink, NULL);
        pthread_join(thread, NULL);
        if (fork() == 0)
            _exit(blink(NULL) != NULL);
        wait(NULL);
    }
    if (fork() == 0)
        _exit(stay("last-process") != NULL);
    pthread_create(&thread, NULL, stay, "last-thread");
    pthread_join(thread, NULL);
    return wait(NULL) < 0;
}

/* Prints where each was loaded. */
static int plugins(char **paths)
{
    for (; *paths; paths++) {
        void *library = dlopen(*paths, RTLD_NOW);
        int (*run)(void) = library ? (int (*)(void))dlsym(library, "run") : NULL;
        if (run == NULL)
            return 1;
        printf("%p\n", (void *)run);
        run();
        dlclose(library);
    }
    return 0;
}

static void *exec_later(void *command)
{
    usleep(STAY_US);
    execv(*(char **)command, command);
    _exit(1);
}

/* The main thread ends first, and another then replaces the program. */
static int exec_from_thread(char **command)
{
    pthread_t thread;
    pthread_create(&thread, NULL, exec_later, command);
    pthread_exit(NULL);
}

/* Needs a pid namespace of its own. A pid that is chosen does not show in /proc/loadavg, so each
 * child stays until the sampler has searched /proc. */
static int reuse_pid(void)
{
    static char *const names[] = {"first", "second"};
    for (int i = 0; i < 2; i++) {
        pid_t wanted = REUSED_PID;
        struct clone_args how = {
            .exit_signal = SIGCHLD, .set_tid = (uintptr_t)&wanted, .set_tid_size = 1};
        long child = syscall(SYS_clone3, &how, sizeof how);
        for (int j = 0; child == 0 && j < 7; j++)
            stay(names[i]);
        if (child == 0)
            _exit(0);
        if (child < 0 || wait(NULL) != REUSED_PID)
            return 77;
    }
    return 0;
}

static int hide(void)
{
    usleep(STAY_US);
    prctl(PR_SET_DUMPABLE, 0);
    return usleep(2 * STAY_US);
}

int main(int count, char **arguments)
{
    const char *way = count > 1 ? arguments[1] : "";
    return strcmp(way, "churn") == 0       ? churn()
           : strcmp(way, "plugins") == 0   ? plugins(arguments + 2)
           : strcmp(way, "exec") == 0      ? exec_from_thread(arguments + 2)
           : strcmp(way, "reuse-pid") == 0 ? reuse_pid()
           : strcmp(way, "hide") == 0      ? hide()
                                           : 2;
}
