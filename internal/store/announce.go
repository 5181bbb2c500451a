package store

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"gorm.io/gorm/schema"

	"github.com/automata-board/automata/internal/domain/abuse"
	"github.com/automata-board/automata/internal/domain/agent"
	"github.com/automata-board/automata/internal/domain/hubwork"
	"github.com/automata-board/automata/internal/domain/journal"
	"github.com/automata-board/automata/internal/domain/mission"
	"github.com/automata-board/automata/internal/domain/reward"
	"github.com/automata-board/automata/internal/domain/webhook"
)

// Announce writes a webhook for each receiver, and gives them. They are sent once the transaction has committed.
func (tx *Tx) Announce(t webhook.Type, subject string) ([]*webhook.Webhook, error) {
	var added []*webhook.Webhook
	for _, to := range tx.store.options.Receivers {
		w := webhook.New("msg_"+strings.ToLower(rand.Text()), t, subject, *to, tx.Now)
		if err := tx.SaveWebhook(w); err != nil {
			return nil, err
		}
		added = append(added, w)
	}
	return added, nil
}

// announceChange announces what the save of a row tells staff, if anything. It comes before
// the save, while the database still has the row as it was.
func (tx *Tx) announceChange(row any) error {
	if len(tx.store.options.Receivers) == 0 {
		return nil
	}
	t, id, waiting := awaitsStaff(row)
	if t == "" {
		return nil
	}
	var before int64
	if err := tx.db.Table(row.(schema.Tabler).TableName()).Where("id = ?", id).Where(waiting.sql, waiting.args...).Count(&before).Error; err != nil || before > 0 {
		return failed(err)
	}
	_, err := tx.Announce(t, id)
	return err
}

// awaitsStaff gives the type of webhook for a row that is in one of the staff's queues, or "".
// A stored row that meets the condition was in that queue already.
func awaitsStaff(row any) (t webhook.Type, id string, waiting condition) {
	switch row := row.(type) {
	case *gigRow:
		if row.Reward == reward.Disputed {
			return webhook.DisputeOpened, row.ID, where("reward = ?", row.Reward)
		}
	case *paymentRow:
		// Every escrow is held while it is captured. One that stays so is announced as stuck.
		if row.Status == journal.Held && !row.entry().Escrowed() {
			return webhook.PaymentHeld, row.ID, where("status = ?", row.Status)
		}
	case *reportRow:
		return webhook.ReportCreated, row.ID, where("status = ?", abuse.Open)
	case *agentRow:
		if row.Status == agent.Declared {
			return webhook.AgentDeclared, row.ID, where("status = ?", row.Status)
		}
	case *workRow:
		return workWebhook(row), row.ID, where("status = ?", row.Status)
	case *missionRow:
		if row.Status == mission.InReview {
			return webhook.MissionSubmitted, row.ID, where("status = ?", row.Status)
		}
	case *quoteRow:
		if !row.RefundRequestedAt.IsZero() {
			return webhook.RefundRequested, row.ID, where("refund_requested_at > 0")
		}
	}
	return "", "", condition{}
}

func workWebhook(w *workRow) webhook.Type {
	switch forHub := w.Provider == ""; {
	case w.Status == hubwork.AwaitingScope:
		return webhook.WorkRequested
	case w.Status == hubwork.InReview:
		return webhook.WorkDelivered
	case forHub && (w.Status == hubwork.AwaitingAcceptance || w.Status == hubwork.RevisionRequested):
		return webhook.WorkAssigned
	}
	return ""
}

// AnnounceEscrows announces the escrows that time alone has put at risk: each step that
// is stuck, and each deadline that is near, once.
func (s *Store) AnnounceEscrows(ctx context.Context) error {
	stuck, near := s.View(ctx).escrowsAtRisk()
	return errors.Join(
		s.announceEscrows(ctx, webhook.EscrowStuck, stuck, "announced_since", "escrow_since"),
		s.announceEscrows(ctx, webhook.EscrowNearDeadline, near, "announced_deadline", "escrow_deadline"))
}

// announceEscrows marks an escrow as announced by copying the column occurrence into the column mark.
func (s *Store) announceEscrows(ctx context.Context, t webhook.Type, atRisk condition, mark, occurrence string) error {
	const batch = 64
	unannounced := atRisk.and(mark + " <> " + occurrence)
	var ids []string
	err := failed(s.View(ctx).db.Table("payments").Where(unannounced.sql, unannounced.args...).Limit(batch).Pluck("id", &ids).Error)
	for i := 0; err == nil && i < len(ids); i++ {
		err = s.Update(ctx, func(tx *Tx) error {
			// Another node may have announced it since, or the escrow may have moved on.
			marked := tx.db.Exec("UPDATE payments SET "+mark+" = "+occurrence+" WHERE id = ? AND "+unannounced.sql, append([]any{ids[i]}, unannounced.args...)...)
			if marked.RowsAffected == 0 {
				return failed(marked.Error)
			}
			_, err := tx.Announce(t, ids[i])
			return err
		})
	}
	return err
}
