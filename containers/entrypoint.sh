#!/bin/bash
# The first process of a container. It runs reins-mcp with the arguments, and passes signals on to it.
#
# When the first process ends, the kernel kills all others. If Reins were that process and crashed, its guard
# or relay would be killed before it could stop the robot.
reins-mcp "$@" <&0 &
server=$!
for signal in TERM INT HUP; do
    # shellcheck disable=SC2064  # Both values are meant to be fixed here.
    trap "interrupted=1; kill -$signal $server 2>/dev/null" "$signal"
done

interrupted=1
while [ "$interrupted" ]; do
    interrupted=
    wait "$server"
    status=$?
done

# A status over 128 means that a signal ended Reins.
if [ "$status" -gt 128 ]; then
    sleep 3
fi
exit "$status"
