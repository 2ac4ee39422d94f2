// Package retention keeps all saved work in the state folder within max_total and max_age.
//
// Checkpoints and timelines are each a [Holder]. They share content, so what dropping a [Holding] frees is known
// only from all of them together. [Due] is cheap, and says when that is worth working out. [Enforce] then drops
// what is too old; thins and drops more while the total is too large (enforce.go); and sweeps the content store.
// Whatever goes before max_age is told in a notice, which is also kept for doctor (notices.go).
package retention

import (
	"cmp"
	"time"

	"github.com/progent-guard/guard/guard/internal/content"
)

const (
	// A sweep is due after this many new bytes or packs, to remove garbage and keep lookups fast.
	mostAdded    = 256 << 20
	mostNewPacks = 32
)

// Limits bound what is stored. A zero field means the default.
type Limits struct {
	// MaxSize is the most new content that one save adds, in bytes.
	MaxSize int64
	// MaxTotal is the most bytes that all saved work takes up.
	MaxTotal int64
	MaxAge   time.Duration
}

// OrDefaults returns the limits with each zero field set to its default.
func (l Limits) OrDefaults() Limits {
	return Limits{
		MaxSize:  cmp.Or(l.MaxSize, 512<<20),
		MaxTotal: cmp.Or(l.MaxTotal, 4<<30),
		MaxAge:   cmp.Or(l.MaxAge, 14*24*time.Hour),
	}
}

// A Holder keeps saved work. While [Enforce] calls it, no content store is open in any process, and none can be.
type Holder interface {
	// Holdings lists what is kept, in units that can be dropped, the oldest first within a project. If part
	// cannot be read, it returns the rest with an error. Those still expire, but no content is removed.
	Holdings() ([]Holding, error)
	// Thin gives up detail older than the cutoff, without dropping a unit.
	Thin(cutoff time.Time) error
}

// A Holding is a unit of saved work, such as a checkpoint.
type Holding struct {
	// Project is the project's path. Label names the holding in a notice, as in "checkpoint 7f3a09".
	Project, Label string
	// Time is that of its last use.
	Time time.Time
	// Size is the number of its bytes outside the content store.
	Size int64
	// Contents may name ids that the store lacks.
	Contents []content.ID
	// Pinned keeps it from being dropped to make room. So does being a holder's last in the current project.
	Pinned bool
	Drop   func() error
}

// Added counts bytes of saved work that were written outside the content store.
func Added(stateDir string, bytes int64) { content.CountAdded(stateDir, bytes) }

// Due reports whether [Enforce] should run. It costs one small read.
func Due(stateDir string, limits Limits) bool {
	usage, limits := content.ReadUsage(stateDir), limits.OrDefaults()
	if usage.Swept.IsZero() {
		return false
	}
	// If the last sweep could not get under the limit, another is pointless until much has changed.
	tooLarge := usage.Kept+usage.Added > limits.MaxTotal &&
		(usage.Added > limits.MaxTotal/20 || limits.MaxTotal < usage.Limit)
	return tooLarge || usage.Added >= mostAdded || usage.NewPacks >= mostNewPacks ||
		time.Since(usage.Swept).Abs() > min(24*time.Hour, limits.MaxAge/4)
}
