#!/usr/bin/env bats
# Reaching a metastore's own database: addresses, passwords, TLS, snapshots and round trips.
# shellcheck disable=SC2016 # SQL names start with a dollar sign.

load lib/common
load lib/hivesql

teardown_file() {
    services stop mariadb.tls
    services stop postgres.tls
}

# opens SOURCE [OPTION,...]
opens() { mount_fs "$1" probe "${2-}" && unmount_fs probe; }

# refused TEXT SOURCE [OPTION,...]
refused() {
    run ! mount_fs "$2" probe "${3-}"
    assert_contains "$output" "$1"
    [[ $output != *"$TEST_PASSWORD"* ]]
}

take_passwords() {
    local bare=${SOURCE/hive@/}
    unset MYSQL_PWD PGPASSWORD
    export HOME=$PWD
    refused password_file "$SOURCE"
    echo "$TEST_PASSWORD" >secret
    opens "$SOURCE" password_file=secret
    opens "$bare" user=hive,password_file=secret
    opens "jdbc:$bare?createDatabaseIfNotExist=true&amp;user=hive&password=$TEST_PASSWORD&useSSL=false"
    opens "${SOURCE/hive@/hive:${TEST_PASSWORD//-/%2D}@127.0.0.1:1,}"
    refused "no SQL database" "${SOURCE%/*}?password=$TEST_PASSWORD"
    refused "$1" "${SOURCE%/*}/$2?password=$TEST_PASSWORD"

    printf '[client]\nuser=hive\npassword=%s\n' "$TEST_PASSWORD" >.my.cnf
    echo "127.0.0.1:*:*:hive:$TEST_PASSWORD" >.pgpass
    chmod 600 .my.cnf .pgpass
    opens "$SOURCE"
}

@test "MySQL's password comes from a file, a JDBC URL or an option file" {
    use_store mariadb
    take_passwords 'no Hive metastore' mysql
    mv .my.cnf other.cnf
    opens "${SOURCE/mysql:\/\/hive@/mariadb://}" defaults_file=other.cnf
}

@test "PostgreSQL's password comes from a file, a JDBC URL or ~/.pgpass, and its schema from the URL" {
    use_store postgres
    sql 'ALTER SCHEMA public RENAME TO metastore'
    refused 'no Hive metastore' "$SOURCE"
    opens "${SOURCE/postgresql/postgres}?currentSchema=metastore"
    sql 'ALTER SCHEMA metastore RENAME TO public'
    take_passwords 'no Hive metastore' postgres
}

# Makes NAME.pem and NAME.key, for the address 127.0.0.1 only, where the server's own user can read them.
certify() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "/CN=${1##*/}" \
        -addext subjectAltName=IP:127.0.0.1 -keyout "$1.key" -out "$1.pem" 2>/dev/null
    ((EUID != 0)) || [[ $STORE != postgres* ]] || chown postgres "$1".{key,pem}
}

verify_tls() {
    local server=$STORE.tls own=$CATALOGFS_SERVICES/$STORE-certificate
    refused tls=off "$SOURCE" tls=verify
    refused tls=off "$SOURCE" tls=unverified
    certify "$own"
    certify stranger
    defer rm "$own".{key,pem}
    if [[ $STORE == mariadb ]]; then
        SOURCE=$(services start "$server" --ssl-cert="$own.pem" --ssl-key="$own.key")
        services sql "$server" -e "ALTER USER hive@'127.0.0.1' REQUIRE SSL"
        refused denied "$SOURCE"
    else
        SOURCE=$(services start "$server" ssl=on ssl_cert_file="$own.pem" ssl_key_file="$own.key")
    fi
    refused tls_ca= "$SOURCE" tls=verify
    refused tls_ca= "jdbc:$SOURCE?useSSL=true"
    refused tls_ca= "$SOURCE" tls_ca=stranger.pem
    refused tls_ca= "${SOURCE/127.0.0.1/localhost}" "tls_ca=$own.pem"
    refused keytool "$SOURCE?useSSL=true&trustCertificateKeyStoreUrl=file:/trust.jks"
    opens "$SOURCE" tls=unverified
    opens "jdbc:$SOURCE?sslmode=verify-full&sslrootcert=$own.pem"
    SSL_CERT_FILE=$own.pem opens "$SOURCE" tls=verify
    generate_catalog "$server" "$SOURCE" big 1 2500
    mount_fs "$SOURCE" mnt "tls_ca=$own.pem"
    cp -r mnt/big mnt/copy
    STORE=$server rows_are 5000 PARTITIONS
}

@test "TLS checks the issuer and the host name, and never falls back to the clear" { on_both verify_tls 3.1; }

# Prints how many transactions are open on the database.
open_transactions() {
    if [[ $STORE == mariadb ]]; then
        sql 'SELECT COUNT(*) FROM information_schema.innodb_trx JOIN information_schema.processlist
             ON id = trx_mysql_thread_id WHERE db = DATABASE()'
    else
        sql "SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction'"
    fi
}

freeze() {
    fill sales allow_delete
    mount_fs "$SOURCE" frozen snapshot,ttl=0
    mount_fs "$SOURCE" unread snapshot
    rm -r mnt/sales
    cp -r "$FIXTURES/details" mnt/
    printf '%s\n' 1 2 3 4 5 6 | xargs -P 6 -I {} diff -r "$FIXTURES/sales" frozen/sales
    lists frozen sales
    fails_with EROFS mkdir frozen/new
    services restart "$STORE"
    refute ls unread/sales
    assert_contains "$(last_error unread)" snapshot
}

@test "a snapshot shows one instant, and fails instead of moving on when its connection is lost" { on_both freeze 3.1; }

@test "on MariaDB a snapshot has several connections, or one while another transaction is open" {
    use_store mariadb
    fill sales
    mount_fs "$SOURCE" frozen snapshot
    assert_equal "$(open_transactions)" 4
    unmount_fs frozen

    mkfifo statements
    services sql mariadb "$SOURCE" --unbuffered <statements >answers 3>&- &
    exec 5>statements
    defer eval 'exec 5>&-'
    echo "BEGIN; UPDATE SDS SET LOCATION = 'moved'; SELECT 'open';" >&5
    eventually grep -q open answers
    mount_fs "$SOURCE" frozen snapshot 5>&-
    echo "COMMIT; SELECT 'closed';" >&5
    eventually grep -q closed answers
    diff -r "$FIXTURES/sales" frozen/sales
    has_one() { (($(open_transactions) == 1)); }
    eventually has_one
}

@test "a user who may only select can read, also from a snapshot, and is told why a write fails" {
    use_store mariadb
    fill sales
    services sql mariadb -e "CREATE OR REPLACE USER reader@'127.0.0.1' IDENTIFIED BY '$TEST_PASSWORD';
        GRANT SELECT ON ${SOURCE##*/}.* TO reader@'127.0.0.1'"
    remount_fs "$SOURCE" mnt user=reader,snapshot
    diff -r "$FIXTURES/sales" mnt/sales
    remount_fs "$SOURCE" mnt user=reader
    fails_with EACCES mkdir mnt/new
}

count_round_trips() {
    generate_catalog "$STORE" "$SOURCE" flat 300 0
    generate_catalog "$STORE" "$SOURCE" parted 50 100
    slow_link 0
    mount_fs "$FAR" mnt ttl=60,connections=2
    round_trips
    cp -r mnt/flat .
    (($(round_trips | tee /dev/stderr) <= 40))
    cp -r mnt/parted .
    (($(round_trips | tee /dev/stderr) < 3 * 50))
    assert_equal "$(cat flat/*/table.json | grep -c EXTERNAL_TABLE) $(cat parted/*/partitions.jsonl | wc -l)" '300 5000'
}

@test "tables are read a hundred at a time, and a table's partitions in two round trips" { on_both count_round_trips 3.1; }
