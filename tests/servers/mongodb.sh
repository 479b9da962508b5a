# shellcheck shell=bash
# MongoDB, with its own tools.
#   fresh mongodb                  drops every database
#   start mongodb.auth --auth      the user is `admin`, with the tests' password
#   python mongodb CODE [ARG...]   runs CODE with pymongo's `client` connected
#   tool mongodb NAME [ARG...]     runs mongodump, mongoexport, mongoimport or mongorestore against it

server_install() {
    need_conda mongodb mongodb mongo-tools
    need_pip pymongo
}

server_run() {
    mkdir -p "$DIR/data"
    spawn mongod "$CACHE/conda/mongodb/bin/mongod" --dbpath "$DIR/data" --bind_ip 127.0.0.1 --port "$(port)" \
        --nounixsocket --quiet --wiredTigerCacheSizeGB 2 --setParameter diagnosticDataCollectionEnabled=false "$@"
    await listening "$(port)"
    if [[ " $* " == *" --auth "* && ! -e $DIR/user ]]; then
        server_python 'client.admin.command("createUser", "admin", pwd=sys.argv[1], roles=["root"])' "$TEST_PASSWORD"
        touch "$DIR/user"
    fi
}

server_source() { echo "mongodb://127.0.0.1:$(port)"; }

server_fresh() {
    server_python '
for name in set(client.list_database_names()) - {"admin", "config", "local"}:
    client.drop_database(name)'
    server_source
}

server_python() {
    MONGODB_URI=$(server_source) "$VENV/bin/python" -c "
import os, sys, bson, pymongo
client = pymongo.MongoClient(os.environ['MONGODB_URI'], directConnection=True)
$1" "${@:2}"
}

server_tool() { "$CACHE/conda/mongodb/bin/$1" --quiet --uri "$(server_source)" "${@:2}"; }
