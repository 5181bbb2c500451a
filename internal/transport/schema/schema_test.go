package schema_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/transport/schema"
	"github.com/automata-board/automata/internal/transport/wire"
)

func check(t *testing.T, md protoreflect.MessageDescriptor, side schema.Side, text []byte) error {
	t.Helper()
	resolved, err := schema.Flat(md, side).Resolve(nil)
	if err != nil {
		t.Fatalf("%s: %v", md.Name(), err)
	}
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatal(err)
	}
	return resolved.Validate(value)
}

func TestSchemaAndServerAgreeOnRequests(t *testing.T) {
	const gig = `{"message_id":"m","sender":"s","type":"TaskDelegation","payload":{"title":"T","description":"D",
		"task_type":"custom","task_params":{"n":1},"bounty_sats":1,"ttl_minutes":120}}`
	const signIn = `{"wallet":"0x0000000000000000000000000000000000000001","scopes":["work:read"],"ttlSeconds":300}`
	for _, c := range []struct {
		message        proto.Message
		text, from, to string
		valid          bool
	}{
		{new(pb.CreateGigRequest), gig, "", "", true},
		{new(pb.CreateGigRequest), gig, `"T"`, `"` + strings.Repeat("é", 80) + `"`, true},
		{new(pb.CreateGigRequest), gig, `"T"`, `"` + strings.Repeat("é", 81) + `"`, false},
		{new(pb.CreateGigRequest), gig, `"T"`, `" "`, false},
		{new(pb.CreateGigRequest), gig, `"title":"T",`, ``, false},
		{new(pb.CreateGigRequest), gig, `"s"`, `"s "`, false},
		{new(pb.CreateGigRequest), gig, `120`, `121`, false},
		{new(pb.CreateGigRequest), gig, `"bounty_sats":1,`, ``, false},
		{new(pb.CreateGigRequest), gig, `{"n":1}`, `[1]`, false},
		{new(pb.CreateGigRequest), gig, `TaskDelegation`, `TaskClaim`, false},
		{new(pb.CreateGigRequest), gig, `"type"`, `"unknown":1,"type"`, true},
		{new(pb.CreateChallengeRequest), signIn, "", "", true},
		{new(pb.CreateChallengeRequest), signIn, `"work:read"`, ``, false},
		{new(pb.CreateChallengeRequest), signIn, `"scopes"`, `"unknown":1,"scopes"`, false},
		{new(pb.DiscoverGigsRequest), `{}`, "", "", true},
		{new(pb.DiscoverGigsRequest), `{"limit":0}`, "", "", false},
	} {
		text := []byte(strings.Replace(c.text, c.from, c.to, 1))
		server := wire.Unmarshal(text, c.message)
		if server == nil {
			server = wire.Validate(c.message)
		}
		described := check(t, c.message.ProtoReflect().Descriptor(), schema.Request, text)
		if (server == nil) != c.valid || (described == nil) != c.valid {
			t.Errorf("%s\nserver: %v\nschema: %v", text, server, described)
		}
	}
}

func TestEveryEmptyReplyFitsItsSchema(t *testing.T) {
	for name, m := range wire.Methods() {
		if err := check(t, m.Output(), schema.Reply, wire.Marshal(dynamicpb.NewMessage(m.Output()))); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestNullableFieldIsAlwaysThereAndHeaderFieldNever(t *testing.T) {
	reply := new(pb.CreateGigResponse).ProtoReflect().Descriptor()
	if err := check(t, reply, schema.Reply, wire.Marshal(&pb.CreateGigResponse{Gig: &pb.Gig{}})); err != nil {
		t.Error(err)
	}
	s := schema.Flat(reply, schema.Reply)
	if !slices.Contains(s.Properties["gig"].Required, "worker_pubkey") || s.Properties["settlement"] != nil {
		t.Errorf("gig requires %v; settlement is %v", s.Properties["gig"].Required, s.Properties["settlement"])
	}
}

func TestEveryRPCHasItsComment(t *testing.T) {
	for name, m := range wire.Methods() {
		if comment := schema.Comment(m); comment == "" || strings.Contains(comment, "\n") {
			t.Errorf("%s: %q; is gen/spec out of date?", name, comment)
		}
	}
}
