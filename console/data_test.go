package console_test

import (
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func TestAWalletExportsAndErasesItsDataInABrowser(t *testing.T) {
	t.Parallel()
	const path = "/workspace/data"
	s, buyer := servertest.Start(t), party.New()
	s.PostAs(buyer, func(g *pb.TaskDelegation) { g.Title = "Count the herons" })
	b := open(t, s).signIn(s.SignIn(buyer.Key, pb.Scope_SCOPE_ACCOUNT_MANAGE, pb.Scope_SCOPE_GIG_MANAGE))
	b.shows("/workspace/export.jsonl", "<html", "Count the herons", buyer.Address)

	if refused := b.visit(path, "same-origin", b.formIn(b.ok(path), "EraseAccount", "address", party.New().Address)...); refused.status < 400 {
		t.Errorf("another wallet's address confirmed the erasure: %d", refused.status)
	}
	if done := b.ok(path, b.formIn(b.ok(path), "EraseAccount", "address", buyer.Address)...); !strings.Contains(done, "<dt>Gigs</dt><dd>1</dd>") {
		t.Errorf("the page says %s", done)
	}
	if export := b.ok("/workspace/export.jsonl"); strings.Contains(export, "herons") {
		t.Errorf("the export still has the title: %s", export)
	}
}
