#include "collector/record/sampling/address_space.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "collector/record/sampling/proc_task.h"
#include "common/number.h"
#include "common/text.h"

enum {
    CHECK_EVERY_NS = 5000000,
    /* The pause after a reading, in multiples of what it cost: if an address is missed, and if
     * nothing is. */
    PAUSE_FACTOR = 20,
    LIFE_FACTOR = 200,
    SHORTEST_LIFE_NS = 10000000,
};

void gt_address_space_init(gt_address_space *space, gt_binaries *binaries, pid_t pid, bool can_read)
{
    *space = (gt_address_space){
        .binaries = binaries, .pid = pid, .tid = pid, .can_read = can_read, .is_outdated = true};
}

void gt_address_space_free(gt_address_space *space)
{
    gt_vector_free(&space->mappings);
    gt_intern_free(&space->paths);
}

void gt_address_space_visit(gt_address_space *space, pid_t tid, int64_t now_ns)
{
    space->tid = tid;
    space->now_ns = now_ns;
}

bool gt_address_space_read(const gt_address_space *space, uint64_t address, void *to, size_t size)
{
    errno = EFAULT;
    return space->can_read &&
           process_vm_readv(space->tid, &(struct iovec){to, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

/* A line is "start-end rwxp offset device inode path". */
static void add_mapping(gt_address_space *space, char *line)
{
    gt_mapping mapping = {.start = strtoull(line, &line, 16)};
    mapping.end = strtoull(line + (*line != '\0'), &line, 16);
    if (strnlen(line, 6) < 6)
        return;
    const char *access = line + 1;
    mapping.file_offset = strtoull(line + 5, &line, 16);
    mapping.inode = strtoull(strchrnul(line + (*line != '\0'), ' '), &line, 10);
    line += strspn(line, " ");
    line[strcspn(line, "\n")] = '\0';
    mapping.is_code = access[2] == 'x';
    bool has_file = *line == '/' || strcmp(line, "[vdso]") == 0;
    /* A device's memory is never private and without a file. */
    if (has_file ? !mapping.is_code : !mapping.is_code && (access[1] != 'w' || access[3] != 'p'))
        return;
    mapping.path = has_file ? gt_intern_keep(&space->paths, line) : NULL;
    mapping.is_program = has_file && mapping.path == space->program;
    if (space->mappings.count == 0 || gt_vector_last(&space->mappings)->end <= mapping.start)
        gt_vector_push(&space->mappings, mapping);
}

static void read_mappings(gt_address_space *space)
{
    char link[64], program[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/task/%d/exe", (int)space->pid, (int)space->tid);
    if (readlink(link, program, sizeof program - 1) > 0)
        space->program = gt_intern_keep(&space->paths, program);
    space->mappings.count = 0;
    int file = gt_task_open(space->pid, space->tid, "maps");
    FILE *maps = file < 0 ? NULL : fdopen(file, "r");
    if (maps == NULL)
        return;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, maps) > 0;)
        add_mapping(space, line);
    free(line);
    fclose(maps);
}

bool gt_address_space_update(gt_address_space *space)
{
    if (!space->is_outdated || space->now_ns <= space->read_ns + PAUSE_FACTOR * space->cost_ns)
        return false;
    int64_t before_ns = gt_task_own_cpu_ns();
    read_mappings(space);
    space->cost_ns = gt_task_own_cpu_ns() - before_ns;
    space->read_ns = space->now_ns;
    space->is_outdated = false;
    space->version++;
    return true;
}

void gt_address_space_expire(gt_address_space *space)
{
    space->is_outdated |=
        space->now_ns > space->read_ns + gt_max(SHORTEST_LIFE_NS, LIFE_FACTOR * space->cost_ns);
}

static gt_mapping *find(const gt_address_space *space, uint64_t address)
{
    size_t low = 0, high = space->mappings.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        gt_mapping *mapping = &space->mappings.items[middle];
        if (address < mapping->start)
            high = middle;
        else if (address >= mapping->end)
            low = middle + 1;
        else
            return mapping;
    }
    return NULL;
}

static void open_binary(gt_address_space *space, gt_mapping *mapping)
{
    const gt_binary *binary =
        mapping->path ? gt_binaries_get(space->binaries, mapping->path, mapping->inode) : NULL;
    uint64_t address;
    mapping->is_opened = true;
    if (binary && gt_binary_code_address(binary, mapping->file_offset,
                                         mapping->end - mapping->start, &address)) {
        mapping->binary = binary;
        mapping->bias = mapping->start - address;
    }
}

/* Where the process may not be read, the mappings are trusted until they expire. */
static bool is_still_there(gt_address_space *space, const gt_mapping *mapping)
{
    const gt_binary *binary = mapping->binary;
    unsigned char mark[sizeof binary->mark];
    if (gt_address_space_read(space, mapping->bias + binary->mark_address, mark, binary->mark_size))
        return memcmp(mark, binary->mark, binary->mark_size) == 0;
    if (space->can_read && errno != EPERM)
        return false;
    gt_address_space_expire(space);
    return true;
}

const gt_mapping *gt_address_space_guess(gt_address_space *space, uint64_t address)
{
    gt_mapping *mapping = find(space, address);
    if (mapping == NULL || !mapping->is_code)
        return NULL;
    if (!mapping->is_opened)
        open_binary(space, mapping);
    if (mapping->binary == NULL) {
        gt_address_space_expire(space);
    } else if (space->now_ns > mapping->checked_ns + CHECK_EVERY_NS) {
        if (is_still_there(space, mapping))
            mapping->checked_ns = space->now_ns;
        else if (space->read_ns == space->now_ns)
            mapping->binary = NULL; /* its path names another file here, as in a container */
        else
            mapping = NULL;
        space->is_outdated |= mapping == NULL;
    }
    return mapping;
}

const gt_mapping *gt_address_space_code(gt_address_space *space, uint64_t address)
{
    const gt_mapping *mapping = gt_address_space_guess(space, address);
    space->is_outdated |= mapping == NULL;
    return mapping;
}

uint64_t gt_address_space_stack_end(gt_address_space *space, uint64_t sp)
{
    const gt_mapping *mapping = find(space, sp);
    space->is_outdated |= mapping == NULL;
    return mapping && mapping->path == NULL ? mapping->end : 0;
}
