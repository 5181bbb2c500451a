package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/wire"
)

func TestAccountExportSavesTheFilesAndEraseEmptiesIt(t *testing.T) {
	s, dir := servertest.Start(t), t.TempDir()
	t.Setenv("AUTOMATA_URL", s.URL)
	t.Setenv("AUTOMATA_WALLET", filepath.Join(dir, "wallet.json"))
	s.OK(os.WriteFile(filepath.Join(dir, "notes.txt"), []byte("tide tables"), 0o600))
	_, err := runCommand(t, "post", "--attach", filepath.Join(dir, "notes.txt"), "check the harbour")
	s.OK(err)

	out, err := runCommand(t, "account", "export", "--out", filepath.Join(dir, "out"))
	s.OK(err)
	page := new(pb.ExportAccountResponse)
	s.OK(wire.UnmarshalReply([]byte(out), page))
	contains(t, out, "check the harbour")
	saved, err := os.ReadFile(filepath.Join(dir, "out", page.GetGigs()[0].GetGig().GetFiles()[0].GetFileId(), "notes.txt"))
	if err != nil || string(saved) != "tide tables" {
		t.Fatalf("saved %q: %v", saved, err)
	}

	// A ban takes nobody's data from them.
	_, err = s.BanWallet(party.Bearer(s.Ctx, s.SignIn(s.Operator, pb.Scope_SCOPE_HUB_OPERATE)), &pb.BanWalletRequest{Address: page.GetAddress(), Reason: "Spam."})
	s.OK(err)
	out, err = runCommand(t, "account", "export", "--out", filepath.Join(dir, "again"))
	s.OK(err)
	contains(t, out, `"reason":"Spam."`)
	if strings.Contains(out, servertest.Address(s.Operator)) {
		t.Errorf("the export names the operator: %s", out)
	}

	_, err = runCommand(t, "account", "erase", strings.ToLower(page.GetAddress()))
	s.OK(err)
	out, err = runCommand(t, "account", "export")
	if err != nil || strings.Contains(out, "harbour") || strings.Contains(out, "notes.txt") || !strings.Contains(out, `"removal":"erased"`) {
		t.Errorf("after the erasure: %s, %v", out, err)
	}
}
