#include "collector/record/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/file.h"
#include "common/number.h"
#include "common/path.h"
#include "common/temporary.h"
#include "common/text.h"
#include "store/database.h"

/* SQLite's files for one database. */
static const char *const suffixes[] = {"", "-wal", "-shm", "-journal"};

char *gt_destination_name(const char *pattern, pid_t pid, int64_t rank, gt_error *error)
{
    struct utsname host;
    uname(&host);
    gt_text name = {0};
    for (const char *at = pattern; *at; at++) {
        if (*at != '%' || *++at == '%') {
            gt_text_add_bytes(&name, at, 1);
        } else if (*at == 'p') {
            gt_text_add(&name, "%d", (int)pid);
        } else if (*at == 'h') {
            gt_text_add(&name, "%s", host.nodename);
        } else if (*at == 'r') {
            gt_text_add(&name, "%" PRId64, gt_or(rank, 0));
        } else {
            gt_error_set(error,
                         "-o knows %%p (pid), %%h (host), %%r (rank) and %%%%, but not %%%.1s", at);
            gt_text_free(&name);
            return NULL;
        }
    }
    return gt_text_take(&name);
}

bool gt_destination_lock(int file)
{
    /* A byte that SQLite never locks. A file system without locks cannot object. */
    struct flock lock = {
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = INT64_C(1) << 40, .l_len = 1};
    return fcntl(file, F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

/* Removes the files if `to` is NULL. */
static void move_files(const char *from, const char *to)
{
    for (size_t i = 0; i < GT_COUNT(suffixes); i++) {
        char *source = gt_format("%s%s", from, suffixes[i]);
        char *target = to ? gt_format("%s%s", to, suffixes[i]) : NULL;
        if (target)
            rename(source, target);
        else
            unlink(source);
        free(source);
        free(target);
    }
}

static bool is_being_written(const char *path)
{
    int file = open(path, O_RDWR | O_CLOEXEC);
    bool locked = file >= 0 && !gt_destination_lock(file);
    if (file >= 0)
        close(file);
    return locked;
}

static bool may_replace(const char *path, const char *program, bool replace, gt_error *error)
{
    struct stat existing;
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
        return gt_error_set(error, "%s is not a plain file; choose another name with -o", path);
    if (gt_path_same_file(path, program))
        return gt_error_set(error, "%s is the program itself; choose another name with -o", path);
    if (is_being_written(path))
        return gt_error_set(error,
                            "another gputrace is recording to %s; give each its own file, as with "
                            "-o run.%%r.gputrace (rank) or %%p (pid)",
                            path);
    return replace || gt_error_set(error,
                                   "%s exists already; add -f to replace it, or choose "
                                   "another name with -o",
                                   path);
}

bool gt_destination_open(gt_destination *destination, const char *path, const char *program,
                         bool replace, gt_error *error)
{
    struct stat existing;
    bool exists = lstat(path, &existing) == 0;
    if (exists && !may_replace(path, program, replace, error))
        return false;
    *destination = (gt_destination){.path = gt_strdup(path), .file = -1};
    if (exists) {
        destination->aside = gt_format("%s-replaced-%d", path, (int)getpid());
        move_files(path, destination->aside);
    }
    destination->file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (destination->file < 0) {
        gt_error_set(error, "cannot write %s: %s; choose another place with -o", path,
                     strerror(errno == EEXIST && exists ? EACCES : errno));
        gt_destination_close(destination, false);
        return false;
    }
    gt_destination_lock(destination->file);
    gt_database_remove_logs(path);
    return true;
}

bool gt_destination_is_in_place(const gt_destination *destination, gt_error *error)
{
    struct stat ours, there;
    if (fstat(destination->file, &ours) != 0 ||
        (stat(destination->path, &there) == 0 && there.st_dev == ours.st_dev &&
         there.st_ino == ours.st_ino))
        return true;
    if (ours.st_nlink == 0)
        return gt_error_set(error,
                            "the trace was lost: %s was deleted or replaced while the program ran; "
                            "record it again",
                            destination->path);
    return gt_error_set(error,
                        "%s was moved while the program ran, so the end of the trace may be lost; "
                        "`gputrace recover` on the moved file finishes it",
                        destination->path);
}

static bool is_trace_without_cuda(const char *path)
{
    static const char sql[] =
        "SELECT EXISTS (SELECT 1 FROM meta WHERE key = 'no_cuda') OR NOT (EXISTS (SELECT 1 FROM "
        "call) OR EXISTS (SELECT 1 FROM gpu_op) OR EXISTS (SELECT 1 FROM memory_event))";
    gt_error error;
    int64_t lacks = 0;
    sqlite3 *db = gt_database_open(path, SQLITE_OPEN_READONLY, &error);
    if (db)
        gt_database_number(db, sql, NULL, &lacks, &error);
    sqlite3_close(db);
    return lacks == 1;
}

/* True if nothing is lost with it: it is absent, empty, or a trace in which CUDA never ran. */
static bool lacks_cuda(const char *path)
{
    struct stat file;
    if (lstat(path, &file) != 0 || (S_ISREG(file.st_mode) && file.st_size == 0))
        return true;
    if (!S_ISREG(file.st_mode) || is_being_written(path))
        return false;
    if (!gt_file_is_gzipped(path))
        return is_trace_without_cuda(path);
    char *plain = gt_database_copy_unpacked(path, &(gt_error){""});
    bool lacks = plain && is_trace_without_cuda(plain);
    if (plain)
        gt_temporary_remove(plain);
    free(plain);
    return lacks;
}

bool gt_destination_guards_calls(const gt_destination *destination)
{
    return destination->aside && !lacks_cuda(destination->aside);
}

char *gt_destination_make_way(const gt_destination *destination)
{
    static const char extension[] = ".gputrace";
    const char *path = destination->path;
    const char *gz = gt_text_ends(path, ".gz") ? ".gz" : "";
    char *ending = gt_format("%s%s", extension, gz);
    int stem = (int)(strlen(path) - strlen(gt_text_ends(path, ending) ? ending : gz));
    free(ending);
    char *beside = gt_format("%.*s.host%s%s", stem, path, extension, gz);
    if (!lacks_cuda(beside)) {
        free(beside);
        beside = gt_format("%.*s.host-%d%s%s", stem, path, (int)getpid(), extension, gz);
    }
    if (lacks_cuda(beside)) {
        move_files(beside, NULL);
        move_files(path, beside);
        if (access(beside, F_OK) == 0)
            return beside;
    }
    free(beside);
    return NULL;
}

void gt_destination_settle(gt_destination *destination)
{
    if (destination->aside)
        move_files(destination->aside, NULL);
    free(destination->aside);
    destination->aside = NULL;
}

void gt_destination_close(gt_destination *destination, bool keep)
{
    if (keep)
        gt_destination_settle(destination);
    if (!keep && destination->file >= 0)
        move_files(destination->path, NULL);
    if (destination->aside)
        move_files(destination->aside, destination->path);
    if (destination->file >= 0)
        close(destination->file);
    free(destination->aside);
    free(destination->path);
}
