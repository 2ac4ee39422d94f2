package state

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/progent-guard/guard/guard/internal/system"
)

func TestDir(t *testing.T) {
	xdg, home := t.TempDir(), t.TempDir()
	usual := filepath.Join(home, ".local", "state", "guard")
	if runtime.GOOS == "windows" {
		usual = filepath.Join(home, "AppData", "Local", "guard")
	}
	for _, test := range []struct{ xdg, home, want string }{
		{xdg, home, filepath.Join(xdg, "guard")},
		{"relative", home, usual},
		{"", "", ""},
	} {
		env := map[string]string{"XDG_STATE_HOME": test.xdg, system.HomeVariable: test.home}
		got, err := Dir(func(name string) string { return env[name] })
		if got != test.want || (err != nil) != (test.want == "") {
			t.Errorf("Dir(%v) = %q, %v", env, got, err)
		}
	}
}

func TestParallelUpdatesAllCount(t *testing.T) {
	record := Record[int]{Path: filepath.Join(t.TempDir(), "new", "count.json"), Version: 1}
	var group sync.WaitGroup
	for range 32 {
		group.Go(func() {
			if err := record.Update(func(n *int) error { *n++; return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	refused := errors.New("refused")
	if err := record.Update(func(n *int) error { *n = 0; return refused }); !errors.Is(err, refused) {
		t.Errorf("a failed change gave %v", err)
	}
	if got, err := record.Read(); got != 32 || err != nil {
		t.Errorf("Read() = %d, %v", got, err)
	}
	for _, path := range []string{record.Path, filepath.Dir(record.Path)} {
		if info, err := os.Stat(path); err != nil || system.ModesGuardAccess && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private: %v, %v", path, info, err)
		}
	}
}

func TestUnreadableRecordIsLeftAlone(t *testing.T) {
	for text, want := range map[string]string{
		`{"version":2,"data":1}`:   "version 2",
		`{"version":1,"data":"x"}`: "damaged",
		`{"vers`:                   "damaged",
	} {
		record := Record[int]{Path: filepath.Join(t.TempDir(), "count.json"), Version: 1}
		if err := WriteFile(record.Path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		err := record.Update(func(n *int) error { *n++; return nil })
		if after, _ := os.ReadFile(record.Path); err == nil || !strings.Contains(err.Error(), want) || string(after) != text {
			t.Errorf("updating %s gave %v and left %s", text, err, after)
		}
	}
}
