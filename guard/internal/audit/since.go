package audit

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// ParseSince reads a moment in the past: a duration such as 2h, 7d or 4w, or a local date with or without a time of day.
func ParseSince(text string) (time.Time, error) {
	if age, err := time.ParseDuration(text); err == nil {
		return time.Now().Add(-age), nil
	}
	for unit, days := range map[string]int{"d": 1, "w": 7} {
		digits, hasUnit := strings.CutSuffix(text, unit)
		if count, err := strconv.ParseUint(digits, 10, 16); hasUnit && err == nil {
			return time.Now().AddDate(0, 0, -days*int(count)), nil
		}
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02 15:04", time.RFC3339} {
		if moment, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is neither a duration such as 2h or 7d nor a date such as 2026-01-31", text)
}
