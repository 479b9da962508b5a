# shellcheck shell=bash disable=SC2034
# A catalog's tables that are stored by MongoStorageHandler.

STORE_TRAITS='keys nested typed'
MOUNT_OPTIONS=rows=bson

store_start() {
    MONGO_URI=$(services fresh mongodb)
    fresh_store folder
}

store_table() { mongo_table "$1" "db.${1##*/}" '{"id": "_id"}' "$2" '.tableType = "MANAGED_TABLE"'; }

store_count() { mongo 'print(client.db[sys.argv[1]].count_documents({}))' "$1"; }
