/* The test program: its arguments are a script of CUDA calls. README.md has the language. */
#ifndef GT_TESTS_FAKE_CUPTI_APP_H
#define GT_TESTS_FAKE_CUPTI_APP_H

#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_WORDS = 8
};

struct statement {
    const struct command *command;
    const char *words[MAX_WORDS]; /* the command and its arguments; the rest are NULL */
    struct statement *body, *next;
};

struct command {
    const char *name;
    int (*run)(const struct statement *statement); /* 0, or a CUDA error */
    int arguments;                                 /* at least this many */
};

/* For the commands: `s` is the statement, and `i` counts its words. */
#define COMMAND(name) static int do_##name(const struct statement *s __attribute__((unused)))
#define VALUE(i) (*variable(s->words[i]))
#define ADDRESS(i) ((CUdeviceptr)VALUE(i))
#define NUMBER(i) number(s->words[i])
#define SIZE(i) ((size_t)NUMBER(i))

/* Ended by an empty row. */
extern const struct command cuda_commands[], other_commands[];

void run_block(const struct statement *statement);
/* The thread's variable of that name. A new thread starts with a copy of its parent's. */
void **variable(const char *name);
/* The stream that a word names, which may be NULL. */
void *stream(const char *word);
/* A number, which may end in k, M or G. */
int64_t number(const char *word);

/* What differs between the stand-in (app_stand_in.c) and a real GPU (tests/gpu/app_real.cu). */
int app_launch(const char *name, int microseconds, void *stream);
int app_driver_launch(const char *name, int microseconds, void *stream);
/* Replaces a graph with its executable. */
int app_instantiate(void **graph);
int app_reserve(void **address, uint64_t bytes);
extern const struct command managed_commands[];

#endif
