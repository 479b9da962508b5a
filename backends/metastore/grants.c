#include "backends/metastore/grants.h"

#include "backends/metastore/structs.h"

#include <string.h>

static const ThriftSpec object_type = {THRIFT_WORDS("GLOBAL", "DATABASE", "TABLE", "PARTITION", "COLUMN")};
static const ThriftSpec action = {THRIFT_WORDS("GRANT", "REVOKE")};

static const ThriftSpec object = {THRIFT_MEMBERS(THRIFT_FIELD(1, "type", object_type), RPC_DB(2),
                                                 RPC_OBJECT(3), THRIFT_FIELD(4, "values", thrift_texts),
                                                 THRIFT_FIELD(5, "column", thrift_text), RPC_CATALOG(6))};

static const ThriftSpec terms = {THRIFT_MEMBERS(
    THRIFT_FIELD(1, "privilege", thrift_text), THRIFT_ALWAYS(2, "createTime", hive_time),
    THRIFT_ALWAYS(3, "grantor", thrift_text), THRIFT_ALWAYS(4, "grantorType", hive_principal_type),
    THRIFT_ALWAYS(5, "grantOption", thrift_bool))};

static const ThriftSpec privilege = {
    THRIFT_MEMBERS(THRIFT_FIELD(1, "on", object), THRIFT_FIELD(2, "principal", thrift_text),
                   THRIFT_ALWAYS(3, "principalType", hive_principal_type), THRIFT_FIELD(4, "terms", terms),
                   THRIFT_FIELD(5, "authorizer", thrift_text))};

static const ThriftSpec privileges = {.type = THRIFT_LIST, .item = &privilege};

static const Method list_privileges = {"list_privileges", &THRIFT_STRUCT_OF(THRIFT_FIELD(3, "on", object)),
                                       .result = &privileges};
static const Method get_role_names = {.name = "get_role_names", .result = &thrift_texts};

static const Method grant_or_revoke = {
    "grant_revoke_privileges",
    &THRIFT_STRUCT_OF(THRIFT_FIELD(1, "action", action),
                      THRIFT_FIELD(2, "bag", THRIFT_STRUCT_OF(THRIFT_FIELD(1, "privileges", privileges))),
                      THRIFT_ALWAYS(3, "onlyTheOption", thrift_bool)),
    .in_request = true,
    .errors = {EINVAL},
    .writes = true,
};

static json_t *reference(const Metastore *store, const Name *name, const json_t *values, const char *column)
{
    const char *type = column ? "COLUMN" : values ? "PARTITION" : name->object ? "TABLE" : "DATABASE";
    g_autoptr(json_t) fields = json_pack("{sssO*ss*}", "type", type, "values", values, "column", column);
    return rpc_scoped(store, name, fields);
}

static json_t *from_wire(const json_t *wire)
{
    json_t *grant = json_copy((json_t *)wire);
    json_object_update(grant, json_object_get(wire, "terms"));
    json_set_text(grant, "column", json_get_text(json_object_get(wire, "on"), "column"));
    json_object_del(grant, "terms");
    json_object_del(grant, "on");
    return grant;
}

/* Appends to `found` the privileges on `name` among those that `query`, which it takes, lists.
 * The server lists those of one column or partition, or with no database named all that it has of that type;
 * so for columns and partitions it is asked for all. */
static bool collect(Metastore *store, const Call *call, const Name *name, json_t *query, json_t *found,
                    GError **error)
{
    g_autoptr(json_t) listed =
        rpc_get(store, call, &list_privileges, NULL, json_pack("{so}", "on", query), error);
    json_t *wire;
    size_t index;

    json_array_foreach (listed, index, wire) {
        const json_t *on = json_object_get(wire, "on");
        const char *catalog = json_get_text(on, "catalog");
        if (g_strcmp0(json_get_text(on, "db"), name->database) == 0 &&
            g_strcmp0(json_get_text(on, "object"), name->object) == 0 &&
            (!catalog || g_strcmp0(catalog, store->catalog) == 0))
            json_array_append(found, wire);
    }
    return listed != NULL;
}

json_t *grants_list(Metastore *store, const Call *call, const Name *name, GError **error)
{
    g_autoptr(json_t) found = json_array();

    if (!collect(store, call, name, reference(store, name, NULL, NULL), found, error) ||
        (name->object && !collect(store, call, name, json_pack("{ss}", "type", "COLUMN"), found, error)))
        return NULL;
    for (size_t i = 0; i < json_array_size(found); i++)
        json_array_set_new(found, i, from_wire(json_array_get(found, i)));
    return g_steal_pointer(&found);
}

bool grants_read(Metastore *store, const Call *call, const Name *name, json_t *wire, GError **error)
{
    return !store->with_grants ||
           json_object_set_new(wire, "grants", grants_list(store, call, name, error)) == 0;
}

static char *partition_name(const json_t *table, const json_t *values)
{
    const json_t *keys = json_object_get(table, "partitionKeys");
    GString *name = g_string_new(NULL);

    for (size_t i = 0; i < MIN(json_array_size(keys), json_array_size(values)); i++) {
        if (i > 0)
            g_string_append_c(name, '/');
        name_append_partition_level(name, json_get_text(json_array_get(keys, i), "name"),
                                    json_string_value(json_array_get(values, i)));
    }
    return g_string_free(name, FALSE);
}

json_t *grants_read_partitions(Metastore *store, const Call *call, const Name *name, const json_t *table,
                               GError **error)
{
    g_autoptr(json_t) found = json_array();
    g_autoptr(json_t) lists = json_object();
    const char *key;
    json_t *item;
    size_t index;

    /* Any values at all ask for the columns of partitions. */
    if (store->with_grants &&
        (!collect(store, call, name, json_pack("{ss}", "type", "PARTITION"), found, error) ||
         !collect(store, call, name, json_pack("{sss[s]}", "type", "COLUMN", "values", ""), found, error)))
        return NULL;
    json_array_foreach (found, index, item) {
        g_autofree char *partition =
            partition_name(table, json_object_get(json_object_get(item, "on"), "values"));
        json_array_append_new(json_ensure_array(lists, partition), from_wire(item));
    }
    json_object_foreach (lists, key, item) {
        json_t *canonical = NULL;
        if (!record_normalize_field(schema_find("partition.grants"), item, &canonical, error))
            return NULL;
        json_object_set_new(lists, key, canonical);
    }
    return g_steal_pointer(&lists);
}

static bool is_grantable(const json_t *grant, const json_t *roles)
{
    for (const char *const *key = (const char *const[]){"principalType", "grantorType", NULL}; *key; key++)
        if (json_object_get(grant, *key) &&
            !thrift_word_value(&hive_principal_type, json_get_text(grant, *key)))
            return false;
    /* The server would store each word between commas as a grant of its own. */
    if (strchr(json_get_text(grant, "privilege"), ','))
        return false;
    for (size_t i = 0; i < json_array_size(roles); i++)
        if (json_same(json_array_get(roles, i), json_object_get(grant, "principal")))
            return true;
    return g_strcmp0(json_get_text(grant, "principalType"), "ROLE") != 0;
}

bool grants_adapt(Metastore *store, const Call *call, json_t *record, GError **error)
{
    json_t *grants = json_object_get(record, "grants");
    if (!store->with_grants || !grants)
        return true;

    g_autoptr(json_t) roles = rpc_get(store, call, &get_role_names, NULL, NULL, error);
    for (size_t i = json_array_size(grants); i-- > 0;)
        if (!is_grantable(json_array_get(grants, i), roles))
            json_array_remove(grants, i);
    return roles != NULL;
}

/* Applies the action to those of `grants` that `others` lacks. */
static bool apply(Metastore *store, const Call *call, const Name *name, const json_t *values,
                  const char *verb, const json_t *grants, const json_t *others, GError **error)
{
    g_autoptr(json_t) bag = json_array();
    json_t *grant;
    size_t index;

    json_array_foreach (grants, index, grant) {
        if (hive_list_has(others, grant, "createTime"))
            continue;
        json_t *wire = json_copy(grant);
        json_object_set_new(wire, "on", reference(store, name, values, json_get_text(grant, "column")));
        json_object_set_new(wire, "terms", json_copy(grant));
        json_object_del(json_object_get(wire, "terms"), "createTime");
        json_array_append_new(bag, wire);
    }
    return json_array_size(bag) == 0 ||
           rpc_do(store, call, &grant_or_revoke, name,
                  json_pack("{sss{sO}}", "action", verb, "bag", "privileges", bag), error);
}

bool grants_write(Metastore *store, const Call *call, const Name *name, const json_t *values,
                  const json_t *old, const json_t *wanted, GError **error)
{
    return !store->with_grants || (apply(store, call, name, values, "REVOKE", old, wanted, error) &&
                                   apply(store, call, name, values, "GRANT", wanted, old, error));
}
