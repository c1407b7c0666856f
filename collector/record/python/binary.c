#include "collector/record/python/binary.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/text.h"

/* An interpreter exports what extension modules need, so stripping leaves these symbols. */
typedef struct {
    Elf *elf;
    Elf_Data *symbols, *hash;
    size_t names, count;
} exported_symbols;

static bool find_exports(Elf *elf, exported_symbols *exports)
{
    *exports = (exported_symbols){.elf = elf};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header))
            return false;
        if (header.sh_type == SHT_DYNSYM) {
            exports->symbols = elf_getdata(section, NULL);
            exports->names = header.sh_link;
            exports->count = header.sh_size / sizeof(Elf64_Sym);
        } else if (header.sh_type == SHT_GNU_HASH) {
            exports->hash = elf_rawdata(section, NULL);
        }
    }
    return exports->symbols;
}

static uint32_t hash_word(const Elf_Data *hash, uint64_t index)
{
    uint32_t word = 0;
    if (hash->d_buf && index < hash->d_size / sizeof word)
        memcpy(&word, (const char *)hash->d_buf + index * sizeof word, sizeof word);
    return word;
}

/* Every mapped file is asked, and some export 100,000 names. The hash table narrows the search. */
static void narrow(const Elf_Data *hash, const char *name, size_t *first, size_t *end)
{
    uint32_t buckets = hash_word(hash, 0), unhashed = hash_word(hash, 1), value = 5381;
    if (!buckets)
        return;
    for (; *name; name++)
        value = value * 33 + (unsigned char)*name;
    uint64_t table = 4 + 2 * (uint64_t)hash_word(hash, 2);
    size_t last = *first = hash_word(hash, table + value % buckets);
    while (last && last < *end && !(hash_word(hash, table + buckets + last - unhashed) & 1))
        last++;
    *end = last < *end ? last + 1 : *end;
}

static bool find_symbol(const exported_symbols *exports, const char *name, GElf_Sym *symbol)
{
    size_t first = 0, end = exports->count;
    if (exports->hash)
        narrow(exports->hash, name, &first, &end);
    for (size_t i = first; i < end && gelf_getsym(exports->symbols, (int)i, symbol); i++)
        if (symbol->st_shndx != SHN_UNDEF &&
            gt_text_equal(elf_strptr(exports->elf, exports->names, symbol->st_name), name))
            return true;
    return false;
}

/* Copies the first bytes of a variable, as they are before the program starts. */
static bool read_variable(Elf *elf, const GElf_Sym *symbol, void *bytes, size_t size)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_getscn(elf, symbol->st_shndx);
    Elf_Data *data = section && gelf_getshdr(section, &header) ? elf_rawdata(section, NULL) : NULL;
    if (!data || !data->d_buf || data->d_size < size ||
        symbol->st_value - header.sh_addr > data->d_size - size)
        return false;
    memcpy(bytes, (const char *)data->d_buf + (symbol->st_value - header.sh_addr), size);
    return true;
}

/* 0 for one before 3.10. Py_Version came with 3.11, and PyIter_Send with 3.10. */
static unsigned read_version(const exported_symbols *exports)
{
    GElf_Sym symbol;
    uint32_t hex;
    if (find_symbol(exports, "Py_Version", &symbol) &&
        read_variable(exports->elf, &symbol, &hex, sizeof hex))
        return (hex >> 24) * 100 + (hex >> 16 & 255);
    return find_symbol(exports, "PyIter_Send", &symbol) ? 310 : 0;
}

/* The address that the file was linked to have at its offset 0. */
static uint64_t linked_base(Elf *elf)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            return segment.p_vaddr - segment.p_offset;
    return 0;
}

static bool inspect(Elf *elf, gt_python_binary *binary, gt_error *problem)
{
    exported_symbols exports;
    GElf_Sym symbol;
    if (gelf_getclass(elf) != ELFCLASS64 || !find_exports(elf, &exports) ||
        !find_symbol(&exports, "Py_GetVersion", &symbol))
        return false;
    unsigned version = read_version(&exports);
    if (!version)
        return gt_error_set(problem,
                            "A Python before 3.10 is not one whose frames gputrace can read (%s), "
                            "so its samples show native frames only.",
                            GT_PYTHON_VERSIONS);
    uint64_t published[GT_PYTHON_PUBLISHED_WORDS];
    if (!find_symbol(&exports, "_PyRuntime", &symbol) ||
        !gt_python_layout_find(
            version, read_variable(elf, &symbol, published, sizeof published) ? published : NULL,
            &binary->layout))
        return gt_error_set(problem,
                            "This build of Python %u.%u is not one whose frames gputrace can read "
                            "(%s), so its samples show native frames only.",
                            version / 100, version % 100, GT_PYTHON_VERSIONS);
    binary->runtime = symbol.st_value - linked_base(elf);
    return true;
}

bool gt_python_binary_read(const char *path, gt_python_binary *binary, gt_error *problem)
{
    /* Opening a device that the program has mapped could have effects. */
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    bool found = elf && inspect(elf, binary, problem);
    elf_end(elf);
    close(file);
    return found;
}
