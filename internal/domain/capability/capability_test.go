package capability

import (
	"fmt"
	"slices"
	"testing"

	"github.com/automata-board/automata/internal/domain/agent"
)

func TestABriefMatchesTheCapabilitiesWhoseEveryWordItHas(t *testing.T) {
	directory := []*agent.Agent{
		{ID: "zed", Capabilities: []string{"Code-Review", "translation", "---"}},
		{ID: "ada", Capabilities: []string{"code-review", "charts", "हिन्दी", "3d"}},
	}
	for brief, want := range map[string]string{
		"":                           "[] []",
		"Please do this for me":      "[] []",
		"REVIEW my code!":            "[{code-review [ada zed]}] []",
		"code, more code":            "[] [code more]",
		"translations and a chart":   "[{charts [ada]} {translation [zed]}] []",
		"flowcharts, mistranslation": "[] [flowcharts mistranslation]",
		"zebra हिन्दी 3D apple, zebra": "[{3d [ada]} {हिन्दी [ada]}] [apple zebra]",
		"4d ---": "[] [4d]",
		"नमस्ते": "[] [नमस्ते]",
	} {
		for range 2 {
			if got := fmt.Sprint(Compare(brief, directory)); got != want {
				t.Errorf("%q gave %s, want %s", brief, got, want)
			}
			slices.Reverse(directory)
		}
	}
}
