/* The test program: its arguments are a script of CUDA calls. README.md has the language. */
#ifndef GT_TESTS_FAKE_CUPTI_APP_H
#define GT_TESTS_FAKE_CUPTI_APP_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_WORDS = 8 };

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

/* Ended by an empty row. */
extern const struct command cuda_commands[], other_commands[];

void run_block(const struct statement *statement);
/* The thread's variable of that name. A new thread starts with a copy of its parent's. */
void **variable(const char *name);
/* A number, which may end in k, M or G. */
int64_t number(const char *word);

#endif
