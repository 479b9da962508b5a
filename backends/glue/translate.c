#include "backends/glue/translate.h"

/* The members that are not a field's name with a capital. "" marks those that have calls of their own. */
static const char *odd_member(const Shape *shape, const Field *field)
{
    static const struct {
        const char *shape, *field, *member;
    } odd[] = {
        {"sortColumn", "order", "SortOrder"},    {"function", "owner", "OwnerName"},
        {"partitionIndex", "name", "IndexName"}, {"table", "partitionIndexes", ""},
        {"table", "columnStatistics", ""},       {"partition", "columnStatistics", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(odd); i++)
        if (g_str_equal(odd[i].field, field->name) && g_str_equal(odd[i].shape, shape->name))
            return odd[i].member;
    return NULL;
}

static json_t *encode_value(const Field *field, const json_t *record, json_t *value)
{
    if (field->type == FIELD_TIME)
        return json_integer(record_get_time(record, field->name));
    if (field->type == FIELD_STRUCT)
        return glue_encode(field->shape, value);
    if (field->type != FIELD_STRUCTS)
        return json_incref(value);
    json_t *items = json_array();
    for (size_t i = 0; i < json_array_size(value); i++)
        json_array_append_new(items, glue_encode(field->shape, json_array_get(value, i)));
    return items;
}

json_t *glue_encode(const Shape *shape, const json_t *record)
{
    json_t *item = json_object();
    for (const Field *field = shape->fields; field->name; field++) {
        json_t *value = json_object_get(record, field->name);
        if (!value)
            continue;
        char member[64];
        g_strlcpy(member, odd_member(shape, field) ?: field->name, sizeof member);
        member[0] = g_ascii_toupper(member[0]);
        if (*member)
            json_object_set_new_nocheck(item, member, encode_value(field, record, value));
    }
    return item;
}

json_t *glue_encode_input(const Name *name, const json_t *record)
{
    json_t *input = glue_encode(schema_shape(name->kind), record);
    json_object_del(input, "CreateTime");
    json_set_text(input, name->kind == RECORD_FUNCTION ? "FunctionName" : "Name", name_own(name));
    /* A link is read without a creation time, so it needs no note that hides one. */
    if (json_object_get(record, "targetTable"))
        json_object_del(input, "Parameters");
    /* Athena fails on a table without this list, and Hive's client on a function without this type. */
    if (name->kind == RECORD_TABLE && !glue_is_link(record))
        json_ensure_array(input, "PartitionKeys");
    if (name->kind == RECORD_FUNCTION && !json_object_get(input, "OwnerType"))
        json_set_text(input, "OwnerType", "USER");
    return input;
}

bool glue_is_link(const json_t *item)
{
    return json_object_size(json_get_any_case(item, "targetTable")) > 0 ||
           json_object_size(json_get_any_case(item, "targetDatabase")) > 0;
}

bool glue_is_usual_permissions(const json_t *permissions)
{
    g_autoptr(json_t) usual = json_pack("[{s:{s:s},s:[s]}]", "Principal", "DataLakePrincipalIdentifier",
                                        "IAM_ALLOWED_PRINCIPALS", "Permissions", "ALL");
    return json_array_size(permissions) == 0 || json_equal(permissions, usual);
}

/* Glue fills a link with its target's definition, which a copy of the link must not take along. */
static void keep_only_link(json_t *table)
{
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe (table, next, key, value)
        if (!g_str_equal(key, "TargetTable"))
            json_object_del(table, key);
}

void glue_decode(RecordKind kind, json_t *item)
{
    size_t index;
    json_t *representation;
    record_drop_unknown(kind, item);
    if (kind == RECORD_TABLE && glue_is_link(item))
        keep_only_link(item);
    if (glue_is_usual_permissions(json_object_get(item, "CreateTableDefaultPermissions")))
        json_object_del(item, "CreateTableDefaultPermissions");
    if (g_strcmp0(json_get_text(item, "FunctionType"), "REGULAR_FUNCTION") == 0)
        json_object_del(item, "FunctionType");
    json_array_foreach (json_object_get(json_object_get(item, "ViewDefinition"), "Representations"), index,
                        representation)
        json_object_del(representation, "IsStale");
}
