package zsh

import (
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Flags are those of ${(flags)name}.
type Flags struct {
	letters string
	// Joiner and Separator are the arguments of j and s, or what F, f and 0 stand for.
	Joiner, Separator string
	// Unsure is set if one of them is not modelled.
	Unsure bool
}

// ParseFlags reads what stands between the brackets.
func ParseFlags(text string) (f Flags) {
	argument := func() (inside string) {
		if inside, text = Delimited(text); f.Has("p") {
			f.Unsure = f.Unsure || strings.HasPrefix(inside, "$")
			return value.Unescape(inside)
		}
		return inside
	}
	for text != "" {
		letter := text[:1]
		switch text = text[1:]; letter {
		case "j":
			f.Joiner = argument()
		case "F":
			letter, f.Joiner = "j", "\n"
		case "s":
			f.Separator = argument()
		case "f":
			letter, f.Separator = "s", "\n"
		case "0":
			letter, f.Separator = "s", "\x00"
		case "l", "r", "I", "g", "Z", "_":
			for opener := text[:min(1, len(text))]; text != "" && strings.HasPrefix(text, opener); {
				argument()
			}
			f.Unsure = true
		default:
			f.Unsure = f.Unsure || !strings.Contains("@ULPkvuoOainqQMezp%", letter)
		}
		if f.Count(letter) < maxRepeats {
			f.letters += letter
		}
	}
	return f
}

// maxRepeats is the most times that a flag can usefully be given.
const maxRepeats = 4

// Has reports whether any of the letters was given.
func (f Flags) Has(letters string) bool {
	return f.letters != "" && strings.ContainsAny(f.letters, letters)
}

// Count returns how often a letter was given.
func (f Flags) Count(letter string) int { return strings.Count(f.letters, letter) }
