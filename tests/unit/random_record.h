/* Random canonical records that use every field of the schema, with awkward text. */
#pragma once

#include "backends/model/record.h"

static inline json_t *random_text(GRand *random)
{
    static const char *const pieces[] = {"a", "B", "id", " ", "\n", "\"", "\\", "/",
                                         "%", "=", "}",  "]", "é",  "日", "😀",  "\x01"};
    g_autoptr(GString) text = g_string_new(NULL);
    for (int count = g_rand_int_range(random, 1, 6); count > 0; count--)
        g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
    return json_string(text->str);
}

static inline json_t *random_struct(GRand *random, const Shape *shape);

static inline json_t *random_collection(GRand *random, const Field *field)
{
    json_t *collection =
        field->type == FIELD_MAP || field->type == FIELD_OPAQUE ? json_object() : json_array();
    for (int count = g_rand_int_range(random, 1, 4); count > 0; count--) {
        g_autoptr(json_t) key = random_text(random);
        json_t *item = field->shape ? random_struct(random, field->shape) : random_text(random);
        if (json_is_object(collection))
            json_object_set_new(collection, json_string_value(key), item);
        else
            json_array_append_new(collection, item);
    }
    return collection;
}

static inline json_t *random_value(GRand *random, const Field *field)
{
    switch (field->type) {
    case FIELD_TEXT:
        return random_text(random);
    case FIELD_INTEGER:
        return json_integer(g_rand_int_range(random, -1, 3));
    case FIELD_REAL:
        return json_real(g_rand_double(random));
    case FIELD_FLAG:
        return json_boolean(g_rand_boolean(random));
    case FIELD_TIME:
        return json_integer(g_rand_int(random));
    case FIELD_STRUCT:
        return random_struct(random, field->shape);
    default:
        return random_collection(random, field);
    }
}

static inline json_t *random_struct(GRand *random, const Shape *shape)
{
    json_t *object = json_object();
    for (const Field *field = shape->fields; field->name; field++)
        if (field->flags & FIELD_REQUIRED || g_rand_boolean(random))
            json_object_set_new(object, field->name, random_value(random, field));
    return object;
}

static inline json_t *random_record(GRand *random, RecordKind kind)
{
    g_autoptr(json_t) input = random_struct(random, schema_shape(kind));
    json_t *record = record_normalize(kind, input, NULL);
    g_assert_nonnull(record);
    return record;
}
