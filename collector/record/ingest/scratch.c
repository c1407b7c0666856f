#include "collector/record/ingest/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/path.h"
#include "common/text.h"
#include "schemas/wire.h"

#define PREFIX "gputrace-spool-"

const char *gt_scratch_parent(void)
{
    const char *parent = getenv("TMPDIR");
    return parent && *parent ? parent : "/tmp";
}

bool gt_scratch_create(gt_scratch *scratch, gt_error *error)
{
    /* In full, since the program may change its directory. */
    char *parent = realpath(gt_scratch_parent(), NULL);
    char *path = parent ? gt_format("%s/" PREFIX "XXXXXX", parent) : NULL;
    *scratch = (gt_scratch){0};
    if (path && mkdtemp(path) && (scratch->entries = opendir(path)) != NULL) {
        flock(dirfd(scratch->entries), LOCK_EX | LOCK_NB);
        scratch->path = path;
    } else {
        gt_error_set(error, "cannot make a scratch folder in %s: %s; name another place in TMPDIR",
                     gt_scratch_parent(), strerror(errno));
        free(path);
    }
    free(parent);
    return scratch->path != NULL;
}

gt_scratch_status gt_scratch_take(gt_scratch *scratch, const char *path)
{
    *scratch = (gt_scratch){0};
    struct stat folder;
    if (!gt_text_starts(gt_path_base(path), PREFIX) || lstat(path, &folder) != 0 ||
        !S_ISDIR(folder.st_mode) || folder.st_uid != geteuid() || (folder.st_mode & 077) != 0 ||
        (scratch->entries = opendir(path)) == NULL)
        return GT_SCRATCH_MISSING;
    if (flock(dirfd(scratch->entries), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        gt_scratch_close(scratch, false);
        return GT_SCRATCH_IN_USE;
    }
    scratch->path = gt_strdup(path);
    return GT_SCRATCH_TAKEN;
}

const char *gt_scratch_next(gt_scratch *scratch)
{
    if (scratch->entries == NULL)
        return NULL;
    for (struct dirent *entry; (entry = readdir(scratch->entries)) != NULL;)
        if (gt_text_ends(entry->d_name, GT_WIRE_SUFFIX))
            return entry->d_name;
    rewinddir(scratch->entries);
    return NULL;
}

void gt_scratch_close(gt_scratch *scratch, bool remove)
{
    /* A process that outlives the recording can add a spool at the last moment. */
    for (int attempt = 0; remove && scratch->path && attempt < 3; attempt++) {
        for (const char *name; (name = gt_scratch_next(scratch)) != NULL;)
            unlinkat(dirfd(scratch->entries), name, 0);
        remove = rmdir(scratch->path) != 0;
    }
    if (scratch->entries)
        closedir(scratch->entries);
    free(scratch->path);
    *scratch = (gt_scratch){0};
}
