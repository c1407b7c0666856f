#include "analyzer/import/nsys/report.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/temporary.h"
#include "common/text.h"

enum {
    POLL_NS = 10000000,
    QUOTED_BYTES = 400, /* from the end of what nsys printed */
};

static const char stage[] = "Exporting with nsys";

static bool is_program(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

static char *find_in(const char *folders, const char *name)
{
    while (folders && *folders) {
        size_t length = strcspn(folders, ":");
        char *path = gt_format("%.*s/%s", (int)length, folders, name);
        if (length && is_program(path))
            return path;
        free(path);
        folders += length + (folders[length] == ':');
    }
    return NULL;
}

/* The newest version, since nsys cannot read the reports of a later one. */
static char *find_newest(const char *pattern)
{
    glob_t found = {0};
    const char *newest = NULL;
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (is_program(found.gl_pathv[i]) && (!newest || strverscmp(found.gl_pathv[i], newest) > 0))
            newest = found.gl_pathv[i];
    char *path = gt_strdup(newest);
    globfree(&found);
    return path;
}

static char *find_nsys(void)
{
    static const char *const usual[] = {
        "/opt/nvidia/nsight-systems/*/bin/nsys",
        "/opt/nvidia/nsight-systems-cli/*/bin/nsys",
        "/usr/local/cuda/bin/nsys",
        "/usr/local/cuda-*/bin/nsys",
        "/opt/nvidia/hpc_sdk/*/*/compilers/bin/nsys",
    };
    char *path = find_in(getenv("PATH"), "nsys");
    path = path ? path : find_in(getenv("CUDA_HOME"), "bin/nsys");
    for (size_t i = 0; !path && i < GT_COUNT(usual); i++)
        path = find_newest(usual[i]);
    return path;
}

/* The caller frees it. */
static char *shell_word(const char *path, size_t length, const char *suffix)
{
    char *whole = gt_format("%s%.*s%s", *path == '-' ? "./" : "", (int)length, path, suffix);
    char *word = gt_text_shell_word(whole);
    free(whole);
    return word;
}

static void ask_for_nsys(const gt_input *input, gt_error *error)
{
    const char *path = input->path;
    size_t length = strlen(path) - (input->packed && gt_text_ends(path, ".gz") ? 3 : 0);
    const char *dot = memrchr(path, '.', length);
    bool has_suffix = dot && !strchr(dot, '/') && !gt_text_starts(dot, ".sqlite");
    char *report = shell_word(path, length, "");
    char *export = shell_word(path, has_suffix ? (size_t)(dot - path) : length, ".sqlite");
    gt_error_set(error,
                 "%s is an Nsight Systems report, which only nsys can read, and there is no nsys "
                 "on the PATH. Install Nsight Systems (developer.nvidia.com/nsight-systems; it "
                 "needs no GPU). Or, on a machine that has it, %srun `nsys export --type sqlite "
                 "--output %s %s`, and give gputrace %s",
                 path, input->packed ? "unpack it with gunzip, " : "", export, report, export);
    free(report);
    free(export);
}

/* In a process group of its own, since nsys may be a script that starts the real one. Returns an
 * errno, or 0. */
static int start(char *const words[], int log, const char *export, pid_t *child)
{
    sigset_t all, before;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t files;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &before);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, log, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, log, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int cause = posix_spawn(child, words[0], &files, &attributes, words, environ);
    if (cause == 0)
        gt_temporary_set_writer(export, *child);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

/* False if the user cancelled. */
static bool await(pid_t child, int *status, const gt_progress *progress)
{
    bool wanted = true;
    while (waitpid(child, status, WNOHANG) == 0) {
        wanted = wanted && gt_progress_report(progress, stage, 0);
        if (!wanted)
            kill(-child, SIGKILL);
        nanosleep(&(struct timespec){0, POLL_NS}, NULL);
    }
    gt_progress_report(progress, stage, 1);
    return wanted;
}

static bool quote_failure(const char *nsys, const char *name, int log, gt_error *error)
{
    char said[QUOTED_BYTES + 1] = "";
    off_t size = lseek(log, 0, SEEK_END);
    ssize_t length = pread(log, said, QUOTED_BYTES, size > QUOTED_BYTES ? size - QUOTED_BYTES : 0);
    while (length > 0 && strchr(" \r\n", said[length - 1]))
        said[--length] = '\0';
    for (char *at = said; (at = strpbrk(at, "\r\n")) != NULL;)
        *at = ' ';
    return gt_error_set(error,
                        "%s could not export %s (%s); it must be as new as the nsys that made the "
                        "report, and TMPDIR must have room",
                        nsys, name, *said ? said : "it gave no reason");
}

static bool run(char *nsys, const char *name, const char *report, const char *export,
                const gt_progress *progress, gt_error *error)
{
    int log = gt_scratch_open(error), status = 0;
    if (log < 0)
        return false;
    char *output = gt_format("--output=%s", export);
    char *source = gt_format("%s%s", *report == '-' ? "./" : "", report);
    char *words[] = {nsys,   "export", "--type=sqlite", "--force-overwrite=true", output,
                     source, NULL};
    pid_t child;
    struct stat file;
    int cause = start(words, log, export, &child);
    bool ok = cause ? gt_error_set(error, "cannot start %s: %s", nsys, strerror(cause))
                    : await(child, &status, progress) || gt_error_set(error, "cancelled");
    gt_temporary_set_writer(export, 0);
    if (ok && (status != 0 || stat(export, &file) != 0 || file.st_size == 0))
        ok = quote_failure(nsys, name, log, error);
    free(source);
    free(output);
    close(log);
    return ok;
}

char *gt_nsys_export(gt_input *report, const gt_progress *progress, gt_error *error)
{
    char *nsys = find_nsys();
    if (nsys == NULL)
        return ask_for_nsys(report, error), NULL;
    /* nsys gets a plain file with one of its own suffixes. */
    bool in_place =
        report->regular && !report->packed &&
        (gt_text_ends(report->path, ".nsys-rep") || gt_text_ends(report->path, ".qdrep"));
    const char *suffix = gt_text_ends(report->path, ".qdrep.gz") ? ".qdrep" : ".nsys-rep";
    char *copy = in_place ? NULL : gt_temporary_new(suffix, error), *export = NULL;
    if (in_place || (copy && gt_input_unpack(report, copy, progress, error)))
        export = gt_temporary_new(".sqlite", error);
    if (export && !run(nsys, report->path, copy ? copy : report->path, export, progress, error)) {
        gt_temporary_remove(export);
        free(export);
        export = NULL;
    }
    if (copy)
        gt_temporary_remove(copy);
    free(copy);
    free(nsys);
    return export;
}
