#include "collector/record/sampling/binary.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/record/symbols/symbols.h"
#include "common/alloc.h"
#include "common/intern.h"
#include "common/path.h"
#include "common/pattern.h"
#include "common/text.h"
#include "schemas/kinds.h"

enum {
    MOST_BINARIES = 4096
};

static const char cuda_libraries[] = GT_CUDA_LIBRARIES "|libgputrace-inject.so";
static const char deleted_suffix[] = " (deleted)";

const unsigned char *gt_binary_bytes(const gt_binary *binary, uint64_t address, size_t size)
{
    for (size_t i = 0; i < binary->segments.count; i++) {
        const GElf_Phdr *segment = &binary->segments.items[i];
        uint64_t within = address - segment->p_vaddr;
        if (within < segment->p_filesz && size <= segment->p_filesz - within)
            return binary->image + segment->p_offset + within;
    }
    return NULL;
}

bool gt_binary_code_address(const gt_binary *binary, uint64_t file_offset, uint64_t size,
                            uint64_t *address)
{
    for (size_t i = 0; i < binary->segments.count; i++) {
        const GElf_Phdr *segment = &binary->segments.items[i];
        if (segment->p_flags & PF_X && segment->p_offset < file_offset + size &&
            file_offset < segment->p_offset + segment->p_filesz) {
            *address = segment->p_vaddr - segment->p_offset + file_offset;
            return true;
        }
    }
    return false;
}

uint64_t gt_binary_base(const gt_binary *binary)
{
    return binary->segments.items[0].p_vaddr - binary->segments.items[0].p_offset;
}

static void set_mark(gt_binary *binary, uint64_t address, size_t size)
{
    size = size < sizeof binary->mark ? size : sizeof binary->mark;
    const unsigned char *bytes = gt_binary_bytes(binary, address, size);
    if (bytes == NULL)
        return;
    binary->mark_address = address;
    binary->mark_size = size;
    memcpy(binary->mark, bytes, size);
}

/* The mark is the note that holds the build id, or else the ELF header. */
static void identify(gt_binary *binary, size_t header_count)
{
    set_mark(binary, gt_binary_base(binary), sizeof(Elf64_Ehdr));
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(binary->elf, &id);
    if (size <= 0 || size > GT_LONGEST_BUILD_ID)
        return;
    gt_symbols_hex(id, (size_t)size, binary->build_id);
    GElf_Phdr header;
    for (size_t i = 0; i < header_count && gelf_getphdr(binary->elf, (int)i, &header); i++) {
        const unsigned char *notes = header.p_type == PT_NOTE
                                         ? gt_binary_bytes(binary, header.p_vaddr, header.p_filesz)
                                         : NULL;
        const unsigned char *at = notes ? memmem(notes, header.p_filesz, id, (size_t)size) : NULL;
        if (at)
            set_mark(binary, header.p_vaddr + (uint64_t)(at - notes), (size_t)size);
    }
}

static void free_binary(gt_binary *binary)
{
    if (binary->cfi)
        dwarf_cfi_end(binary->cfi);
    elf_end(binary->elf);
    gt_vector_free(&binary->segments);
    free(binary->path);
    free(binary);
}

/* Takes over `elf`, which may be NULL. */
static gt_binary *add(gt_binaries *binaries, Elf *elf, const char *path)
{
    gt_binary *binary = GT_NEW(gt_binary);
    binary->elf = elf;
    size_t count = 0;
    if (elf && gelf_getclass(elf) == ELFCLASS64 && elf_getphdrnum(elf, &count) == 0)
        binary->image = (const unsigned char *)elf_rawfile(elf, &binary->size);
    GElf_Phdr header;
    for (size_t i = 0; binary->image && i < count && gelf_getphdr(elf, (int)i, &header); i++)
        if (header.p_type == PT_LOAD && header.p_offset <= binary->size &&
            header.p_filesz <= binary->size - header.p_offset)
            gt_vector_push(&binary->segments, header);
    if (binary->segments.count == 0) {
        free_binary(binary);
        return NULL;
    }
    binary->path = gt_strdup(path);
    binary->is_cuda = gt_pattern_matches(cuda_libraries, gt_path_base(path));
    binary->cfi = dwarf_getcfi_elf(elf);
    identify(binary, count);
    gt_vector_push(&binaries->all, binary);
    binary->number = (int64_t)binaries->all.count;
    return binary;
}

static gt_binary *open_vdso(gt_binaries *binaries)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (header == NULL || binaries->vdso)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    binaries->vdso = memcpy(gt_alloc(size, 1), header, size);
    return add(binaries, elf_memory((char *)binaries->vdso, size), "linux-vdso.so.1");
}

static gt_binary *open_file(gt_binaries *binaries, const char *path, const struct stat *status)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return NULL;
    gt_binary *binary = add(binaries, elf_begin(file, ELF_C_READ_MMAP, NULL), path);
    if (binary) {
        binary->modified = status->st_mtim;
        elf_cntl(binary->elf, ELF_C_FDDONE);
    }
    close(file);
    return binary;
}

static bool is_unchanged(const gt_binary *binary, const struct stat *status)
{
    return binary->size == (size_t)status->st_size &&
           binary->modified.tv_sec == status->st_mtim.tv_sec &&
           binary->modified.tv_nsec == status->st_mtim.tv_nsec;
}

gt_binary *gt_binaries_get(gt_binaries *binaries, const char *path, uint64_t inode)
{
    if (binaries->latest.value_size == 0) {
        binaries->latest = GT_MAP(gt_binary *);
        elf_version(EV_CURRENT);
    }
    bool is_deleted = gt_text_ends(path, deleted_suffix);
    int64_t key =
        (int64_t)gt_hash_bytes(path, strlen(path) - (is_deleted ? strlen(deleted_suffix) : 0));
    gt_binary **found = gt_map_find(&binaries->latest, key, (int64_t)inode);
    gt_binary *binary = found ? *found : NULL;
    struct stat status;
    if (strcmp(path, "[vdso]") == 0)
        binary = binary ? binary : open_vdso(binaries);
    else if (!is_deleted && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
             !(binary && is_unchanged(binary, &status)))
        binary = binaries->all.count < MOST_BINARIES ? open_file(binaries, path, &status) : NULL;
    if (binary)
        *(gt_binary **)gt_map_put(&binaries->latest, key, (int64_t)inode, NULL) = binary;
    return binary;
}

void gt_binaries_free(gt_binaries *binaries)
{
    for (size_t i = 0; i < binaries->all.count; i++)
        free_binary(binaries->all.items[i]);
    gt_vector_free(&binaries->all);
    gt_map_free(&binaries->latest);
    free(binaries->vdso);
}
