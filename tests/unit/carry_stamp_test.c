/* The stamp must give exactly what the general code of carry.h gives. */
#include "fs/core/carry.h"
#include "fs/core/carry_stamp.h"

static void test_same_as_notes(void)
{
    static const Parameter parameters[] = {{"a", "1"}, {"catalogfs", "2"}, {"numRows", "3"}};
    g_autoptr(Limits) limits = limits_new();
    g_assert_null(carry_stamp_new(limits));
    limits_set(limits, "partition.creationTime", (Limit){.hold = HOLD_ASSIGNED});
    g_autoptr(CarryStamp) writer = carry_stamp_new(limits);
    g_autoptr(CarryStamp) reader = carry_stamp_new(limits);
    g_autoptr(Layout) layout = layout_new(NULL, NULL);
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    for (int round = 0; round < 200; round++) {
        Partition partition = {.values = (const char *[]){"x"},
                               .value_count = 1,
                               .creation_time = round % 5 ? (gint32)g_rand_int(rand) : 0,
                               .parameters = parameters,
                               .parameter_count = (size_t)round % 4,
                               .layout = layout};
        g_autoptr(json_t) record = partition_to_json(&partition, true);
        g_autoptr(json_t) note = carry_note(RECORD_PARTITION, limits, record, record);
        carry_attach(RECORD_PARTITION, limits, record, note);
        Partition stored = *carry_stamp_attach(writer, &partition);
        g_autoptr(json_t) stamped = partition_to_json(&stored, true);
        g_assert_true(json_equal(stamped, record));
        for (size_t i = 1; i < stored.parameter_count; i++)
            g_assert_cmpstr(stored.parameters[i - 1].key, <, stored.parameters[i].key);

        stored.creation_time = 1700000000;
        g_assert_true(partition_equal(carry_stamp_restore(reader, &stored), &partition));
        g_assert_null(carry_stamp_restore(reader, &partition));
        partition.parameters = &(Parameter){CARRY_PARAMETER, "{\"version\":1}"};
        partition.parameter_count = 1;
        g_assert_null(carry_stamp_restore(reader, &partition));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/carry-stamp/same-as-notes", test_same_as_notes);
    return g_test_run();
}
