#include "backends/model/record.h"

#include "backends/model/skew.h"
#include "backends/model/timestamp.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FIELDS = 32, DEEPEST_OPAQUE = 100 };

static bool normalize_struct(const Shape *shape, const json_t *input, json_t **out, GError **error);

static bool expected(const char *what, const json_t *input, GError **error)
{
    g_autoptr(GString) shown = g_string_new(NULL);
    json_append(shown, input, JSON_COMPACT | JSON_ENSURE_ASCII);
    return error_fail(error, EINVAL, "expected %s, not %.60s%s", what, shown->str,
                      shown->len > 60 ? "..." : "");
}

/* People write partition values and parameters without quotes, and these have only one spelling as text. */
static json_t *as_text(const json_t *input, GError **error)
{
    if (json_is_string(input))
        return json_incref((json_t *)input);
    if (json_is_integer(input))
        return json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(input));
    if (json_is_boolean(input))
        return json_string(json_is_true(input) ? "true" : "false");
    expected("text", input, error);
    return NULL;
}

static bool normalize_text(const Field *field, const json_t *input, json_t **out, GError **error)
{
    g_autoptr(json_t) text = as_text(input, error);
    if (!text)
        return false;
    if (json_string_length(text) > 0 && g_strcmp0(json_string_value(text), field->implied) != 0)
        *out = g_steal_pointer(&text);
    return true;
}

static bool normalize_integer(const Field *field, const json_t *input, json_t **out, GError **error)
{
    gint64 number = json_integer_value(input);
    double real = json_real_value(input);
    if (json_is_real(input) && fabs(real) < 1e15 && real == floor(real))
        number = (gint64)real;
    else if (!json_is_integer(input) &&
             !(json_is_string(input) &&
               g_ascii_string_to_signed(json_string_value(input), 10, G_MININT64, G_MAXINT64, &number, NULL)))
        return expected("a whole number", input, error);
    if (number != 0 || field->flags & FIELD_KEEP_ZERO)
        *out = json_integer(number);
    return true;
}

static bool normalize_real(const Field *field, const json_t *input, json_t **out, GError **error)
{
    if (!json_is_number(input))
        return expected("a number", input, error);
    if (json_number_value(input) != 0 || field->flags & FIELD_KEEP_ZERO)
        *out = json_real(json_number_value(input));
    return true;
}

static bool normalize_flag(const json_t *input, json_t **out, GError **error)
{
    g_autoptr(json_t) text = as_text(input, NULL);
    const char *word = text ? json_string_value(text) : "";
    if (g_ascii_strcasecmp(word, "true") == 0 || strcmp(word, "1") == 0)
        *out = json_true();
    return *out || g_ascii_strcasecmp(word, "false") == 0 || strcmp(word, "0") == 0 ||
           expected("true or false", input, error);
}

static json_t *time_new(gint64 seconds)
{
    char text[TIMESTAMP_SIZE];
    timestamp_format(seconds, text);
    return json_string_nocheck(text);
}

static bool normalize_time(const json_t *input, json_t **out, GError **error)
{
    gint64 seconds = 0;
    if (json_is_object(input) && json_object_size(input) <= 1)
        input = json_object_iter_value(json_object_iter((json_t *)input));
    if (input && !(json_is_string(input) && timestamp_parse(json_string_value(input), &seconds)) &&
        !(json_is_number(input) && timestamp_from_number(json_number_value(input), &seconds)))
        return expected("a time such as \"2024-01-31T12:00:00Z\"", input, error);
    if (seconds != 0)
        *out = time_new(seconds);
    return true;
}

static bool normalize_texts(const Field *field, const json_t *input, json_t **out, GError **error)
{
    if (!json_is_array(input))
        return expected("a list", input, error);
    g_autoptr(json_t) list = json_array();
    for (size_t i = 0; i < json_array_size(input); i++) {
        const json_t *item = json_array_get(input, i);
        json_t *text = NULL;
        if (json_is_array(item) && strcmp(field->name, "skewedColumnValues") == 0) {
            g_autoptr(json_t) values = NULL;
            if (!normalize_texts(&(Field){.name = "values"}, item, &values, error))
                return false;
            g_autofree char *runs = skew_encode(values);
            text = json_string(runs);
        } else if (!(text = as_text(item, error))) {
            return false;
        }
        json_array_append_new(list, text);
    }
    if (json_array_size(list) > 0)
        *out = g_steal_pointer(&list);
    return true;
}

/* The keys of an object, sorted and borrowed. The caller frees the array. */
static const char **sorted_keys(const json_t *object)
{
    const char **keys = g_new(const char *, json_object_size(object) + 1);
    size_t count = 0;
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value)
        keys[count++] = key;
    keys[count] = NULL;
    qsort(keys, count, sizeof *keys, name_compare_indirect);
    return keys;
}

static bool normalize_map(const json_t *input, json_t **out, GError **error)
{
    if (!json_is_object(input))
        return expected("an object", input, error);
    g_autoptr(json_t) map = json_object();
    g_autofree const char **keys = sorted_keys(input);
    for (const char **key = keys; *key; key++) {
        const json_t *value = json_object_get(input, *key);
        json_t *text = json_is_null(value) ? json_string("") : as_text(value, error);
        if (!text)
            return error_prefix(error, "%s: ", *key);
        json_object_set_new_nocheck(map, *key, text);
    }
    if (json_object_size(map) > 0)
        *out = g_steal_pointer(&map);
    return true;
}

static int compare_items(const void *left, const void *right)
{
    g_autoptr(GString) left_text = g_string_new(NULL);
    g_autoptr(GString) right_text = g_string_new(NULL);
    json_append(left_text, *(json_t *const *)left, JSON_COMPACT);
    json_append(right_text, *(json_t *const *)right, JSON_COMPACT);
    return strcmp(left_text->str, right_text->str);
}

static void item_free(void *item)
{
    json_decref(item);
}

static bool normalize_structs(const Field *field, const json_t *input, json_t **out, GError **error)
{
    if (!json_is_array(input))
        return expected("a list", input, error);
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(item_free);
    for (size_t i = 0; i < json_array_size(input); i++) {
        json_t *item = NULL;
        if (!normalize_struct(field->shape, json_array_get(input, i), &item, error))
            return error_prefix(error, "item %zu: ", i + 1);
        g_ptr_array_add(items, item);
    }
    if (field->flags & FIELD_UNORDERED)
        g_ptr_array_sort(items, compare_items);
    if (items->len > 0)
        *out = json_array();
    for (guint i = 0; i < items->len; i++)
        json_array_append(*out, items->pdata[i]);
    return true;
}

/* A copy with sorted keys, or NULL if it is nested too deeply. */
static json_t *sorted_copy(const json_t *input, int depth)
{
    if (!json_is_object(input) && !json_is_array(input))
        return json_incref((json_t *)input);
    if (depth > DEEPEST_OPAQUE)
        return NULL;
    g_autoptr(json_t) copy = json_is_array(input) ? json_array() : json_object();
    g_autofree const char **keys = sorted_keys(input);
    for (const char **key = keys; *key; key++)
        if (json_object_set_new(copy, *key, sorted_copy(json_object_get(input, *key), depth + 1)) < 0)
            return NULL;
    for (size_t i = 0; i < json_array_size(input); i++)
        if (json_array_append_new(copy, sorted_copy(json_array_get(input, i), depth + 1)) < 0)
            return NULL;
    return g_steal_pointer(&copy);
}

static bool normalize_opaque(const Field *field, const json_t *input, json_t **out, GError **error)
{
    if ((json_is_object(input) || json_is_array(input)) &&
        json_object_size(input) + json_array_size(input) == 0)
        return true;
    g_autoptr(json_t) sorted = sorted_copy(input, 0);
    if (sorted)
        *out = field->flags & FIELD_VERBATIM ? json_deep_copy(input) : g_steal_pointer(&sorted);
    return *out || error_fail(error, EINVAL, "nested deeper than %d levels", DEEPEST_OPAQUE);
}

static bool normalize_value(const Field *field, const json_t *input, json_t **out, GError **error)
{
    switch (field->type) {
    case FIELD_TEXT:
        return normalize_text(field, input, out, error);
    case FIELD_INTEGER:
        return normalize_integer(field, input, out, error);
    case FIELD_REAL:
        return normalize_real(field, input, out, error);
    case FIELD_FLAG:
        return normalize_flag(input, out, error);
    case FIELD_TIME:
        return normalize_time(input, out, error);
    case FIELD_TEXTS:
        return normalize_texts(field, input, out, error);
    case FIELD_MAP:
        return normalize_map(input, out, error);
    case FIELD_STRUCTS:
        return normalize_structs(field, input, out, error);
    case FIELD_OPAQUE:
        return normalize_opaque(field, input, out, error);
    case FIELD_STRUCT:
        break;
    }
    if (!normalize_struct(field->shape, input, out, error))
        return false;
    if (json_object_size(*out) == 0)
        g_clear_pointer(out, json_decref);
    return true;
}

bool record_normalize_field(const Field *field, const json_t *input, json_t **canonical, GError **error)
{
    *canonical = NULL;
    if (input && !json_is_null(input) && !normalize_value(field, input, canonical, error))
        return error_prefix(error, "%s: ", field->name);
    return *canonical || !(field->flags & FIELD_REQUIRED) ||
           error_fail(error, EINVAL, "the field '%s' is missing or empty", field->name);
}

static bool normalize_struct(const Shape *shape, const json_t *input, json_t **out, GError **error)
{
    if (!json_is_object(input))
        return expected("an object", input, error);
    const json_t *given[MOST_FIELDS] = {0};
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)input, key, value) {
        const Field *field = schema_field(shape, key, strlen(key));
        if (!field && !schema_ignores(shape, key, strlen(key)))
            return error_fail(error, EINVAL, "a %s has no field '%.100s'", shape->name, key);
        if (field && given[field - shape->fields])
            return error_fail(error, EINVAL, "the field '%s' is given twice", field->name);
        if (field)
            given[field - shape->fields] = value;
    }
    g_autoptr(json_t) object = json_object();
    for (const Field *field = shape->fields; field->name; field++) {
        json_t *canonical;
        if (!record_normalize_field(field, given[field - shape->fields], &canonical, error))
            return false;
        if (canonical)
            json_object_set_new_nocheck(object, field->name, canonical);
    }
    *out = g_steal_pointer(&object);
    return true;
}

json_t *record_normalize(RecordKind kind, const json_t *input, GError **error)
{
    json_t *record = NULL;
    normalize_struct(schema_shape(kind), input, &record, error);
    return record;
}

static void drop_unknown(const Shape *shape, json_t *input)
{
    for (size_t i = 0; i < json_array_size(input); i++)
        drop_unknown(shape, json_array_get(input, i));
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe (input, next, key, value) {
        const Field *field = schema_field(shape, key, strlen(key));
        if (!field)
            json_object_del(input, key);
        else if (field->shape)
            drop_unknown(field->shape, value);
    }
}

void record_drop_unknown(RecordKind kind, json_t *input)
{
    drop_unknown(schema_shape(kind), input);
}

gint64 record_get_time(const json_t *record, const char *field)
{
    const char *text = json_get_text(record, field);
    gint64 seconds = 0;
    return text && timestamp_parse(text, &seconds) ? seconds : 0;
}

void record_set_time(json_t *record, const char *field, gint64 seconds)
{
    if (seconds != 0)
        json_object_set_new(record, field, time_new(seconds));
    else
        json_object_del(record, field);
}

const char *record_parameter(const json_t *record, const char *key)
{
    return json_get_text(json_object_get(record, "parameters"), key);
}

void record_append_file(GString *out, const json_t *record)
{
    json_append(out, record, JSON_INDENT(2));
    g_string_append_c(out, '\n');
}
