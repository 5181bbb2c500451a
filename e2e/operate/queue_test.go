package operate

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/store"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func act(t *testing.T, s *servertest.Server, gigID string, grant *pb.TunnelGrant, kind pb.MessageType, result string) error {
	action := &pb.TaskAction{GigId: gigID}
	if result != "" {
		action.Result = &result
	}
	_, err := pb.NewLifecycleServiceClient(s.Conn).ActOnGig(servertest.Bearer(t.Context(), grant.GetToken()),
		&pb.ActOnGigRequest{Id: gigID, MessageId: uuid.NewString(), Sender: grant.GetAgentIdentity(), Type: kind, Payload: action})
	return err
}

func claimNext(t *testing.T, s *servertest.Server, sender string) *pb.ClaimNextGigResponse {
	return must(pb.NewLifecycleServiceClient(s.Conn).ClaimNextGig(t.Context(), &pb.ClaimNextGigRequest{MessageId: uuid.NewString(), Sender: sender}))
}

func openFile(t *testing.T, s *servertest.Server) *sql.DB {
	db := must(sql.Open("sqlite", filepath.Join(s.Config().Data, store.File)+"?_txlock=immediate&_pragma=busy_timeout(5000)"))
	t.Cleanup(func() { db.Close() })
	return db
}

func TestClaimNextMissNeedsNoTransaction(t *testing.T) {
	s, buyer := servertest.Start(t, servertest.OnSQLite), servertest.NewKey()
	s.Post(buyer)
	onlyWriter := must(openFile(t, s).BeginTx(t.Context(), nil))
	defer func() { check(t, onlyWriter.Rollback()) }()
	if id := claimNext(t, s, servertest.Address(buyer)).GetGigId(); id != "" {
		t.Errorf("the buyer was handed %s", id)
	}
}

func TestClaimNextPassesOverAGigThatTheWorkerLeft(t *testing.T) {
	for name, leave := range map[string]func(*testing.T, *servertest.Server, *pb.ClaimNextGigResponse){
		"abandoned": func(t *testing.T, s *servertest.Server, claim *pb.ClaimNextGigResponse) {
			check(t, act(t, s, claim.GetGigId(), claim.GetTunnelGrant(), pb.MessageType_MESSAGE_TYPE_TASK_ABANDONMENT, ""))
		},
		"idle": func(t *testing.T, s *servertest.Server, claim *pb.ClaimNextGigResponse) {
			must(pb.NewTunnelServiceClient(s.Conn).ReceiveMessages(
				servertest.Bearer(t.Context(), claim.GetTunnelGrant().GetToken()), &pb.ReceiveMessagesRequest{Id: claim.GetGigId()}))
			s.Advance(6 * time.Minute)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, worker := servertest.Start(t), servertest.Address(servertest.NewKey())
			id := s.Post(servertest.NewKey(), func(task *pb.TaskDelegation) { task.MaxAttempts = new(int32(3)) }).GetGig().GetGigId()
			leave(t, s, claimNext(t, s, worker))
			if again := claimNext(t, s, strings.ToLower(worker)); again.GetGigId() != "" {
				t.Fatal("the worker was handed the gig again")
			}
			if other := claimNext(t, s, "another"); other.GetGigId() != id {
				t.Errorf("another worker was handed %q, want %s", other.GetGigId(), id)
			}
		})
	}
}
