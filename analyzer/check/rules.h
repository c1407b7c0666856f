/* Parses the rules file of `gputrace check`; docs/ci.md describes its lines. */
#ifndef GT_CHECK_RULES_H
#define GT_CHECK_RULES_H

#include "analyzer/attribution/site.h"
#include "analyzer/findings/kind.h"
#include "common/intern.h"

typedef enum {
    GT_RULE_NO_WAITS,
    GT_RULE_MAX_PEAK,
    GT_RULE_MAX_POOL,
    GT_RULE_MAX_PINNED,
    GT_RULE_MAX_SMI,
    GT_RULE_MAX_STEP,
    GT_RULE_MAX_LAUNCHES,
    GT_RULE_FORBID,
    GT_RULE_ALLOW,
} gt_rule_type;

typedef struct {
    gt_rule_type type;
    int64_t line;
    const char *text;    /* as written, without its comment */
    const char *name;    /* no-waits: the range, or NULL for the steps; allow: the place */
    const gt_kind *kind; /* NULL in an allow for any kind */
    int64_t bytes;
    size_t same_start; /* allow: the rule before it in its chain, counted from 1, or 0 */
    int64_t limit;     /* max-step: nanoseconds; max-launches: a count */
} gt_rule;

typedef struct {
    const char *path;
    GT_VECTOR(gt_rule) list;
    gt_intern strings;
    gt_map allows; /* from the hash of a place's literal start to the last rule with that start */
} gt_rules;

/* The caller frees the rules even on failure. An error starts with "path:line: ". */
bool gt_rules_read(gt_rules *rules, const char *path, gt_error *error);
bool gt_rules_parse(gt_rules *rules, const char *path, const char *text, gt_error *error);
void gt_rules_free(gt_rules *rules);

/* Only the site's function, file, line and module are used. `call` may be NULL. */
bool gt_rules_allow(const gt_rules *rules, const gt_kind *kind, const gt_site *site,
                    const char *call);
/* A range's name, and a place that survives moved lines, as a rule spells them. The caller frees
 * them. */
char *gt_rules_spell_range(const char *name);
char *gt_rules_spell_place(const gt_site *site, const char *call);

#endif
