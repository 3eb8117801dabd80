# Reads the help of bprof and then of each command. See packaging/describe.

function roff(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	gsub(/`/, "\\(ga", text)
	return text ~ /^\./ ? "\\&" text : text
}

function zsh_quoted(text) {
	gsub(/\[|\]|:/, "\\\\&", text)
	gsub(/'/, "'\"'\"'", text)
	return text
}

function man(line) {
	print line >page
}

function start_page(name, summary, usage) {
	page = folder "/man1/" name ".1"
	man(".TH " toupper(name) " 1 \"\" \"" version "\"\n.SH NAME\n" roff(name " - " summary))
	man(".SH SYNOPSIS\n" roff(usage) "\n.SH DESCRIPTION")
}

# One spelling of an option, such as -d or --duration.
function complete(spelling, value, meaning, action) {
	words[command] = words[command] " " (spelling == "-?" ? "" : spelling)
	if (value == "") {
		specs[command] = specs[command] " \\\n\t\t'" spelling "[" zsh_quoted(meaning) "]'"
		return
	}
	action = value ~ /^(DIR|FILE|PATH)$/ ? "_files" : value ~ /^PID/ ? "_pids" : " "
	specs[command] = specs[command] " \\\n\t\t'*" spelling (spelling ~ /^--/ ? "=" : "+") \
		"[" zsh_quoted(meaning) "]:" zsh_quoted(value) ":" action "'"
}

/^Usage: / {
	command = $3 == "COMMAND" ? "" : $3
	has_options = 0
	runs[command] = /\[-- COMMAND/
	if (command == "")
		start_page("bprof", "profile the time that threads run and wait", substr($0, 8))
	else
		start_page("bprof-" command, summaries[command], substr($0, 8))
	next
}

command == "" && /^  [a-z]+  / {
	commands[++count] = $1
	summaries[$1] = substr($0, match($0, /  +[^ ]/ ) + length($1) + 2)
	sub(/^ +/, "", summaries[$1])
	man((count == 1 ? ".SH COMMANDS\n" : "") ".TP\n.BR bprof\\-" $1 " (1)\n" roff(summaries[$1]))
	next
}

command == "" && /:$/ {
	man(".SH EXAMPLES")
	next
}

command != "" && /^ / && !has_options++ {
	man(".SH OPTIONS")
}

command != "" && /^  +-/ {
	line = $0
	sub(/^ +/, "", line)
	match(line, /  +/)
	option = substr(line, 1, RSTART - 1)
	meaning = substr(line, RSTART + RLENGTH)
	man(".TP\n\\fB" roff(option) "\\fR\n" roff(meaning))
	value = match(option, /=| [A-Z]/) ? substr(option, RSTART + 1) : ""
	split(value == "" ? option : substr(option, 1, RSTART - 1), spellings, /, /)
	for (i = 1; i in spellings; i++)
		complete(spellings[i], value, meaning)
	next
}

command != "" && /^ [^ ]/ {
	man(".SS " roff(substr($0, 2)))
	next
}

/./ {
	man((/^  / ? ".br\n" : ".PP\n") roff($0))
}

END {
	bash = folder "/bash"
	print "_bprof() {\n\tlocal word=${COMP_WORDS[COMP_CWORD]} choices" >bash
	print "\tcase $COMP_CWORD,${COMP_WORDS[1]},$word in" >bash
	for (i = 1; i <= count; i++)
		names = names " " commands[i]
	print "\t1,*) choices='" substr(names, 2) " --help --version' ;;" >bash
	for (i = 1; i <= count; i++)
		print "\t*," commands[i] ",-*) choices='" words[commands[i]] "' ;;" >bash
	print "\tesac\n\tmapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$word\")\n}" >bash
	print "complete -o default -F _bprof bprof" >bash

	zsh = folder "/zsh"
	print "#compdef bprof\n\nlocal -a choices=(" >zsh
	for (i = 1; i <= count; i++)
		print "\t'" commands[i] ":" zsh_quoted(summaries[commands[i]]) "'" >zsh
	print ")\nif ((CURRENT == 2)); then\n\t_describe command choices\n\treturn\nfi" >zsh
	print "shift words\n((CURRENT--))\ncase $words[1] in" >zsh
	for (i = 1; i <= count; i++)
		print commands[i] ")\n\t_arguments -S" specs[commands[i]] " \\\n\t\t" \
			(runs[commands[i]] ? "'(-)1:command:_command_names -e' '*:argument:_files'" : "'*:file:_files'") \
			"\n\t;;" >zsh
	print "esac" >zsh
}
