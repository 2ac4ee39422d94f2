package value

// A Truth is the outcome of a test in three-valued logic. "And" is min, and "or" is max.
type Truth int

// The outcomes.
const (
	No Truth = iota
	Maybe
	Yes
)

// Decide returns Maybe unless the outcome is certain.
func Decide(certain, holds bool) Truth {
	switch {
	case !certain:
		return Maybe
	case holds:
		return Yes
	}
	return No
}

// Not negates an outcome.
func (t Truth) Not() Truth { return Yes - t }
