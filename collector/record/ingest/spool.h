/* Reads one process's spool file, by the protocol in schemas/wire.h. The traced program can
 * write anything there, so this module hands out only checked copies. */
#ifndef GT_RECORD_INGEST_SPOOL_H
#define GT_RECORD_INGEST_SPOOL_H

#include <stdbool.h>
#include <sys/types.h>

#include "common/vector.h"
#include "schemas/wire.h"

typedef struct {
    char *name; /* within its folder */
    int file;
    struct gt_wire_header *header; /* the start of the mapping */
    size_t mapped;
} gt_spool;

/* A chunk as a scan saw it. */
typedef struct {
    uint64_t sequence;
    uint32_t index, used;
    bool sealed, shared;
} gt_spool_chunk;

typedef GT_VECTOR(gt_spool_chunk) gt_spool_chunks;
typedef GT_VECTOR(struct gt_wire_call) gt_spool_calls;

typedef enum {
    GT_SPOOL_READY,
    GT_SPOOL_NOT_READY, /* its process is still making it */
    GT_SPOOL_UNREADABLE,
    GT_SPOOL_OTHER_VERSION,
} gt_spool_status;

gt_spool_status gt_spool_open(gt_spool *spool, int folder, const char *name);
void gt_spool_close(gt_spool *spool);

/* The process that can still write to it, by its number in our namespace; 0 if there is none. */
pid_t gt_spool_writer(const gt_spool *spool);
void gt_spool_request_stop(gt_spool *spool);

/* The calls that threads are in. What they refer to is defined in any later scan. */
void gt_spool_open_calls(const gt_spool *spool, gt_spool_calls *calls);
/* The chunks of one pass, by rising sequence. `last` says that the writer is gone. False if the
 * file could not be mapped. */
bool gt_spool_scan(gt_spool *spool, bool last, gt_spool_chunks *chunks);
void gt_spool_free_chunk(gt_spool *spool, uint32_t index);

typedef struct {
    _Alignas(8) unsigned char bytes[GT_WIRE_CHUNK_BYTES];
    size_t position, size;
} gt_spool_records;

/* Copies a chunk's records from byte `from` on. */
void gt_spool_read(const gt_spool *spool, const gt_spool_chunk *chunk, uint32_t from,
                   gt_spool_records *records);
/* The next record, whole for its type and with its text ended. NULL at the end, and at damage,
 * which leaves `position` short of `size`. */
const struct gt_wire_head *gt_spool_next(gt_spool_records *records);

#endif
