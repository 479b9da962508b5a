#include "backends/metastore/constraints.h"

#include "backends/metastore/constraint_rows.h"
#include "backends/metastore/structs.h"

#include <string.h>

static char *suffix_for(const Metastore *store, const Name *name)
{
    g_autofree char *table =
        g_strjoin("\n", store->other_catalog ? store->catalog : "", name->database, name->object, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, table, -1);
    return g_strdup_printf("_%.12s", hash);
}

/* As constraint_rows_read, but each constraint has its name without the suffix. */
static json_t *read_by_stored_name(Metastore *store, const Call *call, const Name *name, GError **error)
{
    json_t *stored = constraint_rows_read(store, call, name, error);
    g_autofree char *suffix = suffix_for(store, name);
    const char *key;
    json_t *constraint;

    json_object_foreach (stored, key, constraint)
        if (g_str_has_suffix(key, suffix))
            json_object_set_new(constraint, "name", json_stringn(key, strlen(key) - strlen(suffix)));
    return stored;
}

bool constraints_read(Metastore *store, const Call *call, const Name *name, json_t *table, GError **error)
{
    g_autoptr(json_t) stored = read_by_stored_name(store, call, name, error);
    const char *key;
    json_t *constraint;

    json_object_foreach (stored, key, constraint)
        json_array_append(json_ensure_array(table, "constraints"), constraint);
    return stored != NULL;
}

static bool is(const json_t *constraint, const char *type)
{
    return g_strcmp0(json_get_text(constraint, "type"), type) == 0;
}

static bool fits(const Metastore *store, const char *id, const char *text)
{
    return !text || limit_check_text(limits_of_field(store->limits, schema_find(id)), text, NULL);
}

/* Whether rows can say it, and the table has its columns. */
static bool is_storable(const Metastore *store, const json_t *table, const json_t *constraint)
{
    const json_t *columns = json_object_get(constraint, "columns");
    bool foreign = is(constraint, "FOREIGN_KEY");
    bool is_key = foreign || is(constraint, "PRIMARY_KEY") || is(constraint, "UNIQUE");
    bool has_expression = is(constraint, "DEFAULT") || is(constraint, "CHECK");
    const json_t *keys =
        !foreign && metastore_major(store) >= 3 ? json_object_get(table, "partitionKeys") : NULL;

    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *column = json_string_value(json_array_get(columns, i));
        if (!hive_find_column(hive_columns(table), column) && !hive_find_column(keys, column))
            return false;
    }
    for (const char *const *key = (const char *const[]){"parentDatabase", "parentTable", "parentColumns",
                                                        "updateRule", "deleteRule", NULL};
         *key; key++)
        if (!foreign && json_object_get(constraint, *key))
            return false;
    return constraint_rows_know(store, json_get_text(constraint, "type")) &&
           (is_key ? json_array_size(columns) >= 1 : json_array_size(columns) == 1) &&
           has_expression == (json_object_get(constraint, "expression") != NULL) &&
           fits(store, "constraint.name", json_get_text(constraint, "name")) &&
           fits(store, "constraint.expression", json_get_text(constraint, "expression"));
}

static const json_t *primary_key(const json_t *table)
{
    json_t *constraint;
    size_t index;

    json_array_foreach (json_object_get(table, "constraints"), index, constraint)
        if (is(constraint, "PRIMARY_KEY"))
            return constraint;
    return NULL;
}

/* The server takes, and shows, only a foreign key that matches its parent's primary key in names and types.
 */
static bool matches_key(const json_t *table, const json_t *foreign, const json_t *parent)
{
    const json_t *columns = json_object_get(foreign, "columns");
    const json_t *referred = json_object_get(foreign, "parentColumns");

    if (!referred || json_array_size(columns) != json_array_size(referred) ||
        !json_same(referred, json_object_get(primary_key(parent), "columns")))
        return false;
    for (size_t i = 0; i < json_array_size(columns); i++)
        if (!hive_same(hive_find_column(hive_columns(table), json_string_value(json_array_get(columns, i))),
                       hive_find_column(hive_columns(parent), json_string_value(json_array_get(referred, i))),
                       "type"))
            return false;
    return true;
}

static bool has_parent(Metastore *store, const Call *call, const Name *name, const json_t *table,
                       const json_t *foreign, bool *found, GError **error)
{
    const char *database = json_get_text(foreign, "parentDatabase");
    const Name parent =
        name_table(database ? database : name->database, json_get_text(foreign, "parentTable"));
    g_autoptr(Stored) stored = NULL;

    /* Hive 3 fails on a key that is added to refer to its own table. */
    *found = false;
    if (!parent.object ||
        (g_str_equal(parent.database, name->database) && g_str_equal(parent.object, name->object)))
        return true;
    if (!catalog_get(&store->base, call, &parent, &stored, error))
        return false;
    *found = stored && stored->record && matches_key(table, foreign, stored->record);
    return true;
}

bool constraints_adapt(Metastore *store, const Call *call, const Name *name, json_t *record, GError **error)
{
    json_t *constraints = json_object_get(record, "constraints");
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (size_t i = 0; i < json_array_size(constraints);) {
        json_t *constraint = json_array_get(constraints, i);
        bool kept = is_storable(store, record, constraint) &&
                    (!is(constraint, "PRIMARY_KEY") || constraint == primary_key(record)) &&
                    g_hash_table_add(names, g_utf8_strdown(json_get_text(constraint, "name"), -1));

        if (g_strcmp0(json_get_text(constraint, "parentDatabase"), name->database) == 0)
            json_object_del(constraint, "parentDatabase");
        if (kept && is(constraint, "FOREIGN_KEY") &&
            !has_parent(store, call, name, record, constraint, &kept, error))
            return false;
        if (kept)
            i++;
        else
            json_array_remove(constraints, i);
    }
    return true;
}

static Name child_of(const json_t *referrer)
{
    return name_table(json_get_text(referrer, "db"), json_get_text(referrer, "object"));
}

static bool release_referring(Metastore *store, const Call *call, const Name *name, json_t *dropped,
                              GError **error)
{
    g_autoptr(json_t) referring = constraint_rows_referring(store, call, name, error);
    json_t *referrer;
    size_t index;

    json_array_foreach (referring, index, referrer) {
        const Name child = child_of(referrer);
        if (!constraint_rows_drop(store, call, &child,
                                  json_get_text(json_object_get(referrer, "constraint"), "name"), error))
            return false;
        json_array_append(dropped, referrer);
    }
    return referring != NULL;
}

bool constraints_release(Metastore *store, const Call *call, const Name *name, const json_t *kept,
                         json_t **referring, GError **error)
{
    g_autoptr(json_t) stored = read_by_stored_name(store, call, name, error);
    const char *key;
    json_t *constraint;

    *referring = json_array();
    if (!stored ||
        (!kept && json_object_size(stored) > 0 && !release_referring(store, call, name, *referring, error)))
        return false;
    json_object_foreach (stored, key, constraint)
        if (!hive_list_has(json_object_get(kept, "constraints"), constraint, NULL) &&
            !constraint_rows_drop(store, call, name, key, error))
            return false;
    return true;
}

static bool add(Metastore *store, const Call *call, const Name *name, const json_t *constraint,
                GError **error)
{
    GError *failure = NULL;

    if (constraint_rows_add(store, call, name, constraint, &failure))
        return true;
    if (!rpc_forgive(failure, EIO, error))
        return false;

    g_autoptr(json_t) renamed = json_copy((json_t *)constraint);
    g_autofree char *suffix = suffix_for(store, name);
    json_object_set_new(renamed, "name", json_sprintf("%s%s", json_get_text(constraint, "name"), suffix));
    return constraint_rows_add(store, call, name, renamed, error) ||
           error_prefix(error, "cannot add the constraint '%s': ", json_get_text(constraint, "name"));
}

bool constraints_write(Metastore *store, const Call *call, const Name *name, const json_t *record,
                       const json_t *referring, GError **error)
{
    g_autoptr(json_t) present = json_object();
    json_t *item;
    size_t index;

    if (!constraints_read(store, call, name, present, error))
        return false;
    json_array_foreach (json_object_get(record, "constraints"), index, item)
        if (!hive_list_has(json_object_get(present, "constraints"), item, NULL) &&
            !add(store, call, name, item, error))
            return false;
    json_array_foreach (referring, index, item) {
        const Name child = child_of(item);
        const json_t *foreign = json_object_get(item, "constraint");
        if (json_same(json_object_get(foreign, "parentColumns"),
                      json_object_get(primary_key(record), "columns")) &&
            !constraint_rows_add(store, call, &child, foreign, error))
            return error_prefix(error, "cannot put back the foreign key '%s' of '%s.%s': ",
                                json_get_text(foreign, "name"), child.database, child.object);
    }
    return true;
}
