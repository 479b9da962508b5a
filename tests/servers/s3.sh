# shellcheck shell=bash
# MinIO, which checks signatures and conditional writes as S3 does.
#   start s3            the bucket is `catalogfs`
#   fresh s3 [BUCKET]   another bucket
#   request s3 PATH [CURL_OPTION...]   a signed request; PATH must be escaped, with its query sorted

server_install() {
    need_command curl curl
    need_conda minio minio-server
}

server_run() {
    spawn minio env MINIO_ROOT_USER="$TEST_ACCESS_KEY" MINIO_ROOT_PASSWORD="$TEST_SECRET_KEY" MINIO_UPDATE=off \
        MINIO_BROWSER=off MINIO_CI_CD=1 "$CACHE/conda/minio/bin/minio" server --quiet --certs-dir "$DIR/certs" \
        --address "127.0.0.1:$(port)" "$DIR/data"
    await server_request ''
    [[ -d $DIR/data/catalogfs ]] || server_fresh catalogfs >/dev/null
}

server_source() { echo "s3://${1:-catalogfs}/export"; }

server_env() { print_exports AWS_ENDPOINT_URL_S3="http://127.0.0.1:$(port)"; }

server_fresh() {
    local bucket=${1:-bucket-$SRANDOM}
    server_request "$bucket" -X PUT >/dev/null
    server_source "$bucket"
}

server_request() {
    curl -sS --fail-with-body --noproxy '*' --max-time 60 --aws-sigv4 aws:amz:us-east-1:s3 \
        --user "$TEST_ACCESS_KEY:$TEST_SECRET_KEY" -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' \
        "${@:2}" "http://127.0.0.1:$(port)/$1"
}
