/* gputrace.h: tell gputrace what happens inside your own allocator, and mark checkpoints.
 *
 * There is nothing to link, and you may copy this file into your project (MIT licence). Unless the
 * program runs under `gputrace record`, each call is a test of one pointer. With GPUTRACE_DISABLE
 * defined, or on a system other than Linux, it is not even that. It suits C99, C++ and CUDA host
 * code, on any thread, before or after CUDA has started; errno is kept.
 *
 *     gputrace_region region = gputrace_region_begin("particles", base, size, 4096);
 *     gputrace_piece_allocated(region, piece, asked, padded);
 *     gputrace_piece_refused(region, asked, padded);
 *     gputrace_piece_freed(region, piece);
 *     gputrace_region_end(region);
 *
 * Announce a piece in the function that hands it out: that function's caller is its owner. */
#ifndef GPUTRACE_H
#define GPUTRACE_H

#include <stddef.h>
#include <stdint.h>

/* 0 when the program is not being traced. Every function accepts that. */
typedef uint32_t gputrace_region;

/* From here to the functions at the end is the mechanism, not the interface. */

struct gputrace_calls_v1 {
    gputrace_region (*region_begin)(const char *, const void *, size_t, size_t);
    void (*region_end)(gputrace_region);
    void (*piece_allocated)(gputrace_region, const void *, size_t, size_t);
    void (*piece_freed)(gputrace_region, const void *);
    void (*piece_refused)(gputrace_region, size_t, size_t);
    void (*checkpoint)(const char *);
};

#ifdef __cplusplus
#define GPUTRACE_CALLS_AT_(address) static_cast<const gputrace_calls_v1 *>(address)
#define GPUTRACE_NULL_ nullptr
#else
#define GPUTRACE_CALLS_AT_(address) (address)
#define GPUTRACE_NULL_ NULL
#endif

#if defined(__linux__) && defined(__GNUC__) && !defined(GPUTRACE_DISABLE)

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>

/* Weak, so that C libraries that keep these two in libdl need no -ldl. */
static void *gputrace_dlopen_(const char *, int) __attribute__((weakref("dlopen")));
static void *gputrace_dlsym_(void *, const char *) __attribute__((weakref("dlsym")));

static inline const struct gputrace_calls_v1 *gputrace_calls_(void)
{
    static const void *found; /* its own address once the search has failed */
    const void *calls = __atomic_load_n(&found, __ATOMIC_ACQUIRE);
    if (!calls) {
        int saved_errno = errno;
        const char *path = getauxval(AT_SECURE) ? GPUTRACE_NULL_ : getenv("GPUTRACE_LIBRARY");
        void *library = path && *path && gputrace_dlopen_ && gputrace_dlsym_
                            ? gputrace_dlopen_(path, RTLD_LAZY)
                            : GPUTRACE_NULL_;
        calls = library ? gputrace_dlsym_(library, "gputrace_calls_v1_table") : GPUTRACE_NULL_;
        if (!calls)
            calls = &found;
        __atomic_store_n(&found, calls, __ATOMIC_RELEASE);
        errno = saved_errno;
    }
    return calls == &found ? GPUTRACE_NULL_ : GPUTRACE_CALLS_AT_(calls);
}

#define GPUTRACE_FUNCTION_ static inline __attribute__((always_inline, artificial))
/* A tail call would take the caller off the stack. */
#define GPUTRACE_KEEP_FRAME_() __asm__ __volatile__("")

#else

static inline const struct gputrace_calls_v1 *gputrace_calls_(void)
{
    return GPUTRACE_NULL_;
}

#define GPUTRACE_FUNCTION_ static inline
#define GPUTRACE_KEEP_FRAME_()

#endif

/* Announces memory that you hand out in pieces, on a GPU or the host. `name` is copied.
 * `alignment` is what each piece is padded to, or 0. */
GPUTRACE_FUNCTION_ gputrace_region gputrace_region_begin(const char *name, const void *address,
                                                         size_t bytes, size_t alignment)
{
    const struct gputrace_calls_v1 *calls = gputrace_calls_();
    gputrace_region region = calls ? calls->region_begin(name, address, bytes, alignment) : 0;
    GPUTRACE_KEEP_FRAME_();
    return region;
}

/* Pieces that are left count as freed. Freeing the CUDA allocation under a region ends it too. */
GPUTRACE_FUNCTION_ void gputrace_region_end(gputrace_region region)
{
    const struct gputrace_calls_v1 *calls = gputrace_calls_();
    if (calls)
        calls->region_end(region);
    GPUTRACE_KEEP_FRAME_();
}

/* `padded_bytes` is what the piece takes from the region; 0 means as many as were asked for. */
GPUTRACE_FUNCTION_ void gputrace_piece_allocated(gputrace_region region, const void *address,
                                                 size_t asked_bytes, size_t padded_bytes)
{
    const struct gputrace_calls_v1 *calls = gputrace_calls_();
    if (calls)
        calls->piece_allocated(region, address, asked_bytes, padded_bytes);
    GPUTRACE_KEEP_FRAME_();
}

/* Call this before another thread can be given the same address. */
GPUTRACE_FUNCTION_ void gputrace_piece_freed(gputrace_region region, const void *address)
{
    const struct gputrace_calls_v1 *calls = gputrace_calls_();
    if (calls)
        calls->piece_freed(region, address);
    GPUTRACE_KEEP_FRAME_();
}

/* The region had no room for a request. */
GPUTRACE_FUNCTION_ void gputrace_piece_refused(gputrace_region region, size_t asked_bytes,
                                               size_t padded_bytes)
{
    const struct gputrace_calls_v1 *calls = gputrace_calls_();
    if (calls)
        calls->piece_refused(region, asked_bytes, padded_bytes);
    GPUTRACE_KEEP_FRAME_();
}

/* Names this moment, for `gputrace analyze --between A B`. */
GPUTRACE_FUNCTION_ void gputrace_checkpoint(const char *name)
{
    const struct gputrace_calls_v1 *calls = gputrace_calls_();
    if (calls)
        calls->checkpoint(name);
    GPUTRACE_KEEP_FRAME_();
}

#endif
