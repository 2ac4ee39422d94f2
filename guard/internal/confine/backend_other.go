//go:build !linux

package confine

import "github.com/progent-guard/guard/guard/internal/sandbox"

// backend returns nil, since guard has none for this system.
func backend() sandbox.Backend { return nil }
