# shellcheck shell=bash
# A stand-in for AWS Glue: the strict gate of tests/gate in front of moto's store. It also plays STS and the
# credential services of a container (/container), an instance (/latest) and a credential_process (/process).
#   start glue [tls] [SETTING...]   with tls, the certificate is $DIR/certificate.pem
#   fresh glue [SETTING...]         empties it, and forgets the calls and the settings made since its start
#   set glue SETTING...             an empty value takes a setting back
#   calls glue [FILTER]             {total, throttled, by_name: {CALL: N}, last: {CALL: {key, request}}} through jq;
#                                   a throttled call counts only as that
#   forget glue                     starts counting anew
#   call glue NAME [JSON]           one signed call, such as `GetTable '{"DatabaseName": "a", "Name": "b"}'`
#   url glue
# Settings:
#   latency_ms=50                   before each answer
#   throttle=0.3, rate=100          throttles that share of the calls; or those above so many a second
#   page=2                          pages this short, with empty ones between (default: 70% of what was asked)
#   fail=CALL[:CODE[:TIMES]]        fails a call, by default always and with InvalidInputException
#   fail_item=NAME[:CODE[:TIMES]]   fails a partition (its values joined by "/"), a column's statistics, a new
#                                   table, or the update of a table to that owner
#   lose=CALL[::TIMES]              hangs up after the call has taken effect
#   lifetime=SECONDS, token=TEXT    of the keys that it issues; what a container or a web identity must show
#   mode=bench                      checks nothing and gives full pages; partitions can only be added and scanned

server_install() {
    need_command curl curl
    need_command jq jq
    need_pip boto3 'moto[glue]'
}

server_init() {
    [[ ${1-} == tls ]] || return 0
    need_command openssl openssl
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=gate \
        -addext subjectAltName=IP:127.0.0.1 -keyout "$DIR/key.pem" -out "$DIR/certificate.pem" 2>/dev/null
}

server_run() {
    [[ ${1-} != tls ]] || shift
    spawn gate env GATE_ACCESS_KEY="$TEST_ACCESS_KEY" GATE_SECRET_KEY="$TEST_SECRET_KEY" \
        PYTHONPYCACHEPREFIX="$CACHE/pycache" "$VENV/bin/python" "$SERVERS/../gate/gate.py" "$(port)" "$@"
    await gate_control calls
}

server_source() { echo glue://; }

server_url() { echo "http$([[ ! -e $DIR/key.pem ]] || echo s)://127.0.0.1:$(port)"; }

server_env() {
    print_exports AWS_ENDPOINT_URL_GLUE="$(server_url)" AWS_ENDPOINT_URL_STS="$(server_url)"
}

# gate_request PATH [CURL_OPTION...]
gate_request() {
    curl -sS --fail-with-body --noproxy '*' --max-time 60 --cacert "$DIR/certificate.pem" \
        "${@:2}" "$(server_url)/$1"
}

gate_control() { gate_request "gate/$1" --data-binary "$(printf '%s\n' "${@:2}")"; }

server_fresh() {
    gate_control fresh "$@" | jq -e .by_name >/dev/null
    server_source
}

server_set() { gate_control set "$@" | jq -e .by_name >/dev/null; }

server_forget() { gate_control forget >/dev/null; }

server_calls() { gate_control calls | jq -rc "${1:-del(.last)}"; }

server_call() {
    gate_request '' --aws-sigv4 aws:amz:us-east-1:glue --user "$TEST_ACCESS_KEY:$TEST_SECRET_KEY" \
        -H 'Content-Type: application/x-amz-json-1.1' -H "X-Amz-Target: AWSGlue.$1" --data-binary "${2:-"{}"}"
}
