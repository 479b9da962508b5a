#include "backends/wire/thrift.h"

#include <string.h>

bool thrift_reader_finish(ThriftReader *reader, GError **error)
{
    if (!reader->failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&reader->failure));
    return false;
}

void thrift_reject(ThriftReader *reader, const char *why)
{
    if (!reader->failure)
        error_set(&reader->failure, EPROTO, "cannot read a Thrift message: %s", why);
}

static void flush_copy(ThriftReader *reader)
{
    if (!reader->copy)
        return;
    g_string_append_len(reader->copy, reader->copy_from, reader->at - reader->copy_from);
    if (reader->copy->len > THRIFT_MAX_BYTES)
        thrift_reject(reader, "it is larger than 128 MB");
}

static void refill(ThriftReader *reader, size_t need)
{
    if (!reader->refill)
        thrift_reject(reader, "it ends early");
    if (reader->failure)
        return;
    flush_copy(reader);
    if (!reader->failure)
        reader->refill(reader, need);
    reader->copy_from = reader->at;
}

/* NULL after a failure. */
static inline const char *take(ThriftReader *reader, size_t length)
{
    if (G_UNLIKELY((size_t)(reader->end - reader->at) < length))
        refill(reader, length);
    if (G_UNLIKELY(reader->failure))
        return NULL;
    reader->at += length;
    return reader->at - length;
}

/* 0 unless every value of the type has one size. */
static inline size_t fixed_size(ThriftType type)
{
    switch (type) {
    case THRIFT_BOOL:
    case THRIFT_BYTE:
        return 1;
    case THRIFT_I16:
        return 2;
    case THRIFT_I32:
        return 4;
    case THRIFT_I64:
    case THRIFT_DOUBLE:
        return 8;
    default:
        return 0;
    }
}

static inline gint64 read_signed(ThriftReader *reader, size_t size)
{
    const char *bytes = take(reader, size);
    if (!bytes)
        return 0;
    guint64 value = bytes[0] & 0x80 ? G_MAXUINT64 : 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | (guint8)bytes[i];
    return (gint64)value;
}

static inline ThriftType read_type(ThriftReader *reader)
{
    return (ThriftType)(read_signed(reader, 1) & 0xFF);
}

static inline size_t read_size(ThriftReader *reader)
{
    gint64 size = read_signed(reader, 4);
    if (size >= 0 && size <= THRIFT_MAX_BYTES)
        return (size_t)size;
    thrift_reject(reader, "a size is negative or above 128 MB");
    return 0;
}

gint64 thrift_read_integer(ThriftReader *reader, ThriftType type)
{
    g_assert(fixed_size(type) > 0);
    return read_signed(reader, fixed_size(type));
}

double thrift_read_double(ThriftReader *reader)
{
    gint64 bits = read_signed(reader, 8);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

Span thrift_read_string(ThriftReader *reader)
{
    size_t length = read_size(reader);
    const char *start = take(reader, length);
    return start ? (Span){start, length} : (Span){"", 0};
}

bool thrift_read_field(ThriftReader *reader, ThriftField *field)
{
    field->type = read_type(reader);
    if (field->type == THRIFT_STOP)
        return false;
    field->id = (int)read_signed(reader, 2);
    return !reader->failure;
}

bool thrift_find_field(ThriftReader *reader, int id, ThriftType type)
{
    for (ThriftField field; thrift_read_field(reader, &field); thrift_skip(reader, field.type))
        if (thrift_field_is(field, id, type))
            return true;
    return false;
}

static size_t read_count(ThriftReader *reader, bool types_match)
{
    size_t count = read_size(reader);
    if (count == 0 || types_match)
        return count;
    thrift_reject(reader, "a list or map holds another type than expected");
    return 0;
}

size_t thrift_read_list(ThriftReader *reader, ThriftType item)
{
    return read_count(reader, read_type(reader) == item);
}

size_t thrift_read_map(ThriftReader *reader, ThriftType key, ThriftType value)
{
    ThriftType seen_key = read_type(reader);
    ThriftType seen_value = read_type(reader);
    return read_count(reader, seen_key == key && seen_value == value);
}

static void skip(ThriftReader *reader, ThriftType type, int depth)
{
    if (fixed_size(type)) {
        take(reader, fixed_size(type));
    } else if (type == THRIFT_STRING) {
        take(reader, read_size(reader));
    } else if (depth >= THRIFT_MAX_DEPTH) {
        thrift_reject(reader, "it nests deeper than 64 levels");
    } else if (type == THRIFT_STRUCT) {
        for (ThriftField field; thrift_read_field(reader, &field);)
            skip(reader, field.type, depth + 1);
    } else if (type == THRIFT_MAP || type == THRIFT_SET || type == THRIFT_LIST) {
        ThriftType key = type == THRIFT_MAP ? read_type(reader) : THRIFT_STOP;
        ThriftType item = read_type(reader);
        for (size_t left = read_size(reader); left > 0 && !reader->failure; left--) {
            if (type == THRIFT_MAP)
                skip(reader, key, depth + 1);
            skip(reader, item, depth + 1);
        }
    } else {
        thrift_reject(reader, "it has a type that Thrift lacks");
    }
}

void thrift_skip(ThriftReader *reader, ThriftType type)
{
    skip(reader, type, 0);
}

void thrift_copy(ThriftReader *reader, ThriftType type, GString *out)
{
    reader->copy = out;
    reader->copy_from = reader->at;
    skip(reader, type, 0);
    flush_copy(reader);
    reader->copy = NULL;
}

void thrift_put_integer(GString *out, ThriftType type, gint64 value)
{
    guint64 bytes = GUINT64_TO_BE((guint64)value);
    size_t size = fixed_size(type);
    g_string_append_len(out, (const char *)&bytes + sizeof bytes - size, (gssize)size);
}

void thrift_put_double(GString *out, double value)
{
    gint64 bits;
    memcpy(&bits, &value, sizeof bits);
    thrift_put_integer(out, THRIFT_I64, bits);
}

void thrift_put_string(GString *out, const void *bytes, size_t length)
{
    thrift_put_integer(out, THRIFT_I32, (gint64)length);
    g_string_append_len(out, bytes, (gssize)length);
}

void thrift_put_field(GString *out, int id, ThriftType type)
{
    thrift_put_integer(out, THRIFT_BYTE, type);
    thrift_put_integer(out, THRIFT_I16, id);
}

void thrift_put_stop(GString *out)
{
    thrift_put_integer(out, THRIFT_BYTE, THRIFT_STOP);
}

void thrift_put_list(GString *out, ThriftType item, size_t count)
{
    thrift_put_integer(out, THRIFT_BYTE, item);
    thrift_put_integer(out, THRIFT_I32, (gint64)count);
}

void thrift_put_map(GString *out, ThriftType key, ThriftType value, size_t count)
{
    thrift_put_integer(out, THRIFT_BYTE, key);
    thrift_put_list(out, value, count);
}
