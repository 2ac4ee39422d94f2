//go:build !linux

package survey

// stamper gives no stamps on a system without a sandbox, so every folder is listed and no index is kept.
func stamper(string) func(path string) (stamp string, isLink bool) {
	return func(string) (string, bool) { return "", false }
}
