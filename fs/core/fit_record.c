#include "fs/core/fit_record.h"

#include "fs/core/carry.h"
#include "fs/core/meaning.h"

#include <string.h>

static bool apply_limits(const Limits *limits, const Shape *shape, json_t *object, GError **error);

/* The text itself, or a new stand-in for it. NULL if it is refused. */
static json_t *fit_text(const Limit *limit, json_t *value, bool descriptive, GError **error)
{
    const char *text = json_string_value(value);
    g_autofree char *folded = limit->lower_case ? g_utf8_strdown(text, -1) : NULL;
    if (limit_check_text(limit, folded ? folded : text, descriptive ? NULL : error))
        return folded ? json_string(folded) : json_incref(value);
    if (!descriptive)
        return NULL;
    g_autofree char *shorter = limit_shorten(limit, folded ? folded : text);
    return json_string(shorter);
}

static bool fit_map(const Limits *limits, const Field *field, json_t *map, GError **error)
{
    const char *key;
    json_t *value;
    json_object_foreach (map, key, value) {
        if (!limit_check_text(limits_of_keys(limits, field), key, error))
            return error_prefix(error, "the key '%.*s': ",
                                (int)(g_utf8_offset_to_pointer(key, MIN(g_utf8_strlen(key, -1), 80)) - key),
                                key);
        json_t *fitted = fit_text(limits_of_field(limits, field), value, strcmp(key, "comment") == 0, error);
        if (!fitted)
            return error_prefix(error, "%s: ", key);
        json_object_set_new(map, key, fitted);
    }
    return true;
}

static bool fit_list(const Limits *limits, const Field *field, json_t *list, GError **error)
{
    size_t index;
    json_t *item;
    json_array_foreach (list, index, item) {
        if (field->shape ? !apply_limits(limits, field->shape, item, error)
                         : json_array_set_new(
                               list, index, fit_text(limits_of_field(limits, field), item, false, error)) < 0)
            return error_prefix(error, "item %zu: ", index + 1);
    }
    return true;
}

static bool fit_number(const Limit *limit, const Field *field, json_t *object, GError **error)
{
    gint64 number = field->type == FIELD_TIME ? record_get_time(object, field->name)
                                              : json_get_integer(object, field->name);
    if ((limit->min == 0 && limit->max == 0) || (number >= limit->min && number <= limit->max))
        return true;
    json_object_del(object, field->name);
    return !(field->flags & FIELD_REQUIRED) ||
           error_fail(error, EINVAL, "it must lie between %" G_GINT64_FORMAT " and %" G_GINT64_FORMAT,
                      limit->min, limit->max);
}

static bool fit_field(const Limits *limits, const Field *field, json_t *object, json_t *value, GError **error)
{
    const Limit *limit = limits_of_field(limits, field);
    if (limit->hold == HOLD_NEVER)
        return json_object_del(object, field->name) == 0;
    switch (field->type) {
    case FIELD_TEXT:
        return json_object_set_new(object, field->name,
                                   fit_text(limit, value, field->flags & FIELD_DESCRIPTIVE, error)) == 0;
    case FIELD_INTEGER:
    case FIELD_TIME:
        return fit_number(limit, field, object, error);
    case FIELD_TEXTS:
    case FIELD_STRUCTS:
        return fit_list(limits, field, value, error);
    case FIELD_MAP:
        return fit_map(limits, field, value, error);
    case FIELD_STRUCT:
        return apply_limits(limits, field->shape, value, error);
    default:
        return true;
    }
}

static bool apply_limits(const Limits *limits, const Shape *shape, json_t *object, GError **error)
{
    for (const Field *field = shape->fields; field->name; field++) {
        json_t *value = json_object_get(object, field->name);
        if (value && !fit_field(limits, field, object, value, error))
            return error_prefix(error, "%s: ", field->name);
    }
    return true;
}

json_t *fit_record(const FitTarget *target, const Call *call, const Name *name, RecordKind kind,
                   const json_t *record, Stored *previous, json_t **note, GError **error)
{
    Catalog *store = target->store;
    const CatalogTraits *traits = &store->traits;
    g_autoptr(json_t) copy = json_deep_copy(record);
    if (!meaning_keep(traits, kind, copy, previous ? previous->record : NULL, error))
        return NULL;
    if (store->ops->adapt && !store->ops->adapt(store, call, name, kind, copy, previous, error))
        return NULL;
    if (traits->limits && !apply_limits(traits->limits, schema_shape(kind), copy, error)) {
        g_prefix_error(error, "%s cannot hold the %s: ", traits->label, name_kind(kind));
        return NULL;
    }
    json_t *fitted = record_normalize(kind, copy, error);
    if (fitted)
        *note = carry_note(kind, traits->limits, record, fitted);
    return fitted;
}

bool fit_check_name(const CatalogTraits *traits, RecordKind kind, const char *name, GError **error)
{
    const Limit *limit = limits_of_name(traits->limits, kind);
    if (!limit_check_text(limit, name, error))
        return error_prefix(error, "%s cannot hold the %s's name: ", traits->label, name_kind(kind));
    g_autofree char *folded = limit->lower_case && kind != RECORD_PARTITION ? g_utf8_strdown(name, -1) : NULL;
    return !folded || strcmp(folded, name) == 0 ||
           error_fail(error, EINVAL, "%s keeps names in lower case: name the %s '%s', not '%s'",
                      traits->label, name_kind(kind), folded, name);
}

const char *const *fit_hidden_fields(const FitTarget *target, RecordKind kind)
{
    static const char *const both[] = {"columnStatistics", "grants", NULL};
    static const char *const statistics[] = {"columnStatistics", NULL};
    if (kind == RECORD_PARTITION && !target->with_partition_statistics)
        return target->with_grants ? statistics : both;
    return target->with_grants ? both + 2 : both + 1;
}

bool fit_check_hidden(const FitTarget *target, RecordKind kind, const json_t *record, GError **error)
{
    for (const char *const *field = fit_hidden_fields(target, kind); *field; field++)
        if (json_object_get(record, *field))
            return error_fail(error, EINVAL, "the %s has %s, which are written only with -o with=%s",
                              name_kind(kind), *field,
                              strcmp(*field, "grants") == 0 ? "grants" : "partition_statistics");
    return true;
}

bool fit_copy_hidden(const FitTarget *target, RecordKind kind, const json_t *from, json_t *to)
{
    bool changed = false;
    for (const char *const *field = fit_hidden_fields(target, kind); *field; field++)
        changed |= (from ? json_object_set(to, *field, json_object_get(from, *field))
                         : json_object_del(to, *field)) == 0;
    return changed;
}
