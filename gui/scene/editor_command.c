#include "gui/scene/editor_command.h"

#include <glib.h>
#include <inttypes.h>

#include "common/path.h"
#include "common/pattern.h"
#include "common/text.h"

typedef struct {
    const char *names; /* a pattern */
    const char *arguments;
    bool in_terminal;
} known_editor;

/* The last stands for all others. */
static const known_editor editors[] = {
    {"code|code-insiders|code-oss|codium|cursor", "--goto %f:%l", false},
    {"subl|sublime_text|zed|zeditor", "%f:%l", false},
    {"clion*|pycharm*|idea*|kate|kwrite|mousepad", "--line %l %f", false},
    {"gedit|gnome-text-editor|geany|pluma|xed|gvim|emacs|emacsclient", "+%l %f", false},
    {"hx|helix", "%f:%l", true},
    {"*", "+%l %f", true},
};

static const char *const usual_editors[] = {"code",  "codium", "gnome-text-editor", "gedit", "kate",
                                            "geany", "gvim",   "mousepad",          NULL};
static const char *const terminals[] = {"xdg-terminal-exec", "x-terminal-emulator -e",
                                        "gnome-terminal --", "konsole -e",
                                        "xterm -e",          NULL};

/* The first of the commands whose program is there, or NULL. */
static const char *installed(const char *const *commands)
{
    for (char *found = NULL; *commands; commands++) {
        char *program = g_strndup(*commands, strcspn(*commands, " "));
        found = g_find_program_in_path(program);
        bool is_there = found != NULL;
        g_free(found);
        g_free(program);
        if (is_there)
            break;
    }
    return *commands;
}

static const char *setting(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

static char **words_of(const char *command, gt_error *error)
{
    char **words = NULL;
    GError *problem = NULL;
    if (!g_shell_parse_argv(command, NULL, &words, &problem)) {
        gt_error_set(error, "the editor's command cannot be read: %s", problem->message);
        g_error_free(problem);
    }
    return words;
}

/* The command with the arguments that its editor takes, in a terminal if that needs one. */
static char *complete(const char *command, gt_error *error)
{
    char **words = words_of(command, error);
    if (words == NULL)
        return NULL;
    const known_editor *editor = editors;
    while (!gt_pattern_matches(editor->names, gt_path_base(words[0])))
        editor++;
    const char *terminal = editor->in_terminal ? installed(terminals) : "";
    if (terminal == NULL)
        gt_error_set(error,
                     "%s needs a terminal, and none was found; set GPUTRACE_EDITOR to a command, "
                     "with %%f for the file and %%l for the line",
                     words[0]);
    g_strfreev(words);
    return terminal ? g_strjoin(" ", terminal, command, editor->arguments, NULL) : NULL;
}

static char *fill_in(const char *word, const char *path, int64_t line)
{
    GString *filled = g_string_new("");
    for (const char *at = word; *at; at++) {
        bool is_file = gt_text_starts(at, "%f"), is_line = gt_text_starts(at, "%l");
        if (is_file)
            g_string_append(filled, path);
        else if (is_line)
            g_string_append_printf(filled, "%" PRId64, line);
        else
            g_string_append_c(filled, *at);
        at += is_file || is_line;
    }
    return g_string_free(filled, FALSE);
}

char **gt_editor_command(const char *path, int64_t line, gt_error *error)
{
    const char *const choices[] = {setting("GPUTRACE_EDITOR"), setting("VISUAL"), setting("EDITOR"),
                                   installed(usual_editors)};
    const char *chosen = NULL;
    for (size_t i = 0; chosen == NULL && i < G_N_ELEMENTS(choices); i++)
        chosen = choices[i];
    if (chosen == NULL) {
        gt_error_set(error, "no editor was found; set GPUTRACE_EDITOR, VISUAL or EDITOR");
        return NULL;
    }
    char *command = strstr(chosen, "%f") ? g_strdup(chosen) : complete(chosen, error);
    char **words = command ? words_of(command, error) : NULL;
    /* An absolute path cannot pass for an option. */
    char *absolute = g_canonicalize_filename(path, NULL);
    for (char **word = words; word && *word; word++) {
        char *filled = fill_in(*word, absolute, line);
        g_free(*word);
        *word = filled;
    }
    g_free(absolute);
    g_free(command);
    return words;
}
