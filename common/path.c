#include "common/path.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/intern.h"

enum {
    CACHE_KEPT_SECONDS = 14 * 24 * 3600
};

const char *gt_path_base(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path;
}

char *gt_path_installed(const char *relative)
{
    char *program = realpath("/proc/self/exe", NULL);
    for (int level = 0; program && level < 2; level++) {
        char *slash = strrchr(program, '/');
        if (slash)
            *slash = '\0';
    }
    char *path = gt_format("%s/%s", program ? program : "/usr/local", relative);
    free(program);
    return path;
}

static char *cache_folder(void)
{
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (!(base && *base) && !(home && *home))
        return NULL;
    char *parent = base && *base ? gt_strdup(base) : gt_format("%s/.cache", home);
    char *folder = gt_format("%s/gputrace", parent);
    mkdir(parent, 0700);
    mkdir(folder, 0700);
    free(parent);
    if (access(folder, W_OK | X_OK) == 0)
        return folder;
    free(folder);
    return NULL;
}

/* Nothing else would ever remove what was derived from a file that has since changed or gone. */
static void prune(const char *folder)
{
    DIR *entries = opendir(folder);
    if (entries == NULL)
        return;
    time_t oldest = time(NULL) - CACHE_KEPT_SECONDS;
    for (struct dirent *entry; (entry = readdir(entries)) != NULL;) {
        struct stat file;
        if (fstatat(dirfd(entries), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(file.st_mode) && file.st_mtime < oldest && file.st_atime < oldest)
            unlinkat(dirfd(entries), entry->d_name, 0);
    }
    closedir(entries);
}

static char *cache_entry(const char *source, const char *suffix, bool is_strict)
{
    struct stat file;
    char *folder = stat(source, &file) == 0 ? cache_folder() : NULL;
    if (folder == NULL)
        return NULL;
    int64_t identity[] = {(int64_t)file.st_dev, (int64_t)file.st_ino, file.st_mtim.tv_sec,
                          file.st_mtim.tv_nsec, file.st_size,         file.st_ctim.tv_sec,
                          file.st_ctim.tv_nsec};
    size_t size = is_strict ? sizeof identity : 4 * sizeof *identity;
    char *path = gt_format("%s/%016" PRIx64 "%s", folder, gt_hash_bytes(identity, size), suffix);
    if (access(path, F_OK) != 0)
        prune(folder);
    free(folder);
    return path;
}

char *gt_path_cached(const char *source, const char *suffix)
{
    return cache_entry(source, suffix, true);
}

char *gt_path_stale_mark(const char *trace)
{
    return cache_entry(trace, ".stale", false);
}

bool gt_path_is_standard(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

bool gt_path_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return !gt_path_is_standard(a) && stat(a, &first) == 0 &&
           (gt_path_is_standard(b) ? fstat(STDIN_FILENO, &second) : stat(b, &second)) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
