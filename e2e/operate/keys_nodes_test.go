package operate

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/automata-board/automata/client"
	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/auth/keyring"
	"github.com/automata-board/automata/internal/domain/boardkey"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/testing/natstest"
	"github.com/automata-board/automata/internal/testing/pgtest"
	"github.com/automata-board/automata/internal/testing/servertest"
	"github.com/automata-board/automata/internal/transport/wire"
)

func TestTwoNodesRotateOnceBothHaveTheKeyAndNoRequestFails(t *testing.T) {
	t.Parallel()
	here := keyedBoard{servertest.Start(t, onPostgres(t, natstest.Start(t).URL))}
	there := keyedBoard{here.Twin()}
	here.Restart(secrets(oldSecret, newSecret))
	if next := there.keys()[0]; next.GetId() != keyID(newSecret) || len(next.GetMissingOn()) != 1 || !strings.Contains(next.GetAdvice(), "missing on 1 of 2") {
		t.Errorf("the next key is %v", next)
	}
	here.refused(here.rotate(""), "WRONG_STATE", "is missing on node")
	there.refused(there.rotate(""), "WRONG_STATE", "is missing on node")
	there.Restart(secrets(newSecret, oldSecret))
	kept := here.signedDeal(false)

	var rotation sync.WaitGroup
	for i := range 8 {
		first, second := []keyedBoard{here, there}[i/2%2], []keyedBoard{there, here}[i/2%2]
		d := first.claimedDeal(i%2 == 0)
		challenge := first.Challenge(first.TryAuthorize(d.buyer, nil))
		if i == 2 {
			for _, node := range []keyedBoard{here, there} {
				rotation.Go(func() {
					if err := node.rotate(keyID(newSecret)); err != nil {
						t.Error(err)
					}
				})
			}
		}
		must(second.TryAuthorize(d.buyer, second.Pay(d.buyer.Key, challenge)))
		first.finish(d)
		must(client.VerifyReceipt(first.receipt(d), wire.Marshal(must(second.GetReceiptKeys(t.Context(), new(pb.GetReceiptKeysRequest))))))
	}
	rotation.Wait()
	here.Advance(0)
	there.wantKeys("current 1/0/0, previous 0/0/0")

	c := beside(here.Server)
	secrets(newSecret)(&c)
	wantRefusedStart(t, c, "may still be signing")
	replacingLostKey(&c)
	wantRefusedStart(t, c, "is not lost")

	here.JoinAs(kept.worker)
	here.Advance(boardkey.LeastKept)
	check(t, there.retire(keyID(oldSecret)))
	there.Restart(secrets(newSecret))
	there.finish(kept)
	if advice := here.keys()[1].GetAdvice(); !strings.Contains(advice, "number 1 in --secret-key") {
		t.Errorf("the advice is %q", advice)
	}
}

func TestANodeThatMissedARotationStops(t *testing.T) {
	t.Parallel()
	b := keyedBoard{servertest.Start(t, onPostgres(t, natstest.Start(t).URL), secrets(oldSecret, newSecret))}
	c := beside(b.Server)
	secrets(oldSecret)(&c)
	behind := must(server.Start(t.Context(), c))
	defer func() { check(t, behind.Stop(t.Context())) }()
	db := must(sql.Open("pgx", c.Database))
	defer db.Close()
	// The others unlist a node that is frozen. This one lists itself again at each beat.
	eventually(t, "the board is rotated", func() bool {
		must(db.ExecContext(t.Context(), "DELETE FROM nodes"))
		return b.rotate("") == nil
	})
	if err := <-behind.Failed(); !errors.Is(err, keyring.ErrBehind) {
		t.Errorf("the node stopped with %v", err)
	}
}

func TestARotatedFolderMovesToPostgres(t *testing.T) {
	t.Parallel()
	database, b := pgtest.Database(t), keyedBoard{servertest.Start(t, servertest.OnSQLite)}
	cheque, escrow := b.signedDeal(false), b.signedDeal(true)
	check(t, b.rotate(""))
	b.Stop()
	must(store.Move(t.Context(), b.Config().Data, database))
	b.Restart(func(c *server.Config) {
		c.Database, c.SecretKey = database, string(must(os.ReadFile(filepath.Join(c.Data, keyring.File))))
	})
	b.wantKeys("current 1/0/0, previous 0/1/0")
	b.finish(cheque)
	b.finish(escrow)
}
