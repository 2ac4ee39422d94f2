package audit

import (
	"testing"
	"time"
)

func TestSinceTakesTheUnitsOfMaxAge(t *testing.T) {
	for text, days := range map[string]time.Duration{"48h": 2, "7d": 7, "2w": 14} {
		const day = 24 * time.Hour
		if since, err := ParseSince(text); err != nil || time.Since(since).Round(day) != days*day {
			t.Errorf("%s: %v, %v", text, since, err)
		}
	}
	for _, text := range []string{"d", "7", "-1d", "1dw", "99999999999d"} {
		if since, err := ParseSince(text); err == nil {
			t.Errorf("%s: %v", text, since)
		}
	}
}
