package shellparse

import "github.com/progent-guard/guard/shellparse/internal/proofread"

// A Proof is what the descriptions of programs say of the words and flags in a rule.
type Proof struct {
	// Words are the words, with the likely misspellings corrected.
	Words []string
	// Cmdlet is the name that PowerShell's commands have in effects, where the program is an alias or another spelling of it.
	Cmdlet string
	// Complete reports that the words end in a subcommand that has none of its own.
	// NoTargets reports that the program is known, and never chooses a [Target] itself.
	Complete, NoTargets bool
	// Flags maps a likely misspelt flag to the one that was meant, or to the short ones that it runs together.
	Flags map[string][]string
	// Switches are the flags that take no value.
	// TargetFlags are those that choose a target which a variable or a settings file may choose instead.
	Switches, TargetFlags []string
	// TakesTasks reports that the operands are tasks, of which a call may name several in any order.
	TakesTasks bool
}

// Proofread checks a program with its subcommands, and the names of flags without their dashes.
func Proofread(words, flags []string) Proof {
	if len(words) == 0 {
		return Proof{}
	}
	return Proof(proofread.Command(words, flags))
}

// Synonyms returns each set of names that a [Command] may have as its Aliases.
func Synonyms() [][]string { return proofread.Synonyms() }
