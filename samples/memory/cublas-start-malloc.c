/* cublas-start with a malloc of its own, which aborts on a pointer that it did not hand out. */
#include "cublas-start.c" // NOLINT(bugprone-suspicious-include)

#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdint.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
void *__libc_malloc(size_t bytes);
void __libc_free(void *block);

#define MAGIC UINT64_C(0x6d616c6c6f632121)

struct header {
    void *block;
    size_t bytes;
    uint64_t magic;
};

static atomic_long calls;

static struct header *header_of(void *memory)
{
    struct header *header = (struct header *)memory - 1;
    if (header->magic != MAGIC)
        abort();
    return header;
}

void *memalign(size_t alignment, size_t bytes)
{
    alignment = alignment < 16 ? 16 : alignment;
    size_t extra = alignment + sizeof(struct header);
    char *block = bytes < SIZE_MAX - extra ? __libc_malloc(bytes + extra) : NULL;
    if (!block)
        return NULL;
    calls++;
    char *memory = block + extra - (uintptr_t)(block + extra) % alignment;
    ((struct header *)memory)[-1] = (struct header){block, bytes, MAGIC};
    return memory;
}

void *malloc(size_t bytes)
{
    return memalign(0, bytes);
}

void *aligned_alloc(size_t alignment, size_t bytes)
{
    return memalign(alignment, bytes);
}

void *valloc(size_t bytes)
{
    return memalign(4096, bytes);
}

int posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    *memory = memalign(alignment, bytes);
    return *memory ? 0 : ENOMEM;
}

void *calloc(size_t count, size_t size)
{
    void *memory = size && count > SIZE_MAX / size ? NULL : memalign(0, count * size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

size_t malloc_usable_size(void *memory)
{
    return memory ? header_of(memory)->bytes : 0;
}

void free(void *memory)
{
    if (memory)
        __libc_free(header_of(memory)->block);
}

void *realloc(void *old, size_t bytes)
{
    void *memory = memalign(0, bytes);
    if (memory && old) {
        size_t old_bytes = header_of(old)->bytes;
        memcpy(memory, old, old_bytes < bytes ? old_bytes : bytes);
        free(old);
    }
    return memory;
}
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)

__attribute__((destructor)) static void print_calls(void)
{
    printf("malloc_calls: %ld\n", (long)calls);
}
