#include "fs/core/sync_places.h"

#include <string.h>

/* Beyond so many groups, further ones are made by host alone. */
enum { MAX_GROUPS = 10000 };

typedef struct Place {
    char *prefix;
    const char *mapped_to;
    size_t count;
} Place;

struct SyncPlaces {
    const LocationMaps *maps;
    GMutex lock; /* guards the rest */
    GHashTable *groups;
    GString *key;
};

static void place_free(void *data)
{
    Place *place = data;
    g_free(place->prefix);
    g_free(place);
}

SyncPlaces *sync_places_new(const LocationMaps *maps)
{
    SyncPlaces *places = g_new0(SyncPlaces, 1);
    places->maps = maps;
    g_mutex_init(&places->lock);
    places->groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, place_free);
    places->key = g_string_new(NULL);
    return places;
}

void sync_places_free(SyncPlaces *places)
{
    if (!places)
        return;
    g_mutex_clear(&places->lock);
    g_hash_table_unref(places->groups);
    g_string_free(places->key, true);
    g_free(places);
}

/* Cuts `prefix` to the folders that `location` has too. */
static void narrow(char *prefix, const char *location)
{
    size_t same = 0;
    while (prefix[same] && prefix[same] == location[same])
        same++;
    bool whole = (!prefix[same] || prefix[same] == '/') && (!location[same] || location[same] == '/');
    while (!whole && same > 0 && prefix[--same] != '/')
        continue;
    prefix[same] = '\0';
}

static Place *find_group(SyncPlaces *places, const char *text, size_t length)
{
    g_string_append_len(g_string_truncate(places->key, 0), text, (gssize)length);
    return g_hash_table_lookup(places->groups, places->key->str);
}

static char *count_location(const char *location, void *data)
{
    SyncPlaces *places = data;
    const char *to, *from = location_maps_match(places->maps, location, &to);
    const char *authority = strstr(location, "://");
    size_t host =
        authority ? (size_t)(authority + 3 - location) + strcspn(authority + 3, "/") : strcspn(location, "/");
    size_t top = location[host] ? host + 1 + strcspn(location + host + 1, "/") : host;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&places->lock);
    Place *place = from ? find_group(places, from, strlen(from)) : find_group(places, location, top);
    if (!place && !from && g_hash_table_size(places->groups) >= MAX_GROUPS)
        place = find_group(places, location, host);
    if (!place) {
        place = g_new(Place, 1);
        *place = (Place){g_strdup(from ? from : location), to, 0};
        g_hash_table_insert(places->groups, g_strdup(places->key->str), place);
    }
    if (!from)
        narrow(place->prefix, location);
    place->count++;
    return NULL;
}

void sync_places_add_record(SyncPlaces *places, RecordKind kind, const json_t *record)
{
    if (places)
        locations_visit(kind, (json_t *)record, count_location, places);
}

bool sync_places_add_partitions(SyncPlaces *places, PartitionSet *set, GError **error)
{
    if (!places)
        return true;
    g_autoptr(Layout) layout = NULL;
    g_autoptr(PartitionCursor) cursor = partition_cursor_new(set);
    for (const Partition *partition; (partition = partition_cursor_next(cursor));) {
        locations_visit_partition(partition, count_location, places);
        if (layout == partition->layout)
            continue;
        layout_unref(layout);
        layout = layout_ref(partition->layout);
        sync_places_add_record(places, RECORD_LAYOUT, layout_json(layout));
    }
    return partition_cursor_finish(cursor, error);
}

static int compare_places(const void *left, const void *right)
{
    return strcmp(((const Place *)left)->prefix, ((const Place *)right)->prefix);
}

json_t *sync_places_list(SyncPlaces *places)
{
    json_t *list = json_array();
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(places->groups), compare_places);
    for (const GList *link = sorted; link; link = link->next) {
        const Place *place = link->data;
        json_array_append_new(list, json_pack("{ss sI ss?}", "prefix", place->prefix, "count",
                                              (json_int_t)place->count, "mapped_to", place->mapped_to));
    }
    return list;
}
