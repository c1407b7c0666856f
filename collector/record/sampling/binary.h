/* The executables and libraries that sampled code lies in, each opened once for all processes.
 * Addresses here are the file's own, as in its symbol table. */
#ifndef GT_RECORD_SAMPLING_BINARY_H
#define GT_RECORD_SAMPLING_BINARY_H

#include <elfutils/libdw.h>
#include <gelf.h>
#include <time.h>

#include "common/map.h"
#include "common/vector.h"

enum {
    GT_LONGEST_BUILD_ID = 32
};

/* It lasts as long as its gt_binaries. Any thread may read the first four fields. */
typedef struct {
    char *path;
    char build_id[2 * GT_LONGEST_BUILD_ID + 1]; /* empty if it has none */
    bool is_cuda; /* the driver, the runtime, CUPTI or the collector */
    int64_t number;

    Elf *elf;
    Dwarf_CFI *cfi; /* NULL if it has none */
    const unsigned char *image;
    size_t size;
    GT_VECTOR(GElf_Phdr) segments;
    struct timespec modified;
    /* Bytes that tell it from another file that is loaded in its place. */
    uint64_t mark_address;
    unsigned char mark[64];
    size_t mark_size;
} gt_binary;

/* A zeroed one is empty. */
typedef struct {
    GT_VECTOR(gt_binary *) all;
    gt_map latest;       /* by path and inode */
    unsigned char *vdso; /* a copy of our own, which is every process's */
} gt_binaries;

/* `path` and `inode` are as in /proc/PID/maps. NULL if it is no ELF file that can be read. */
gt_binary *gt_binaries_get(gt_binaries *binaries, const char *path, uint64_t inode);
void gt_binaries_free(gt_binaries *binaries);

/* The address of the code that is mapped from this part of the file. False if it holds none. */
bool gt_binary_code_address(const gt_binary *binary, uint64_t file_offset, uint64_t size,
                            uint64_t *address);
/* The address of the file's first byte. */
uint64_t gt_binary_base(const gt_binary *binary);
/* The bytes at an address; NULL unless the file holds all of them. */
const unsigned char *gt_binary_bytes(const gt_binary *binary, uint64_t address, size_t size);

#endif
