# Supervises one job, in about 100 kB: shim.sh RUN_DIR RUN_ID WATCHER_COMMAND JOB...
# Descriptor 3 arrives holding job/supervisor, so the run is never without a holder while it is being launched.
lmas_dir=$1 lmas_id=$2 lmas_watcher=$3 lmas_signalled=
shift 3

trap : HUP INT QUIT TERM # Not '': the job would inherit "ignore".
trap 'lmas_signalled=" signalled"' USR1 # Sent just before the job is told to stop.

echo "pid $$" >>"$lmas_dir/job/status" || exit

(
  [ -z "$lmas_signalled" ] || exit 143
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
) >>"$lmas_dir/stdout.log" 2>>"$lmas_dir/stderr.log" 9<>"$lmas_dir/job/processes" 3>&-
lmas_code=$?

exec 4<>"$lmas_dir/job/watcher"
# The file already has a block, so this line fits even if the job filled the disk.
echo "exit $lmas_code$lmas_signalled" >>"$lmas_dir/job/status"
cd /
eval "exec $lmas_watcher 3>&-"
