package data

import "testing"

// BenchmarkDecode measures what every start of guard would cost without the generated catalog.
func BenchmarkDecode(b *testing.B) {
	for b.Loop() {
		if _, err := All(); err != nil {
			b.Fatal(err)
		}
	}
}
