#include "fs/core/rewrite_rules.h"

#include "fs/core/rewrite.h"

#include <string.h>

const OptionSpec rewrite_options[] = {
    {"database_prefix", OPTION_TEXT, "TEXT", "put TEXT before the name of each database that is copied"},
    {"table_prefix", OPTION_TEXT, "TEXT", "put TEXT before the name of each table that is copied"},
    {"location_map", OPTION_TEXTS, "FROM=TO", "move the locations under FROM to TO; may be repeated"},
    {0},
};

bool rewrite_is_asked(const Options *options)
{
    return *options_text(options, "database_prefix", "") || *options_text(options, "table_prefix", "") ||
           *options_texts(options, "location_map");
}

static char *read_prefix(const Options *options, const char *option, const Limit *limit, GError **error)
{
    const char *prefix = options_text(options, option, "");
    for (const char *at = prefix; *at; at++)
        if (!g_ascii_isalnum(*at) && *at != '_' && *at != '-') {
            error_set(error, EINVAL, "a %s may have only ASCII letters, digits, '_' and '-'", option);
            return NULL;
        }
    return limit->lower_case ? g_ascii_strdown(prefix, -1) : g_strdup(prefix);
}

RewriteRules *rewrite_rules_new(const Options *options, const Limits *limits, GError **error)
{
    g_autoptr(RewriteRules) rules = g_new0(RewriteRules, 1);
    Renaming *forward = &rules->forward;
    if (!(forward->database_prefix =
              read_prefix(options, "database_prefix", limits_of_name(limits, RECORD_DATABASE), error)) ||
        !(forward->table_prefix =
              read_prefix(options, "table_prefix", limits_of_name(limits, RECORD_TABLE), error)) ||
        !(rules->locations = location_maps_new(options_texts(options, "location_map"), error)))
        return NULL;
    rules->back = *forward;
    rules->back.strip = true;
    return g_steal_pointer(&rules);
}

void rewrite_rules_free(RewriteRules *rules)
{
    if (!rules)
        return;
    g_free((char *)rules->forward.database_prefix);
    g_free((char *)rules->forward.table_prefix);
    location_maps_free(rules->locations);
    g_free(rules);
}

bool rewrite_rules_rename(const RewriteRules *rules)
{
    return *rules->forward.database_prefix || *rules->forward.table_prefix;
}

static bool check_iceberg(const RewriteRules *rules, const json_t *table, GError **error)
{
    const char *type = record_parameter(table, "table_type");
    if (!type || g_ascii_strcasecmp(type, "iceberg") != 0)
        return true;
    const char *locations[] = {json_get_text(json_object_get(table, "storageDescriptor"), "location"),
                               record_parameter(table, "metadata_location")};
    for (size_t i = 0; i < G_N_ELEMENTS(locations); i++) {
        g_autofree char *moved = locations[i] ? location_maps_apply(locations[i], rules->locations) : NULL;
        if (moved)
            return error_fail(
                error, EINVAL,
                "an Iceberg table cannot be moved from '%s' by a location map, since its metadata "
                "files hold absolute paths (leave it out, and move it with Iceberg's "
                "rewrite_table_path and register_table)",
                locations[i]);
    }
    return true;
}

static bool has_references(const json_t *table)
{
    return json_object_get(table, "viewOriginalText") || json_object_get(table, "viewExpandedText") ||
           json_object_get(table, "viewDefinition") || json_object_get(table, "constraints");
}

json_t *rewrite_record(const RewriteRules *rules, const Renaming *renaming, RecordKind kind,
                       const json_t *record, GError **error)
{
    bool renames = renaming && kind == RECORD_TABLE && rewrite_rules_rename(rules) && has_references(record);
    if (!renames && location_maps_empty(rules->locations))
        return json_incref((json_t *)record);
    g_autoptr(json_t) copy = json_deep_copy(record);
    if ((kind == RECORD_TABLE && !check_iceberg(rules, record, error)) ||
        (renames && !rewrite_references(renaming, copy, error)))
        return NULL;
    locations_visit(kind, copy, location_maps_apply, rules->locations);
    /* New names may sort constraints differently; new locations change no order. */
    return renames ? record_normalize(kind, copy, error) : g_steal_pointer(&copy);
}
