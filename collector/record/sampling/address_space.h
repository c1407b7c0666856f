/* What lies where in a sampled process: its code, and the plain memory that can hold a stack.
 * Reading /proc/PID/maps takes milliseconds and holds up the process's own mmap calls, so it is
 * read again only when an address is not as expected, and never for more than a small share of
 * the time. */
#ifndef GT_RECORD_SAMPLING_ADDRESS_SPACE_H
#define GT_RECORD_SAMPLING_ADDRESS_SPACE_H

#include <sys/types.h>

#include "collector/record/sampling/binary.h"
#include "common/intern.h"

typedef struct {
    uint64_t start, end, file_offset, inode;
    const char *path; /* NULL without a file */
    bool is_code, is_program;
    bool is_opened;          /* the next two are set */
    const gt_binary *binary; /* NULL for generated code, and for a file that cannot be read */
    uint64_t bias;           /* what is added to the file's addresses */
    int64_t checked_ns;      /* when the binary was last seen to be there still */
} gt_mapping;

typedef struct {
    gt_binaries *binaries;
    pid_t pid;
    bool can_read;
    pid_t tid;      /* a thread that is alive: the main one may have ended */
    int64_t now_ns; /* monotonic */
    GT_VECTOR(gt_mapping) mappings;
    gt_intern paths;
    const char *program; /* its path */
    int64_t version;     /* counts the readings */
    int64_t read_ns, cost_ns;
    bool is_outdated;
} gt_address_space;

void gt_address_space_init(gt_address_space *space, gt_binaries *binaries, pid_t pid,
                           bool can_read);
void gt_address_space_free(gt_address_space *space);

/* Call it before each sample, with the thread that is sampled. */
void gt_address_space_visit(gt_address_space *space, pid_t tid, int64_t now_ns);
/* Reads the mappings again if they are outdated and may be read now. True if it did: pointers to
 * mappings are then void. */
bool gt_address_space_update(gt_address_space *space);
/* Marks them outdated if they are old, for callers that have no address to check them by. */
void gt_address_space_expire(gt_address_space *space);

/* NULL, with the mappings marked outdated, if no code is known there or it has been unloaded. */
const gt_mapping *gt_address_space_code(gt_address_space *space, uint64_t address);
/* The same, for an address that may well be no code: a miss marks nothing. */
const gt_mapping *gt_address_space_guess(gt_address_space *space, uint64_t address);
/* The end of the plain memory that holds a stack pointer; 0 if there is none. */
uint64_t gt_address_space_stack_end(gt_address_space *space, uint64_t sp);
bool gt_address_space_read(const gt_address_space *space, uint64_t address, void *to, size_t size);

#endif
