# Supervises one job, in about 100 kB: shim.sh RUN_DIR RUN_ID WATCHER_COMMAND
# Descriptor 3 arrives holding job/supervisor, so the run is never without a holder while it is being launched.
lmas_dir=$1 lmas_id=$2 lmas_watcher=$3 lmas_signalled=

trap : HUP INT QUIT TERM # Not '': the job would inherit "ignore".
trap 'lmas_signalled=" signalled"' USR1 # Sent just before the job is told to stop.

echo "pid $$" >>"$lmas_dir/job/status" || exit
# Open, these outlive a `git clean -dx`, and restore.ts can put them back.
exec 5<"$lmas_dir/events.jsonl" 6<"$lmas_dir/stdout.log" 7<"$lmas_dir/stderr.log"

(
  [ -z "$lmas_signalled" ] || exit 143
  . "$lmas_dir/job/command"
  . "${0%/*}/exec-job.sh"
) >>"$lmas_dir/stdout.log" 2>>"$lmas_dir/stderr.log" 9<>"$lmas_dir/job/processes" 3>&- 5<&- 6<&- 7<&-
lmas_exit="exit $?$lmas_signalled"

cd /
unset NODE_OPTIONS # The job's: a preload named in it may not be found from here.
[ -e "$lmas_dir/events.jsonl" ] || eval "exec $lmas_watcher --restore '$lmas_exit' 3>&-"
exec 4<>"$lmas_dir/job/watcher"
# The file already has a block, so this line fits even if the job filled the disk.
echo "$lmas_exit" >>"$lmas_dir/job/status"
eval "exec $lmas_watcher 3>&- 5<&- 6<&- 7<&-"
