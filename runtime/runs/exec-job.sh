# Sourced in a subshell, which it turns into the job "$@". It needs lmas_dir and lmas_id.
export LMAS_RUN_DIR="$lmas_dir" LMAS_RUN_ID="$lmas_id"
# dash drops variables whose names it could not assign, such as exported bash functions. They come numbered.
# `nice` ends env's assignments, in case the program's own path holds an equals sign.
if [ -n "${LMAS_CARRIED-}" ]; then
  set -- nice -n 0 "$@"
  for lmas_name in $LMAS_CARRIED; do eval "set -- \"\$$lmas_name\" \"\$@\""; done
  unset $LMAS_CARRIED LMAS_CARRIED
  set -- env -- "$@"
fi
exec "$@"
