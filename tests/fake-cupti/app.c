/* Reads and runs the script, and has the commands that steer it. */
#include "tests/fake-cupti/app.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_VARIABLES = 64,
    MAX_THREADS = 4096,
    BAD_SCRIPT = 64,
    CALL_FAILED = 65
};

struct variables {
    const char *names[MAX_VARIABLES];
    void *values[MAX_VARIABLES];
};

struct start {
    struct variables variables;
    const struct statement *body;
};

static _Thread_local struct variables variables;
static _Thread_local bool may_fail;
static pthread_t threads[MAX_THREADS];
static unsigned thread_count;

_Noreturn static void refuse(const char *problem, const char *word)
{
    fprintf(stderr, "app: %s: %s\n", problem, word);
    _exit(BAD_SCRIPT);
}

void **variable(const char *name)
{
    for (int i = 0; i < MAX_VARIABLES; i++)
        if (!variables.names[i] || strcmp(variables.names[i], name) == 0) {
            variables.names[i] = name;
            return &variables.values[i];
        }
    refuse("too many names", name);
}

int64_t number(const char *word)
{
    char *unit;
    int64_t value = strtoll(word, &unit, 0);
    if (unit == word)
        refuse("not a number", word);
    return value * (INT64_C(1) << (*unit == 'k' ? 10 : *unit == 'M' ? 20 : *unit == 'G' ? 30 : 0));
}

void run_block(const struct statement *statement)
{
    for (; statement; statement = statement->next) {
        int result = statement->command->run(statement);
        if (result && !may_fail) {
            fprintf(stderr, "app: %s gave %d\n", statement->words[0], result);
            exit(CALL_FAILED);
        }
    }
}

static int repeat(const struct statement *statement)
{
    for (int64_t left = number(statement->words[1]); left; left--)
        run_block(statement->body);
    return 0;
}

static int try(const struct statement *statement)
{
    may_fail = true;
    run_block(statement->body);
    may_fail = false;
    return 0;
}

static void *run_thread(void *argument)
{
    struct start start = *(struct start *)argument;
    free(argument);
    variables = start.variables;
    run_block(start.body);
    return NULL;
}

static int start_thread(const struct statement *statement)
{
    if (thread_count == MAX_THREADS)
        return EAGAIN;
    struct start *start = malloc(sizeof *start);
    *start = (struct start){variables, statement->body};
    return pthread_create(&threads[thread_count++], NULL, run_thread, start);
}

static int join(const struct statement *statement)
{
    (void)statement;
    while (thread_count)
        pthread_join(threads[--thread_count], NULL);
    int status, worst = 0;
    while (wait(&status) > 0)
        worst |= status;
    return worst;
}

static int is_forked_child;

/* LeakSanitizer asks this. In a child forked while another thread was at work it finds false
 * leaks, or hangs on its own lock. So children are checked only with FAKE_CHECK_CHILDREN set. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void)
{
    return is_forked_child && !getenv("FAKE_CHECK_CHILDREN");
}

static int start_process(const struct statement *statement)
{
    fflush(stdout);
    pid_t child = fork();
    if (child)
        return child < 0;
    is_forked_child = 1;
    thread_count = 0;
    run_block(statement->body);
    exit(0);
}

/* The body is a script for the new program; blocks within it are not supported. */
static int replace_program(const struct statement *statement)
{
    char script[4096] = "", *end = script;
    for (const struct statement *part = statement->body; part; part = part->next) {
        for (const char *const *word = part->words; *word; word++)
            end = stpcpy(stpcpy(end, *word), " ");
        end = stpcpy(end, ";");
    }
    fflush(stdout);
    return execl("/proc/self/exe", "app", script, (char *)NULL);
}

static const struct command flow_commands[] = {
    {"repeat", repeat, 1},
    {"try", try, 0},
    {"thread", start_thread, 0},
    {"join", join, 0},
    {"fork", start_process, 0},
    {"exec", replace_program, 0},
    {NULL, NULL, 0},
};

static const struct command *find_command(const char *name)
{
    const struct command *tables[] = {flow_commands, cuda_commands, other_commands,
                                      managed_commands};
    for (size_t i = 0; i < 4; i++)
        for (const struct command *command = tables[i]; command->name; command++)
            if (strcmp(command->name, name) == 0)
                return command;
    refuse("no such command", name);
}

static struct statement *parse(const char **text)
{
    struct statement *first = NULL, **link = &first;
    while (*(*text += strspn(*text, " ;\n")) && **text != '}') {
        struct statement *statement = *link = calloc(1, sizeof *statement);
        link = &statement->next;
        int count = 0;
        for (size_t length; count < MAX_WORDS - 1 && (length = strcspn(*text, " ;\n{}"));) {
            statement->words[count++] = strndup(*text, length);
            *text += length + strspn(*text + length, " ");
        }
        statement->command = find_command(count ? statement->words[0] : "{");
        if (count <= statement->command->arguments)
            refuse("too few arguments", statement->words[0]);
        if (**text == '{') {
            ++*text;
            statement->body = parse(text);
            *text += **text == '}';
        }
    }
    return first;
}

int main(int count, char **arguments)
{
    static struct statement *script;
    struct statement **link = &script;
    for (int i = 1; i < count; i++)
        for (*link = parse(&(const char *){arguments[i]}); *link;)
            link = &(*link)->next;
    setvbuf(stdout, NULL, _IOLBF, 0);
    run_block(script);
    return 0;
}
