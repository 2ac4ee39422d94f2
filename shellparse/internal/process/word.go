package process

import "github.com/progent-guard/guard/shellparse/internal/effect"

// A Word is one argument after expansion.
type Word struct {
	Text string
	// Splits is set for an unknown word that may be any number of words.
	Splits bool
	// Written is the word as it stands at Start:End of the action's line, or empty if it stands elsewhere.
	// Start is -1 for all but the first of the words that one word of the line expands to.
	Written    string
	Start, End int
	// Origin is set if the word is the whole output of a pipeline.
	Origin *Pipeline
}

// A Pipeline is a run of commands with literal words, each of which read files or the one before it.
type Pipeline struct {
	Commands [][]string
	// Effects are all that it had. What it read went nowhere but to its output.
	Effects []*effect.Effect
}

// Texts returns the text of each word.
func Texts(words []Word) []string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.Text
	}
	return texts
}

// Words returns words that stand nowhere in the line.
func Words(texts ...string) []Word {
	words := make([]Word, len(texts))
	for i, text := range texts {
		words[i].Text = text
	}
	return words
}

// Detached returns words without their position in the line, so that no substitute replaces them.
func Detached(words []Word) []Word {
	detached := make([]Word, len(words))
	for i, w := range words {
		detached[i] = Word{Text: w.Text, Splits: w.Splits}
	}
	return detached
}

// AfterDashes drops a leading "--".
func AfterDashes(words []Word) []Word {
	if len(words) > 0 && words[0].Text == "--" {
		return words[1:]
	}
	return words
}
