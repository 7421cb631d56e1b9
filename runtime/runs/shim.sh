# Supervises one job, in about 100 kB: shim.sh RUN_DIR RUN_ID LMAS_COMMAND SECONDS UNATTENDED FOLLOWED
# The last three may be empty. Descriptor 3 holds job/supervisor, so the run counts as supervised all through its launch.
lmas_dir=$1 lmas_id=$2 lmas_self=$3 lmas_limit=$4 lmas_unattended=$5 lmas_followed=$6
lmas_cwd=$PWD lmas_signalled= lmas_timer=

trap : HUP INT QUIT TERM # Not '': the job would inherit "ignore".
trap 'lmas_signalled=" signalled"' USR1 # Sent just before the job is told to stop.

# The run's files are named from inside its folder, which works after the project has been renamed.
cd "$lmas_dir" || exit

# Replaces this shell with `lmas watch`, on the run's folder wherever that is now.
lmas_watch() {
  [ -e events.jsonl ] && cd -P . && lmas_dir=$PWD
  cd /
  unset NODE_OPTIONS # The job's: a preload named in it may not be found from here.
  eval "exec $lmas_self watch \"\$lmas_dir\" \"\$@\" 3>&-"
}

# If this shell is killed, a second one sees job/supervisor close with no exit recorded, and calls lmas.
if [ -n "$lmas_unattended" ]; then
  exec 8<job/supervisor
  {
    exec 3>&-
    read -r lmas_line <&8
    while read -r lmas_line; do [ "${lmas_line%% *}" != exit ] || exit; done <job/status && lmas_watch --once
  } 2>/dev/null &
  exec 8<&-
fi

# A time limit is a `sleep` that holds job/timer, and a shell that calls lmas when that closes.
if [ -n "$lmas_limit" ]; then
  exec 4<>job/timer 8<job/timer
  LC_ALL=C sleep "$lmas_limit" 3>&- 8<&- & # With no locale to load, it is smaller.
  lmas_timer="
timer $!"
  exec 4>&-
  { exec 3>&-; read -r lmas_line <&8; [ -e completion_event.txt ] || lmas_watch --once; } &
  exec 8<&-
fi

# This overwrites the file's one byte. It has a block already, so its lines fit even on a full disk.
echo "pid $$$lmas_timer" 1<>job/status || exit
# Open, these outlive the deletion of the state folder, and restore.ts can put them back.
exec 5<events.jsonl 6<stdout.log 7<stderr.log

(
  [ -z "$lmas_signalled" ] || exit 143
  . ./job/command
  cd "$lmas_cwd" || exit
  unset OLDPWD
  . "${0%/*}/exec-job.sh"
) >>stdout.log 2>>stderr.log 9<>job/processes 3>&- 5<&- 6<&- 7<&-
lmas_exit="exit $?$lmas_signalled"

[ -e events.jsonl ] || lmas_watch --restore "$lmas_exit"
exec 4<>job/watcher 5<&- 6<&- 7<&-
echo "$lmas_exit" >>job/status

# Starting lmas costs more than most gates do, so the process that follows the run gets a second to finish it.
if [ -n "$lmas_followed" ]; then
  exec 3>&-
  sleep 1
  [ -e "../.unfinished/$lmas_id" ] || exit 0
fi
lmas_watch
