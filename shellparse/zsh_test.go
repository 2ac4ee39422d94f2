package shellparse

import (
	"testing"
)

// TestAgainstZsh is TestAgainstBash for zsh. Its lines ask for more that cannot be foreseen, such as files by their age.
func TestAgainstZsh(t *testing.T) { compareWithShell(t, Zsh, zshGrammar(), 60) }

// FuzzZsh is FuzzLine for zsh.
func FuzzZsh(f *testing.F) { fuzzDialect(f, Zsh, zshGrammar()) }
