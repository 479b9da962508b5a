# shellcheck shell=bash
# MariaDB with Hive's schema. The user is hive, with the password in MYSQL_PWD.
#   start mariadb [MARIADBD_OPTION...]   the database `hive` has schema 3.1
#   fresh mariadb [VERSION [DATABASE]]   another database, of schema 1.2, 2.3, 3.1 or 4.0
#   sql mariadb [SOURCE|DATABASE] [CLIENT_OPTION...]   the client, as root; rows are tab-separated

# shellcheck source=tests/servers/support/hive-schema.bash
source "$SERVERS/support/hive-schema.bash"

MARIADB_OPTIONS=(--no-defaults --datadir="$DIR/data" --user="$(id -un)" --skip-name-resolve
    --innodb-flush-log-at-trx-commit=2 --innodb-file-per-table=0 --innodb-stats-persistent=0 --debug-no-sync)

server_install() {
    need_apt mariadb-server mariadb-client
    need_hive4
}

server_init() {
    mariadb-install-db "${MARIADB_OPTIONS[@]}" --auth-root-authentication-method=normal --skip-test-db >"$DIR/init.log" 2>&1
}

server_run() {
    spawn mariadb /usr/sbin/mariadbd "${MARIADB_OPTIONS[@]}" --bind-address=127.0.0.1 --port="$(port)" \
        --socket="$DIR/socket" --pid-file="$DIR/data/pid" --innodb-buffer-pool-size=1G --max-connections=500 "$@"
    await server_sql mysql -e 'SELECT 1'
    [[ ! -d $DIR/data/hive ]] || return 0
    server_sql mysql -e "CREATE USER hive@'127.0.0.1' IDENTIFIED BY '$TEST_PASSWORD'; GRANT ALL ON *.* TO hive@'127.0.0.1';
        DROP USER IF EXISTS root@'127.0.0.1', root@'::1'"
    server_fresh 3.1 hive >/dev/null
}

server_source() { echo "mysql://hive@127.0.0.1:$(port)/${1:-hive}"; }

server_env() { print_exports MYSQL_PWD="$TEST_PASSWORD"; }

server_fresh() {
    local database=${2:-hive_$SRANDOM}
    server_sql mysql -e "DROP DATABASE IF EXISTS $database; CREATE DATABASE $database CHARACTER SET latin1"
    hive_schema mysql "${1:-3.1}" | server_sql "$database" >/dev/null
    server_source "$database"
}

server_sql() {
    local database=hive
    if [[ ${1:--} != -* ]]; then database=${1##*/} && shift; fi
    MYSQL_PWD='' mariadb --no-defaults --socket="$DIR/socket" --user=root --default-character-set=utf8mb4 \
        --batch --skip-column-names "$@" "$database"
}
