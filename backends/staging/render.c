#include "backends/staging/render.h"

#include "backends/model/envelope.h"
#include "backends/staging/line.h"

#include <string.h>
#include <time.h>

/* Until then, a number of milliseconds could be taken for seconds. */
#define YEAR_1974 126230400

typedef struct Date {
    gint64 seconds;
    char text[64]; /* empty until it is first used */
} Date;

struct PartitionRenderer {
    Dates dates;
    GString *line;
    size_t start_length; /* what all lines share stays in `line` */
    Date created;
    Date accessed;
    LayoutMemo *layouts; /* to the GString that follows the location */
};

static const char *spell_date(Date *date, gint64 seconds, Dates dates)
{
    if (*date->text && date->seconds == seconds)
        return date->text;
    date->seconds = seconds;
    if (dates == DATES_MILLIS) {
        bool plain = seconds == 0 || seconds >= YEAR_1974;
        g_snprintf(date->text, sizeof date->text, "%s%" G_GINT64_FORMAT "%s",
                   plain ? "" : "{\"millis\":", seconds * 1000, plain ? "" : "}");
        return date->text;
    }
    struct tm at;
    gmtime_r(&(time_t){seconds}, &at);
    g_snprintf(date->text, sizeof date->text, "%.3s %02d, %04d %02d:%02d:%02d %s",
               &"JanFebMarAprMayJunJulAugSepOctNovDec"[3 * at.tm_mon], at.tm_mday, at.tm_year + 1900,
               (at.tm_hour + 11) % 12 + 1, at.tm_min, at.tm_sec, at.tm_hour < 12 ? "AM" : "PM");
    return date->text;
}

static void set_default(json_t *object, const char *key, json_t *value)
{
    if (json_object_get(object, key))
        json_decref(value);
    else
        json_object_set_new(object, key, value);
}

/* The fields of a descriptor that the importers cannot do without, though they are empty. */
static const struct {
    const char *name;
    const char *empty;
} needed[] = {{"compressed", "false"},
              {"numberOfBuckets", "0"},
              {"storedAsSubDirectories", "false"},
              {"sortColumns", "[]"}};

static json_t *complete_descriptor(const json_t *descriptor)
{
    json_t *copy = descriptor ? json_copy((json_t *)descriptor) : json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(needed); i++)
        set_default(copy, needed[i].name, json_loads(needed[i].empty, JSON_DECODE_ANY, NULL));
    return copy;
}

/* The same as text without braces. Each partition may have a layout of its own, so this builds no tree. */
static GString *complete_layout(const Layout *layout)
{
    Span members = layout_text(layout);
    GString *text = g_string_append_len(g_string_new("{"), members.start, (gssize)members.length);
    g_string_append_c(text, '}');
    bool present[G_N_ELEMENTS(needed)] = {0};
    JsonScan scan = json_scan_over(text->str, text->len);
    json_scan_enter(&scan, '{');
    for (Span key; json_scan_member(&scan, &key); json_scan_skip(&scan, NULL))
        for (size_t i = 0; i < G_N_ELEMENTS(needed); i++)
            present[i] |= span_is(key, needed[i].name);
    g_string_erase(g_string_truncate(text, text->len - 1), 0, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(needed); i++)
        if (!present[i])
            g_string_append_printf(text, "%s\"%s\":%s", text->len ? "," : "", needed[i].name,
                                   needed[i].empty);
    return text;
}

static void append_envelope(GString *out, RecordKind kind, const Name *name)
{
    g_string_append_printf(out, "{\"" ENVELOPE_MARK "\":%d,\"type\":\"%s\"", STAGING_FORMAT, name_kind(kind));
    if (kind != RECORD_DATABASE)
        json_append_text(g_string_append(out, ",\"database\":"), name->database);
    if (kind == RECORD_PARTITION)
        json_append_text(g_string_append(out, ",\"table\":"), name->object);
    g_string_append(out, ",\"item\":");
}

void render_record(GString *out, const Name *name, const json_t *record, Dates dates)
{
    g_autoptr(json_t) item = json_object();
    json_set_text(item, "name", name_own(name));
    json_object_update(item, (json_t *)record);
    if (name->kind == RECORD_TABLE) {
        Date date = {0};
        json_set_text(item, "createTime", spell_date(&date, record_get_time(record, "createTime"), dates));
        json_set_text(item, "lastAccessTime",
                      spell_date(&date, record_get_time(record, "lastAccessTime"), dates));
        set_default(item, "retention", json_integer(0));
        set_default(item, "partitionKeys", json_array());
        json_object_set_new(item, "storageDescriptor",
                            complete_descriptor(json_object_get(record, "storageDescriptor")));
    }
    append_envelope(out, name->kind, name);
    json_append(out, item, JSON_COMPACT);
    g_string_append(out, "}\n");
}

void render_partition_start(GString *out, const Name *table)
{
    append_envelope(out, RECORD_PARTITION, table);
    json_append_text(g_string_append(out, "{\"namespaceName\":"), table->database);
    json_append_text(g_string_append(out, ",\"tableName\":"), table->object);
    g_string_append(out, ",\"values\":[");
}

static void free_text(void *text)
{
    g_string_free(text, TRUE);
}

PartitionRenderer *partition_renderer_new(const Name *table, Dates dates)
{
    PartitionRenderer *renderer = g_new0(PartitionRenderer, 1);
    renderer->dates = dates;
    renderer->line = g_string_new(NULL);
    renderer->layouts = layout_memo_new(free_text);
    render_partition_start(renderer->line, table);
    renderer->start_length = renderer->line->len;
    return renderer;
}

void partition_renderer_free(PartitionRenderer *renderer)
{
    if (!renderer)
        return;
    g_string_free(renderer->line, TRUE);
    layout_memo_free(renderer->layouts);
    g_free(renderer);
}

static void append_descriptor(PartitionRenderer *renderer, const Partition *partition)
{
    GString *layout = layout_memo_get(renderer->layouts, partition->layout);
    if (!layout) {
        layout = complete_layout(partition->layout);
        layout_memo_put(renderer->layouts, partition->layout, layout);
    }
    GString *out = g_string_append(renderer->line, ",\"storageDescriptor\":{");
    if (partition->location) {
        json_append_text(g_string_append(out, "\"location\":"), partition->location);
        g_string_append_c(out, ',');
    }
    g_string_append_len(out, layout->str, (gssize)layout->len);
    g_string_append_c(out, '}');
}

const GString *partition_renderer_line(PartitionRenderer *renderer, const Partition *partition)
{
    GString *out = g_string_truncate(renderer->line, renderer->start_length);
    for (size_t i = 0; i < partition->value_count; i++)
        json_append_text(i ? g_string_append_c(out, ',') : out, partition->values[i]);
    json_append_text(g_string_append(out, "],\"creationTime\":"),
                     spell_date(&renderer->created, partition->creation_time, renderer->dates));
    json_append_text(g_string_append(out, ",\"lastAccessTime\":"),
                     spell_date(&renderer->accessed, partition->last_access_time, renderer->dates));
    g_string_append(out, ",\"parameters\":{");
    for (size_t i = 0; i < partition->parameter_count; i++) {
        json_append_text(i ? g_string_append_c(out, ',') : out, partition->parameters[i].key);
        json_append_text(g_string_append_c(out, ':'), partition->parameters[i].value);
    }
    g_string_append_c(out, '}');
    append_descriptor(renderer, partition);
    if (partition->extra)
        g_string_append_len(g_string_append_c(out, ','), partition->extra + 1,
                            (gssize)strlen(partition->extra) - 2);
    return g_string_append(out, "}}\n");
}
