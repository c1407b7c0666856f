/* Creates and locks the trace file that a recording goes to. The file has its final name from
 * the start, so that it can be read meanwhile and is found after a kill. A file that it replaces
 * is kept aside until the new recording holds something. */
#ifndef GT_RECORD_DESTINATION_H
#define GT_RECORD_DESTINATION_H

#include <stdint.h>
#include <sys/types.h>

#include "common/error.h"

typedef struct {
    char *path;
    char *aside; /* NULL if there is no such file */
    int file;    /* holds the lock */
} gt_destination;

/* Fills in %p, %h, %r and %%. `rank` may be GT_NONE. The caller frees the name. */
char *gt_destination_name(const char *pattern, pid_t pid, int64_t rank, gt_error *error);

/* Makes an empty file. `program` is refused as the output even with `replace`. */
bool gt_destination_open(gt_destination *destination, const char *path, const char *program,
                         bool replace, gt_error *error);
/* False, with what became of it, if the file is no longer at its path. */
bool gt_destination_is_in_place(const gt_destination *destination, gt_error *error);
/* Whether the file that was kept aside is worth more than a trace without CUDA calls. */
bool gt_destination_guards_calls(const gt_destination *destination);
/* Moves the finished trace to a free name beside its own, and returns that for the caller to free;
 * NULL if it cannot. gt_destination_close without `keep` then restores the file kept aside. */
char *gt_destination_make_way(const gt_destination *destination);
/* Removes the file that was kept aside. */
void gt_destination_settle(gt_destination *destination);
/* Without `keep`, puts things back as they were. Close SQLite's connections first: closing any
 * descriptor of a file drops their locks. */
void gt_destination_close(gt_destination *destination, bool keep);

/* Marks a trace as being written until `file` is closed. False if somebody else has done so. */
bool gt_destination_lock(int file);

#endif
