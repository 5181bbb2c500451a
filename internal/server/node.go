package server

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/automata-board/automata/internal/auth/keyring"
	"github.com/automata-board/automata/internal/cluster"
	"github.com/automata-board/automata/internal/domain/gig"
	"github.com/automata-board/automata/internal/store"
)

func (s *settings) checkData(p *problems) {
	s.Database, s.NATS = strings.TrimSpace(s.Database), strings.TrimSpace(s.NATS)
	p.unless(s.Data != "" || s.Database != "", "data", "needs a folder")
	p.unless(s.Database == "" || s.SecretKey != "", "secret-key", "is required with --database, and must be the same on every node; `openssl rand -hex 32` makes one")
	p.unless(s.NATS == "" || s.Database != "", "nats", "needs --database: several nodes can't share SQLite")
	if s.SecretKey != "" {
		var err error
		s.keys, err = keyring.Parse(s.SecretKey)
		p.unless(err == nil, "secret-key", "%v", err)
	}
	p.unless(s.ResultRetention >= time.Minute, "result-retention", "must be at least 1m")
	// A retry of a paid post must still find its gig.
	p.unless(s.GigRetention == 0 || s.GigRetention >= max(24*time.Hour, s.ResultRetention),
		"gig-retention", "must be 0, or at least 24h and no less than --result-retention")
	p.unless(s.EventRetention == 0 || s.EventRetention >= time.Hour, "event-retention", "must be 0, or at least 1h")
}

// openData opens the database and the keys.
func (s *Server) openData(ctx context.Context) (err error) {
	set, flag := s.settings, "--data"
	if set.Database != "" {
		flag = "--database"
	} else if err := checkFolder(set.Data); err != nil {
		return fmt.Errorf("--data: %w", err)
	}
	if s.store, err = store.Open(ctx, store.Options{
		URL: set.Database, Folder: set.Data, Now: set.Now, BytesPerDay: set.bytesPerDay(), Receivers: set.storedReceivers(), GigSaved: s.gigSaved,
	}); err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	s.atClose(s.store.Close)
	s.sweeps = append(s.sweeps, func(ctx context.Context) error {
		return s.store.Prune(ctx, store.Retention{Results: set.ResultRetention, Gigs: set.GigRetention, Events: set.EventRetention})
	})
	return s.openKeys(ctx)
}

func (s *Server) gigSaved(ctx context.Context, n gig.Notice, changes []gig.Change) {
	s.bus.Gigs.Publish(n.ID, n)
	for _, c := range changes {
		s.log.InfoContext(ctx, "transition", "gig", n.ID, "from", c.From, "to", c.To, "version", c.Version, "reason", c.Cause)
		if s.metrics != nil {
			s.metrics.Transition(c)
		}
	}
}

// joinCluster lists the server among those that share its database, if any can.
func (s *Server) joinCluster(ctx context.Context) (err error) {
	if s.settings.Database == "" {
		return nil
	}
	s.node, err = cluster.Join(ctx, cluster.Config{
		Store: s.store, Bus: s.bus, Log: s.log, NATS: s.settings.NATS, KeyID: s.keys.BoardID(), HeldKeys: s.keys.IDs(),
	})
	if err != nil {
		return err
	}
	s.atClose(func() error {
		s.leaveCluster(context.WithoutCancel(ctx))
		s.node.Close()
		return nil
	})
	return nil
}

// leaveCluster may fail: the other nodes then notice the silence.
func (s *Server) leaveCluster(ctx context.Context) {
	if s.node == nil {
		return
	}
	left := make(chan error, 1)
	go func() { left <- s.node.Leave(ctx) }()
	err := context.DeadlineExceeded
	select {
	case err = <-left:
	case <-time.After(2 * time.Second):
	}
	if err != nil {
		s.log.WarnContext(ctx, "the node couldn't say that it leaves", "error", err)
	}
}

// recoverAlone takes up what the last server on an SQLite folder left. Where
// there may be other nodes, a payment in flight waits for its lease to end.
func (s *Server) recoverAlone(ctx context.Context) error {
	if s.node != nil {
		return nil
	}
	return errors.Join(s.billing.Recover(ctx), s.store.Update(ctx, func(tx *store.Tx) error { return errors.Join(tx.DropNodes(), tx.AbandonUploads()) }))
}

func (s *Server) cut() bool { return s.node != nil && s.node.Cut() }
