# shellcheck shell=bash
# Completion for cprof-bpf. Commands, options and formats come from the program's own help.

_cprof_bpf_offer() {
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$*" -- "$cur")
}

# Completes the last item of a list with commas.
_cprof_bpf_offer_item() {
	mapfile -t COMPREPLY < <(compgen -P "${cur%"${cur##*,}"}" -W "$*" -- "${cur##*,}")
}

_cprof_bpf_formats() {
	case $command in
	diff) echo text json folded svg ;;
	schedule) echo text json ;;
	*) sed -n '/^Formats/,/^$/s/^  \([a-z]*\) .*/\1/p' <<<"$help" ;;
	esac
}

# Completes the value of an option, given its line of the help without the letter.
_cprof_bpf_value() {
	local option value
	read -r option value _ <<<"$1"
	case "$option $value" in
	"--pid "*) _cprof_bpf_offer_item "$(cd /proc && echo [0-9]*)" ;;
	"--format "*) _cprof_bpf_offer "$(_cprof_bpf_formats)" ;;
	"--by "*) _cprof_bpf_offer_item thread cpu step fragment state ;;
	"--policy "*) _cprof_bpf_offer gpipe 1f1b serial ;;
	"--step "*) _cprof_bpf_offer auto auto:iteration auto:barriers none ;;
	"--event "*) _cprof_bpf_offer cycles instructions cache-misses branch-misses page-faults ;;
	"--steps "*) _cprof_bpf_offer slow ;;
	"--cgroup "*) cur=${cur:-/sys/fs/cgroup/} && _filedir -d ;;
	*" FILE") _filedir ;;
	*"|"*) _cprof_bpf_offer "${value//|/ }" ;;
	esac
}

_cprof_bpf() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split
	_init_completion -s || return

	local program=${1/#\~/$HOME} commands command=record help line i
	commands=$("$program" --help 2>/dev/null |
		sed -n '/^Usage:/,/^$/s/^  cprof-bpf \[\{0,1\}\([a-z]*\).*/\1/p')
	((cword > 1)) && grep -qxFe "${words[1]}" <<<"$commands" && command=${words[1]}
	help=$("$program" "$command" --help 2>/dev/null)

	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		# After "--" comes a command to run if there can be a target, and else files.
		if [[ $help == *--pid* ]]; then _command_offset $((i + 1)); else _filedir cprof; fi
		return
	done

	# One space parts an option from its value, and more from its description.
	while read -r line; do
		if [[ $line =~ ^((-.),\ )?((--[a-z-]+)\ [^\ ]+) && $prev &&
			($prev == "${BASH_REMATCH[2]}" || $prev == "${BASH_REMATCH[4]}") ]]; then
			_cprof_bpf_value "${BASH_REMATCH[3]}"
			return
		fi
	done <<<"$help"

	if [[ $cur != -* ]] && ((cword == 1)); then
		_cprof_bpf_offer "$commands"
	elif [[ $cur != -* ]] && grep -q "^  cprof-bpf $command .*\.cprof" <<<"$help"; then
		_filedir cprof
	else
		_cprof_bpf_offer "$(sed -n 's/^  \(-.,\|   \) \(--[a-z-]*\).*/\2/p' <<<"$help")"
	fi
}

complete -F _cprof_bpf cprof-bpf
