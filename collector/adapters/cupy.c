/* The methods of the memory hook that python/gputrace_pools.py gives to CuPy. In C they cost less,
 * and put no frame of ours on the Python stack. They use only CPython's stable ABI, with the GIL
 * held, and never raise. */
#include "collector/adapters/cache.h"

#include <dlfcn.h>
#include <string.h>

typedef struct object object;

/* PyMethodDef */
struct method {
    const char *name;
    object *(*function)(object *self, object *arguments, object *keywords);
    int flags;
    const char *documentation;
};

enum {
    TAKES_KEYWORDS = 3
};
enum keyword {
    DEVICE,
    ASKED,
    BYTES,
    ADDRESS,
    KEYWORDS
};

static struct {
    object *(*new_function)(struct method *, object *self, object *module);
    object *(*intern)(const char *);
    object *(*get_item)(object *dictionary, object *key);
    uint64_t (*as_number)(object *);
    object *(*call)(object *function, object *arguments);
    void (*clear_error)(void);
    void (*hold)(object *);
    void (*drop)(object *);
    object *none;
    object *keywords[KEYWORDS];
} python;

static object *nothing(void)
{
    python.hold(python.none);
    return python.none;
}

static uint64_t number_of(object *value)
{
    uint64_t number = value ? python.as_number(value) : UINT64_MAX;
    if (number != UINT64_MAX)
        return number;
    python.clear_error();
    return 0;
}

static uint64_t argument(object *keywords, enum keyword keyword)
{
    return number_of(keywords ? python.get_item(keywords, python.keywords[keyword]) : NULL);
}

static object *ignore(object *self, object *arguments, object *keywords)
{
    (void)self, (void)arguments, (void)keywords;
    return nothing();
}

static object *after_segment(object *self, object *arguments, object *keywords)
{
    (void)self, (void)arguments;
    int64_t bytes = argument(keywords, ADDRESS) ? (int64_t)argument(keywords, BYTES) : 0;
    struct gt_pool *pool = gt_cache_enter(GT_POOL_CUPY, (int)argument(keywords, DEVICE));
    if (pool) {
        gt_cache_set_reserved(pool, pool->reserved_bytes + bytes);
        gt_cache_leave();
    }
    return nothing();
}

static object *after_piece(object *get_limit, object *arguments, object *keywords)
{
    (void)arguments;
    struct gt_wire_piece piece = {.address = argument(keywords, ADDRESS),
                                  .asked_bytes = argument(keywords, ASKED),
                                  .bytes = argument(keywords, BYTES)};
    /* Before the pool is locked: Python code can free arrays, and let other threads run. */
    object *limit = piece.bytes && !piece.address ? python.call(get_limit, NULL) : NULL;
    int64_t limit_bytes = (int64_t)number_of(limit);
    python.drop(limit);
    struct gt_pool *pool =
        piece.bytes ? gt_cache_enter(GT_POOL_CUPY, (int)argument(keywords, DEVICE)) : NULL;
    if (pool) {
        piece.stack = gt_cache_owner();
        pool->limit_bytes = limit_bytes;
        gt_pool_piece(pool, piece.address ? GT_MEMORY_ALLOCATED : GT_MEMORY_REFUSED, piece);
        gt_cache_leave();
    }
    return nothing();
}

static object *before_free(object *self, object *arguments, object *keywords)
{
    (void)self, (void)arguments;
    struct gt_wire_piece piece = {.address = argument(keywords, ADDRESS),
                                  .bytes = argument(keywords, BYTES)};
    struct gt_pool *pool = gt_cache_enter(GT_POOL_CUPY, (int)argument(keywords, DEVICE));
    if (pool) {
        gt_pool_piece(pool, GT_MEMORY_RELEASED, piece);
        gt_cache_leave();
    }
    return nothing();
}

static void find_python(void)
{
    static const char *const names[KEYWORDS] = {"device_id", "size", "mem_size", "mem_ptr"};
#define RESOLVE(member, name) python.member = (__typeof__(python.member))dlsym(RTLD_DEFAULT, name)
    RESOLVE(new_function, "PyCFunction_NewEx");
    RESOLVE(intern, "PyUnicode_InternFromString");
    RESOLVE(get_item, "PyDict_GetItem");
    RESOLVE(as_number, "PyLong_AsUnsignedLongLong");
    RESOLVE(call, "PyObject_CallObject");
    RESOLVE(clear_error, "PyErr_Clear");
    RESOLVE(hold, "Py_IncRef");
    RESOLVE(drop, "Py_DecRef");
    RESOLVE(none, "_Py_NoneStruct");
    for (int i = 0; python.none && i < KEYWORDS; i++)
        python.keywords[i] = python.intern(names[i]);
}

/* A new function for the hook's method of that name, or NULL if CuPy is not to be looked into.
 * `get_limit` gives the most that the current device's pool may reserve, or 0. */
GT_EXPORT object *gputrace_cupy_method(const char *name, object *get_limit);

object *gputrace_cupy_method(const char *name, object *get_limit)
{
    static struct method methods[] = {
        {"alloc_postprocess", after_segment, TAKES_KEYWORDS, NULL},
        {"malloc_postprocess", after_piece, TAKES_KEYWORDS, NULL},
        {"free_preprocess", before_free, TAKES_KEYWORDS, NULL},
        {"ignore", ignore, TAKES_KEYWORDS, NULL},
    };
    if (!python.none)
        find_python();
    if (!python.keywords[ADDRESS] || !gt_cache_is_wanted(GT_POOL_CUPY))
        return NULL;
    struct method *method = methods;
    while (method->function != ignore && strcmp(method->name, name) != 0)
        method++;
    return python.new_function(method, get_limit, NULL);
}
