# shellcheck shell=bash
# For scripts that start Runnel servers. It gives them a folder, $scratch. On exit the servers stop and it is removed.

clean_up() {
  local pid
  for pid in $(jobs -p); do stop_server "$pid" || true; done
  rm -rf "$scratch"
}

scratch=$(mktemp -d)
trap clean_up EXIT
trap 'exit 130' INT TERM
export no_proxy=127.0.0.1

# start_server PROGRAM ARG...: serves on a free port. Once it listens, sets $server_pid, $server_url and $server_log.
start_server() {
  local deadline=$((SECONDS + 60))
  server_log=$(mktemp "$scratch/log.XXXXXX")
  "$1" serve --listen 127.0.0.1:0 "${@:2}" 2>>"$server_log" &
  server_pid=$!
  until server_url=$(announced listening) && [[ $server_url ]]; do
    if ! kill -0 "$server_pid" 2>/dev/null || ((SECONDS > deadline)); then
      cat "$server_log" >&2
      fail "the server did not start"
    fi
    sleep 0.05
  done
}

# announced WHAT: the URL in the last server's line "WHAT on URL".
announced() { sed -n "s|^$1 on \(http://[^ ]*\).*|\1|p" "$server_log"; }

# stop_server PID: fails unless it stops cleanly.
stop_server() { kill "$1" 2>/dev/null && wait "$1"; }

# expect TEXT COMMAND...: prints what the command prints, and fails unless that holds TEXT.
expect() {
  local output
  output=$("${@:2}") || fail "$2 failed: $output"
  printf '%s\n' "$output"
  [[ $output == *"$1"* ]] || fail "expected to see $1"
}

fail() {
  echo "error: $1" >&2
  exit 1
}
