#!/usr/bin/env bats
# Seeded random changes, made to the mount and to a plain directory, must leave the two equal.
# SEED and STEPS choose another run.

load ../lib/conformance

# Changes the plain table src/sales/$1 in one of several ways.
change_table() {
    local table=src/sales/$1 day=2024-02-0$((RANDOM % 6 + 1))
    [[ -d $table ]] || cp -r "$FIXTURES/sales/orders" "$table"
    case $((RANDOM % 5)) in
    0) sed -i "s/lake-./lake-$((RANDOM % 10))/" "$table/table.json" ;;
    1) edit "$table/table.json" ".storageDescriptor.columns += [{name: \"c$RANDOM\", type: \"int\"}]" ;;
    2) sed -i "$((RANDOM % 3 + 1)) s/lake-./lake-$((RANDOM % 10))/" "$table/partitions.jsonl" ;;
    3) sed -i "$((RANDOM % 3 + 2)) d" "$table/partitions.jsonl" ;;
    4) grep -qF "$day" "$table/partitions.jsonl" || partition "$day" | sort -o "$table/partitions.jsonl" - "$table/partitions.jsonl" ;;
    esac
}

# Brings the mount's table $1 up to date with one of several tools.
send_table() {
    local file
    case $((RANDOM % 4)) in
    0) cp -r "src/sales/$1" mnt/sales/ ;;
    1) rsync -aI "src/sales/$1" mnt/sales/ ;;
    2) tar -C src/sales -c "$1" | tar -C mnt/sales -x ;;
    3)
        mkdir -p "mnt/sales/$1"
        for file in partitions.jsonl table.json; do cat "src/sales/$1/$file" >"mnt/sales/$1/$file"; done
        ;;
    esac
}

@test "random changes leave the mount equal to a plain directory" {
    local step table
    fill allow_delete,replace
    RANDOM=${SEED:-1}
    for ((step = 0; step < ${STEPS:-30}; step++)); do
        table=t$((RANDOM % 3))
        echo "step $step on $table"
        if [[ -d src/sales/$table ]] && ((RANDOM % 6 == 0)); then
            rm -r {src,mnt}/sales/"$table"
        else
            change_table "$table"
            send_table "$table"
        fi
        diff -r src/sales mnt/sales
    done
    stored sales
    store_counts '^partition ' "$(cat src/sales/*/partitions.jsonl | wc -l)"
}
