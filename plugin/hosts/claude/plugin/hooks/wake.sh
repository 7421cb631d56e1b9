#!/bin/sh
# A session that lmas opened for a role is woken only by lmas itself.
[ -z "$LMAS_ROLE_OF" ] || exit 0

# Exit code 2 makes Claude Code start a turn with what a hook wrote to stderr. It is also how lmas reports an error,
# so lmas announces a wake with 75.
{{lmas}} claude-hook "$1"
case $? in
  0) exit 0 ;;
  75) exit 2 ;;
  *) exit 1 ;;
esac
