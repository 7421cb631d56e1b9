#!/bin/sh
# Exit code 2 makes Claude Code start a turn with what a hook wrote to stderr. It is also how lmas reports an error,
# so lmas announces a wake with 75.
{{lmas}} claude-hook "$1"
case $? in
  0) exit 0 ;;
  75) exit 2 ;;
  *) exit 1 ;;
esac
