/* Several threads each take a batch from one cursor, send it, and deal with the items that Glue lists as
 * failed. Requests are built as text: a partition is mostly its layout, which is translated once. */
#include "backends/glue/partitions.h"
#include "backends/glue/translate.h"

#include <string.h>

enum { BATCH_BYTES = 1 << 20, ROUNDS = 20 };

typedef enum Action { ACTION_CREATE, ACTION_UPDATE, ACTION_DELETE, ACTION_DONE } Action;

static const struct {
    const char *operation;
    const char *member;
    size_t most;
} actions[] = {
    [ACTION_CREATE] = {"BatchCreatePartition", "PartitionInputList", 100},
    [ACTION_UPDATE] = {"BatchUpdatePartition", "Entries", 100},
    [ACTION_DELETE] = {"BatchDeletePartition", "PartitionsToDelete", 25},
};

static const char ITEM_START[] = "{\"Values\":";

typedef struct Writing {
    Glue *glue;
    GString *head; /* a request without its closing brace */
    Action action;
    GMutex lock; /* guards the rest */
    PartitionCursor *cursor;
    LayoutMemo *layouts; /* to their members as Glue spells them */
    bool ended;
    GError *refusal; /* the first */
    size_t refused;
} Writing;

/* A PartitionInput in its batch's text. Its list of values follows ITEM_START. */
typedef struct Item {
    size_t start;
    size_t length;
    size_t values_length;
    Action action; /* what is left to do */
} Item;

typedef struct Batch {
    GString *text;
    Item items[100];
    size_t count;
} Batch;

static const char *layout_members(Writing *writing, Layout *layout)
{
    char *text = layout_memo_get(writing->layouts, layout);
    if (!text) {
        g_autoptr(json_t) descriptor = glue_encode(schema_shape(RECORD_LAYOUT), layout_json(layout));
        GString *members = g_string_new(NULL);
        json_append(members, descriptor, JSON_COMPACT | JSON_EMBED);
        text = g_string_free(members, false);
        layout_memo_put(writing->layouts, layout, text);
    }
    return text;
}

static void append_time(GString *out, const char *member, gint64 seconds)
{
    if (seconds != 0)
        g_string_append_printf(out, ",\"%s\":%" G_GINT64_FORMAT, member, seconds);
}

static void append_definition(GString *out, const Partition *partition, const char *layout)
{
    append_time(out, "LastAccessTime", partition->last_access_time);
    if (partition->extra) {
        g_autoptr(json_t) extra = partition_extra(partition);
        append_time(out, "LastAnalyzedTime", record_get_time(extra, "lastAnalyzedTime"));
    }
    g_string_append(out, ",\"Parameters\":{");
    for (size_t i = 0; i < partition->parameter_count; i++) {
        if (i > 0)
            g_string_append_c(out, ',');
        json_append_text(out, partition->parameters[i].key);
        json_append_text(g_string_append_c(out, ':'), partition->parameters[i].value);
    }
    g_string_append_c(out, '}');
    if (!partition->location && !*layout)
        return;
    g_string_append(out, ",\"StorageDescriptor\":{");
    if (partition->location) {
        json_append_text(g_string_append(out, "\"Location\":"), partition->location);
        g_string_append(out, *layout ? "," : "");
    }
    g_string_append_c(g_string_append(out, layout), '}');
}

static void add_item(Writing *writing, Batch *batch, const Partition *partition)
{
    GString *text = batch->text;
    Item *item = &batch->items[batch->count++];
    *item = (Item){.start = text->len, .action = writing->action};
    g_string_append(text, ITEM_START);
    for (size_t i = 0; i < partition->value_count; i++)
        json_append_text(g_string_append_c(text, i ? ',' : '['), partition->values[i]);
    g_string_append_c(text, ']');
    item->values_length = text->len - item->start - strlen(ITEM_START);
    if (writing->action != ACTION_DELETE)
        append_definition(text, partition, layout_members(writing, partition->layout));
    g_string_append_c(text, '}');
    item->length = text->len - item->start;
}

static void fill_batch(Writing *writing, Batch *batch)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writing->lock);
    while (!writing->ended && batch->count < actions[writing->action].most &&
           batch->text->len < BATCH_BYTES) {
        const Partition *partition = partition_cursor_next(writing->cursor);
        if (partition)
            add_item(writing, batch, partition);
        else
            writing->ended = true;
    }
}

static Span values_of(const Batch *batch, const Item *item)
{
    return (Span){batch->text->str + item->start + strlen(ITEM_START), item->values_length};
}

/* The request for the items that wait for `action`, which are then marked as done; NULL if none does. */
static GString *build_request(const Writing *writing, Batch *batch, Action action)
{
    GString *request = NULL;
    for (Item *item = batch->items; item < batch->items + batch->count; item++) {
        if (item->action != action)
            continue;
        item->action = ACTION_DONE;
        if (request) {
            g_string_append_c(request, ',');
        } else {
            request = g_string_sized_new(batch->text->len + 1024);
            g_string_printf(request, "%s,\"%s\":[", writing->head->str, actions[action].member);
        }
        Span values = values_of(batch, item);
        if (action == ACTION_UPDATE)
            g_string_append_printf(request,
                                   "{\"PartitionValueList\":%.*s,\"PartitionInput\":", (int)values.length,
                                   values.start);
        g_string_append_len(request, batch->text->str + item->start, (gssize)item->length);
        g_string_append(request, action == ACTION_UPDATE ? "}" : "");
    }
    return request ? g_string_append(request, "]}") : NULL;
}

static Item *find_item(Batch *batch, const GString *wanted)
{
    for (Item *item = batch->items; item < batch->items + batch->count; item++) {
        Span values = values_of(batch, item);
        if (values.length == wanted->len && memcmp(values.start, wanted->str, wanted->len) == 0)
            return item;
    }
    return NULL;
}

/* One partition that Glue will never take does not hold up the others, but a quota or a missing right ends
 * the work. */
static void refuse(Writing *writing, const char *values, const json_t *detail)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writing->lock);
    writing->ended |= glue_item_errno(detail) != EINVAL;
    if (writing->refused++ == 0) {
        glue_item_fail(detail, &writing->refusal);
        g_prefix_error(&writing->refusal, "Glue refused the partition %s: ", values);
    }
}

static void judge_failure(Writing *writing, Batch *batch, Action action, const json_t *failure,
                          bool last_round)
{
    const json_t *detail = json_object_get(failure, "ErrorDetail");
    g_autoptr(GString) values = g_string_new(NULL);
    json_append(values,
                json_object_get(failure, "PartitionValues") ?: json_object_get(failure, "PartitionValueList"),
                JSON_COMPACT);
    Item *item = find_item(batch, values);
    int errnum = glue_item_errno(detail);
    if (action == ACTION_DELETE && errnum == ENOENT)
        return;
    Action next = glue_item_is_passing(detail)                  ? action
                  : action == ACTION_CREATE && errnum == EEXIST ? ACTION_UPDATE
                  : action == ACTION_UPDATE && errnum == ENOENT ? ACTION_CREATE
                                                                : ACTION_DONE;
    if (item && next != ACTION_DONE && !last_round)
        item->action = next;
    else
        refuse(writing, values->str, detail);
}

static bool send_items(Writing *writing, const Call *call, Batch *batch, Action action, bool last_round,
                       GError **error)
{
    g_autoptr(GString) request = build_request(writing, batch, action);
    if (!request)
        return true;
    g_autoptr(HttpResponse) response =
        glue_send(writing->glue, call, actions[action].operation, request, NULL, error);
    if (!response)
        return false;
    g_autoptr(json_t) reply = json_parse(response->body->str, response->body->len, NULL);
    size_t index;
    json_t *failure;
    json_array_foreach (json_object_get(reply, "Errors"), index, failure)
        judge_failure(writing, batch, action, failure, last_round);
    return reply || error_fail(error, EIO, "Glue did not answer %s in JSON", actions[action].operation);
}

static bool is_done(const Batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->items[i].action != ACTION_DONE)
            return false;
    return true;
}

static bool send_batch(Writing *writing, const Call *call, Batch *batch, GError **error)
{
    gint64 deadline = call_deadline(call);
    for (int round = 0; !is_done(batch); round++) {
        bool last_round = round + 1 == ROUNDS || (round > 0 && g_get_monotonic_time() > deadline);
        if (round > 0 && !aws_back_off(call, round - 1, error))
            return false;
        for (Action action = ACTION_CREATE; action < ACTION_DONE; action++)
            if (!send_items(writing, call, batch, action, last_round, error))
                return false;
    }
    return true;
}

static bool write_batches(const Call *call, G_GNUC_UNUSED size_t worker, void *data, GError **error)
{
    Writing *writing = data;
    for (bool more = true; more;) {
        if (!aws_window_enter(&writing->glue->bulk, call, error))
            return false;
        Batch batch = {.text = g_string_new(NULL)};
        fill_batch(writing, &batch);
        bool sent = send_batch(writing, call, &batch, error);
        g_string_free(batch.text, true);
        aws_window_leave(&writing->glue->bulk, sent && batch.count > 0 ? AWS_ANSWERED : AWS_FAILED);
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writing->lock);
        writing->ended |= !sent;
        more = !writing->ended;
        if (!sent)
            return false;
    }
    return true;
}

/* How many calls the set needs, judged by its first partition. */
static size_t count_batches(PartitionSet *set, Action action)
{
    g_autoptr(PartitionCursor) cursor = partition_cursor_new(set);
    const Partition *first = partition_cursor_next(cursor);
    size_t bytes = first && action != ACTION_DELETE ? layout_text(first->layout).length : 0;
    size_t each = CLAMP(BATCH_BYTES / (bytes + 1), 1, actions[action].most);
    return (partition_set_count(set) + each - 1) / each;
}

static bool write_set(Glue *glue, const Call *call, const Name *name, PartitionSet *set, Action action,
                      GError **error)
{
    if (partition_set_count(set) == 0)
        return true;
    size_t workers = MIN(count_batches(set, action), GLUE_BULK_CALLS);
    g_autoptr(json_t) request = glue_request(glue, name->database, name->object);
    g_autoptr(GString) head = g_string_new("{");
    json_append(head, request, JSON_COMPACT | JSON_EMBED);
    g_autoptr(PartitionCursor) cursor = partition_cursor_new(set);
    g_autoptr(LayoutMemo) layouts = layout_memo_new(g_free);
    Writing writing = {.glue = glue, .head = head, .action = action, .cursor = cursor, .layouts = layouts};
    g_mutex_init(&writing.lock);
    bool done = glue_parallel(glue, call, workers, write_batches, &writing, error);
    g_mutex_clear(&writing.lock);
    g_autoptr(GError) refusal = writing.refusal;
    if (done && writing.refused > 1)
        return error_fail(error, error_errno(refusal), "%s (and %zu more)", refusal->message,
                          writing.refused - 1);
    if (done && refusal)
        return error_fail(error, error_errno(refusal), "%s", refusal->message);
    return done && partition_cursor_finish(cursor, error);
}

bool glue_put_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                         const PartitionChanges *changes, GError **error)
{
    Glue *glue = glue_of(catalog);
    if (!write_set(glue, call, name, changes->added, ACTION_CREATE, error) ||
        !write_set(glue, call, name, changes->updated, ACTION_UPDATE, error))
        return false;
    if (glue->partition_statistics &&
        !(glue_put_partition_statistics(glue, call, name, table->record, changes->added, true, error) &&
          glue_put_partition_statistics(glue, call, name, table->record, changes->updated, false, error)))
        return false;
    return write_set(glue, call, name, changes->dropped, ACTION_DELETE, error);
}
