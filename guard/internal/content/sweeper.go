package content

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"time"

	"github.com/progent-guard/guard/guard/internal/system"
)

// sweepWait is how long a sweep waits for the stores that are open. A later call will try again.
const sweepWait = 50 * time.Millisecond

// A Sweeper removes what is no longer needed. While it is open, no [Store] is.
type Sweeper struct {
	dir   string
	lock  *os.File
	packs []*sweptPack
	// slots are all the objects, in the order of their ids.
	slots []slot
	// damaged are the files that have no index.
	damaged []string
	// err is the first failure to read a chunk list. After it, nothing may be removed.
	err error
}

type sweptPack struct {
	*pack
	// names are the links of a loose pack, by the index of their entries.
	names map[int]string
}

// A slot is an entry of a pack.
type slot struct{ pack, entry int32 }

// OpenSweeper locks the store and reads its indexes. If a store stays open, the error matches [system.ErrBusy].
func OpenSweeper(stateDir string) (*Sweeper, error) {
	w := &Sweeper{dir: storeDir(stateDir)}
	var err error
	if w.lock, err = lockStore(w.dir, true, system.Exclusive, sweepWait); err != nil {
		return nil, err
	}
	// Nobody is writing, so these were left by a crash. Removing them first makes room on a full disk.
	leftovers, _ := listFolder(filepath.Join(w.dir, tempDir))
	for _, name := range leftovers {
		_ = os.RemoveAll(filepath.Join(w.dir, tempDir, name))
	}
	if err := errors.Join(w.loadPacks(), w.loadLoose()); err != nil {
		w.Close()
		return nil, err
	}
	slices.SortFunc(w.slots, func(a, b slot) int { return bytes.Compare(w.id(a), w.id(b)) })
	return w, nil
}

// Close releases the store.
func (w *Sweeper) Close() {
	for _, p := range w.packs {
		p.close()
	}
	system.Unlock(w.lock)
}

// load opens a pack and returns its number, or -1 if it is damaged.
func (w *Sweeper) load(path string) (int, error) {
	p, err := openPack(path)
	if errors.Is(err, errDamaged) {
		w.damaged = append(w.damaged, path)
		return -1, nil
	}
	if err != nil {
		return -1, err
	}
	w.packs = append(w.packs, &sweptPack{pack: p})
	return len(w.packs) - 1, nil
}

func (w *Sweeper) loadPacks() error {
	names, err := listFolder(filepath.Join(w.dir, packsDir))
	for _, name := range names {
		n, err := w.load(filepath.Join(w.dir, packsDir, name))
		if err != nil {
			return err
		}
		for i := 0; n >= 0 && i < w.packs[n].len(); i++ {
			w.addSlot(n, i)
		}
	}
	return err
}

// loadLoose reads each loose pack once, and takes only the objects that have a name.
func (w *Sweeper) loadLoose() error {
	names, err := listFolder(filepath.Join(w.dir, looseDir))
	byInode := map[uint64]int{}
	for _, name := range names {
		var id ID
		if id.UnmarshalText([]byte(name)) != nil {
			continue
		}
		path := filepath.Join(w.dir, looseDir, name)
		details, err := system.Describe(path)
		if err != nil {
			return err
		}
		n, loaded := byInode[details.ID]
		if !loaded {
			if n, err = w.load(path); err != nil {
				return err
			}
			if n < 0 {
				continue
			}
			byInode[details.ID], w.packs[n].names = n, map[int]string{}
		}
		i, found := w.packs[n].search(id)
		if !found {
			w.damaged = append(w.damaged, path)
			continue
		}
		w.packs[n].names[i] = path
		w.addSlot(n, i)
	}
	return err
}

func (w *Sweeper) addSlot(pack, entry int) {
	if w.packs[pack].entry(entry).kind != removed {
		w.slots = append(w.slots, slot{int32(pack), int32(entry)})
	}
}

func (w *Sweeper) id(s slot) []byte { return w.packs[s.pack].id(int(s.entry)) }

func (w *Sweeper) object(n int) object {
	p := w.packs[w.slots[n].pack]
	return object{p.entry(int(w.slots[n].entry)), p.path}
}

// copies returns the range of the slots that have an id.
func (w *Sweeper) copies(id ID) (first, end int) {
	first, _ = sort.Find(len(w.slots), func(n int) int { return bytes.Compare(id[:], w.id(w.slots[n])) })
	for end = first; end < len(w.slots) && bytes.Equal(id[:], w.id(w.slots[end])); {
		end++
	}
	return first, end
}

// A Tally counts references to content, and so knows how much space a set of content takes.
type Tally struct {
	sweeper *Sweeper
	// references is parallel to the sweeper's slots.
	references []int32
	bytes      int64
}

// NewTally returns a tally of nothing.
func (w *Sweeper) NewTally() *Tally {
	return &Tally{sweeper: w, references: make([]int32, len(w.slots))}
}

// Bytes returns the space that the content takes. What several pieces of it share counts once.
func (t *Tally) Bytes() int64 { return t.bytes }

// Add counts a reference to each id. One that the store lacks is ignored.
func (t *Tally) Add(ids []ID) { t.count(ids, 1, false) }

// Remove takes back an Add.
func (t *Tally) Remove(ids []ID) { t.count(ids, -1, false) }

func (t *Tally) count(ids []ID, change int32, asChunks bool) {
	for _, id := range ids {
		for n, end := t.sweeper.copies(id); n < end; n++ {
			o := t.sweeper.object(n)
			if asChunks && o.kind != plain {
				continue
			}
			before := t.references[n]
			if t.references[n] += change; before != 0 && t.references[n] != 0 {
				continue
			}
			t.bytes += int64(change) * (o.length + int64(entrySize))
			if o.kind == chunkList {
				t.count(t.sweeper.chunks(o), change, true)
			}
		}
	}
}

func (w *Sweeper) chunks(list object) []ID {
	_, chunks, err := readList(list)
	if err != nil && !errors.Is(err, errDamaged) && w.err == nil {
		w.err = err
	}
	return chunks
}

// Record starts the running count of usage afresh.
func (w *Sweeper) Record(kept, limit int64) {
	updateUsage(w.dir, func(u *Usage) { *u = Usage{Swept: time.Now(), Kept: kept, Limit: limit} })
}
