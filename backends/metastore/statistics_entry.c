#include "backends/metastore/statistics_entry.h"

#include "backends/model/decimal.h"

#define COUNT(id, name) THRIFT_ALWAYS(id, name, thrift_i64)
#define SKETCH(id) THRIFT_FIELD(id, "bitVectors", thrift_bytes)
#define LENGTHS COUNT(1, "maxLength"), THRIFT_ALWAYS(2, "averageLength", thrift_double), COUNT(3, "numNulls")
#define RANGE(low, high, spec)                                                                      \
    THRIFT_STRUCT_OF(THRIFT_FIELD(1, low, spec), THRIFT_FIELD(2, high, spec), COUNT(3, "numNulls"), \
                     COUNT(4, "numDistinct"), SKETCH(5), THRIFT_FIELD(6, "histogram", thrift_bytes))

/* A date's days and a timestamp's seconds. */
static const ThriftSpec moment = {THRIFT_MEMBERS(COUNT(1, "number"))};
static const ThriftSpec decimal = {
    THRIFT_MEMBERS(THRIFT_ALWAYS(1, "unscaled", thrift_bytes), THRIFT_ALWAYS(3, "scale", thrift_i16))};

/* A union, whose members are named as a record's kinds are. */
static const ThriftSpec data = {THRIFT_MEMBERS(
    THRIFT_FIELD(1, "boolean",
                 THRIFT_STRUCT_OF(COUNT(1, "numTrues"), COUNT(2, "numFalses"), COUNT(3, "numNulls"))),
    THRIFT_FIELD(2, "long", RANGE("longLow", "longHigh", thrift_i64)),
    THRIFT_FIELD(3, "double", RANGE("doubleLow", "doubleHigh", thrift_double)),
    THRIFT_FIELD(4, "string", THRIFT_STRUCT_OF(LENGTHS, COUNT(4, "numDistinct"), SKETCH(5))),
    THRIFT_FIELD(5, "binary", THRIFT_STRUCT_OF(LENGTHS)),
    THRIFT_FIELD(6, "decimal", RANGE("decimalLow", "decimalHigh", decimal)),
    THRIFT_FIELD(7, "date", RANGE("longLow", "longHigh", moment)),
    THRIFT_FIELD(8, "timestamp", RANGE("longLow", "longHigh", moment)))};

const ThriftSpec statistics_entry_spec = {THRIFT_MEMBERS(THRIFT_ALWAYS(1, "column", thrift_text),
                                                         THRIFT_ALWAYS(2, "type", thrift_text),
                                                         THRIFT_ALWAYS(3, "data", data))};

static const char *const bounds[] = {"longLow", "longHigh", "decimalLow", "decimalHigh"};

static json_t *decimal_to_wire(const char *text, GError **error)
{
    int scale = 0;
    g_autoptr(GByteArray) unscaled = decimal_from_text(text, &scale, error);
    g_autofree char *encoded = unscaled ? g_base64_encode(unscaled->data, unscaled->len) : NULL;
    return encoded ? json_pack("{sssi}", "unscaled", encoded, "scale", scale) : NULL;
}

static json_t *decimal_from_wire(const json_t *wire)
{
    const char *encoded = json_get_text(wire, "unscaled");
    gsize length = 0;
    g_autofree guchar *unscaled = g_base64_decode(encoded ? encoded : "", &length);
    g_autofree char *text = decimal_to_text(unscaled, length, (int)json_get_integer(wire, "scale"), NULL);
    return text ? json_string(text) : NULL;
}

json_t *statistics_entry_to_wire(const json_t *entry, GError **error)
{
    const char *kind = json_get_text(entry, "kind");
    g_autoptr(json_t) fields = json_copy((json_t *)entry);

    for (size_t i = 0; i < G_N_ELEMENTS(bounds); i++) {
        json_t *bound = json_object_get(entry, bounds[i]);
        if (!bound || g_str_equal(kind, "long"))
            continue;
        json_t *wrapped = json_is_string(bound) ? decimal_to_wire(json_string_value(bound), error)
                                                : json_pack("{sO}", "number", bound);
        if (json_object_set_new(fields, bounds[i], wrapped) != 0)
            return NULL;
    }
    return json_pack("{sssss{sO}}", "column", json_get_text(entry, "column"), "type",
                     json_get_text(entry, "type"), "data", kind, fields);
}

json_t *statistics_entry_from_wire(const json_t *wire)
{
    void *member = json_object_iter(json_object_get(wire, "data"));
    if (!member)
        return NULL;

    g_autoptr(json_t) entry = json_copy(json_object_iter_value(member));
    json_set_text(entry, "kind", json_object_iter_key(member));
    json_set_text(entry, "column", json_get_text(wire, "column"));
    json_set_text(entry, "type", json_get_text(wire, "type"));
    for (size_t i = 0; i < G_N_ELEMENTS(bounds); i++) {
        json_t *bound = json_object_get(entry, bounds[i]);
        json_t *number = json_object_get(bound, "number");
        if (json_is_object(bound) &&
            json_object_set_new(entry, bounds[i], number ? json_incref(number) : decimal_from_wire(bound)) !=
                0)
            return NULL;
    }
    /* The server stores the bare mark "HL" where there is no sketch. */
    if (g_strcmp0(json_get_text(entry, "bitVectors"), "SEw=") == 0)
        json_object_del(entry, "bitVectors");
    return g_steal_pointer(&entry);
}
