# shellcheck shell=bash
# PostgreSQL with Hive's schema. The user is hive, with the password in PGPASSWORD.
#   start postgres [SETTING=VALUE...]     the database `hive` has schema 3.1
#   fresh postgres [VERSION [DATABASE]]   another database, of schema 1.2, 2.3, 3.1 or 4.0
#   sql postgres [SOURCE|DATABASE] [PSQL_OPTION...]   the client; rows are tab-separated

# shellcheck source=tests/servers/support/hive-schema.bash
source "$SERVERS/support/hive-schema.bash"

# PostgreSQL refuses to run as root.
AS_OWNER=()
((EUID != 0)) || AS_OWNER=(setpriv --reuid=postgres --regid=postgres --clear-groups)

postgres_program() { printf '%s\n' /usr/lib/postgresql/*/bin/"$1" | sort -V | tail -n 1; }

server_install() {
    [[ $(postgres_program initdb) ]] || need_apt postgresql
    need_hive4
}

server_init() {
    mkdir "$DIR/data"
    echo "$TEST_PASSWORD" >"$DIR/password"
    ((EUID != 0)) || chown postgres "$DIR/data" "$DIR/password"
    env -C "$DIR" "${AS_OWNER[@]}" "$(postgres_program initdb)" -D "$DIR/data" -U hive --pwfile="$DIR/password" \
        --auth=scram-sha-256 --encoding=UTF8 --locale=C.UTF-8 --no-sync >"$DIR/init.log"
}

server_run() {
    spawn postgres "${AS_OWNER[@]}" "$(postgres_program postgres)" -D "$DIR/data" -h 127.0.0.1 -p "$(port)" -k '' \
        --fsync=off --shared_buffers=256MB --max_wal_size=4GB --dynamic_shared_memory_type=mmap "${@/#/--}"
    await server_sql postgres -c 'SELECT 1'
    has_database hive || server_fresh 3.1 hive >/dev/null
}

server_source() { echo "postgresql://hive@127.0.0.1:$(port)/${1:-hive}"; }

server_env() { print_exports PGPASSWORD="$TEST_PASSWORD"; }

has_database() { [[ $(server_sql postgres -c "SELECT 1 FROM pg_database WHERE datname = '$1'") ]]; }

# Loads each schema once, as a template to copy.
make_template() {
    has_database "$2" && return
    server_sql postgres -c 'DROP DATABASE IF EXISTS loading' -c 'CREATE DATABASE loading'
    hive_schema postgres "$1" | server_sql loading >/dev/null
    server_sql postgres -c "ALTER DATABASE loading RENAME TO $2"
}

server_fresh() {
    local version=${1:-3.1} database=${2:-hive_$SRANDOM}
    locked "$DIR/template.lock" make_template "$version" "schema_${version/./_}"
    server_sql postgres -c "DROP DATABASE IF EXISTS $database WITH (FORCE)" \
        -c "CREATE DATABASE $database TEMPLATE schema_${version/./_}"
    server_source "$database"
}

server_sql() {
    local database=hive
    if [[ ${1:--} != -* ]]; then database=${1##*/} && shift; fi
    PGPASSWORD=$TEST_PASSWORD PGOPTIONS=--client-min-messages=warning "$(postgres_program psql)" -h 127.0.0.1 -p "$(port)" \
        -U hive -d "$database" -XqAt -F $'\t' -v ON_ERROR_STOP=1 "$@"
}
