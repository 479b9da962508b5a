#!/usr/bin/env bats
# A catalog's tables that are stored by mongo-hadoop's MongoStorageHandler.
# shellcheck disable=SC2016 # MongoDB's operators start with a dollar.

load lib/common
load lib/rows

T=mnt/db/t

setup() {
    common_setup
    MONGO_URI=$(services fresh mongodb)
    fresh_store folder
    mount_fs "$SOURCE" mnt replace,allow_delete
}

# documents: prints the collection, as Python shows it.
documents() { mongo 'for document in client.db.t.find().sort("_id"): print(document)'; }

@test "the mapping reaches nested fields, arrays and ObjectIds, in both directions" {
    mongo_table $T db.t '{"ID": "_id", "city": "addr.City", "items.price": "Lines.Price", "tags.n": "Tags.N"}' \
        "$(columns 'id:struct<oid:string,bsontype:int>' city:string 'items:array<struct<price:decimal(6,2),sku:string>>' \
            'tags:map<string,struct<n:int>>' day:date)"
    lists $T table.json
    echo '{"id":{"oid":"0123456789abcdef01234567","bsontype":8},"city":"Oslo","items":[{"price":{"$numberDecimal":"1.50"},"sku":"a"}],"tags":{"x":{"n":1}},"day":{"$date":"2024-01-31T00:00:00Z"}}' >row
    cp row $T/rows.jsonl
    assert_equal "$(documents)" "{'_id': ObjectId('0123456789abcdef01234567'), 'addr': {'City': 'Oslo'}, 'Lines': [{'Price': Decimal128('1.50'), 'sku': 'a'}], 'Tags': {'x': {'N': 1}}, 'day': datetime.datetime(2024, 1, 31, 0, 0)}"
    diff row $T/rows.jsonl

    mongo_table $T db.t '{"a.b": "c"}' "$(columns 'a:struct<b:int>')"
    fails_with EINVAL cat $T/rows.jsonl
    assert_contains "$(last_error mnt)" 'same depth'
}

@test "a value of the wrong type is null, but only that value, and numbers never wrap" {
    mongo 'client.db.t.insert_one({"_id": 1, "n": 2**32 + 1, "tiny": 5.9, "l": [1, "x", 2], "r": {"a": "no", "b": 7}, "userId": 3, "s": 1.5})'
    mongo_table $T db.t '{}' "$(columns n:int tiny:tinyint 'l:array<int>' 'r:struct<a:int,b:int>' userid:int s:string)"
    assert_equal "$(<$T/rows.jsonl)" '{"n":null,"tiny":5,"l":[1,null,2],"r":{"a":null,"b":7},"userid":null,"s":"1.5"}'
}

@test "a part changes only the mapped fields, and a copy of the table leaves the shared collection alone" {
    mongo 'client.db.t.insert_many([{"_id": 1, "n": 1, "other": "kept"}, {"_id": 2, "n": "not a number"}])'
    mongo_table $T db.t '{"id": "_id"}' "$(columns id:int n:int)"
    mongo_table mnt/db/keyless db.t '{}' "$(columns n:int)"
    remount_fs "$SOURCE" mnt rows=jsonl
    cp -r mnt/db mnt/copy
    echo '{"id":1,"n":5}' | put $T/rows/part-00000.jsonl
    assert_equal "$(documents | xargs -d '\n')" "{'_id': 1, 'n': 5, 'other': 'kept'} {'_id': 2, 'n': 'not a number'}"
}

@test "a table is partitioned by a field" {
    mongo_table $T db.t '{"id": "_id", "day": "meta.Day"}' "$(columns id:int)" \
        '.partitionKeys = [{name: "day", type: "date"}, {name: "shop", type: "string"}]'
    put $T/rows.csv <<<$'id,day,shop\n1,2024-01-01,a/b\n2,2024-01-01,a/b\n3,2024-01-02,'
    json_is $T/partitions.jsonl .values '["2024-01-01","a/b"] ["2024-01-02","__HIVE_DEFAULT_PARTITION__"]'
    local first=$T/partitions/day=2024-01-01/shop=a%2Fb
    assert_equal "$(<$first/rows.csv)" $'id\n1\n2'
    put $first/rows.jsonl <<<'{"id":4}'
    add $T/partitions/day=2024-01-02/shop=__HIVE_DEFAULT_PARTITION__/rows.jsonl <<<'{"id":5}'
    fails_with EEXIST put $first/rows.jsonl <<<'{"id":3}'
    assert_equal "$(<$T/rows.csv)" $'id,day,shop\n3,2024-01-02,\n4,2024-01-01,a/b\n5,2024-01-02,'
    assert_contains "$(documents)" "{'_id': 4, 'meta': {'Day': datetime.datetime(2024, 1, 1, 0, 0)}, 'shop': 'a/b'}"
}

@test "dropping a table leaves its collection, and only a managed, unfiltered table's can be deleted" {
    mongo 'client.db.t.insert_many([{"_id": 1}, {"_id": 2}])'
    local id
    id=$(columns id:int)
    mongo_table mnt/db/external db.t '{"id": "_id"}' "$id"
    mongo_table mnt/db/filtered db.t '{"id": "_id"}' "$id" \
        '.tableType = "MANAGED_TABLE" | .parameters["mongo.input.query"] = "{_id: {$gt: 1}}"'
    mongo_table mnt/db/dropped db.t '{"id": "_id"}' "$id" '.tableType = "MANAGED_TABLE"'
    mongo_table $T db.t '{"id": "_id"}' "$id" '.tableType = "MANAGED_TABLE"'
    json_is mnt/db/filtered/rows.jsonl .id 2
    fails_with EPERM rm mnt/db/external/rows.jsonl
    fails_with EPERM rm mnt/db/filtered/rows.jsonl
    rm -r mnt/db/dropped
    json_is $T/rows.jsonl .id '1 2'
    rm $T/rows.jsonl
    assert_equal "$(mongo 'print(client.db.list_collection_names())')" '[]'
}

@test "a properties file gives the URI, but not on a shared mount unless it is trusted" {
    mongo 'client.db.t.insert_one({"n": 1})'
    mkdir conf
    printf '# old\r\nmongo.input.uri = %s/db.t\r\n' "${MONGO_URI//:/\\:}" >conf/t.properties
    mongo_table $T db.t '{}' "$(columns n:int)" \
        "del(.parameters[\"mongo.uri\"]) | .parameters[\"mongo.properties.path\"] = \"$PWD/conf/t.properties\""
    mongo_table mnt/db/plain db.t '{}' "$(columns n:int)"
    mongo_table mnt/db/certificate "db.t?tlsCertificateKeyFile=$PWD/conf/mine.pem" '{}' "$(columns n:int)"
    json_is $T/rows.jsonl .n 1
    fails_with EPERM add $T/rows.jsonl <<<'{"n":2}'

    remount_fs "$SOURCE" mnt "allow_other,trust=$PWD/con"
    fails_with EACCES cat $T/rows.jsonl
    fails_with EACCES cat mnt/db/certificate/rows.jsonl
    json_is mnt/db/plain/rows.jsonl .n 1
    remount_fs "$SOURCE" mnt "allow_other,trust=$PWD/conf"
    json_is $T/rows.jsonl .n 1
}

@test "a bad URI is an error that hides its password" {
    local uri
    for uri in 'mongodb://u:se/cr.et@127.0.0.1/db.t' 'mongodb://u:secret@127.0.0.1/db' "${MONGO_URI/\/\////u:secret@}/db.t"; do
        mongo_table $T db.t '{}' "$(columns n:int)" ".parameters[\"mongo.uri\"] = \"$uri\""
        refute cat $T/rows.jsonl
    done
    assert_contains "$(<mnt/.catalogfs/errors.jsonl)" "must look like" "Authentication failed"
    refute grep -E 'secret|cr\.et' mnt/.catalogfs/errors.jsonl "$(mount_log mnt)"
}
