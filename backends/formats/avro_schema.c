#include "backends/formats/avro.h"

enum { MAX_TYPES = 100000, MAX_DECIMAL_DIGITS = 38 };

static const struct {
    const char *name;
    HiveKind column;
} kinds[] = {
    [AVRO_NULL] = {"null", HIVE_VOID},       [AVRO_BOOLEAN] = {"boolean", HIVE_BOOLEAN},
    [AVRO_INT] = {"int", HIVE_INT},          [AVRO_LONG] = {"long", HIVE_BIGINT},
    [AVRO_FLOAT] = {"float", HIVE_FLOAT},    [AVRO_DOUBLE] = {"double", HIVE_DOUBLE},
    [AVRO_BYTES] = {"bytes", HIVE_BINARY},   [AVRO_STRING] = {"string", HIVE_STRING},
    [AVRO_FIXED] = {"fixed", HIVE_BINARY},   [AVRO_ENUM] = {"enum", HIVE_STRING},
    [AVRO_ARRAY] = {"array", HIVE_ARRAY},    [AVRO_MAP] = {"map", HIVE_MAP},
    [AVRO_RECORD] = {"record", HIVE_STRUCT},
};

void avro_type_free(AvroType *type)
{
    if (!type)
        return;
    g_ptr_array_unref(type->children);
    json_decref(type->symbols);
    json_decref(type->field);
    if (type->defaults)
        g_string_free(type->defaults, TRUE);
    g_free(type);
}

typedef struct Parser {
    json_t *named; /* definitions by their full names */
    size_t types;
    int depth;
    GError **error;
} Parser;

static bool parse_into(Parser *parser, json_t *schema, const char *space, AvroType *type);

static AvroType *new_type(void)
{
    AvroType *type = g_new0(AvroType, 1);
    type->children = g_ptr_array_new_with_free_func((GDestroyNotify)avro_type_free);
    return type;
}

static bool malformed(const Parser *parser, const char *what)
{
    return error_fail(parser->error, EINVAL, "the Avro schema has %s", what);
}

static bool add_child(Parser *parser, AvroType *parent, json_t *schema, json_t *field, const char *space)
{
    AvroType *child = new_type();
    g_ptr_array_add(parent->children, child);
    child->field = json_incref(field);
    child->name = json_get_text(field, "name");
    if (field && !child->name)
        return malformed(parser, "a field without a name");
    if (++parser->types > MAX_TYPES || ++parser->depth > HIVE_TYPE_MAX_DEPTH)
        return malformed(parser, "a type that contains itself, or is too deep or too large for Hive");
    bool sound = parse_into(parser, schema, space, child);
    parser->depth--;
    return sound;
}

static bool parse_union(Parser *parser, const json_t *branches, const char *space, AvroType *type)
{
    type->kind = AVRO_UNION;
    for (size_t i = 0; i < json_array_size(branches); i++)
        if (!add_child(parser, type, json_array_get(branches, i), NULL, space))
            return false;
    size_t index;
    const AvroType *first = avro_branch(type, 0, &index);
    type->column = !first ? HIVE_VOID : avro_branch(type, 1, &index) ? HIVE_UNION : first->column;
    for (guint i = 0; i < type->children->len; i++)
        if (avro_child(type, i)->kind == AVRO_UNION)
            return malformed(parser, "a union directly in a union");
    return true;
}

static char *full_name(const char *name, const char *space)
{
    return strchr(name, '.') || !*space ? g_strdup(name) : g_strjoin(".", space, name, NULL);
}

static char *space_of(const char *name)
{
    const char *dot = strrchr(name, '.');
    return g_strndup(name, dot ? (gsize)(dot - name) : 0);
}

static bool parse_reference(Parser *parser, const char *name, const char *space, AvroType *type)
{
    g_autofree char *full = full_name(name, space);
    const char *found = json_object_get(parser->named, full) ? full : name;
    g_autofree char *own_space = space_of(found);
    json_t *definition = json_object_get(parser->named, found);
    return definition ? parse_into(parser, definition, own_space, type)
                      : error_fail(parser->error, EINVAL, "the Avro schema has the unknown type '%s'", name);
}

static bool parse_named(Parser *parser, json_t *schema, const char *space, AvroType *type)
{
    const char *name = json_get_text(schema, "name"), *own = json_get_text(schema, "namespace");
    const json_t *fields = type->kind == AVRO_RECORD ? json_object_get(schema, "fields") : NULL;
    if (!name)
        return malformed(parser, "a record, enum or fixed without a name");
    g_autofree char *full = full_name(name, own ? own : space);
    g_autofree char *inner = space_of(full);
    json_object_set(parser->named, full, schema);
    type->size = (size_t)json_get_integer(schema, "size");
    type->symbols = json_incref(json_object_get(schema, "symbols"));
    for (size_t i = 0; i < json_array_size(fields); i++) {
        json_t *field = json_array_get(fields, i);
        if (!add_child(parser, type, json_object_get(field, "type"), field, inner))
            return false;
    }
    return type->size <= ROW_MAX_BYTES || malformed(parser, "a fixed of an impossible size");
}

/* As the specification says, a logical type that is unknown or wrong is ignored. */
static void parse_logical(const json_t *schema, const char *logical, AvroType *type)
{
    gint64 precision = json_get_integer(schema, "precision"), scale = json_get_integer(schema, "scale");
    gint64 length = json_get_integer(schema, "maxLength");
    type->is_local = g_str_has_prefix(logical, "local-");
    const char *time = logical + (type->is_local ? strlen("local-") : 0);
    type->per_second = g_str_equal(time, "timestamp-millis")   ? 1000
                       : g_str_equal(time, "timestamp-micros") ? 1000000
                       : g_str_equal(time, "timestamp-nanos")  ? 1000000000
                                                               : 0;
    if (type->kind == AVRO_LONG && type->per_second) {
        type->column = HIVE_TIMESTAMP;
    } else if (type->kind == AVRO_INT && g_str_equal(logical, "date")) {
        type->column = HIVE_DATE;
    } else if (type->column == HIVE_BINARY && g_str_equal(logical, "decimal") && precision > 0 &&
               precision <= MAX_DECIMAL_DIGITS && scale >= 0 && scale <= precision) {
        type->column = HIVE_DECIMAL;
        type->precision = (int)precision;
        type->scale = (int)scale;
    } else if (type->kind == AVRO_STRING && length > 0 && length <= G_MAXUINT16 &&
               (g_str_equal(logical, "char") || g_str_equal(logical, "varchar"))) {
        type->column = *logical == 'c' ? HIVE_CHAR : HIVE_VARCHAR;
        type->precision = (int)length;
    }
}

static bool parse_into(Parser *parser, json_t *schema, const char *space, AvroType *type)
{
    if (json_is_array(schema))
        return parse_union(parser, schema, space, type);
    const char *name = json_is_string(schema) ? json_string_value(schema) : json_get_text(schema, "type");
    if (!name)
        return malformed(parser, "a field, array or map without a type");
    size_t kind = 0;
    while (kind < G_N_ELEMENTS(kinds) && !g_str_equal(kinds[kind].name, name))
        kind++;
    if (kind == G_N_ELEMENTS(kinds))
        return parse_reference(parser, name, space, type);
    type->kind = (AvroKind)kind;
    type->column = kinds[kind].column;
    const char *logical = json_get_text(schema, "logicalType");
    if (logical)
        parse_logical(schema, logical, type);
    if (kind == AVRO_ARRAY || kind == AVRO_MAP)
        return add_child(parser, type, json_object_get(schema, kind == AVRO_MAP ? "values" : "items"), NULL,
                         space);
    return kind < AVRO_FIXED || parse_named(parser, schema, space, type);
}

AvroType *avro_type_parse(Span text, GError **error)
{
    json_error_t fault;
    g_autoptr(json_t) schema = json_loadb(text.start, text.length, JSON_DECODE_ANY | JSON_ALLOW_NUL, &fault);
    g_autoptr(json_t) named = json_object();
    g_autoptr(AvroType) type = new_type();
    Parser parser = {.named = named, .error = error};
    size_t index;
    if (!schema) {
        error_set(error, EINVAL, "the Avro schema is not JSON (line %d, column %d)", fault.line,
                  fault.column);
        return NULL;
    }
    if (!parse_into(&parser, schema, "", type))
        return NULL;
    if (type->kind == AVRO_RECORD || (type->column == HIVE_STRUCT && avro_branch(type, 0, &index)))
        return g_steal_pointer(&type);
    malformed(&parser, "no record at its top");
    return NULL;
}

AvroType *avro_branch(const AvroType *type, size_t tag, size_t *index)
{
    for (*index = 0; *index < type->children->len; ++*index)
        if (avro_child(type, *index)->kind != AVRO_NULL && tag-- == 0)
            return avro_child(type, *index);
    return NULL;
}

HiveType *avro_type_to_hive(const AvroType *type)
{
    size_t index;
    if (type->kind == AVRO_UNION && type->column != HIVE_UNION && type->column != HIVE_VOID)
        return avro_type_to_hive(avro_branch(type, 0, &index));
    HiveType *hive = hive_type_new(type->column);
    hive->precision = type->precision;
    hive->scale = type->scale;
    if (type->kind == AVRO_MAP)
        hive_type_add(hive, NULL, hive_type_new(HIVE_STRING));
    for (guint i = 0; i < type->children->len; i++) {
        const AvroType *child = avro_child(type, i);
        g_autofree char *name = child->name ? g_ascii_strdown(child->name, -1) : NULL;
        if (type->kind != AVRO_UNION || child->kind != AVRO_NULL)
            hive_type_add(hive, name, avro_type_to_hive(child));
    }
    return hive;
}

typedef struct Deriver {
    const char *timestamp_type;
    int records;
    const char *fault; /* what Avro cannot hold, once it is found */
} Deriver;

static json_t *derive_nullable(Deriver *deriver, const HiveType *type);

static json_t *derive_record(Deriver *deriver, const HiveType *type)
{
    g_autofree char *name = g_strdup_printf("record_%d", deriver->records++);
    json_t *fields = json_array();
    for (size_t i = 0; i < type->count; i++) {
        const HiveType *member = type->children[i];
        const char *letters = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_";
        if (g_ascii_isdigit(*member->name) || member->name[strspn(member->name, letters)])
            deriver->fault = "names other than of letters, digits and underscores";
        json_array_append_new(fields, json_pack("{sssosn}", "name", member->name, "type",
                                                derive_nullable(deriver, member), "default"));
    }
    return json_pack("{ssssso}", "type", "record", "name", name, "fields", fields);
}

static json_t *derive(Deriver *deriver, const HiveType *type)
{
    switch (type->kind) {
    case HIVE_TINYINT:
    case HIVE_SMALLINT:
        return json_string("int");
    case HIVE_DECIMAL:
        return json_pack("{sssssisi}", "type", "bytes", "logicalType", "decimal", "precision",
                         type->precision, "scale", type->scale);
    case HIVE_CHAR:
    case HIVE_VARCHAR:
        return json_pack("{sssssi}", "type", "string", "logicalType",
                         type->kind == HIVE_CHAR ? "char" : "varchar", "maxLength", type->precision);
    case HIVE_DATE:
        return json_pack("{ssss}", "type", "int", "logicalType", "date");
    case HIVE_TIMESTAMP:
    case HIVE_TIMESTAMP_LOCAL:
        return json_pack("{ssss}", "type", "long", "logicalType", deriver->timestamp_type);
    case HIVE_ARRAY:
        return json_pack("{ssso}", "type", "array", "items", derive_nullable(deriver, type->children[0]));
    case HIVE_MAP:
        if (type->children[0]->kind != HIVE_STRING)
            deriver->fault = "maps whose keys are not strings";
        return json_pack("{ssso}", "type", "map", "values", derive_nullable(deriver, type->children[1]));
    case HIVE_STRUCT:
        return derive_record(deriver, type);
    default:
        for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
            if (kinds[i].column == type->kind && i != AVRO_NULL)
                return json_string(kinds[i].name);
        deriver->fault = "a union or void directly in a union";
        return json_null();
    }
}

static json_t *derive_nullable(Deriver *deriver, const HiveType *type)
{
    json_t *branches = json_pack("[s]", "null");
    if (type->kind != HIVE_UNION && type->kind != HIVE_VOID)
        json_array_append_new(branches, derive(deriver, type));
    for (size_t i = 0; type->kind == HIVE_UNION && i < type->count; i++)
        json_array_append_new(branches, derive(deriver, type->children[i]));
    if (type->kind == HIVE_UNION && type->count < 2)
        deriver->fault = "unions of one type";
    return branches;
}

char *avro_schema_of(const HiveType *columns, const char *timestamp_type, GError **error)
{
    Deriver deriver = {.timestamp_type = timestamp_type};
    g_autoptr(json_t) schema = derive_record(&deriver, columns);
    if (deriver.fault) {
        error_set(error, EINVAL, "Avro cannot hold the table's columns: it has no %s", deriver.fault);
        return NULL;
    }
    GString *text = g_string_new(NULL);
    json_append(text, schema, JSON_COMPACT);
    return g_string_free(text, FALSE);
}
