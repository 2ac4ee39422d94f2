package wine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

const compiler = "x86_64-w64-mingw32-gcc"

// prepare makes a prefix. Go's runtime needs bcryptprimitives.dll, which Wine 8 lacks. Services are removed, since
// they take most of the time of a start.
const prepare = `set -e
wineboot -i
wine winecfg -v win10
for service in PlugPlay winebus wineusb winehid MountMgr NDIS nsiproxy Eventlog; do
	wine reg delete "HKLM\\System\\CurrentControlSet\\Services\\$service" /f || true
done
wineserver -w
dll=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
[ -e "$dll" ] || ` + compiler + ` -shared -o "$dll" -x c - -ladvapi32 <<'END'
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return SystemFunction036(data, size); }
END
`

// preparedPrefix returns the prefix for this Wine. Of several processes that prepare it at once, the first wins.
var preparedPrefix = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	version, err := confined(context.Background(), nil, "wine", "--version").Output()
	if err != nil {
		return "", fmt.Errorf("wine --version: %w", err)
	}
	prefix := filepath.Join(cache, "guard-ci", fmt.Sprintf("wine-%.4x", sha256.Sum256(append(version, prepare...))))
	if _, err := os.Stat(prefix); err == nil {
		return prefix, nil
	}
	if err := os.MkdirAll(filepath.Dir(prefix), 0o755); err != nil {
		return "", err
	}
	temp, err := os.MkdirTemp(filepath.Dir(prefix), "wine-new-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(temp)
	if err := run(confined(context.Background(), []string{"--bind", temp, prefixInside}, "sh", "-c", prepare)); err != nil {
		return "", fmt.Errorf("preparing a prefix for Wine: %w", err)
	}
	_ = os.Rename(temp, prefix)
	_, err = os.Stat(prefix)
	return prefix, err
})

func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
}
