# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A real terminal for test scripts, by a tmux server of their own. Source tap.sh first.

terminal()
{
	LC_ALL=C.UTF-8 tmux -u -f /dev/null -S "$TMP/tmux" "$@"
}

# terminal_start COLUMNS ROWS COMMAND...
terminal_start()
{
	# shellcheck disable=SC2016 # for the inner shell
	terminal new-session -d -x "$1" -y "$2" \
		bash -c 'trap : INT; "$@"; echo "exit status $?"; sleep 600' bash "${@:3}"
}

# terminal_await REGEX: until the screen shows it. The screen is left in $TMP/screen.
terminal_await()
{
	local deadline=$((SECONDS + 90))

	until terminal capture-pane -p >"$TMP/screen" && grep -aqE -- "$1" "$TMP/screen"; do
		((SECONDS < deadline)) || fail "'$1' never showed:"$'\n'"$(cat "$TMP/screen")"
		sleep 0.2
	done
}

terminal_stop()
{
	terminal kill-server
	rm -f "$TMP/tmux"
}
