package retention

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/projects"
	"github.com/progent-guard/guard/guard/internal/system"
)

// Enforce brings what the holders keep within the limits, and removes the content that none of them refers to.
// So it must be given every holder. current is the path of the project in use.
//
// It does nothing while a content store is open, in this process or another, or on a read-only disk. The notices
// are ready to print, and may come with an error.
func Enforce(stateDir string, limits Limits, current string, holders ...Holder) (notices []string, err error) {
	sweeper, err := content.OpenSweeper(stateDir)
	if errors.Is(err, system.ErrBusy) || system.IsDiskReadOnly(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer sweeper.Close()
	e := &enforcement{sweeper: sweeper, limits: limits.OrDefaults(), current: current, holders: holders}
	e.journal = journal{stateDir: stateDir, limit: e.limits.MaxTotal}
	now := time.Now()
	cutoff := now.Add(-e.limits.MaxAge)

	e.thin(cutoff)
	e.dropOlder(cutoff)
	if e.unreadable == nil && e.all.bytes() > e.limits.MaxTotal {
		e.thinToFit(now)
		e.dropToFit()
	}
	kept := e.all.bytes()
	if e.unreadable == nil {
		e.fail(sweeper.Sweep(e.all.contents, cutoff))
	} else {
		usage := content.ReadUsage(stateDir)
		kept = max(kept, usage.Kept+usage.Added)
		e.fail(fmt.Errorf("no space is freed while saved work cannot be read: %w", e.unreadable))
	}
	sweeper.Record(kept, e.limits.MaxTotal)
	projects.Prune(stateDir, cutoff)
	e.fail(e.journal.save())
	return e.journal.notices, e.err
}

// An enforcement is one run of Enforce.
type enforcement struct {
	sweeper *content.Sweeper
	limits  Limits
	current string
	holders []Holder
	journal journal

	// holdings are those not dropped, the oldest first.
	holdings []Holding
	// all measures the holdings.
	all measure
	// unreadable is set if some holdings are unknown.
	unreadable error
	err        error
}

func (e *enforcement) fail(err error) { e.err = errors.Join(e.err, err) }

// Target is the size to shrink to. It leaves room, so that the next save does not start another sweep.
func (l Limits) Target() int64 { return l.MaxTotal - l.MaxTotal/10 }

// A measure is the space that a set of holdings takes.
type measure struct {
	contents *content.Tally
	outside  int64
}

func (m *measure) add(h Holding) {
	m.contents.Add(h.Contents)
	m.outside += h.Size
}

func (m *measure) remove(h Holding) {
	m.contents.Remove(h.Contents)
	m.outside -= h.Size
}

func (m *measure) bytes() int64 { return m.contents.Bytes() + m.outside }

// thin thins every holder, and lists and measures what is left.
func (e *enforcement) thin(cutoff time.Time) {
	e.holdings, e.all = nil, measure{contents: e.sweeper.NewTally()}
	for _, holder := range e.holders {
		thinErr := holder.Thin(cutoff)
		holdings, err := holder.Holdings()
		if err != nil {
			e.unreadable = err
		} else if e.err == nil && !system.IsDiskFull(thinErr) {
			e.fail(thinErr)
		}
		newest := true
		for _, h := range slices.Backward(holdings) {
			if h.Project == e.current && newest {
				h.Pinned, newest = true, false
			}
			e.holdings = append(e.holdings, h)
			e.all.add(h)
		}
	}
	slices.Reverse(e.holdings)
	slices.SortStableFunc(e.holdings, func(a, b Holding) int { return a.Time.Compare(b.Time) })
}

func (e *enforcement) dropOlder(cutoff time.Time) {
	e.holdings = slices.DeleteFunc(e.holdings, func(h Holding) bool {
		if !h.Time.Before(cutoff) {
			return false
		}
		if err := h.Drop(); err != nil {
			e.fail(err)
			return false
		}
		e.all.remove(h)
		return true
	})
}

// thinToFit thins with ever later cutoffs, until the total is small enough or the cutoff is now.
func (e *enforcement) thinToFit(now time.Time) {
	before := detailByProject(e.holdings)
	for age := e.limits.MaxAge; age > 0 && e.unreadable == nil && e.all.bytes() > e.limits.Target(); {
		if age /= 4; age < time.Minute {
			age = 0
		}
		e.thin(now.Add(-age))
	}
	if e.unreadable == nil {
		e.journal.thinned(before, detailByProject(e.holdings))
	}
}

// detailByProject counts the references to content that each project's holdings make.
func detailByProject(holdings []Holding) map[string]int {
	detail := map[string]int{}
	for _, h := range holdings {
		detail[h.Project] += len(h.Contents)
	}
	return detail
}

// dropToFit drops holdings until the total is small enough. It records the notices first, so that a crash
// cannot leave a drop untold.
func (e *enforcement) dropToFit() {
	if e.unreadable != nil {
		return
	}
	chosen := e.choose()
	e.journal.dropped(chosen, e.holdings)
	_ = e.journal.save() // on a full disk, this is tried again after the sweep
	for _, h := range chosen {
		if err := h.Drop(); err != nil {
			e.fail(fmt.Errorf("%s was not removed after all: %w", h.Label, err))
			e.all.add(h)
		}
	}
}

// choose takes out the holdings to drop, the oldest first. The current project's go before all others for as
// long as it has more than an equal share.
func (e *enforcement) choose() (chosen []Holding) {
	own := measure{contents: e.sweeper.NewTally()}
	for _, h := range e.holdings {
		if h.Project == e.current {
			own.add(h)
		}
	}
	share := e.limits.Target() / int64(max(len(detailByProject(e.holdings)), 1))
	takeWhile := func(wanted func(Holding) bool) {
		e.holdings = slices.DeleteFunc(e.holdings, func(h Holding) bool {
			if h.Pinned || e.all.bytes() <= e.limits.Target() || !wanted(h) {
				return false
			}
			chosen = append(chosen, h)
			e.all.remove(h)
			if h.Project == e.current {
				own.remove(h)
			}
			return true
		})
	}
	takeWhile(func(h Holding) bool { return h.Project == e.current && own.bytes() > share })
	takeWhile(func(Holding) bool { return true })
	return chosen
}
