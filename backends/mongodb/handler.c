/* The rows of a catalog's tables that are stored by mongo-hadoop's MongoStorageHandler. */
#include "backends/row_providers.h"

#include "backends/formats/properties.h"
#include "backends/mongodb/table.h"
#include "backends/wire/blob.h"

#define PROPERTIES_KEY "mongo.properties.path"

enum { MAX_PROPERTIES_BYTES = 1 << 20 };

static bool claims(const RowRequest *request)
{
    return g_strcmp0(row_request_property(request, "storage_handler"), MONGO_HANDLER) == 0;
}

static bool keep_property(const char *key, const char *value, void *properties, GError **error G_GNUC_UNUSED)
{
    g_hash_table_insert(properties, g_strdup(key), g_strdup(value));
    return true;
}

/* The properties of the file that the table names, which may be none. */
static GHashTable *read_properties(const Call *call, const RowRequest *request, GError **error)
{
    const char *path = row_request_property(request, PROPERTIES_KEY);
    g_autoptr(GHashTable) properties = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!path)
        return g_steal_pointer(&properties);
    const char *slash = strrchr(path, '/');
    g_autofree char *folder = g_strndup(path, slash ? (gsize)(slash + 1 - path) : 0);
    g_autoptr(Blobs) blobs = NULL;
    g_autoptr(GString) text = NULL;
    g_autoptr(GError) failure = NULL;
    if (!slash)
        error_set(&failure, EINVAL, "'%s' must be an absolute path or a URL", path);
    else if (row_request_may_follow(request, path, &failure) &&
             (blobs = blobs_open(folder, request->options, &failure)) &&
             (text = blobs_get(blobs, call, slash + 1, MAX_PROPERTIES_BYTES, NULL, &failure)) &&
             properties_parse(text->str, text->len, keep_property, properties, &failure))
        return g_steal_pointer(&properties);
    /* ENOENT would say that the table has no rows. */
    error_set(error, error_is(failure, ENOENT) ? EINVAL : error_errno(failure), PROPERTIES_KEY ": %s",
              failure->message);
    return NULL;
}

static const char *property(const RowRequest *request, GHashTable *file, const char *key)
{
    const char *value = row_request_property(request, key);
    return value ? value : g_hash_table_lookup(file, key);
}

/* `mongo.uri` stands for both directions, and the table overrides the file. */
static const char *uri_for(const RowRequest *request, GHashTable *file, const char *direction)
{
    const char *choices[] = {row_request_property(request, MONGO_URI_KEY),
                             row_request_property(request, direction),
                             g_hash_table_lookup(file, MONGO_URI_KEY), g_hash_table_lookup(file, direction)};
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++)
        if (choices[i])
            return choices[i];
    return NULL;
}

/* A URI of mongo-hadoop, taken apart. */
typedef struct Address {
    char *server; /* without the collection, which libmongoc refuses */
    char *database;
    char *collection;
} Address;

static void address_release(Address *address)
{
    g_free(address->server);
    g_free(address->database);
    g_free(address->collection);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Address, address_release)

static bool parse_address(const char *uri, Address *address, GError **error)
{
    const char *hosts = strstr(uri, "://");
    const char *path = hosts ? strchr(hosts + 3, '/') : NULL;
    const char *end = path ? path + strcspn(path, "?") : NULL;
    const char *dot = path ? memchr(path, '.', (size_t)(end - path)) : NULL;
    /* An @ here means that a slash in the password ended the hosts too early. */
    if (dot && !memchr(path, '@', (size_t)(end - path))) {
        address->server = g_strdup_printf("%.*s%s", (int)(dot - uri), uri, end);
        address->database = g_uri_unescape_segment(path + 1, dot, NULL);
        address->collection = g_uri_unescape_segment(dot + 1, end, NULL);
    }
    return (address->database && *address->database && address->collection && *address->collection) ||
           error_fail(error, EINVAL,
                      MONGO_URI_KEY " must look like mongodb://host/database.collection, with : / ? @ and %% "
                                    "percent-encoded in a password or name");
}

static MongoLink *find_link(const Call *call, const RowRequest *request, const Address *address,
                            GError **error)
{
    g_autoptr(MongoLink) link = mongo_link_new(address->server, NULL, error);
    if (!link)
        return NULL;
    g_autofree char *pointer = mongo_link_locate(link, address->database, address->collection);
    if (mongo_link_is_ambient(link) && !row_request_may_follow(request, pointer, error))
        return NULL;
    MongoLink *kept = row_links_find(request->links, address->server);
    if (kept || !mongo_link_connect(link, call, error))
        return kept;
    return row_links_keep(request->links, address->server, g_steal_pointer(&link),
                          (GDestroyNotify)mongo_link_free);
}

static RowTable *open_table(const Call *call, const RowRequest *request, GError **error)
{
    g_autoptr(GHashTable) file = read_properties(call, request, error);
    if (!file)
        return NULL;
    const char *uri = uri_for(request, file, "mongo.input.uri");
    if (!uri) {
        error_set(error, EINVAL,
                  "the table has neither " MONGO_URI_KEY " nor a " PROPERTIES_KEY
                  " that gives one (the table.sql of a MongoDB mount has it)");
        return NULL;
    }
    g_auto(Address) address = {0};
    MongoLink *link = parse_address(uri, &address, error) ? find_link(call, request, &address, error) : NULL;
    MongoTable *table = link ? mongo_table_new(&(Collection){link, address.database, address.collection},
                                               request, false, property(request, file, MONGO_QUERY_KEY),
                                               property(request, file, COLUMN_MAPPING_KEY), error)
                             : NULL;
    if (table && g_strcmp0(uri, uri_for(request, file, "mongo.output.uri")) != 0)
        table->read_only =
            "the table can only be read: its mongo.output.uri is missing or differs (set " MONGO_URI_KEY ")";
    return (RowTable *)table;
}

const RowProvider mongodb_provider = {.claims = claims, .open = open_table, .holds_keys = true};
