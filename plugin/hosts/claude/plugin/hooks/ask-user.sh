#!/bin/sh
# Claude Code runs this before every shell command, so it starts no JavaScript. It puts the review decisions that are
# the user's behind the permission prompt, whatever the allow rules say. A false match costs a question, which stops
# an unattended session, so only whole words match.

# Without escapes and quotes, `lmas 'review' \<newline> "accept"` reads as plain words.
call=$(sed 's/\\[nt]/ /g' | tr -d "\\\\\"'" | tr -s ' ')

case $call in
  *' review authorize'[!a-z]*) decision='have the plan built, and its proof commands run' ;;
  *' review build '*--run-graph*) decision='run the graph that was shown, with its gate commands' ;;
  *' review accept'[!a-z]*) decision='accept the diff' ;;
  *' review reopen'[!a-z]*) decision='give the review another round' ;;
  *' review close'[!a-z]*) decision='end the review, so that a new one can start with all its rounds' ;;
  *) exit 0 ;;
esac

printf '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"ask","permissionDecisionReason":"%s"}}\n' \
  "Only you can decide to $decision."
