package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	pb "github.com/automata-board/automata/gen/automata/v1"
)

// Job is a gig that a worker has claimed.
type Job struct {
	// Gig is the gig as it stood when this work began. A stranger wrote it.
	// Its Files are the buyer's, which [Job.Files] downloads.
	Gig *pb.Gig
	// Revision is set if the buyer has sent an earlier delivery back.
	Revision *Revision

	party  *Party
	tunnel *Tunnel
	// attached is a pointer so that jobs stay comparable.
	attached *attachments
}

// attachments are the ids of the files to deliver.
type attachments struct {
	mu  sync.Mutex
	ids []string
}

// Revision is a delivery that the buyer has sent back.
type Revision struct {
	// Reason is what the buyer wants changed.
	Reason string
	// Result and Files are what was delivered. The next delivery replaces both.
	Result json.RawMessage
	Files  []*pb.File
}

// newJob fetches the earlier delivery, if a revision is asked.
func newJob(ctx context.Context, party *Party, gig *pb.Gig) (*Job, error) {
	job := &Job{Gig: gig, party: party, attached: new(attachments)}
	if !gig.GetRevising() {
		return job, nil
	}
	earlier, err := party.FullResult(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the earlier result: %w", err)
	}
	job.Revision = &Revision{Reason: gig.GetReason(), Result: json.RawMessage(earlier.GetResult()), Files: earlier.GetFiles()}
	return job, nil
}

// Files downloads the buyer's files, and those of a [Revision].
func (j *Job) Files() Files { return j.party.Files() }

// Attach uploads a file, which is delivered with the handler's result. The board erases
// it unless the handler returns within an hour, so a long job attaches its files last.
func (j *Job) Attach(ctx context.Context, name string, content io.ReadSeeker) error {
	stored, err := j.Files().Upload(ctx, name, content)
	if err != nil {
		return err
	}
	j.attached.mu.Lock()
	defer j.attached.mu.Unlock()
	j.attached.ids = append(j.attached.ids, stored.GetFileId())
	return nil
}

func (j *Job) attachments() []string {
	j.attached.mu.Lock()
	defer j.attached.mu.Unlock()
	return slices.Clone(j.attached.ids)
}

// Input gives what the buyer of a purchase sent, or a gig's task_params.
func (j *Job) Input() json.RawMessage {
	var params struct {
		Input json.RawMessage `json:"input"`
	}
	payload := []byte(j.Gig.GetPayloadJson())
	if j.Gig.GetOfferingId() == "" || json.Unmarshal(payload, &params) != nil {
		return payload
	}
	return params.Input
}

// Text gives a purchase's input if it is a string, or a gig's task_params.text, or else [Job.Input] as JSON.
func (j *Job) Text() string {
	key := "text"
	if j.Gig.GetOfferingId() != "" {
		key = "input"
	}
	if text, ok := member(j.Gig.GetPayloadJson(), key); ok {
		return text
	}
	return string(j.Input())
}

// Handler does a job, and gives any JSON value. An error abandons a gig, and its buyer isn't
// told what it was; a purchase is declined with the error's text. The context ends at the gig's deadline,
// or when the claim is lost. If a revision fails, the earlier delivery stands.
type Handler func(ctx context.Context, job *Job) (json.RawMessage, error)

// ErrSuspended is what a handler returns to neither deliver its gig nor give it up. A program
// that is about to exit uses it to keep the claim for [WorkOptions.Resume].
var ErrSuspended = errors.New("the claim is kept for the next start")
