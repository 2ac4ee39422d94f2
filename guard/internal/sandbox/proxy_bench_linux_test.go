package sandbox_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/progent-guard/guard/internal/need"
)

// BenchmarkProxy has curl fetch from a server on the loopback, directly and through the proxy in turn.
// It reports the medians of curl's own times, which leave out guard's start.
func BenchmarkProxy(b *testing.B) {
	need.Program(b, "curl")
	block := make([]byte, 1<<20)
	site := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		blocks, _ := strconv.Atoi(r.URL.Path[1:])
		w.Header().Set("Content-Length", strconv.Itoa(blocks*len(block)))
		for range blocks {
			_, _ = w.Write(block)
		}
	})
	plain, secure := httptest.NewServer(site), httptest.NewTLSServer(site)
	defer plain.Close()
	defer secure.Close()
	for name, url := range map[string]string{"512MB-https": secure.URL + "/512", "512MB-http": plain.URL + "/512", "empty-https": secure.URL + "/0"} {
		b.Run(name, func(b *testing.B) {
			box := newBox(b, nil)
			box.policy(`network = [{ match = "other.test", decision = "deny" }, { match = "127.0.0.1", decision = "allow" }]`)
			fetch := fmt.Sprintf("curl -fsSk --noproxy '' -o /dev/null -w '%%{time_total}' %s", url)
			var times [2][]float64
			for b.Loop() {
				for i, prefix := range []string{"", "guard --sandbox -- "} {
					seconds, err := strconv.ParseFloat(strings.TrimSpace(box.must(prefix+fetch)), 64)
					if err != nil {
						b.Fatal(err)
					}
					times[i] = append(times[i], seconds*1000)
				}
			}
			direct, proxied := slices.Sorted(slices.Values(times[0]))[len(times[0])/2], slices.Sorted(slices.Values(times[1]))[len(times[1])/2]
			b.ReportMetric(direct, "direct-ms")
			b.ReportMetric(proxied, "proxied-ms")
			b.ReportMetric(100*direct/proxied, "%-of-direct-speed")
			b.ReportMetric(0, "ns/op")
		})
	}
}
