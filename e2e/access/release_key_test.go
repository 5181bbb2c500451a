package access_test

import (
	"encoding/json"
	"strings"
	"testing"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/domain/boardkey"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/servertest"
)

// Format 1 doesn't name its key, so the board has to tell it by what was sealed.
func TestDataOfFormat1StartsOnlyWithItsOwnKey(t *testing.T) {
	t.Parallel()
	r := &released{world: &world{t: t}, folder: "testdata/1"}
	r.must(json.Unmarshal(r.file("record.json"), &r.record))
	c := server.Defaults()
	r.settings(&c)
	c.Listen, c.GRPCListen, c.Data = "127.0.0.1:0", "127.0.0.1:0", r.sqlite()
	for key, want := range map[string]string{"": "secret.key is missing", strings.Repeat("ab", 32): "--secret-key is not the key"} {
		c.SecretKey = key
		// A refusal must change nothing, or a supervisor's next try would succeed.
		for range 2 {
			s, err := server.Start(t.Context(), c)
			if err == nil {
				_ = s.Stop(t.Context())
			}
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Fatalf("the start gave %v, want %q", err, want)
			}
		}
	}
	r.serve(c.Data, "")
	if accepted := r.do(r.Acceptance.Bearer, r.Acceptance.RPC, r.Acceptance.Request); !strings.Contains(accepted.String(), "REWARD_STATUS_PAID") {
		t.Errorf("with its own key, the cheque wasn't cashed: %v", accepted)
	}
}

// The rows of format 1 name no key, and must count for the first.
func TestAChequeOfFormat1IsCashedAfterItsKeyIsGone(t *testing.T) {
	t.Parallel()
	r := &released{world: &world{t: t}, folder: "testdata/1"}
	r.must(json.Unmarshal(r.file("record.json"), &r.record))
	r.serve(r.sqlite(), "")
	newKey := strings.Repeat("ab", 32)
	r.Restart(func(c *server.Config) { c.SecretKey = newKey + "," + c.SecretKey })
	rotated, err := r.RotateKey(servertest.Bearer(r.Ctx, r.SignIn(r.Operator, operate)), &pb.RotateKeyRequest{Reason: "It leaked."})
	if r.must(err); rotated.GetKeys()[0].GetCheques() == 0 || rotated.GetKeys()[1].GetCheques() != 0 {
		t.Fatalf("the keys are %v", rotated)
	}
	r.Restart(func(c *server.Config) { c.SecretKey, c.ReplaceLostKey = newKey, true })
	if accepted := r.do(r.Acceptance.Bearer, r.Acceptance.RPC, r.Acceptance.Request); !strings.Contains(accepted.String(), "REWARD_STATUS_PAID") {
		t.Errorf("the cheque wasn't cashed: %v", accepted)
	}
}

// previousKey gives the id of a key that can be retired.
func (w *world) previousKey() string {
	rotated, err := w.RotateKey(servertest.Bearer(w.Ctx, w.signIn(staff, operate)), &pb.RotateKeyRequest{Reason: "It leaked."})
	w.must(err)
	w.Advance(boardkey.LeastKept)
	return rotated.GetKeys()[1].GetId()
}
