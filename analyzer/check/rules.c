#include "analyzer/check/rules.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/alloc.h"
#include "common/file.h"
#include "common/path.h"
#include "common/text.h"

enum {
    LARGEST_FILE = 64 << 20
};

/* Stands for the file of a call that has no place in the program, such as one made at exit. */
static const char unknown_site[] = "unknown-site";
static const char blanks[] = " \t";

static const struct {
    const char *word;
    gt_rule_type type;
    const char *kind; /* that the word implies */
} keywords[] = {
    {"no-waits", GT_RULE_NO_WAITS, NULL},
    {"max-peak", GT_RULE_MAX_PEAK, NULL},
    {"max-pool", GT_RULE_MAX_POOL, NULL},
    {"max-pinned", GT_RULE_MAX_PINNED, NULL},
    {"max-smi", GT_RULE_MAX_SMI, NULL},
    {"max-step", GT_RULE_MAX_STEP, NULL},
    {"max-launches", GT_RULE_MAX_LAUNCHES, NULL},
    {"no-leaks", GT_RULE_FORBID, "leak"},
    {"no-failed-calls", GT_RULE_FORBID, "failed-call"},
    {"forbid", GT_RULE_FORBID, NULL},
    {"allow", GT_RULE_ALLOW, NULL},
};

/* Cuts the next word off the front. */
static char *take_word(char **rest)
{
    char *word = *rest, *end = word + strcspn(word, blanks);
    *rest = end + strspn(end, blanks);
    *end = '\0';
    return word;
}

/* A comment starts at a # that opens a word outside quotes, so "Step#3" is a name. */
static char *trim(char *line)
{
    bool quoted = false;
    char *end = line += strspn(line, blanks);
    for (; *end && (quoted || *end != '#' || (end > line && !strchr(blanks, end[-1]))); end++)
        quoted ^= *end == '"';
    while (end > line && strchr(blanks, end[-1]))
        end--;
    *end = '\0';
    return line;
}

static bool parse_name(gt_rules *rules, char *text, gt_rule *rule, gt_error *error)
{
    size_t length = strlen(text);
    if (*text == '"' && (length < 3 || text[length - 1] != '"'))
        return gt_error_set(error, "%s is not a name in quotes", text);
    if (*text == '"')
        text++ [length - 1] = '\0';
    rule->name = *text ? gt_intern_keep(&rules->strings, text) : NULL;
    return true;
}

static bool parse_size(const char *text, int64_t *bytes, gt_error *error)
{
    static const char prefixes[] = "kmgt";
    size_t digits = strspn(text, "0123456789.");
    char *end;
    double number = strtod(text, &end);
    const char *unit = text + digits + strspn(text + digits, blanks);
    const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
    bool binary = prefix && strcasecmp(unit + 1, "ib") == 0;
    bool known =
        prefix ? binary || strcasecmp(unit + 1, "b") == 0
               : strcasecmp(unit, "b") == 0 || strcasecmp(unit, "bytes") == 0 || *unit == '\0';
    for (const char *power = prefixes; prefix && power <= prefix; power++)
        number *= binary ? 1024 : 1000;
    if (digits == 0 || end != text + digits || !known || number >= 0x1p62)
        return gt_error_set(error, "\"%s\" is not a size; write one such as 512 MiB or 1.5 GiB",
                            text);
    *bytes = (int64_t)number;
    return true;
}

static bool parse_time(const char *text, int64_t *ns, gt_error *error)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1}, {"us", 1e3}, {"µs", 1e3}, {"μs", 1e3}, {"ms", 1e6}, {"s", 1e9}};
    size_t digits = strspn(text, "0123456789.");
    char *end;
    double number = strtod(text, &end);
    const char *unit = text + digits + strspn(text + digits, blanks);
    for (size_t i = 0; digits && end == text + digits && i < GT_COUNT(units); i++)
        if (strcasecmp(unit, units[i].name) == 0 && number * units[i].ns < 0x1p62) {
            *ns = (int64_t)(number * units[i].ns + 0.5);
            return true;
        }
    return gt_error_set(error, "\"%s\" is not a time; write one such as 850 us or 12.5 ms", text);
}

static bool parse_count(const char *text, int64_t *count, gt_error *error)
{
    size_t digits = strspn(text, "0123456789");
    *count = strtoll(text, NULL, 10);
    return (digits && !text[digits]) ||
           gt_error_set(error, "\"%s\" is not a count; write one in digits alone, such as 1200",
                        text);
}

static bool parse_kind(const char *word, gt_rule *rule, gt_error *error)
{
    rule->kind = gt_kind_find(word);
    return rule->kind || (rule->type == GT_RULE_ALLOW && strcmp(word, "*") == 0) ||
           gt_error_set(error, "no kind of finding is called \"%s\"; `gputrace explain` lists them",
                        word);
}

static bool parse_rule(gt_rules *rules, char *rest, gt_rule *rule, gt_error *error)
{
    const char *word = take_word(&rest);
    size_t at = 0;
    while (at < GT_COUNT(keywords) && strcasecmp(keywords[at].word, word) != 0)
        at++;
    if (at == GT_COUNT(keywords))
        return gt_error_set(error,
                            "there is no rule \"%s\"; the rules are no-waits, max-peak, "
                            "max-pool, max-pinned, max-smi, max-step, max-launches, no-leaks, "
                            "no-failed-calls, forbid and allow",
                            word);
    rule->type = keywords[at].type;
    switch (rule->type) {
    case GT_RULE_NO_WAITS:
        return parse_name(rules, rest, rule, error);
    case GT_RULE_MAX_STEP:
        return parse_time(rest, &rule->limit, error);
    case GT_RULE_MAX_LAUNCHES:
        return parse_count(rest, &rule->limit, error);
    case GT_RULE_FORBID:
        return parse_kind(keywords[at].kind ? keywords[at].kind : take_word(&rest), rule, error) &&
               (*rest == '\0' || gt_error_set(error, "\"%s\" is one word too many", rest));
    case GT_RULE_ALLOW:
        return parse_kind(take_word(&rest), rule, error) && parse_name(rules, rest, rule, error) &&
               (rule->name || gt_error_set(error, "allow needs a kind and a place, as in `allow "
                                                  "free-sync solver.cu:solve`"));
    default:
        return parse_size(rest, &rule->bytes, error);
    }
}

/* Backslashes do not count, so that a name hashes as it does with its escapes. */
static uint64_t extend_hash(uint64_t hash, char next)
{
    return next == '\\' ? hash : (hash + (unsigned char)next) * 0x9e3779b97f4a7c15U;
}

/* Files the last rule under the part of its place before any wildcard. */
static void index_allow(gt_rules *rules)
{
    gt_rule *rule = gt_vector_last(&rules->list);
    uint64_t hash = 0;
    for (const char *at = rule->name; *at && !strchr("*?[", *at); at++) {
        at += *at == '\\' && at[1];
        hash = extend_hash(hash, *at);
    }
    size_t *last = gt_map_put(&rules->allows, (int64_t)hash, 0, NULL);
    rule->same_start = *last;
    *last = rules->list.count;
}

bool gt_rules_parse(gt_rules *rules, const char *path, const char *text, gt_error *error)
{
    *rules = (gt_rules){.path = path, .allows = GT_MAP(size_t)};
    bool checks = false;
    text += gt_text_starts(text, "\xef\xbb\xbf") ? 3 : 0;
    for (int64_t number = 1; *text; number++) {
        size_t length = strcspn(text, "\r\n");
        char *copy = gt_format("%.*s", (int)length, text), *line = trim(copy);
        text += length + (gt_text_starts(text + length, "\r\n") ? 2 : text[length] != '\0');
        gt_rule rule = {.line = number, .text = gt_intern_keep(&rules->strings, line)};
        bool ok = *line == '\0' || parse_rule(rules, line, &rule, error);
        free(copy);
        if (!ok)
            return gt_error_set(error, "%s:%" PRId64 ": %s", path, number, error->message);
        if (*rule.text)
            gt_vector_push(&rules->list, rule);
        if (*rule.text && rule.type == GT_RULE_ALLOW)
            index_allow(rules);
        checks |= *rule.text && rule.type != GT_RULE_ALLOW;
    }
    return checks ||
           gt_error_set(error, "%s has no rule that could fail; see `gputrace check --help`", path);
}

bool gt_rules_read(gt_rules *rules, const char *path, gt_error *error)
{
    *rules = (gt_rules){0};
    gzFile file = gt_file_open(path);
    char *text = gt_alloc(LARGEST_FILE + 1, 1);
    size_t length = file ? (size_t)gt_max(0, gzread(file, text, LARGEST_FILE)) : 0;
    int cause = errno, status = Z_ERRNO;
    if (file)
        gzerror(file, &status);
    bool ok;
    if (status != Z_OK)
        ok = gt_error_set(error, "cannot read %s: %s", path,
                          status == Z_ERRNO ? strerror(cause) : "gzip cannot unpack it");
    else if (strlen(text) != length)
        ok = gt_error_set(error, "%s is not a rules file; if it is, save it as UTF-8", path);
    else if (length == LARGEST_FILE)
        ok = gt_error_set(error, "%s reaches the limit of %d MiB for a rules file", path,
                          LARGEST_FILE >> 20);
    else
        ok = gt_rules_parse(rules, path, text, error);
    if (file)
        gzclose(file);
    free(text);
    return ok;
}

void gt_rules_free(gt_rules *rules)
{
    gt_vector_free(&rules->list);
    gt_intern_free(&rules->strings);
    gt_map_free(&rules->allows);
}

static bool is_named(const char *pattern, const char *name)
{
    return name && (strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0);
}

/* The pattern may give as many of the file's last folders as it likes. */
static bool is_file(const char *pattern, const char *path)
{
    for (const char *at = path; at; at = strchr(at, '/') ? strchr(at, '/') + 1 : NULL)
        if (is_named(pattern, at))
            return true;
    return false;
}

static bool is_place(const char *place, const gt_site *site)
{
    const char *path = site->file ? site->file : site->module, *colon = strchr(place, ':');
    if (strcmp(place, "*") == 0 || is_named(place, site->function) || is_file(place, path))
        return true;
    if (colon == NULL)
        return false;
    char *file = gt_format("%.*s", (int)(colon - place), place), line[24];
    snprintf(line, sizeof line, "%" PRId64, site->line);
    bool same = is_file(file, path) &&
                (strcmp(colon + 1, line) == 0 || is_named(colon + 1, site->function));
    free(file);
    return same;
}

typedef struct {
    const gt_rules *rules;
    const gt_kind *kind;
    const gt_site *site;
    const char *prefix; /* that a rule's place must have */
} allow_search;

static bool chain_allows(const allow_search *search, uint64_t hash)
{
    const size_t *last = gt_map_find(&search->rules->allows, (int64_t)hash, 0);
    for (size_t number = last ? *last : 0; number;) {
        const gt_rule *rule = &search->rules->list.items[number - 1];
        if ((rule->kind == NULL || rule->kind == search->kind) &&
            gt_text_starts(rule->name, search->prefix) && is_place(rule->name, search->site))
            return true;
        number = rule->same_start;
    }
    return false;
}

/* Tries the rules whose literal start ends in `text`, which continues what *hash stands for. */
static bool spelling_allows(const allow_search *search, uint64_t *hash, const char *text)
{
    for (; text && *text; text++)
        if (chain_allows(search, *hash = extend_hash(*hash, *text)))
            return true;
    return false;
}

/* Only a rule that starts like FUNCTION, FILE:LINE or FILE:FUNCTION can match. */
static bool is_allowed(const allow_search *search)
{
    const gt_site *site = search->site;
    char line[24];
    snprintf(line, sizeof line, "%" PRId64, site->line);
    if (chain_allows(search, 0) || spelling_allows(search, &(uint64_t){0}, site->function))
        return true;
    for (const char *at = site->file ? site->file : site->module; at;
         at = strchr(at, '/') ? strchr(at, '/') + 1 : NULL) {
        uint64_t hash = 0;
        if (spelling_allows(search, &hash, at) || spelling_allows(search, &hash, ":") ||
            spelling_allows(search, &(uint64_t){hash}, line) ||
            spelling_allows(search, &hash, site->function))
            return true;
    }
    return false;
}

bool gt_rules_allow(const gt_rules *rules, const gt_kind *kind, const gt_site *site,
                    const char *call)
{
    gt_site nowhere = {.module = unknown_site, .function = call, .line = GT_NONE};
    return is_allowed(&(allow_search){rules, kind, site, ""}) ||
           (!gt_site_is_known(site) &&
            is_allowed(&(allow_search){rules, kind, &nowhere, unknown_site}));
}

char *gt_rules_spell_range(const char *name)
{
    /* What a line cannot hold becomes the pattern for any one character. */
    char *plain = gt_strdup(name);
    for (char *at = plain; *at; at++)
        if (iscntrl((unsigned char)*at) || *at == '"')
            *at = '?';
    char *spelled = gt_format(strpbrk(plain, " #") ? "\"%s\"" : "%s", plain);
    free(plain);
    return spelled;
}

/* `operator*` and `operator[]` must not be read as patterns, nor a colon as the end of a file. */
static void add_literally(gt_text *place, const char *name, bool is_file)
{
    for (const char *at = name; *at; at++)
        gt_text_add(place, "%s%c", strchr("*?[\\", *at) ? "\\" : "",
                    is_file && *at == ':' ? '?' : *at);
}

char *gt_rules_spell_place(const gt_site *site, const char *call)
{
    bool is_known = gt_site_is_known(site);
    const char *file =
        is_known ? gt_path_base(site->file ? site->file : site->module) : unknown_site;
    const char *function = is_known ? site->function : call;
    gt_text place = {0};
    add_literally(&place, file ? file : "", true);
    gt_text_add(&place, "%s", file && function ? ":" : "");
    add_literally(&place, function ? function : "", false);
    char *spelled = gt_rules_spell_range(gt_text_string(&place));
    gt_text_free(&place);
    return spelled;
}
