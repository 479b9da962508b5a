#!/bin/bash
# Rows in and out of MongoDB beside its own tools, and a look at and a copy of a large collection.
# shellcheck source=tests/bench/lib.bash
source "${0%/*}/lib.bash"
# shellcheck source=tests/lib/rows.bash
source "$TESTS/lib/rows.bash"

COUNT=$(scaled 1000000)
# Ten times as many, and small, so that making and copying them fits the time of a benchmark.
LARGE=$(scaled 10000000)

fresh_store mongodb
TOOL=$CACHE/conda/mongodb/bin

# generate COLLECTION COUNT FIELDS: the server makes the documents; "$n" in FIELDS is their number.
# shellcheck disable=SC2016
generate() {
    mongo '
import bson.json_util
count, fields = int(sys.argv[2]), bson.json_util.loads(sys.argv[3])
client.bench.aggregate([
    {"$documents": [{"block": block} for block in range(0, count, 10000)]},
    {"$project": {"n": {"$range": ["$block", {"$min": [{"$add": ["$block", 10000]}, count]}]}}},
    {"$unwind": "$n"}, {"$project": fields}, {"$out": sys.argv[1]}])' "$@"
}

# shellcheck disable=SC2016 # MongoDB's operators.
generate docs "$COUNT" '{
    "user": {"$concat": ["user", {"$toString": "$n"}]}, "email": {"$concat": ["user", {"$toString": "$n"}, "@example.com"]},
    "age": {"$mod": ["$n", 80]}, "visits": {"$toLong": "$n"}, "score": {"$rand": {}}, "active": {"$gt": [{"$rand": {}}, 0.5]},
    "created": {"$toDate": {"$add": [1700000000000, {"$multiply": ["$n", 1001]}]}}, "tags": ["red", "green", "blue"],
    "address": {"street": {"$concat": [{"$toString": "$n"}, " Main Street"]}, "city": "Springfield", "zip": "12345"},
    "note": "lorem ipsum"}'

# A new daemon has nothing cached.
remount() { remount_fs "$SOURCE" mnt "$@"; }
mount_fs "$SOURCE" mnt

# loaded COLLECTION: checks a load, and drops it.
loaded() {
    assert_equal "$(mongo 'print(client.bench[sys.argv[1]].estimated_document_count())' "$1")" "$COUNT"
    mongo 'client.bench.drop_collection(sys.argv[1])' "$1"
}

new_table() {
    remount
    mkdir "mnt/bench/$1"
    echo '{}' >"mnt/bench/$1/table.json"
}

tool() { measure "$TOOL/$1" --quiet --uri "$SOURCE" -d bench "${@:2}" && peer=$TIME; }

tool mongoexport -c docs -o export.jsonl
measure cp mnt/bench/docs/rows.jsonl ours.jsonl
row '1M documents, JSON out' 'cp rows.jsonl' mongoexport "$peer" 'faster 8'
assert_equal "$(wc -l <ours.jsonl)" "$COUNT"
remount rows=jsonl
measure cp -r mnt/bench/docs parts
row '1M documents, JSON out' 'cp -r' mongoexport "$peer" 'faster 8'
cat parts/rows/* | cmp - ours.jsonl
rm -r parts ours.jsonl

tool mongodump -c docs -o dump
remount
measure cp -r mnt/bench/docs parts
row '1M documents, BSON out' 'cp -r' mongodump "$peer" 'faster 1'
assert_equal "$(cat parts/rows/* | wc -c)" "$(wc -c <dump/bench/docs.bson)"
rm -r parts

tool mongoimport -c peer --file export.jsonl
loaded peer
new_table json
measure cp export.jsonl mnt/bench/json/rows.jsonl
row '1M documents, JSON in' 'cp rows.jsonl' mongoimport "$peer" 'faster 3.5'
loaded json

tool mongorestore -c peer dump/bench/docs.bson
loaded peer
new_table bson
measure cp dump/bench/docs.bson mnt/bench/bson/rows.bson
row '1M documents, BSON in' 'cp rows.bson' mongorestore "$peer" 'faster 1'
loaded bson
rm -r dump export.jsonl

remount
measure cp -r mnt/bench/docs mnt/bench/copy
row '1M documents, MongoDB -> MongoDB' 'cp -r'
loaded copy

# shellcheck disable=SC2016
generate large "$LARGE" '{"n": 1, "note": "lorem ipsum dolor sit amet"}'
remount
measure ls -l mnt/bench/large >/dev/null
row '10M documents' 'ls -l' '0.2 s' 0.2 'within 1'
remount
measure head mnt/bench/large/rows.jsonl >/dev/null
row '10M documents' 'head rows.jsonl' '0.2 s' 0.2 'within 1'
remount
measure cp -r mnt/bench/large parts
row '10M documents, BSON out' 'cp -r'
assert_equal "$(cat parts/rows/* | wc -c)" "$(mongo 'print(int(client.bench.command("collStats", "large")["size"]))')"
