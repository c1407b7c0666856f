#include "analyzer/scrub/privacy.h"

#include <ctype.h>
#include <string.h>

#include "analyzer/attribution/border.h"
#include "analyzer/attribution/framework.h"
#include "common/alloc.h"
#include "common/number.h"
#include "common/path.h"
#include "common/text.h"

/* What ends a path inside other text. */
static const char delimiters[] = " \t\n\"'`()[]{}<>,;=|";
/* What a user's name follows. */
static const char *const homes[] = {"/home/", "/Users/", "/users/"};

static void learn(gt_intern *names, const char *name, size_t length)
{
    if (length > 1 && *name != '.')
        gt_intern_bytes(names, name, length, NULL);
}

void gt_privacy_learn_host(gt_privacy *privacy, const char *host)
{
    if (host == NULL)
        return;
    learn(&privacy->hosts, host, strlen(host));
    if (!isdigit((unsigned char)*host))
        learn(&privacy->hosts, host, strcspn(host, "."));
}

void gt_privacy_learn_user(gt_privacy *privacy, const char *user)
{
    /* These name nobody, and are common words in code. */
    if (user && strcmp(user, "root") != 0 && strcmp(user, "user") != 0)
        learn(&privacy->users, user, strlen(user));
}

static void learn_users_after(gt_privacy *privacy, const char *text, const char *prefix)
{
    for (const char *at = text; at && (at = strstr(at, prefix)) != NULL;) {
        at += strlen(prefix);
        int length = (int)gt_min((int64_t)strcspn(at, "/:"), (int64_t)strcspn(at, delimiters));
        char *user = gt_format("%.*s", length, at);
        gt_privacy_learn_user(privacy, user);
        free(user);
    }
}

void gt_privacy_learn_text(gt_privacy *privacy, const char *text)
{
    for (size_t i = 0; i < GT_COUNT(homes); i++)
        learn_users_after(privacy, text, homes[i]);
    for (GT_EACH_FRAMEWORK(framework))
        if (framework->generated_folder && !gt_text_ends(framework->generated_folder, "/"))
            learn_users_after(privacy, text, framework->generated_folder);
}

void gt_privacy_learn_folder(gt_privacy *privacy, const char *folder)
{
    /* The others are found as any path is. */
    if (folder && folder[strcspn(folder, delimiters)] != '\0')
        learn(&privacy->folders, folder, strlen(folder));
}

void gt_privacy_free(gt_privacy *privacy)
{
    gt_intern_free(&privacy->hosts);
    gt_intern_free(&privacy->users);
    gt_intern_free(&privacy->folders);
    gt_intern_free(&privacy->paths);
    gt_intern_free(&privacy->taken);
    gt_vector_free(&privacy->short_paths);
}

/* The longest of the names that stands as a word at this place in the text. */
static const gt_interned *word_at(const gt_intern *names, const char *text, const char *at)
{
    const gt_interned *found = NULL;
    if (at > text && isalnum((unsigned char)at[-1]) && *at != '/')
        return NULL;
    for (size_t i = 0; i < names->entries.count; i++) {
        const gt_interned *name = &names->entries.items[i];
        if (strncmp(at, name->bytes, name->length) == 0 &&
            !isalnum((unsigned char)at[name->length]) && (!found || name->length > found->length))
            found = name;
    }
    return found;
}

/* Takes over `text`. */
static char *replace_words(char *text, const gt_intern *names, const char *replacement)
{
    if (names->entries.count == 0)
        return text;
    gt_text result = {0};
    for (const char *at = text; *at;) {
        const gt_interned *name = word_at(names, text, at);
        gt_text_add_bytes(&result, name ? replacement : at, name ? strlen(replacement) : 1);
        at += name ? name->length : 1;
    }
    free(text);
    return gt_text_take(&result);
}

static char *replace_names(const gt_privacy *privacy, char *text)
{
    return replace_words(replace_words(text, &privacy->hosts, "HOST"), &privacy->users, "USER");
}

const char *gt_privacy_find(const gt_privacy *privacy, const char *text)
{
    for (const char *at = text; at && *at; at++) {
        const gt_interned *name = word_at(&privacy->hosts, text, at);
        if (name || (name = word_at(&privacy->users, text, at)) != NULL)
            return name->bytes;
    }
    return NULL;
}

/* The folders that say whose library a file is can still hold a name, as /usr/local/lib/alice. */
static char *shorten(const gt_privacy *privacy, const char *path)
{
    char *kept = gt_border_scrub(path);
    const char *base = gt_path_base(kept);
    char *folders = replace_names(privacy, gt_format("%.*s", (int)(base - kept), kept));
    char *result = gt_format("%s%s", folders, base);
    if (gt_border_side(result) != gt_border_side(kept)) {
        free(result);
        result = gt_strdup(kept);
    }
    free(folders);
    free(kept);
    return result;
}

char *gt_privacy_path(gt_privacy *privacy, const char *path)
{
    if (path == NULL)
        return NULL;
    bool is_new;
    int64_t number = gt_intern_bytes(&privacy->paths, path, strlen(path), &is_new);
    if (is_new) {
        char *kept = shorten(privacy, path), *unique = gt_strdup(kept);
        /* Only the user's files are places, and only their folders are wholly gone. */
        for (int twin = 2; !strchr(kept, '/') && gt_intern_find(&privacy->taken, unique); twin++) {
            free(unique);
            unique = gt_format("%d/%s", twin, kept);
        }
        gt_vector_push(&privacy->short_paths, gt_intern_keep(&privacy->taken, unique));
        free(unique);
        free(kept);
    }
    return gt_strdup(privacy->short_paths.items[number - 1]);
}

/* "train/forward" is a name, "data/a.bin" a file, and "/data/alice" most likely a folder. */
static void add_word(const gt_privacy *privacy, gt_text *result, const char *word)
{
    const char *slash = strchr(word, '/'), *base = gt_path_base(word);
    bool is_rooted = slash && (slash == word || strchr("~.:", slash[-1])) && slash[1];
    bool names_file = slash && *base && strchr(base + 1, '.') &&
                      isalpha((unsigned char)strchr(base + 1, '.')[1]) && !strstr(word, "://");
    if (names_file && is_rooted && slash != word && slash[-1] == ':') {
        gt_text_add(result, "...:%s", base);
    } else if (names_file) {
        char *kept = shorten(privacy, word);
        gt_text_add(result, "%s", kept);
        free(kept);
    } else {
        gt_text_add(result, "%s", is_rooted ? "..." : word);
    }
}

char *gt_privacy_symbol(const gt_privacy *privacy, const char *symbol)
{
    if (symbol == NULL || strchr(symbol, '/') == NULL)
        return gt_strdup(symbol);
    char *text = replace_words(gt_strdup(symbol), &privacy->folders, "/folder");
    gt_text result = {0};
    for (const char *at = text; *at;) {
        size_t length = strcspn(at, delimiters), gap = strspn(at + length, delimiters);
        char *word = gt_format("%.*s", (int)length, at);
        add_word(privacy, &result, word);
        gt_text_add_bytes(&result, at + length, gap);
        at += length + gap;
        free(word);
    }
    free(text);
    return gt_text_take(&result);
}

char *gt_privacy_text(const gt_privacy *privacy, const char *text)
{
    return text ? replace_names(privacy, gt_privacy_symbol(privacy, text)) : NULL;
}
