/* Stops a recording while there is still room to finish its trace. A spool's records are larger
 * than their rows, so the room is counted in spool bytes. */
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "collector/record/session.h"
#include "common/alloc.h"
#include "common/units.h"
#include "store/database.h"

enum {
    /* For the chunk that crosses the line, and the closing rows. */
    SPARE_BYTES = 256 << 10
};

static int64_t pragma(gt_session *session, const char *sql)
{
    int64_t value;
    gt_error ignored;
    gt_database_number(gt_writer_database(session->writer), sql, NULL, &value, &ignored);
    return gt_or(value, 0);
}

static int64_t size_of(const char *path, const char *suffix)
{
    struct stat file;
    char *whole = gt_format("%s%s", path, suffix);
    int64_t size = stat(whole, &file) == 0 ? file.st_size : 0;
    free(whole);
    return size;
}

/* Sets the room, and says what bounds it. */
static void measure(gt_session *session, gt_error *bound)
{
    int64_t size = pragma(session, "PRAGMA page_count") * pragma(session, "PRAGMA page_size");
    int64_t room = INT64_MAX;
    struct statvfs disk;
    if (statvfs(session->path, &disk) == 0 && disk.f_blocks > 0) {
        /* Each page is written to the log, and later to the file. */
        int64_t owed = gt_max(0, size - size_of(session->path, ""));
        room = ((int64_t)(disk.f_bavail * disk.f_frsize) - owed) / 2;
        gt_error_set(bound, "the disk is full; make room, or record to another with -o");
    }
    struct rlimit limit;
    int64_t largest = gt_max(size, size_of(session->path, "-wal"));
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < INT64_MAX &&
        (int64_t)limit.rlim_cur - largest < room) {
        room = (int64_t)limit.rlim_cur - largest;
        gt_error_set(bound, "files may not grow past %s here; raise `ulimit -f`",
                     GT_BYTES((int64_t)limit.rlim_cur));
    }
    if (session->size_limit && session->size_limit - size < room) {
        room = session->size_limit - size;
        gt_error_set(bound,
                     "the trace reached its limit of %s; raise --max-size, or record less "
                     "with --light or --duration",
                     GT_BYTES(session->size_limit));
    }
    session->room = room - SPARE_BYTES;
}

void gt_room_measure(gt_session *session)
{
    gt_error bound = {""};
    measure(session, &bound);
    if (session->room > 0)
        return;
    gt_writer_compact_log(session->writer);
    measure(session, &bound);
    if (session->room <= 0)
        gt_session_stop(session, bound.message);
}
