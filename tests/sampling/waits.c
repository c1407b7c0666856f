/* Blocks, round after round, in the calls that a stop or a signal would end with EINTR. It prints
 * "ready", goes on until its input ends, and then prints how many rounds it made and how often it
 * was disturbed. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t disturbances;

static void on_signal(int number)
{
    disturbances += number > 0;
}

static void check(long result)
{
    disturbances += result < 0 && errno == EINTR;
}

int main(void)
{
    for (int number = 1; number <= SIGRTMAX; number++)
        sigaction(number, &(struct sigaction){.sa_handler = on_signal}, NULL);
    int events = epoll_create1(0), ends[2], rounds = 0;
    sigset_t none;
    sigemptyset(&none);
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return 2;
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 5000},
               sizeof(struct timeval));
    puts("ready");
    fflush(stdout);
    for (char byte; poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 5) <= 0; rounds++) {
        check(epoll_wait(events, &(struct epoll_event){0}, 1, 5));
        check(sigtimedwait(&none, NULL, &(struct timespec){0, 5000000}));
        check(recv(ends[0], &byte, 1, 0));
        check(nanosleep(&(struct timespec){0, 5000000}, NULL));
        for (volatile int i = 0; i < 1000000; i++) {
        }
    }
    printf("%d %d\n", rounds, (int)disturbances);
    return 0;
}
