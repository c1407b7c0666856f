/* Preloaded, it hides the files of /proc that are named $HIDDEN, as a sandbox would. */
#include <errno.h>
#include <linux/fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int open(const char *path, int flags, int mode);
int open64(const char *path, int flags, int mode) __attribute__((alias("open")));

int open(const char *path, int flags, int mode)
{
    const char *hidden = getenv("HIDDEN");
    if (hidden && strncmp(path, "/proc/", 6) == 0 && strcmp(strrchr(path, '/') + 1, hidden) == 0) {
        errno = ENOENT;
        return -1;
    }
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
