// Package release names this build and the contracts that it speaks.
package release

import (
	"runtime/debug"
	"strings"
)

// The versions of the wire contracts. Within a major version they only grow.
const (
	BoardContract = "1.0.0"
	HubProtocol   = "2.1.0"
)

// Version is the module version that the binary was built from, or 0.0.0-dev
// where the build has none.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "0.0.0-dev"
}
