package sandbox_test

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/progent-guard/guard/internal/need"
)

// BenchmarkStart runs `true` in each way in turn, and reports the medians.
func BenchmarkStart(b *testing.B) {
	if _, err := exec.LookPath("bwrap"); err != nil {
		need.Lacking(b, "needs bwrap")
	}
	for name, user := range users() {
		b.Run(name, func(b *testing.B) {
			box := newBox(b, user)
			// A file that the linker has just written starts slower than an installed one.
			guard := box.Dir + "/guard"
			box.must(`cp "$1" "$2"`, binDir+"/guard", guard)
			box.must(`echo 'network = [{ match = "other.test", decision = "deny" }]' >../hosts.toml`)
			ways := map[string][]string{
				"unconfined":    {guard, "--", "true"},
				"confined":      {guard, "--sandbox", "--", "true"},
				"proxied":       {guard, "--policy", "../hosts.toml", "--sandbox", "--", "true"},
				"bwrap":         {"bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", box.Project, box.Project, "--unshare-all", "true"},
				"bwrap-minimal": {"bwrap", "--ro-bind", "/", "/", "true"},
			}
			times := map[string][]float64{}
			for b.Loop() {
				for way, argv := range ways {
					cmd := box.Command(argv...)
					cmd.Stderr, cmd.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Credential: user}
					start := time.Now()
					if err := cmd.Run(); err != nil {
						b.Fatal(way, err)
					}
					times[way] = append(times[way], time.Since(start).Seconds()*1000)
				}
			}
			median := func(way string) float64 { return slices.Sorted(slices.Values(times[way]))[len(times[way])/2] }
			for way := range ways {
				b.ReportMetric(median(way), way+"-ms")
			}
			b.ReportMetric(median("confined")/median("bwrap"), "confined/bwrap")
			b.ReportMetric(median("proxied")/median("bwrap"), "proxied/bwrap")
			b.ReportMetric(0, "ns/op")
		})
	}
}
