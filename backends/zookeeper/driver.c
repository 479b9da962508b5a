/* zk://[USER@]HOST[:PORT][,HOST[:PORT]...][/ROOT] */
#include "backends/driver.h"
#include "backends/zookeeper/store.h"

#define PREFIX "zk://"
#define DEFAULT_PORT ":2181"
#define DEFAULT_ROOT "/sequences/hl"
#define DEFAULT_RECORDS "/catalogfs/sequences"

/* Gives every host a port. */
static char *complete_hosts(const char *text, size_t length, GError **error)
{
    g_autofree char *list = g_strndup(text, length);
    g_auto(GStrv) hosts = g_strsplit(list, ",", -1);
    for (char **host = hosts; *host; host++) {
        if (!g_regex_match_simple("^([\\w.-]+|\\[[[:xdigit:]:.]+])(:\\d{1,5})?$", g_strstrip(*host), 0, 0)) {
            /* It is not quoted: a password with a "/" in it ends up here. */
            error_set(error, EINVAL, "the ZooKeeper hosts are not HOST[:PORT],HOST[:PORT]...");
            return NULL;
        }
        const char *colon = strrchr(*host, ':');
        if (!colon || strchr(colon, ']')) {
            g_autofree char *bare = *host;
            *host = g_strconcat(bare, DEFAULT_PORT, NULL);
        } else if (!g_ascii_string_to_unsigned(colon + 1, 10, 1, G_MAXUINT16, NULL, NULL)) {
            /* The library would cut it to 16 bits, and connect there. */
            error_set(error, EINVAL, "a port is a number from 1 to 65535");
            return NULL;
        }
    }
    if (!*hosts)
        error_set(error, EINVAL, "zk:// needs a host, or -o properties= with a zookeeperaddress");
    return *hosts ? g_strjoinv(",", hosts) : NULL;
}

/* Stores "USER:PASSWORD" in `*login` if the source has a user. */
static bool read_login(const char *text, const char *end, const Options *options, char **login,
                       GError **error)
{
    g_autofree char *password = NULL;
    g_autofree char *user = end ? g_uri_unescape_segment(text, end, NULL) : NULL;
    if (end && !user)
        return error_fail(error, EINVAL, "the user has a bad %%-escape (write %%25 for a percent sign)");
    if (!options_password(options, &password, error))
        return false;
    if (!user)
        return !password || error_fail(error, EINVAL, "a password needs a user, as in zk://USER@HOST");
    char *colon = strchr(user, ':');
    if (!colon && !password)
        return error_fail(error, EINVAL, "the user '%s' needs a password (give -o password_file=)", user);
    if (colon)
        *colon = 0;
    *login = g_strconcat(user, ":", password ? password : colon + 1, NULL);
    return true;
}

static char *znode_path(const char *chroot, const char *path)
{
    g_autofree char *joined = g_build_path("/", "/", chroot, path, NULL);
    return g_canonicalize_filename(joined, "/");
}

static bool configure(ZkStore *store, const char *text, const Options *options, GError **error)
{
    const char *root = text + strcspn(text, "/"), *chroot = "";
    const char *at_sign = g_strrstr_len(text, root - text, "@");
    const char *address = at_sign ? at_sign + 1 : text, *address_end = root;
    g_autofree char *login = NULL;
    if (!read_login(text, at_sign, options, &login, error))
        return false;
    if (address == address_end && store->base.address) {
        address = store->base.address;
        chroot = address_end = address + strcspn(address, "/");
    }
    g_autofree char *hosts = complete_hosts(address, address_end - address, error);
    if (!hosts)
        return false;
    store->root = znode_path(chroot, root[strspn(root, "/")] ? root : DEFAULT_ROOT);
    store->records = znode_path("", options_text(options, "records", DEFAULT_RECORDS));
    store->client = zk_client_new(hosts, login);
    return true;
}

/* Shows a wrong address or password at once. */
static bool check_access(ZkStore *store, const Call *call, GError **error)
{
    ZkRequest request = {.verb = ZK_GET, .path = store->root};
    g_autoptr(ZkBatch) batch = zk_client_run(store->client, call, &request, 1, error);
    return batch != NULL;
}

static Counters *zookeeper_open(const char *source, const Options *options, const Call *call, GError **error)
{
    ZkStore *store = g_new0(ZkStore, 1);
    g_autoptr(Counters) counters = &store->base;
    if (!counters_init(counters, &zk_store_ops, options, error) ||
        !configure(store, source + strlen(PREFIX), options, error) || !check_access(store, call, error))
        return NULL;
    return g_steal_pointer(&counters);
}

/* A bare zk:// is whatever its properties file names. */
static char *zookeeper_identify(const char *source, const Options *options)
{
    return g_strdup(strcmp(source, PREFIX) == 0 ? options_text(options, "properties", "") : "");
}

static const OptionSpec zookeeper_options[] = {
    COUNTERS_PROPERTIES_OPTION,
    {"records", OPTION_TEXT, "ZNODE", "where each counter's LO is recorded (default " DEFAULT_RECORDS ")"},
    {0},
};

const Driver zookeeper_driver = {
    .prefixes = (const char *const[]){PREFIX, NULL},
    .usage = "zk://[USER@]HOST:PORT,...[/ROOT]\tHiLo sequences in ZooKeeper, shared with hive-hilo\n",
    .options = zookeeper_options,
    .open_counters = zookeeper_open,
    .identify = zookeeper_identify,
};
