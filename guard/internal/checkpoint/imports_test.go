package checkpoint_test

import _ "github.com/progent-guard/guard/guard/cli" // so that go test runs again when guard changes
