package retention

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/progent-guard/guard/guard/internal/content"
)

const unit = 100_000

// A shelf is a Holder in memory. Thinning leaves each old holding only its first content.
type shelf struct {
	*testing.T
	stateDir string
	holdings []Holding
	err      error
}

func newShelf(t *testing.T) *shelf { return &shelf{T: t, stateDir: t.TempDir()} }

func (s *shelf) Holdings() ([]Holding, error) { return slices.Clone(s.holdings), s.err }

func (s *shelf) Thin(cutoff time.Time) error {
	for i, h := range s.holdings {
		if h.Time.Before(cutoff) {
			s.holdings[i].Contents = h.Contents[:1]
		}
	}
	return nil
}

func (s *shelf) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func named(name string) []byte {
	data := make([]byte, unit)
	_, _ = rand.NewChaCha8(sha256.Sum256([]byte(name))).Read(data)
	return data
}

// add stores a holding of one unit for each name. The first letter of its label is its project.
func (s *shelf) add(label string, hoursOld int, names ...string) {
	store, err := content.Open(s.stateDir)
	s.check(err)
	defer store.Close()
	h := Holding{Project: "/" + label[:1], Label: label, Time: time.Now().Add(-time.Duration(hoursOld) * time.Hour)}
	for _, name := range names {
		id, err := store.Put(named(name))
		s.check(err)
		h.Contents = append(h.Contents, id)
	}
	h.Drop = func() error {
		s.holdings = slices.DeleteFunc(s.holdings, func(h Holding) bool { return h.Label == label })
		return nil
	}
	s.check(store.Flush(false))
	s.holdings = append(s.holdings, h)
}

func (s *shelf) has(name string) bool {
	store, err := content.Open(s.stateDir)
	s.check(err)
	defer store.Close()
	return store.Has(content.Sum(named(name)))
}

// enforce runs with /a as the current project, checks what is left, and returns the notices.
func (s *shelf) enforce(limits Limits, wantLeft string) string {
	s.Helper()
	notices, err := Enforce(s.stateDir, limits, "/a", s)
	s.check(err)
	store, err := content.Open(s.stateDir)
	s.check(err)
	defer store.Close()
	var left []string
	for _, h := range s.holdings {
		left = append(left, h.Label)
		for _, id := range h.Contents {
			_, err := store.ReadAll(id)
			s.check(err)
		}
	}
	if got := strings.Join(left, " "); got != wantLeft || Due(s.stateDir, limits) {
		s.Errorf("left %q, want %q; due again: %t", got, wantLeft, Due(s.stateDir, limits))
	}
	return strings.Join(notices, "\n")
}

func TestOldWorkExpiresQuietly(t *testing.T) {
	s := newShelf(t)
	s.add("b1", 400, "old", "shared")
	s.add("a1", 1, "shared")
	if notices := s.enforce(Limits{}, "a1"); notices != "" || s.has("old") || len(Dropped(s.stateDir)) > 0 {
		t.Errorf("notices %q; the old content is there: %t", notices, s.has("old"))
	}
}

func TestThinsTheOldestFirstAndBeforeDropping(t *testing.T) {
	s := newShelf(t)
	s.add("b1", 100, "1", "2", "3")
	s.add("a1", 2, "4", "5")
	notices := s.enforce(Limits{MaxTotal: 4 * unit}, "b1 a1")
	if s.has("2") || !s.has("5") || !strings.Contains(notices, "timeline of /b") || strings.Contains(notices, "/a") {
		t.Errorf("the wrong detail went: %s", notices)
	}
}

func TestAProjectOverItsShareGivesWayFirst(t *testing.T) {
	s := newShelf(t)
	s.add("b1", 50, "only copy")
	for n := range 6 {
		s.add(fmt.Sprint("a", n), 10-n, fmt.Sprint(n))
	}
	if notices := s.enforce(Limits{MaxTotal: 5 * unit}, "b1 a3 a4 a5"); !strings.Contains(notices, "removed a0, a1 and a2 of /a") {
		t.Error(notices)
	}
}

func TestAnotherProjectsLossIsTold(t *testing.T) {
	s := newShelf(t)
	s.add("b1", 50, "1")
	s.add("c1", 40, "2")
	s.add("c2", 30, "3")
	s.add("c3", 20, "4")
	s.add("a1", 60, "5")
	notices := s.enforce(Limits{MaxTotal: 4 * unit}, "c2 c3 a1")
	for _, text := range []string{notices, strings.Join(Dropped(s.stateDir), "\n")} {
		for _, want := range []string{"removed b1, the last saved work of /b", "removed c1 of /c", "raise max_total"} {
			if !strings.Contains(text, want) {
				t.Errorf("%q lacks %q", text, want)
			}
		}
	}
	s.holdings[0].Pinned = true
	s.enforce(Limits{MaxTotal: 1}, "c2 a1")
}

func TestUnreadableHolderStopsTheSweep(t *testing.T) {
	s := newShelf(t)
	s.add("b1", 2, "unlisted")
	s.add("b2", 1, "listed")
	s.holdings, s.err = s.holdings[1:], errors.New("damaged")
	limits := Limits{MaxTotal: 1}
	_, err := Enforce(s.stateDir, limits, "/a", s)
	if !errors.Is(err, s.err) || !s.has("unlisted") || len(s.holdings) != 1 || Due(s.stateDir, limits) {
		t.Errorf("got %v, and %d holdings", err, len(s.holdings))
	}
}

func TestFailedDropKeepsItsContent(t *testing.T) {
	s, refused := newShelf(t), errors.New("refused")
	s.add("b1", 2, "work")
	s.holdings[0].Drop = func() error { return refused }
	if _, err := Enforce(s.stateDir, Limits{MaxTotal: 1}, "/a", s); !errors.Is(err, refused) || !s.has("work") {
		t.Errorf("got %v", err)
	}
}

func TestNothingGoesWhileAStoreIsOpen(t *testing.T) {
	s := newShelf(t)
	s.add("b1", 400, "old")
	store, err := content.Open(s.stateDir)
	s.check(err)
	defer store.Close()
	if _, err := Enforce(s.stateDir, Limits{}, "/a", s); err != nil || len(s.holdings) != 1 || !Due(s.stateDir, Limits{}) {
		t.Errorf("got %v, and %d holdings", err, len(s.holdings))
	}
}

func TestDue(t *testing.T) {
	s := newShelf(t)
	expect := func(limits Limits, want bool, when string) {
		t.Helper()
		if Due(s.stateDir, limits) != want {
			t.Errorf("%s: want %t", when, want)
		}
	}
	expect(Limits{}, false, "with nothing saved")
	s.add("a1", 0, "work")
	expect(Limits{}, true, "before the first sweep")
	s.enforce(Limits{}, "a1")
	expect(Limits{MaxAge: 4}, true, "after a quarter of max_age")
	expect(Limits{MaxTotal: unit / 2}, true, "with a lower limit")
	Added(s.stateDir, mostAdded-1)
	expect(Limits{}, false, "after a little")
	Added(s.stateDir, 1)
	expect(Limits{}, true, "after much")
	s.enforce(Limits{MaxTotal: unit / 2}, "a1")
	Added(s.stateDir, 100)
	expect(Limits{MaxTotal: unit / 2}, false, "when nothing can go")
	Added(s.stateDir, unit)
	expect(Limits{MaxTotal: unit / 2}, true, "when more has come")
}
