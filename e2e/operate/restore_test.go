package operate

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/keyring"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/pgtest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/testing/webhooktest"
	"github.com/automata-board/automata/internal/transport/wire"
)

func TestReportsBansWebhooksKeysAndIncomeOutlastABackupAndAMove(t *testing.T) {
	t.Parallel()
	for way, carry := range map[string]func(*testing.T, *server.Config){
		"backup": func(t *testing.T, c *server.Config) {
			folder := t.TempDir()
			check(t, store.Backup(t.Context(), c.Data, folder))
			c.Data = folder
		},
		"move": func(t *testing.T, c *server.Config) {
			c.Database = pgtest.Database(t)
			must(store.Move(t.Context(), c.Data, c.Database))
		},
	} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			h := startHooked(t, servertest.OnSQLite)
			b := keyedBoard{h.Server}
			done, cheque, escrow := b.signedDeal(false), b.signedDeal(false), b.signedDeal(true)
			b.finish(done)
			receipt := b.receipt(done)
			check(t, b.rotate(""))
			h.to.Answer(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Retry-After", "60")
				w.WriteHeader(http.StatusServiceUnavailable)
			})
			report := h.reportAndBan(done.buyer.Gig)
			h.Advance(0)
			h.to.Take()
			before := h.staffRecords()

			h.Restart(func(c *server.Config) {
				c.SecretKey = string(must(os.ReadFile(filepath.Join(c.Data, keyring.File))))
				carry(t, c)
			})
			for i, after := range h.staffRecords() {
				if !proto.Equal(after, before[i]) || proto.Size(after) == 0 {
					t.Errorf("the board had\n%v\nand has\n%v", before[i], after)
				}
			}
			b.finish(cheque)
			b.finish(escrow)
			b.wantValid(receipt, true)
			h.to.Answer(webhooktest.Status(http.StatusOK))
			h.Advance(2 * time.Minute)
			h.announced("report.created " + report)
			// New rows must not clash with the numbers of those that were copied.
			h.announced("report.created " + h.reportAndBan(cheque.buyer.Gig))
			h.Restart(func(c *server.Config) { c.SecretKey += newSecret })
			check(t, b.rotate(""))
			b.wantKeys("current 0/0/0, previous 0/0/0, previous 0/0/0")
		})
	}
}

// reportAndBan reports a gig, bans a new wallet, and gives the report's id.
func (h *hooked) reportAndBan(gigID string) string {
	must(h.BanWallet(h.staff(), &pb.BanWalletRequest{Address: party.New().Address, Reason: "It sends spam."}))
	return must(h.CreateReport(h.Ctx, &pb.CreateReportRequest{Kind: pb.ReportKind_REPORT_KIND_GIG, Subject: gigID, Reason: "It is spam."})).GetReport().GetId()
}

func (h *hooked) staffRecords() []proto.Message {
	staff, operator := h.staff(), pb.NewOperatorServiceClient(h.Conn)
	return []proto.Message{
		must(h.ListReports(staff, new(pb.ListReportsRequest))),
		must(h.ListBans(staff, new(pb.ListBansRequest))),
		must(h.ListAudit(staff, new(pb.ListAuditRequest))),
		must(operator.ListWebhooks(staff, new(pb.ListWebhooksRequest))),
		must(operator.ListKeys(staff, new(pb.ListKeysRequest))),
		must(operator.GetIncome(staff, new(pb.GetIncomeRequest))).GetTotal(),
	}
}

func TestABackupFromBeforeARotationIsRestoredByRotatingAgain(t *testing.T) {
	t.Parallel()
	b, backup := keyedBoard{servertest.Start(t, servertest.OnSQLite, secrets(oldSecret, newSecret))}, t.TempDir()
	cheque, escrow := b.signedDeal(false), b.signedDeal(true)
	check(t, store.Backup(t.Context(), b.Config().Data, backup))
	check(t, b.rotate(""))
	later := b.signedDeal(false)
	b.finish(later)
	receipt := b.receipt(later)

	b.Stop()
	c := b.Config()
	c.Data, c.SecretKey = backup, newSecret
	wantRefusedStart(t, c, "is not the key that this board's data was written with")
	b.Restart(func(c *server.Config) { c.Data = backup })
	b.wantKeys("next 0/0/0, current 1/1/0")
	if _, err := client.VerifyReceipt(receipt, wire.Marshal(must(b.GetReceiptKeys(b.Ctx, new(pb.GetReceiptKeysRequest))))); err == nil {
		t.Error("a receipt verifies under a key that isn't in use yet")
	}
	check(t, b.rotate(""))
	b.wantValid(receipt, false)
	b.finish(cheque)
	b.finish(escrow)
}
