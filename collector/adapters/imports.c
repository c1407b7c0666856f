#include "collector/adapters/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__aarch64__)
enum {
    JUMP_SLOT = R_AARCH64_JUMP_SLOT,
    DATA_SLOT = R_AARCH64_GLOB_DAT
};
#else
enum {
    JUMP_SLOT = R_X86_64_JUMP_SLOT,
    DATA_SLOT = R_X86_64_GLOB_DAT
};
#endif

static uintptr_t dynamic_value(const struct link_map *map, int64_t tag)
{
    for (const Elf64_Dyn *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader has added the library's base to these, unless their section is read-only. */
static const void *dynamic_address(const struct link_map *map, int64_t tag)
{
    uintptr_t address = dynamic_value(map, tag);
    return (const void *)(address && address < map->l_addr ? address + map->l_addr : address);
}

static uintptr_t page_of(uintptr_t address)
{
    return address & ~((uintptr_t)getpagesize() - 1);
}

/* Whether the loader made the slot's page read-only once it had filled it in. */
static int is_sealed(struct dl_phdr_info *module, size_t size, void *slot)
{
    (void)size;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_RELRO && page_of(start) <= (uintptr_t)slot &&
            (uintptr_t)slot < page_of(start + segment->p_memsz))
            return 1;
    }
    return 0;
}

bool gt_imports_overwrite(uintptr_t *slot, uintptr_t value)
{
    void *page = (void *)page_of((uintptr_t)slot);
    bool sealed = dl_iterate_phdr(is_sealed, slot);
    if (sealed && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0)
        return false;
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    if (sealed)
        mprotect(page, 1, PROT_READ);
    return true;
}

bool gt_imports_redirect(void *library, const char *symbol, void (*replacement)(void))
{
    static const int64_t tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    struct link_map *map;
    if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
        return false;
    const Elf64_Sym *symbols = dynamic_address(map, DT_SYMTAB);
    const char *names = dynamic_address(map, DT_STRTAB);
    bool redirected = false;
    for (size_t table = 0; symbols && names && table < 2; table++) {
        const Elf64_Rela *slots = dynamic_address(map, tables[table][0]);
        size_t count = slots ? dynamic_value(map, tables[table][1]) / sizeof *slots : 0;
        for (size_t i = 0; i < count; i++) {
            uint64_t type = ELF64_R_TYPE(slots[i].r_info);
            if ((type == JUMP_SLOT || type == DATA_SLOT) &&
                strcmp(names + symbols[ELF64_R_SYM(slots[i].r_info)].st_name, symbol) == 0)
                redirected |= gt_imports_overwrite((uintptr_t *)(map->l_addr + slots[i].r_offset),
                                                   (uintptr_t)replacement);
        }
    }
    return redirected;
}
