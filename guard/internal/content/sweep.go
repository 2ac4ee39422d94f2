package content

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
)

// A pack this small is rewritten rather than pruned.
const mostAlwaysRewritten = 1 << 20

// A packPlan says what stays of a pack.
type packPlan struct {
	*sweptPack
	// live and dead are indexes of entries.
	live, dead []int
	liveBytes  int64
}

// Sweep removes every object that keep does not count, and merges small packs. A file with no index, from which
// nothing can be read, is removed if it is empty or older than cutoff. The Sweeper can then only record and close.
//
// The steps that need no free space come first, so a full disk only keeps packs from being merged.
func (w *Sweeper) Sweep(keep *Tally, cutoff time.Time) error {
	if w.err != nil {
		return w.err
	}
	var errs []error
	var rewrite, others []*packPlan
	for _, p := range w.plan(keep) {
		switch {
		case len(p.live) == 0:
			errs = append(errs, p.remove())
		case p.names != nil, len(p.dead) > 0 && p.indexOffset <= mostAlwaysRewritten:
			rewrite = append(rewrite, p)
		default:
			errs = append(errs, p.prune())
			if p.wasteful() {
				rewrite = append(rewrite, p)
			} else {
				others = append(others, p)
			}
		}
	}
	rewrite = withSmallPacks(rewrite, others)
	for len(rewrite) > 0 {
		group := rewrite[:groupLength(rewrite)]
		rewrite = rewrite[len(group):]
		err := w.merge(group)
		for _, p := range group {
			if err == nil {
				errs = append(errs, p.remove())
			} else {
				errs = append(errs, p.prune())
			}
		}
		if !system.IsDiskFull(err) {
			errs = append(errs, err)
		}
	}
	for _, path := range w.damaged {
		if info, err := os.Lstat(path); err == nil && (info.Size() == 0 || info.ModTime().Before(cutoff)) {
			errs = append(errs, os.Remove(path))
		}
	}
	return cmp.Or(errs...)
}

func (w *Sweeper) plan(keep *Tally) []*packPlan {
	plans := make([]*packPlan, len(w.packs))
	for i, p := range w.packs {
		plans[i] = &packPlan{sweptPack: p}
	}
	for n, s := range w.slots {
		p := plans[s.pack]
		if keep.references[n] == 0 {
			p.dead = append(p.dead, int(s.entry))
			continue
		}
		p.live = append(p.live, int(s.entry))
		p.liveBytes += w.object(n).length + int64(entrySize)
	}
	for _, p := range plans {
		slices.SortFunc(p.live, func(a, b int) int { return cmp.Compare(p.entry(a).offset, p.entry(b).offset) })
	}
	return plans
}

func (p *packPlan) remove() error {
	if p.names == nil {
		return os.Remove(p.path)
	}
	var err error
	for _, name := range p.names {
		err = cmp.Or(err, os.Remove(name))
	}
	return err
}

// prune removes a pack's dead objects in place, and frees their blocks where the disk can.
func (p *packPlan) prune() error {
	if len(p.dead) == 0 {
		return nil
	}
	if err := p.markRemoved(p.dead); err != nil {
		if system.IsDiskFull(err) {
			return nil // a disk that copies on write; the next sweep tries again
		}
		return err
	}
	p.dead = nil
	file, err := system.OpenFile(p.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	var gap int64
	freeUpTo := func(end int64) {
		if end > gap {
			_ = punchHole(file, gap, end-gap) // if this fails, the pack is wasteful and will be rewritten
		}
	}
	for _, i := range p.live {
		e := p.entry(i)
		freeUpTo(e.offset)
		gap = max(gap, e.offset+e.length)
	}
	freeUpTo(p.indexOffset)
	return nil
}

// wasteful reports whether a pack takes over a twentieth more space than its live objects need.
func (p *packPlan) wasteful() bool {
	details, err := system.Describe(p.path)
	size := p.indexOffset + int64(len(p.index)+footerSize)
	return err == nil && min(size, details.Used) > p.liveBytes+p.liveBytes/20+2*blockSize
}

// withSmallPacks adds enough of the smallest others to rewrite that each remaining pack is full, or twice the size
// of all smaller ones together. So packs stay few, and an object is copied only a few times.
func withSmallPacks(rewrite, others []*packPlan) []*packPlan {
	others = slices.DeleteFunc(others, func(p *packPlan) bool {
		return p.liveBytes >= mostBatchBytes/4 || len(p.live) >= mostBatchObjects/2
	})
	slices.SortFunc(others, func(a, b *packPlan) int { return cmp.Compare(a.liveBytes, b.liveBytes) })
	var smaller int64
	for _, p := range rewrite {
		smaller += p.liveBytes
	}
	count := 0
	for i, p := range others {
		if p.liveBytes < 2*smaller {
			count = i + 1
		}
		smaller += p.liveBytes
	}
	return append(rewrite, others[:count]...)
}

// groupLength returns how many of the first packs are to become one.
func groupLength(packs []*packPlan) int {
	var bytes, objects int64
	for i, p := range packs {
		bytes, objects = bytes+p.liveBytes, objects+int64(len(p.live))
		if bytes >= mostBatchBytes/2 || objects >= mostBatchObjects {
			return i + 1
		}
	}
	return len(packs)
}

// merge copies the live objects of some packs into a new one, durably.
func (w *Sweeper) merge(group []*packPlan) error {
	temp := filepath.Join(w.dir, tempDir)
	if err := cmp.Or(state.MkdirAll(temp), state.MkdirAll(filepath.Join(w.dir, packsDir))); err != nil {
		return err
	}
	file, err := os.CreateTemp(temp, "")
	if err != nil {
		return err
	}
	return state.Commit(file, newPackPath(w.dir), true, func() error {
		b := newBatch(file)
		for _, p := range group {
			if err := w.copyLive(b, p); err != nil {
				return err
			}
		}
		return b.finish()
	})
}

func (w *Sweeper) copyLive(to *batch, p *packPlan) (err error) {
	var from packReader
	defer from.close()
	var data []byte
	for _, i := range p.live {
		o := object{p.entry(i), p.path}
		if data, err = from.read(o, data); err != nil {
			return err
		}
		// Only one object of an id fits in a pack, and it must be one that can be read.
		if _, taken := to.entries[o.id]; taken && !w.isWhole(o, data) {
			continue
		}
		copied := piece{id: o.id, kind: o.kind, data: data}
		if o.length == clonedChunkSize {
			copied.source, copied.offset = from.file, o.offset
		}
		if err := to.add(copied); err != nil {
			return err
		}
	}
	return nil
}

func (w *Sweeper) isWhole(o object, data []byte) bool {
	if o.kind == plain {
		return Sum(data) == o.id
	}
	chunks := w.chunks(o)
	return len(chunks) > 0 && !slices.ContainsFunc(chunks, func(id ID) bool {
		first, end := w.copies(id)
		return first == end
	})
}
