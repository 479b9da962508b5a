#include "backends/formats/avro.h"
#include "backends/model/decimal.h"
#include "backends/model/row_json.h"

enum { NANOSECONDS = 1000000000 };

Span avro_read_fixed(AvroInput *input, size_t length)
{
    if (input->failed || length > input->rest.length) {
        input->failed = true;
        return span_of("");
    }
    Span bytes = {input->rest.start, length};
    input->rest = (Span){bytes.start + length, input->rest.length - length};
    return bytes;
}

gint64 avro_read_long(AvroInput *input)
{
    guint64 bits = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        guint8 byte = (guint8)*avro_read_fixed(input, 1).start;
        bits |= (guint64)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return (gint64)(bits >> 1 ^ -(bits & 1));
    }
    input->failed = true;
    return 0;
}

Span avro_read_bytes(AvroInput *input)
{
    return avro_read_fixed(input, (size_t)avro_read_long(input));
}

gint64 avro_read_count(AvroInput *input)
{
    gint64 count = avro_read_long(input);
    if (count < 0)
        avro_read_long(input);
    input->failed |= count == G_MININT64;
    return input->failed ? 0 : ABS(count);
}

static void put_number(GString *out, Span key, const AvroType *type, gint64 number, GTimeZone *zone)
{
    Instant instant = {CLAMP(number, G_MININT32, G_MAXINT32) * SECONDS_PER_DAY, 0};
    if (type->column == HIVE_TIMESTAMP) {
        gint64 unit = type->per_second, fraction = number % unit;
        instant = (Instant){number / unit - (fraction < 0),
                            (gint32)((fraction + unit) % unit * (NANOSECONDS / unit))};
        if (zone && !type->is_local)
            instant.seconds += g_time_zone_get_offset(
                zone, g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, instant.seconds));
    }
    if (type->column != HIVE_TIMESTAMP && type->column != HIVE_DATE)
        row_put_int64(out, key, number);
    else if (instant_is_printable(instant))
        row_put_instant(out, key, instant);
    else
        row_put_null(out, key);
}

static void put_bytes(GString *out, Span key, const AvroType *type, Span bytes)
{
    g_autofree char *digits = type->column == HIVE_DECIMAL ? decimal_to_text((const guint8 *)bytes.start,
                                                                             bytes.length, type->scale, NULL)
                                                           : NULL;
    if (digits)
        row_put_text(out, key, span_of(digits));
    else if (type->column == HIVE_STRING)
        row_put_text(out, key, bytes);
    else
        row_put_binary(out, key, BSON_SUBTYPE_BINARY, bytes);
}

static void read_value(AvroInput *input, const AvroType *type, Span key, GString *out);

static void read_items(AvroInput *input, const AvroType *type, Span key, GString *out)
{
    size_t start = (type->kind == AVRO_MAP ? row_open_document : row_open_array)(out, key), index = 0;
    IndexKey room;
    for (gint64 count; (count = avro_read_count(input)) > 0;)
        for (; count > 0 && !input->failed; count--) {
            Span name = type->kind == AVRO_MAP ? avro_read_bytes(input) : row_index_key(&room, index++);
            input->failed |= out->len > ROW_MAX_BYTES || !g_utf8_validate_len(name.start, name.length, NULL);
            if (!input->failed)
                read_value(input, avro_child(type, 0), name, out);
        }
    row_close(out, start);
}

/* The branch that follows, or NULL; and how many before it are not null. */
static const AvroType *read_branch(AvroInput *input, const AvroType *type, size_t *tag)
{
    guint64 index = (guint64)avro_read_long(input);
    input->failed |= index >= type->children->len;
    *tag = 0;
    for (size_t i = 0; !input->failed && i < index; i++)
        *tag += avro_child(type, i)->kind != AVRO_NULL;
    return input->failed ? NULL : avro_child(type, index);
}

static void read_union(AvroInput *input, const AvroType *type, Span key, GString *out)
{
    size_t tag;
    IndexKey room;
    const AvroType *branch = read_branch(input, type, &tag);
    if (branch && (type->column != HIVE_UNION || branch->kind == AVRO_NULL)) {
        read_value(input, branch, key, out);
    } else if (branch) {
        size_t start = row_open_document(out, key);
        read_value(input, branch, row_index_key(&room, tag), out);
        row_close(out, start);
    }
}

static void read_real(AvroInput *input, const AvroType *type, Span key, GString *out)
{
    Span bytes = avro_read_fixed(input, type->kind == AVRO_FLOAT ? sizeof(float) : sizeof(double));
    if (bytes.length == sizeof(double)) {
        row_put_cell(out, key, &(Cell){.type = BSON_TYPE_DOUBLE, .value = bytes});
    } else if (bytes.length) {
        gint32 bits = row_read_int32(bytes.start);
        float number;
        memcpy(&number, &bits, sizeof number);
        row_put_double(out, key, number);
    }
}

static void read_value(AvroInput *input, const AvroType *type, Span key, GString *out)
{
    const char *symbol;
    switch (type->kind) {
    case AVRO_NULL:
        row_put_null(out, key);
        break;
    case AVRO_BOOLEAN:
        row_put_boolean(out, key, *avro_read_fixed(input, 1).start);
        break;
    case AVRO_INT:
    case AVRO_LONG:
        put_number(out, key, type, avro_read_long(input), input->zone);
        break;
    case AVRO_FLOAT:
    case AVRO_DOUBLE:
        read_real(input, type, key, out);
        break;
    case AVRO_STRING:
        row_put_text(out, key, avro_read_bytes(input));
        break;
    case AVRO_BYTES:
    case AVRO_FIXED:
        put_bytes(out, key, type,
                  type->kind == AVRO_FIXED ? avro_read_fixed(input, type->size) : avro_read_bytes(input));
        break;
    case AVRO_ENUM:
        symbol = json_string_value(json_array_get(type->symbols, (size_t)avro_read_long(input)));
        input->failed |= !symbol;
        row_put_text(out, key, span_of(symbol ? symbol : ""));
        break;
    case AVRO_ARRAY:
    case AVRO_MAP:
        read_items(input, type, key, out);
        break;
    case AVRO_RECORD:
        row_put_key(out, BSON_TYPE_DOCUMENT, key);
        avro_read_record(input, type, out);
        break;
    case AVRO_UNION:
        read_union(input, type, key, out);
    }
}

void avro_read_record(AvroInput *input, const AvroType *type, GString *out)
{
    size_t tag;
    if (type->kind == AVRO_UNION && !(type = read_branch(input, type, &tag)))
        return;
    size_t start = row_open(out);
    for (guint i = 0; i < type->children->len; i++)
        read_value(input, avro_child(type, i), span_of(avro_child(type, i)->name), out);
    if (type->defaults)
        row_append(out, type->defaults->str, type->defaults->len);
    row_close(out, start);
}

/* A default is JSON for the first branch of a union, with bytes as the characters of those numbers. */
static void put_default(GString *out, Span key, const AvroType *type, const json_t *value)
{
    IndexKey room;
    if (type->kind == AVRO_UNION && type->children->len && !json_is_null(value)) {
        size_t start = type->column == HIVE_UNION ? row_open_document(out, key) : 0;
        put_default(out, start ? row_index_key(&room, 0) : key, avro_child(type, 0), value);
        if (start)
            row_close(out, start);
    } else if (json_is_integer(value)) {
        put_number(out, key, type, json_integer_value(value), NULL);
    } else if (json_is_string(value) && (type->kind == AVRO_BYTES || type->kind == AVRO_FIXED)) {
        size_t length = 0;
        g_autofree char *bytes = g_convert(json_string_value(value), (gssize)json_string_length(value),
                                           "ISO-8859-1", "UTF-8", NULL, &length, NULL);
        put_bytes(out, key, type, bytes ? (Span){bytes, length} : span_of(""));
    } else {
        g_autoptr(GString) text = g_string_new(NULL);
        json_append(text, value, JSON_ENCODE_ANY);
        row_json_read_cell(span_of_string(text), ROW_JSON_TYPED, key, out, NULL);
    }
}

static AvroType *find_field(const AvroType *record, const char *name)
{
    for (guint i = 0; name && i < record->children->len; i++)
        if (g_ascii_strcasecmp(avro_child(record, i)->name, name) == 0)
            return avro_child(record, i);
    return NULL;
}

static void resolve_field(AvroType *record, const AvroType *wanted)
{
    const json_t *aliases = json_object_get(wanted->field, "aliases");
    const json_t *fallback = json_object_get(wanted->field, "default");
    AvroType *found = find_field(record, wanted->name);
    for (size_t i = 0; !found && i < json_array_size(aliases); i++)
        found = find_field(record, json_string_value(json_array_get(aliases, i)));
    if (found) {
        json_decref(found->field);
        found->field = json_incref(wanted->field);
        found->name = wanted->name;
        avro_type_resolve(found, wanted);
    } else if (fallback) {
        record->defaults = record->defaults ? record->defaults : g_string_new(NULL);
        put_default(record->defaults, span_of(wanted->name), wanted, fallback);
    }
}

void avro_type_resolve(AvroType *writer, const AvroType *reader)
{
    size_t index;
    if (writer->kind == AVRO_UNION && writer->column != HIVE_UNION)
        writer = avro_branch(writer, 0, &index);
    if (reader->kind == AVRO_UNION && reader->column != HIVE_UNION)
        reader = avro_branch(reader, 0, &index);
    if (!writer || !reader)
        return;
    if (writer->column == HIVE_BINARY && reader->kind == AVRO_STRING)
        writer->column = HIVE_STRING;
    /* The reader's logical type says what a bare number or bytes mean. */
    if (writer->kind == reader->kind &&
        (writer->column == HIVE_INT || writer->column == HIVE_BIGINT || writer->column == HIVE_BINARY)) {
        writer->column = reader->column;
        writer->per_second = reader->per_second;
        writer->scale = reader->scale;
    }
    if (writer->kind == AVRO_STRING && reader->kind == AVRO_BYTES) {
        writer->kind = AVRO_BYTES;
        writer->column = HIVE_BINARY;
    }
    for (guint i = 0; writer->kind == reader->kind && i < reader->children->len; i++)
        if (reader->kind == AVRO_RECORD)
            resolve_field(writer, avro_child(reader, i));
        else if (i < writer->children->len)
            avro_type_resolve(avro_child(writer, i), avro_child(reader, i));
}
