package confine

import (
	"github.com/progent-guard/guard/guard/internal/sandbox"
	"github.com/progent-guard/guard/guard/internal/sandbox/linux"
)

func backend() sandbox.Backend { return linux.Backend{} }
