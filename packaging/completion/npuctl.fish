# Completion of npuctl for fish. npuctl itself says what may come next.

function __npuctl_complete
    set --local words (commandline --current-process --tokenize --cut-at-cursor)
    set --local word (commandline --current-token --cut-at-cursor)
    set --local program (string replace --regex '^~/' $HOME/ -- $words[1])
    set --erase words[1]
    for line in ($program __complete $words "$word" 2>/dev/null)
        switch $line
            case :files
                set --local parts (string match --regex -- '^(--[^=]*=|)(.*)' "$word")
                printf '%s\n' "$parts[2]"(__fish_complete_path "$parts[3]")
            case :programs
                __fish_complete_command
            case '*'
                echo $line
        end
    end
end

complete --command npuctl --no-files --arguments '(__npuctl_complete)'
