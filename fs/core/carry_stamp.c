#include "fs/core/carry_stamp.h"

#include "backends/model/timestamp.h"
#include "fs/core/carry.h"

#include <string.h>

enum { TIME_LENGTH = TIMESTAMP_SIZE - 1 };

struct CarryStamp {
    char *timeless; /* the note for a partition without a creation time */
    char *timed;    /* the one for any other, whose time stands at `offset` */
    size_t offset;
    GArray *parameters; /* of Parameter, for `result` */
    Partition result;
};

static char *note_text(const Limits *limits, gint64 creation_time)
{
    g_autoptr(json_t) record = json_object();
    record_set_time(record, "creationTime", creation_time);
    g_autoptr(json_t) note = carry_note(RECORD_PARTITION, limits, record, record);
    carry_attach(RECORD_PARTITION, limits, record, note);
    bool is_one_piece = json_object_size(json_object_get(record, "parameters")) == 1;
    return is_one_piece ? g_strdup(record_parameter(record, CARRY_PARAMETER)) : NULL;
}

CarryStamp *carry_stamp_new(const Limits *limits)
{
    if (limits_of_field(limits, schema_find("partition.creationTime"))->hold != HOLD_ASSIGNED ||
        limits_of_field(limits, schema_find("partition.lastAccessTime"))->hold == HOLD_ASSIGNED)
        return NULL;
    char sample[TIMESTAMP_SIZE], *timed = note_text(limits, 1);
    if (!timed)
        return NULL;
    timestamp_format(1, sample);
    CarryStamp *stamp = g_new(CarryStamp, 1);
    *stamp = (CarryStamp){.timeless = note_text(limits, 0),
                          .timed = timed,
                          .offset = (size_t)(strstr(timed, sample) - timed),
                          .parameters = g_array_new(FALSE, FALSE, sizeof(Parameter))};
    return stamp;
}

void carry_stamp_free(CarryStamp *stamp)
{
    if (!stamp)
        return;
    g_free(stamp->timeless);
    g_free(stamp->timed);
    g_array_unref(stamp->parameters);
    g_free(stamp);
}

static const char *fill_in(CarryStamp *stamp, gint64 creation_time)
{
    if (creation_time == 0)
        return stamp->timeless;
    char text[TIMESTAMP_SIZE];
    timestamp_format(creation_time, text);
    memcpy(stamp->timed + stamp->offset, text, TIME_LENGTH);
    return stamp->timed;
}

/* With a NULL `note`, the result has none. */
static Partition *with_note(CarryStamp *stamp, const Partition *partition, const char *note)
{
    GArray *parameters = g_array_set_size(stamp->parameters, 0);
    guint before = 0;
    for (size_t i = 0; i < partition->parameter_count; i++) {
        int order = strcmp(partition->parameters[i].key, CARRY_PARAMETER);
        before += order < 0;
        if (order != 0)
            g_array_append_vals(parameters, &partition->parameters[i], 1);
    }
    if (note)
        g_array_insert_vals(parameters, before, &(Parameter){CARRY_PARAMETER, note}, 1);
    stamp->result = *partition;
    stamp->result.parameters = (const Parameter *)parameters->data;
    stamp->result.parameter_count = parameters->len;
    return &stamp->result;
}

const Partition *carry_stamp_attach(CarryStamp *stamp, const Partition *partition)
{
    if (partition_parameter(partition, CARRY_PARAMETER))
        return NULL;
    return with_note(stamp, partition, fill_in(stamp, partition->creation_time));
}

const Partition *carry_stamp_restore(CarryStamp *stamp, const Partition *partition)
{
    const char *note = partition_parameter(partition, CARRY_PARAMETER);
    gint64 creation_time = 0;
    if (note && strlen(note) == strlen(stamp->timed)) {
        char text[TIMESTAMP_SIZE];
        g_strlcpy(text, note + stamp->offset, sizeof text);
        if (!timestamp_parse(text, &creation_time))
            return NULL;
    }
    if (g_strcmp0(note, fill_in(stamp, creation_time)) != 0)
        return NULL;
    Partition *restored = with_note(stamp, partition, NULL);
    restored->creation_time = creation_time;
    return restored;
}
