package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestDoctorTakesTheSettingsOfServeOrAsksARunningNode(t *testing.T) {
	s, file := servertest.Start(t), filepath.Join(t.TempDir(), "board.env")
	t.Setenv("AUTOMATA_URL", s.URL)
	t.Setenv("AUTOMATA_TOKEN", s.SignIn(s.Operator, pb.Scope_SCOPE_HUB_OPERATE))
	s.OK(os.WriteFile(file, fmt.Appendf(nil, "AUTOMATA_DATA=%s\nAUTOMATA_LISTEN=127.0.0.1:0\nAUTOMATA_GRPC_LISTEN=127.0.0.1:0\n", t.TempDir()), 0o600))
	for args, want := range map[string]string{
		"--env-file " + file:                               "passed database|no board yet|<nil>",
		"--env-file " + file + " --json":                   `"ok":true|<nil>`,
		"--env-file " + file + " --environment production": "FAILED settings --public-url|Fix: change --facilitator-mode|2 of 15 checks failed",
		"--url " + s.URL + " --reason Why":                 "holds a board|<nil>",
		"--url " + s.URL + " --post-fee 0":                 "--post-fee can't go with --url",
		"--reason Why":                                     "--reason needs --url",
	} {
		out, err := runCommand(t, append([]string{"doctor"}, strings.Fields(args)...)...)
		for part := range strings.SplitSeq(want, "|") {
			contains(t, strings.Join(strings.Fields(fmt.Sprintln(out, err)), " "), part)
		}
	}
}

func TestIncomePrintsDaysOrAnAuditedCSV(t *testing.T) {
	s := servertest.Start(t)
	token := s.SignIn(s.Operator, pb.Scope_SCOPE_HUB_OPERATE)
	t.Setenv("AUTOMATA_URL", s.URL)
	t.Setenv("AUTOMATA_TOKEN", token)
	s.PostAs(party.New())
	for flag, want := range map[string]string{
		"--from=yesterday": "Total 0.01 0 0 0.01 1 In simulated USDC, and reconciled", "--csv": "total,0.01,0,0,0.01,1,true,true", "--json": `"reconciled":true`,
	} {
		out, err := runCommand(t, "operator", "income", flag)
		s.OK(err)
		contains(t, strings.Join(strings.Fields(out), " "), want)
	}
	trail, err := s.ListAudit(servertest.Bearer(t.Context(), token), &pb.ListAuditRequest{})
	if err != nil || len(trail.GetEntries()) != 1 {
		t.Errorf("the trail has %v: %v", trail, err)
	}
}
