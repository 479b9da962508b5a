#include "backends/mongodb/sample.h"

#include "backends/model/row_convert.h"

enum {
    SAMPLE_EACH_END = 500,
    MAX_COLUMNS = 4000,
    MAX_MEMBERS = 200, /* an object with more keys is taken for a map */
    MAX_DEPTH = 20,
    DECIMAL_DIGITS = 38,
    MAX_SCALE = 18,
};

#define BIT(type) (1U << ((type)&31))

/* What was seen in one place of the documents. */
typedef struct Seen {
    char *key;
    guint32 types;
    int scale;
    GPtrArray *members; /* in the order of their first appearance */
    GHashTable *by_key;
    bool crowded;
    struct Seen *element;
} Seen;

static void seen_free(void *data)
{
    Seen *seen = data;
    if (!seen)
        return;
    g_clear_pointer(&seen->by_key, g_hash_table_unref);
    g_clear_pointer(&seen->members, g_ptr_array_unref);
    seen_free(seen->element);
    g_free(seen->key);
    g_free(seen);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Seen, seen_free)

/* NULL if there are too many. */
static Seen *member_of(Seen *seen, const char *key, int depth)
{
    if (!seen->members) {
        seen->members = g_ptr_array_new_with_free_func(seen_free);
        seen->by_key = g_hash_table_new(g_str_hash, g_str_equal);
    }
    Seen *member = g_hash_table_lookup(seen->by_key, key);
    if (member || (seen->crowded |= seen->members->len >= (depth ? MAX_MEMBERS : MAX_COLUMNS)))
        return member;
    member = g_new0(Seen, 1);
    member->key = g_strdup(key);
    g_ptr_array_add(seen->members, member);
    g_hash_table_insert(seen->by_key, member->key, member);
    return member;
}

/* The exponent of an ordinary Decimal128 lies in its bits 113 to 126, with a bias. */
static int scale_of(const Cell *decimal)
{
    return 6176 - (int)((guint64)row_read_int64(decimal->value.start + 8) >> 49 & 0x3fff);
}

static void observe(Seen *seen, const Cell *cell, int depth)
{
    if (!seen || cell_is_null(cell))
        return;
    seen->types |= BIT(depth > MAX_DEPTH ? BSON_TYPE_UTF8 : cell->type);
    if (cell->type == BSON_TYPE_DECIMAL128)
        seen->scale = MAX(seen->scale, MIN(scale_of(cell), MAX_SCALE));
    bool is_array = cell->type == BSON_TYPE_ARRAY;
    if (depth > MAX_DEPTH || (!is_array && cell->type != BSON_TYPE_DOCUMENT))
        return;
    if (is_array && !seen->element)
        seen->element = g_new0(Seen, 1);
    CellCursor cursor = row_cells(cell->value);
    for (Cell inner; cell_next(&cursor, &inner);)
        /* No mapping can reach a field with a dot in its name. */
        if (is_array || (!strchr(inner.key.start, '.') && span_is_utf8(inner.key)))
            observe(is_array ? seen->element : member_of(seen, inner.key.start, depth), &inner, depth + 1);
}

static bool observe_batch(Span batch, void *root, GError **error G_GNUC_UNUSED)
{
    for (Cell cell = {.type = BSON_TYPE_DOCUMENT}; row_next(&batch, &cell.value);)
        observe(root, &cell, 0);
    return true;
}

/* A name that Hive takes unquoted and that `parent` lacks. The caller frees it. */
static char *name_member(const HiveType *parent, const char *key)
{
    g_autofree char *base = g_strcanon(g_ascii_strdown(key, -1), G_CSET_a_2_z G_CSET_DIGITS, '_');
    const char *stem = base[strspn(base, "_")] ? base + strspn(base, "_") : "field";
    char *name = g_strdup(stem);
    for (int i = 2; hive_type_find(parent, name) >= 0; i++) {
        g_free(name);
        name = g_strdup_printf("%s_%d", stem, i);
    }
    return name;
}

/* Where a type lies, as the two sides of a rule spell it, with a final dot. */
typedef struct Place {
    const char *column;
    const char *path;
    json_t *mapping;
} Place;

static HiveType *type_of(const Seen *seen, const Place *place);

static HiveType *struct_of(const Seen *seen, const Place *place)
{
    HiveType *type = hive_type_new(HIVE_STRUCT);
    for (guint i = 0; i < seen->members->len; i++) {
        const Seen *member = seen->members->pdata[i];
        g_autofree char *name = name_member(type, member->key);
        g_autofree char *column = g_strconcat(place->column, name, ".", NULL);
        g_autofree char *path = g_strconcat(place->path, member->key, ".", NULL);
        if (strcmp(name, member->key) != 0)
            json_object_setn_new(place->mapping, column, strlen(column) - 1,
                                 json_stringn(path, strlen(path) - 1));
        hive_type_add(type, name, type_of(member, &(Place){column, path, place->mapping}));
    }
    return type;
}

/* Any value reads as a string, so that is the type of whatever is mixed or has no other. */
static HiveType *type_of(const Seen *seen, const Place *place)
{
    const guint32 integers = BIT(BSON_TYPE_INT32) | BIT(BSON_TYPE_INT64);
    const struct {
        guint32 types;
        HiveKind kind;
    } kinds[] = {
        {0, HIVE_STRING},
        {BIT(BSON_TYPE_BOOL), HIVE_BOOLEAN},
        {BIT(BSON_TYPE_INT32), HIVE_INT},
        {integers, HIVE_BIGINT},
        {integers | BIT(BSON_TYPE_DOUBLE), HIVE_DOUBLE},
        {integers | BIT(BSON_TYPE_DECIMAL128), HIVE_DECIMAL},
        {BIT(BSON_TYPE_DATE_TIME), HIVE_TIMESTAMP},
        {BIT(BSON_TYPE_BINARY), HIVE_BINARY},
        {BIT(BSON_TYPE_ARRAY), HIVE_ARRAY},
        {BIT(BSON_TYPE_DOCUMENT), HIVE_MAP},
        {G_MAXUINT32, HIVE_STRING},
    };
    if (seen->types == BIT(BSON_TYPE_OID))
        return hive_type_parse(ROW_OBJECT_ID_TYPE, NULL);
    if (seen->types == BIT(BSON_TYPE_DOCUMENT) && seen->members && !seen->crowded)
        return struct_of(seen, place);
    size_t index = 0;
    while (seen->types & ~kinds[index].types)
        index++;
    if (kinds[index].kind == HIVE_MAP)
        return hive_type_parse("map<string,string>", NULL);
    HiveType *type = hive_type_new(kinds[index].kind);
    type->precision = DECIMAL_DIGITS;
    type->scale = seen->scale;
    if (type->kind == HIVE_ARRAY)
        hive_type_add(type, NULL, type_of(seen->element, place));
    return type;
}

bool sample_columns(const Collection *collection, CollectionKind kind, const Call *call, Span filter,
                    json_t *columns, json_t *mapping, GError **error)
{
    g_autoptr(Seen) root = g_new0(Seen, 1);
    member_of(root, "_id", 0);
    /* Without an index on _id, sorting would read everything. */
    bool keyed = kind == COLLECTION_PLAIN || kind == COLLECTION_CAPPED;
    for (int direction = 1; direction >= (keyed ? -1 : 1); direction -= 2) {
        bson_t *command = collection_find(collection, filter);
        BCON_APPEND(command, "limit", BCON_INT32(SAMPLE_EACH_END), "batchSize", BCON_INT32(SAMPLE_EACH_END));
        /* One batch bounds the bytes as well. Views do not take that option. */
        if (keyed)
            BCON_APPEND(command, "sort", "{", "_id", BCON_INT32(direction), "}", "singleBatch",
                        BCON_BOOL(true));
        if (!mongo_each(collection->link, call, collection->database, command, MONGO_PATIENT, observe_batch,
                        root, error))
            return false;
    }
    /* An empty collection will most likely get ObjectIds. */
    Seen *id = member_of(root, "_id", 0);
    id->types = id->types ? id->types : BIT(BSON_TYPE_OID);
    g_autoptr(HiveType) row = struct_of(root, &(Place){"", "", mapping});
    for (size_t i = 0; i < row->count; i++) {
        g_autofree char *type = hive_type_text(row->children[i]);
        json_array_append_new(columns, json_pack("{ssss}", "name", row->children[i]->name, "type", type));
    }
    return true;
}
