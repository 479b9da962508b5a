#include "fs/core/rewrite_locations.h"

#include <string.h>

/* Spark appends this to the location of a table whose true one is its `path`. */
#define SPARK_PLACEHOLDER "-__PLACEHOLDER__"

typedef struct LocationMap {
    char *from, *to; /* without a final slash */
    size_t length;   /* of `from` */
    size_t host;     /* how much of it is scheme and authority, where letter case does not matter */
} LocationMap;

struct LocationMaps {
    size_t count;
    LocationMap maps[];
};

/* The parameters of tables, serdes and partitions whose value is a location. */
static bool is_location_key(const char *key)
{
    switch (g_ascii_tolower(*key)) {
    case 'p':
        return g_ascii_strcasecmp(key, "path") == 0;
    case 'a':
        return g_ascii_strcasecmp(key, "avro.schema.url") == 0;
    case 's':
        return g_str_equal(key, "storage.location.template");
    default:
        return false;
    }
}

static bool is_location(const char *text)
{
    return *text == '/' || (g_uri_peek_scheme(text) && strchr(text, ':')[1] == '/');
}

static char *without_final_slash(const char *text, size_t length)
{
    bool is_scheme = length >= 3 && strncmp(text + length - 3, "://", 3) == 0;
    return g_strndup(text, length - (!is_scheme && text[length - 1] == '/'));
}

static bool parse_map(const char *text, LocationMap *map, GError **error)
{
    /* FROM may have an "=" of its own, as in dt=2024. */
    const char *sign = strchr(text, '=');
    while (sign && !is_location(sign + 1))
        sign = strchr(sign + 1, '=');
    if (!sign || !is_location(text) || !g_utf8_validate(text, -1, NULL))
        return error_fail(error, EINVAL,
                          "the location map '%s' is not FROM=TO with two URLs or absolute paths, such as "
                          "hdfs://nn/warehouse=s3://bucket/wh",
                          text);
    map->from = without_final_slash(text, (size_t)(sign - text));
    map->to = without_final_slash(sign + 1, strlen(sign + 1));
    map->length = strlen(map->from);
    const char *authority = strstr(map->from, "://");
    map->host = authority ? (size_t)(authority + 3 - map->from) + strcspn(authority + 3, "/") : 0;
    if (g_str_has_suffix(map->from, "://") != g_str_has_suffix(map->to, "://"))
        return error_fail(error, EINVAL, "the location map '%s' has a bare scheme on one side only", text);
    return true;
}

LocationMaps *location_maps_new(const char *const *texts, GError **error)
{
    size_t count = g_strv_length((char **)texts);
    LocationMaps *maps = g_malloc0(sizeof *maps + count * sizeof(LocationMap));
    maps->count = count;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const LocationMap *map = &maps->maps[i];
        ok = parse_map(texts[i], &maps->maps[i], error);
        for (const LocationMap *other = maps->maps; ok && other < map; other++)
            if (g_str_equal(other->from, map->from) && !g_str_equal(other->to, map->to))
                ok = error_fail(error, EINVAL, "'%s' is mapped to both '%s' and '%s'", map->from, other->to,
                                map->to);
    }
    if (!ok)
        g_clear_pointer(&maps, location_maps_free);
    return maps;
}

void location_maps_free(LocationMaps *maps)
{
    for (size_t i = 0; maps && i < maps->count; i++) {
        g_free(maps->maps[i].from);
        g_free(maps->maps[i].to);
    }
    g_free(maps);
}

bool location_maps_empty(const LocationMaps *maps)
{
    return maps->count == 0;
}

static bool covers(const LocationMap *map, const char *location)
{
    if (g_ascii_strncasecmp(location, map->from, map->host) != 0 ||
        strncmp(location + map->host, map->from + map->host, map->length - map->host) != 0)
        return false;
    const char *rest = location + map->length;
    return !*rest || *rest == '/' || g_str_has_suffix(map->from, "://") ||
           g_str_equal(rest, SPARK_PLACEHOLDER);
}

const char *location_maps_match(const LocationMaps *maps, const char *location, const char **to)
{
    const LocationMap *best = NULL;
    for (const LocationMap *map = maps->maps; map < maps->maps + maps->count; map++)
        if ((!best || map->length > best->length) && covers(map, location))
            best = map;
    *to = best ? best->to : NULL;
    return best ? best->from : NULL;
}

bool location_maps_check_settled(const LocationMaps *maps, GError **error)
{
    for (const LocationMap *first = maps->maps; first < maps->maps + maps->count; first++) {
        if (g_str_equal(first->from, first->to))
            continue;
        LocationMap result = {.from = first->to, .length = strlen(first->to)};
        for (const LocationMap *next = maps->maps; next < maps->maps + maps->count; next++)
            if (!g_str_equal(next->from, next->to) &&
                (covers(next, first->to) || covers(&result, next->from)))
                return error_fail(
                    error, EINVAL,
                    "what is mapped to '%s' would be mapped again from '%s' when it is read back "
                    "(give these maps to the source, with -o ro, or to sync)",
                    first->to, next->from);
    }
    return true;
}

char *location_maps_apply(const char *location, void *maps)
{
    const char *to, *from = location_maps_match(maps, location, &to);
    if (!from || g_str_equal(from, to))
        return NULL;
    const char *rest = location + strlen(from), *authority = strstr(to, "://");
    bool would_join_host = *rest == '-' && authority && authority[3] && !strchr(authority + 3, '/');
    return g_strconcat(to, would_join_host ? "/" : "", rest, NULL);
}

static void visit_text(json_t *text, LocationVisit visit, void *data)
{
    g_autofree char *replacement = json_is_string(text) ? visit(json_string_value(text), data) : NULL;
    if (replacement)
        json_string_set(text, replacement);
}

static void visit_parameters(json_t *owner, LocationVisit visit, void *data)
{
    const char *key;
    json_t *value;
    json_object_foreach (json_object_get(owner, "parameters"), key, value)
        if (is_location_key(key))
            visit_text(value, visit, data);
}

void locations_visit(RecordKind kind, json_t *record, LocationVisit visit, void *data)
{
    size_t i;
    const char *key;
    json_t *value;
    if (kind == RECORD_DATABASE) {
        visit_text(json_object_get(record, "locationUri"), visit, data);
        visit_text(json_object_get(record, "managedLocationUri"), visit, data);
    } else if (kind == RECORD_FUNCTION) {
        json_array_foreach (json_object_get(record, "resourceUris"), i, value)
            visit_text(json_object_get(value, "uri"), visit, data);
    } else if (kind == RECORD_LAYOUT) {
        visit_text(json_object_get(record, "location"), visit, data);
        visit_parameters(json_object_get(record, "serdeInfo"), visit, data);
        json_array_foreach (json_object_get(record, "additionalLocations"), i, value)
            visit_text(value, visit, data);
        json_t *skewed =
            json_object_get(json_object_get(record, "skewedInfo"), "skewedColumnValueLocationMaps");
        json_object_foreach (skewed, key, value)
            visit_text(value, visit, data);
    } else {
        visit_parameters(record, visit, data);
        locations_visit(RECORD_LAYOUT, json_object_get(record, "storageDescriptor"), visit, data);
    }
}

void locations_visit_partition(const Partition *partition, LocationVisit visit, void *data)
{
    if (partition->location)
        g_free(visit(partition->location, data));
    for (size_t i = 0; i < partition->parameter_count; i++)
        if (is_location_key(partition->parameters[i].key))
            g_free(visit(partition->parameters[i].value, data));
}

typedef struct Mover {
    LocationMaps *maps;
    PartitionSet *out;
    LayoutMemo *layouts; /* each one's mapped form */
    GArray *parameters;
    GPtrArray *texts; /* those made for the partition in hand */
} Mover;

static const char *move_text(Mover *mover, const char *location)
{
    char *moved = location ? location_maps_apply(location, mover->maps) : NULL;
    if (moved)
        g_ptr_array_add(mover->texts, moved);
    return moved ? moved : location;
}

static Layout *move_layout(Mover *mover, Layout *layout, GError **error)
{
    Layout *moved = layout_memo_get(mover->layouts, layout);
    if (moved)
        return moved;
    g_autoptr(json_t) descriptor = json_deep_copy(layout_json(layout));
    locations_visit(RECORD_LAYOUT, descriptor, location_maps_apply, mover->maps);
    moved = json_same(descriptor, layout_json(layout)) ? layout_ref(layout) : layout_new(descriptor, error);
    if (moved)
        layout_memo_put(mover->layouts, layout, moved);
    return moved;
}

static bool move_partition(const Partition *partition, void *data, GError **error)
{
    Mover *mover = data;
    g_ptr_array_set_size(mover->texts, 0);
    g_array_set_size(mover->parameters, (guint)partition->parameter_count);
    Parameter *parameters = (Parameter *)mover->parameters->data;
    for (size_t i = 0; i < partition->parameter_count; i++) {
        parameters[i] = partition->parameters[i];
        if (is_location_key(parameters[i].key))
            parameters[i].value = move_text(mover, parameters[i].value);
    }
    Partition moved = *partition;
    moved.parameters = parameters;
    moved.location = move_text(mover, partition->location);
    moved.layout = move_layout(mover, partition->layout, error);
    return moved.layout && partition_set_add(mover->out, &moved, error);
}

static void release_layout(void *layout)
{
    layout_unref(layout);
}

PartitionSet *location_maps_partitions(LocationMaps *maps, PartitionSet *set, GError **error)
{
    if (location_maps_empty(maps))
        return partition_set_ref(set);
    g_autoptr(PartitionSet) out = partition_set_new_like(set);
    g_autoptr(LayoutMemo) layouts = layout_memo_new(release_layout);
    g_autoptr(GArray) parameters = g_array_new(false, false, sizeof(Parameter));
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    Mover mover = {maps, out, layouts, parameters, texts};
    return partition_set_each(set, move_partition, &mover, error) ? g_steal_pointer(&out) : NULL;
}
