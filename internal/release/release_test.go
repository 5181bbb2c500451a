package release

import (
	"runtime/debug"
	"testing"
)

func TestEveryKindOfBuildNamesWhatGoRecorded(t *testing.T) {
	const full = "b313579a0c1d2e3f405162738495a6b7c8d9e0f1"
	checkout := []debug.BuildSetting{{Key: "vcs", Value: "git"}, {Key: "vcs.revision", Value: full}}
	for _, c := range []struct {
		module          string
		settings        []debug.BuildSetting
		version, commit string
	}{
		{"v0.0.0-20261201120000-b313579a0c1d", nil, "0.0.0-20261201120000-b313579a0c1d", full[:12]},
		{"v1.2.4-0.20261201120000-b313579a0c1d", nil, "1.2.4-0.20261201120000-b313579a0c1d", full[:12]},
		{"v1.2.3-rc-1", nil, "1.2.3-rc-1", ""},
		{"v1.2.3+dirty", checkout, "1.2.3+dirty", full},
		{"(devel)", checkout, "0.0.0-dev", full},
		{"(devel)", nil, "0.0.0-dev", ""},
	} {
		version, commit := identify(&debug.BuildInfo{Main: debug.Module{Version: c.module}, Settings: c.settings}, true)
		if version != c.version || commit != c.commit {
			t.Errorf("%s gave %q and %q, want %q and %q", c.module, version, commit, c.version, c.commit)
		}
	}
}
