package sandbox_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/progent-guard/guard/internal/need"
)

// writeHostRule makes a policy that puts commands behind the proxy.
const writeHostRule = `echo 'network = [{ match = "other.test", decision = "deny" }]' >../hosts.toml`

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
			box.must(writeHostRule)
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

// BenchmarkLargeProject runs `true` behind the proxy in a project of 100,000 tracked files in 10,000 folders, alone and
// with 200,000 more in node_modules. It has twenty ignored secrets. Before each start, a folder gets a new secret.
// It reports the median, and the first start.
func BenchmarkLargeProject(b *testing.B) {
	box := newBox(b, nil)
	guard := box.Dir + "/guard"
	box.must(`cp "$1" "$2"; echo node_modules >>.gitignore; echo fixture >test.key; mkdir -p apps/{1..20}; touch apps/{1..20}/.env`, binDir+"/guard", guard)
	box.must(writeHostRule)
	fill := func(top string, folders int) {
		for i := range folders {
			dir := fmt.Sprintf("%s/%s/package%d/part%d", box.Project, top, i/100, i%100)
			err := os.MkdirAll(dir, 0o755)
			for n := range 10 {
				err = cmp.Or(err, os.WriteFile(fmt.Sprintf("%s/module_%d.%s", dir, n, []string{"js", "ts", "json", "py", "md"}[n%5]), nil, 0o644))
			}
			if err != nil {
				b.Fatal(err)
			}
		}
	}
	start := func(b *testing.B) float64 {
		began := time.Now()
		if out, err := box.Command(guard, "--policy", "../hosts.toml", "--sandbox", "--", "true").CombinedOutput(); err != nil {
			b.Fatal(err, string(out))
		}
		return time.Since(began).Seconds() * 1000
	}
	measure := func(b *testing.B) {
		box.must(`rm -rf "$XDG_STATE_HOME/guard/surveys"; sync; sleep 1`)
		first, times := start(b), []float64{}
		for b.Loop() {
			secret := fmt.Sprintf("src/package%d/part7/.env", len(times)%100)
			box.must(`touch "$1"`, secret)
			times = append(times, start(b))
			box.cannot(confined, "read "+secret)
			box.must(`rm "$1"`, secret)
		}
		b.ReportMetric(slices.Sorted(slices.Values(times))[len(times)/2], "median-ms")
		b.ReportMetric(first, "first-ms")
		b.ReportMetric(0, "ns/op")
	}
	fill("src", 10_000)
	box.must(`git add -A . ':!*server.key'; git -c gc.auto=0 commit -qm large
		mkdir -p ~/.config/guard; printf '[checkpoints]\ntimeline = false\n' >~/.config/guard/policy.toml`)
	b.Run("tracked", measure)
	fill("node_modules", 20_000)
	b.Run("with-node_modules", measure)
}
