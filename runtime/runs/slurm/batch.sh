#!/bin/sh
# What Slurm runs on a compute node: batch.sh RUN_DIR RUN_ID CWD SIGNAL_TO_PASS_ON
# It needs only sh and the shared folder. It never writes the event log, as appends from two machines can collide.
lmas_dir=$1 lmas_id=$2 lmas_cwd=$3 lmas_relayed=$4 lmas_end=exited

# A mark is an empty file whose name says it all, so it cannot be read half-written.
lmas_mark="$lmas_dir/job/marks/${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}.${SLURM_ARRAY_TASK_ID-}"
lmas_mark="$lmas_mark.${SLURM_ARRAY_TASK_COUNT-}.${SLURM_RESTART_COUNT:-0}"

trap 'lmas_trapped=1' HUP INT QUIT USR1 USR2 # Not '': the job would inherit "ignore".
trap 'lmas_trapped=1 lmas_end=signalled' TERM # A cancel, the time limit or a requeue. The job gets its own from Slurm.

lmas_job() {
  # Slurm falls back to /tmp where the node lacks the folder.
  cd "$lmas_cwd" && . "$lmas_dir/job/command.sh"
}

true >"$lmas_mark.started"
if [ -z "$lmas_relayed" ]; then
  (lmas_job)
  lmas_code=$?
else
  # --signal=B:... reaches only this shell, which can pass it on only while it waits for a background job.
  lmas_job &
  lmas_pid=$!
  trap 'lmas_trapped=1; kill -"$lmas_relayed" "$lmas_pid"' "$lmas_relayed"
  while :; do
    lmas_trapped=
    wait "$lmas_pid"
    lmas_code=$?
    # A trap cuts `wait` short, with a status above 128 that is not the job's.
    [ -n "$lmas_trapped" ] && [ "$lmas_code" -gt 128 ] || break
  done
fi
true >"$lmas_mark.$lmas_end-$lmas_code"
exit "$lmas_code"
