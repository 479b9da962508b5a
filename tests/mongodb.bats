#!/usr/bin/env bats
# MongoDB mounts. tests/rows.bats has the rules that every store of rows follows.
# shellcheck disable=SC2016 # MongoDB's operators start with a dollar.

load lib/common
load lib/rows

setup() {
    common_setup
    fresh_store mongodb
}

teardown_file() {
    services stop mongodb.second
    services stop mongodb.auth
}

fixture() { "$VENV/bin/python" "$TESTS/clients/mongo_fixture.py" "$@"; }

# mount_both [OPTION,...]: the server is `a`, and an empty second one is `b`.
mount_both() {
    SECOND=$(services fresh mongodb.second)
    mount_fs "$SOURCE" a "ttl=0.2${1:+,$1}"
    mount_fs "$SECOND" b "ttl=0.2${1:+,$1}"
}

servers_agree() { diff <(fixture facts "$SOURCE" || echo failed) <(fixture facts "$SECOND"); }

# bats test_tags=smoke
@test "cp -r gives equal dbHash, options and indexes for every BSON type" {
    fixture fill "$SOURCE"
    mount_both
    lists a shop
    cp -r a/shop b/
    servers_agree
    diff -r a/shop b/shop
    lists b/shop/adults table.json
}

@test "rsync does the same through JSON, and later writes only what changed" {
    fixture fill "$SOURCE"
    mount_both rows=jsonl
    rsync -a a/ b/
    servers_agree
    local before
    before=$(writes b)
    rsync -a a/ b/
    assert_equal "$(writes b)" "$before"
    mongo 'client.shop.users.update_one({"age": 7}, {"$set": {"addr.City": "Bern"}})'
    eventually grep -q Bern a/shop/users/rows/part-00000.jsonl
    rsync -a a/ b/
    servers_agree
}

@test "sync copies collections, and mirrors changes and deletions with --delete" {
    fixture fill "$SOURCE"
    SECOND=$(services fresh mongodb.second)
    "$CATALOGFS" sync "$SOURCE" "$SECOND"
    servers_agree
    mongo 'client.shop.users.update_one({"age": 7}, {"$set": {"new": 1}}); client.shop.users.delete_one({"age": 8})'
    "$CATALOGFS" sync "$SOURCE" "$SECOND"
    assert_equal "$(MONGO=mongodb.second mongo 'print(client.shop.users.count_documents({}), client.shop.users.distinct("new"))')" '300 [1]'
    mongo 'client.shop.users.delete_one({"age": 9})'
    "$CATALOGFS" sync --delete "$SOURCE" "$SECOND"
    servers_agree
}

@test "a large collection with keys of mixed types is copied in parts" {
    mongo '
keys = [None, *range(60), *(f"k{n}" for n in range(60)), {"a": 1}, *(bson.ObjectId() for _ in range(10))]
client.shop.big.insert_many({"_id": key, "pad": "x" * 600000} for key in keys)
client.shop.big.insert_one({"_id": True, "pad": "x" * (16 * 2**20 - 30)})'
    mount_both
    lists a/shop/big/rows part-00000.bson part-00001.bson part-00002.bson
    cp -r a/shop b/
    servers_agree
    cat a/shop/big/rows/* | cmp - b/shop/big/rows.bson

    # Rows that come after a listing push no other row out of its parts.
    local listed=(a/shop/big/rows/*)
    mongo 'client.shop.big.insert_many({"_id": -n, "late": "x" * 600000} for n in range(1, 70))'
    eventually grep -q late a/shop/big/table.json
    assert_equal "$(cat "${listed[@]}" | wc -c)" "$(mongo 'print(client.shop.command("collStats", "big")["size"])')"
}

@test "MongoDB's tools read our files, and we read theirs" {
    fixture fill "$SOURCE"
    mount_fs "$SOURCE" mnt
    services tool mongodb mongorestore -d shop -c restored mnt/shop/types/rows.bson
    services tool mongodb mongoimport -d shop -c imported --file mnt/shop/types/rows.jsonl
    services tool mongodb mongodump -d shop -c types -o dump
    services tool mongodb mongoexport -d shop -c types --jsonFormat canonical -o canonical.jsonl
    services tool mongodb mongoexport -d shop -c users --jsonArray --pretty -o relaxed.jsonl
    services tool mongodb mongoexport -d shop -c users --type csv -f _id,userName,age,addr.City -o fields.csv
    local file name
    for file in dump/shop/types.bson canonical.jsonl relaxed.jsonl fields.csv; do
        name=from_$(basename "${file%.*}")
        mkdir "mnt/shop/$name"
        echo '{}' >"mnt/shop/$name/table.json"
        cp "$file" "mnt/shop/$name/rows.${file#*.}"
    done
    mongo '
sums = client.shop.command("dbHash")["collections"]
for name in "restored", "imported", "from_types", "from_canonical":
    assert sums[name] == sums["types"], name
for name in "from_relaxed", "from_fields":
    assert sums[name] == sums["users"], name'
}

@test "table.json has sampled columns, and table.sql gives a catalog the same rows" {
    fixture fill "$SOURCE"
    mount_fs "$SOURCE" mnt
    json_is mnt/shop/users/table.json '.storageDescriptor.columns[] | .name + ":" + .type' \
        'id:struct<oid:string,bsontype:int> username:string age:int addr:struct<city:string>'
    json_is mnt/shop/users/table.json '.indexes[] | select(.unique).key' '{"userName":-1,"age":1}'
    assert_contains "$(<mnt/shop/users/table.sql)" 'STORED BY' MongoStorageHandler "$SOURCE/shop.users" addr.City
    fresh_store folder
    mount_fs "$SOURCE" hive
    mkdir -p hive/db/users
    cp mnt/shop/users/table.sql hive/db/users/
    assert_equal "$(head -n 1 hive/db/users/rows.jsonl)" \
        '{"id":{"oid":"303030303030303030303030","bsontype":8},"username":"user 0","age":0,"addr":{"city":"Oslo"}}'
}

@test "writing table.json adds indexes, and drops them only with -o replace" {
    mount_fs "$SOURCE" mnt
    mkdir -p mnt/db/t
    fails_with EINVAL put mnt/db/t/table.json <<<'{"indexes": [{"key": {"a": "nonsense"}}]}'
    assert_equal "$(mongo 'print("t" in client.db.list_collection_names())')" False
    put mnt/db/t/table.json <<<'{"indexes": [{"key": {"b": 1, "a": -1}}]}'
    put mnt/db/t/table.json <<<'{"indexes": [{"key": {"c": 1}}], "collectionOptions": {"validator": {"c": 1}}}'
    json_is mnt/db/t/table.json '.indexes[].name' 'b_1_a_-1 c_1'
    fails_with EINVAL add mnt/db/t/rows.jsonl <<<'{"c": 2}'
    fails_with EPERM put mnt/db/t/table.json <<<'{"indexes": [{"key": {"c": 1}, "unique": true}]}'
    remount_fs "$SOURCE" mnt replace
    put mnt/db/t/table.json <<<'{"indexes": [{"key": {"c": 1}, "unique": true}]}'
    assert_equal "$(mongo 'print([(i["name"], i.get("unique")) for i in client.db.t.list_indexes()])')" \
        "[('_id_', None), ('c_1', True)]"
}

@test "an overwrite keeps options and indexes, and readers see old or new rows only" {
    fixture fill "$SOURCE"
    mount_fs "$SOURCE" mnt replace
    fixture facts "$SOURCE" | tail -n +2 >before
    seq 20000 | awk '{ printf "{\"userName\":\"n%d\",\"age\":1}\n", $1 }' >new
    mongo '
open("watching", "w").close()
seen = set()
while 20000 not in seen:
    seen.add(client.shop.users.estimated_document_count())
print(sorted(seen))' >seen 3>&- &
    eventually test -e watching
    cp new mnt/shop/users/rows.jsonl
    wait $!
    assert_equal "$(<seen)" '[300, 20000]'
    fails_with EEXIST put mnt/shop/users/rows.jsonl < <(head -n 1 new && head -n 1 new)
    fixture facts "$SOURCE" | tail -n +2 | diff before -
    assert_equal "$(wc -l <mnt/shop/users/rows.jsonl)" 20000
}

@test "a definition's filter narrows reading and overwriting, and guards against deleting" {
    mongo 'client.db.t.insert_many({"_id": n, "even": n % 2 == 0} for n in range(6))'
    mount_fs "$SOURCE" mnt replace,allow_delete
    fails_with EINVAL put mnt/db/t/table.json <<<'{"parameters": {"mongo.input.query": "{\"$nonsense\": 1}"}}'
    jq '.parameters["mongo.input.query"] = "{\"even\": true}"' mnt/db/t/table.json >filtered
    cp filtered mnt/db/t/table.json
    remount_fs "$SOURCE" mnt replace,allow_delete
    lists mnt/db database.json t
    json_is mnt/db/t/rows.jsonl ._id '0 2 4'
    fails_with EINVAL put mnt/db/t/rows.jsonl <<<'{"_id": 9, "even": false}'
    fails_with EEXIST put mnt/db/t/rows.jsonl <<<'{"_id": 8, "even": true} {"_id": 1, "even": true}'
    json_is mnt/db/t/rows.jsonl ._id '0 2 4'
    put mnt/db/t/rows.jsonl <<<'{"_id": 8, "even": true}'
    fails_with EPERM rm mnt/db/t/rows.jsonl
    refute rm -r mnt/db/t
    assert_equal "$(mongo 'print(client.db.t.distinct("_id"), sorted(client.db.list_collection_names()))')" \
        "[1, 3, 5, 8] ['catalogfs.definitions', 't']"
}

@test "a Hive catalog is kept whole, and mv between servers loses nothing" {
    mount_both allow_delete
    cp -r "$TESTS/fixtures/catalog/sales" a/
    diff -r -x rows "$TESTS/fixtures/catalog/sales" a/sales
    printf '{"n":1}\n{"n":1}\n' >keyless
    cp keyless a/sales/customers/rows/more.jsonl
    cp keyless a/sales/customers/rows/more.jsonl
    mv a/sales b/
    lists a
    diff -r -x rows "$TESTS/fixtures/catalog/sales" b/sales
    json_is b/sales/customers/rows.jsonl .n '1 1'
    mkdir a/empty
    remount_fs "$SOURCE" a
    lists a empty
}

@test "a time series is copied, and is never loaded twice" {
    mongo '
import datetime
client.db.create_collection("series", timeseries={"timeField": "t"})
client.db.series.insert_many({"t": datetime.datetime(2024, 1, 1, 0, n)} for n in range(5))'
    mount_fs "$SOURCE" mnt
    cp -r mnt/db/series mnt/db/copy
    diff -r mnt/db/series mnt/db/copy
    head -n 1 mnt/db/series/rows.jsonl >one
    fails_with ENOTSUP cp one mnt/db/copy/rows/part-00000.jsonl
    assert_equal "$(mongo 'print(client.db.copy.count_documents({}))')" 5
}

@test "a silent server times out and yields to Ctrl-C, and a read survives a restart" {
    mongo 'client.db.t.insert_many({"_id": n, "pad": "x" * 10000} for n in range(5000))'
    mount_fs "$SOURCE" mnt ttl=0
    mount_fs "$SOURCE" hasty ttl=0,timeout=1
    freeze_server mongodb
    fails_with ETIMEDOUT ls hasty/db
    local start=$SECONDS
    refute timeout -s INT 0.5 ls mnt/db
    ((SECONDS - start < 10))
    services thaw mongodb
    assert_equal "$(python3 -c 'import os, subprocess, sys
rows = os.open("mnt/db/t/rows.jsonl", os.O_RDONLY)
text = os.read(rows, 100)
subprocess.run([sys.argv[1], "restart", "mongodb"], check=True)
while more := os.read(rows, 1 << 20):
    text += more
print([int(line[7:line.index(b",")]) for line in text.splitlines()] == list(range(5000)))' "$TESTS/services")" True
}

@test "a wrong address or password fails the mount with its cause, and no password shows" {
    local server
    server=$(services ensure mongodb.auth --auth)
    run ! mount_fs "$server" mnt
    assert_contains "$output" authentication
    for secret in wrong-secret 'bad:%secret'; do
        run ! mount_fs "${server/\/\////admin:$secret@}" mnt
        [[ $output != *secret* ]]
    done
    mount_fs "${server/\/\////admin:$TEST_PASSWORD@}" mnt
    mkdir -p mnt/db/t
    echo '{}' >mnt/db/t/table.json
    refute grep -a "$TEST_PASSWORD" mnt/db/t/table.{sql,json} mnt/.catalogfs/status.json "$(mount_log mnt)" /proc/mounts \
        "/proc/$(mount_status mnt .pid)/cmdline"
    echo "$TEST_PASSWORD" >password
    remount_fs "${server/\/\////admin@}" mnt password_file=password
    lists mnt db
    services halt mongodb.auth
    run ! mount_fs "$server" other
    assert_contains "$output" "cannot reach"
}
