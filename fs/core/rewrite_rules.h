/* What the rewriting options do to a record. The mount applies them as a layer (rewrite.h), and `sync`
 * between its two sides. Read-only once made, so thread-safe. */
#pragma once

#include "backends/model/limits.h"
#include "backends/model/options.h"
#include "fs/core/rewrite_locations.h"
#include "fs/core/rewrite_view.h"

typedef struct RewriteRules {
    Renaming forward;
    Renaming back;
    LocationMaps *locations;
} RewriteRules;

/* Whether `options` ask for any rewriting. */
bool rewrite_is_asked(const Options *options);

/* A prefix is folded to lower case if `limits`, which may be NULL, say that such names are. Fails with
 * EINVAL.
 */
RewriteRules *rewrite_rules_new(const Options *options, const Limits *limits, GError **error);
void rewrite_rules_free(RewriteRules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RewriteRules, rewrite_rules_free)

bool rewrite_rules_rename(const RewriteRules *rules);

/* A canonical record with its locations mapped and its references renamed by `renaming`, unless that is NULL.
 * The caller releases it. Fails with EINVAL on an Iceberg table that would move, and on an unsafe view. */
json_t *rewrite_record(const RewriteRules *rules, const Renaming *renaming, RecordKind kind,
                       const json_t *record, GError **error);
