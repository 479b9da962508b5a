#include "fs/core/fit_partition.h"

#include "backends/model/partition_parser.h"
#include "fs/core/carry.h"
#include "fs/core/carry_stamp.h"
#include "fs/core/meaning.h"

/* A layout on the other side of a note. */
typedef struct Translation {
    Layout *layout;
    json_t *note;
} Translation;

struct PartitionFitter {
    const FitTarget *target;
    PartitionParser *parser; /* holds the last result; made on first use */
    Partition result;
    LayoutMemo *fitted;
    LayoutMemo *restored;
    CarryStamp *stamp; /* may be NULL */
    const Limit *values, *keys, *parameters, *location, *creation_time, *last_access_time;
};

static void translation_free(void *data)
{
    Translation *translation = data;
    layout_unref(translation->layout);
    json_decref(translation->note);
    g_free(translation);
}

PartitionFitter *partition_fitter_new(const FitTarget *target)
{
    const Limits *limits = target ? target->store->traits.limits : NULL;
    PartitionFitter *fitter = g_new(PartitionFitter, 1);
    *fitter = (PartitionFitter){
        .target = target,
        .fitted = layout_memo_new(translation_free),
        .restored = layout_memo_new(translation_free),
        .stamp = carry_stamp_new(limits),
        .values = limits_of_field(limits, schema_find("partition.values")),
        .keys = limits_of_keys(limits, schema_find("partition.parameters")),
        .parameters = limits_of_field(limits, schema_find("partition.parameters")),
        .location = limits_of_field(limits, schema_find("storageDescriptor.location")),
        .creation_time = limits_of_field(limits, schema_find("partition.creationTime")),
        .last_access_time = limits_of_field(limits, schema_find("partition.lastAccessTime")),
    };
    return fitter;
}

void partition_fitter_free(PartitionFitter *fitter)
{
    if (!fitter)
        return;
    partition_parser_free(fitter->parser);
    layout_memo_free(fitter->fitted);
    layout_memo_free(fitter->restored);
    carry_stamp_free(fitter->stamp);
    g_free(fitter);
}

static const Partition *convert(PartitionFitter *fitter, const Partition *like, const json_t *head,
                                Layout *layout, GError **error)
{
    if (!fitter->parser)
        fitter->parser = partition_parser_new(PARTITION_STRICT);
    const Partition *converted = partition_parser_convert(fitter->parser, head, layout, error);
    if (!converted)
        return NULL;
    fitter->result = *converted;
    fitter->result.name = like->name;
    fitter->result.line = like->line;
    return &fitter->result;
}

static const Translation *remember(LayoutMemo *memo, Layout *from, const json_t *to, json_t *note,
                                   GError **error)
{
    Layout *layout = layout_new(to, error);
    if (!layout)
        return NULL;
    Translation *translation = g_memdup2(&(Translation){layout, json_incref(note)}, sizeof *translation);
    layout_memo_put(memo, from, translation);
    return translation;
}

static const Translation *fit_layout(PartitionFitter *fitter, const Call *call, const Name *name,
                                     Layout *layout, GError **error)
{
    const Translation *known = layout_memo_get(fitter->fitted, layout);
    if (known)
        return known;
    g_autoptr(json_t) note = NULL;
    g_autoptr(json_t) fitted =
        fit_record(fitter->target, call, name, RECORD_LAYOUT, layout_json(layout), NULL, &note, error);
    return fitted ? remember(fitter->fitted, layout, fitted, note, error) : NULL;
}

static bool time_fits(const Limit *limit, gint64 seconds)
{
    return limit->hold != HOLD_ASSIGNED &&
           (seconds == 0 ||
            (limit->hold == HOLD_VALUE &&
             ((limit->min == 0 && limit->max == 0) || (seconds >= limit->min && seconds <= limit->max))));
}

/* Whether all but the layout and a stamped creation time can be stored as it is. It may say no in doubt. */
static bool head_fits(const PartitionFitter *fitter, const Partition *partition)
{
    const CatalogTraits *traits = &fitter->target->store->traits;
    if (partition->extra || !(fitter->stamp || time_fits(fitter->creation_time, partition->creation_time)) ||
        !time_fits(fitter->last_access_time, partition->last_access_time) ||
        (traits->needed_parameter && !partition_parameter(partition, traits->needed_parameter)) ||
        meaning_respells_location(traits, partition->location) ||
        (partition->location && !limit_check_text(fitter->location, partition->location, NULL)))
        return false;
    for (size_t i = 0; i < partition->value_count; i++)
        if (!limit_check_text(fitter->values, partition->values[i], NULL))
            return false;
    for (size_t i = 0; i < partition->parameter_count; i++)
        if (!limit_check_text(fitter->keys, partition->parameters[i].key, NULL) ||
            !limit_check_text(fitter->parameters, partition->parameters[i].value, NULL))
            return false;
    return true;
}

const Partition *partition_fitter_fit(PartitionFitter *fitter, const Call *call, const Name *name,
                                      const Partition *partition, GError **error)
{
    const FitTarget *target = fitter->target;
    const CatalogTraits *traits = &target->store->traits;
    if (!traits->limits && !traits->live && !target->store->ops->adapt)
        return partition;
    const Translation *layout = fit_layout(fitter, call, name, partition->layout, error);
    if (!layout || !fit_check_name(traits, RECORD_PARTITION, partition->name, error))
        return NULL;
    if (json_object_size(layout->note) == 0 && head_fits(fitter, partition)) {
        const Partition *quick = fitter->stamp ? carry_stamp_attach(fitter->stamp, partition) : partition;
        if (quick)
            return quick;
    }

    g_autoptr(json_t) head = partition_to_json(partition, false);
    g_autoptr(json_t) note = NULL;
    g_autoptr(json_t) fitted = fit_record(target, call, name, RECORD_PARTITION, head, NULL, &note, error);
    if (!fitted)
        return NULL;
    carry_join_layout(note, layout->note);
    carry_attach(RECORD_PARTITION, traits->limits, fitted, note);
    return convert(fitter, partition, fitted, layout->layout, error);
}

static Layout *restore_layout(PartitionFitter *fitter, Layout *stored, json_t *note, GError **error)
{
    if (json_object_size(note) == 0)
        return stored;
    const Translation *known = layout_memo_get(fitter->restored, stored);
    if (!known || !json_equal(known->note, note)) {
        g_autoptr(json_t) descriptor = json_deep_copy(layout_json(stored));
        carry_apply(RECORD_LAYOUT, descriptor, note);
        known = remember(fitter->restored, stored, descriptor, note, error);
    }
    return known ? known->layout : NULL;
}

const Partition *partition_fitter_restore(PartitionFitter *fitter, const Partition *partition, bool *hid,
                                          GError **error)
{
    if (!partition_parameter(partition, CARRY_PARAMETER) && !(partition->extra && fitter->target))
        return partition;
    const Partition *quick =
        fitter->stamp && !partition->extra ? carry_stamp_restore(fitter->stamp, partition) : NULL;
    if (quick)
        return quick;
    g_autoptr(json_t) head = partition_to_json(partition, false);
    g_autoptr(json_t) note = carry_detach(head, error);
    if (!note) {
        g_prefix_error(error, "the partition with the first value '%s': ", partition->values[0]);
        return NULL;
    }
    g_autoptr(json_t) layout_note = carry_split_layout(note);
    Layout *layout = restore_layout(fitter, partition->layout, layout_note, error);
    carry_apply(RECORD_PARTITION, head, note);
    if (fitter->target && fit_copy_hidden(fitter->target, RECORD_PARTITION, NULL, head) && hid)
        *hid = true;
    return layout ? convert(fitter, partition, head, layout, error) : NULL;
}
