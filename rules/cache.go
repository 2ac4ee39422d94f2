package rules

import (
	"sync"

	"github.com/progent-guard/guard/rules/internal/policy"
)

const maxCached = 64

// cache is for long-running callers, which read each policy again for every action. Without it, decoding the
// policy and compiling its `when` schemas slows a call through the MCP proxy by about a third (mcp.BenchmarkCall).
var cache struct {
	sync.Mutex
	policies map[policy.Source]*Policy
}

func decodeCached(source policy.Source) (*Policy, error) {
	cache.Lock()
	defer cache.Unlock()
	if p := cache.policies[source]; p != nil {
		return p, nil
	}
	decoded, err := source.Decode()
	if err != nil {
		return nil, err
	}
	if cache.policies == nil || len(cache.policies) == maxCached {
		cache.policies = map[policy.Source]*Policy{}
	}
	cache.policies[source] = &Policy{decoded}
	return cache.policies[source], nil
}
