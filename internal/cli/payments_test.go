package cli

import (
	"encoding/csv"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/facilitatortest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/fault"
	"github.com/automata-board/automata/internal/transport/wire"
)

// operated is a board that commands reach with an operator's token.
type operated struct {
	*servertest.Server
	t           *testing.T
	facilitator facilitatortest.Faults
}

func operate(t *testing.T, tune ...func(*server.Config)) *operated {
	o := &operated{t: t}
	o.Server = servertest.Start(t, append(tune, o.facilitator.Use)...)
	t.Setenv("AUTOMATA_URL", o.URL)
	t.Setenv("AUTOMATA_TOKEN", o.SignIn(o.Operator, pb.Scope_SCOPE_HUB_OPERATE))
	return o
}

// hold leaves a new wallet's fee held.
func (o *operated) hold() *pb.Payment {
	o.facilitator.LoseRequests.Store(true)
	defer o.facilitator.LoseRequests.Store(false)
	key, board := servertest.NewKey(), pb.NewLifecycleServiceClient(o.Conn)
	req := servertest.Gig("buyer")
	_, err := board.CreateGig(o.t.Context(), req)
	req.Payment = o.Pay(key, fault.From(err).Challenge)
	if _, err = board.CreateGig(o.t.Context(), req); !fault.Is(err, pb.ErrorReason_ERROR_REASON_PAYMENT_HELD) {
		o.t.Fatal(err)
	}
	return o.payments("list", "--status", "Held", "--payer", strings.ToLower(servertest.Address(key)))[0]
}

func (o *operated) payments(args ...string) []*pb.Payment {
	o.t.Helper()
	var list pb.ListPaymentsResponse
	if err := wire.UnmarshalReply([]byte(o.prints(append(args, "--json"))), &list); err != nil {
		o.t.Fatal(err)
	}
	return list.GetPayments()
}

func (o *operated) prints(args []string, parts ...string) string {
	o.t.Helper()
	out, err := runCommand(o.t, append([]string{"payments"}, args...)...)
	if err != nil || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(out, part) }) {
		o.t.Fatalf("%q: %v; want %q in\n%s", args, err, parts, out)
	}
	return out
}

func (o *operated) refuses(cause string, args ...string) {
	o.t.Helper()
	if out, err := runCommand(o.t, append([]string{"payments"}, args...)...); err == nil || !strings.Contains(err.Error(), cause) || out != "" {
		o.t.Errorf("%q: got %v and %q, want an error with %q", args, err, out, cause)
	}
}

func TestResolveEndsAHoldOnceAndOnlyWithItsEvidence(t *testing.T) {
	o, hash := operate(t), "0x"+strings.Repeat("AB", 32)
	id := o.hold().GetId()
	o.refuses("paid, not-paid, cancelled", "resolve", id, "maybe", "--note", "x")
	o.refuses("note", "resolve", id, "cancelled", "--note", " ")
	o.refuses("transaction", "resolve", id, "paid", "--note", "x")
	o.refuses("64 hex digits", "resolve", id, "paid", "--note", "x", "--transaction", "0x12")
	o.refuses("only with paid", "resolve", id, "cancelled", "--note", "x", "--transaction", hash)
	o.refuses("can be mined until", "resolve", id, "not-paid", "--note", "x")
	o.refuses("payment", "show", "unknown")
	o.prints([]string{"show", id}, "HELD", "0.01")

	o.prints([]string{"resolve", id, "PAID", "--note", "on the explorer", "--transaction", hash},
		"SETTLED", "AVAILABLE", strings.ToLower(hash), servertest.Address(o.Operator), "on the explorer")
	o.refuses("only a held payment", "resolve", id, "cancelled", "--note", "x")
	o.prints([]string{"resolve", o.hold().GetId(), "cancelled", "--note", "x"}, "FAILED", "authorization_cancelled")
}

func TestWalletSignsInForOneScopeAndLeavesNoLiveToken(t *testing.T) {
	o, path := operate(t), filepath.Join(t.TempDir(), "wallet.json")
	o.Post(servertest.NewKey())
	t.Setenv("AUTOMATA_TOKEN", "")
	t.Setenv("AUTOMATA_WALLET", path)
	w, err := client.OpenWallet(path, "")
	if err != nil {
		t.Fatal(err)
	}
	o.refuses(w.Address(), "list")
	o.refuses("hub:operate", "list", "--token", o.SignIn(o.Operator, pb.Scope_SCOPE_WORK_READ))

	o.Restart(func(c *server.Config) { c.Operators, c.PublicURL = []string{w.Address()}, "https://board.example" })
	o.refuses("--sign-in-host", "list")
	o.prints([]string{"list", "--sign-in-host", "Board.example"}, "SETTLED", "0.01 USDC (simulated)")

	c, _ := client.New(o.URL, client.Config{Wallet: w, SignInHost: "board.example"})
	own, err := c.SignIn(t.Context(), time.Hour, pb.Scope_SCOPE_ACCOUNT_MANAGE)
	if err != nil {
		t.Fatal(err)
	}
	list, err := pb.NewIdentityServiceClient(o.Conn).ListTokens(servertest.Bearer(t.Context(), own.GetToken()), &pb.ListTokensRequest{})
	tokens := slices.DeleteFunc(list.GetTokens(), func(token *pb.Token) bool { return token.GetTokenId() == own.GetTokenId() })
	if len(tokens) != 1 || tokens[0].GetRevokedAt() == nil || !slices.Equal(tokens[0].GetScopes(), []pb.Scope{pb.Scope_SCOPE_HUB_OPERATE}) {
		t.Errorf("%v, %v", tokens, err)
	}
}

func TestExportHasEveryPageAndNotesStayText(t *testing.T) {
	const note = "=1+1\n\x1b[2J\u009b\u202e \"é\""
	o, key := operate(t), servertest.NewKey()
	for range largestPage {
		o.Post(key)
	}
	held := o.hold()
	shown := o.prints([]string{"resolve", held.GetId(), "cancelled", "--note", note})
	exported := o.prints([]string{"export"})
	if all := shown + exported + o.prints([]string{"export", "--json"}); strings.ContainsAny(all, "\x1b\u009b\u202e") {
		t.Error("a note's control characters were printed")
	}
	if got := o.payments("list", "--limit", "1"); len(got) != 1 || got[0].GetNote() != note {
		t.Errorf("--json gave %v", got)
	}
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(exported, "\ufeff"))).ReadAll()
	if err != nil || len(rows) != largestPage+2 {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	for name, want := range map[string]string{"id": held.GetId(), "amount_usdc": "0.01", "nonce": "'" + held.GetNonce(), "note": `'=1+1\n`} {
		if got := rows[1][slices.Index(rows[0], name)]; !strings.HasPrefix(got, want) {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestSpreadsheetNeitherRunsNorRoundsACell(t *testing.T) {
	for _, s := range []string{"=A1", "+1", "-1", "@SUM(A1)", " =A1", "＝A1", "0x12", "1e5", "007", "1/2", "12345678901234567890", "'x"} {
		if got := spreadsheetCell(s); got != "'"+s {
			t.Errorf("%q became %q", s, got)
		}
	}
	for s, want := range map[string]string{"": "", "0.01": "0.01", "10000": "10000", "a; b": "a; b", "a;=A1": "a;'=A1", "\t=A1": `'\t=A1`} {
		if got := spreadsheetCell(s); got != want {
			t.Errorf("%q became %q, want %q", s, got, want)
		}
	}
}
