package audit

import (
	"fmt"
	"time"
)

// ParseSince reads a moment in the past: a duration such as 2h, or a local date with or without a time of day.
func ParseSince(text string) (time.Time, error) {
	if age, err := time.ParseDuration(text); err == nil {
		return time.Now().Add(-age), nil
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02 15:04", time.RFC3339} {
		if moment, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is neither a duration such as 2h nor a date such as 2026-01-31", text)
}
