#include "backends/wire/thrift_json.h"

#include "backends/model/timestamp.h"

#include <math.h>
#include <string.h>

const ThriftSpec thrift_bool = {.type = THRIFT_BOOL};
const ThriftSpec thrift_byte = {.type = THRIFT_BYTE};
const ThriftSpec thrift_i16 = {.type = THRIFT_I16};
const ThriftSpec thrift_i32 = {.type = THRIFT_I32};
const ThriftSpec thrift_i64 = {.type = THRIFT_I64};
const ThriftSpec thrift_double = {.type = THRIFT_DOUBLE};
const ThriftSpec thrift_text = {.type = THRIFT_STRING};
const ThriftSpec thrift_bytes = {.type = THRIFT_STRING, .base64 = true};
const ThriftSpec thrift_texts = {.type = THRIFT_LIST, .item = &thrift_text};
const ThriftSpec thrift_text_map = {.type = THRIFT_MAP, .key = &thrift_text, .item = &thrift_text};

int thrift_word_value(const ThriftSpec *spec, const char *word)
{
    for (int i = 0; word && spec->words[i]; i++)
        if (strcmp(spec->words[i], word) == 0)
            return i + 1;
    return 0;
}

static bool has_text_keys(const ThriftSpec *map)
{
    return map->key->type == THRIFT_STRING && !map->key->base64;
}

static bool encode_integer(GString *out, const ThriftSpec *spec, const json_t *value, GError **error)
{
    const char *text = json_string_value(value);
    gint64 number = json_integer_value(value);
    gint64 max = spec->type == THRIFT_I64   ? G_MAXINT64
                 : spec->type == THRIFT_I32 ? G_MAXINT32
                 : spec->type == THRIFT_I16 ? G_MAXINT16
                                            : G_MAXINT8;

    if (spec->words) {
        number = value ? thrift_word_value(spec, text) : 1;
        if (number == 0) {
            g_autofree char *words = g_strjoinv(", ", (char **)spec->words);
            return error_fail(error, EINVAL, "it must be one of %s", words);
        }
    } else if (value && !json_is_integer(value) && !(spec->time && text && timestamp_parse(text, &number))) {
        return error_fail(error, EINVAL, "it must be a whole number");
    }
    if (number > max || number < -max - 1)
        return error_fail(error, EINVAL, "%" G_GINT64_FORMAT " is out of range", number);
    thrift_put_integer(out, spec->type, number);
    return true;
}

static bool encode_string(GString *out, const ThriftSpec *spec, const json_t *value, GError **error)
{
    if (value && !json_is_string(value))
        return error_fail(error, EINVAL, "it must be text");
    gsize length = json_string_length(value);
    g_autofree guchar *bytes =
        spec->base64 && value ? g_base64_decode(json_string_value(value), &length) : NULL;
    thrift_put_string(out, bytes ? (const char *)bytes : json_string_value(value), length);
    return true;
}

static bool encode_struct(GString *out, const ThriftSpec *spec, const json_t *value, GError **error)
{
    for (const ThriftMember *member = spec->members; member && member->name; member++) {
        const json_t *part = json_object_get(value, member->name);
        if (json_is_null(part))
            part = NULL;
        if (!part && !member->always)
            continue;
        thrift_put_field(out, member->id, member->spec->type);
        if (!thrift_encode(out, member->spec, part, error))
            return error_prefix(error, "%s: ", member->name);
    }
    thrift_put_stop(out);
    return true;
}

static bool encode_map(GString *out, const ThriftSpec *spec, const json_t *value, GError **error)
{
    const char *key;
    json_t *part;
    size_t index;

    thrift_put_map(out, spec->key->type, spec->item->type, json_object_size(value) + json_array_size(value));
    json_object_foreach ((json_t *)value, key, part) {
        thrift_put_string(out, key, strlen(key));
        if (!thrift_encode(out, spec->item, part, error))
            return false;
    }
    json_array_foreach (value, index, part)
        if (!thrift_encode(out, spec->key, json_array_get(part, 0), error) ||
            !thrift_encode(out, spec->item, json_array_get(part, 1), error))
            return false;
    return true;
}

static bool encode_list(GString *out, const ThriftSpec *spec, const json_t *value, GError **error)
{
    json_t *item;
    size_t index;

    thrift_put_list(out, spec->item->type, json_array_size(value));
    json_array_foreach (value, index, item)
        if (!thrift_encode(out, spec->item, item, error))
            return false;
    return true;
}

bool thrift_encode(GString *out, const ThriftSpec *spec, const json_t *value, GError **error)
{
    switch (spec->type) {
    case THRIFT_BOOL:
        thrift_put_integer(out, THRIFT_BOOL, json_is_true(value));
        return true;
    case THRIFT_DOUBLE:
        thrift_put_double(out, json_number_value(value));
        return true;
    case THRIFT_STRING:
        return encode_string(out, spec, value, error);
    case THRIFT_STRUCT:
        return encode_struct(out, spec, value, error);
    case THRIFT_MAP:
        return encode_map(out, spec, value, error);
    case THRIFT_SET:
    case THRIFT_LIST:
        return encode_list(out, spec, value, error);
    default:
        return encode_integer(out, spec, value, error);
    }
}

static json_t *decode_integer(ThriftReader *reader, const ThriftSpec *spec)
{
    gint64 number = thrift_read_integer(reader, spec->type);
    if (!spec->words)
        return json_integer(number);
    bool known = number >= 1 && number <= g_strv_length((char **)spec->words);
    return known ? json_string(spec->words[number - 1]) : json_null();
}

static json_t *decode_string(ThriftReader *reader, const ThriftSpec *spec)
{
    Span span = thrift_read_string(reader);
    g_autofree char *encoded = spec->base64 ? g_base64_encode((const guchar *)span.start, span.length) : NULL;
    json_t *text = encoded ? json_string(encoded) : json_stringn(span.start, span.length);
    if (!text)
        thrift_reject(reader, "text is not UTF-8");
    return text;
}

static json_t *decode_struct(ThriftReader *reader, const ThriftSpec *spec)
{
    json_t *object = json_object();
    for (ThriftField field; thrift_read_field(reader, &field);) {
        const ThriftMember *member = spec->members;
        while (member && member->name && !thrift_field_is(field, member->id, member->spec->type))
            member++;
        if (member && member->name)
            json_object_set_new_nocheck(object, member->name, thrift_decode(reader, member->spec));
        else
            thrift_skip(reader, field.type);
    }
    return object;
}

static json_t *decode_map(ThriftReader *reader, const ThriftSpec *spec)
{
    json_t *map = has_text_keys(spec) ? json_object() : json_array();
    size_t left = thrift_read_map(reader, spec->key->type, spec->item->type);

    for (; left > 0 && !reader->failure; left--) {
        g_autoptr(json_t) key = thrift_decode(reader, spec->key);
        g_autoptr(json_t) item = thrift_decode(reader, spec->item);
        if (item && has_text_keys(spec))
            json_object_setn(map, json_string_value(key), json_string_length(key), item);
        else if (item)
            json_array_append_new(map, json_pack("[OO]", key, item));
    }
    return map;
}

static json_t *decode_list(ThriftReader *reader, const ThriftSpec *spec)
{
    json_t *list = json_array();
    for (size_t left = thrift_read_list(reader, spec->item->type); left > 0 && !reader->failure; left--)
        json_array_append_new(list, thrift_decode(reader, spec->item));
    return list;
}

static json_t *decode(ThriftReader *reader, const ThriftSpec *spec)
{
    switch (spec->type) {
    case THRIFT_BOOL:
        return json_boolean(thrift_read_integer(reader, THRIFT_BOOL));
    case THRIFT_DOUBLE: {
        double number = thrift_read_double(reader);
        return isfinite(number) ? json_real(number) : json_null();
    }
    case THRIFT_STRING:
        return decode_string(reader, spec);
    case THRIFT_STRUCT:
        return decode_struct(reader, spec);
    case THRIFT_MAP:
        return decode_map(reader, spec);
    case THRIFT_SET:
    case THRIFT_LIST:
        return decode_list(reader, spec);
    default:
        return decode_integer(reader, spec);
    }
}

json_t *thrift_decode(ThriftReader *reader, const ThriftSpec *spec)
{
    g_autoptr(json_t) value = decode(reader, spec);
    return reader->failure ? NULL : g_steal_pointer(&value);
}
