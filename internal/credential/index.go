package credential

import "iter"

// An index finds the places where any of many words may start, in one pass over a text. It goes by a hash of
// their first three bytes, in either case.
type index struct {
	known [1 << 16]bool
	words map[uint16][]int
}

func hash3(window uint32) uint16 { return uint16((window | 0x202020) & 0xffffff * 0x9e3779b1 >> 16) }

// add enters a word of at least three bytes under a number.
func (x *index) add(word string, number int) {
	if x.words == nil {
		x.words = map[uint16][]int{}
	}
	h := hash3(uint32(word[0])<<16 | uint32(word[1])<<8 | uint32(word[2]))
	x.known[h], x.words[h] = true, append(x.words[h], number)
}

// candidates yields each offset at which a word may start, with the word's number.
func (x *index) candidates(text string) iter.Seq2[int, int] {
	return func(yield func(at, number int) bool) {
		var window uint32
		for i := range len(text) {
			window = window<<8 | uint32(text[i])
			if h := hash3(window); x.known[h] && i >= 2 {
				for _, number := range x.words[h] {
					if !yield(i-2, number) {
						return
					}
				}
			}
		}
	}
}
