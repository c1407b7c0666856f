#include "collector/inject/modules.h"

#include "collector/inject/hash_table.h"
#include "collector/inject/shared.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The C library does not reset the lock of its list of modules in a forked child, whose next dlopen
 * would hang if one of our threads had held it. So a fork waits for us to let go. */
static atomic_int visitors, forks;
static _Thread_local bool is_forking;

static void pause_briefly(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
}

void gt_modules_before_fork(void)
{
    int saved_errno = errno;
    is_forking = true;
    forks++;
    /* Not for ever: the fork may come from a signal handler, on top of a visit. */
    for (int tries = 0; visitors && tries < 10000; tries++)
        pause_briefly();
    errno = saved_errno;
}

void gt_modules_after_fork(bool in_child)
{
    is_forking = false;
    if (in_child)
        visitors = forks = 0;
    else
        forks--;
}

static int visit_modules(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument)
{
    for (visitors++; forks && !is_forking; visitors++) {
        visitors--;
        pause_briefly();
    }
    int result = dl_iterate_phdr(visit, argument);
    visitors--;
    return result;
}

static int read_changes(struct dl_phdr_info *module, size_t size, void *changes)
{
    (void)size;
    *(struct gt_module_changes *)changes =
        (struct gt_module_changes){module->dlpi_adds, module->dlpi_subs};
    return 1;
}

struct gt_module_changes gt_modules_changes(void)
{
    struct gt_module_changes changes = {0};
    visit_modules(read_changes, &changes);
    return changes;
}

static bool is_named(const struct dl_phdr_info *module, const char *prefix)
{
    const char *slash = strrchr(module->dlpi_name, '/');
    return strncmp(slash ? slash + 1 : module->dlpi_name, prefix, strlen(prefix)) == 0;
}

static void read_build_id(const struct dl_phdr_info *module, struct gt_wire_module *record)
{
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type != PT_NOTE || segment->p_align > 4)
            continue;
        const char *notes = (const char *)(module->dlpi_addr + segment->p_vaddr);
        for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
            ElfW(Nhdr) note;
            memcpy(&note, notes + at, sizeof note);
            size_t name = at + sizeof note, value = name + ((note.n_namesz + 3UL) & ~3UL);
            at = value + ((note.n_descsz + 3UL) & ~3UL);
            if (at <= segment->p_memsz && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
                memcmp(notes + name, "GNU", 4) == 0 && note.n_descsz <= sizeof record->build_id) {
                record->build_id_size = (uint8_t)note.n_descsz;
                memcpy(record->build_id, notes + value, note.n_descsz);
                return;
            }
        }
    }
}

/* The loader keeps a relative name as it was given, and the program may have changed directory
 * since. The kernel knows better. The caller frees the path. */
static char *mapped_path(uintptr_t address)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return NULL;
    char *line = NULL, *path = NULL;
    size_t size = 0;
    while (!path && getline(&line, &size, maps) > 0) {
        char *rest;
        uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, NULL, 16);
        const char *slash = strchr(line, '/');
        if (start <= address && address < end && slash)
            path = strndup(slash, strcspn(slash, "\n"));
    }
    free(line);
    fclose(maps);
    return path;
}

static uint32_t module_id(const struct dl_phdr_info *module, uintptr_t address)
{
    struct gt_wire_module record = {.bias = module->dlpi_addr};
    read_build_id(module, &record);
    const char *name = module->dlpi_name;
    uint64_t hash = gt_hash_bytes(gt_hash_bytes(0, &record, sizeof record), name, strlen(name));
    uint32_t id = gt_shared_find(GT_WIRE_MODULE, hash);
    if (id)
        return id;
    char *path = name[0] == '/' ? NULL : mapped_path(address);
    id = gt_shared_define(GT_WIRE_MODULE, hash, &record, sizeof record, path ? path : name);
    free(path);
    return id;
}

struct search {
    struct gt_wire_frame *frames;
    unsigned count;
    bool is_ours[GT_WIRE_MAX_FRAMES];
};

static int claim_frames(struct dl_phdr_info *module, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        uint32_t id = 0;
        bool ours = false;
        for (unsigned j = 0; j < search->count; j++) {
            struct gt_wire_frame *frame = &search->frames[j];
            if (frame->module || frame->function || frame->address - 1 - start >= segment->p_memsz)
                continue;
            if (!id) {
                id = module_id(module, start);
                ours = (uintptr_t)claim_frames - start < segment->p_memsz ||
                       is_named(module, "libcupti");
            }
            search->is_ours[j] = ours;
            frame->module = id;
            frame->address -= module->dlpi_addr;
        }
    }
    return 0;
}

unsigned gt_modules_locate(struct gt_wire_frame *frames, unsigned count)
{
    struct search search = {frames, count, {false}};
    visit_modules(claim_frames, &search);
    unsigned ours = 0;
    while (ours < count && search.is_ours[ours])
        ours++;
    return ours;
}

struct wanted {
    const char *prefix;
    char *path;
    size_t size;
};

static int match_name(struct dl_phdr_info *module, size_t size, void *argument)
{
    (void)size;
    struct wanted *wanted = argument;
    return is_named(module, wanted->prefix) &&
           snprintf(wanted->path, wanted->size, "%s", module->dlpi_name) < (int)wanted->size;
}

bool gt_modules_find(const char *prefix, char *path, size_t size)
{
    return visit_modules(match_name, &(struct wanted){prefix, path, size}) != 0;
}
