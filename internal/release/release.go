// Package release names this build and the contracts that it speaks.
package release

import (
	"runtime/debug"
	"strings"

	"golang.org/x/mod/module"
)

// The versions of the wire contracts. Within a major version they only grow.
const (
	BoardContract = "1.0.0"
	HubProtocol   = "2.1.0"
)

// DataFormat numbers what a board stores. It rises with each release that adds migrations,
// and a build opens the data of every format up to its own.
const DataFormat = 2

// Version is the module version that the binary was built from, or 0.0.0-dev
// where the build has none.
func Version() string {
	version, _ := identify(debug.ReadBuildInfo())
	return version
}

// Commit is the commit that the binary was built from, or "" if Go recorded none,
// as when a tagged version was installed.
func Commit() string {
	_, commit := identify(debug.ReadBuildInfo())
	return commit
}

func identify(info *debug.BuildInfo, ok bool) (version, commit string) {
	version = "0.0.0-dev"
	if !ok {
		return version, ""
	}
	if number, ok := strings.CutPrefix(info.Main.Version, "v"); ok {
		version = number
	}
	for _, s := range info.Settings {
		if s.Key == "vcs.revision" {
			return version, s.Value
		}
	}
	// go install builds outside a checkout, but a pseudo-version ends in its commit.
	commit, _ = module.PseudoVersionRev(info.Main.Version)
	return version, commit
}
