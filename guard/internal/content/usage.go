package content

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
)

const (
	usageFile = "usage"
	// The fields have a fixed width, so the file is updated in place, which works on a full disk too.
	usageFormat = "1 %20d %20d %20d %20d %20d\n"
	usageWait   = time.Second
)

// Usage is a running count of the space that saved work takes. It only says when to sweep, so an error in it
// loses nothing, and the next sweep corrects it.
type Usage struct {
	// Swept is the time of the last sweep. It is zero if nothing has been counted, and long ago if a sweep is wanted.
	Swept time.Time
	// Kept is the number of bytes that the sweep left, and Limit the most that it was to leave.
	Kept, Limit int64
	// Added and NewPacks count the bytes and the searched packs that came since.
	Added, NewPacks int64
}

// hastenSweep asks for a sweep, unless one has just run.
func (u *Usage) hastenSweep() {
	if time.Since(u.Swept) > time.Minute {
		u.Swept = time.Unix(0, 0)
	}
}

// ReadUsage returns the count, with one small read.
func ReadUsage(stateDir string) Usage {
	file, err := state.Open(filepath.Join(storeDir(stateDir), usageFile))
	if err != nil {
		return Usage{}
	}
	defer file.Close()
	return readUsage(file)
}

func readUsage(file *os.File) Usage {
	var text [128]byte
	n, _ := file.ReadAt(text[:], 0)
	if n == 0 {
		return Usage{}
	}
	var u Usage
	var swept int64
	if _, err := fmt.Sscanf(string(text[:n]), "1 %d %d %d %d %d", &swept, &u.Kept, &u.Limit, &u.Added, &u.NewPacks); err != nil {
		return Usage{Swept: time.Unix(0, 0)}
	}
	u.Swept = time.Unix(0, swept)
	return u
}

// CountAdded counts bytes of saved work that were written outside the store.
func CountAdded(stateDir string, bytes int64) { addUsage(storeDir(stateDir), Usage{Added: bytes}) }

func addUsage(dir string, growth Usage) {
	updateUsage(dir, func(u *Usage) {
		u.Added += growth.Added
		u.NewPacks += growth.NewPacks
	})
}

func updateUsage(dir string, change func(*Usage)) {
	file, err := state.OpenFile(filepath.Join(dir, usageFile), os.O_RDWR)
	if err != nil {
		return
	}
	defer system.Unlock(file)
	if system.Lock(file, system.Exclusive, system.AtMost(usageWait)) != nil {
		return
	}
	u := readUsage(file)
	if u.Swept.IsZero() {
		u.Swept = time.Unix(0, 0)
	}
	change(&u)
	_, _ = file.WriteAt(fmt.Appendf(nil, usageFormat, u.Swept.UnixNano(), u.Kept, u.Limit, u.Added, u.NewPacks), 0)
}
