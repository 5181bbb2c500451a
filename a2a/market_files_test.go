package a2a_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"

	pb "github.com/automata-board/automata/gen/automata/v1"
	"github.com/automata-board/automata/internal/server"
	"github.com/automata-board/automata/internal/testing/party"
	"github.com/automata-board/automata/internal/testing/servertest"
)

func withFile(m *a2a.Message, name, content string) *a2a.Message {
	m.Parts = append(m.Parts, &a2a.Part{Content: a2a.Raw(content), Filename: name})
	return m
}

func (b *buyer) claim(task *a2a.Task) party.Party {
	req := party.ClaimRequest(gigID(task), party.New().Address)
	req.Supports = []string{"files", "revisions"}
	return party.Holder(gigID(task), sure(b.ClaimGig(b.t.Context(), req)).GetTunnelGrant())
}

func (b *buyer) gigOf(worker party.Party) *pb.Gig {
	return sure(b.GetGig(b.WithGrant(worker), &pb.GetGigRequest{Id: worker.Gig})).GetGig()
}

// inputs gives the name and the content of each file that a worker was sent.
func (b *buyer) inputs(worker party.Party) (all []string) {
	for _, f := range b.gigOf(worker).GetFiles() {
		all = append(all, f.GetName(), sure(b.Download(b.WithGrant(worker), f.GetFileId())))
	}
	return all
}

// deliverFiles takes the name and the content of each file. An empty result is left out.
func (b *buyer) deliverFiles(worker party.Party, result string, files ...string) {
	req := worker.Action(delivery)
	if req.MessageId, req.Payload.Result = a2a.NewMessageID(), nil; result != "" {
		req.Payload.Result = &result
	}
	for f := range slices.Chunk(files, 2) {
		req.Payload.Files = append(req.Payload.Files, b.Upload(b.WithGrant(worker), f[0], f[1]))
	}
	sure(b.ActOnGig(b.WithGrant(worker), req))
}

func (b *buyer) fetch(url a2a.URL, bearer string) (status int, body string) {
	req := sure(http.NewRequestWithContext(b.t.Context(), http.MethodGet, string(url), nil))
	req.Header.Set("Authorization", "Bearer "+bearer)
	reply, err := http.DefaultClient.Do(req)
	b.OK(err)
	defer reply.Body.Close()
	return reply.StatusCode, string(sure(io.ReadAll(reply.Body)))
}

func TestFilesGoToTheWorkerAsBytesAndComeBackAsBytesOrAURL(t *testing.T) {
	for _, transport := range []a2a.TransportProtocol{a2a.TransportProtocolJSONRPC, a2a.TransportProtocolGRPC} {
		t.Run(string(transport), func(t *testing.T) {
			t.Parallel()
			b, half := newBuyer(t, transport), strings.Repeat("\xff", 300<<10)
			first := withFile(withFile(withFile(shout(nil), "résumé.pdf", half), "", "unnamed"), "empty", "")
			asked := b.send(first, false)
			if again := b.send(first, false); again.ID != asked.ID {
				t.Error("the same message made a second task")
			}
			worker := b.claim(b.send(b.payment(asked), false))
			if got := b.inputs(worker); !slices.Equal(got, []string{"résumé.pdf", half, "file-2", "unnamed", "empty", ""}) {
				t.Errorf("the worker got %.20q", got)
			}

			b.deliverFiles(worker, `"done"`, "a.png", half, "b.png", half, "empty", "")
			parts := sure(b.GetTask(t.Context(), &a2a.GetTaskRequest{ID: asked.ID})).Artifacts[0].Parts
			if len(parts) != 4 || parts[0].Text() != "done" || string(parts[1].Raw()) != half || parts[1].Filename != "a.png" ||
				parts[1].MediaType != "image/png" || parts[3].URL() != "" || parts[2].Metadata["authentication"] == nil {
				t.Fatalf("the artifact has %.200v", parts)
			}
			if status, body := b.fetch(parts[2].URL(), string(asked.ID)); body != half {
				t.Errorf("the download gave %d, %.200q", status, body)
			}
			other := b.send(b.payment(b.send(shout(nil), false)), false)
			if status, _ := b.fetch(parts[2].URL(), string(other.ID)); status != http.StatusNotFound {
				t.Errorf("another task's id gave %d", status)
			}
		})
	}
}

func TestAFileThatCantBeTakenIsRefusedBeforeAnyPayment(t *testing.T) {
	t.Parallel()
	b := newBuyer(t, a2a.TransportProtocolJSONRPC)
	c, linked := customer{buyer: b}, shout(nil)
	linked.Parts = append(linked.Parts, a2a.NewFileURLPart(a2a.URL(b.URL+"/health"), "application/json"))
	c.refuses(t.Context(), linked, a2a.ErrUnsupportedContentType, "fetches none")
	c.refuses(t.Context(), withFile(shout(nil), "../a.txt", "a"), a2a.ErrInvalidParams, "no folder")
	c.refuses(t.Context(), withFile(withFile(shout(nil), "a.txt", "a"), "A.TXT", "b"), a2a.ErrInvalidParams, "same name")
	c.refuses(t.Context(), withFile(b.payment(b.send(shout(nil), false)), "late.txt", "a"), a2a.ErrInvalidParams, "first message")
	if left := b.balance(servertest.Address(b.key)); left != "100000000" {
		t.Errorf("the buyer has %s left", left)
	}
}

func TestCardsOfferFilesOnlyWhereTheBoardTakesThem(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]bool{"": true, "off": false} {
		b := newBuyer(t, a2a.TransportProtocolJSONRPC, func(c *server.Config) { c.Files = setting })
		for _, url := range []string{b.URL + "/a2a/.well-known/agent-card.json", cardURL(b.Server, b.Sell().Offering.GetOfferingId())} {
			card := sure(agentcard.DefaultResolver.Resolve(t.Context(), url))
			if slices.Contains(card.DefaultInputModes, "*/*") != want || slices.Contains(card.DefaultOutputModes, "*/*") != want {
				t.Errorf("with --files %q, %s has %v and %v", setting, url, card.DefaultInputModes, card.DefaultOutputModes)
			}
		}
		if _, err := b.SendMessage(t.Context(), &a2a.SendMessageRequest{Message: withFile(shout(nil), "a.txt", "a")}); (err == nil) != want {
			t.Errorf("with --files %q, a file gives %v", setting, err)
		}
	}
}

func TestAPurchaseOfFilesIsRevisedTwiceAndPaidOnce(t *testing.T) {
	c := newCustomer(t, func(o *terms) { o.AutoAccept, o.MaxRevisions = new(false), new(int32(2)) })
	m := withFile(a2a.NewMessage(a2a.MessageRoleUser), "in.txt", "hello")
	m.SetMeta("files", []string{c.Upload(c.WithToken(c.SignedIn(party.Of(c.key))), "large.txt", "uploaded")})
	task := c.send(c.payment(c.send(m, true)), false)
	worker := c.Take(c.seller)
	if got := c.inputs(worker); !slices.Equal(got, []string{"large.txt", "uploaded", "in.txt", "hello"}) || c.gigOf(worker).GetPayloadJson() != `{"input":null}` {
		t.Errorf("the seller got %q and %s", got, c.gigOf(worker).GetPayloadJson())
	}
	c.deliverFiles(worker, "", "out.txt", "one")
	c.refuses(t.Context(), say(task, "revise:"), a2a.ErrInvalidParams, "reason")

	revise := say(task, "Revise: louder,\nplease")
	c.want(c.send(revise, false), a2a.TaskStateWorking, "WORKING")
	if reason := c.gigOf(worker).GetReason(); reason != "louder,\nplease" {
		t.Errorf("the seller was told %q", reason)
	}
	c.deliverFiles(worker, "", "out.txt", "two")
	c.want(c.send(revise, false), a2a.TaskStateInputRequired, "AWAITING_REVIEW") // a retry sends nothing back

	answer := func(action string, number int) *a2a.Message {
		return a2a.NewMessageForTask(a2a.MessageRoleUser, task, a2a.NewDataPart(map[string]any{"action": action, "reason": "more", "delivery": number}))
	}
	c.refuses(t.Context(), answer("accept", 1), a2a.ErrInvalidParams, "number 2")
	var streamed []string
	for event, err := range c.SendStreamingMessage(t.Context(), &a2a.SendMessageRequest{Message: answer("revise", 2)}) {
		switch event := sure(event, err).(type) {
		case *a2a.Task:
			c.deliverFiles(worker, "", "out.txt", "three")
		case *a2a.TaskArtifactUpdateEvent:
			streamed = append(streamed, string(event.Artifact.Parts[0].Raw()))
		}
	}
	if !slices.Equal(streamed, []string{"three"}) {
		t.Errorf("the stream gave the artifacts %q", streamed)
	}
	c.refuses(t.Context(), say(task, "revise: again"), a2a.ErrUnsupportedOperation, "no revision is left")
	c.balances("100000000", "100000000")
	c.want(c.send(answer("accept", 3), true), a2a.TaskStateCompleted, "COMPLETED")
	c.balances("99990000", "100010000")
}

func TestAGigWithRevisionsAndNoRewardWaitsForItsBuyer(t *testing.T) {
	t.Parallel()
	b := newBuyer(t, a2a.TransportProtocolGRPC, free)
	task := b.send(shout(map[string]any{"max_revisions": 1}), false)
	worker := b.claim(task)
	b.deliverFiles(worker, `"shout"`)
	b.want(b.send(say(task, "revise: in capitals"), false), a2a.TaskStateWorking, "WORKING")
	b.deliverFiles(worker, `"SHOUT"`)
	task = b.send(say(task, "accept"), true)
	if result := task.Artifacts[0]; task.Status.State != a2a.TaskStateCompleted || result.Parts[0].Text() != "SHOUT" || result.Metadata["delivery"] != 2.0 {
		t.Errorf("the task is %s with %+v", task.Status.State, result)
	}
}
