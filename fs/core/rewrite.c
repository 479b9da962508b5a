#include "fs/core/rewrite.h"

#include "fs/core/layer.h"
#include "fs/core/rewrite_rules.h"

typedef struct Rewriter {
    Catalog base;
    CatalogOps ops; /* with the optional ones that `below` has */
    Catalog *below;
    RewriteRules *rules;
    const Renaming *down; /* from the names that are shown to those that are stored */
    const Renaming *up;
} Rewriter;

/* A name as the store has it. */
typedef struct Lowered {
    Name name;
    char *database, *object;
} Lowered;

static void lowered_release(Lowered *lowered)
{
    g_free(lowered->database);
    g_free(lowered->object);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lowered, lowered_release)

static bool lower(const Rewriter *self, const Name *name, Lowered *lowered, GError **error)
{
    lowered->database = renaming_apply(self->down, RECORD_DATABASE, name->database);
    lowered->object = name->object ? renaming_apply(self->down, name->kind, name->object) : NULL;
    lowered->name = (Name){name->kind, lowered->database, lowered->object};
    if (lowered->database && (lowered->object || !name->object))
        return true;
    g_autofree char *what = name_describe(name);
    return error_fail(error, ENOENT, "there is no %s: every name here starts with its prefix", what);
}

static bool rewriter_list(Catalog *catalog, const Call *call, const char *database, GPtrArray *names,
                          GError **error)
{
    Rewriter *self = (Rewriter *)catalog;
    g_auto(Lowered) parent = {0};
    Name name = name_database(database);
    g_autoptr(GPtrArray) stored = g_ptr_array_new_with_free_func(g_free);
    if ((database && !lower(self, &name, &parent, error)) ||
        !self->below->ops->list(self->below, call, parent.database, stored, error))
        return false;
    for (guint i = 0; i < stored->len; i++) {
        char *shown = renaming_apply(self->up, database ? RECORD_TABLE : RECORD_DATABASE, stored->pdata[i]);
        if (shown)
            g_ptr_array_add(names, shown);
    }
    return true;
}

/* A stored view loses its prefixes only if writing it back would restore exactly those. */
static json_t *show_written(const Rewriter *self, RecordKind kind, const json_t *record, GError **error)
{
    g_autoptr(json_t) moved = rewrite_record(self->rules, NULL, kind, record, error);
    if (!moved || !rewrite_rules_rename(self->rules))
        return g_steal_pointer(&moved);
    g_autoptr(json_t) shown = rewrite_record(self->rules, self->up, kind, moved, NULL);
    g_autoptr(json_t) again = shown ? rewrite_record(self->rules, self->down, kind, shown, NULL) : NULL;
    return json_incref(json_same(again, moved) ? shown : moved);
}

static Stored *show(const Rewriter *self, RecordKind kind, Stored *stored)
{
    g_autofree char *name = renaming_apply(self->up, kind, stored->name);
    if (stored->broken)
        return stored_new_broken(name, g_error_copy(stored->broken));
    GError *why = NULL;
    json_t *record = self->up->strip ? show_written(self, kind, stored->record, &why)
                                     : rewrite_record(self->rules, self->up, kind, stored->record, &why);
    return record ? stored_new_over(stored, name, record) : stored_new_broken(name, why);
}

static bool rewriter_read(Catalog *catalog, const Call *call, RecordKind kind, const char *database,
                          const char *const *names, GPtrArray *found, GError **error)
{
    Rewriter *self = (Rewriter *)catalog;
    g_autofree char *parent = database ? renaming_apply(self->down, RECORD_DATABASE, database) : NULL;
    g_autoptr(GPtrArray) wanted = g_ptr_array_new_null_terminated(1, g_free, true);
    for (const char *const *name = names; name && *name; name++) {
        char *lowered = renaming_apply(self->down, kind, *name);
        if (lowered)
            g_ptr_array_add(wanted, lowered);
    }
    if ((database && !parent) || (names && wanted->len == 0))
        return true;
    g_autoptr(GPtrArray) stored = stored_array_new();
    if (!self->below->ops->read(self->below, call, kind, parent,
                                names ? (const char *const *)wanted->pdata : NULL, stored, error))
        return false;
    for (guint i = 0; i < stored->len; i++)
        g_ptr_array_add(found, show(self, kind, stored->pdata[i]));
    return true;
}

/* What to store for `record`. References that are as they were shown stay as they are stored. */
static json_t *to_store(const Rewriter *self, RecordKind kind, const json_t *record, Stored *previous,
                        GError **error)
{
    static const char *const fields[] = {"viewOriginalText", "viewExpandedText", "viewDefinition",
                                         "constraints"};
    bool as_stored = previous && previous->below;
    for (size_t i = 0; as_stored && i < G_N_ELEMENTS(fields); i++)
        as_stored =
            json_same(json_object_get(record, fields[i]), json_object_get(previous->record, fields[i])) &&
            json_same(json_object_get(record, fields[i]),
                      json_object_get(previous->below->record, fields[i]));
    if (as_stored && json_same(json_object_get(previous->record, "parameters"),
                               json_object_get(previous->below->record, "parameters")))
        return rewrite_record(self->rules, NULL, kind, record, error);
    return rewrite_record(self->rules, self->down, kind, record, error);
}

/* What the layer below gave for `shown`. A record that is broken, or was just written, has no link to it. */
static bool stored_below(const Rewriter *self, const Call *call, const Name *lowered, Stored *shown,
                         Stored **below, GError **error)
{
    if (shown && !shown->below)
        return catalog_get(self->below, call, lowered, below, error);
    *below = shown ? stored_ref(shown->below) : NULL;
    return true;
}

static bool rewriter_put(Catalog *catalog, const Call *call, const Name *name, const json_t *record,
                         Stored *previous, GError **error)
{
    Rewriter *self = (Rewriter *)catalog;
    g_auto(Lowered) lowered = {0};
    g_autoptr(Stored) current = NULL;
    g_autoptr(json_t) wanted = to_store(self, name->kind, record, previous, error);
    return wanted && lower(self, name, &lowered, error) &&
           stored_below(self, call, &lowered.name, previous, &current, error) &&
           ((current && json_same(current->record, wanted)) ||
            self->below->ops->put(self->below, call, &lowered.name, wanted, current, error));
}

static bool rewriter_check(Catalog *catalog, const Call *call, const Name *name, const json_t *record,
                           Stored *previous, bool *carried, GError **error)
{
    Rewriter *self = (Rewriter *)catalog;
    g_auto(Lowered) lowered = {0};
    g_autoptr(Stored) current = NULL;
    g_autoptr(json_t) wanted = to_store(self, name->kind, record, previous, error);
    return wanted && lower(self, name, &lowered, error) &&
           stored_below(self, call, &lowered.name, previous, &current, error) &&
           self->below->ops->check(self->below, call, &lowered.name, wanted, current, carried, error);
}

static bool rewriter_drop(Catalog *catalog, const Call *call, const Name *name, GError **error)
{
    Rewriter *self = (Rewriter *)catalog;
    g_auto(Lowered) lowered = {0};
    return lower(self, name, &lowered, error) &&
           self->below->ops->drop(self->below, call, &lowered.name, error);
}

static bool lower_table(const Rewriter *self, const Call *call, const Name *name, Stored *shown,
                        Lowered *lowered, Stored **stored, GError **error)
{
    return lower(self, name, lowered, error) &&
           stored_below(self, call, &lowered->name, shown, stored, error) &&
           ((*stored && (*stored)->record) ||
            error_fail(error, ESTALE, "table '%s.%s' has changed meanwhile", name->database, name->object));
}

static bool add_to_set(const Partition *partition, void *set, GError **error)
{
    return partition_set_add(set, partition, error);
}

static bool rewriter_scan_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                                     const PartitionQuery *query, PartitionSet *out, GError **error)
{
    Rewriter *self = (Rewriter *)catalog;
    g_auto(Lowered) lowered = {0};
    g_autoptr(Stored) own = NULL;
    if (!lower_table(self, call, name, table, &lowered, &own, error))
        return false;
    if (location_maps_empty(self->rules->locations))
        return self->below->ops->scan_partitions(self->below, call, &lowered.name, own, query, out, error);
    g_autoptr(PartitionSet) stored = catalog_partitions(self->below, call, &lowered.name, own, query, error);
    g_autoptr(PartitionSet) moved =
        stored ? location_maps_partitions(self->rules->locations, stored, error) : NULL;
    return moved && partition_set_each(moved, add_to_set, out, error);
}

static bool keep_if_it_differs(const Partition *wanted, const Partition *stored, void *data, GError **error)
{
    PartitionChanges *changes = data;
    if (!wanted || (stored && partition_equal(wanted, stored)))
        return true;
    if (!stored)
        return partition_set_add(changes->added, wanted, error);
    return partition_set_add(changes->updated, wanted, error) &&
           partition_set_add(changes->replaced, stored, error);
}

static bool keep_stored(const Partition *shown, const Partition *stored, void *set, GError **error)
{
    return !shown || !stored || partition_set_add(set, stored, error);
}

static bool add_moved(Rewriter *self, PartitionSet *set, PartitionSet *out, GError **error)
{
    g_autoptr(PartitionSet) moved = set ? location_maps_partitions(self->rules->locations, set, error) : NULL;
    return !set || (moved && partition_set_each(moved, add_to_set, out, error));
}

/* The caller compared with mapped locations. The layers below need what is really stored, and a partition
 * that differs only until it is mapped is no change. */
static bool put_moved_partitions(Rewriter *self, const Call *call, const Name *name, Stored *table,
                                 const PartitionChanges *changes, GError **error)
{
    g_autoptr(PartitionSet) added = partition_set_new(table->record);
    g_autoptr(PartitionSet) wanted = partition_set_new_like(added);
    g_autoptr(PartitionSet) updated = partition_set_new_like(added);
    g_autoptr(PartitionSet) replaced = partition_set_new_like(added);
    g_autoptr(PartitionSet) dropped = partition_set_new_like(added);
    PartitionChanges lowered = {.added = added, .updated = updated, .dropped = dropped, .replaced = replaced};
    if (!add_moved(self, changes->added, added, error) || !add_moved(self, changes->updated, wanted, error))
        return false;
    if (partition_set_count(wanted) + partition_set_count(changes->dropped) > 0) {
        g_autoptr(PartitionSet) stored = catalog_partitions(self->below, call, name, table, NULL, error);
        if (!stored || !partition_set_join(wanted, stored, keep_if_it_differs, &lowered, error) ||
            !partition_set_join(changes->dropped, stored, keep_stored, dropped, error))
            return false;
    }
    return partition_set_count(added) + partition_set_count(updated) + partition_set_count(dropped) == 0 ||
           self->below->ops->put_partitions(self->below, call, name, table, &lowered, error);
}

static bool rewriter_put_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                                    const PartitionChanges *changes, GError **error)
{
    Rewriter *self = (Rewriter *)catalog;
    g_auto(Lowered) lowered = {0};
    g_autoptr(Stored) stored = NULL;
    if (!lower_table(self, call, name, table, &lowered, &stored, error))
        return false;
    if (location_maps_empty(self->rules->locations))
        return self->below->ops->put_partitions(self->below, call, &lowered.name, stored, changes, error);
    return put_moved_partitions(self, call, &lowered.name, stored, changes, error);
}

static bool rewriter_check_partition(Catalog *catalog, const Call *call, const Name *name,
                                     const json_t *table, const Partition *partition, bool *carried,
                                     GError **error)
{
    Rewriter *self = (Rewriter *)catalog;
    g_auto(Lowered) lowered = {0};
    /* The layout is checked as it is given, since mapping it costs too much for each line; put checks all. */
    Partition moved = *partition;
    g_autofree char *location =
        moved.location ? location_maps_apply(moved.location, self->rules->locations) : NULL;
    if (location)
        moved.location = location;
    return lower(self, name, &lowered, error) &&
           self->below->ops->check_partition(self->below, call, &lowered.name, table, &moved, carried, error);
}

static bool rewriter_adapt(Catalog *catalog, const Call *call, const Name *name, RecordKind kind,
                           json_t *record, Stored *previous, GError **error)
{
    Rewriter *self = (Rewriter *)catalog;
    g_auto(Lowered) lowered = {0};
    return lower(self, name, &lowered, error) &&
           self->below->ops->adapt(self->below, call, &lowered.name, kind, record,
                                   previous ? previous->below : NULL, error);
}

typedef struct Relay {
    const Renaming *up;
    CatalogNotice notice;
    void *data;
} Relay;

static void relay_notice(const char *database, const char *table, void *data)
{
    const Relay *relay = data;
    g_autofree char *parent = renaming_apply(relay->up, RECORD_DATABASE, database);
    g_autofree char *name = table ? renaming_apply(relay->up, RECORD_TABLE, table) : NULL;
    if (parent && (name || !table))
        relay->notice(parent, name, relay->data);
}

static bool rewriter_changes(Catalog *catalog, const Call *call, gint64 *position, CatalogNotice notice,
                             void *data, GError **error)
{
    Rewriter *self = (Rewriter *)catalog;
    return self->below->ops->changes(self->below, call, position, relay_notice,
                                     &(Relay){self->up, notice, data}, error);
}

static void rewriter_free(Catalog *catalog)
{
    Rewriter *self = (Rewriter *)catalog;
    catalog_free(self->below);
    rewrite_rules_free(self->rules);
    g_free(self);
}

Catalog *rewrite_wrap(Catalog *below, const Options *options, GError **error)
{
    g_autoptr(Catalog) owned = below;
    if (!rewrite_is_asked(options))
        return g_steal_pointer(&owned);
    if (below->traits.rows) {
        error_set(error, ENOTSUP, "%s takes no prefix or location map (copy to another name instead)",
                  below->traits.label);
        return NULL;
    }
    bool read_only =
        options_flag(options, "ro") || options_flag(options, "browse") || options_flag(options, "snapshot");
    g_autoptr(RewriteRules) rules = rewrite_rules_new(options, below->traits.limits, error);
    if (!rules || (!read_only && !location_maps_check_settled(rules->locations, error)))
        return NULL;

    Rewriter *self = g_new0(Rewriter, 1);
    static const CatalogOps all = {
        .list = rewriter_list,
        .read = rewriter_read,
        .put = rewriter_put,
        .drop = rewriter_drop,
        .scan_partitions = rewriter_scan_partitions,
        .put_partitions = rewriter_put_partitions,
        .free = rewriter_free,
        .adapt = rewriter_adapt,
        .changes = rewriter_changes,
        .check = rewriter_check,
        .check_partition = rewriter_check_partition,
    };
    self->ops = layer_ops(all, below);
    self->base = (Catalog){&self->ops, below->traits};
    self->below = g_steal_pointer(&owned);
    self->down = read_only ? &rules->back : &rules->forward;
    self->up = read_only ? &rules->forward : &rules->back;
    self->rules = g_steal_pointer(&rules);
    return &self->base;
}
