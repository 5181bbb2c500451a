package wire

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

func blank(m proto.Message) proto.Message { return m.ProtoReflect().New().Interface() }

func TestRequestsAreReadAsClientsSendThem(t *testing.T) {
	for input, want := range map[string]proto.Message{
		"\ufeff \n": &pb.Gig{},
		`null`:      &pb.Gig{},
		`{"gig_id":"a","gigId":"b","title":null,"new":1}`:              &pb.Gig{GigId: "b"},
		`{"bounty_sats":" 7","max_attempts":3.0,"review_minutes":1e3}`: &pb.Gig{BountySats: 7, MaxAttempts: 3, ReviewMinutes: new(int32(1000))},
		`{"result_required":"TRUE","task_type":" Custom","status":""}`: &pb.Gig{ResultRequired: true, TaskType: pb.TaskType_TASK_TYPE_CUSTOM},
		`{"task_type":"TASK_TYPE_CUSTOM"}`:                             &pb.Gig{TaskType: pb.TaskType_TASK_TYPE_CUSTOM},
		`{"created_at":"1970-01-01T01:00:01.5+01:00"}`:                 &pb.Gig{CreatedAt: &timestamppb.Timestamp{Seconds: 1, Nanos: 5e8}},
		`{"seq":9007199254740993,"binary":"AP8="}`:                     &pb.SendMessageRequest{Seq: 1<<53 + 1, Binary: []byte{0, 255}},
		`{"criteria":"[\"a\"]"}`:                                       &pb.RequestWorkRequest{Criteria: []string{"a"}},
		`{"payload":"{\"title\":\"a\"}","payment":{"x402Version":2}}`:  &pb.CreateGigRequest{Payload: &pb.TaskDelegation{Title: "a"}},
		`{"task_params":{ "z": 1.10, "a": 1e999, "z": "<"}}`:           &pb.TaskDelegation{TaskParams: `{"z":1.10,"a":1e999,"z":"<"}`},
		`{"task_params":"{\"a\": 1}"}`:                                 &pb.TaskDelegation{TaskParams: `{"a":1}`},
		`{"result":null}`:                                              &pb.TaskAction{Result: new("null")},
		`{"result":"{}"}`:                                              &pb.TaskAction{Result: new(`"{}"`)},
	} {
		got := blank(want)
		err := Unmarshal([]byte(input), got)
		if ignored := Ignored(got); (len(ignored) == 1) != strings.Contains(input, `"payment"`) {
			t.Errorf("%s: ignored %v", input, ignored)
		}
		if got.ProtoReflect().SetUnknown(nil); err != nil || !proto.Equal(got, want) {
			t.Errorf("%s gave %v, %v; want %v", input, got, err, want)
		}
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for _, c := range []struct {
		into        proto.Message
		input, want string
	}{
		{&pb.Gig{}, `[]`, "must be a JSON object"},
		{&pb.Gig{}, `{} {}`, "invalid JSON: more follows the first value"},
		{&pb.Gig{}, `{"secret":`, "invalid JSON at byte 10: unexpected EOF"},
		{&pb.Gig{}, "{\"title\":\"\xff\"}", "invalid JSON at byte 10: invalid UTF-8"},
		{&pb.Gig{}, `{"title":1,"bounty_sats":1.5}`, "title must be a string; bounty_sats must be a whole number"},
		{&pb.Gig{}, `{"bounty_sats":2147483648}`, "bounty_sats must be a smaller number"},
		{&pb.Gig{}, `{"result_required":"yes","created_at":5}`, "result_required must be true or false; created_at must be an RFC 3339 time"},
		{&pb.Gig{}, `{"arbiter":1}`, "arbiter must be one of buyer, reviewer"},
		{&pb.Frame{}, `{"seq":1e17,"binary":1234}`, "seq must be a whole number; binary must be a base64 string"},
		{&pb.CreateGigRequest{}, `{"type":"x","payload":{"task_params":"{"}}`, "type must be TaskDelegation; payload.task_params must be a JSON object"},
		{&pb.RequestWorkRequest{}, `{"agent_id":1,"criteria":["a",2],"new":1}`, "agentId must be a string; criteria[1] must be a string; new is not a known field"},
		{&pb.RequestWorkRequest{}, `{"criteria":"a"}`, "criteria must be a list"},
	} {
		if err := Unmarshal([]byte(c.input), c.into); fmt.Sprint(err) != c.want {
			t.Errorf("%s: %v; want %s", c.input, err, c.want)
		}
	}
	flood := "{" + strings.Repeat(`"`+strings.Repeat("k", 500)+`":1,`, 500) + `"title":"read"}`
	req := new(pb.RequestWorkRequest)
	if vs, _ := errors.AsType[Violations](Unmarshal([]byte(flood), req)); len(vs) != 100 || len(vs[0].GetField()) != 80 || req.GetTitle() != "read" {
		t.Errorf("a flood of unknown fields gave %d violations, and %v", len(vs), req)
	}
}

func TestAReplyMayHoldWhatALaterReleaseAdds(t *testing.T) {
	got := new(pb.Work)
	if err := UnmarshalReply([]byte(`{"id":"W","status":"LATER","later":1}`), got); err != nil || !proto.Equal(got, &pb.Work{Id: "W"}) {
		t.Errorf("%v, %v", got, err)
	}
}

func TestAQueryIsReadLikeABody(t *testing.T) {
	got := new(pb.ScopeWorkRequest)
	err := UnmarshalQuery(url.Values{"id": {`a"b`}, "revision": {""}, "decision": {"APPROVE"}, "other": {"1"}}, got)
	if fmt.Sprint(err) != "other is not a known field" || got.GetId() != `a"b` || Name(got.GetDecision()) != "approve" {
		t.Errorf("%v, %v", got, err)
	}
	list := new(pb.RequestWorkRequest)
	if err := UnmarshalQuery(url.Values{"criteria": {"a", "", `["b"]`}}, list); err != nil || strings.Join(list.GetCriteria(), " ") != `a ["b"]` {
		t.Errorf("%v, %v", list, err)
	}
}

func TestMessagesAreWrittenInTheContractsForm(t *testing.T) {
	for want, m := range map[string]proto.Message{
		`{"peer_present":false,"lifecycle_version":0}`:       &pb.TunnelStatus{},
		`{"binary":"AP8=","stream":"<\"�","seq":5}`:          &pb.Frame{Data: &pb.Frame_Binary{Binary: []byte{0, 255}}, Stream: "<\"\xff", Seq: 5},
		`{"gig_id":"","result":[1.10]}`:                      &pb.TaskAction{Result: new("[1.10]")},
		`{"gig_id":"","result":"1,\"injected\":2"}`:          &pb.TaskAction{Result: new(`1,"injected":2`)},
		`{"message_id":"","sender":"","strict":false}`:       &pb.CreateGigRequest{Payment: &pb.PaymentPayload{}},
		`"worker_pubkey":null,`:                              &pb.Gig{},
		`"task_type":"custom",`:                              &pb.Gig{TaskType: pb.TaskType_TASK_TYPE_CUSTOM},
		`"status":"ACTIVE",`:                                 &pb.Gig{Status: pb.GigStatus_GIG_STATUS_ACTIVE},
		`"created_at":"1970-01-01T00:00:01.000Z"`:            &pb.Gig{CreatedAt: &timestamppb.Timestamp{Seconds: 1, Nanos: 999_999}},
		`{"agentId":"","title":"","brief":"","criteria":[],`: &pb.RequestWorkRequest{},
	} {
		if got := string(Marshal(m)); !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
}

// fill sets some of the fields that JSON carries.
func fill(random *rand.Rand, m protoreflect.Message, depth int) {
	if ts, ok := m.Interface().(*timestamppb.Timestamp); ok {
		ts.Seconds, ts.Nanos = random.Int64N(1<<32), random.Int32N(1000)*1e6
		return
	}
	for _, f := range Fields(m.Descriptor()) {
		switch {
		case f.Rule.GetHeader() != "" || depth == 0 || random.IntN(4) == 0:
		case f.IsList():
			list := m.Mutable(f.FieldDescriptor).List()
			for range random.IntN(3) {
				list.Append(draw(random, f, list.NewElement(), depth))
			}
		default:
			m.Set(f.FieldDescriptor, draw(random, f, m.NewField(f.FieldDescriptor), depth))
		}
	}
}

func draw(random *rand.Rand, f Field, v protoreflect.Value, depth int) protoreflect.Value {
	switch f.Kind() {
	case protoreflect.MessageKind:
		fill(random, v.Message(), depth-1)
		return v
	case protoreflect.EnumKind:
		values := f.Enum().Values()
		return protoreflect.ValueOfEnum(values.Get(1 + random.IntN(values.Len()-1)).Number())
	case protoreflect.BoolKind:
		return protoreflect.ValueOfBool(random.IntN(2) == 0)
	case protoreflect.Int32Kind:
		return protoreflect.ValueOfInt32(int32(random.Uint32()))
	case protoreflect.Int64Kind:
		return protoreflect.ValueOfInt64(int64(random.Uint64()))
	case protoreflect.BytesKind:
		return protoreflect.ValueOfBytes([]byte{255, byte(random.Uint32())})
	}
	if f.Rule.GetEmbedded() != pb.Embedded_EMBEDDED_UNSPECIFIED {
		return protoreflect.ValueOfString(`{"z":12345678901234567890.0,"a":[null]}`)
	}
	return protoreflect.ValueOfString([]string{"", "null", "{}", " é\"\\\n😀 "}[random.IntN(4)])
}

// This also fails for a new field of a kind that the codec doesn't know.
func TestEveryRequestAndReplySurvivesJSON(t *testing.T) {
	if Methods()[pb.TunnelService_Join_FullMethodName].Rule.GetAccess() != pb.Access_ACCESS_GRANT {
		t.Fatal("Methods lacks Join or its rule")
	}
	for _, method := range Methods() {
		for _, md := range []protoreflect.MessageDescriptor{method.Input(), method.Output()} {
			kind, err := protoregistry.GlobalTypes.FindMessageByName(md.FullName())
			if err != nil {
				t.Fatal(err)
			}
			for seed := range uint64(10) {
				sent, got := kind.New().Interface(), kind.New().Interface()
				fill(rand.New(rand.NewPCG(seed, 1)), sent.ProtoReflect(), 4)
				if err := Unmarshal(Marshal(sent), got); err != nil || !proto.Equal(got, sent) {
					t.Fatalf("%s, seed %d: %s came back as %s: %v", md.Name(), seed, Marshal(sent), Marshal(got), err)
				}
			}
		}
	}
}

func TestBrokenLimitsAreNamedAsJSONSpellsThem(t *testing.T) {
	nested := func(depth int) *string { return new(strings.Repeat("[", depth) + "1" + strings.Repeat("]", depth)) }
	for _, c := range []struct {
		m    proto.Message
		want string
	}{
		{&pb.DiscoverGigsRequest{}, "<nil>"},
		{&pb.TaskAction{GigId: "g", Result: new("[[]," + *nested(MaxDepth - 1) + "]")}, "<nil>"},
		{&pb.TaskAction{GigId: "g", Result: new(`"` + strings.Repeat("[", 100) + `\u0000"`)}, "<nil>"},
		{&pb.TaskAction{GigId: "g", Result: nested(MaxDepth + 1)}, "result must be nested at most 64 levels deep"},
		{&pb.TaskAction{GigId: "g", Result: new("{")}, "result must be JSON"},
		{&pb.TaskAction{GigId: "\xff"}, "gig_id must be UTF-8"},
		{&pb.JoinRequest{}, "kind is required"},
		{&pb.DiscoverGigsRequest{MinRewardAmount: "0.5"}, "min_reward_amount must be a whole number of atomic units"},
		{&pb.DiscoverGigsRequest{TaskType: 99}, "task_type must be one of web_scrape, "},
		{&pb.CreateGigRequest{Payload: &pb.TaskDelegation{TaskParams: "[]"}}, "payload.task_params must be a JSON object"},
		{&pb.CreateGigRequest{Payload: &pb.TaskDelegation{Title: " "}}, "payload.title must not be blank"},
		{&pb.RequestWorkRequest{}, "agentId "},
		{&pb.RequestWorkRequest{Criteria: []string{"a", ""}}, "criteria[1] "},
		{&pb.RequestWorkRequest{Criteria: []string{"a", "b\x00"}}, "criteria must not contain a NUL character"},
	} {
		if got := fmt.Sprint(Validate(c.m)); !strings.Contains(got, c.want) {
			t.Errorf("%v: %s; want %s", c.m, got, c.want)
		}
	}
}

func TestASenderLearnsOfEachMistakeOnce(t *testing.T) {
	for input, want := range map[string]string{
		`{"message_id":1,"payload":5}`: "message_id payload sender type",
		`5`:                            "",
	} {
		req := new(pb.CreateGigRequest)
		unread, _ := errors.AsType[Violations](Unmarshal([]byte(input), req))
		var fields []string
		for _, v := range unread.Complete(req) {
			fields = append(fields, v.GetField())
		}
		if got := strings.Join(fields, " "); got != want {
			t.Errorf("%s: %q, want %q", input, got, want)
		}
	}
}

func TestAFrozenListingIsWrittenAsItWasUntilItThaws(t *testing.T) {
	g := &pb.Gig{}
	page := &pb.DiscoverGigsResponse{Gigs: []*pb.Gig{g}}
	for name, c := range map[string]struct{ freeze, thaw func() }{
		"gig":  {func() { Freeze(g) }, func() { Thaw(g) }},
		"page": {func() { FreezePage(page) }, func() { ThawPage(page) }},
	} {
		g.Title = "before"
		want := string(Marshal(page))
		c.freeze()
		g.Title = "after"
		frozen := string(Marshal(page))
		if c.thaw(); frozen != want || !strings.Contains(string(Marshal(page)), "after") {
			t.Errorf("a frozen %s gave %s, and then %s", name, frozen, Marshal(page))
		}
	}
}

func TestOnlyASuccessIsDerivedOnceAndOnlyWhileTheListingIsFrozen(t *testing.T) {
	page, made := &pb.DiscoverGigsResponse{Gigs: []*pb.Gig{{}}}, 0
	derive := func(key string, err error) int {
		got, _ := Derive(page, key, func() (int, error) { made++; return made, err })
		return got
	}
	FreezePage(page)
	got := []int{derive("a", errors.ErrUnsupported), derive("a", nil), derive("a", nil), derive("b", nil)}
	ThawPage(page)
	if got = append(got, derive("a", nil), derive("a", nil)); !slices.Equal(got, []int{1, 2, 2, 3, 4, 5}) {
		t.Errorf("got %v", got)
	}
}

func TestARefusalRepeatsOnlyAShortRequestID(t *testing.T) {
	for body, want := range map[string]string{
		`{"a":"id","id":7}`: "7", "{\"a\":\"\xff\",\"id\":\"x\"}": `"x"`, `{"id":{}}`: "null", `{"id":` + strings.Repeat("9", 401) + `}`: "null", ``: "null",
	} {
		if got := string(RequestID([]byte(body))); got != want {
			t.Errorf("%.40s gave %.40s", body, got)
		}
	}
}
